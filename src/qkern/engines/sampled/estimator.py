"""The engine that runs on any of Qiskit's EstimatorV2, with the provider's own mitigation."""

import hashlib
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from qkern.checks import check_count
from qkern.circuits import Program
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates
from qkern.engines.sampled.primitive import PrimitiveEngine
from qkern.engines.sampled.providers import reseeded
from qkern.engines.sampled.resilience import Resilience, own_shots, standard_errors
from qkern.engines.sampled.templates import Template
from qkern.engines.sampled.timing import Timing
from qkern.errors import InputError

#: If an estimator gives exact values, its jobs are sized and priced as if they had this many shots.
_NOMINAL_SHOTS = 1024
_NO_FIDELITIES = (
    "QiskitEstimator measures expectations, and a fidelity is not measured that way. Use a "
    "ProjectedKernel on fewer than all qubits or an ExpectationKernel, or use QiskitSampler."
)


class QiskitEstimator(PrimitiveEngine):
    """Measure a projected or an expectation kernel on any of Qiskit's estimators.

    Errors are mitigated by the estimator itself, as its options say. With IBM Runtime's, the main
    one is ``resilience_level``. Fidelity kernels are refused: they need `QiskitSampler`.

    Parameters
    ----------
    estimator : EstimatorV2
        The estimator of Qiskit, of Aer or of IBM Runtime.
    backend : BackendV2, default=None
        The device to transpile for. By default it is the estimator's own, if that names one.
    shots : int, default=None
        How often each row is measured in each basis, which is asked for as a precision of
        ``1 / sqrt(shots)``. By default the estimator's own shots or precision apply.
    max_executions : int, default=10_000_000
        The most executions in one job, including those that the estimator's mitigation adds.
    journal : str, path or None, default="auto"
        The folder in which job ids and results are kept, so that a call which did not finish can be
        resumed. "auto" is the user's own state folder for a device, and no journal for a simulator.
    pass_manager : PassManager, default=None
        It transpiles the circuit, in place of Qiskit's default for the backend.
    reuse : bool, default=False
        Whether to also take the journal's results from calls that did finish, however old they are.
        A warning says when that happens.
    copies : int or "auto", default=1
        How many rows' circuits run side by side on the chip, as in `QiskitSampler`.

    Examples
    --------
    >>> import qkern as qk
    >>> from qiskit.primitives import StatevectorEstimator
    >>> engine = qk.QiskitEstimator(StatevectorEstimator())
    >>> qk.ProjectedKernel(qk.Angle(), engine=engine)([[0.0, 0.0]], [[1.0, 1.0]]).round(3)
    array([[0.631]])
    """

    role = "estimator"

    def __init__(
        self,
        estimator: Any,
        backend: Any = None,
        shots: int | None = None,
        max_executions: int = 10_000_000,
        journal: str | PathLike[str] | None = "auto",
        pass_manager: Any = None,
        reuse: bool = False,
        copies: int | str = 1,
    ):
        self.estimator = estimator
        self.backend = backend
        self.shots = shots
        self.max_executions = max_executions
        self.journal = journal
        self.pass_manager = pass_manager
        self.reuse = reuse
        self.copies = copies

    def timing(self, template: Template) -> Timing:
        if not template.in_bases:
            raise InputError(_NO_FIDELITIES)
        extra = Resilience.of(self.estimator, self._checked_shots())
        timing = Timing.of(
            self.estimator,
            template.backend,
            duration=template.duration * extra.stretch,
            shots=extra.shots,
            max_executions=self.max_executions,
            copies=template.copies,
        )
        return replace(
            timing,
            variants=extra.variants,
            calibrations=1 if extra.calibration_shots else 0,
            calibration_shots=extra.calibration_shots,
        )

    def _asked_shots(self) -> int | None:
        """None stands for exact values."""
        return own_shots(self.estimator) if self.shots is None else check_count("shots", self.shots)

    def _checked_shots(self) -> int:
        shots = self._asked_shots() or _NOMINAL_SHOTS
        check_count("max_executions", self.max_executions, least=shots)
        return shots

    def _compare(self, program: Program, angles: np.ndarray) -> np.ndarray:
        raise InputError(_NO_FIDELITIES)

    def _measure(self, program: Program, angles: np.ndarray, scheme: Scheme) -> Estimates:
        """The circuit turns each basis into Z's, so the estimator is only asked for strings of Z.

        However it groups observables, those take one measurement, and so the cost is known.
        """
        n_bases, acts = len(scheme.bases), scheme.supports.any(axis=1)
        means, variances = np.zeros((2, len(angles) // n_bases, len(scheme.strings)))
        means[:, ~acts] = 1.0
        if not acts.any():
            return Estimates(means, variances)
        supports, columns = np.unique(scheme.supports[acts], axis=0, return_inverse=True)
        found = self._parities(program, angles, supports)
        if not np.isfinite(found[:, 0]).all():
            raise InputError(
                "The estimator returned values that are not finite. If it extrapolates to zero "
                'noise, add "linear" to its extrapolators.'
            )
        found = found.reshape(-1, n_bases, 2, len(supports))
        shares = scheme.covers[:, acts] / scheme.covers[:, acts].sum(axis=0)
        for basis, share in enumerate(shares):
            means[:, acts] += share * found[:, basis, 0][:, columns]
            # An extrapolation may state any error, or none, but a sign varies by 1 at most.
            errors = np.nan_to_num(found[:, basis, 1][:, columns]).clip(0, 1)
            variances[:, acts] += np.square(share * errors)
        return Estimates(means, variances)

    def _parities(self, program: Program, angles: np.ndarray, supports: np.ndarray) -> np.ndarray:
        """The mean and the standard error of Z's on each support: (row circuits, 2, supports)."""
        from qiskit.quantum_info import SparsePauliOp

        template, shots = self.template(program, in_bases=True), self._asked_shots()
        circuit = template.circuit.remove_final_measurements(inplace=False)
        observables = [
            SparsePauliOp.from_sparse_list(
                [("Z" * support.sum(), region[support].tolist(), 1.0)], circuit.num_qubits
            )
            for region in np.reshape(template.measured, (template.copies, -1))
            for support in supports
        ]
        # Estimators round 1 / precision^2 up, so it is kept just under the whole number.
        precision = None if shots is None else (shots * (1 - 1e-12)) ** -0.5

        def send(values: np.ndarray) -> Any:
            pub = circuit, observables, values[:, None]
            return reseeded(self.estimator, values).run([pub], precision=precision)

        def read(result: Any) -> list[list[bytes]]:
            both = result[0].data.evs, standard_errors(self.estimator, result[0])
            table = np.stack([np.reshape(part, (len(part), -1, len(supports))) for part in both], 2)
            return [[copy.astype("<f8").tobytes() for copy in execution] for execution in table]

        settings = [shots, hashlib.blake2b(supports.tobytes()).hexdigest()]
        results = self._run(program, template, angles, send=send, read=read, settings=settings)
        return np.frombuffer(b"".join(results), "<f8").reshape(len(angles), 2, len(supports))

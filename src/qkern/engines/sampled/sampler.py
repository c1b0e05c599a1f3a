"""The engine that runs on any of Qiskit's SamplerV2, and so on hardware."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from qkern.checks import check_count, check_memory
from qkern.circuits import Program
from qkern.engines.sampled import readout
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates, signs
from qkern.engines.sampled.primitive import PrimitiveEngine
from qkern.engines.sampled.providers import executed_shots, reseeded
from qkern.engines.sampled.templates import Template
from qkern.engines.sampled.timing import Timing


class QiskitSampler(PrimitiveEngine):
    """Run a kernel's circuits on any of Qiskit's samplers, and so on a device.

    A fidelity takes one compute-uncompute circuit for each pair of rows. A projected or an
    expectation kernel measures each row in a few bases. Clones share the sampler and the transpiled
    circuits, and a model file holds neither.

    Parameters
    ----------
    sampler : SamplerV2
        The sampler of Qiskit, of Aer or of IBM Runtime.
    backend : BackendV2, default=None
        The device to transpile for. By default it is the sampler's own, if that names one.
    shots : int, default=1024
        How often each circuit is run. Twirling rounds this up, and all shots that come back are
        used.
    max_executions : int, default=10_000_000
        The most circuits times shots in one job. A job is also kept within the device's time limit.
    mitigate : bool, default=False
        Whether to correct for noise. For a fidelity kernel, each row is also measured against
        itself, and as much depolarising as that shows is undone. For a projected or an expectation
        kernel, each job also measures how often each qubit is misread, and that is undone.
    journal : str, path or None, default="auto"
        The folder in which job ids and results are kept, so that a call which did not finish can be
        resumed. "auto" is the user's own state folder for a device, and no journal for a simulator.
    pass_manager : PassManager, default=None
        It transpiles the circuit, in place of Qiskit's default for the backend.
    reuse : bool, default=False
        Whether to also take the journal's results from calls that did finish, however old they are.
        A warning says when that happens.
    copies : int or "auto", default=1
        How many rows' circuits run side by side on the chip, which divides the executions by as
        much. They lie on well-calibrated regions with idle qubits between them. "auto" takes as
        many as fit. Only ``copies=1`` can be combined with a ``pass_manager``.

    Examples
    --------
    >>> import qkern as qk
    >>> from qiskit.primitives import StatevectorSampler
    >>> engine = qk.QiskitSampler(StatevectorSampler(), shots=10_000)
    >>> qk.FidelityKernel(qk.IQP(reps=1), engine=engine)([[0.0]], [[0.46]]).round(1)
    array([[0.8]])
    """

    role = "sampler"

    def __init__(
        self,
        sampler: Any,
        backend: Any = None,
        shots: int = 1024,
        max_executions: int = 10_000_000,
        mitigate: bool = False,
        journal: str | PathLike[str] | None = "auto",
        pass_manager: Any = None,
        reuse: bool = False,
        copies: int | str = 1,
    ):
        self.sampler = sampler
        self.backend = backend
        self.shots = shots
        self.max_executions = max_executions
        self.mitigate = mitigate
        self.journal = journal
        self.pass_manager = pass_manager
        self.reuse = reuse
        self.copies = copies

    def timing(self, template: Template) -> Timing:
        timing = Timing.of(
            self.sampler,
            template.backend,
            duration=template.duration,
            shots=executed_shots(self.sampler, self._checked_shots()),
            max_executions=self.max_executions,
            copies=template.copies,
        )
        if not (self.mitigate and template.in_bases):
            return timing
        # All circuits of a job get equal shots, so the calibration repeats its two circuits. It
        # takes at most half of a small job.
        repeats = -(-readout.CALIBRATION_SHOTS // timing.shots)
        circuits = 2 * max(1, min(repeats, timing.capacity // 4))
        return replace(timing, calibrations=circuits, calibration_shots=circuits * timing.shots)

    def _checked_shots(self) -> int:
        shots = check_count("shots", self.shots)
        check_count("max_executions", self.max_executions, least=shots)
        return shots

    def _compare(self, program: Program, angles: np.ndarray) -> np.ndarray:
        def share_of_zeros(bits: np.ndarray, _: np.ndarray) -> bytes:
            return (~bits.any(axis=1)).mean().astype("<f8").tobytes()

        template = self.template(program, in_bases=False)
        return np.frombuffer(
            b"".join(self._sample(program, template, angles, share_of_zeros)), "<f8"
        )

    def _measure(self, program: Program, angles: np.ndarray, scheme: Scheme) -> Estimates:
        template, n_qubits = self.template(program, in_bases=True), program.n_qubits
        size = 3 * len(angles) * self.timing(template).shots * -(-n_qubits // 8)
        check_memory(f"Keeping the shots of {len(angles):,} circuits", size)
        results = self._sample(program, template, angles, _packed)
        n_bases = len(scheme.bases)
        sums, squares, shots = np.zeros((3, len(results) // n_bases, len(scheme.strings)))
        for number, result in enumerate(results):
            row, basis = divmod(number, n_bases)
            (bits, errors), covered = _unpacked(result, n_qubits), scheme.covers[basis]
            values = signs(bits, scheme.supports[covered])
            if errors.any():
                values *= readout.corrections(bits, scheme.supports[covered], errors)
            sums[row, covered] += values.sum(axis=0)
            squares[row, covered] += np.square(values).sum(axis=0)
            shots[row, covered] += len(values)
        return Estimates.of(sums / shots, squares / shots, shots)

    def _sample(
        self,
        program: Program,
        template: Template,
        angles: np.ndarray,
        keep: Callable[[np.ndarray, np.ndarray], bytes],
    ) -> list[bytes]:
        """What ``keep`` makes of each row circuit's (shots, qubits) bits and readout errors."""
        shots, calibrations = self._checked_shots(), self.timing(template).calibrations

        def send(values: np.ndarray) -> Any:
            pubs = [(template.circuit, values)]
            if calibrations:
                pubs.append((template.calibration, readout.calibration_angles(calibrations)))
            return reseeded(self.sampler, values).run(pubs, shots=shots)

        def read(result: Any) -> list[list[bytes]]:
            # A job from the journal may have had other regions, so only its own result is used.
            n_bits = result[0].data.meas.num_bits
            copies, errors = n_bits // program.n_qubits, np.zeros((n_bits, 2))
            if calibrations:
                errors = readout.correctable(readout.misreadings(np.array(list(_bits(result[1])))))
            regions = np.split(errors, copies)
            return [
                list(map(keep, np.hsplit(bits, copies), regions, strict=True))
                for bits in _bits(result[0])
            ]

        settings = [shots, bool(calibrations)]
        return self._run(program, template, angles, send=send, read=read, settings=settings)


def _bits(pub_result: Any) -> Iterator[np.ndarray]:
    """The (shots, classical bits) outcomes of each circuit in turn."""
    outcomes = pub_result.data.meas
    for packed in outcomes.array.reshape(-1, *outcomes.array.shape[-2:]):
        # Qiskit's bits are big-endian.
        yield np.unpackbits(packed, axis=1)[:, : -outcomes.num_bits - 1 : -1]


def _packed(bits: np.ndarray, errors: np.ndarray) -> bytes:
    return errors.astype("<f8").tobytes() + np.packbits(bits, axis=1).tobytes()


def _unpacked(result: bytes, n_qubits: int) -> tuple[np.ndarray, np.ndarray]:
    errors = np.frombuffer(result, "<f8", count=2 * n_qubits).reshape(n_qubits, 2)
    packed = np.frombuffer(result, np.uint8, offset=errors.nbytes).reshape(-1, -(-n_qubits // 8))
    return np.unpackbits(packed, axis=1, count=n_qubits), errors

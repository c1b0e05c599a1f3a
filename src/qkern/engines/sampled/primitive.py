"""What the engines on Qiskit's sampler and estimator share: transpiling, jobs and the journal."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from qkern.checks import check_count
from qkern.circuits import Program
from qkern.circuits.amplitudes import in_gates
from qkern.engines.base import Engine
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates
from qkern.engines.sampled.identity import circuit_name, source_name
from qkern.engines.sampled.jobs import Device, Experiment
from qkern.engines.sampled.layout import check_fits
from qkern.engines.sampled.ledger import Ledger
from qkern.engines.sampled.providers import (
    backend_of,
    is_simulator,
    job_finder,
    option,
    running_backend,
)
from qkern.engines.sampled.rows import DeviceRows, Link
from qkern.engines.sampled.templates import Template, in_order, open_angles
from qkern.engines.sampled.timing import Timing
from qkern.errors import InputError
from qkern.extras import needing


class PrimitiveEngine(Engine):
    """An engine that sends one transpiled circuit, at many rows of angles, to a primitive.

    A row circuit is the circuit of one pair of rows, or of one row in one basis. A subclass says
    how its primitive is asked for row circuits, and how its results are read.
    """

    exact = False
    role: ClassVar[str]  # the name of the parameter that holds the primitive

    backend: Any
    max_executions: int
    journal: str | PathLike[str] | None
    pass_manager: Any
    reuse: bool
    copies: int | str
    _ledger: Ledger | None = None

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def __deepcopy__(self, _: object) -> Self:
        return copy(self)  # Runtime's primitives hold their session, and copying that recurses.

    @property
    def primitive(self) -> Any:
        """The sampler or the estimator."""
        return getattr(self, self.role)

    def detached(self) -> Self:
        """A copy with nothing but plain values, which runs nothing."""
        objects = dict.fromkeys([self.role, "backend", "pass_manager"])
        return copy(self).set_params(**objects, journal="auto", reuse=False)

    def within(self, ledger: Ledger) -> Self:
        """A copy that counts its device time, and refuses any request past the ledger's budget."""
        limited = copy(self)
        limited._ledger = ledger
        return limited

    def target_backend(self) -> Any:
        """The backend that circuits are transpiled for, or None."""
        return backend_of(self.primitive) if self.backend is None else self.backend

    def check_width(self, n_qubits: int) -> None:
        check_fits(n_qubits, self.target_backend())

    def check_settings(self) -> None:
        """Refuse a missing primitive or a wrong setting, before any work is done."""
        self._device()

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> DeviceRows:
        program, engine = in_gates(program), copy(self)
        self.check_settings()
        link = Link(
            compare=partial(engine._compare, program),
            measure=partial(engine._measure, program),
            n_qubits=program.n_qubits,
            shots=self._checked_shots(),
            mitigate=bool(self.mitigate),
        )
        return DeviceRows(link, open_angles(program, X, weights))

    def template(self, program: Program, in_bases: bool) -> Template:
        """The transpiled circuit, with all its copies. It is kept for the next call."""
        backend = self.target_backend()
        # A device gets a new target when its calibration is refreshed.
        calibration = None if is_simulator(backend) else backend.target
        return _transpiled(
            in_gates(program),
            in_bases,
            self._checked_copies(),
            _Same(backend),
            _Same(calibration),
            _Same(self.pass_manager),
        )

    @abstractmethod
    def timing(self, template: Template) -> Timing:
        """What the template takes on the device, under this engine's settings."""

    @property
    def keeps_results(self) -> bool:
        return self._journal_folder() is not None

    @abstractmethod
    def _compare(self, program: Program, angles: np.ndarray) -> np.ndarray:
        """For each row of angles, the share of its compute-uncompute shots that are all zeros."""

    @abstractmethod
    def _measure(self, program: Program, angles: np.ndarray, scheme: Scheme) -> Estimates:
        """The strings' expectations, from the angles of each row in each basis, row by row."""

    @abstractmethod
    def _checked_shots(self) -> int:
        """The shots that are asked for."""

    def _checked_copies(self) -> int | None:
        if not isinstance(self.copies, str):
            return check_count("copies", self.copies)
        if self.copies != "auto":
            raise InputError(f'copies must be a whole number or "auto", not {self.copies!r}.')
        return None

    def _run(
        self,
        program: Program,
        template: Template,
        angles: np.ndarray,
        *,
        send: Callable[[np.ndarray], Any],
        read: Callable[[Any], list[list[bytes]]],
        settings: list[Any],
    ) -> list[bytes]:
        """Each row circuit's result.

        ``send`` submits a job of the template's parameters. ``read`` gives what is kept of its
        result, for each execution and copy. ``settings`` holds whatever else that depends on.
        """
        timing = self.timing(template)
        experiment = Experiment(
            name=self._name(program, template, settings) if self.keeps_results else "",
            circuits_a_job=timing.rows_a_job,
            seconds=lambda count: timing.usage({count: 1}).seconds,
            submit=lambda rows: send(template.values(rows)),
            read=lambda result, count: in_order(read(result), count),
        )
        return self._device().run(experiment, angles)

    def _name(self, program: Program, template: Template, settings: list[Any]) -> str:
        """Everything that a result depends on, other than its angles.

        On a device, the layout and the number of copies that fit follow the day's calibration. They
        are left out, so that a new calibration does not lose the jobs that wait in the queue.
        """
        backend = self.target_backend()
        if self.pass_manager is None and not is_simulator(self._running_backend()):
            transpiled = repr(sorted(backend.target.operation_names))
        else:
            transpiled = circuit_name(template.circuit)
        source, copies = source_name(self.primitive, backend), self._checked_copies()
        return repr([source, program.digest, template.in_bases, transpiled, copies, settings])

    def _running_backend(self) -> Any:
        return running_backend(self.primitive, self.backend)

    def _device(self) -> Device:
        with needing("qiskit", type(self).__name__):
            from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2

        primitive, role = self.primitive, self.role
        if primitive is None:
            raise InputError(
                f"This model was trained on Qiskit's {role}, which is never saved. Give it an "
                'engine, as in qk.load(path, engine="statevector") or qkern predict --engine '
                "statevector."
            )
        is_other = isinstance(primitive, BaseEstimatorV2 if role == "sampler" else BaseSamplerV2)
        if is_other or not hasattr(primitive, "run") or hasattr(primitive, "target"):
            kind = "a SamplerV2" if role == "sampler" else "an EstimatorV2"
            raise InputError(f"{role} must be {kind}, not {primitive!r}.")
        if (level := option(primitive, "execution.meas_type")) not in (None, "classified"):
            raise InputError(
                f'A kernel needs bits, so meas_type must be "classified", not {level!r}.'
            )
        folder = self._journal_folder()
        if self.reuse and folder is None:
            raise InputError("reuse=True needs a journal. Name its folder with journal=FOLDER.")
        retrieve = job_finder(self._running_backend())
        return Device(folder, reuse=bool(self.reuse), retrieve=retrieve, ledger=self._ledger)

    def _journal_folder(self) -> Path | None:
        if self.journal != "auto":
            return Path(self.journal).expanduser() if self.journal else None
        if is_simulator(self._running_backend()):
            return None
        with needing("qiskit", type(self).__name__):
            import platformdirs
        return platformdirs.user_state_path("qkern") / "jobs"


class _Same:
    """A key that matches one object only, and keeps it alive, so that its id is not reused."""

    def __init__(self, held: Any):
        self.held = held

    def __hash__(self) -> int:
        return id(self.held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.held is self.held


@lru_cache(maxsize=64)
def _transpiled(
    program: Program,
    in_bases: bool,
    copies: int | None,
    backend: _Same,
    calibration: _Same,
    passes: _Same,
) -> Template:
    """The calibration is an argument only so that a new one is transpiled for afresh."""
    return Template.of(program, in_bases, backend.held, pass_manager=passes.held, copies=copies)

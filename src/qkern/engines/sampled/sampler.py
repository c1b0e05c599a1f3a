"""The engine that runs on any of Qiskit's SamplerV2, and so on hardware."""

from __future__ import annotations

from copy import copy
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from qkern.checks import check_count
from qkern.circuits import Program
from qkern.circuits.amplitudes import in_gates
from qkern.engines.base import Engine
from qkern.engines.sampled.jobs import Device, Digest
from qkern.engines.sampled.providers import backend_of, is_simulator, job_finder, source_name
from qkern.engines.sampled.rows import DeviceRows, Link
from qkern.engines.sampled.templates import Template, check_fits, open_angles
from qkern.errors import InputError
from qkern.extras import needing


class QiskitSampler(Engine):
    """Fidelities by compute-uncompute, and subsystems by shared bases, on a ``SamplerV2``.

    Clones share the sampler and the transpiled circuits. A model file holds neither.

    Parameters
    ----------
    sampler : Qiskit's, Aer's or IBM Runtime's
    backend : BackendV2, optional
        To transpile for. By default the sampler's own, if it names one.
    shots : int
    max_executions : int
        The most circuits times shots in a job.
    mitigate : bool
        Measure each row against itself as well, and undo that much depolarising in fidelities.
    journal : a folder, "auto" or None
        Where job ids and results are kept, so that no circuit is run twice: not after a crash, and
        not by a later call. "auto" is the user's own folder for a device, and none for a simulator.
    pass_manager : optional
        In place of Qiskit's default for the backend.

    Examples
    --------
    >>> import qkern as qk
    >>> from qiskit.primitives import StatevectorSampler
    >>> engine = qk.QiskitSampler(StatevectorSampler(), shots=10_000)
    >>> qk.FidelityKernel(qk.IQP(reps=1), engine=engine)([[0.0]], [[0.46]]).round(1)
    array([[0.8]])
    """

    exact = False

    def __init__(
        self,
        sampler: Any,
        backend: Any = None,
        shots: int = 1024,
        max_executions: int = 10_000_000,
        mitigate: bool = False,
        journal: str | PathLike[str] | None = "auto",
        pass_manager: Any = None,
    ):
        self.sampler = sampler
        self.backend = backend
        self.shots = shots
        self.max_executions = max_executions
        self.mitigate = mitigate
        self.journal = journal
        self.pass_manager = pass_manager

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def __deepcopy__(self, _: object) -> Self:
        return copy(self)  # a runtime sampler holds its session, and copying it recurses

    def detached(self) -> QiskitSampler:
        """A copy with nothing but plain values, which runs nothing."""
        return QiskitSampler(None, None, self.shots, self.max_executions, self.mitigate)

    def target_backend(self) -> Any:
        return backend_of(self.sampler) if self.backend is None else self.backend

    def check_width(self, n_qubits: int) -> None:
        check_fits(n_qubits, self.target_backend())

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> DeviceRows:
        device, program = self._device(), in_gates(program)
        source = device.journal and source_name(self.sampler, self.target_backend())

        def run(in_bases: bool, angles: np.ndarray, digest: Digest) -> bytes:
            # The transpiled circuit follows the day's calibration, so the program names it.
            name = source, in_bases, program.digest
            return device.run(self.template(program, in_bases), repr(name), angles, digest)

        link = Link(run, program.n_qubits, device.shots, bool(self.mitigate))
        return DeviceRows(link, open_angles(program, X, weights))

    def template(self, program: Program, in_bases: bool) -> Template:
        return _transpiled(
            in_gates(program), in_bases, _Same(self.target_backend()), _Same(self.pass_manager)
        )

    def circuits_a_job(self) -> int:
        shots = check_count("shots", self.shots)
        return check_count("max_executions", self.max_executions, least=shots) // shots

    def _device(self) -> Device:
        with needing("qiskit", "QiskitSampler"):
            import qiskit  # noqa: F401

        sampler, backend = self.sampler, self.target_backend()
        if sampler is None:
            raise InputError(
                "This model was trained on a sampler, which is never saved. Give it an engine, as "
                'in qk.load(path, engine="statevector") or qkern predict --engine statevector.'
            )
        if not hasattr(sampler, "run") or hasattr(sampler, "target"):
            raise InputError(f"sampler must be a SamplerV2, not {sampler!r}.")
        limit, folder = self.circuits_a_job(), self._journal_folder()
        return Device(sampler, self.shots, limit, folder, job_finder(backend))

    @property
    def keeps_results(self) -> bool:
        return self._journal_folder() is not None

    def _journal_folder(self) -> Path | None:
        if self.journal != "auto":
            return Path(self.journal).expanduser() if self.journal else None
        if is_simulator(self.target_backend()):
            return None
        with needing("qiskit", "QiskitSampler"):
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


@lru_cache(maxsize=32)
def _transpiled(program: Program, in_bases: bool, backend: _Same, passes: _Same) -> Template:
    return Template.of(program, in_bases, backend.held, passes.held)

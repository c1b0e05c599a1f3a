"""What a model would cost on a device, worked out without running anything."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import pandas as pd

from qkern.alignment.schedule import Schedule
from qkern.checks import check_choice, check_count, check_not_negative
from qkern.circuits import Program
from qkern.devices.cost_subject import TRAINING, Subject
from qkern.devices.noise import Noise
from qkern.devices.providers import as_backend, snapshot_name
from qkern.engines import Engine, QiskitSampler, count_bases, resolve_engine
from qkern.engines.sampled.primitive import PrimitiveEngine
from qkern.engines.sampled.timing import SECONDS_A_JOB
from qkern.kernels.circuit_counts import CircuitCounts, measured_subsystems
from qkern.models import Nystroem, ProjectedFeatures
from qkern.reports.cost import FREE_SECONDS, Cost, Remedies


def estimate_cost(
    model: Any,
    backend: Any = None,
    shots: int | None = None,
    *,
    shape: tuple[int, int | None] | None = None,
    new_rows: int = 100,
    alignment: Mapping[str, Any] | None = None,
    rate: float | None = None,
    seconds_a_shot: float | None = None,
    seconds_a_job: float = SECONDS_A_JOB,
    max_executions: int | None = None,
    copies: int | str | None = None,
) -> Cost:
    """Count the circuits, jobs, time and price that a model takes on a device. Nothing is run.

    Parameters
    ----------
    model : object
        A study, the folder of a study or an alignment, a model or its file, or a kernel. A pipeline
        may hold its quantum kernel in an SVM, in `Nystroem` or in `ProjectedFeatures`.
    backend : BackendV2 or str, default=None
        The device, or the name of an IBM device that Qiskit has a snapshot of. By default it is
        that of the study's plan or of the model's engine, or else ibm_torino.
    shots : int, default=None
        How often each circuit is run. By default it is the number of the study or of the model's
        engine, or else 1,024.
    shape : tuple of two ints, default=None
        The rows and the features that reach the kernel in training. It is needed for a kernel or a
        model that has not been fitted. For a fitted model it prices another number of rows, and the
        number of features may be None.
    new_rows : int, default=100
        How many rows are predicted, in one call.
    alignment : dict, default=None
        Keywords of `align`, in place of the model's own or the defaults. A device takes SPSA steps.
        A kernel with no weights has its alignment priced only if this is given.
    rate : float, default=None
        The price of a minute on the device.
    seconds_a_shot : float, default=None
        The device's time for one execution of a circuit. By default it is the backend's repetition
        delay plus the duration of the transpiled circuit.
    seconds_a_job : float, default=2.0
        The device's time for each job, on top of its executions.
    max_executions : int, default=None
        The most circuits times shots in one job. By default it is that of the model's engine, or
        else ten million.
    copies : int or "auto", default=None
        How many rows' circuits run side by side, as in `QiskitSampler`. By default it is that of
        the model's engine, or else 1.

    Returns
    -------
    cost : Cost
        It prints as a table with advice. Its ``stages`` is a data frame with a row each for
        training, prediction and any alignment, and the columns circuits, shots, jobs, seconds and,
        given a rate, price. It also has ``copies``, and each copy's ``two_qubit_gates``, ``depth``,
        ``fidelity`` and ``subsystem_fidelity``.

    Examples
    --------
    >>> import qkern as qk
    >>> cost = qk.estimate_cost(qk.FidelityKernel(qk.ZZ()), "manila", shape=(200, 2))
    >>> cost.stages.loc["training", ["circuits", "jobs"]].tolist()
    [19900, 3]
    """
    subject = Subject.of(model, shape)
    kernel = subject.kernel
    device = _device(
        resolve_engine(kernel.engine),
        subject.backend if backend is None else backend,
        shots=subject.shots if shots is None else shots,
        max_executions=max_executions,
        copies=copies,
    )
    program = kernel.program(subject.n_features)
    device.check_width(program.n_qubits)
    counts = CircuitCounts.of(kernel, subject.n_features)
    if isinstance(subject.step, ProjectedFeatures) and counts.bases is None:
        # Even on all qubits, its features are expectations and not fidelities.
        counts = replace(counts, bases=count_bases(program.n_qubits, program.n_qubits))
    template = device.template(program, in_bases=counts.bases is not None)
    timing = replace(
        device.timing(template), seconds_a_job=check_not_negative("seconds_a_job", seconds_a_job)
    )
    if seconds_a_shot is not None:
        timing = replace(
            timing, seconds_a_shot=check_not_negative("seconds_a_shot", seconds_a_shot)
        )

    calls: dict[str, Mapping[int, int]] = {}
    steps = 0
    if program.n_weights or alignment is not None:
        schedule = _schedule(subject, alignment or {})
        calls["alignment"] = schedule.calls(counts, subject.rows)
        steps = schedule.steps * schedule.runs
    if isinstance(subject.step, Nystroem):
        support = min(subject.rows, check_count("n_components", subject.step.n_components))
        calls["training"] = counts.training(subject.rows, landmarks=support)
    else:
        support = subject.rows if subject.support is None else subject.support
        calls["training"] = counts.training(subject.rows, landmarks=None)
    calls["prediction"] = counts.prediction(check_count("new_rows", new_rows), support)

    usages = [timing.usage(requests) for requests in calls.values()]
    stages = pd.DataFrame(usages, index=list(calls)).rename(columns={"executions": "shots"})
    stages = stages[["circuits", "shots", "jobs", "seconds"]].astype({"shots": float})
    if rate is not None:
        stages["price"] = stages["seconds"] / 60 * check_not_negative("The rate", rate)

    subsystems = measured_subsystems(kernel, program.n_qubits)
    noise = Noise.of(template)
    gates, readout = noise.of_strings(subsystems)
    room = template.copies
    if (
        device.copies == 1
        and device.pass_manager is None
        and stages["seconds"].sum() > FREE_SECONDS
    ):
        room = copy(device).set_params(copies="auto").template(program, template.in_bases).copies
    return Cost(
        stages=stages,
        backend=device.backend.name,
        shots=timing.shots,
        seconds_a_shot=timing.seconds_a_shot,
        n_qubits=program.n_qubits,
        copies=template.copies,
        two_qubit_gates=round(template.circuit.num_nonlocal_gates() / template.copies),
        depth=template.circuit.depth(),
        fidelity=float(noise.whole.mean()),
        subsystem_fidelity=float((gates * readout).mean()) if template.in_bases else None,
        rows=subject.rows,
        new_rows=new_rows,
        support_vectors=support,
        has_landmarks=isinstance(subject.step, Nystroem),
        steps=steps,
        has_weights=program.n_weights > 0,
        was_sampled=subject.shots is not None or subject.support is None,
        remedies=Remedies(
            shallower=_shallower(subject, program),
            has_smaller_subsystems=bool(subsystems.sum(axis=1).max() > 1),
            can_mitigate=isinstance(device, QiskitSampler) and not device.mitigate,
            copies=room,
            snapshot=snapshot_name(device.backend),
        ),
    )


def _schedule(subject: Subject, alignment: Mapping[str, Any]) -> Schedule:
    for name in alignment:
        check_choice("A keyword of the alignment", name, TRAINING)
    training = subject.training | dict(alignment)
    return Schedule.of(subject.rows, subject.n_classes, exact=False, **training)


def _shallower(subject: Subject, program: Program) -> dict[str, Any]:
    """The map's shallow settings that would each take two-qubit gates out of the program."""

    def pairs(program: Program) -> int:
        return sum(len(gate.qubits) == 2 for gate in program.instructions)

    found = {}
    for name, value in subject.kernel.feature_map.search_space().shallow.items():
        feature_map = copy(subject.kernel.feature_map).set_params(**{name: value})
        kernel = copy(subject.kernel).set_params(feature_map=feature_map)
        if pairs(kernel.program(subject.n_features)) < pairs(program):
            found[name] = value
    return found


def _device(own: Engine, backend: Any, **given: int | str | None) -> PrimitiveEngine:
    """An engine that is never run: the model's own settings, under those that are given."""
    is_device = isinstance(own, PrimitiveEngine)
    device: Any = copy(own) if is_device else QiskitSampler(None, mitigate=own.mitigate)
    device.set_params(**{name: value for name, value in given.items() if value is not None})
    usual = device.target_backend()
    backend = (usual or "torino") if backend is None else backend
    if backend is not usual:
        device.pass_manager = None
    return device.set_params(backend=as_backend(backend))

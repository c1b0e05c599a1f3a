"""What a model would cost on a device, worked out without running anything."""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from qkern.alignment.schedule import Schedule
from qkern.checks import check_choice, check_count, check_not_negative
from qkern.engines import Engine, QiskitSampler, resolve_engine
from qkern.engines.sampled.providers import snapshot
from qkern.errors import InputError
from qkern.kernels import QuantumKernel
from qkern.kernels.circuit_counts import CircuitCounts
from qkern.models import AlignedSVC, load
from qkern.models.machine import KernelMachine
from qkern.reports.cost import Cost
from qkern.studies.findings import Findings

_TRAINING = ("subsample_size", "n_subsamples", "steps", "keep", "restarts", "patience")


@dataclass(frozen=True)
class _Subject:
    kernel: QuantumKernel
    rows: int
    n_features: int
    n_classes: int
    support: int | None  # None where it has not been fitted
    training: dict[str, Any]  # keywords of `align`


def estimate_cost(
    model: Any,
    backend: Any = None,
    shots: int | None = None,
    *,
    shape: tuple[int, int] | None = None,
    new_rows: int = 100,
    alignment: Mapping[str, Any] | None = None,
    rate: float | None = None,
    seconds_a_shot: float = 0.35e-3,
    seconds_a_job: float = 2.0,
    max_executions: int | None = None,
) -> Cost:
    """Circuits, jobs, time and price for alignment, training and prediction on a device.

    Parameters
    ----------
    model : a study, the folder of a study or alignment, a model or its file, or a kernel
    backend : a ``BackendV2``, or the name of an IBM device that Qiskit has a snapshot of
        By default the one of the model's sampler, or else ibm_torino.
    shots, max_executions : int, optional
        By default those of the model's engine, or else 1,024 and ten million.
    shape : (rows, features), optional
        Of the training data, for a kernel or model that has not been fitted, or for other rows.
    new_rows : int
        To be predicted in one call.
    alignment : dict, optional
        Keywords of `align`, in place of the model's own or the defaults. A device takes SPSA steps.
    rate : float, optional
        The price of a minute on the device.
    seconds_a_shot, seconds_a_job : float
        The device's time for one execution of a circuit, and on top of that for each job.

    Examples
    --------
    >>> import qkern as qk
    >>> cost = qk.estimate_cost(qk.FidelityKernel(qk.ZZ()), "manila", shape=(200, 2))
    >>> cost.stages.loc["training", ["circuits", "jobs"]].tolist()
    [19900, 3]
    """
    subject = _subject(model, shape)
    kernel, own = subject.kernel, resolve_engine(subject.kernel.engine)
    device = _device(own, backend, shots=shots, max_executions=max_executions)
    per_job, counts = device.circuits_a_job(), CircuitCounts.of(kernel, subject.n_features)
    for name in alignment or ():
        check_choice("A keyword of the alignment", name, _TRAINING)
    training = _training_of(AlignedSVC()) | subject.training | dict(alignment or {})
    support = subject.rows if subject.support is None else subject.support
    schedule = Schedule.of(subject.rows, subject.n_classes, False, **training)
    calls: dict[str, Mapping[int, int]] = {
        "alignment": schedule.calls(counts, subject.rows),
        "training": {counts.gram(subject.rows): 1},
        "prediction": counts.prediction(check_count("new_rows", new_rows), support),
    }
    stages = pd.DataFrame(
        {
            "circuits": sum(size * count for size, count in sizes.items()),
            "jobs": sum(-(-size // per_job) * count for size, count in sizes.items()),
        }
        for sizes in calls.values()
    ).set_axis(list(calls))
    stages.insert(1, "shots", stages["circuits"] * float(device.shots))
    stages["seconds"] = stages["shots"] * check_not_negative("seconds_a_shot", seconds_a_shot)
    stages["seconds"] += stages["jobs"] * check_not_negative("seconds_a_job", seconds_a_job)
    if rate is not None:
        stages["price"] = stages["seconds"] / 60 * check_not_negative("The rate", rate)

    program = kernel.program(subject.n_features)
    device.check_width(program.n_qubits)
    footprint = device.template(program, counts.bases is not None).footprint(device.backend)
    return Cost(
        stages,
        device.backend.name,
        device.shots,
        program.n_qubits,
        *footprint,
        rows=subject.rows,
        new_rows=new_rows,
        support_vectors=support,
        steps=schedule.steps * schedule.runs,
        has_weights=program.n_weights > 0,
        was_sampled=not own.exact or subject.support is None,
    )


def _device(own: Engine, backend: Any, **given: int | None) -> QiskitSampler:
    """A sampler that is never run: the model's own settings, under those that are given."""
    device = (
        own
        if isinstance(own, QiskitSampler)
        else QiskitSampler(None, shots=getattr(own, "shots", 1024))
    )
    device = copy(device).set_params(**{name: v for name, v in given.items() if v is not None})
    usual = device.target_backend()
    backend = (usual or "torino") if backend is None else backend
    if backend is not usual:
        device.pass_manager = None
    return device.set_params(
        backend=backend if hasattr(backend, "target") else snapshot(str(backend))
    )


def _subject(model: Any, shape: tuple[int, int] | None) -> _Subject:
    training: dict[str, Any] = {}
    if isinstance(model, str | PathLike):
        model, training = _open(Path(model))
    model = model.model if isinstance(model, Findings) else model
    model = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(model, AlignedSVC):
        training = _training_of(model)
    kernel = getattr(model, "kernel_", model.kernel) if isinstance(model, KernelMachine) else model
    if not isinstance(kernel, QuantumKernel):
        raise InputError(f"A cost is that of a quantum kernel, or an SVM with one, not {model!r}.")
    support = len(model.support_) if shape is None and hasattr(model, "support_") else None
    if (shape := shape or getattr(model, "shape_fit_", None)) is None or len(shape) != 2:
        raise InputError("Give the shape of the training data: (rows, features).")
    rows = check_count("The number of rows", shape[0], 2, 10**9)
    n_features = check_count("The number of features", shape[1])
    n_classes = len(getattr(model, "classes_", range(2)))
    return _Subject(kernel.pinned(n_features), rows, n_features, n_classes, support, training)


def _training_of(model: AlignedSVC) -> dict[str, Any]:
    return {name: getattr(model, name) for name in _TRAINING}


def _open(path: Path) -> tuple[Any, dict[str, Any]]:
    """A model, and for an alignment's folder the options that it was trained with."""
    if not path.is_dir():
        return load(path), {}
    if not (path / "model.qkern").exists():
        raise InputError(f"{path} does not hold a finished study or alignment.")
    if not (claim := path / "alignment.json").exists():
        return load(path / "model.qkern"), {}
    try:
        options = json.loads(claim.read_bytes())["training"]
        return load(path / "model.qkern"), {n: options[n] for n in _TRAINING if n in options}
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{claim} is damaged.") from error

"""What is to be priced: the quantum step of a model, a file or a folder, and its training."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from qkern.checks import check_count
from qkern.devices.planned import measuring_on
from qkern.devices.planner import device_engine
from qkern.engines import resolve_engine
from qkern.errors import InputError
from qkern.kernels import QuantumKernel
from qkern.models import AlignedSVC, Nystroem, ProjectedFeatures, load
from qkern.models.machine import KernelMachine
from qkern.studies.results.findings import Findings
from qkern.studies.results.folder import StudyFolder

TRAINING = ("subsample_size", "n_subsamples", "steps", "keep", "restarts", "patience")


@dataclass(frozen=True)
class Subject:
    step: Any  # the estimator or transformer that holds the kernel, or the kernel alone
    kernel: QuantumKernel
    rows: int
    n_features: int
    n_classes: int
    support: int | None  # the support vectors, if a fit on this data found them
    shots: int | None  # in training, if that is known
    training: dict[str, Any]  # keywords of `align`
    backend: str | None  # of a study's plan

    @staticmethod
    def of(source: Any, shape: tuple[int, int | None] | None) -> Subject:
        record = _record(source)
        steps = list(_steps(record.model))
        quantum = [step for step in steps if isinstance(_kernel(step), QuantumKernel)]
        if len(quantum) != 1:
            raise InputError(
                "A cost is that of one quantum kernel: alone, or in an SVM, in Nystroem or in "
                f"ProjectedFeatures. There are {len(quantum)} of those in {record.model!r}."
            )
        (step,), last = quantum, steps[-1]
        rows, n_features = _shape(step, getattr(last, "shape_fit_", [record.rows])[0], shape)
        kernel = _kernel(step).pinned(n_features)
        training = _training_of(step) if isinstance(step, AlignedSVC) else record.training
        return Subject(
            step=step,
            kernel=kernel,
            rows=rows,
            n_features=n_features,
            n_classes=len(getattr(last, "classes_", range(2))),
            support=len(step.support_) if shape is None and hasattr(step, "support_") else None,
            shots=record.shots or getattr(resolve_engine(kernel.engine), "shots", None),
            training=_training_of(AlignedSVC()) | training,
            backend=record.backend,
        )


@dataclass(frozen=True)
class _Record:
    """A model, and what its study or alignment recorded of how it was trained."""

    model: Any
    rows: int | None = None
    shots: int | None = None
    backend: str | None = None
    training: dict[str, Any] = field(default_factory=dict)


def _steps(model: Any) -> Iterator[Any]:
    """The steps of a pipeline, and of the pipelines within it."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from _steps(step)
    else:
        yield model


def _kernel(step: Any) -> Any:
    if isinstance(step, KernelMachine | Nystroem | ProjectedFeatures):
        return getattr(step, "kernel_", step.kernel)
    return step


def _shape(
    model: Any, recorded_rows: int | None, given: tuple[int, int | None] | None
) -> tuple[int, int]:
    """The rows and features of the training data. Models of qkern 0.1.0 do not hold their rows."""
    if given is not None and len(given) != 2:
        raise InputError(f"shape must be a pair (rows, features), not {given!r}.")
    fitted = getattr(model, "shape_fit_", (recorded_rows, None))
    rows, n_features = fitted if given is None else given
    if n_features is None:
        n_features = getattr(model, "n_features_in_", None)
    if n_features is None:
        raise InputError("Give the shape of the training data: (rows, features).")
    if rows is None:
        raise InputError(
            "This model does not say how many rows it was trained on. Give its folder instead, or "
            f"the number: --rows N, or shape=(N, {n_features}) in Python."
        )
    return (
        check_count("The number of rows", rows, 2, 10**9),
        check_count("The number of features", n_features),
    )


def _training_of(model: AlignedSVC) -> dict[str, Any]:
    return {name: getattr(model, name) for name in TRAINING}


def _record(source: Any) -> _Record:
    if isinstance(source, Findings):
        return _study_record(source)
    if not isinstance(source, str | PathLike):
        return _Record(source)
    path = Path(source)
    if not path.is_dir():
        return _Record(load(path))
    if not (path / "model.qkern").exists():
        raise InputError(f"{path} does not hold a finished study or alignment.")
    if (path / "alignment.json").exists():
        return _alignment_record(path)
    if (path / "study.json").exists():
        return _study_record(StudyFolder(path).read())
    return _Record(load(path / "model.qkern"))


def _study_record(study: Findings) -> _Record:
    """A plan is priced on the engine that it was made for, unless the user changes that."""
    model, summary, plan = study.model, study.summary, study.summary.plan
    if plan is None or model is None:
        return _Record(model, rows=summary.data.rows_fitted, shots=summary.shots)
    engine = device_engine(None, None, plan.shots, on_landmarks=plan.landmarks is not None)
    return _Record(measuring_on(model, engine), rows=plan.rows, backend=plan.backend)


def _alignment_record(folder: Path) -> _Record:
    model = load(folder / "model.qkern")
    try:
        options = json.loads((folder / "alignment.json").read_bytes())["training"]
        training = {name: options[name] for name in TRAINING if name in options}
        summary = json.loads((folder / "summary.json").read_bytes())
        rows = summary["training_rows"]
        # The final model is fitted on the held-out rows too, unless they came from a test file.
        # A model of qkern 0.1.0 shows that only by the positions of its support vectors.
        if model[-1].support_.max() >= rows:
            rows += summary["test_rows"]
    except (KeyError, TypeError, FileNotFoundError, json.JSONDecodeError) as error:
        raise InputError(f"The alignment in {folder} is damaged.") from error
    return _Record(model, rows=rows, training=training)

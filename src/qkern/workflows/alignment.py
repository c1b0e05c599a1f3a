"""The alignment comparison: does training a kernel help on this table, and at what cost?"""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.alignment.align import CLASS_LOSSES, AlignmentResult, align, starting_weights
from qkern.alignment.schedule import checked_size
from qkern.checks import check_choice
from qkern.data.audit import Surprises, describe_columns
from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.datasets import short_name
from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import Folder
from qkern.kernels import QuantumKernel
from qkern.kernels.scaling import scaled_on_purpose
from qkern.models import QuantumSVC, save
from qkern.reports.alignment import (
    AlignmentSummary,
    HeldOutScores,
    describe_alignment,
    save_loss_plot,
)
from qkern.studies.contest.sampling import cap_rows, draw_folds
from qkern.studies.contest.tuning import Tuned, Tuning
from qkern.studies.families.base import Preparation, usual_Cs
from qkern.studies.families.baselines import standard_svms
from qkern.studies.families.own import OwnKernel
from qkern.studies.field.maps import width_notes
from qkern.studies.metrics import Metric
from qkern.workflows.alignment_request import AlignmentRequest
from qkern.workflows.tables import Source, blaming

FORMAT_VERSION = 1
_MOST_TUNING_ROWS = 1000
_ONE_FULL_STEP: dict[str, Any] = {
    "subsample_size": None,
    "n_subsamples": 1,
    "steps": 1,
    "restarts": 0,
    "patience": None,
    "keep": "last",
    "progress": False,
}


class _AlignmentFolder(Folder):
    job = "alignment"


def align_table(source: Source, request: AlignmentRequest, out: Path | None) -> str:
    """Run the comparison, store it with its model, and describe it."""
    examples, test_data = source.read(), source.test
    own_rows = len(examples)
    if examples.is_test is not None:
        own_rows -= int(examples.is_test.sum())
    check_choice("The loss", request.training["loss"], CLASS_LOSSES)
    if examples.is_numeric:
        raise InputError(
            f"{source.data}: The label {examples.label_name!r} is a quantity, and this command "
            'takes classes. Choose the label with --label, or train in Python with loss="svr".'
        )
    rng = np.random.default_rng(request.seed)
    own = examples.take(np.arange(own_rows))
    with blaming(test_data or source.data):
        _check_classes(own, "the training rows")
        used = cap_rows(own, request.max_rows, rng)
        notes = [*examples.notes, *examples.gap_notes()]
        if len(used) < len(own):
            notes.append(
                f"A sample of the {len(own):,} rows was used; --max-rows all lifts the cap."
            )
        if test_data:
            train = used
            test, more = _unseen(examples, own_rows)
        else:
            train, test, more = _hold_out(used, rng)
        _check_classes(test, "the held-out rows", *more)
    with blaming(f"{source.data}, in its training rows"):
        whole = train.preprocessor(as_is=request.takes_angles)
        fitted = clone(whole).set_params(n_features=request.features_kept)
        fitted.fit(train.table, train.labels)
        notes += more + Surprises().count(fitted, test.table).notes()
        whole.fit(train.table, train.labels)
        notes += describe_columns(whole, train.features, train.labels)
        tuning = _tuning(train, fitted, rng)
        # This call refuses the features if they are too few for the circuit.
        request.feature_map.n_qubits(tuning.X.shape[1])
        notes += width_notes(request.feature_map, tuning.X.shape[1])

    digests = {"data": examples.digest, "test rows": test.digest}
    identity = request.identity() | digests | {"version": version("qkern")}
    if out:
        folder = _AlignmentFolder(out)
    else:
        folder = _AlignmentFolder.named_after(short_name(source.data), identity)
    with folder.claimed(identity):
        summary, history, svc = _compare(tuning, test, fitted, request, notes)
        text = describe_alignment(summary)
        if summary.interrupted and "summary.json" in folder.contents():
            return f"{text}\n\nNot saved: {folder.path} keeps the results of its earlier run."
        with scaled_on_purpose():
            svc.fit(fitted.transform(used.table), used.classes[used.labels])
        _write(folder, summary, history, Pipeline([("prepare", fitted), ("svc", svc)]))
    return f"{text}\n\nSaved in {folder.path}: model.qkern, loss.png, summary.json and the history."


def _hold_out(examples: Examples, rng: np.random.Generator) -> tuple[Examples, Examples, list[str]]:
    clusters, notes = find_clusters(examples)
    held_out, *others = draw_folds(examples, clusters, 1, rng)[0]
    return examples.take(np.concatenate(others)), examples.take(held_out), notes


def _unseen(examples: Examples, own_rows: int) -> tuple[Examples, list[str]]:
    """Take the test file's rows, except those that repeat a training row or share its group."""
    clusters = find_clusters(examples).numbers
    seen = np.isin(clusters[own_rows:], clusters[:own_rows])
    note = f"Test rows that repeat a training row or share its group were left out: {seen.sum():,}."
    return examples.take(own_rows + np.flatnonzero(~seen)), [note] if seen.any() else []


def _check_classes(examples: Examples, where: str, *notes: str) -> None:
    if missing := np.delete(examples.classes, np.unique(examples.labels)).tolist():
        problem = f"Every class must be on both sides, and {missing[0]!r} is not among {where}."
        raise InputError(" ".join([problem, *notes]))


def _tuning(train: Examples, prepare: Preprocessor, rng: np.random.Generator) -> Tuning:
    rows = cap_rows(train, _MOST_TUNING_ROWS, rng)
    places = np.flatnonzero(np.isin(train.positions, rows.positions))
    (folds,) = draw_folds(rows, find_clusters(rows).numbers, 1, rng)
    return Tuning(
        X=prepare.transform(train.table),
        y=train.labels,
        folds=[places[fold] for fold in folds],
        metric=Metric("balanced_accuracy", train.classes),
    )


def _compare(
    tuning: Tuning,
    test: Examples,
    prepare: Preprocessor,
    request: AlignmentRequest,
    notes: list[str],
) -> tuple[AlignmentSummary, pd.DataFrame, QuantumSVC]:
    X, labels, width = tuning.X, tuning.y, tuning.X.shape[1]
    f1 = Metric.of("f1", test.classes, labels)

    def svms(kernel: QuantumKernel, bandwidth: float | None) -> OwnKernel:
        shown = {} if bandwidth is None else {"bandwidth": bandwidth}
        Cs = usual_Cs(regression=False)
        return OwnKernel(preparation=None, labels=shown, kernel=kernel, Cs=Cs)

    def scored(tuned: Tuned) -> HeldOutScores:
        metrics = f1, Metric("roc_auc", test.classes), tuning.metric
        found, area, balanced = tuned.scores(prepare.transform(test.table), test.labels, *metrics)
        return HeldOutScores(
            f1=found, roc_auc=area, balanced_accuracy=balanced, settings=tuned.setting
        )

    kernels = request.candidates(width)
    for kernel in kernels.values():  # The untrained kernel is the one that training starts from.
        kernel.weights = starting_weights(kernel, width, np.random.default_rng(request.seed))
    untrained = tuning.best([svms(kernel, value) for value, kernel in kernels.items()])
    bandwidth = untrained.setting.get("bandwidth")
    start = kernels[bandwidth]
    options: dict[str, Any] = request.training | {
        "random_state": request.seed,
        "class_weight": "balanced",
    }
    result = align(start, X, labels, **options)
    trained = tuning.best([svms(result.kernel, bandwidth)])
    baselines = standard_svms(Preparation(width), regression=False)
    classical = [replace(family, labels={"model": name}) for name, family in baselines.items()]
    summary = AlignmentSummary(
        format_version=FORMAT_VERSION,
        untrained=scored(untrained),
        trained=scored(trained),
        classical=scored(tuning.best(classical)),
        queries=result.queries,
        fit_queries=result.fit_queries,
        full_kernel_queries=_full_kernel_queries(tuning, start, result, options),
        steps=len(result.history),
        interrupted=result.interrupted,
        improved=not np.array_equal(np.asarray(start.weights), np.asarray(result.kernel.weights)),
        n_qubits=result.kernel.feature_map.n_qubits(width),
        weights=np.asarray(result.kernel.weights).tolist(),
        label=test.label_name,
        positive_class=None if f1.positive is None else str(test.classes[f1.positive]),
        training_rows=len(X),
        test_rows=len(test),
        features=prepare.get_feature_names_out().tolist(),
        notes=list(map(str, notes)),
    )
    return summary, result.history, clone(trained.model)


def _full_kernel_queries(
    tuning: Tuning, start: QuantumKernel, result: AlignmentResult, options: dict[str, Any]
) -> int:
    """Count the circuits that as many steps would take on all the rows."""
    n_rows, n_classes, steps = len(tuning.y), int(tuning.y.max()) + 1, len(result.history)
    if checked_size(options["subsample_size"], n_rows, n_classes, exact=result.exact) == n_rows:
        return result.queries
    if not result.exact:
        return 2 * result.fit_queries * steps
    # An exact step's cost depends on the support vectors, so it is measured at both ends.
    ends = [
        align(kernel, tuning.X, tuning.y, **options | _ONE_FULL_STEP).queries
        for kernel in (start, result.kernel)
    ]
    return sum(ends) * steps // 2


def _write(
    folder: Folder, summary: AlignmentSummary, history: pd.DataFrame, model: Pipeline
) -> None:
    save(model, folder.path / "model.qkern")
    with replacing(folder.path / "history.parquet") as partial:
        history.to_parquet(partial, index=False)
    with replacing(folder.path / "loss.png") as partial:
        save_loss_plot(history, partial)
    folder.write_json("summary.json", asdict(summary))

"""The alignment comparison: does training a kernel help on this table, and at what cost?"""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.alignment.align import align
from qkern.data.audit import describe_columns
from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import Folder
from qkern.models import QuantumSVC, save
from qkern.reports.alignment import describe_alignment, save_loss_plot
from qkern.studies.comparison import AlignmentSummary, Contest
from qkern.studies.folds import cap_rows, draw_folds
from qkern.workflows.alignment_request import AlignmentRequest
from qkern.workflows.tables import Source, blaming

FORMAT_VERSION = 1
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


def align_table(
    source: Source, test_data: str | None, request: AlignmentRequest, out: Path | None
) -> str:
    """Run the comparison, store it with its model, and describe it."""
    name, examples = source.read()
    rng = np.random.default_rng(request.seed)
    used = cap_rows(examples, request.max_rows, rng)
    notes = [*examples.notes, *used.gap_notes()]
    if len(used) < len(examples):
        notes.append(
            f"A sample of the {len(examples):,} rows was used; --max-rows all lifts the cap."
        )
    train, test = used, None if test_data is None else _read_test(test_data, used)
    with blaming(source.data):
        clusters = find_clusters(used.features, used.groups)
        if test is None:
            held_out, *others = draw_folds(used, clusters.numbers, 1, rng)[0]
            train, test = used.take(np.concatenate(others)), used.take(held_out)
        whole = Preprocessor(ignore=list(train.identifiers), standardize=not request.takes_angles)
        width = None if request.takes_angles else request.n_features
        fitted = clone(whole).set_params(n_features=width).fit(train.table, train.labels)
        notes += clusters.notes
        notes += describe_columns(
            whole.fit(train.table, train.labels), train.features, train.labels
        )
    with blaming(test_data or source.data):
        test_rows = fitted.transform(test.table)
    with blaming(source.data):
        contest = Contest(train, fitted, test_rows, test.labels, rng)

    digests = {"data": examples.digest(), "test rows": test.digest()}
    identity = asdict(request) | digests | {"version": version("qkern")}
    folder = _AlignmentFolder(out) if out else _AlignmentFolder.named_after(name, identity)
    with folder.claimed(identity):
        summary, history, svc = _compare(contest, request, notes)
        svc.fit(fitted.transform(used.table), used.classes[used.labels])
        _write(folder, summary, history, Pipeline([("prepare", fitted), ("svc", svc)]))
    files = "model.qkern, loss.png, history.parquet and summary.json"
    return f"{describe_alignment(summary)}\n\nSaved in {folder.path}: {files}."


def _compare(
    contest: Contest, request: AlignmentRequest, notes: list[str]
) -> tuple[AlignmentSummary, pd.DataFrame, QuantumSVC]:
    candidates = request.candidates()
    untrained = contest.tune(list(candidates.values()))
    bandwidth = next(value for value, kernel in candidates.items() if kernel is untrained.kernel)
    options: dict[str, Any] = request.training | {
        "random_state": request.seed,
        "class_weight": "balanced",
    }
    result = align(candidates[bandwidth], contest.X, contest.train.labels, **options)
    trained = contest.tune([result.kernel])
    full_step = align(result.kernel, contest.X, contest.train.labels, **options | _ONE_FULL_STEP)
    scale, positive = {} if bandwidth is None else {"bandwidth": bandwidth}, contest.f1.positive
    summary = AlignmentSummary(
        FORMAT_VERSION,
        untrained=contest.score(untrained, scale),
        trained=contest.score(trained, scale),
        classical=contest.score_classical(),
        queries=result.queries,
        fit_queries=result.fit_queries,
        full_kernel_queries=full_step.queries * len(result.history),
        steps=len(result.history),
        interrupted=result.interrupted,
        n_qubits=result.kernel.feature_map.n_qubits(contest.X.shape[1]),
        weights=np.asarray(result.kernel.weights).tolist(),
        label=contest.train.label_name,
        positive_class=None if positive is None else str(contest.train.classes[positive]),
        training_rows=len(contest.train),
        test_rows=len(contest.test_labels),
        features=contest.features,
        notes=notes,
    )
    return summary, result.history, trained


def _read_test(data: str, train: Examples) -> Examples:
    test = Source(data, train.label_name, (), None).read()[1]
    known, found = ([str(name).casefold() for name in rows.classes] for rows in (train, test))
    if sorted(known) != sorted(found):
        raise InputError(f"{data}: its classes are {found}, but the training rows have {known}.")
    positions = np.array([known.index(name) for name in found])
    return replace(test, labels=positions[test.labels], classes=train.classes)


def _write(
    folder: Folder, summary: AlignmentSummary, history: pd.DataFrame, model: Pipeline
) -> None:
    save(model, folder.path / "model.qkern")
    with replacing(folder.path / "history.parquet") as partial:
        history.to_parquet(partial, index=False)
    with replacing(folder.path / "loss.png") as partial:
        save_loss_plot(history, partial)
    folder.write_json("summary.json", asdict(summary))

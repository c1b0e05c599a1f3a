"""An alignment comparison in words, and its loss curve."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from qkern.reports import plots
from qkern.reports.words import count, listing, number, paragraphs
from qkern.studies.families.baselines import BASELINES


@dataclass(frozen=True)
class HeldOutScores:
    f1: float
    roc_auc: float
    balanced_accuracy: float
    settings: dict[str, Any]


@dataclass(frozen=True)
class AlignmentSummary:
    """What ``qkern align`` found, as it is stored in ``summary.json``."""

    format_version: int
    untrained: HeldOutScores
    trained: HeldOutScores
    classical: HeldOutScores
    queries: int
    fit_queries: int
    #: The circuits for as many steps on all rows, at the mean cost of a step before and after.
    full_kernel_queries: int
    steps: int
    interrupted: bool
    improved: bool  # Some checkpoint did better than the starting weights.
    n_qubits: int
    weights: list[float]
    label: str
    positive_class: str | None
    training_rows: int
    test_rows: int
    features: list[str]
    notes: list[str]


def describe_alignment(summary: AlignmentSummary) -> str:
    return paragraphs([_answer(summary), _scores(summary), _circuits(summary), _data(summary)])


def _answer(summary: AlignmentSummary) -> list[str]:
    untrained, trained, classical = (
        100 * scores.balanced_accuracy
        for scores in (summary.untrained, summary.trained, summary.classical)
    )
    lines = [
        f"Balanced accuracy: {trained:.1f}% trained, against {untrained:.1f}% untrained and "
        f"{classical:.1f}% for the best classical kernel.",
        f"That comes from one split with {count(summary.test_rows, 'held-out row')}, so a "
        f"difference of under about {100 / summary.test_rows**0.5:.0f} points can be luck.",
    ]
    if summary.interrupted:
        lines.append("Training was interrupted, and the best weights so far were kept.")
    if not summary.improved:
        lines.append("No checkpoint did better than the starting weights, so those were kept.")
    return lines


def _scores(summary: AlignmentSummary) -> list[str]:
    classical = f"classical ({BASELINES[summary.classical.settings['model']]})"
    lines = [f"{'Held-out scores, %':<30}{'F1':>6}{'ROC AUC':>9}{'bal. acc.':>11}   tuned to"]
    for name, scores in [
        ("untrained kernel", summary.untrained),
        ("trained kernel", summary.trained),
        (classical, summary.classical),
    ]:
        tuned = ", ".join(f"{k}={number(v)}" for k, v in scores.settings.items() if k != "model")
        f1, area, balanced = (100 * value for value in astuple(scores)[:3])
        lines.append(f"  {name:<28}{f1:6.1f}{area:9.1f}{balanced:11.1f}   {tuned}")
    return lines


def _circuits(summary: AlignmentSummary) -> list[str]:
    ratio = summary.full_kernel_queries / max(1, summary.queries)
    return [
        f"Circuits on hardware ({count(summary.n_qubits, 'qubit')}, "
        f"{count(len(summary.weights), 'weight')}, {count(summary.steps, 'step')})",
        f"  {'training':<28}{summary.queries:>18,}",
        f"  {'on the full kernel (est.)':<28}{summary.full_kernel_queries:>18,}",
        f"  {'speed-up':<28}{number(ratio):>17}x",
        f"  {'fitting the classifier':<28}{summary.fit_queries:>18,}",
        "  The speed-up is that of training on sub-samples of the rows, and not on all at once.",
        "  Tuning and scoring are simulated, and so their circuits are not counted.",
    ]


def _data(summary: AlignmentSummary) -> list[str]:
    positive = summary.positive_class
    f1 = "the mean over classes" if positive is None else f"that of class {positive!r}"
    lines = [
        f"There are {summary.training_rows:,} training rows, with the label {summary.label!r}. "
        f"F1 is {f1}.",
        f"The features are {listing(list(map(repr, summary.features)))}.",
        *summary.notes,
    ]
    return ["Data", *(f"  {line}" for line in lines)]


def save_loss_plot(history: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    plots.loss(history, figure.subplots())
    figure.savefig(path, format="png", dpi=130)

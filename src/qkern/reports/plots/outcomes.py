"""Figures of what came out: scores, their difference, the chosen features and a loss."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from qkern.data.audit import explained_share
from qkern.reports.plots.style import CLASSICAL, CYCLE, MUTED, QUANTUM, label_rows, prepared
from qkern.reports.scores import score_intervals, score_rows
from qkern.studies.findings import Findings
from qkern.studies.metrics import METRICS

MOST_FEATURES = 12


def scores(study: Findings, ax: Axes | None = None) -> Axes:
    """Each model's score, with its 95% interval."""
    ax, rows, intervals = prepared(ax), score_rows(study.summary), score_intervals(study)
    for position, row in enumerate(rows):
        colour = QUANTUM if row.key == "quantum" else MUTED if row.is_part else CLASSICAL
        _dot(ax, position, row.value, intervals.get(row.key), colour)
    ax.axvline(100 * rows[0].value, color=QUANTUM, linewidth=0.6, linestyle=":")
    label_rows(ax, [row.label for row in rows])
    ax.set_xlabel(f"{METRICS[study.summary.metric]}, %")
    return ax


def difference(study: Findings, ax: Axes | None = None) -> Axes:
    """Quantum minus classical, with its 95% interval, beside that of any controls."""
    ax, rows = prepared(ax), {"your": study.summary, **study.controls}
    for position, (name, found) in enumerate(rows.items()):
        gap = found.quantum_score - found.classical_score
        _dot(ax, position, gap, found.interval, QUANTUM if name == "your" else MUTED)
    ax.axvline(0, color="black", linewidth=0.8)
    reach = max(*np.abs(ax.get_xlim()), 1)
    label_rows(ax, [f"{name} labels" for name in rows])
    ax.set(xlim=(-reach, reach), xlabel="quantum minus classical, points")
    return ax


def _dot(
    ax: Axes, position: int, value: float, interval: tuple[float, float] | None, colour: str
) -> None:
    if interval is not None:
        ax.plot(100 * np.array(interval), [position] * 2, color=colour, linewidth=2)
    ax.plot(100 * value, position, "o", color=colour)


def features(study: Findings, ax: Axes | None = None) -> Axes:
    """The share of its variance that the label explains, for the strongest features in use."""
    ax, shares = prepared(ax), explained_shares(study)[:MOST_FEATURES]
    ax.barh(range(len(shares)), 100 * shares.to_numpy(), 0.6, color=QUANTUM)
    label_rows(ax, shares.index)
    ax.set_xlabel("variance shared with the label, %")
    return ax


def explained_shares(study: Findings) -> pd.Series:
    prepare, data = study.model["prepare"], study.summary.data
    shares = explained_share(prepare.scores_, data.rows_fitted, len(data.classes) or 2)
    return pd.Series(shares, prepare.encoded_names()).sort_values(ascending=False, kind="stable")


def loss(history: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """An alignment's loss on each step's sub-samples, and the running mean that shows the trend."""
    ax = prepared(ax)
    for restart, run in history.groupby("restart"):
        colour, window = CYCLE[restart % len(CYCLE)], max(1, len(run) // 10)
        trend = run["loss"].rolling(window, center=True, min_periods=1).mean()
        ax.plot(run["step"], run["loss"], ".", color=colour, alpha=0.35, markersize=4)
        ax.plot(
            run["step"], trend, color=colour, label=f"run {restart + 1}, mean of {window} steps"
        )
        ax.legend(frameon=False)
    ax.set(xlabel="step", ylabel="loss on the step's sub-samples")
    return ax

"""Figures of how scores and geometric differences depend on the settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from qkern.errors import InputError
from qkern.reports.plots.style import CYCLE, QUANTUM, label_steps, logarithmic, prepared
from qkern.reports.words import axis_name, number, target_name
from qkern.studies.analysis import Analysis
from qkern.studies.findings import Findings

_MOST_POINTS = 1500


def importance(
    trials: Findings | Analysis, ax: Axes | None = None, targets: Sequence[str] | None = None
) -> Axes:
    """Each hyperparameter's importance, by default for the scores and the first g."""
    analysis, ax = _analysis(trials), prepared(ax)
    found = {target: analysis.importance(target) for target in targets or analysis.targets[:3]}
    names = list(dict.fromkeys(name for table in found.values() for name in table.index))
    width = 0.8 / len(found)
    for k, (target, table) in enumerate(found.items()):
        mean, spread = table.reindex(names).to_numpy().T
        ax.bar(
            np.arange(len(names)) - 0.4 + (k + 0.5) * width,
            mean,
            width,
            yerr=spread if np.nansum(spread) else None,
            color=CYCLE[k % len(CYCLE)],
            error_kw={"linewidth": 0.8},
            label=target_name(target, analysis.metric),
        )
    ax.set_xticks(range(len(names)), map(axis_name, names))
    ax.set(ylabel="Gini importance", ylim=(0, None))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def marginal(
    trials: Findings | Analysis,
    names: str | Sequence[str],
    ax: Axes | None = None,
    target: str = "test_score",
    colour: str = QUANTUM,
    **options: Any,
) -> Axes:
    """A target's mean and deviation over one hyperparameter, or its mean over two as a map.

    ``options`` are those of `Analysis.marginal`. Calls on one axis overlay their lines.
    """
    analysis, ax = _analysis(trials), prepared(ax)
    names = [names] if isinstance(names, str) else list(names)
    if len(names) > 2:
        raise InputError("A marginal can be drawn over one hyperparameter, or two.")
    is_score = not target.startswith("gd_")
    found = analysis.marginal(*names, target=target, **options) * (100 if is_score else 1)
    label = target_name(target, analysis.metric) + ", %" * is_score
    if len(names) == 2:
        _heat_map(ax, found["mean"].unstack(0).rename_axis(index=axis_name(names[1])), label)
        return ax
    steps, (mean, spread) = np.arange(len(found)), found.to_numpy().T
    if pd.api.types.is_numeric_dtype(found.index) and names != ["random_state"]:
        ax.plot(steps, mean, "o-", color=colour, markersize=3, label=label)
        ax.fill_between(
            steps, (mean - spread).clip(0), mean + spread, color=colour, alpha=0.15, lw=0
        )
    else:
        ax.errorbar(steps, mean, spread, fmt="o", color=colour, markersize=4, label=label)
        ax.set_xlim(-0.5, len(steps) - 0.5)
    label_steps(ax.xaxis, found.index)
    ax.set(xlabel=axis_name(names[0]), ylabel=label)
    return ax


def plateau(study: Findings, ax: Axes | None = None) -> Axes:
    """The best tuning score at each time and kernel. Dots mark the plateau, a star the choice."""
    ax, summary = prepared(ax), study.summary
    scale = summary.scale_name
    score = "cv_score" if summary.protocol == "paper" else "test_score"
    settings = Analysis(study).settings(score)
    on_plateau = settings[score] >= settings[score].nlargest(summary.plateau.size).min()
    cells = settings.assign(gamma=settings["gamma"].fillna(0), member=on_plateau)
    cells = cells.groupby(["basis", "gamma", scale])[[score, "member"]].max()
    table = 100 * cells[score].unstack()
    chosen = summary.recommended["basis"], summary.recommended.get("gamma", 0)
    star = table.columns.get_loc(summary.recommended[scale]), table.index.get_loc(chosen)
    table.index = [f"{b}, gamma {number(gamma)}" if gamma else b for b, gamma in table.index]
    _heat_map(ax, table, "best in tuning, %")
    marks: dict[str, Any] = {"color": "white", "markeredgecolor": "black", "markeredgewidth": 0.6}
    ax.plot(*np.nonzero(cells["member"].unstack().to_numpy().T), "o", markersize=5, **marks)
    ax.plot(*star, "*", markersize=17, **marks)
    return ax


def geometry(
    trials: Findings | Analysis, ax: Axes | None = None, target: str | None = None
) -> Axes:
    """Each kernel's test score, at the C that cross-validation picks, against its g."""
    analysis, ax = _analysis(trials), prepared(ax)
    target = target or analysis.targets[:3][-1]
    kernels = scored_kernels(analysis, target)
    kernels = kernels.sample(min(len(kernels), _MOST_POINTS), random_state=0)
    size = 5 if len(kernels) < 200 else 2.5
    for k, (basis, part) in enumerate(kernels.groupby("basis")):
        x, y = part[target], 100 * part["test_score"]
        ax.plot(x, y, "o^s"[k], color=CYCLE[k], alpha=0.75, markersize=size, mew=0, label=basis)
    if kernels[target].max() > 20 * kernels[target].min():
        logarithmic(ax, "x")
    ax.set_xlabel(target_name(target, analysis.metric))
    ax.set_ylabel(f"{target_name('test_score', analysis.metric)}, %")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def scored_kernels(analysis: Analysis, target: str) -> pd.DataFrame:
    if not target.startswith("gd_"):
        raise InputError("These trials have no geometric difference to draw.")
    return analysis.settings(target, best=["C"]).merge(analysis.settings("test_score", best=["C"]))


def _heat_map(ax: Axes, table: pd.DataFrame, label: str) -> None:
    rows, columns = (np.arange(size + 1) - 0.5 for size in table.shape)
    mesh = ax.pcolormesh(columns, rows, table.to_numpy(float), cmap="viridis")
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, fraction=0.05, pad=0.02)
    bar.outline.set_visible(False)
    label_steps(ax.xaxis, table.columns)
    label_steps(ax.yaxis, table.index)
    ax.set(xlabel=axis_name(table.columns.name), ylabel=table.index.name)
    ax.spines[:].set_visible(False)


def _analysis(trials: Findings | Analysis) -> Analysis:
    return trials if isinstance(trials, Analysis) else Analysis(trials)

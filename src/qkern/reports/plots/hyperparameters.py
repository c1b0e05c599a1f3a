"""Figures of how scores and geometric differences depend on the settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from qkern.errors import InputError
from qkern.reports.plots.style import (
    CYCLE,
    QUANTUM,
    check_study,
    label_steps,
    logarithmic,
    prepared,
)
from qkern.reports.words import Units, axis_name, count, number, target_name
from qkern.studies.field.entries import Role
from qkern.studies.results.analysis import Analysis
from qkern.studies.results.findings import DIFFERENCES, Findings
from qkern.studies.results.summary import Summary

type Trials = Findings | Analysis | pd.DataFrame

_MOST_POINTS = 1500
_MARKERS = ("o", "^", "s")  # one for each basis


def importance(
    trials: Trials, ax: Axes | None = None, targets: Sequence[str] | None = None
) -> Axes:
    """Plot how much each hyperparameter matters, as `Analysis.importance` measures it.

    Parameters
    ----------
    trials : StudyResult, Analysis or DataFrame
        A study, an analysis of several, or a table such as ``result.trials``. Of a study, only
        the recommended candidate is drawn.
    ax : matplotlib.axes.Axes, default=None
        The axis to draw on. By default it is the current one.
    targets : sequence of str, default=None
        The results to explain, out of `Analysis.targets`. By default they are the test score, the
        cross-validated score and the first geometric difference.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axis that was drawn on.

    References
    ----------
    S. Egginger, A. Sakhnenko and J. M. Lorenz, "A hyperparameter study for quantum kernel methods",
    Quantum Machine Intelligence 6, 44 (2024).

    Examples
    --------
    >>> import qkern as qk
    >>> from matplotlib.figure import Figure
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> grid = {"time": [0.5, 1], "basis": "inner", "C": [1, 10]}
    >>> result = qk.study(X, y, grid=grid, protocol="paper")
    >>> ax = qk.plots.importance(result, ax=Figure().subplots(), targets=["cv_score"])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['time t']
    """
    analysis, ax = _analysis(trials), prepared(ax)
    found = {target: analysis.importance(target) for target in targets or analysis.targets[:3]}
    names = list(dict.fromkeys(name for table in found.values() for name in table.index))
    width = 0.8 / len(found)
    for k, (target, table) in enumerate(found.items()):
        mean, spread = table.reindex(names).to_numpy().T
        ax.bar(
            np.arange(len(names)) - 0.4 + (k + 0.5) * width,
            mean,
            width=width,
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
    trials: Trials,
    names: str | Sequence[str],
    ax: Axes | None = None,
    target: str = "test_score",
    colour: str = QUANTUM,
    **options: Any,
) -> Axes:
    """Plot a score against one or two hyperparameters, averaged over all the others.

    One hyperparameter gives a line with its standard deviation, and two give a heat map. Several
    calls on one axis overlay their lines.

    Parameters
    ----------
    trials : StudyResult, Analysis or DataFrame
        A study, an analysis of several, or a table such as ``result.trials``. Of a study, only
        the recommended candidate is drawn.
    names : str or sequence of str
        The name of one hyperparameter, or the names of two.
    ax : matplotlib.axes.Axes, default=None
        The axis to draw on. By default it is the current one.
    target : str, default="test_score"
        The result to draw, which is one of `Analysis.targets`.
    colour : str, default="#0072b2"
        The colour of the line.
    **options : dict
        Further keywords, which are passed to `Analysis.marginal`.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axis that was drawn on.

    References
    ----------
    S. Egginger, A. Sakhnenko and J. M. Lorenz, "A hyperparameter study for quantum kernel methods",
    Quantum Machine Intelligence 6, 44 (2024).

    Examples
    --------
    >>> import qkern as qk
    >>> from matplotlib.figure import Figure
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> grid = {"time": [0.5, 1], "basis": "inner", "C": [1, 10]}
    >>> result = qk.study(X, y, grid=grid, protocol="paper")
    >>> ax = qk.plots.marginal(result, "time", ax=Figure().subplots())
    >>> ax.get_ylabel()
    'test accuracy, %'
    """
    analysis, ax = _analysis(trials), prepared(ax)
    names = [names] if isinstance(names, str) else list(names)
    if len(names) > 2:
        raise InputError("A marginal can be drawn over one hyperparameter, or two.")
    found = analysis.marginal(*names, target=target, **options)
    label, units = target_name(target, analysis.metric), Units(analysis.metric)
    if target not in DIFFERENCES:
        found, label = found * units.factor, units.labelled(label)
    if len(names) == 2:
        _heat_map(ax, found["mean"].unstack(0).rename_axis(index=axis_name(names[1])), label)
        return ax
    steps, (mean, spread) = np.arange(len(found)), found.to_numpy().T
    if pd.api.types.is_numeric_dtype(found.index) and names != ["random_state"]:
        ax.plot(steps, mean, "o-", color=colour, markersize=3, label=label)
        ax.fill_between(
            steps,
            (mean - spread).clip(0 if mean.min() >= 0 else None),
            mean + spread,
            color=colour,
            alpha=0.15,
            lw=0,
        )
    else:
        ax.errorbar(steps, mean, yerr=spread, fmt="o", color=colour, markersize=4, label=label)
        ax.set_xlim(-0.5, len(steps) - 0.5)
    label_steps(ax.xaxis, found.index)
    ax.set(xlabel=axis_name(names[0]), ylabel=label)
    return ax


def plateau(study: Findings, ax: Axes | None = None) -> Axes:
    """Plot the recommended candidate's best score at each scale and for each kernel.

    The scale is the map's time or bandwidth. A star marks the recommended setting. If the study had
    a grid, dots mark the settings that tie with the best.

    Parameters
    ----------
    study : StudyResult
        The result of `qkern.study` or `qkern.load_study`.
    ax : matplotlib.axes.Axes, default=None
        The axis to draw on. By default it is the current one.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axis that was drawn on.

    Examples
    --------
    >>> import qkern as qk
    >>> from matplotlib.figure import Figure
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> grid = {"time": [0.5, 1], "basis": "inner", "C": [1, 10]}
    >>> result = qk.study(X, y, grid=grid, protocol="paper")
    >>> ax = qk.plots.plateau(result, ax=Figure().subplots())
    >>> ax.get_xlabel()
    'time t'
    """
    check_study(study)
    summary, analysis = study.summary, recommended_analysis(study)
    if (scale := scale_name(summary)) is None:
        raise InputError("The recommended model has no scale and basis to draw its scores over.")
    ax, units = prepared(ax), Units(analysis.metric)
    score = "cv_score" if summary.protocol == "paper" else "test_score"
    settings = analysis.settings(score)
    on_plateau = settings[score] >= settings[score].nlargest(summary.plateau.size).min()
    kernel = ["subsystem_size", "basis", "gamma"] if summary.race_metric else ["basis", "gamma"]
    cells = settings.assign(gamma=settings["gamma"].fillna(0), member=on_plateau)
    cells = cells.groupby([*kernel, scale])[[score, "member"]].max()
    table, chosen = units.factor * cells[score].unstack(), {"gamma": 0} | summary.recommended
    star = (
        table.columns.get_loc(chosen[scale]),
        table.index.get_loc(tuple(chosen[n] for n in kernel)),
    )
    table.index = [_kernel_name(*row) for row in table.index]
    _heat_map(
        ax, table, units.labelled("best in the race" if summary.race_metric else "best in tuning")
    )
    marks: dict[str, Any] = {"color": "white", "markeredgecolor": "black", "markeredgewidth": 0.6}
    if summary.race_metric is None:
        members = cells["member"].unstack(fill_value=False).to_numpy()
        ax.plot(*np.nonzero(members.T), "o", markersize=5, **marks)
    ax.plot(*star, "*", markersize=17, **marks)
    return ax


def _kernel_name(*row: Any) -> str:
    *size, basis, gamma = row
    name = f"{basis}, gamma {number(gamma)}" if gamma else basis
    return f"{count(int(size[0]), 'qubit')}, {name}" if size else name


def scale_name(summary: Summary) -> str | None:
    """The recommended setting that scales the features, if the study tuned a feature map."""
    names = [name for name in ("time", "bandwidth") if name in summary.recommended]
    return names[0] if names and summary.role == Role.MAP else None


def recommended_analysis(study: Findings) -> Analysis:
    """The analysis of the recommended candidate's trials alone."""
    own = study.trials[study.trials["candidate"] == study.summary.candidate]
    trials = own.drop(columns=own.columns[own.isna().all()].difference(["gamma"]))
    # A column is stored as text if any other candidate has words on the same axis.
    for axis, values in study.summary.grid[study.summary.candidate].items():
        if values and type(values[0]) in (int, float):
            trials[axis] = pd.to_numeric(trials[axis])
    return Analysis(replace(study, trials=trials))


def geometry(trials: Trials, ax: Axes | None = None, target: str | None = None) -> Axes:
    """Plot each kernel's test score against its geometric difference from a classical kernel.

    Each kernel is taken at the C that cross-validation picks for it.

    Parameters
    ----------
    trials : StudyResult, Analysis or DataFrame
        A study, an analysis of several, or a table such as ``result.trials``. Of a study, only
        the recommended candidate is drawn.
    ax : matplotlib.axes.Axes, default=None
        The axis to draw on. By default it is the current one.
    target : str, default=None
        The geometric difference to draw, such as ``"gd_rbf"``. By default it is the first one
        in `Analysis.targets`.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axis that was drawn on.

    References
    ----------
    S. Egginger, A. Sakhnenko and J. M. Lorenz, "A hyperparameter study for quantum kernel methods",
    Quantum Machine Intelligence 6, 44 (2024).

    Examples
    --------
    >>> import qkern as qk
    >>> from matplotlib.figure import Figure
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> grid = {"time": [0.5, 1], "basis": "inner", "C": [1, 10]}
    >>> result = qk.study(X, y, grid=grid, protocol="paper")
    >>> ax = qk.plots.geometry(result, ax=Figure().subplots(), target="gd_rbf")
    >>> ax.get_xlabel()
    'g from the RBF kernel'
    """
    analysis, ax = _analysis(trials), prepared(ax)
    target = target or analysis.targets[:3][-1]
    kernels = scored_kernels(analysis, target)
    kernels = kernels.sample(min(len(kernels), _MOST_POINTS), random_state=0)
    size = 5 if len(kernels) < 200 else 2.5
    for k, (basis, part) in enumerate(kernels.groupby("basis")):
        x, y = part[target], Units(analysis.metric).factor * part["test_score"]
        ax.plot(x, y, _MARKERS[k], color=CYCLE[k], alpha=0.75, markersize=size, mew=0, label=basis)
    if kernels[target].max() > 20 * kernels[target].min():
        logarithmic(ax, "x")
    ax.set_xlabel(target_name(target, analysis.metric))
    ax.set_ylabel(Units(analysis.metric).labelled(target_name("test_score", analysis.metric)))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax


def scored_kernels(analysis: Analysis, target: str) -> pd.DataFrame:
    if target not in DIFFERENCES:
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


def _analysis(trials: Trials) -> Analysis:
    if isinstance(trials, Analysis):
        return trials
    return recommended_analysis(trials) if isinstance(trials, Findings) else Analysis(trials)

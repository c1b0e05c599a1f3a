"""The figures: scores against cost, and the loss curves."""

from itertools import product

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .claims import PAPER_PEGASOS
from .settings import DEFAULT_OPTIMIZERS, OPTIMIZERS


def synthetic_scores(table: pd.DataFrame) -> Figure:
    """Every setting's F1 against its speed-up, ours beside the paper's."""
    figure = Figure((9, 5), dpi=90, layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, (name, optimizer) in zip(
        panels.flat, product(table.data.unique(), OPTIMIZERS), strict=True
    ):
        rows = table[(table.data == name) & (table.optimizer == optimizer)]
        axes.plot(rows.paper_speed_up, rows.paper_f1, "x", color="C1", label="paper")
        label = "ours, with the 10-fold deviation"
        axes.errorbar(rows.speed_up, rows.f1, rows.fold_sd, fmt=".", elinewidth=0.4, label=label)
        axes.set(title=f"{name}, {optimizer}", xscale="log", xlabel="speed-up", ylabel="test F1")
        axes.label_outer()
    _legend(figure, panels[0, 0])
    return figure


def loss_curves(losses: pd.DataFrame) -> Figure:
    """HE at s = 1. Above, Appendix D's min-max scaled losses; below, the loss on all rows."""
    figure = Figure((9.5, 4.2), dpi=70, layout="constrained")
    panels = figure.subplots(2, 4, sharex="col")
    shown = losses.query("ansatz == 'HE' and s == 1").sort_values("step")
    for (above, below), (name, optimizer) in zip(
        panels.T, product(losses.data.unique(), ["spsa-paper", "gd-paper"]), strict=True
    ):
        for k, curve in shown[(shown.data == name) & (shown.optimizer == optimizer)].groupby("k"):
            scaled = (curve.loss - curve.loss.min()) / (curve.loss.max() - curve.loss.min())
            smooth = scaled.set_axis(curve.step).dropna().rolling(10, min_periods=1).mean()
            above.plot(smooth.iloc[::5], linewidth=1)
            checked = curve.dropna(subset="loss_on_all_rows")
            below.plot(checked.step, checked.loss_on_all_rows, ".-", label=f"k = {k}")
        above.set(title=f"{name}, {optimizer}")
        below.set(xlabel="step")
    panels[0, 0].set(ylabel="scaled loss, 10-step mean")
    panels[1, 0].set(ylabel="loss on all rows")
    _legend(figure, panels[1, 0])
    return figure


def fashion_scores(table: pd.DataFrame, baselines: pd.DataFrame, pegasos: pd.DataFrame) -> Figure:
    figure = Figure((9, 4), dpi=90, layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    for label, marker, rows in (
        ("sub-sampled", ".", table[table.optimizer.isin(OPTIMIZERS) & ~table.is_full]),
        ("full kernel, cut short", "s", table[table.is_full]),
        ("qkern's defaults", "^", table[table.optimizer.isin(DEFAULT_OPTIMIZERS)]),
    ):
        left.plot(rows.queries, rows.f1, marker, label=label)
    for row, style in zip(baselines.itertuples(), ["-", "--", ":", "-."], strict=True):
        left.axhline(row.f1, color="grey", linestyle=style, linewidth=1, label=row.model)
    left.set(title="Alignment on Fashion", xscale="log", xlabel="queries", ylabel="test F1")
    right.plot(pegasos.steps, pegasos.f1, ".", color="C0", alpha=0.4)
    right.plot(pegasos.groupby("steps").f1.mean(), color="C0", label="ours, Fashion")
    right.plot(PAPER_PEGASOS, "x--", color="C1", label="paper, BRACS")
    right.set(title="Pegasos", xscale="log", xlabel="steps")
    right.legend(frameon=False)
    _legend(figure, left)
    return figure


def _legend(figure: Figure, axes: Axes) -> None:
    entries = axes.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=5, frameon=False)

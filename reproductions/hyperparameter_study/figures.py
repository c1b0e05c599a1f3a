"""Our versions of the paper's figures. Each function names those that it stands for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import qkern as qk

from .data import PHONEME
from .experiments import ANGLES, MAIN_BASES, Results
from .tables import reduced

_AXES = ["time", "gamma", "subsystem_size", "trotter_steps", "C"]


def draw(
    results: Results, main: qk.Analysis, everything: qk.Analysis, best: pd.DataFrame
) -> Iterator[tuple[str, Figure]]:
    yield "accuracies", _accuracies(main, best)
    yield "importance", _importance(main)
    yield "marginals", _marginals(main)
    yield "pairs", _pairs(main)
    yield "bases", _bases(everything)
    yield "data-sets", _data_sets(main)
    yield "scales", _scales(main)
    yield "relabelled", _relabelled(results)
    yield "appendices", _appendices(results)


def _panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, np.ndarray]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns)


def _boxes(ax: Axes, groups: dict[object, pd.Series], label: str) -> None:
    ax.boxplot(list(groups.values()), tick_labels=list(map(str, groups)), whis=(0, 100))
    ax.set_ylabel(label)


def _accuracies(main: qk.Analysis, best: pd.DataFrame) -> Figure:
    """Figs. 1, 12, 13 and 15."""
    figure, axes = _panels(2, 2, 11, 6.5)
    positions = np.arange(len(best)) + 1
    for ax, trials, title in zip(
        axes[0], (main.trials, reduced(main, 1)), ("full", "reduced"), strict=True
    ):
        _boxes(ax, dict(list(trials.groupby("study")["test_score"])), "test accuracy")
        ax.plot(positions, best["classical"], "D", label="best classical")
        ax.set_title(f"{title} grid")
    kinds = (
        ["rbf", "laplacian", "sigmoid", "linear", "polynomial"],
        [*MAIN_BASES, "inner_normalized"],
    )
    for ax, names in zip(axes[1], kinds, strict=True):
        for k, name in enumerate(names):
            ax.plot(positions + 0.12 * (k - len(names) // 2), best[name], "o", label=name)
        ax.set(ylabel="best test accuracy", xticks=positions, xticklabels=best.index)
    for ax in axes.flat:
        ax.set_xlabel("data set")
        ax.legend(
            fontsize="small", ncols=5, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2)
        )
    return figure


def _importance(main: qk.Analysis) -> Figure:
    """Figs. 2 and 14."""
    figure, ax = _panels(1, 1, 8, 3.4)
    qk.plots.importance(main, ax, main.targets)
    return figure


def _marginals(main: qk.Analysis) -> Figure:
    """Figs. 3 and 6 to 9."""
    figure, axes = _panels(2, len(_AXES), 13, 4.8)
    for (top, bottom), name in zip(axes.T, _AXES, strict=True):
        qk.plots.marginal(main, name, top, "cv_score", colour="C1")
        qk.plots.marginal(main, name, top)
        qk.plots.marginal(main, name, bottom, "gd_rbf", colour="C2", relative=True)
        top.set(ylim=(40, 90), ylabel="accuracy, %")
        bottom.set(ylabel="relative g")
    axes[0, -1].legend(fontsize="small", frameon=False)
    return figure


def _pairs(main: qk.Analysis) -> Figure:
    """Fig. 4."""
    figure, axes = _panels(2, 3, 17, 8)
    qk.plots.marginal(main, ["time", "gamma"], axes[1, 0], "gd_rbf", relative=True)
    pairs = [("time", "gamma"), ("time", "C"), *(("gamma", name) for name in _AXES[2:])]
    for ax, pair in zip(np.delete(axes, 3), pairs, strict=True):
        qk.plots.marginal(main, pair, ax)
    return figure


def _bases(everything: qk.Analysis) -> Figure:
    """Figs. 5, 16 and 17."""
    figure, (tuned, averaged, accuracy, g) = _panels(1, 4, 13, 3.2)
    qk.plots.marginal(everything, "basis", tuned, choose_by="test_score").set_title("gamma tuned")
    qk.plots.marginal(everything, "basis", averaged, best=()).set_title("gamma averaged")
    for k, basis in enumerate(MAIN_BASES):
        part, tuning = everything.where(basis=basis), {"best": ["gamma"], "choose_by": "test_score"}
        qk.plots.marginal(part, "time", accuracy, colour=f"C{k}", **tuning)
        qk.plots.marginal(part, "time", g, "gd_rbf", colour=f"C{k}", relative=True)
    accuracy.legend(accuracy.lines, MAIN_BASES, frameon=False)
    return figure


def _data_sets(main: qk.Analysis) -> Figure:
    """Figs. 18 to 26."""
    figure, axes = _panels(2, len(_AXES), 15, 6)
    for row, target in zip(axes, ("test_score", "gd_rbf"), strict=True):
        for ax, name in zip(row, _AXES, strict=True):
            means = main.marginal("study", name, target=target, relative=target == "gd_rbf")
            lines = means["mean"].unstack("study")
            lines.plot(ax=ax, logx=name != "subsystem_size", legend=False, colormap="tab20")
        row[0].set_ylabel("relative g" if target == "gd_rbf" else "test accuracy")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), title="data set", loc="outside right")
    return figure


def _scales(main: qk.Analysis) -> Figure:
    """Fig. 11."""
    figure, ax = _panels(1, 1, 7, 3)
    scales = main.suggested_scale("test_score")
    scales.plot.bar(ax=ax, rot=0, xlabel="data set", ylabel="deviation at the best t")
    return figure


def _relabelled(results: Results) -> Figure:
    """Fig. 10."""
    figure, axes = _panels(1, len(ANGLES), 9, 3.2)
    for ax, (angle, factor) in zip(axes, ANGLES.items(), strict=True):
        studies = {"own labels": results.main[PHONEME]} | {
            f"relabelled at {factor * time:g}": results.shifted[angle, time] for time in (0.5, 32)
        }
        for k, study in enumerate(studies.values()):
            qk.plots.marginal(study, "time", ax, colour=f"C{k}")
        ax.legend(ax.lines, studies, frameon=False, fontsize="small")
        ax.set_title(f"at {angle}")
    return figure


def _appendices(results: Results) -> Figure:
    """Figs. 27 to 29."""
    figure, (accuracy, g, orders) = _panels(3, 1, 9, 8)
    trials = {f"{n}{variant}": study.trials for (n, variant), study in results.variants.items()}
    trials |= {str(number): results.main[number].trials for number, _ in results.variants}
    for ax, column, label in (accuracy, "test_score", "test accuracy"), (g, "gd_rbf", "g"):
        _boxes(ax, {name: trials[name][column] for name in sorted(trials)}, label)
    g.set(yscale="log", xlabel="data set and variant")
    number = 5 if 5 in results.orders else PHONEME
    by_order = results.orders[number].trials.groupby("feature_order")["test_score"]
    _boxes(orders, dict(list(by_order)), "test accuracy")
    orders.set_xlabel(f"order of the features of data set {number}")
    return figure

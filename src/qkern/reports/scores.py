"""How a study's scores were measured, and which of them to show."""

from typing import NamedTuple

from qkern.reports.words import Units, count
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import Standing, Summary

_MOST_OF_A_SIDE = 4  # in the short leaderboard


class Lead(NamedTuple):
    """The quantum score minus another, with the 95% interval of that difference."""

    name: str
    value: float
    interval: tuple[float, float] | None
    units: Units

    @property
    def reach(self) -> float:
        """How far from zero it extends, in the units that are shown."""
        return self.units.factor * max(map(abs, self.interval or [self.value]))


def scores_title(summary: Summary) -> str:
    metric = Units(summary.metric).name
    if summary.data.positive_class is not None:
        metric += f" of class {summary.data.positive_class!r}"
    metric = Units(summary.metric).labelled(metric)
    if summary.protocol == "paper":
        return f"best test {metric} (optimistic)"
    return f"held-out {metric} ({validation(summary)})"


def validation(summary: Summary) -> str:
    return {
        "folds": f"{summary.repeats} x {summary.n_splits}-fold nested cross-validation",
        "ordered": f"{count(summary.n_splits, 'block')} of rows, each predicted from earlier ones",
        "own": f"{count(summary.n_splits, 'split')} of your own",
        "test": count(summary.data.rows_tested, "test row"),
    }[summary.splits]


def leading_rows(summary: Summary) -> list[Standing]:
    """For each side, its best candidate and the best few that count towards its score."""
    shown = {summary.candidate}
    for side in "quantum", "classical":
        rows = [row for row in summary.leaderboard if row.side == side]
        compared = [row.name for row in rows if row.compared]
        shown.update([rows[0].name, *compared[:_MOST_OF_A_SIDE]])
    return [row for row in summary.leaderboard if row.name in shown]


def best_of(summary: Summary, side: str) -> Standing:
    """The highest row of the leaderboard that counts towards a side's score."""
    return next(row for row in summary.leaderboard if row.side == side and row.compared)


def control_units(summary: Summary, control: str) -> Units:
    """Planted labels are two classes, even where the study's own label is a quantity."""
    if control == "planted" and not summary.data.classes:
        return Units("balanced_accuracy")
    return Units(summary.metric)


def leads(study: Findings) -> list[Lead]:
    """The quantum side's lead over the classical side, over its twins and in each control."""
    summary, units = study.summary, Units(study.summary.metric)
    gap = summary.quantum_score - summary.classical_score
    found = [Lead("all classical models", gap, summary.interval, units)]
    if summary.twin_score is not None:
        gap = summary.quantum_score - summary.twin_score
        found.append(Lead("unentangled twins", gap, summary.twin_interval, units))
    for name, control in study.controls.items():
        gap, units = control.quantum_score - control.classical_score, control_units(summary, name)
        found.append(Lead(f"classical, on {name} labels", gap, control.interval, units))
    return found

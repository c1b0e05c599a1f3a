"""Numbers, names and settings as a reader should see them."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qkern.studies.metrics import METRICS
from qkern.studies.results.findings import DIFFERENCES

TUNED = {
    "time": "time t",
    "bandwidth": "bandwidth",
    "trotter_steps": "Trotter steps T",
    "reps": "layers",
    "entanglement": "entanglement",
    "scaling": "scaling",
    "random_state": "Haar seed",
    "feature_order": "feature order",
    "subsystem_size": "subsystem size K",
    "basis": "basis",
    "alpha": "alpha",
    "gamma": "gamma",
    "C": "C",
}
#: What each setting does, for a reader who meets it for the first time.
SETTING_MEANINGS = {
    "time": "How far the features turn the qubits.",
    "bandwidth": "The factor that turns the features into angles.",
    "trotter_steps": "How many layers of gates that turn is divided into.",
    "reps": "How many times the circuit's layer of gates is repeated.",
    "entanglement": "Which pairs of qubits are joined by gates.",
    "scaling": "Whether the features are standardised first.",
    "random_state": "The seed of the random state that the qubits start in.",
    "feature_order": "The order in which the features are put on the qubits.",
    "subsystem_size": "How many qubits are compared at once between two rows.",
    "basis": "Whether two rows are compared by their overlap (inner) or their distance.",
    "alpha": "Whether the comparisons of all such sets of qubits are averaged or summed.",
    "gamma": "How quickly the similarity of two rows falls with their distance.",
    "landmarks": "How many training rows every other row is compared with.",
    "rows": "How many training rows the device measures.",
    "shots": "How often the device runs each circuit.",
    "C": "How closely the model fits its training rows.",
}
_METRIC_MEANINGS = {
    "balanced_accuracy": "Balanced accuracy is the share of correct predictions, averaged over "
    "the classes.",
    "accuracy": "Accuracy is the share of correct predictions.",
    "f1": "F1 is high only if a class's rows are found and few others are mistaken for them.",
    "roc_auc": "ROC AUC is the chance that two rows of different classes are ranked correctly.",
    "average_precision": "Average precision is high if a class's rows are ranked ahead of the "
    "others.",
    "r2": "R² is the share of the label's variance that the predictions explain.",
}
_WIDTH = 100
_KERNELS = {"rbf": "RBF", "laplacian": "Laplacian", "nearest": "nearest classical"}
_UNITS = {"year": 365 * 86_400, "day": 86_400, "h": 3600, "min": 60, "s": 1}


class Units(NamedTuple):
    """How a metric's scores read. qkern's own are fractions, and a user's scorer has any unit."""

    metric: str

    @property
    def name(self) -> str:
        return METRICS.get(self.metric, self.metric.replace("_", " "))

    @property
    def meaning(self) -> str:
        """A sentence that explains the metric."""
        return _METRIC_MEANINGS.get(self.metric, "A higher score is better.")

    @property
    def is_fraction(self) -> bool:
        return self.metric in METRICS

    @property
    def factor(self) -> int:
        return 100 if self.is_fraction else 1

    def labelled(self, text: str) -> str:
        return f"{text}, %" if self.is_fraction else text

    def score(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.is_fraction else f"{value:.4g}"

    def signed(self, difference: float) -> str:
        return f"{100 * difference:+z.1f}" if self.is_fraction else f"{difference:+z.3g}"

    def amount(self, difference: float, *, signed: bool = True) -> str:
        text = self.signed(difference) if signed else self.signed(difference).lstrip("+-")
        return f"{text} points" if self.is_fraction else text

    def bounds(self, interval: tuple[float, float]) -> str:
        """The interval of a difference, cut off at what is possible for a fraction."""
        low, high = interval
        if self.is_fraction and self.metric != "r2":
            low, high = max(low, -1), min(high, 1)
        return f"{self.signed(low)} to {self.signed(high)}"


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:.3g}" if value >= 0.1 else f"{value:.4g}"


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "s")
    amount = seconds / _UNITS[unit]
    number = f"{amount:,.1f}" if amount < 10 else f"{amount:,.0f}"
    return f"{number} {unit}s" if unit in ("year", "day") else f"{number} {unit}"


def count(amount: int, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{amount:,} {noun}s"


def listing(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def span(values: Sequence[Any]) -> str:
    """Describe sorted values: numbers by their range, and words one by one."""
    if len(values) == 1 or isinstance(values[0], str):
        shown = listing(list(map(number, values)), "or")
        return shown if len(values) <= 6 else f"any of {len(values)}"
    return f"{number(values[0])} to {number(values[-1])}"


def kernel_name(kernel: str) -> str:
    return _KERNELS.get(kernel, kernel)


def axis_name(name: str) -> str:
    return TUNED.get(name, name)


def target_name(target: str, metric: str) -> str:
    if target in DIFFERENCES:
        return f"g from the {kernel_name(DIFFERENCES[target])} kernel"
    return f"{'test' if target == 'test_score' else 'cross-validated'} {Units(metric).name}"


def settings_text(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={number(setting[name])}" for name in setting)


def paragraphs(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(map(_wrap, lines)) for lines in sections if lines)


def _wrap(line: str) -> str:
    """Later lines start under the first one's text, after its indent and any number of a step."""
    indent = " " * (len(line) - len(re.sub(r"^ *(\d\. )?", "", line)))
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)

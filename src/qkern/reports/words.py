"""Numbers, names and settings as a reader should see them."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from qkern.studies.metrics import METRICS

TUNED = {
    "time": "time t",
    "bandwidth": "bandwidth",
    "trotter_steps": "Trotter steps T",
    "random_state": "Haar seed",
    "feature_order": "feature order",
    "subsystem_size": "subsystem size K",
    "basis": "basis",
    "alpha": "alpha",
    "gamma": "gamma",
    "C": "C",
}
_WIDTH = 100
_KERNELS = {"rbf": "RBF", "laplacian": "Laplacian", "nearest": "nearest classical"}
_MODELS = {
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "forest": "random forest",
}


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}" if value >= 0.1 else f"{value:.4g}"


def points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def listing(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def span(values: Sequence[Any]) -> str:
    """Sorted values: the range of numbers, or each of some words."""
    if len(values) == 1 or isinstance(values[0], str):
        shown = listing(list(map(number, values)), "or")
        return shown if len(values) <= 6 else f"any of {len(values)}"
    return f"{number(values[0])} to {number(values[-1])}"


def kernel_name(kernel: str) -> str:
    return _KERNELS.get(kernel, kernel)


def model_name(model: str) -> str:
    return _MODELS.get(model, f"{kernel_name(model)} SVM")


def axis_name(name: str) -> str:
    return TUNED.get(name, name)


def target_name(target: str, metric: str) -> str:
    if target.startswith("gd_"):
        return f"g from the {kernel_name(target.removeprefix('gd_'))} kernel"
    return f"{'test' if target == 'test_score' else 'cross-validated'} {METRICS[metric]}"


def settings_text(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={number(setting[name])}" for name in TUNED if name in setting)


def paragraphs(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(map(_wrap, lines)) for lines in sections if lines)


def _wrap(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()))
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)

"""A study's summary as plain text, with the answer first."""

import textwrap
from typing import Any

from qkern.studies.folds import N_FOLDS
from qkern.studies.metrics import METRICS
from qkern.studies.summary import Summary, Verdict

_WIDTH = 100
_VERDICTS = {
    Verdict.QUANTUM_BETTER: "A quantum kernel beats the classical models on the same features.",
    Verdict.CLASSICAL_BETTER: "A classical model does better than a quantum kernel here.",
    Verdict.NO_EVIDENCE: "No evidence that a quantum kernel helps here.",
}
_MODELS = {"rbf": "RBF SVM", "logistic": "logistic regression", "forest": "random forest"}
_TUNED = ("time", "bandwidth", "trotter_steps", "subsystem_size", "basis", "alpha", "gamma", "C")


def describe(summary: Summary) -> str:
    sections = [_answer, _scores, _recommendation, _geometry, _data]
    return paragraphs([section(summary) for section in sections])


def _answer(summary: Summary) -> list[str]:
    metric = METRICS[summary.metric]
    if summary.verdict is None or summary.interval is None:
        return [
            "The paper's protocol gives no verdict. Its scores are optimistic: each is the best of "
            "many on the test rows, which favours the larger grid. The nested protocol is fair."
        ]
    low, high = (100 * min(max(bound, -1), 1) for bound in summary.interval)
    difference = 100 * (summary.quantum_score - summary.classical_score)
    lines = [
        _VERDICTS[summary.verdict],
        f"Quantum minus classical: {difference:+z.1f} points of {metric} "
        f"(95% interval {low:+z.1f} to {high:+z.1f}).",
    ]
    everything = summary.classical_score_all_features
    if summary.verdict == Verdict.QUANTUM_BETTER and (everything or 0) >= summary.quantum_score:
        lines.append("But given all the features, a classical model does at least as well.")
    return lines


def _scores(summary: Summary) -> list[str]:
    data, metric = summary.data, METRICS[summary.metric]
    if data.positive_class is not None:
        metric += f" of class {data.positive_class!r}"
    if summary.protocol == "paper":
        title = f"Best test {metric}, % (optimistic)"
    else:
        title = f"Held-out {metric}, % ({summary.repeats} x {N_FOLDS}-fold nested cross-validation)"
    features = count(len(data.features), "feature")
    rows = [
        (f"quantum kernel, {features}", summary.quantum_score),
        (f"classical, {features}", summary.classical_score),
    ]
    for model, score in sorted(summary.baseline_scores.items(), key=lambda item: -item[1]):
        rows.append((f"  {model_name(model)} alone", score))
    if summary.classical_score_all_features is not None:
        label = f"classical, all {data.features_available:,} features"
        rows.append((label, summary.classical_score_all_features))
    return [title, *(f"  {label:<32}{100 * score:5.1f}" for label, score in rows)]


def _recommendation(summary: Summary) -> list[str]:
    setting, plateau = summary.recommended, summary.plateau
    chosen = [f"{name}={number(setting[name])}" for name in _TUNED if name in setting]
    spans = [
        f"{name} {' or '.join(values)}"
        if isinstance(values[0], str)
        else f"{name} {number(values[0])} to {number(values[-1])}"
        for name in _TUNED
        if len(values := plateau.values.get(name, [])) > 1
    ]
    return [
        f"Recommended quantum settings ({setting['map']} map)",
        f"  {', '.join(chosen)}",
        f"  {plateau.size:,} of {count(plateau.out_of, 'setting')} came within a standard error of "
        f"the best. This is their cheapest on hardware ({100 * plateau.recommended_score:.1f} "
        f"against {100 * plateau.best_score:.1f} in tuning)."
        + f" They span {', '.join(spans)}."
        * bool(spans),
    ]


def _geometry(summary: Summary) -> list[str]:
    g = summary.geometric_difference
    kernel = g.kernel if g.gamma is None else f"{g.kernel}, gamma={number(g.gamma)}"
    if summary.protocol == "paper":
        source = f"unregularised, from {kernel}"
        reading = (
            "" if g.reliable else "Only a lower bound: the classical matrix is nearly singular."
        )
    else:
        source = f"from the nearest classical kernel: {kernel}"
        if not g.reliable:
            reading = "Not reliable: no classical kernel fits these rows closely enough."
        elif g.value < g.sqrt_n / 3:
            reading = "Well under sqrt(N): little room for an advantage, whatever the labels."
        else:
            reading = "That leaves room for an advantage on some labels, not necessarily yours."
    return [
        f"Geometric difference ({source})",
        f"  g = {number(g.value)} beside sqrt(N) = {g.sqrt_n:.1f}. {reading}",
    ]


def _data(summary: Summary) -> list[str]:
    data = summary.data
    classes = ", ".join(f"{name!r} {rows:,}" for name, rows in data.classes.items())
    chosen = (
        "Features" if len(data.features) == data.features_available else "Best features by ANOVA F"
    )
    lines = [
        f"{data.rows:,} rows, with the label {data.label!r}: {classes}.",
        f"{chosen}, standardised: {', '.join(map(repr, data.features))}.",
    ]
    if summary.protocol == "nested" and data.rows_searched < data.rows:
        fitted = "all" if data.rows_fitted == data.rows else f"{data.rows_fitted:,} random"
        lines.append(
            f"The search used {data.rows_searched:,} random rows to stay quick; --max-rows all "
            f"lifts the cap. The model is fitted on {fitted} rows."
        )
    return ["Data", *(f"  {line}" for line in [*lines, *data.notes])]


def number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}" if value >= 0.1 else f"{value:.4g}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def model_name(model: str) -> str:
    return _MODELS.get(model, f"{model} SVM")


def paragraphs(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(map(_wrap, lines)) for lines in sections)


def _wrap(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()))
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)

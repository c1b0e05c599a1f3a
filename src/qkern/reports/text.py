"""A study's findings in sentences, which the terminal and the report share."""

import math
from typing import Any

from qkern.reports.scores import score_rows, scores_title
from qkern.reports.words import TUNED, count, number, paragraphs, points, settings_text, span
from qkern.studies.findings import Findings
from qkern.studies.metrics import METRICS
from qkern.studies.summary import Comparison, Summary, Verdict

_VERDICTS = {
    Verdict.QUANTUM_BETTER: "A quantum kernel beats the classical models on the same features.",
    Verdict.CLASSICAL_BETTER: "A classical model does better than a quantum kernel here.",
    Verdict.NO_EVIDENCE: "No evidence that a quantum kernel helps here.",
}
_TOO_EASY = "On these features classical models learn them too, so this control shows nothing."
_PREPARED = {
    "anova": "Best features by ANOVA F, standardised",
    "uncorrelated": "Best features by ANOVA F among those correlated under 0.75, standardised",
    "pca": "Principal components of the features, each scaled to [0, 1]",
    "none": "Features, as they are",
}


def describe(findings: Findings) -> str:
    """All of it as plain text, with the answer first."""
    summary = findings.summary
    scores = [
        f"{'  ' * row.is_part + row.label:<32}{100 * row.value:5.1f}" for row in score_rows(summary)
    ]
    recommended = [settings_text(shown_settings(summary)), plateau_sentence(summary)]
    sections = {
        scores_title(summary): scores,
        "Controls": control_sentences(summary, findings.controls),
        f"Recommended quantum settings ({summary.recommended['map']} map)": recommended,
        f"Geometric difference ({geometry_source(summary)})": [geometry_sentence(summary)],
        "Data": [*data_sentences(summary), *summary.data.notes],
    }
    titled = [[title, *(f"  {s}" for s in lines)] for title, lines in sections.items() if lines]
    return paragraphs([answer(summary), *titled])


def shown_settings(summary: Summary) -> dict[str, Any]:
    """The recommended ones. The Haar seed is among them unless it is simply the study's."""
    is_own = summary.grid["map_axes"].get("random_state") == [summary.seed]
    return {
        n: summary.recommended[n]
        for n in TUNED
        if n in summary.recommended and not (n == "random_state" and is_own)
    }


def answer(summary: Summary) -> list[str]:
    budget = f"Quantum kernels were sampled with {count(summary.shots or 0, 'shot')} a circuit."
    sampled = [budget] * bool(summary.shots)
    if summary.verdict is None:
        return [
            "The paper's protocol gives no verdict.",
            "Its scores are optimistic: each is the best of many on the test rows, which favours "
            "the larger grid. The nested protocol is fair.",
            *sampled,
        ]
    gap = _gap(summary, f" of {METRICS[summary.metric]}")
    lines = [_VERDICTS[summary.verdict], f"Quantum minus classical: {gap}.", *sampled]
    if summary.metric == "r2" and max(summary.quantum_score, summary.classical_score) <= 0:
        lines.append("Neither side does better than predicting the mean.")
    everything = summary.classical_score_all_features
    if summary.verdict == Verdict.QUANTUM_BETTER and (everything or 0) >= summary.quantum_score:
        lines.append("But given all the features, a classical model does at least as well.")
    return lines


def _gap(found: Comparison, of: str = "") -> str:
    text = f"{points(found.quantum_score - found.classical_score)} points{of}"
    if found.interval is None:
        return text
    # The formula can overshoot what is possible, but for R², which has no floor.
    limit = 1 if min(found.quantum_score, found.classical_score) >= 0 else math.inf
    low, high = (points(min(max(bound, -limit), limit)) for bound in found.interval)
    return f"{text} (95% interval {low} to {high})"


def control_sentences(summary: Summary, controls: dict[str, Comparison]) -> list[str]:
    names = (
        {"planted": "two planted classes, by balanced accuracy"} if summary.metric == "r2" else {}
    )
    readings = {
        "shuffled": {
            None: "That difference comes from the search alone.",
            Verdict.NO_EVIDENCE: "No difference is found where there is none.",
            "otherwise": "That is a false alarm. One study in twenty has one: try another seed.",
        },
        "planted": {
            None: "These labels were made to suit a quantum kernel.",
            Verdict.QUANTUM_BETTER: "An advantage of this kind would be detected.",
            "otherwise": "Even this advantage is missed, so these rows cannot rule one out.",
        },
    }
    return [
        f"On {names.get(name, f'{name} labels')}, quantum {100 * found.quantum_score:.1f} "
        f"minus classical {100 * found.classical_score:.1f} is {_gap(found)}. "
        + (
            _TOO_EASY
            if name == "planted" and _is_easy(found)
            else readings[name].get(found.verdict, readings[name]["otherwise"])
        )
        for name, found in controls.items()
    ]


def _is_easy(found: Comparison) -> bool:
    return found.verdict != Verdict.QUANTUM_BETTER and found.classical_score > 0.9


def plateau_sentence(summary: Summary, with_spans: bool = True) -> str:
    plateau = summary.plateau
    spans = [f"{n} {span(values)}" for n in TUNED if len(values := plateau.values.get(n, [])) > 1]
    return (
        f"{plateau.size:,} of {count(plateau.out_of, 'setting')} came within a standard error of "
        f"the best. This is their cheapest on hardware ({100 * plateau.recommended_score:.1f} "
        f"against {100 * plateau.best_score:.1f} in tuning)."
        + f" They span {', '.join(spans)}."
        * bool(spans and with_spans)
    )


def geometry_source(summary: Summary) -> str:
    g = summary.geometric_difference
    kernel = g.kernel if g.gamma is None else f"{g.kernel}, gamma={number(g.gamma)}"
    if summary.protocol == "paper":
        return f"unregularised, from {kernel}"
    return f"from the nearest classical kernel: {kernel}"


def geometry_sentence(summary: Summary) -> str:
    g = summary.geometric_difference
    if summary.protocol == "paper":
        reading = "Only a lower bound: the classical matrix is nearly singular." * (not g.reliable)
    elif not g.reliable:
        reading = "Not reliable: no classical kernel fits these rows closely enough."
    elif g.value < g.sqrt_n / 3:
        reading = (
            f"On any labels, that kernel should catch up given {max(g.value, 1) ** 2:.2g} times "
            "the rows (g squared). So a quantum lead is possible at this size, but not a lasting "
            "one."
        )
    else:
        reading = "That leaves room for an advantage on some labels, not necessarily yours."
    return f"g = {number(g.value)} beside sqrt(N) = {g.sqrt_n:.1f}. {reading}".strip()


def data_sentences(summary: Summary) -> list[str]:
    data = summary.data
    classes = ", ".join(f"{name!r} {rows:,}" for name, rows in data.classes.items())
    chosen = (
        "Features, standardised" if summary.only_standardised else _PREPARED[summary.preprocessing]
    )
    chosen = chosen if data.classes else chosen.replace("ANOVA F", "correlation with the label")
    lines = [
        f"{data.rows:,} rows, with the label {data.label!r}: {classes or 'a quantity'}.",
        f"{chosen}: {', '.join(map(repr, data.features))}.",
    ]
    if summary.protocol == "nested" and data.rows_searched < data.rows:
        fitted = "all" if data.rows_fitted == data.rows else f"{data.rows_fitted:,} random"
        lines.append(
            f"The search used {data.rows_searched:,} random rows to stay quick; --max-rows all "
            f"lifts the cap. The model is fitted on {fitted} rows."
        )
    return lines

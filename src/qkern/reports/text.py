"""A study's findings in sentences, which the terminal and the report share."""

from pathlib import Path
from typing import Any

from qkern.reports.advice import device_sentence, next_steps
from qkern.reports.answer import answer, gap
from qkern.reports.plan import curve_lines
from qkern.reports.scores import control_units, leading_rows, scores_title
from qkern.reports.words import (
    SETTING_MEANINGS,
    Units,
    count,
    kernel_name,
    listing,
    number,
    paragraphs,
    settings_text,
)
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import Comparison, Geometry, Summary, Verdict

_MOST_LISTED = 12  # features
_CHOICE = {
    "patterns": "say most about the label, alone or in pairs",
    "anova": "say most about the label on their own",
    "uncorrelated": "say most about the label, among those that correlate by under 0.75",
}


def describe(findings: Findings, folder: Path | None = None) -> str:
    """A study as plain text, with the answer first and the next steps last."""
    summary = findings.summary
    sections = {
        f"Leaderboard by {scores_title(summary)}": _score_lines(summary),
        "Controls": control_sentences(summary, findings.controls),
        f"Recommended quantum model: {summary.candidate}": _model_lines(summary),
        "Score against device time": curve_lines(summary) if summary.plan else [],
        "Geometric difference": geometry_sentences(summary),
        "Data": [*data_sentences(summary), *summary.data.notes],
        "What to do next": _step_lines(findings, folder),
    }
    titled = [
        [title, *(f"  {line}" for line in lines)] for title, lines in sections.items() if lines
    ]
    opening = answer(summary)
    return paragraphs([opening[:3], opening[3:], *titled])


def _score_lines(summary: Summary) -> list[str]:
    score, rows = Units(summary.metric).score, leading_rows(summary)
    width = max(len(row.name) for row in rows) + 2
    heading = f"{'side':<11}{'candidate':<{width}}{'score':>6}"
    lines = [heading if rows[0].low is None else f"{heading}  95% interval"]
    for row in rows:
        line = f"{row.side:<11}{row.name:<{width}}{score(row.score):>6}"
        if row.low is not None and row.high is not None:
            line += f"  {score(row.low)} to {score(row.high)}"
        lines.append(line)
    if hidden := len(summary.leaderboard) - len(rows):
        lines.append(f"The full leaderboard has {count(hidden, 'more candidate')}.")
    return [*lines, leaderboard_terms(summary)]


def _model_lines(summary: Summary) -> list[str]:
    settings = {
        name: settings_text({name: value}) for name, value in shown_settings(summary).items()
    }
    width = max(map(len, settings.values()), default=0) + 2
    lines = [
        f"{setting:<{width}}{setting_meaning(summary, name)}" for name, setting in settings.items()
    ]
    sentences = plateau_sentence(summary), device_sentence(summary), _influence_sentence(summary)
    return [*lines, *filter(None, sentences)]


def _step_lines(findings: Findings, folder: Path | None) -> list[str]:
    lines = []
    for place, step in enumerate(next_steps(findings, folder), start=1):
        lines.append(f"{place}. {step.sentence}")
        if step.command is not None:
            lines.append(f"     {step.command}")
    return lines


def leaderboard_terms(summary: Summary) -> str:
    """Explain the words that the leaderboard uses."""
    sentences = [Units(summary.metric).meaning]
    if summary.splits == "folds":
        sentences.append(
            f"The rows were cut into {summary.n_splits} folds, and each was held out in turn "
            "while settings were tuned on the rest."
        )
    if summary.recommends_a_map:
        sentences.append("A map is a circuit that turns a row's features into a quantum state.")
    sentences.append(
        "A kernel says how alike two rows are, and a support vector machine (SVM) predicts from it."
    )
    return " ".join(sentences)


def shown_settings(summary: Summary) -> dict[str, Any]:
    """The recommended settings, without the study's own seed and what the candidate's name says."""
    if not summary.recommends_a_map:
        return summary.recommended
    hidden = {"map", "n_features", "minutes"}
    if summary.recommended.get("random_state") == summary.seed:
        hidden.add("random_state")
    return {name: value for name, value in summary.recommended.items() if name not in hidden}


def setting_meaning(summary: Summary, name: str) -> str:
    """In a model of the user's own, a name such as alpha may mean something else."""
    if summary.recommends_a_map or name in ("C", "scaling"):
        return SETTING_MEANINGS.get(name, "")
    return ""


def _influence_sentence(summary: Summary) -> str | None:
    if len(summary.influence) < 2:
        return None
    leading = [f"{name!r} ({share:.0%})" for name, share in list(summary.influence.items())[:3]]
    return f"The columns with the largest shares in its decisions are {listing(leading)}."


def control_sentences(summary: Summary, controls: dict[str, Comparison]) -> list[str]:
    sentences = []
    for name, found in controls.items():
        units = control_units(summary, name)
        if name == "shuffled":
            labels, reading = "shuffled labels, which hold nothing to learn", _shuffled(found)
        else:
            labels = "planted labels" if summary.data.classes else "two planted classes"
            if units.metric != summary.metric:
                labels += f", by {units.name}"
            reading = f"These labels were made to suit a quantum kernel. {_planted(found)}"
        sentences.append(
            f"On {labels}, quantum {units.score(found.quantum_score)} minus classical "
            f"{units.score(found.classical_score)} is {gap(found, units)}. {reading}".strip()
        )
    return sentences


def _shuffled(found: Comparison) -> str:
    if found.verdict is None:
        return "That difference comes from the search alone."
    if found.verdict == Verdict.NO_EVIDENCE:
        return "The study rightly finds no difference."
    return "That is a false alarm, which one study in twenty has. Try another seed."


def _planted(found: Comparison) -> str:
    if found.verdict == Verdict.QUANTUM_BETTER:
        return "The study finds that advantage, so it can detect one of this kind."
    if found.classical_score > 0.9:
        return "On these features classical models learn them too, so this control shows nothing."
    if found.verdict is None:
        return ""
    return "The study misses even that advantage, so these rows cannot rule one out."


def plateau_sentence(summary: Summary) -> str:
    """Why this setting is the recommended one."""
    plateau, score = summary.plateau, Units(summary.metric).score
    if plateau.out_of == 1:
        return f"This was the only setting. It scored {score(plateau.best_score)} in tuning."
    if plateau.size == 1:
        return f"This setting scored {score(plateau.best_score)} in tuning, and no other was close."
    noun = "setting" if summary.race_metric is None else "leading setting"
    if summary.plan is not None:
        return (
            f"Of {count(plateau.out_of, noun)} within the budget, this one did best in tuning, "
            f"with a score of {score(plateau.recommended_score)}."
        )
    merit = "is the simplest" if summary.device_seconds is None else "needs the least device time"
    return (
        f"Of {count(plateau.out_of, noun)}, {plateau.size:,} tie, since they are within a standard "
        f"error of the best. Of those, this one {merit}. It scored "
        f"{score(plateau.recommended_score)} in tuning, and the best scored "
        f"{score(plateau.best_score)}."
    )


def geometry_sentences(summary: Summary) -> list[str]:
    g = summary.geometric_difference
    if g is None:
        return []
    kernel = kernel_name(g.kernel)
    if g.gamma is not None:
        kernel += f", gamma={number(g.gamma)}"
    if summary.protocol == "paper":
        source = f"a classical one ({kernel}), without regularisation"
    else:
        source = f"the nearest classical one ({kernel})"
    meaning = (
        f"The geometric difference g measures how unlike the recommended kernel is to {source}. "
        "A large advantage needs a g near sqrt(N), for N rows."
    )
    found = f"Here g = {number(g.value)} and sqrt(N) = {g.sqrt_n:.1f}."
    return [meaning, f"{found} {_geometry_reading(summary, g)}".strip()]


def _geometry_reading(summary: Summary, g: Geometry) -> str:
    if g.is_noise:
        return "Most of g comes from noise in the measured matrix, so it shows no advantage."
    if summary.protocol == "paper":
        if g.reliable:
            return ""
        return "That g is only a lower bound, because the classical matrix is nearly singular."
    if not g.reliable:
        return "That g is not reliable, because no classical kernel fits these rows closely enough."
    if g.value >= g.sqrt_n / 3:
        return "That leaves room for an advantage on some labels, though not necessarily on yours."
    rows = f"{g.value**2:,.1f} times as many rows (g squared)"
    if g.value**2 < 1.05:
        rows = "the same rows"
    reading = (
        f"Whatever the labels, the classical kernel should match the quantum one given {rows}."
    )
    if summary.verdict == Verdict.QUANTUM_BETTER:
        reading += " So the quantum lead is real at this size, but it is not a lasting one."
    return reading


def data_sentences(summary: Summary) -> list[str]:
    data = summary.data
    classes = [f"{name!r} ({count(rows, 'row')})" for name, rows in data.classes.items()]
    kind = f"has the classes {listing(classes)}" if classes else "is a quantity"
    lines = [f"The table has {data.rows:,} rows. Its label {data.label!r} {kind}."]
    if summary.takes_features:
        names = list(map(repr, data.features))
        if len(names) > _MOST_LISTED + 1:
            names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED:,} more"]
        lines.append(f"The quantum model uses {listing(names)}. {_preparation(summary)}")
    if summary.protocol == "nested" and data.rows_searched < data.rows:
        fitted = "all" if data.rows_fitted == data.rows else f"{data.rows_fitted:,} random"
        lines.append(
            f"The search used {data.rows_searched:,} random rows to stay quick, and --max-rows all "
            f"lifts that cap. The quantum model is fitted on {fitted} rows."
        )
    return lines


def _preparation(summary: Summary) -> str:
    if summary.preprocessing == "pca":
        return "These are principal components of the features, which were first scaled to [0, 1]."
    scaling = "used as they are"
    if summary.standardized and summary.preprocessing != "none":
        scaling = "standardised to a mean of 0 and a deviation of 1"
    if summary.keeps_all_features or summary.preprocessing == "none":
        return f"These features are {scaling}."
    return f"These features {_CHOICE[summary.preprocessing]}. They are {scaling}."

"""What a study's model would cost on a device, and what to do next."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

from qkern.kernels.circuit_counts import USUAL_SHOTS
from qkern.reports.answer import has_too_few_rows, is_matched_on_all_features
from qkern.reports.plan import minutes, plan_sentences, sufficient_budget
from qkern.reports.words import Units, count, duration, number, settings_text
from qkern.studies.field.entries import Role
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import Standing, Summary, Verdict

_DEVICE = "fez"  # an example
_MINUTES = 10  # IBM's Open Plan gives this much device time in 28 days.


class Step(NamedTuple):
    """A sentence of advice, and the command or the Python that carries it out."""

    sentence: str
    command: str | None = None


def device_sentence(summary: Summary) -> str | None:
    if summary.plan is not None:
        return " ".join(plan_sentences(summary.plan))
    if summary.device_seconds is None:
        return None
    return (
        "Training the recommended quantum model and predicting 100 rows would take roughly "
        f"{duration(summary.device_seconds)} on a typical IBM device. That assumes "
        f"{count(summary.shots or USUAL_SHOTS, 'shot')} (runs) of each circuit, and one circuit "
        "on the chip at a time."
    )


def advises_quantum(summary: Summary) -> bool:
    """Without a verdict, the quantum model is the only one that a study recommends."""
    is_better = summary.verdict == Verdict.QUANTUM_BETTER
    return summary.verdict is None or (is_better and not is_matched_on_all_features(summary))


def advised_classical(summary: Summary) -> Standing:
    """The one that the study fitted, unless one of the user's own leads the classical side."""
    rows = [row for row in summary.leaderboard if row.side == "classical"]
    own = {entry.name for entry in summary.tried if entry.role == Role.OWN}
    if summary.classical_model is None or rows[0].name in own:
        return rows[0]
    return next(row for row in rows if row.name == summary.classical_model.candidate)


def learnt_nothing(summary: Summary) -> bool:
    return summary.metric == "r2" and max(row.score for row in summary.leaderboard) <= 0


def holds_advised_classical(study: Findings) -> bool:
    fitted = study.summary.classical_model
    if fitted is None or study.classical_model is None or learnt_nothing(study.summary):
        return False
    return fitted.candidate == advised_classical(study.summary).name


def next_steps(study: Findings, folder: Path | None = None) -> list[Step]:
    """The steps that suit the verdict, with the most pressing one first."""
    summary, steps = study.summary, []
    place = "FOLDER" if folder is None else shlex.quote(str(folder))
    if warnings := len(summary.data.cautions):
        what = "the warning" if warnings == 1 else f"the {warnings} warnings"
        steps.append(Step(f"Read {what} under Data before you act."))
    if summary.verdict is None:
        return [*steps, _again(summary, "To get a verdict", protocol="nested")]
    if advises_quantum(summary):
        return [*steps, *_use_quantum(study, place), *_on_a_device(summary, place)]

    if has_too_few_rows(summary):
        steps.append(_more_rows(summary))
    steps += [_use_classical(study, place), *_search_harder(summary)]
    if summary.verdict != Verdict.CLASSICAL_BETTER or summary.plan is not None:
        steps += _on_a_device(summary, place)
    return steps


def _worded(summary: Summary, *, shell: str, python: str) -> str:
    """The form of a command that suits how the study was run. Only files have a source."""
    return python if summary.data.source is None else shell


def _again(summary: Summary, purpose: str, **options: str | float | None) -> Step:
    """Only the new options are shown, since a study is unsound without its groups and so on."""
    flags = [
        f"--{name.replace('_', '-')} {'all' if value is None else number(value)}"
        for name, value in options.items()
    ]
    keywords = [f"{name}={json.dumps(value) if value else None}" for name, value in options.items()]
    where = _worded(summary, shell=" into a new folder", python="")
    return Step(
        f"{purpose}, run the same study again{where} with:",
        _worded(summary, shell=" ".join(flags), python=", ".join(keywords)),
    )


def _more_rows(summary: Summary) -> Step:
    if summary.data.rows_searched < summary.data.rows:
        purpose = f"To narrow the interval with more than {summary.data.rows_searched:,} rows"
        return _again(summary, purpose, max_rows=None)
    return Step("Gather more rows. Four times as many would about halve the interval.")


def _use_classical(study: Findings, folder: str) -> Step:
    summary = study.summary
    if learnt_nothing(summary):
        return Step("Look for more informative columns, since no model predicts from these.")
    best, is_held = advised_classical(summary), holds_advised_classical(study)
    when = "Until then, use" if has_too_few_rows(summary) else "Use"
    sentence = f"{when} the best classical model ({best.name}). It needs no quantum computer."
    if len(summary.folds) == 1 and is_held:
        sentence += " Tuning chose it, since a single test set must have no say in a model."
    if best.usual_setting:
        which = "setting" if len(summary.folds) == 1 else "most often chosen setting"
        sentence += f" Its {which} was {settings_text(best.usual_setting)}."
    if not is_held:
        return Step(sentence)
    return Step(sentence, _prediction(summary, folder, "classical_model"))


def _prediction(summary: Summary, folder: str, model: str) -> str:
    shell, python = f"qkern predict {folder} NEW_DATA", f"result.{model}.predict(X_new)"
    return _worded(summary, shell=shell, python=python)


def _search_harder(summary: Summary) -> list[Step]:
    if summary.effort == "thorough" or summary.plan is not None:
        return []
    return [_again(summary, "To try trained kernels and a circuit search", effort="thorough")]


def _use_quantum(study: Findings, folder: str) -> list[Step]:
    summary = study.summary
    if study.model is None or not (summary.takes_features or summary.takes_table):
        return [Step(f"Use the quantum candidate that was recommended ({summary.candidate}).")]
    command = _prediction(summary, folder, "model")
    return [Step("Predict new rows with the quantum model, simulated on this computer.", command)]


def _on_a_device(summary: Summary, folder: str) -> list[Step]:
    if summary.plan is not None:
        return _run_the_plan(summary, folder)
    if summary.device_seconds is None:
        return []
    exact = _worded(
        summary,
        shell=f"qkern cost {folder} --backend {_DEVICE}",
        python=f'qk.estimate_cost(result, backend="{_DEVICE}")',
    )
    steps = [Step("Work out the quantum model's cost on a named device.", exact)]
    if summary.device_seconds > 60 * _MINUTES:
        purpose = f"To find a model that fits {_MINUTES} minutes of device time"
        steps.append(_again(summary, purpose, backend=_DEVICE, minutes=_MINUTES))
    return steps


def _run_the_plan(summary: Summary, folder: str) -> list[Step]:
    steps = []
    if (least := sufficient_budget(summary)) is not None:
        purpose = (
            f"A budget of {minutes(least.minutes)} scores "
            f"{Units(summary.metric).score(least.score)}, which is about the same. To save time"
        )
        steps.append(_again(summary, purpose, minutes=least.minutes))
    rehearse = _worded(summary, shell=f"qkern measure {folder}", python="qk.run_plan(result)")
    run = _worded(
        summary,
        shell=f"qkern measure {folder} --device NAME",
        python="qk.run_plan(result, backend=device)",
    )
    return [
        *steps,
        Step("Rehearse the plan on a simulator, which costs nothing.", rehearse),
        Step("Run the plan on a real device. That shows the cost first, and asks.", run),
    ]

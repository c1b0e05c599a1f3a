"""A plan for a device, in words."""

from pathlib import Path

import numpy as np

from qkern.engines.sampled.ledger import Ledger
from qkern.engines.sampled.timing import Usage
from qkern.kernels.circuit_counts import NEW_ROWS
from qkern.reports.words import Units, count, duration, paragraphs
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import BudgetScore, Plan, Summary

_CLOSE = 0.01  # A score that is lower by less than this counts as about the same.


def minutes(amount: float) -> str:
    return "1 minute" if amount == 1 else f"{amount:g} minutes"


def budget_sentence(summary: Summary) -> str | None:
    """What the quantum side's score stands for in a study with a budget."""
    if (plan := summary.plan) is None:
        return None
    return (
        f"The quantum side was held to {minutes(plan.minutes)} on {plan.backend}, and was scored "
        "under a simulation of that device's noise. Exact kernels, with no budget and no noise, "
        f"score {Units(summary.metric).score(plan.exact_score)}."
    )


def plan_sentences(plan: Plan) -> list[str]:
    """What the device is to do, and how long that takes."""
    if plan.landmarks is None:
        measured = "Each row's qubits are measured in three bases"
    else:
        measured = f"Each row's state is compared with those of {plan.landmarks} landmark rows"
    chip = "" if plan.copies == 1 else f", and {plan.copies} copies of it run side by side"
    return [
        f"Training on {count(plan.rows, 'row')} and predicting {NEW_ROWS} take about "
        f"{duration(plan.seconds)} on {plan.backend}, in {count(plan.jobs, 'job')}.",
        f"{measured}, with {count(plan.shots, 'shot')} (runs) of each circuit. The circuit has "
        f"{count(plan.n_qubits, 'qubit')}{chip}.",
    ]


def sufficient_budget(summary: Summary) -> BudgetScore | None:
    """The smallest budget that scores about as well as the whole one, if the plan takes longer."""
    assert summary.plan is not None
    whole = summary.plan.curve[-1]
    close = _CLOSE if Units(summary.metric).is_fraction else _CLOSE * abs(whole.score)
    least = next(point for point in summary.plan.curve if point.score >= whole.score - close)
    return least if 60 * least.minutes < summary.plan.seconds else None


def curve_lines(summary: Summary) -> list[str]:
    """The score against the budget, as a table."""
    assert summary.plan is not None
    score = Units(summary.metric).score
    lines = [f"{'minutes':>8}{'score':>8}  95% interval"]
    for point in summary.plan.curve:
        interval = f"{score(point.low)} to {score(point.high)}"
        lines.append(f"{point.minutes:>8g}{score(point.score):>8}  {interval}")
    return lines


def curve_reading(summary: Summary) -> str:
    assert summary.plan is not None
    score, least = Units(summary.metric).score, summary.plan.curve[0]
    return (
        "Each point is the held-out score of the best plan within that budget, with its 95% "
        f"interval. A budget of {minutes(least.minutes)} gives {score(least.score)}. The noise "
        "is simulated, and leaves out crosstalk and drift, so a real device may score lower."
    )


def bill(plan: Plan, backend: str, *, shots: int, training: Usage, total: Usage) -> str:
    """What a real device is about to be asked for."""
    lines = [
        f"Training on {count(plan.rows, 'row')} takes about {duration(training.seconds)} on "
        f"{backend}: {count(training.circuits, 'circuit')} of {count(shots, 'shot')}, in "
        f"{count(training.jobs, 'job')}.",
        f"With {NEW_ROWS} predictions it is about {duration(total.seconds)}, of a budget of "
        f"{duration(60 * plan.minutes)}. No more than the budget will be sent.",
    ]
    if shots < plan.shots:
        lines.append(
            f"The plan had {count(plan.shots, 'shot')}, which no longer fit on this device. With "
            "fewer, the model may score lower than the study predicted."
        )
    return paragraphs([lines])


def resumption(backend: str, ledger: Ledger, model: Path | None) -> str:
    """What a real device may still be asked for, if the ``model`` is paid for or half so."""
    if model is None:
        state = "An earlier run did not save its model. This one resumes what the journal has."
    else:
        state = f"{model} was measured before, and is used as it is. Delete it to measure again."
    left = f"{duration(ledger.left)} of the budget on {backend} are left."
    return paragraphs([[f"{state} {left} No more than that will be sent."]])


def agreement_sentence(found: np.ndarray, planned: np.ndarray, study: Findings) -> str:
    """Compare two models' predictions for the training rows, which is a check and not a score."""
    if study.summary.data.classes:
        how = f"agree on {np.mean(found == planned):.0%} of the"
    else:
        how = f"correlate by {np.corrcoef(found, planned)[0, 1]:.2f} on the"
    score = Units(study.summary.metric).score(study.summary.quantum_score)
    sentence = (
        f"Its predictions and those of the study's model {how} {len(found):,} training rows. The "
        f"study expects a held-out score of {score}."
    )
    return paragraphs([[sentence]])

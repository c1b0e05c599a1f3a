"""The first lines of a study: what won, why, and how sure that is."""

from qkern.reports.plan import budget_sentence, minutes
from qkern.reports.scores import best_of
from qkern.reports.words import Units, count
from qkern.studies.results.summary import Comparison, Summary, Verdict

_SMALL_GAIN = 0.05  # An interval must rule out this gain to say more than "too few rows".


def answer(summary: Summary) -> list[str]:
    """The headline, the line that holds its figure, and then paragraphs that explain them."""
    units, lines = Units(summary.metric), [_headline(summary)]
    if summary.verdict is None:
        lines.append("Its scores are optimistic, and favour the side that tried more settings.")
        lines.append(
            "That is because each score is the best of many on the same test rows. The default "
            "protocol chooses its settings without seeing the test rows, and so is fair."
        )
    else:
        lines.append(f"Quantum minus classical is {gap(summary, units, f' of {units.name}')}.")
        lines += [_reach(summary), _sides(summary)]
        more = budget_sentence, _winner, _all_features, _entanglement
        lines += filter(None, (sentence(summary) for sentence in more))
    # Unscaled features have no width. Most tables rule them out, so only the report lists them.
    if untried := [entry.name for entry in summary.omitted if entry.width is not None]:
        lines.append(_untried(untried))
    if summary.metric == "r2" and max(summary.quantum_score, summary.classical_score) <= 0:
        lines.append("Neither side does better than predicting the mean.")
    if summary.shots:
        lines.append(
            f"Quantum kernels were sampled with {count(summary.shots, 'shot')} a circuit, as a "
            "device would measure them. A shot is one run of a circuit."
        )
    return lines


def gap(found: Comparison, units: Units, of: str = "") -> str:
    text = units.amount(found.quantum_score - found.classical_score) + of
    if found.interval is None:
        return text
    return f"{text} (95% interval {units.bounds(found.interval)})"


def has_too_few_rows(summary: Summary) -> bool:
    """Whether the interval leaves room both for no gain and for one that is worth having."""
    if summary.interval is None:
        return False
    scale = 1 if Units(summary.metric).is_fraction else abs(summary.classical_score)
    return summary.interval[0] <= 0 and summary.interval[1] > _SMALL_GAIN * scale


def is_matched_on_all_features(summary: Summary) -> bool:
    """Whether classical models catch up once they get the features that the user left out."""
    everything = summary.classical_score_all_features
    return summary.fixed_width and everything is not None and everything >= summary.quantum_score


def _headline(summary: Summary) -> str:
    budget = f", in {minutes(summary.plan.minutes)} of device time" if summary.plan else ""
    if summary.verdict == Verdict.QUANTUM_BETTER:
        where = "on the same features" if summary.fixed_width else "here"
        return f"A quantum kernel beats the classical models {where}{budget}."
    if summary.verdict == Verdict.CLASSICAL_BETTER:
        return f"A classical model does better than a quantum kernel here{budget}."
    if summary.verdict == Verdict.NO_EVIDENCE:
        return f"No evidence that a quantum kernel helps here{budget}."
    return "The paper's protocol gives no verdict."


def _reach(summary: Summary) -> str:
    """What the interval means, and how large a gain it leaves possible."""
    assert summary.interval is not None
    low, high = summary.interval
    if summary.verdict == Verdict.QUANTUM_BETTER:
        return "The whole interval is above zero, so the lead is unlikely to be chance."
    if summary.verdict == Verdict.CLASSICAL_BETTER:
        return (
            "The whole interval is below zero, so these rows rule out any gain from the quantum "
            "kernels that were tried."
        )
    if low > 0:
        return (
            "The interval is above zero, but one classical model does as well on its own. The "
            "classical side fell behind only because it did not always choose that model."
        )
    most = Units(summary.metric).amount(high, signed=False)
    if has_too_few_rows(summary):
        return (
            "The interval includes zero, so the difference may be chance. There are too few rows "
            f"to tell: a quantum gain of up to {most} is still possible."
        )
    return (
        "The interval includes zero, so the difference may be chance. These rows rule out a gain "
        f"of more than {most} from the quantum kernels that were tried."
    )


def _untried(names: list[str]) -> str:
    first, *others = names
    more = f"; and {len(others)} more" if others else ""
    return (
        f"This answer does not cover what the study left out ({first}{more}). The report and "
        "result.omitted give the reasons."
    )


def _sides(summary: Summary) -> str:
    score = Units(summary.metric).score
    who = "Each side" if summary.n_splits == 1 else "In each fold of the data, a side"
    return (
        f"The quantum side scored {score(summary.quantum_score)} and the classical side "
        f"{score(summary.classical_score)}. {who} chose one of its candidate models on training "
        "rows, and was then scored on held-out rows, which it had not seen."
    )


def _winner(summary: Summary) -> str:
    score = Units(summary.metric).score
    first, second = best_of(summary, "classical"), best_of(summary, "quantum")
    if second.score > first.score:
        first, second = second, first
    verb = "ties with" if score(first.score) == score(second.score) else "is ahead of"
    are_all_compared = all(row.compared for row in summary.leaderboard if row.side == "classical")
    opening = "The best" if are_all_compared else "Like for like, the best"
    return (
        f"{opening} {first.side} candidate ({first.name}: {score(first.score)}) {verb} the best "
        f"{second.side} one ({second.name}: {score(second.score)}). Those two are picked with "
        "hindsight, so their scores can differ from the sides' scores, which decide the verdict."
    )


def _all_features(summary: Summary) -> str | None:
    everything, available = summary.classical_score_all_features, summary.data.features_available
    if not summary.fixed_width or everything is None:
        return None
    text = (
        f"Given all {available:,} features, classical models score "
        f"{Units(summary.metric).score(everything)}"
    )
    if summary.verdict == Verdict.QUANTUM_BETTER and is_matched_on_all_features(summary):
        return f"{text}, which is at least as good."
    return f"{text}."


def _entanglement(summary: Summary) -> str | None:
    if summary.twin_score is None or summary.twin_interval is None:
        return None
    units, (low, high) = Units(summary.metric), summary.twin_interval
    if low > 0:
        effect = "helped"
    elif high < 0:
        effect = "did harm"
    else:
        effect = "made no measurable difference"
    cause = "Entanglement" if summary.plan is None else "Entanglement, with the device's noise,"
    return (
        f"{cause} {effect}. Quantum minus its unentangled twins is "
        f"{units.amount(summary.quantum_score - summary.twin_score)} "
        f"({units.bounds(summary.twin_interval)}). A twin is the same circuit "
        "without the gates that join qubits."
    )

"""For each figure, the sentences that say what it shows and what that means for this study."""

import numpy as np
import pandas as pd

from qkern.reports.plots.hyperparameters import scale_name, scored_kernels
from qkern.reports.plots.outcomes import explained_shares, influence_shares
from qkern.reports.words import Units, axis_name, listing, number, span, target_name
from qkern.studies.models import MOST_SHUFFLED
from qkern.studies.results.analysis import Analysis
from qkern.studies.results.findings import Findings

_CLOSE = 0.02  # One draw of shots moves a score by about this much.
_FLAT = 0.005  # A smaller difference in score is not worth a reader's attention.


def features(study: Findings) -> str:
    (name, share), *_ = explained_shares(study).items()
    if share < 0.02:
        return "Taken alone, no feature says much about the label."
    return (
        f"Taken alone, {name!r} says most about the label. The two share {share:.0%} of their "
        "variance."
    )


def influence(study: Findings) -> str:
    (name, share), *_ = influence_shares(study).items()
    text = (
        "Each column was shuffled in turn, to see how far the recommended model's decisions move. "
        f"{name!r} moves them most, with {share:.0%} of the total. That shows what the model "
        "relies on, and not what causes the label."
    )
    if len(study.summary.influence) == MOST_SHUFFLED < len(study.summary.data.features):
        text += f" Only the {MOST_SHUFFLED} columns that say most on their own were tried."
    return text


def difference(study: Findings) -> str:
    if study.summary.interval is None:
        return "A lead on your labels means little unless it is well past that on shuffled ones."
    low, high = study.summary.interval
    if low > 0:
        place = "lies wholly above zero"
    elif high < 0:
        place = "lies wholly below zero"
    else:
        place = "includes zero"
    return (
        "A lead to the right of the line at zero favours the quantum side. The verdict rests on "
        f"the interval in the first row, which {place}."
    )


def plateau(study: Findings) -> str:
    summary = study.summary
    scale = scale_name(summary) or ""
    text = (
        f"Each cell has the best score of one kernel at one value of the {scale}. The star marks "
        "the recommended setting."
    )
    if summary.plateau.size == 1:
        return text
    marked = "" if summary.race_metric else ", which the dots mark,"
    return (
        f"{text} The settings that tie with the best{marked} have a {scale} of "
        f"{span(summary.plateau.values[scale])}."
    )


def shots(study: Findings) -> str:
    assert study.diagnosis
    assert study.diagnosis.shot_scores
    found, units = study.diagnosis.shot_scores, Units(study.summary.metric)
    close = _CLOSE if units.is_fraction else _CLOSE * abs(found.exact)
    short = [k for k, score in enumerate(found.scores) if score < found.exact - close]
    sentences = [
        "A device estimates a kernel from shots, which are repeated runs of each circuit. The "
        f"curve shows what they cost the recommended model, on {found.rows} rows."
    ]
    loss = units.amount(close, signed=False)
    if short and short[-1] == len(found.shots) - 1:
        sentences.append(
            f"Even at {found.shots[-1]:,} shots it loses more than {loss}. To choose a model that "
            "suits a device, run the study with --shots."
        )
    else:
        enough = found.shots[short[-1] + 1 if short else 0]
        sentences.append(f"From {enough:,} shots on, it loses no more than {loss}.")
    if found.held_out:
        sentences.append(
            f"The losses are taken from its candidate's held-out score, {units.score(found.exact)}."
        )
    else:
        sentences.append("These scores are not held out: the features were chosen on all rows.")
    return " ".join(sentences)


def importances(analysis: Analysis) -> pd.DataFrame:
    """Each setting's importance for the two scores and the first geometric difference."""
    titles = {"test_score": "Test score", "cv_score": "Tuning score"}
    shares = {
        titles.get(target, "Geometric difference"): analysis.importance(target)["mean"]
        for target in analysis.targets[:3]
    }
    return pd.DataFrame(shares).fillna(0.0).sort_values("Test score", ascending=False)


def importance(analysis: Analysis) -> str:
    shares = analysis.importance()["mean"]
    meaning = (
        "The bars show how much of each result's variation a setting explains (its Gini importance "
        "in boosted trees)."
    )
    if not shares.any():
        return f"{meaning} No setting changes the test score."
    return (
        f"{meaning} The {axis_name(shares.index[0])} matters most for the score (averaged over C)."
    )


def marginals(analysis: Analysis) -> str:
    means = {name: analysis.marginal(name)["mean"] for name in analysis.hyperparameters}
    score = Units(analysis.metric).labelled(target_name("test_score", analysis.metric))
    sentences = [
        f"Each panel shows the score ({score}) at each value of one setting, as the mean and "
        "standard deviation over all the other settings."
    ]
    if {"basis", "gamma"} <= means.keys():
        sentences.append("Each basis is taken at its tuned gamma.")
    peaks = [
        f"{axis_name(name)} = {number(mean.idxmax())}"
        for name, mean in means.items()
        if np.ptp(mean) > _FLAT and name != "random_state"
    ]
    if peaks:
        sentences.append(f"The mean is highest at {listing(peaks)}.")
    else:
        sentences.append("No setting makes a difference to speak of.")
    return " ".join(sentences)


def leading_pair(analysis: Analysis) -> list[str]:
    """The two numeric hyperparameters that matter most, if there are two."""
    ranked = [*analysis.importance().index, *{"C"}.intersection(analysis.hyperparameters)]
    numeric = [name for name in ranked if analysis.trials[name].dtype.kind in "if"]
    numeric = [name for name in numeric if name != "random_state"]
    return numeric[:2] if len(numeric) > 1 else []


def pair(analysis: Analysis, names: list[str]) -> str:
    means, score = analysis.marginal(*names)["mean"], Units(analysis.metric).score
    meaning = "Each cell has the mean score at one pair of the two numbers that matter most."
    if np.ptp(means) < _FLAT:
        return f"{meaning} All the pairs score about the same."
    peak = [
        f"{axis_name(name)} = {number(value)}"
        for name, value in zip(names, means.idxmax(), strict=True)
    ]
    return (
        f"{meaning} The best pair, {listing(peak)}, scores {score(means.max())}, and the worst "
        f"scores {score(means.min())}."
    )


def geometry(analysis: Analysis) -> str:
    target, score = analysis.targets[2], Units(analysis.metric).score
    kernels = scored_kernels(analysis, target)
    far = kernels.loc[kernels[target].idxmax()]
    return (
        f"Each point is a kernel whose g was measured ({len(kernels):,} in all), at its tuned C. "
        f"Their scores run from {score(kernels['test_score'].min())} to "
        f"{score(kernels['test_score'].max())}. The one with the largest g, "
        f"{number(far[target])}, scores {score(far['test_score'])}."
    )


def spectrum(study: Findings) -> str:
    assert study.diagnosis
    quantum, classical = study.diagnosis.quantum, study.diagnosis.classical
    rows = len(quantum.eigenvalues)
    text = (
        "The Gram matrix holds a kernel's value for every pair of rows, and its eigenvalues show "
        "how many independent patterns the kernel can use. The quantum kernel has about "
        f"{quantum.dimension:.1f} out of {rows:,} (its approximate dimension), and the classical "
        f"one has {classical.dimension:.1f}."
    )
    if quantum.dimension > 0.8 * rows:
        text += " With that many, the quantum kernel can only memorise rows."
    return text


def overlaps(study: Findings) -> str:
    assert study.diagnosis
    found = study.diagnosis.concentration
    text = (
        "A device measures the overlap of two rows' states, which is 1 if they are the same. Here "
        f"overlaps are {found.mean:.2g} ± {found.deviation:.2g}."
    )
    if found.shots is None:
        return f"{text} No number of shots could tell them apart."
    rounded = float(f"{found.shots:.2g}")
    return (
        f"{text} About {rounded:,.0f} shots for each circuit would hold the noise to a tenth of "
        "the spread between rows."
    )


def complexity(study: Findings) -> str:
    """The second step of Huang et al.'s test, which looks at the labels."""
    assert study.diagnosis
    rows = len(study.diagnosis.quantum.eigenvalues)
    profiles = (study.diagnosis.quantum, study.diagnosis.classical)
    quantum, classical = (
        f"{p.complexity:,.0f} (at a training error of {p.training_error:.2f})" for p in profiles
    )
    bounds = [p.training_error + (p.complexity / rows) ** 0.5 for p in profiles]
    reading = "about equally easy for both"
    if abs(bounds[0] - bounds[1]) > 0.05:
        reading = f"easier for the {'quantum' if bounds[0] < bounds[1] else 'classical'} kernel"
    return (
        "The geometric difference ignores the labels. Model complexity measures how hard a kernel "
        f"finds them, on a scale where N = {rows:,} is very hard. It is {quantum} for the quantum "
        f"kernel and {classical} for the classical one. That gives bounds on their test errors "
        f"which scale as {bounds[0]:.2f} and {bounds[1]:.2f}, so these labels look {reading}."
    )

"""The models that a study hands over: their settings, fits, probabilities and columns."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.pipeline import Pipeline

from qkern.data.columns import take_rows
from qkern.data.examples import Examples
from qkern.engines import Shots
from qkern.kernels import ProjectedKernel, QuantumKernel
from qkern.kernels.circuit_counts import USUAL_SHOTS, typical_usage
from qkern.models.calibration import fit_calibration, margins_of
from qkern.models.machine import engine_of, predicting_on
from qkern.models.margins import MarginClassifier
from qkern.studies.contest.contest import Contest
from qkern.studies.contest.sampling import N_FOLDS, cap_rows
from qkern.studies.contest.tally import Tally
from qkern.studies.families.kernels import simulation_seconds
from qkern.studies.families.own import answers_of
from qkern.studies.field.entries import Candidate, Choice
from qkern.studies.results.summary import Plateau
from qkern.studies.results.trials import axes_of
from qkern.studies.splits import Fit, Fitted, Split

_MOST_SECONDS = 60.0  # The final model takes fewer rows if simulating them would take longer.
MOST_SHUFFLED = 30  # columns
_SHUFFLED_ROWS = 100


class FinalModel(NamedTuple):
    pipeline: Pipeline  # It takes the user's rows, or for a measured kernel what was measured.
    rows: Examples


def recommend(candidate: Candidate, finals: Tally, n_rows: int) -> tuple[Choice, Plateau]:
    """Of a candidate's settings within a standard error of its best, the quickest on a device."""
    (alive,), runs = np.nonzero(finals.alive[candidate][-1]), finals.round.choosing
    means = finals.means(candidate, runs)[alive]
    error = stats.sem(finals.scores[candidate][alive[means.argmax()], runs], nan_policy="omit")
    is_close = means >= means.max() - np.nan_to_num(error) - 1e-12

    def cost(place: int) -> tuple[float, ...]:
        if not candidate.prefers_cheap:
            return (-means[place],)
        return *_device_cost(Choice(candidate, alive[place]), n_rows), -means[place]

    chosen = min(np.flatnonzero(is_close).tolist(), key=cost)
    return Choice(candidate, int(alive[chosen])), Plateau(
        size=int(is_close.sum()),
        out_of=len(alive),
        best_score=float(means.max()),
        recommended_score=float(means[chosen]),
        values=axes_of(candidate.settings.iloc[alive[is_close]]),
    )


def _device_cost(choice: Choice, n_rows: int) -> tuple[float, float]:
    """The device time, and then how far shot noise is amplified.

    Noise in a kernel's entries reaches the decision multiplied by gamma and by C.
    """
    family, setting = choice.locate()
    gain = family.Cs[setting % family.path_length] if family.Cs else 0.0
    if (circuit := choice.candidate.quantum_kernel(choice.position)) is None:
        return np.inf, gain
    kernel, width = circuit
    if isinstance(kernel, ProjectedKernel) and kernel.basis == "distance":
        gain *= 2 * kernel.gamma
    return typical_usage(kernel, (n_rows, width), support=n_rows).seconds, round(gain, 9)


def device_seconds(estimator: Any, shots: int | None) -> float | None:
    """What a usual device takes for a fitted SVM, or None unless its kernel is one circuit's."""
    kernel = getattr(estimator, "kernel_", None)
    if not (isinstance(kernel, QuantumKernel) and hasattr(estimator, "shape_fit_")):
        return None
    support = len(estimator.support_)
    return typical_usage(kernel, estimator.shape_fit_, support, shots or USUAL_SHOTS).seconds


def final_model(contest: Contest, choice: Choice) -> FinalModel:
    rows = _rows_to_fit(contest, choice)
    prepare = contest.features.preprocessor(choice.locate()[0].preparation, rows)
    split = Split(
        X=rows.as_given if prepare is None else prepare.transform(rows.table),
        y=rows.y,
        positions=rows.positions,
        fits=[Fit(np.arange(len(rows)), [])],
        metric=contest.metric,
    )
    model, train, _ = _fit(choice, split)
    if prepare is None:
        return FinalModel(model, rows.take(train))
    return FinalModel(Pipeline([("prepare", prepare), *model.steps]), rows.take(train))


def _rows_to_fit(contest: Contest, choice: Choice) -> Examples:
    """Fewer than all, where simulating all would take minutes."""
    rows, (family, _) = contest.protocol.fitted, choice.locate()
    least, count = len(contest.protocol.searched), len(rows)
    while count > least and simulation_seconds(family, count) > _MOST_SECONDS:
        count = max(least, count * 2 // 3)
    rng = np.random.default_rng(contest.seed)
    return cap_rows(rows, count, rng, evenly=contest.metric.class_weight is not None)


def _fit(choice: Choice, split: Split) -> Fitted:
    family, setting = choice.locate()
    fitted = family.fit(setting, split)
    # Under simulated shots, a row's prediction would depend on which other rows come with it.
    if isinstance(engine := engine_of(fitted.model[-1]), Shots):
        return fitted._replace(model=predicting_on(fitted.model, engine.engine))
    return fitted


def calibration(contest: Contest, choice: Choice, counts: np.ndarray) -> Any:
    """Fit probabilities to a classifier's decisions on folds that it was not trained on.

    They follow the classes' ``counts`` in the whole table.
    """
    if contest.metric.is_regression:
        return None
    stage, margins, labels = contest.protocol.finals, [], []
    for number in list(dict.fromkeys(stage.fit_of_run[run] for run in stage.choosing))[:N_FOLDS]:
        split = contest.split(stage.fits[number], choice.locate()[0].preparation)
        (model, _, X), new = _fit(choice, split), split.fits[0].new_rows
        if not isinstance(model[-1], MarginClassifier):
            return None
        margins.append(margins_of(model, take_rows(X, new)))
        labels.append(split.y[new])
    found = np.concatenate(labels)
    if len(set(found)) < len(counts):
        return None
    weights = (counts / counts.sum() * len(found) / np.bincount(found))[found]
    return fit_calibration(np.vstack(margins), found, weights)


def influence(model: Pipeline, rows: Examples, seed: int) -> dict[str, float]:
    """Each column's share in how far the decisions move when it alone is shuffled.

    That describes the model and is no score, so it needs no held-out rows. Of many columns, those
    with the highest F are tried.
    """
    prepare, rng = model["prepare"], np.random.default_rng(seed)
    strongest = np.array(prepare.columns_, object)[np.argsort(-prepare.scores_, kind="stable")]
    names = list(dict.fromkeys(strongest))[:MOST_SHUFFLED]
    table = rows.table.iloc[rng.permutation(len(rows))[:_SHUFFLED_ROWS]]
    moved = [table.assign(**{name: table[name].array[::-1]}) for name in names]
    answers = answers_of(model, pd.concat([table, *moved])).reshape(1 + len(names), -1)
    if answers.dtype.kind == "f":
        shifts = np.abs(answers[1:] - answers[0]).mean(axis=1)
    else:
        shifts = (answers[1:] != answers[0]).mean(axis=1)
    shares = (shifts / (shifts.sum() or 1.0)).round(6).tolist()
    return dict(sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1]))

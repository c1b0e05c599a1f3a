"""From scores on folds to a verdict and a recommendation."""

from math import comb

import numpy as np
import pandas as pd
from scipy import stats

from qkern.studies.summary import Plateau, Setting, Verdict


def tuned_scores(quantum: pd.DataFrame, classical: pd.DataFrame) -> dict[str, np.ndarray]:
    """From nested trials: on each outer fold, the score of the best setting on its inner folds.

    The keys are "quantum", "classical", each classical model, and "all features" if some were cut.
    """
    is_same = classical["features"] == "same"
    searches = {"quantum": quantum, "classical": classical[is_same]}
    searches |= dict(list(classical[is_same].groupby("model", sort=False)))
    if not is_same.all():
        searches["all features"] = classical[~is_same]
    return {
        name: trials["test_score"][
            trials.groupby(["repeat", "fold"])["cv_score"].idxmax()
        ].to_numpy()
        for name, trials in searches.items()
    }


def corrected_interval(differences: np.ndarray, n_folds: int) -> tuple[float, float]:
    """The 95% interval of a mean score, or paired difference, over repeated cross-validation.

    Folds share training rows, so their scores are not independent. Nadeau and Bengio (Machine
    Learning 52, 2003) add the ratio of test to training rows to the usual 1 / count.
    """
    count = len(differences)
    error = np.sqrt(differences.var(ddof=1) * (1 / count + 1 / (n_folds - 1)))
    half_width = stats.t.ppf(0.975, count - 1) * error
    return float(differences.mean() - half_width), float(differences.mean() + half_width)


def verdict(interval: tuple[float, float]) -> Verdict:
    if interval[0] > 0:
        return Verdict.QUANTUM_BETTER
    return Verdict.CLASSICAL_BETTER if interval[1] < 0 else Verdict.NO_EVIDENCE


def recommend(
    settings: pd.DataFrame, scores: np.ndarray, n_qubits: int, n_rows: int
) -> tuple[Setting, Plateau]:
    """The cheapest setting within a standard error of the best, given (folds, settings) scores.

    On hardware, the cheapest has the shallowest circuits, then the fewest, then needs the fewest
    shots: noise in a kernel's entries reaches the decision multiplied by gamma and by C.
    """
    means = scores.mean(axis=0)
    best = means.argmax()
    is_close = means >= means[best] - stats.sem(scores[:, best]) - 1e-12
    plateau = settings[is_close]
    sizes = plateau["subsystem_size"]
    costs = pd.DataFrame(
        {
            "depth": plateau.get("trotter_steps", 1),
            "circuits": (n_rows * 3.0 ** sizes.clip(upper=100)).where(
                sizes < n_qubits, comb(n_rows, 2)
            ),
            "noise": (plateau["C"] * (2 * plateau["gamma"]).fillna(1)).round(9),
            "loss": -means[is_close],
        }
    )
    chosen = costs.sort_values(list(costs)).index[0]
    (setting,) = settings.loc[[chosen]].dropna(axis=1).to_dict("records")
    values = {name: sorted(axis.dropna().unique().tolist()) for name, axis in plateau.items()}
    return setting, Plateau(
        len(plateau), len(settings), float(means[best]), float(means[chosen]), values
    )

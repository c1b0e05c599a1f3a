"""The rows of a study's table of scores."""

import math
from typing import NamedTuple

from scipy.stats import binomtest

from qkern.reports.words import count, model_name
from qkern.studies.findings import Findings
from qkern.studies.folds import N_FOLDS
from qkern.studies.inference import corrected_interval, tuned_scores
from qkern.studies.metrics import METRICS
from qkern.studies.summary import Summary


class Score(NamedTuple):
    key: str  # as in `tuned_scores`
    label: str
    value: float

    @property
    def is_part(self) -> bool:
        """Whether it is one of the models that the classical score picks among."""
        return self.key not in ("quantum", "classical", "all features")


def scores_title(summary: Summary) -> str:
    metric = METRICS[summary.metric]
    if summary.data.positive_class is not None:
        metric += f" of class {summary.data.positive_class!r}"
    if summary.protocol == "paper":
        return f"Best test {metric}, % (optimistic)"
    return f"Held-out {metric}, % ({summary.repeats} x {N_FOLDS}-fold nested cross-validation)"


def score_rows(summary: Summary) -> list[Score]:
    features = count(len(summary.data.features), "feature")
    rows = [
        Score("quantum", f"quantum kernel, {features}", summary.quantum_score),
        Score("classical", f"classical, {features}", summary.classical_score),
    ]
    for model, score in sorted(summary.baseline_scores.items(), key=lambda item: -item[1]):
        rows.append(Score(model, f"{model_name(model)} alone", score))
    if summary.classical_score_all_features is not None:
        label = f"classical, all {summary.data.features_available:,} features"
        rows.append(Score("all features", label, summary.classical_score_all_features))
    return rows


def score_intervals(findings: Findings) -> dict[str, tuple[float, float]]:
    """The 95% interval of each row that has one.

    In the paper's protocol that is Wilson's, which needs a score that counts the right answers.
    """
    summary = findings.summary
    if summary.protocol == "nested":
        scores = tuned_scores(findings.trials, findings.classical_trials)
        found = {key: corrected_interval(values, N_FOLDS) for key, values in scores.items()}
        least = -math.inf if summary.metric == "r2" else 0
        return {key: (max(low, least), min(high, 1)) for key, (low, high) in found.items()}
    if "accuracy" not in summary.metric:
        return {}
    tested = summary.data.rows_searched // 3
    return {
        row.key: tuple(binomtest(round(row.value * tested), tested).proportion_ci(method="wilson"))
        for row in score_rows(summary)
    }

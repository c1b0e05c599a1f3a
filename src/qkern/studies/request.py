"""What a study was asked to do, checked before any work starts."""

from dataclasses import dataclass
from typing import Any

from qkern.checks import check_choice, check_count
from qkern.circuits import FeatureMap
from qkern.engines.sampled.shots import MOST_SHOTS
from qkern.studies.grid import GridSource
from qkern.studies.metrics import METRICS

USUAL_FEATURES = 5

#: The parameters of `Preprocessor` for each. The middle two are the paper's variants A and B.
PREPROCESSING: dict[str, dict[str, Any]] = {
    "anova": {},
    "uncorrelated": {"max_correlation": 0.75},
    "pca": {"pca": True},
    "none": {"as_is": True},
}


def check_limits(n_features: int | None, max_rows: int | None) -> None:
    """None lifts either limit."""
    if n_features is not None:
        check_count("The number of features", n_features)
    if max_rows is not None:
        check_count("The cap on rows", max_rows, least=20)


@dataclass(frozen=True)
class Request:
    protocol: str
    feature_map: FeatureMap
    grid: GridSource
    metric: str | None  # None stands for the protocol's own
    n_features: int | None
    max_rows: int | None
    repeats: int
    seed: int
    preprocessing: str = "anova"
    shots: int | None = None

    def __post_init__(self) -> None:
        check_choice("The protocol", self.protocol, ("nested", "paper"))
        check_choice("The preprocessing", self.preprocessing, PREPROCESSING)
        if self.metric is not None:
            check_choice("The metric", self.metric, METRICS)
        check_count("The number of repeats", self.repeats, most=100)
        check_count("The seed", self.seed, least=0, most=2**32 - 1)
        check_limits(self.n_features, self.max_rows)
        if self.shots is not None:
            check_count("The number of shots", self.shots, most=MOST_SHOTS)

    @property
    def is_numeric(self) -> bool | None:
        """Whether the metric makes the label a quantity. None leaves that to its values."""
        return None if self.metric is None else self.metric == "r2"

    def metric_name(self, is_numeric: bool) -> str:
        usual = "accuracy" if self.protocol == "paper" else "balanced_accuracy"
        return self.metric or ("r2" if is_numeric else usual)

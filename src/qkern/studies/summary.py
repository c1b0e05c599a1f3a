"""What a study found, as it is stored in ``summary.json``. Scores are fractions."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

FORMAT_VERSION = 2

Setting = dict[str, Any]  # a row of the trials, without its scores


class Verdict(StrEnum):
    QUANTUM_BETTER = "quantum_better"
    CLASSICAL_BETTER = "classical_better"
    NO_EVIDENCE = "no_evidence"


@dataclass(frozen=True)
class Comparison:
    """Held-out scores. The paper's protocol has only its best test scores, and no verdict."""

    quantum_score: float
    classical_score: float
    baseline_scores: dict[str, float]  # each kind of classical model, tuned on its own
    verdict: Verdict | None = None
    interval: tuple[float, float] | None = None  # 95%, of quantum minus classical
    classical_score_all_features: float | None = None

    @staticmethod
    def from_json(fields: dict[str, Any]) -> Comparison:
        return Comparison(**fields | _typed_answer(fields))


def _typed_answer(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "verdict": fields["verdict"] and Verdict(fields["verdict"]),
        "interval": fields["interval"] and tuple(fields["interval"]),
    }


@dataclass(frozen=True)
class Plateau:
    """The settings that cross-validation cannot tell from the best."""

    size: int
    out_of: int
    best_score: float
    recommended_score: float
    values: dict[str, list[Any]]  # that each axis takes on it


@dataclass(frozen=True)
class Geometry:
    """The geometric difference from a classical kernel to the recommended one."""

    value: float
    reliable: bool
    regularization: float
    kernel: str
    gamma: float | None
    sqrt_n: float


@dataclass(frozen=True)
class DataRecord:
    hash: str
    label: str
    classes: dict[str, int]  # rows of each; none for a numeric target
    positive_class: str | None  # of F1
    rows: int
    rows_searched: int
    rows_fitted: int
    features_available: int
    features: list[str]  # of the final model, in the order of its qubits
    notes: list[str]
    feature_deviation: float = 1.0  # their root mean square, as they enter the map
    source: str | None = None  # the name of the file or data set, if qkern read it
    unused: list[str] = field(default_factory=list)  # its columns that were dropped or grouped by
    grouped: bool = False


@dataclass(frozen=True, kw_only=True)
class Summary(Comparison):
    format_version: int
    protocol: str
    metric: str
    recommended: Setting
    plateau: Plateau
    geometric_difference: Geometry
    data: DataRecord
    seed: int
    repeats: int
    grid: dict[str, Any]
    versions: dict[str, str]
    preprocessing: str = "anova"
    shots: int | None = None  # for each circuit; None is exact simulation

    @property
    def scale_name(self) -> str:
        """The setting that scales the features."""
        return "time" if "time" in self.recommended else "bandwidth"

    @property
    def only_standardised(self) -> bool:
        """Whether the preprocessing kept every feature, and so had none to choose."""
        keeps_all = len(self.data.features) == self.data.features_available
        return self.preprocessing == "anova" and keeps_all

    @staticmethod
    def from_json(fields: dict[str, Any]) -> Summary:
        typed: dict[str, Any] = {
            "plateau": Plateau(**fields["plateau"]),
            "geometric_difference": Geometry(**fields["geometric_difference"]),
            "data": DataRecord(**fields["data"]),
        }
        return Summary(**fields | _typed_answer(fields) | typed)

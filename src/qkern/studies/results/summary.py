"""What a study found, as it is stored in ``summary.json``. Scores are fractions."""

import dataclasses
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from qkern.studies.families.base import Setting
from qkern.studies.field.entries import Entry, Role

FORMAT_VERSION = 4


class Verdict(StrEnum):
    QUANTUM_BETTER = "quantum_better"
    CLASSICAL_BETTER = "classical_better"
    NO_EVIDENCE = "no_evidence"


@dataclass(frozen=True)
class Standing:
    """A row of the leaderboard: one candidate, tuned on its own, with its 95% interval."""

    name: str
    side: str
    score: float
    low: float | None
    high: float | None
    #: False for a candidate that is shown but has no part in the verdict: a classical one with more
    #: features than the user allowed, or a quantum one that was simulated beside a device's plans.
    compared: bool = True
    usual_setting: Setting = dataclasses.field(default_factory=dict)  # chosen in most folds


@dataclass(frozen=True, kw_only=True)
class FoldResult:
    """The candidate that each side chose for an outer fold, and its held-out score there."""

    repeat: int
    number: int
    quantum_choice: str
    quantum: float
    classical_choice: str
    classical: float


@dataclass(frozen=True)
class Comparison:
    """Held-out scores. The paper's protocol has only its best test scores, and no verdict."""

    quantum_score: float
    classical_score: float
    baseline_scores: dict[str, float]  # Each kind of classical model is tuned on its own.
    verdict: Verdict | None = None
    interval: tuple[float, float] | None = None  # 95%, of quantum minus classical
    classical_score_all_features: float | None = None
    twin_score: float | None = None
    twin_interval: tuple[float, float] | None = None  # of quantum minus the twins
    leaderboard: list[Standing] = dataclasses.field(default_factory=list)  # the best first
    folds: list[FoldResult] = dataclasses.field(default_factory=list)


@dataclass(frozen=True)
class Plateau:
    """The recommended candidate's settings that cross-validation cannot tell from the best."""

    size: int
    out_of: int
    best_score: float
    recommended_score: float
    values: dict[str, list[Any]]  # on each axis, among those settings


@dataclass(frozen=True)
class ClassicalModel:
    """The best of qkern's own classical candidates, which is fitted at its usual setting."""

    candidate: str
    rows: int


@dataclass(frozen=True)
class Geometry:
    """The geometric difference from a classical kernel to the recommended one."""

    value: float
    reliable: bool
    regularization: float
    kernel: str
    gamma: float | None
    sqrt_n: float
    is_noise: bool = False  # Most of it comes from noise in a measured matrix.


@dataclass(frozen=True)
class BudgetScore:
    """The held-out score of the best plan within so many minutes, and its 95% interval."""

    minutes: float
    score: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How a device is to measure the recommended model within a budget of ``minutes``."""

    backend: str
    minutes: float
    n_qubits: int
    rows: int  # measured for training
    shots: int
    landmarks: int | None  # None if single qubits are measured
    copies: int  # of the circuit, side by side on the chip
    # What training and 100 predictions take together:
    circuits: int
    jobs: int
    executions: int
    seconds: float
    exact_score: float  # of the quantum side with no budget and no noise
    curve: list[BudgetScore]  # from the smallest budget up to the whole one


@dataclass(frozen=True)
class DataRecord:
    hash: str
    label: str
    classes: dict[str, int]  # each class's rows; empty for a numeric target
    positive_class: str | None
    rows: int
    rows_searched: int
    rows_fitted: int
    features_available: int
    features: list[str]  # the final model's, in the order of its qubits
    notes: list[str]
    cautions: list[str]  # those of the notes that ask the user to look into something
    feature_deviation: float = 1.0  # the features' root mean square, as they enter the map
    source: str | None = None  # the file or data set, if qkern read it
    unused: list[str] = dataclasses.field(default_factory=list)  # dropped or grouped by
    grouped: bool = False
    roles: dict[str, str] = dataclasses.field(default_factory=dict)
    rows_tested: int = 0  # of the searched rows, those that the user set aside


@dataclass(frozen=True, kw_only=True)
class Summary(Comparison):
    format_version: int
    protocol: str
    effort: str
    metric: str
    field: list[Entry]
    candidate: str  # the best on the quantum side, which gives the model
    recommended: Setting
    plateau: Plateau
    geometric_difference: Geometry | None  # None for a model that has no Gram matrix
    data: DataRecord
    seed: int
    repeats: int
    grid: dict[str, Any]  # for each quantum candidate, the values on each axis
    versions: dict[str, str]
    preprocessing: str = "anova"
    shots: int | None = None
    splits: str = "folds"  # or "ordered", "own", "test" or "paper"
    n_splits: int = 5  # outer splits in each repeat
    race_metric: str | None = None  # None if there was no race
    fixed_width: bool = True  # The classical side was held to the user's number of features.
    takes_features: bool = True  # If not, the model takes the table itself, or what was measured.
    takes_table: bool = False
    standardized: bool = True
    #: Each column's share in how far the model's decisions move when one column is shuffled.
    influence: dict[str, float] = dataclasses.field(default_factory=dict)
    #: Roughly how long a typical IBM device takes to train the model and to predict 100 rows, at
    #: the study's shots or else 1,024. It is None for a model that is not one circuit's.
    device_seconds: float | None = None
    plan: Plan | None = None
    classical_model: ClassicalModel | None = None  # Older folders hold none.

    @property
    def tried(self) -> list[Entry]:
        return [entry for entry in self.field if entry.reason is None]

    @property
    def omitted(self) -> list[Entry]:
        return [entry for entry in self.field if entry.reason is not None]

    @property
    def role(self) -> Role:
        """That of the recommended candidate."""
        return next(entry.role for entry in self.tried if entry.name == self.candidate)

    @property
    def recommends_a_map(self) -> bool:
        """Whether the recommended settings are qkern's own axes, and not those of another model."""
        return self.role in (Role.MAP, Role.PLAN)

    def has_tried(self, *roles: Role) -> bool:
        return any(entry.role in roles for entry in self.tried)

    @property
    def keeps_all_features(self) -> bool:
        """Whether the preprocessing kept every feature, and so had none to choose."""
        keeps_all = len(self.data.features) == self.data.features_available
        return self.preprocessing in ("patterns", "anova") and keeps_all

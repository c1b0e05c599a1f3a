"""What a study is asked to do. The command line and `qkern.study` only fill this in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qkern.checks import check_choice, check_count
from qkern.engines import Engine, Shots, resolve_engine
from qkern.engines.sampled.shots import MOST_SHOTS
from qkern.errors import InputError
from qkern.studies.field.grid import Grid, GridSource
from qkern.studies.field.maps import GivenMap, find_maps
from qkern.studies.metrics import METRICS

FEW_FEATURES = 5
USUAL_REPEATS = 2

#: The parameters of `Preprocessor` for each. "uncorrelated" and "pca" are the paper's A and B.
PREPROCESSING: dict[str, dict[str, Any]] = {
    "patterns": {"patterns": True},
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


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options that decide a study's results. `qkern.study` describes each."""

    protocol: str = "nested"
    feature_map: Any = None
    grid: GridSource | None = None
    n_features: Any = "auto"
    quantum: Mapping[str, Any] | None = None
    classical: Mapping[str, Any] | None = None
    cv: Any = None
    metric: Any = None
    preprocessing: str | None = None
    max_rows: int | None = 1000
    repeats: int | None = None
    shots: int | None = None
    engine: Engine | str = "auto"
    effort: str = "quick"
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("The protocol", self.protocol, ("nested", "paper"))
        check_choice("The preprocessing", self.preparation, PREPROCESSING)
        check_choice("The effort", self.effort, ("quick", "thorough"))
        check_count("The seed", self.seed, least=0, most=2**32 - 1)
        if self.repeats is not None:
            check_count("The number of repeats", self.repeats, most=100)
        for width in self.widths or [None]:
            check_limits(width, self.max_rows)
        for side, models in ("quantum", self.quantum), ("classical", self.classical):
            is_named = isinstance(models, Mapping) and all(isinstance(n, str) for n in models)
            if models is not None and not is_named:
                raise InputError(f'{side} takes models by name, as in {side}={{"mine": model}}.')
        if not self.maps and self.grid is not None:
            raise InputError(
                "A grid goes with a feature_map. For a model of your own, give a pair (model, "
                "grid)."
            )
        _ = self.sampler, self.scoring, self.own_grid  # Each of them refuses what is wrong.

    @property
    def preparation(self) -> str:
        return self.preprocessing or "patterns"

    @cached_property
    def own_grid(self) -> Grid | None:
        """A grid is tried in full. Without one, a study races its default field."""
        return None if self.grid is None else Grid.read(self.grid)

    @cached_property
    def maps(self) -> list[GivenMap]:
        if self.feature_map is not None:
            return find_maps(self.feature_map)
        if self.quantum:
            return []
        return find_maps(["hamiltonian", "iqp", "zz"] if self.grid is None else "hamiltonian")

    @cached_property
    def widths(self) -> list[int | None] | None:
        """The numbers of features that the user has fixed, with None for all of them."""
        given = self.n_features
        if isinstance(given, str) and given == "auto":
            return None
        listed = list(given) if isinstance(given, list | tuple | range) else [given]
        if not listed:
            raise InputError("The list of numbers of features is empty.")
        return [None if width == "all" else width for width in listed]

    @cached_property
    def sampler(self) -> Engine | str:
        """The engine of the quantum side, with any shots on top of it."""
        engine = resolve_engine(self.engine)
        if not (engine.exact or isinstance(engine, Shots)):
            raise InputError(
                "A study evaluates thousands of Gram matrices, and so needs a simulator. Measure "
                "one on the device, and give it as quantum={'device': qk.Precomputed(gram)}."
            )
        if self.shots is None:
            return self.engine
        if not engine.exact:
            raise InputError("Give either shots or an engine that samples, not both.")
        shots = check_count("The number of shots", self.shots, most=MOST_SHOTS)
        return Shots(shots, int(self.seed), engine=self.engine)

    @cached_property
    def scoring(self) -> Any:
        """The name of one of `METRICS`, a scorer, or None for the usual metric."""
        if self.metric is None or callable(self.metric) or str(self.metric) in METRICS:
            return self.metric
        from sklearn.metrics import get_scorer, get_scorer_names

        if self.metric not in get_scorer_names():
            raise InputError(
                f"The metric must be one of {', '.join(METRICS)}, or a scorer of scikit-learn or "
                f"its name, not {self.metric!r}."
            )
        return get_scorer(self.metric)

    @property
    def is_numeric(self) -> bool | None:
        """Whether the metric makes the label a quantity. None leaves that to its values."""
        return self.scoring == "r2" if isinstance(self.scoring, str) else None

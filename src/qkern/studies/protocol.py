"""What the two protocols share: the set-up, the final model and the summary."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.checks import check_memory
from qkern.compiled import one_blas_thread
from qkern.data.audit import describe_columns
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.diagnostics import NearestKernel
from qkern.engines import Shots, resolve_engine
from qkern.engines.sampled.bases import subsystem_strings
from qkern.models import QuantumSVC, QuantumSVR
from qkern.studies.diagnosis import DIAGNOSED_ROWS, Diagnosis, diagnose
from qkern.studies.findings import Findings
from qkern.studies.grid import make_grid
from qkern.studies.inference import recommend
from qkern.studies.maps import features_for, width_notes
from qkern.studies.metrics import Metric
from qkern.studies.request import PREPROCESSING, USUAL_FEATURES, Request
from qkern.studies.shot_scores import ShotScores, score_against_shots
from qkern.studies.summary import FORMAT_VERSION, Comparison, DataRecord, Geometry, Setting, Summary
from qkern.studies.views import EPSILON, View

Task = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Evidence:
    """What a protocol makes of its tasks' results."""

    comparison: Comparison
    trials: pd.DataFrame
    classical_trials: pd.DataFrame
    validation_scores: np.ndarray  # (folds, quantum settings), to recommend by


class Protocol(ABC):
    """A study, laid out as independent tasks. Building one finds what is wrong with the input.

    Parameters
    ----------
    examples, searched, fitted
        All the user's rows, those that the search uses, and those that the final model does.
    preprocessor
        How to prepare the rows, but for the number of features.
    """

    prefer: ClassVar[str]  # joblib's "threads" or "processes"
    n_tasks: int

    def __init__(
        self,
        request: Request,
        examples: Examples,
        searched: Examples,
        fitted: Examples,
        preprocessor: Preprocessor,
        notes: list[str],
    ):
        self.request, self.examples, self.searched, self.fitted = (
            request,
            examples,
            searched,
            fitted,
        )
        preprocessor.set_params(ignore=list(examples.identifiers), regression=examples.is_numeric)
        whole = clone(preprocessor).fit(fitted.table, fitted.y)
        self.notes = [
            *examples.notes,
            *notes,
            *describe_columns(whole, fitted.features, fitted.labels),
        ]
        if variant := PREPROCESSING[request.preprocessing]:
            whole = clone(preprocessor.set_params(**variant)).fit(fitted.table, fitted.y)
        self.n_available = len(whole.get_feature_names_out())
        feature_map = request.feature_map
        most = (
            None
            if preprocessor.as_is
            else features_for(feature_map, request.n_features, USUAL_FEATURES)
        )
        self.n_features = min(int(most or self.n_available), self.n_available)
        self.preprocessor = preprocessor.set_params(n_features=self.n_features)

        self.n_qubits = feature_map.n_qubits(self.n_features)
        resolve_engine("auto").check_width(self.n_qubits)
        self.grid = make_grid(
            request.grid, feature_map, self.n_features, int(request.seed), examples.is_numeric
        )
        self.notes += width_notes(feature_map, self.n_features)
        check_memory(f"A search on {len(searched):,} rows", self.task_bytes)
        check_memory(f"A model of {len(fitted):,} rows", 24 * len(fitted) ** 2)

        self.shots = Shots(int(request.shots), int(request.seed)) if request.shots else None
        if request.shots:
            for size in set(self.grid.subsystem_size) - {self.n_qubits}:
                subsystem_strings(self.n_qubits, size)  # refuses too many
        self.metric = Metric.named(request.metric_name(examples.is_numeric), examples.labels)

    @abstractmethod
    def tasks(self) -> Iterator[Task]: ...

    @abstractmethod
    def weigh(self, results: list[np.ndarray]) -> Evidence: ...

    @abstractmethod
    def _reference_kernel(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        """The classical kernel to report the geometric difference from."""

    @abstractmethod
    def _folded(self) -> View:
        """A few hundred of the `prepared` rows, with a fit for each fold first."""

    def _with_differences(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The trials, with any geometric differences that the search itself did not need."""
        return trials

    @cached_property
    def prepared(self) -> np.ndarray:
        """The searched rows, as the final model sees them."""
        return self._final_preprocessor.transform(self.searched.table)

    @cached_property
    def _final_preprocessor(self) -> Preprocessor:
        return clone(self.preprocessor).fit(self.fitted.table, self.fitted.y)

    def _sample(self, size: int) -> np.ndarray:
        """Positions among the searched rows."""
        rng = np.random.default_rng(self.request.seed)
        return np.sort(rng.permutation(len(self.searched))[:size])

    @property
    def task_bytes(self) -> float:
        """Roughly the memory that one task needs: its states, and a few Gram matrices."""
        rows = len(self.searched)
        state = 24 * min(2**self.n_qubits, 10_000 * self.n_qubits)  # or a chain of small bonds
        return (
            min(4e9, rows * state)
            + 8 * (5 + 3 * self.examples.is_numeric + len(self.grid.subsystem_size)) * rows**2
        )

    def identity(self) -> dict[str, Any]:
        """Everything that the results depend on. Equal identities mean the same study."""
        is_default = not PREPROCESSING[self.request.preprocessing]
        return {
            "data": self.examples.digest,
            "protocol": self.request.protocol,
            "grid": self.grid.record(),
            "metric": self.metric.name,
            "features": self.n_features,
            "preprocessing": None if is_default else self.request.preprocessing,
            "rows": len(self.searched),
            "repeats": int(self.request.repeats),
            "seed": int(self.request.seed),
            "shots": self.shots and self.shots.shots,
            "version": version("qkern"),
        }

    def conclude(self, results: list[np.ndarray]) -> Findings:
        evidence = self.weigh(results)
        setting, plateau = recommend(
            self.grid.settings(), evidence.validation_scores, self.n_qubits, len(self.fitted)
        )
        model = self._final_model(setting)
        with one_blas_thread():  # for many small matrices
            trials = self._with_differences(evidence.trials)
            curve = self._shot_scores(setting)
        geometry, diagnosis = self._examine(setting, curve)
        summary = Summary(
            **vars(evidence.comparison),
            format_version=FORMAT_VERSION,
            protocol=self.request.protocol,
            metric=self.metric.name,
            recommended=setting,
            plateau=plateau,
            geometric_difference=geometry,
            data=self._data_record(model),
            seed=int(self.request.seed),
            repeats=int(self.request.repeats),
            grid=self.grid.record(),
            preprocessing=self.request.preprocessing,
            shots=None if self.shots is None else self.shots.shots,
            versions={n: version(n) for n in ("qkern", "numpy", "numba", "scikit-learn", "pandas")},
        )
        rows = self.fitted.positions.tolist() if len(self.fitted) < len(self.examples) else None
        return Findings(summary, trials, evidence.classical_trials, model, diagnosis, rows=rows)

    def _final_model(self, setting: Setting) -> Pipeline:
        rescale, prepare = setting["basis"] == "inner", self._final_preprocessor
        kernel = self.grid.kernel(setting).set_params(engine=self.shots or "auto")
        X, rows = prepare.transform(self.fitted.table), self.fitted
        if rows.is_numeric:
            svr = QuantumSVR(kernel, setting["C"], EPSILON, standardize=True, rescale=rescale)
            return Pipeline([("prepare", prepare), ("svr", svr.fit(X, rows.y))])
        svc = QuantumSVC(kernel, setting["C"], self.metric.class_weight, rescale)
        return Pipeline([("prepare", prepare), ("svc", svc.fit(X, rows.classes[rows.labels]))])

    def _shot_scores(self, setting: Setting) -> ShotScores | None:
        own = None if self.shots is None else self.shots.shots
        return score_against_shots(self._folded(), self.grid, setting, own, int(self.request.seed))

    def _examine(self, setting: Setting, curve: ShotScores | None) -> tuple[Geometry, Diagnosis]:
        rows, kernel = self._sample(DIAGNOSED_ROWS), self.grid.kernel(setting)
        X = self.prepared[rows]
        found = self._reference_kernel(X, kernel(X))
        geometry = Geometry(
            **vars(found.difference), kernel=found.kernel, gamma=found.gamma, sqrt_n=len(X) ** 0.5
        )
        return geometry, diagnose(kernel, found, X, self.searched.y[rows], curve)

    def _data_record(self, model: Pipeline) -> DataRecord:
        examples, positive = self.examples, self.metric.positive
        names = [str(name) for name in examples.classes]
        counts = dict(zip(names, np.bincount(examples.labels).tolist(), strict=True))
        return DataRecord(
            hash=examples.digest,
            label=examples.label_name,
            classes={} if examples.is_numeric else counts,
            positive_class=None if positive is None else names[positive],
            rows=len(examples),
            rows_searched=len(self.searched),
            rows_fitted=len(self.fitted),
            features_available=self.n_available,
            features=model["prepare"].get_feature_names_out().tolist(),
            notes=self.notes,
            feature_deviation=round(float(np.sqrt(self.prepared.var(axis=0).mean())), 6),
            source=examples.source,
            unused=list(examples.unused),
            grouped=examples.groups is not None,
        )

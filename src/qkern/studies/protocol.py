"""What the two protocols share: the set-up, the final model and the summary."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.checks import check_memory
from qkern.data.audit import describe_columns
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.diagnostics import NearestKernel
from qkern.engines import resolve_engine
from qkern.kernels import ProjectedKernel
from qkern.models import QuantumSVC
from qkern.studies.grid import MAPS, make_grid
from qkern.studies.inference import recommend
from qkern.studies.metrics import Metric
from qkern.studies.request import Request
from qkern.studies.summary import Comparison, DataRecord, Geometry, Setting, Summary

FORMAT_VERSION = 1
_GEOMETRY_ROWS = 1000

Task = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Findings:
    summary: Summary
    trials: pd.DataFrame
    classical_trials: pd.DataFrame
    model: Pipeline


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
        preprocessor.set_params(ignore=list(examples.identifiers))
        whole = clone(preprocessor).fit(fitted.table, fitted.labels)
        self.notes = [
            *examples.notes,
            *notes,
            *describe_columns(whole, fitted.features, fitted.labels),
        ]
        self.n_available = len(whole.columns_)
        self.n_features = min(int(request.n_features or self.n_available), self.n_available)
        self.preprocessor = preprocessor.set_params(n_features=self.n_features)

        self.n_qubits = MAPS[request.map_name]().n_qubits(self.n_features)
        resolve_engine("auto").check_width(self.n_qubits)
        self.grid = make_grid(request.grid, request.map_name, self.n_qubits, int(request.seed))
        check_memory(f"A search on {len(searched):,} rows", self.task_bytes)
        check_memory(f"A model of {len(fitted):,} rows", 24 * len(fitted) ** 2)

        self.metric = Metric.named(request.metric_name, examples.labels)

    @abstractmethod
    def tasks(self) -> Iterator[Task]: ...

    @abstractmethod
    def _weigh(self, results: list[np.ndarray]) -> Evidence: ...

    @abstractmethod
    def _reference_kernel(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        """The classical kernel to report the geometric difference from."""

    @property
    def task_bytes(self) -> float:
        """Roughly the memory that one task needs: its states, and a few Gram matrices."""
        rows = len(self.searched)
        return (
            min(4e9, 24 * rows * 2**self.n_qubits)
            + 8 * (5 + len(self.grid.subsystem_size)) * rows**2
        )

    def identity(self) -> dict[str, Any]:
        """Everything that the results depend on. Equal identities mean the same study."""
        return {
            "data": self.examples.digest,
            "protocol": self.request.protocol,
            "grid": asdict(self.grid),
            "metric": self.metric.name,
            "features": self.n_features,
            "rows": len(self.searched),
            "repeats": int(self.request.repeats),
            "seed": int(self.request.seed),
            "version": version("qkern"),
        }

    def conclude(self, results: list[np.ndarray]) -> Findings:
        evidence = self._weigh(results)
        setting, plateau = recommend(
            self.grid.settings(), evidence.validation_scores, self.n_qubits, len(self.fitted)
        )
        model = self._final_model(setting)
        summary = Summary(
            **vars(evidence.comparison),
            format_version=FORMAT_VERSION,
            protocol=self.request.protocol,
            metric=self.metric.name,
            recommended=setting,
            plateau=plateau,
            geometric_difference=self._geometry(model),
            data=self._data_record(model),
            seed=int(self.request.seed),
            repeats=int(self.request.repeats),
            grid=asdict(self.grid),
            versions={n: version(n) for n in ("qkern", "numpy", "numba", "scikit-learn", "pandas")},
        )
        return Findings(summary, evidence.trials, evidence.classical_trials, model)

    def _final_model(self, setting: Setting) -> Pipeline:
        names = setting.keys() & {"subsystem_size", "basis", "alpha", "gamma"}
        kernel = ProjectedKernel(self.grid.feature_map(setting), **{n: setting[n] for n in names})
        rescale = setting["basis"] == "inner"
        svc = QuantumSVC(kernel, setting["C"], self.metric.class_weight, rescale)
        model = Pipeline([("prepare", clone(self.preprocessor)), ("svc", svc)])
        return model.fit(self.fitted.table, self.fitted.classes[self.fitted.labels])

    def _geometry(self, model: Pipeline) -> Geometry:
        rows = np.random.default_rng(self.request.seed).permutation(len(self.searched))
        X = model["prepare"].transform(self.searched.table.iloc[np.sort(rows[:_GEOMETRY_ROWS])])
        found = self._reference_kernel(X, model["svc"].kernel_(X))
        return Geometry(
            **vars(found.difference), kernel=found.kernel, gamma=found.gamma, sqrt_n=len(X) ** 0.5
        )

    def _data_record(self, model: Pipeline) -> DataRecord:
        examples, positive = self.examples, self.metric.positive
        names = [str(name) for name in examples.classes]
        return DataRecord(
            hash=examples.digest,
            label=examples.label_name,
            classes=dict(zip(names, np.bincount(examples.labels).tolist(), strict=True)),
            positive_class=None if positive is None else names[positive],
            rows=len(examples),
            rows_searched=len(self.searched),
            rows_fitted=len(self.fitted),
            features_available=self.n_available,
            features=model["prepare"].get_feature_names_out().tolist(),
            notes=self.notes,
        )

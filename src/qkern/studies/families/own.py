"""Kernels and estimators as the user made them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone

from qkern.engines import Engine
from qkern.errors import InputError
from qkern.kernels import Kernel, QuantumKernel
from qkern.kernels.base import checked_gram
from qkern.studies.answers import computing_config, taking_given
from qkern.studies.families.base import OneByOne, Setting, SVMs, as_step, svm
from qkern.studies.metrics import Metric, probability_margins
from qkern.studies.splits import Fit, Fitted, Split
from qkern.svm import pair_margins


def quantum_kernels(model: Any) -> list[QuantumKernel]:
    """The quantum kernels that a model is, or holds at any depth."""
    parts = [model, *model.get_params().values()] if hasattr(model, "get_params") else []
    return [part for part in parts if isinstance(part, QuantumKernel)]


def answers_of(model: Any, X: Any) -> np.ndarray:
    """The finest answers that a fitted model gives: its scores, or else its predictions."""
    method = next(m for m in ("decision_function", "predict_proba", "predict") if hasattr(model, m))
    return np.asarray(getattr(model, method)(X))


def is_noisy(kernel: Any) -> bool:
    return not getattr(kernel, "exact", True)


def with_engine(model: Any, engine: Engine | str) -> Any:
    """An unfitted copy whose quantum kernels run on an engine, or None if it has none."""
    copy = clone(model, safe=False)
    for kernel in (kernels := quantum_kernels(copy)):
        kernel.engine = engine
    return copy if kernels else None


@contextmanager
def _calling(model: Any, config: dict[str, Any], *, on_table: bool) -> Iterator[None]:
    """Run the user's code under the configuration that scikit-learn had when it was passed."""
    try:
        with config_context(**config):
            yield
    except Exception as error:  # The user's code raises whatever it likes.
        message = f"{model!r} fails on these rows: {error}"
        if on_table:
            message += "\nIt gets the table as you passed it. For scaled numbers without gaps, "
            if hasattr(model, "fit"):
                message += "give make_pipeline(qk.Preprocessor(), model), or "
            message += "fix n_features, where None stands for all."
        raise InputError(message) from error


class KernelFunction(TransformerMixin, BaseEstimator):
    """A function's Gram matrices. An SVM would turn the rows into floats before it called that."""

    def __init__(self, kernel: Callable[..., np.ndarray]):
        self.kernel = kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        self.rows_ = X
        return self

    def transform(self, X: Any) -> np.ndarray:
        return checked_gram(self.kernel, X, None if X is self.rows_ else self.rows_)


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnKernel(SVMs):
    """A kernel of qkern, or any function ``k(X, Y)``."""

    config: dict[str, Any] = field(default_factory=computing_config)
    kernel: Callable[..., np.ndarray]

    @property
    def convex(self) -> bool:
        return self.noisy or getattr(self.kernel, "definite", False)

    @property
    def _takes_table(self) -> bool:
        return self.preparation is None and not isinstance(self.kernel, Kernel)

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        with _calling(self.kernel, self.config, on_table=self._takes_table):
            gram = checked_gram(self.kernel, split.X, None)
        yield gram

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        return svm(clone(self.kernel, safe=False), C, split.metric)

    def fit(self, setting: int, split: Split) -> Fitted:
        with _calling(self.kernel, self.config, on_table=self._takes_table):
            if not self._takes_table:
                return super().fit(setting, split)
            machine = svm("precomputed", self.Cs[setting], split.metric)
            return split.fitted([("gram", KernelFunction(self.kernel)), as_step(machine)])

    def quantum_kernel(self, kernel: int) -> QuantumKernel | None:
        return self.kernel if isinstance(self.kernel, QuantumKernel) else None

    def on_engine(self, engine: Engine | str) -> OwnKernel | None:
        kernel = with_engine(self.kernel, engine)
        return None if kernel is None else replace(self, kernel=kernel, noisy=is_noisy(kernel))


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimator(OneByOne):
    estimator: Any
    config: dict[str, Any] = field(default_factory=computing_config)
    races = True

    def settings(self) -> list[Setting]:
        return [{}]

    def margins(self, split: Split, fit: Fit, new: Any) -> np.ndarray:
        model = self.fit(0, replace(split, fits=[fit])).model[-1]
        with self._blamed():
            return _margins(model, new, split.metric)

    def score_fit(self, split: Split, fit: Fit) -> np.ndarray:
        if split.metric.scorer is None:
            return super().score_fit(split, fit)
        model = self.fit(0, replace(split, fits=[fit])).model[-1]
        scores = []
        for run in fit.held_out:
            X = split.for_scorer(run)
            scored = model if self.preparation is None else taking_given(model, X, split.X[run])
            scores.append(split.metric.score_model(scored, X, split.y[run]))
        return np.array([scores])

    def fit(self, setting: int, split: Split) -> Fitted:
        with self._blamed():
            return split.fitted([as_step(clone(self.estimator))])

    def _blamed(self) -> AbstractContextManager[None]:
        return _calling(self.estimator, self.config, on_table=self.preparation is None)

    def on_engine(self, engine: Engine | str) -> Estimator | None:
        estimator = with_engine(self.estimator, engine)
        return None if estimator is None else replace(self, estimator=estimator)


def _margins(model: Any, X: Any, metric: Metric) -> np.ndarray:
    if metric.classes is None:
        return np.reshape(model.predict(X), (1, 1, -1))
    if not metric.ranks:
        return pair_margins(1.0 * (model.predict(X)[None, :, None] == metric.classes))
    if hasattr(model, "predict_proba"):
        return probability_margins(model.predict_proba(X)[None])
    scores = model.decision_function(X)
    return -scores[None, None] if scores.ndim == 1 else pair_margins(scores[None])

"""The classical models of every study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qkern.kernels import ClassicalGrams, ClassicalKernel
from qkern.models.logistic import LogisticClassifier, logistic_path, with_intercept
from qkern.models.trees import TreeClassifier, TreeRegressor
from qkern.studies.families.base import (
    Family,
    OneByOne,
    Preparation,
    Setting,
    SVMs,
    as_step,
    powers,
    svm,
    usual_Cs,
)
from qkern.studies.splits import Fit, Fitted, Split
from qkern.svm import pair_margins

#: As the user reads them, by their name in the trials.
BASELINES = {
    "rbf": "RBF SVM",
    "linear": "linear SVM",
    "polynomial": "cubic SVM",
    "laplacian": "Laplacian SVM",
    "sigmoid": "sigmoid SVM",
    "quadratic": "quadratic SVM",
    "lengths": "RBF SVM with trained lengths",
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "forest": "random forest",
    "boosting": "gradient boosting",
}


def standard_svms(preparation: Preparation, regression: bool) -> dict[str, Family]:
    """The SVMs for standardised features. A polynomial needs one gamma, which only rescales C."""
    gammas = [gamma / preparation.width for gamma in powers(10, -2, 2, per_unit=2)]
    own = {
        "linear": [],
        "polynomial": [1 / preparation.width],
        "quadratic": [1 / preparation.width],
    }
    return {
        name: ClassicalSVMs(
            preparation=preparation,
            Cs=usual_Cs(regression),
            name=name,
            gammas=own.get(name, gammas),
        )
        for name in ("rbf", "linear", "polynomial", "laplacian", "sigmoid", "quadratic")
    }


def standard_baselines(preparation: Preparation, regression: bool, seed: int) -> dict[str, Family]:
    linear = {"ridge": Ridge} if regression else {"logistic": Logistic}
    return standard_svms(preparation, regression) | {
        **{name: kind(preparation=preparation) for name, kind in linear.items()},
        "forest": Forest(preparation=preparation, seed=seed),
        "boosting": Boosting(preparation=preparation, seed=seed),
    }


@dataclass(frozen=True, kw_only=True, eq=False)
class ClassicalSVMs(SVMs):
    name: str
    gammas: Sequence[float]  # The linear kernel has none.

    @property
    def convex(self) -> bool:
        return self._kernel(0).definite

    def kernel_settings(self) -> list[Setting]:
        return [{"gamma": gamma} for gamma in self.gammas or [np.nan]]

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        grams = ClassicalGrams(split.X, split.X)
        return (self._kernel(k).among(grams) for k in kernels)

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        return svm(self._kernel(kernel), C, split.metric)

    def _kernel(self, kernel: int) -> ClassicalKernel:
        return ClassicalKernel(self.name, float(self.gammas[kernel]) if self.gammas else 1.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Logistic(OneByOne):
    Cs: Sequence[float] = tuple(powers(10, -2, 2))

    def settings(self) -> list[Setting]:
        return [{"C": C} for C in self.Cs]

    def margins(self, split: Split, fit: Fit, new: np.ndarray) -> np.ndarray:
        X, y = split.X[fit.train], split.y[fit.train]
        path, padded = logistic_path(X, y, split.weights(fit), self.Cs), with_intercept(new)
        return pair_margins(np.array([padded @ coef.T for coef in path]))

    def fit(self, setting: int, split: Split) -> Fitted:
        model = LogisticClassifier(C=self.Cs[setting], class_weight=split.metric.class_weight)
        return split.fitted([as_step(model)])


@dataclass(frozen=True, kw_only=True, eq=False)
class Ridge(OneByOne):
    Cs: Sequence[float] = tuple(powers(10, -4, 2))

    def settings(self) -> list[Setting]:
        return [{"C": C} for C in self.Cs]

    def margins(self, split: Split, fit: Fit, new: np.ndarray) -> np.ndarray:
        from sklearn import linear_model

        model = linear_model.Ridge(1 / np.array(self.Cs), solver="svd")
        targets = np.tile(split.y[fit.train, None], len(self.Cs))
        return model.fit(split.X[fit.train], targets).predict(new).T[None]

    def fit(self, setting: int, split: Split) -> Fitted:
        from sklearn import linear_model

        return split.fitted([as_step(linear_model.Ridge(1 / self.Cs[setting], solver="svd"))])


@dataclass(frozen=True, kw_only=True, eq=False)
class _Trees(OneByOne):
    seed: int
    method: ClassVar[str]
    axis: ClassVar[str]
    sizes: ClassVar[tuple[int, ...]]

    def settings(self) -> list[Setting]:
        return [{self.axis: size} for size in self.sizes]

    def margins(self, split: Split, fit: Fit, new: np.ndarray) -> np.ndarray:
        X, y = split.X[fit.train], split.y[fit.train]
        return self._estimator(0, split).margins_at(self.sizes, X, y, split.weights(fit), new)

    def fit(self, setting: int, split: Split) -> Fitted:
        return split.fitted([as_step(self._estimator(setting, split))])

    def _estimator(self, setting: int, split: Split) -> TreeClassifier | TreeRegressor:
        size, metric = self.sizes[setting], split.metric
        if metric.is_regression:
            return TreeRegressor(self.method, size, random_state=self.seed)
        return TreeClassifier(self.method, size, metric.class_weight, random_state=self.seed)


class Forest(_Trees):
    method, axis, sizes = "forest", "min_samples_split", (2, 5, 10, 20, 40)


class Boosting(_Trees):
    method, axis, sizes = "boosting", "trees", (10, 20, 40, 80, 160)

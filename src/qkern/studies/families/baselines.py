"""The classical models of every study."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from qkern.kernels import ClassicalGrams
from qkern.studies.families.base import (
    Family,
    OneByOne,
    Preparation,
    Setting,
    SVMs,
    powers,
    svm,
    usual_Cs,
)
from qkern.studies.metrics import pair_margins
from qkern.studies.splits import Fit, Split
from qkern.trees import boosted_scores, forest_means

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
        return self.name != "sigmoid"

    def kernel_settings(self) -> list[Setting]:
        return [{"gamma": gamma} for gamma in self.gammas or [np.nan]]

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        grams = ClassicalGrams(split.X, split.X)
        return (self._gram(grams, k) for k in kernels)

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        return svm(lambda X, Y: self._gram(ClassicalGrams(X, Y), kernel), C, split.metric)

    def _gram(self, grams: ClassicalGrams, kernel: int) -> np.ndarray:
        gamma = self.gammas[kernel] if self.gammas else 1.0
        if self.name == "quadratic":
            return np.square(1 + gamma * grams.gram("linear", gamma))
        return grams.gram(self.name, gamma)


@dataclass(frozen=True, kw_only=True, eq=False)
class Logistic(OneByOne):
    Cs: Sequence[float] = tuple(powers(10, -2, 2))

    def settings(self) -> list[Setting]:
        return [{"C": C} for C in self.Cs]

    def margins(self, split: Split, fit: Fit, new: np.ndarray) -> np.ndarray:
        """scikit-learn's model, without the overhead that is most of its time on a small table."""
        X, y, weights = split.X[fit.train], split.y[fit.train], split.weights(fit) / len(fit.train)
        X, new = (np.pad(rows, [(0, 0), (0, 1)], constant_values=1) for rows in (X, new))
        targets = np.eye(y.max() + 1)[y].T
        is_penalised = np.arange(X.shape[1]) < X.shape[1] - 1  # The last column is the intercept's.

        def loss(flat: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
            coef = flat.reshape(len(targets), -1)
            scores, penalty = coef @ X.T, strength * is_penalised * coef
            scores -= scores.max(axis=0)
            scores -= np.log(np.exp(scores).sum(axis=0))
            value = np.vdot(penalty, coef) / 2 - np.vdot(targets * weights, scores)
            return value, ((np.exp(scores) - targets) * weights @ X + penalty).ravel()

        flat, found = np.zeros(len(targets) * X.shape[1]), []
        for C in self.Cs:
            # Two classes share one weight vector between them, which halves its penalty here.
            strength = (2 if len(targets) == 2 else 1) / (C * len(y))
            flat = fmin_l_bfgs_b(loss, flat, args=(strength,), pgtol=1e-4, maxiter=100)[0]
            found.append(new @ flat.reshape(len(targets), -1).T)
        return pair_margins(np.array(found))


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


@dataclass(frozen=True, kw_only=True, eq=False)
class _Trees(OneByOne):
    seed: int

    @abstractmethod
    def values(self, split: Split, fit: Fit, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
        """(settings, rows, outputs): the fitted targets, or for classes their log odds."""

    def margins(self, split: Split, fit: Fit, new: np.ndarray) -> np.ndarray:
        y = split.y[fit.train]
        if not split.metric.is_regression:
            return pair_margins(self.values(split, fit, np.eye(y.max() + 1)[y], new))
        # Trees stop at an absolute gain, so the unit matters.
        mean, unit = y.mean(), y.std() or 1.0
        values = self.values(split, fit, (y[:, None] - mean) / unit, new)
        return mean + unit * np.moveaxis(values, -1, 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest(_Trees):
    """A split tries the usual share of the features: their square root, or a regression's third."""

    splits = (2, 5, 10, 20, 40)

    def settings(self) -> list[Setting]:
        return [{"min_samples_split": size} for size in self.splits]

    def values(self, split: Split, fit: Fit, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
        width, regression = new.shape[1], split.metric.is_regression
        means = forest_means(
            split.X[fit.train],
            targets,
            split.weights(fit),
            new,
            max_features=math.ceil(width / 3) if regression else math.isqrt(width),
            min_samples_splits=self.splits,
            seed=self.seed,
        )
        return means if regression else np.log(means + 1e-300)


@dataclass(frozen=True, kw_only=True, eq=False)
class Boosting(_Trees):
    """A split tries 12 of the features, or twice their square root if that is more."""

    rounds = (10, 20, 40, 80, 160)

    def settings(self) -> list[Setting]:
        return [{"trees": count} for count in self.rounds]

    def values(self, split: Split, fit: Fit, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
        regression = split.metric.is_regression
        scores = boosted_scores(
            split.X[fit.train],
            targets if regression else targets[:, 1:],
            split.weights(fit),
            new,
            regression=regression,
            max_features=max(12, 2 * math.isqrt(new.shape[1])),
            rounds=self.rounds,
            seed=self.seed,
        )
        return scores if regression else np.pad(scores, [(0, 0), (0, 0), (1, 0)])

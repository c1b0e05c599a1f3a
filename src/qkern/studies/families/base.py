"""What a study asks of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qkern.data.columns import take_rows
from qkern.engines import Engine
from qkern.kernels import QuantumKernel
from qkern.models import QuantumSVC, QuantumSVR
from qkern.studies.metrics import Metric
from qkern.studies.splits import EPSILON, Fit, Fitted, Split

Setting = dict[str, Any]  # a row of the trials, without its scores


def powers(base: float, first: int, last: int, per_unit: int = 1) -> list[float]:
    return [float(base) ** (k / per_unit) for k in range(first * per_unit, last * per_unit + 1)]


def usual_Cs(regression: bool) -> list[float]:
    """Past a C of 1,000, a regression only fits noise, and slowly."""
    return powers(10, -1, 3 if regression else 5, per_unit=2)


class Preparation(NamedTuple):
    """The features that a model gets."""

    width: int
    standardized: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Family(ABC):
    """Settings that share their work, such as all the kernels of one circuit at every C.

    A family is scored on a split as one task. It is pickled for that, and so holds no rows. Its
    settings are numbered kernel by kernel, with `path_length` values of C for each.
    """

    preparation: Preparation | None  # None stands for the user's table as it is.
    labels: Setting = field(default_factory=dict)  # common to all its settings
    Cs: Sequence[float] = ()
    noisy: bool = False  # Sampled Gram matrices must be shifted to be positive semi-definite.
    #: A family races if leaving some of its settings out saves much time.
    races: ClassVar[bool] = False
    takes_measurements: ClassVar[bool] = False  # Its model takes those in place of any rows.

    @property
    def path_length(self) -> int:
        return len(self.Cs) or 1

    @abstractmethod
    def settings(self) -> list[Setting]: ...

    @abstractmethod
    def score(self, split: Split, wanted: np.ndarray) -> list[np.ndarray]:
        """For each of the split's fits, the (settings that it wants, its runs) scores.

        ``wanted`` is a mask of shape (settings, fits). Only a fit's training rows train it.
        """

    @abstractmethod
    def fit(self, setting: int, split: Split) -> Fitted:
        """The model that `score` scores, for a split of one fit."""

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        """The Gram matrices of all the split's rows for some kernels, if the model has any."""
        return iter(())

    def quantum_kernel(self, kernel: int) -> QuantumKernel | None:
        """The kernel at this position, if it is one circuit's and is known before any training."""
        return None

    def on_engine(self, engine: Engine | str) -> Family | None:
        """The same settings with its circuits on another engine, or None if it has none."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class SVMs(Family):
    """Support vector machines: some kernels, each at every C."""

    races = True

    @property
    def convex(self) -> bool:
        """Whether the matrices are positive semi-definite, after any shift."""
        return True

    def kernel_settings(self) -> list[Setting]:
        return [{}]

    @abstractmethod
    def machine(self, kernel: int, C: float, split: Split) -> Any:
        """The estimator of one setting, not yet fitted."""

    def settings(self) -> list[Setting]:
        return [kernel | {"C": C} for kernel in self.kernel_settings() for C in self.Cs]

    def score(self, split: Split, wanted: np.ndarray) -> list[np.ndarray]:
        wanted = wanted.reshape(-1, len(self.Cs), len(split.fits))
        needed = np.flatnonzero(wanted.any(axis=(1, 2)))
        grams = self.grams(split, needed.tolist())
        return split.score_svms(
            grams, self.Cs, wanted[needed], convex=self.convex, shift=self.noisy
        )

    def fit(self, setting: int, split: Split) -> Fitted:
        kernel, place = divmod(setting, len(self.Cs))
        return split.fitted([as_step(self.machine(kernel, self.Cs[place], split))])


@dataclass(frozen=True, kw_only=True, eq=False)
class OneByOne(Family):
    """A model that is trained anew for each fit, at all of its settings."""

    @abstractmethod
    def margins(self, split: Split, fit: Fit, new: Any) -> np.ndarray:
        """For some new rows, as `Metric` takes them: (pairs of classes, settings, rows)."""

    def score(self, split: Split, wanted: np.ndarray) -> list[np.ndarray]:
        return [
            self.score_fit(split, fit)[chosen] if chosen.any() else np.empty((0, len(fit.held_out)))
            for fit, chosen in zip(split.fits, wanted.T, strict=True)
        ]

    def score_fit(self, split: Split, fit: Fit) -> np.ndarray:
        return split.score(fit, self.margins(split, fit, take_rows(split.X, fit.new_rows)))


def svm(kernel: Any, C: float, metric: Metric, **options: Any) -> QuantumSVC | QuantumSVR:
    """The estimator that makes the fits of `Split.score_svms`."""
    if metric.is_regression:
        return QuantumSVR(kernel, C=C, epsilon=EPSILON, standardize=True, **options)
    return QuantumSVC(kernel, C=C, class_weight=metric.class_weight, **options)


def rbf_svm(gamma: float, C: float, metric: Metric) -> QuantumSVC | QuantumSVR:
    """The same with an RBF kernel, for features that have been measured already."""
    from sklearn.gaussian_process.kernels import RBF  # Its module is slow to import.

    return svm(RBF((2 * gamma) ** -0.5, length_scale_bounds="fixed"), C, metric)


def as_step(estimator: Any) -> tuple[str, Any]:
    """An estimator with the name that it has in a study's pipeline."""
    return {QuantumSVC: "svc", QuantumSVR: "svr"}.get(type(estimator), "model"), estimator

"""Kernels that learn from the labels, anew within each split's training rows."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
from scipy.optimize import fmin_l_bfgs_b, nnls

from qkern.alignment.align import align
from qkern.alignment.losses import centred, centred_alignment
from qkern.engines import Engine, Shots, resolve_engine
from qkern.engines.unentangled import Unentangled
from qkern.kernels import FidelityKernel, QuantumKernel
from qkern.kernels.base import checked_gram
from qkern.search.kernels import find_maps
from qkern.studies.families.base import SVMs, svm
from qkern.studies.families.own import with_engine
from qkern.studies.splits import Split

STEPS = 60  # of alignment
SUBSAMPLE = 48  # rows in each step
EVALUATIONS = 1000  # circuits in a search
_WEIGHED_ROWS = 300  # A mixture or a set of lengths is learnt on at most this many rows.


@dataclass(frozen=True, kw_only=True, eq=False)
class Trained(SVMs):
    seed: int
    engine: Engine | str = "auto"
    races = False

    @abstractmethod
    def train(self, X: np.ndarray, y: np.ndarray, engine: Engine | str) -> Any:
        """A kernel for these rows. ``y`` holds positions among the classes, or floats."""

    def learn(self, X: np.ndarray, y: np.ndarray) -> Any:
        """Training is simulated exactly, even where the kernel is then sampled."""
        exact = self.engine.engine if isinstance(self.engine, Shots) else self.engine
        kernel = self.train(X, y, exact)
        return with_engine(kernel, self.engine) or kernel

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        (fit,) = split.fits
        yield checked_gram(self.learn(split.X[fit.train], split.y[fit.train]), split.X, None)

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        (fit,) = split.fits
        return svm(self.learn(split.X[fit.train], split.y[fit.train]), C, split.metric)

    def score(self, split: Split, wanted: np.ndarray) -> list[np.ndarray]:
        scores = []
        for place, fit in enumerate(split.fits):
            if wanted[:, place].any():
                scores += super().score(replace(split, fits=[fit]), wanted[:, [place]])
            else:
                scores.append(np.empty((0, len(fit.held_out))))
        return scores

    def on_engine(self, engine: Engine | str) -> Self | None:
        return replace(self, engine=engine, noisy=not resolve_engine(engine).exact)

    def _sample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.random.default_rng(self.seed).permutation(len(X))[:_WEIGHED_ROWS]
        if y.dtype == float:
            return X[rows], y[rows]
        return X[rows], np.unique(y[rows], return_inverse=True)[1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Aligned(Trained):
    """Sahin et al.'s training on sub-samples, by the centred kernel-target alignment."""

    kernel: QuantumKernel

    def train(self, X: np.ndarray, y: np.ndarray, engine: Engine | str) -> Any:
        numeric = y.dtype == float
        size = min(len(X), SUBSAMPLE if numeric else max(SUBSAMPLE, 2 * (int(y.max()) + 1)))
        return align(
            with_engine(self.kernel, engine),
            X,
            y,
            subsample_size=size,
            steps=STEPS,
            loss="centred",
            numeric=numeric,
            class_weight=None if numeric else "balanced",
            random_state=self.seed,
            progress=False,
        ).kernel


@dataclass(frozen=True, kw_only=True, eq=False)
class Mixed(Trained):
    """The sum of some kernels, with the weights of Cortes et al.'s best centred alignment."""

    kernels: Sequence[QuantumKernel]

    def train(self, X: np.ndarray, y: np.ndarray, engine: Engine | str) -> Any:
        (X, y), kernels = self._sample(X, y), [with_engine(k, engine) for k in self.kernels]
        target = np.outer(y, y) if y.dtype == float else 1.0 * (y[:, None] == y)
        # Without the diagonal, which would reward a kernel for being near the identity.
        pairs = np.triu_indices(len(X), 1)
        *columns, wanted = (centred(K)[pairs] for K in (*(k(X) for k in kernels), target))
        triangle = np.asarray(np.linalg.qr(np.column_stack([*columns, wanted]), mode="r"))
        weights = nnls(triangle[:, :-1], triangle[:, -1])[0]
        if not weights.any():
            return kernels[0]
        shares = zip((weights / weights.sum()).tolist(), kernels, strict=True)
        return reduce(add, [share * kernel for share, kernel in shares if share > 0])


@dataclass(frozen=True, kw_only=True, eq=False)
class Searched(Trained):
    """The circuit that a search finds. Its twin comes from a search without entangling gates."""

    def train(self, X: np.ndarray, y: np.ndarray, engine: Engine | str) -> Any:
        edges: list[tuple[int, int]] | None = [] if isinstance(engine, Unentangled) else None
        rng = np.random.default_rng(self.seed)
        best, *_ = find_maps(X, y, y.dtype == float, EVALUATIONS, rng, edges=edges)
        return FidelityKernel(best.feature_map)


@dataclass(frozen=True, kw_only=True, eq=False)
class Lengths(Trained):
    """An RBF kernel with a length for each feature, trained by the same loss as `Aligned`."""

    def train(self, X: np.ndarray, y: np.ndarray, engine: Engine | str) -> Any:
        from sklearn.gaussian_process.kernels import RBF  # Its module is slow to import.

        X, y = self._sample(X, y)

        def loss(scales: np.ndarray) -> tuple[float, np.ndarray]:
            gram = RBF()(X * scales)
            value, on_gram = centred_alignment(gram, y, balanced=y.dtype != float)
            pull = on_gram * gram
            return value, 2 * scales * (np.vecdot(X.T, (pull @ X).T) - pull.sum(axis=1) @ X**2)

        start = np.full(X.shape[1], X.shape[1] ** -0.5)
        scales = fmin_l_bfgs_b(loss, start, maxiter=STEPS // 4)[0]
        return RBF(1 / np.abs(scales).clip(1e-6), "fixed")

    def on_engine(self, engine: Engine | str) -> None:
        return None

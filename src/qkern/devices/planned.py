"""Models that a device can measure within a budget, scored under that device's noise.

Each is a support vector machine with an RBF kernel on features that the device measures. Those are
either every qubit's X, Y and Z, or come from the fidelities to a few landmark rows. So a row costs
a fixed number of circuits, the Gram matrix needs no repair, and the model keeps what was measured.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.devices.noise import Calibrated, Noise
from qkern.engines import Engine
from qkern.engines.sampled.timing import Usage
from qkern.kernels import ClassicalGrams, FidelityKernel, ProjectedKernel
from qkern.models import Nystroem, ProjectedFeatures
from qkern.models.machine import predicting_on
from qkern.studies.contest.sampling import some_rows
from qkern.studies.families.base import Setting, rbf_svm
from qkern.studies.families.kernels import CircuitKernels, Outer
from qkern.studies.splits import Fitted, Split

_GAMMAS_ON_QUBITS = (1.0, 10.0)
_GAMMAS_ON_LANDMARKS = (0.5,)


@dataclass(frozen=True, kw_only=True)
class Spending:
    """One way to spend device time on a circuit."""

    rows: int  # measured for training
    shots: int
    landmarks: int | None  # None where each qubit is measured in three bases
    copies: int  # of the circuit, side by side on the chip
    noise: Noise
    usage: Usage  # of the training and the predictions together
    minutes: float  # the smallest of the study's budgets that it fits in


@dataclass(frozen=True, kw_only=True, eq=False)
class Planned(CircuitKernels):
    """One circuit, with each way of spending on it that a budget allows.

    Its ``outers`` are the kernels that those approach, given every row as a landmark and no noise.
    """

    spendings: Sequence[Spending]  # one for each of the outers
    seed: int

    @staticmethod
    def of(exact: CircuitKernels, spendings: Sequence[Spending], seed: int) -> Planned:
        n_qubits = exact.program.n_qubits
        variants = [
            (spending, Outer(n_qubits if spending.landmarks else 1, "distance", gamma=gamma))
            for spending in spendings
            for gamma in (_GAMMAS_ON_LANDMARKS if spending.landmarks else _GAMMAS_ON_QUBITS)
        ]
        own: dict[str, Any] = {"outers": [outer for _, outer in variants], "noisy": True}
        return Planned(**vars(exact) | own, spendings=[way for way, _ in variants], seed=seed)

    def kernel_settings(self) -> list[Setting]:
        return [
            {
                "landmarks": spending.landmarks or np.nan,
                "rows": spending.rows,
                "shots": spending.shots,
                "minutes": spending.minutes,
                "gamma": outer.gamma,
            }
            for spending, outer in zip(self.spendings, self.outers, strict=True)
        ]

    def score(self, split: Split, wanted: np.ndarray) -> list[np.ndarray]:
        wanted, parts = wanted.reshape(-1, len(self.Cs), len(split.fits)), []
        needed = np.flatnonzero(wanted.any(axis=(1, 2))).tolist()
        for rows, group in groupby(needed, key=lambda kernel: self.spendings[kernel].rows):
            own, kernels = self._with_rows(split, rows), list(group)
            parts.append(own.score_svms(self.grams(own, kernels), self.Cs, wanted[kernels]))
        return [np.vstack(of_fit) for of_fit in zip(*parts, strict=True)]

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        for spending, group in groupby(kernels, key=self.spendings.__getitem__):
            features = self._measuring(spending).fit(split.X[split.trained]).transform(split.X)
            classical = ClassicalGrams(features, features)
            for kernel in group:
                yield classical.gram("rbf", self.outers[kernel].gamma or 0.0)

    def fit(self, setting: int, split: Split) -> Fitted:
        """It is trained under the noise, and then predicts exactly."""
        kernel, place = divmod(setting, len(self.Cs))
        spending, gamma = self.spendings[kernel], self.outers[kernel].gamma or 0.0
        machine = rbf_svm(gamma, self.Cs[place], split.metric)
        steps = [("measure", self._measuring(spending)), ("model", machine)]
        fitted = self._with_rows(split, spending.rows).fitted(steps)
        return fitted._replace(model=measuring_on(fitted.model, "auto"))

    def on_engine(self, engine: Engine | str) -> CircuitKernels:
        return CircuitKernels(
            preparation=self.preparation,
            labels=self.labels,
            Cs=self.Cs,
            feature_map=self.feature_map,
            outers=self.outers,
        ).on_engine(engine)

    def _with_rows(self, split: Split, count: int) -> Split:
        """The same fits, each on no more rows than the device measures."""
        metric, fits = split.metric, []
        for fit in split.fits:
            labels = np.zeros(len(fit.train), int) if metric.is_regression else split.y[fit.train]
            rng, evenly = np.random.default_rng(self.seed), metric.class_weight is not None
            fits.append(fit._replace(train=fit.train[some_rows(labels, count, rng, evenly=evenly)]))
        return replace(split, fits=fits)

    def _measuring(self, spending: Spending) -> ProjectedFeatures | Nystroem:
        engine = Calibrated(spending.noise, spending.shots, self.seed)
        if spending.landmarks is None:
            return ProjectedFeatures(ProjectedKernel(clone(self.feature_map), engine=engine))
        kernel = FidelityKernel(clone(self.feature_map), engine=engine)
        return Nystroem(kernel, n_components=spending.landmarks, random_state=self.seed)


def measuring_on(model: Pipeline, engine: Engine | str) -> Pipeline:
    """A copy of a plan's fitted model, which measures on another engine."""
    step = predicting_on(model["measure"], engine)
    step.kernel = copy(step.kernel).set_params(engine=engine)
    return Pipeline(list(model.steps)).set_params(measure=step)

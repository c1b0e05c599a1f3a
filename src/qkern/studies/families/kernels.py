"""The projected kernels of one circuit, and estimates of what quantum kernels take to simulate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from qkern.circuits import FeatureMap, Program
from qkern.engines import Engine, estimate_seconds, resolve_engine
from qkern.engines.base import NoEstimateError
from qkern.kernels import FidelityKernel, ProjectedKernel, QuantumKernel, project
from qkern.studies.families.base import Family, Preparation, Setting, SVMs, svm
from qkern.studies.splits import Split


class Outer(NamedTuple):
    """One kernel on a circuit's states. Only the distance basis has a gamma."""

    subsystem_size: int
    basis: str
    alpha: str = "mean"
    gamma: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class CircuitKernels(SVMs):
    """They share the circuit's simulation, and each size of subsystem shares its overlaps."""

    preparation: Preparation
    feature_map: FeatureMap
    outers: Sequence[Outer]
    engine: Engine | str = "auto"

    @property
    def program(self) -> Program:
        return FidelityKernel(self.feature_map).program(self.preparation.width)

    def kernel_settings(self) -> list[Setting]:
        return [outer._asdict() | {"gamma": outer.gamma or np.nan} for outer in self.outers]

    def quantum_kernel(self, kernel: int) -> ProjectedKernel:
        given = {
            n: value for n, value in self.outers[kernel]._asdict().items() if value is not None
        }
        return ProjectedKernel(clone(self.feature_map), engine=self.engine, **given)

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        embedding = FidelityKernel(self.feature_map, engine=self.engine).embed(split.X)
        for size, outers in groupby((self.outers[k] for k in kernels), lambda outer: outer[0]):
            (projection,) = project(embedding, None, [size])
            for _, basis, alpha, gamma in outers:
                gram = projection.gram(basis, alpha, gamma or 0.0)
                if basis == "inner":
                    gram /= gram.diagonal()[split.trained].mean()
                yield gram

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        rescale = self.outers[kernel].basis == "inner"
        return svm(self.quantum_kernel(kernel), C, split.metric, rescale=rescale)

    def on_engine(self, engine: Engine | str) -> CircuitKernels:
        return replace(self, engine=engine, noisy=not resolve_engine(engine).exact)


def gram_seconds(kernel: QuantumKernel, X: np.ndarray) -> float:
    """About how long ``kernel(X)`` takes on one core."""
    program, weights = kernel.program(X.shape[1]), kernel.weight_vector(X.shape[1])
    size = kernel.measured_qubits(program.n_qubits)
    try:
        return estimate_seconds(kernel.engine, program, X, weights, size)
    except NoEstimateError:  # Shots and the user's own engines give none.
        return estimate_seconds("auto", program, X, weights, size)


def simulation_seconds(family: Family, n_rows: int) -> float:
    """The same for all the quantum kernels of a family."""
    if family.preparation is None:
        return 0.0
    width, by_size = family.preparation.width, {}
    for position in range(len(family.settings()) // family.path_length):
        if kernel := family.quantum_kernel(position):
            by_size[kernel.measured_qubits(kernel.program(width).n_qubits)] = kernel
    X = np.random.default_rng(0).normal(size=(n_rows, width))
    return sum(gram_seconds(kernel, X) for kernel in by_size.values())

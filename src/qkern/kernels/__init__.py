"""Gram matrices, from an engine's answers or from the data alone."""

from qkern.kernels.base import Kernel, as_rows
from qkern.kernels.classical import CLASSICAL_KERNELS, ClassicalGrams, ClassicalKernel
from qkern.kernels.expectation import ExpectationKernel
from qkern.kernels.projections import ALPHAS, BASES, project
from qkern.kernels.quantum import FidelityKernel, ProjectedKernel, QuantumKernel
from qkern.kernels.repair import GramRepair

__all__ = [
    "ALPHAS",
    "BASES",
    "CLASSICAL_KERNELS",
    "ClassicalGrams",
    "ClassicalKernel",
    "ExpectationKernel",
    "FidelityKernel",
    "GramRepair",
    "Kernel",
    "ProjectedKernel",
    "QuantumKernel",
    "as_rows",
    "project",
]

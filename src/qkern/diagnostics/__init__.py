"""Functions of Gram matrices."""

from qkern.diagnostics.geometry import (
    ClassicalReferences,
    GeometricDifference,
    geometric_difference,
    relabel,
)
from qkern.diagnostics.nearest import NearestKernel, nearest_classical_kernel
from qkern.diagnostics.spectrum import approximate_dimension, model_complexity

__all__ = [
    "ClassicalReferences",
    "GeometricDifference",
    "NearestKernel",
    "approximate_dimension",
    "geometric_difference",
    "model_complexity",
    "nearest_classical_kernel",
    "relabel",
]

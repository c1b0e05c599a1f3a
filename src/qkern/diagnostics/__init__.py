"""Functions of Gram matrices."""

from qkern.diagnostics.geometry import (
    ClassicalReferences,
    GeometricDifference,
    geometric_difference,
    relabel,
)
from qkern.diagnostics.nearest import ClassicalFamily, NearestKernel
from qkern.diagnostics.spectrum import approximate_dimension, eigenvalues, model_complexity
from qkern.diagnostics.spread import Concentration, concentration

__all__ = [
    "ClassicalFamily",
    "ClassicalReferences",
    "Concentration",
    "GeometricDifference",
    "NearestKernel",
    "approximate_dimension",
    "concentration",
    "eigenvalues",
    "geometric_difference",
    "model_complexity",
    "relabel",
]

"""scikit-learn estimators, and the model file."""

from qkern.models.storage import load, save
from qkern.models.svc import QuantumSVC

__all__ = ["QuantumSVC", "load", "save"]

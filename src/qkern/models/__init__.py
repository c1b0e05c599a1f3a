"""scikit-learn estimators, and the model file."""

from qkern.models.aligned import AlignedSVC
from qkern.models.features import Nystroem, ProjectedFeatures
from qkern.models.pegasos import PegasosSVC
from qkern.models.storage import load, save
from qkern.models.svc import QuantumSVC

__all__ = [
    "AlignedSVC",
    "Nystroem",
    "PegasosSVC",
    "ProjectedFeatures",
    "QuantumSVC",
    "load",
    "save",
]

"""scikit-learn estimators, and the model file."""

from qkern.models.aligned import AlignedSVC
from qkern.models.features import Nystroem, ProjectedFeatures
from qkern.models.gram import GramTransformer
from qkern.models.pegasos import PegasosSVC
from qkern.models.storage import load, save
from qkern.models.svc import QuantumSVC
from qkern.models.svr import QuantumSVR

__all__ = [
    "AlignedSVC",
    "GramTransformer",
    "Nystroem",
    "PegasosSVC",
    "ProjectedFeatures",
    "QuantumSVC",
    "QuantumSVR",
    "load",
    "save",
]

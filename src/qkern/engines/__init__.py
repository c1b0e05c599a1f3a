"""How programs are computed."""

from qkern.engines.base import Embedding, Engine, Explanation, Mixture
from qkern.engines.choice import estimate_seconds, resolve_engine
from qkern.engines.lightcone import LightCone
from qkern.engines.mps import MPS
from qkern.engines.sampled import QiskitEstimator, QiskitSampler, Shots, count_bases
from qkern.engines.statevector import Statevector

__all__ = [
    "MPS",
    "Embedding",
    "Engine",
    "Explanation",
    "LightCone",
    "Mixture",
    "QiskitEstimator",
    "QiskitSampler",
    "Shots",
    "Statevector",
    "count_bases",
    "estimate_seconds",
    "resolve_engine",
]

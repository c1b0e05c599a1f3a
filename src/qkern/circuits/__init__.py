"""What is computed: feature maps and ansaetze, assembled into programs."""

from qkern.circuits.ansaetze import (
    Ansatz,
    Bandwidths,
    EfficientSU2,
    GraphState,
    Interleaved,
    RealAmplitudes,
)
from qkern.circuits.assembly import as_feature_map, assemble, neutral_weights
from qkern.circuits.feature_maps import IQP, ZZ, Covariant, FeatureMap, HamiltonianEvolution
from qkern.circuits.gates import GATES
from qkern.circuits.imported import ImportedMap
from qkern.circuits.program import Gate, Instruction, Program

__all__ = [
    "GATES",
    "IQP",
    "ZZ",
    "Ansatz",
    "Bandwidths",
    "Covariant",
    "EfficientSU2",
    "FeatureMap",
    "Gate",
    "GraphState",
    "HamiltonianEvolution",
    "ImportedMap",
    "Instruction",
    "Interleaved",
    "Program",
    "RealAmplitudes",
    "as_feature_map",
    "assemble",
    "neutral_weights",
]

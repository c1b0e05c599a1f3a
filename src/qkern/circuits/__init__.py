"""What is computed: feature maps and ansaetze, assembled into programs."""

from qkern.circuits.ansaetze import (
    Ansatz,
    Bandwidths,
    EfficientSU2,
    GraphState,
    Interleaved,
    RealAmplitudes,
)
from qkern.circuits.assembly import assemble
from qkern.circuits.feature_maps import IQP, ZZ, Covariant, FeatureMap, HamiltonianEvolution
from qkern.circuits.gates import GATES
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
    "Instruction",
    "Interleaved",
    "Program",
    "RealAmplitudes",
    "assemble",
]

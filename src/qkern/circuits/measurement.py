"""The rotations before a measurement in a product of X, Y and Z bases."""

from functools import cache
from math import pi

import numpy as np

from qkern.circuits.expressions import symbols
from qkern.circuits.program import Gate, Program

_ANGLES = np.array([[0, 0], [0, -pi / 2], [-pi / 2, -pi / 2], [0, 0]])  # for I, X, Y and Z


@cache
def basis_change(n_qubits: int) -> Program:
    """One program for every basis, whose features are `basis_angles`."""
    angles = iter(symbols("feature", 2 * n_qubits))
    gates = [Gate(name, (q,), next(angles)) for q in range(n_qubits) for name in ("rz", "ry")]
    return Program.of(gates, n_qubits)


def basis_angles(bases: np.ndarray) -> np.ndarray:
    """A row of features for each basis, given its letters as 0, 1, 2, 3 for I, X, Y, Z."""
    return _ANGLES[bases].reshape(len(bases), -1)

"""The gate table.

Up to a global phase, every gate here is ``I + (exp(i a) - 1) P``: it turns the range of a
projector ``P`` by an angle ``a``, and leaves the rest alone. An engine needs nothing else.
"""

from dataclasses import dataclass
from math import pi

import numpy as np


@dataclass(frozen=True, eq=False)
class GateType:
    """A projector, whose least significant bit is the gate's first qubit, and any fixed angle."""

    projector: np.ndarray
    angle: float | None = None

    @property
    def n_qubits(self) -> int:
        return len(self.projector).bit_length() - 1


def _minus(involution: np.ndarray) -> np.ndarray:
    """The projector on the -1 eigenspace of ``G``. Turning it by ``a`` is exp(-i a G / 2)."""
    return (np.eye(len(involution)) - involution).astype(complex) / 2


_X = np.array([[0, 1], [1, 0]])
_Y = np.array([[0, -1j], [1j, 0]])
_Z = np.array([[1, 0], [0, -1]])
_SWAP = np.eye(4)[[0, 2, 1, 3]]

#: Names and conventions are Qiskit's, but for ``exchange(a) = exp(-i a (XX + YY + ZZ) / 4)``.
GATES = {
    "h": GateType(_minus((_X + _Z) / np.sqrt(2)), pi),
    "x": GateType(_minus(_X), pi),
    "y": GateType(_minus(_Y), pi),
    "z": GateType(_minus(_Z), pi),
    "rx": GateType(_minus(_X)),
    "ry": GateType(_minus(_Y)),
    "rz": GateType(_minus(_Z)),
    "cx": GateType(np.kron(_minus(_X), _minus(_Z)), pi),
    "cz": GateType(np.kron(_minus(_Z), _minus(_Z)), pi),
    "swap": GateType(_minus(_SWAP), pi),
    "rxx": GateType(_minus(np.kron(_X, _X))),
    "ryy": GateType(_minus(np.kron(_Y, _Y))),
    "rzz": GateType(_minus(np.kron(_Z, _Z))),
    "exchange": GateType(_minus(_SWAP)),
}

"""Where a backward pass starts: a loss's derivative in the states.

For a loss ``sum_ij W_ij sum_S Tr(rho_S(i) rho_S(j))``, and ``coupling = W + W^T``, the derivative
in state i is ``sum_S (sum_j coupling_ij rho_S(j)) |psi_i>``. A small subsystem forms its density
matrices. A large one, and so the fidelity kernel, goes through the overlaps of its branches.
"""

import numpy as np

from qkern.engines.statevector.subsystems import subsets


def add_cotangents(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, coupling: np.ndarray, size: int
) -> None:
    """Add the ``right`` states' share in the ``left`` ones' derivatives."""
    n_qubits = left.shape[2].bit_length() - 1
    for views in zip(*(subsets(states, size) for states in (left, right, out)), strict=True):
        # (branches, rows, amplitudes)
        a, b = (_complex(v, len(s), size) for v, s in zip(views, (left, right), strict=False))
        if _forms_densities(n_qubits, size):
            densities = b.conj().transpose(1, 2, 0) @ b.transpose(1, 0, 2)  # each transposed
            mixed = (coupling @ densities.reshape(len(right), -1)).reshape(-1, *densities.shape[1:])
            image = (a.transpose(1, 0, 2) @ mixed).transpose(1, 0, 2)
        else:
            vectors = b.reshape(-1, 1 << size)
            overlaps = (a @ vectors.conj().T).reshape(len(a), len(left), len(b), len(right))
            overlaps *= coupling[:, None]
            image = overlaps.reshape(len(a), len(left), -1) @ vectors
        target = views[2]
        target += np.stack([image.real, image.imag], axis=2).reshape(target.shape)


def cotangent_bytes(n_qubits: int, size: int, rows: int) -> int:
    """The memory that `add_cotangents` takes for each of so many rows."""
    matrices = 4**size if _forms_densities(n_qubits, size) else rows * 4 ** (n_qubits - size)
    return 32 * matrices + (96 << n_qubits)


def _forms_densities(n_qubits: int, size: int) -> bool:
    return 3 * size <= 2 * n_qubits


def _complex(view: np.ndarray, rows: int, size: int) -> np.ndarray:
    parts = view.reshape(-1, rows, 2, 1 << size)
    return parts[:, :, 0] + 1j * parts[:, :, 1]

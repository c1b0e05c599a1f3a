"""Where a backward pass starts: a loss's derivative in the states.

For a loss ``sum_ij W_ij sum_S Tr(rho_S(i) rho_S(j))``, and ``coupling = W + W^T``, the derivative
in state i is ``sum_S (sum_j coupling_ij rho_S(j)) |psi_i>``. A small subsystem forms its density
matrices. A large one, and so the fidelity kernel, goes through the overlaps of its branches.
"""

import numpy as np

from qkern.compiled import entry
from qkern.engines.paulis import pauli_letters
from qkern.engines.statevector.subsystems import subsets

_ROWS_AT_ONCE = 32


def add_cotangents(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, coupling: np.ndarray, size: int
) -> None:
    """Add the ``right`` states' share in the ``left`` ones' derivatives."""
    n_qubits = left.shape[2].bit_length() - 1
    for views in zip(*(subsets(states, size) for states in (left, right, out)), strict=True):
        # (branches, rows, amplitudes)
        a, b = (_complex(v, len(s), size) for v, s in zip(views, (left, right), strict=False))
        if _forms_densities(n_qubits, size):
            # Each of these density matrices is transposed.
            densities = b.conj().transpose(1, 2, 0) @ b.transpose(1, 0, 2)
            mixed = (coupling @ densities.reshape(len(right), -1)).reshape(-1, *densities.shape[1:])
            image = (a.transpose(1, 0, 2) @ mixed).transpose(1, 0, 2)
        else:
            vectors = b.reshape(-1, 1 << size)
            overlaps = (a @ vectors.conj().T).reshape(len(a), len(left), len(b), len(right))
            overlaps *= coupling[:, None]
            image = overlaps.reshape(len(a), len(left), -1) @ vectors
        target = views[2]
        target += np.stack([image.real, image.imag], axis=2).reshape(target.shape)


def add_purity_cotangents(
    out: np.ndarray, states: np.ndarray, gradient: np.ndarray, size: int
) -> None:
    """Add the share of a gradient on the purities, in which each state couples only to itself."""
    for start in range(0, len(states), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        add_cotangents(out[rows], states[rows], states[rows], np.diag(2 * gradient[rows]), size)


def pauli_cotangents(
    states: np.ndarray, paulis: tuple[str, ...], gradient: np.ndarray
) -> np.ndarray:
    """``sum_p gradient[row, p] P_p |psi_row>``, for a gradient on the strings' expectations."""
    n_qubits = states.shape[2].bit_length() - 1
    letters, bits = pauli_letters(paulis, n_qubits), 1 << np.arange(n_qubits)
    x, z = (letters == 1) | (letters == 2), letters >= 2
    factors = np.multiply(gradient, 1j ** (x & z).sum(axis=1), order="C")
    out = np.zeros(states.shape)
    _add_images(states, x @ bits, z @ bits, factors, out)
    return out


@entry
def _add_images(
    states: np.ndarray, x: np.ndarray, z: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> None:
    """Add ``factors[row, p] X^x[p] Z^z[p] |psi_row>``, for the bit masks x and z of each string."""
    signs = np.ones(states.shape[2])
    for p in range(len(x)):
        size = 1
        while size < len(signs):
            for k in range(size):
                signs[size + k] = -signs[k] if z[p] & size else signs[k]
            size *= 2
        for row in range(len(states)):
            for k in range(len(signs)):
                image = factors[row, p] * complex(states[row, 0, k], states[row, 1, k])
                out[row, 0, k ^ x[p]] += signs[k] * image.real
                out[row, 1, k ^ x[p]] += signs[k] * image.imag


def cotangent_bytes(n_qubits: int, size: int, rows: int) -> int:
    """The memory that `add_cotangents` takes for each of so many rows."""
    matrices = 4**size if _forms_densities(n_qubits, size) else rows * 4 ** (n_qubits - size)
    return 32 * matrices + (96 << n_qubits)


def _forms_densities(n_qubits: int, size: int) -> bool:
    return 3 * size <= 2 * n_qubits


def _complex(view: np.ndarray, rows: int, size: int) -> np.ndarray:
    parts = view.reshape(-1, rows, 2, 1 << size)
    return parts[:, :, 0] + 1j * parts[:, :, 1]

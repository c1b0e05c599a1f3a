"""Fidelities between states, by BLAS.

For states ``A + iB`` and ``A' + iB'``, three real products do the work of a complex one's four:

    Re <psi|psi'> = (A + B)(A' + B')^T - A B'^T - B A'^T,      Im <psi|psi'> = A B'^T - B A'^T.

Among one set of states the first is symmetric, and the last is the transpose of the second.
"""

import numpy as np

from qkern.compiled import entry

_ROWS = 768  # at most at a time, so that the products are in the cache when they are combined
_PATCH = 32


def fidelities(left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
    """``|<left|right>|^2`` for all pairs of states, each of shape (2, dimension)."""
    symmetric = right is None
    sums = left[:, 0] + left[:, 1]
    right, right_sums = (left, sums) if right is None else (right, right[:, 0] + right[:, 1])
    out = np.empty((len(left), len(right)))
    for i in range(0, len(left), _ROWS):
        for j in range(i if symmetric else 0, len(right), _ROWS):
            rows, columns = slice(i, i + _ROWS), slice(j, j + _ROWS)
            both = sums[rows] @ right_sums[columns].T
            cross = left[rows, 0] @ right[columns, 1].T
            reverse = cross if symmetric and i == j else right[columns, 0] @ left[rows, 1].T
            _combine(both, cross, reverse, out, i, j, symmetric)
    return out


@entry
def _combine(
    both: np.ndarray,
    cross: np.ndarray,
    reverse: np.ndarray,
    out: np.ndarray,
    top: int,
    left: int,
    symmetric: bool,
) -> None:
    """Write ``Re^2 + Im^2`` at ``out[top:, left:]``, in patches, as ``reverse`` is transposed."""
    height, width = both.shape
    for start in range(0, width, _PATCH):
        stop = min(start + _PATCH, width)
        rows = stop if symmetric and top == left else height
        for i in range(rows):
            row = out[top + i, left:]
            for j in range(np.uint64(start), np.uint64(stop)):
                real = both[i, j] - cross[i, j] - reverse[j, i]
                imaginary = cross[i, j] - reverse[j, i]
                row[j] = real * real + imaginary * imaginary
        if symmetric:
            for j in range(start, stop):
                row, column = out[left + j, top:], out[top:, left + j]
                for i in range(rows):
                    row[i] = column[i]

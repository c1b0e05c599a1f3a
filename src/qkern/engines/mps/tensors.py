"""Operations on one small tensor for each row. Tiny ones are compiled, and larger ones use BLAS."""

import math
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner

_TINY_PRODUCT = 512  # multiplications
_TINY_SIDE = 24


class Factors(NamedTuple):
    """``vectors[k]`` is the sum over r of ``coef[r, k] basis[r]``, but for an ``error`` in norm."""

    basis: np.ndarray  # (rows, rank, length): orthonormal, or zero past a row's own rank
    coef: np.ndarray  # (rows, rank, count)
    error: np.ndarray  # (rows,)


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """``a @ b``, for stacks of complex matrices."""
    if a.shape[1] * a.shape[2] * b.shape[2] > _TINY_PRODUCT:
        return a @ b
    return _product(np.ascontiguousarray(a), np.ascontiguousarray(b))


def factor(vectors: np.ndarray, tolerance: float, most: float) -> Factors:
    """The fewest basis vectors, and at ``most`` so many, for (rows, count, length) vectors."""
    if min(vectors.shape[1:]) <= _TINY_SIDE:
        basis, coef, error, rank = _orthogonalise(np.array(vectors, order="C"), tolerance)
        if rank <= most:
            return Factors(basis[:, :rank], coef[:, :rank], error)
    left, values, right = np.linalg.svd(vectors, full_matrices=False)
    tails = np.sqrt(np.cumsum(values[:, ::-1] ** 2, axis=1))[:, ::-1]
    rank = int(min(most, max(1, (tails > tolerance).sum(axis=1).max())))
    kept = values[:, :rank] / np.linalg.norm(values[:, :rank], axis=1, keepdims=True)
    error = np.linalg.norm(values[:, rank:], axis=1)
    return Factors(right[:, :rank], left[:, :, :rank].mT * kept[..., None], error)


@entry
def turn(tensors: np.ndarray, projector: np.ndarray, angles: np.ndarray) -> None:
    """Apply ``I + (exp(i a) - 1) P`` in place, to the third axis of (rows, left, d, right)."""
    rows, left, size, right = tensors.shape
    image = np.empty(size, np.complex128)
    for row in range(rows):
        change = complex(math.cos(angles[row]) - 1, math.sin(angles[row]))
        for a in range(left):
            for b in range(right):
                for s in range(size):
                    total = 0j
                    for t in range(size):
                        total += projector[s, t] * tensors[row, a, t, b]
                    image[s] = total
                for s in range(size):
                    tensors[row, a, s, b] += change * image[s]


@entry
def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    out = np.empty((len(a), a.shape[1], b.shape[2]), np.complex128)
    for row in range(len(a)):
        for i in range(a.shape[1]):
            for j in range(b.shape[2]):
                total = 0j
                for k in range(a.shape[2]):
                    total += a[row, i, k] * b[row, k, j]
                out[row, i, j] = total
    return out


@inner
def _remove(vector: np.ndarray, unit: np.ndarray) -> complex:
    """Take a vector's part along a unit vector out of it, and return the coefficient."""
    along = 0j
    for k in range(len(unit)):
        along += unit[k].conjugate() * vector[k]
    for k in range(len(unit)):
        vector[k] -= along * unit[k]
    return along


@inner
def _square(vector: np.ndarray) -> float:
    total = 0.0
    for k in range(len(vector)):
        total += vector[k].real ** 2 + vector[k].imag ** 2
    return total


@entry
def _orthogonalise(
    vectors: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Gram-Schmidt on the longest vector left, until all that is left is within the tolerance.

    It finds about the rank that singular values would, in a tenth of LAPACK's time at these sizes.
    """
    rows, count, length = vectors.shape
    full, highest = min(count, length), 1
    basis = np.zeros((rows, full, length), np.complex128)
    coef, error = np.zeros((rows, full, count), np.complex128), np.zeros(rows)
    for row in range(rows):
        for rank in range(full):
            longest, best, left = 0, 0.0, 0.0
            for k in range(count):
                square = _square(vectors[row, k])
                left += square
                if square > best:
                    longest, best = k, square
            if left <= tolerance**2:
                error[row] = math.sqrt(left)
                break
            unit, highest = basis[row, rank], max(highest, rank + 1)
            for k in range(length):
                unit[k] = vectors[row, longest, k]
            for earlier in range(rank):  # again, since a short remainder has lost its right angles
                _remove(unit, basis[row, earlier])
            scale = 1 / math.sqrt(_square(unit))
            for k in range(length):
                unit[k] *= scale
            for k in range(count):
                coef[row, rank, k] = _remove(vectors[row, k], unit)
    return basis, coef, error, highest

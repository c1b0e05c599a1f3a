"""A model's weighted sums over its own rows, ``sum_j coef_j k(x, y_j)``, for many new rows x.

A kernel that is linear in the state, or in some features of it, lets the sum move inside. The
model's rows then fold into one operator or one vector, and a new row costs the same however many
they are.
"""

from collections.abc import Callable, Iterable

import numpy as np
from sklearn.utils import gen_batches

from qkern.circuits.fingerprints import is_built_in
from qkern.compiled import in_threads, one_blas_thread
from qkern.engines import Embedding

#: A function from new rows to their sums, which have the shape (rows, outputs).
Sums = Callable[[Embedding], np.ndarray]

_MOST_EXTRA_BYTES = 200e6  # for all operators but the first, which the engine's memory covers
_FEATURES_AT_ONCE = 2**24
_ENTRIES_IN_CACHE = 2**19  # of a Gram matrix
_MOST_CACHED_QUBITS = 10  # Past this, computing an entry takes far longer than storing it.


def through_operators(support: Embedding, coef: np.ndarray, n_rows: int) -> Sums | None:
    """Sums of fidelities, from an operator for each output. None if that would not save time."""
    # For each amplitude, an operator takes 2 x 2^n products a row, and a fidelity takes 3 a pair.
    folded = 2 * 2**support.n_qubits * coef.shape[1] * (len(support) + n_rows)
    if folded >= 3 * len(support) * n_rows:
        return None
    if 8 * 4**support.n_qubits * (coef.shape[1] - 1) > _MOST_EXTRA_BYTES:
        return None
    mixtures = []
    for column in coef.T:
        if (mixture := support.mixture(column)) is None:
            return None
        mixtures.append(mixture)
    return lambda rows: np.column_stack([mixture.overlaps(rows) for mixture in mixtures])


def through_features(
    features: Callable[[Embedding], np.ndarray], width: int, support: Embedding, coef: np.ndarray
) -> Sums:
    """Sums of inner products of ``width`` features, from a vector for each output."""
    size = max(1, _FEATURES_AT_ONCE // width)

    def parts(rows: Embedding) -> Iterable[Embedding]:
        return [rows] if len(rows) <= size else rows.split(size)

    vectors = np.zeros((width, coef.shape[1]))
    for batch, part in zip(gen_batches(len(support), size), parts(support), strict=True):
        vectors += features(part).T @ coef[batch]
    return lambda rows: np.vstack([features(part) @ vectors for part in parts(rows)])


def through_entries(
    gram: Callable[[Embedding, Embedding], np.ndarray], support: Embedding, coef: np.ndarray
) -> Sums:
    """Sums of any kernel, from strips of its Gram matrix that never leave the cache."""
    size = max(64, _ENTRIES_IN_CACHE // len(support))

    def sums(rows: Embedding) -> np.ndarray:
        # An engine of the user's own may not be safe to call from several threads.
        if len(rows) <= 2 * size or rows.n_qubits > _MOST_CACHED_QUBITS or not is_built_in(rows):
            return gram(rows, support) @ coef
        strips, out = dict(enumerate(rows.split(size))), np.empty((len(rows), coef.shape[1]))

        def work(first: int, stop: int) -> None:
            for number in range(first, stop):
                out[number * size : (number + 1) * size] = gram(strips.pop(number), support) @ coef

        with one_blas_thread():
            work(0, 1)  # alone, so that the threads find the support's states computed
            steps = len(rows) * len(support)
            in_threads(lambda first, stop: work(first + 1, stop + 1), len(strips), steps)
        return out

    return sums

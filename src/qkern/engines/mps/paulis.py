"""Expectations of Pauli strings, in one sweep along a chain.

The sweep carries a matrix for each *prefix*: the part of some strings that lies left of the site.
A prefix with one more letter ends a string there, since what lies to the right is an isometry.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkern.engines.mps.simulation import Chain
from qkern.engines.mps.tensors import product
from qkern.engines.paulis import PAULI_MATRICES, pauli_scales

_COLUMNS = 1024  # enough features to be worth a matrix product


class _Move(NamedTuple):
    """The prefixes after a site: those ``kept`` as they are, then the ``extended`` by X, Y, Z."""

    kept: np.ndarray | slice
    extended: np.ndarray


def feature_runs(chain: Chain, size: int) -> Iterator[np.ndarray]:
    """Runs of columns whose inner products add up to the subsystem overlaps, as `pauli_basis`'s."""
    n, weights, moves, scales = len(chain.sites), np.zeros(1, int), [], []
    shares = pauli_scales(n, size)
    for _ in range(n):
        scales.append(shares[weights + 1])
        moves.append(_Move(slice(None), np.flatnonzero(weights + 1 < size)))
        weights = np.concatenate([weights, np.tile(weights[moves[-1].extended] + 1, 3)])
    waiting = [np.full((len(chain), 1), shares[0])]
    for values, scale in zip(_sweep(chain, moves), scales, strict=True):
        if sum(part.shape[1] for part in waiting) >= _COLUMNS:
            yield np.hstack(waiting)
            waiting = []
        waiting.append((values * scale[:, None]).reshape(len(chain), -1))
    yield np.hstack(waiting)


@lru_cache(maxsize=4)
def usual_order(n_qubits: int, size: int) -> np.ndarray:
    """The columns of `feature_runs` in the order of `pauli_basis`, with no string spelled."""
    # A prefix holds its weight, then its places, then its letters.
    prefixes = np.zeros((1, 1 + 2 * size), np.int16)
    columns = [prefixes]
    for place in reversed(range(n_qubits)):  # A string starts at the last site.
        longer = np.roll(prefixes, 1, axis=1)[None].repeat(3, axis=0)
        longer[..., 0], longer[..., 1] = prefixes[:, 0] + 1, place
        longer[..., 1 + size] = np.arange(3)[:, None]
        columns.append(longer.swapaxes(0, 1).reshape(-1, 1 + 2 * size))
        prefixes = np.vstack([prefixes, *longer[:, prefixes[:, 0] + 1 < size]])
    return np.lexsort(np.vstack(columns).T[::-1])


def expectations(chain: Chain, letters: np.ndarray) -> np.ndarray:
    """The expectations, (rows, strings), of strings whose letters are (strings, qubits)."""
    is_letter = letters > 0
    last = np.where(
        is_letter.any(axis=1), letters.shape[1] - 1 - is_letter[:, ::-1].argmax(axis=1), -1
    )
    prefix, moves, endings = np.zeros(len(letters), int), [], []
    for site, column in enumerate(letters.T.astype(int)):
        ends = last == site
        idle = (last > site) & (column == 0)
        grows = (last > site) & (column > 0)
        endings.append((np.flatnonzero(ends), prefix[ends], column[ends] - 1))
        kept, prefix[idle] = np.unique(prefix[idle], return_inverse=True)
        extended, position = np.unique(prefix[grows], return_inverse=True)
        prefix[grows] = len(kept) + (column[grows] - 1) * len(extended) + position
        moves.append(_Move(kept, extended))
    out = np.ones((len(chain), len(letters)))
    sweep = _sweep(chain, moves[: last.max(initial=-1) + 1])
    for values, (strings, prefixes, final) in zip(sweep, endings, strict=False):
        out[:, strings] = values[:, prefixes, final]
    return out


def _sweep(chain: Chain, moves: Iterable[_Move]) -> Iterator[np.ndarray]:
    """At each site, the expectations (rows, prefixes, 3) of each prefix followed by X, Y and Z."""
    rows = len(chain)
    carried = np.ones((rows, 1, 1, 1), complex)  # (rows, bra's bond, prefixes, ket's bond)
    for site, (kept, extended) in zip(chain.sites, moves, strict=False):
        left = site.shape[1]
        flat = site.reshape(rows, 2 * left, -1)
        # ends[a, b, p] is the sum of conj(A[a, s, c]) P[s, t] A[b, t, c]
        squares = product(flat.conj(), flat.mT).reshape(rows, left, 2, left, 2)
        ends = squares.transpose(0, 1, 3, 2, 4).reshape(-1, 4) @ PAULI_MATRICES.reshape(3, 4).T
        by_prefix = carried.transpose(0, 2, 1, 3).reshape(rows, -1, left * left)
        yield product(by_prefix, ends.reshape(rows, -1, 3)).real
        parts = [_through(carried[:, :, kept], site, site)]
        if len(extended):
            turned = np.einsum("pst,ratb->prasb", PAULI_MATRICES, site)
            parts += [_through(carried[:, :, extended], site, ket) for ket in turned]
        carried = np.concatenate(parts, axis=2)


def _through(carried: np.ndarray, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """Carry all prefixes over a site, in products that each take them all at once."""
    (rows, left, count, _), right = carried.shape, bra.shape[3]
    stacked, out = carried.reshape(rows, left * count, left), 0
    for s in range(2):
        half = product(stacked, ket[:, :, s]).reshape(rows, left, count * right)
        out = out + product(bra[:, :, s].conj().mT, half)
    return np.reshape(out, (rows, right, count, right))

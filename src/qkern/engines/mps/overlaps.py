"""Fidelities between chains. Each pair carries a matrix E along them: E <- sum_s A_s^+ E B_s.

At small bonds that is far too little work for a call to BLAS, so compiled code carries `LANES`
pairs side by side. At large bonds each step is two matrix products.
"""

from functools import partial

import numpy as np

from qkern.compiled import entry, in_threads, inlined, inner, one_blas_thread
from qkern.compiled.lanes import LANES, Complex, get, if_less, lane, put, spread
from qkern.engines.mps.simulation import Chain

_MOST_LANED_BOND = 12
_BLAS_ENTRIES = 2**16
_FLUSH_EVERY = 16  # sites
_NEGLIGIBLE = 1e-145  # an amplitude under which subnormal numbers would slow everything down


def fidelities(left: Chain, right: Chain | None = None) -> np.ndarray:
    symmetric, right = right is None, left if right is None else right
    out, bonds = np.zeros((len(left), len(right))), np.maximum(left.bonds, right.bonds)
    steps = 16.0 * out.size * float((bonds**3).sum()) / (1 + symmetric)
    if bonds.max() <= _MOST_LANED_BOND:
        bras = _packed(left.padded(bonds))
        kets = bras if symmetric else _packed(right.padded(bonds))
        work = partial(_in_lanes, bras, kets, bonds, symmetric, out)
        in_threads(work, len(kets), steps / 4)
    else:
        size = max(1, int(np.sqrt(_BLAS_ENTRIES) / bonds.max()))
        with one_blas_thread(len(left) > size):
            work = partial(_by_blas, left, right, size, symmetric, out)
            in_threads(work, -(-len(left) // size), steps)
    return _mirrored(out) if symmetric else out


def _mirrored(out: np.ndarray) -> np.ndarray:
    """From the upper triangle, a row at a time, so that no second matrix is made."""
    for row in range(1, len(out)):
        out[row, :row] = out[:row, row]
    return out


def _by_blas(
    left: Chain, right: Chain, size: int, symmetric: bool, out: np.ndarray, first: int, stop: int
) -> None:
    for top in range(first * size, stop * size, size):
        rows = slice(top, top + size)
        bras = [a[rows].reshape(-1, 1, 2 * a.shape[1], a.shape[3]).conj().mT for a in left.sites]
        for start in range(top * symmetric, len(right), size):
            carried = np.ones((1, 1, 1, 1), complex)
            for bra, site in zip(bras, right.sites, strict=True):
                ket = site[start : start + size]
                half = carried @ ket.reshape(len(ket), ket.shape[1], -1)
                carried = bra @ half.reshape(*half.shape[:2], -1, ket.shape[3])
            out[rows, start : start + size] = np.abs(carried[..., 0, 0]) ** 2


def _packed(chain: Chain) -> np.ndarray:
    """(groups of rows, all sites' entries, 2, LANES): real parts, then imaginary parts."""
    groups, sizes = -(-len(chain) // LANES), [site[0].size for site in chain.sites]
    packed, full = np.zeros((groups, sum(sizes), 2, LANES)), len(chain) // LANES
    for site, start, size in zip(chain.sites, np.cumsum([0, *sizes]), sizes, strict=False):
        parts = np.ascontiguousarray(site).view(float).reshape(len(chain), size, 2)
        target = packed[:, start : start + size].transpose(0, 3, 1, 2)
        target[:full] = parts[: full * LANES].reshape(full, LANES, size, 2)
        target[full:, : len(chain) % LANES] = parts[full * LANES :]
    return packed


@inlined
def _plus_product(total: Complex, a: Complex, b: Complex) -> Complex:
    return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]


@inlined
def _advance(
    carried: np.ndarray,
    at: int,
    bra: np.ndarray,
    which: int,
    ket: np.ndarray,
    offset: int,
    half: np.ndarray,
    before: int,
    after: int,
) -> None:
    """One site, for the left row in lane ``which`` of ``bra`` and all lanes of ``ket``."""
    zero = spread(0.0), spread(0.0)
    for a in range(before):
        for column in range(2 * after):
            total = zero
            for b in range(before):
                e = get(carried, at + a * before + b)
                total = _plus_product(total, e, get(ket, offset + 2 * after * b + column))
            put(half, 2 * after * a + column, total)
    for a in range(after):
        for b in range(after):
            total = zero
            for k in range(2 * before):
                index = np.uint64(offset + k * after + a)
                conjugate = spread(bra[index, 0, which]), spread(-bra[index, 1, which])
                total = _plus_product(total, conjugate, get(half, k * after + b))
            put(carried, at + a * after + b, total)


@inner
def _flush(carried: np.ndarray) -> None:
    least, zero = spread(_NEGLIGIBLE**2), spread(0.0)
    for index in range(len(carried)):
        real, imaginary = get(carried, index)
        size = real * real + imaginary * imaginary
        put(
            carried,
            index,
            (if_less(size, least, zero, real), if_less(size, least, zero, imaginary)),
        )


@inner
def _carry(
    bra: np.ndarray, ket: np.ndarray, bonds: np.ndarray, carried: np.ndarray, half: np.ndarray
) -> None:
    """Along the whole chain, for `LANES` left rows: each site is read once for all of them."""
    room, offset = len(carried) // LANES, 0
    for which in range(np.uint64(LANES)):
        put(carried, which * room, (spread(1.0), spread(0.0)))
    for site in range(len(bonds) - 1):
        before, after = bonds[site], bonds[site + 1]
        for which in range(np.uint64(LANES)):
            at = np.int64(which) * room
            if before == after == 2:  # as a constant, so that the loops unroll
                _advance(carried, at, bra, which, ket, offset, half, 2, 2)
            else:
                _advance(carried, at, bra, which, ket, offset, half, before, after)
        offset += 2 * before * after
        if site % _FLUSH_EVERY == _FLUSH_EVERY - 1:
            _flush(carried)


@entry
def _in_lanes(
    bras: np.ndarray,
    kets: np.ndarray,
    bonds: np.ndarray,
    symmetric: bool,
    out: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Fill the columns of the groups ``first`` to ``stop``."""
    room = bonds.max() ** 2
    carried, half = np.zeros((LANES * room, 2, LANES)), np.empty((2 * room, 2, LANES))
    for column in range(first, stop):
        for row in range(column + 1 if symmetric else len(bras)):
            _carry(bras[row], kets[column], bonds, carried, half)
            for i in range(min(LANES, len(out) - row * LANES)):
                real, imaginary = get(carried, i * room)
                squares = real * real + imaginary * imaginary
                for j in range(min(LANES, out.shape[1] - column * LANES)):
                    out[row * LANES + i, column * LANES + j] = lane(squares, j)

"""Fidelities between chains. Each pair carries a matrix E along them: E <- sum_s A_s^+ E B_s.

A state's part in the later indices of a bond is usually tiny. The entry E[a, b] adds at most the
product of the two states' parts in a and in b to their overlap, so only a staircase of entries near
the first row and column matters. Compiled code carries that staircase for `LANES` pairs side by
side. Where large bonds leave little out, each step is two matrix products by BLAS.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, in_threads, inlined, inner, one_blas_thread
from qkern.compiled.lanes import LANES, Complex, get, if_less, lane, put, spread
from qkern.engines.mps.simulation import Chain

# At most this much of a fidelity is left out, or a Gram matrix would not stay definite.
_MOST_LEFT_OUT = 1e-9
_ALWAYS_LANED = 12  # Up to this bond, compiled code is always quicker than BLAS.
_BLAS_ENTRIES = 2**16
_FLUSH_EVERY = 16  # sites
#: Smaller amplitudes are set to zero, because subnormal numbers would slow everything down.
_NEGLIGIBLE = 1e-145


class _Packed(NamedTuple):
    """Chains in groups of `LANES` rows. Every group has the same layout."""

    entries: np.ndarray  # (groups, entries, 2, LANES); a site's run as (right bond, left bond, 2)
    tails: np.ndarray  # (groups, cuts, largest bond): the largest of each group's rows
    bonds: np.ndarray


def fidelities(left: Chain, right: Chain | None, tolerance: float) -> np.ndarray:
    """All pairs' fidelities. What the chains' own errors leave of the tolerance may be left out."""
    symmetric, right = right is None, left if right is None else right
    out, bonds = np.zeros((len(left), len(right))), np.maximum(left.bonds, right.bonds)
    least = _least_kept(bonds, _spare(left, right, tolerance))
    steps = 16.0 * out.size * float((bonds**3).sum())
    if symmetric:
        steps /= 2
    if bonds.max() <= _ALWAYS_LANED or _lanes_are_quicker(right):
        bras = _packed(left)
        kets = bras if symmetric else _packed(right)
        work = partial(_in_lanes, bras, kets, least, symmetric, out)
        in_threads(work, len(kets.entries), steps / 4)
    else:
        size = max(1, int(np.sqrt(_BLAS_ENTRIES) / bonds.max()))
        with one_blas_thread(wanted=len(left) > size):
            work = partial(_by_blas, left, right, size, symmetric, out)
            in_threads(work, -(-len(left) // size), steps)
    if not symmetric:
        return out
    np.fill_diagonal(out, 1.0)
    return _mirrored(out)


def staircase_error(chain: Chain, tolerance: float) -> float:
    """A bound, to first order, on a fidelity's error if the staircase leaves anything out."""
    spare = _spare(chain, chain, tolerance)
    smallest = min(tails[tails > 0].min() for tails in chain.tails)
    if smallest**2 > _least_kept(chain.bonds, spare):
        return 0.0
    return min(tolerance, spare + 2 * float(chain.errors.max()))


def staircase_work(chain: Chain) -> float:
    """What takes the place of the sum of the bonds' cubes, in the time of an overlap."""
    least = _least_kept(chain.bonds, _MOST_LEFT_OUT)
    largest = (tails.max(axis=0) for tails in chain.tails)
    return float(sum(np.square((np.outer(t, t) > least).sum(axis=1)).sum() for t in largest))


def _spare(left: Chain, right: Chain, tolerance: float) -> float:
    return float(np.clip(tolerance - left.errors.max() - right.errors.max(), 0, _MOST_LEFT_OUT))


def _least_kept(bonds: np.ndarray, spare: float) -> float:
    """The product of two tails at which an entry is left out.

    Each line of E then loses at most this, twice at each site, and squaring doubles the error.
    """
    return spare / (4 * float(bonds.sum()))


def _lanes_are_quicker(kets: Chain) -> bool:
    """Lanes that no row fills are wasted, and a large matrix product is about twice as quick."""
    filled = len(kets) / (-(-len(kets) // LANES) * LANES)
    return 2 * staircase_work(kets) < filled * (kets.bonds**3.0).sum()


def _mirrored(out: np.ndarray) -> np.ndarray:
    """Copy the upper triangle to the lower a row at a time, so that no second matrix is made."""
    for row in range(1, len(out)):
        out[row, :row] = out[:row, row]
    return out


def _by_blas(
    left: Chain, right: Chain, size: int, symmetric: bool, out: np.ndarray, first: int, stop: int
) -> None:
    for top in range(first * size, stop * size, size):
        rows = slice(top, top + size)
        bras = [a[rows].reshape(-1, 1, 2 * a.shape[1], a.shape[3]).conj().mT for a in left.sites]
        for start in range(top if symmetric else 0, len(right), size):
            carried = np.ones((1, 1, 1, 1), complex)
            for bra, site in zip(bras, right.sites, strict=True):
                ket = site[start : start + size]
                half = carried @ ket.reshape(len(ket), ket.shape[1], -1)
                carried = bra @ half.reshape(*half.shape[:2], -1, ket.shape[3])
            out[rows, start : start + size] = np.abs(carried[..., 0, 0]) ** 2


def _packed(chain: Chain) -> _Packed:
    groups, full, bonds = -(-len(chain) // LANES), len(chain) // LANES, chain.bonds
    sizes = 2 * bonds[1:] * bonds[:-1]
    entries = np.zeros((groups, sizes.sum(), 2, LANES))
    for site, stop, size in zip(chain.sites, np.cumsum(sizes), sizes, strict=True):
        parts = np.ascontiguousarray(site.transpose(0, 3, 1, 2)).view(float).reshape(-1, size, 2)
        target = entries[:, stop - size : stop].transpose(0, 3, 1, 2)
        target[:full] = parts[: full * LANES].reshape(full, LANES, size, 2)
        target[full:, : len(chain) % LANES] = parts[full * LANES :]
    tails = np.zeros((groups * LANES, len(bonds), bonds.max()))
    tails[:, 0, 0] = 1.0
    for cut, own in enumerate(chain.tails, start=1):
        tails[: len(chain), cut, : own.shape[1]] = own
    return _Packed(entries, tails.reshape(groups, LANES, len(bonds), -1).max(axis=1), bonds)


@inlined
def _plus_product(total: Complex, a: Complex, b: Complex) -> Complex:
    return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]


@inlined
def _count(tails: np.ndarray, bond: int, partner: float, least: float) -> int:
    """How many indices of a bond are kept beside one of the other state's, with a given tail."""
    count = 0
    for index in range(bond):
        count += tails[index] * partner > least
    return count


@inlined
def _through_ket(
    carried: np.ndarray, line: int, ket: np.ndarray, column: int, count: int
) -> tuple[Complex, Complex]:
    """``sum_b E[a, b] B[b, s, d]`` for both s, from where E's line and B's column start."""
    zero = one = spread(0.0), spread(0.0)
    for b in range(count):
        e = get(carried, line + b)
        zero = _plus_product(zero, e, get(ket, column + 2 * b))
        one = _plus_product(one, e, get(ket, column + 2 * b + 1))
    return zero, one


@inlined
def _plus_conjugate(total: Complex, bra: np.ndarray, at: int, which: int, b: Complex) -> Complex:
    index, place = np.uint64(at), np.uint64(which)
    real, imaginary = spread(bra[index, 0, place]), spread(bra[index, 1, place])
    return total[0] + real * b[0] + imaginary * b[1], total[1] + real * b[1] - imaginary * b[0]


@inlined
def _through_bra(
    half: np.ndarray, start: int, bra: np.ndarray, column: int, which: int, count: int
) -> Complex:
    """``sum_as conj(A[a, s, c]) half[a, s]``, for the left row in the lane ``which``."""
    zero = one = spread(0.0), spread(0.0)
    for a in range(count):
        zero = _plus_conjugate(zero, bra, column + 2 * a, which, get(half, start + 2 * a))
        one = _plus_conjugate(one, bra, column + 2 * a + 1, which, get(half, start + 2 * a + 1))
    return zero[0] + one[0], zero[1] + one[1]


class _Work(NamedTuple):
    """Room for `LANES` left rows, each against `LANES` right rows in the lanes."""

    half: np.ndarray  # one column of E B, as (left rows, bra's bond, 2)
    widths: np.ndarray  # entries in each line of E
    line: int  # stride between the lines of E
    room: int  # stride between the left rows' E


class _Site(NamedTuple):
    """One site of a group of rows."""

    entries: np.ndarray  # of the whole chain
    start: int
    before: int
    after: int
    tails_before: np.ndarray
    tails_after: np.ndarray


@inlined
def _advance(
    carried: np.ndarray, out: np.ndarray, bra: _Site, ket: _Site, least: float, work: _Work
) -> None:
    """Carry the staircases over a site, a column d of the new E at a time."""
    half, widths, line, room = work
    span = len(half) // LANES
    for a in range(bra.before):
        widths[a] = _count(ket.tails_before, ket.before, bra.tails_before[a], least)
    for d in range(ket.after):
        lines = _count(bra.tails_before, bra.before, ket.tails_after[d], least)
        column = ket.start + 2 * ket.before * d
        for a in range(lines):
            width = widths[a]
            for which in range(LANES):
                both = _through_ket(carried, which * room + a * line, ket.entries, column, width)
                put(half, which * span + 2 * a, both[0])
                put(half, which * span + 2 * a + 1, both[1])
        for c in range(_count(bra.tails_after, bra.after, ket.tails_after[d], least)):
            column = bra.start + 2 * bra.before * c
            for which in range(LANES):
                value = _through_bra(half, which * span, bra.entries, column, which, lines)
                put(out, which * room + c * line + d, value)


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


@inlined
def _site(chains: _Packed, group: int, site: int, start: int) -> _Site:
    bonds, tails = chains.bonds, chains.tails[group]
    return _Site(
        chains.entries[group], start, bonds[site], bonds[site + 1], tails[site], tails[site + 1]
    )


@inner
def _carry(
    bras: _Packed, row: int, kets: _Packed, column: int, least: float, both: np.ndarray, work: _Work
) -> None:
    """Carry E along two groups' whole chains, to and fro between the halves of ``both``."""
    for which in range(LANES):
        put(both[0], which * work.room, (spread(1.0), spread(0.0)))
    bra_start = ket_start = 0
    for site in range(len(bras.bonds) - 1):
        bra, ket = _site(bras, row, site, bra_start), _site(kets, column, site, ket_start)
        _advance(both[site % 2], both[1 - site % 2], bra, ket, least, work)
        bra_start += 2 * bra.before * bra.after
        ket_start += 2 * ket.before * ket.after
        if site % _FLUSH_EVERY == _FLUSH_EVERY - 1:
            _flush(both[1 - site % 2])


@entry
def _in_lanes(
    bras: _Packed,
    kets: _Packed,
    least: float,
    symmetric: bool,
    out: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Fill the columns of the groups ``first`` to ``stop``."""
    height, line = bras.tails.shape[2], kets.tails.shape[2]
    half, widths = np.empty((LANES * 2 * height, 2, LANES)), np.empty(height, np.int64)
    work = _Work(half, widths, line, height * line)
    both = np.zeros((2, LANES * work.room, 2, LANES))
    last = both[(len(bras.bonds) - 1) % 2]
    for column in range(first, stop):
        for row in range(column + 1 if symmetric else len(bras.entries)):
            _carry(bras, row, kets, column, least, both, work)
            for i in range(min(LANES, len(out) - row * LANES)):
                real, imaginary = get(last, i * work.room)
                squares = real * real + imaginary * imaginary
                for j in range(min(LANES, out.shape[1] - column * LANES)):
                    out[row * LANES + i, column * LANES + j] = lane(squares, j)

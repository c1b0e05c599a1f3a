"""Newton steps on the free multipliers of the SVM dual.

SMO crawls where the Gram matrix is ill-conditioned; one linear solve on the multipliers that are
not at a bound jumps to their optimum. The Cholesky factor of their block of the matrix does not
depend on C, so it is kept along the whole path and only updated as multipliers come and go.
"""

from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner
from qkern.compiled.lanes import LANES, read, spread, total, write


class Factor(NamedTuple):
    """``R`` with ``R^T R = H[F, F] + jitter I``, for the list ``F = members[:size[0]]``."""

    R: np.ndarray  # the entries above the diagonal, by rows, and zero elsewhere
    inverse: np.ndarray  # 1 / R[k, k]
    members: np.ndarray
    is_member: np.ndarray
    size: np.ndarray
    ones: np.ndarray  # R^-T 1
    slope: np.ndarray  # R^-T gradient[F], up to a multiple of `ones`
    work: np.ndarray
    moved: np.ndarray  # changes of the multipliers that the gradient has yet to follow
    jitter: float


@entry
def new_factor(n: int, width: int, jitter: float) -> Factor:
    """The factor of no multipliers, with room for ``n``."""
    indices, vectors = np.zeros((3, width), np.int64), np.zeros((5, width))
    R, members, is_member, size = np.empty((n, width)), indices[0], indices[1], indices[2]
    inverse, ones, slope, work, moved = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    return Factor(R, inverse, members, is_member, size, ones, slope, work, moved, jitter)


@inner
def _subtract(x: np.ndarray, scale: float, row: np.ndarray, start: int, stop: int) -> None:
    """``x -= scale * row``, over the whole runs of lanes that cover a range."""
    for k in range(start // LANES, (stop + LANES - 1) // LANES):
        write(x, k, read(x, k) - spread(scale) * read(row, k))


@inner
def _solve_transposed(R: np.ndarray, inverse: np.ndarray, x: np.ndarray, size: int) -> None:
    """Overwrite ``x`` with ``R^-T x``."""
    for k in range(size):
        _subtract(x, x[k] * inverse[k], R[k], k + 1, size)
    for k in range(size):
        x[k] *= inverse[k]


@inner
def _solve(R: np.ndarray, inverse: np.ndarray, x: np.ndarray, size: int) -> None:
    """Overwrite ``x`` with ``R^-1 x``, a run of lanes at a time."""
    runs = (size + LANES - 1) // LANES
    for run in range(runs - 1, -1, -1):
        first, last = np.uint64(run * LANES), np.uint64(min((run + 1) * LANES, size))
        for k in range(first, last):
            known = spread(0.0)
            for later in range(run + 1, runs):
                known = known + read(R[k], later) * read(x, later)
            x[k] -= total(known)
        for k in range(np.int64(last) - 1, np.int64(first) - 1, -1):
            x[k] *= inverse[k]
            for i in range(first, np.uint64(k)):
                x[i] -= R[i, k] * x[k]


@inner
def _append(factor: Factor, H: np.ndarray, new: int, force: bool) -> bool:
    """Add a multiplier. If that makes the block indefinite, refuse, or ``force`` it to be flat."""
    R, size, column = factor.R, factor.size[0], factor.work
    for k in range(size):
        column[k] = H[new, factor.members[k]]
    _solve_transposed(R, factor.inverse, column, size)
    pivot, one = H[new, new] + factor.jitter, 1.0
    for k in range(size):
        pivot -= column[k] * column[k]
        one -= column[k] * factor.ones[k]
    if pivot < 0.5 * factor.jitter and not force:
        return False
    for k in range(size):
        R[k, size] = column[k]
    for k in range(R.shape[1]):
        R[size, k] = 0.0
    factor.inverse[size] = 1 / np.sqrt(max(pivot, factor.jitter))
    factor.ones[size] = one * factor.inverse[size]
    factor.members[size] = new
    factor.is_member[new] = True
    factor.size[0] += 1
    return True


@inner
def _remove(factor: Factor, position: int) -> None:
    """Delete a column of ``R``, and restore the triangle by Givens rotations."""
    R, size, ones, slope = factor.R, factor.size[0] - 1, factor.ones, factor.slope
    factor.is_member[factor.members[position]] = False
    factor.size[0] = size
    for k in range(position):
        row = R[k, position : size + 1]
        for i in range(len(row) - 1):
            row[i] = row[i + 1]
    carried = factor.work
    for i in range(position, size):
        carried[i] = R[position, i + 1]
    for k in range(position, size):
        factor.members[k] = factor.members[k + 1]
        diagonal = 1 / factor.inverse[k + 1]
        factor.inverse[k] = 1 / np.sqrt(carried[k] * carried[k] + diagonal * diagonal)
        cos, sin = carried[k] * factor.inverse[k], diagonal * factor.inverse[k]
        above, below, out = carried[k + 1 : size], R[k + 1, k + 2 : size + 1], R[k, k + 1 : size]
        for i in range(len(out)):
            a, b = above[i], below[i]
            out[i], above[i] = cos * a + sin * b, cos * b - sin * a
        ones[k], ones[k + 1] = cos * ones[k] + sin * ones[k + 1], cos * ones[k + 1] - sin * ones[k]
        slope[k], slope[k + 1] = (
            cos * slope[k] + sin * slope[k + 1],
            cos * slope[k + 1] - sin * slope[k],
        )
    for k in range(size):
        R[k, size] = 0.0


@inner
def _find_direction(factor: Factor) -> None:
    """Put in ``work`` the Newton direction among those that keep the multipliers' sum."""
    size, direction = factor.size[0], factor.work
    along, norm = 0.0, 0.0
    for k in range(size):
        along += factor.ones[k] * factor.slope[k]
        norm += factor.ones[k] * factor.ones[k]
    for k in range(size):
        factor.slope[k] -= along / norm * factor.ones[k]
        direction[k] = factor.slope[k]
    _solve(factor.R, factor.inverse, direction, size)
    drift = 0.0
    for k in range(size):
        drift += direction[k]
    for k in range(size):
        direction[k] -= drift / size


@inner
def newton_cost(factor: Factor, beta: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """Roughly the multiplications that `newton_step` would take now."""
    free, changes = 0, 0
    for i in range(len(beta)):
        is_free = (low[i] < beta[i]) & (beta[i] < high[i])
        free += is_free
        changes += is_free != factor.is_member[i]
    return free * (len(beta) + free * (2.0 + changes / 2))


@inner
def _match_free_set(
    factor: Factor, H: np.ndarray, beta: np.ndarray, low: np.ndarray, high: np.ndarray
) -> int:
    """Catch up with the multipliers that SMO has bound or freed. Returns one refused, or -1."""
    for k in range(factor.size[0] - 1, -1, -1):
        i = factor.members[k]
        if not low[i] < beta[i] < high[i]:
            _remove(factor, k)
    refused = -1
    for i in range(len(beta)):
        is_new = low[i] < beta[i] < high[i] and not factor.is_member[i]
        if is_new and not _append(factor, H, i, False):
            refused = i
    return refused


@inner
def _advance(factor: Factor, beta: np.ndarray, low: np.ndarray, high: np.ndarray) -> int:
    """Follow the direction to its end or to a bound. Returns the position that met one, or -1."""
    members, direction = factor.members, factor.work
    step, blocking = 1.0, -1
    for k in range(factor.size[0]):
        i = members[k]
        room = (high[i] if direction[k] > 0 else low[i]) - beta[i]
        if abs(room) < step * abs(direction[k]):
            step, blocking = room / direction[k], k
    for k in range(factor.size[0]):
        i = members[k]
        target = beta[i] + (np.inf if k == blocking else step) * direction[k]
        target = min(max(target, low[i]), high[i])
        factor.moved[i] += target - beta[i]
        beta[i] = target
        factor.slope[k] *= 1.0 - step
    return blocking


@inner
def newton_step(
    factor: Factor,
    H: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """Move the free multipliers to their optimum, leaving behind each that meets a bound."""
    concave = _match_free_set(factor, H, beta, low, high)
    if concave >= 0:
        # Taken as flat, a direction of negative curvature is followed to its bound. The forced
        # pivot would spoil any column after it, so it comes last and serves this step alone.
        _append(factor, H, concave, True)
    for k in range(factor.size[0]):
        factor.slope[k] = gradient[factor.members[k]]
    _solve_transposed(factor.R, factor.inverse, factor.slope, factor.size[0])
    while factor.size[0] > 1:
        _find_direction(factor)
        blocking = _advance(factor, beta, low, high)
        if blocking < 0:
            break
        _remove(factor, blocking)
    if concave >= 0 and factor.is_member[concave]:
        _remove(factor, factor.size[0] - 1)
    for i in range(len(H)):
        change, factor.moved[i] = factor.moved[i], 0.0
        if change != 0:
            _subtract(gradient, change, H[i], 0, len(gradient))

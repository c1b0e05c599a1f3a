"""The dual problem of a two-class SVM, solved for a rising sequence of C.

In the signed multipliers ``beta = y * alpha`` it reads

    maximise  y . beta - beta^T K beta / 2,   sum(beta) = 0,   low <= beta <= high,

where ``[low, high]`` is ``[0, C w]`` for a positive row and ``[-C w, 0]`` for a negative one. A
regression has the same form, with other numbers than -1 and +1 in y.
SMO, with the second-order choice of pair of Fan, Chen and Lin (JMLR 6, 2005), decides which
multipliers are free; Newton steps place them; and each C starts from the last one's solution.
"""

from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner
from qkern.compiled.lanes import LANES, Real, if_less, larger, largest, read, spread, total, write
from qkern.svm.newton import Factor, new_factor, newton_cost, newton_step

_EPSILON = np.finfo(np.float64).eps
_NEWTON_INTERVAL = 12  # least SMO iterations between two Newton steps
_JITTER = 1e-11  # relative to the matrix's diagonal


class _Dual(NamedTuple):
    """The problem and the current point. Padding has ``low = high = 0``, so it never moves."""

    H: np.ndarray  # the centred Gram matrix, (n, padded n)
    diagonal: np.ndarray
    beta: np.ndarray
    gradient: np.ndarray  # y - H beta
    low: np.ndarray
    high: np.ndarray
    positions: np.ndarray  # 0, 1, 2 ... as floats


@inner
def _centre(K: np.ndarray, rows: np.ndarray, dual: _Dual, means: np.ndarray) -> None:
    """Set ``H[i, j] = K[i, j] - means[i] - means[j] + constant``, over the given rows.

    Since ``sum(beta) = 0`` the solution is unchanged, but a nearly constant matrix keeps its
    digits. The constant gives the direction of all ones a curvature like the others'.
    """
    H, n = dual.H, len(rows)
    mean, trace = 0.0, 0.0
    for i in range(n):
        source, row, sums = K[rows[i]], H[i], spread(0.0)
        for j in range(len(row)):
            row[j] = source[rows[j]] if j < n else 0.0
        for k in range(len(row) // LANES):
            sums = sums + read(row, k)
        means[i] = total(sums) / n
        mean += means[i] / n
        trace += H[i, i]
    constant = mean + abs(trace / n - mean)
    for i in range(n):
        shift = constant - means[i]
        for j in range(n):
            H[i, j] += shift - means[j]
        dual.diagonal[i] = H[i, i]


@inner
def _winner(best: Real, positions: Real) -> int:
    """From each lane's best value and its position, the last position of the best of all."""
    return int(largest(if_less(best, spread(largest(best)), spread(0.0), positions)))


@inner
def _steepest(dual: _Dual) -> int:
    """The multiplier of largest gradient among those that can rise."""
    best, where = spread(-np.inf), spread(0.0)
    for k in range(len(dual.beta) // LANES):
        slope = read(dual.gradient, k)
        slope = if_less(read(dual.beta, k), read(dual.high, k), slope, spread(-np.inf))
        best, where = larger(slope, best), if_less(slope, best, where, read(dual.positions, k))
    return _winner(best, where)


@inner
def _partner(dual: _Dual, i: int, tol: float, flat: float) -> int:
    """The multiplier whose fall gains most as ``i`` rises, or -1 if the KKT conditions hold."""
    row, top, own = dual.H[i], spread(dual.gradient[i]), spread(dual.diagonal[i])
    zero = best = where = widest = spread(0.0)
    for k in range(len(dual.beta) // LANES):
        gap = larger(top - read(dual.gradient, k), zero)
        gap = if_less(read(dual.low, k), read(dual.beta, k), gap, zero)
        curvature = own + read(dual.diagonal, k) - spread(2.0) * read(row, k)
        gain = gap * gap / larger(curvature, spread(flat))
        best, where = larger(gain, best), if_less(gain, best, where, read(dual.positions, k))
        widest = larger(gap, widest)
    return _winner(best, where) if largest(widest) > tol else -1


@inner
def _trade(dual: _Dual, i: int, j: int, flat: float) -> None:
    """Raise ``beta[i]`` and lower ``beta[j]`` by the best amount that their bounds allow."""
    H, diagonal, beta, gradient, low, high, _ = dual
    step = (gradient[i] - gradient[j]) / max(diagonal[i] + diagonal[j] - 2 * H[i, j], flat)
    up, down = high[i] - beta[i], beta[j] - low[j]
    step = min(step, up, down)
    beta[i] = high[i] if step == up else beta[i] + step
    beta[j] = low[j] if step == down else beta[j] - step
    for k in range(len(gradient) // LANES):
        write(gradient, k, read(gradient, k) - spread(step) * (read(H[i], k) - read(H[j], k)))


@inner
def _resolution(dual: _Dual) -> float:
    """The rounding error of the gradient, under which no tolerance can be met."""
    size = 0.0
    for i in range(len(dual.beta)):
        size += abs(dual.beta[i] * dual.diagonal[i])
    return _EPSILON * size


@inner
def _is_bounded(dual: _Dual) -> bool:
    """Whether C holds any multiplier back. If not, every larger C has the same solution."""
    count = 0
    for i in range(len(dual.H)):
        count += dual.beta[i] == dual.low[i] + dual.high[i]
    return count > 0


@inner
def _restart(dual: _Dual, y: np.ndarray, reach: np.ndarray, C: float, scale: float) -> None:
    """Set the bounds for ``C``, and multiply the current point by ``scale``."""
    _, _, beta, gradient, low, high, _ = dual
    for i in range(len(y)):
        bound = C * reach[i]
        stays_at_bound = scale > 0 and beta[i] == low[i] + high[i]
        low[i], high[i] = min(bound, 0.0), max(bound, 0.0)
        beta[i] = bound if stays_at_bound else min(max(scale * beta[i], low[i]), high[i])
        gradient[i] = y[i] - scale * (y[i] - gradient[i])


@inner
def _intercept(dual: _Dual) -> float:
    """The mean gradient of the free multipliers, or the middle of the range that KKT allows."""
    _, _, beta, gradient, low, high, _ = dual
    slack = 0.0
    for i in range(len(beta)):
        slack = max(slack, 1e-10 * abs(beta[i]))
    summed, free, least, most = 0.0, 0, -np.inf, np.inf
    for i in range(len(dual.H)):
        can_rise, can_fall = beta[i] < high[i] - slack, beta[i] > low[i] + slack
        if can_rise and can_fall:
            summed += gradient[i]
            free += 1
        elif can_rise:
            least = max(least, gradient[i])
        elif can_fall:
            most = min(most, gradient[i])
    return summed / free if free else (least + most) / 2


@inner
def _optimise(dual: _Dual, factor: Factor, tol: float, flat: float, patience: int) -> bool:
    """Iterate from the current point, by SMO alone for ``patience`` steps. True if it converged."""
    H, _, beta, gradient, low, high, _ = dual
    last_newton, next_newton, reachable = -_NEWTON_INTERVAL, patience, tol
    for iteration in range(100_000 + 200 * len(H)):
        if iteration >= next_newton:
            # A Newton step is cubic in the free set, so it waits until SMO has spent as much.
            wait = int(newton_cost(factor, beta, low, high) / (10 * len(beta)))
            if iteration >= last_newton + wait:
                newton_step(factor, H, beta, gradient, low, high)
                last_newton, wait = iteration, 0
                reachable = max(tol, _resolution(dual))
            next_newton = max(iteration + _NEWTON_INTERVAL, last_newton + wait)
        i = _steepest(dual)
        j = _partner(dual, i, reachable, flat)
        if j < 0:
            return True
        _trade(dual, i, j, flat)
    return False


@entry
def solve_path(
    K: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    reach: np.ndarray,
    Cs: np.ndarray,
    tol: float,
    convex: bool,
    coef: np.ndarray,
    intercept: np.ndarray,
) -> bool:
    """Fit ``K[rows, rows]`` at each of the rising ``Cs``. True if every fit converged.

    ``y`` and ``reach``, the signed bound at C = 1, have one entry for each of ``rows``. Adds to
    ``coef[c, rows]`` and writes ``intercept[c]``, for the decision ``coef[c] @ K + intercept[c]``.

    An indefinite matrix has many local optima. Unless ``convex``, each C therefore starts from
    zero with plain SMO, which is LIBSVM's route and so leads to scikit-learn's answer.
    """
    n = len(rows)
    width = -(-n // LANES) * LANES
    state = np.zeros((7, width))
    dual = _Dual(np.empty((n, width)), state[0], state[1], state[2], state[3], state[4], state[5])
    for i in range(width):
        dual.positions[i] = min(i, n - 1)
    means = state[6]
    _centre(K, rows, dual, means)
    scale = 1e-100
    for i in range(n):
        scale = max(scale, abs(dual.diagonal[i]))
    factor = new_factor(n, width, _JITTER * scale)

    converged = True
    for c in range(len(Cs)):
        warm = convex and c > 0
        if not warm or _is_bounded(dual):
            _restart(dual, y, reach, Cs[c], Cs[c] / Cs[c - 1] if warm else 0.0)
            patience = _NEWTON_INTERVAL if convex else 10 * n
            converged &= _optimise(dual, factor, tol, 1e-12 * scale, patience)
        intercept[c] = _intercept(dual)
        for i in range(n):
            coef[c, rows[i]] += dual.beta[i]
            intercept[c] -= dual.beta[i] * means[i]
    return converged

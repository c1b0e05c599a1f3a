"""What a feature says about the label that its mean does not: in its shape, or with another."""

import numpy as np
from scipy.stats import chi2

_BINS = 4
_MOST_PAIRED = 128  # features, since the work grows as the square
_FALSE_ALARMS = 0.01  # the chance that any one of a table's patterns is luck


def pattern_scores(
    values: np.ndarray, y: np.ndarray, linear: np.ndarray, regression: bool
) -> np.ndarray:
    """What to add to each feature's ``linear`` F score, in the same units.

    Features are cut into quarters. The label's variance between the quarters of one feature shows a
    curve, and what the cells of two features add to that shows an interaction, such as an XOR. Both
    follow a chi-squared law where there is nothing, so only clear patterns count.
    """
    targets = _whitened(y[:, None] if regression else np.eye(y.max() + 1)[y])
    n, width, outputs = len(values), values.shape[1], targets.shape[1]
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS, axis=0)
    # A value on an edge goes between the bins of those below and above it, so 0 and 1 stay apart.
    bins = ((values > edges[:, None]).sum(axis=0) + (values >= edges[:, None]).sum(axis=0)) // 2
    cells = (bins[..., None] == np.arange(_BINS)).astype(np.float32)

    counts, sums = cells.sum(axis=0), np.tensordot(targets.T, cells, 1)
    alone = (sums**2 / counts.clip(1)).sum(axis=(0, 2))
    curves = _beyond_luck(alone - outputs * linear.clip(max=n), outputs * (_BINS - 1), width)

    paired = np.argsort(-alone, kind="stable")[:_MOST_PAIRED]
    flat, size = cells[:, paired].reshape(n, -1), len(paired)
    explained = sum((flat.T @ (flat * target[:, None])) ** 2 for target in targets.T)
    together = (explained / (flat.T @ flat).clip(1)).reshape(size, _BINS, size, _BINS).sum((1, 3))
    gains = together - alone[paired] - alone[paired, None]
    curves[paired] += _beyond_luck(gains, outputs * (_BINS - 1) ** 2, size**2 / 2).max(axis=1)
    return curves / outputs


def _whitened(targets: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of mean 0 and variance 1 that span the same space."""
    vectors, lengths, _ = np.linalg.svd(targets - targets.mean(axis=0), full_matrices=False)
    return (vectors[:, lengths >= 1e-9 * lengths[0]] * np.sqrt(len(targets))).astype(np.float32)


def _beyond_luck(statistics: np.ndarray, freedom: int, tests: float) -> np.ndarray:
    is_clear = statistics > chi2.isf(_FALSE_ALARMS / max(tests, 1), freedom)
    return np.where(is_clear, statistics - freedom, 0.0)

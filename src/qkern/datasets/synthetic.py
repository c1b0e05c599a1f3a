"""Data sets whose labels a quantum kernel is built to find."""

from collections.abc import Iterator, Sequence
from math import pi

import numpy as np

from qkern.checks import check_count, check_number
from qkern.circuits import ZZ, FeatureMap, Gate
from qkern.circuits.expressions import Expression
from qkern.circuits.feature_maps import Pairs, entangled_pairs
from qkern.errors import InputError
from qkern.kernels import FidelityKernel

_MOST_DRAWS = 200  # for each row that is kept


def make_ad_hoc(
    n_samples: int = 128,
    n_features: int = 2,
    gap: float | None = None,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate the ad hoc data of Havlicek et al., which are made to suit the `ZZ` map.

    Rows are drawn uniformly from (0, 2 pi] in each feature. Each row goes through the ZZ map and
    one fixed random circuit, and its label is the sign of the parity of all the qubits. The random
    circuit is deep, and stands in for the paper's Haar-random unitary at any width.

    The fidelity kernel of ``ZZ()`` separates the classes, but the rows that it needs grow as
    ``4 ** n_features``. Do not scale the features, since they are already angles.

    Parameters
    ----------
    n_samples : int, default=128
        The number of rows.
    n_features : int, default=2
        The number of features, which is also the number of qubits.
    gap : float, default=None
        Rows whose parity is closer to zero than this are left out. By default it is 0.2 for two
        features. For more it shrinks as the parities do, by about ``2 ** (-n_features / 2)``.
    random_state : int or Generator, default=None
        The seed of the rows and of the random circuit.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows.
    y : ndarray of shape (n_samples,)
        The labels. They alternate between -1 and +1, so any leading part of the rows is balanced.

    References
    ----------
    .. [1] Havlicek et al., "Supervised learning with quantum-enhanced feature spaces", Nature 567,
       209-212 (2019).

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(200, random_state=0)
    >>> model = qk.QuantumSVC(qk.FidelityKernel(qk.ZZ()), C=1000).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:])
    0.96
    """
    n = check_count("n_features", n_features)
    check_count("n_samples", n_samples, least=2)
    counts = [(n_samples + 1) // 2, n_samples // 2]
    gap = 0.2 * (5 / (2**n + 1)) ** 0.5 if gap is None else check_number("gap", gap)
    rng = np.random.default_rng(random_state)
    kernel = FidelityKernel(_ScrambledZZ(int(rng.integers(2**63))))
    X, parities = np.empty((0, n)), np.empty(0)
    while (parities < -gap).sum() < counts[0] or (parities > gap).sum() < counts[1]:
        if len(X) >= _MOST_DRAWS * n_samples:
            raise InputError(f"Hardly any rows of one class clear a gap of {gap:.3g}. Lower it.")
        more = 2 * pi * (1 - rng.random((max(n_samples, len(X) // 2), n)))
        parities = np.append(parities, kernel.embed(more).expectations(["Z" * n]))
        X = np.vstack([X, more])
    rows = np.empty((n_samples, n))
    rows[0::2], rows[1::2] = X[parities < -gap][: counts[0]], X[parities > gap][: counts[1]]
    return rows, _alternating(n_samples)


class _ScrambledZZ(FeatureMap):
    def __init__(self, seed: int):
        self.seed = seed

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        yield from ZZ().gates(x)
        rng = np.random.default_rng(self.seed)
        for _ in range(12 + 2 * len(x)):
            for qubit in range(len(x)):  # Euler angles of a Haar-random rotation
                yield Gate("rz", (qubit,), rng.uniform(0, 2 * pi))
                yield Gate("ry", (qubit,), np.arccos(rng.uniform(-1, 1)))
                yield Gate("rz", (qubit,), rng.uniform(0, 2 * pi))
            order = rng.permutation(len(x)).tolist()
            yield from (Gate("cz", pair) for pair in zip(order[::2], order[1::2], strict=False))


def make_cosets(
    edges: Pairs,
    n_samples: int = 128,
    noise: float = 0.1,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate the "labelling cosets with error" data of Glick et al., on any graph.

    A row has two angles for each vertex of the graph. They are the sum of a random stabiliser of
    the graph state, an offset of 0.25 on each angle whose sign depends on the class, and noise.

    The `Covariant` map after ``GraphState(edges)`` separates the classes once its weights are near
    pi / 2, which makes these data a test for `align`. On a star it does not do so for every seed.

    Parameters
    ----------
    edges : list of pairs of int
        The edges of the graph, whose vertices count from 0. Each vertex is a qubit.
    n_samples : int, default=128
        The number of rows.
    noise : float, default=0.1
        The standard deviation of the Gaussian noise on each angle.
    random_state : int or Generator, default=None
        The seed of the offset, the stabilisers and the noise.

    Returns
    -------
    X : ndarray of shape (n_samples, 2 * n_vertices)
        The rows.
    y : ndarray of shape (n_samples,)
        The labels, which alternate between -1 and +1.

    References
    ----------
    .. [1] Glick et al., "Covariant quantum kernels for data with group structure", Nature Physics
       20, 479-483 (2024).

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_cosets([(0, 1), (1, 2)], n_samples=4, random_state=0)
    >>> X.shape, y.tolist()
    ((4, 6), [-1, 1, -1, 1])
    """
    if np.array(edges, dtype=object).shape[1:] != (2,):
        raise InputError(f"edges must be a list of pairs of vertices, not {edges!r}.")
    n = int(np.max(edges)) + 1
    adjacency = np.zeros((n, n), dtype=int)
    for j, k in entangled_pairs(edges, n):  # As with CZ gates, an edge given twice cancels.
        adjacency[[j, k], [k, j]] ^= 1
    rng = np.random.default_rng(random_state)
    y = _alternating(check_count("n_samples", n_samples))
    offset = 0.25 * rng.choice([-1, 1], 2 * n)
    bits = rng.integers(2, size=(n_samples, n))
    stabilisers = np.stack([bits, bits @ adjacency % 2], axis=2).reshape(n_samples, 2 * n)
    errors = check_number("noise", noise) * rng.normal(size=stabilisers.shape)
    return np.outer(y, offset) - pi / 2 * stabilisers + errors, y


def _alternating(count: int) -> np.ndarray:
    return 2 * (np.arange(count) % 2) - 1

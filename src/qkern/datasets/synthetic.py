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
    """The ad hoc data of Havlicek et al., which the fidelity kernel of ``ZZ()`` separates.

    Rows are uniform in (0, 2 pi]^n. The label, -1 or +1, is the sign of the parity that is measured
    after the ZZ map and a random unitary, and rows where that is within ``gap`` of zero are left
    out. The unitary is a deep random circuit, which stands in for a Haar-random one at any width.

    Parities shrink as 2^(-n/2), and so does the default gap, from 0.2 at two features. The classes
    alternate, so that any leading part of the rows is balanced.
    """
    n = check_count("n_features", n_features)
    counts = [(check_count("n_samples", n_samples, least=2) + 1) // 2, n_samples // 2]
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
    """Labelling cosets with error (Glick et al.), on a graph whose vertices count from 0.

    A row's two angles for each qubit are a random stabiliser of the graph state, plus its class's
    offset of +-0.25 on each angle, plus Gaussian ``noise``. ``Covariant()`` after
    ``GraphState(edges)`` separates the classes once its weights are near pi / 2. The labels
    alternate between -1 and +1.
    """
    if np.array(edges, dtype=object).shape[1:] != (2,):
        raise InputError(f"edges must be a list of pairs of vertices, not {edges!r}.")
    n = int(np.max(edges)) + 1
    adjacency = np.zeros((n, n), dtype=int)
    for j, k in entangled_pairs(edges, n):  # as for CZ, an edge that is given twice cancels
        adjacency[[j, k], [k, j]] ^= 1
    rng, y = np.random.default_rng(random_state), _alternating(check_count("n_samples", n_samples))
    offset = 0.25 * rng.choice([-1, 1], 2 * n)
    bits = rng.integers(2, size=(n_samples, n))
    stabilisers = np.stack([bits, bits @ adjacency % 2], axis=2).reshape(n_samples, 2 * n)
    errors = check_number("noise", noise) * rng.normal(size=stabilisers.shape)
    return np.outer(y, offset) - pi / 2 * stabilisers + errors, y


def _alternating(count: int) -> np.ndarray:
    return 2 * (np.arange(count) % 2) - 1

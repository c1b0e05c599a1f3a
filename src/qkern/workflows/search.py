"""The public search, which scores what it finds on held-out rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qkern.alignment.align import Seed
from qkern.alignment.sampling import Subsampler
from qkern.checks import check_count, check_number
from qkern.data.labels import encode_labels, is_quantity, standardised
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, as_rows
from qkern.progress import progress_bar
from qkern.search.coupling import connected_patch
from qkern.search.evolution import GENERATION
from qkern.search.kernels import DEFAULT_QUBITS, Found, find_maps
from qkern.studies.contest.tuning import Tuning
from qkern.studies.families.own import OwnKernel
from qkern.studies.metrics import Metric

_MOST_QUBITS = 12
_CS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_FOLDS = 3
_MOST_TRAINING_ROWS, _MOST_TEST_ROWS = 1500, 5000
_FEWEST_ROWS = 6  # Each class needs two rows to score on, and enough others to choose C by.


@dataclass(frozen=True, repr=False)
class SearchResult:
    """The circuits that `search_circuit` found.

    Attributes
    ----------
    kernel : FidelityKernel
        The kernel with the lowest loss, which is the last in ``front``. It takes the features in
        the units in which the search got them.
    score : float
        That kernel's balanced accuracy, or R squared, on the held-out rows.
    C : float
        The penalty of the SVM that reached this score. It was chosen by three-fold cross-validation
        on the search's own rows.
    front : DataFrame
        A row for each circuit whose loss is lower than that of all circuits with fewer two-qubit
        gates. It has these columns:

        - ``two_qubit_gates`` and ``gates`` are counted before transpiling. On most devices, RXX and
          RZZ take two native gates each.
        - ``features`` lists the columns of ``X`` that the circuit reads.
        - ``loss`` is what the search minimised, on its own rows. It is not held out.
        - ``C``, ``score`` and ``kernel`` are as above, for that circuit.
    evaluations : int
        How many different circuits were tried.
    qubits : tuple of int
        For each qubit of the circuits, the qubit of the coupling map that it stands for.
    held_out : ndarray of int
        The positions of the rows that the search did not see.

    Examples
    --------
    >>> import numpy as np
    >>> import qkern as qk
    >>> X = np.random.default_rng(0).normal(size=(80, 2))
    >>> y = X[:, 0] > 0
    >>> result = qk.search_circuit(X, y, evaluations=64, random_state=0, progress=False)
    >>> model = qk.QuantumSVC(result.kernel, C=result.C).fit(X, y)
    >>> result.score > 0.8, len(result.held_out)
    (True, 20)
    """

    kernel: FidelityKernel
    score: float
    C: float
    front: pd.DataFrame
    evaluations: int
    qubits: tuple[int, ...]
    held_out: np.ndarray

    def __repr__(self) -> str:
        table = self.front.drop(columns="kernel").round(3).to_string(index=False)
        return f"SearchResult({self.evaluations:,} circuits, scores on held-out rows)\n{table}"


def search_circuit(
    X: ArrayLike,
    y: ArrayLike,
    evaluations: int = 2000,
    random_state: Seed = None,
    *,
    n_qubits: int | None = None,
    coupling_map: Iterable[Sequence[int]] | None = None,
    test_size: float = 0.25,
    numeric: bool | None = None,
    progress: bool = True,
) -> SearchResult:
    """Search for a feature map that suits some labelled rows.

    The search chooses which features go on which qubits, in which rotations and at which scales,
    and where to entangle. Some rows are held out first, and serve only to score what it finds.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows, as numbers in any units. They need not be standardised.
    y : array-like of shape (n_samples,)
        Labels of two or more classes, or a quantity.
    evaluations : int, default=2000
        How many different circuits to try.
    random_state : int or Generator, default=None
        The seed of the split and of the search. It gives the same result on any number of cores.
    n_qubits : int, default=None
        The width of the circuits, up to 12. By default it is 6, or fewer on a smaller device. A
        circuit may leave some qubits idle.
    coupling_map : list of pairs of int, default=None
        The pairs of qubits that two-qubit gates may join. A Qiskit backend's ``coupling_map`` will
        do. By default any two qubits may be joined.
    test_size : float, default=0.25
        The share of the rows to hold out.
    numeric : bool, default=None
        Whether ``y`` is a quantity. By default this is decided as in a `study`.
    progress : bool, default=True
        Whether to show progress on standard error.

    Returns
    -------
    result : SearchResult
        The best ``kernel`` with its held-out ``score``, and the best circuits with fewer two-qubit
        gates.

    Examples
    --------
    Here only two of eight features matter, and the search finds them.

    >>> import numpy as np
    >>> import qkern as qk
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> y = X[:, 2] * X[:, 5] > 0
    >>> result = qk.search_circuit(X, y, evaluations=1000, random_state=0, progress=False)
    >>> result.front["features"].iloc[-1], result.score > 0.9
    ((2, 5), True)
    """
    rows, rng = as_rows("X", X), np.random.default_rng(random_state)
    check_count("evaluations", evaluations)
    if not 0 < check_number("test_size", test_size) < 1:
        raise InputError(f"test_size must be a share between 0 and 1, not {test_size}.")
    if not isinstance(numeric, bool | None):
        raise InputError(f"numeric must be True, False or None, not {numeric!r}.")
    if numeric is None:
        numeric = is_quantity(y)
    labels = standardised(y, len(rows)) if numeric else encode_labels(y, len(rows))[1]
    qubits, edges = _layout(n_qubits, coupling_map)
    strata = np.zeros(len(rows), int) if numeric else labels
    is_test, folds = _split(rows, strata, test_size, rng)
    trained = _at_most(np.flatnonzero(~is_test), _MOST_TRAINING_ROWS, strata, rng)
    tested = _at_most(np.flatnonzero(is_test), _MOST_TEST_ROWS, strata, rng)
    generations = ceil(evaluations / GENERATION)
    with progress_bar("Searching", total=generations, done=0, shown=progress) as advance:
        found = find_maps(
            rows[~is_test],
            labels[~is_test],
            numeric=numeric,
            evaluations=evaluations,
            rng=rng,
            n_qubits=len(qubits),
            edges=edges,
            parallel=True,
            advance=advance,
        )
    tuning = Tuning(
        X=rows[trained],
        y=labels[trained],
        folds=[np.flatnonzero(folds[trained] == fold) for fold in range(_FOLDS)],
        metric=Metric("r2", None) if numeric else Metric("balanced_accuracy", np.unique(labels)),
    )
    front = _front(found, tuning, rows[tested], labels[tested])
    best = front.iloc[-1]
    return SearchResult(
        kernel=best["kernel"],
        score=float(best["score"]),
        C=float(best["C"]),
        front=front,
        evaluations=evaluations,
        qubits=qubits,
        held_out=np.flatnonzero(is_test),
    )


def _layout(
    n_qubits: int | None, coupling_map: Iterable[Sequence[int]] | None
) -> tuple[tuple[int, ...], list[tuple[int, int]] | None]:
    """The qubits to use, and the pairs among them that may be entangled, or None for all."""
    size = DEFAULT_QUBITS if n_qubits is None else n_qubits
    check_count("n_qubits", size, most=_MOST_QUBITS)
    if coupling_map is None:
        return tuple(range(size)), None
    patch = connected_patch(coupling_map, size)
    if n_qubits is not None and len(patch.qubits) < n_qubits:
        raise InputError(
            f"n_qubits is {n_qubits}, but coupling_map connects only {len(patch.qubits)} qubits, "
            f"counting from its lowest: {patch.qubits}."
        )
    return patch


def _split(
    X: np.ndarray, strata: np.ndarray, test_size: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is held out, and its fold. Copies of a row stay together."""
    _, firsts, copies = np.unique(X, axis=0, return_index=True, return_inverse=True)
    is_test, folds = np.zeros(len(firsts), bool), np.zeros(len(firsts), int)
    for stratum in range(strata.max() + 1):
        members = rng.permutation(np.flatnonzero(strata[firsts] == stratum))
        if len(members) < _FEWEST_ROWS:
            raise InputError(
                f"A search needs at least {_FEWEST_ROWS} different rows, of each class if there "
                f"are classes, so that it can hold some out. It found {len(members)}."
            )
        held = np.clip(round(test_size * len(members)), 2, len(members) - _FOLDS - 1)
        is_test[members[:held]] = True
        folds[members] = np.arange(len(members)) % _FOLDS
    return is_test[copies], folds[copies]


def _at_most(
    rows: np.ndarray, count: int, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return rows[Subsampler(strata[rows], rng, even=True).draw(min(count, len(rows)))]


def _front(found: list[Found], tuning: Tuning, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """Score each finalist that has fewer two-qubit gates than all those with a lower loss."""
    records, fewest = [], np.inf
    for feature_map, loss, features in found:
        gates = feature_map.program.instructions
        two_qubit_gates = sum(len(gate.qubits) == 2 for gate in gates)
        if two_qubit_gates < fewest:
            fewest, kernel = two_qubit_gates, FidelityKernel(feature_map)
            tuned = tuning.best([OwnKernel(preparation=None, kernel=kernel, Cs=_CS)])
            C, (score,) = tuned.setting["C"], tuned.scores(X, y, tuning.metric)
            records.append((two_qubit_gates, len(gates), features, loss, C, score, kernel))
    columns = ["two_qubit_gates", "gates", "features", "loss", "C", "score", "kernel"]
    return pd.DataFrame(records[::-1], columns=columns)

"""Feature maps: the circuits that carry a row of data into a state."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations
from math import pi
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from qkern.checks import check_choice, check_count, check_number
from qkern.circuits.arguments import NotesArguments
from qkern.circuits.catalogue import built_in
from qkern.circuits.expressions import Expression, symbols
from qkern.circuits.finding import Circuit
from qkern.circuits.notebook import DrawsCircuit
from qkern.circuits.program import Gate, Program
from qkern.circuits.search_space import SearchSpace
from qkern.errors import InputError

Pairs = Sequence[tuple[int, int]]

ENTANGLEMENTS = ("full", "linear", "circular")
MOST_REPS = 10_000
_MOST_NARROW = 16  # qubits
_MOST_FULLY_ENTANGLED = 200  # qubits


class FeatureMap(NotesArguments, DrawsCircuit, ABC):
    """The base class of feature maps: circuits whose angles depend on a row's features.

    A map takes its width from the data. To write your own, define `gates`, and `n_qubits` if the
    map does not have one qubit for each feature. Its ``__init__`` must store each argument
    unchanged, as that of any scikit-learn estimator does. The map then runs on every engine, and
    a study tunes its ``bandwidth`` or ``time``, if it has one.

    A study keeps every parameter that you give a map, even at its default value, and chooses the
    others. In a notebook, a map draws its circuit.

    Examples
    --------
    >>> import qkern as qk
    >>> class Squares(qk.FeatureMap):
    ...     def gates(self, x):
    ...         for qubit, feature in enumerate(x):
    ...             yield qk.Gate("ry", (qubit,), feature**2)
    >>> qk.FidelityKernel(Squares())([[1.0]], [[-1.0], [0.0]]).round(2)
    array([[1.  , 0.77]])
    """

    def __init__(self) -> None:
        # Without this method, a map that has no parameters would accept any arguments in silence.
        super().__init__()

    def n_qubits(self, n_features: int) -> int:
        """Count the qubits that the map needs.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        n_qubits : int
            By default there is one qubit for each feature.
        """
        return n_features

    def is_wide(self, n_features: int) -> bool:
        """Tell whether statevectors would make a search over many kernels take too long.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        is_wide : bool
            Whether the map needs more than 16 qubits.
        """
        return self.n_qubits(n_features) > _MOST_NARROW

    def for_width(self, n_features: int) -> Self:
        """Give a version of the map that stays quick to simulate on this many features.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        feature_map : FeatureMap
            The map itself or, if it is wide and deeply entangled, a shallower copy.
        """
        return self

    def search_space(self) -> SearchSpace:
        """Say which of the map's parameters a study may tune.

        Returns
        -------
        space : SearchSpace
            By default it names the map's ``bandwidth`` or ``time``, if it has one.
        """
        own = self.get_params(deep=False)
        return SearchSpace(scale=next((n for n in ("bandwidth", "time") if n in own), None))

    def neutral_weights(self, n_features: int) -> np.ndarray:
        """Give the untrained values of the map's own weights, which come before an ansatz's.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        weights : ndarray of shape (n_weights,)
            It is empty for most maps, which have no weights.
        """
        return np.zeros(0)

    def pinned(self, n_features: int) -> Self:
        """Copy the map, with anything that it would draw at random or look up written out.

        Parameters
        ----------
        n_features : int
            The number of features in a row.

        Returns
        -------
        feature_map : FeatureMap
            A copy that holds its random initial state, or the pairs of its chip, as plain values.
        """
        return clone(self)

    @abstractmethod
    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        """Yield the circuit's gates in time order.

        Parameters
        ----------
        x : list of Expression
            A symbol for each feature. Arithmetic and NumPy's functions, such as ``np.sin``, turn
            symbols into angles. A symbol has no value, so it cannot be compared.

        Yields
        ------
        gate : Gate
            The next gate. A circuit may have up to 500,000.
        """

    def _qkern_circuit(self, fitted_on: int | None) -> Circuit:
        def program(n_features: int) -> Program:
            n_qubits, n_weights = self.n_qubits(n_features), len(self.neutral_weights(n_features))
            return Program.of(self.gates(symbols("feature", n_features)), n_qubits, n_weights)

        return Circuit(program, fitted_on or self.search_space().n_features)


@built_in("hamiltonian", title="Hamiltonian")
class HamiltonianEvolution(FeatureMap):
    """The evolution of a Heisenberg chain whose couplings are the features.

    D features take D + 1 qubits, which start in fixed random states. Each of T Trotter steps
    applies exp(-i (t/T) x_j (XX + YY + ZZ)) to the qubits j and j + 1, for each j in turn. The
    order of the features therefore matters. PennyLane's Ising gates, given the same argument, turn
    half as far.

    Parameters
    ----------
    time : float, default=0.5
        The evolution time t. It acts as the kernel's bandwidth: the larger it is, the less alike
        two rows are.
    trotter_steps : int, default=9
        The number of steps T.
    random_state : int, default=0
        Seeds the Haar-random state that each qubit starts from. A seed gives the same states on
        every call. NumPy does not promise that across its versions, so a fitted model holds the
        states themselves.
    initial_state : complex array-like of shape (D + 1, 2), default=None
        The state that each qubit starts from, in place of a random one.
    feature_order : list of int, default=None
        The feature that each coupling takes, from the first pair of qubits on. By default the
        features are taken in the order of the columns.

    References
    ----------
    Egginger, Sakhnenko and Lorenz, "A Hyperparameter Study for Quantum Kernel Methods", Eq. 2.

    Examples
    --------
    >>> import qkern as qk
    >>> feature_map = qk.HamiltonianEvolution(time=0.25)
    >>> feature_map.n_qubits(4)
    5
    >>> qk.FidelityKernel(feature_map)(np.eye(4)).shape
    (4, 4)
    """

    def __init__(
        self,
        time: float = 0.5,
        trotter_steps: int = 9,
        random_state: int = 0,
        initial_state: ArrayLike | None = None,
        feature_order: Sequence[int] | None = None,
    ):
        self.time = time
        self.trotter_steps = trotter_steps
        self.random_state = random_state
        self.initial_state = initial_state
        self.feature_order = feature_order

    def n_qubits(self, n_features: int) -> int:
        return n_features + 1

    def pinned(self, n_features: int) -> Self:
        return clone(self).set_params(initial_state=self._qubit_states(n_features).copy())

    def for_width(self, n_features: int) -> Self:
        return clone(self).set_params(trotter_steps=1) if self.is_wide(n_features) else self

    def search_space(self) -> SearchSpace:
        return SearchSpace(
            scale="time",
            shallow={"trotter_steps": 1},
            seed="random_state",
            everything={"feature_order": lambda n: map(list, permutations(range(n)))},
        )

    def _qubit_states(self, n_features: int) -> np.ndarray:
        """The starting state of each qubit, (qubits, 2), up to its norm."""
        shape = (self.n_qubits(n_features), 2)
        if self.initial_state is None:
            rng = np.random.default_rng(check_count("random_state", self.random_state, least=0))
            return rng.normal(size=(*shape, 2)) @ np.array([1, 1j])
        states = np.asarray(self.initial_state, dtype=complex)
        if states.shape != shape or not (np.isfinite(states).all() and states.any(axis=1).all()):
            raise InputError(
                f"For {n_features} features, initial_state must hold {shape[0]} finite, non-zero "
                f"vectors of length 2. Its shape is {states.shape}."
            )
        return states

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        steps = check_count("trotter_steps", self.trotter_steps, most=MOST_REPS)
        rate = 4 * check_number("time", self.time) / steps
        for qubit, (zero, one) in enumerate(self._qubit_states(len(x))):
            yield Gate("ry", (qubit,), 2 * np.arctan2(abs(one), abs(zero)))
            yield Gate("rz", (qubit,), np.angle(one) - np.angle(zero))
        order = range(len(x)) if self.feature_order is None else self.feature_order
        couplings = [rate * x[feature] for feature in check_order(order, len(x))]
        step = [Gate("exchange", (j, j + 1), angle) for j, angle in enumerate(couplings)]
        for _ in range(steps):
            yield from step


class _DiagonalMap(FeatureMap):
    """A repeated layer: H and RZ(2 c x_j) on each qubit, then RZZ on each entangled pair."""

    def __init__(self, bandwidth: float = 1.0, reps: int = 2, entanglement: str | Pairs = "full"):
        self.bandwidth = bandwidth
        self.reps = reps
        self.entanglement = entanglement

    def pinned(self, n_features: int) -> Self:
        if not _is_chip(self.entanglement):
            return clone(self)
        return copy(self).set_params(entanglement=entangled_pairs(self.entanglement, n_features))

    def for_width(self, n_features: int) -> Self:
        is_full = isinstance(self.entanglement, str) and self.entanglement == "full"
        if is_full and self.is_wide(n_features):
            return clone(self).set_params(entanglement="linear")
        return self

    def search_space(self) -> SearchSpace:
        return SearchSpace(scale="bandwidth", shallow={"reps": 1, "entanglement": "linear"})

    @abstractmethod
    def _coupling(self, scaled: Expression) -> Expression:
        """A feature's factor in the angle of each pair that it is part of."""

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        scaled = scale_features(x, self.bandwidth)
        coupling = [self._coupling(value) for value in scaled]
        layer = [Gate("h", (j,)) for j in range(len(x))]
        layer += [Gate("rz", (j,), 2 * scaled[j]) for j in range(len(x))]
        layer += [
            Gate("rzz", (j, k), 2 * coupling[j] * coupling[k])
            for j, k in entangled_pairs(self.entanglement, len(x))
        ]
        for _ in range(check_count("reps", self.reps, most=MOST_REPS)):
            yield from layer


@built_in(
    "iqp",
    title="IQP",
    citation="R. Shaydulin and S. M. Wild. Importance of kernel bandwidth in quantum machine "
    "learning. Physical Review A 106, 042407 (2022).",
)
class IQP(_DiagonalMap):
    """The instantaneous quantum polynomial (IQP) map, with one qubit for each feature.

    A layer applies H and RZ(2 c x_j) to each qubit j, and then RZZ(2 c^2 x_j x_k) to each entangled
    pair of qubits j and k.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The factor c on every feature. The larger it is, the less alike two rows are, so it is the
        parameter that most needs tuning.
    reps : int, default=2
        How many times the layer is repeated.
    entanglement : str, list of pairs, backend or CouplingMap, default="full"
        Which pairs of qubits are entangled. "full" takes all pairs, of at most 200 qubits. "linear"
        takes neighbours on a line, and "circular" on a ring. A Qiskit backend or ``CouplingMap``
        stands for the connections among its first qubits. A model file cannot hold the chip itself,
        so give a model that you will save the map's ``pinned(n_features)``, which lists the pairs.

    References
    ----------
    Sahin et al., "Efficient Parameter Optimisation for Quantum Kernel Alignment: A Sub-sampling
    Approach in Variational Training", Eq. 3.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel = qk.FidelityKernel(qk.IQP(bandwidth=0.5, reps=1))
    >>> kernel([[0.0]], [[0.0], [1.0]]).round(2)  # cos^2(c (x - x'))
    array([[1.  , 0.77]])
    """

    def _coupling(self, scaled: Expression) -> Expression:
        return scaled


@built_in(
    "zz",
    title="ZZ",
    citation="V. Havlíček et al. Supervised learning with quantum-enhanced feature spaces. Nature "
    "567, 209-212 (2019).",
)
class ZZ(_DiagonalMap):
    """Qiskit's ``zz_feature_map``, with a bandwidth, and one qubit for each feature.

    A layer applies H and RZ(2 c x_j) to each qubit j, and then RZZ(2 (pi - c x_j)(pi - c x_k)) to
    each entangled pair of qubits j and k. Unlike Qiskit's map, it takes its width from the data.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The factor c on every feature. The larger it is, the less alike two rows are, so it is the
        parameter that most needs tuning.
    reps : int, default=2
        How many times the layer is repeated.
    entanglement : str, list of pairs, backend or CouplingMap, default="full"
        Which pairs of qubits are entangled. "full" takes all pairs, of at most 200 qubits. "linear"
        takes neighbours on a line, and "circular" on a ring. A Qiskit backend or ``CouplingMap``
        stands for the connections among its first qubits. A model file cannot hold the chip itself,
        so give a model that you will save the map's ``pinned(n_features)``, which lists the pairs.

    References
    ----------
    Havlíček et al., "Supervised learning with quantum-enhanced feature spaces", Nature 567, 2019.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.ZZ(bandwidth=0.1))(np.eye(3)).shape
    (3, 3)
    """

    def search_space(self) -> SearchSpace:
        # A pair's angle has terms in pi c x, so it turns faster with the bandwidth than IQP's.
        return replace(super().search_space(), sensitivity=2.0)

    def _coupling(self, scaled: Expression) -> Expression:
        return pi - scaled


@built_in()
class Covariant(FeatureMap):
    """The covariant map, for data with a group structure such as that of `make_cosets`.

    Each qubit q takes two features: it turns by RZ(-2 x[2q + 1]), and then by RX(-2 x[2q]). The
    features are angles, so the map has no bandwidth, and their number must be even.

    References
    ----------
    Glick et al., "Covariant quantum kernels for data with group structure", Nature Physics 20,
    2024.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.Covariant())([[0.0, 0.0]], [[np.pi / 4, 0.0]]).round(2)
    array([[0.5]])
    """

    def n_qubits(self, n_features: int) -> int:
        if n_features % 2:
            raise InputError(f"Covariant needs an even number of features, not {n_features}.")
        return n_features // 2

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        for qubit in range(self.n_qubits(len(x))):
            yield Gate("rz", (qubit,), -2 * x[2 * qubit + 1])
            yield Gate("rx", (qubit,), -2 * x[2 * qubit])


def scale_features(x: Sequence[Expression], bandwidth: float) -> list[Expression]:
    factor = check_number("bandwidth", bandwidth)
    return [factor * feature for feature in x]


def check_order(order: Sequence[int], n_features: int) -> list[int]:
    listed = list(order) if np.ndim(order) == 1 else []
    if len(listed) != n_features or set(listed) != set(range(n_features)):
        raise InputError(
            f"feature_order must list each of 0 to {n_features - 1} once, and is {order!r}."
        )
    return [int(feature) for feature in listed]


def entangled_pairs(entanglement: str | Pairs, n_qubits: int) -> Pairs:
    """The pairs of qubits that a name or a chip stands for, or the user's own pairs, checked."""
    if _is_chip(entanglement):
        return _connections(entanglement, n_qubits)
    if not isinstance(entanglement, str):
        checked = partial(check_count, "A qubit of an edge", least=0, most=n_qubits - 1)
        return [(checked(j), checked(k)) for j, k in entanglement]
    if check_choice("entanglement", entanglement, ENTANGLEMENTS) == "full":
        if n_qubits > _MOST_FULLY_ENTANGLED:
            raise InputError(
                f"Entangling all pairs of {n_qubits:,} qubits is over the limit of "
                f"{_MOST_FULLY_ENTANGLED}. Use entanglement='linear', or fewer features."
            )
        return list(combinations(range(n_qubits), 2))
    closing = [(n_qubits - 1, 0)] if entanglement == "circular" and n_qubits > 2 else []
    return closing + [(j, j + 1) for j in range(n_qubits - 1)]


def _is_chip(entanglement: Any) -> bool:
    """Whether it is a Qiskit backend or coupling map, which is told without importing Qiskit."""
    return hasattr(entanglement, "coupling_map") or hasattr(entanglement, "get_edges")


def _connections(chip: Any, n_qubits: int) -> Pairs:
    """Each connection among a chip's first qubits once, though the chip may list it both ways."""
    coupling_map = getattr(chip, "coupling_map", chip)
    if coupling_map is None:
        raise InputError("The backend has no coupling map. To entangle all pairs, use 'full'.")
    if n_qubits > coupling_map.size():
        raise InputError(
            f"The circuit needs {n_qubits} qubits, but the chip has only {coupling_map.size()}."
        )
    pairs = {(min(edge), max(edge)) for edge in coupling_map.get_edges()}
    return sorted(pair for pair in pairs if pair[1] < n_qubits)

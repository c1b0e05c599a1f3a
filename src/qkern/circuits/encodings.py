"""The angle, amplitude, Pauli, re-uploading and Chebyshev feature maps."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import pi
from operator import mul

import numpy as np

from qkern.checks import check_choice, check_count, check_number
from qkern.circuits.amplitudes import amplitude_gates
from qkern.circuits.catalogue import built_in
from qkern.circuits.expressions import Expression, apply
from qkern.circuits.feature_maps import ENTANGLEMENTS, MOST_REPS, FeatureMap, scale_features
from qkern.circuits.merging import merge_gates
from qkern.circuits.program import Gate, limited, zero_weights
from qkern.circuits.rotations import pauli_rotation
from qkern.circuits.search_space import SearchSpace
from qkern.errors import InputError


@built_in("angle")
class Angle(FeatureMap):
    """The angle map, which turns qubit j by c x_j and entangles nothing.

    Its kernel is a product over the features, which a classical computer evaluates at any width.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The factor c on every feature. The larger it is, the less alike two rows are, so it is the
        parameter that most needs tuning.
    rotation : {"y", "x"}, default="y"
        The axis that each qubit turns about.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.Angle())([[0.0]], [[np.pi / 2]]).round(2)  # cos^2((x - x') / 2)
    array([[0.5]])
    """

    def __init__(self, bandwidth: float = 1.0, rotation: str = "y"):
        self.bandwidth = bandwidth
        self.rotation = rotation

    def search_space(self) -> SearchSpace:
        return SearchSpace(scale="bandwidth", sensitivity=0.5)

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        name = "r" + check_choice("rotation", self.rotation, ("x", "y"))
        return (
            Gate(name, (j,), value) for j, value in enumerate(scale_features(x, self.bandwidth))
        )


@built_in()
class Amplitude(FeatureMap):
    """The amplitude map, which holds D features in the state of log2(D) qubits.

    A row is filled up with zeros and normalised, and then gives the state's amplitudes. A row of
    zeros becomes the first basis state. The fidelity is the squared cosine between two rows, which
    cannot tell x from -x or from 2 x.

    Parameters
    ----------
    offset : float, default=None
        A constant that is added to each row as one more amplitude. With it, the kernel can tell a
        row from its multiples.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.Amplitude())([[1.0, 0.0]], [[1.0, 1.0], [-3.0, 0.0]]).round(2)
    array([[0.5, 1. ]])
    """

    def __init__(self, offset: float | None = None):
        self.offset = offset

    def n_qubits(self, n_features: int) -> int:
        n_amplitudes = n_features if self.offset is None else n_features + 1
        return max(1, (n_amplitudes - 1).bit_length())

    def amplitudes(self, x: Sequence[Expression]) -> list[Expression | float]:
        """The symbols and constants that make up a row's state, before it is normalised."""
        values: list[Expression | float] = list(x)
        if self.offset is not None:
            values.append(check_number("offset", self.offset))
        return values + [0.0] * (2 ** self.n_qubits(len(x)) - len(values))

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        return amplitude_gates(self.amplitudes(x), range(self.n_qubits(len(x))))


@built_in()
class Pauli(FeatureMap):
    """Qiskit's ``pauli_feature_map``, with a bandwidth, and one qubit for each feature.

    A layer applies H to each qubit. It then rotates about each Pauli string, on each block of as
    many qubits as the string has letters. A single qubit j turns by 2 c x_j, and a larger block by
    twice the product of its qubits' pi - c x_j.

    Parameters
    ----------
    paulis : list of str, default=("Z", "ZZ")
        The Pauli strings, such as "Z", "YY" or "ZXZ". As in Qiskit, the last letter acts on the
        first qubit of a block.
    bandwidth : float, default=1.0
        The factor c on every feature. The larger it is, the less alike two rows are, so it is the
        parameter that most needs tuning.
    reps : int, default=2
        How many times the layer is repeated.
    entanglement : {"full", "linear", "circular"}, default="full"
        Which blocks of qubits are used: all of them, neighbours on a line, or neighbours on a ring.

    References
    ----------
    Havlíček et al., "Supervised learning with quantum-enhanced feature spaces", Nature 567, 2019.

    Examples
    --------
    >>> import qkern as qk
    >>> pauli, zz = qk.FidelityKernel(qk.Pauli(["Z", "ZZ"])), qk.FidelityKernel(qk.ZZ())
    >>> np.allclose(pauli(np.eye(3)), zz(np.eye(3)))
    True
    """

    def __init__(
        self,
        paulis: Sequence[str] = ("Z", "ZZ"),
        bandwidth: float = 1.0,
        reps: int = 2,
        entanglement: str = "full",
    ):
        self.paulis = paulis
        self.bandwidth = bandwidth
        self.reps = reps
        self.entanglement = entanglement

    def search_space(self) -> SearchSpace:
        shallow = {"reps": 1, "entanglement": "linear"}
        return SearchSpace(scale="bandwidth", sensitivity=2.0, shallow=shallow)

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        layer = merge_gates(limited(self._layer(scale_features(x, self.bandwidth))))
        for _ in range(check_count("reps", self.reps, most=MOST_REPS)):
            yield from layer

    def _layer(self, x: Sequence[Expression]) -> Iterator[Gate]:
        yield from (Gate("h", (j,)) for j in range(len(x)))
        strings = [self.paulis] if isinstance(self.paulis, str) else self.paulis
        if not any(len(str(string)) <= len(x) for string in strings):
            raise InputError(f"None of the paulis {strings} fits on {len(x)} qubits.")
        for string in strings:
            if not isinstance(string, str) or string.strip("IXYZ") or not string.strip("I"):
                raise InputError(f"paulis must hold strings such as 'ZZ' or 'XIY', not {string!r}.")
            for block in self._blocks(len(x), len(string)):
                angle = x[block[0]] if len(block) == 1 else reduce(mul, (pi - x[j] for j in block))
                letters = {j: c for j, c in zip(block, reversed(string), strict=True) if c != "I"}
                yield from pauli_rotation(letters, 2 * angle)

    def _blocks(self, n: int, size: int) -> Iterator[tuple[int, ...]]:
        if check_choice("entanglement", self.entanglement, ENTANGLEMENTS) == "full":
            return combinations(range(n), size)
        first = 1 - size if self.entanglement == "circular" and 1 < size < n else 0
        return (tuple((start + k) % n for k in range(size)) for start in range(first, n - size + 1))


@built_in("reuploading", title="re-uploading")
class Reuploading(FeatureMap):
    """A trainable map that loads the data again in every layer.

    A layer applies H, RZ(c x) and RY(w) to every qubit, and then a ring of CRZ(w), where each w is
    a weight of its own. The features are dealt to the qubits in turn, across the layers. A layer's
    weights are those of its RY gates, and then those of its CRZ gates. `align` trains them.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The factor c on every feature. The larger it is, the less alike two rows are, so it is the
        parameter that most needs tuning.
    layers : int, default=2
        The number of layers.
    qubits : int, default=None
        The number of qubits. By default there is one for each feature. Fewer will do, as long as
        the layers together have room for every feature.

    References
    ----------
    Hubregtsen et al., "Training quantum embedding kernels on near-term quantum computers", Physical
    Review A 106, 042431, 2022.

    Examples
    --------
    >>> import qkern as qk
    >>> feature_map = qk.Reuploading(layers=3, qubits=2)
    >>> feature_map.n_qubits(6), len(feature_map.neutral_weights(6))
    (2, 12)
    """

    def __init__(self, bandwidth: float = 1.0, layers: int = 2, qubits: int | None = None):
        self.bandwidth = bandwidth
        self.layers = layers
        self.qubits = qubits

    def n_qubits(self, n_features: int) -> int:
        n = n_features if self.qubits is None else check_count("qubits", self.qubits, most=10_000)
        if n * check_count("layers", self.layers, most=MOST_REPS) < n_features:
            raise InputError(
                f"{self.layers} layers of {n} qubits cannot take {n_features} features."
            )
        return n

    def neutral_weights(self, n_features: int) -> np.ndarray:
        n = self.n_qubits(n_features)
        in_a_layer = 2 * n if n > 1 else 1  # A single qubit has no ring.
        return zero_weights(self.layers * in_a_layer)

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        n, scaled = self.n_qubits(len(x)), scale_features(x, self.bandwidth)
        weights = (Expression("weight", (), k) for k in range(len(self.neutral_weights(len(x)))))
        for layer in range(self.layers):
            for q in range(n):
                feature = scaled[(layer * n + q) % len(x)]
                yield from [
                    Gate("h", (q,)),
                    Gate("rz", (q,), feature),
                    Gate("ry", (q,), next(weights)),
                ]
            if n == 1:
                continue
            for q in range(n):
                half, target = 0.5 * next(weights), (q + 1) % n
                yield from [Gate("rz", (target,), half), Gate("rzz", (q, target), -half)]


@built_in()
class Chebyshev(FeatureMap):
    """The Chebyshev tower, which gives each feature several qubits.

    The k-th qubit of a feature x turns by RY(2 k arccos(c x)), so that its amplitude of 0 is the
    Chebyshev polynomial T_k(c x).

    Parameters
    ----------
    bandwidth : float, default=1.0
        The factor c on every feature. Features must lie within 1 / c of zero, unless they are
        squashed.
    degree : int, default=2
        The highest degree k, which is also the number of qubits for each feature.
    squash : bool, default=False
        Whether to take tanh(c x) in place of c x, which allows features of any size.

    References
    ----------
    Kyriienko, Paine and Elfving, "Solving nonlinear differential equations with differentiable
    quantum circuits", Physical Review A 103, 052416, 2021.

    Examples
    --------
    >>> import qkern as qk
    >>> qk.FidelityKernel(qk.Chebyshev(degree=1))([[1.0]], [[0.5]]).round(2)
    array([[0.25]])
    """

    def __init__(self, bandwidth: float = 1.0, degree: int = 2, squash: bool = False):
        self.bandwidth = bandwidth
        self.degree = degree
        self.squash = squash

    def n_qubits(self, n_features: int) -> int:
        return n_features * check_count("degree", self.degree, most=MOST_REPS)

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        if self.squash not in (True, False):
            raise InputError(f"squash must be True or False, not {self.squash!r}.")
        for j, value in enumerate(scale_features(x, self.bandwidth)):
            angle = apply("arccos", apply("tanh", value) if self.squash else value)
            for k in range(self.degree):
                yield Gate("ry", (j * self.degree + k,), 2 * (k + 1) * angle)

"""Any classical kernel, over the expectations of any observables."""

from collections.abc import Callable, Mapping
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from qkern.checks import check_choice, check_count, check_number
from qkern.circuits import Ansatz, FeatureMap
from qkern.circuits.graph import Gradient
from qkern.engines import Embedding, Engine, count_bases
from qkern.engines.base import Measured
from qkern.engines.sampled.bases import pack
from qkern.errors import InputError
from qkern.kernels.base import as_rows, checked_gram, diagonal, evaluate
from qkern.kernels.decay import decay
from qkern.kernels.projections import subsystem_features
from qkern.kernels.quantum import QuantumKernel
from qkern.kernels.sums import Sums


class ExpectationKernel(QuantumKernel):
    """A classical kernel over the expectation values of some observables.

    The kernel is ``outer(f(x), f(x'))``, where f(x) lists the expectations in the state of x.

    Parameters
    ----------
    feature_map : FeatureMap or qiskit.QuantumCircuit
        The circuit that turns a row into a state. All parameters of a Qiskit circuit are features.
    observables : int or list, default=1
        A list whose items are Pauli strings such as "IXZ", with qubit 0 on the right; dictionaries
        from such strings to real coefficients; or Qiskit's ``SparsePauliOp``. A number stands for
        the features of the `ProjectedKernel` with that subsystem size.
    outer : callable or str, default=None
        The classical kernel: one from ``sklearn.gaussian_process.kernels``, the name of one of
        scikit-learn's pairwise kernels, or a function ``k(X, Y)``. The default is
        ``exp(-|f - f'|^2)``. Only the default has exact gradients, so with any other the weights
        are trained by SPSA.
    ansatz : Ansatz, default=None
        Adds trainable weights to the map, as ``EfficientSU2()`` and ``Bandwidths()`` do.
    weights : array-like of shape (n_weights,), default=None
        The values of the map's own weights, if it has any, and then of the ansatz's. `align` trains
        them. By default angles are 0 and bandwidths are 1.
    engine : str or Engine, default="auto"
        What runs the circuits: "auto", "statevector", "lightcone", "mps", or an engine such as
        ``Shots(1024)``. "auto" takes the exact simulator that it expects to be quickest.

    Examples
    --------
    >>> import qkern as qk
    >>> from sklearn.gaussian_process.kernels import Matern
    >>> kernel = qk.ExpectationKernel(qk.Angle(), ["IZ", {"XX": 1, "ZZ": 0.5}], Matern(nu=0.5))
    >>> kernel([[0, 0]], [[np.pi, 0]]).round(3)  # exp(-sqrt(2^2 + 1^2))
    array([[0.107]])
    """

    def __init__(
        self,
        feature_map: FeatureMap,
        observables: Any = 1,
        outer: str | Callable[..., np.ndarray] | None = None,
        ansatz: Ansatz | None = None,
        weights: ArrayLike | None = None,
        engine: Engine | str = "auto",
    ):
        self.feature_map = feature_map
        self.observables = observables
        self.outer = outer
        self.ansatz = ansatz
        self.weights = weights
        self.engine = engine

    @property
    def definite(self) -> bool:
        return self.outer is None

    @property
    def has_gradient(self) -> bool:
        return self.outer is None

    def measured_qubits(self, n_qubits: int) -> int:
        is_size = isinstance(self.observables, Integral)
        return check_count("observables", self.observables, most=n_qubits) if is_size else 1

    def count_bases(self, n_qubits: int) -> int:
        if isinstance(self.observables, Integral):
            return count_bases(n_qubits, self.measured_qubits(n_qubits))
        return len(pack(self._terms()[0], n_qubits).bases)

    def features(self, rows: Embedding) -> np.ndarray:
        if isinstance(self.observables, Integral):
            return subsystem_features(rows, self.measured_qubits(rows.n_qubits), alpha="mean")
        strings, coefficients = self._terms()
        return rows.expectations(strings) @ coefficients

    def gram(self, left: Embedding, right: Embedding | None = None) -> np.ndarray:
        others = None if right is None else self.features(right)
        return evaluate(self._outer(), self.features(left), others)

    def diag(self, X: ArrayLike) -> np.ndarray:
        return diagonal(self._outer(), self.features(self.embed(as_rows("X", X))))

    def _sums(self, support: Embedding, coef: np.ndarray, n_rows: int) -> Sums:
        theirs = self.features(support)
        if isinstance(self.outer, str) and self.outer == "linear":
            vectors = theirs.T @ coef
            return lambda rows: self.features(rows) @ vectors
        return lambda rows: checked_gram(self._outer(), self.features(rows), theirs) @ coef

    def _gradients(
        self, left: Embedding, right: Embedding | None, gradient: np.ndarray, by_rows: bool
    ) -> list[Gradient]:
        own = self.features(left)
        theirs = own if right is None else self.features(right)
        # The derivative of exp(-|f - g|^2) in f is itself times 2 (g - f).
        scaled = 2 * gradient * self._outer()(own, theirs)
        on_own = scaled @ theirs - scaled.sum(axis=1)[:, None] * own
        on_theirs = scaled.T @ own - scaled.sum(axis=0)[:, None] * theirs
        if right is None:
            return [self._from_features(left, on_own + on_theirs, by_rows)]
        return [
            self._from_features(left, on_own, by_rows),
            self._from_features(right, on_theirs, by_rows),
        ]

    def _from_features(self, rows: Embedding, gradient: np.ndarray, by_rows: bool) -> Gradient:
        if isinstance(self.observables, Integral):
            size = self.measured_qubits(rows.n_qubits)
            scaled = gradient / comb(rows.n_qubits, size) ** 0.5
            return rows.pull_back_features(size, scaled, by_rows)
        strings, coefficients = self._terms()
        return rows.pull_back_expectations(strings, gradient @ coefficients.T, by_rows)

    def _measured(self, n_qubits: int) -> Measured:
        if isinstance(self.observables, Integral):
            return self.measured_qubits(n_qubits)
        return self._terms()[0]

    def _outer(self) -> Callable[..., np.ndarray]:
        if self.outer is None:
            return lambda a, b: decay(a @ b.T, np.vecdot(a, a), np.vecdot(b, b), gamma=1.0)
        if callable(self.outer):
            return self.outer
        from sklearn.metrics.pairwise import kernel_metrics  # slow to import

        return kernel_metrics()[check_choice("outer", self.outer, kernel_metrics())]

    def _terms(self) -> tuple[tuple[str, ...], csr_array]:
        """The distinct strings, and each one's coefficient in each observable."""
        listed = (
            self.observables if isinstance(self.observables, list | tuple) else [self.observables]
        )
        strings: dict[str, int] = {}
        entries = [
            (coefficient, strings.setdefault(string, len(strings)), column)
            for column, observable in enumerate(listed)
            for string, coefficient in as_terms(observable).items()
        ]
        if not entries:
            raise InputError("The list of observables is empty.")
        values, rows, columns = zip(*entries, strict=True)
        return tuple(strings), csr_array((values, (rows, columns)), (len(strings), len(listed)))


def as_terms(observable: Any) -> dict[str, float]:
    """An observable as real coefficients by Pauli string."""
    if hasattr(observable, "to_list") and hasattr(observable, "paulis"):
        pairs = observable.simplify(atol=0, rtol=0).to_list()
        observable = {string: value if value.imag else value.real for string, value in pairs}
    terms = {observable: 1.0} if isinstance(observable, str) else observable
    if not (isinstance(terms, Mapping) and all(isinstance(string, str) for string in terms)):
        raise InputError(f'An observable must be like "IXZ" or {{"ZZI": 0.5}}, not {observable!r}.')
    return {s: check_number(f"The coefficient of {s}", value) for s, value in terms.items()}

"""Feature maps from PennyLane functions, which are run once on symbols."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from math import prod
from threading import RLock
from typing import Any

import numpy as np

from qkern.checks import check_count
from qkern.circuits.amplitudes import amplitude_gates
from qkern.circuits.expressions import Expression, ExpressionArray, symbols
from qkern.circuits.imported import ImportedMap
from qkern.circuits.program import Gate
from qkern.circuits.rotations import pauli_rotation
from qkern.errors import InputError
from qkern.extras import needing

_GATES = {
    "Hadamard": "h",
    "PauliX": "x",
    "PauliY": "y",
    "PauliZ": "z",
    "RX": "rx",
    "RY": "ry",
    "RZ": "rz",
    "PhaseShift": "rz",
    "CNOT": "cx",
    "CZ": "cz",
    "SWAP": "swap",
    "IsingXX": "rxx",
    "IsingYY": "ryy",
    "IsingZZ": "rzz",
}
_IDLE = {"Identity", "Barrier", "GlobalPhase", "Snapshot", "WireCut"}
_MOST_DENSE = 8  # qubits, for reading a generator from its matrix
_MOST_GUESSED = 64  # The number of features is guessed up to this, or up to twice the qubits.
_MOST_AMPLITUDES = 4096  # Up to this, 2^n is also tried as the number of features.
_TRACING = RLock()


def from_pennylane(
    function: Callable[..., Any],
    n_qubits: int,
    n_features: int | None = None,
    weight_shape: int | tuple[int, ...] | None = None,
) -> ImportedMap:
    """Make a feature map from a PennyLane function.

    The function is run on symbols, so which gates it applies must not depend on the values of its
    arguments. Its angles may use arithmetic and NumPy's functions. It needs the extra
    ``qkern[pennylane]``.

    Parameters
    ----------
    function : callable or QNode
        It is called as ``function(x)`` or, with a ``weight_shape``, as ``function(x, weights)``. It
        must return nothing or the state. A QNode must have no transforms.
    n_qubits : int
        The number of wires, which are numbered from 0.
    n_features : int, default=None
        The length of ``x``. By default it is the number nearest to ``n_qubits`` that the function
        accepts.
    weight_shape : int or tuple of int, default=None
        The shape of the function's trainable weights. A kernel's ``weights`` are these, flattened.

    Returns
    -------
    feature_map : FeatureMap
        The circuit as plain data, with a fixed number of features. Its one parameter to tune is
        ``bandwidth``, a factor on every feature.

    Examples
    --------
    >>> import pennylane as qml
    >>> import qkern as qk
    >>> qk.from_pennylane(lambda x: qml.IQPEmbedding(x, wires=range(3)), n_qubits=3)
    ImportedMap(<qubits: 3, features: 3, weights: 0, gates: 9>)
    """
    with needing("pennylane", "Importing a PennyLane function"):
        import pennylane as qml

    check_count("n_qubits", n_qubits)
    if isinstance(function, qml.QNode):
        if len(function.compile_pipeline):
            raise InputError("The QNode has transforms. Apply them to its function, and give that.")
        function = function.func
    weights = [] if weight_shape is None else [_array("weight", np.atleast_1d(weight_shape))]
    try:
        inspect.signature(function).bind("x", *weights)
    except TypeError as error:
        raise InputError(
            "from_pennylane takes function(x), or function(x, weights) with a weight_shape: "
            f"{error}."
        ) from error
    if n_features is not None:
        return _trace(function, n_qubits, check_count("n_features", n_features), weights)

    counts = sorted(range(1, max(_MOST_GUESSED, 2 * n_qubits) + 1), key=lambda k: abs(k - n_qubits))
    if _MOST_GUESSED < 2**n_qubits <= _MOST_AMPLITUDES:
        counts.append(2**n_qubits)
    failures = []
    for count in counts:
        try:
            return _trimmed(function, n_qubits, count, weights)
        except _MisfitError as error:
            failures.append(error)
    raise failures[0]


class _MisfitError(InputError):
    """A failure that another number of features might not cause."""


def _array(kind: str, shape: Iterable[int]) -> np.ndarray:
    sizes = [check_count(f"A {kind} dimension", size) for size in shape]
    return np.array(symbols(kind, prod(sizes)), dtype=object).reshape(sizes).view(ExpressionArray)


@contextmanager
def _symbols_as_tracers() -> Iterator[None]:
    """Have PennyLane compute with symbols through NumPy, and skip its checks of their values.

    It skips those for whatever `is_abstract` accepts. That function knows only JAX and TensorFlow
    and has no hook for others, so it is extended for the time of a trace.
    """
    import autoray
    import pennylane as qml

    autoray.register_backend(Expression, "numpy")
    autoray.register_backend(ExpressionArray, "numpy")
    with _TRACING:
        original = qml.math.is_abstract

        def is_abstract(value: Any, like: Any = None) -> bool:
            items = value.flat if isinstance(value, np.ndarray) else [value]
            return any(isinstance(item, Expression) for item in items) or original(value, like)

        qml.math.is_abstract = is_abstract
        try:
            yield
        finally:
            qml.math.is_abstract = original


def _trimmed(
    function: Callable[..., Any], n_qubits: int, n_features: int, weights: list[np.ndarray]
) -> ImportedMap:
    """Trace the function, and drop unused features at the end if that leaves the same circuit."""
    whole = _trace(function, n_qubits, n_features, weights)
    graph = whole.program.graph
    n_used = 1 + max(graph.leaves_under(range(len(graph.nodes)), "feature"))
    if n_used < n_features:
        with suppress(InputError):
            shorter = _trace(function, n_qubits, n_used, weights)
            if shorter.program.digest == whole.program.digest:
                return shorter
    return whole


def _trace(
    function: Callable[..., Any], n_qubits: int, n_features: int, weights: list[np.ndarray]
) -> ImportedMap:
    import pennylane as qml

    try:
        with _symbols_as_tracers():
            # The function may change its arguments in place, and may be run again.
            arguments = [_array("feature", [n_features]), *(array.copy() for array in weights)]
            script = qml.tape.make_qscript(function)(*arguments)
            gates = list(_gates(script.operations, n_qubits, touched=set()))
    except InputError:
        raise
    except (AttributeError, IndexError, TypeError, ValueError, qml.wires.WireError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, AttributeError) else error
        raise _MisfitError(
            f"The function fails on {n_features} symbolic features: {cause}"
        ) from error
    for measurement in script.measurements:
        if not isinstance(measurement, qml.measurements.StateMP):
            raise InputError(
                f"A feature map must be unitary, and this returns the measurement {measurement}. "
                "Return nothing, or the state."
            )
    return ImportedMap.of(gates, n_qubits, n_features, sum(array.size for array in weights))


def _gates(operations: Iterable[Any], n_qubits: int, touched: set[int]) -> Iterator[Gate]:
    import pennylane as qml

    for operation in operations:
        name, qubits = operation.name, tuple(operation.wires)
        if name in _IDLE:
            continue
        if not set(qubits) <= set(range(n_qubits)):
            raise _MisfitError(f"{name} acts on the wires {qubits}, not among 0 to {n_qubits - 1}.")
        if operation.batch_size:
            raise _MisfitError(f"{name} gets several angles at once, where it takes one.")
        if name in _GATES:
            yield Gate(
                _GATES[name], qubits, *(np.asarray(angle).item() for angle in operation.data)
            )
            touched.update(qubits)
        elif isinstance(operation, qml.StatePrep) and qml.math.is_abstract(operation.data[0]):
            if touched.intersection(qubits):
                raise InputError(f"{name} must come before any other gate on its wires.")
            yield from amplitude_gates(operation.data[0], qubits[::-1])
            touched.update(qubits)
        elif "Mid" in type(operation).__name__ or isinstance(operation, qml.operation.Channel):
            kind = name if isinstance(operation, qml.operation.Channel) else "measure"
            raise InputError(f"A feature map must be unitary, and this has a {kind!r}.")
        else:
            yield from _unfolded(operation, n_qubits, touched)


def _unfolded(operation: Any, n_qubits: int, touched: set[int]) -> Iterable[Gate]:
    """Unfold an operation exactly by its generator, or else by PennyLane's decomposition."""
    import pennylane as qml

    name = operation.name
    if (rotations := _by_generator(operation)) is not None:
        touched.update(operation.wires)
        return rotations
    if isinstance(operation, qml.ops.Evolution) or not operation.has_decomposition:
        raise InputError(f"Gate {name!r} is unknown: PennyLane gives no exact decomposition.")
    try:
        with qml.QueuingManager.stop_recording():
            parts = operation.decomposition()
    except (
        qml.operation.DecompositionUndefinedError,
        AttributeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"Gate {name!r} has no fixed decomposition into known gates.") from error
    return _gates(parts, n_qubits, touched)


def _by_generator(operation: Any) -> list[Gate] | None:
    """The gates of exp(i a G), if G's Pauli terms commute. PennyLane would need a's value."""
    import pennylane as qml

    is_evolution = isinstance(operation, qml.ops.Evolution)
    is_controlled = len(getattr(operation, "control_wires", ())) > 1 and operation.num_params == 1
    if not (is_evolution or (is_controlled and operation.has_generator)):
        return None
    with qml.QueuingManager.stop_recording():
        generator = -1.0 * operation.base if is_evolution else operation.generator()
        if (terms := generator.pauli_rep) is None and len(operation.wires) <= _MOST_DENSE:
            matrix = qml.matrix(generator, operation.wires)
            terms = qml.pauli_decompose(matrix, wire_order=operation.wires, pauli=True)
    if terms is None or not all(a.commutes_with(b) for a, b in combinations(terms, 2)):
        return None
    angle = np.asarray(operation.data[0]).item()
    return [
        gate
        for word, factor in terms.items()
        if word
        for gate in pauli_rotation(dict(word), -2 * np.asarray(factor).item().real * angle)
    ]

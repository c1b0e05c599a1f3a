"""Feature maps from Qiskit circuits and OpenQASM 3 files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qkern.circuits.foreign.qiskit_angles import AngleReader
from qkern.circuits.gates import GATES
from qkern.circuits.imported import ImportedMap
from qkern.circuits.program import Gate
from qkern.errors import InputError
from qkern.extras import needing

_NAMES_A_WEIGHT = re.compile(r"_?((w|weights?)[\W_]*\d+|(theta|θ)[\W_]*\d*)[\W_]*", re.IGNORECASE)
_MOST_QASM_BYTES = 2_000_000
_MOST_DIAGONALISED = 6  # qubits, where the terms do not commute


def from_qiskit(
    circuit: Any, features: Iterable[Any] | None = None, weights: Iterable[Any] | None = None
) -> ImportedMap:
    """Make a feature map from a Qiskit circuit or an OpenQASM 3 file.

    It needs the extra ``qkern[qiskit]``.

    Parameters
    ----------
    circuit : qiskit.QuantumCircuit, str or path
        A unitary circuit with parameters, which has not been transpiled, or a file that holds one.
    features : list of parameters or of their names, default=None
        The parameters that take the data, in the order of its columns. By default these are all
        that are not weights, in natural order: ``x2`` comes before ``x10``, unlike in Qiskit.
    weights : list of parameters or of their names, default=None
        The trainable parameters, in the order of the kernel's weights. By default these are all
        that ``features`` leaves out, in natural order.

    Returns
    -------
    feature_map : FeatureMap
        The circuit as plain data, with a fixed number of features. Its one parameter to tune is
        ``bandwidth``, a factor on every feature.

    Notes
    -----
    With neither list, all of a circuit's parameters are features. A file's inputs are then features
    in the order of their declaration, with numbered ones in natural order. Inputs named like
    ``w0``, ``weight_1``, ``theta`` or ``θ`` are weights, unless that would leave no feature.

    Examples
    --------
    >>> import qkern as qk
    >>> from qiskit.circuit.library import zz_feature_map
    >>> qk.from_qiskit(zz_feature_map(3))
    ImportedMap(<qubits: 3, features: 3, weights: 0, gates: 18>)
    """
    with needing("qiskit", "Importing a Qiskit circuit"):
        from qiskit import QuantumCircuit

    if isinstance(circuit, str | PathLike):
        try:
            return _from_file(Path(circuit), features, weights)
        except InputError as error:
            raise InputError(f"{circuit}: {error}") from error
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"from_qiskit takes a QuantumCircuit or a file, not {circuit!r}.")
    if circuit.layout is not None:
        raise InputError(
            "The circuit was transpiled, which moved and added qubits. Give the original."
        )
    names = [parameter.name for parameter in circuit.parameters]
    return _from_circuit(circuit, *_roles(names, features, weights))


def _from_circuit(circuit: Any, x: list[str], w: list[str]) -> ImportedMap:
    angles = AngleReader(x, w)
    try:
        gates = _gates(circuit, range(circuit.num_qubits), angles)
        feature_map = ImportedMap.of(gates, circuit.num_qubits, len(x), len(w))
    except RecursionError as error:
        raise InputError("The circuit's gates are nested too deeply.") from error
    angles.check(list(circuit.parameters))
    return feature_map


def _from_file(path: Path, features: Any, weights: Any) -> ImportedMap:
    with needing("qiskit", "Reading OpenQASM 3"):
        from qkern.circuits.foreign.qasm import read_qasm

    try:
        if path.stat().st_size > _MOST_QASM_BYTES:
            raise InputError(f"it is over the limit of {_MOST_QASM_BYTES / 1e6:g} MB.")
        circuit, inputs = read_qasm(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        raise InputError("this is not OpenQASM 3, which is text in UTF-8.") from error
    except RecursionError as error:
        raise InputError("its gates call themselves, or are nested too deeply.") from error
    if features is None and weights is None:
        # Inputs keep their order, but numbered ones are sorted: Qiskit declares x10 before x2.
        stems = list(dict.fromkeys(re.sub(r"\d+", "", name) for name in inputs))
        names = sorted(_natural(inputs), key=lambda name: stems.index(re.sub(r"\d+", "", name)))
        weights = list(filter(_NAMES_A_WEIGHT.fullmatch, names))
        features = [name for name in names if not _NAMES_A_WEIGHT.fullmatch(name)]
        if not features:
            features, weights = names, []
    return _from_circuit(circuit, *_roles(inputs, features, weights))


def _roles(names: list[str], features: Any, weights: Any) -> tuple[list[str], list[str]]:
    x, w = (None if given is None else _names(given, names) for given in (features, weights))
    listed = [*(x or ()), *(w or ())]
    others = _natural(set(names) - set(listed))
    if len(set(listed)) < len(listed):
        twice = next(name for name in listed if listed.count(name) > 1)
        raise InputError(f"Parameter {twice} is listed twice among the features and weights.")
    # A listed feature may be unused, as part of a vector. Where unlisted parameters become weights,
    # that is refused, since a misspelt name would turn a feature into a weight.
    checked = listed if w is None and others else w or ()
    if unknown := set(checked) - set(names):
        raise InputError(f"The circuit has no parameter {min(unknown)}.")
    if x is not None and w is not None and others:
        raise InputError(f"Parameter {others[0]} is neither a feature nor a weight.")
    if x is None:
        return others, w or []
    return x, others if w is None else w


def _names(given: Any, known: list[str]) -> list[str]:
    """A name that is typed must be the circuit's, or be an element of one of its vectors."""
    is_one = isinstance(given, str) or not hasattr(given, "__iter__")
    items = [given] if is_one else list(given)
    stems = {name.partition("[")[0] for name in known}
    for item in items:
        if not hasattr(item, "name") and str(item).partition("[")[0] not in stems:
            raise InputError(f"The circuit has no parameter {item}.")
    return [getattr(item, "name", item) for item in items]


def _natural(names: Iterable[str]) -> list[str]:
    def parts(name: str) -> list[Any]:
        return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]

    return sorted(names, key=lambda name: (parts(name), name))


def _gates(circuit: Any, wires: Sequence[int], angles: AngleReader) -> Iterator[Gate]:
    """The circuit's gates, up to a global phase, with its qubits on these wires."""
    from qiskit.circuit import Barrier, Delay
    from qiskit.circuit.library import GlobalPhaseGate, IGate

    position = dict(zip(circuit.qubits, wires, strict=True))
    for step in circuit.data:
        name, qubits = step.name, tuple([position[qubit] for qubit in step.qubits])
        # A user's own gate may have a standard gate's name.
        if step.is_standard_gate() and (name in GATES or name == "p"):
            yield Gate("rz" if name == "p" else name, qubits, *map(angles.read, step.params))
        elif step.is_standard_gate() and name == "u":
            theta, phi, lam = map(angles.read, step.params)
            yield from map(Gate, ("rz", "ry", "rz"), [qubits] * 3, (lam, theta, phi), strict=True)
        elif not isinstance(step.operation, Barrier | Delay | GlobalPhaseGate | IGate):
            for part in _unfolded(step.operation):
                yield from _gates(part, qubits, angles)


def _unfolded(operation: Any) -> Iterator[Any]:
    """Circuits of simpler gates that together are an operation."""
    from qiskit import QiskitError, QuantumCircuit, transpile
    from qiskit.circuit import Gate as Opaque
    from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate

    name = operation.name
    if name in ("for_loop", "box") and hasattr(operation, "blocks"):
        values, variable = operation.params[:2] if name == "for_loop" else ([0], None)
        (body,) = operation.blocks
        is_used = variable is not None and variable in body.parameters
        yield from (body.assign_parameters({variable: v}) if is_used else body for v in values)
    elif hasattr(operation, "blocks") or name in ("measure", "reset", "initialize"):
        hint = {"measure": " Remove it: qkern adds its own.", "initialize": " Use prepare_state."}
        raise InputError(
            f"A feature map must be unitary, and this has a {name!r}.{hint.get(name, '')}"
        )
    elif isinstance(operation, HamiltonianGate | PauliEvolutionGate):
        yield _evolution(operation)
    elif isinstance(getattr(operation, "base_op", None), HamiltonianGate | PauliEvolutionGate):
        yield from _unfolded(
            type(operation)(_evolution(operation.base_op).to_gate(), operation.modifiers)
        )
    else:
        try:
            if (definition := getattr(operation, "definition", None)) is None:
                if type(operation) is Opaque:  # The transpiler would go by its name.
                    raise QiskitError("it is only a name")
                alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
                alone.append(operation, alone.qubits, alone.clbits)
                options = {"optimization_level": 0, "qubits_initially_zero": False}
                definition = transpile(alone, basis_gates=["u", "cx"], **options)
                if {step.name for step in definition.data if not step.is_standard_gate()}:
                    raise QiskitError("it did not unfold")
        except QiskitError as error:
            raise InputError(f"Gate {name!r} is unknown: Qiskit gives no definition.") from error
        yield definition


def _evolution(gate: Any) -> Any:
    """A circuit for exactly exp(-i t H). The gate's own definition is only a product formula."""
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import PauliEvolutionGate
    from qiskit.quantum_info import SparseObservable, SparsePauliOp

    if isinstance(gate, PauliEvolutionGate):
        parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
        terms = SparsePauliOp.sum(
            [
                SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p
                for p in parts
            ]
        )
        if len(terms.paulis.commutes_with_all(terms.paulis)) == len(terms):
            return PauliEvolutionGate(terms, gate.time).definition  # Any formula is exact here.
    if gate.num_qubits > _MOST_DIAGONALISED:
        raise InputError(
            f"Gate {gate.name!r} has terms that do not commute, on over {_MOST_DIAGONALISED} "
            "qubits. To use its product formula, call decompose() on the circuit."
        )
    is_pauli = isinstance(gate, PauliEvolutionGate)
    energies, basis = np.linalg.eigh(terms.to_matrix() if is_pauli else gate.params[0])
    diagonal = SparsePauliOp.from_operator(np.diag(energies), atol=1e-15, rtol=1e-15)
    built = QuantumCircuit(gate.num_qubits)
    built.unitary(basis.conj().T, built.qubits)
    built.append(PauliEvolutionGate(diagonal, gate.params[-1]), built.qubits)
    built.unitary(basis, built.qubits)
    return built

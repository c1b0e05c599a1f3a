"""A circuit from another framework, held as plain data."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkern.checks import check_count, check_number
from qkern.circuits.catalogue import built_in
from qkern.circuits.expressions import OPERATIONS, Expression, apply, symbols
from qkern.circuits.feature_maps import FeatureMap
from qkern.circuits.gates import GATES
from qkern.circuits.graph import Graph, Node
from qkern.circuits.merging import merge_gates
from qkern.circuits.program import Gate, Instruction, Program, limited
from qkern.circuits.search_space import SearchSpace
from qkern.errors import InputError

_MOST_SYMBOLS = 100_000


@built_in()
class ImportedMap(FeatureMap):
    """A circuit from `from_qiskit` or `from_pennylane`, which needs neither framework to run.

    Parameters
    ----------
    circuit : str
        The gates and their angles, as JSON.
    bandwidth : float, default=1.0
        A factor on every feature.
    """

    def __init__(self, circuit: str, bandwidth: float = 1.0):
        self.circuit = circuit
        self.bandwidth = bandwidth

    @staticmethod
    def of(gates: Iterable[Gate], n_qubits: int, n_features: int, n_weights: int) -> ImportedMap:
        """Make a map from gates whose angles are in the `symbols` for features and weights."""
        program = Program.of(merge_gates(limited(gates)), n_qubits, n_weights)
        if not any(program.graph.depends_on("feature")):
            raise InputError("No gate of the circuit depends on a feature.")
        fields = n_qubits, n_features, n_weights, program.instructions, program.graph.nodes
        return ImportedMap(json.dumps(fields, separators=(",", ":")))

    @staticmethod
    def like(feature_map: FeatureMap, n_features: int) -> ImportedMap:
        """The gates that a map of the user's own class yields now, as plain data."""
        gates = limited(feature_map.gates(symbols("feature", n_features)))
        n_qubits = feature_map.n_qubits(n_features)
        weights = feature_map.neutral_weights(n_features)
        Program.of(gates, n_qubits)  # This names any malformed gate, which merging would trip over.
        plain = ImportedMap.of(gates, n_qubits, n_features, len(weights))
        if len(weights):
            plain.circuit = json.dumps([*json.loads(plain.circuit), list(map(float, weights))])
        return plain

    def __repr__(self, *_: object, **__: object) -> str:
        program = self.program
        scale = "" if self.bandwidth == 1 else f", bandwidth={self.bandwidth}"
        return (
            f"ImportedMap(<qubits: {program.n_qubits}, features: {self.n_features}, weights: "
            f"{program.n_weights}, gates: {len(program.instructions):,}>{scale})"
        )

    @property
    def program(self) -> Program:
        """The circuit at a bandwidth of 1."""
        return _parse(self.circuit).program

    @property
    def n_features(self) -> int:
        return _parse(self.circuit).n_features

    def n_qubits(self, n_features: int) -> int:
        if n_features != self.n_features:
            raise InputError(
                f"The imported circuit takes {self.n_features} features, and the data have "
                f"{n_features}. Name its features and weights when you import it."
            )
        return self.program.n_qubits

    def search_space(self) -> SearchSpace:
        return SearchSpace(scale="bandwidth", n_features=self.n_features)

    def neutral_weights(self, n_features: int) -> np.ndarray:
        return _parse(self.circuit).neutral_weights.copy()

    def gates(self, x: Sequence[Expression]) -> Iterator[Gate]:
        program, bandwidth = self.program, check_number("bandwidth", self.bandwidth)
        scaled = x if bandwidth == 1 else [bandwidth * feature for feature in x]
        angles = program.graph.substitute(scaled, symbols("weight", program.n_weights), apply)
        for name, qubits, node in program.instructions:
            yield Gate(name, qubits, angles[node] if GATES[name].angle is None else None)


class _Parsed(NamedTuple):
    program: Program
    n_features: int
    neutral_weights: np.ndarray


@lru_cache(maxsize=16)
def _parse(circuit: str) -> _Parsed:
    """The text lists three sizes, the gates, the nodes and, optionally, the untrained weights.

    It may come from a model file, so it is run once on numbers before it is believed.
    """
    try:
        fields = json.loads(circuit)
        *sizes, gates, nodes = fields[:5]
        n_qubits, n_features, n_weights = (
            check_count("size", size, least=0, most=_MOST_SYMBOLS) for size in sizes
        )
        graph = Graph(tuple(Node(kind, tuple(of), float(v), d) for kind, of, v, d in nodes))
        steps = tuple(Instruction(name, tuple(qubits), node) for name, qubits, node in gates)
        built = graph.substitute(range(n_features), range(n_weights), _check_arity)
        if not np.isfinite([built[step.node] for step in steps if GATES[step.name]]).all():
            raise ValueError("not finite")
        if len(fields) > 5:
            neutral = np.array(fields[5:], dtype=float).reshape(n_weights)
        else:
            neutral = _neutral_weights(graph, n_weights)
        if not np.isfinite(neutral).all():
            raise ValueError("not finite")
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError("The imported circuit is damaged, or has an infinite angle.") from error
    return _Parsed(Program(n_qubits, n_weights, steps, graph), n_features, neutral)


def _check_arity(kind: str, *operands: float) -> float:
    if len(operands) != OPERATIONS[kind].function.nin or not np.isfinite(sum(operands)):
        raise ValueError(kind)
    return 0.0


def _neutral_weights(graph: Graph, n_weights: int) -> np.ndarray:
    """Each weight is 0, unless it scales a feature. Then it is 1, since 0 would erase that."""
    weights = np.zeros(n_weights)
    if not n_weights:
        return weights
    has_feature = graph.depends_on("feature")
    factors = [
        operand
        for node, depends in zip(graph.nodes, has_feature, strict=True)
        if depends and node.kind in ("multiply", "divide", "power")
        for operand in node.operands
        if not has_feature[operand]
    ]
    weights[graph.leaves_under(factors, "weight")] = 1.0
    return weights

"""The light-cone engine."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from math import inf
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from qkern.circuits import GATES, Gate, Program
from qkern.circuits.amplitudes import in_gates
from qkern.circuits.expressions import Expression
from qkern.circuits.graph import Gradient
from qkern.circuits.program import Layout
from qkern.engines.base import Embedding, Engine, Explanation, Job, Measured
from qkern.engines.blocks import MOST_WORK, SECONDS_A_PRODUCT, Simulated, state_budget
from qkern.engines.lightcone.planning import Batch, Plan, count_strings, plan
from qkern.engines.paulis import basis_scales
from qkern.engines.statevector import Statevector
from qkern.engines.statevector.simulation import seconds_to_simulate
from qkern.errors import InputError

_AMPLITUDES_AT_ONCE = 2**20  # few enough to be still in the cache when they are measured
_SECONDS_A_STRING = 3e-6  # to plan
_NO_WEIGHTS = np.zeros(0)


class LightCone(Engine):
    """Exact expectations of a few qubits at a time, on any graph and at any width.

    An expectation depends only on the gates in its backward light cone. Each cone runs as a small
    circuit of its own, so the cost follows the depth and not the width. It serves
    `ProjectedKernel` and `ExpectationKernel`, with exact gradients. It gives no fidelities, since
    those depend on every gate.

    Parameters
    ----------
    memory : str or int, default="4GB"
        The most memory that states may take, in bytes or as text such as "500MB". The default
        allows cones of 25 qubits.

    Examples
    --------
    >>> import qkern as qk
    >>> grid = [(q, q + 1) for q in range(100) if q % 10 < 9] + [(q, q + 10) for q in range(90)]
    >>> kernel = qk.ProjectedKernel(qk.IQP(0.3, entanglement=grid), engine=qk.LightCone())
    >>> kernel(np.eye(2, 100)).shape
    (2, 2)
    """

    exact = True
    has_gradients = True

    def __init__(self, memory: str | int = "4GB"):
        self.memory = memory

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Cones:
        cones = Cones(in_gates(program), X, weights, state_budget(self.memory))
        cones.simulator = Statevector(self.memory)
        return cones


class _Run(NamedTuple):
    """Some cones of a batch on some rows. Each pair of a cone and a row has a small state."""

    states: Embedding  # cone by cone, with the angles as their features
    paulis: tuple[str, ...]
    nodes: np.ndarray  # (angles, cones)
    factors: np.ndarray  # (paulis, cones)
    rows: slice


class Cones(Simulated):
    """What it holds for each row, in place of a state, is the value of every angle."""

    simulator: Statevector

    @property
    def _state_bytes(self) -> int:
        return 32 * len(self.program.graph.nodes) + 8

    def _simulate(self) -> np.ndarray:
        return self.program.graph.evaluate(self.X, self.weights).T

    def explain(self, size: int) -> Explanation:
        largest = max(batch.shape.n_qubits for batch in self._plan(size).batches)
        return Explanation("lightcone", bond=None, error=0.0, cone=largest)

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        raise InputError(
            "Light cones give no fidelities, since those depend on every gate. Use a "
            "ProjectedKernel, or another engine."
        )

    def purities(self, size: int) -> np.ndarray:
        features = (block.features(size) for _, block in self._blocks(self._row_bytes(size)))
        return np.concatenate([np.vecdot(part, part) for part in features])

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        return self._measure(tuple(paulis))

    def features(self, size: int) -> np.ndarray:
        return self._keep_latest(
            size, lambda: self._measure(size) * basis_scales(self.n_qubits, size)
        )

    def estimate_seconds(self, job: Job, within: float = inf) -> float:
        if job.measured == self.n_qubits:
            self.overlaps()  # raises the error that says why there are no fidelities
        strings = count_strings(self.n_qubits, job.measured)
        seconds = strings * (_SECONDS_A_STRING + 1e-8 * len(self) + SECONDS_A_PRODUCT * job.pairs)
        if seconds > within:
            return seconds
        # Single qubits are quick to plan for, and larger subsystems cost at least as much.
        is_larger = isinstance(job.measured, int) and job.measured > 1
        if is_larger and (least := seconds + self._seconds(self._plan(1))) > within:
            return least
        return seconds + self._seconds(self._plan(job.measured))

    def pull_back_features(self, size: int, gradient: np.ndarray, by_rows: bool) -> Gradient:
        return self._pull_back(size, gradient * basis_scales(self.n_qubits, size))

    def pull_back_expectations(
        self, paulis: Sequence[str], gradient: np.ndarray, by_rows: bool
    ) -> Gradient:
        return self._pull_back(tuple(paulis), gradient)

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        def compare(left: Cones, right: Cones | None) -> np.ndarray:
            return left.features(size) @ (left if right is None else right).features(size).T

        return self._compare(other, self._row_bytes(size), compare)

    def _plan(self, measured: Measured) -> Plan:
        found = plan(self.program.layout, measured, self.simulator.most_qubits)
        if self._seconds(found) > MOST_WORK * SECONDS_A_PRODUCT:
            largest = max(batch.shape.n_qubits for batch in found.batches)
            raise InputError(
                f"Light cones of up to {largest} qubits would take many hours on {len(self):,} "
                "rows. Use fewer layers, fewer entangled pairs or smaller subsystems."
            )
        return found

    def _seconds(self, found: Plan) -> float:
        total = 0.0
        for batch in found.batches:
            states = len(self) * batch.factors.shape[1]
            measuring = 1e-4 + 5e-10 * states * len(batch.paulis) * 2**batch.shape.n_qubits
            total += seconds_to_simulate(batch.shape, states) + measuring
        return total

    def _row_bytes(self, measured: Measured) -> int:
        return self._state_bytes + 48 * count_strings(self.n_qubits, measured)

    def _measure(self, measured: Measured) -> np.ndarray:
        found = self._plan(measured)
        out = np.ones((found.products.shape[1], len(self)))
        for rows, block in self._blocks(self._row_bytes(measured)):
            values = block._factors(found)
            for factors in found.products:
                out[:, rows] *= values[factors]
        return out.T

    def _factors(self, found: Plan) -> np.ndarray:
        """The value of each factor, (factors, rows)."""
        values = np.ones((found.n_factors, len(self)))
        for batch in found.batches:
            for run in self._runs(batch):
                measured = run.states.expectations(run.paulis).T
                values[run.factors, run.rows] = measured.reshape(*run.factors.shape, -1)
        return values

    def _pull_back(self, measured: Measured, gradient: np.ndarray) -> Gradient:
        found, total = self._plan(measured), self._no_gradient()
        for rows, block in self._blocks(2 * self._row_bytes(measured)):
            on_angles = block._to_angles(found, block._to_factors(found, gradient[rows].T))
            part = self.program.graph.pull_back(
                block._states.T, on_angles, self.X.shape[1], self.program.n_weights
            )
            total.add(rows, part)
        return total

    def _to_factors(self, found: Plan, gradient: np.ndarray) -> np.ndarray:
        """Turn a gradient on the strings, (strings, rows), into one on their factors."""
        if len(found.products) == 1:  # Then no factor's value is needed.
            return _summed(gradient, found.products[0], found.n_factors)
        values, total = self._factors(found), np.zeros((found.n_factors, len(self)))
        for place, factors in enumerate(found.products):
            others = values[np.delete(found.products, place, axis=0)].prod(axis=0)
            total += _summed(gradient * others, factors, found.n_factors)
        return total

    def _to_angles(self, found: Plan, gradient: np.ndarray) -> np.ndarray:
        """Turn a gradient on the factors, (factors, rows), into one on the graph's nodes."""
        total = np.zeros((len(self.program.graph.nodes), len(self)))
        for batch in found.batches:
            for run in self._runs(batch):
                on_paulis = gradient[run.factors, run.rows].reshape(len(run.paulis), -1).T
                pulled = run.states.pull_back_expectations(run.paulis, on_paulis, by_rows=True)
                slopes = pulled.rows.T
                for nodes, of_angle in zip(run.nodes, slopes, strict=True):
                    np.add.at(total[:, run.rows], nodes, of_angle.reshape(len(nodes), -1))
        return total

    def _runs(self, batch: Batch) -> Iterator[_Run]:
        program, angles = _program(batch.shape), self._states.T
        at_once = max(1, _AMPLITUDES_AT_ONCE >> batch.shape.n_qubits)
        for cones in gen_batches(batch.factors.shape[1], max(1, at_once // len(self))):
            nodes, factors = self.program.gate_nodes[batch.gates[:, cones]], batch.factors[:, cones]
            for start in range(0, len(self), at_once):
                rows = slice(start, start + at_once)
                own = angles[nodes, rows]
                features = own.reshape(len(own), own.shape[1] * own.shape[2]).T
                states = self.simulator.embed(program, features, _NO_WEIGHTS)
                yield _Run(states, batch.paulis, nodes, factors, rows)


@lru_cache(maxsize=1024)
def _program(shape: Layout) -> Program:
    """The one program for all cones of a shape. Its features are the angles of its gates."""
    angles = (Expression("feature", (), index) for index in count())
    gates = [
        Gate(name, qubits, next(angles) if GATES[name].angle is None else None)
        for name, qubits in shape.gates
    ]
    return Program.of(gates, shape.n_qubits)


def _summed(values: np.ndarray, targets: np.ndarray, n_targets: int) -> np.ndarray:
    """For each target, the sum of the lines of ``values`` that name it."""
    lines = np.arange(len(targets))
    return csr_array((np.ones(len(lines)), (targets, lines)), (n_targets, len(lines))) @ values

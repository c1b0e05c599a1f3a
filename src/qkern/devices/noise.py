"""A quick model of a device's noise, from the calibration of the gates that a circuit takes there.

Every gate depolarises as much as its calibrated error says, and every measurement flips its bit.
Crosstalk, idling, coherent errors and drift are left out.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from qkern.circuits import Program
from qkern.engines import Embedding, Engine, resolve_engine
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates, Frequencies, Sampled
from qkern.engines.sampled.templates import Template


@dataclass(frozen=True, eq=False)
class Noise:
    """The share of a signal that survives, in each copy of a circuit on the chip."""

    gates: np.ndarray  # of one qubit's expectations, after the gates: (copies, qubits)
    readout: np.ndarray  # of those, after the measurement: (copies, qubits)
    whole: np.ndarray  # of a fidelity, after all the gates and measurements: (copies,)

    @staticmethod
    def of(template: Template) -> Noise:
        """One qubit suffers from its own gates, and from those of the qubits that it meets.

        Errors from further away mostly commute with what is measured, or hardly reach it. A
        fidelity survives with the chance that nothing errs.
        """
        circuit = template.circuit
        errors: dict[tuple[int, ...], list[float]] = defaultdict(list)  # by the gates' qubits
        neighbours = {qubit: {qubit} for qubit in range(circuit.num_qubits)}
        for step in circuit.data:
            if step.name in ("barrier", "measure"):
                continue
            qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
            errors[qubits].append(template.error(step.name, qubits))
            for qubit in qubits:
                neighbours[qubit].update(qubits)
        faultless = {qubits: prod(1 - e for e in own) for qubits, own in errors.items()}
        # An average error of e is the depolarising of a share e d / (d - 1).
        polarised = {
            qubits: prod(max(0.0, 1 - e / (1 - 0.5 ** len(qubits))) for e in own)
            for qubits, own in errors.items()
        }

        def survival(shares: dict[tuple[int, ...], float], own: list[int]) -> float:
            reached = set().union(*(neighbours[qubit] for qubit in own))
            return prod(left for qubits, left in shares.items() if reached.issuperset(qubits))

        regions = np.reshape(template.measured, (template.copies, -1))
        flips = np.reshape(
            [template.error("measure", [q]) for q in template.measured], regions.shape
        )
        whole = [survival(faultless, region) for region in regions.tolist()]
        return Noise(
            gates=np.reshape([survival(polarised, [q]) for q in template.measured], regions.shape),
            readout=(1 - 2 * flips).clip(1e-3),
            whole=whole * (1 - flips).prod(axis=1),
        )

    def of_strings(self, supports: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both shares as (copies, strings), where ``supports`` marks each string's qubits."""
        gates, readout = (
            np.where(supports, factors[:, None], 1.0).prod(axis=2)
            for factors in (self.gates, self.readout)
        )
        return gates, readout


class Calibrated(Engine):
    """Shots under that noise, with each circuit in a random copy.

    Expectations have their readout corrected, as by a sampler with ``mitigate=True``. Fidelities
    are left as they are measured.
    """

    exact = False

    def __init__(self, noise: Noise, shots: int, random_state: int, engine: Engine | str = "auto"):
        self.noise = noise
        self.shots = shots
        self.random_state = random_state
        self.engine = engine

    def check_width(self, n_qubits: int) -> None:
        resolve_engine(self.engine).check_width(n_qubits)

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> _NoisyRows:
        digest = hashlib.blake2b(X.tobytes() + weights.tobytes(), digest_size=8).digest()
        rng = np.random.default_rng([self.random_state, self.shots, int.from_bytes(digest)])
        states = resolve_engine(self.engine).embed(program, X, weights)
        return _NoisyRows(states, self.noise, self.shots, rng)


class _NoisyRows(Sampled):
    def __init__(self, states: Embedding, noise: Noise, shots: int, rng: np.random.Generator):
        super().__init__(states.n_qubits, shots)
        self._states, self._noise, self._rng = states, noise, rng

    def __len__(self) -> int:
        return len(self._states)

    def split(self, size: int) -> Iterator[_NoisyRows]:
        for part in self._states.split(size):
            yield _NoisyRows(part, self._noise, self.shots, self._rng)

    def _frequencies(self, other: Self | None) -> Frequencies:
        exact = self._states.overlaps(None if other is None else other._states)
        survival = self._rng.choice(self._noise.whole, exact.shape)
        chances = survival * exact + (1 - survival) * 0.5**self.n_qubits
        found = self._rng.binomial(self.shots, chances.clip(0, 1)) / self.shots
        if other is None:
            found = np.triu(found) + np.triu(found, 1).T
        return Frequencies(found, None)

    def _estimates(self, scheme: Scheme) -> Estimates:
        """Each string is drawn on its own, as if no other shared its shots."""
        regions = self._rng.integers(len(self._noise.whole), size=len(self))
        gates, readout = (factors[regions] for factors in self._noise.of_strings(scheme.supports))
        chances = (1 + gates * readout * self._states.expectations(scheme.strings)) / 2
        shots = self.shots * scheme.covers.sum(axis=0)
        means = 2 * self._rng.binomial(shots, chances.clip(0, 1)) / shots - 1
        return Estimates.of(means / readout, readout**-2, shots)

"""The matrix-product-state engine."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from qkern.checks import check_count, check_fraction
from qkern.circuits import Program
from qkern.circuits.amplitudes import in_gates
from qkern.engines.base import Engine, Explanation, Job
from qkern.engines.blocks import MOST_WORK, SECONDS_A_PRODUCT, Simulated, state_budget
from qkern.engines.mps import paulis as sweeps
from qkern.engines.mps.forecast import Forecast, forecast, seconds_for
from qkern.engines.mps.overlaps import fidelities, staircase_error
from qkern.engines.mps.routing import route
from qkern.engines.mps.simulation import BondTooLargeError, Chain, Limits, simulate
from qkern.engines.paulis import pauli_counts, pauli_letters
from qkern.errors import InputError

#: An entry is a complex number, which is copied as batches are joined or packed.
_BYTES_AN_ENTRY = 40
_BYTES_AT_WORK = 64  # an entry, in the rows that are being simulated
_SURELY_SMALL = 8  # If the gates allow no larger bond, a trial run is not worth its time.
_DOUBT = 4  # A forecast of a bond may be too high by this factor.


class TruncationWarning(UserWarning):
    """``max_bond`` cut more than the tolerance allows."""


class MPS(Engine):
    """Simulation with matrix product states, whose cost follows entanglement and not width.

    A state is held as a chain of small tensors, one for each qubit. The size of the link between
    two of them is the *bond*, which grows with entanglement. The engine suits shallow circuits on
    neighbouring qubits, of which it takes up to 20,000. It has no gradients, so weights are trained
    by SPSA.

    Parameters
    ----------
    tolerance : float, default=1e-9
        A bound on the error of every overlap. A larger one allows smaller bonds, which are quicker.
    max_bond : int, default=None
        Cut bonds to this size, whatever the error. If the bound on the error then passes the
        tolerance, a warning gives it. A kernel's ``explain`` gives it in any case.
    memory : str or int, default="4GB"
        The most memory that states may take, in bytes or as text such as "500MB". They never get
        over half of the machine's. Rows that do not fit are simulated in blocks.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel = qk.FidelityKernel(qk.IQP(0.01, entanglement="linear"), engine=qk.MPS())
    >>> kernel([[0.0] * 300, [1.0] * 300]).shape
    (2, 2)
    """

    exact = True

    def __init__(
        self, tolerance: float = 1e-9, max_bond: int | None = None, memory: str | int = "4GB"
    ):
        self.tolerance = tolerance
        self.max_bond = max_bond
        self.memory = memory

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Chains:
        program = in_gates(program)
        tolerance = check_fraction("tolerance", self.tolerance)
        budget = state_budget(self.memory)
        cut_at = math.inf if self.max_bond is None else check_count("max_bond", self.max_bond)
        # The bonds at which two rows fill the budget, and at which all rows take many hours.
        fitting = (budget / (4 * _BYTES_AT_WORK * program.n_qubits)) ** (1 / 2)
        bearable = (MOST_WORK / (1000 * len(X) * route(program).factorings)) ** (1 / 3)
        if fitting < 2:
            raise InputError(f"memory={self.memory!r} is too little for {program.n_qubits} qubits.")
        chains = Chains(program, X, weights, budget)
        chains.limits = Limits(tolerance, cut_at=cut_at, give_up_at=int(min(fitting, bearable)))
        return chains


class Chains(Simulated):
    limits: Limits
    _forecast: Forecast | None = None

    @cached_property
    def _allowed(self) -> np.ndarray:
        """The bonds that the gates allow."""
        return route(self.program).bonds.clip(max=self.limits.cut_at)

    @property
    def _is_surely_small(self) -> bool:
        return self._allowed.max() <= min(_SURELY_SMALL, self.limits.give_up_at)

    @cached_property
    def _bonds(self) -> np.ndarray:
        """The bonds to plan for: the gates' bound, or 1.5 times those that three rows need."""
        if self._is_surely_small:
            return self._allowed
        found = self._probe(self.limits.give_up_at)
        if found is None or found.largest > _DOUBT * self.limits.give_up_at:
            raise self._too_entangled()
        bonds = found.bonds if found.chain is not None else self._sample()._run(math.inf).bonds
        return np.minimum(self._allowed, 1.5 * bonds)

    def _sample(self) -> Self:
        """Three of the longer rows, whose angles tend to be the largest."""
        by_length = np.abs(self.X).sum(axis=1).argsort()
        return self._take(np.unique(by_length[(len(self) - 1) * np.array([2, 3, 4]) // 4]))

    def _probe(self, most_bond: float) -> Forecast | None:
        """The forecast from the sample, or None if a bond passes ``most_bond`` on the way."""
        if self._forecast is None:
            sample = self._sample()
            angles = self.program.graph.evaluate(sample.X, sample.weights)
            try:
                found = forecast(self.program, angles, self.limits._replace(give_up_at=most_bond))
            except BondTooLargeError:
                return None
            self._forecast = found
            if found.chain is not None and len(sample) == len(self):
                self._kept["states"] = self._checked(found.chain)
        return self._forecast if self._forecast.reached <= most_bond else None

    @property
    def _state_bytes(self) -> int:
        return int(2 * _BYTES_AN_ENTRY * (self._bonds[1:] @ self._bonds[:-1]))

    def _simulate(self) -> Chain:
        bond = self._bonds.max()
        return self._kept["states"] if "states" in self._kept else self._checked(self._run(bond))

    def _run(self, expected_bond: float) -> Chain:
        try:
            return simulate(self.program, self.X, self.weights, self.limits, expected_bond)
        except BondTooLargeError:
            raise self._too_entangled() from None

    def _too_entangled(self) -> InputError:
        return InputError(
            f"On {self.n_qubits} qubits the circuit is too entangled to simulate: its bond "
            f"passes {self.limits.give_up_at}, the most that memory and a few hours allow. "
            f"{_REMEDY}"
        )

    def _checked(self, chain: Chain) -> Chain:
        if (error := _error(chain)) > self.limits.tolerance and self.limits.cut_at < math.inf:
            message = f"At max_bond={self.limits.cut_at}, overlaps may be off by up to {error:.0e}."
            warnings.warn(message, TruncationWarning, stacklevel=2)
        return chain

    def explain(self, size: int) -> Explanation:
        bond, error = 1, 0.0
        with warnings.catch_warnings(action="ignore", category=TruncationWarning):
            for _, block in self._blocks(self._state_bytes):
                chain = block._states
                bond, error = max(bond, chain.bonds.max()), max(error, _error(chain))
                if size == self.n_qubits:
                    error = max(error, staircase_error(chain, self.limits.tolerance))
        return Explanation("mps", bond=int(bond), error=error)

    def estimate_seconds(self, job: Job, within: float = math.inf) -> float:
        def at_most(bond: float) -> float:
            return seconds_for(job, self.program, len(self), self._allowed.clip(max=bond))

        if self._is_surely_small:
            seconds = at_most(_SURELY_SMALL)
        elif (least := at_most(2)) > within:
            return least
        else:
            # The trial run stops at a bond that is too slow even if most others are smaller.
            ceiling = 4.0
            while ceiling < self.limits.give_up_at and at_most(ceiling / 2) <= within:
                ceiling *= 1.25
            found = self._probe(min(ceiling, self.limits.give_up_at))
            if found is None and ceiling < self.limits.give_up_at:
                return math.inf
            if found is None or found.largest > self.limits.give_up_at:
                raise self._too_entangled()
            seconds = seconds_for(job, self.program, len(self), found.bonds, found.chain)
        if seconds > MOST_WORK * SECONDS_A_PRODUCT:
            raise InputError(f"Matrix product states would take many hours. {_REMEDY}")
        return seconds

    def overlaps(self, other: Self | None = None) -> np.ndarray:
        bonds = self._bonds if other is None else np.maximum(self._bonds, other._bonds)
        pairs = len(self) * (len(self) / 2 if other is None else len(other))
        if 16 * pairs * (bonds**3).sum() > MOST_WORK:
            raise InputError(
                f"With bonds of about {bonds.max():.0f}, {pairs:,.0f} pairs of rows would take "
                f"many hours. {_REMEDY}"
            )
        row_bytes = max(self._state_bytes, 0 if other is None else other._state_bytes)

        def compare(left: Chains, right: Chains | None) -> np.ndarray:
            others = None if right is None else right._states
            return fidelities(left._states, others, self.limits.tolerance)

        return self._compare(other, row_bytes, compare)

    def purities(self, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return np.ones(len(self))
        if size in self._kept:
            return self._kept[size]
        parts = [
            sum(np.vecdot(run, run) for run in sweeps.feature_runs(block._states, size))
            for _, block in self._blocks(self._sweep_bytes(size, len(self)))
        ]
        return self._keep(size, lambda: np.concatenate(parts))

    def expectations(self, paulis: Sequence[str]) -> np.ndarray:
        letters = pauli_letters(tuple(paulis), self.n_qubits)
        # Strings of weight one share their prefix, and others have at most one each.
        prefixes = 1 + 3 * np.count_nonzero(np.count_nonzero(letters, axis=1) > 1)
        blocks = self._blocks(self._state_bytes + 96 * prefixes * self._bonds.max() ** 2)
        return np.vstack([sweeps.expectations(block._states, letters) for _, block in blocks])

    def features(self, size: int) -> np.ndarray:
        blocks = self._blocks(self._sweep_bytes(size, columns=0))
        parts = [np.hstack(list(sweeps.feature_runs(block._states, size))) for _, block in blocks]
        return np.vstack(parts)[:, sweeps.usual_order(self.n_qubits, size)]

    def _subsystem_overlaps(self, other: Self | None, size: int) -> np.ndarray:
        if size == self.n_qubits:
            return self.overlaps(other)

        def compare(left: Chains, right: Chains | None) -> np.ndarray:
            runs = sweeps.feature_runs(left._states, size)
            if right is None:
                return np.asarray(sum(run @ run.T for run in runs))
            out, purities = np.zeros((len(left), len(right))), np.zeros(len(left) + len(right))
            for a, b in zip(runs, sweeps.feature_runs(right._states, size), strict=True):
                out += a @ b.T
                purities += np.concatenate([np.vecdot(a, a), np.vecdot(b, b)])
            left._kept[size], right._kept[size] = np.split(purities, [len(left)])
            return out

        against = self if other is None else other
        row_bytes = max(side._sweep_bytes(size, len(against)) for side in (self, against))
        return self._compare(other, row_bytes, compare)

    def _sweep_bytes(self, size: int, columns: int) -> float:
        bond = int(self._bonds.max())
        strings, prefixes = (sum(pauli_counts(self.n_qubits, k)) for k in (size, size - 1))
        row_bytes = self._state_bytes + 96 * prefixes * bond**2 + 20_000
        subsystems = f"All subsystems of {size} among {self.n_qubits} qubits"
        if len(self) * strings * (columns + 16 * bond**3) > MOST_WORK:
            raise InputError(
                f"{subsystems} would take many hours. Choose a smaller subsystem_size, or all."
            )
        if 2 * row_bytes > self.budget:
            raise InputError(
                f"{subsystems} need a memory of {2 * row_bytes / 1e6:,.1f} MB, more than the "
                "engine's."
            )
        return row_bytes


_REMEDY = (
    "Use a shallower map on neighbouring qubits (trotter_steps=1, or entanglement='linear'), a "
    "smaller time or bandwidth, or fewer features; or truncate, with qk.MPS(max_bond=...)."
)


def _error(chain: Chain) -> float:
    return min(1.0, 2 * float(chain.errors.max()))

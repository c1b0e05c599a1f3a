"""Finite sampling of exact states, with the statistics that a device gives."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from qkern.checks import check_count, check_fraction
from qkern.circuits import Program
from qkern.compiled import entry, in_threads
from qkern.engines.base import Embedding, Engine, Explanation
from qkern.engines.choice import resolve_engine
from qkern.engines.sampled.bases import Scheme
from qkern.engines.sampled.embedding import Estimates, Frequencies, Sampled, signs
from qkern.engines.sampled.readout import CALIBRATION_SHOTS, correctable
from qkern.errors import InputError

MOST_SHOTS = 10**12
#: Rows that share a random stream, so that results do not depend on the number of threads.
_ROWS = 32
_STEPS_A_DRAW = 100
#: With fewer shots per outcome, it is quicker to draw each shot than each outcome's count.
_SHOTS_AN_OUTCOME = 8


class Shots(Engine):
    """Simulate a device, by drawing a finite number of shots from exact states.

    Fidelities are binomial counts. For a projected or an expectation kernel, outcomes are drawn in
    each of the bases that a device would measure.

    Parameters
    ----------
    shots : int, default=1024
        How often each circuit is run.
    random_state : int or Generator, default=None
        With an int the same call repeats its noise, and calls on other rows or weights do not.
    depolarizing : float, default=0.0
        The chance that a circuit's whole state is replaced by the maximally mixed one.
    readout : float, default=0.0
        The chance that a measured bit flips. For a fidelity, the outcomes other than all zeros
        count as equally likely, which is off by less than ``readout`` times (1 - fidelity).
    mitigate : bool, default=False
        Whether to correct for noise as `QiskitSampler` does. For a fidelity kernel, each row is
        also measured against itself, and as much depolarising as that shows is undone. For a
        projected or an expectation kernel, the readout error is measured and undone.
    engine : str or Engine, default="auto"
        The exact engine whose states are sampled.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel = qk.FidelityKernel(qk.IQP(reps=1), engine=qk.Shots(10_000, random_state=0))
    >>> kernel([[0.0]], [[0.5]]).round(1)  # cos^2(0.5) is 0.77
    array([[0.8]])
    """

    exact = False

    def __init__(
        self,
        shots: int = 1024,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
        depolarizing: float = 0.0,
        readout: float = 0.0,
        mitigate: bool = False,
        engine: Engine | str = "auto",
    ):
        self.shots = shots
        self.random_state = random_state
        self.depolarizing = depolarizing
        self.readout = readout
        self.mitigate = mitigate
        self.engine = engine

    def check_width(self, n_qubits: int) -> None:
        if not (engine := resolve_engine(self.engine)).exact:
            raise InputError(f"Shots samples from an exact engine, not from {engine!r}.")
        engine.check_width(n_qubits)

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> _Draws:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int(np.random.default_rng(seed).integers(2**63))
        digest = hashlib.blake2b(X.tobytes() + weights.tobytes(), digest_size=8).digest()
        device = _Device(
            check_count("shots", self.shots, most=MOST_SHOTS),
            check_fraction("depolarizing", self.depolarizing),
            check_fraction("readout", self.readout),
            bool(self.mitigate),
        )
        key = check_count("random_state", seed, least=0), int.from_bytes(digest)
        return _Draws(resolve_engine(self.engine).embed(program, X, weights), device, key)


class _Device(NamedTuple):
    shots: int
    depolarizing: float
    readout: float
    mitigate: bool


class _Draws(Sampled):
    def __init__(self, states: Embedding, device: _Device, key: tuple[int, ...]):
        super().__init__(states.n_qubits, device.shots)
        self._states, self._device, self._key = states, device, key

    def __len__(self) -> int:
        return len(self._states)

    def explain(self, size: int) -> Explanation:
        found = self._states.explain(size)
        return replace(found, engine=f"{self.shots:,} shots from {found.engine}")

    def split(self, size: int) -> Iterator[_Draws]:
        parts = enumerate(self._states.split(size), start=1)
        return (_Draws(part, self._device, (*self._key, number)) for number, part in parts)

    def _frequencies(self, other: Self | None) -> Frequencies:
        values = self._states.overlaps(None if other is None else other._states)
        own = np.empty(len(values)) if self._device.mitigate else None

        def draw(rows: slice, rng: np.random.Generator) -> None:
            first = rows.start if other is None else 0
            found = self._all_zeros(values[rows, first:], rng)
            if other is None:
                below = np.tril_indices(len(found), -1)
                found[below] = found.T[below]
                values[first:, rows] = found.T
            values[rows, first:] = found
            if own is not None:
                own[rows] = self._all_zeros(np.ones(len(found)), rng)

        _in_blocks(draw, values.shape, (*self._key, *(() if other is None else other._key)))
        return Frequencies(values, own)

    def _all_zeros(self, fidelities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Both kinds of noise pull a fidelity towards 2^-n."""
        shots, depolarizing, readout, _ = self._device
        floor = 0.5**self.n_qubits
        survival = (1 - depolarizing) * ((1 - readout) ** self.n_qubits - floor) / (1 - floor)
        chances = survival * fidelities + (1 - survival) * floor
        return rng.binomial(shots, chances.clip(0, 1, out=chances)) / shots

    def _estimates(self, scheme: Scheme) -> Estimates:
        covers = scheme.covers.sum(axis=0)
        factors = self._readout_factors(scheme) if self._device.mitigate else 1.0
        means = self._parities(scheme) / covers * factors
        return Estimates.of(means, factors**2, self.shots * covers)

    def _readout_factors(self, scheme: Scheme) -> np.ndarray:
        """What undoes each string's readout error, as far as a calibration's shots tell it."""
        shots = 2 * max(self.shots, CALIBRATION_SHOTS)
        rng = np.random.default_rng([*self._key, shots])
        flips = rng.binomial(shots, self._device.readout, self.n_qubits) / shots
        errors = correctable(np.column_stack([flips, flips]))
        return np.exp(-scheme.supports.astype(float) @ np.log(1 - errors.sum(axis=1)))

    def _parities(self, scheme: Scheme) -> np.ndarray:
        """Each string's mean sign, summed over the bases that cover it: (rows, strings)."""
        if (distributions := self._states.distributions(scheme.bases)) is None:
            return self._parities_apart(scheme)
        sums = np.zeros((len(self), len(scheme.supports)))
        for rows, number, chances in distributions:
            counts = self._counts(chances, (*self._key, len(sums.T), rows.start, number))
            seen, covered = np.flatnonzero(counts.any(axis=0)), scheme.covers[number]
            bits = seen[:, None] >> np.arange(self.n_qubits) & 1
            sums[rows, covered] += counts[:, seen] @ signs(bits, scheme.supports[covered])
        return sums / self.shots

    def _parities_apart(self, scheme: Scheme) -> np.ndarray:
        """Each string with its right distribution, but as if no other shared its shots."""
        shots, depolarizing, readout, _ = self._device
        weights, covers = scheme.supports.sum(axis=1), scheme.covers.sum(axis=0)
        survival = np.where(weights, (1 - depolarizing) * (1 - 2 * readout) ** weights, 1)
        chances = (1 + survival * self._states.expectations(scheme.strings)) / 2
        rng = np.random.default_rng([*self._key, len(weights)])
        return 2 * rng.binomial(shots * covers, chances.clip(0, 1)) / shots - covers

    def _counts(self, chances: np.ndarray, key: tuple[int, ...]) -> np.ndarray:
        """Overwrite each row's distribution with the counts of its outcomes."""
        shots, depolarizing, readout, _ = self._device

        def draw(rows: slice, rng: np.random.Generator) -> None:
            part = chances[rows]
            for qubit in range(self.n_qubits if readout else 0):
                halves = part.reshape(-1, 2, 1 << qubit)
                halves += readout * (halves[:, ::-1] - halves)
            if depolarizing:
                part += depolarizing * (1 / part.shape[1] - part)
            if shots < _SHOTS_AN_OUTCOME * part.shape[1]:
                for row in part:
                    _scatter(row, rng.standard_exponential(shots + 1))
            else:
                part[:] = rng.multinomial(shots, part / part.sum(axis=1, keepdims=True))

        _in_blocks(draw, chances.shape, key)
        return chances


@entry
def _scatter(chances: np.ndarray, gaps: np.ndarray) -> None:
    """Replace chances by counts. The partial sums of exponential gaps are sorted uniform draws."""
    scale, shots = gaps.sum() / chances.sum(), len(gaps) - 1
    drawn, point, edge = 0, gaps[0], 0.0
    for outcome in range(len(chances)):
        edge, first = edge + scale * chances[outcome], drawn
        while point < edge and drawn < shots:
            drawn += 1
            point += gaps[drawn]
        chances[outcome] = drawn - first


def _in_blocks(
    draw: Callable[[slice, np.random.Generator], None], shape: tuple[int, ...], key: tuple[int, ...]
) -> None:
    def work(first: int, stop: int) -> None:
        for block in range(first, stop):
            draw(slice(block * _ROWS, (block + 1) * _ROWS), np.random.default_rng([*key, block]))

    in_threads(work, -(-shape[0] // _ROWS), _STEPS_A_DRAW * shape[0] * shape[1])

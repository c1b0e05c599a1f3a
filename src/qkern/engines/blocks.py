"""Simulated rows within a memory budget: only a block that fits ever holds its states."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np

from qkern.circuits import Program
from qkern.circuits.graph import Gradient
from qkern.engines.base import Embedding
from qkern.errors import InputError
from qkern.limits import total_memory

MOST_WORK = 1e15  # multiplications, which take several hours
SECONDS_A_PRODUCT = 5e-11  # in BLAS on one core
_STREAMED = 1 / 6  # the budget's share for the rows that pass by the block that is held


@cache
def parse_size(memory: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])(I?))?B?", memory.upper())
    if not match:
        raise InputError(f"memory must be a size such as '4GB', not {memory!r}.")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " KMGT".index(prefix or " "))


def state_budget(memory: str | int) -> int:
    """The bytes that states may take: an engine's ``memory``, or half of all there is if less."""
    return min(parse_size(str(memory)), total_memory() // 2)


class Simulated(Embedding):
    """Rows whose states are simulated on demand, in blocks that fit in ``budget`` bytes."""

    def __init__(self, program: Program, X: np.ndarray, weights: np.ndarray, budget: int):
        self.program, self.X, self.weights, self.budget = program, X, weights, budget
        self.n_qubits = program.n_qubits
        self._kept: dict[Any, Any] = {}  # results, with the rows on their first axis

    def __len__(self) -> int:
        return len(self.X)

    @property
    @abstractmethod
    def _state_bytes(self) -> int:
        """The memory that one row's state takes, with the room to work on it."""

    @abstractmethod
    def _simulate(self) -> Any: ...

    @property
    def held_bytes(self) -> int:
        return sum(kept.nbytes for kept in [self.X, *self._kept.values()])

    @property
    def _states(self) -> Any:
        return self._keep("states", self._simulate)

    def split(self, size: int) -> Iterator[Self]:
        if len(self) < self.budget // self._state_bytes:
            self._keep("states", self._simulate)
        return (self._take(slice(start, start + size)) for start in range(0, len(self), size))

    def _no_gradient(self) -> Gradient:
        return Gradient.zeros(len(self), self.X.shape[1], self.program.n_weights)

    def _keep(self, name: Any, compute: Callable[[], Any]) -> Any:
        if (found := self._kept.get(name)) is None:
            found = self._kept[name] = compute()
        return found

    def _keep_latest(self, size: int, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Keep the features of a subsystem size, in place of those of any other."""
        self._kept = {name: kept for name, kept in self._kept.items() if name in ("states", size)}
        return self._keep(size, compute)

    def _take(self, rows: slice | np.ndarray) -> Self:
        part = copy(self)
        part.X, part._kept = self.X[rows], {name: kept[rows] for name, kept in self._kept.items()}
        part.weights = self.weights if self.weights.ndim == 1 else self.weights[rows]
        return part

    def _blocks(self, row_bytes: float, first: int = 0) -> Iterator[tuple[slice, Self]]:
        """The rows from ``first`` on, in blocks whose work fits the budget."""
        step = max(1, int(self.budget // row_bytes) - 1)  # A shared prefix takes one more state.
        for start in range(first, len(self), step):
            rows = slice(start, start + step)
            yield rows, self if step >= len(self) and not first else self._take(rows)

    def _compare(
        self,
        other: Self | None,
        row_bytes: float,
        compare: Callable[[Self, Self | None], np.ndarray],
    ) -> np.ndarray:
        """Assemble a matrix from its blocks, computing only half of a symmetric one.

        Every block that is held has all the others simulated again, so it gets most of the room.
        """
        against = self if other is None else other
        if len(self) + (0 if other is None else len(other)) < self.budget // row_bytes:
            return compare(self, other)
        if len(against) < len(self):
            return against._compare(self, row_bytes, compare).T
        out = np.empty((len(self), len(against)))
        for rows, left in self._blocks(row_bytes / (1 - _STREAMED)):
            if other is None:
                out[rows, rows] = compare(left, None)
            first = rows.stop if other is None else 0
            for columns, right in against._blocks(row_bytes / _STREAMED, first):
                out[rows, columns] = compare(left, right)
                if other is None:
                    out[columns, rows] = out[rows, columns].T
        return out

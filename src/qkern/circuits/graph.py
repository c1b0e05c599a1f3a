"""Many expressions as plain data, evaluated and differentiated for all rows at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from qkern.circuits.expressions import OPERATIONS, Expression
from qkern.errors import InputError


class Node(NamedTuple):
    """An `Expression` whose operands are the positions of earlier nodes."""

    kind: str
    operands: tuple[int, ...]
    value: float
    depth: int


class Gradient(NamedTuple):
    """The derivatives of one number in some rows, and in the weights that they share."""

    rows: np.ndarray  # (rows, features)
    weights: np.ndarray  # (P,)

    @staticmethod
    def zeros(n_rows: int, n_features: int, n_weights: int) -> Gradient:
        return Gradient(np.zeros((n_rows, n_features)), np.zeros(n_weights))

    def add(self, rows: slice | np.ndarray, part: Gradient) -> None:
        """Add the gradient that some of the rows contribute."""
        self.rows[rows] += part.rows
        self.weights[:] += part.weights


@dataclass(frozen=True)
class Graph:
    """Each distinct expression once, in order of depth and kind."""

    nodes: tuple[Node, ...]

    @staticmethod
    def of(roots: Sequence[Expression]) -> tuple[Graph, list[int]]:
        """The graph of some expressions, and the position of each in it."""
        found: dict[int, Expression] = {}
        pending = list(roots)
        while pending:
            expression = pending.pop()
            if id(expression) not in found:
                found[id(expression)] = expression
                pending += expression.operands
        nodes: dict[Node, int] = {}
        position: dict[int, int] = {}
        for e in sorted(found.values(), key=lambda e: (e.depth, e.kind)):
            if e.kind == "complex":
                raise InputError("An angle of the circuit takes a complex number.")
            if not isfinite(e.value):
                raise InputError(f"An angle of the circuit takes {e.value}, which is not finite.")
            node = Node(e.kind, tuple([position[id(o)] for o in e.operands]), e.value, e.depth)
            position[id(e)] = nodes.setdefault(node, len(nodes))
        return Graph(tuple(nodes)), [position[id(root)] for root in roots]

    def substitute(self, x: Any, weights: Any, apply: Callable[..., Any]) -> list[Any]:
        """Build every node from other values, which ``apply(operation, *operands)`` combines."""
        built = list[Any]()
        for kind, operands, value, _ in self.nodes:
            if kind in OPERATIONS:
                built.append(apply(kind, *(built[index] for index in operands)))
            elif kind == "constant":
                built.append(value)
            else:
                built.append({"feature": x, "weight": weights}[kind][int(value)])
        return built

    def constants(self) -> list[float]:
        """The value of each node, or NaN where it depends on a feature or a weight."""
        unknown = defaultdict[int, float](lambda: np.nan)
        return self.substitute(
            unknown, unknown, lambda kind, *of: float(OPERATIONS[kind].function(*of))
        )

    def depends_on(self, *kinds: str) -> list[bool]:
        """For each node, whether a leaf of one of these kinds feeds it."""
        depends: list[bool] = []
        for node in self.nodes:
            depends.append(node.kind in kinds or any(depends[i] for i in node.operands))
        return depends

    def leaves_under(self, positions: Iterable[int], kind: str) -> list[int]:
        """The indices of the features or weights that feed some nodes."""
        feeds = set(positions)
        for position in reversed(range(len(self.nodes))):
            if position in feeds:
                feeds.update(self.nodes[position].operands)
        return sorted(int(self.nodes[k].value) for k in feeds if self.nodes[k].kind == kind)

    def evaluate(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Every node for every row, (nodes, rows), given weights of shape (P,) or (rows, P)."""
        values = np.empty((len(self.nodes), len(X)))
        with np.errstate(all="raise", under="ignore"):
            for kind, span, arguments in self._runs:
                if kind == "constant":
                    values[span] = arguments[:, None]
                elif kind == "feature":
                    values[span] = X.T[arguments]
                elif kind == "weight":
                    values[span] = np.atleast_2d(weights).T[arguments]
                else:
                    _compute(kind, values[arguments], values[span])
        return values

    def pull_back(
        self, values: np.ndarray, gradient: np.ndarray, n_features: int, n_weights: int
    ) -> Gradient:
        """Turn a gradient on the nodes' ``values`` into one on the features and the weights.

        The given ``gradient`` is overwritten.
        """
        found = Gradient.zeros(values.shape[1], n_features, n_weights)
        for kind, span, arguments in reversed(self._runs):
            if kind == "weight":
                found.weights[arguments] = gradient[span].sum(axis=1)
            elif kind == "feature":
                found.rows[:, arguments] = gradient[span].T
            elif kind in OPERATIONS and gradient[span].any():
                partials = OPERATIONS[kind].partials(values[span], *values[arguments])
                for operands, slopes in zip(arguments, partials, strict=True):
                    np.add.at(gradient, operands, slopes * gradient[span])
        return found

    @cached_property
    def _runs(self) -> list[tuple[str, slice, np.ndarray]]:
        """Nodes of one depth and kind cannot depend on each other: one NumPy call serves all."""
        runs, start = [], 0
        for (_, kind), group in groupby(self.nodes, key=lambda node: (node.depth, node.kind)):
            nodes = list(group)
            if kind in OPERATIONS:
                arguments = np.array([node.operands for node in nodes]).T
            else:
                dtype = float if kind == "constant" else int
                arguments = np.array([node.value for node in nodes], dtype)
            runs.append((kind, slice(start, start + len(nodes)), arguments))
            start += len(nodes)
        return runs


def _compute(kind: str, operands: np.ndarray, out: np.ndarray) -> None:
    try:
        OPERATIONS[kind].function(*operands, out=out)
    except FloatingPointError:
        _compute_at_edge(kind, operands, out)


def _compute_at_edge(kind: str, operands: np.ndarray, out: np.ndarray) -> None:
    """Fill in the values whose operand only rounding took out of the domain, and refuse others."""
    operation = OPERATIONS[kind]
    first, *others = operands
    inside = np.clip(first, operation.domain.low, operation.domain.high)
    is_near = ~np.isfinite(out) & (np.abs(first - inside) <= operation.domain.slack)
    with np.errstate(all="ignore"):
        operation.function(inside, *others, out=out, where=is_near)
    if not np.isfinite(out).all():
        node, row = np.argwhere(~np.isfinite(out))[0]
        shown = ", ".join(f"{value:.9g}" for value in operands[:, node, row])
        raise InputError(
            f"An angle of the circuit takes {kind}({shown}), which is not a finite number. Scale "
            "the features into the range that the circuit expects."
        )

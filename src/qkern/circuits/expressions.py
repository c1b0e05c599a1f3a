"""Angles as functions of features and weights."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

_OPERATIONS: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply}


@dataclass(frozen=True)
class Expression:
    """A symbolic angle. Arithmetic on expressions and numbers builds larger ones."""

    kind: str  # "constant", "feature", "weight" or one of the operations
    operands: tuple[Expression, ...] = ()
    value: float = 0.0  # the constant, or the index of the feature or weight

    @staticmethod
    def of(value: Expression | float) -> Expression:
        return value if isinstance(value, Expression) else Expression("constant", (), float(value))

    @cached_property
    def depth(self) -> int:
        return 1 + max((operand.depth for operand in self.operands), default=-1)

    def __add__(self, other: Expression | float) -> Expression:
        return Expression("add", (self, Expression.of(other)))

    def __mul__(self, other: Expression | float) -> Expression:
        return Expression("multiply", (self, Expression.of(other)))

    def __neg__(self) -> Expression:
        return self * -1

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -other

    def __rsub__(self, other: float) -> Expression:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


def symbols(kind: str, count: int) -> list[Expression]:
    """The expressions for ``count`` features or weights."""
    return [Expression(kind, (), index) for index in range(count)]


class Node(NamedTuple):
    """An `Expression` whose operands are the positions of earlier nodes."""

    kind: str
    operands: tuple[int, ...]
    value: float
    depth: int


@dataclass(frozen=True)
class Graph:
    """Expressions as plain data, each distinct one once, in order of depth and kind."""

    nodes: tuple[Node, ...]

    @staticmethod
    def of(roots: Iterable[Expression]) -> tuple[Graph, dict[Expression, int]]:
        """The graph of some expressions, and the position of each in it."""
        found: dict[Expression, None] = {}
        pending = list(roots)
        while pending:
            expression = pending.pop()
            if expression not in found:
                found[expression] = None
                pending += expression.operands
        ordered = sorted(found, key=lambda expression: (expression.depth, expression.kind))
        position = {expression: index for index, expression in enumerate(ordered)}
        nodes = (
            Node(e.kind, tuple(position[operand] for operand in e.operands), e.value, e.depth)
            for e in ordered
        )
        return Graph(tuple(nodes)), position

    def depends_on(self, *kinds: str) -> list[bool]:
        """For each node, whether a leaf of one of these kinds feeds it."""
        depends: list[bool] = []
        for node in self.nodes:
            depends.append(node.kind in kinds or any(depends[i] for i in node.operands))
        return depends

    def evaluate(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Every node for every row, (nodes, rows), given weights of shape (P,) or (rows, P)."""
        values = np.empty((len(self.nodes), len(X)))
        for kind, span, arguments in self._runs:
            if kind == "constant":
                values[span] = arguments[:, None]
            elif kind == "feature":
                values[span] = X.T[arguments]
            elif kind == "weight":
                values[span] = np.atleast_2d(weights).T[arguments]
            else:
                _OPERATIONS[kind](*values[arguments], out=values[span])
        return values

    def pull_back(self, values: np.ndarray, gradient: np.ndarray, n_weights: int) -> np.ndarray:
        """From a gradient on the nodes' ``values``, which it overwrites, to the weights'."""
        out = np.zeros(n_weights)
        for kind, span, arguments in reversed(self._runs):
            if kind == "weight":
                out[arguments] = gradient[span].sum(axis=1)
            elif kind in _OPERATIONS and gradient[span].any():
                partials = values[arguments[::-1]] if kind == "multiply" else np.ones((2, 1, 1))
                np.add.at(gradient, arguments, partials * gradient[span])
        return out

    @cached_property
    def _runs(self) -> list[tuple[str, slice, np.ndarray]]:
        """Nodes of one depth and kind cannot depend on each other: one NumPy call serves all."""
        runs, start = [], 0
        for (_, kind), group in groupby(self.nodes, key=lambda node: (node.depth, node.kind)):
            nodes = list(group)
            if kind in _OPERATIONS:
                arguments = np.array([node.operands for node in nodes]).T
            else:
                dtype = float if kind == "constant" else int
                arguments = np.array([node.value for node in nodes], dtype)
            runs.append((kind, slice(start, start + len(nodes)), arguments))
            start += len(nodes)
        return runs

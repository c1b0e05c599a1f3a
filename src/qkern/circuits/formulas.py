"""A circuit's angles as short formulas, such as ``2 (π - x0) (π - x1)``."""

from collections.abc import Iterable
from math import isclose, pi
from typing import NamedTuple

import numpy as np

from qkern.circuits.expressions import OPERATIONS
from qkern.circuits.graph import Graph

_LONGEST = 30  # characters
_MOST_LISTED = 3  # features or weights, in place of a longer formula
_LETTERS = {"feature": "x", "weight": "w"}


class _Term(NamedTuple):
    """A number times some text. The number is kept apart, so that a product gathers its numbers."""

    factor: float
    text: str  # empty in a constant
    is_sum: bool = False


def formulas(graph: Graph, positions: Iterable[int]) -> dict[int, str]:
    """The formulas of some nodes, in the features x0, x1 ... and the weights w0, w1 ...

    Where a formula would be too long, it only names what the angle depends on, as in ``f(x0, x1)``.
    """
    terms = graph.substitute(_Symbols("feature"), _Symbols("weight"), _combine)
    found = {}
    for position in set(positions):
        text = _written(_as_term(terms[position]))
        found[position] = text if len(text) <= _LONGEST else _dependence(graph, position)
    return found


class _Symbols:
    """The term of each feature, or of each weight, by its index."""

    def __init__(self, kind: str):
        self._letter = _LETTERS[kind]

    def __getitem__(self, index: int) -> _Term:
        return _Term(1.0, f"{self._letter}{index}")


def _as_term(value: _Term | float) -> _Term:
    return value if isinstance(value, _Term) else _Term(value, "")


def _combine(kind: str, *operands: _Term | float) -> _Term:
    terms = [_as_term(operand) for operand in operands]
    if not any(term.text for term in terms):
        with np.errstate(all="ignore"):
            return _Term(float(OPERATIONS[kind].function(*(term.factor for term in terms))), "")
    term = _applied(kind, *terms)
    # Text that is already too long is cut, or it could double in length at every node.
    return term._replace(text=term.text[: _LONGEST + 1])


def _applied(kind: str, *terms: _Term) -> _Term:
    a, b = terms[0], terms[-1]
    if kind == "add":
        if a.factor < 0 <= b.factor:
            a, b = b, a
        second = b._replace(factor=abs(b.factor))
        if b.factor < 0:
            return _Term(1.0, f"{_written(a)} - {_as_factor(second)}", is_sum=True)
        return _Term(1.0, f"{_written(a)} + {_written(second)}", is_sum=True)
    if kind == "multiply" and not (a.text and b.text):
        return (a if a.text else b)._replace(factor=a.factor * b.factor)
    if kind == "multiply":
        return _Term(a.factor * b.factor, f"{_bracketed(a)} {_bracketed(b)}")
    if kind == "divide" and b.factor and not b.text:
        return a._replace(factor=a.factor / b.factor)
    if kind == "divide":
        return _Term(1.0, f"{_as_operand(a)}/{_as_operand(b)}", is_sum=True)
    if kind == "power":
        return _Term(1.0, f"{_as_operand(a)}^{_as_operand(b)}")
    return _Term(1.0, f"{kind}({', '.join(map(_written, terms))})")


def _written(term: _Term) -> str:
    if not term.text:
        return _number(term.factor)
    if term.factor == 1:
        return term.text
    if term.factor == -1:
        return f"-{_bracketed(term)}"
    return f"{_number(term.factor)} {_bracketed(term)}"


def _bracketed(term: _Term) -> str:
    """A term's text without its number, in brackets if it is a sum."""
    return f"({term.text})" if term.is_sum else term.text


def _as_factor(term: _Term) -> str:
    """A whole term, with the brackets that it needs after a minus sign."""
    return _bracketed(term) if term.text and term.factor == 1 else _written(term)


def _as_operand(term: _Term) -> str:
    """A whole term, with the brackets that it needs in a quotient or a power."""
    text = _written(term)
    return text if text.replace(".", "").isalnum() else f"({text})"


def _number(value: float) -> str:
    for divisor, name in (1, "π"), (2, "π/2"), (4, "π/4"):
        if isclose(abs(value), pi / divisor):
            return name if value > 0 else f"-{name}"
    return f"{value:.3g}"


def _dependence(graph: Graph, position: int) -> str:
    names = []
    for kind, letter in _LETTERS.items():
        own = [f"{letter}{index}" for index in graph.leaves_under([position], kind)]
        names += own if len(own) <= _MOST_LISTED else [own[0], "…", own[-1]]
    return f"f({', '.join(names)})"

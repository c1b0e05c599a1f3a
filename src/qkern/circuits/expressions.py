"""Angles as functions of features and weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any, NamedTuple, NoReturn

import numpy as np

from qkern.errors import InputError


class Operation(NamedTuple):
    function: np.ufunc
    partials: Callable[..., tuple[Any, ...]]  # from its result and operands, one for each operand


def _over(numerator: Any, denominator: np.ndarray) -> np.ndarray:
    """A slope, taken as 0 where it has a pole."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


#: By their names in NumPy.
OPERATIONS = {
    "add": Operation(np.add, lambda y, a, b: (1.0, 1.0)),
    "multiply": Operation(np.multiply, lambda y, a, b: (b, a)),
    "divide": Operation(np.divide, lambda y, a, b: (1 / b, -y / b)),
    "power": Operation(
        np.power,
        lambda y, a, b: (np.where(b == 1, 1, _over(b * y, a)), y * np.log(np.where(a > 0, a, 1))),
    ),
    "arctan2": Operation(
        np.arctan2, lambda y, a, b: (_over(b, a * a + b * b), _over(-a, a * a + b * b))
    ),
    "hypot": Operation(np.hypot, lambda y, a, b: (_over(a, y), _over(b, y))),
    "sqrt": Operation(np.sqrt, lambda y, a: (_over(0.5, y),)),
    "exp": Operation(np.exp, lambda y, a: (y,)),
    "log": Operation(np.log, lambda y, a: (1 / a,)),
    "sin": Operation(np.sin, lambda y, a: (np.cos(a),)),
    "cos": Operation(np.cos, lambda y, a: (-np.sin(a),)),
    "tan": Operation(np.tan, lambda y, a: (1 + y * y,)),
    "tanh": Operation(np.tanh, lambda y, a: (1 - y * y,)),
    "arcsin": Operation(np.arcsin, lambda y, a: (_over(1, np.sqrt(1 - a * a)),)),
    "arccos": Operation(np.arccos, lambda y, a: (_over(-1, np.sqrt(1 - a * a)),)),
    "arctan": Operation(np.arctan, lambda y, a: (1 / (1 + a * a),)),
    "abs": Operation(np.abs, lambda y, a: (np.sign(a),)),
    "sign": Operation(np.sign, lambda y, a: (0.0,)),
}


class ValueNeededError(InputError):
    """Code asked for the value of a symbol."""


class Expression:
    """A symbolic angle. Arithmetic and NumPy's functions, such as ``np.sin``, build larger ones."""

    __slots__ = ("depth", "kind", "operands", "value")

    def __init__(self, kind: str, operands: tuple[Expression, ...] = (), value: float = 0.0):
        self.kind = kind  # "constant", "feature", "weight" or one of the operations
        self.operands = operands
        self.value = value  # the constant, or the index of the feature or weight
        self.depth: int = 1 + max([operand.depth for operand in operands], default=-1)

    @staticmethod
    def of(value: Expression | float) -> Expression:
        if isinstance(value, complex):  # PennyLane takes -i t for its own books; a graph refuses it
            return Expression("complex")
        return value if isinstance(value, Expression) else Expression("constant", (), float(value))

    def is_like(self, other: Expression) -> bool:
        """Whether the two are written alike."""
        return self is other or (
            (self.kind, self.value) == (other.kind, other.value)
            and all(map(Expression.is_like, self.operands, other.operands))
        )

    def _combine(self, kind: str, other: Any, reflected: bool = False) -> Any:
        if isinstance(other, np.ndarray) and other.ndim:
            return NotImplemented  # NumPy then applies it to each element
        return apply(kind, other, self) if reflected else apply(kind, self, other)

    __add__ = __radd__ = partialmethod(_combine, "add")
    __mul__ = __rmul__ = partialmethod(_combine, "multiply")
    __truediv__ = partialmethod(_combine, "divide")
    __rtruediv__ = partialmethod(_combine, "divide", reflected=True)
    __pow__ = partialmethod(_combine, "power")
    __rpow__ = partialmethod(_combine, "power", reflected=True)

    def __neg__(self) -> Expression:
        return self * -1

    def __abs__(self) -> Expression:
        return apply("abs", self)

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -other

    def __rsub__(self, other: float) -> Expression:
        return -self + other

    def __getattr__(self, name: str) -> Callable[..., Expression]:
        """NumPy applies a function to an object by calling its method of that name."""
        if name not in OPERATIONS:
            raise AttributeError(f"An angle cannot use {name}, only {', '.join(OPERATIONS)}.")
        return partial(apply, name, self)

    @property
    def real(self) -> Expression:
        return self

    def conjugate(self) -> Expression:
        return self

    def _refuse(self, *_: object) -> NoReturn:
        raise ValueNeededError(
            "The circuit compares a feature or weight, or turns one into a plain number. Its gates "
            "must not depend on their values, and its angles must use NumPy's functions."
        )

    __bool__ = __float__ = __int__ = __complex__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__


def apply(kind: str, *operands: Expression | float) -> Expression:
    return Expression(kind, tuple(map(Expression.of, operands)))


def symbols(kind: str, count: int) -> list[Expression]:
    """The expressions for ``count`` features or weights."""
    return [Expression(kind, (), index) for index in range(count)]

"""Angles as functions of features and weights."""

from collections.abc import Callable
from functools import partial, partialmethod
from math import inf
from typing import Any, NamedTuple, NoReturn

import numpy as np

from qkern.errors import InputError


class Domain(NamedTuple):
    """Where a function's first operand may lie, and how far outside rounding may have put it."""

    low: float
    high: float
    slack: float


_UNIT = Domain(-1, 1, slack=1e-6)  # The slack allows for a scaler that worked in single precision.
_NOT_NEGATIVE = Domain(0, inf, slack=1e-12)


class Operation(NamedTuple):
    """A function that angles may use. Given its result and operands, ``partials`` gives slopes."""

    function: np.ufunc
    partials: Callable[..., tuple[Any, ...]]
    domain: Domain = Domain(-inf, inf, slack=0)


def _over(numerator: Any, denominator: np.ndarray) -> np.ndarray:
    """A slope, taken as 0 where it has a pole."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


def _cosine(sine: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(1 - sine * sine, 0))


#: The operations that angles may use, by their names in NumPy.
OPERATIONS = {
    "add": Operation(np.add, lambda y, a, b: (1.0, 1.0)),
    "multiply": Operation(np.multiply, lambda y, a, b: (b, a)),
    "divide": Operation(np.divide, lambda y, a, b: (1 / b, -y / b)),
    "power": Operation(
        np.power,
        lambda y, a, b: (np.where(b == 1, 1, _over(b * y, a)), y * np.log(np.where(a > 0, a, 1))),
        _NOT_NEGATIVE,
    ),
    "arctan2": Operation(
        np.arctan2, lambda y, a, b: (_over(b, a * a + b * b), _over(-a, a * a + b * b))
    ),
    "hypot": Operation(np.hypot, lambda y, a, b: (_over(a, y), _over(b, y))),
    "sqrt": Operation(np.sqrt, lambda y, a: (_over(0.5, y),), _NOT_NEGATIVE),
    "exp": Operation(np.exp, lambda y, a: (y,)),
    "log": Operation(np.log, lambda y, a: (1 / a,)),
    "sin": Operation(np.sin, lambda y, a: (np.cos(a),)),
    "cos": Operation(np.cos, lambda y, a: (-np.sin(a),)),
    "tan": Operation(np.tan, lambda y, a: (1 + y * y,)),
    "tanh": Operation(np.tanh, lambda y, a: (1 - y * y,)),
    "arcsin": Operation(np.arcsin, lambda y, a: (_over(1, _cosine(a)),), _UNIT),
    "arccos": Operation(np.arccos, lambda y, a: (_over(-1, _cosine(a)),), _UNIT),
    "arctan": Operation(np.arctan, lambda y, a: (1 / (1 + a * a),)),
    "abs": Operation(np.abs, lambda y, a: (np.sign(a),)),
    "sign": Operation(np.sign, lambda y, a: (0.0,)),
    "maximum": Operation(np.maximum, lambda y, a, b: (a >= b, a < b)),
    "minimum": Operation(np.minimum, lambda y, a, b: (a <= b, a > b)),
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
        if isinstance(value, complex):
            # PennyLane forms -i t without using it in a gate, so only a graph refuses this.
            return Expression("complex")
        return value if isinstance(value, Expression) else Expression("constant", (), float(value))

    def is_like(self, other: Expression) -> bool:
        """Whether the two are written alike."""
        return self is other or (
            (self.kind, self.value) == (other.kind, other.value)
            and all(map(Expression.is_like, self.operands, other.operands, strict=True))
        )

    def _combine(self, kind: str, other: Any, reflected: bool = False) -> Any:
        if isinstance(other, np.ndarray) and other.ndim:
            return NotImplemented  # NumPy then applies it to each element.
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

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __getattr__(self, name: str) -> Callable[..., Expression]:
        """NumPy applies a function to a plain array of objects by their method of that name."""
        if name not in OPERATIONS:
            raise AttributeError(f"An angle cannot use {name}, only {', '.join(OPERATIONS)}, clip.")
        return partial(apply, name, self)

    def clip(self, min: Any = None, max: Any = None, out: None = None) -> Any:
        """Clip the symbol to a range. ``np.clip`` calls this."""
        return _ELEMENTWISE["clip"](_plain(self), _plain(min), _plain(max))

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


class ExpressionArray(np.ndarray):
    """An array of expressions, on which ``np.sign`` and ``np.clip`` work.

    On a plain array of objects NumPy computes those by comparisons, which a symbol cannot answer.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _symbolic(super().__array_function__(func, types, args, kwargs))


def apply(kind: str, *operands: Expression | float) -> Expression:
    return Expression(kind, tuple(map(Expression.of, operands)))


def symbols(kind: str, count: int) -> list[Expression]:
    return [Expression(kind, (), index) for index in range(count)]


def _clip(value: Any, low: Any, high: Any) -> Any:
    for kind, bound in ("maximum", low), ("minimum", high):
        if isinstance(bound, Expression) or (bound is not None and abs(bound) != inf):
            value = apply(kind, value, bound)
    return value


#: What stands in for NumPy's functions on symbols. Arithmetic needs nothing but the operators.
_ELEMENTWISE: dict[str, Any] = {
    name: np.frompyfunc(partial(apply, name), operation.function.nin, 1, identity=None)
    for name, operation in OPERATIONS.items()
    if name not in ("add", "multiply", "divide", "power")
} | {"clip": np.frompyfunc(_clip, 3, 1)}


def _apply_ufunc(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    if "out" in options:
        options["out"] = tuple(map(_plain, options["out"]))
    function = getattr(_ELEMENTWISE.get(ufunc.__name__, ufunc), method)
    return _symbolic(function(*map(_plain, inputs), **options))


def _plain(value: Any) -> Any:
    """A value that NumPy will not hand back to the two classes above."""
    return np.asarray(value) if isinstance(value, Expression | ExpressionArray) else value


def _symbolic(value: Any) -> Any:
    is_symbolic = isinstance(value, np.ndarray) and value.dtype == object
    return value.view(ExpressionArray) if is_symbolic else value

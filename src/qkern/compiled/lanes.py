"""A Numba type for `LANES` floats that are computed on together, and complex pairs of them.

Numba vectorises neither short loops over arrays that might overlap, as in a gate, nor the search
for a maximum, as in SMO. Values of this type are LLVM's portable vectors, so a kernel is written
as for one number and compiles to whatever SIMD the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from qkern.compiled import inner

LANES = 8

type Real = Any
type Complex = tuple[Real, Real]

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def read(typing: Any, array: Any, index: Any) -> Any:
    """The ``index``-th run of `LANES` floats in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _lanes(array, types.int64), emit


@intrinsic
def write(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _lanes), emit


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """A number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for index in range(LANES):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(index))
        return vector

    return _lanes(types.float64), emit


@intrinsic
def lane(typing: Any, values: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float64(_lanes, types.int64), emit


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, ``then if a < b else otherwise``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


def _define(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), emit

    @overload(function)
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inner
def larger(a: Real, b: Real) -> Real:
    return if_less(b, a, a, b)


@inner
def largest(values: Real) -> float:
    """The maximum over the lanes."""
    best = lane(values, 0)
    for index in range(1, LANES):
        best = max(best, lane(values, index))
    return best


@inner
def total(values: Real) -> float:
    """The sum over the lanes."""
    result = 0.0
    for index in range(LANES):
        result += lane(values, index)
    return result


@inner
def get(array: np.ndarray, index: int) -> Complex:
    """``array[index]``, for an array of shape (n, 2, LANES): real parts, then imaginary."""
    return read(array, 2 * index), read(array, 2 * index + 1)


@inner
def put(array: np.ndarray, index: int, value: Complex) -> None:
    write(array, 2 * index, value[0])
    write(array, 2 * index + 1, value[1])


@inner
def times(a: Complex, b: Complex) -> Complex:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inner
def dot(a: Complex, u: Complex, b: Complex, v: Complex) -> Complex:
    """``a u + b v``, as two chains of fused multiplications and additions."""
    return (
        a[0] * u[0] - a[1] * u[1] + b[0] * v[0] - b[1] * v[1],
        a[0] * u[1] + a[1] * u[0] + b[0] * v[1] + b[1] * v[0],
    )

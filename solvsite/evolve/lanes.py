"""Sixteen numbers in one Numba value, so that a kernel can work on sixteen queries at once.

The operations are LLVM's portable vector instructions: one register with AVX-512, two with AVX2, four with NEON.
Arithmetic and comparison operators work lane by lane on two values of one type. Everything here is for use
inside compiled functions only, and checks no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_instruction: Any = intrinsic  # Callers omit the first parameter, which a type checker cannot know.


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def aligned_rows(rows: int, dtype: type) -> np.ndarray:
    """Uninitialised (rows, WIDTH) array that starts on a cache line; a load across two lines costs double."""
    size = rows * WIDTH * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(rows, WIDTH)


def _define(function: Callable, for_integers: Callable, for_floats: Callable | None = None, test: bool = False) -> None:
    @type_callable(function)
    def infer(context: Any) -> Callable:
        return lambda a, b: (Lanes(types.boolean) if test else a) if isinstance(a, Lanes) and a == b else None

    @lower_builtin(function, Lanes, Lanes)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = for_floats if isinstance(signature.args[0].dtype, types.Float) else for_integers
        assert emit is not None
        return emit(builder, *values)


def _define_comparison(function: Callable, symbol: str) -> None:
    _define(
        function,
        lambda ll, a, b: ll.icmp_signed(symbol, a, b),
        lambda ll, a, b: ll.fcmp_ordered(symbol, a, b),
        test=True,
    )


def _define_extreme(function: Callable, symbol: str) -> None:
    _define(function, lambda ll, a, b: ll.select(ll.icmp_signed(symbol, a, b), a, b))


def lesser(a: Any, b: Any) -> Any:
    """Lane-wise minimum of integers."""


def greater(a: Any, b: Any) -> Any:
    """Lane-wise maximum of integers."""


_define(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.sdiv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_extreme(lesser, "<")
_define_extreme(greater, ">")


def _row_pointer(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Lanes(array_type.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _call_llvm(builder: Any, name: str, values: list) -> Any:
    vector = values[0].type
    suffix = "f32" if vector.element == ir.FloatType() else "f64"
    kind = ir.FunctionType(vector, [vector] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}{suffix}"), values)


@_instruction
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered (rows, WIDTH) array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, array, *values), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@_instruction
def store(typing: Any, array: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@_instruction
def splat(typing: Any, number: Any, dtype: Any) -> Any:
    """One number, as `dtype`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return Lanes(dtype.dtype)(dtype.dtype, dtype), emit


@_instruction
def convert(typing: Any, lanes: Any, dtype: Any) -> Any:
    """The same values as another type."""
    instruction = {
        (types.int32, types.float32): "sitofp",
        (types.float32, types.int32): "fptosi",
        (types.float32, types.float64): "fpext",
        (types.float64, types.float32): "fptrunc",
    }[lanes.dtype, dtype.dtype]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(signature.return_type))

    return Lanes(dtype.dtype)(lanes, dtype), emit


@_instruction
def reinterpret(typing: Any, lanes: Any) -> Any:
    """The bits of float32 lanes as int32, or the reverse."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return Lanes({types.float32: types.int32, types.int32: types.float32}[lanes.dtype])(lanes), emit


@_instruction
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(mask, chosen, chosen), lambda context, builder, signature, values: builder.select(*values)


@_instruction
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))

    return types.boolean(mask), emit


@_instruction
def add_square(typing: Any, total: Any, lanes: Any) -> Any:
    """total + lanes², fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_llvm(builder, "fmuladd", [values[1], values[1], values[0]])

    return total(total, total), emit


@_instruction
def root(typing: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, signature, values: _call_llvm(builder, "sqrt", list(values))

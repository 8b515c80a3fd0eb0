"""Asking the processor for memory ahead of its use, which numba has no function for.

A prefetch changes no value, and is safe at any address.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# A loop asks for what it will read this many rounds later.
AHEAD = 8
FLOATS_PER_LINE = 16


def _emit_one(builder: Any, data: Any, index: Any) -> None:
    pointer, flag = cgutils.voidptr_t, ir.IntType(32)
    address = builder.bitcast(builder.gep(data, [index]), pointer)
    kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    for_reading, second_level, data_cache = flag(0), flag(2), flag(1)
    builder.call(function, [address, for_reading, second_level, data_cache])


def _emit_range(builder: Any, data: Any, start: Any, stop: Any) -> None:
    step = start.type(FLOATS_PER_LINE)
    with cgutils.for_range_slice(builder, start, stop, step) as (index, _):
        _emit_one(builder, data, index)
    _emit_one(builder, data, builder.sub(stop, stop.type(1)))


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Fetch `array.flat[index]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        _emit_one(builder, data, values[1])

    return types.void(array, types.int64), generate


def _prefetch_range(typing_context: Any, array: Any, start: Any, stop: Any) -> Any:
    """Fetch `array.flat[start:stop]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        _emit_range(builder, data, *values[1:])

    return types.void(array, types.int64, types.int64), generate


def _prefetch_row(typing_context: Any, matrix: Any, row: Any) -> Any:
    """Fetch `matrix[row]`, which is contiguous float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, row = context.make_array(matrix)(context, builder, values[0]), values[1]
        floats_per_row = builder.ashr(
            builder.extract_value(array.strides, 0), row.type(2)
        )
        start = builder.mul(row, floats_per_row)
        stop = builder.add(start, builder.extract_value(array.shape, 1))
        _emit_range(builder, array.data, start, stop)

    return types.void(matrix, types.int64), generate


prefetch: Any = intrinsic(_prefetch)
prefetch_range: Any = intrinsic(_prefetch_range)
prefetch_row: Any = intrinsic(_prefetch_row)

"""Asking the processor for memory ahead of its use, which numba has no function for.

A prefetch changes no value, and is safe at any address.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import helper

# A loop asks for what it will read this many rounds later.
AHEAD = 8
FLOATS_PER_LINE = 16


def _instruction(typing_context: Any, array: Any, index: Any) -> Any:
    """Return the signature and the code of LLVM's prefetch."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, second_level, data_cache = flag(0), flag(2), flag(1)
        builder.call(function, [address, for_reading, second_level, data_cache])

    return types.void(array, types.int64), generate


_prefetch: Any = intrinsic(_instruction)


@helper
def prefetch(array: np.ndarray, index: Any) -> None:
    """Fetch `array.flat[index]`."""
    _prefetch(array, np.int64(index))


@helper
def prefetch_range(array: np.ndarray, start: Any, stop: Any) -> None:
    """Fetch `array.flat[start:stop]`."""
    for index in range(np.int64(start), np.int64(stop), FLOATS_PER_LINE):
        _prefetch(array, index)
    _prefetch(array, np.int64(stop) - 1)


@helper
def prefetch_row(matrix: np.ndarray, row: Any) -> None:
    """Fetch `matrix[row]`, which is contiguous float32."""
    start = np.int64(row) * (matrix.strides[0] >> 2)
    prefetch_range(matrix, start, start + matrix.shape[1])

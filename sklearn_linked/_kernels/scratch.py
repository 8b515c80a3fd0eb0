"""Temporary arrays for parallel kernels, which last until the thread's part ends.

Kernels are compiled without numba's reference counts, and so cannot call `np.empty`.
The counts take an eighth of the time to compile, and threads compete to update them.
Here each allocation joins a linked list, whose head is the last item of the `part`.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_ADDRESS = cgutils.intp_t
# An allocation starts with the address of the one before, and its data at the next
# multiple of this.
_CACHE_LINE = 64


def _call(builder: Any, name: str, returned: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returned, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments)


def _head(builder: Any, part: Any) -> Any:
    return builder.inttoptr(builder.extract_value(part, 2), _ADDRESS.as_pointer())


def _allocator(is_zeroed: bool) -> Any:
    """Return an intrinsic that takes a part, a shape and a dtype."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, (part, shape, _) = signature.return_type, values
        shape = cgutils.unpack_tuple(builder, shape) if kind.ndim > 1 else [shape]
        item_size = _ADDRESS(kind.dtype.bitwidth // 8)
        strides = [
            reduce(builder.mul, shape[axis + 1 :], item_size)
            for axis in range(kind.ndim)
        ]
        size = builder.add(builder.mul(shape[0], strides[0]), _ADDRESS(2 * _CACHE_LINE))
        if is_zeroed:
            block = _call(builder, "PyMem_RawCalloc", _ADDRESS, size, _ADDRESS(1))
        else:
            block = _call(builder, "PyMem_RawMalloc", _ADDRESS, size)
        with cgutils.if_zero(builder, block):
            context.call_conv.return_user_exc(builder, MemoryError)

        head = _head(builder, part)
        builder.store(builder.load(head), builder.inttoptr(block, head.type))
        builder.store(block, head)
        start = builder.add(block, _ADDRESS(2 * _CACHE_LINE))
        start = builder.and_(start, _ADDRESS(-_CACHE_LINE))
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(start, array.data.type)
        populate_array(array, data, shape, strides, item_size, meminfo=None)
        return array._getvalue()

    def allocate(typing_context: Any, part: Any, shape: Any, dtype: Any) -> Any:
        ndim = len(shape) if isinstance(shape, types.BaseTuple) else 1
        sizes = types.UniTuple(types.intp, ndim) if ndim > 1 else types.intp
        return types.Array(dtype.dtype, ndim, "C")(part, sizes, dtype), generate

    return intrinsic(allocate)


def emit_release(builder: Any, part: Any) -> None:
    """Emit the loop that frees all of a part's arrays."""
    head = _head(builder, part)
    check, free, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(check)
    with builder.goto_block(check):
        block = builder.load(head)
        builder.cbranch(cgutils.is_null(builder, block), end, free)
    with builder.goto_block(free):
        builder.store(builder.load(builder.inttoptr(block, head.type)), head)
        _call(builder, "PyMem_RawFree", ir.VoidType(), block)
        builder.branch(check)
    builder.position_at_end(end)


def _release(typing_context: Any, part: Any) -> Any:
    """`release(part)` frees the part's arrays early, for a loop that makes many."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_release(builder, values[0])

    return types.void(part), generate


empty: Any = _allocator(is_zeroed=False)
zeros: Any = _allocator(is_zeroed=True)
release: Any = intrinsic(_release)

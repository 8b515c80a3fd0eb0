"""Calling a compiled function by its address, from inside another.

Numba links a function into each of its callers and optimizes it again there, which
for a parallel loop makes five times. A call by address needs it compiled once.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .scratch import emit_release

PART = types.UniTuple(types.int64, 3)


def address_of(dispatcher: Any) -> int:
    """Return the address of a function that numba has compiled for one signature."""
    (compiled,) = dispatcher.overloads.values()
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _emit_call(
    context: Any, builder: Any, address: Any, kinds: list, values: list
) -> Any:
    """Emit a call of a function that returns nothing, and return numba's status."""
    convention = context.call_conv
    kind = convention.get_function_type(types.none, kinds)
    function = builder.inttoptr(address, kind.as_pointer())
    return convention.call_function(builder, function, types.none, kinds, values)[0]


def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    """`call(address, arguments)` calls that function, and tells whether it raised."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[1])
        return _emit_call(context, builder, values[0], [*arguments], unpacked).is_error

    return types.boolean(types.intp, arguments), generate


def _bind(typing_context: Any, address: Any, arguments: Any) -> Any:
    """`bind(address, arguments)` fixes all of a function's arguments but the first.

    It gives the addresses of a function and of a frame on the caller's stack. Calling
    `function(frame, index, n_parts)` then calls the original with `(part, *arguments)`,
    and frees its scratch arrays.
    """
    own_kinds = [types.intp] * 3
    result_kind = types.UniTuple(types.intp, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, integer = context.call_conv, context.get_value_type(types.intp)
        bound = context.make_tuple(builder, types.Tuple(signature.args), values)
        frame = cgutils.alloca_once_value(builder, bound)
        kind = convention.get_function_type(types.none, own_kinds)
        function = cgutils.get_or_insert_function(builder.module, kind, "bound")
        function.linkage = "internal"

        inner = type(builder)(function.append_basic_block())
        own_frame, *place = convention.decode_arguments(inner, own_kinds, function)
        scratch = inner.ptrtoint(cgutils.alloca_once_value(inner, integer(0)), integer)
        part = context.make_tuple(inner, PART, [*place, scratch])
        loaded = inner.load(inner.inttoptr(own_frame, frame.type))
        target, packed = cgutils.unpack_tuple(inner, loaded, 2)
        unpacked = cgutils.unpack_tuple(inner, packed, len(arguments))
        kinds = [PART, *arguments]
        status = _emit_call(context, inner, target, kinds, [part, *unpacked])
        emit_release(inner, part)
        inner.ret(status.code)

        addresses = [builder.ptrtoint(item, integer) for item in (function, frame)]
        return context.make_tuple(builder, result_kind, addresses)

    return result_kind(types.intp, arguments), generate


def caller_of(symbol: str, returned: Any, kinds: tuple) -> Any:
    """Return an intrinsic that calls a compiled function by its symbol.

    Its address changes between processes, so a cached kernel cannot hold that.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(returned, kinds)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        arguments = cgutils.unpack_tuple(builder, values[0])
        status, result = convention.call_function(
            builder, function, returned, kinds, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    def caller(typing_context: Any, *arguments: Any) -> Any:
        return returned(types.StarArgTuple(kinds)), generate

    return intrinsic(caller)


call: Any = intrinsic(_call)
bind: Any = intrinsic(_bind)

"""Matrix products that add up each tile of the result in vector registers.

Numba's own loops would load and store the sums for every term. Each entry here is
summed in the order of its terms, so unlike with BLAS, its rounding does not depend on
the other rows. Arrays are float32, and all but `left` must have contiguous rows.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)
_TILE_HEIGHT = 6
# The side of the squares that are transposed in registers.
SIDE = 16

# The address of a row to add, and its factor for each row of a tile.
_Term = tuple[Any, list[Any]]


class _Array:
    """Emits the addresses of an array's entries."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.shape = cgutils.unpack_tuple(builder, array.shape)
        self.strides = cgutils.unpack_tuple(builder, array.strides)

    def address(self, *indices: Any) -> Any:
        """Return where an entry starts or, given one index too few, a row."""
        offset = _INDEX(0)
        for index, stride in zip(indices, self.strides, strict=False):
            offset = self.builder.add(offset, self.builder.mul(index, stride))
        as_bytes = self.builder.bitcast(self.data, cgutils.voidptr_t)
        return self.builder.bitcast(
            self.builder.gep(as_bytes, [offset]), self.data.type
        )

    def load(self, *indices: Any) -> Any:
        """Return an entry."""
        return self.builder.load(self.address(*indices))


def _unpacked(context: Any, builder: Any, signature: Any, values: Any) -> list:
    """Return an intrinsic's arguments, with each array as an `_Array`."""
    return [
        _Array(context, builder, kind, value)
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def repeated(builder: Any, value: Any, vector: Any) -> Any:
    """Emit a vector that has `value` in every lane."""
    single = builder.insert_element(vector(None), value, _INDEX(0))
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)
    return builder.shuffle_vector(single, single, first_lane)


def _widths(context: Any, with_avx512: int, without: int) -> list[int]:
    """Return tile widths, from the widest whose sums fit in the registers down to 1."""
    has_avx512 = "+avx512f" in context.codegen().magic_tuple()[2]
    widest = with_avx512 if has_avx512 else without
    return [1 << power for power in reversed(range(widest.bit_length()))]


@contextmanager
def _pieces(builder: Any, position: Any, size: int, stop: Any) -> Iterator[Any]:
    """Emit a loop that moves `position` on by `size`, while a whole piece fits."""
    first = builder.load(position)
    count = builder.udiv(builder.sub(stop, first), _INDEX(size))
    end = builder.add(first, builder.mul(count, _INDEX(size)))
    builder.store(end, position)
    with cgutils.for_range_slice(builder, first, end, _INDEX(size)) as (start, _):
        yield start


def _sum_tile(
    builder: Any,
    outputs: list[Any],
    column: Any,
    width: int,
    terms: tuple[Any, Any],
    term: Callable[[Any], _Term],
    first: _Term | None = None,
) -> None:
    """Emit the sum over a range of `terms`, for `width` columns of some rows."""
    vector = ir.VectorType(_FLOAT, width)
    multiply_add = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * 3),
        f"llvm.fmuladd.v{width}f32",
    )

    def columns_of(row: Any) -> Any:
        return builder.bitcast(builder.gep(row, [column]), vector.as_pointer())

    def add(row: Any, factors: list[Any]) -> None:
        values = builder.load(columns_of(row), align=4)
        for total, factor in zip(sums, factors, strict=True):
            operands = repeated(builder, factor, vector), values, builder.load(total)
            builder.store(builder.call(multiply_add, operands), total)

    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in outputs]
    if first is not None:
        add(*first)
    with cgutils.for_range_slice(builder, *terms, _INDEX(1)) as (index, _):
        add(*term(index))
    for row, total in zip(outputs, sums, strict=True):
        builder.store(builder.load(total), columns_of(row), align=4)


def _multiply(typing_context: Any, left: Any, right: Any, out: Any) -> Any:
    """Set `out` to `left @ right`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, out = _unpacked(context, builder, signature, values)
        last_row = builder.sub(out.shape[0], _INDEX(1))
        terms = _INDEX(0), right.shape[0]
        position = cgutils.alloca_once_value(builder, _INDEX(0))
        for width in _widths(context, 64, 16):
            tops = _INDEX(0), out.shape[0], _INDEX(_TILE_HEIGHT)
            with (
                _pieces(builder, position, width, out.shape[1]) as column,
                cgutils.for_range_slice(builder, *tops) as (top, _),
            ):
                # The last tile repeats the last row, and so needs no code of its own.
                rows = [builder.add(top, _INDEX(k)) for k in range(_TILE_HEIGHT)]
                rows = [
                    builder.select(builder.icmp_signed("<", i, last_row), i, last_row)
                    for i in rows
                ]

                def term(k: Any, rows: list = rows) -> _Term:
                    return right.address(k), [left.load(i, k) for i in rows]

                outputs = [out.address(i) for i in rows]
                _sum_tile(builder, outputs, column, width, terms, term)

    return types.void(left, right, out), generate


def _combine(
    typing_context: Any,
    out: Any,
    i: Any,
    scale: Any,
    base: Any,
    factors: Any,
    rows: Any,
    js: Any,
    start: Any,
    stop: Any,
) -> Any:
    """Set `out[i]` to `scale * base[i]` plus the sum of `factors[p] * rows[js[p]]`.

    p runs from `start` up to `stop`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = _unpacked(context, builder, signature, values)
        out, i, scale, base, factors, rows, js, start, stop = arguments

        def term(p: Any) -> _Term:
            return rows.address(builder.sext(js.load(p), _INDEX)), [factors.load(p)]

        outputs, first = [out.address(i)], (base.address(i), [scale])
        position = cgutils.alloca_once_value(builder, _INDEX(0))
        for width in _widths(context, 128, 64):
            with _pieces(builder, position, width, out.shape[1]) as column:
                _sum_tile(builder, outputs, column, width, (start, stop), term, first)

    index, number = types.int64, types.float32
    kinds = out, index, number, base, factors, rows, js, index, index
    return types.void(*kinds), generate


def _transpose(
    typing_context: Any, matrix: Any, rows: Any, start: Any, k: Any, out: Any
) -> Any:
    """Set the square at `out[k, start]` to `matrix[rows[start:], k:].T`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        matrix, rows, start, k, out = _unpacked(context, builder, signature, values)
        pointer = ir.VectorType(_FLOAT, SIDE).as_pointer()
        lines = []
        for offset in range(SIDE):
            row = builder.sext(rows.load(builder.add(start, _INDEX(offset))), _INDEX)
            address = builder.bitcast(matrix.address(row, k), pointer)
            lines.append(builder.load(address, align=4))
        # Interleaving the two halves of a matrix, log2(SIDE) times, transposes it.
        half, lanes = SIDE // 2, ir.VectorType(ir.IntType(32), SIDE)
        first = [lane // 2 + lane % 2 * SIDE for lane in range(SIDE)]
        masks = lanes(first), lanes([lane + half for lane in first])
        for _ in range(half.bit_length()):
            pairs = zip(lines[:half], lines[half:], strict=True)
            lines = [builder.shuffle_vector(*pair, m) for pair in pairs for m in masks]
        for offset, line in enumerate(lines):
            address = out.address(builder.add(k, _INDEX(offset)), start)
            builder.store(line, builder.bitcast(address, pointer), align=4)

    return types.void(matrix, rows, types.int64, types.int64, out), generate


multiply_tiles: Any = intrinsic(_multiply)
combine: Any = intrinsic(_combine)
transpose_square: Any = intrinsic(_transpose)

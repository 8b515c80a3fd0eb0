"""Sparse and dense matrix products on blocks that don't depend on the thread count."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .batches import Batch
from .elementary import ZERO, block_count
from .jit import (
    Float,
    Indices,
    Int,
    Matrix,
    OutMatrix,
    Part,
    Vector,
    helper,
    parallel_kernel,
    share,
)
from .prefetch import prefetch_row
from .threads import thread_count

BLOCK_ROWS = 64
# Long products are cut into calls of this many rows, so that Ctrl-C gets through.
ROWS_PER_CALL = 2**15
_DENSE_ENTRIES_PER_CALL = 2**17
_CACHE_LINE_BYTES = 64
_MAX_UNALIGNED_BYTES = 2**20
# Short rows of a matrix too large for the cache arrive sooner if asked for ahead.
_MAX_CACHED_BYTES = 2**23
_MAX_PREFETCHED_WIDTH = 64
_MAX_PREFETCHED_ROWS = 64


@helper
def add_scaled(out: np.ndarray, i: int, scale: float, rows: np.ndarray, j: int) -> None:
    """Add `scale * rows[j]` to `out[i]`."""
    for k in range(out.shape[1]):
        out[i, k] += scale * rows[j, k]


@helper
def add_four(
    out: np.ndarray, i: int, scales: tuple, rows: np.ndarray, js: tuple
) -> None:
    """Add four scaled rows to `out[i]` in one sweep, so that their loads overlap."""
    (a, b, c, d), (p, q, r, s) = scales, js
    for k in range(out.shape[1]):
        out[i, k] += a * rows[p, k] + b * rows[q, k] + c * rows[r, k] + d * rows[s, k]


@helper
def add_combination(  # type: ignore[no-untyped-def]
    out, i, scales, rows, js, start, stop
) -> None:
    """Add `scales[p] * rows[js[p]]` to `out[i]`, for p from `start` up to `stop`."""
    rest = stop - (stop - start) % 4
    for p in range(start, rest, 4):
        four = scales[p], scales[p + 1], scales[p + 2], scales[p + 3]
        add_four(out, i, four, rows, (js[p], js[p + 1], js[p + 2], js[p + 3]))
    for p in range(rest, stop):
        add_scaled(out, i, scales[p], rows, js[p])


@helper
def row_dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    """Return `left[i] @ right[j]`."""
    total = ZERO
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total  # type: ignore[return-value]


@helper
def row_dots(left, i, rows, js, start, stop, out) -> None:  # type: ignore[no-untyped-def]
    """Set `out[p]` to `left[i] @ rows[js[p]]`, for p from `start` up to `stop`."""
    rest = stop - (stop - start) % 4
    for p in range(start, rest, 4):  # four at once, so that their loads overlap
        q, r, s, t = js[p], js[p + 1], js[p + 2], js[p + 3]
        a = b = c = d = ZERO
        for k in range(left.shape[1]):
            a, b = a + left[i, k] * rows[q, k], b + left[i, k] * rows[r, k]
            c, d = c + left[i, k] * rows[s, k], d + left[i, k] * rows[t, k]
        out[p], out[p + 1], out[p + 2], out[p + 3] = a, b, c, d
    for p in range(rest, stop):
        out[p] = row_dot(left, i, rows, js[p])


@helper
def _first_row(indptr: np.ndarray, part: Any, n_parts: int) -> int:
    """Return where a part starts, if all have about as many entries plus rows."""
    low, high = 0, len(indptr) - 1
    target = (np.int64(indptr[-1] - indptr[0]) + high) * part // n_parts + indptr[0]
    while low < high:
        middle = (low + high) >> 1
        if indptr[middle] + middle < target:
            low = middle + 1
        else:
            high = middle
    return low


@parallel_kernel
def _add_sparse_product(
    part: Part,
    n_parts: Int,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    dense: Matrix,
    out: OutMatrix,
) -> None:
    is_large = 4 * dense.size > _MAX_CACHED_BYTES
    prefetches = is_large and dense.shape[1] <= _MAX_PREFETCHED_WIDTH
    for piece in share(part, n_parts):
        start = _first_row(indptr, piece, n_parts)
        stop = _first_row(indptr, piece + 1, n_parts)
        for i in range(start, stop):
            if prefetches and i + 1 < stop:
                following = indptr[i + 1]
                end = min(following + _MAX_PREFETCHED_ROWS, indptr[i + 2])
                for p in range(following, end):
                    prefetch_row(dense, indices[p])
            add_combination(out, i, data, dense, indices, indptr[i], indptr[i + 1])


def aligned_zeros(n_rows: int, width: int) -> np.ndarray:
    """Return a matrix that starts on a cache line, so that its rows span fewer."""
    size = n_rows * width
    if 4 * size <= _MAX_UNALIGNED_BYTES:
        return np.zeros((n_rows, width), np.float32)
    padded = np.zeros(size + _CACHE_LINE_BYTES // 4, np.float32)
    start = -padded.ctypes.data % _CACHE_LINE_BYTES // 4
    return padded[start : start + size].reshape(n_rows, width)


def sparse_product(
    matrix: sp.csr_array, dense: np.ndarray, add_to: np.ndarray | None = None
) -> np.ndarray:
    """Return `matrix @ dense`, added in place to `add_to` if that is given."""
    n_rows, n_columns = matrix.shape
    out = aligned_zeros(n_rows, dense.shape[1]) if add_to is None else add_to
    if n_columns != len(dense) or out.shape != (n_rows, dense.shape[1]):
        raise ValueError(f"Cannot multiply {matrix.shape} by {dense.shape}.")
    for start in range(0, n_rows, ROWS_PER_CALL):
        stop = min(start + ROWS_PER_CALL, n_rows)
        arrays = matrix.indptr[start : stop + 1], matrix.indices, matrix.data
        _add_sparse_product(thread_count(), *arrays, dense, out[start:stop])
    return out


def transposed(batch: Batch) -> sp.csr_array:
    """Return `batch.T` by rows, as `sparse_product` needs it."""
    return sp.csc_array(batch[2::-1], batch.shape[::-1]).tocsr()


def row_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right`; unlike with BLAS, no row's rounding depends on others."""
    # Read as full sparse rows, it needs no kernel of its own to be compiled.
    n_rows, width = left.shape
    height = max(min(n_rows, _DENSE_ENTRIES_PER_CALL // width), 1)
    indptr = np.arange(height + 1, dtype=np.int32) * np.int32(width)
    indices = np.tile(np.arange(width, dtype=np.int32), height)
    out = aligned_zeros(n_rows, right.shape[1])
    for start in range(0, n_rows, height):
        part = left[start : start + height]
        rows = Batch(indptr, indices, part.ravel(), part.shape)
        sparse_product(rows, right, add_to=out[start : start + height])
    return out


@helper
def _transposed_tile(
    left: np.ndarray, right: np.ndarray, scale: float, start: Any, out: np.ndarray
) -> None:
    width = min(BLOCK_ROWS, left.shape[1] - start)
    part = np.empty((len(left), width), np.float32)
    for i in range(len(left)):
        source = left[i, start:]
        for j in range(width):
            part[i, j] = scale * source[j]
    np.dot(part.T, right, out[start : start + width])


@parallel_kernel
def _transposed_product(
    part: Part, left: Matrix, right: Matrix, scale: Float, out: OutMatrix
) -> None:
    n_columns = left.shape[1]
    n_tiles, n_parts = block_count(n_columns, BLOCK_ROWS), len(out) // max(n_columns, 1)
    height = len(left) if n_parts == 1 else BLOCK_ROWS
    for task in share(part, n_parts * n_tiles):
        piece, tile = task // n_tiles, task % n_tiles
        start, stop = piece * height, (piece + 1) * height
        _transposed_tile(
            left[start:stop], right[start:stop], scale, tile * BLOCK_ROWS,
            out[piece * n_columns :],
        )  # fmt: skip


def transposed_product(
    left: np.ndarray, right: np.ndarray, scale: float = 1, by_block: bool = False
) -> np.ndarray:
    """Return `scale * left.T @ right`, or that of each block of rows, stacked."""
    n_parts = -(-len(left) // BLOCK_ROWS) if by_block else 1
    out = np.empty((n_parts * left.shape[1], right.shape[1]), np.float32)
    _transposed_product(left, right, scale, out)
    return out

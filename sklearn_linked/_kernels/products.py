"""Sparse and dense matrix products on blocks that don't depend on the thread count."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import spotrf, strtri

from .._utils.chunks import chunks
from .batches import Batch
from .elementary import block_count
from .jit import (
    Float,
    Indices,
    Int,
    Matrix,
    OutMatrix,
    OutStridedMatrix,
    Part,
    StridedMatrix,
    Vector,
    helper,
    parallel_kernel,
    share,
    subroutine,
)
from .prefetch import FLOATS_PER_LINE, prefetch_row
from .tiles import combine, multiply_tiles

BLOCK_ROWS = 64
# Long products are cut into calls of this many rows, so that Ctrl-C gets through.
ROWS_PER_CALL = 2**15
_ROWS_PER_TASK = 24
_STRIP_WIDTH = 192
_ENTRIES_PER_GRAM_PIECE = 2**17
_MAX_UNALIGNED_BYTES = 2**16
# The rows of a matrix too large for the cache arrive sooner if asked for ahead.
_MAX_CACHED_BYTES = 2**23
_ENTRIES_AHEAD = 64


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
def _sparse_product(
    part: Part,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    dense: StridedMatrix,
    scale: Float,
    base: StridedMatrix,
    out: OutStridedMatrix,
) -> None:
    ahead = _ENTRIES_AHEAD if 4 * dense.size > _MAX_CACHED_BYTES else 0
    piece, n_parts, _ = part
    stop = _first_row(indptr, piece + 1, n_parts)
    for i in range(_first_row(indptr, piece, n_parts), stop):
        end = min(indptr[i + 1], indptr[i] + ahead) + ahead
        for p in range(indptr[i] + ahead, min(end, indptr[stop])):
            prefetch_row(dense, indices[p])
        combine(out, i, scale, base, data, dense, indices, indptr[i], indptr[i + 1])


def aligned_empty(n_rows: int, width: int) -> np.ndarray:
    """Return a matrix that starts on a cache line, so that its rows span fewer."""
    size = n_rows * width
    if 4 * size <= _MAX_UNALIGNED_BYTES:
        return np.empty((n_rows, width), np.float32)
    padded = np.empty(size + FLOATS_PER_LINE, np.float32)
    start = -(padded.ctypes.data // 4) % FLOATS_PER_LINE
    return padded[start : start + size].reshape(n_rows, width)


def sparse_product(
    matrix: sp.csr_array,
    dense: np.ndarray,
    add_to: np.ndarray | None = None,
    *,
    scale: float = 1,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return `scale * add_to + matrix @ dense`, in `out` or else in `add_to`."""
    shape = n_rows, width = matrix.shape[0], dense.shape[1]
    if out is None:
        out = aligned_empty(*shape) if add_to is None else add_to
    if add_to is None:  # one row of zeros, repeated
        add_to = np.ndarray(shape, np.float32, bytes(4 * width), strides=(0, 4))
    if matrix.shape[1] != len(dense) or not out.shape == add_to.shape == shape:
        raise ValueError(f"Cannot multiply {matrix.shape} by {dense.shape}.")
    if not all(array[:1].flags.c_contiguous for array in (dense, add_to, out)):
        raise ValueError("A sparse product needs dense arrays with contiguous rows.")
    for rows in chunks(n_rows, ROWS_PER_CALL):
        arrays = matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data
        _sparse_product(*arrays, dense, scale, add_to[rows], out[rows])
    return out


def transposed(batch: Batch) -> sp.csr_array:
    """Return `batch.T` by rows, as `sparse_product` needs it."""
    return sp.csc_array(batch[2::-1], batch.shape[::-1]).tocsr()


@subroutine
def multiply(left: StridedMatrix, right: StridedMatrix, out: OutStridedMatrix) -> None:
    """Set `out` to `left @ right`. Both `right` and `out` need contiguous rows.

    Rows of `left` and columns of `right` beyond the shape of `out` are ignored.
    """
    multiply_tiles(left, right, out)


@parallel_kernel
def _dense_product(
    part: Part, left: StridedMatrix, right: Matrix, depth: Int, out: OutMatrix
) -> None:
    """Multiply `depth` columns of `left` at a time, and stack the products in `out`."""
    n_tiles = block_count(len(left), _ROWS_PER_TASK)
    for task in share(part, n_tiles * (len(out) // len(left))):
        piece, top = task // n_tiles, task % n_tiles * _ROWS_PER_TASK
        first, last = piece * depth, (piece + 1) * depth
        rows = left[top : top + _ROWS_PER_TASK, first:last]
        top += piece * len(left)
        multiply(rows, right[first:last], out[top : top + len(rows)])


def dense_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right`; unlike with BLAS, no row's rounding depends on others."""
    if left.shape[1] != len(right):
        raise ValueError(f"Cannot multiply {left.shape} by {right.shape}.")
    out, right = aligned_empty(len(left), right.shape[1]), np.ascontiguousarray(right)
    for rows in chunks(len(left), ROWS_PER_CALL):
        _dense_product(left[rows], right, len(right), out[rows])
    return out


def gram_matrix(rows: np.ndarray) -> np.ndarray:
    """Return `rows.T @ rows` in float64, summed over pieces that fit in the cache."""
    total = np.zeros((rows.shape[1],) * 2)
    for part in chunks(len(rows), _ENTRIES_PER_GRAM_PIECE // (len(total) + 1) + 1):
        total += dense_product(rows[part].T, rows[part])
    return total


def block_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left.T @ right` for each block of their rows, stacked."""
    n_blocks = -(-len(left) // BLOCK_ROWS)
    out = aligned_empty(n_blocks * left.shape[1], right.shape[1])
    if out.size:
        _dense_product(left.T, right, BLOCK_ROWS, out)
    return out


def invert_in_place(matrix: np.ndarray) -> None:
    """Invert a well-conditioned, positive definite matrix, given its lower triangle.

    It works by Schur complements, as LAPACK's rounding would depend on its threads.
    """
    if len(matrix) <= BLOCK_ROWS:
        factor, status = spotrf(matrix, lower=True)
        if status:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        root = strtri(factor, lower=True)[0]  # cannot fail: the diagonal is positive
        matrix[:] = root.T @ root
        return
    half = len(matrix) // 2
    first, second = matrix[:half, :half], matrix[half:, half:]
    cross = matrix[half:, :half]
    invert_in_place(first)
    solved = dense_product(cross, first)
    _subtract_symmetric(second, solved, cross.T)
    invert_in_place(second)
    np.negative(dense_product(second, solved), out=cross)
    _subtract_symmetric(first, solved.T, cross)
    matrix[:half, half:] = cross.T


def _subtract_symmetric(
    matrix: np.ndarray, left: np.ndarray, right: np.ndarray
) -> None:
    """Subtract a product that is symmetric, and so need be computed only by half."""
    for strip in chunks(len(matrix), _STRIP_WIDTH):
        top, stop = strip.start, strip.stop
        matrix[top:, strip] -= dense_product(left[top:], right[:, strip])
        matrix[strip, stop:] = matrix[stop:, strip].T

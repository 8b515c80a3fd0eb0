"""Operations on a few rows of dense matrices, for use inside kernels."""

import numpy as np

from .elementary import ZERO
from .jit import (
    Indices,
    Int,
    Matrix,
    OutMatrix,
    OutVector,
    helper,
    subroutine,
)
from .prefetch import AHEAD, FLOATS_PER_LINE, prefetch_row
from .tiles import SIDE, transpose_square

# Spare columns for `take_as_columns`. At a width of a power of two, the rows' starts
# would all compete for a few cache lines.
PADDING = FLOATS_PER_LINE


@helper
def add_scaled(out: np.ndarray, i: int, scale: float, rows: np.ndarray, j: int) -> None:
    """Add `scale * rows[j]` to `out[i]`."""
    for k in range(out.shape[1]):
        out[i, k] += scale * rows[j, k]


@helper
def row_dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    """Return `left[i] @ right[j]`."""
    total = ZERO
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total  # type: ignore[return-value]


@subroutine
def row_dots(
    left: Matrix,
    i: Int,
    rows: Matrix,
    js: Indices,
    start: Int,
    stop: Int,
    out: OutVector,
) -> None:
    """Set `out[p]` to `left[i] @ rows[js[p]]`, for p from `start` up to `stop`."""
    rest = stop - (stop - start) % 4
    for p in range(start, rest, 4):  # four at once, so that their loads overlap
        for coming in range(p + AHEAD, min(p + AHEAD + 4, len(js))):
            prefetch_row(rows, js[coming])
        q, r, s, t = js[p], js[p + 1], js[p + 2], js[p + 3]
        a = b = c = d = ZERO
        for k in range(left.shape[1]):
            a, b = a + left[i, k] * rows[q, k], b + left[i, k] * rows[r, k]
            c, d = c + left[i, k] * rows[s, k], d + left[i, k] * rows[t, k]
        out[p], out[p + 1], out[p + 2], out[p + 3] = a, b, c, d
    for p in range(rest, stop):
        out[p] = row_dot(left, i, rows, js[p])


@subroutine
def take_rows(matrix: Matrix, rows: Indices, out: OutMatrix) -> None:
    """Write `matrix[rows]` into the first rows of `out`."""
    for slot in range(len(rows)):
        prefetch_row(matrix, rows[min(slot + AHEAD, len(rows) - 1)])
        row = np.uint32(rows[slot])
        for k in range(matrix.shape[1]):
            out[slot, k] = matrix[row, k]


@subroutine
def take_as_columns(matrix: Matrix, rows: Indices, out: OutMatrix) -> None:
    """Write `matrix[rows].T` into the first columns of `out`."""
    n_rows, width = len(rows) // SIDE * SIDE, matrix.shape[1] // SIDE * SIDE
    for start in range(0, n_rows, SIDE):
        for k in range(0, width, SIDE):
            transpose_square(matrix, rows, start, k, out)
    for slot in range(len(rows)):  # what no whole square covers
        for k in range(width if slot < n_rows else 0, matrix.shape[1]):
            out[k, slot] = matrix[np.uint32(rows[slot]), k]

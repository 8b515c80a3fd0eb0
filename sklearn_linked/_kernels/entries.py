"""Single passes over a sparse matrix's entries, which take NumPy several copies."""

import numpy as np

from .jit import DoubleVector, Indices, OutDoubleMatrix, OutVector, Vector, kernel


@kernel
def add_column_sums(indices: Indices, data: Vector, sums: OutDoubleMatrix) -> None:
    """Add to each column's row of `sums`, as `ColumnStatistics` lists them."""
    for p in range(len(data)):
        column, value = np.uint32(indices[p]), np.float64(data[p])
        sums[column, 0] += 1
        sums[column, 1] += value
        sums[column, 2] += value * value
        sums[column, 3] += value < 0
        sums[column, 4] += value != np.floor(value)


@kernel
def add_magnitudes(
    indptr: Indices, indices: Indices, data: Vector, totals: OutDoubleMatrix
) -> None:
    """Add each entry's magnitude to `totals[0, row]` and to `totals[1, column]`."""
    for i in range(len(indptr) - 1):
        total = 0.0
        for p in range(np.uint32(indptr[i]), np.uint32(indptr[i + 1])):
            total += abs(data[p])
            totals[1, np.uint32(indices[p])] += abs(data[p])
        totals[0, i] += total


@kernel
def scale_entries(
    indptr: Indices,
    indices: Indices,
    data: Vector,
    row_scales: DoubleVector,
    column_scales: DoubleVector,
    out: OutVector,
) -> None:
    """Write each entry times its row's scale, and its column's if there are any."""
    for i in range(len(indptr) - 1):
        for p in range(np.uint32(indptr[i]), np.uint32(indptr[i + 1])):
            value = row_scales[i] * data[p]
            if len(column_scales):
                value *= column_scales[np.uint32(indices[p])]
            out[p] = value

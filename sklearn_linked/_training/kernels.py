"""The kernels that turn rows of attributes into visible units."""

import numpy as np

from .._kernels.jit import (
    Bool,
    Double,
    Flags,
    Indices,
    OutIndices,
    OutVector,
    Vector,
    helper,
    kernel,
    prange,
)
from .._kernels.prefetch import AHEAD, prefetch_range

# Values are cut here, so that no input can overflow float32.
_LARGEST_VALUE = 1e4


@helper
def _scale_terms(values: np.ndarray, is_term: np.ndarray, term_total: float) -> float:
    """Scale a row's terms to their total in place, and return that."""
    mass = squares = 0.0
    for p in range(len(values)):
        term = values[p] * is_term[p]
        mass, squares = mass + term, squares + term * term
    if mass <= 0:
        return 0.0
    total = term_total * np.sqrt(np.sqrt(mass * mass / squares))
    for p in range(len(values)):
        values[p] *= total / mass if is_term[p] else 1.0
    return total


@helper
def _encode_row(
    columns: np.ndarray,
    data: np.ndarray,
    is_gaussian: np.ndarray,
    is_binary: bool,
    scale: np.ndarray,
    centered: np.ndarray,
    center: np.ndarray,
    term_total: float,
    gains: np.ndarray,
    out_columns: np.ndarray,
    out_data: np.ndarray,
) -> float:
    values, is_term = np.empty(len(data)), np.empty(len(data), np.bool_)
    for p in range(len(data)):
        column = np.uint32(columns[p])
        values[p] = (np.float64(data[p]) - center[column]) * scale[column]
        is_term[p] = not is_gaussian[column]
    total = 0.0 if is_binary else _scale_terms(values, is_term, term_total)
    if len(gains):
        total = 0.0
        for p in range(len(data)):
            if is_term[p]:
                values[p] *= gains[np.uint32(columns[p])]
                total += values[p]
    largest = 1.0 if is_binary else _LARGEST_VALUE
    for p in range(len(data)):
        out_columns[p] = columns[p]
        out_data[p] = max(min(values[p], largest), -_LARGEST_VALUE)
    # Centered columns that this row leaves at zero are not zero as units.
    place, p = len(data), 0
    for column in centered:
        while p < len(columns) and columns[p] < column:
            p += 1
        if p == len(columns) or columns[p] != column:
            out_columns[place], out_data[place] = (
                column,
                -center[column] * scale[column],
            )
            place += 1
    return total


@kernel
def encoded_starts(
    indptr: Indices, indices: Indices, rows: Indices, centered: Indices, out: OutIndices
) -> None:
    """Write where each row starts, once its centered columns are filled in."""
    for i in range(len(rows)):
        start, stop = indptr[rows[i]], indptr[rows[i] + 1]
        out[i + 1] = out[i] + stop - start
        for column in centered:
            while start < stop and indices[start] < column:
                start += 1
            out[i + 1] += start == stop or indices[start] != column


@kernel
def encode_rows(
    indptr: Indices,
    indices: Indices,
    data: Vector,
    rows: Indices,
    is_gaussian: Flags,
    is_binary: Bool,
    scale: Vector,
    centered: Indices,
    center: Vector,
    term_total: Double,
    gains: Vector,
    out_indptr: Indices,
    out_indices: OutIndices,
    out_data: OutVector,
    out_totals: OutVector,
) -> None:
    """Write these rows as visible units, and each one's multinomial total."""
    for i in prange(len(rows)):
        coming = rows[np.minimum(np.int64(i) + AHEAD, len(rows) - 1)]
        prefetch_range(indices, indptr[coming], indptr[coming + 1])
        prefetch_range(data, indptr[coming], indptr[coming + 1])
        start, stop, place = indptr[rows[i]], indptr[rows[i] + 1], out_indptr[i]
        out_totals[i] = _encode_row(
            indices[start:stop], data[start:stop], is_gaussian, is_binary, scale,
            centered, center, term_total, gains, out_indices[place:], out_data[place:],
        )  # fmt: skip

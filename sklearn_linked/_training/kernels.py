"""The kernels that turn rows of attributes into visible units."""

import numpy as np

from .._kernels import scratch
from .._kernels.jit import (
    Bool,
    Flags,
    Indices,
    OutIndices,
    OutVector,
    Part,
    Vector,
    helper,
    kernel,
    parallel_kernel,
    share,
)
from .._kernels.prefetch import AHEAD, prefetch_range

# Values are cut here, so that no input can overflow float32.
_MAX_VALUE = 1e4


@helper
def _side_of(columns, sides) -> int:  # type: ignore[no-untyped-def]
    """Return the node set that a row's columns belong to, or -1."""
    for p in range(len(columns) if len(sides) else 0):
        if sides[columns[p]] >= 0:
            return sides[columns[p]]
    return -1


@helper
def _describes(column, sides, side) -> bool:  # type: ignore[no-untyped-def]
    return len(sides) == 0 or sides[column] < 0 or sides[column] == side


@kernel
def encoded_starts(
    indptr: Indices,
    indices: Indices,
    rows: Indices,
    centered: Indices,
    sides: Indices,
    out: OutIndices,
) -> None:
    """Write where each row starts, once its centered columns are filled in."""
    for i in range(len(rows)):
        start, stop = indptr[rows[i]], indptr[rows[i] + 1]
        out[i + 1] = out[i] + stop - start
        side = _side_of(indices[start:stop], sides)
        for column in centered:
            while start < stop and indices[start] < column:
                start += 1
            is_zero = start == stop or indices[start] != column
            out[i + 1] += is_zero and _describes(column, sides, side)


@parallel_kernel
def encode_rows(
    part: Part,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    rows: Indices,
    is_gaussian: Flags,
    is_binary: Bool,
    scale: Vector,
    centered: Indices,
    center: Vector,
    sides: Indices,
    term_totals: Vector,
    out_indptr: Indices,
    out_indices: OutIndices,
    out_data: OutVector,
    out_totals: OutVector,
) -> None:
    """Write these rows as visible units, and each one's multinomial total.

    `term_totals` is for a row of one term: of no node set, of the first, of the second.
    """
    largest = 1.0 if is_binary else _MAX_VALUE
    scaled = scratch.empty(part, len(out_data), np.float64)
    is_term = scratch.empty(part, len(out_data), np.uint8)
    for i in share(part, len(rows)):
        coming = rows[np.minimum(i + AHEAD, len(rows) - 1)]
        prefetch_range(indices, indptr[coming], indptr[coming + 1])
        prefetch_range(data, indptr[coming], indptr[coming + 1])
        start, stop = indptr[rows[i]], indptr[rows[i] + 1]
        columns, values = indices[start:stop], data[start:stop]
        out_columns, units = out_indices[out_indptr[i] :], out_data[out_indptr[i] :]
        for p in range(len(values)):  # lookups come first, so that the rest vectorizes
            column = np.uint32(columns[p])
            scaled[p] = (np.float64(values[p]) - center[column]) * scale[column]
            is_term[p] = not is_gaussian[column]
        mass = squares = 0.0
        for p in range(len(values)):
            term = scaled[p] if is_term[p] else 0.0
            mass += term
            squares += term * term
        total, term_factor, side = 0.0, 1.0, _side_of(columns, sides)
        if mass > 0 and not is_binary:
            total = term_totals[side + 1] * np.sqrt(np.sqrt(mass * mass / squares))
            term_factor = total / mass
        out_totals[i] = total

        for p in range(len(values)):
            value = scaled[p] * (term_factor if is_term[p] else 1.0)
            out_columns[p] = columns[p]
            units[p] = max(min(value, largest), -_MAX_VALUE)

        # Centered columns that this row leaves at zero are not zero as units.
        place, p = len(values), 0
        for missing in centered:
            while p < len(columns) and columns[p] < missing:
                p += 1
            is_zero = p == len(columns) or columns[p] != missing
            if is_zero and _describes(missing, sides, side):
                out_columns[place] = missing
                units[place] = -center[missing] * scale[missing]
                place += 1

"""Smoothing any array over any graph, and random steps along its links.

`links` is any canonical matrix. `Links.matrix(direction, link_type)` picks which
neighbors count: with "out", row i averages over the nodes that i links to. A negative
weight counts by its magnitude and flips its neighbor's values.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._kernels.entries import add_magnitudes, scale_entries
from .._kernels.products import aligned_empty, sparse_product
from .._utils.chunks import chunks
from .._utils.sparse import (
    kernel_arrays,
    strengths,
    wrap_csr,
)

Normalization = Literal["row", "symmetric"]
# Dense float32 rows take the parallel kernel; sparse values stay sparse.
Values: TypeAlias = np.ndarray | sp.csr_array

# A larger array is smoothed a few columns at a time, to bound the temporary copies.
_MAX_SMOOTHED_ENTRIES = 2**26


def normalized(
    links: sp.csr_array, normalization: Normalization = "row"
) -> sp.csr_array:
    """Return the matrix of one hop; `links` need not be square.

    "row" divides by each row's total magnitude. "symmetric" divides by the roots of
    the row's and the column's.
    """
    if normalization == "row":
        return scaled(links, _inverse(strengths(links)))
    return scaled(links, *(np.sqrt(_inverse(totals)) for totals in marginals(links)))


def marginals(links: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the total magnitude of each row, and of each column."""
    totals = np.zeros((2, max(links.shape)))
    add_magnitudes(*kernel_arrays(links), totals)
    return totals[0, : links.shape[0]], totals[1, : links.shape[1]]


def _inverse(totals: np.ndarray) -> np.ndarray:
    return 1 / np.where(totals > 0, totals, np.inf)


def scaled(
    links: sp.csr_array, row_scales: np.ndarray, column_scales: np.ndarray | None = None
) -> sp.csr_array:
    """Return `links` with each row, and optionally each column, times its scale."""
    by_row = np.ascontiguousarray(row_scales, float)
    by_column = np.ascontiguousarray(
        [] if column_scales is None else column_scales, float
    )
    if len(by_row) != links.shape[0] or len(by_column) not in (0, links.shape[1]):
        raise ValueError(f"The scales do not fit a matrix of shape {links.shape}.")
    data = np.empty(len(links.data), np.float32)
    scale_entries(*kernel_arrays(links), by_row, by_column, data)
    return wrap_csr(data, links.indices, links.indptr, links.shape)


def neighbor_mean(values: Values, links: sp.csr_array) -> Values:
    """Return, for each row of `links`, its neighbors' weighted mean, or 0 if none."""
    return neighbor_sum(values, normalized(links))


def neighbor_sum(
    values: Values, links: sp.csr_array, add_to: Values | None = None
) -> Values:
    """Return `add_to + links @ values`, which may overwrite `add_to`."""
    if isinstance(values, np.ndarray) and values.dtype == "f4" and values.ndim == 2:
        return sparse_product(links, np.ascontiguousarray(values), add_to)
    return links @ values if add_to is None else add_to + links @ values


def smooth(
    values: np.ndarray,
    links: sp.csr_array,
    hop_weights: Sequence[float],
    *,
    own_weight: float = 1.0,
) -> np.ndarray:
    """Return `own_weight * values + sum(hop_weights[k - 1] * P**k @ values)`.

    P is `normalized(links, "symmetric")`.
    """
    hop = normalized(links, "symmetric")
    farthest, *nearer = map(float, reversed([own_weight, *hop_weights]))
    smoothed = aligned_empty(*values.shape)
    width = max(_MAX_SMOOTHED_ENTRIES // max(len(values), 1) // 32, 1) * 32
    buffer = aligned_empty(*values[:, :width].shape)
    for columns in chunks(values.shape[1], width):
        own, result = values[:, columns], smoothed[:, columns]
        # Two arrays take turns, in the order that leaves the last sum in the result.
        total, spare = result, buffer[:, : own.shape[1]]
        if len(nearer) % 2:
            total, spare = spare, total
        np.multiply(own, farthest, out=total)
        for weight in nearer:  # Horner's rule
            sparse_product(hop, total, own, scale=weight, out=spare)
            total, spare = spare, total
    return smoothed


def walk(
    links: sp.csr_array,
    rows: np.ndarray,
    rng: np.random.Generator,
    *,
    by_weight: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a random neighbor of each row, and the weight of their link.

    A node without links gets itself, at weight 0.
    """
    start = links.indptr[rows]
    degree = links.indptr[rows + 1] - start
    draws = rng.random(len(rows))
    if by_weight and np.ptp(np.abs(links.data)) > 0:
        # Each linked row's shares add up to 1, so they fill one unit of this line.
        line = np.cumsum(np.append(0, np.abs(normalized(links).data)), dtype=float)
        places = np.searchsorted(line, line[start] + draws, side="right") - 1
        places = places.clip(start, start + np.maximum(degree - 1, 0))
    else:
        places = start + (draws * degree).astype(np.int32)
    places = np.minimum(places, links.nnz - 1)
    return (
        np.where(degree > 0, links.indices[places], rows),
        np.where(degree > 0, links.data[places], np.float32(0)),
    )

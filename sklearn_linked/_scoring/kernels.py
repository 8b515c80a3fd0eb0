"""Kernels for dot products of factors, and for each row's top k scores."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._kernels import scratch
from .._kernels.elementary import block_count
from .._kernels.heap import contains, is_worse, replace_worst, sort_best_first
from .._kernels.jit import (
    IndexMatrix,
    Indices,
    Int,
    Matrix,
    OutIndexMatrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Part,
    Vector,
    helper,
    parallel_kernel,
    share,
)
from .._kernels.largest import BITS_PER_MASK, lowest_bit, mask_at_least
from .._kernels.prefetch import AHEAD, prefetch_row
from .._kernels.products import multiply
from .._kernels.rows import PADDING, row_dot, row_dots, take_as_columns, take_rows
from .._utils.sparse import empty_csr, kernel_arrays

# A tile of scores and the factors behind it fit in a core's second-level cache.
TILE_ROWS = 256
TILE_COLUMNS = 256


@parallel_kernel
def factor_pairs(
    part: Part,
    left: Matrix,
    right: Matrix,
    row_bias: Vector,
    column_bias: Vector,
    sources: Indices,
    targets: Indices,
    out: OutVector,
) -> None:
    """Write the score from each source to its target."""
    for pair in share(part, len(sources)):
        coming = np.minimum(pair + AHEAD, len(targets) - 1)
        prefetch_row(right, targets[coming])
        i, j = sources[pair], targets[pair]
        out[pair] = row_dot(left, i, right, j) + column_bias[j] + row_bias[i]


@parallel_kernel
def factor_block(
    part: Part,
    left: Matrix,
    right: Matrix,
    row_bias: Vector,
    column_bias: Vector,
    rows: Indices,
    columns: Indices,
    out: OutMatrix,
) -> None:
    """Write the directed scores of `rows` by `columns`."""
    tall = scratch.empty(part, (len(rows), left.shape[1]), np.float32)
    wide = scratch.empty(part, (left.shape[1], TILE_COLUMNS + PADDING), np.float32)
    biases = scratch.empty(part, TILE_COLUMNS, np.float32)
    take_rows(left, rows, tall)
    for tile in share(part, block_count(len(columns), TILE_COLUMNS)):
        start = tile * TILE_COLUMNS
        nodes = columns[start : start + TILE_COLUMNS]
        for slot in range(len(nodes)):
            biases[slot] = column_bias[nodes[slot]]
        take_as_columns(right, nodes, wide)
        multiply(tall, wide, out[:, start : start + len(nodes)])
        for row in range(len(rows)):
            line, bias = out[row, start : start + len(nodes)], row_bias[rows[row]]
            for slot in range(len(line)):
                line[slot] = line[slot] + biases[slot] + bias


@parallel_kernel
def factor_row(
    part: Part,
    left: Matrix,
    right: Matrix,
    row_bias: Vector,
    column_bias: Vector,
    rows: Indices,
    columns: Indices,
    out: OutMatrix,
) -> None:
    """Like `factor_block` for a single row, where copying tiles would be slower."""
    row, line = rows[0], out[0]
    for tile in share(part, block_count(len(columns), TILE_COLUMNS)):
        start = tile * TILE_COLUMNS
        stop = min(start + TILE_COLUMNS, len(columns))
        row_dots(left, row, right, columns, start, stop, line)
        for slot in range(start, stop):  # type: ignore[call-overload]
            line[slot] = line[slot] + column_bias[columns[slot]] + row_bias[row]


@helper
def _push(
    values: Any, columns: Any, excluded: Any, best_scores: Any, best_nodes: Any
) -> None:
    """Push scored `columns` onto a top-k heap, skipping -1 and the `excluded`."""
    for start in range(0, len(values), BITS_PER_MASK):
        mask = mask_at_least(values, start, best_scores[0])
        while mask:
            slot = start + np.int64(lowest_bit(mask))
            mask &= mask - np.uint64(1)
            node, score = columns[slot], values[slot]
            if (
                is_worse(best_scores[0], best_nodes[0], score, node)
                and node >= 0
                and not contains(excluded, 0, len(excluded), node)
            ):
                replace_worst(best_scores, best_nodes, len(best_scores), score, node)


@parallel_kernel
def factor_top_k(
    part: Part,
    left: Matrix,
    right: Matrix,
    row_bias: Vector,
    column_bias: Vector,
    rows: Indices,
    columns: Indices,
    excluded_indptr: Indices,
    excluded_indices: Indices,
    best_nodes: OutIndexMatrix,
    best_scores: OutMatrix,
) -> None:
    """Find each row's top k of the ascending `columns`, a tile of scores at a time."""
    tall = scratch.empty(part, (TILE_ROWS, left.shape[1]), np.float32)
    wide = scratch.empty(part, (left.shape[1], TILE_COLUMNS + PADDING), np.float32)
    products = scratch.empty(part, (TILE_ROWS, TILE_COLUMNS), np.float32)
    biases = scratch.empty(part, TILE_COLUMNS, np.float32)
    values = scratch.empty(part, TILE_COLUMNS, np.float32)
    for tile in share(part, block_count(len(rows), TILE_ROWS)):
        top = tile * TILE_ROWS
        bottom = min(top + TILE_ROWS, len(rows))
        take_rows(left, rows[top:bottom], tall)
        for start in range(0, len(columns), TILE_COLUMNS):
            nodes = columns[start : start + TILE_COLUMNS]
            for slot in range(len(nodes)):
                biases[slot] = column_bias[nodes[slot]]
            take_as_columns(right, nodes, wide)
            multiply(tall, wide, products[: bottom - top, : len(nodes)])
            for row in range(top, bottom):
                line, bias = products[row - top], row_bias[rows[row]]
                for slot in range(len(nodes)):
                    values[slot] = line[slot] + biases[slot] + bias
                excluded = excluded_indices[
                    excluded_indptr[row] : excluded_indptr[row + 1]
                ]
                scores = values[: len(nodes)]
                _push(scores, nodes, excluded, best_scores[row], best_nodes[row])
        for row in range(top, bottom):
            sort_best_first(best_scores[row], best_nodes[row])


def row_products(
    left: sp.csr_array, right: sp.csr_array, rows: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Return ``left[rows[i]] @ right[others[i]]`` for each i, without copying rows.

    It is fastest where equal `rows` follow each other.
    """
    out = np.empty(len(rows), np.float32)
    matrices = *kernel_arrays(left), *kernel_arrays(right)
    _row_products(*matrices, left.shape[1], rows, others, out)
    return out


@parallel_kernel
def _row_products(
    part: Part,
    left_indptr: Indices,
    left_indices: Indices,
    left_data: Vector,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    n_columns: Int,
    rows: Indices,
    others: Indices,
    out: OutVector,
) -> None:
    dense = scratch.zeros(part, n_columns, np.float32)
    row, start, stop = -1, 0, 0
    for pair in share(part, len(rows)):
        if rows[pair] != row:
            for entry in range(start, stop):
                dense[left_indices[entry]] = 0
            row = rows[pair]
            start, stop = left_indptr[row], left_indptr[row + 1]
            for entry in range(start, stop):
                dense[left_indices[entry]] = left_data[entry]
        total = 0.0
        for entry in range(indptr[others[pair]], indptr[others[pair] + 1]):
            total += data[entry] * dense[indices[entry]]
        out[pair] = total


def rank_listed(
    nodes: np.ndarray,
    scores: np.ndarray,
    best_nodes: np.ndarray,
    best_scores: np.ndarray,
    excluded: sp.csr_array | None = None,
    first_row: int = 0,
) -> None:
    """Merge each row's scored nodes into its ranking, which has the best first.

    If `nodes` has one row, all rows share it. The node -1 and the score -inf are
    skipped, and so are the nodes with an entry in `excluded`, whose rows are counted
    from `first_row`. Ties go to the lower node.
    """
    if excluded is None:
        excluded = empty_csr((len(best_nodes), 1))
    indptr, indices, _ = kernel_arrays(excluded)
    _rank_listed(nodes, scores, indptr[first_row:], indices, best_nodes, best_scores)


@parallel_kernel
def _rank_listed(
    part: Part,
    nodes: IndexMatrix,
    scores: Matrix,
    indptr: Indices,
    indices: Indices,
    best_nodes: OutIndexMatrix,
    best_scores: OutMatrix,
) -> None:
    for row in share(part, len(scores)):
        heap, owners = best_scores[row], best_nodes[row]
        for low in range(len(heap) // 2):  # a reversed ranking is a heap
            high = len(heap) - 1 - low
            heap[low], heap[high] = heap[high], heap[low]
            owners[low], owners[high] = owners[high], owners[low]
        listed = nodes[min(row, len(nodes) - 1)]
        excluded = indices[indptr[row] : indptr[row + 1]]
        _push(scores[row], listed, excluded, heap, owners)
        sort_best_first(heap, owners)


@parallel_kernel
def count_above_and_tied(
    part: Part,
    block: Matrix,
    rows: Indices,
    thresholds: Vector,
    n_above: OutIndices,
    n_tied: OutIndices,
) -> None:
    """Count the scores in each of `rows` above its threshold, and equal to it."""
    for task in share(part, len(rows)):
        values, threshold = block[rows[task]], thresholds[task]
        above = tied = np.int32(0)
        for slot in range(len(values)):
            above = np.int32(above + (values[slot] > threshold))
            tied = np.int32(tied + (values[slot] == threshold))
        n_above[task], n_tied[task] = above, tied

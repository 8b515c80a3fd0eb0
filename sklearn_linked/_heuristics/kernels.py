"""Kernels for the classical scores: weighted counts of short paths.

A path counts for the product of `through` over its inner nodes. Sums run in float64,
so that equal counts stay tied in float32 whatever their order. The walk in `_blend`
sums in float32, and takes up to twice as long for these unpruned counts.
"""

from typing import Any

import numpy as np

from .._kernels import scratch
from .._kernels.elementary import ZERO
from .._kernels.heap import contains, is_worse, replace_worst, sort_best_first
from .._kernels.jit import (
    Flags,
    Indices,
    Int,
    OutIndexMatrix,
    OutMatrix,
    Part,
    Vector,
    helper,
    interleaved,
    parallel_kernel,
)


@helper
def _count_paths(
    indptr: Any,
    indices: Any,
    through: Any,
    length: Any,
    source: Any,
    counts: Any,
    reached: Any,
) -> Any:
    """Count paths into the zeroed `counts[length % 2]`.

    Return how many nodes they reach, which `reached[length % 2]` then lists.
    """
    counts[0, source], reached[0, 0], size = 1.0, source, 1
    for step in range(length):
        old, new = counts[step % 2], counts[1 - step % 2]
        frontier, following = reached[step % 2, :size], reached[1 - step % 2]
        size = 0
        for node in frontier:
            amount = old[node] * through[node] if step else 1.0
            old[node] = 0.0
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                following[size] = neighbor
                size += new[neighbor] == 0.0
                new[neighbor] += amount
    return size


@parallel_kernel
def path_block(
    part: Part,
    indptr: Indices,
    indices: Indices,
    through: Vector,
    length: Int,
    rows: Indices,
    columns: Indices,
    out: OutMatrix,
) -> None:
    """Write the path counts of `rows` by `columns`."""
    counts = scratch.zeros(part, (2, len(through)), np.float64)
    reached = scratch.empty(part, (2, len(through) + 1), np.int32)
    totals, ends = counts[length % 2], reached[length % 2]
    for row in interleaved(part, len(rows)):
        n_ends = _count_paths(
            indptr, indices, through, length, rows[row], counts, reached
        )
        for slot in range(len(columns)):
            out[row, slot] = totals[columns[slot]]
        for node in ends[:n_ends]:
            totals[node] = 0.0


@parallel_kernel
def path_top_k(
    part: Part,
    indptr: Indices,
    indices: Indices,
    through: Vector,
    length: Int,
    rows: Indices,
    columns: Indices,
    is_column: Flags,
    excluded_indptr: Indices,
    excluded_indices: Indices,
    best_nodes: OutIndexMatrix,
    best_scores: OutMatrix,
) -> None:
    """Rank ascending `columns` for each row, at the cost of its neighborhood."""
    k = best_nodes.shape[1]
    counts = scratch.zeros(part, (2, len(through)), np.float64)
    reached = scratch.empty(part, (2, len(through) + 1), np.int32)
    totals, ends = counts[length % 2], reached[length % 2]
    for row in interleaved(part, len(rows)):
        scores, nodes = best_scores[row], best_nodes[row]
        start, stop = excluded_indptr[row], excluded_indptr[row + 1]
        n_ends = _count_paths(
            indptr, indices, through, length, rows[row], counts, reached
        )
        for node in ends[:n_ends]:
            score = np.float32(totals[node])
            if (
                is_column[node]
                and is_worse(scores[0], nodes[0], score, node)
                and not contains(excluded_indices, start, stop, node)
            ):
                replace_worst(scores, nodes, k, score, node)
        for node in columns:  # nodes out of reach fill the list, with no paths
            if nodes[0] >= 0:
                break
            if totals[node] == 0.0 and not contains(
                excluded_indices, start, stop, node
            ):
                replace_worst(scores, nodes, k, ZERO, node)
        for node in ends[:n_ends]:
            totals[node] = 0.0
        sort_best_first(scores, nodes)

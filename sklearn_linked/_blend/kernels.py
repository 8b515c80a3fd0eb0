"""Kernels that turn the frontiers of walks into terms, and add terms up."""

from typing import Any

import numpy as np

from .._kernels import scratch
from .._kernels.elementary import ONE, ZERO, log1p
from .._kernels.heap import contains
from .._kernels.jit import (
    Float,
    IndexMatrix,
    Indices,
    Matrix,
    OutIndexMatrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Part,
    Vector,
    helper,
    interleaved,
    kernel,
    parallel_kernel,
    share,
)
from .._kernels.largest import keep_largest
from .walk import MIN_FACTOR


@helper
def _log_of_one_plus(x: Any) -> Any:
    """Return log(1 + x) for any x >= 0, in a form that vectorizes."""
    bits = np.float32(ONE + x).view(np.int32)
    octaves = np.float32(np.int32(bits >> 23) - np.int32(127))
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    return octaves * np.float32(0.6931471805599453) + log1p(mantissa - ONE)


@parallel_kernel
def append_path(
    part: Part,
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    known_indptr: Indices,
    known_indices: Indices,
    offset: Float,
    row_weights: Vector,
    cold_weight: Float,
    is_cold: Vector,
    out_nodes: OutIndexMatrix,
    out_values: OutMatrix,
    out_counts: OutIndices,
) -> None:
    """Append the weighted log(1 + value / (offset * best)) to another frontier.

    `best` is the row's largest value at a node that is not among its known links.
    """
    for row in share(part, len(counts)):
        start, stop = known_indptr[row], known_indptr[row + 1]
        best = largest = ZERO
        for slot in range(counts[row]):
            value = values[row, slot]
            largest = max(largest, value)
            if value > best and not contains(
                known_indices, start, stop, nodes[row, slot]
            ):
                best = value
        scale = ONE / (offset * max(best, np.float32(1e-3) * largest, MIN_FACTOR))
        first, weight = np.uint32(out_counts[row]), row_weights[row]
        for place in range(np.uint32(counts[row])):
            term = _log_of_one_plus(scale * values[row, place])
            out_nodes[row, first + place] = nodes[row, place]
            out_values[row, first + place] = weight * term
        if cold_weight != ZERO:
            for slot in range(counts[row]):
                if is_cold[nodes[row, slot]]:
                    term = _log_of_one_plus(scale * values[row, slot])
                    out_values[row, first + slot] += cold_weight * term
        out_counts[row] += counts[row]


@parallel_kernel
def add_terms(
    part: Part,
    row_weights: Vector,
    column_weights: Vector,
    row_bias: Vector,
    column_bias: Vector,
    low_pass: Matrix,
    low_pass_weights: Vector,
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    slots: Indices,
    out: OutMatrix,
) -> None:
    """Turn a block of the model's scores into the weighted sum of all terms.

    The model's weight is the sum of its row's and its column's.
    `low_pass` may have no columns. `slots` gives each node's column, or -1.
    """
    for row in share(part, len(out)):
        line, filtered = out[row], low_pass[row]
        bias, weight = row_bias[row], low_pass_weights[row]
        row_weight = row_weights[row]
        for slot in range(len(line)):
            model_weight = row_weight + column_weights[slot]
            line[slot] = line[slot] * model_weight + column_bias[slot]
        # In the loop above, fresh and cached code might add this in different orders.
        for slot in range(len(line)):
            line[slot] += bias
        for slot in range(len(filtered)):
            value = filtered[slot] if filtered[slot] > ZERO else ZERO
            line[slot] += weight * _log_of_one_plus(value)
        for place in range(counts[row]):
            if slots[nodes[row, place]] >= 0:
                line[slots[nodes[row, place]]] += values[row, place]


@parallel_kernel
def best_of_frontier(
    part: Part,
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    priors: Vector,
    popular: Indices,
    excluded_indptr: Indices,
    excluded_indices: Indices,
    out_nodes: OutIndexMatrix,
    out_sums: OutMatrix,
    out_counts: OutIndices,
) -> None:
    """Add up each node's values, and keep the nodes whose sum plus prior is largest.

    The last columns of the output are reserved for the `popular` nodes. Excluded nodes
    are skipped, and unused places keep their -1.
    """
    if part[0] >= len(counts):  # `interleaved` has no row for this thread
        return
    length = out_nodes.shape[1] - len(popular)
    sums = scratch.zeros(part, len(priors), np.float32)
    is_seen = scratch.zeros(part, len(priors), np.uint8)
    reached = scratch.empty(part, nodes.shape[1] + 1, np.int32)
    found = scratch.empty(part, nodes.shape[1], np.float32)
    for row in interleaved(part, len(counts)):
        barred = excluded_indices[excluded_indptr[row] : excluded_indptr[row + 1]]
        for node in barred:
            is_seen[node] = 1
        for place in range(len(popular)):
            if not is_seen[popular[place]]:
                out_nodes[row, length + place] = popular[place]
            is_seen[popular[place]] = 1
        size = np.uint32(0)
        for place in range(counts[row]):
            target = np.uint32(nodes[row, place])
            reached[size] = target
            size = np.uint32(size + (is_seen[target] == 0))
            is_seen[target] = 1
            sums[target] += values[row, place]
        best = np.float32(-np.inf)
        for place in range(size):
            target = np.uint32(reached[place])
            found[place] = sums[target] + priors[target]
            best = max(best, found[place])
        # `keep_largest` needs positive values, so map the scores to [0, 1] in order.
        for place in range(size):
            gap = best - found[place]
            found[place] = ONE / (ONE + gap * gap) if gap < np.inf else ZERO
        out_counts[row] = keep_largest(
            reached, found[:size], out_nodes[row, :length], out_sums[row]
        )
        for place in range(out_nodes.shape[1]):
            if out_nodes[row, place] >= 0:
                out_sums[row, place] = sums[out_nodes[row, place]]
        for place in range(counts[row]):
            sums[np.uint32(nodes[row, place])] = ZERO
            is_seen[np.uint32(nodes[row, place])] = 0
        for node in barred:
            is_seen[node] = 0
        for node in popular:
            is_seen[node] = 0


@kernel
def gather_frontier(
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    indptr: Indices,
    targets: Indices,
    dense: OutVector,
    out: OutVector,
) -> None:
    """Write each row's value at each of its `targets`, into the zeroed `out`.

    `dense` has a zero for each node. It may be empty, and then each pair is searched.
    """
    for row in range(len(counts)):
        if not len(dense):
            for pair in range(indptr[row], indptr[row + 1]):
                for place in range(counts[row]):
                    if nodes[row, place] == targets[pair]:
                        out[pair] = values[row, place]
            continue
        for place in range(counts[row]):
            dense[nodes[row, place]] = values[row, place]
        for pair in range(indptr[row], indptr[row + 1]):
            out[pair] = dense[targets[pair]]
        for place in range(counts[row]):
            dense[nodes[row, place]] = ZERO

"""The sparse walk: multiply a few sparse rows by a matrix, and keep their best."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels import scratch
from .._kernels.elementary import ONE, ZERO
from .._kernels.heap import lower_bound
from .._kernels.jit import (
    Double,
    IndexMatrix,
    Indices,
    Int,
    Matrix,
    OutIndexMatrix,
    OutIndices,
    OutMatrix,
    Part,
    Vector,
    interleaved,
    parallel_kernel,
    share,
)
from .._kernels.largest import keep_largest
from .._kernels.prefetch import AHEAD, prefetch, prefetch_range

# No factor of a path is smaller, so a node that was reached never sums to zero.
MIN_FACTOR = np.float32(1e-12)
# How many of a row's first entries to prefetch; the processor fetches the rest itself.
# Matrices that may be scanned have long rows, and gain from a longer prefetch.
_SHORT_PREFETCH, _LONG_PREFETCH = 32, 112


class Frontier(NamedTuple):
    """The nodes that each row's walk has reached, and their positive values.

    Row i uses the first `counts[i]` places of `nodes` and `values`, in no order.
    """

    nodes: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def at(cls, rows: np.ndarray) -> "Frontier":
        """Return walks that stand at these int32 nodes, with the value 1."""
        ones = np.ones((len(rows), 1), np.float32)
        return cls(rows.reshape(-1, 1), ones, np.ones(len(rows), np.int32))

    @classmethod
    def empty(cls, n_rows: int, width: int) -> "Frontier":
        """Return room for `width` nodes a row, none of which is used."""
        return cls(
            np.empty((n_rows, width), np.int32),
            np.empty((n_rows, width), np.float32),
            np.zeros(n_rows, np.int32),
        )

    def narrowed(self, width: int) -> "Frontier":
        """Return each row's `width` largest values."""
        out = Frontier.empty(len(self.counts), width)
        _narrow(*self, *out)
        return out

    def to_csr(self, n_columns: int) -> sp.csr_array:
        """Return the values as a matrix, whose indices are not sorted."""
        width = self.counts.max(initial=0)
        is_used = np.arange(width, dtype=np.int32) < self.counts[:, None]
        indptr = np.append(0, self.counts.cumsum()).astype(np.int32)
        arrays = self.values[:, :width][is_used], self.nodes[:, :width][is_used], indptr
        return sp.csr_array(arrays, (len(self.counts), n_columns))


class Additions(NamedTuple):
    """More entries for some ascending `rows` of a matrix, and the new nodes' scales."""

    rows: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    source_scales: np.ndarray
    target_scales: np.ndarray


NO_ADDITIONS = Additions(*np.empty((3, 0), np.int32), *np.empty((3, 0), np.float32))


def advance(
    frontier: Frontier,
    matrix: sp.csr_array,
    width: int,
    *,
    source_scales: np.ndarray | None = None,
    target_scales: np.ndarray | None = None,
    power: int = 0,
    min_value: float = 0.0,
    skipped: np.ndarray | None = None,
    additions: Additions = NO_ADDITIONS,
    scan_from: int | None = None,
) -> Frontier:
    """Return ``frontier @ diag(source_scales) @ matrix @ diag(target_scales)``.

    Each row keeps its `width` largest positive values. Unless `power` is 0, a row's
    values are first divided by their largest and raised to it. `skipped` names one node
    to leave out of each row, or -1. Values below `min_value` go no further.

    Near-ties go to the node that was reached first. `scan_from`, the first column with
    an entry, allows a quicker way for rows that follow more links than there are nodes:
    they scan all the totals afterwards, in place of listing the nodes that they reach.
    Their near-ties go to the lower node.
    """
    n_rows = len(frontier.counts)
    if source_scales is None:
        source_scales = np.ones(matrix.shape[0], np.float32)
    if target_scales is None:
        target_scales = np.ones(matrix.shape[1], np.float32)
    if skipped is None:
        skipped = np.full(n_rows, -1, np.int32)
    out = Frontier.empty(n_rows, width)
    _advance(
        *frontier,
        power,
        min_value,
        source_scales,
        *(matrix.indptr, matrix.indices, matrix.data),
        target_scales,
        *additions,
        skipped,
        -1 if scan_from is None else scan_from,
        *out,
    )
    return out


@parallel_kernel
def _narrow(
    part: Part,
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    out_nodes: OutIndexMatrix,
    out_values: OutMatrix,
    out_counts: OutIndices,
) -> None:
    """Keep the largest values of each row, as many as the output has room for."""
    for row in share(part, len(counts)):
        out_counts[row] = keep_largest(
            nodes[row], values[row, : counts[row]], out_nodes[row], out_values[row]
        )


@parallel_kernel
def _advance(
    part: Part,
    nodes: IndexMatrix,
    values: Matrix,
    counts: Indices,
    power: Int,
    min_value: Double,
    source_scales: Vector,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    target_scales: Vector,
    new_rows: Indices,
    new_indptr: Indices,
    new_indices: Indices,
    new_data: Vector,
    new_source_scales: Vector,
    new_target_scales: Vector,
    skipped: Indices,
    scan_from: Int,
    out_nodes: OutIndexMatrix,
    out_values: OutMatrix,
    out_counts: OutIndices,
) -> None:
    """Do the work of `advance`."""
    if part[0] >= len(counts):  # `interleaved` has no row for this thread
        return
    n_fitted_sources, n_fitted_targets = len(source_scales), len(target_scales)
    n_targets = n_fitted_targets + len(new_target_scales)
    may_scan = scan_from >= 0
    n_prefetched = _LONG_PREFETCH if may_scan else _SHORT_PREFETCH
    totals = scratch.zeros(part, n_targets, np.float32)
    reached = scratch.empty(part, n_targets + 1, np.int32)
    found = scratch.empty(part, n_targets, np.float32)
    for row in interleaved(part, len(counts)):
        largest, size, n_links = MIN_FACTOR, np.uint32(0), 0
        for slot in range(counts[row]):
            largest = max(largest, values[row, slot])
            if may_scan and nodes[row, slot] < n_fitted_sources:
                n_links += indptr[nodes[row, slot] + 1] - indptr[nodes[row, slot]]
        scans = n_links > n_targets
        for slot in range(counts[row]):
            if values[row, slot] < min_value:
                continue
            later = nodes[row, min(slot + 2 * AHEAD, counts[row] - 1)]
            prefetch(indptr, later)
            prefetch(source_scales, later)
            sooner = nodes[row, min(slot + AHEAD, counts[row] - 1)]
            first = indptr[min(sooner, n_fitted_sources)]
            prefetch_range(indices, first, first + n_prefetched)
            prefetch_range(data, first, first + n_prefetched)
            node = nodes[row, slot]
            amount = ONE if power else values[row, slot]
            for _ in range(power):
                amount *= values[row, slot] / largest
            if node < n_fitted_sources:
                amount = max(amount * source_scales[node], MIN_FACTOR)
                start, stop = np.uint32(indptr[node]), np.uint32(indptr[node + 1])
                if scans:
                    for entry in range(start, stop):
                        totals[np.uint32(indices[entry])] += amount * data[entry]
                else:
                    for entry in range(start, stop):
                        target = np.uint32(indices[entry])
                        total = totals[target]
                        reached[size] = target
                        size = np.uint32(size + (total == ZERO))
                        # Signed weights may cancel, and zero means "not reached".
                        total += amount * data[entry]
                        totals[target] = total if total != ZERO else -MIN_FACTOR
            else:
                scale = new_source_scales[node - n_fitted_sources]
                amount = max(amount * scale, MIN_FACTOR)
            place = lower_bound(new_rows, 0, len(new_rows), node)
            if place < len(new_rows) and new_rows[place] == node:
                for extra in range(new_indptr[place], new_indptr[place + 1]):
                    target = np.uint32(new_indices[extra])
                    total = totals[target]
                    reached[size] = target
                    size = np.uint32(size + (total == ZERO))
                    totals[target] = total + amount * new_data[extra]
        if skipped[row] >= 0:
            totals[skipped[row]] = ZERO
        n_scanned = n_fitted_targets - scan_from if scans else 0
        if scans:
            size = np.uint32(n_targets - scan_from)
            for place in range(n_targets - scan_from):
                reached[place] = scan_from + place
        scanned, scales = totals[scan_from:], target_scales[scan_from:]
        for slot in range(n_scanned):  # the loop below, in a form that vectorizes
            found[slot], scanned[slot] = scanned[slot] * scales[slot], ZERO
        for slot in range(np.uint32(n_scanned), size):
            target = np.uint32(reached[slot])
            if target < n_fitted_targets:
                scale = target_scales[target]
            else:
                scale = new_target_scales[np.int64(target) - n_fitted_targets]
            found[slot], totals[target] = totals[target] * scale, ZERO
        out_counts[row] = keep_largest(
            reached, found[:size], out_nodes[row], out_values[row]
        )

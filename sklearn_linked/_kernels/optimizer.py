"""Gradient steps that touch only the rows a batch uses."""

import numpy as np

from .batches import Batch
from .elementary import ONE, ZERO
from .jit import (
    Float,
    Indices,
    Int,
    Matrix,
    OutIndexMatrix,
    OutMatrix,
    Part,
    Vector,
    helper,
    parallel_kernel,
    share,
)
from .prefetch import AHEAD, prefetch_row
from .products import add_combination, add_scaled, row_dot
from .threads import thread_count

# The constant input that a bias stored in a row of weights multiplies. At 1 its
# gradient would swamp the rest of the row, with which it shares a step size.
BIAS_INPUT = np.float32(0.1)
_TINY = np.float32(1e-12)
# If one row in this many is touched, it pays to scan them all.
_CROWDED = 16


@helper
def _stripe_of(row: int, n_stripes: int) -> int:
    """Return which of `n_stripes` threads may write to this row."""
    # Runs of 64 rows share an owner, so a thread seldom prefetches another's rows.
    return ((((row >> 6) * 40503) & 0xFFFF) * n_stripes) >> 16


@helper
def _step_stripe(  # type: ignore[no-untyped-def]
    stripe, n_stripes, indptr, indices, data, factors, rows, dense, weights, history,
    lookup, rate, decay, length,
) -> None:  # fmt: skip
    """Chain up the entries of this stripe's rows, then step each of those rows."""
    entries = np.empty((indptr[-1] + 1, 3), np.int32)  # place, batch row, previous
    touched = np.empty(indptr[-1] + len(rows) + 1, np.int32)
    n_entries = n_touched = 0
    for i in range(len(indptr) - 1):
        for p in range(indptr[i], indptr[i + 1]):
            entries[n_entries, 0], entries[n_entries, 1] = p, i
            n_entries += _stripe_of(indices[p], n_stripes) == stripe
    for entry in range(n_entries):
        later = min(entry + 4 * AHEAD, n_entries - 1)  # these rounds are short
        prefetch_row(lookup, indices[entries[later, 0]])
        row = indices[entries[entry, 0]]
        entries[entry, 2] = lookup[row, 0]
        touched[n_touched] = row
        n_touched += lookup[row, 0] < 0
        lookup[row, 0] = entry
    previous_slots = np.empty(len(rows), np.int32)
    for slot in range(len(rows)):
        row = rows[slot]
        if _stripe_of(row, n_stripes) == stripe:
            previous_slots[slot] = lookup[row, 1]
            touched[n_touched] = row
            n_touched += max(lookup[row, 0], lookup[row, 1]) < 0
            lookup[row, 1] = slot
    if _CROWDED * n_touched * n_stripes > len(weights):
        # Memory is far quicker to read in order, and the steps are independent.
        n_touched = 0
        for row in range(len(weights)):
            if _stripe_of(row, n_stripes) == stripe:
                touched[n_touched] = row
                n_touched += max(lookup[row, 0], lookup[row, 1]) >= 0

    width = weights.shape[1]
    gradient = np.empty((1, width), np.float32)
    scales, sources = np.empty(n_entries, np.float32), np.empty(n_entries, np.int32)
    for place in range(n_touched):
        row, coming = touched[place], touched[min(place + AHEAD, n_touched - 1)]
        prefetch_row(weights, coming)
        prefetch_row(history, coming)
        for k in range(width):
            gradient[0, k] = ZERO
        entry, slot = lookup[row, 0], lookup[row, 1]
        lookup[row, 0] = lookup[row, 1] = -1
        while slot >= 0:
            add_scaled(gradient, 0, ONE, dense, slot)
            slot = previous_slots[slot]
        count = 0
        while entry >= 0:
            scales[count], sources[count] = data[entries[entry, 0]], entries[entry, 1]
            entry, count = entries[entry, 2], count + 1
        add_combination(gradient, 0, scales, factors, sources, 0, count)
        if length:  # only the part of the gradient that turns the row counts
            along = row_dot(gradient, 0, weights, row) / (length * length)
            add_scaled(gradient, 0, -along, weights, row)
        history[row, 0] += row_dot(gradient, 0, gradient, 0)
        history[row, 1] += np.float32(width)
        step = rate / np.sqrt(history[row, 0] / history[row, 1] + _TINY)
        for k in range(width):
            weights[row, k] = decay * weights[row, k] + step * gradient[0, k]
        if length:
            factor = length / np.sqrt(row_dot(weights, row, weights, row) + _TINY)
            for k in range(width):
                weights[row, k] *= factor


@parallel_kernel
def _step(
    part: Part,
    n_stripes: Int,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    factors: Matrix,
    rows: Indices,
    dense: Matrix,
    weights: OutMatrix,
    history: OutMatrix,
    lookup: OutIndexMatrix,
    rate: Float,
    decay: Float,
    length: Float,
) -> None:
    # A row's entries are summed in one order whoever owns it, so stripes may vary.
    for stripe in share(part, n_stripes):
        _step_stripe(
            stripe, n_stripes, indptr, indices, data, factors, rows, dense,
            weights, history, lookup, rate, decay, length,
        )  # fmt: skip


class RowOptimizer:
    """Ascends each row of `weights` by its gradient over that row's running RMS.

    One scale a row needs a third of Adam's memory traffic, and trains better here.
    If the rows have a fixed `length`, steps only turn them.
    """

    def __init__(
        self, weights: np.ndarray, history: np.ndarray | None = None, length: float = 0
    ) -> None:
        self.weights, self.length = weights, length
        self.history = np.zeros((len(weights), 2), np.float32)
        if history is not None:
            self.history[: len(history)] = history
        self._lookup = np.full((len(weights), 2), -1, np.int32)

    def step(
        self,
        batch: Batch,
        factors: np.ndarray,
        rate: float,
        alpha: float,
        rows: np.ndarray | None = None,
        dense: np.ndarray | None = None,
    ) -> None:
        """Follow `batch.T @ factors`, plus `dense` in `rows`, which may repeat.

        Touched rows also shrink by the weight decay `alpha`.
        """
        if rows is None or dense is None:
            rows, dense = batch.indices[:0], factors[:0]
        state = self.weights, self.history, self._lookup
        decay = 1 / (1 + rate * alpha)
        gradient = *batch[:3], factors, rows, dense
        _step(thread_count(), *gradient, *state, rate, decay, self.length)


class DenseOptimizer:
    """The same rule with one scale for a whole small array, which keeps symmetry."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._squares, self._count = 0.0, 0

    def step(self, gradient: np.ndarray, rate: float) -> None:
        """Follow `gradient`."""
        self._squares += float(np.vdot(gradient, gradient))
        self._count += gradient.size
        self.weights += gradient * (rate / (self._squares / self._count + 1e-12) ** 0.5)

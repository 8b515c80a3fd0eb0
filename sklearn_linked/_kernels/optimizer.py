"""Gradient steps that touch only the rows a batch uses."""

from typing import Any

import numpy as np

from . import scratch
from .batches import Batch
from .elementary import ONE, ZERO
from .jit import (
    Float,
    Indices,
    Matrix,
    OutIndices,
    OutMatrix,
    Part,
    Vector,
    helper,
    parallel_kernel,
)
from .prefetch import AHEAD, prefetch_row
from .rows import add_scaled
from .tiles import combine

# The constant input that a bias stored in a row of weights multiplies. At 1 its
# gradient would swamp the rest of the row, with which it shares a step size.
BIAS_INPUT = np.float32(0.1)
_TINY = np.float32(1e-12)
# If one row in this many is touched, it pays to scan them all.
_CROWDED = 16


@helper
def _is_own(row: int, part: Part) -> bool:
    """Tell whether this thread is the one that may write to a row."""
    index, n_parts, _ = part
    # Runs of 64 rows share an owner, so a thread seldom prefetches another's rows.
    return ((((row >> 6) * 40503) & 0xFFFF) * n_parts) >> 16 == index


@parallel_kernel
def _step(
    part: Part,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    factors: Matrix,
    rows: Indices,
    dense: Matrix,
    weights: OutMatrix,
    history: OutMatrix,
    counts: OutIndices,
    rate: Float,
    decay: Float,
    length: Float,
) -> None:
    """Sort the entries of this thread's rows by counting, then step each row.

    A row's entries are summed in one order, whoever owns it. `counts` is scratch, and
    is left at zero.
    """
    size, n_entries = indptr[-1] + len(rows) + 1, 0
    targets = scratch.empty(part, size, np.int32)
    origins = scratch.empty(part, size, np.int32)
    values = scratch.empty(part, size, np.float32)
    for slot in range(len(rows)):  # a negative origin stands for a row of `dense`
        targets[n_entries], origins[n_entries] = rows[slot], ~slot
        n_entries += _is_own(rows[slot], part)
    for i in range(len(indptr) - 1):
        for p in range(np.uint32(indptr[i]), np.uint32(indptr[i + 1])):
            place = np.uint32(n_entries)
            targets[place], origins[place], values[place] = indices[p], i, data[p]
            n_entries += _is_own(indices[p], part)

    touched, n_touched = scratch.empty(part, size, np.int32), 0
    for entry in range(n_entries):
        row: Any = np.uint32(targets[entry])
        touched[np.uint32(n_touched)] = row
        n_touched += counts[row] == 0
        counts[row] += 1
    if _CROWDED * n_touched * part[1] > len(weights):
        # Memory is far quicker to read in order, and the steps are independent.
        n_touched = 0
        for candidate in range(len(weights)):
            if _is_own(candidate, part):
                touched[np.uint32(n_touched)] = candidate
                n_touched += counts[candidate] > 0
    stop = 0
    for index in range(n_touched):  # each count becomes the start of its row
        row = np.uint32(touched[index])
        counts[row], stop = stop, stop + counts[row]
    sources = scratch.empty(part, size, np.int32)
    scales = scratch.empty(part, size, np.float32)
    for entry in range(n_entries):
        row = np.uint32(targets[entry])
        place = np.uint32(counts[row])
        sources[place], scales[place] = origins[entry], values[entry]
        counts[row] += 1

    width, stop = weights.shape[1], 0
    gradient = scratch.empty(part, (1, width), np.float32)
    for index in range(n_touched):
        row = np.uint32(touched[index])
        coming = touched[min(index + AHEAD, n_touched - 1)]
        prefetch_row(weights, coming)
        prefetch_row(history, coming)
        start, stop, counts[row] = stop, counts[row], 0
        for k in range(width):
            gradient[0, k] = ZERO
        while start < stop and sources[start] < 0:
            add_scaled(gradient, 0, ONE, dense, ~sources[start])
            start += 1
        combine(gradient, 0, ONE, gradient, scales, factors, sources, start, stop)
        # These three products give every length below, so the row is read only twice.
        gradient_square = weight_square = overlap = ZERO
        for k in range(width):
            gradient_square += gradient[0, k] * gradient[0, k]
            weight_square += weights[row, k] * weights[row, k]
            overlap += gradient[0, k] * weights[row, k]
        # At a fixed length, only the part of the gradient that turns the row counts.
        along = overlap / (weight_square + _TINY) if length else ZERO
        gradient_square = max(gradient_square - along * overlap, ZERO)
        history[row, 0] += gradient_square
        history[row, 1] += np.float32(width)
        step = rate / np.sqrt(history[row, 0] / history[row, 1] + _TINY)
        new_square = decay * decay * weight_square + step * step * gradient_square
        factor = length / np.sqrt(new_square + _TINY) if length else ONE
        kept, added = factor * (decay - step * along), factor * step
        for k in range(width):
            weights[row, k] = kept * weights[row, k] + added * gradient[0, k]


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
        self._counts = np.zeros(len(weights), np.int32)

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
        state = self.weights, self.history, self._counts
        decay = 1 / (1 + rate * alpha)
        gradient = *batch[:3], factors, rows, dense
        _step(*gradient, *state, rate, decay, self.length)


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

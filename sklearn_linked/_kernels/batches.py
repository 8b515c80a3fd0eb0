"""Small sparse batches, without SciPy's cost for each call."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.limits import MAX_NONZEROS
from .elementary import ONE, stream, uniform
from .jit import Float, Indices, Int, OutIndices, OutVector, Vector, kernel


class Batch(NamedTuple):
    """A few sparse rows as bare CSR arrays; columns may repeat or be unsorted."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    shape: tuple[int, int]


@kernel
def _take(
    indptr: Indices,
    indices: Indices,
    data: Vector,
    rows: Indices,
    out_indptr: Indices,
    out_indices: OutIndices,
    out_data: OutVector,
) -> None:
    for i in range(len(rows)):
        # Unsigned places spare the check for negative ones, so the loop vectorizes.
        source, target = np.uint32(indptr[rows[i]]), np.uint32(out_indptr[i])
        for p in range(np.uint32(out_indptr[i + 1] - out_indptr[i])):
            out_indices[target + p] = indices[source + p]
            out_data[target + p] = data[source + p]


def take_batch(matrix: Any, rows: np.ndarray) -> Batch:
    """Return rows of a CSR matrix."""
    counts = matrix.indptr[rows + 1] - matrix.indptr[rows]
    if counts.sum() > MAX_NONZEROS:  # a hub's row may be asked for many times
        raise ValueError("These nodes have too many links in all. Ask for fewer nodes.")
    indptr = np.zeros(len(rows) + 1, np.int32)
    counts.cumsum(out=indptr[1:])
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    _take(matrix.indptr, matrix.indices, matrix.data, rows, indptr, indices, data)
    return Batch(indptr, indices, data, (len(rows), matrix.shape[1]))


@kernel
def _drop(
    indptr: Indices,
    indices: Indices,
    data: Vector,
    keys: Indices,
    dropout: Float,
    seed: Int,
    out_indptr: OutIndices,
    out_indices: OutIndices,
    out_data: OutVector,
) -> None:
    place, scale = 0, ONE / (ONE - dropout)
    for i in range(len(keys)):
        own = stream(seed, keys[i])
        for p in range(indptr[i], indptr[i + 1]):
            out_indices[place], out_data[place] = indices[p], scale * data[p]
            place += uniform(own, indices[p]) >= dropout
        out_indptr[i + 1] = place


def drop_entries(batch: Batch, keys: np.ndarray, dropout: float, seed: int) -> Batch:
    """Drop entries at random and scale the rest; a row's mask follows from its key."""
    if dropout == 0:
        return batch
    indptr = np.zeros(len(keys) + 1, np.int32)
    indices, data = np.empty_like(batch.indices), np.empty_like(batch.data)
    _drop(*batch[:3], keys, dropout, seed, indptr, indices, data)
    return Batch(indptr, indices[: indptr[-1]], data[: indptr[-1]], batch.shape)


def stack_batches(*batches: Batch) -> Batch:
    """Return the rows of all these batches, in order."""
    indptr, start = [batches[0].indptr[:1]], 0
    for batch in batches:
        indptr.append(batch.indptr[1:] + np.int32(start))
        start += len(batch.indices)
    return Batch(
        np.concatenate(indptr),
        np.concatenate([batch.indices for batch in batches]),
        np.concatenate([batch.data for batch in batches]),
        (sum(batch.shape[0] for batch in batches), batches[0].shape[1]),
    )

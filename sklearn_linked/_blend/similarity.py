"""Each target's most similar targets, as in item-based collaborative filtering.

Cubed, the similarities favor a candidate that is very like one of a source's links over
a candidate that is a little like many. A walk only adds up, so it cannot tell them
apart.
"""

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._kernels.entries import scale_entries
from .._kernels.pool import map_batches
from .._propagation.operator import marginals
from .._utils.chunks import chunks
from .._utils.sparse import kernel_arrays, place_rows
from .paths import similarity_steps
from .walk import NO_ADDITIONS, Frontier, advance
from .walker import Walker

_MAX_NEIGHBORS = 70
# A bestseller may get every other target's vote, and so long a row would slow walks.
_MAX_ROW_LENGTH = 300
_MAX_VOTES = 10_000_000
_ROWS_PER_BATCH = 1024
# Added to the votes that each target receives, which are 1 on average.
_PSEUDOCOUNT = 0.1


def item_similarities(walker: Walker, relation: Relation) -> sp.csr_array:
    """Return the sum of the votes that each two targets give each other.

    Each target shares out one vote among those most like it, so a crowded region does
    not outvote the rest of a source's links. Many votes for one target are discounted.
    The rows are not sorted.
    """
    n_nodes, targets = len(relation.is_target), relation.targets.astype(np.int32)
    if not len(targets):
        return sp.csr_array((n_nodes, n_nodes), dtype=np.float32)
    width = int(np.clip(_MAX_VOTES // len(targets), 1, _MAX_NEIGHBORS))
    steps = similarity_steps(relation.link_type, width)
    batches = [targets[part] for part in chunks(len(targets), _ROWS_PER_BATCH)]

    def votes_of(rows: np.ndarray) -> sp.csr_array:
        return _votes(walker.follow(steps, rows, {})).to_csr(n_nodes)

    given = _joined(map_batches(votes_of, batches), targets)
    discounts = (marginals(given)[1] + _PSEUDOCOUNT) ** -0.5
    scale_entries(*kernel_arrays(given), np.ones(n_nodes), discounts, given.data)
    sums = _sum_both_ways(given, batches)
    del given  # memory peaks while the sums are joined
    return _joined(sums, targets)


def _joined(parts: list[sp.csr_array], targets: np.ndarray) -> sp.csr_array:
    """Return a square matrix from batches of the targets' rows."""
    return place_rows(sp.vstack(parts, format="csr"), targets, parts[0].shape[1])


def _sum_both_ways(
    given: sp.csr_array, batches: list[np.ndarray]
) -> list[sp.csr_array]:
    """Return the largest entries of `given + given.T`, in batches of rows."""
    n_nodes = given.shape[0]
    indptr, indices, data = kernel_arrays(given.T.tocsr())
    received = NO_ADDITIONS._replace(
        rows=np.arange(n_nodes, dtype=np.int32),
        indptr=indptr,
        indices=indices,
        data=data,
    )

    def sums_of(rows: np.ndarray) -> sp.csr_array:
        sums = advance(Frontier.at(rows), given, _MAX_ROW_LENGTH, additions=received)
        return sums.to_csr(n_nodes)

    return map_batches(sums_of, batches)


def _votes(similar: Frontier) -> Frontier:
    """Return the cubed similarities, as shares of each row's total."""
    is_used = np.arange(similar.values.shape[1]) < similar.counts[:, None]
    values = np.where(is_used, similar.values, 0)
    values /= values.max(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    cubes = values * values * values
    return similar._replace(values=cubes / cubes.sum(axis=1, keepdims=True).clip(1))

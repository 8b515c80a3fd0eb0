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
from .walk import Frontier
from .walker import Walker, cut_hubs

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

    def votes_of(part: slice) -> sp.csr_array:
        return _votes(walker.follow(steps, targets[part], {})).to_csr(n_nodes)

    parts = map_batches(votes_of, chunks(len(targets), _ROWS_PER_BATCH))
    votes = place_rows(sp.vstack(parts, format="csr"), targets, n_nodes)
    del parts  # memory peaks below
    ones, discounts = np.ones(n_nodes), (marginals(votes)[1] + _PSEUDOCOUNT) ** -0.5
    scale_entries(*kernel_arrays(votes), ones, discounts, votes.data)
    votes = votes + votes.T
    return cut_hubs(votes, ones, _MAX_ROW_LENGTH)


def _votes(similar: Frontier) -> Frontier:
    """Return the cubed similarities, as shares of each row's total."""
    is_used = np.arange(similar.values.shape[1]) < similar.counts[:, None]
    values = np.where(is_used, similar.values, 0)
    values /= values.max(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    cubes = values * values * values
    return similar._replace(values=cubes / cubes.sum(axis=1, keepdims=True).clip(1))

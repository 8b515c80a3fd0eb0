"""Each target's most similar targets, as in item-based collaborative filtering.

Cubed, the similarities favor a candidate that is very like one of a source's links over
a candidate that is a little like many. A walk only adds up, so it cannot tell them
apart.
"""

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._utils.chunks import chunks
from .._utils.sparse import column_strengths, to_canonical_csr
from .paths import similarity_steps
from .walk import Frontier
from .walker import Walker, cut_hubs

_MAX_NEIGHBORS = 70
# A bestseller may have every other target's vote, and most sources would walk them all.
_MAX_ROW_LENGTH = 300
_MAX_VOTES = 10_000_000
_ROWS_PER_BATCH = 4096
# Added to the votes that each target receives, which are 1 on average.
_PSEUDOCOUNT = 0.1


def item_similarities(walker: Walker, relation: Relation) -> sp.csr_array:
    """Return the sum of the votes that each two targets give each other.

    Each target shares out one vote among those most like it, so a crowded region does
    not outvote the rest of a source's links. Many votes for one target are discounted.
    """
    n_nodes, targets = len(relation.is_target), relation.targets.astype(np.int32)
    if not len(targets):
        return sp.csr_array((n_nodes, n_nodes), dtype=np.float32)
    width = int(np.clip(_MAX_VOTES // len(targets), 1, _MAX_NEIGHBORS))
    steps = similarity_steps(relation.link_type, width)
    parts = [
        _votes(walker.follow(steps, targets[part], {})).to_csr(n_nodes)
        for part in chunks(len(targets), _ROWS_PER_BATCH)
    ]
    votes = sp.vstack(parts, format="csr")
    discounts = (column_strengths(votes) + _PSEUDOCOUNT) ** -0.5
    votes.data *= discounts.astype(np.float32).take(votes.indices)
    counts = np.zeros(n_nodes + 1, np.int32)
    counts[targets + 1] = np.diff(votes.indptr)
    arrays = votes.data, votes.indices, counts.cumsum(dtype=np.int32)
    # Converting to CSC and back sorts the rows faster than SciPy's own sort.
    by_column = sp.csr_array(arrays, (n_nodes, n_nodes)).tocsc()
    both_ways = to_canonical_csr(by_column.tocsr() + by_column.T)
    return cut_hubs(both_ways, np.ones(n_nodes), _MAX_ROW_LENGTH)


def _votes(similar: Frontier) -> Frontier:
    """Return the cubed similarities, as shares of each row's total."""
    is_used = np.arange(similar.values.shape[1]) < similar.counts[:, None]
    values = np.where(is_used, similar.values, 0)
    values /= values.max(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    cubes = values * values * values
    return similar._replace(values=cubes / cubes.sum(axis=1, keepdims=True).clip(1))

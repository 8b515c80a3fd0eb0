"""Each target's most similar targets, as in item-based collaborative filtering.

Squared, the cosines favor a candidate that is very like one of a source's links over a
candidate that is a little like many. A walk only adds up, so it cannot tell them apart.
"""

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._utils.chunks import chunks
from .._utils.sparse import to_canonical_csr
from .paths import similarity_steps
from .walker import Walker

_MAX_NEIGHBORS = 100
_MAX_ENTRIES = 20_000_000
_ROWS_PER_BATCH = 4096


def squared_similarities(walker: Walker, relation: Relation) -> sp.csr_array:
    """Return a row for each node; a target's holds its largest similarities."""
    n_nodes, targets = len(relation.is_target), relation.targets.astype(np.int32)
    if not len(targets):
        return sp.csr_array((n_nodes, n_nodes), dtype=np.float32)
    width = int(np.clip(_MAX_ENTRIES // len(targets), 1, _MAX_NEIGHBORS))
    steps = similarity_steps(relation.link_type, width)
    parts = [
        walker.follow(steps, targets[part], {}).to_csr(n_nodes)
        for part in chunks(len(targets), _ROWS_PER_BATCH)
    ]
    found = sp.vstack(parts, format="csr")
    counts = np.zeros(n_nodes + 1, np.int32)
    counts[targets + 1] = np.diff(found.indptr)
    arrays = np.square(found.data), found.indices, counts.cumsum()
    # Converting to CSC and back sorts the rows faster than SciPy's own sort.
    return to_canonical_csr(sp.csr_array(arrays, (n_nodes, n_nodes)).tocsc())

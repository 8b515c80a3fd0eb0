"""How often walks propose each node, compared with how many links it has.

Some nodes lie near many sources, and enter far more lists than they gain links; others
enter too few. This is called hubness, and a negative weight on exposure corrects it.
"""

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, row_counts, with_values
from .paths import Step
from .terms import values_at
from .walker import Walker

# Added to both counts, so that a node with few links stays near 0.
_PSEUDOCOUNT = 2
_ROWS_PER_BATCH = 4096


def log_exposure(
    walker: Walker, steps: tuple[Step, ...], relation: Relation
) -> np.ndarray:
    """Return the log ratio of each node's proposed links to its real ones.

    Each source proposes as many new links as it has, in shares that follow the squares
    of a short walk's values.
    """
    known = walker.weights("out", relation.link_type)
    n_nodes = known.shape[1]
    degrees = row_counts(known)
    sources = relation.sources[degrees[relation.sources] > 0].astype(np.int32)
    proposed = np.zeros(n_nodes)
    for part in chunks(len(sources), _ROWS_PER_BATCH):
        rows = sources[part]
        frontier, links = walker.follow(steps, rows, {}), known[rows]
        at_links = values_at(frontier, entry_rows(links), links.indices, n_nodes)
        reached = _squared(frontier.to_csr(n_nodes))
        linked = _squared(with_values(links, at_links))
        totals = reached.sum(axis=1)
        new_totals = totals - linked.sum(axis=1)
        # Where a walk reaches only known links, the difference is a rounding error.
        has_new = new_totals > 1e-9 * totals
        scales = degrees[rows] / np.where(has_new, new_totals, np.inf)
        proposed += scales @ reached - scales @ linked
    received = np.bincount(known.indices, minlength=n_nodes)
    ratios = (proposed.clip(0) + _PSEUDOCOUNT) / (received + _PSEUDOCOUNT)
    return np.log(ratios).astype(np.float32)


def _squared(matrix: sp.csr_array) -> sp.csr_array:
    values = np.square(matrix.data, dtype=float)
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

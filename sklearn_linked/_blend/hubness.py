"""How high the links that each node already has would score.

A target in a crowded region scores high for many sources, and would enter far more
lists than it gains links. This is called hubness. Its own links show what score it
takes to choose that target, so a negative weight on their mean corrects it.

The same mean over a source's links tells how focused its taste is, and so which paths
to trust for it.
"""

import numpy as np

from .._kernels.pool import map_batches
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, row_counts
from .paths import Step
from .terms import values_at
from .walker import Walker

# Each node also has this many links of average score, so a rare one stays near 0.
_PSEUDOCOUNT = 5
# Scores below this share of the mean are all alike.
_OFFSET = 0.1
_ROWS_PER_BATCH = 1024


def node_hubness(
    walker: Walker, steps: tuple[Step, ...], sources: np.ndarray
) -> np.ndarray:
    """Return the mean centered log value of a path at each node's links."""
    known = walker.weights("out", steps[0].link_type)
    n_nodes = known.shape[1]
    sources = sources[row_counts(known)[sources] > 0].astype(np.int32)
    links = known[sources]
    values = np.empty(links.nnz, np.float32)

    def measure(part: slice) -> None:
        frontier, batch = walker.follow(steps, sources[part], {}), links[part]
        found = values_at(frontier, entry_rows(batch), batch.indices, n_nodes)
        start = links.indptr[part.start]
        values[start : start + batch.nnz] = found

    map_batches(measure, chunks(len(sources), _ROWS_PER_BATCH))
    if not values.any():
        return np.zeros(n_nodes, np.float32)
    logs = np.log(values + _OFFSET * values.mean())
    logs -= logs.mean()
    totals, counts = np.zeros((2, n_nodes))
    for ends in sources[entry_rows(links)], links.indices:
        totals += np.bincount(ends, logs, n_nodes)
        counts += np.bincount(ends, minlength=n_nodes)
    return (totals / (counts + _PSEUDOCOUNT)).astype(np.float32)

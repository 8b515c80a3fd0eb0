"""Hubness: the tendency of some targets to score high for very many sources.

Such a target lies in a crowded region, and enters far more lists than it gains links.
It is measured as the target's mean score from the sources that already link to it. A
negative weight on that mean corrects the excess.
"""

import numpy as np

from .._kernels.pool import map_batches
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, row_counts
from .paths import Step
from .terms import values_at
from .walker import Walker

# Each target gets this many extra links of average score, so a rare one stays near 0.
_PSEUDOCOUNT = 5
# This share of the mean score is added before the logarithm.
_OFFSET = 0.1
_ROWS_PER_BATCH = 1024


def target_hubness(
    walker: Walker, steps: tuple[Step, ...], sources: np.ndarray
) -> np.ndarray:
    """Return the mean centered log value of a path at each target's links."""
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
    totals = np.bincount(links.indices, logs, n_nodes)
    counts = np.bincount(links.indices, minlength=n_nodes)
    return (totals / (counts + _PSEUDOCOUNT)).astype(np.float32)

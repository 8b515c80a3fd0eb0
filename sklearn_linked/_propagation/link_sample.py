"""How far any vectors of the nodes agree across a sample of links."""

import numpy as np
import scipy.sparse as sp

from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._utils.sparse import strengths
from .directions import SIGNIFICANCE
from .operator import neighbor_sum

N_LEADING = 8
_SAMPLED_LINKS = 20_000
# A few groups fill a few directions, and the noise in the others would hide them.
_WIDTHS = np.array([2, 4, N_LEADING])


def sample_links(matrix: sp.csr_array, rng: np.random.Generator) -> LinkTable:
    """Return a random sample of a symmetric matrix's links, or all if they are few."""
    if matrix.nnz <= 4 * _SAMPLED_LINKS:
        return Links.of(matrix).unordered_table()
    entries = rng.choice(matrix.nnz, _SAMPLED_LINKS, replace=False)
    rows = np.searchsorted(matrix.indptr, entries, side="right") - 1
    return LinkTable(rows, matrix.indices[entries], matrix.data[entries])


def link_agreement(
    vectors: np.ndarray, sample: LinkTable, differences: sp.csr_array | None = None
) -> float:
    """Return the leading columns' correlation across the links, less chance's part.

    The ends of a negative link agree when they differ. Held-out links need their
    `HeldOutEmbedding.differences`.
    """
    leading = vectors[:, :N_LEADING]
    there = leading[sample.targets] if differences is None else differences @ leading
    return _agreement(leading[sample.sources], there, sample.weights)


def peer_agreement(
    vectors: np.ndarray, matrix: sp.csr_array, sample: LinkTable, sides: np.ndarray
) -> float:
    """Return the same between a link's first node and its second node's other ones."""
    is_reversed = sides[sample.sources] == 1
    users = np.where(is_reversed, sample.targets, sample.sources)
    items = np.where(is_reversed, sample.sources, sample.targets)
    own, magnitudes = vectors[users, :N_LEADING], np.abs(sample.weights)
    sums = neighbor_sum(vectors[:, :N_LEADING], matrix)[items]
    sums -= sample.weights[:, None] * own
    totals = strengths(matrix)[items] - magnitudes
    # Of an item's only link, rounding errors are left.
    totals[totals < 1e-4 * magnitudes] = np.inf
    return _agreement(own, sums / totals[:, None], sample.weights)


def _agreement(here: np.ndarray, there: np.ndarray, weights: np.ndarray) -> float:
    if not weights.any():
        return 0.0
    shares = np.abs(weights) / np.abs(weights).sum(dtype=float)
    shares = shares.astype(float)
    here, there = here - shares @ here, there - shares @ there
    spreads = np.sqrt((shares @ here**2) * (shares @ there**2))
    correlations = (shares * np.sign(weights)) @ (here * there) / (spreads + 1e-30)
    widths = np.minimum(_WIDTHS, len(correlations))
    means = np.cumsum(correlations)[widths - 1] / widths
    chance = SIGNIFICANCE * np.sqrt(shares @ shares / widths)
    return float(np.max(means - chance, initial=0))

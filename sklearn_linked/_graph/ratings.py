"""Finding the link types whose weights are ratings, and where their dislikes end."""

import numpy as np
import scipy.sparse as sp

from .._utils.arrays import centered_by_group
from .._utils.sparse import entry_rows, row_counts, to_canonical_csr
from .data import GraphData

# A rating scale has few levels, and its top is in common use. Counts have a long tail.
_MAX_LEVELS = 100
_MIN_TOP_SHARE = 0.05
_MAX_LOW_SHARE = 0.75
# People mostly rate what they like. More low values need stronger evidence.
_USUAL_LOW_SHARE = 0.25
_N_DRAWS = 200_000
# A low rating must foretell further low ones by this many standard errors.
_SIGNIFICANCE = 3


def learn_dislike_limits(graph_data: GraphData) -> list[float]:
    """Return the weight below which each type's links are dislikes, or 0 for none."""
    limits = []
    for relation in graph_data.relations()[: graph_data.links.n_types]:
        limit = 0.0
        if relation.is_bipartite:
            ratings = relation.from_sources(relation.matrix(graph_data.links))
            limit = _dislike_limit(ratings)
        limits.append(limit)
    return limits


def _dislike_limit(ratings: sp.csr_array) -> float:
    """Return the middle of the scale, if the ratings below it show a distaste."""
    if not ratings.nnz or not np.ptp(ratings.data):
        return 0.0
    lowest, top = ratings.data.min(), _top_of_scale(ratings.data)
    middle = float(lowest + top) / 2
    is_scale = (
        top >= 3 * lowest
        and len(np.unique(ratings.data[ratings.data <= top])) <= _MAX_LEVELS
        and np.mean(ratings.data > top - (top - lowest) / 10) >= _MIN_TOP_SHARE
        and np.mean(ratings.data < middle) <= _MAX_LOW_SHARE
    )
    if not is_scale:
        return 0.0
    # A price is low for all who pay it, so only what sets a rater apart counts.
    is_low = ratings.data < middle
    surprises = centered_by_group(is_low, ratings.indices)
    if is_low.mean() > _USUAL_LOW_SHARE:  # a small household buys little of everything
        surprises = centered_by_group(surprises, entry_rows(ratings))
    first, second = _similar_ratings(ratings, middle)
    products = surprises[first] * surprises[second]
    is_distaste = products.sum() > _SIGNIFICANCE * np.linalg.norm(products)
    return middle if is_distaste else 0.0


def _top_of_scale(ratings: np.ndarray) -> float:
    """Return the highest rating, but for the few sums of pairs rated twice."""
    levels, counts = np.unique(ratings, return_counts=True)
    n_above = len(ratings) - counts.cumsum()
    is_top = n_above <= np.maximum(counts / 10, len(ratings) / 200)
    return float(levels[is_top.argmax()])


def _similar_ratings(
    ratings: sp.csr_array, middle: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sample pairs of entries in which one source rates two similar targets.

    Two targets are similar if another source rated both low, or neither.
    """
    rng = np.random.default_rng(0)
    by_target = to_canonical_csr(ratings.T)

    def random_entries(matrix: sp.csr_array, rows: np.ndarray) -> np.ndarray:
        return matrix.indptr[rows] + rng.integers(row_counts(matrix)[rows])

    links = rng.integers(ratings.nnz, size=_N_DRAWS)
    sources, targets = entry_rows(ratings)[links], ratings.indices[links]
    back = random_entries(by_target, targets)
    peers = by_target.indices[back]
    onward = random_entries(ratings, peers)
    similar = ratings.indices[onward]
    places = np.arange(1, ratings.nnz + 1), ratings.indices, ratings.indptr
    own = sp.csr_array(places, ratings.shape)[sources, similar] - 1
    is_valid = (peers != sources) & (similar != targets) & (own >= 0)
    is_valid &= (by_target.data[back] < middle) == (ratings.data[onward] < middle)
    # One sample for each link, so that a small graph's do not repeat.
    links, first = np.unique(links[is_valid], return_index=True)
    return links, own[is_valid][first]

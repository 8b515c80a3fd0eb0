"""Telling likes from dislikes, where link weights are ratings.

A dislike stays a known link, so it is never recommended. But the model neither learns
to predict it nor reads it as evidence, so it pulls no similar target up a list.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.overlay import Overlay
from .._utils.sparse import entry_rows, row_counts, to_canonical_csr

# A rating scale has few levels, and its top is in common use. Counts have a long tail.
_MAX_LEVELS = 100
_MIN_TOP_SHARE = 0.05
_MAX_LOW_SHARE = 0.75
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
    if not ratings.nnz:
        return 0.0
    # A pair that was rated twice has the sum as its weight, so the top is a quantile.
    lowest, top = np.quantile(ratings.data, [0, 0.995], method="lower")
    middle = float(lowest + top) / 2
    is_scale = (
        top >= 3 * lowest
        and len(np.unique(ratings.data[ratings.data <= top])) <= _MAX_LEVELS
        and np.mean(ratings.data > top - (top - lowest) / 10) >= _MIN_TOP_SHARE
        and np.mean(ratings.data < middle) <= _MAX_LOW_SHARE
    )
    if not is_scale:
        return 0.0
    is_low, is_next_low = _similar_ratings(ratings, middle)
    after_low, after_high = is_next_low[is_low], is_next_low[~is_low]
    if not len(after_low) or not len(after_high):
        return 0.0
    error = is_next_low.std() * (1 / len(after_low) + 1 / len(after_high)) ** 0.5
    is_distaste = after_low.mean() - after_high.mean() > _SIGNIFICANCE * error
    return middle if is_distaste else 0.0


def _similar_ratings(
    ratings: sp.csr_array, middle: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sample one source's ratings of two similar targets, and tell which are low.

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
    own = ratings[sources, similar]
    is_valid = (peers != sources) & (similar != targets) & (own > 0)
    is_valid &= (by_target.data[back] < middle) == (ratings.data[onward] < middle)
    # One sample for each link, so that a small graph's do not repeat.
    links, first = np.unique(links[is_valid], return_index=True)
    return ratings.data[links] < middle, own[is_valid][first] < middle


def without_dislikes(graph_data: GraphData, limits: list[float]) -> GraphData:
    """Return the graph without the links that weigh less than their type's limit."""
    if not any(limits):
        return graph_data
    links = graph_data.links
    # A link type that came after `fit` has no limit.
    by_type = np.pad(limits, (0, max(links.n_types - len(limits), 0)))

    def is_dislike(table: LinkTable) -> np.ndarray:
        limit = by_type[0 if table.types is None else table.types]
        return links.weights_at(table) < limit

    return replace(graph_data, links=links.without(is_dislike))


def overlay_without_dislikes(
    overlay: Overlay, known: GraphData, limits: list[float]
) -> Overlay:
    """Return the overlay's likes, laid over the `known` graph of likes."""
    if not any(limits):
        return overlay
    return Overlay(known, without_dislikes(overlay.local, limits), overlay.touched)

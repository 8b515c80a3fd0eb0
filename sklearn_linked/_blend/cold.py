"""Targets without links: new items, or the long tail of those that nobody chose."""

import numpy as np

from .._graph import GraphData
from .._utils.sparse import row_counts

# This share of the items simulate new ones. They hold at most this share of the links.
_COLD_SHARE = 0.03
# At most this many items for each linked one are taken to be new.
_MAX_NEW_RATIO = 0.12


def draw_cold_nodes(
    graph_data: GraphData, degrees: np.ndarray, max_links: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw a few targets with attributes, all of whose links are to be held out."""
    is_described = row_counts(graph_data.features) > 0
    is_eligible = graph_data.relation().is_target & is_described & (degrees > 0)
    nodes = rng.permutation(np.flatnonzero(is_eligible))
    nodes = nodes[: int(_COLD_SHARE * len(nodes))]
    budget = min(_COLD_SHARE * degrees.sum(), max_links)
    return np.sort(nodes[np.cumsum(degrees[nodes]) <= budget]).astype(np.int32)


def log_rate_of_unlinked(degrees: np.ndarray, new_item_gain: float) -> float:
    """Return the log ratio of an unlinked target's expected links to a new one's.

    An unlinked target is either new or part of the long tail. A new one is expected to
    gain `new_item_gain` times the links of the average linked target. By the
    Good-Turing estimate, the whole tail gains as many links as there are targets with
    one link. The result is the mean over both kinds.
    """
    n_unlinked, n_once, n_twice = np.bincount(degrees.clip(max=3), minlength=3)[:3]
    if not n_unlinked:
        return 0.0
    linked = degrees[degrees > 0]
    # The size of the tail is four times the Chao1 estimate, which is a lower bound.
    n_in_tail = 2 * (n_once + 1) ** 2 / (n_twice + 1)
    n_new = np.clip(n_unlinked - n_in_tail, 0, _MAX_NEW_RATIO * len(linked))
    tail_in_new_items = (n_once + 1) / (new_item_gain * linked.mean())
    return float(min(np.log((n_new + tail_in_new_items) / n_unlinked), 0))

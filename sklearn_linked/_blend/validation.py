"""The training links that a model sets aside, to learn what its terms are worth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.split import split_links, split_targets
from .._utils.sparse import row_counts

# Recency is read on these multiples of the half-life.
_TIME_SCALES = {"latest": 0.25, "recent": 1.0, "lasting": 4.0}
_HELD_SHARE = 0.1
_MAX_HELD = 20_000
_MIN_LINKS = 400
# This share of the items, with at most as many links, pose as new ones.
_COLD_SHARE = 0.03
# A new item is to gain this share of its links while an old one gains `_HELD_SHARE`.
_COLD_HELD_SHARE = 0.5


class Validation(NamedTuple):
    """A graph less some of its links, and those; none if there are too few to spare.

    `cold_nodes` have lost all their links.
    """

    rest: GraphData
    held: LinkTable
    cold_nodes: np.ndarray
    half_life: float | None
    is_ordered: bool = False

    @classmethod
    def of(
        cls,
        graph_data: GraphData,
        half_life: float | None,
        rng: np.random.Generator,
        *,
        can_spare: bool = True,
        reads_order: bool = False,
    ) -> "Validation":
        """Set aside the latest events of a timed graph, and otherwise random links."""
        links, cold_nodes = graph_data.links, np.empty(0, np.int32)
        size = len(links) if links.events is None else links.events.n_rows
        if size < _MIN_LINKS or not can_spare:
            nothing = links.unordered_table().take(slice(0))
            is_ordered = reads_order and links.events is not None
            return cls(graph_data, nothing, cold_nodes, half_life, is_ordered)
        rest, held = next(split_links(links, _HELD_SHARE, rng, most=_MAX_HELD))
        relation, features = graph_data.relation(), graph_data.features
        if relation.is_bipartite and features is not None:
            # Random links hardly ever leave an item with none, as a new one has.
            is_described = relation.is_target & (row_counts(features) > 0)
            cold_nodes = _draw_cold_nodes(is_described, rest.degree(), rng)
            rest, of_cold_nodes = split_targets(rest, cold_nodes)
            if rest.events is None:
                is_asked = rng.random(of_cold_nodes.n_rows) < _COLD_HELD_SHARE
                held = LinkTable.concat([held, of_cold_nodes.take(is_asked)])
        is_ordered = reads_order and rest.events is not None
        shown = replace(graph_data, links=rest)
        return cls(shown, held, cold_nodes, half_life, is_ordered)

    @property
    def half_lives(self) -> dict[str, float]:
        """The half-lives under which the terms read the events."""
        if self.half_life is None:
            return {}
        return {name: self.half_life * ratio for name, ratio in _TIME_SCALES.items()}


def _draw_cold_nodes(
    is_eligible: np.ndarray, degrees: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    nodes = rng.permutation(np.flatnonzero(is_eligible & (degrees > 0)))
    nodes = nodes[: int(_COLD_SHARE * len(nodes))]
    budget = min(_COLD_SHARE * degrees.sum(), _MAX_HELD)
    return np.sort(nodes[np.cumsum(degrees[nodes]) <= budget]).astype(np.int32)

"""What a link's weight says of its source's taste: a dislike, nothing, or confidence.

A dislike stays a known link, so it is not recommended. But the model neither learns to
predict it nor reads it as evidence, so it pulls no similar target up a list. An amount
of money mostly tells the item's price, and as confidence would favor costly items.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.default_weights import are_counts
from .._graph.link_table import LinkTable
from .._graph.overlay import Overlay
from .._graph.ratings import learn_dislike_limits
from .._graph.relations import Relation
from .._utils.arrays import centered_by_group
from .._utils.sparse import with_values

# From this intraclass correlation on, plain links do better than their amounts.
_PRICE_CORRELATION = 1 / 3
_MIN_DEGREES_OF_FREEDOM = 30


class WeightRules(NamedTuple):
    """Each link type's limit for dislikes, or 0, and whether its weights are prices.

    A type that came after `fit` has neither. It is stored as a dict.
    """

    dislike_limits: list[float]
    are_prices: list[bool]

    @classmethod
    def learn(cls, graph_data: GraphData) -> "WeightRules":
        """Find the link types whose weights are ratings, or prices."""
        limits = learn_dislike_limits(graph_data)
        pairs = zip(limits, graph_data.relations(), strict=False)
        are_prices = [
            not limit and _are_prices(graph_data, relation) for limit, relation in pairs
        ]
        return cls(limits, are_prices)

    def evidence(self, graph_data: GraphData) -> GraphData:
        """Return the graph without dislikes, in which each purchase weighs 1."""
        links = whole = graph_data.links
        limits, are_prices = (
            np.pad(rule, (0, max(links.n_types - len(rule), 0))) for rule in self
        )

        def is_dislike(table: LinkTable) -> np.ndarray:
            limit = limits[0 if table.types is None else table.types]
            return whole.weights_at(table) < limit

        if limits.any():
            links = links.without(is_dislike)
        if are_prices.any():
            links = links.counted(are_prices[: links.n_types])
        return graph_data if links is whole else replace(graph_data, links=links)

    def overlaid_evidence(self, overlay: Overlay, known: GraphData) -> Overlay:
        """Return the overlay's evidence, laid over the `known` evidence."""
        local = self.evidence(overlay.local)
        if local is overlay.local:
            return overlay
        return Overlay(known, local, overlay.touched)

    def evidence_of_rows(self, rows: sp.csr_array) -> sp.csr_array:
        """Return the same for rows of links that have no type."""
        weights = rows.data * (rows.data >= min(self.dislike_limits, default=0))
        is_priced = min(self.are_prices, default=False)
        return with_values(rows, np.sign(weights) if is_priced else weights)


def _are_prices(graph_data: GraphData, relation: Relation) -> bool:
    """Tell whether the weights of a target's links are much alike."""
    links = graph_data.links
    if not relation.is_bipartite or links.is_unweighted:
        return False
    if links.events is None:
        matrix = relation.from_sources(relation.matrix(links))
        targets, weights = matrix.indices, matrix.data
    else:
        events = relation.oriented(links.events.of_type(relation.link_type))
        targets, weights = events.targets, events.weights
    targets, weights = targets[weights > 0], weights[weights > 0]
    # Counts are higher for popular items too, but still tell how much one likes them.
    if not len(weights) or are_counts(weights) or not np.ptp(weights):
        return False
    degrees_of_freedom = len(weights) - np.count_nonzero(np.bincount(targets))
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return False
    logs = np.log(weights, dtype=float)
    residuals = centered_by_group(logs, targets)
    within = np.square(residuals).sum() / degrees_of_freedom
    return bool(1 - within / logs.var(ddof=1) > _PRICE_CORRELATION)

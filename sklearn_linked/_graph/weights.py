"""What a link's weight says of its source's taste: a dislike, nothing, or confidence.

A dislike stays a known link, so it is not recommended. But a model neither learns to
predict it nor reads it as evidence, so it pulls no similar target up a list. An amount
of money mostly tells the item's price, and as confidence would favor costly items.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._utils.arrays import centered_by_group
from .._utils.sparse import entry_rows, row_counts, to_canonical_csr, with_values
from .data import GraphData
from .link_table import LinkTable
from .links import Links
from .overlay import Overlay
from .relations import Relation

# A rating scale has few levels, and its top is in common use. Counts have a long tail.
_MAX_LEVELS = 100
_MIN_TOP_SHARE = 0.05
_MAX_LOW_SHARE = 0.75
# People mostly rate what they like. More low values need stronger evidence.
_USUAL_LOW_SHARE = 0.25
_N_DRAWS = 200_000
# A low rating must foretell further low ones by this many standard errors.
_SIGNIFICANCE = 3
# From this intraclass correlation on, plain links do better than their amounts.
_PRICE_CORRELATION = 1 / 3
_MIN_DEGREES_OF_FREEDOM = 30
_MIN_SHARE_OF_ONES = 0.01
# Beside a median weight of this size, 1 would count for next to nothing.
_LARGE_WEIGHT = 10


class WeightRules(NamedTuple):
    """Each link type's limit for dislikes, or 0, and whether its weights are prices.

    A type that came after `fit` has neither. It is stored as a dict.
    """

    dislike_limits: list[float]
    are_prices: list[bool]

    @classmethod
    def learn(cls, graph_data: GraphData) -> "WeightRules":
        """Find the link types whose weights are ratings, or prices."""
        links, rules = graph_data.links, cls([], [])
        for code in range(links.n_types):
            limit, is_priced = 0.0, False
            # Asked for by type, users and items are told apart within one node set too.
            if not links.is_unweighted and graph_data.relation(code).is_bipartite:
                limit = _dislike_limit(links, graph_data.relation(code))
                is_priced = not limit and _are_prices(links, graph_data.relation(code))
            rules.dislike_limits.append(limit)
            rules.are_prices.append(is_priced)
        return rules

    def evidence(self, graph_data: GraphData) -> GraphData:
        """Return the graph of the latest ratings but dislikes, and purchases of 1."""
        links = graph_data.links
        limits, are_prices = (
            np.pad(rule, (0, max(links.n_types - len(rule), 0))) for rule in self
        )
        if limits.any():
            latest = links.latest(limits > 0)
            links = latest.without(
                lambda rows: latest.weights_at(rows) < limits[rows.type_codes]
            )
        if are_prices.any():
            links = links.counted(are_prices[: links.n_types])
        if links is graph_data.links:
            return graph_data
        return replace(graph_data, links=links)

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

    def for_types_of(self, later: GraphData, known: GraphData) -> "WeightRules":
        """Return the rules of `known`'s link types, as `later` numbers its types."""
        return WeightRules(
            *(_by_type_of(later, known, rule, 0).tolist() for rule in self)
        )

    def with_default_weights(
        self, later: GraphData, known: GraphData, *, adds: bool
    ) -> GraphData:
        """Give links without weights a typical one, where 1 is a dislike or is tiny.

        If `later` adds to the known links, a pair that is rated keeps its rating.
        """
        links = later.links
        if not links.is_unweighted:
            return later
        limits, defaults = self._defaults(known)
        if adds and any(limits):
            is_rated = _by_type_of(later, known, limits, 0) > 0
            links = links.without(
                lambda rows: (
                    is_rated[rows.type_codes] & (_weights_in(known, rows, later) != 0)
                )
            )
        elif set(defaults) == {1}:
            return later
        return replace(
            later, links=links.scaled(_by_type_of(later, known, defaults, 1))
        )

    def rows_with_default_weights(
        self, rows: sp.csr_array, known: GraphData
    ) -> sp.csr_array:
        """Return the same for rows of links; a row of only ones has no weights."""
        owners = entry_rows(rows)
        has_weights = np.zeros(rows.shape[0], bool)
        has_weights[owners[rows.data != 1]] = True
        is_click = ~has_weights[owners]
        if not is_click.any():
            return rows
        default = min(self._defaults(known)[1])
        return with_values(rows, np.where(is_click, default, rows.data))

    def _defaults(self, known: GraphData) -> tuple[list[float], list[float]]:
        """Return each type's limit for dislikes, and its default weight."""
        key = "default weights", *self.dislike_limits
        if key not in known.cache:
            limits = self.dislike_limits or self.learn(known).dislike_limits
            defaults = [
                _default_weight(known.links, *pair) for pair in enumerate(limits)
            ]
            known.cache[key] = limits, defaults
        return known.cache[key]


# The rules of a model that reads every weight as confidence.
NO_RULES = WeightRules([], [])


def _by_type_of(
    later: GraphData, known: GraphData, values: Sequence[float], default: float
) -> np.ndarray:
    """Reorder the values of the known link types as `later` numbers its types."""
    by_name = dict(zip(known.links.type_names or [None], values, strict=False))
    names = later.links.type_names or [None]
    return np.array([by_name.get(name, default) for name in names], np.float32)


def _weights_in(graph_data: GraphData, rows: LinkTable, owner: GraphData) -> np.ndarray:
    """Return a graph's weight, or 0, for each row of another graph, their `owner`."""
    codes = _by_type_of(owner, graph_data, range(graph_data.links.n_types), -1)
    rows = rows.renumbered(graph_data.nodes.match(owner.nodes))
    rows = rows._replace(types=codes[rows.type_codes].astype(np.int8))
    is_shared = (rows.sources >= 0) & (rows.targets >= 0)
    weights = np.zeros(rows.n_rows, np.float32)
    weights[is_shared] = graph_data.links.weights_at(rows.take(is_shared))
    return weights


def _default_weight(links: Links, code: int, limit: float) -> float:
    """Return the median like, the median of large weights, or else 1."""
    if limit:
        ratings = links.latest(np.arange(links.n_types) == code).matrices[code].data
        likes = ratings[ratings >= limit]
        return float(np.median(likes)) if len(likes) else limit
    weights = links.matrices[code].data
    if links.events is not None:
        weights = links.events.of_type(code).weights
    if links.is_unweighted or not len(weights) or _are_counts(weights):
        return 1.0
    median = float(np.median(weights))
    return median if median >= _LARGE_WEIGHT else 1.0


def _are_counts(weights: np.ndarray) -> bool:
    """Tell whether weights are whole numbers, among which 1 is in common use."""
    n_ones = np.count_nonzero(weights == 1)
    return bool(n_ones > _MIN_SHARE_OF_ONES * len(weights) and not (weights % 1).any())


def _are_prices(links: Links, relation: Relation) -> bool:
    """Tell whether the weights of a target's links are much alike."""
    if links.events is None:
        matrix = relation.from_sources(relation.matrix(links))
        targets, weights = matrix.indices, matrix.data
    else:
        events = relation.oriented(links.events.of_type(relation.link_type))
        targets, weights = events.targets, events.weights
    targets, weights = targets[weights > 0], weights[weights > 0]
    # Counts are higher for popular items too, but still tell how much one likes them.
    if not len(weights) or _are_counts(weights) or not np.ptp(weights):
        return False
    degrees_of_freedom = len(weights) - np.count_nonzero(np.bincount(targets))
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return False
    logs = np.log(weights, dtype=float)
    residuals = centered_by_group(logs, targets)
    within = np.square(residuals).sum() / degrees_of_freedom
    return bool(1 - within / logs.var(ddof=1) > _PRICE_CORRELATION)


def _dislike_limit(links: Links, relation: Relation) -> float:
    """Return the middle of the scale, if the ratings below it show a distaste."""
    if links.events is not None:
        n_events = links.events.of_type(relation.link_type).n_rows
        # Nobody rates most items thrice. Such events are purchases or plays.
        if n_events > 2 * relation.from_sources(relation.matrix(links)).nnz:
            return 0.0
        links = links.latest(np.arange(links.n_types) == relation.link_type)
    ratings = relation.from_sources(relation.matrix(links))
    ratings = with_values(ratings, ratings.data.clip(0))  # a refund is no rating
    middle = _middle_of_scale(ratings.data)
    if not middle:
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


def _middle_of_scale(ratings: np.ndarray) -> float:
    """Return the middle of the scale that the weights lie on, or 0 for none."""
    levels, counts = np.unique(ratings, return_counts=True)
    if len(levels) < 2:
        return 0.0
    # Only a few sums of pairs rated twice may lie above the top. With more, a scale
    # looks like quantities that come in packs.
    n_above = len(ratings) - counts.cumsum()
    has_few_above = n_above <= np.maximum(counts / 10, len(ratings) / 200)
    lowest, top = levels[0], levels[has_few_above.argmax()]
    middle = float(lowest + top) / 2
    is_scale = (
        top >= 3 * lowest
        and np.count_nonzero(levels <= top) <= _MAX_LEVELS
        and np.mean(ratings > top - (top - lowest) / 10) >= _MIN_TOP_SHARE
        and np.mean(ratings < middle) <= _MAX_LOW_SHARE
    )
    return middle if is_scale else 0.0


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

"""Turning link weights into confidence, by whether they are ratings, prices or counts.

A low rating is a dislike. It stays a known link, so it is not recommended, but a model
neither trains on it nor scores from it. Other ratings are raised to a power, which
spreads them apart. Prices are replaced by 1, or they would favor costly items. Of
heavy-tailed counts a root is taken, or the largest would dominate.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from .._utils.sparse import entry_rows, signed_power, with_values
from .data import GraphData
from .link_table import LinkTable
from .links import Links
from .overlay import Overlay
from .weight_kinds import are_counts, confidence_power, dislike_limit

# From this median weight on, a default weight of 1 would be negligible.
_LARGE_WEIGHT = 10
# As confidence, three, four and five stars then count about 0.4, 1 and 1.8.
_RATING_POWER = 4.0


class WeightRules(NamedTuple):
    """Each link type's limit for dislikes, or 0, and the power of its weights.

    A type that came after `fit` has neither. It is stored as a dict.
    """

    dislike_limits: list[float]
    powers: list[float]

    @classmethod
    def learn(cls, graph_data: GraphData) -> "WeightRules":
        """Find what the weights mean in each link type."""
        links, rules = graph_data.links, cls([], [])
        for code in range(links.n_types):
            # Asked for by type, users and items are told apart within one node set too.
            relation, limit = graph_data.relation(code), 0.0
            if relation.is_bipartite and not links.is_unweighted:
                limit = dislike_limit(links, relation)
            rules.dislike_limits.append(limit)
            power = _RATING_POWER if limit else confidence_power(links, relation)
            rules.powers.append(power)
        return rules

    def evidence(self, graph_data: GraphData) -> GraphData:
        """Raise the weights to their power. Keep only latest ratings that are likes."""
        links = graph_data.links
        n_later = max(links.n_types - len(self.powers), 0)
        limits = np.array(self.dislike_limits + [0] * n_later)
        powers = np.array(self.powers + [1] * n_later)[: links.n_types]
        if limits.any():
            latest = links.latest(limits > 0)
            links = latest.without(
                lambda rows: latest.weights_at(rows) < limits[rows.type_codes]
            )
        if (powers > 1).any():
            links = links.reweighted(lambda w, c: _confidences(w, limits[c], powers[c]))
        if (powers < 1).any():
            links = links.powered(powers.clip(max=1))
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
        """Do what `evidence` does, for matrix rows of links that have no type."""
        limit = min(self.dislike_limits, default=0)
        # Rows with a long tail most likely belong to the type that had the longest.
        power = min(filter(None, self.powers), default=0 if self.powers else 1)
        weights = _confidences(rows.data * (rows.data >= limit), limit, power)
        return signed_power(with_values(rows, weights), min(power, 1))

    def for_types_of(self, later: GraphData, known: GraphData) -> "WeightRules":
        """Return the rules of `known`'s link types, as `later` numbers its types."""
        if known.links.type_names is None:  # the model reads all types as its one
            return WeightRules(*(rule * later.links.n_types for rule in self))
        limits = _by_type_of(later, known, self.dislike_limits, 0)
        powers = _by_type_of(later, known, self.powers, 1)
        return WeightRules(limits.tolist(), powers.tolist())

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
        factors = _by_type_of(later, known, defaults, 1)
        return replace(later, links=links.reweighted(lambda w, c: w * factors[c]))

    def rows_with_default_weights(
        self, rows: sp.csr_array, known: GraphData
    ) -> sp.csr_array:
        """Give a typical weight to the links in matrix rows that hold only ones."""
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


def _confidences(
    weights: np.ndarray, limits: ArrayLike, powers: ArrayLike
) -> np.ndarray:
    """Turn ratings into (rating / limit) ** power, and leave other weights alone."""
    is_rated = np.greater(limits, 0) & np.greater(powers, 1)
    # The limit is the scale's middle, so a ratio above 2 is a typo, and is capped.
    ratios = np.minimum(weights / np.where(is_rated, limits, 1), 2)
    return np.where(is_rated, np.abs(ratios) ** powers, weights).astype(np.float32)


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
    if links.is_unweighted or not len(weights) or are_counts(weights):
        return 1.0
    median = float(np.median(weights))
    return median if median >= _LARGE_WEIGHT else 1.0

"""What links without weights count as, when they join a graph that has weights."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .data import GraphData
from .link_table import LinkTable
from .ratings import learn_dislike_limits

_MIN_SHARE_OF_ONES = 0.01
# Beside a median weight of this size, 1 would count for next to nothing.
_LARGE_WEIGHT = 10


def are_counts(weights: np.ndarray) -> bool:
    """Tell whether weights are whole numbers, among which 1 is in common use."""
    n_ones = np.count_nonzero(weights == 1)
    return bool(n_ones > _MIN_SHARE_OF_ONES * len(weights) and not (weights % 1).any())


def with_default_weights(
    later: GraphData, known: GraphData, *, adds: bool
) -> GraphData:
    """Give links without weights a typical one, where 1 is a dislike or is tiny.

    If `later` adds to the known links, a pair that is rated already keeps its rating.
    """
    links = later.links
    if not links.is_unweighted or known.links.is_unweighted:
        return later
    if "default weights" not in known.cache:
        known.cache["default weights"] = _default_weights(known)
    defaults, rated_types = known.cache["default weights"]
    if not defaults:
        return later
    names = links.type_names or (None,)
    if rated_types and adds:
        positions = known.nodes.match(later.nodes)
        codes = np.array([rated_types.get(name, -1) for name in names])
        links = links.without(lambda rows: _is_known(rows, known, positions, codes))
    factors = np.array([defaults.get(name, 1) for name in names], np.float32)
    return replace(later, links=links.scaled(factors))


def _is_known(
    rows: LinkTable, known: GraphData, positions: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Mark the rows that `known` has, given its code for each of their types, or -1."""
    types = codes[np.zeros(rows.n_rows, int) if rows.types is None else rows.types]
    rows = rows.renumbered(positions)._replace(types=types)
    is_known = (rows.sources >= 0) & (rows.targets >= 0)
    is_known[is_known] = known.links.weights_at(rows.take(is_known)) != 0
    return is_known


def _default_weights(
    graph_data: GraphData,
) -> tuple[dict[Hashable, float], dict[Hashable, int]]:
    """Return, by type name, each default that is not 1, and the rated types' codes."""
    links, defaults, rated_types = graph_data.links, {}, {}
    for code, limit in enumerate(learn_dislike_limits(graph_data)):
        name = None if links.type_names is None else links.type_names[code]
        weights = links.matrices[code].data
        if limit:
            defaults[name] = float(np.median(weights[weights >= limit]))
            rated_types[name] = code
            continue
        if links.events is not None:
            weights = links.events.of_type(code).weights
        if len(weights) and not are_counts(weights):
            median = float(np.median(weights))
            if median >= _LARGE_WEIGHT:
                defaults[name] = median
    return defaults, rated_types

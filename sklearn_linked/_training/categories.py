"""Keeping a table's few categories from outweighing its measurements.

A row's terms share one total, which suits dozens of words. A single category would take
all of it, and vary more than ten measurements together.
"""

import numpy as np

from .._graph import GraphData
from .._propagation.directions import sampled
from .visible import VisibleUnits

# A standardized measurement has a spread of 1.
_MAX_TERM_SPREAD = 0.5


def with_limited_categories(units: VisibleUnits, graph_data: GraphData) -> VisibleUnits:
    """Lower the terms' total in each node set that has categories and measurements."""
    if units.kind != "mixed":
        return units
    totals = np.array(units.term_weights)
    groups = [(slice(None), np.arange(len(graph_data)))]
    if units.sides is not None:
        groups = [(slice(k + 1, k + 2), x) for k, x in enumerate(graph_data.nodes.sets)]
    for place, members in groups:
        variances = _variances(units, graph_data, members)
        terms = variances[~units.is_gaussian]
        if terms.sum() > 0 and variances[units.is_gaussian].any():
            # The weight that the links gave the terms is no part of their spread.
            spread = np.sqrt(terms @ terms / terms.sum()) / totals[place].mean()
            totals[place] *= min(_MAX_TERM_SPREAD / spread, 1)
    if np.array_equal(totals, units.term_weights):
        return units
    return units._replace(term_weights=tuple(totals.tolist()), has_categories=True)


def is_mostly_measured(units: VisibleUnits, graph_data: GraphData) -> bool:
    """Tell whether measurements hold most of the first node set's variance."""
    if not units.is_gaussian.any():
        return False
    variances = _variances(units, graph_data, graph_data.nodes.sets[0])
    return bool(variances[units.is_gaussian].sum() > variances.sum() / 2)


def _variances(
    units: VisibleUnits, graph_data: GraphData, members: np.ndarray
) -> np.ndarray:
    assert graph_data.features is not None
    rows = units.matrix(graph_data.features, sampled(members))
    shares = np.full(rows.shape[0], 1 / max(rows.shape[0], 1))
    return shares @ rows.power(2) - (shares @ rows) ** 2

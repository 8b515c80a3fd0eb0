"""Visible units whose measurements are each fitted on their own node set.

A column such as a customer's age is zero for every product. Over both sets it would
pass for a word count, or have its spread measured between them. A node whose attributes
are all zero counts as one without attributes.
"""

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._utils.sparse import row_counts, to_canonical_csr
from .statistics import ColumnStatistics
from .visible import VisibleUnits

# A memory-mapped matrix may be far larger than its sample.
_SAMPLE_ENTRIES = 2**19


def fit_units(graph_data: GraphData, visible: str, *, warps: bool) -> VisibleUnits:
    """Fit units to a graph's attributes. With `warps`, heavy tails become normal."""
    features, sides = graph_data.features, graph_data.attribute_sides
    assert features is not None
    parts = []
    for side, members in enumerate(graph_data.nodes.sets if sides is not None else []):
        columns, sample = measurements_of(features, members, visible)
        is_own = sides[columns] == side  # type: ignore[index]
        if is_own.any():
            own = to_canonical_csr(sample[:, is_own])
            parts.append((columns[is_own], _fit(own, "gaussian", warps)))
    measured = np.hstack([part[0] for part in parts]) if parts else None
    units = _fit(features, visible, warps, measured)
    for columns, own_units in parts:
        units = _with_measurements(units, columns, own_units)
    return units if sides is None else units._replace(sides=sides.astype(np.int32))


def measurements_of(
    features: sp.csr_array, members: np.ndarray, visible: str = "auto"
) -> tuple[np.ndarray, sp.csr_array]:
    """Return the columns that are these nodes' measurements, and a sample of them."""
    counts = row_counts(features)[members]
    members = members[counts > 0]
    sample = to_canonical_csr(features[members[:: counts.sum() // _SAMPLE_ENTRIES + 1]])
    columns = np.zeros(0, np.int32)
    if len(members):
        columns = VisibleUnits.choose(ColumnStatistics.of(sample), visible).centered
    return columns, to_canonical_csr(sample[:, columns])


def _fit(
    matrix: sp.csr_array, visible: str, warps: bool, ignored: np.ndarray | None = None
) -> VisibleUnits:
    units = VisibleUnits.fit(matrix, visible, ignored)
    return units.with_normal_tails(matrix) if warps else units


def _with_measurements(
    units: VisibleUnits, columns: np.ndarray, own: VisibleUnits
) -> VisibleUnits:
    """Return `units` with these columns read as `own` reads them."""
    if units.limits is None:
        units = units._replace(limits=np.full(len(units.scale), np.inf, np.float32))
    changes = {"centered": np.union1d(units.centered, columns)}
    for name in "is_gaussian", "scale", "center", "limits":
        changes[name] = getattr(units, name).copy()
        changes[name][columns] = getattr(own, name)
    if own.warped is not None:
        warped, quantiles = columns[own.warped], own.quantiles
        if units.warped is not None:
            warped = np.append(units.warped, warped)
            quantiles = np.vstack([units.quantiles, quantiles])  # type: ignore[list-item]
        order = np.argsort(warped)
        changes |= {"warped": warped[order], "quantiles": quantiles[order]}  # type: ignore[index]
    return units._replace(**changes)  # type: ignore[arg-type]

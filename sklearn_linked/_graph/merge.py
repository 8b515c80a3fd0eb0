"""Joining nodes and attributes that arrived later to those a model was fitted on."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import (
    empty_csr,
    read_only,
    to_canonical_csr,
    with_empty_rows,
    with_values,
    wrap_csr,
)
from .._utils.warnings import warn
from .attributes import attribute_count, filled_columns, is_frame
from .data import GraphData
from .merge_links import merge_links
from .nodes import Nodes


def merge(known: GraphData, later: GraphData) -> GraphData:
    """Return the union by name. Known nodes keep their positions; new ones follow.

    Later links add to the known ones, unless `later.replaces`. Later attributes replace
    the known ones, and are ignored if `known` has none. If nothing changes, `known`
    itself is returned.
    """
    positions = known.nodes.match(later.nodes)
    is_new = positions < 0
    positions[is_new] = len(known) + np.arange(is_new.sum())
    nodes = known.nodes.extended(later.nodes.take(is_new))
    links = merge_links(known.links, later.links, positions, len(nodes), later.replaces)
    features = _merge_features(known, later, positions, len(nodes))
    if nodes is known.nodes and links is known.links and features is known.features:
        return known
    return replace(known, nodes=nodes, links=links, attributes=features, node_data={})


def _merge_features(
    known: GraphData, later: GraphData, positions: np.ndarray, n: int
) -> sp.csr_array | None:
    old = known.features
    if old is None:
        return None
    if later.attributes is not None:
        columns = old.shape[1], known.attribute_names, known.attribute_sides
        later = with_all_columns(later, *columns)
    # A known node that is met only in the later links keeps its attributes.
    is_given = np.full(len(later), later.attributes is not None)
    if later.is_unlisted is not None:
        is_given &= ~later.is_unlisted | (positions >= len(known))
    rows = np.flatnonzero(is_given)
    if not len(rows):
        return with_empty_rows(old, n - len(known))
    listed = later if is_given.all() else later.among(rows)
    check_same_attributes(old.shape[1], known.attribute_names, listed)
    new = listed.features
    if n == len(known) and (old[positions[rows]] != new).nnz == 0:
        return old
    empty_row = empty_csr((1, old.shape[1]))
    source = np.minimum(np.arange(n), len(known))
    source[positions[rows]] = len(known) + 1 + np.arange(len(rows))
    return to_canonical_csr(sp.vstack([old, empty_row, new], format="csr")[source])


def with_all_columns(
    later: GraphData, width: int, names: np.ndarray | None, sides: np.ndarray | None
) -> GraphData:
    """Widen a graph that describes only one of two node sets to the fitted columns.

    `names` and `sides` describe those columns. The other set's nodes become unlisted.
    A graph that does not fit is returned as it is, for the caller to refuse.
    """
    given, n_given = later.attributes, attribute_count(later.attributes)
    if sides is None or later.nodes.sides is None or not 0 < n_given < width:
        return later
    for side in 1, 0:
        columns = np.flatnonzero(sides == side)
        others = later.among(later.nodes.sets[1 - side])
        if len(columns) != n_given or filled_columns(others.attributes).any():
            continue
        if names is not None and later.attribute_names is not None:
            # A name that both sets' tables use got the side as a suffix.
            pairs = zip(names[columns], later.attribute_names, strict=True)
            if any(name not in (own, f"{own}_{side}") for name, own in pairs):
                continue
        if is_frame(given):
            table = given.set_axis(columns, axis=1)
            table = table.reindex(columns=range(width), fill_value=0.0)
            attributes = table if names is None else table.set_axis(names, axis=1)
        else:
            own = later.features
            shape = len(later), width
            attributes = wrap_csr(own.data, columns[own.indices], own.indptr, shape)  # type: ignore[union-attr]
        is_unlisted = later.nodes.sides != side
        if later.is_unlisted is not None:
            is_unlisted |= later.is_unlisted
        return replace(
            later, attributes=attributes, attribute_names=names, is_unlisted=is_unlisted
        )
    return later


def describe_unlisted(known: GraphData, later: GraphData) -> GraphData:
    """Replace the placeholder attributes of `later`'s nodes that `known` describes."""
    old, is_unlisted = known.features, later.is_unlisted
    if old is None or is_unlisted is None:
        return later
    if later.attributes is None:
        nothing = empty_csr((len(later), old.shape[1]))
        later = replace(
            later, attributes=nothing, attribute_names=known.attribute_names
        )
    positions = known.nodes.match(later.nodes)
    is_recalled = is_unlisted & (positions >= 0)
    if not is_recalled.any():
        return later
    rows, recalled = np.flatnonzero(~is_recalled), np.flatnonzero(is_recalled)
    parts = [old[positions[recalled]]]
    if len(rows):
        listed = later.among(rows)
        check_same_attributes(old.shape[1], known.attribute_names, listed)
        parts.append(listed.features)
    order = np.argsort(np.append(recalled, rows))
    features = to_canonical_csr(sp.vstack(parts, format="csr")[order])
    if not sp.issparse(later.attributes):
        features = read_only(features.toarray())
    return replace(later, attributes=features, is_unlisted=is_unlisted & ~is_recalled)


def check_same_attributes(
    expected: int, names: np.ndarray | None, later: GraphData
) -> None:
    """Refuse attributes whose number or names differ from those seen in `fit`."""
    found = 0 if later.features is None else later.features.shape[1]
    if expected != found:
        raise ValueError(
            f"The graph has {found} features (attributes), but the model was fitted "
            f"on {expected}. Encode both graphs' attributes in the same way."
        )
    if (
        names is not None
        and later.attribute_names is not None
        and not np.array_equal(names, later.attribute_names)
    ):
        raise ValueError(
            "The feature names (attribute columns) differ from those seen in fit. "
            "Give the same columns in the same order."
        )


def links_to_known(rows: sp.csr_array, nodes: Nodes, fitted: GraphData) -> sp.csr_array:
    """Renumber the columns of some rows of links as `fitted` does; drop the rest."""
    known = fitted.nodes
    if nodes is known:
        return to_canonical_csr(rows)
    if rows.nnz >= len(nodes):
        columns = known.match(nodes)[rows.indices]
    else:
        columns = known.match(nodes.take(rows.indices))
    if fitted.attributes is None and rows.nnz and (columns < 0).all():
        warn(
            "None of these nodes' neighbors was seen in fit, so their links say "
            f"nothing. Check the names; fit saw {known.names[:3].tolist()}."
        )
    shape = rows.shape[0], len(known)
    renumbered = wrap_csr(rows.data, columns, rows.indptr, shape)
    kept = with_values(renumbered, rows.data * (columns >= 0))
    return to_canonical_csr(
        sp.csr_array((kept.data, kept.indices, kept.indptr), shape, copy=True)
    )

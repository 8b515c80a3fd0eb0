"""Nodes and links that arrive after `fit`, joined to those a model knows."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.attributes import attribute_count, numeric_attributes, take_rows
from .._graph.link_table import LinkTable
from .._graph.links import Links, table_matrix
from .._graph.merge import describe_unlisted, merge
from .._graph.merge_links import holds_all, merge_links
from .._graph.weights import NO_RULES, WeightRules
from .._utils.sparse import check_matrix, entry_rows, with_empty_rows
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView

_MIN_LINKS_TO_WARN = 20


def as_view(known: GraphData, graph: Any) -> RowView:
    """Read a plain matrix as a graph of the same kind as `known`; views pass."""
    if isinstance(graph, RowView):
        return graph
    matrix = check_matrix(graph, "graph")
    check_named_by_position(known, matrix.shape)
    if known.relation().is_bipartite:
        return Graph.from_biadjacency(matrix)
    return Graph(matrix, directed=known.links.directed)


def check_named_by_position(known: GraphData, shape: tuple[int, ...]) -> None:
    """Refuse a plain matrix whose positions could be mistaken for the fitted order."""
    for side, size in enumerate(shape):
        names = known.nodes.names[known.nodes.sets[-side]]
        if names.dtype == object or (
            len(names) == size and not np.array_equal(names, np.arange(size))
        ):
            raise ValueError(
                "A plain matrix names its nodes 0, 1, 2, ..., but the model knows "
                f"nodes such as {names[:3].tolist()}. Pass a Graph with names."
            )


def are_other_nodes(known: GraphData, rows: sp.csr_array) -> bool:
    """Tell whether the rows of a plain matrix are other nodes than the fitted rows.

    It counts the links that each row shares with the fitted row at its position. The
    same node would share almost none (held-out links) or almost all (its whole row).
    Another node shares about as many as chance predicts.
    """
    first, second = known.nodes.sets[0], known.nodes.sets[-1]
    if not known.relation().is_bipartite or rows.shape[0] > len(first):
        return False
    fitted = known.adjacency[first[: rows.shape[0]]][:, second].astype(bool)
    given = rows[:, : len(second)].astype(bool)
    shared = fitted.multiply(given).nnz
    by_chance = fitted.sum(axis=0) @ given.sum(axis=0) / rows.shape[0]
    return bool(
        by_chance / 2 < shared < min(2 * by_chance, 0.8 * fitted.nnz, 0.8 * given.nnz)
    )


def data_after_fit(
    known: GraphData, view: RowView, rules: WeightRules = NO_RULES
) -> GraphData:
    """Return `known` merged with what `view` brings; `known` if that is nothing."""
    return merge(known, arrivals(known, view, rules))


def arrivals(known: GraphData, view: RowView, rules: WeightRules) -> GraphData:
    """Return the nodes and links of a view, ready to be merged into `known`.

    A view of some nodes gives those nodes, and their links to each other and to known
    nodes. If the view's graph has every known link, it is a newer version of `known`,
    so the result is marked to replace the known links instead of adding to them.
    """
    view = _in_columns_of(known, view)
    is_node_view = _is_node_view(view)
    whole = view._data if is_node_view else view._for_fit()
    later = _node_arrivals(known, whole, view._rows) if is_node_view else whole  # type: ignore[arg-type]
    later = rules.with_default_weights(later, known, adds=not later.replaces)
    if later.replaces or not _may_repeat_all(whole, later, known):
        return later
    positions = whole.nodes.match(known.nodes)
    if holds_all(whole.links, known.links, positions):
        return replace(later, replaces=True)
    return later


def replacing(view: RowView) -> RowView:
    """Return a view whose links replace a model's own in an update."""
    return type(view)._of(replace(view._data, replaces=True), view._rows)


def _in_columns_of(known: GraphData, view: RowView) -> RowView:
    return view._with_columns(attribute_count(known.attributes), known.attribute_names)


def _is_node_view(view: RowView) -> bool:
    return isinstance(view, Graph) and view._rows is not None


def _may_repeat_all(whole: GraphData, later: GraphData, known: GraphData) -> bool:
    """Tell cheaply whether `whole` could hold every known link."""
    if len(whole.links) < len(known.links):
        return False
    is_known = known.nodes.match(later.nodes) >= 0
    table = later.links.unordered_table()
    return bool((is_known[table.sources] & is_known[table.targets]).any())


def with_known_attributes(X: GraphLike, known: GraphData | None) -> GraphLike:
    """Fill in the fitted attributes of nodes that X mentions only in its links."""
    if known is None or not isinstance(X, RowView):
        return X
    X = _in_columns_of(known, X)
    described = describe_unlisted(known, X._data)
    return X if described is X._data else type(X)._of(described, X._rows)


def data_to_resume(
    known: GraphData,
    view: RowView,
    replaces: bool = False,
    rules: WeightRules = NO_RULES,
) -> GraphData:
    """Return `data_after_update` for a `partial_fit` that cannot add attributes."""
    view = _in_columns_of(known, view)
    if known.features is None and view._data.attributes is not None:
        raise ValueError(
            "The model was fitted without attributes, and partial_fit cannot add them. "
            "Call fit, or pass the links alone."
        )
    return data_after_update(known, replacing(view) if replaces else view, rules)


def data_after_update(
    known: GraphData, view: RowView, rules: WeightRules = NO_RULES
) -> GraphData:
    """Like `data_after_fit`, but a whole graph replaces links only if it says so."""
    later = arrivals(known, view, rules)
    if later.replaces and not view._data.replaces and not _is_node_view(view):
        # A batch may repeat every known link by chance, and must then still be added.
        later = replace(later, replaces=False)
        if len(known.links) >= _MIN_LINKS_TO_WARN:
            warn(
                "The update repeats every link that the model has, and adds to their "
                "weights. If it is the whole graph again, pass replace=True."
            )
    return merge(known, later)


def _node_arrivals(known: GraphData, whole: GraphData, rows: np.ndarray) -> GraphData:
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    outside = np.setdiff1d(whole.adjacency[rows].indices, rows)
    fitted = outside[known.nodes.match(whole.nodes.take(outside)) >= 0]
    members = np.concatenate([rows, fitted])
    links = whole.links.among(members).without(
        lambda table: np.minimum(table.sources, table.targets) >= len(rows)
    )
    attributes = None if known.features is None else take_rows(whole.attributes, rows)
    features, is_unlisted = numeric_attributes(attributes), None
    if features is not None:
        features = with_empty_rows(features, len(fitted))
        is_unlisted = np.arange(len(members)) >= len(rows)
        if whole.is_unlisted is not None:
            is_unlisted |= whole.is_unlisted[members]
    return replace(
        whole,
        nodes=whole.nodes.take(members),
        links=links,
        attributes=features,
        node_data={},
        is_unlisted=is_unlisted,
    )


def data_with_rows(known: GraphData, rows: sp.csr_array) -> GraphData:
    """Append a node for each row of links.

    The columns are the known nodes, or with two node sets those of the second.
    """
    extended = data_with_blank_nodes(known, rows.shape[0], side=0)
    n_nodes = len(extended)
    targets = known.nodes.sets[-1][rows.indices]
    table = LinkTable(len(known) + entry_rows(rows), targets, rows.data)
    directed = known.links.directed
    later = Links((table_matrix(table, n_nodes, directed),), directed)
    links = merge_links(known.links, later, np.arange(n_nodes), n_nodes)
    return replace(extended, links=links)


def data_with_blank_nodes(known: GraphData, count: int, side: int) -> GraphData:
    """Append nodes without links or attributes."""
    features = known.features
    return replace(
        known,
        nodes=known.nodes.with_unnamed(np.full(count, side)),
        links=known.links.grown(len(known) + count),
        attributes=None if features is None else with_empty_rows(features, count),
    )

"""The nodes to segment, when they are one side of a graph or one table."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.inputs import check_has_rows
from .._database import Rows
from .._database.activity import activity_columns
from .._database.row_graph import own_columns, rows_as_graph
from .._graph import GraphData
from .._graph.attributes import column_names
from .._graph.links import Links
from .._graph.nodes import Nodes
from .._preprocessing.attribute_transformer import AttributeTransformer
from .._preprocessing.table import columns_of, fit_column
from .._utils.optional import import_optional
from .._views import Graph
from .column_choice import chosen_columns


def with_linked_nodes(X: Any) -> GraphData | None:
    """Return the nodes in view, followed by those of the other side or other tables.

    One side has no links of its own, so it is seen together with what it links to. For
    input that is neither one side nor a table, the result is None.
    """
    if isinstance(X, Rows):
        check_has_rows(X)
    view = rows_as_graph(X) if isinstance(X, Rows) else X
    if not isinstance(view, Graph) or not len(view):
        return None
    whole, rows = view._for_transform()
    if rows is None:
        return whole if isinstance(X, Rows) else None
    if not isinstance(X, Rows) or whole.nodes.sides is not None:
        return whole.with_other_side(rows)
    # The rows of other tables are named (table, id).
    is_other = np.array([isinstance(name, tuple) for name in whole.nodes.names])
    return whole.among(np.append(rows, np.flatnonzero(is_other)))


def activity_graph(rows: Rows) -> Graph:
    """Return the rows without links: their own columns, then their activity."""
    query, pandas = rows._query, import_optional("pandas", "Database")
    distinct, firsts, places = np.unique(
        query.rows, return_index=True, return_inverse=True
    )
    activity = {name: values[firsts] for name, values in activity_columns(rows).items()}
    table = pandas.DataFrame(own_columns(query, distinct) | activity)
    nodes = Nodes(query.store.tables[query.table].names(distinct))
    data = GraphData(nodes, Links.empty(len(nodes)), table, column_names(table))
    return Graph._of(data, places)


def fit_encoder(rows: Graph) -> AttributeTransformer | None:
    """Fit an encoder on a table's own rows; None if no column can be encoded."""
    columns = () if rows.attributes is None else columns_of(rows.attributes)
    if all(fit_column(*column)["kind"] == "ignored" for column in columns):
        return None
    return AttributeTransformer().fit(rows)


def fit_activity_encoder(
    rows: Rows, graph: Graph, needs_any: bool
) -> AttributeTransformer | None:
    """Fit an encoder of the rows' `activity_graph` that reads the `chosen_columns`.

    If no column is chosen, the result is None, or with `needs_any` an encoder of all.
    """
    is_chosen = chosen_columns(rows, graph.attributes)
    if is_chosen is None:
        return fit_encoder(graph) if needs_any else None
    table = graph._data.attributes.copy()
    table[table.columns[~is_chosen]] = np.nan
    return fit_encoder(Graph._of(replace(graph._data, attributes=table)))


def encoded(graph: Graph, encoder: AttributeTransformer | None) -> Graph:
    """Return the graph with encoded attributes or, without an encoder, with none."""
    if encoder is not None:
        return encoder.transform(graph)
    bare = replace(graph._data, attributes=None, attribute_names=None)
    return Graph._of(bare, graph._rows)

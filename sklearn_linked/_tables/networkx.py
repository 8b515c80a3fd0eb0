"""Conversion to and from networkx."""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from .._graph.attributes import Attributes, is_frame
from .._graph.data import GraphData
from .._utils.optional import import_optional
from .options import Column, Options
from .records import ROW_KEY, SIDE_KEY, Edge, data_from_records

if TYPE_CHECKING:
    import networkx as nx

# Undirected graphs of networkx forget which end of an edge came first.
_FIRST_END_KEY = "source_node"


def data_from_networkx(graph: "nx.Graph", options: Options) -> GraphData:
    """Build the graph that `Graph.from_networkx` describes."""
    networkx = import_optional("networkx", "Graph.from_networkx")
    if not isinstance(graph, networkx.Graph):
        raise ValueError(f"Expected a networkx graph; got a {type(graph).__name__}.")
    defaults = graph.graph.get("node_default", {})
    nodes = {name: defaults | data for name, data in graph.nodes(data=True)}
    edges = []
    for source, target, given in graph.edges(data=True):
        data = graph.graph.get("edge_default", {}) | given
        first = data.pop(_FIRST_END_KEY, None)
        is_undirected = not graph.is_directed()
        if is_undirected and first is not None and not options.directed:
            source, target = (target, source) if first == target else (source, target)
            is_undirected = False
        edges.append(Edge(source, target, data, is_undirected))
    return data_from_records(nodes, edges, options)


def data_to_networkx(graph_data: GraphData, events: bool | None) -> "nx.Graph":
    """Build the graph that `Graph.to_networkx` describes."""
    networkx = import_optional("networkx", "Graph.to_networkx")
    links = graph_data.links
    if events is None:
        events = links.directed or links.type_names is not None
    table = links.events if events and links.events is not None else links.table
    has_repeats = len(np.unique(table.keys(links.directed))) < table.n_rows
    if has_repeats or links.type_names is not None:
        graph = networkx.MultiDiGraph() if links.directed else networkx.MultiGraph()
    else:
        graph = networkx.DiGraph() if links.directed else networkx.Graph()
    nodes = graph_data.nodes
    names = nodes.names.tolist()
    columns = _attribute_columns(graph_data.attributes)
    extras: dict[Column, list] = {
        key: column.tolist() for key, column in graph_data.node_data.items()
    }
    if nodes.sides is not None:
        extras[SIDE_KEY] = nodes.sides.tolist()
        if nodes.sides_share_names:
            names = list(zip(extras[SIDE_KEY], names, strict=True))
    if clash := [key for key in extras if key in columns]:
        raise ValueError(f"networkx needs the attribute name(s) {clash}. Rename them.")
    columns |= extras
    graph.add_nodes_from(
        (name, {key: column[row] for key, column in columns.items()})
        for row, name in enumerate(names)
    )
    values = {"weight": table.weights.tolist()}
    if table.times is not None:
        is_date = table.times.dtype.kind in "Mm"
        values["time"] = list(table.times) if is_date else table.times.tolist()
    if links.type_names is not None and table.types is not None:
        values["type"] = [links.type_names[code] for code in table.types]
    if not links.directed and (table is links.events or links.source_masks):
        values[_FIRST_END_KEY] = [names[source] for source in table.sources]
    graph.add_edges_from(
        (names[first], names[second], dict(zip(values, row, strict=True)))
        for first, second, *row in zip(
            table.sources, table.targets, *values.values(), strict=True
        )
    )
    return graph


def _attribute_columns(attributes: Attributes) -> dict[Column, list]:
    if attributes is None:
        return {}
    if is_frame(attributes) and attributes.ndim == 2:
        return {key: column.tolist() for key, column in attributes.items()}
    if sp.issparse(attributes):
        return {ROW_KEY: [attributes[[row]] for row in range(attributes.shape[0])]}
    return {ROW_KEY: list(np.array(attributes))}

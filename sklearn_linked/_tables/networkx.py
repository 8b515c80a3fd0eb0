"""Graphs as networkx holds them: nodes and edges that each carry a dictionary."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.attributes import Attributes, check_attributes, column_names, is_frame
from .._graph.data import GraphData
from .._graph.nodes import Nodes
from .._utils.arrays import sorted_unique
from .._utils.optional import nx, pd
from .link_rows import read_links
from .node_table import split_columns
from .options import Column, Options
from .roles import is_label_or_id
from .table import Table, as_column, as_list, find_columns, is_exact_in_float
from .values import is_empty

# Undirected graphs of networkx forget which end of an edge came first.
_FIRST_END_KEY = "source_node"
SIDE_KEY = "bipartite"  # networkx's convention
_ROW_KEY = "attributes"
# What igraph and networkx add when they convert or write a graph. GML drops the _.
_BOOKKEEPING = re.compile(r"_?igraph_?index|(_|igraph)nx_?\w+|networkx_key")
_COLOR = re.compile(r"#[0-9a-fA-F]{6}|rgba?\(")


class Edge(NamedTuple):
    """An edge between two node ids, with its data."""

    source: Hashable
    target: Hashable
    data: dict
    is_undirected: bool


def data_from_records(
    nodes: dict,
    edges: list[Edge],
    options: Options,
    from_text: bool = False,
    shown_names: list | None = None,
) -> GraphData:
    """Build a graph whose nodes keep their order; see `Table` for `from_text`.

    `shown_names` are what a file calls the nodes, apart from their ids.
    """
    names = list(nodes)
    position = {name: row for row, name in enumerate(names)}
    shown = dict(zip(names, shown_names or names, strict=True))
    edges = [as_first_given(edge, shown, options) for edge in edges]
    sources = np.array([position[edge.source] for edge in edges], dtype=np.int32)
    targets = np.array([position[edge.target] for edge in edges], dtype=np.int32)
    ends = [sources, targets]

    columns = _columns(list(nodes.values()))
    sides = marked_sides(columns.get(SIDE_KEY), ends)
    if sides is not None:
        del columns[SIDE_KEY]
        if all(_is_tagged(*node) for node in zip(names, sides, strict=True)):
            names = [name[1] for name in names]  # type: ignore[index]
    table = Table(columns, lambda row: f"node {names[row]!r}", from_text)
    attributes, node_data = _split_node_columns(table, options)
    checked = Nodes.checked(as_column(names), len(names), sides)

    columns = record_columns([edge.data for edge in edges], options)
    if options.weight is None and "weight" in columns and is_empty(columns["weight"]):
        options = replace(options, weight="weight")  # to be refused, not passed over
    if not edges:
        options = replace(options, weight=False, time=False, link_type=False)
    options = replace(options, bipartite=sides is not None)
    table = Table(columns or {"source": ends[0]}, lambda row: f"edge {edges[row][:2]}")
    is_undirected = np.array([edge.is_undirected for edge in edges], dtype=bool)
    links = read_links(table, list(columns), ends, len(names), options, is_undirected)
    return GraphData(checked, links, attributes, column_names(attributes), node_data)


def as_first_given(edge: Edge, names: dict, options: Options) -> Edge:
    """Turn an edge of `to_networkx` back into the row that it came from."""
    if _FIRST_END_KEY not in edge.data:
        return edge
    source, target, data = edge.source, edge.target, dict(edge.data)
    first = data.pop(_FIRST_END_KEY)
    if first is None or options.directed or not edge.is_undirected:
        return edge._replace(data=data)
    # A file may spell a name as text in one place, and as a number in another.
    if first != names.get(source) and str(first) == str(names.get(target, target)):
        source, target = target, source
    return Edge(source, target, data, False)


def record_columns(records: list[dict], options: Options) -> dict[Column, np.ndarray]:
    """Turn edges' data into columns; as in networkx, a missing weight counts as 1."""
    columns = _columns(records)
    for key in columns.keys() & {"weight", options.weight}:
        columns[key] = as_column(record.get(key, 1) for record in records)
    return columns


def _columns(records: list[dict]) -> dict[Column, np.ndarray]:
    """Turn dictionaries into columns, with an empty text or NaN for a missing value."""
    columns = {}
    for key in dict.fromkeys(key for record in records for key in record):
        if _BOOKKEEPING.fullmatch(str(key)):
            continue
        values = [record.get(key) for record in records]
        if is_exact_in_float([value for value in values if type(value) is int]):
            gap = "" if any(isinstance(value, str) for value in values) else np.nan
            values = [record.get(key, gap) for record in records]
        columns[key] = as_column(values)
    return columns


def marked_sides(marks: np.ndarray | None, ends: list[np.ndarray]) -> np.ndarray | None:
    """Return each node's set, if all are marked and every link joins the two."""
    if marks is None or not all(mark in (0, 1) for mark in marks):
        return None
    sides = marks.astype(np.int8)
    return sides if (sides[ends[0]] != sides[ends[1]]).all() else None


def _is_tagged(name: object, side: int) -> bool:
    return isinstance(name, tuple) and len(name) == 2 and name[0] == int(side)


def _split_node_columns(table: Table, options: Options) -> tuple[Attributes, dict]:
    columns, keys, n_nodes = table.columns, list(table.columns), len(table)
    attributes = find_columns(keys, options.attributes, "attributes")
    labels = find_columns(keys, options.labels, "labels") or []
    if attributes is None:
        # Classic GML files keep the class in "value"; generators add "block".
        labels += [key for key in (SIDE_KEY, "value", "block") if key in columns]
        labels += _drawing_keys(columns)
        if _ROW_KEY in columns and _ROW_KEY not in labels:
            attributes = [_ROW_KEY]
    unlabeled = [k for k in keys if k not in labels and not is_label_or_id(k, keys)]
    seen = unlabeled if attributes is None else attributes
    matrix = _stack(columns[seen[0]], seen[0]) if len(seen) == 1 else None
    if matrix is None:
        return split_columns(table, keys, attributes, labels, options)
    keys.remove(seen[0])
    node_data = split_columns(table, keys, [], labels, options)[1]
    return check_attributes(matrix, n_nodes), node_data


def _drawing_keys(columns: dict) -> list[str]:
    """Return a drawing's color and position keys, which often leak the class."""
    keys = ["graphics", "LabelGraphics", "viz"]
    has_colors = any(_COLOR.match(str(x)) for x in columns.get("color", ())[:100])
    has_colors |= columns.keys() >= {"r", "g", "b"}
    is_placed = columns.keys() >= {"x", "y"}
    is_from_d3 = columns.keys() >= {"index", "vx", "vy"}
    if is_from_d3 or (has_colors and (is_placed or "shape" in columns)):
        keys += ["r", "g", "b", "color", "shape", "size", "x", "y", "z", "vx", "vy"]
    return [key for key in keys if key in columns]


def _stack(values: np.ndarray, key: Column) -> Attributes:
    """Return the nodes' vectors as a matrix, or `to_networkx`'s texts; else None."""
    if key == _ROW_KEY and all(isinstance(value, str) for value in values):
        return values
    if all(map(sp.issparse, values)):
        return sp.vstack([row.reshape(1, -1) for row in values], format="csr")
    vectors = [np.asarray(v) for v in values if isinstance(v, list | np.ndarray)]
    if not vectors or any(vector.dtype.kind not in "biuf" for vector in vectors):
        return None
    if len(vectors) < len(values) or len({vector.shape for vector in vectors}) > 1:
        raise ValueError(
            f"The node attribute {key!r} holds vectors, but not one of the same length "
            "for every node. Fill in the others, or choose with attributes=."
        )
    return np.stack(vectors)


def data_from_networkx(graph: "nx.Graph", options: Options) -> GraphData:
    """Build the graph that `Graph.from_networkx` describes."""
    if not isinstance(graph, nx.Graph):
        raise ValueError(f"Expected a networkx graph; got a {type(graph).__name__}.")
    defaults = graph.graph.get("node_default", {})
    nodes = {name: defaults | data for name, data in graph.nodes(data=True)}
    defaults = graph.graph.get("edge_default", {})
    edges = [
        Edge(source, target, defaults | data, not graph.is_directed())
        for source, target, data in graph.edges(data=True)
    ]
    return data_from_records(nodes, edges, options)


def data_to_networkx(graph_data: GraphData, events: bool | None) -> "nx.Graph":
    """Build the graph that `Graph.to_networkx` describes."""
    links = graph_data.links
    if events is None:
        events = links.directed or links.type_names is not None
    table = links.events if events and links.events is not None else links.table
    has_repeats = len(sorted_unique(table.keys(links.directed))) < table.n_rows
    if has_repeats or links.type_names is not None:
        graph = nx.MultiDiGraph() if links.directed else nx.MultiGraph()
    else:
        graph = nx.DiGraph() if links.directed else nx.Graph()
    nodes = graph_data.nodes
    names = nodes.names.tolist()
    columns = _attribute_columns(graph_data.attributes)
    extras: dict[Column, list] = {
        key: as_list(column) for key, column in graph_data.node_data.items()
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
        values["time"] = as_list(table.times)
    if table.times is not None and links.time_zone is not None:
        in_utc = pd.DatetimeIndex(table.times, tz="UTC")
        values["time"] = list(in_utc.tz_convert(links.time_zone))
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
        return {_ROW_KEY: [attributes[[row]] for row in range(attributes.shape[0])]}
    return {_ROW_KEY: list(np.array(attributes))}

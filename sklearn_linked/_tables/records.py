"""Building a graph from nodes and edges that each carry a dictionary of data."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.attributes import Attributes, check_attributes, column_names
from .._graph.data import GraphData
from .._graph.nodes import Nodes
from .link_rows import read_links
from .node_table import split_columns
from .options import Column, Options
from .table import Table, as_column, find_columns, is_exact_in_float
from .values import is_empty

SIDE_KEY = "bipartite"  # networkx's convention
ROW_KEY = "attributes"
# What igraph and networkx add when they convert or write a graph. GML drops the _.
_BOOKKEEPING = re.compile(r"_?igraph_?index|(_|igraph)nx_?\w+|networkx_key")


class Edge(NamedTuple):
    """An edge between two node ids, with its data."""

    source: Hashable
    target: Hashable
    data: dict
    is_undirected: bool


def data_from_records(
    nodes: dict, edges: list[Edge], options: Options, from_text: bool = False
) -> GraphData:
    """Build a graph whose nodes keep their order; see `Table` for `from_text`."""
    names = list(nodes)
    position = {name: row for row, name in enumerate(names)}
    sources = np.array([position[edge.source] for edge in edges], dtype=np.int32)
    targets = np.array([position[edge.target] for edge in edges], dtype=np.int32)
    ends = [sources, targets]

    columns = _columns(list(nodes.values()))
    sides = _sides(columns.get(SIDE_KEY), ends)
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


def _sides(marks: np.ndarray | None, ends: list[np.ndarray]) -> np.ndarray | None:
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
        attributes = [ROW_KEY] if ROW_KEY in columns and ROW_KEY not in labels else None
    if attributes is not None and len(attributes) == 1:
        matrix = _stack(columns[attributes[0]], attributes[0])
        if matrix is not None:
            keys.remove(attributes[0])
            node_data = split_columns(table, keys, [], labels, options)[1]
            return check_attributes(matrix, n_nodes), node_data
    frame, node_data = split_columns(table, keys, attributes, labels, options)
    if frame is not None and frame.shape[1] == 1:
        matrix = _stack(columns[frame.columns[0]], frame.columns[0])
        frame = frame if matrix is None else check_attributes(matrix, n_nodes)
    return frame, node_data


def _stack(values: np.ndarray, key: Column) -> Attributes:
    """Return the nodes' vectors as a matrix, or `to_networkx`'s texts; else None."""
    if key == ROW_KEY and all(isinstance(value, str) for value in values):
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

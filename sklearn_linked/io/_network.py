"""The nodes and edges that a parser has found, before they become a graph."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._graph.nodes import Nodes, as_names
from .._tables.ids import as_typed
from .._tables.networkx import Edge
from .._tables.parsing import is_number
from .._tables.roles import time_column

OPEN_STARTS = None, "-Infinity", "-INF", "*"


@dataclass
class Network:
    """Nodes by id, and edges. `name_keys` lists attributes that may hold names."""

    nodes: dict[Hashable, dict] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    name_keys: tuple[str, ...] = ()
    label_keys: tuple[str, ...] = ()

    def add_node(self, node_id: Hashable, data: dict) -> None:
        """Add a node whose id must be new."""
        if node_id in self.nodes:
            raise ValueError(f"Two nodes have the id {node_id!r}. Rename one.")
        self.nodes[node_id] = data


def named_nodes(names: list, sides: np.ndarray | None) -> Nodes:
    """Return the nodes of a file, without the sides that an export adds to names."""
    tagged = r"""\([01], ?(-?\d+|'[^'\\]*'|"[^"\\]*")\)"""
    if sides is not None and all(re.fullmatch(tagged, str(name)) for name in names):
        names = [ast.literal_eval(str(name))[1] for name in names]
    typed = as_names(names)
    if all(isinstance(name, str) for name in names):
        typed = as_typed(typed)
    return Nodes.checked(typed, len(names), sides)


def timed_edges(
    edges: list[Edge], starts: list[list], node_starts: dict, first: object = None
) -> list[Edge]:
    """Make an event of each start of an edge; together they have the edge's weight.

    An edge with an open start has existed for as long as both of its ends.
    """
    known = [t for times in starts for t in times if t not in OPEN_STARTS]
    if not known and time_column([*{key for edge in edges for key in edge.data}]):
        return edges
    known += [
        t for times in node_starts.values() for t in times if t not in OPEN_STARTS
    ]
    if not known:
        return edges
    known += [] if first in OPEN_STARTS else [first]
    order: Any = float if all(map(is_number, known)) else str
    beginning = min(known, key=order)

    def birth(node: Hashable) -> object:
        times = node_starts.get(node) or [None]
        return min((beginning if t in OPEN_STARTS else t for t in times), key=order)

    events = []
    for edge, times in zip(edges, starts, strict=True):
        data = edge.data
        if len(times) > 1:
            data = data | {"weight": data.get("weight", 1) / len(times)}
        for time in times or [None]:
            if time in OPEN_STARTS:
                time = max(birth(edge.source), birth(edge.target), key=order)
            events.append(edge._replace(data={"time": time} | data))
    return events

"""What the parsers of GraphML, GEXF, GML, Pajek and JSON have in common."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .._tables.parsing import is_number
from .._tables.records import Edge


@dataclass
class Network:
    """Nodes by id and edges. `name_keys` may hold names, where ids only count."""

    nodes: dict[Hashable, dict] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    name_keys: tuple[str, ...] = ()
    label_keys: tuple[str, ...] = ()

    def add_node(self, node_id: Hashable, data: dict) -> None:
        """Add a node whose id must be new."""
        if node_id in self.nodes:
            raise ValueError(f"Two nodes have the id {node_id!r}. Rename one.")
        self.nodes[node_id] = data


def timed_edges(
    edges: list[Edge], starts: list[list], beginning: str | None = None
) -> list[Edge]:
    """Make an event of each start of an edge; together they have the edge's weight.

    An edge without a start has existed from the beginning.
    """
    open_starts = None, "-Infinity", "-INF", "*"
    known = [t for times in starts for t in times if t not in open_starts]
    if not known:
        return edges
    if beginning not in open_starts:
        known.append(beginning)
    beginning = min(known, key=float if all(map(is_number, known)) else str)
    events = []
    for edge, times in zip(edges, starts, strict=True):
        data = edge.data
        if len(times) > 1:
            data = data | {"weight": data.get("weight", 1) / len(times)}
        for time in times or [None]:
            start = beginning if time in open_starts else time
            events.append(edge._replace(data={"time": start} | data))
    return events

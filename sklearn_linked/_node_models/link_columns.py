"""A feature that means over neighbors lose: which common neighbors a node has."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.nodes import Nodes

# A neighbor gets a column if this many labeled nodes have it, so none is personal.
MIN_LABELED_LINKS = 5
MAX_COLUMNS = 10_000


class LinkColumns(NamedTuple):
    """The common neighbors, and each one's place among `width`. Stored as a dict."""

    names: np.ndarray
    sides: np.ndarray | None
    places: np.ndarray
    width: int

    @classmethod
    def fit(cls, graph_data: GraphData, rows: np.ndarray) -> Self:
        """Choose the commonest neighbors of the labeled `rows`."""
        counts = np.bincount(graph_data.adjacency[rows].indices)
        commonest = np.argsort(-counts, kind="stable")[:MAX_COLUMNS]
        nodes = graph_data.nodes.take(commonest[counts[commonest] >= MIN_LABELED_LINKS])
        return cls(nodes.names, nodes.sides, np.arange(len(nodes)), len(nodes))

    @property
    def nodes(self) -> Nodes:
        """The nodes that have a column."""
        return Nodes(self.names, self.sides)

    def indicators(self, graph_data: GraphData) -> sp.csr_array:
        """Return a row for each node of a graph, with a 1 in its column, if any."""
        found = graph_data.nodes.match(self.nodes)
        places = found[found >= 0], self.places[found >= 0]
        ones = np.ones(len(places[0]), np.float32)
        return sp.csr_array((ones, places), (len(graph_data), self.width))

    def take(self, kept: np.ndarray) -> Self:
        """Keep the columns of some of the nodes. The other places stay empty."""
        nodes = self.nodes.take(kept)
        return type(self)(nodes.names, nodes.sides, self.places[kept], self.width)

"""Features that means over neighbors lose: which ones a node has, and its totals."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.erasure import Erasure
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

    def blocks(
        self, graph_data: GraphData, kinds: list[sp.csr_array], rows: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the rows' total weight in each kind of link, and their neighbors."""
        totals = [matrix[rows].sum(axis=1) for matrix in kinds]
        blocks = {"totals": np.column_stack(totals).astype(np.float32)}
        if self.width:
            found = graph_data.nodes.match(Nodes(self.names, self.sides))
            places = found[found >= 0], self.places[found >= 0]
            ones = np.ones(len(places[0]), np.float32)
            columns = sp.csr_array((ones, places), (len(graph_data), self.width))
            blocks["links"] = graph_data.adjacency[rows].sign() @ columns
        return blocks

    def without(self, erasure: Erasure) -> Self:
        """Return the columns without the erased nodes, whose places stay empty."""
        nodes = Nodes(self.names, self.sides)
        kept = erasure.kept_rows(nodes)
        nodes = nodes.take(kept)
        return type(self)(nodes.names, nodes.sides, self.places[kept], self.width)

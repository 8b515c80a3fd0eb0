"""Which nodes and links are to go, and a graph without them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import entry_rows, with_values
from .data import GraphData
from .link_table import LinkTable, is_among, pair_keys
from .links import Links
from .nodes import Nodes


class Erasure(NamedTuple):
    """Nodes, and the two ends of links, by name. Without `types`, every type goes."""

    nodes: Nodes
    sources: Nodes
    targets: Nodes
    types: np.ndarray | None

    def kept_rows(self, nodes: Nodes) -> np.ndarray:
        """Return the positions of the nodes that stay."""
        erased = nodes.match(self.nodes)
        return np.delete(np.arange(len(nodes)), erased[erased >= 0])

    def apply(self, graph_data: GraphData) -> GraphData:
        """Return the graph without these nodes and links."""
        if len(self.sources):
            graph_data = replace(graph_data, links=self._without_links(graph_data))
        return graph_data.among(self.kept_rows(graph_data.nodes))

    def blank_adjacency(self, matrix: sp.csr_array) -> sp.csr_array:
        """Remove the links from a matrix whose nodes are named by position."""
        nodes = Nodes.checked(None, matrix.shape[0])
        is_kept = np.isin(np.arange(len(nodes)), self.kept_rows(nodes))
        sources, targets = entry_rows(matrix), matrix.indices
        is_gone = is_among(pair_keys(sources, targets), self.link_keys(nodes, False))
        stays = is_kept[sources] & is_kept[targets] & ~is_gone
        return with_values(matrix, matrix.data * stays)

    def link_keys(
        self, nodes: Nodes, directed: bool, link_type: Hashable = None
    ) -> np.ndarray:
        """Return the sorted keys of the pairs that lose a link of this type."""
        sources, targets = nodes.match(self.sources), nodes.match(self.targets)
        is_meant = (sources >= 0) & (targets >= 0)
        if self.types is not None and link_type is not None:
            is_meant &= np.array([name == link_type for name in self.types], bool)
        return np.sort(pair_keys(sources[is_meant], targets[is_meant], directed))

    def _without_links(self, graph_data: GraphData) -> Links:
        links = graph_data.links
        keys_by_type = [
            self.link_keys(graph_data.nodes, links.directed, name)
            for name in links.type_names or (None,)
        ]

        def is_erased(rows: LinkTable) -> np.ndarray:
            keys = pair_keys(rows.sources, rows.targets, links.directed)
            found = np.zeros(rows.n_rows, bool)
            for code, erased in enumerate(keys_by_type):
                found |= is_among(keys, erased) & (rows.type_codes == code)
            return found

        return links.without(is_erased)

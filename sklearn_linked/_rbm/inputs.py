"""A graph as the machine reads it: visible data, and one matrix of pairs."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.links import Direction, Links
from .._graph.merge import links_to_known
from .._propagation.pairs import (
    TypeWeights,
    merge_types,
    pair_weights,
    paired_links,
    type_scales,
)
from .._utils.sparse import entry_rows, signed_power, to_canonical_csr, with_values


class LinkReader(NamedTuple):
    """How one model reads signs, directions and types. It is stored as a plain dict.

    A type's weights are multiplied by its `pair_scales` in the pairs, and its links
    count as its `list_values` in neighbor lists. Before that, they are raised to its
    power in `weight_powers`, where the name None stands for links without a type.
    Unless it `reads_attributes`, the model takes neighbor lists in their place.
    """

    is_signed: bool = False
    is_directed: bool = False
    pair_scales: TypeWeights | None = None
    list_values: TypeWeights | None = None
    weight_powers: tuple[tuple[Hashable, float], ...] = ()
    reads_attributes: bool = True

    @property
    def stride(self) -> int:
        """The number of columns that a node has in neighbor lists."""
        return (1 + self.is_directed) * (1 + self.is_signed)

    def weighing(
        self, graph_data: GraphData, type_weights: TypeWeights | None
    ) -> "LinkReader":
        """Return this reader with each type's share of the links set to its weight."""
        if type_weights is None or graph_data.links.type_names is None:
            return self
        links = graph_data.links
        values = {
            name: type_weights[name] / (links.matrix("both", code).nnz or np.inf)
            for code, name in enumerate(links.type_names or ())
        }
        largest = max(values.values()) or 1
        return self._replace(
            pair_scales=type_scales(self.links(graph_data), type_weights),
            list_values={name: value / largest for name, value in values.items()},
        )

    def links(self, graph_data: GraphData) -> Links:
        """Return the paired links, with their weights raised to their powers."""
        links = paired_links(graph_data)
        names = links.type_names or (None,)
        powers = [dict(self.weight_powers).get(name, 1) for name in names]
        if set(powers) == {1}:
            return links
        matrices = tuple(map(signed_power, links.matrices, powers))
        return Links(matrices, links.directed, links.type_names, links.source_masks)

    def pairs(self, graph_data: GraphData) -> sp.csr_array:
        """Return the symmetric weights of the pairs."""
        links = self.links(graph_data)
        if self.pair_scales is not None:
            return merge_types(links, self.pair_scales)
        return links.matrix("both") if links.n_types == 1 else pair_weights(graph_data)

    def outgoing(self, graph_data: GraphData) -> sp.csr_array | None:
        """Return the links that count, from source to target, if they are directed."""
        if not self.is_directed:
            return None
        links = paired_links(graph_data)
        if self.pair_scales is None:
            return links.matrix("out")
        return merge_types(links, self.pair_scales, "out")

    def attributes(self, graph_data: GraphData) -> sp.csr_array | None:
        """Return the graph's attributes, if it has any that this model reads."""
        return graph_data.features if self.reads_attributes else None

    def visible(self, graph_data: GraphData) -> sp.csr_array:
        """Return a fitted graph's attributes or, without any, its neighbor lists."""
        if (attributes := self.attributes(graph_data)) is not None:
            return attributes
        return self.neighbor_lists(graph_data, np.arange(len(graph_data)), graph_data)

    def neighbor_lists(
        self, graph_data: GraphData, rows: np.ndarray, known: GraphData
    ) -> sp.csr_array:
        """Return, for these rows, an entry for each known node they are or link with.

        A known node has a column for each direction, and in each for each sign.
        """
        directions: list[Direction] = ["out", "in"] if self.is_directed else ["both"]
        n_signs = 2 if self.is_signed else 1
        stride = self.stride
        known_index = known.nodes.match(graph_data.nodes.take(rows))
        # Plain rows of attributes are not the fitted nodes that had their positions.
        is_named = self.reads_attributes or len(graph_data.links) > 0
        fitted = np.flatnonzero((known_index >= 0) & is_named)

        owners, columns, values = [], [], []
        for block, direction in enumerate(directions):
            listed = self._listed(graph_data.links, direction, rows)
            listed = links_to_known(listed, graph_data.nodes, known)
            kept = (listed.data > 0) | self.is_signed
            places = stride * listed.indices + block * n_signs + (listed.data < 0)
            owners += [entry_rows(listed)[kept], fitted]
            columns += [places[kept], stride * known_index[fitted] + block * n_signs]
            values += [np.abs(listed.data[kept]), np.ones(len(fitted), np.float32)]
        entries = np.hstack(values), (np.hstack(owners), np.hstack(columns))
        return to_canonical_csr(sp.csr_array(entries, (len(rows), stride * len(known))))

    def _listed(
        self, links: Links, direction: Direction, rows: np.ndarray
    ) -> sp.csr_array:
        """Return these rows' links, each as its sign times its type's value."""
        if self.list_values is None or links.type_names is None:
            return _signs(links.matrix(direction)[rows])
        total = sp.csr_array((len(rows), links.n_nodes), dtype=np.float32)
        for code, name in enumerate(links.type_names):
            if self.list_values[name]:
                signs = _signs(links.matrix(direction, code)[rows])
                total = total + np.float32(self.list_values[name]) * signs
        return total


def _signs(matrix: sp.csr_array) -> sp.csr_array:
    return with_values(matrix, np.sign(matrix.data))

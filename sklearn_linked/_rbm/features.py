"""A model's features for any graph, reading only the nodes they need."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.links import Links
from .._propagation.chain import apply_steps, fit_steps, total_reach
from .._propagation.neighborhood import Neighborhood
from .._propagation.step import Scope, Step
from .._utils.unit_rows import center_and_scale
from .encoder import Encoder, sigmoid
from .inputs import LinkReader
from .readout import Readout


@dataclass(frozen=True)
class FeatureMap:
    """All that `transform` needs. `known` is the fitted graph, if there was one."""

    encoder: Encoder
    reader: LinkReader
    readout: Readout
    known: GraphData | None

    def fit_steps(
        self,
        graph_data: GraphData,
        visible: sp.csr_array,
        pairs: sp.csr_array,
        rng: np.random.Generator,
    ) -> np.ndarray | None:
        """Fit the readout's steps, and return the features if that gives them."""
        steps, is_exact = self.readout.steps, self.readout.is_exact
        if all(type(step).fit is Step.fit for step in steps):
            return None
        near = Neighborhood.whole(pairs, total_reach(steps) + 1)
        scope = self._scope(graph_data, near, visible, near.nodes)
        # Centers hardly depend on M, and are not worth Eq. 45's work for each pair.
        output = fit_steps(steps, self._hidden(scope, alone=is_exact), scope, rng)
        return None if is_exact else self.widened(output)

    def features(self, graph_data: GraphData, rows: np.ndarray | None) -> np.ndarray:
        """Return the features of these rows, or of all."""
        return self.widened(self.apply(self.readout.steps, graph_data, rows))

    def link_vectors(self, graph_data: GraphData) -> np.ndarray:
        """Return unit vectors for a graph that starts with the fitted nodes."""
        steps = self.readout.link_steps
        vectors = self.apply(steps, graph_data, None)
        if len(steps) <= 1:  # not normalized
            center_and_scale(vectors, vectors[: len(self.known or ())].mean(axis=0))
        return vectors

    def apply(
        self, steps: list[Step], graph_data: GraphData, rows: np.ndarray | None
    ) -> np.ndarray:
        """Return the output of these steps for some rows, or for all."""
        reach = total_reach(steps)
        if self.readout.uses_links or self.readout.link_share or reach:
            pairs = self.reader.pairs(graph_data)
        else:
            pairs = Links.empty(len(graph_data)).matrix()
        if rows is None:
            near = Neighborhood.whole(pairs, reach + 1)
        else:
            rows, order = np.unique(rows, return_inverse=True)
            near = Neighborhood.around(pairs, rows, reach + 1)

        if graph_data.features is not None or self.known is None:
            scope = self._scope(graph_data, near, graph_data.features, near.nodes)
        else:
            lists = self.reader.neighbor_lists(graph_data, near.nodes, self.known)
            scope = self._scope(graph_data, near, lists, np.arange(len(near.nodes)))
        output = apply_steps(steps, self._hidden(scope), scope)
        return output if rows is None else output[order]

    def _scope(
        self,
        graph_data: GraphData,
        near: Neighborhood,
        visible: sp.csr_array,
        visible_rows: np.ndarray,
    ) -> Scope:
        def fitted_rows() -> np.ndarray:
            if self.known is None or not near.links.nnz:
                return np.full(len(near.nodes), -1)
            if graph_data.nodes is self.known.nodes:
                return near.nodes
            return self.known.nodes.match(graph_data.nodes.take(near.nodes))

        sides = graph_data.nodes.sides
        return Scope(
            near,
            is_blank=self.encoder.is_blank(visible, visible_rows),
            units=self.encoder.units,
            attributes=visible,
            attribute_rows=visible_rows,
            flows=self.reader.flows(graph_data),
            sides=None if sides is None else sides[near.nodes],
            fitted_rows=fitted_rows,
        )

    def _hidden(self, scope: Scope, *, alone: bool = False) -> np.ndarray:
        """Return the hidden means of all but the farthest nodes."""
        _, visible, rows = scope.described()
        pairs = scope.neighborhood.links
        if alone or not self.readout.uses_links:
            inner = rows[: pairs.shape[0]]
            return sigmoid(self.encoder.pre_activations(visible, inner))
        pre_activations = self.encoder.pre_activations(visible, rows)
        if self.readout.is_exact:
            return self.encoder.pair_means(pre_activations, pairs)
        return self.encoder.node_means(pre_activations, pairs)

    def widened(self, output: np.ndarray) -> np.ndarray:
        """Return one column for each hidden unit; older projections have fewer."""
        n_missing = len(self.encoder.bias) - output.shape[1]
        return np.pad(output, ((0, 0), (0, n_missing))) if n_missing else output

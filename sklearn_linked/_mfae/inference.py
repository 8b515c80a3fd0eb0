"""Hidden and output vectors of a fitted MF+AE, for known nodes and for new ones."""

from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.overlay import Overlay
from .._kernels.batches import take_batch
from .._kernels.products import sparse_product
from .._propagation.operator import neighbor_mean, neighbor_sum, normalized
from .._scoring import FactorScores, LinkScores
from .._training.statistics import node_pieces
from .._utils.chunks import chunks
from .._utils.sparse import (
    entry_rows,
    row_counts,
    to_canonical_csr,
    with_values,
    wrap_csr,
)
from .._utils.unit_rows import Rescaled
from .inputs import EncoderInputs
from .model import NO_DROPOUT, Dropout, Model

_MONTE_CARLO_DRAWS = 32
_PAIRS_PER_PIECE = 4096


def hidden_vectors(
    model: Model,
    inputs: EncoderInputs,
    dropout: Dropout = NO_DROPOUT,
    *,
    with_bias_inputs: bool = True,
) -> np.ndarray:
    """Return the mean of the views' hidden units, or their `summed_views`.

    A new node has no factors of its own, so it gets the autoencoder's units alone.
    Without an autoencoder, it gets the mean of its neighbors' factors.
    """
    links, features, fitted_index, rows = inputs
    n_views = len(model.views)
    width = model.width + n_views * with_bias_inputs
    vectors = np.empty((len(rows), width), np.float32)
    for piece in node_pieces(features, len(rows)):
        part = rows[piece]
        batch, own = take_batch(links, part), fitted_index[part]
        is_new = own < 0
        forward = model.forward(
            model.link_inputs(batch), features, part, own.clip(0), dropout
        )
        views = forward.hidden.reshape(n_views, len(part), -1)[..., :width]
        if "ae" not in model.views and is_new.any():
            averaged = replace(model, views=("ae",)).forward(
                model.link_inputs(batch, power=1), features, part, part, dropout
            )
            views[0, is_new] = averaged.hidden[is_new, :width]
        if model.ranks:
            views[1:, is_new] = 0
            vectors[piece] = model.summed_views(forward.hidden)[0][:, :width]
        else:
            vectors[piece] = np.where(is_new[:, None], views[0], views.mean(axis=0))
    return vectors


class Network(LinkScores):
    """The network's logits in a graph that starts with the fitted nodes.

    It computes the vectors of the nodes that it is asked about, and keeps none.
    `_links` and `_features` have a row for each of `_members`, the nodes it can read.
    """

    def __init__(self, model: Model, graph_data: GraphData) -> None:
        super().__init__(len(graph_data))
        self.model, self._n_fitted = model, len(model.node_encoder)
        self._members = np.arange(self.n_nodes, dtype=np.int32)
        self._links = model.links(graph_data)
        self._features, self._sides = graph_data.features, graph_data.nodes.sides
        self._is_bipartite = graph_data.relation().is_bipartite
        self._is_blank: Any = _is_blank(self._links, self._features)
        self._typical_vectors: dict[str, np.ndarray] = {}

    def factors(self) -> FactorScores:
        """Return the same scores, from stored vectors of all the nodes."""
        return self._factors(self._members)

    def _factors(self, rows: np.ndarray) -> FactorScores:
        hidden, row_bias = self._sources(rows)
        return FactorScores(hidden, self._vectors("outputs", rows), row_bias=row_bias)

    def extended_model(self) -> Model:
        """Return a writable copy of the model, with rows for the new nodes."""
        model = deepcopy(self.model)
        model.node_encoder = self._weights("node_encoder", self._members)
        model.node_decoder = self._weights("node_decoder", self._members)
        if model.ranks:
            Rescaled.in_place(model.node_decoder[self._n_fitted :], model.output_length)
        return model

    def spread(
        self, dropout: Dropout, sources: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """Return the standard deviation under dropout of each column's mean logit."""
        nodes, places = np.unique([sources, targets], return_inverse=True)
        outputs, draws = self._computed("outputs", nodes), []
        for draw in range(_MONTE_CARLO_DRAWS):
            # A forward pass uses several consecutive seeds.
            masks = dropout._replace(seed=8 * draw)
            hidden = self._hidden(nodes, masks)
            logits = FactorScores(hidden, outputs)._score_pairs(*places.reshape(2, -1))
            draws.append(logits.reshape(sources.shape).mean(axis=0))
        return np.std(draws, axis=0, ddof=1, dtype=float).astype(np.float32)

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        hidden, row_bias = self._sources(rows)
        out[:] = hidden @ self._vectors("outputs", columns).T + row_bias[:, None]

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        for part in chunks(len(sources), _PAIRS_PER_PIECE):
            rows, slots = np.unique(sources[part], return_inverse=True)
            columns, places = np.unique(targets[part], return_inverse=True)
            hidden, row_bias = self._sources(rows)
            outputs = self._vectors("outputs", columns)[places]
            out[part] = np.einsum("ij,ij->i", hidden[slots], outputs) + row_bias[slots]

    def _sources(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors and biases of nodes as sources.

        With one node set, each vector is averaged with its neighbors' to reduce noise.
        The bias restores the node's mean score, since a hub's neighbors would
        otherwise score as high as the hub.
        """
        if self.model.is_plain or self._is_bipartite:
            hidden = self._vectors("hidden", rows)
            if self.model.targets_pull and self._features is not None:
                self._pull_toward_targets(hidden[:, : self.model.width], rows)
            return hidden, np.zeros(len(rows), np.float32)
        walk = normalized(self._links_of(rows))
        shares = np.float32(self.model.neighbors_share) * (row_counts(walk) > 0)
        indptr = np.arange(len(rows) + 1, dtype=np.int32)
        own = wrap_csr(1 - shares, rows, indptr, walk.shape)
        around, mixing = _compact(self.model.neighbors_share * walk + own)
        unmixed = self._vectors("hidden", around)
        hidden = neighbor_sum(unmixed, mixing)
        means = (unmixed @ self._mean_output)[np.searchsorted(around, rows)]
        return hidden, means - hidden @ self._mean_output

    def _pull_toward_targets(self, units: np.ndarray, rows: np.ndarray) -> None:
        """Move hidden `units` toward the output vectors of targets with attributes.

        The encoder reads which targets a source links to, but not their attributes.
        The output vectors include those attributes.
        """
        targets, links = _compact(self._links_of(rows))
        is_described = row_counts(self._features)[self._places(targets)] > 0
        weights = self.model.confidence(links.data) * is_described[links.indices]
        outputs = self._vectors("outputs", targets)
        pull = neighbor_sum(outputs, with_values(links, weights))[:, : units.shape[1]]
        units += Rescaled.in_place(pull, self.model.targets_pull).rows
        Rescaled.in_place(units, 1)

    @cached_property
    def _mean_output(self) -> np.ndarray:
        rows = self._members[: self._n_fitted]
        pieces = node_pieces(self._features, len(rows))
        totals = [self._vectors("outputs", rows[p]).sum(axis=0) for p in pieces]
        return np.sum(totals, axis=0) / np.float32(len(rows))

    def _vectors(self, kind: str, rows: np.ndarray) -> np.ndarray:
        """Return "hidden" vectors or "outputs".

        A node with no links and no attributes is only ever a negative sample in
        training, so it gets the vector of a typical node of low degree instead.
        """
        vectors, is_blank = self._computed(kind, rows), self._is_blank[rows]
        if is_blank.any() and not self.model.is_plain:
            vectors[is_blank] = self._typical(kind)[self._side_of(rows[is_blank])]
        return vectors

    def _computed(self, kind: str, rows: np.ndarray) -> np.ndarray:
        """Return "hidden" vectors, "outputs", or the rows of a matrix of weights."""
        if kind == "hidden":
            return self._hidden(rows)
        if kind != "outputs":
            return self._weights(kind, rows)
        model, vectors = self.model, self._weights("node_decoder", rows)
        if self._features is not None:
            for piece in node_pieces(self._features, len(rows)):
                inputs = model.attribute_inputs(
                    self._features, self._places(rows[piece])
                )
                sparse_product(inputs, model.attribute_decoder, add_to=vectors[piece])
        if model.temperature is not None:
            Rescaled.in_place(vectors, 1 / model.temperature)
        return vectors

    def _weights(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return rows of a matrix of weights, which for new nodes are imputed.

        A new node gets the mean row of its neighbors or, with two node sets, of their
        neighbors. The fewer links it has, the more that mean is shrunk toward the row
        of a typical node of low degree.
        """
        weights, is_new = getattr(self.model, name), rows >= self._n_fitted
        taken = weights.take(rows, axis=0, mode="clip")
        if not is_new.any():
            return taken
        around, walk = _compact(normalized(self._links_of(rows[is_new])))
        if self._is_bipartite:
            onward = _first_columns(self._links_of(around), self._n_fitted)
            similar, is_known = neighbor_mean(weights, onward), row_counts(onward) > 0
        else:
            similar = weights.take(around, axis=0, mode="clip")
            is_known = around < self._n_fitted
        is_unlinked = row_counts(walk) == 0
        degrees = row_counts(walk)[entry_rows(walk)]
        trust = is_known[walk.indices] * degrees / (degrees + 1)
        walk = with_values(walk, walk.data * trust)
        typical = self._typical(name)[self._side_of(rows[is_new])]
        typical *= 1 - walk.sum(axis=1)[:, None]
        if name == "node_decoder" and self.model.clears_unlinked:
            typical[is_unlinked] = 0
        taken[is_new] = neighbor_sum(similar, walk, add_to=typical)
        return taken

    def _typical(self, kind: str) -> np.ndarray:
        """Return each node set's mean over the tenth of its nodes with fewest links."""
        if kind not in self._typical_vectors:
            fitted = self._members[: self._n_fitted]
            degrees, means = row_counts(self._links), []
            for side in range(1 if self._sides is None else 2):
                nodes = fitted[self._side_of(fitted) == side]
                if len(linked := nodes[degrees[nodes] > 0]):
                    nodes = linked[degrees[linked] <= np.quantile(degrees[linked], 0.1)]
                total = self._computed(kind, nodes).sum(axis=0)
                means.append(total / max(len(nodes), 1))
            self._typical_vectors[kind] = np.array(means)
        return self._typical_vectors[kind]

    def _places(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._members, rows).astype(np.int32)

    def _links_of(self, rows: np.ndarray) -> sp.csr_array:
        return to_canonical_csr(self._links[self._places(rows)])

    def _side_of(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows), int) if self._sides is None else self._sides[rows]

    @cached_property
    def _encoder(self) -> Model:
        """The model, with imputed factors for new nodes if it has no autoencoder."""
        if "ae" in self.model.views or self.n_nodes == self._n_fitted:
            return self.model
        return self.extended_model()

    def _hidden(self, rows: np.ndarray, dropout: Dropout = NO_DROPOUT) -> np.ndarray:
        n_encoded = len(self._encoder.node_encoder)
        links = _first_columns(self._links, n_encoded)
        fitted_index = np.where(self._members < n_encoded, self._members, np.int32(-1))
        inputs = EncoderInputs(links, self._features, fitted_index, self._places(rows))
        return hidden_vectors(self._encoder, inputs, dropout)


class OverlaidNetwork(Network):
    """A `Network` for a few new nodes, which reads only them and their neighbors."""

    def __init__(self, fitted: Network, overlay: Overlay) -> None:
        vars(self).update(vars(fitted), n_nodes=len(overlay), _encoder=fitted.model)
        self._fitted, self._members = fitted, overlay.members
        links = self.model.links(overlay.local)
        self._links = overlay.matrix(fitted._links, links)[overlay.members]
        self._features, self._sides = overlay.local.features, overlay.nodes.sides
        is_blank = _is_blank(links, self._features)
        self._is_blank = overlay.appended(fitted._is_blank, is_blank)

    def factors(self) -> FactorScores:
        """Return the vectors of the new nodes alone."""
        return self._factors(self._members[self._members >= self._n_fitted])

    @cached_property
    def _mean_output(self) -> np.ndarray:
        return self._fitted._mean_output

    def _typical(self, kind: str) -> np.ndarray:
        return self._fitted._typical(kind)


def _is_blank(links: sp.csr_array, features: sp.csr_array | None) -> np.ndarray:
    """Mark the nodes with neither links nor attributes."""
    is_blank = row_counts(links) == 0
    return is_blank if features is None else is_blank & (row_counts(features) == 0)


def _first_columns(links: sp.csr_array, count: int) -> sp.csr_array:
    return links if links.shape[1] == count else to_canonical_csr(links[:, :count])


def _compact(matrix: sp.csr_array) -> tuple[np.ndarray, sp.csr_array]:
    """Return the columns that have entries, and the matrix of only those."""
    if matrix.nnz < matrix.shape[1]:
        columns, indices = np.unique(matrix.indices, return_inverse=True)
    else:  # counting is quicker than sorting so many
        is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        columns = np.flatnonzero(is_used)
        indices = (is_used.cumsum() - 1)[matrix.indices]
    shape = matrix.shape[0], len(columns)
    compact = sp.csr_array((matrix.data, indices, matrix.indptr), shape)
    return columns.astype(np.int32), to_canonical_csr(compact)

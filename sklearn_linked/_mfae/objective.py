"""MF+AE's loss and its gradient on a batch, with dropout sampled or as a penalty."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._kernels.batches import Batch, drop_entries, take_batch
from .._kernels.products import (
    BLOCK_ROWS,
    dense_product,
    sparse_product,
    transposed,
)
from .._utils.sparse import row_counts, to_canonical_csr, with_values
from .kernels import decode
from .model import NO_DROPOUT, Dropout, Forward, Model
from .penalty import penalized_decode

# The weight of the self loop of a node without attributes. With attributes it is 1.
_SELF_LINK_WEIGHT = 0.2
# A pass reads at most about this many attributes of linked nodes, but always a few
# links a node.
_LINKED_ATTRIBUTES_PER_PASS = 2e7
_MIN_LINKS_PER_NODE = 4


class Gradient(NamedTuple):
    """Minus a gradient, as `batch.T @ factors` plus `dense` in some distinct `rows`."""

    batch: Batch
    factors: np.ndarray
    rows: np.ndarray | None = None
    dense: np.ndarray | None = None


class Outputs(NamedTuple):
    """The output vectors of a batch's links and negative samples.

    `linked` and `drawn` index `table`. Without attributes, that is W2 itself. With
    them, it has a row for each of `nodes`, computed from their `attributes`.
    """

    table: np.ndarray
    linked: np.ndarray
    drawn: np.ndarray
    nodes: np.ndarray | None = None
    attributes: Batch | None = None


class Examples(NamedTuple):
    """The encoder's inputs, and the links that the decoder is to reconstruct."""

    inputs: Batch
    targets: sp.csr_array | Batch
    features: sp.csr_array | None
    skipped_share: float

    @classmethod
    def of(cls, model: Model, graph_data: GraphData) -> "Examples":
        """Return the examples of a whole graph, with a row for each node."""
        links = model.links(graph_data)
        return cls(
            model.link_inputs(links),
            _targets(model, graph_data),
            graph_data.features,
            0.0 if model.is_plain else _skipped_share(graph_data, links.nnz),
        )


class Objective:
    """The loss of a `Model` on a graph, under one draw of dropout."""

    def __init__(self, model: Model, examples: Examples, rho: float) -> None:
        self.model = model
        self.inputs, self.targets, self.features, self.skipped_share = examples
        # Alone, a view needs no weight against the other.
        self.view_weights = np.array([1, rho][: len(model.views)], np.float32)
        self._slots = np.full(len(model.node_decoder), -1, np.int32)

    def gradients(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        absent_weight: float,
        dropout: Dropout,
    ) -> tuple[float, dict[str, Gradient], np.ndarray]:
        """Return the rows' loss, and minus its gradient in weights and hidden biases.

        Each of the distinct `columns` that a row lacks counts `absent_weight` times.
        """
        n_views, sampled = len(self.view_weights), self._sampled(dropout)
        links = take_batch(self.inputs, rows)
        forward = self.model.forward(links, self.features, rows, rows, sampled)
        keys = np.concatenate([rows] * n_views)
        targets = take_batch(self.targets, keys)
        targets = drop_entries(targets, keys, self.skipped_share, dropout.seed + 4)
        outputs = self._outputs(targets.indices, columns, sampled)
        self._slots[outputs.drawn] = np.arange(len(columns))
        losses, pre_activation_errors, gradients = self._decode(
            forward, targets, outputs, absent_weight, dropout
        )
        self._slots[outputs.drawn] = -1
        decoder = gradients["node_decoder"]._replace(rows=columns)
        gradients["node_decoder"] = decoder
        if outputs.attributes is not None:
            errors = _output_errors(decoder, outputs)
            gradients |= self._decoder_gradients(decoder, outputs, errors)
        by_view = pre_activation_errors.reshape(-1, len(rows), self.model.width)
        return float(losses.sum()), gradients, by_view.sum(axis=1)

    def _decoder_gradients(
        self, decoder: Gradient, outputs: Outputs, errors: np.ndarray
    ) -> dict[str, Gradient]:
        """Return both decoders' gradients, given the `errors` of `outputs.table`."""
        attributes = Gradient(outputs.attributes, errors)  # type: ignore[arg-type]
        return {"node_decoder": decoder, "attribute_decoder": attributes}

    def _sampled(self, dropout: Dropout) -> Dropout:
        return dropout

    def _row_weights(self, n_rows: int) -> np.ndarray:
        return self.view_weights.repeat(n_rows // len(self.view_weights))

    def _outputs(
        self, linked: np.ndarray, drawn: np.ndarray, dropout: Dropout
    ) -> Outputs:
        model = self.model
        if self.features is None:
            return Outputs(model.node_decoder, linked, drawn)
        nodes, places = np.unique(np.concatenate([drawn, linked]), return_inverse=True)
        attributes = model.attribute_inputs(
            self.features, nodes, dropout.inputs, dropout.seed + 3
        )
        table = sparse_product(
            attributes, model.attribute_decoder, model.node_decoder[nodes]
        )
        places = places.astype(np.int32)
        drawn, linked = np.split(places, [len(drawn)])
        return Outputs(table, linked, drawn, nodes, attributes)

    def _decode(
        self,
        forward: Forward,
        targets: Batch,
        outputs: Outputs,
        absent_weight: float,
        dropout: Dropout,
    ) -> tuple[np.ndarray, np.ndarray, dict[str, Gradient]]:
        """Return losses, and minus their gradients in pre-activations and weights."""
        hidden = forward.hidden
        link_errors = np.empty(len(targets.data), np.float32)
        drawn_errors = np.empty((len(hidden), len(outputs.drawn)), np.float32)
        pre_activation_errors = np.empty((len(hidden), self.model.width), np.float32)
        losses = np.empty(len(hidden), np.float32)
        decode(
            *(hidden, targets.indptr, outputs.linked, targets.data, outputs.table),
            *(outputs.drawn, self._slots),
            self._row_weights(len(hidden)),
            absent_weight,
            1 / (1 - dropout.hidden),
            self.model.ranks,
            *(link_errors, drawn_errors, pre_activation_errors, losses),
        )
        gradients = {
            name: Gradient(batch, pre_activation_errors)
            for name, batch in encoder_inputs(forward).items()
        }
        links = targets._replace(data=link_errors)
        dense = dense_product(drawn_errors.T, hidden)
        gradients["node_decoder"] = Gradient(links, hidden, dense=dense)
        return losses, pre_activation_errors, gradients


class PenalizedObjective(Objective):
    """The same loss without masks, plus what dropout would add to it on average."""

    def _sampled(self, dropout: Dropout) -> Dropout:
        return NO_DROPOUT

    def _decode(
        self,
        forward: Forward,
        targets: Batch,
        outputs: Outputs,
        absent_weight: float,
        dropout: Dropout,
    ) -> tuple[np.ndarray, np.ndarray, dict[str, Gradient]]:
        hidden, width = forward.hidden, self.model.width
        inputs, n_drawn = encoder_inputs(forward), len(outputs.drawn)
        owners, slopes, noise = self._input_noise(forward, dropout.inputs)
        order = np.flatnonzero(slopes.any(axis=1))
        order = order[np.argsort(owners[order], kind="stable")]
        starts = np.searchsorted(owners[order], np.arange(len(hidden) + 1))

        n_blocks = -(-len(hidden) // BLOCK_ROWS)
        link_errors, drawn_errors, noise_errors = (
            np.zeros((n_rows, hidden.shape[1]), np.float32)
            for n_rows in (len(targets.data), n_blocks * n_drawn, len(order))
        )
        pre_activation_errors = np.zeros((len(hidden), width), np.float32)
        losses = np.empty(len(hidden), np.float32)
        penalized_decode(
            *(hidden, starts.astype(np.int32), noise[order]),
            *(targets.indptr, outputs.linked, targets.data),
            *(outputs.table, outputs.drawn, self._slots),
            *(self._row_weights(len(hidden)), absent_weight, _odds(dropout.hidden)),
            *(link_errors, drawn_errors, noise_errors, pre_activation_errors, losses),
        )

        errors = pre_activation_errors[owners]
        errors[order] += slopes[order] * noise_errors[:, :width]
        gradients = {}
        for name, batch in inputs.items():
            part, errors = np.split(errors, [len(batch.data)])
            gradients[name] = Gradient(_one_entry_per_row(batch), part)
        links = _one_entry_per_row(targets._replace(data=np.ones_like(targets.data)))
        dense = drawn_errors.reshape(n_blocks, n_drawn, -1).sum(axis=0)
        gradients["node_decoder"] = Gradient(links, link_errors, dense=dense)
        return losses, pre_activation_errors, gradients

    def _input_noise(
        self, forward: Forward, rate: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each input's row, and its noise's slope and size in hidden units."""
        model, n_rows = self.model, len(forward.hidden) // len(self.model.views)
        owners, terms, spreads = [], [], []
        for name, batch in encoder_inputs(forward).items():
            rows = np.arange(batch.shape[0]).repeat(row_counts(batch))
            # The MF view's input is the node's identity, which is never dropped.
            is_identity = (np.array(model.views) == "mf")[rows // n_rows]
            is_identity &= name == "node_encoder"
            owners.append(rows)
            terms.append(getattr(model, name)[batch.indices] * batch.data[:, None])
            spreads.append(~is_identity * np.float32(_odds(rate) ** 0.5))
        rows = np.concatenate(owners)
        is_on = forward.hidden[rows, : model.width] > 0
        slopes = is_on * np.concatenate(spreads)[:, None]
        noise = np.pad(np.vstack(terms) * slopes, ((0, 0), (0, len(model.views))))
        return rows, slopes, noise


def _odds(rate: float) -> float:
    """Return the variance of a mask that drops at this rate and scales the rest up."""
    return rate / (1 - rate)


def _one_entry_per_row(batch: Batch) -> Batch:
    size = len(batch.data)
    indptr = np.arange(size + 1, dtype=np.int32)
    return batch._replace(indptr=indptr, shape=(size, batch.shape[1]))


def encoder_inputs(forward: Forward) -> dict[str, Batch]:
    """Return the input of each of the encoder's weight matrices."""
    inputs = {"node_encoder": forward.node_inputs}
    if forward.attribute_inputs is not None:
        inputs["attribute_encoder"] = forward.attribute_inputs
    return inputs


def _output_errors(decoder: Gradient, outputs: Outputs) -> np.ndarray:
    """Return the decoder's gradient as one row for each of `outputs.table`."""
    shape = len(decoder.factors), len(outputs.table)
    links = decoder.batch._replace(indices=outputs.linked, shape=shape)
    errors = sparse_product(transposed(links), decoder.factors)
    errors[outputs.drawn] += decoder.dense
    return errors


def _skipped_share(graph_data: GraphData, n_links: int) -> float:
    """Return the share of links that a step drops from its loss, to save time.

    Each link needs its target's attributes, which would dominate the cost of a step.
    The remaining links are scaled up, so the gradient stays unbiased.
    """
    if graph_data.features is None or not graph_data.features.nnz or not n_links:
        return 0.0
    affordable = _LINKED_ATTRIBUTES_PER_PASS * len(graph_data) / graph_data.features.nnz
    return max(
        1 - max(affordable, _MIN_LINKS_PER_NODE * len(graph_data)) / n_links, 0.0
    )


def _targets(model: Model, graph_data: GraphData) -> sp.csr_array:
    """Return the links to reconstruct, with self loops if there is one node set.

    A self loop ties a node's output vector to its hidden units. A node with neither
    links nor attributes gets none, or it would learn to be unlike every other node.
    """
    pairs = model.links(graph_data, "out")
    if model.ranks:  # ranking metrics average over nodes, so a hub's links count less
        links = with_values(pairs, model.link_inputs(pairs).data)
    else:
        links = with_values(pairs, model.confidence(pairs.data))
    if model.is_plain or graph_data.relation().is_bipartite:
        return links
    own = _SELF_LINK_WEIGHT * (row_counts(model.links(graph_data)) > 0)
    if graph_data.features is not None:
        own[row_counts(graph_data.features) > 0] = 1
    return to_canonical_csr(links + sp.diags_array(own.astype(np.float32)))

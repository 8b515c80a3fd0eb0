"""MF+AE's parameters and its forward pass."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from .._blend.order import Sequences
from .._blend.paths import ORDER_DECAY
from .._blend.validation import Validation
from .._blend.walker import confidence, typical_weight
from .._graph import GraphData
from .._graph.links import Direction
from .._kernels.batches import Batch, drop_entries, stack_batches
from .._kernels.optimizer import BIAS_INPUT
from .._kernels.products import sparse_product
from .._propagation.pairs import TypeWeights, merge_types, paired_links, type_scales
from .._training.node_sets import fit_units
from .._training.schedule import initial_weights
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts, strengths, to_canonical_csr, with_values
from .._utils.unit_rows import Rescaled
from .kernels import activate
from .start import smooth_over_links, spectral_directions

_INITIAL_SPREAD = 0.03
# Most ReLUs start switched on.
_INITIAL_BIAS = 0.15
# A larger graph gets too few passes for communities to emerge from random weights.
_MAX_NODES_FOR_RANDOM_START = 50_000
# A sharp softmax overfits a small graph. Below `_MANY_LINKS`, the temperature grows as
# the ratio of links to the power `_SOFTENING`.
_TEMPERATURE, _MANY_LINKS, _SOFTENING = 0.11, 500_000, 0.15
# The factor on the temperature where the encoder weighs links by recency.
_ORDER_SOFTENING = 1.5
# Under the ranking loss, the root mean square of each row of W2.
_OUTPUT_SPREAD = 0.18
_TARGETS_PULL = 2.0
_RECENCY = 0.2, 2.0, ORDER_DECAY
WEIGHT_NAMES = (
    "node_encoder",
    "node_decoder",
    "attribute_encoder",
    "attribute_decoder",
)


class Dropout(NamedTuple):
    """Rates of dropout on inputs and hidden units, and the seed of the masks."""

    inputs: float = 0.0
    hidden: float = 0.0
    seed: int = 0


NO_DROPOUT = Dropout()


class Forward(NamedTuple):
    """A batch on its way through the encoder; rows hold one view after the other."""

    node_inputs: Batch
    attribute_inputs: Batch | None
    hidden: np.ndarray


@dataclass
class Model:
    """The weights and how inputs are scaled. Estimators store it as a plain dict.

    W1 and W2 each have a row for every node and, apart, for every attribute. A row of
    W2 ends in one bias for each of `views`. Link types are merged by `type_scales`.
    """

    views: tuple[str, ...]
    is_plain: bool
    typical_weight: float
    units: dict[str, Any] | None
    node_encoder: np.ndarray
    node_decoder: np.ndarray
    attribute_encoder: np.ndarray
    attribute_decoder: np.ndarray
    biases: np.ndarray
    type_scales: TypeWeights | None = None
    attribute_weight: float = 0.6
    # How far a node's hidden units move toward its neighbors' mean before scoring.
    neighbors_share: float = 0.5
    # With two node sets, the weight of a source's targets' outputs beside its units.
    targets_pull: float = 0.0
    # If set, a link's weight is multiplied by `base + gain * decay**age`, where the age
    # is the number of later times at which its source has events.
    recency: tuple[float, float, float] | None = None
    # Under the ranking loss, a logit is a cosine over this temperature, and the hidden
    # vector is the first view's plus `mf_share` times the second's.
    temperature: float | None = None
    mf_share: float = 1.0
    # The fixed length of each row of `node_decoder`, or 0 if it is free.
    output_length: float = 0.0
    # Whether a node without links has zeros in `node_decoder`, so that its output
    # vector comes from its attributes alone.
    clears_unlinked: bool = False

    @classmethod
    def start(
        cls,
        validation: Validation,
        views: tuple[str, ...],
        loss: str,
        width: int,
        type_weights: TypeWeights | None,
        rng: np.random.Generator,
    ) -> "Model":
        """Start from small random weights, or from the links where passes are few."""
        graph_data, measured = validation.rest, validation.with_all_types
        units, scales = None, None
        if graph_data.features is not None:
            units = fit_units(graph_data, "auto", warps=False)
        if type_weights is not None:
            scales = type_scales(paired_links(measured), type_weights)
        adjacency = merged_links(graph_data, scales, "both")
        typical = typical_weight(merged_links(measured, scales, "both"))
        if loss == "ranking":  # before the weights exist, so that memory peaks lower
            links = with_values(adjacency, confidence(adjacency.data, typical))
            links = graph_data.relation().from_sources(links)
            directions = spectral_directions(links, width, rng)
        sizes = len(graph_data), 0 if units is None else len(units.scale)
        n_outputs = width + len(views)
        encoder = initial_weights(sizes[0], width, _INITIAL_SPREAD, rng)
        is_smoothed = loss == "balanced" and sizes[0] > _MAX_NODES_FOR_RANDOM_START
        if is_smoothed:  # before the decoder exists, so that memory peaks lower
            smooth_over_links(encoder, adjacency)
        shapes = (sizes[0], n_outputs), (sizes[1], width), (sizes[1], n_outputs)
        weights = [initial_weights(*shape, _INITIAL_SPREAD, rng) for shape in shapes]
        model = cls(
            views,
            loss == "plain",
            typical,
            None if units is None else units._asdict(),
            node_encoder=encoder,
            node_decoder=weights[0],
            attribute_encoder=weights[1],
            attribute_decoder=weights[2],
            biases=np.full((len(views), width), _INITIAL_BIAS, np.float32),
            type_scales=scales,
        )
        if model.is_plain:
            # The biases start at the links' density. From logits of 0, the first steps
            # would switch all the ReLUs off for good.
            density = (adjacency.nnz + 1) / (sizes[0] ** 2 + 2)
            model.node_decoder[:, width:] = logit(density) / BIAS_INPUT
        elif loss == "ranking":
            model._start_ranking(directions, links.nnz)
        elif is_smoothed:
            model.node_decoder[:, :width] = model.node_encoder
        if graph_data.relation().is_bipartite and not model.is_plain:
            model.clears_unlinked = True
            model.node_decoder[row_counts(adjacency) == 0] = 0
        return model

    def _start_ranking(self, directions: np.ndarray, n_links: int) -> None:
        scarcity = max(_MANY_LINKS / max(n_links, 1), 1)
        self.temperature = _TEMPERATURE * scarcity**_SOFTENING
        self.targets_pull = _TARGETS_PULL
        self.output_length = _OUTPUT_SPREAD * self.width**0.5
        directions *= self.output_length
        self.node_encoder += directions
        self.node_decoder[:, : self.width] = self.node_encoder
        Rescaled.in_place(self.node_decoder, self.output_length)

    def read_order(self) -> None:
        """Weigh each source's latest events most. Call it before training."""
        self.recency = _RECENCY
        if self.temperature is not None:
            self.temperature *= _ORDER_SOFTENING
            # The MF view ignores order, so it gets the weight of an old event.
            self.mf_share *= _RECENCY[0]

    @property
    def width(self) -> int:
        """The number of hidden units."""
        return self.biases.shape[1]

    @property
    def ranks(self) -> bool:
        """Whether the loss is the ranking loss."""
        return self.temperature is not None

    @property
    def view_shares(self) -> np.ndarray:
        """How much each view adds to `summed_views`."""
        return np.array([1, self.mf_share][: len(self.views)], np.float32)

    def summed_views(self, hidden: np.ndarray) -> tuple[np.ndarray, Rescaled]:
        """Return the weighted sum of the views, and its hidden units at length 1."""
        views = hidden.reshape(len(self.views), -1, hidden.shape[1])
        total = np.einsum("v,vij->ij", self.view_shares, views)
        total[:, self.width :] = BIAS_INPUT
        return total, Rescaled.in_place(total[:, : self.width], 1)

    def links(
        self, graph_data: GraphData, direction: Direction = "both"
    ) -> sp.csr_array:
        """Return a graph's links as one matrix; by default, the encoder's input."""
        links = merged_links(graph_data, self.type_scales, direction)
        if self.recency is None:
            return links
        key = "by recency", self.recency, str(self.type_scales), direction
        if key not in graph_data.cache:
            base, gain, decay = self.recency
            history = Sequences.of(graph_data, None).history(decay)
            weighted = base * links + gain * links.multiply(history)
            graph_data.cache[key] = to_canonical_csr(weighted)
        return graph_data.cache[key]

    def confidence(self, weights: np.ndarray) -> np.ndarray:
        """Turn link weights into weights in the loss."""
        return confidence(weights, self.typical_weight)

    def link_inputs(self, links: Any, power: float | None = None) -> Batch:
        """Return rows of links as the autoencoder reads them, over degree**power."""
        if power is None:
            power = 0 if self.is_plain else 0.5
        inputs = Batch(
            links.indptr, links.indices, self.confidence(links.data), links.shape
        )
        scale = (np.maximum(strengths(inputs), 1) ** -power).astype(np.float32)
        return inputs._replace(data=inputs.data * scale.repeat(row_counts(links)))

    def attribute_inputs(
        self,
        features: sp.csr_array,
        rows: np.ndarray,
        dropout: float = 0,
        seed: int = 0,
    ) -> Batch:
        """Return these nodes' attributes, scaled to weigh about as much as links."""
        units = VisibleUnits(**self.units)  # type: ignore[arg-type]
        batch, _ = units.encode(features, rows)
        scale: Any = np.float32(self.attribute_weight)
        if len(units.centered):
            measured = np.float32(len(units.centered) ** -0.5)
            scale = np.where(units.is_gaussian[batch.indices], measured, scale)
        batch = batch._replace(data=batch.data * scale)
        return drop_entries(batch, rows, dropout, seed)

    def forward(
        self,
        links: Batch,
        features: sp.csr_array | None,
        rows: np.ndarray,
        own: np.ndarray,
        dropout: Dropout,
    ) -> Forward:
        """Encode `rows`. `own` holds their rows in W1, which the MF view reads."""
        n_rows, inputs, attributes = len(rows), [], None
        if "ae" in self.views:
            inputs.append(drop_entries(links, rows, dropout.inputs, dropout.seed))
        if "mf" in self.views:
            indptr = np.arange(n_rows + 1, dtype=np.int32)
            shape = n_rows, links.shape[1]
            inputs.append(Batch(indptr, own, np.ones(n_rows, np.float32), shape))
        nodes = stack_batches(*inputs)
        pre_activations = sparse_product(nodes, self.node_encoder)
        if features is not None:
            # Attributes feed the first view, which is the autoencoder if there is one.
            attributes = self.attribute_inputs(
                features, rows, dropout.inputs, dropout.seed + 1
            )
            sparse_product(
                attributes, self.attribute_encoder, add_to=pre_activations[:n_rows]
            )
        hidden = np.empty(
            (len(pre_activations), self.width + len(self.views)), np.float32
        )
        activate(
            pre_activations, self.biases, rows, dropout.hidden, dropout.seed + 2, hidden
        )
        return Forward(nodes, attributes, hidden)


def merged_links(
    graph_data: GraphData, scales: TypeWeights | None, direction: Direction
) -> sp.csr_array:
    """Return the paired links, with their types summed by these scales."""
    links = paired_links(graph_data)
    if scales is None or links.type_names is None:
        return links.matrix(direction)
    key = "merged", tuple(scales.items()), direction if links.directed else "both"
    if key not in graph_data.cache:
        for name in links.type_names:
            if name not in scales:
                raise ValueError(
                    f"Unknown link type {name!r}. Use one of {list(scales)}."
                )
        graph_data.cache[key] = merge_types(links, scales, direction)
    return graph_data.cache[key]

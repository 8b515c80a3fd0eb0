"""What the machine trains on: visible data, and pairs with their learned weights."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.count_splitting import event_counts
from .._propagation.degree_effects import degrees_by_kind
from .._propagation.held_out_embedding import HeldOutEmbedding
from .._propagation.link_vectors import without_small_components
from .._propagation.pairs import (
    TypeWeights,
    aged_type_weights,
    given_type_weights,
    paired_links,
)
from .._propagation.steps import unfitted
from .._propagation.type_weights import learn_type_weights, learn_weight_power
from .._propagation.units import (
    in_item_units,
    mean_weights,
    weight_units,
    winsorized,
    with_usual_totals,
)
from .inputs import LinkReader

_MAX_WEIGHT_SCALE = 1e25


class TrainingData(NamedTuple):
    """A graph, with the visible data and the pairs that `reader` makes of it."""

    graph: GraphData
    reader: LinkReader
    type_weights: TypeWeights | None
    visible: sp.csr_array
    pairs: sp.csr_array

    @property
    def has_lists(self) -> bool:
        """Whether the visible data are neighbor lists, and not attributes."""
        return self.reader.attributes(self.graph) is None

    @property
    def has_comparable_ends(self) -> bool:
        """Whether a link's ends can agree; two node sets' attributes cannot."""
        return self.has_lists or self.graph.nodes.sides is None

    def pairs_to_embed(self) -> tuple[sp.csr_array, np.ndarray]:
        """Return the pairs for the link embedding, and the nodes' units, if any.

        Between two sets, a weight is divided by its item's unit, or a few costly items
        would rule each customer.
        """
        graph_data, pairs, sides = self.graph, self.pairs, self.graph.nodes.sides
        if sides is None and not self.has_lists:
            return without_small_components(pairs), unfitted()
        if not _has_units(graph_data, pairs):
            return pairs, unfitted()
        pairs = winsorized(pairs)
        units = weight_units(pairs, sides)
        return with_usual_totals(in_item_units(pairs, units, sides), sides), units

    def held_out_embedding(
        self, rng: np.random.Generator, components: np.ndarray | None = None
    ) -> HeldOutEmbedding | None:
        """Embed most of the `pairs_to_embed`, if any, perhaps with attributes' help."""
        pairs, sides = self.pairs_to_embed()[0], self.graph.nodes.sides
        if not pairs.nnz:
            return None
        links = paired_links(self.graph)
        counts, degrees = event_counts(links, sides), degrees_by_kind(links)
        return HeldOutEmbedding.of(pairs, rng, sides, counts, components, degrees)


def _has_units(graph_data: GraphData, pairs: sp.csr_array) -> bool:
    """Tell whether items get units, which would undo type weights or a half-life."""
    is_aged = (graph_data.pairing or {}).get("half_life") is not None
    if graph_data.nodes.sides is None or graph_data.links.n_types > 1 or is_aged:
        return False
    return bool(pairs.nnz and np.ptp(np.abs(pairs.data)) > 0)


def training_data(
    graph_data: GraphData, reader: LinkReader, type_weights: TypeWeights | None
) -> TrainingData:
    """Return what to train on: attributes or, without any, neighbor lists."""
    reader = reader.weighing(graph_data, type_weights)
    pairs = reader.pairs(graph_data)
    strength = np.abs(pairs.data).mean(dtype=float) if pairs.nnz else 1
    if not 1 / _MAX_WEIGHT_SCALE < strength < _MAX_WEIGHT_SCALE:
        raise ValueError(
            f"The links' mean weight is {strength:.0e}, too far from 1 for float32. "
            'Rescale them, or use EdgePairer(weighting="binary").'
        )
    visible = reader.visible(graph_data)
    return TrainingData(graph_data, reader, type_weights, visible, pairs)


def weigh_links(
    graph_data: GraphData,
    reader: LinkReader,
    components: np.ndarray | None,
    learns_powers: bool,
    rng: np.random.Generator,
) -> TrainingData:
    """Learn how much each link's own weight counts, and then each type."""
    links, sides = paired_links(graph_data), graph_data.nodes.sides
    # Weights that a user has aged on purpose stay as they are.
    if learns_powers and (graph_data.pairing or {}).get("half_life") is None:
        powers = []
        for code, name in enumerate(links.type_names or (None,)):
            matrix = links.matrix("both", code)
            if _has_units(graph_data, matrix):  # they will take out the prices
                matrix = in_item_units(matrix, mean_weights(matrix), sides)
            powers.append((name, learn_weight_power(matrix, sides, components, rng)))
        reader = reader._replace(weight_powers=tuple(powers))
    type_weights = given_type_weights(graph_data) or None
    if links.type_names is not None and type_weights is None:
        learned = learn_type_weights(
            reader.links(graph_data), sides, components, event_counts(links, sides), rng
        )
        type_weights = aged_type_weights(graph_data, learned)
    return training_data(graph_data, reader, type_weights)

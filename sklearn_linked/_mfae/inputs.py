"""What the encoder reads of the nodes that are to be transformed."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.merge import check_same_attributes, links_to_known
from .._graph.weights import WeightRules
from .._utils.sparse import to_canonical_csr
from .._views import RowView
from .limits import refuse_negative
from .model import Model


class EncoderInputs(NamedTuple):
    """Each node's links to fitted nodes, its attributes, and its position or -1.

    Only the nodes in `rows` are to be encoded.
    """

    links: sp.csr_array
    features: sp.csr_array | None
    fitted_index: np.ndarray
    rows: np.ndarray


def inputs_of_view(
    model: Model, known: GraphData, view: RowView, rules: WeightRules
) -> EncoderInputs:
    """Read the nodes in view, with their links to nodes outside it."""
    graph_data, chosen = view._for_transform()
    refuse_negative(*graph_data.links.matrices)
    graph_data = rules.with_default_weights(graph_data, known, adds=False)
    graph_data = rules.for_types_of(graph_data, known).evidence(graph_data)
    links, nodes, features = model.links(graph_data), graph_data.nodes, None
    if known.features is not None:
        width = known.features.shape[1]
        check_same_attributes(width, known.attribute_names, graph_data)
        features = graph_data.features
    if chosen is not None:
        links, nodes = links[chosen], nodes.take(chosen)
        features = None if features is None else to_canonical_csr(features[chosen])
    links = links_to_known(links, graph_data.nodes, known)
    rows = np.arange(len(nodes), dtype=np.int32)
    return EncoderInputs(links, features, known.nodes.match(nodes), rows)


def inputs_of_rows(
    known: GraphData, rows: sp.csr_array, rules: WeightRules
) -> EncoderInputs:
    """Read each row as a new node's links to the fitted columns."""
    refuse_negative(rows)
    rows = rules.rows_with_default_weights(rows, known)
    rows = rules.evidence_of_rows(rows)
    columns = known.nodes.sets[-1][rows.indices]
    shape = rows.shape[0], len(known)
    links = to_canonical_csr(sp.csr_array((rows.data, columns, rows.indptr), shape))
    unfitted = np.full(shape[0], -1, np.int32)
    return EncoderInputs(links, None, unfitted, np.arange(shape[0], dtype=np.int32))

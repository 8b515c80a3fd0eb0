"""Hidden and output vectors of a fitted MF+AE, for known nodes and for new ones."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._kernels.batches import take_batch
from .._kernels.products import sparse_product
from .._propagation.operator import neighbor_mean, neighbor_sum, normalized
from .._scoring import FactorScores
from .._training.statistics import node_pieces
from .._utils.chunks import chunks
from .._utils.sparse import row_counts, to_canonical_csr
from .model import NO_DROPOUT, Dropout, Model

_MONTE_CARLO_DRAWS = 32
_SHIFTED_AT_ONCE = 2**24


def hidden_vectors(
    model: Model,
    links: sp.csr_array,
    features: sp.csr_array | None,
    own: np.ndarray,
    dropout: Dropout = NO_DROPOUT,
    rows: np.ndarray | None = None,
) -> np.ndarray:
    """Return the mean of the views' hidden units, each followed by its bias inputs.

    Row i has `links[i]` to fitted nodes, and is fitted node `own[i]`, or new if that
    is -1; `rows` picks some. A new node has no factors of its own, so only the
    autoencoder speaks for it; without one, its neighbors' mean factors stand in.
    """
    rows = np.arange(len(own), dtype=np.int32) if rows is None else rows
    n_views = len(model.views)
    vectors = np.empty((len(rows), model.width + n_views), np.float32)
    for piece in node_pieces(features, len(rows)):
        part = rows[piece]
        is_new = own[part] < 0
        inputs = model.link_inputs(take_batch(links, part))
        hidden = model.forward(
            inputs, features, part, own[part].clip(0), dropout
        ).hidden
        views = hidden.reshape(n_views, len(part), -1)
        if "ae" not in model.views and is_new.any():
            inputs = model.link_inputs(take_batch(links, part), power=1)
            averaged = replace(model, views=("ae",)).forward(
                inputs, features, part, part, dropout
            )
            views[0, is_new] = averaged.hidden[is_new]
        vectors[piece] = np.where(is_new[:, None], views[0], views.mean(axis=0))
    return vectors


def _fitted_columns(links: sp.csr_array, n_fitted: int) -> sp.csr_array:
    """Drop the links to nodes that came after `fit`."""
    return (
        links if links.shape[1] == n_fitted else to_canonical_csr(links[:, :n_fitted])
    )


def impute_new_node_weights(
    weights: np.ndarray, graph_data: GraphData, links: sp.csr_array
) -> np.ndarray:
    """Guess the rows of `weights` for the graph's nodes beyond its end.

    A new node gets the mean row of the nodes like it: its neighbors or, with two
    node sets, theirs. A node with few links leans towards those with as few.
    """
    n_fitted, degrees = len(weights), row_counts(links)
    new = np.arange(n_fitted, len(graph_data))
    walk = normalized(to_canonical_csr(links[new]))
    if graph_data.relation().is_bipartite:
        between = np.unique(walk.indices)
        onward = _fitted_columns(to_canonical_csr(links[between]), n_fitted)
        source = neighbor_mean(weights, onward)
        walk = walk[:, between].multiply(row_counts(onward) > 0)
    else:
        walk, source = walk[:, :n_fitted], weights
    walk = to_canonical_csr(walk.multiply((degrees[new] / (degrees[new] + 1))[:, None]))
    rows = neighbor_sum(source, walk)
    for members in graph_data.nodes.sets:
        peers, newcomers = members[members < n_fitted], members[members >= n_fitted]
        if len(quiet := low_degree_nodes(peers, degrees)):
            share = 1 - walk.sum(axis=1)[newcomers - n_fitted]
            rows[newcomers - n_fitted] += np.outer(share, weights[quiet].mean(axis=0))
    return rows


def low_degree_nodes(nodes: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return the tenth of the linked nodes with the fewest links, and their equals."""
    linked = nodes[degrees[nodes] > 0]
    if not len(linked):
        return linked
    return linked[degrees[linked] <= np.quantile(degrees[linked], 0.1)]


def network_scores(model: Model, graph_data: GraphData) -> FactorScores:
    """Return the network's logits in a graph that starts with the fitted nodes.

    Training only ever tells a node with no links and no attributes that it has none,
    so it is scored as the mean node of low degree instead.
    """
    hidden = hidden_vectors(*_hidden_inputs(model, graph_data))
    outputs = output_vectors(model, graph_data)
    if model.is_plain:
        return FactorScores(hidden, outputs)
    links, n_fitted = model.links(graph_data), len(model.node_encoder)
    degrees = row_counts(links)
    is_blank = degrees == 0
    if graph_data.features is not None:
        is_blank &= row_counts(graph_data.features) == 0
    for members in graph_data.nodes.sets:
        blank = members[is_blank[members]]
        quiet = low_degree_nodes(members[members < n_fitted], degrees)
        if len(blank) and len(quiet):
            hidden[blank] = hidden[quiet].mean(axis=0)
            outputs[blank] = outputs[quiet].mean(axis=0)
    if graph_data.relation().is_bipartite:
        return FactorScores(hidden, outputs)

    # Moving toward the neighbors' mean evens out noise. Each row keeps its mean score,
    # or a hub's neighbors would pass for hubs.
    shares = (model.neighbors_share * (degrees > 0)).astype(np.float32)[:, None]
    mean_output = outputs[:n_fitted].mean(axis=0)
    row_bias = np.zeros(len(hidden), np.float32)
    for units in chunks(hidden.shape[1], max(_SHIFTED_AT_ONCE // len(hidden), 1)):
        shift = neighbor_mean(np.ascontiguousarray(hidden[:, units]), links)
        shift -= hidden[:, units]
        shift *= shares
        hidden[:, units] += shift
        row_bias -= shift @ mean_output[units]
    return FactorScores(hidden, outputs, row_bias=row_bias)


def score_spread(
    model: Model,
    graph_data: GraphData,
    dropout: Dropout,
    sources: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """Return the standard deviation under dropout of each column's mean logit."""
    nodes, places = np.unique([sources, targets], return_inverse=True)
    outputs, draws = output_vectors(model, graph_data)[nodes], []
    inputs = _hidden_inputs(model, graph_data)
    for draw in range(_MONTE_CARLO_DRAWS):
        # A forward pass uses a few seeds in a row.
        hidden = hidden_vectors(*inputs, dropout._replace(seed=8 * draw), nodes)
        logits = FactorScores(hidden, outputs)._score_pairs(*places.reshape(2, -1))
        draws.append(logits.reshape(sources.shape).mean(axis=0))
    return np.std(draws, axis=0, ddof=1, dtype=float).astype(np.float32)


def _hidden_inputs(
    model: Model, graph_data: GraphData
) -> tuple[Model, sp.csr_array, sp.csr_array | None, np.ndarray]:
    """Return what `hidden_vectors` needs in a graph that starts with fitted nodes."""
    if "ae" not in model.views and len(graph_data) > len(model.node_encoder):
        model = extended(model, graph_data)
    n_fitted = len(model.node_encoder)
    own = np.arange(len(graph_data), dtype=np.int32)
    own[n_fitted:] = -1
    links = _fitted_columns(model.links(graph_data), n_fitted)
    return model, links, graph_data.features, own


def output_vectors(model: Model, graph_data: GraphData) -> np.ndarray:
    """Return every node's row of W2, with what its attributes add."""
    vectors = _with_new_rows(model.node_decoder.copy(), model, graph_data)
    if graph_data.features is not None:
        rows = np.arange(len(graph_data), dtype=np.int32)
        for piece in node_pieces(graph_data.features, len(rows)):
            attributes = model.attribute_inputs(graph_data.features, rows[piece])
            sparse_product(attributes, model.attribute_decoder, add_to=vectors[piece])
    return vectors


def extended(model: Model, graph_data: GraphData) -> Model:
    """Return a writable copy with rows for the graph's new nodes."""
    copy = model.copy()
    for name in "node_encoder", "node_decoder":
        setattr(copy, name, _with_new_rows(getattr(copy, name), model, graph_data))
    return copy


def _with_new_rows(
    weights: np.ndarray, model: Model, graph_data: GraphData
) -> np.ndarray:
    if len(graph_data) == len(weights):
        return weights
    links = model.links(graph_data)
    return np.vstack([weights, impute_new_node_weights(weights, graph_data, links)])

"""The features of the supervised models, from attributes, links and known targets."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._base.estimator import State
from .._database.node_history import history_table
from .._graph import GraphData
from .._graph.overlay import Overlay
from .._propagation.link_kinds import LinkKinds
from .._utils.limits import check_memory
from .._utils.sparse import row_counts, strengths
from .._utils.unit_rows import center_and_scale
from .._views import Graph
from .columns import WIDTH, Columns
from .known_nodes import NO_FOLD, folds_of, shown_targets, stored_nodes
from .neighbors import ANY_LINK, Neighbors, NewNeighbors

# Groups of columns by name, one row a node. Only "words" and "links" are sparse.
Blocks = dict[str, np.ndarray]

# A learner holds its table, and a fold of it, beside the blocks.
BYTES_PER_CELL = 12
N_SMOOTHING_HOPS = 6
HOP_DECAY = 0.7
N_SPREADING_STEPS = 8
MAX_PRODUCTS = 64


def node_blocks(state: State, graph_data: GraphData, rows: np.ndarray) -> Blocks:
    """Return the features of some nodes, given a model's fitted state.

    A labeled node sees no target of its own fold. If only its own target were hidden,
    a learner could infer it from the change that this makes in a hub's mean.
    """
    if state["rbm_"] is None:
        return Columns(**state["_columns"]).blocks(graph_data.features[rows])  # type: ignore[index]
    neighbors = Neighbors(_link_matrices(state, graph_data))
    own = _own_blocks(state, graph_data, neighbors)
    blocks = _with_neighbor_means(own, neighbors, rows)
    blocks["embedding"] = state["rbm_"].transform(Graph._of(graph_data))[rows]
    if (indicators := _indicators(state, graph_data)) is not None:
        blocks |= _link_blocks(neighbors.links, rows, indicators)

    positions, node_folds = folds_of(graph_data, state["_known"])
    for fold in np.unique(node_folds[rows]):
        targets = shown_targets(state["_known"], positions, len(graph_data), fold)
        in_fold = node_folds[rows] == fold
        for name, values in _target_blocks(targets, own, neighbors).items():
            if name not in blocks:
                blocks[name] = np.empty((len(rows), values.shape[1]), np.float32)
            blocks[name][in_fold] = values[rows[in_fold]]
    return blocks


class NewcomerFeatures(NamedTuple):
    """The known nodes' values that new nodes' features need, cached for a model."""

    neighbors: Neighbors
    targets: np.ndarray
    indicators: sp.csr_array | None

    @classmethod
    def of(cls, state: State, known: GraphData) -> Self:
        """Record the features of the known graph, as an unlabeled node sees them."""
        neighbors = Neighbors(_link_matrices(state, known), records=True)
        own = _own_blocks(state, known, neighbors)
        _with_neighbor_means(own, neighbors, np.arange(0))
        positions, _ = folds_of(known, state["_known"])
        targets = shown_targets(state["_known"], positions, len(known), NO_FOLD)
        _target_blocks(targets, own, neighbors)
        return cls(neighbors, targets, _indicators(state, known))

    def blocks(self, state: State, overlay: Overlay, embedding: np.ndarray) -> Blocks:
        """Return the new nodes' features, like `node_blocks` on the merged graph."""
        local, rows = overlay.local, overlay.new_rows
        links = _link_matrices(state, local)
        neighbors = NewNeighbors(self.neighbors, links, overlay)
        own = _own_blocks(state, local, neighbors)
        blocks = _with_neighbor_means(own, neighbors, rows) | {"embedding": embedding}
        if self.indicators is not None:
            indicators = self.indicators[overlay.touched]
            indicators.resize(len(local), indicators.shape[1])
            blocks |= _link_blocks(links, rows, indicators)
        targets = np.pad(self.targets[overlay.touched], [(0, len(rows)), (0, 0)])
        return blocks | take(_target_blocks(targets, own, neighbors), rows)


def take(blocks: Blocks, rows: np.ndarray | slice) -> Blocks:
    """Return some rows of each block."""
    return {name: values[rows] for name, values in blocks.items()}


def _link_matrices(state: State, graph_data: GraphData) -> list:
    kinds, adjacency = LinkKinds(**state["_link_kinds"]), graph_data.adjacency
    if len(kinds.type_names or ()) > graph_data.links.n_types == 1:
        adjacency = adjacency.sign()  # as several types together give
    return [*kinds.matrices(graph_data.links), adjacency]


def _indicators(state: State, graph_data: GraphData) -> sp.csr_array | None:
    """Return a matrix with a column for each common neighbor, and a 1 in its row."""
    if state["_link_columns"] is None:
        return None
    rows = graph_data.nodes.match(stored_nodes(state["_link_columns"]))
    columns = np.flatnonzero(rows >= 0)
    entries = np.ones(len(columns), np.float32), (rows[columns], columns)
    return sp.csr_array(entries, (len(graph_data), len(rows)))


def _link_blocks(links: list, rows: np.ndarray, indicators: sp.csr_array) -> Blocks:
    """Return the rows' total weight in each kind of link, and common neighbors."""
    *kinds, adjacency = links
    totals = [matrix[rows].sum(axis=1) for matrix in kinds]
    return {
        "totals": np.column_stack(totals).astype(np.float32),
        "links": adjacency[rows].sign() @ indicators,
    }


def _own_blocks(state: State, graph_data: GraphData, neighbors: Neighbors) -> Blocks:
    """Return every node's attributes, degrees and history."""
    own = {}
    if state["_columns"] is not None:
        own = Columns(**state["_columns"]).blocks(graph_data.features)
    degrees = []
    for kind in neighbors.kinds:
        counts = row_counts(neighbors.links[kind])
        totals = strengths(neighbors.links[kind])
        mean_weights = np.where(counts, totals / np.maximum(counts, 1), 1)
        degrees += [np.log1p(counts), np.log(mean_weights)]
    if graph_data.nodes.sides is not None:
        degrees.append(graph_data.nodes.sides)
    own["degrees"] = np.column_stack(degrees).astype(np.float32)
    if state["_history"] is not None:
        own["history"] = history_table(state["_history"], graph_data, standardized=True)
    return own


def _with_neighbor_means(own: Blocks, neighbors: Neighbors, rows: np.ndarray) -> Blocks:
    """Return the rows' own blocks, and the means of those one and two hops away."""
    blocks, n_kinds = take(own, rows), len(neighbors.kinds)
    averaged = {name: own[name] for name in own if name not in ("words", "unclipped")}
    if "topics" in own:
        blocks["smoothed topics"] = _smoothed(own["topics"], neighbors)[rows]
        # All kinds of link share one budget of columns; the strongest come first.
        averaged["topics"] = own["topics"][:, : max(2 * WIDTH // n_kinds, 8)]
    n_means = 2 * n_kinds * sum(values.shape[1] for values in averaged.values())
    check_memory(
        BYTES_PER_CELL * len(rows) * n_means,
        f"Averaging over {n_kinds} kinds of link",
        "Merge some link types, or use fewer attributes.",
    )
    for kind in neighbors.kinds:
        for name, means in averaged.items():
            # The smoothed topics already reach past the first hop.
            for hop in (1,) if name == "topics" else (1, 2):
                means = neighbors.mean(means, kind)
                blocks[f"{name}, kind {kind}, hop {hop}"] = means[rows]
    return blocks


def _smoothed(topics: np.ndarray, neighbors: Neighbors) -> np.ndarray:
    """Sum the topics over several hops, with links normalized by both ends' degrees."""
    # A node's own degree only scales its row, and the last step normalizes the rows.
    totals = strengths(neighbors.links[ANY_LINK]).astype(np.float32)
    smoothed = scaled = topics / np.sqrt(np.where(totals > 0, totals, 1))[:, None]
    for _ in range(N_SMOOTHING_HOPS):
        smoothed = neighbors.mean(smoothed)
        smoothed *= HOP_DECAY
        smoothed += scaled
    return center_and_scale(smoothed, 0.0)


def _target_blocks(shown: np.ndarray, own: Blocks, neighbors: Neighbors) -> Blocks:
    """Return the targets around every node; `shown` comes from `shown_targets`."""
    targets, is_known = shown[:, :-1], shown[:, -1:] > 0
    # Label propagation: fill in the unknown nodes from their neighbors, repeatedly.
    spread = nearest = neighbors.mean(targets)
    for _ in range(N_SPREADING_STEPS):
        spread = neighbors.mean(np.where(is_known, targets, spread))
    blocks = {"targets, spread": spread}

    for kind in neighbors.kinds:
        first = neighbors.mean(shown, kind)
        second = neighbors.mean(first, kind)
        means = [
            hop[:, :-1] / np.maximum(hop[:, -1:], 1e-12) for hop in (first, second)
        ]
        blocks[f"targets, kind {kind}"] = np.hstack([*means, first])

    # Interactions of each neighbor's columns with the targets around that neighbor. For
    # example, a neighbor's alarm says less if another of its contacts explains it.
    measurements = own.get("measurements", targets[:, :0])
    if 0 < measurements.shape[1] * targets.shape[1] <= MAX_PRODUCTS:
        products = measurements[:, :, None] * nearest[:, None, :]
        blocks["products"] = neighbors.mean(products.reshape(len(targets), -1))
    return blocks

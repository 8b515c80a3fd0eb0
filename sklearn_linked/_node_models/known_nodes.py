"""The nodes that a model stores by name, and finding them in a graph.

These are the labeled nodes with their targets, and their common neighbors. Each kind
is stored as a dict of arrays with one row a node, among them "names" and "sides".
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._base.estimator import State
from .._graph import GraphData
from .._graph.links import Links
from .._graph.nodes import Nodes

N_FOLDS = 10
NO_FOLD = -1
# A neighbor gets a column only if this many labeled nodes share it, so that no
# coefficient reveals one node's target.
MIN_LABELED_LINKS = 5
MAX_LINK_COLUMNS = 10_000
# It takes this many links to conclude that equal ids stand for different nodes.
MIN_LINKS_TO_DOUBT_IDS = 20


def remember_targets(
    labeled: Nodes, targets: np.ndarray, rng: np.random.RandomState
) -> State:
    """Return the labeled nodes' names, targets (2-D) and folds.

    The folds are drawn at random, since stratified ones would reveal the targets.
    """
    folds = rng.permutation(len(labeled)) % N_FOLDS
    names = {"names": labeled.names, "sides": labeled.sides}
    return names | {"values": targets, "folds": folds}


def common_neighbors(graph_data: GraphData, rows: np.ndarray) -> State:
    """Return the nodes that many of the labeled `rows` link to, the commonest first."""
    counts = np.bincount(graph_data.adjacency[rows].indices)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LINK_COLUMNS]
    nodes = graph_data.nodes.take(commonest[counts[commonest] >= MIN_LABELED_LINKS])
    return {"names": nodes.names, "sides": nodes.sides}


def stored_nodes(stored: State) -> Nodes:
    """Return the nodes that the rows stand for."""
    return Nodes(stored["names"], stored["sides"])


def take_nodes(stored: State, rows: np.ndarray) -> State:
    """Keep only some of the stored nodes."""
    return {key: None if part is None else part[rows] for key, part in stored.items()}


def anonymized(stored: State) -> State:
    """Rename the stored nodes so that they match no node of any graph."""
    return stored | {"names": _unique_names(len(stored["names"]))}


def _unique_names(count: int) -> np.ndarray:
    return np.array([object() for _ in range(count)], object)


def folds_of(graph_data: GraphData, known: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the labeled nodes' positions in a graph (or -1), and each node's fold."""
    positions = graph_data.nodes.match(stored_nodes(known))
    node_folds = np.full(len(graph_data), NO_FOLD)
    node_folds[positions[positions >= 0]] = known["folds"][positions >= 0]
    return positions, node_folds


def shown_targets(
    known: State, positions: np.ndarray, n_nodes: int, hidden_fold: int
) -> np.ndarray:
    """Return each node's standardized target and then a 1, or zeros if it is hidden."""
    is_shown = known["folds"] != hidden_fold
    values, positions = known["values"][is_shown], positions[is_shown]
    shown = np.zeros((n_nodes, values.shape[1] + 1), np.float32)
    if len(values):
        centered = values - values.mean(axis=0, dtype=float)
        centered /= np.sqrt(np.mean(centered**2)) or 1
        rows = np.column_stack([centered, np.ones(len(values))])
        shown[positions[positions >= 0]] = rows[positions >= 0]
    return shown


def as_unknown_nodes(graph_data: GraphData, fitted: GraphData) -> GraphData:
    """Return a plain matrix's rows as isolated nodes that match no fitted node."""
    n_nodes = len(graph_data)
    names = _unique_names(n_nodes)
    sides = None if fitted.nodes.sides is None else np.zeros(n_nodes, np.int8)
    return replace(graph_data, nodes=Nodes(names, sides), links=Links.empty(n_nodes))


def are_unrelated(fitted: GraphData, given: GraphData) -> bool:
    """Tell whether two graphs share names only because nodes go by position.

    Such nodes count as the same if their links or their attributes agree.
    """
    is_numbered = _is_numbered(given.nodes)
    if given.nodes is fitted.nodes or not (is_numbered or _is_numbered(fitted.nodes)):
        return False
    positions = fitted.nodes.match(given.nodes)
    rows = np.flatnonzero(positions >= 0)
    if not len(rows):
        return False
    positions = positions[rows]
    has_attributes = fitted.features is not None and given.features is not None
    if has_attributes and _rows_agree(fitted.features[positions], given.features[rows]):  # type: ignore[index]
        return False

    old = fitted.adjacency[positions][:, positions].astype(bool)
    new = given.adjacency[rows][:, rows].astype(bool)
    n_possible = min(old.nnz, new.nnz)
    if n_possible < (1 if is_numbered else 2 * MIN_LINKS_TO_DOUBT_IDS):
        return is_numbered and has_attributes
    # Hubs are often numbered first, so chance depends on the degrees.
    by_chance = (old.sum(axis=1) @ new.sum(axis=1)) ** 2.0 / (old.nnz * new.nnz)
    needed = min(2 * by_chance + 0.2 * n_possible, 0.9 * n_possible)
    return old.multiply(new).nnz < needed


def _is_numbered(nodes: Nodes) -> bool:
    names = nodes.names[nodes.sets[0]]
    return np.array_equal(names, np.arange(len(names)))


def _rows_agree(old: sp.csr_array, new: sp.csr_array) -> bool:
    """Tell whether rows are equal far more often than they are when shifted by one."""
    shifted = new[np.roll(np.arange(new.shape[0]), 1)]
    equal, by_chance = (
        np.mean(np.diff((old != m).indptr) == 0) for m in (new, shifted)
    )
    return bool(equal > (1 + by_chance) / 2)

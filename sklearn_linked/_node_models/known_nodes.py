"""Keeping the training targets by node name, and finding those nodes in a graph."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._base.estimator import State
from .._graph import GraphData
from .._graph.links import Links
from .._graph.nodes import Nodes

N_FOLDS = 10
NO_FOLD = -1
# Ids that a user chose are doubted only on the evidence of this many links.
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


def labeled_nodes(known: State) -> Nodes:
    """Return the nodes whose targets are known."""
    return Nodes(known["names"], known["sides"])


def take_targets(known: State, rows: np.ndarray) -> State:
    """Keep only some of the labeled nodes."""
    return {key: None if part is None else part[rows] for key, part in known.items()}


def folds_of(graph_data: GraphData, known: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the labeled nodes' positions in a graph (or -1), and each node's fold."""
    positions = graph_data.nodes.match(labeled_nodes(known))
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


def as_isolated_strangers(graph_data: GraphData, fitted: GraphData) -> GraphData:
    """Name a plain matrix's rows so that none is taken for a fitted node."""
    n_nodes = len(graph_data)
    names = np.array([object() for _ in range(n_nodes)])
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

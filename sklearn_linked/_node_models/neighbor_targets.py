"""The known targets around a node, cross-fitted so that they never hold its own."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.operator import neighbor_sum, normalized
from .node_features import Blocks

N_FOLDS = 10
_N_SPREADING_STEPS = 8
MAX_PRODUCTS = 64


class KnownTargets(NamedTuple):
    """The labeled nodes: their positions in a graph (or -1), targets (2-D) and folds.

    The folds are drawn without a look at the targets, or they would tell of them.
    """

    positions: np.ndarray
    values: np.ndarray
    folds: np.ndarray


def target_blocks(
    graph_data: GraphData,
    kinds: list[sp.csr_array],
    measurements: np.ndarray,
    known: KnownTargets,
    rows: np.ndarray,
) -> Blocks:
    """Return the targets around `rows`. A labeled node's whole fold is hidden from it.

    Hiding only the node's own target would not do: over two hops, trees could read it
    off the gap that it leaves in a hub's mean.
    """
    node_folds = np.full(len(graph_data), -1)
    is_present = known.positions >= 0
    node_folds[known.positions[is_present]] = known.folds[is_present]
    hops = [normalized(links) for links in kinds]
    any_hop = normalized(graph_data.adjacency)
    blocks: Blocks = {}
    for fold in np.unique(node_folds[rows]):
        is_shown = known.folds != fold
        shown = known.positions[is_shown & is_present]
        is_known = np.zeros(len(graph_data), bool)
        is_known[shown] = True
        targets = np.zeros((len(graph_data), known.values.shape[1]), np.float32)
        targets[shown] = _standardized(known.values[is_shown])[is_present[is_shown]]

        found = {"targets, spread": _spread(targets, is_known, any_hop)}
        for index, hop in enumerate(hops):
            found[f"targets, kind {index}"] = _known_means(targets, is_known, hop)
        if 0 < measurements.shape[1] * targets.shape[1] <= MAX_PRODUCTS:
            found["products"] = _products(targets, measurements, any_hop)

        in_fold = node_folds[rows] == fold
        for name, values in found.items():
            if name not in blocks:
                blocks[name] = np.empty((len(rows), values.shape[1]), np.float32)
            blocks[name][in_fold] = values[rows[in_fold]]
    return blocks


def _standardized(values: np.ndarray) -> np.ndarray:
    """Center and scale by the shown targets alone; 0 then means "no news"."""
    if not len(values):
        return values
    centered = values - values.mean(axis=0, dtype=float)
    return centered / (np.sqrt(np.mean(centered**2)) or 1)


def _known_means(
    targets: np.ndarray, is_known: np.ndarray, hop: sp.csr_array
) -> np.ndarray:
    """Return the mean known target one and two hops away, and the share known."""
    first = neighbor_sum(np.column_stack([targets, is_known]), hop)
    second = neighbor_sum(first, hop)
    means = [sums[:, :-1] / np.maximum(sums[:, -1:], 1e-12) for sums in (first, second)]
    return np.hstack([*means, first])


def _spread(targets: np.ndarray, is_known: np.ndarray, hop: sp.csr_array) -> np.ndarray:
    """Label propagation: fill in unknown nodes from their neighbors, over and over."""
    means = neighbor_sum(targets, hop)
    for _ in range(_N_SPREADING_STEPS):
        means = neighbor_sum(np.where(is_known[:, None], targets, means), hop)
    return means


def _products(
    targets: np.ndarray, measurements: np.ndarray, hop: sp.csr_array
) -> np.ndarray:
    """Return the targets two hops away, weighted by what the node in between is like.

    A neighbor's alarm, say, tells less once another of its contacts is known to be the
    cause.
    """
    around = neighbor_sum(targets, hop)
    products = measurements[:, :, None] * around[:, None, :]
    return neighbor_sum(products.reshape(len(targets), -1), hop)

"""Weighing popularity on links kept out of the first passes.

Graphs differ in how much a node's degree says beyond its community, and training
links cannot tell: the model has already fitted them.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .._graph import Network
from .._graph.links import Links, LinkTable
from .._pairing import pair_matrix
from .inference import NO_POPULARITY, link_scorer, popularity_features
from .model import Model

# The held links rejoin training after this share of the passes.
HELD_PASSES = 0.6
_HELD_SHARE = 0.1
_FEWEST_HELD = 40
_MOST_HELD = 2000
_RIVALS = 256
# Pulls towards the model's own score, with the weight of a few links.
_PRIOR = 4.0
# Random rivals reward extreme weights, which would spoil the top of a ranking.
_WEIGHT_RANGE = (-0.2, -1.0), (1.0, 1.0)


def hold_out(
    network: Network, rng: np.random.Generator
) -> tuple[Network, LinkTable] | None:
    """Return the network less some pairs, and those; None if it has too few."""
    table = Links(pair_matrix(network)).unordered_table()
    count = min(int(_HELD_SHARE * len(table.first)), _MOST_HELD)
    if count < _FEWEST_HELD:
        return None
    is_held = np.zeros(len(table.first), bool)
    is_held[rng.choice(len(is_held), count, replace=False)] = True
    rest = Links.from_table(table.take(~is_held), len(network))
    return replace(network, links=rest, pairing=None), table.take(is_held)


def popularity_weights(
    model: Model, rest: Network, held: LinkTable, rng: np.random.Generator
) -> tuple[float, ...]:
    """Return the weights under which held links best beat their nodes' non-links."""
    sources = np.concatenate([held.first, held.second])
    targets = np.concatenate([held.second, held.first])
    sides = np.zeros(len(rest), int) if rest.nodes.sides is None else rest.nodes.sides
    scorer, popularity = (
        link_scorer(model, rest, NO_POPULARITY),
        popularity_features(rest),
    )
    candidates = np.empty((len(sources), 1 + _RIVALS), np.int32)
    logits, is_barred = np.empty(candidates.shape), np.zeros(candidates.shape, bool)
    candidates[:, 0] = targets
    # A source's own bias is left out, since all its candidates share it.
    logits[:, 0] = np.einsum("ij,ij->i", scorer.left[sources], scorer.right[targets])
    for side in np.unique(sides):
        rows = np.flatnonzero(sides[sources] == side)
        candidates[rows, 1:] = rivals = rng.choice(
            rest.nodes.on_side(1 - side), _RIVALS
        )
        logits[rows, 1:] = scorer.left[sources[rows]] @ scorer.right[rivals].T
        is_barred[rows, 1:] = rest.adjacency[sources[rows]][:, rivals].toarray() != 0
        for end in sources, targets:
            is_barred[rows, 1:] |= end[rows, None] == rivals
    features = np.array([logits, *popularity[:, candidates]], np.float32)
    slope, *weights = _fit_softmax(features, is_barred)
    return tuple(np.clip(np.divide(weights, slope), *_WEIGHT_RANGE).tolist())


def _fit_softmax(features: np.ndarray, is_barred: np.ndarray) -> np.ndarray:
    """Return the features' weights under which each row picks its first candidate."""
    start = np.eye(len(features))[0]
    barrier = np.where(is_barred, np.float32(-1e4), np.float32(0))
    chosen = features[:, :, 0].sum(axis=1, dtype=float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(weights.astype(np.float32), features, 1) + barrier
        chances = log_softmax(logits, axis=1)
        expected = np.tensordot(features, np.exp(chances), 2)
        shift = weights - start
        value = _PRIOR * shift @ shift - chances[:, 0].sum(dtype=float)
        return value, 2 * _PRIOR * shift + expected - chosen

    bounds = [(0.25, None)] + [(None, None)] * (len(features) - 1)
    return minimize(loss, start, jac=True, bounds=bounds, tol=1e-4).x

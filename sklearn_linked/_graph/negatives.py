"""Negative samples: pairs of nodes that could be linked, but are not."""

import numpy as np
import scipy.sparse as sp

from .._utils.arrays import sorted_unique
from .link_table import LinkTable, key_ends, pair_keys
from .relations import Relation
from .split import Random

# With so few pairs for each link, listing them all costs no more than the input.
_MAX_LISTED_PER_LINK = 4
_MAX_ROUNDS = 64
_SPARE_DRAWS = 64


def draw_negatives(
    known: sp.csr_array,
    sources: np.ndarray,
    pool: np.ndarray,
    rng: Random,
    count: int = 1,
    *,
    shared: bool = False,
    p: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `count` targets from `pool` for each source, and mark the true negatives.

    Both results have a row for each source. A draw is no negative if it is the source
    itself, or has an entry in `known`. If `shared`, all sources get the same targets.
    """
    drawn = rng.choice(pool, (1 if shared else len(sources), count), p=p)
    sources, targets = np.broadcast_arrays(sources[:, None], drawn)
    is_negative = _are_negatives(known, sources.ravel(), targets.ravel())
    return targets.copy(), is_negative.reshape(targets.shape)


def sample_negatives(
    relation: Relation,
    known: sp.csr_array,
    count: int,
    rng: Random,
    shares: tuple[np.ndarray, np.ndarray] | None = None,
) -> LinkTable:
    """Draw `count` pairs without an entry in `known`; a dense graph may give fewer.

    Uniform draws are distinct. With each node's `shares` as a source and as a target,
    ends are drawn in proportion to them, and pairs may repeat.
    """
    sources, targets = relation.sources, relation.targets
    source_p = target_p = None
    if shares is not None:
        sources, source_p = _weighted_pool(sources, shares[0])
        targets, target_p = _weighted_pool(targets, shares[1])

    n_links = known.nnz if relation.directed else known.nnz // 2
    if len(sources) * len(targets) <= _MAX_LISTED_PER_LINK * (n_links + count):
        pairs = _all_negatives(relation, known, sources, targets)
        if shares is None or not pairs.n_rows:
            return pairs.take(rng.permutation(pairs.n_rows)[:count])
        odds = shares[0][pairs.sources] * shares[1][pairs.targets]
        return pairs.take(rng.choice(pairs.n_rows, count, p=odds / odds.sum()))

    keys = np.empty(0, np.int64)
    for _ in range(_MAX_ROUNDS):
        first = rng.choice(sources, count + _SPARE_DRAWS, p=source_p)
        second, is_negative = draw_negatives(known, first, targets, rng, p=target_p)
        drawn = pair_keys(first[:, None], second, relation.directed)
        keys = np.append(keys, drawn[is_negative])
        if shares is None:
            keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        if len(keys) >= count:
            break
    return _as_table(relation, keys[:count])


def _are_negatives(
    known: sp.csr_array, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    if not len(sources):  # SciPy would look up a sparse array
        return np.zeros(0, bool)
    return (sources != targets) & (known[sources, targets] == 0)


def _weighted_pool(
    nodes: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    nodes = nodes[shares[nodes] > 0]
    return nodes, shares[nodes] / shares[nodes].sum()


def _all_negatives(
    relation: Relation, known: sp.csr_array, sources: np.ndarray, targets: np.ndarray
) -> LinkTable:
    first, second = (grid.ravel() for grid in np.meshgrid(sources, targets))
    keys = pair_keys(first, second, relation.directed)
    keys = keys[_are_negatives(known, first, second)]
    return _as_table(relation, sorted_unique(keys))


def _as_table(relation: Relation, keys: np.ndarray) -> LinkTable:
    table = LinkTable(*key_ends(keys), np.zeros(len(keys), np.float32))
    return relation.oriented(table)

"""How far linked nodes agree, measured without labels, and how far to smooth."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.link_table import LinkTable
from .._utils.sparse import row_counts
from .link_embedding import SIGNIFICANCE
from .operator import walk

MAX_HOPS = 8
_HOPS_FOR_TWO_SETS = 4
_WALKS = 20_000
_DIRECTIONS = 8
_MAIN_DIRECTIONS = 3
# From here up, links join like nodes whatever happens farther away.
_STRONG_AGREEMENT = 1 / 3
_WEAK_AGREEMENT = 0.1
# Smoothing stops where this share of the first hop's agreement is left.
_LAST_SHARE = 0.2
_HOP_DECAY = 0.85
# Where links join unlike nodes, a node is set against its neighbors and joins theirs.
HETEROPHILOUS_HOP_WEIGHTS = -0.3, 0.3


def decaying(n_hops: int) -> list[float]:
    """Return the weights of hops 1 to `n_hops`, where linked nodes are alike."""
    return [_HOP_DECAY**hop for hop in range(1, n_hops + 1)]


class Homophily(NamedTuple):
    """The correlation of linked nodes, and the hops that it makes worth taking.

    `is_heterophilous` says that links join unlike nodes, whose neighbors are alike.
    """

    correlation: float = 0.0
    n_hops: int = 0
    is_heterophilous: bool = False

    @property
    def is_significant(self) -> bool:
        """Whether the links have anything to do with the attributes."""
        return self.n_hops > 0 or self.is_heterophilous


def measure_homophily(
    components: np.ndarray, pairs: sp.csr_array, n_sets: int, rng: np.random.Generator
) -> Homophily:
    """Compare nodes one and two steps apart, by their principal `components`.

    Those must not have been trained on the links, or they would agree even in a random
    graph. Two node sets have different attributes, so only two steps compare.
    """
    linked = np.flatnonzero(row_counts(pairs))
    leading = components[:, :_DIRECTIONS]
    if not len(linked) or not leading.any():
        return Homophily()
    starts = rng.choice(linked, _WALKS)
    middles, first_weights = walk(pairs, starts, rng)
    ends, second_weights = walk(pairs, middles, rng)
    onward = ends != starts
    signs = np.sign(first_weights)
    near = _correlations(leading, starts, middles, signs)
    signs *= np.sign(second_weights)
    far = _correlations(leading, starts[onward], ends[onward], signs[onward])

    shares = _variance_shares(leading)
    overall = float(shares @ (near if n_sets == 1 else far))
    error = (1 / min(len(linked), pairs.nnz / 2) + 1 / _WALKS) ** 0.5
    # Where a node's neighbors are like each other but not like it, links join unlike
    # nodes, and smoothing would erase that split.
    is_heterophilous = far > np.maximum(2 * near, max(_WEAK_AGREEMENT, 1.5 * error))
    noise = SIGNIFICANCE * error * np.linalg.norm(shares)
    if n_sets == 2:
        return Homophily(overall, _HOPS_FOR_TWO_SETS if overall > noise else 0)
    if overall < -noise or (
        overall < _STRONG_AGREEMENT and is_heterophilous[:_MAIN_DIRECTIONS].any()
    ):
        return Homophily(overall, 0, is_heterophilous=True)
    if overall < noise:
        return Homophily(overall)
    persistence = np.clip(shares @ far / overall, 0.01, 0.99)
    hops = 1 + int(np.log(_LAST_SHARE) / np.log(persistence))
    return Homophily(overall, min(hops, MAX_HOPS))


def _variance_shares(values: np.ndarray) -> np.ndarray:
    variances = values.var(axis=0, dtype=float) + 1e-30
    return variances / variances.sum()


def _correlations(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Correlate column by column; ends of a negative link agree when they differ."""
    if not len(signs):
        return np.zeros(values.shape[1])
    here, there = values[first].astype(float), values[second].astype(float)
    here, there = here - here.mean(axis=0), there - there.mean(axis=0)
    spread = np.sqrt((here**2).sum(axis=0) * (there**2).sum(axis=0))
    return signs @ (here * there) / np.maximum(spread, 1e-30)


def link_agreement(values: np.ndarray, table: LinkTable) -> float:
    """Return the correlation across these links, less what chance could explain."""
    shares = _variance_shares(values)
    near = _correlations(values, table.sources, table.targets, np.sign(table.weights))
    chance = SIGNIFICANCE * np.linalg.norm(shares) / max(table.n_rows, 1) ** 0.5
    return max(float(shares @ near - chance), 0.0)

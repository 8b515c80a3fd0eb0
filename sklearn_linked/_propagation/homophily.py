"""How far linked nodes agree, measured without labels, and how far to smooth."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import row_counts, strengths, wrap_csr
from .directions import SIGNIFICANCE, sampled
from .operator import marginals, neighbor_sum, normalized

MAX_HOPS = 8
_HOPS_FOR_TWO_SETS = 4
_MAX_COMPARED_NODES = 50_000
_DIRECTIONS = 8
_MAIN_DIRECTIONS = 3
# From here up, links join like nodes whatever happens farther away.
_STRONG_AGREEMENT = 1 / 3
WEAK_AGREEMENT = 0.1
# Smoothing stops where this share of the first hop's agreement is left.
_LAST_SHARE = 0.2
_HOP_DECAY = 0.85
# A hop has its usual weight where its noise is this many times that of a node's own
# attributes, and at most `MAX_HOP_SCALE` times more or less elsewhere.
_USUAL_NOISE_RATIO = 0.3
MAX_HOP_SCALE = 3
# Few columns understate their reliability, and topics within segments overstate it.
_RELIABILITY_LIMITS = 0.25, 0.85
# An agreement of this many standard errors is enough to learn directions from.
_AMPLE_Z_SCORE = 30
# Where links join unlike nodes, a node is set against its neighbors and joins theirs.
HETEROPHILOUS_HOP_WEIGHTS = -0.3, 0.3


class Homophily(NamedTuple):
    """The correlation of linked nodes, and the hops that it makes worth taking.

    `is_heterophilous` says that links join unlike nodes, whose neighbors are alike.
    `z_score` is the agreement in standard errors.
    """

    correlation: float = 0.0
    z_score: float = 0.0
    n_hops: int = 0
    is_heterophilous: bool = False
    hop_scale: float = 1.0
    first_set_factor: float = 1.0

    @property
    def confidence(self) -> float:
        """From 0 to 1, how much can be learned from so weak an agreement."""
        if self.z_score < SIGNIFICANCE:  # any hops rest on the columns' own test
            return 1.0
        return min(self.z_score / _AMPLE_Z_SCORE, 1) ** 2

    @property
    def is_significant(self) -> bool:
        """Whether the links have anything to do with the attributes."""
        return self.n_hops > 0 or self.is_heterophilous

    def hop_weights(self, n_hops: int) -> list[float]:
        """Return the weights of hops 1 to `n_hops`, where linked nodes are alike."""
        return [self.hop_scale * _HOP_DECAY**hop for hop in range(1, n_hops + 1)]


class Slopes(NamedTuple):
    """How far each column agrees with its contexts: a row for one step, and for two."""

    slopes: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, contexts: list[np.ndarray]) -> "Slopes":
        """Regress each column of the `RandomWalk.contexts` on the values."""
        found = [_regress(values, part) for part in contexts]
        return cls(*np.swapaxes(found, 0, 1))

    def after(self, count: int) -> "Slopes":
        """Leave out this many leading columns."""
        return Slopes(self.slopes[:, count:], self.errors[:, count:])


class RandomWalk(NamedTuple):
    """One `hop` along the pairs, and each node's chance of `returns` after two.

    `excess` is the part of that chance beyond a random graph's, and `visits` is how
    often a node is reached in one hop.
    """

    hop: sp.csr_array
    returns: np.ndarray
    excess: np.ndarray
    visits: np.ndarray

    @classmethod
    def of(cls, pairs: sp.csr_array, n_sets: int) -> "RandomWalk":
        """Measure the walk on the pairs of one or two node sets."""
        hop = normalized(pairs)
        # Pairs are symmetric, so the chance of stepping there and back is a square.
        squares = normalized(pairs, "symmetric").data ** 2
        returns = wrap_csr(squares, pairs.indices, pairs.indptr, pairs.shape).sum(
            axis=1
        )
        totals = strengths(pairs)
        excess = returns - n_sets * totals / (totals.sum() + 1e-300) * (1 - returns)
        return cls(hop, returns, excess.astype(np.float32), marginals(hop)[1])

    def contexts(self, values: np.ndarray) -> list[np.ndarray]:
        """Return the mean `values` one and two steps away, without each node's own."""
        near = neighbor_sum(values, self.hop)
        # A node keeps the share that chance gives it. Otherwise it would differ from
        # the mean of all others, and in a dense graph so clearly as to pass for signal.
        far = neighbor_sum(near, self.hop, add_to=-self.excess[:, None] * values)
        # Where every walk of two steps returns, only rounding errors are left.
        far /= np.where(self.returns < 1 - 1e-4, 1 - self.returns, np.inf)[:, None]
        return [near, far]


def measure_homophily(
    components: np.ndarray, agreement: Slopes, walk: RandomWalk, n_sets: int
) -> Homophily:
    """Sum up the `agreement` of nodes' principal `components` with their contexts.

    Those must not have been trained on the links, or they would agree even in a random
    graph. Two node sets have different attributes, so only two steps compare.
    """
    leading = components[:, :_DIRECTIONS]
    near, far = agreement.slopes[:, :_DIRECTIONS]
    near_errors, far_errors = agreement.errors[:, :_DIRECTIONS]
    slopes, errors = (near, near_errors) if n_sets == 1 else (far, far_errors)
    shares = _variance_shares(leading)
    slope = float(shares @ slopes)
    z_score = slope / float(np.linalg.norm(shares * errors) + 1e-30)
    near = np.clip(near / _spread_of_partners(leading, walk.visits), -1, 1)
    overall = float(shares @ near) if n_sets == 1 else slope

    # Where a node's neighbors are like each other but not like it, links join unlike
    # nodes, and smoothing would erase that split.
    is_split = far > np.maximum(2 * near, np.maximum(WEAK_AGREEMENT, 2 * far_errors))
    is_split = overall < _STRONG_AGREEMENT and is_split[:_MAIN_DIRECTIONS].any()
    if n_sets == 1 and (z_score < -SIGNIFICANCE or is_split):
        return Homophily(overall, z_score, is_heterophilous=True)
    if z_score < SIGNIFICANCE:
        return Homophily(overall, z_score)
    if n_sets == 2:
        return Homophily(overall, z_score, _HOPS_FOR_TWO_SETS)
    persistence = np.clip(shares @ far / slope, 0.01, 0.99)
    hops = 1 + int(np.log(_LAST_SHARE) / np.log(persistence))
    return Homophily(overall, z_score, min(hops, MAX_HOPS))


def _regress(values: np.ndarray, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope of each column of the contexts on its values, and its error."""
    rows = sampled(np.flatnonzero(contexts.any(axis=1)), _MAX_COMPARED_NODES)
    if not len(rows):
        return np.zeros(values.shape[1]), np.zeros(values.shape[1])
    own, others = values[rows].astype(float), contexts[rows].astype(float)
    own -= own.mean(axis=0)
    products = own * (others - others.mean(axis=0))
    variances = np.sum(own**2, axis=0) + 1e-30
    # Each pair of partners is counted from both ends, which doubles the variance.
    errors = np.sqrt(2 * np.sum(products**2, axis=0)) / variances
    return np.clip(products.sum(axis=0) / variances, -1, 1), errors


def _spread_of_partners(values: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """Return each column's spread among partners, over that among all linked nodes.

    Partners are often hubs, which may vary far less. This makes a slope a correlation.
    """
    if not visits.any():
        return np.ones(values.shape[1])
    variances = []
    for weights in visits, visits > 0:
        shares = (weights / weights.sum()).astype(np.float32)
        variances.append(shares @ (values - shares @ values) ** 2 + 1e-30)
    return np.sqrt(variances[0] / variances[1])


def hop_scale(pairs: sp.csr_array, reliability: float) -> float:
    """Return how much the hops count, from their noise beside the attributes' own.

    A sum over many neighbors has little noise, and so have reliable attributes.
    """
    hop = normalized(pairs, "symmetric")
    hop_variance = hop.data @ hop.data / np.count_nonzero(row_counts(pairs))
    reliability = float(np.clip(reliability, *_RELIABILITY_LIMITS))
    own_variance = (1 - reliability) / reliability
    scale = _USUAL_NOISE_RATIO * np.sqrt(own_variance / hop_variance)
    return float(np.clip(scale, 1 / MAX_HOP_SCALE, MAX_HOP_SCALE))


def _variance_shares(values: np.ndarray) -> np.ndarray:
    variances = values.var(axis=0, dtype=float) + 1e-30
    return variances / variances.sum()

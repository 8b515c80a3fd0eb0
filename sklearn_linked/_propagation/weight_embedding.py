"""An embedding of the links' weights, for groups that link alike but not as strongly.

All customers may buy in the same departments, and all viewers rate the same films. A
node's *profile* is the share of its weight that goes to each neighbor.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.stats import skew
from sklearn.preprocessing import scale

from .._utils.sparse import row_counts, strengths, with_values
from .._utils.unit_rows import center_and_scale
from .count_splitting import MAX_TARGETS
from .degree_effects import without_degree_effects
from .directions import SIGNIFICANCE, principal_directions, whitening
from .link_embedding import LinkEmbedding
from .link_sample import N_LEADING
from .link_vectors import set_shares
from .operator import neighbor_sum, normalized, scaled
from .steps import Scope, unfitted
from .units import in_units, mean_weights, usual_total, weight_units, winsorized

_WIDTH = 16
_ITERATIONS = 8
# This share of the mean variance is added to each column's, so light ones stay small.
_RIDGE = 0.1
# A column with this many links counts half, as a long tail would drown the others.
_PRIOR_LINKS = 50
# Counts and money have a long right tail, and ratings have none.
_MIN_SKEW_OF_AMOUNTS = 0.5
# The logs of the items' mean ratings spread far less than this.
_MAX_SPREAD_OF_RATINGS = 0.6
_MAX_PLAIN_SHARE = 0.3
_MAX_REFUND_SHARE = 0.05
_SIGNAL_OF_ATTRIBUTES = 0.3
# A weaker signal may be chance, and is no reason to set the attributes aside.
_MIN_SIGNAL = 0.1
# The degrees alone give a weaker signal than this.
_CLEAR_SIGNAL = 1.0


@dataclass
class WeightEmbedding(LinkEmbedding):
    """Takes the mean of the neighbors' `vectors` by a node's profile.

    `centers` holds the mean for each node set.
    """

    centers: np.ndarray = field(default_factory=unfitted)
    are_amounts: bool = True

    @classmethod
    def of(
        cls,
        pairs: sp.csr_array,
        sides: np.ndarray | None,
        components: np.ndarray | None,
        links_form_groups: bool,
        rng: np.random.Generator,
    ) -> Self | None:
        """Embed the nodes; None unless the weights tell more than the links alone.

        Their share leaves room for the links' own groups, and for the attributes'
        principal `components` if those go with the weights.
        """
        sides = np.zeros(pairs.shape[0], np.int8) if sides is None else sides
        if not len(rows := _profiled_rows(pairs, sides, rng)):
            return None
        pairs, degrees = winsorized(pairs), row_counts(pairs)
        are_amounts = not _are_ratings(pairs)
        n_targets = np.count_nonzero(np.bincount(pairs[rows].indices))
        # If most pairs are linked, the weights may be all that there is to go by.
        is_dense = degrees[rows].mean() > n_targets / 2
        is_all = is_dense and components is None and not links_form_groups
        if is_dense and links_form_groups and n_targets <= MAX_TARGETS:
            is_all, links_form_groups = True, False  # the weights showed those groups
        if are_amounts and links_form_groups:
            return None  # the links' own embedding reads amounts, and with less noise
        units = weight_units(pairs, sides, are_amounts)
        relative = in_units(pairs, units)
        vectors, signal = _profile_directions(relative[rows], are_amounts, rng)
        if components is not None and signal < _MIN_SIGNAL:
            return None
        rival = 0.0
        if signal and links_form_groups:
            rival = _directions(normalized(pairs[rows].sign()), degrees[rows], rng)[1]
        if signal <= rival and not is_all:
            return None

        profiles = link_profiles(relative, are_amounts)
        means = neighbor_sum(vectors, profiles[rows])
        center_and_scale(means, means.mean(axis=0))
        if components is not None and _are_correlated(means, components[rows]):
            rival += _SIGNAL_OF_ATTRIBUTES
        if sides.any():  # the other set is embedded by this one's means
            vectors[rows] = means
        return cls(
            signal / (signal + rival) if rival else 1.0,
            vectors,
            scores_links=False,
            units=units,
            centers=set_shares(degrees > 0, sides) @ neighbor_sum(vectors, profiles),
            are_amounts=are_amounts,
        )

    def _neighbor_means(self, scope: Scope) -> np.ndarray:
        fitted_rows, is_fitted = self._vector_rows(scope)
        relative = in_units(scope.pairs, self.units[fitted_rows] * is_fitted)
        profiles = link_profiles(relative, self.are_amounts)
        means = neighbor_sum(self.vectors[fitted_rows], profiles)
        means -= self.centers[scope.sides] * means.any(axis=1, keepdims=True)
        return center_and_scale(means, 0)

    def grown(self, pairs: sp.csr_array, sides: np.ndarray | None) -> Self:
        """Return this step for more nodes, to which links count for nothing."""
        n_new = pairs.shape[0] - len(self.vectors)
        vectors = np.pad(self.vectors, ((0, n_new), (0, 0)))
        return replace(self, vectors=vectors, units=np.pad(self.units, (0, n_new)))


def weight_signal(
    pairs: sp.csr_array, sides: np.ndarray, rng: np.random.Generator
) -> float:
    """Return how much more the profiles vary together than by chance, or 0."""
    if not len(rows := _profiled_rows(pairs, sides, rng)):
        return 0.0
    pairs = winsorized(pairs)
    are_amounts = not _are_ratings(pairs)
    relative = in_units(pairs[rows], weight_units(pairs, sides, are_amounts))
    signal = _profile_directions(relative, are_amounts, rng)[1]
    return signal if signal >= _MIN_SIGNAL else 0.0


def _profiled_rows(
    pairs: sp.csr_array, sides: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the nodes whose profiles are compared, in random order, or none."""
    degrees = row_counts(pairs)
    # A few departments say less of each other than their many customers do.
    is_wide = sides.any() and degrees[sides == 0].mean() > np.sum(sides == 0)
    rows = rng.permutation(np.flatnonzero((degrees > 1) & (sides == is_wide)))
    if len(rows) < 2 * _WIDTH or np.mean(pairs.data < 0) > _MAX_REFUND_SHARE:
        return rows[:0]
    return rows


def _profile_directions(
    relative: sp.csr_array, are_amounts: bool, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return the `_directions` of weights in their units. A row counts by its total."""
    totals = strengths(relative)
    totals = totals.clip(max=usual_total(totals))
    return _directions(link_profiles(relative, are_amounts), totals, rng)


def _are_ratings(pairs: sp.csr_array) -> bool:
    """Tell whether the weights vary on one scale for all nodes, without a long tail."""
    weights, means = np.abs(pairs.data, dtype=float), mean_weights(pairs)[pairs.indices]
    # Plain links equal their item's mean, also beside links of another type.
    if np.isclose(weights, means).mean() > _MAX_PLAIN_SHARE:
        return False
    has_one_scale = np.log(means).std() < _MAX_SPREAD_OF_RATINGS
    return bool(has_one_scale and skew(weights) <= _MIN_SKEW_OF_AMOUNTS)


def _are_correlated(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether any two of their leading columns are, among so many pairs."""
    first, second = (scale(x[:, :N_LEADING].astype(float)) for x in (first, second))
    return bool(np.abs(first.T @ second).max() > (SIGNIFICANCE + 1) * len(first) ** 0.5)


def link_profiles(links: sp.csr_array, are_amounts: bool) -> sp.csr_array:
    """Return the shares. Ratings lose an even share, as a missing one is not low."""
    shares = normalized(links)
    if are_amounts:
        return shares
    return with_values(shares, shares.data - normalized(links.sign()).data)


def _directions(
    profiles: sp.csr_array, totals: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return the principal directions of standardized profiles, and their signal.

    That is the variance along them beyond what independent columns would give. It is
    measured on the second half of the rows, which must be in random order.
    """
    variances = _variances(profiles, totals)
    ridge = _RIDGE * variances.sum() / max(np.count_nonzero(variances), 1) + 1e-12
    counts = np.bincount(profiles.indices, minlength=len(variances))
    shrinkage = counts / (counts + _PRIOR_LINKS)
    scales = np.sqrt(shrinkage / (variances + ridge)).astype(np.float32)
    matrix = scaled(profiles, np.ones(len(totals), np.float32), scales)
    seen, held = slice(len(totals) // 2), slice(len(totals) // 2, None)
    vectors = rng.standard_normal((matrix.shape[1], _WIDTH), np.float32)
    vectors = _power_iterations(vectors, matrix[seen], totals[seen])

    scores = _scores(vectors, matrix[held], totals[held])
    # Shares add up to 1, which alone makes them vary more along any other direction.
    degree = max(matrix.nnz / len(totals), 2)
    chance = _variances(matrix[held], totals[held]) @ vectors**2 * degree / (degree - 1)
    ratios, signal = _excess_variance(scores, chance)
    if signal < _CLEAR_SIGNAL:
        residuals = without_degree_effects(scores, row_counts(matrix[held])[:, None])
        signal = _excess_variance(residuals, chance)[1]
    # A direction that only fits its own rows, as rare columns do, counts half. It may
    # count no less, as few columns can all carry signal, and then none stands out.
    reliabilities = 1 - 1 / np.sort(ratios)[::-1].clip(min=1)
    vectors = _power_iterations(vectors, matrix, totals)
    vectors *= scales[:, None] * (1 + np.sqrt(reliabilities))
    return vectors / (np.abs(vectors).max() or 1), signal


def _excess_variance(
    scores: np.ndarray, chance: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return each column's variance over its `chance` value, and their sure excess."""
    squares = scores**2 / (chance + 1e-9)
    ratios, errors = squares.mean(axis=0), squares.std(axis=0) / np.sqrt(len(squares))
    return ratios, float((ratios - 1 - SIGNIFICANCE * errors).clip(min=0).sum())


def _variances(profiles: sp.csr_array, totals: np.ndarray) -> np.ndarray:
    """Return each column's variance, with the rows weighted by their `totals`."""
    shares = totals / totals.sum()
    return (shares @ profiles.power(2) - (shares @ profiles) ** 2).clip(min=0)


def _scores(
    vectors: np.ndarray, matrix: sp.csr_array, totals: np.ndarray
) -> np.ndarray:
    """Return the centered projections, times the roots of the rows' weights."""
    weights = (totals / totals.mean()).astype(np.float32)[:, None]
    scores = neighbor_sum(vectors, matrix)
    return np.sqrt(weights) * (scores - np.mean(weights * scores, axis=0))


def _power_iterations(
    vectors: np.ndarray, matrix: sp.csr_array, totals: np.ndarray
) -> np.ndarray:
    columns = scaled(matrix, np.sqrt(totals / totals.mean(), dtype="f4")).T.tocsr()
    for _ in range(_ITERATIONS):
        vectors = neighbor_sum(_scores(vectors, matrix, totals), columns)
        vectors = vectors @ whitening(vectors, 0.5)
    return vectors @ principal_directions(_scores(vectors, matrix, totals), _WIDTH)

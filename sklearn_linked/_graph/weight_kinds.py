"""Telling whether a link type's weights are ratings, prices or counts."""

import numpy as np
import scipy.sparse as sp

from .._utils.arrays import centered_by_group
from .._utils.sparse import entry_rows, with_values
from .links import Links
from .relations import Relation

# A rating scale has few levels, and its top is in common use. Counts have a long tail.
_MAX_LEVELS = 100
_MIN_TOP_SHARE = 0.05
_MAX_LOW_SHARE = 0.75
# People mostly rate what they like. More low values need stronger evidence.
_USUAL_LOW_SHARE = 0.25
# The consistency test reads at most this many pairs, and this many ratings per source.
_MAX_PAIRS, _MAX_RATINGS = 2_000_000, 200
# Low ratings must predict other low ratings, by this many standard errors.
_SIGNIFICANCE = 3
# Weights count as prices if their intraclass correlation by target exceeds this.
_PRICE_CORRELATION = 1 / 3
# Above this, weights are prices even if members' discounts make them look like ratings.
_SURE_PRICE_CORRELATION = 0.9
_MIN_DEGREES_OF_FREEDOM = 30
# The logarithms of confidences may have this standard deviation.
_MAX_LOG_SPREAD = 0.2
_MIN_SHARE_OF_ONES = 0.01


def are_counts(weights: np.ndarray) -> bool:
    """Tell whether weights are whole numbers, among which 1 is in common use."""
    n_ones = np.count_nonzero(weights == 1)
    return bool(n_ones > _MIN_SHARE_OF_ONES * len(weights) and not (weights % 1).any())


def confidence_power(links: Links, relation: Relation) -> float:
    """Return the power that turns weights into confidence: 0 for prices, at most 1."""
    may_be_priced = relation.is_bipartite and not links.is_unweighted
    if may_be_priced and _are_prices(links, relation, _PRICE_CORRELATION):
        return 0.0
    weights = relation.matrix(links).data
    # Events must still add up, and equal weights have no spread to measure.
    if links.events is not None or not len(weights) or not np.ptp(weights):
        return 1.0
    spread = float(np.log(np.abs(weights)).std(dtype=float))
    return _MAX_LOG_SPREAD / max(spread, _MAX_LOG_SPREAD)


def _are_prices(links: Links, relation: Relation, correlation: float) -> bool:
    """Tell whether the weights of a target's links are much alike."""
    if links.events is None:
        matrix = relation.from_sources(relation.matrix(links))
        targets, weights = matrix.indices, matrix.data
    else:
        events = relation.oriented(links.events.of_type(relation.link_type))
        targets, weights = events.targets, events.weights
    targets, weights = targets[weights > 0], weights[weights > 0]
    # Counts are higher for popular items too, but still tell how much one likes them.
    if not len(weights) or not np.ptp(weights) or are_counts(weights):
        return False
    degrees_of_freedom = len(weights) - np.count_nonzero(np.bincount(targets))
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return False
    logs = np.log(weights, dtype=float)
    residuals = centered_by_group(logs, targets)
    within = np.square(residuals).sum() / degrees_of_freedom
    return bool(1 - within / logs.var(ddof=1) > correlation)


def dislike_limit(links: Links, relation: Relation) -> float:
    """Return the rating below which a link is a dislike, or 0 for other weights."""
    if links.events is not None:
        n_events = links.events.of_type(relation.link_type).n_rows
        # Nobody rates most items thrice. Such events are purchases or plays.
        if n_events > 2 * relation.from_sources(relation.matrix(links)).nnz:
            return 0.0
        links = links.latest(np.arange(links.n_types) == relation.link_type)
    ratings = relation.from_sources(relation.matrix(links))
    ratings = with_values(ratings, ratings.data.clip(0))  # a refund is no rating
    middle = _middle_of_scale(ratings.data)
    if not middle or _are_prices(links, relation, _SURE_PRICE_CORRELATION):
        return 0.0
    return middle if _are_consistent(ratings, middle) else 0.0


def _middle_of_scale(ratings: np.ndarray) -> float:
    """Return the middle of the scale that the weights lie on, or 0 for none."""
    levels, counts = np.unique(ratings, return_counts=True)
    if len(levels) < 2:
        return 0.0
    # Pairs that were rated twice have sums above the top of the scale. Only a few are
    # allowed, or quantities that are sold in packs would pass for ratings.
    n_above = len(ratings) - counts.cumsum()
    has_few_above = n_above <= np.maximum(counts / 10, len(ratings) / 200)
    lowest, top = levels[0], levels[has_few_above.argmax()]
    middle = float(lowest + top) / 2
    is_scale = (
        top >= 3 * lowest
        and np.count_nonzero(levels <= top) <= _MAX_LEVELS
        and np.mean(ratings > top - (top - lowest) / 10) >= _MIN_TOP_SHARE
        and np.mean(ratings < middle) <= _MAX_LOW_SHARE
    )
    return middle if is_scale else 0.0


def _are_consistent(ratings: sp.csr_array, middle: float) -> bool:
    """Tell whether two random halves of the sources rate the same targets alike."""
    sources, targets = entry_rows(ratings), ratings.indices
    in_second = np.random.default_rng(0).random(ratings.shape[0])[sources] < 0.5
    n_earlier = np.arange(ratings.nnz) - ratings.indptr[sources]
    is_read = n_earlier < _MAX_RATINGS
    is_read &= np.cumsum(n_earlier * is_read) < _MAX_PAIRS

    def agreements(residuals: np.ndarray, in_half: np.ndarray) -> sp.csr_array:
        half = with_values(ratings, residuals * (in_half & is_read))
        return sp.triu(half.T @ half, 1, "csr")

    def is_positive(terms: sp.csr_array) -> bool:
        return bool(terms.sum() > _SIGNIFICANCE * np.linalg.norm(terms.data))

    # A price is low for every buyer, so each target's mean is subtracted. The second
    # half is centered separately, which keeps it independent of the first.
    is_low = ratings.data < ratings.data.clip(max=2 * middle).mean()  # despite typos
    first = agreements(centered_by_group(is_low, targets), ~in_second)
    residuals = centered_by_group(is_low, 2 * targets + in_second)
    if np.mean(ratings.data < middle) > _USUAL_LOW_SHARE:
        # Subtract each source's mean too, as a small household buys little of anything.
        residuals = centered_by_group(residuals, sources)
    elif is_positive(first):  # raters who are harsh or kind throughout are enough
        return True
    return is_positive(first * agreements(residuals, in_second))

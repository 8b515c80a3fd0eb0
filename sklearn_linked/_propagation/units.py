"""Putting the weights of links to different items on one scale."""

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import column_strengths, row_counts, strengths, with_values
from .directions import sampled
from .operator import scaled

# A weight counts at most this many times its unit, so that sums fit in float32.
_MAX_RATIO = 1e20
# Weights that hardly vary must not get a unit near zero.
_MIN_NOISE_SHARE = 0.03
_MAX_WEIGHT_OVER_USUAL = 1.5
_MAX_TOTAL_OVER_USUAL = 1.5


def winsorized(links: sp.csr_array) -> sp.csr_array:
    """Cut the weights that far exceed the 99th percentile: they may be typos."""
    if not links.nnz:
        return links
    usual = np.quantile(np.abs(sampled(links.data)), 0.99, method="nearest")
    limit = min(_MAX_WEIGHT_OVER_USUAL * float(usual), float(np.finfo("f4").max))
    return with_values(links, links.data.clip(-limit, limit))


def mean_weights(links: sp.csr_array) -> np.ndarray:
    """Return the mean magnitude of each row's links, or 0 if it has none."""
    return (strengths(links) / np.maximum(row_counts(links), 1)).astype(np.float32)


def usual_total(totals: np.ndarray) -> float:
    """Return the most that a user counts, so that a few wholesalers do not rule."""
    return float(np.quantile(totals, 0.95))


def weight_units(
    links: sp.csr_array, sides: np.ndarray | None, are_amounts: bool = True
) -> np.ndarray:
    """Return about what one event weighs at each node, such as an item's price.

    That is the mean weight, unless users may buy an item many times. So for amounts it
    is reduced by the share of the squared weights that the users' activity explains.
    """
    means = mean_weights(links)
    if not are_amounts:
        return means
    sides = np.zeros(len(means), int) if sides is None else sides.astype(int)
    relative = abs(in_units(links, means))
    totals = strengths(relative)
    if not totals.any():
        return means
    activity = np.minimum(totals, usual_total(totals[(sides == 0) & (totals > 0)]))
    relative = scaled(relative, activity / np.where(totals > 0, totals, 1))
    # The links are symmetric, so a column holds a node's weights in its own unit.
    squares = column_strengths(with_values(relative, relative.data**2))
    squares *= np.bincount(sides, activity**2)[::-1][sides]
    explained = (activity @ relative) ** 2 / np.where(squares > 0, squares, np.inf)
    return means * np.maximum(1 - explained, _MIN_NOISE_SHARE).astype(np.float32)


def in_units(links: sp.csr_array, units: np.ndarray) -> sp.csr_array:
    """Return each weight in its column's unit, without the columns that have none."""
    divisors = np.where(units > 0, units, np.inf).astype(float)
    ratios = links.data / divisors[links.indices]
    return with_values(links, ratios.clip(-_MAX_RATIO, _MAX_RATIO).astype(np.float32))


def in_item_units(
    pairs: sp.csr_array, units: np.ndarray, sides: np.ndarray | None
) -> sp.csr_array:
    """Return both directions of each link in the unit of its end in the second set."""
    scales = 1 / np.where((sides == 1) & (units > 0), units, 1).astype(float)
    return scaled(pairs, scales, scales)


def with_usual_totals(pairs: sp.csr_array, sides: np.ndarray | None) -> sp.csr_array:
    """Scale down users with far more than the usual weight, such as bots."""
    totals = strengths(pairs)
    is_user = (sides == 0) & (totals > 0)
    limit = _MAX_TOTAL_OVER_USUAL * usual_total(totals[is_user])
    scales = limit / np.maximum(totals * is_user, limit)
    return scaled(pairs, scales, scales)

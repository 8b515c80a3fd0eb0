"""Standardizing numbers so that a few wild values do not flatten the rest."""

import numpy as np

# Tukey's "far out": this many interquartile ranges beyond the quartiles.
_FENCE = 3


def robust_moments(values: np.ndarray) -> tuple[float, float]:
    """Return the mean and deviation of finite values, with outliers clipped."""
    if not len(values):
        return 0.0, 1.0
    values = values.astype(np.float64)
    low, high = np.quantile(values, [0.25, 0.75])
    others = values[values != low]
    if low == high and len(others):
        # The quartiles coincide, so use those of the other values as well.
        first, third = np.quantile(others, [0.25, 0.75])
        low, high = min(low, first), max(high, third)
    reach = _FENCE * (high - low)
    clipped = values.clip(low - reach, high + reach)
    deviation = float(clipped.std()) if reach else 1.0
    return float(clipped.mean()), deviation or 1.0


def standardize(
    values: np.ndarray,
    center: np.ndarray | float,
    scale: np.ndarray | float,
    linear_range: float,
) -> np.ndarray:
    """Return float32 z-scores, compressed monotonically beyond `linear_range`.

    Their magnitude stays below 1.5 times that range.
    """
    scores = (values.astype(np.float64) - center) / scale
    ordinary = scores.clip(-linear_range, linear_range)
    excess = scores - ordinary
    squeezed = excess / (1 + 2 * np.abs(excess) / linear_range)
    return (ordinary + squeezed).astype(np.float32)

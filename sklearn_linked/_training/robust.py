"""Column statistics that outliers and repeated columns cannot sway, from a sample."""

import numpy as np
import scipy.sparse as sp

from .._utils.chunks import chunks

_SAMPLE_ROWS = 1000
_SAMPLE_ENTRIES = 2**21
# An outlier lies this many times farther from the median than nine values in ten do,
# or this many times farther than half of them, which catches a common sentinel.
_PAST_MOST = 5
_PAST_HALF = 100
# Only common columns can outweigh the rest by repeating.
_COMMON_DENSITY = 0.05
_MAX_COMPARED = 1024
_COLUMNS_PER_CHUNK = 128
# Between these squared correlations, a column goes from being no copy to a whole one.
_COPY_RANGE = 0.6, 0.9
# The middle 95% of a normal column spans 2.9 interquartile ranges.
_HEAVY_TAIL_SPAN = 4.5


def sample_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Return a fixed, random sample of the rows."""
    n_rows = matrix.shape[0]
    size = min(_SAMPLE_ROWS, _SAMPLE_ENTRIES * n_rows // max(matrix.nnz, 1) + 100)
    if n_rows <= size:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))]


def inlier_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation without its outliers."""
    values = values.astype(float)
    distances = np.abs(values - np.median(values, axis=0))
    is_inlier = distances <= _fences(distances)
    return values.mean(axis=0, where=is_inlier), values.std(axis=0, where=is_inlier)


def inlier_size(values: np.ndarray) -> float:
    """Return the root mean square of non-zero values without outliers, or 0."""
    if not len(values):
        return 0.0
    sizes = np.abs(values.astype(float))
    return float(np.mean(sizes**2, where=sizes <= _fences(sizes[:, None])) ** 0.5)


def _fences(distances: np.ndarray) -> np.ndarray:
    """Return how far each column's inliers reach. Distances of zero do not count."""
    ordered = np.sort(distances, axis=0)
    last = len(ordered) - 1
    first = np.minimum((ordered == 0).sum(axis=0), last)
    columns = np.arange(ordered.shape[1])
    half = ordered[first + (last - first) // 2, columns]
    most = ordered[first + (last - first) * 9 // 10, columns]
    return np.minimum(_PAST_MOST * most, _PAST_HALF * half)


def has_heavy_tails(values: np.ndarray) -> np.ndarray:
    """Tell which columns have their bulk squeezed together by their tails."""
    low, first, third, high = np.quantile(values, [0.025, 0.25, 0.75, 0.975], axis=0)
    return (third > first) & (high - low > _HEAVY_TAIL_SPAN * (third - first))


def interpolate_rows(
    values: np.ndarray, rows: np.ndarray, knots: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Interpolate each value from its own row of ascending `knots` to `levels`."""
    # The arctangent bounds each row, so that all fit on one line and need one call.
    line = np.arctan(knots) + 4 * np.arange(len(knots))[:, None]
    values = np.arctan(values.astype(float).clip(knots[rows, 0], knots[rows, -1]))
    return np.interp(values + 4 * rows, line.ravel(), np.tile(levels, len(knots)))


def count_copies(sample: sp.csr_array, density: np.ndarray) -> np.ndarray:
    """Return how many columns, itself included, say nearly the same as each."""
    copies = np.ones(len(density))
    common = np.flatnonzero(density >= _COMMON_DENSITY)
    common = common[np.argsort(-density[common], kind="stable")[:_MAX_COMPARED]]
    unit_columns = np.empty((sample.shape[0], len(common)), np.float32)
    columns = sample[:, common].tocsc()  # sorting is quicker along contiguous columns
    for part in chunks(len(common), _COLUMNS_PER_CHUNK):
        unit_columns[:, part] = _unit_columns(columns[:, part].toarray())
    low, high = _COPY_RANGE
    likeness = ((unit_columns.T @ unit_columns) ** 2 - low) / (high - low)
    copies[common] = np.maximum(likeness.clip(0, 1).sum(axis=1), 1)
    return copies


def _unit_columns(values: np.ndarray) -> np.ndarray:
    """Center the columns and scale them to length 1, without their outliers."""
    values = values.astype(float)
    # One row of sentinels would make all columns look alike.
    values -= np.median(values, axis=0)
    values[np.abs(values) > _fences(np.abs(values))] = 0
    values -= values.mean(axis=0)
    return values / np.maximum(np.linalg.norm(values, axis=0), 1e-150)

"""The mean and spread of sparse columns, and their correlation with clusters."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.utils.sparsefuncs import mean_variance_axis


def column_moments(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation.

    A constant column's deviation is infinite, so that dividing by it gives zero.
    """
    means, variances = mean_variance_axis(matrix.astype(float), axis=0)
    deviations = np.sqrt(variances.clip(min=0))
    return means, np.where(deviations > 1e-9 * np.abs(means), deviations, np.inf)


def cluster_correlations(
    matrix: sp.csr_array, places: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield, for each cluster, every column's correlation with being in it."""
    n_rows = matrix.shape[0]
    means, deviations = column_moments(matrix)
    members = sp.csr_array((np.ones(n_rows), (places, np.arange(n_rows))))
    totals = members @ matrix
    for place, size in enumerate(np.bincount(places)):
        excess = totals[[place]].toarray()[0] / size - means
        correlations = excess / deviations * np.sqrt(size / max(n_rows - size, 1))
        # Otherwise rounding errors could make an average column high or low.
        yield correlations.round(9)

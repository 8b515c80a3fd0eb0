"""Statistics of the columns of dense features."""

import numpy as np

from .._kernels.products import gram_matrix

# Statistics of the columns come from about this many rows.
SAMPLE_ROWS = 10_000
# An effect must stand this many standard errors above none.
SIGNIFICANCE = 3


def sampled(rows: np.ndarray, count: int = SAMPLE_ROWS) -> np.ndarray:
    """Return rows from all over, enough for the statistics of the columns."""
    if (stride := len(rows) // count) < 2:
        return rows
    # An even stride could miss every second kind of row, where the kinds take turns.
    offsets = np.random.default_rng(0).integers(stride, size=len(rows) // stride)
    return rows[stride * np.arange(len(offsets)) + offsets]


def principal_directions(features: np.ndarray, count: int) -> np.ndarray:
    """Return the leading principal directions of centered features, as columns."""
    vectors = np.linalg.eigh(gram_matrix(sampled(features)))[1]
    return np.ascontiguousarray(vectors[:, ::-1][:, :count], np.float32)


def whitening(features: np.ndarray, power: float) -> np.ndarray:
    """Return the features' Gram matrix to the power of `-power`.

    At 0.5, the features times this matrix are orthonormal.
    """
    values, vectors = np.linalg.eigh(gram_matrix(features))
    scales = np.maximum(values, 1e-6 * values[-1] + 1e-12) ** -power
    return ((vectors * scales) @ vectors.T).astype(np.float32)

"""Starting weights that already span the data's main directions."""

import numpy as np
import scipy.sparse as sp

from .._kernels.products import sparse_product
from .._training.schedule import initial_weights
from .._training.visible import VisibleUnits

_POWER_ITERATIONS = 2
# The pre-activations start with this standard deviation.
_SPREAD = 0.08
_SAMPLE_ENTRIES = 2**20
_ENTRIES_PER_COLUMN = 30
_WANTED_ROWS = 2000


def principal_weights(
    units: VisibleUnits, visible: sp.csr_array, width: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a row for each visible unit, from power iterations on a sample of nodes.

    They are all zero if the nodes do not differ. The links play no part.
    """
    n_nodes, n_units = visible.shape
    rows = rng.permutation(n_nodes)[: sample_size(visible)]
    sample = units.matrix(visible, np.sort(rows))

    columns = sample.T.tocsr()
    weights = initial_weights(n_units, width, 1.0, rng)
    for _ in range(_POWER_ITERATIONS):
        scores = _centered_product(sample, weights)
        weights = _orthonormal(sparse_product(columns, scores))
    spread = np.sqrt(np.mean(_centered_product(sample, weights) ** 2))
    # Below this the scores are rounding noise.
    weights *= _SPREAD / spread if spread > 1e-4 else 0
    return weights


def sample_size(visible: sp.csr_array) -> int:
    """Return how many rows to draw. Long rows get up to twice the usual entries."""
    n_nodes, n_units = visible.shape
    n_entries = max(_SAMPLE_ENTRIES, _ENTRIES_PER_COLUMN * n_units)
    n_rows = n_nodes * n_entries // max(visible.nnz, 1)
    return max(n_rows, min(2 * n_rows, _WANTED_ROWS))


def _centered_product(sample: sp.csr_array, weights: np.ndarray) -> np.ndarray:
    scores = sparse_product(sample, weights)
    scores -= scores.mean(axis=0, dtype=float).astype(np.float32)
    return scores


def _orthonormal(weights: np.ndarray) -> np.ndarray:
    """Return the nearest orthonormal columns, which all mix every direction."""
    values, vectors = np.linalg.eigh((weights.T @ weights).astype(float))
    scales = np.maximum(values, 1e-6 * values[-1] + 1e-12) ** -0.5
    return weights @ ((vectors * scales) @ vectors.T).astype(np.float32)

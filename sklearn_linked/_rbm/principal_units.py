"""Hidden units before training, which span the visible units' principal directions."""

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product, sparse_product
from .._propagation.directions import sampled, whitening
from .._training.schedule import initial_weights
from .._training.visible import VisibleUnits
from .._utils.unit_rows import row_lengths
from .features import sigmoid

_POWER_ITERATIONS = 2
# The pre-activations start with this standard deviation.
_SPREAD = 0.08
_SAMPLE_ENTRIES = 2**20
_ENTRIES_PER_COLUMN = 30
_WANTED_ROWS = 2000
_MAX_LENGTH_OVER_MEDIAN = 1.5


def sample_size(visible: sp.csr_array) -> int:
    """Return how many rows to draw. Long rows get up to twice the usual entries."""
    n_nodes, n_units = visible.shape
    n_entries = max(_SAMPLE_ENTRIES, _ENTRIES_PER_COLUMN * n_units)
    n_rows = n_nodes * n_entries // max(visible.nnz, 1)
    return max(n_rows, min(2 * n_rows, _WANTED_ROWS))


def principal_units(
    units: VisibleUnits,
    visible: sp.csr_array,
    node_sets: list[np.ndarray],
    width: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that span the main directions, and their centered hidden units.

    Every hidden unit mixes all the directions. The links play no part.
    """
    n_nodes, n_units = visible.shape
    rows = np.sort(rng.permutation(n_nodes)[: sample_size(visible)])
    sample = units.matrix(visible, rows)
    columns = sample.T.tocsr()
    weights = initial_weights(n_units, width, 1.0, rng)
    for _ in range(_POWER_ITERATIONS):
        weights = sparse_product(columns, centered(sparse_product(sample, weights)))
        weights = dense_product(weights, whitening(weights, 0.5))

    drive = centered(units.product(visible, np.arange(n_nodes), weights), node_sets)
    spread = np.sqrt(np.mean(sampled(drive) ** 2))
    # If the nodes do not differ, the drive is rounding noise.
    factor = _SPREAD / spread if spread > 1e-4 else 0
    weights *= factor
    drive *= factor
    return weights, centered(sigmoid(drive), node_sets)


def centered(
    values: np.ndarray, node_sets: list[np.ndarray] | None = None
) -> np.ndarray:
    """Center the columns in place, in each node set apart."""
    for rows in node_sets if node_sets and len(node_sets) > 1 else [slice(None)]:
        if len(values[rows]):
            values[rows] -= values[rows].mean(axis=0, dtype=float).astype(np.float32)
    return values


def clipped(hidden: np.ndarray) -> np.ndarray:
    """Shorten the longest rows in place, or nodes with few attributes dominate."""
    lengths = row_lengths(hidden)[:, None]
    limit = _MAX_LENGTH_OVER_MEDIAN * np.median(lengths) + 1e-20
    hidden *= limit / np.maximum(lengths, limit)
    return hidden

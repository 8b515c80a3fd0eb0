"""Hidden units before training, which span the visible units' principal directions."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product, sparse_product
from .._propagation.directions import sampled, whitening
from .._propagation.operator import smooth
from .._training.schedule import initial_weights
from .._training.visible import VisibleUnits
from .._utils.unit_rows import row_lengths
from .features import sigmoid
from .training_data import TrainingData

_MIN_ITERATIONS, _THOROUGH_ITERATIONS, _SMOOTHED_ITERATIONS = 2, 7, 3
# A thorough search reads this many times as many rows.
_THOROUGH_ROWS = 10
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
    *,
    is_thorough: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that span the main directions, and their centered hidden units.

    Every hidden unit mixes all the directions. The links play no part. A thorough
    search finds directions that hardly stand out from the noise of many rare words.
    """
    n_nodes, n_units = visible.shape
    # The more units, the less of the main directions lies in the random start.
    n_iterations = max(round(np.log(n_units / width) / 2), _MIN_ITERATIONS)
    n_rows = sample_size(visible)
    if is_thorough:
        n_rows, n_iterations = _THOROUGH_ROWS * n_rows, _THOROUGH_ITERATIONS
    sample = units.matrix(visible, np.sort(rng.permutation(n_nodes)[:n_rows]))
    weights = initial_weights(n_units, width, 1.0, rng)
    weights = _power_iterations(sample, weights, n_iterations, centered)
    drive = centered(units.product(visible, np.arange(n_nodes), weights), node_sets)
    factor = _starting_scale(drive)
    weights *= factor
    drive *= factor
    return weights, centered(sigmoid(drive), node_sets)


def smoothed_units(
    units: VisibleUnits, data: TrainingData, weights: np.ndarray
) -> np.ndarray:
    """Turn `weights` toward the main directions of the rows summed over two hops."""
    node_sets = data.graph.nodes.sets

    def smoothed(drive: np.ndarray) -> np.ndarray:
        drive = smooth(centered(drive, node_sets), data.pairs, (1, 1))
        return centered(drive, node_sets)

    rows = units.matrix(data.visible, np.arange(len(data.graph)))
    weights = _power_iterations(rows, weights, _SMOOTHED_ITERATIONS, smoothed)
    weights *= _starting_scale(centered(sparse_product(rows, weights), node_sets))
    return weights


def _power_iterations(
    rows: sp.csr_array,
    weights: np.ndarray,
    count: int,
    prepare: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Multiply the weights by the rows, `prepare` the result, and multiply it back."""
    columns = rows.T.tocsr()
    for _ in range(count):
        weights = sparse_product(columns, prepare(sparse_product(rows, weights)))
        weights = dense_product(weights, whitening(weights, 0.5))
    return weights


def _starting_scale(drive: np.ndarray) -> float:
    spread = np.sqrt(np.mean(sampled(drive) ** 2))
    # If the nodes do not differ, the drive is rounding noise.
    return _SPREAD / spread if spread > 1e-4 else 0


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

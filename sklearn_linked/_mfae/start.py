"""Starting weights that already place linked nodes near each other."""

import numpy as np
import scipy.sparse as sp

from .._kernels.products import aligned_empty, dense_product, sparse_product
from .._propagation.operator import neighbor_sum, normalized
from .._scoring.spectrum import singular_vectors
from .._utils.unit_rows import center_and_scale

_SMOOTHING_ROUNDS = 12
_SMOOTHED_SPREAD = 0.07
# The k-th singular vector is scaled by k to this power, since later ones are noisier.
_RANK_EXPONENT = -0.75


def smooth_over_links(weights: np.ndarray, adjacency: sp.csr_array) -> None:
    """Draw linked nodes' rows together in place, by a power iteration."""
    hop = normalized(adjacency)
    rows, spare = weights, aligned_empty(*weights.shape)
    for _ in range(_SMOOTHING_ROUNDS):
        # Without a share of each row's own value, two node sets would oscillate.
        rows, spare = sparse_product(hop, rows, rows, scale=0.2, out=spare), rows
        center_and_scale(rows, rows.mean(axis=0))
    np.multiply(rows, _SMOOTHED_SPREAD * weights.shape[1] ** 0.5, out=weights)


def spectral_directions(
    links: sp.csr_array, width: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a row of length 1 for each linked node, from the singular vectors."""
    vectors = singular_vectors(links, width, rng, n_rounds=2)  # training refines them
    count = vectors.shape[1]
    scales = np.arange(1, count + 1) ** _RANK_EXPONENT
    scales[0] = 0  # the first vector only restates the degrees
    # A random rotation gives every hidden unit a share of every vector.
    rotation = np.linalg.qr(rng.standard_normal((width, count)))[0]
    vectors = dense_product(vectors, (rotation * scales).T.astype(np.float32))
    # The singular vectors cover the targets. A source gets the sum of its targets'.
    vectors += neighbor_sum(vectors, links)
    return center_and_scale(vectors, 0)

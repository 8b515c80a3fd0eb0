"""The leading singular vectors of a graph's normalized adjacency."""

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product, gram_matrix, sparse_product
from .._propagation.operator import normalized
from .._utils.arrays import sorted_unique
from .._utils.sparse import row_counts, to_canonical_csr

_EXTRA_VECTORS = 32
# The roots of the Chebyshev polynomial of degree 2 on the interval from 0 to 1.
_CHEBYSHEV_ROOTS = 0.5 - 0.125**0.5, 0.5 + 0.125**0.5
# Directions this much weaker than the first are rounding noise.
_NOISE = 1e-6


def singular_vectors(
    links: sp.csr_array,
    count: int,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    n_rounds: int = 3,
) -> np.ndarray:
    """Return the leading right singular vectors of the normalized links, as columns.

    It is a Chebyshev-filtered subspace iteration on the parallel kernels. One round is
    enough if `start` holds the vectors of nearly the same links.
    """
    rows = np.flatnonzero(row_counts(links))
    columns = sorted_unique(links.indices)
    if not len(rows):
        return np.zeros((links.shape[1], 1), np.float32)
    forward = to_canonical_csr(normalized(links, "symmetric")[rows][:, columns])
    backward = to_canonical_csr(forward.T)
    if start is None:
        width = min(count + _EXTRA_VECTORS, *forward.shape)
        basis = rng.random((len(columns), width), np.float32)
        basis -= 0.5
    else:
        basis = start[columns]
    image, cutoff = sparse_product(forward, basis), 0.0
    for _ in range(n_rounds):
        # This damps the eigenvalues up to the cutoff, which are the unwanted ones.
        low, high = (root * cutoff for root in _CHEBYSHEV_ROOTS)
        sparse_product(backward, image, add_to=basis, scale=-low)
        sparse_product(forward, basis, out=image)
        sparse_product(backward, image, add_to=basis, scale=-high)
        basis = _orthonormal(basis)
        sparse_product(forward, basis, out=image)
        eigenvalues, rotation = np.linalg.eigh(gram_matrix(image))
        cutoff = max(eigenvalues[0], 0)
    del image  # each of these arrays is as large as the result
    rotation *= eigenvalues > _NOISE * eigenvalues[-1]
    rotation = rotation[:, ::-1][:, :count].astype(np.float32)
    vectors = np.zeros((links.shape[1], rotation.shape[1]), np.float32)
    vectors[columns] = dense_product(basis, rotation)
    return vectors


def _orthonormal(basis: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the span."""
    # On a dense graph the first direction dwarfs the rest. A second pass finds them.
    for _ in range(2):
        values, vectors = np.linalg.eigh(gram_matrix(basis))
        floor = _NOISE * values[-1] + 1e-30
        vectors /= np.sqrt(values.clip(floor))
        basis = dense_product(basis, vectors.astype(np.float32))
        if values[0] > floor:
            break
    return basis

"""The smoothest directions of a graph, which a low-pass filter keeps."""

import numpy as np
import scipy.sparse as sp

from .._propagation.operator import neighbor_sum, normalized
from .._utils.arrays import sorted_unique
from .._utils.sparse import row_counts, to_canonical_csr

_EXTRA_VECTORS = 32
_ROUNDS = 5
# Directions this much weaker than the first are rounding noise.
_NOISE = 1e-6


def singular_vectors(
    links: sp.csr_array,
    count: int,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Return the leading right singular vectors of the normalized links, as columns.

    It is a subspace iteration on the parallel kernels. From a `start` that belongs to
    nearly the same links, one round is enough.
    """
    rows = np.flatnonzero(row_counts(links))
    columns = sorted_unique(links.indices)
    if not len(rows):
        return np.zeros((links.shape[1], 1), np.float32)
    forward = to_canonical_csr(normalized(links, "symmetric")[rows][:, columns])
    backward = to_canonical_csr(forward.T)
    if start is None:
        width = min(count + _EXTRA_VECTORS, *forward.shape)
        basis = rng.standard_normal((len(columns), width), np.float32)
    else:
        basis = start[columns]
    shift = 0.0
    for _ in range(_ROUNDS if start is None else 1):
        for _ in range(2):
            basis = neighbor_sum(neighbor_sum(basis, forward), backward, -shift * basis)
        basis, gains = _orthonormal(basis)
        # Centering the unwanted eigenvalues on zero damps them far sooner.
        shift = float(gains[0] ** 0.25 + shift) / 3 if start is None else 0.0
    image = neighbor_sum(basis, forward)
    rotation = np.linalg.eigh((image.T @ image).astype(float))[1][:, ::-1][:, :count]
    del image  # each of these arrays is as large as the result
    vectors = np.zeros((links.shape[1], rotation.shape[1]), np.float32)
    vectors[columns] = basis @ rotation.astype(np.float32)
    return vectors


def _orthonormal(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an orthonormal basis of the span, and the ascending squared gains."""
    values, vectors = np.linalg.eigh((basis.T @ basis).astype(float))
    values = np.maximum(values, _NOISE * values[-1] + 1e-30)
    return basis @ (vectors / np.sqrt(values)).astype(np.float32), values

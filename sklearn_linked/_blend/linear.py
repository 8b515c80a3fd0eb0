"""The linear autoencoder with dropout, solved in closed form.

It rebuilds each link of a node from the node's other links. Averaged over all dropout
masks, its squared loss is a ridge regression whose penalty grows with each target's
popularity (Steck, 2020). With G the Gram matrix of the links and C the inverse of G
plus that penalty, the weight from target i to target j is ``-C[i, j] / C[j, j]``.

It is solved for a bounded number of the most popular targets, and only where those have
most of the links, and many each. On sparser graphs it adds nothing to the paths.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from .._kernels.jit import (
    Indices,
    OutMatrix,
    Part,
    Vector,
    parallel_kernel,
    share,
)
from .._utils.sparse import entry_rows, strengths, to_canonical_csr, with_values

# The odds of dropping a link, and the plain ridge over the mean of G's diagonal.
_DROPOUT_ODDS = 1.0
_RIDGE = 2.0
# The inverse takes the cube of the targets in operations; a link pays for this many.
_FLOPS_PER_LINK = 40_000
_MAX_TARGETS = 5000
_MIN_LINK_SHARE = 0.8
_MIN_LINKS_PER_TARGET = 20
_MAX_INPUTS = 500


def solve_linear_autoencoder(links: sp.csr_array) -> sp.csr_array | None:
    """Return the weights from each target (a row) to the others; None if too sparse."""
    n_nodes = links.shape[1]
    degrees = np.bincount(links.indices, minlength=n_nodes)
    affordable = int((_FLOPS_PER_LINK * links.nnz) ** (1 / 3))
    count = min(affordable, _MAX_TARGETS, int(np.count_nonzero(degrees)))
    targets = np.argsort(-degrees, kind="stable")[:count]
    n_covered = degrees[targets].sum()
    if n_covered <= max(_MIN_LINK_SHARE * links.nnz, _MIN_LINKS_PER_TARGET * count):
        return None
    # An active source says less about each of its targets.
    scales = np.maximum(strengths(links), 1) ** -0.25
    scaled = with_values(links, links.data * scales[entry_rows(links)])
    weights = _weights_by_output(to_canonical_csr(scaled.T.tocsr()[targets]))
    n_inputs = min(_MAX_INPUTS, count)
    inputs = np.argpartition(np.abs(weights), -n_inputs)[:, -n_inputs:]
    values = np.take_along_axis(weights, inputs, axis=1)
    entries = values.ravel(), (targets[inputs.ravel()], targets.repeat(n_inputs))
    matrix = to_canonical_csr(sp.csr_array(entries, (n_nodes, n_nodes)))
    return with_values(matrix, matrix.data)


def _weights_by_output(columns: sp.csr_array) -> np.ndarray:
    """Return the weights into each target; `columns` holds its links in a row."""
    size, rows = columns.shape[0], to_canonical_csr(columns.T)
    gram = np.zeros((size, size), np.float32)
    _lower_gram(
        *(columns.indptr, columns.indices, columns.data),
        *(rows.indptr, rows.indices, rows.data),
        gram,
    )
    popularity = gram.diagonal()
    penalty = _DROPOUT_ODDS * popularity + _RIDGE * popularity.mean()
    gram[np.diag_indices(size)] += np.maximum(penalty, 1e-12)
    # LAPACK reads the transpose, so its upper triangle is our lower one.
    factor = lapack.spotrf(gram.T, overwrite_a=True)[0]
    lower = lapack.spotri(factor, overwrite_c=True)[0].T
    weights = lower + lower.T
    weights /= -lower.diagonal()[:, None]
    np.fill_diagonal(weights, 0)
    return weights


@parallel_kernel
def _lower_gram(
    part: Part,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    transposed_indptr: Indices,
    transposed_indices: Indices,
    transposed_data: Vector,
    out: OutMatrix,
) -> None:
    """Add the lower triangle of a sparse matrix times its transpose to `out`."""
    for row in share(part, len(out)):
        line = out[row]
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[entry], data[entry]
            for other in range(
                transposed_indptr[column], transposed_indptr[column + 1]
            ):
                partner = np.uint32(transposed_indices[np.uint32(other)])
                if partner > row:
                    break
                line[partner] += value * transposed_data[np.uint32(other)]

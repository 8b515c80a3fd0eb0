"""How close the main kernels come to what the machine can do.

A kernel that fetches rows of a large matrix is compared with NumPy's copy of that
matrix, and one that multiplies dense matrices with BLAS. All run on one thread.
"""

import numpy as np
import scipy.sparse as sp
from processes import GB, shortest_time

from sklearn_linked._kernels.batches import take_batch
from sklearn_linked._kernels.optimizer import RowOptimizer
from sklearn_linked._kernels.products import sparse_product
from sklearn_linked._kernels.threads import kernel_threads
from sklearn_linked._utils.sparse import to_canonical_csr
from sklearn_linked.base import FactorScores

N_ROWS, WIDTH, BATCH_SIZE, ENTRIES_PER_ROW = 1_000_000, 128, 256, 200


def beside_limit(work, seconds, limit, unit):
    rate = work / seconds / GB
    return {"Rate": rate, "Unit": unit, "Share of the limit": rate / limit}


def kernel_rates():
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((N_ROWS, WIDTH), np.float32)
    shape, density = (8 * BATCH_SIZE, N_ROWS), ENTRIES_PER_ROW / N_ROWS
    matrix = to_canonical_csr(sp.random_array(shape, density=density, rng=rng))
    rows = np.arange(shape[0], dtype=np.int32)
    touched = matrix.nnz * weights[0].nbytes
    with kernel_threads(1):
        copying = shortest_time(3, np.copyto, np.empty_like(weights), weights)
        bandwidth = 2 * weights.nbytes / copying / GB

        seconds = shortest_time(3, sparse_product, matrix, weights)
        yield "Sparse product", beside_limit(touched, seconds, bandwidth, "GB/s")

        step = take_batch(matrix, rows), weights[rows], 0.01, 0.0
        seconds = shortest_time(3, RowOptimizer(weights).step, *step)
        yield "Gradient step", beside_limit(2 * touched, seconds, bandwidth, "GB/s")

        factors = weights[:20_000]
        operations = 2 * len(rows) * factors.size
        blas = operations / shortest_time(3, np.dot, factors[rows], factors.T) / GB
        candidates = np.arange(len(factors), dtype=np.int32)
        nothing = to_canonical_csr(sp.csr_array((len(rows), len(factors))))
        ranking = FactorScores(factors, factors)._rank, rows, candidates, 10, nothing
        seconds = shortest_time(3, *ranking)
        yield "Top 10 by factors", beside_limit(operations, seconds, blas, "GFLOP/s")


TABLES = (kernel_rates,)

"""Column statistics, read in pieces so that a memory-mapped matrix stays on disk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.entries import add_column_sums
from .._utils.chunks import chunks
from .._utils.sparse import ENTRIES_PER_PIECE, kernel_arrays

_NODES_PER_PIECE = 4096


def node_pieces(features: sp.csr_array | None, count: int) -> Iterator[slice]:
    """Cut `count` chosen nodes into runs, which are shorter where rows are long."""
    step = _NODES_PER_PIECE
    if features is not None and features.nnz:
        step = min(ENTRIES_PER_PIECE * features.shape[0] // features.nnz + 1, step)
    return (slice(start, start + step) for start in range(0, count, step))


def inverse_document_frequency(counts: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the smoothed IDF of columns that are set in `counts` of the rows."""
    return 1 + np.log((1 + n_rows) / (1 + counts))


class ColumnStatistics(NamedTuple):
    """Sums over each column's non-zero entries."""

    n_rows: int
    n_set: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    n_negative: np.ndarray
    n_fractional: np.ndarray

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "ColumnStatistics":
        """Measure a matrix."""
        _, indices, data = kernel_arrays(matrix)
        sums = np.zeros((matrix.shape[1], 5))
        for part in chunks(len(data), ENTRIES_PER_PIECE):
            add_column_sums(indices[part], data[part], sums)
        return cls(matrix.shape[0], *sums.T.copy())

    def term_weights(self, is_term: np.ndarray) -> np.ndarray:
        """Return the IDF of counts; fractional values are taken as weighted already."""
        if self.n_fractional[is_term].any():
            return np.ones(len(self.n_set))
        return inverse_document_frequency(self.n_set, self.n_rows)

"""Column statistics, read in pieces so that a memory-mapped matrix stays on disk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import ENTRIES_PER_PIECE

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
        n_columns = matrix.shape[1]
        sums = np.zeros((5, n_columns))
        for start in range(0, matrix.nnz, max(ENTRIES_PER_PIECE, n_columns)):
            piece = slice(start, start + max(ENTRIES_PER_PIECE, n_columns))
            columns = matrix.indices[piece].astype(np.intp)
            values = matrix.data[piece].astype(float)
            terms = None, values, values**2, values < 0, values != np.floor(values)
            for total, term in zip(sums, terms, strict=True):
                total += np.bincount(columns, term, n_columns)
        return cls(matrix.shape[0], *sums)

    def term_weights(self, is_term: np.ndarray) -> np.ndarray:
        """Return the IDF of counts; fractional values are taken as weighted already."""
        if self.n_fractional[is_term].any():
            return np.ones(len(self.n_set))
        return inverse_document_frequency(self.n_set, self.n_rows)

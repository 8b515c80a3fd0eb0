"""Rows of unit length, made in place."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.products import ROWS_PER_CALL
from .sparse import entry_rows, row_pieces, with_values

# Added to a squared length, so that a row of zeros stays zero.
_TINY = np.float32(1e-8)


class Rescaled(NamedTuple):
    """Rows that were given one `length`, and the `factors` that did so."""

    rows: np.ndarray
    factors: np.ndarray
    length: float

    @classmethod
    def in_place(cls, rows: np.ndarray, length: float) -> "Rescaled":
        """Give each row this length."""
        squares = np.einsum("ij,ij->i", rows, rows)
        factors = np.float32(length) / np.sqrt(squares + _TINY)[:, None]
        rows *= factors
        return cls(rows, factors, length)

    def backward(self, errors: np.ndarray) -> np.ndarray:
        """Turn a gradient in the rescaled rows into one in the original rows."""
        along = np.einsum("ij,ij->i", errors, self.rows) / np.float32(self.length**2)
        return self.factors * (errors - along[:, None] * self.rows)


def row_lengths(rows: np.ndarray) -> np.ndarray:
    """Return each row's Euclidean norm, without a temporary copy of the rows."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def center_and_scale(features: np.ndarray, center: np.ndarray | float) -> np.ndarray:
    """Subtract `center` and scale rows to length 1, in place; zero rows stay zero."""
    for start in range(0, len(features), ROWS_PER_CALL):
        part = features[start : start + ROWS_PER_CALL]
        part -= center
        part /= np.maximum(row_lengths(part), np.float32(1e-12))[:, None]
    return features


def unit_sparse_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Return a sparse matrix with each row scaled to length 1."""
    values = np.empty(len(matrix.data), np.float32)
    for rows in row_pieces(matrix):
        piece = matrix[rows]
        owners = entry_rows(piece)
        lengths = np.sqrt(np.bincount(owners, piece.data.astype(float) ** 2))
        start = matrix.indptr[rows.start]
        values[start : start + len(owners)] = piece.data / lengths[owners]
    return with_values(matrix, values)

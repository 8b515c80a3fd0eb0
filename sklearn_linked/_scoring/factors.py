"""Scores that are dot products of two nodes' vectors."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from .._graph.overlay import Appended
from .._kernels.threads import thread_count
from .._utils.chunks import chunks
from .._utils.sparse import kernel_arrays
from .kernels import TILE_ROWS, factor_block, factor_pairs, factor_row, factor_top_k
from .scores import LinkScores

# The most scores that one kernel call computes on each thread, so that Ctrl-C works.
_SCORES_PER_THREAD = 2**26


class FactorScores(LinkScores):
    """The score ``left[i] @ right[j] + row_bias[i] + column_bias[j]`` from i to j.

    Parameters
    ----------
    left, right : ndarray of shape (n_nodes, n_factors)
        Each node's vector as a source, and as a target.
    column_bias, row_bias : ndarray of shape (n_nodes,), default=None
        What each node adds as a target, and as a source.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_linked.base import FactorScores
    >>> vectors = np.array([[1.0, 0.0], [2.0, 1.0]])
    >>> FactorScores(vectors, vectors)._score_pairs([0], [1]).tolist()
    [2.0]
    """

    def __init__(
        self,
        left: np.ndarray,
        right: np.ndarray,
        column_bias: np.ndarray | None = None,
        row_bias: np.ndarray | None = None,
    ) -> None:
        super().__init__(len(left))
        zeros = np.zeros(len(left), np.float32)
        self.left, self.right, self.row_bias, self.column_bias = (
            zeros if term is None else np.ascontiguousarray(term, dtype=np.float32)
            for term in (left, right, row_bias, column_bias)
        )
        self._parts = self.left, self.right, self.row_bias, self.column_bias
        if left.shape != right.shape or not (
            self.row_bias.shape == self.column_bias.shape == zeros.shape
        ):
            raise ValueError("Factors and biases need one row a node, and one width.")
        left_max, right_max, *bias_maxima = (
            float(np.maximum(part.max(initial=0), -part.min(initial=0)))
            for part in self._parts
        )
        bound = left.shape[1] * left_max * right_max + sum(bias_maxima)
        if not 2 * bound < float(np.finfo(np.float32).max):
            raise ValueError(
                "The model's scores are not finite. Rescale very large weights or "
                "attributes, or fit again with a lower learning_rate."
            )

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        factor_pairs(*self._parts, sources, targets, out)

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        kernel = factor_row if len(rows) == 1 else factor_block
        kernel(*self._parts, rows, columns, out)

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        if len(rows) == 1:
            super()._top_k(rows, columns, excluded, nodes, scores)
            return
        indptr, indices, _ = kernel_arrays(excluded)
        n_tiles = max(1, _SCORES_PER_THREAD // (TILE_ROWS * len(columns)))
        for part in chunks(len(rows), TILE_ROWS * n_tiles * thread_count()):
            factor_top_k(
                *self._parts,
                rows[part],
                columns,
                indptr[part.start : part.stop + 1],
                indices,
                nodes[part],
                scores[part],
            )


class OverlaidFactors(LinkScores):
    """Scores over the fitted nodes and a few new ones, without copying the factors."""

    def __init__(self, fitted: FactorScores, new: FactorScores) -> None:
        super().__init__(fitted.n_nodes + new.n_nodes)
        self._fitted, self._new = fitted, new
        self._left, self._right, self._row_bias, self._column_bias = map(
            Appended, fitted._parts, new._parts
        )

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        out[:] = np.einsum("ij,ij->i", self._left[sources], self._right[targets])
        out += self._column_bias[targets] + self._row_bias[sources]

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        kernel = factor_row if len(rows) == 1 else factor_block
        left, row_bias = self._left[rows], self._row_bias[rows]
        places, n_fitted = np.arange(len(rows), dtype=np.int32), self._fitted.n_nodes
        for part, start, is_own in (
            (self._fitted, 0, columns < n_fitted),
            (self._new, n_fitted, columns >= n_fitted),
        ):
            own = columns[is_own] - np.int32(start)
            block = np.empty((len(rows), len(own)), np.float32)
            kernel(left, part.right, row_bias, part.column_bias, places, own, block)
            out[:, is_own] = block

"""Scores by node position: all that a link predictor has to supply."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.link_table import is_among
from .._graph.relations import Relation
from .._utils.arrays import sorted_unique
from .._utils.chunks import chunks
from .kernels import TILE_ROWS, rank_listed

_BLOCK_ENTRIES = 2**22
_MIN_BLOCK_ROWS = 32
_PAIRS_PER_CALL = 2**16


class Ranking(NamedTuple):
    """Each row's best nodes and their scores, padded with -1 and -inf."""

    nodes: np.ndarray
    scores: np.ndarray


def empty_ranking(n_rows: int, k: int) -> Ranking:
    """Return positions and scores that hold nothing but padding."""
    shape = (n_rows, k)
    return Ranking(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))


class LinkScores(ABC):
    """Finite float32 scores of links from one node to another, by position.

    A subclass writes ``_block(rows, columns, out)``, the scores of a few rows from
    their own point of view. It may also write ``_pairs(sources, targets, out)`` and
    ``_top_k``, if it can do better than to compute and scan blocks. Positions reach
    these methods checked, as int32.

    Parameters
    ----------
    n_nodes : int
        The number of nodes.

    Examples
    --------
    >>> from sklearn_linked.base import LinkScores
    >>> class Nearness(LinkScores):
    ...     def _block(self, rows, columns, out):
    ...         out[:] = -abs(rows[:, None] - columns)
    >>> Nearness(5)._score_pairs([0, 1], [4, 2]).tolist()
    [-4.0, -1.0]
    """

    # Whether (i, j) and (j, i) are known to score the same.
    _is_symmetric = False
    # Whether a link between two node sets is scored only from its source to its target.
    _is_one_way = False

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes = n_nodes

    @abstractmethod
    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        """Write the scores of a few rows."""

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        """Write the score from each source to its target."""
        for rows, members, slots in by_source(sources, _MIN_BLOCK_ROWS):
            columns, places = np.unique(targets[members], return_inverse=True)
            out[members] = self._score_block(rows, columns)[slots, places]

    def _score_pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the score from each source to its target."""
        sources, targets = self._checked(sources), self._checked(targets)
        if len(sources) != len(targets):
            raise ValueError("Every pair needs two ends.")
        # A source's pairs stay together, so that its row is worked out once.
        order = np.argsort(sources, kind="stable")
        scores = np.empty(len(sources), np.float32)
        for part in chunks(len(sources), _PAIRS_PER_CALL):
            members = order[part]
            found = np.empty(len(members), np.float32)
            self._pairs(sources[members], targets[members], found)
            scores[members] = found
        return scores

    def _score_links(
        self, first: np.ndarray, second: np.ndarray, relation: Relation
    ) -> np.ndarray:
        """Return one score a link, which without direction is the same both ways."""
        sources, targets = self._points_of_view(first, second, relation)
        scores = self._score_pairs(sources.ravel(), targets.ravel())
        return scores.reshape(sources.shape).mean(axis=0)

    def _points_of_view(
        self, first: np.ndarray, second: np.ndarray, relation: Relation
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return sources and targets, with a row for each direction to average over."""
        if relation.directed:
            return np.array([first]), np.array([second])
        low, high = np.minimum(first, second), np.maximum(first, second)
        if relation.is_bipartite and self._is_one_way:
            is_turned = relation.is_target[low] & ~relation.is_target[high]
            is_turned |= is_only_source(high, low, relation)
            sources, targets = np.where(is_turned, (high, low), (low, high))
            return sources[None], targets[None]
        if self._is_symmetric:
            return low[None], high[None]
        return np.array([low, high]), np.array([high, low])

    def _seen_from(self, relation: Relation) -> LinkScores:
        """Return these scores, transposed if a reversed relation needs that."""
        is_one_way = relation.directed or self._is_one_way
        if relation.is_reversed and is_one_way and not self._is_symmetric:
            return TransposedScores(self)
        return self

    def _with_known_links(self) -> LinkScores:
        """Return the scores to rank by with ``include_known=True``."""
        return self

    def _score_block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the scores of `columns` from each row's own point of view."""
        rows, columns = self._checked(rows), self._checked(columns)
        scores = np.empty((len(rows), len(columns)), np.float32)
        for part in chunks(len(rows), block_height(columns)):
            self._block(rows[part], columns, scores[part])
        return scores

    def _blocks(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the checked `rows` with their scores, in one reused array."""
        height = block_height(columns)
        buffer = np.empty((min(height, len(rows)), len(columns)), np.float32)
        for part in chunks(len(rows), height):
            block = buffer[: part.stop - part.start]
            self._block(rows[part], columns, block)
            yield part, block

    def _rank(
        self, rows: np.ndarray, columns: np.ndarray, k: int, excluded: sp.csr_array
    ) -> Ranking:
        """Return each row's k best of `columns` and their scores, best first.

        `excluded` is canonical CSR with a row for each of `rows`. Ties go to the
        lower position, and short lists are padded with -1 and -inf.
        """
        rows, columns = self._checked(rows), self._checked(columns)
        if (columns[1:] <= columns[:-1]).any():
            columns = sorted_unique(columns)
        if k < 1 or excluded.shape != (len(rows), self.n_nodes):
            raise ValueError("Ranking needs k >= 1 and one row of exclusions a row.")
        ranking = empty_ranking(len(rows), k)
        if len(rows) and len(columns):
            self._top_k(rows, columns, excluded, *ranking)
        return ranking

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        for part, block in self._blocks(rows, columns):
            best = nodes[part], scores[part]
            rank_listed(columns[None], block, *best, excluded, first_row=part.start)

    def _checked(self, positions: np.ndarray) -> np.ndarray:
        positions = np.asarray(positions)
        if positions.size and (positions.min() < 0 or positions.max() >= self.n_nodes):
            raise IndexError(f"A position is out of range for {self.n_nodes} nodes.")
        return np.ascontiguousarray(positions, dtype=np.int32)


def block_height(columns: np.ndarray) -> int:
    """Return how many rows to score at a time."""
    height = _BLOCK_ENTRIES // max(len(columns), 1) // _MIN_BLOCK_ROWS * _MIN_BLOCK_ROWS
    return min(max(height, _MIN_BLOCK_ROWS), TILE_ROWS)


def is_only_source(
    ends: np.ndarray, others: np.ndarray, relation: Relation
) -> np.ndarray:
    """Mark the `ends` that are sources, where the pair's other end is none.

    This orients a pair whose target has no link of the type yet, and so no role.
    """
    return is_among(ends, relation.sources) & ~is_among(others, relation.sources)


def by_source(
    sources: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, slice, np.ndarray]]:
    """Split pairs that are sorted by source into groups of `size` distinct sources.

    Yields those sources, the slice of their pairs, and each pair's index among them.
    """
    rows, starts, slots = np.unique(sources, return_index=True, return_inverse=True)
    bounds = np.append(starts, len(sources))
    for part in chunks(len(rows), size):
        members = slice(bounds[part.start], bounds[part.stop])
        yield rows[part], members, (slots[members] - part.start).astype(np.int32)


class TransposedScores(LinkScores):
    """The transpose of other scores. One row of it needs the rows of all sources."""

    def __init__(self, inner: LinkScores) -> None:
        super().__init__(inner.n_nodes)
        self._inner = inner

    def _with_known_links(self) -> LinkScores:
        return TransposedScores(self._inner._with_known_links())

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._inner._score_pairs(targets, sources)

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._inner._score_block(columns, rows).T

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        # One sweep over the sources serves all the rows.
        distinct, places = np.unique(rows, return_inverse=True)
        for part in chunks(len(columns), block_height(rows)):
            block = self._inner._score_block(columns[part], distinct).T[places]
            block = np.ascontiguousarray(block)
            rank_listed(columns[None, part], block, nodes, scores, excluded)

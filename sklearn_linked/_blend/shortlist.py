"""Ranking many candidates in two stages: retrieve a shortlist, then score it in full.

The shortlist is part of the score. No candidate outside it scores as high as the
shortlist's `HEAD_LENGTH` best, so ranking the shortlist and ranking all the candidates
give the same list, and the metrics measure what `recommend` serves.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._kernels.pool import map_batches
from .._scoring import LinkScores
from .._scoring.kernels import rank_listed
from .._scoring.scores import Ranking, TransposedScores, empty_ranking
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows
from .kernels import best_of_frontier
from .sum_scores import ROWS_PER_BATCH, SumScores
from .terms import DEGREE, LOW_PASS, MODEL, Query

# With fewer candidates than this, there is no shortlist.
MIN_CANDIDATES = 30_000
LENGTH = 200
HEAD_LENGTH = 50
_N_POPULAR = 20
# Each batch clears scratch arrays over all the nodes, so larger graphs need more rows.
_NODES_PER_ROW = 4000
_MAX_ROWS_PER_BATCH = 1024


class _Candidates(NamedTuple):
    """The candidate `columns`, and the most `popular` of them.

    A node's prior is the sum of its node terms, or -inf if it is not a candidate.
    """

    columns: np.ndarray
    priors: np.ndarray
    popular: np.ndarray


class ShortlistScores(SumScores):
    """A sum of terms whose lists are led by the best nodes that the paths reach."""

    _latest: _Candidates | None = None

    def _seen_from(self, relation: Relation) -> LinkScores:
        if not relation.is_reversed or not self._is_one_way:
            return self
        # Shortlists belong to the sources, so a target's list has none.
        return TransposedScores(
            SumScores(
                self.terms, self.weights, self.repeat_weights, True, self.known_links
            )
        )

    def _has_shortlist(self, columns: np.ndarray) -> bool:
        return len(columns) >= MIN_CANDIDATES and bool(self.terms.paths)

    def best_new(self, query: Query, columns: np.ndarray, k: int) -> Ranking:
        """Return the k best `columns` that each row has no link to."""
        if not self._has_shortlist(columns):
            return super().best_new(query, columns, k)
        listed, _ = self._shortlists(query, columns, query.known_and_self)
        ranking = empty_ranking(len(query.rows), k)
        rank_listed(*listed, *ranking)
        return ranking

    def _fill(self, query: Query, columns: np.ndarray, out: np.ndarray) -> None:
        super()._fill(query, columns, out)
        if not self._has_shortlist(columns):
            return
        known = query.known_and_self
        listed, ceilings = self._shortlists(query, columns, known)
        owners, places = np.nonzero(listed.nodes >= 0)
        nodes = np.append(listed.nodes[owners, places], known.indices)
        owners = np.append(owners, entry_rows(known))
        slots = np.searchsorted(columns, nodes).clip(max=len(columns) - 1)
        is_column = columns[slots] == nodes
        exempt = owners[is_column], slots[is_column]
        scores = out[exempt]
        np.minimum(out, ceilings[:, None], out=out)
        out[exempt] = scores

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        k = nodes.shape[1]
        is_final = np.zeros(len(rows), bool)

        def rank(part: slice) -> None:
            ranking = Ranking(nodes[part], scores[part])
            is_final[part] = self._rank_shortlists(
                rows[part], columns, excluded[part], ranking
            )

        if k <= HEAD_LENGTH and self._has_shortlist(columns):
            height = max(self.n_nodes // _NODES_PER_ROW, ROWS_PER_BATCH)
            map_batches(rank, chunks(len(rows), min(height, _MAX_ROWS_PER_BATCH)))
        if len(rest := np.flatnonzero(~is_final)):
            ranking = empty_ranking(len(rest), k)
            super()._top_k(rows[rest], columns, excluded[rest], *ranking)
            nodes[rest], scores[rest] = ranking

    def _rank_shortlists(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        ranking: Ranking,
    ) -> np.ndarray:
        """Fill `ranking`, and tell for which rows no other candidate can enter it."""
        query = Query(self.terms, rows)
        known = query.known_and_self
        listed, ceilings = self._shortlists(query, columns, known)
        offers_known = np.zeros(len(rows), bool)
        if not _same_entries(known, excluded):
            offers_known = (known > excluded.astype(bool)).sum(axis=1) > 0
            owners = np.arange(len(rows)).repeat(listed.nodes.shape[1])
            is_excluded = excluded[owners, listed.nodes.clip(0).ravel()] != 0
            listed.nodes[is_excluded.reshape(listed.nodes.shape)] = -1
        rank_listed(*listed, *ranking)
        return (ranking.scores[:, -1] > ceilings) & ~offers_known

    def _shortlists(
        self, query: Query, columns: np.ndarray, known: sp.csr_array
    ) -> tuple[Ranking, np.ndarray]:
        """Score the popular nodes, and the new ones whose paths and prior are best.

        Return the unsorted lists, and each row's ceiling for the scores of other nodes.
        """
        _, priors, popular = self._candidates(columns)
        shape = len(query.rows), LENGTH + len(popular)
        nodes, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        counts = np.empty(shape[0], np.int32)
        best_of_frontier(
            *query.paths(self.weights),
            *(priors, popular, known.indptr, known.indices),
            *(nodes, scores, counts),
        )
        _, row_bias, column_bias = self._by_node
        scores += row_bias[query.rows, None] + column_bias[nodes]
        others = {n: w for n, w in self.weights.items() if n in (MODEL, LOW_PASS)}
        slots = np.arange(shape[0]).repeat(shape[1])
        for share in query.shares(others, slots, nodes.clip(0).ravel()).values():
            scores += share.reshape(shape)
        scores[nodes < 0] = -np.inf
        last_of_head = np.partition(scores, -HEAD_LENGTH)[:, -HEAD_LENGTH]
        # The margin exceeds the rounding by which block and pair scores differ.
        ceilings = last_of_head - np.float32(1e-4)
        ceilings[counts < HEAD_LENGTH] = np.inf
        return Ranking(nodes, scores), ceilings

    def _candidates(self, columns: np.ndarray) -> _Candidates:
        """Return the priors of these columns, cached since they seldom change."""
        latest = self._latest
        if latest is not None and np.array_equal(latest.columns, columns):
            return latest
        priors = np.full(self.n_nodes, -np.inf, np.float32)
        priors[columns] = self._by_node[2][columns]
        popularity = (np.asarray(self.terms.nodes[DEGREE][1]) / 2 + priors)[columns]
        popular = columns[np.argpartition(-popularity, _N_POPULAR)[:_N_POPULAR]]
        self._latest = latest = _Candidates(columns, priors, popular)
        return latest


def _same_entries(first: sp.csr_array, second: sp.csr_array) -> bool:
    return np.array_equal(first.indptr, second.indptr) and np.array_equal(
        first.indices, second.indices
    )

"""Ranking many candidates in two stages: retrieve a shortlist, then score it in full.

The shortlist is part of the score. No candidate outside it scores as high as the
shortlist's `HEAD_LENGTH` best, so ranking the shortlist and ranking all the candidates
give the same list, and the metrics measure what `recommend` serves.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.relations import Relation
from .._kernels.threads import thread_count
from .._scoring import LinkScores
from .._scoring.kernels import rank_listed
from .._scoring.scores import Ranking, TransposedScores, empty_ranking
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, to_canonical_csr
from .kernels import append_frontier, best_of_frontier
from .sum_scores import ROWS_PER_BATCH, SumScores
from .terms import Columns, NodeTerm, Pairs, PathTerm, Rows
from .walker import Frontier

# With fewer candidates than this, there is no shortlist.
MIN_CANDIDATES = 30_000
LENGTH = 200
HEAD_LENGTH = 50
_N_POPULAR = 20
# Each batch clears scratch arrays over all the nodes, so larger graphs need more rows.
_NODES_PER_ROW = 4000
_MAX_ROWS_PER_BATCH = 1024


class _Candidates(NamedTuple):
    """Columns, each node's prior (-inf if it is no column), and the popular ones."""

    columns: np.ndarray
    priors: np.ndarray
    popular: np.ndarray


class _Shortlists(NamedTuple):
    """Each row's listed nodes (or -1), their scores, and the limit for all others."""

    nodes: np.ndarray
    scores: np.ndarray
    ceilings: np.ndarray


class ShortlistScores(SumScores):
    """A sum of terms whose lists are led by the best nodes that the paths reach."""

    _latest: _Candidates | None = None

    def _seen_from(self, relation: Relation) -> LinkScores:
        if not relation.is_reversed or not self._is_one_way:
            return self
        # Shortlists belong to the sources, so a target's list has none.
        return TransposedScores(SumScores(*self._arguments))

    def _has_shortlist(self, columns: np.ndarray) -> bool:
        return len(columns) >= MIN_CANDIDATES and bool(self._paths)

    def fill(self, rows: Rows, columns: Columns, out: np.ndarray) -> None:
        """Write the scores of a block whose columns are distinct."""
        super().fill(rows, columns, out)
        if not self._has_shortlist(columns.nodes):
            return
        known = self._known_and_self(rows.nodes)
        listed = self._shortlists(rows, columns.nodes, known)
        owners, places = np.nonzero(listed.nodes >= 0)
        nodes = np.append(listed.nodes[owners, places], known.indices)
        owners = np.append(owners, entry_rows(known))
        is_column = columns.slots[nodes] >= 0
        exempt = owners[is_column], columns.slots[nodes[is_column]]
        scores = out[exempt]
        np.minimum(out, listed.ceilings[:, None], out=out)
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
        if k <= HEAD_LENGTH and self._has_shortlist(columns):
            height = max(self.n_nodes // _NODES_PER_ROW, ROWS_PER_BATCH)
            for part in chunks(len(rows), min(height, _MAX_ROWS_PER_BATCH)):
                ranking = Ranking(nodes[part], scores[part])
                is_final[part] = self._rank_shortlists(
                    rows[part], columns, excluded[part], ranking
                )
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
        known = self._known_and_self(rows)
        listed = self._shortlists(Rows(rows), columns, known)
        offers_known = np.zeros(len(rows), bool)
        if not _same_entries(known, excluded):
            offers_known = (known > excluded.astype(bool)).sum(axis=1) > 0
            owners = np.arange(len(rows)).repeat(listed.nodes.shape[1])
            is_excluded = excluded[owners, listed.nodes.clip(0).ravel()] != 0
            listed.nodes[is_excluded.reshape(listed.nodes.shape)] = -1
        rank_listed(listed.nodes, listed.scores, *ranking)
        return (ranking.scores[:, -1] > listed.ceilings) & ~offers_known

    def _known_and_self(self, rows: np.ndarray) -> sp.csr_array:
        known = self.known[rows].astype(bool)
        own = np.ones(len(rows), bool), rows, np.arange(len(rows) + 1)
        return to_canonical_csr(known + sp.csr_array(own, known.shape))

    def _shortlists(
        self, rows: Rows, columns: np.ndarray, known: sp.csr_array
    ) -> _Shortlists:
        """List the popular nodes, and the new ones whose paths and prior are best."""
        _, priors, popular = self._candidates(columns)
        shape = len(rows.nodes), LENGTH + len(popular)
        nodes, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        counts = np.empty(shape[0], np.int32)
        best_of_frontier(
            *self._weighted_paths(rows),
            *(priors, popular, known.indptr, known.indices),
            min(thread_count(), shape[0]),
            *(nodes, scores, counts),
        )
        slots = np.arange(shape[0]).repeat(shape[1])
        pairs = Pairs(rows, slots, nodes.clip(0).ravel())
        scores += self._without_paths(pairs).reshape(shape)
        scores[nodes < 0] = -np.inf
        last_of_head = np.partition(scores, -HEAD_LENGTH)[:, -HEAD_LENGTH]
        # The margin is wider than the rounding that tells a block from its pairs.
        ceilings = last_of_head - np.float32(1e-4)
        ceilings[counts < HEAD_LENGTH] = np.inf
        return _Shortlists(nodes, scores, ceilings)

    def _candidates(self, columns: np.ndarray) -> _Candidates:
        """Prepare these columns, which are mostly those of the call before."""
        latest = self._latest
        if latest is not None and np.array_equal(latest.columns, columns):
            return latest
        priors = np.full(self.n_nodes, -np.inf, np.float32)
        priors[columns] = self._biases[1][columns]
        popularity = (np.asarray(self.contexts.target_degree) + priors)[columns]
        popular = columns[np.argpartition(-popularity, _N_POPULAR)[:_N_POPULAR]]
        self._latest = latest = _Candidates(columns, priors, popular)
        return latest

    def _weighted_paths(self, rows: Rows) -> Frontier:
        """Return all the paths' weighted values side by side; nodes may repeat."""
        frontiers = {name: term.frontier(rows) for name, term in self._paths.items()}
        width = sum(frontier.nodes.shape[1] for frontier in frontiers.values())
        joined = Frontier(
            np.empty((len(rows.nodes), width), np.int32),
            np.empty((len(rows.nodes), width), np.float32),
            np.zeros(len(rows.nodes), np.int32),
        )
        for name, frontier in frontiers.items():
            row_weights = self.contexts.by_source(self._weights[name], rows.nodes)
            append_frontier(*frontier, row_weights, self._by_target[name], *joined)
        return joined

    def _without_paths(self, pairs: Pairs) -> np.ndarray:
        """Return the sum of all the other terms."""
        row_bias, column_bias = self._biases
        totals = row_bias[pairs.sources] + column_bias[pairs.targets]
        for name, weight in self._weights.items():
            term = self.terms[name]
            if not isinstance(term, NodeTerm | PathTerm):
                factors = self._by_target[name][pairs.targets]
                factors += self.contexts.by_source(weight, pairs.sources)
                totals += factors * term.values(pairs)
        return totals


def _same_entries(first: sp.csr_array, second: sp.csr_array) -> bool:
    return np.array_equal(first.indptr, second.indptr) and np.array_equal(
        first.indices, second.indices
    )

"""Checking the arguments of `recommend`, ranking, and formatting its result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.nodes import as_names, respelled
from .._utils.limits import check_memory
from .._utils.optional import import_optional
from .._utils.sparse import (
    check_matrix,
    entry_rows,
    place_rows,
    row_counts,
    to_canonical_csr,
    with_values,
)
from .._views import Edges
from .queries import (
    UNSEEN,
    Query,
    excluded_candidates,
    find_nodes,
    is_pair,
    pair_columns,
    pair_positions,
    refuse_mask,
    refuse_reversed_columns,
)
from .scores import LinkScores, Ranking, empty_ranking

_MAX_PADDED_LENGTH = 1_000_000


def check_k(k: Any) -> None:
    """Refuse a list length that is not a positive integer."""
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < 1:
        raise ValueError(f"k must be an integer of at least 1; got {k!r}.")


class Request:
    """The arguments of `recommend`, checked and resolved before any work is done.

    `candidates` holds positions that all nodes share, or is a matrix with a row for
    each node asked about. `excluded` is a matrix of the pairs to leave out, or None.
    """

    def __init__(
        self,
        graph_data: GraphData,
        nodes: Any,
        k: int,
        *,
        candidates: Any,
        exclude: Any,
        include_known: bool,
        unknown: str,
        min_score: float | None,
        **point_of_view: Any,
    ) -> None:
        check_k(k)
        if unknown not in ("error", "ignore"):
            raise ValueError(f'unknown must be "error" or "ignore"; got {unknown!r}.')
        if min_score is not None and (
            not isinstance(min_score, Real) or np.isnan(float(min_score))
        ):
            raise ValueError(f"min_score must be a number or None; got {min_score!r}.")
        self.nodes, self.k, self.min_score = graph_data.nodes, int(k), min_score
        self.include_known, self.ignore_unknown = include_known, unknown == "ignore"

        if _is_series_of_lists(candidates):
            candidates = dict(candidates.items())
        if nodes is None and isinstance(candidates, Mapping):
            nodes = list(candidates)
        self.query = Query.of(
            graph_data, nodes, ignore_unknown=self.ignore_unknown, **point_of_view
        )
        self.candidates: Any = self.query.relation.targets
        if isinstance(candidates, Mapping):
            self.candidates = self._own_candidates(candidates)
        elif candidates is not None:
            self.candidates = self._positions(candidates)

        self.excluded: sp.csr_array | None = None
        refuse_reversed_columns(exclude, graph_data)
        if isinstance(exclude, Iterator):
            exclude = list(exclude)
        if isinstance(exclude, Mapping) or _is_series_of_lists(exclude):
            self.excluded = self._excluded_pairs(self._pairs_of_lists(exclude))
        elif exclude is not None and self._is_list_of_nodes(exclude):
            self.candidates = _without(self.candidates, self._positions(exclude))
        elif exclude is not None:
            self.excluded = self._excluded_pairs(exclude)

    def _positions(self, names: Any) -> np.ndarray:
        """Find candidates by name."""
        refuse_mask(names, "candidates")
        found = find_nodes(self.nodes, names, 1 - self.query.side, self.ignore_unknown)
        return found[found != UNSEEN]

    def _own_candidates(self, lists: Mapping) -> sp.csr_array:
        names = self.query.names.tolist()
        # Keys that came through JSON are text, whatever the names are.
        keys = [name if name in lists else respelled(name) for name in names]
        both = zip(names, keys, strict=True)
        if missing := [name for name, key in both if key not in lists]:
            raise ValueError(
                f"candidates has no list for the node(s) {missing[:5]}. Give every "
                "node one, which may be empty."
            )
        return self._matrix_of([lists[key] for key in keys])

    def _matrix_of(self, lists: list) -> sp.csr_array:
        """Return a row for each list of candidates' names."""
        parts = [self._positions(names) for names in lists]
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        columns = np.concatenate([np.empty(0, np.int32), *parts])
        return _indicator(owners, columns, (len(parts), len(self.nodes)))

    def _pairs_of_lists(self, lists: Any) -> list[tuple]:
        """Turn a mapping from nodes to lists of names into (source, target) pairs."""
        pairs = [(key, name) for key, own in lists.items() for name in as_names(own)]
        return (
            [pair[::-1] for pair in pairs] if self.query.relation.is_reversed else pairs
        )

    def _is_list_of_nodes(self, exclude: Any) -> bool:
        """Tell a list of names from a list of pairs, where names may be tuples too."""
        if sp.issparse(exclude) or isinstance(exclude, Edges):
            return False
        if hasattr(exclude, "shape") and len(exclude.shape) != 1:
            return False
        names = as_names(exclude)
        if not any(map(is_pair, names)):
            return True
        if not all(isinstance(name, tuple) for name in names):
            return False
        return UNSEEN not in find_nodes(self.nodes, names, None, ignore_unknown=True)

    def _excluded_pairs(self, exclude: Any) -> sp.csr_array:
        """Return what each node of the query excludes, from named pairs or a matrix."""
        if sp.issparse(exclude):
            first, second = self._ends(check_matrix(exclude, "exclude"))
        else:
            first, second = pair_positions(self.nodes, exclude, self.ignore_unknown)
        if not self.query.relation.directed:
            first, second = np.append(first, second), np.append(second, first)
        elif self.query.relation.is_reversed:
            first, second = second, first
        # The extra row is empty, and serves the unseen nodes.
        by_node = _indicator(first, second, (len(self.nodes) + 1, len(self.nodes)))
        excluded = by_node[self.query.rows]
        if UNSEEN in self.query.rows and not sp.issparse(exclude):
            excluded += self._excluded_by_unseen(exclude)
        return excluded

    def _excluded_by_unseen(self, pairs: Any) -> sp.csr_array:
        """Return the same for the nodes of the query that the model does not know."""
        ends = [as_names(names) for names in pair_columns(pairs)]
        own, others = ends[::-1] if self.query.relation.is_reversed else ends
        if not (self.query.relation.directed or self.nodes.sides_share_names):
            own, others = np.append(own, others), np.append(others, own)
        lists = defaultdict(list)
        for name, other in zip(own.tolist(), others.tolist(), strict=True):
            lists[name].append(other)
        places = np.flatnonzero(self.query.rows == UNSEEN)
        names = self.query.names[places].tolist()
        found = self._matrix_of([lists[x] or lists[respelled(x)] for x in names])
        return place_rows(found, places, len(self.query.rows))

    def _ends(self, matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the pairs in an adjacency or a biadjacency."""
        if matrix.shape == (len(self.nodes),) * 2:
            return entry_rows(matrix), matrix.indices
        rows, columns = self.nodes.sets[0], self.nodes.sets[-1]
        if matrix.shape != (len(rows), len(columns)):
            raise ValueError(
                f"A matrix for exclude must have the shape {len(rows), len(columns)}, "
                f"with the nodes in the graph's order; got {matrix.shape}. Or pass "
                "pairs of names."
            )
        return rows[entry_rows(matrix)], columns[matrix.indices]

    def list_length(self, is_padded: bool) -> int:
        """Return how many nodes to rank, and refuse lists too long for the memory."""
        if sp.issparse(self.candidates):
            n_candidates = int(row_counts(self.candidates).max(initial=0))
        else:
            n_candidates = len(self.candidates)
        length = min(self.k, max(n_candidates, 1))
        n_rows, k = len(self.query.rows), self.k if is_padded else length
        what = f"Recommending k={k:,} links for {n_rows:,} nodes"
        check_memory(17 * max(n_rows, 1) * k, what, "Lower k, or ask for fewer nodes.")
        if k > max(n_candidates, _MAX_PADDED_LENGTH):
            raise ValueError(
                f"{what} would fill the memory with padding, as there are only "
                f"{n_candidates:,} candidates. Lower k, or pass as_frame=True."
            )
        return length

    def rank(self, scores: LinkScores, graph_data: GraphData, length: int) -> Ranking:
        """Rank the candidates. The graph's last node stands in for unseen nodes."""
        relation, rows = self.query.relation, self.query.rows
        rows = np.where(rows == UNSEEN, np.int32(len(graph_data) - 1), rows)
        excluded = excluded_candidates(graph_data, relation, rows, self.include_known)
        if self.include_known:
            scores = scores._with_known_links()
        if self.excluded is not None:
            self.excluded.resize(excluded.shape)
            excluded = to_canonical_csr(excluded + self.excluded)
        if sp.issparse(self.candidates):
            self.candidates.resize(excluded.shape)
            allowed = to_canonical_csr(self.candidates > excluded)
            ranking = _rank_entries(scores, rows, allowed, length)
        else:
            ranking = scores._rank(rows, self.candidates, length, excluded)
        if self.min_score is not None:
            is_weak = ranking.scores < self.min_score
            ranking.nodes[is_weak], ranking.scores[is_weak] = -1, -np.inf
        return ranking

    def as_arrays(self, ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
        """Return names and scores of width k; the padding is no node's name."""
        positions, scores = ranking
        if positions.shape[1] < self.k:
            widths = (0, 0), (0, self.k - positions.shape[1])
            positions = np.pad(positions, widths, constant_values=-1)
            scores = np.pad(scores, widths, constant_values=-np.inf)
        names, is_padding = self.nodes.names[positions], positions < 0
        if is_padding.any():
            names[is_padding] = _padding_name(self.nodes.names)
        return names, scores

    def as_table(self, ranking: Ranking) -> Any:
        """Return a DataFrame with one row a recommendation."""
        pandas = import_optional("pandas", "recommend(as_frame=True)")
        owners, ranks = np.nonzero(ranking.nodes >= 0)
        columns = {
            "node": self.query.names[owners],
            "rank": ranks + 1,
            "recommended": self.nodes.names[ranking.nodes[owners, ranks]],
            "score": ranking.scores[owners, ranks],
        }
        return pandas.DataFrame(columns).infer_objects()


def _is_series_of_lists(candidates: object) -> bool:
    """Recognize what `groupby(...).agg(list)` returns."""
    return hasattr(candidates, "iloc") and any(
        isinstance(value, list | set | np.ndarray) for value in candidates.iloc[:1]
    )


def _indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _without(candidates: Any, dropped: np.ndarray) -> np.ndarray | sp.csr_array:
    if not sp.issparse(candidates):
        return candidates[~np.isin(candidates, dropped)]
    return with_values(candidates, ~np.isin(candidates.indices, dropped))


def _rank_entries(
    link_scores: LinkScores, rows: np.ndarray, allowed: sp.csr_array, k: int
) -> Ranking:
    """Return each row's k best of the nodes that have an entry in `allowed`."""
    owners = entry_rows(allowed)
    scores = link_scores._score_pairs(rows[owners], allowed.indices)
    order = np.lexsort((-scores, owners))
    ranks = np.arange(allowed.nnz) - allowed.indptr[owners]
    is_listed = ranks < k
    places = owners[is_listed], ranks[is_listed]
    ranking = empty_ranking(len(rows), k)
    ranking.nodes[places] = allowed.indices[order[is_listed]]
    ranking.scores[places] = scores[order[is_listed]]
    return ranking


def _padding_name(names: np.ndarray) -> int | None:
    if names.dtype == object:
        return None
    padding, taken = -1, set(names[names < 0].tolist())
    while padding in taken:
        padding -= 1
    return padding

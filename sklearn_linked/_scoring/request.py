"""A call of `recommend`, by position."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._utils.sparse import row_counts, with_values
from .._views import GraphLike
from .queries import Names, Query, excluded_candidates, excluded_pairs, is_list_of_nodes
from .ranking import rank_own_candidates
from .scores import LinkScores, Ranking


class Request(NamedTuple):
    """Whom to rank for, and among which candidates: shared ones, or a row for each."""

    query: Query
    candidates: np.ndarray | sp.csr_array
    excluded: LinkTable | None
    include_known: bool

    @classmethod
    def of(
        cls,
        graph_data: GraphData,
        nodes: Names | None,
        *,
        candidates: Names | Mapping | None,
        exclude: GraphLike | None,
        side: int | None,
        direction: str,
        link_type: Hashable,
        include_known: bool,
        ignore_unknown: bool,
    ) -> "Request":
        """Resolve all the names, so that a mistake is found before any work."""
        known = graph_data.nodes
        if _is_series_of_lists(candidates):
            candidates = dict(candidates.items())  # type: ignore[union-attr]
        if nodes is None and isinstance(candidates, Mapping):
            nodes = list(candidates)
        query = Query.of(
            graph_data,
            nodes,
            side=side,
            direction=direction,
            link_type=link_type,
            ignore_unknown=ignore_unknown,
        )
        if isinstance(candidates, Mapping):
            columns = query.own_columns(known, candidates, ignore_unknown)
        else:
            columns = query.columns(known, candidates, ignore_unknown)
        excluded = None
        if isinstance(exclude, Iterator):
            exclude = list(exclude)
        if exclude is not None and is_list_of_nodes(exclude, known):
            dropped = query.columns(known, exclude, ignore_unknown)
            columns = _without(columns, dropped)
        elif exclude is not None:
            excluded = excluded_pairs(known, exclude, ignore_unknown)
        return cls(query, columns, excluded, include_known)

    @property
    def n_candidates(self) -> int:
        """The most candidates that any node has."""
        if sp.issparse(self.candidates):
            return int(row_counts(self.candidates).max(initial=0))
        return len(self.candidates)

    def rank(
        self,
        link_scores: LinkScores,
        graph_data: GraphData,
        members: np.ndarray,
        rows: np.ndarray,
        k: int,
    ) -> Ranking:
        """Rank for some `members` of the query, which are these rows of the graph."""
        excluded = excluded_candidates(
            graph_data, self.query.relation, rows, self.excluded, self.include_known
        )
        if not sp.issparse(self.candidates):
            return link_scores._rank(rows, self.candidates, k, excluded)
        own = self.candidates[members]
        own.resize(excluded.shape)
        return rank_own_candidates(link_scores, rows, own, k, excluded)


def _without(candidates: Any, dropped: np.ndarray) -> np.ndarray | sp.csr_array:
    if not sp.issparse(candidates):
        return candidates[~np.isin(candidates, dropped)]
    is_kept = ~np.isin(candidates.indices, dropped)
    return with_values(candidates, candidates.data * is_kept)


def _is_series_of_lists(candidates: object) -> bool:
    """Recognize what `groupby(...).agg(list)` returns."""
    return hasattr(candidates, "iloc") and any(
        isinstance(value, list | set | np.ndarray) for value in candidates.iloc[:1]
    )

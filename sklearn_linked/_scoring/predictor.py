"""The interface that every link predictor shares."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.snapshots import on_snapshot
from .._graph import GraphData
from .._graph.merge import merge
from .._graph.overlay import Overlay
from .._graph.relations import Relation
from .._graph.weights import NO_RULES, WeightRules
from .._kernels.threads import kernel_threads
from .._utils.limits import check_memory
from .._views import Graph, GraphLike
from .later import arrivals, as_view, data_after_fit, data_with_blank_nodes
from .queries import UNSEEN, Names, Query, pair_positions, refuse_reversed_columns
from .ranking import Request
from .scores import LinkScores

T = TypeVar("T")


class LinkPredictorMixin:
    """Scores and recommendations by node name, for a :class:`LinkedEstimator`.

    The estimator has `n_jobs`, and its `fit` adopts ``_graph``: the :class:`Graph` it
    learned from. It writes ``_build_link_scores(graph_data, relation)``, which returns
    the :class:`LinkScores` of that graph, or of one that starts with its nodes. There
    ``graph_data.adjacency`` holds the links, and ``graph_data.features`` the
    attributes. The metrics, `recommend` and the stack then work.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_linked import base
    >>> class Popular(base.LinkPredictorMixin, base.LinkedEstimator):
    ...     n_jobs = 1
    ...     def fit(self, X, y=None):
    ...         graph = base.visible_graph(base.check_graph(X, plain="links"))
    ...         self._adopt({"_graph": graph, **base.input_features(X)})
    ...         return self
    ...     def _build_link_scores(self, graph_data, relation):
    ...         degrees = graph_data.adjacency.sum(axis=1)[:, None]
    ...         return base.FactorScores(np.ones_like(degrees), degrees)
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> Popular().fit(path).recommend([0], k=1)[0].tolist()
    [[2]]
    """

    _graph: Graph | None
    _cache: dict[Any, Any]
    n_jobs: int | None

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        """Return scores for the fitted graph, or for one that extends it."""
        raise NotImplementedError

    def _link_scores(self, graph_data: GraphData, relation: Relation) -> LinkScores:
        """Return the scores with a row for each of the relation's sources."""
        forward = graph_data.relation(relation.link_type)
        if isinstance(graph_data, Overlay):
            return self._overlaid_scores(graph_data, forward)._seen_from(relation)
        build = partial(self._build_link_scores, graph_data, forward)
        scores = self._cached(("scores", relation.link_type), graph_data, build)
        return scores._seen_from(relation)

    @property
    def _rules(self) -> WeightRules:
        """What `fit` found the links' weights to mean."""
        return NO_RULES

    def _can_overlay(self) -> bool:
        """Tell whether `_overlaid_scores` can score new nodes without a full merge."""
        return False

    def _overlaid_scores(self, overlay: Overlay, relation: Relation) -> LinkScores:
        """Score a graph with a few new nodes. Known nodes keep their vectors."""
        raise NotImplementedError

    def _cached(
        self, name: Hashable, graph_data: GraphData, build: Callable[[], T]
    ) -> T:
        """Return `build()`, and cache it if `graph_data` is the fitted graph.

        It is also cached for that graph plus the blank node that replaces unseen nodes.
        """
        cache, key = self._cache, (name, graph_data)
        if key in cache:
            return cache[key]
        found = build()
        known = self._known_data()
        own = known, *(cache.get((("blank", side), known)) for side in (0, 1))
        if any(graph_data is kept for kept in own):
            cache[key] = found
        return found

    def _known_data(self, graph: GraphLike | None = None) -> GraphData:
        """Return the fitted graph, joined with `graph` if there is one."""
        if not hasattr(self, "_graph"):
            check_is_fitted(self, "_graph")
        if self._graph is None:
            raise ValueError(
                f"This {type(self).__name__} was fitted without links, so it cannot "
                "score any. Fit it on a Graph."
            )
        known = self._graph._data
        if graph is None:
            return known
        return data_after_fit(known, as_view(known, graph), self._rules)

    def _graph_to_score(self, graph: GraphLike | None) -> GraphData:
        """Return `_known_data`, or for a few new nodes an overlay in its place."""
        if graph is None or not self._can_overlay():
            return self._known_data(graph)
        known = self._known_data()
        later = arrivals(known, as_view(known, graph), self._rules)
        overlay = Overlay.of(known, later)
        return merge(known, later) if overlay is None else cast(GraphData, overlay)

    def _resolve_pairs(
        self, pairs: GraphLike, graph: GraphLike | None, may_overlay: bool = False
    ) -> tuple[GraphData, np.ndarray, np.ndarray]:
        """Return the graph to score in, and the positions of the pairs' ends."""
        graph_data = (self._graph_to_score if may_overlay else self._known_data)(graph)
        refuse_reversed_columns(pairs, graph_data)
        return graph_data, *pair_positions(graph_data.nodes, pairs)

    @on_snapshot
    def score_pairs(
        self,
        pairs: GraphLike,
        *,
        graph: GraphLike | None = None,
        link_type: Hashable = None,
    ) -> np.ndarray:
        """Score pairs of nodes; higher means more likely to be linked.

        With directed links, (i, j) is scored from i to j, as in `recommend`. With one
        node set and no direction, it is the mean of i's score for j and j's for i.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2) or Edges
            Node names. With two node sets, each pair is (first set, second set).
        graph : Graph, Edges or matrix, default=None
            Nodes and links that arrived after `fit`.
        link_type : str, default=None
            The type of link to predict; by default a link of any type.

        Returns
        -------
        ndarray of shape (n_pairs,)
            One score a pair; without direction, the same for (i, j) and (j, i).

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> HeuristicLinkPredictor("common_neighbors").fit(path).score_pairs([(0, 2)])
        array([1.], dtype=float32)
        """
        graph_data, first, second = self._resolve_pairs(pairs, graph, may_overlay=True)
        return self._score_positions(graph_data, first, second, link_type)

    def _score_positions(
        self,
        graph_data: GraphData,
        first: np.ndarray,
        second: np.ndarray,
        link_type: Hashable = None,
    ) -> np.ndarray:
        relation = graph_data.relation(graph_data.links.type_code(link_type))
        with kernel_threads(self.n_jobs):
            link_scores = self._link_scores(graph_data, relation)
            return link_scores._score_links(first, second, relation)

    @on_snapshot
    def score_candidates(
        self,
        nodes: Names | None,
        *,
        graph: GraphLike | None = None,
        side: int | None = None,
        direction: str = "out",
        link_type: Hashable = None,
    ) -> np.ndarray:
        """Score every candidate from each node's own point of view.

        These are the scores that `recommend` ranks by.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,) or None
            Node names. None means all nodes, or with two node sets all of `side`.
        graph : Graph, Edges or matrix, default=None
            Nodes and links that arrived after `fit`.
        side : {0, 1}, default=None
            With two node sets, the set that `nodes` are in. By default it is the
            first, or either if the two share no name.
        direction : {"out", "in"}, default="out"
            With directed links, whether `nodes` are the sources or the targets.
        link_type : str, default=None
            The type of link to predict; by default a link of any type.

        Returns
        -------
        ndarray of shape (n_nodes, n_candidates)
            The columns are the fitted nodes in order, then those new in `graph`; with
            two node sets, only those of the other set, and for a type whose sources
            are never targets, only its targets. Known links are scored too.

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> HeuristicLinkPredictor("common_neighbors").fit(path).score_candidates([0])
        array([[1., 0., 1.]], dtype=float32)
        """
        graph_data = self._graph_to_score(graph)
        query = Query.of(
            graph_data, nodes, side=side, direction=direction, link_type=link_type
        )
        rows, columns = query.rows, query.relation.targets
        check_memory(
            4 * len(rows) * len(columns),
            f"A block of {len(rows):,} by {len(columns):,} scores",
            "Ask for fewer nodes at a time, or use recommend.",
        )
        with kernel_threads(self.n_jobs):
            link_scores = self._link_scores(graph_data, query.relation)
            return link_scores._score_block(rows, columns)

    @on_snapshot
    def recommend(
        self,
        nodes: Names | None = None,
        k: int = 10,
        *,
        graph: GraphLike | None = None,
        candidates: Names | Mapping | None = None,
        exclude: GraphLike | None = None,
        side: int | None = None,
        direction: str = "out",
        link_type: Hashable = None,
        include_known: bool = False,
        unknown: str = "error",
        min_score: float | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Find the k most likely links of each node.

        A node is never offered itself, nor by default a node it is known to be linked
        to, even by a negative link. The scores are those of `score_candidates`. With
        one node set and no direction, `score_pairs` also counts the candidate's own
        point of view, so it may order the same pairs differently.

        Parameters
        ----------
        nodes : array-like of shape (n_nodes,), default=None
            Node names. None means all nodes, or with two node sets all of `side`.
        k : int, default=10
            The length of each list.
        graph : Graph, Edges or matrix, default=None
            Nodes and links that arrived after `fit`.
        candidates : array-like or mapping, default=None
            The names to choose from, or a list of them for each node, whose keys are
            then the default `nodes`. By default all that a node may link to.
        exclude : array-like, dict, Edges or sparse matrix, default=None
            Names to leave out of every list, a dict of such names for each node, or
            pairs of names. A matrix has the shape and order of the adjacency, or of the
            biadjacency.
        side : {0, 1}, default=None
            With two node sets, the set that `nodes` are in. By default it is the
            first, or either if the two share no name.
        direction : {"out", "in"}, default="out"
            With directed links, whether `nodes` are the sources or the targets.
        link_type : str, default=None
            The type of link to predict; by default a link of any type.
        include_known : bool, default=False
            Whether a node's known links are candidates too. Their scores may then
            differ from those of `score_candidates`.
        unknown : {"error", "ignore"}, default="error"
            "ignore" skips unseen names in `candidates` and `exclude`, and gives an
            unseen node what a new node without links would get.
        min_score : float, default=None
            Leave out whatever scores less.
        as_frame : bool, default=False
            Whether to return a table in place of two arrays.

        Returns
        -------
        names : ndarray of shape (n_nodes, k)
            The best first; ties go to the earlier node. A short list is padded
            with None, or for integer names with -1 (lower if that is a name).
        scores : ndarray of shape (n_nodes, k)
            Their scores, and -inf for the padding.
        table : pandas.DataFrame
            Returned instead of the arrays if `as_frame`. It has the columns "node",
            "rank" (from 1), "recommended" and "score", and no padding.

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> HeuristicLinkPredictor("common_neighbors").fit(path).recommend([0], k=2)
        (array([[ 2, -1]]), array([[  1., -inf]], dtype=float32))
        """
        graph_data = self._graph_to_score(graph)
        request = Request(
            graph_data,
            nodes,
            k,
            candidates=candidates,
            exclude=exclude,
            side=side,
            direction=direction,
            link_type=link_type,
            include_known=include_known,
            unknown=unknown,
            min_score=min_score,
        )
        query, length = request.query, request.list_length(is_padded=not as_frame)
        if UNSEEN in query.rows:
            known = self._known_data(graph)
            build = partial(data_with_blank_nodes, known, 1, query.side)
            graph_data = self._cached(("blank", query.side), known, build)
        with kernel_threads(self.n_jobs):
            link_scores = self._link_scores(graph_data, query.relation)
            ranking = request.rank(link_scores, graph_data, length)
        return request.as_table(ranking) if as_frame else request.as_arrays(ranking)

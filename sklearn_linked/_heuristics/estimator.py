"""The classical link scores, as an estimator."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Self

import numpy as np
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags

from .._base import LinkedEstimator, check_graph, data_to_fit, input_features
from .._base.estimator import State, Update
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.links import Links
from .._graph.relations import Relation
from .._graph.times import Duration, as_duration
from .._kernels.threads import kernel_threads
from .._scoring import LinkAUCScoreMixin, LinkScores
from .._scoring.half_life import HALF_LIFE_CONSTRAINT, resolve_half_life
from .._scoring.spectrum import singular_vectors
from .._utils.callbacks import single_task
from .._utils.sklearn import Interval, StrOptions, fit_context
from .._utils.sparse import to_canonical_csr
from .._views import Graph, GraphLike
from .scores import (
    DegreeScores,
    FilterScores,
    PathScores,
    RecencyScores,
    WalkScores,
    popularity_scores,
)

# What a path is worth for passing through a node of a given degree.
_PATH_VALUES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "common_neighbors": np.ones_like,
    "adamic_adar": lambda degrees: 1 / np.log(np.maximum(degrees, 2)),
    "resource_allocation": lambda degrees: 1 / np.maximum(degrees, 1),
}
_OTHER_METHODS = (
    "preferential_attachment",
    "random_walk",
    "popularity",
    "graph_filter",
    "recency",
)
_FILTER_VECTORS = 256


class HeuristicLinkPredictor(LinkAUCScoreMixin, CallbackSupportMixin, LinkedEstimator):
    """Predict links by a classical score, with nothing to learn.

    Attributes are ignored, and negative weights are refused.

    Parameters
    ----------
    method : str, default="adamic_adar"
        - "common_neighbors": the number of neighbors that two nodes share.
        - "adamic_adar": each shared neighbor counts 1 / log(degree).
        - "resource_allocation": each shared neighbor counts 1 / degree.
        - "preferential_attachment": the product of the two degrees, which ranks a
          node's candidates by popularity.
        - "random_walk": the share of its time that a walk with restart from one node
          spends at the other (personalized PageRank); for an undirected pair, the mean
          of both directions. A walk that meets a dead end is lost. Each node asked
          about costs some passes over the links.
        - "popularity": the links that the candidate has received; under a half-life,
          their decayed weight.
        - "graph_filter": the node's links after a three-step walk, plus 0.3 of their
          projection on 256 singular vectors (GF-CF; Shen et al., 2021). Each node
          asked about costs two passes over all the links.
        - "recency": for timed graphs, the decayed weight of the pair's own events.
          Other candidates score below zero, by their recent popularity.

        The first four ignore the links' weights. Nodes of two different sets share no
        neighbor, so there the first three count paths of three links, and weigh both
        inner nodes. Paths and walks follow directed links. Asked about one link type,
        every method reads that type alone. Asked about any type, "recency" and a
        half-life count each event as 1.
    restart : float, default=0.15
        The chance that the random walk returns to its start at each step; at least
        0.01 and below 1.
    half_life : "auto", str, float or None, default="auto"
        The time in which an event loses half its weight: a duration such as "7D", or a
        number in the graph's unit of time. "auto" takes that of an :class:`EdgePairer`
        before it. Without one, "popularity" and "recency" choose it on the latest
        training events, and the others use None.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. It never changes the result.

    Attributes
    ----------
    half_life_ : timedelta, float or None
        The half-life used; None if events keep their weight.
    n_features_in_ : int
        The number of a graph's attributes, or of a plain matrix's columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they are all text.

    Examples
    --------
    >>> from sklearn_linked import Graph, HeuristicLinkPredictor
    >>> square = [[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0]]
    >>> graph = Graph(square, names=["a", "b", "c", "d"])
    >>> model = HeuristicLinkPredictor("common_neighbors").fit(graph)
    >>> model.recommend(["a"], k=1)
    (array([['c']], dtype=object), array([[2.]], dtype=float32))
    """

    _parameter_constraints: dict = {
        "method": [StrOptions({*_PATH_VALUES, *_OTHER_METHODS})],
        "restart": [Interval(Real, 0.01, 1, closed="left")],
        "half_life": HALF_LIFE_CONSTRAINT,
        "n_jobs": [Integral, None],
    }
    _half_life: float | None
    _vectors: list[np.ndarray]
    # Whether time counts across link types, or only the pairs that they link.
    _pools_types: bool
    # Whether a pair of two sets has its target's popularity, or the mean of both ends'.
    _is_one_way: bool

    def __init__(
        self,
        method: str = "adamic_adar",
        *,
        restart: float = 0.15,
        half_life: Duration | None = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.restart = restart
        self.half_life = half_life
        self.n_jobs = n_jobs

    @fit_context(prefer_skip_nested_validation=True)
    @single_task
    def fit(self, X: GraphLike, y: object = None) -> Self:
        """Remember the links.

        Parameters
        ----------
        X : Graph, Edges or matrix
            The links. A square, symmetric matrix is one node set; any other is two.
        y : None
            Ignored.

        Returns
        -------
        self : object
            This estimator.
        """
        graph_data = data_to_fit(check_graph(X, plain="links"))
        self._refuse_negative_links(graph_data)
        half_life = self._choose_half_life(graph_data)
        kept = graph_data.for_model(with_attributes=False)
        vectors = []
        if self.method == "graph_filter":
            with kernel_threads(self.n_jobs):
                vectors = _filter_vectors(kept, half_life)
        state = {
            "half_life_": as_duration(half_life, kept.links.now),
            "_half_life": half_life,
            "_vectors": vectors,
            "_pools_types": True,
            "_is_one_way": True,
            "_graph": Graph._of(kept),
        }
        self._adopt({**state, **input_features(X)})
        return self

    def _choose_half_life(self, graph_data: GraphData) -> float | None:
        if self.method == "recency" and graph_data.links.events is None:
            raise ValueError(
                'method="recency" needs times, and the graph has none. Build it with '
                'from_edgelist(time=...), or use method="popularity".'
            )
        reads_time = self.method in ("popularity", "recency")
        is_auto = isinstance(self.half_life, str) and self.half_life == "auto"
        of_pairer = (graph_data.pairing or {}).get("half_life")
        if is_auto and (of_pairer is not None or not reads_time):
            return of_pairer
        by_pair = self.method == "recency"
        return resolve_half_life(self.half_life, graph_data, by_pair=by_pair)

    def _forget(self, erasure: Erasure) -> State:
        rows = erasure.kept_rows(self._known_data().nodes)
        # Nodes that were added by an update have no vectors.
        vectors = [part[rows[rows < len(part)]] for part in self._vectors]
        return super()._forget(erasure) | {"_vectors": vectors}

    def _update(self, merged: GraphData, update: Update) -> State:
        self._refuse_negative_links(merged)
        return {"_graph": Graph._of(merged)}

    def _refuse_negative_links(self, graph_data: GraphData) -> None:
        if graph_data.links.has_negative:
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__}: its scores "
                "cannot use negative link weights. Drop those links, take absolute "
                "values, or use PairedRBM, which can."
            )

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        self._refuse_negative_links(graph_data)
        links, code = graph_data.links, relation.link_type
        if self._half_life is not None or self.method == "recency":
            links = _recent(links, relation, self._half_life, self._pools_types)
        if self.method == "popularity":
            scores = popularity_scores(links, relation, self._half_life is not None)
            scores._is_one_way = self._is_one_way
            return scores
        if self.method == "recency":
            return RecencyScores(links, relation)
        if self.method == "graph_filter":
            vectors = self._vectors[relation.index]
            return FilterScores(relation.matrix(links), vectors)
        if self.method == "preferential_attachment":
            sent, received = links.degree("out", code), links.degree("in", code)
            return DegreeScores(sent, received)

        outgoing, incoming = links.matrix("out", code), links.matrix("in", code)
        if relation.is_bipartite:  # a path between two sets has to turn back
            outgoing = incoming = links.matrix("both", code)
        if self.method == "random_walk":
            return WalkScores(outgoing, incoming, self.restart)
        through = _PATH_VALUES[self.method](links.degree("both", code))
        return PathScores(
            outgoing, incoming, through, 3 if relation.is_bipartite else 2
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _recent(
    links: Links, relation: Relation, half_life: float | None, pools_types: bool = True
) -> Links:
    """Return the links with their events decayed, if there is a `half_life`.

    Weights of different types do not compare, so for a relation of all types, each
    event counts as 1.
    """
    is_pooled = pools_types and relation.link_type is None and links.n_types > 1
    if not is_pooled or links.events is None:
        return links if half_life is None else links.decayed(half_life)
    events = links.events
    is_counted = (events.weights > 0) & (links.weights_at(events) > 0)  # not canceled
    counts = links.with_events(events._replace(weights=is_counted.astype(np.float32)))
    if half_life is not None:
        counts = counts.decayed(half_life)
    first, *others = counts.matrices
    return Links((to_canonical_csr(sum(others, first)),), links.directed)


def _filter_vectors(graph_data: GraphData, half_life: float | None) -> list[np.ndarray]:
    """Return the singular vectors of each link type, and last of all types together."""
    rng, vectors = np.random.default_rng(0), []
    for relation in graph_data.relations():
        links = graph_data.links
        if half_life is not None:
            links = _recent(links, relation, half_life)
        matrix = relation.from_sources(relation.matrix(links))
        vectors.append(singular_vectors(matrix, _FILTER_VECTORS, rng))
    return vectors

"""The `LinkedClustering` estimator."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._base import check_graph, data_to_fit, input_features
from .._base.estimator import State
from .._base.snapshots import on_snapshot
from .._database import Rows
from .._database.copied_columns import Copied, copied_columns, with_own_copies
from .._database.hindsight import Hindsight, known_since, without_unknown
from .._database.row_graph import common_time, rows_as_graph, tables_below
from .._graph import GraphData
from .._graph.attributes import take_rows
from .._graph.erasure import Erasure
from .._graph.overlay import Overlay
from .._preprocessing.attribute_transformer import AttributeTransformer
from .._propagation.directions import sampled
from .._propagation.operator import neighbor_mean
from .._propagation.pairs import pair_weights
from .._rbm import PairedRBM
from .._rbm.inputs import LinkReader
from .._utils.callbacks import single_task
from .._utils.sklearn import Interval, StrOptions, fit_context
from .._utils.sparse import row_counts, shape_of
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .base import NodeModel
from .cluster_counts import fit_kmeans, score_counts, score_labels
from .columns import WIDTH, Columns
from .segmented import (
    activity_graph,
    encoded,
    fit_activity_encoder,
    fit_encoder,
    with_linked_nodes,
)
from .threads import learner_threads

MAX_SCORED_NODES = 2000
MAX_FITTED_NODES = 20_000
# With more sparse entries than this for each number, a row is read as text.
_MAX_CATEGORIES = 2


class LinkedClustering(ClusterMixin, NodeModel):
    """Find clusters in a graph, and choose how many there are.

    It runs k-means on :class:`PairedRBM`'s features, so it uses attributes and links
    together, or either alone, and a column that the links do not follow counts for
    little. Each number of clusters is scored by its silhouette on a sample, less 0.06
    for each doubling of the number. Without useful links, an elbow in the inertia
    counts too.

    With two node sets, the first is clustered, and each node of the second joins the
    cluster nearest its neighbors. To cluster one side alone, pass it as a view, such as
    ``graph[graph.sides == 1]``, or pass a table as ``db.rows("customers")``. Its links
    to the other side are still used. If a table's links form no groups, its rows are
    clustered by their activity: their children's number, recency and mean amounts.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters. "auto" takes the best score from 2 to `max_clusters`.
    max_clusters : int, default=64
        The largest number that "auto" tries.
    n_jobs : int or None, default=-1
        Threads; -1 means all cores. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same result every time.

    Attributes
    ----------
    labels_ : ndarray of shape (n_nodes,)
        Each fitted node's cluster. Cluster 0 is the largest.
    n_clusters_ : int
        The number of clusters found.
    scores_ : dict
        The score of each number that was tried; higher is better.
    cluster_centers_ : ndarray of shape (n_clusters_, n_components)
        The centers, among the features of `rbm_` or the standardized columns.
    column_weights_ : dict
        How much each attribute counted, by name, from 0 to 1.
    link_type_weights_ : dict or None
        Each link type's share of the pairs, by name, or None without types.
    encoder_ : AttributeTransformer or None
        What encodes the columns of a database's table.
    rbm_ : PairedRBM or None
        The model that gives the features. A table of numbers and categories is only
        standardized if its links say nothing, and without links needs none.
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn_linked import LinkedClustering
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(300, 100, n_classes=5, random_state=0)
    >>> LinkedClustering(random_state=0).fit(graph).n_clusters_
    5
    """

    _parameter_constraints: dict = {
        "n_clusters": [
            Interval(Integral, 1, None, closed="left"),
            StrOptions({"auto"}),
        ],
        "max_clusters": [Interval(Integral, 2, 1000, closed="both")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    encoder_: AttributeTransformer | None
    cluster_centers_: np.ndarray
    labels_: np.ndarray
    _second_set_follows: bool
    _reads_activity: bool
    _hindsight: State
    _known_since: dict[str, float]
    _copied_columns: list[Copied]
    # How to standardize a table that is clustered by its own columns.
    _columns: State | None

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 64,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=True)
    @single_task
    def fit(self, X: GraphLike | Rows, y: ArrayLike | None = None) -> Self:
        """Cluster the nodes in view.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            The data.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        hindsight = Hindsight()
        copied: list[Copied] = []
        if isinstance(X, Rows) and len(X):
            if not X._query.at_own_times:
                hindsight = Hindsight.of(X._query)
            copied, personal = copied_columns(hindsight.hide(X._query))
            hindsight = hindsight._replace(columns=hindsight.columns + personal)
            X = Rows._of(X._database, with_own_copies(hindsight.hide(X._query), copied))
        graph_data, encoder = with_linked_nodes(X), None
        if graph_data is None:
            graph_data = data_to_fit(check_graph(X))
            rows = np.arange(len(graph_data))
        else:
            rows = np.arange(shape_of(X)[0])
        if isinstance(X, Rows):
            encoder = fit_encoder(Graph._of(graph_data)[rows])
            graph_data = encoded(Graph._of(graph_data), encoder)._data

        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)
        rbm = self._fit_rbm(graph_data, seed) if len(graph_data.links) else None
        activity_encoder = None
        follows_links = _follows_links(rbm, graph_data)
        if isinstance(X, Rows) and tables_below(X._query) and not follows_links:
            activity, needs_any = activity_graph(X), encoder is None
            activity_encoder = fit_activity_encoder(X, activity, needs_any)
            if activity_encoder is not None:
                encoder, rbm = activity_encoder, None
                graph_data = encoded(activity, encoder)._for_fit()

        first_set = np.intersect1d(graph_data.nodes.sets[0], rows)
        has_sides = graph_data.nodes.sides is not None and len(graph_data.links) > 0
        follows = has_sides and len(first_set) > 0
        clustered = first_set if follows else rows
        state = self._fit_features(graph_data, clustered, rbm, seed)
        state |= {"encoder_": encoder, "_reads_activity": activity_encoder is not None}
        state |= input_features(Graph._of(graph_data) if isinstance(X, Rows) else X)
        state |= {"_second_set_follows": follows, "_hindsight": hindsight._asdict()}
        state["_known_since"] = _known_since(X, encoder) if isinstance(X, Rows) else {}
        state |= {"_copied_columns": copied, "_graph": None}  # an update sets the graph
        features = _features(state, graph_data, rows)
        shuffled = rng.permutation(features[clustered])
        uses_links = state["rbm_"] is not None and state["rbm_"]._uses_links
        # One thread, as the rounding of k-means depends on the number of threads.
        with learner_threads(1):
            state |= self._fit_clusters(features, shuffled, seed, uses_links)
        self._adopt(state)
        return self

    def _fit_features(
        self, graph_data: GraphData, rows: np.ndarray, rbm: PairedRBM | None, seed: int
    ) -> State:
        """Choose the features of these `rows`: the links' `rbm`, or plain columns."""
        has_links, attributes = len(graph_data.links) > 0, graph_data.features
        if attributes is None and not has_links:
            raise ValueError(
                "There are no links and no usable attributes, so nothing tells the "
                "nodes apart. Add some."
            )
        is_table = attributes is not None and _is_table(attributes, rows)
        if rbm is None and not is_table:
            rbm = self._fit_rbm(graph_data, seed)
        if attributes is None or (rbm is not None and rbm._uses_links):
            return {"rbm_": rbm, "_columns": None}
        if has_links:
            warn(
                "The links form no groups, and linked nodes are no more alike than "
                "others, so the clusters follow the attributes."
            )
        if not is_table:
            return {"rbm_": rbm, "_columns": None}
        # The RBM's features have unit length, which loses too much of so few columns.
        own = attributes[rows]
        columns = Columns.fit(own, seed).with_plain_flags(own)
        return {"rbm_": rbm, "_columns": columns._asdict()}

    def _fit_clusters(
        self, features: np.ndarray, shuffled: np.ndarray, seed: int, uses_links: bool
    ) -> State:
        """Find centers among the `shuffled` points, and label all the `features`."""
        scored, is_auto = shuffled[:MAX_SCORED_NODES], self.n_clusters == "auto"
        if is_auto:
            scores = score_counts(
                scored, self.max_clusters, seed, adds_elbows=not uses_links
            )
            count = max(scores, key=scores.__getitem__)
        elif (count := int(self.n_clusters)) > len(shuffled):
            raise ValueError(
                f"n_clusters={count} is more than there are nodes "
                f'(n_samples={len(shuffled)}). Lower it, or use "auto".'
            )
        sample = shuffled[: max(MAX_FITTED_NODES, 10 * count)]
        centers = fit_kmeans(sample, count, 10, seed).cluster_centers_
        sizes = np.bincount(pairwise_distances_argmin(features, centers))
        centers = centers[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
        if not is_auto:
            labels = pairwise_distances_argmin(scored, centers)
            scores = {count: score_labels(pairwise_distances(scored), labels, count)}
        if not is_auto and len(centers) < count:
            warn(
                f"The nodes are so alike that they form only {len(centers)} cluster(s)."
            )
        return {
            "labels_": pairwise_distances_argmin(features, centers),
            "n_clusters_": len(centers),
            "scores_": scores,
            "cluster_centers_": centers,
        }

    @property
    def column_weights_(self) -> dict[Any, float]:
        """How much each attribute counted, by name."""
        check_is_fitted(self)
        kinds = {} if self.encoder_ is None else self.encoder_.column_kinds_
        ignored = {name: 0.0 for name, kind in kinds.items() if kind == "ignored"}
        if self.rbm_ is not None:
            return self.rbm_.column_weights_ | ignored
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return dict.fromkeys(names, 1.0) | ignored

    @property
    def link_type_weights_(self) -> dict[Any, float] | None:
        """Each link type's share of the pairs, by name."""
        check_is_fitted(self)
        return None if self.rbm_ is None else self.rbm_.link_type_weights_

    @on_snapshot
    def predict(self, X: GraphLike | Rows) -> np.ndarray:
        """Assign nodes to the nearest cluster.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            The nodes, seen in `fit` or not. A node view also uses neighbors outside
            the view.

        Returns
        -------
        ndarray of shape (n_nodes,)
            The clusters.

        Examples
        --------
        >>> from sklearn_linked import LinkedClustering
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, _ = make_linked_blobs(100, 30, random_state=0)
        >>> LinkedClustering(4).fit(graph[:90]).predict(graph[90:]).shape
        (10,)
        """
        return self._nearest(self._embed(X))

    def _nearest(self, features: np.ndarray) -> np.ndarray:
        with learner_threads(1):
            return pairwise_distances_argmin(features, self.cluster_centers_)

    def _embed(self, X: GraphLike | Rows) -> np.ndarray:
        """Return the points that are compared with the cluster centers."""
        check_is_fitted(self)
        if isinstance(X, Rows):
            as_graph = activity_graph if self._reads_activity else rows_as_graph
            query = Hindsight(**self._hindsight).hide(X._query)
            if query.at is not None and not query.at_own_times:
                query = without_unknown(query, self._known_since)
            query = with_own_copies(query, self._copied_columns)
            X = encoded(as_graph(Rows._of(X._database, query)), self.encoder_)
        nodes = self._read_nodes(X)
        if self.rbm_ is not None and not (self._columns or isinstance(X, RowView)):
            return self.rbm_.transform(nodes.attributes)  # it warns of no links
        return _features(self.__dict__, nodes._data, nodes._whole_rows())

    def _forget(self, erasure: Erasure) -> State:
        state = super()._forget(erasure)
        fitted = None if self.rbm_ is None else self.rbm_._known_graph()
        if fitted is None:
            return state
        rows = erasure.kept_rows(fitted.nodes)
        labels = self.labels_[rows[rows < len(self.labels_)]]
        if not len(labels):
            raise ValueError("That would leave no cluster. Discard the model instead.")
        # An emptied cluster goes too, since its center would reveal its members.
        clusters, labels = np.unique(labels, return_inverse=True)
        return state | {
            "labels_": labels,
            "n_clusters_": len(clusters),
            "cluster_centers_": self.cluster_centers_[clusters],
        }

    def _answer_newcomers(self, method: str, overlay: Overlay) -> np.ndarray | None:
        # Nodes of a second set take their neighbors' features, and not their own.
        if self._second_set_follows or self._columns:
            return None
        features = self._embed_newcomers(overlay)
        return None if features is None else self._nearest(features)


def _known_since(X: Rows, encoder: AttributeTransformer | None) -> dict[str, float]:
    """Return the time before which each encoded column must not be read."""
    kinds = (encoder and encoder.column_kinds_) or {}
    read = [f"{X.table}.{name}" for name, kind in kinds.items() if kind != "ignored"]
    at = np.full(len(X), common_time(X._query))
    since = known_since(X._query._replace(at=at, at_own_times=False))
    return {path: since[path] for path in read if path in since}


def _follows_links(rbm: PairedRBM | None, graph_data: GraphData) -> bool:
    """Tell whether the links form groups, or join nodes that are alike."""
    if rbm is None:
        return False
    if graph_data.attributes is None and graph_data.nodes.sides is not None:
        # Without attributes, the RBM falls back on neighbor lists and weights even if
        # the links form no groups.
        return "link_embedding" in dict(rbm._steps)
    return rbm._uses_links


def _is_table(attributes: sp.csr_array, rows: np.ndarray) -> bool:
    """Tell a few columns, or a few numbers beside categories, from words."""
    sample = attributes[sampled(rows)]
    n_rows, n_columns = sample.shape
    counts = np.bincount(sample.indices, minlength=n_columns)
    is_dense = counts > n_rows / 2
    has_numbers = counts[is_dense].sum() >= counts[~is_dense].sum() / _MAX_CATEGORIES
    return n_columns <= WIDTH or (has_numbers and 0 < is_dense.sum() <= WIDTH)


def _own_features(
    state: State, graph_data: GraphData, rows: np.ndarray | None
) -> np.ndarray:
    if state["_columns"] is None:
        return state["rbm_"].transform(Graph._of(graph_data, rows))
    blocks = Columns(**state["_columns"]).blocks(take_rows(graph_data.features, rows))
    return np.hstack([blocks[k] for k in ("measurements", "topics") if k in blocks])


def _features(state: State, graph_data: GraphData, rows: np.ndarray) -> np.ndarray:
    """Return the points that k-means sees, given a model's fitted state."""
    if not state["_second_set_follows"] or graph_data.nodes.sides is None:
        return _own_features(state, graph_data, rows)
    # The two sets' own features have nothing in common, and would split by set.
    features = _own_features(state, graph_data, None)
    if state["_columns"] is None:  # a link type counts as much as it did for the model
        pairs = LinkReader(**state["rbm_"]._reader).pairs(graph_data)
    else:
        pairs = pair_weights(graph_data)
    has_attributes = graph_data.attributes is not None and state["_columns"] is None
    if has_attributes and state["rbm_"].link_embedding_weight_ == 1:
        # Columns that count for nothing must not split the nodes without links.
        features[row_counts(pairs) == 0] = 0
    links = pairs[rows]
    follows = (graph_data.nodes.sides[rows] == 1) & (row_counts(links) > 0)
    return np.where(follows[:, None], neighbor_mean(features, links), features[rows])

"""The `NeighborFeatures` transformer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import OutputMixin, check_graph, input_features
from .._base.estimator import State
from .._base.snapshots import on_snapshot
from .._database import Rows
from .._database.encoder import RowEncoder
from .._database.features import n_hops_of
from .._database.gaps import describe_values, without_gaps
from .._database.mixin import RowsMixin
from .._database.node_history import fit_history, history_table
from .._database.planning import MAX_SAMPLE
from .._graph import GraphData
from .._graph.merge import check_same_attributes
from .._kernels.threads import kernel_threads
from .._propagation.link_kinds import LinkKinds
from .._propagation.operator import Values
from .._scoring.later import with_known_attributes
from .._utils.callbacks import single_task
from .._utils.sklearn import Interval, check_feature_names_in, fit_context
from .._utils.sparse import row_counts
from .._utils.typing import MatrixLike
from .._utils.warnings import warn
from .._views import Edges, Graph, GraphLike, RowView
from .neighbor_statistics import STATISTICS, by_hop


class NeighborFeatures(
    OutputMixin,
    TransformerMixin,
    CallbackSupportMixin,
    RowsMixin,  # type: ignore[call-arg]
):
    """Give each node its own columns, its degrees and its neighbors' statistics.

    Each direction and link type gets its own columns, and so do negative links. Hop k
    covers the ends of all walks of k links, including those that come back to the
    node. A node with no such walk gets zeros. No targets are used, so nothing leaks.
    A timed graph adds each node's recency, and its counts and weights in windows.

    The :class:`Rows` of a database get the features that :doc:`/databases` lists, under
    names such as ``orders.amount.sum(28D)``. So do links, if `fit` is given their `y`.

    Parameters
    ----------
    n_hops : int, default=2
        The number of hops. In a database, the number of foreign keys, up to 2.
    stats : sequence of {"mean", "sum", "min", "max", "std"}, default=("mean",)
        The statistics of each attribute. "mean", "sum" and "std" weigh a neighbor by
        its link's weight. A database's rows get all five.

    Attributes
    ----------
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Graph, NeighborFeatures
    >>> links = [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    >>> graph = Graph(links, pd.DataFrame({"age": [20, 30, 50]}), names=[*"abc"])
    >>> step = NeighborFeatures(n_hops=1, stats=("mean", "max"))
    >>> step.set_output(transform="pandas").fit_transform(graph)
        age  degree  hop1_mean_age  hop1_max_age
    a  20.0     2.0           40.0          50.0
    b  30.0     1.0           20.0          20.0
    c  50.0     1.0           20.0          20.0
    """

    _parameter_constraints: dict = {
        "n_hops": [Interval(Integral, 0, 100, closed="both")],
        "stats": ["array-like", str],
    }

    _link_kinds: State
    _graph: Graph | None
    _history: State | None
    _has_dense_attributes: bool

    def __init__(self, n_hops: int = 2, stats: Sequence[str] = ("mean",)) -> None:
        self.n_hops = n_hops
        self.stats = stats

    @fit_context(prefer_skip_nested_validation=True)
    @single_task
    def fit(self, X: GraphLike | Rows, y: ArrayLike | None = None) -> Self:
        """Note the graph's columns, directions and link types.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            The data. A plain matrix has no links.
        y : array-like, default=None
            Never a feature. With it, the rows of an :class:`Edges` are links, and a
            column of :class:`Rows` that reproduces it is refused.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._statistics()
        if isinstance(X, Rows) or (isinstance(X, Edges) and y is not None):
            self._adopt(self._fit_rows(X, y))
            return self
        view = check_graph(X)
        # The kinds of link come from the whole graph, so all folds get equal columns.
        graph_data = view._for_transform()[0]
        own = _own_columns(graph_data)
        kinds = LinkKinds.of(graph_data.links)
        history = None
        if graph_data.links.events is not None and self.n_hops > 0:
            # One of two node sets has no links of its own.
            visible = view._for_fit()
            with kernel_threads(1):
                history = fit_history(visible if len(visible.links) else graph_data)
        state = {
            "_link_kinds": kinds._asdict(),
            "_graph": _graph_in_view(X),
            "_history": history,
            "_rows": None,
            "_has_dense_attributes": own.shape[1] > 0 and not sp.issparse(own),
        }
        self._adopt({**state, **input_features(X)})
        return self

    def _fit_rows(self, X: Rows | Edges, y: ArrayLike | None) -> State:
        codes = None
        if y is not None and np.shape(y) == (len(X),):
            codes = np.unique(np.asarray(y), return_inverse=True)[1]
        encoder, query = RowEncoder.fit(X, 0, codes)
        hops = np.array(list(map(n_hops_of, encoder.features)))
        encoder = encoder.select(
            np.flatnonzero((hops <= self.n_hops) | (self.n_hops >= 2))
        )
        sample = query.take(slice(None, None, len(X) // MAX_SAMPLE + 1))
        with kernel_threads(1):
            table = encoder.transform(sample)
        state = encoder.state | describe_values(encoder.features, table)
        return {"_rows": state, "_graph": None, "n_features_in_": X.shape[1]}

    @on_snapshot
    def transform(self, X: GraphLike | Rows) -> MatrixLike:
        """Compute the columns.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            The rows, seen in `fit` or not. A node view also uses neighbors outside
            the view.

        Returns
        -------
        {ndarray, sparse matrix} of shape (n_nodes, n_features_out)
            The columns in float32, sparse if the attributes are.
        """
        check_is_fitted(self)
        if self._rows is not None:
            encoder = self._row_encoder()
            with kernel_threads(1):
                table = encoder.transform(encoder.read(X))
            table = without_gaps(table, self._rows["gap_values"])
            return self._wrap_output(table, None)
        is_described = not isinstance(X, RowView) or X._data.attributes is not None
        X = with_known_attributes(X, self._known_graph())
        graph_data, rows = check_graph(X, fitted=self)._for_transform()
        if isinstance(X, RowView):
            names = getattr(self, "feature_names_in_", None)
            check_same_attributes(self.n_features_in_, names, graph_data)
            own = _own_columns(graph_data)
            if self._has_dense_attributes and not is_described:
                own = own.toarray()  # type: ignore[union-attr]
        else:
            warn("X has no links, so every node is taken as isolated. Pass a Graph.")
            own = _own_columns(graph_data)
            own = own if sp.issparse(X) else own.toarray()  # type: ignore[union-attr]

        wanted = slice(None) if rows is None else rows
        kinds = LinkKinds(**self._link_kinds).matrices(graph_data.links)
        degrees = np.column_stack([row_counts(links) for links in kinds])
        parts = [own[wanted], degrees[wanted]]
        for links in kinds if own.shape[1] else ():
            for statistic in self._statistics():
                hops = islice(by_hop(statistic, own, links), self.n_hops)
                parts += [values[wanted] for values in hops]
        if self._history is not None:
            with kernel_threads(1):
                parts.append(history_table(self._history, graph_data)[wanted])
        return self._wrap_output(_joined(parts), X)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Return names such as "age", "calls_in_degree" and "calls_in_hop1_mean_age".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the attributes; by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            One name a column.
        """
        check_is_fitted(self)
        if self._rows is not None:
            return np.array(self._rows["names"], dtype=object)
        own = list(check_feature_names_in(self, input_features))
        kinds = LinkKinds(**self._link_kinds).names()
        added = [f"{kind}degree" for kind in kinds] + [
            f"{kind}hop{hop}_{statistic}_{name}"
            for kind in kinds
            for statistic in self._statistics()
            for hop in range(1, self.n_hops + 1)
            for name in own
        ]
        added += [] if self._history is None else self._history["names"]
        taken = set(own)
        added = [f"{name}_" if name in taken else name for name in added]
        return np.array(own + added, dtype=object)

    def _answer_rows(
        self, method: str, graph_data: GraphData, rows: np.ndarray | None
    ) -> Values:
        # The stored graph's attributes are sparse, but later steps expect dense output.
        is_dense = self._rows is None and self._has_dense_attributes
        if is_dense and graph_data.features is not None:
            graph_data = replace(graph_data, attributes=graph_data.features.toarray())
        return super()._answer_rows(method, graph_data, rows)

    def _statistics(self) -> list[str]:
        names = [self.stats] if isinstance(self.stats, str) else list(self.stats)
        if any(name not in STATISTICS or names.count(name) > 1 for name in names):
            raise ValueError(
                f"stats must name any of {STATISTICS}, each once; got {names}."
            )
        return names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]  # type: ignore[union-attr]
        return tags


def _graph_in_view(X: GraphLike) -> Graph | None:
    """Return the nodes to keep, so that they can be asked about by name."""
    if not isinstance(X, RowView):
        return None
    if isinstance(X, Graph) and X._rows is not None:
        # In the order given, which a later step's labels_ follow.
        firsts = np.unique(X._rows, return_index=True)[1]
        X = Graph._of(X._data, X._rows[np.sort(firsts)])
    return Graph._of(X._for_fit().for_model())


def _own_columns(graph_data: GraphData) -> Values:
    """Return the attributes as numbers, dense only if they came dense."""
    features, given = graph_data.features, graph_data.attributes
    if features is None:
        return np.zeros((len(graph_data), 0), np.float32)
    is_sparse_table = getattr(given, "ndim", 1) == 2 and hasattr(given, "sparse")
    return features if sp.issparse(given) or is_sparse_table else features.toarray()


def _joined(parts: list[Values]) -> Values:
    with np.errstate(over="ignore"):
        parts = [part.astype(np.float32, copy=False) for part in parts]
    if sp.issparse(parts[0]):
        joined = sp.hstack([sp.csr_array(part) for part in parts], format="csr")
        joined.eliminate_zeros()
        joined.sort_indices()
        values = joined.data
    else:
        joined = values = np.hstack(parts)
    if not np.isfinite(values).all():
        raise ValueError(
            "The sums grew past what float32 holds. Lower n_hops, or scale the "
            "attributes or the weights down."
        )
    return joined

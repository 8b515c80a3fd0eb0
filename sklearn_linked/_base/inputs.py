"""The one place that reads an estimator's `X`."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, Literal, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._graph import GraphData
from .._graph.adjacency import aligned_rows
from .._graph.attributes import attribute_count, is_frame, numeric_attributes
from .._graph.links import Links
from .._graph.merge import check_same_attributes
from .._graph.nodes import Nodes
from .._tables.roles import named_pairs
from .._utils.optional import pd
from .._utils.sparse import (
    check_matrix,
    check_sparse_indices,
    is_symmetric,
    refuse_masked,
    shape_of,
)
from .._utils.typing import MatrixLike
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView

# A wider table may be a matrix of words, among which are "from" and "to".
_MAX_EDGE_COLUMNS = 10
_View = TypeVar("_View", bound=RowView)

# A view that keeps less than this share of its nodes' links is probably a mistake.
_FEW_LINKS_SHARE = 0.15


def check_graph(
    X: GraphLike,
    *,
    plain: Literal["attributes", "links"] = "attributes",
    adjacency: MatrixLike | None = None,
    fitted: BaseEstimator | None = None,
) -> RowView:
    """Read an estimator's input as a graph, and change nothing.

    Parameters
    ----------
    X : Graph, Edges, Events or matrix
        The input. A view is returned as it is.
    plain : {"attributes", "links"}, default="attributes"
        What a plain matrix holds: the attributes of isolated nodes, or links. A
        square, symmetric matrix of links has one node set, and any other has two.
    adjacency : {sparse matrix, array-like}, default=None
        The links among the rows of a plain matrix of attributes.
    fitted : estimator, default=None
        A fitted estimator, whose columns a plain matrix must have.

    Returns
    -------
    Graph, Edges or Events
        The checked input.

    Examples
    --------
    >>> from sklearn_linked.base import check_graph
    >>> check_graph([[0, 1], [1, 0]], plain="links")
    Graph(2 nodes, 1 edges, 0 attributes, 0 isolated)
    >>> check_graph([[0, 1], [1, 0]])
    Graph(2 nodes, 0 edges, 2 attributes, 2 isolated)
    """
    if plain not in ("attributes", "links"):
        raise ValueError(f'plain must be "attributes" or "links"; got {plain!r}.')
    X = join_links(X, adjacency)
    if isinstance(X, RowView):
        return X
    if plain == "links":
        _refuse_edge_table(X)
    matrix = check_plain(X, fitted)
    if plain == "attributes":
        n_nodes = matrix.shape[0]
        nodes = Nodes.checked(None, n_nodes)
        return Graph._of(GraphData(nodes, Links.empty(n_nodes), matrix))
    if is_symmetric(matrix):
        return Graph(matrix)
    if matrix.shape[0] == matrix.shape[1]:
        warn(
            "The matrix is square but not symmetric, so its rows and columns are read "
            "as two node sets. Pass Graph(X) or Graph(X, directed=True) for one set, "
            "or Graph.from_biadjacency(X) to confirm two."
        )
    return Graph.from_biadjacency(matrix)


def _refuse_edge_table(X: Any) -> None:
    """Read as a matrix, a table of links would have its ids for weights."""
    columns = list(getattr(X, "columns", ())) if is_frame(X) else []
    if len(columns) > _MAX_EDGE_COLUMNS or not named_pairs(columns):
        return
    # An adjacency matrix may have nodes named u and v.
    if list(getattr(X, "index", ())) != columns:
        raise ValueError(
            f"X has the columns {columns}, so it looks like a table of links, and not "
            "like a matrix. Pass Graph.from_edgelist(X)."
        )


def check_plain(X: MatrixLike, fitted: BaseEstimator | None = None) -> sp.csr_array:
    """Check a plain matrix as scikit-learn does, and return it as our CSR."""
    refuse_masked(X, "input X")
    if sp.issparse(X):
        check_sparse_indices(X, "input X")
    elif is_frame(X) and X.ndim == 2 and X.size:  # type: ignore[union-attr]
        if fitted is not None:
            validate_data(fitted, X, reset=False, skip_check_array=True)
        return numeric_attributes(X)
    formats = ["csr", "csc", "coo"]
    if fitted is None:
        X = check_array(X, accept_sparse=formats, input_name="X")
    else:
        X = validate_data(fitted, X, reset=False, accept_sparse=formats)
    return check_matrix(X, "input X")


def check_columns(view: _View, width: int, names: np.ndarray | None) -> _View:
    """Return a view in the columns seen in `fit`, or refuse it.

    Only a database's graph can be encoded again. Any other must have them already.
    """
    view = view._with_columns(width, names)
    check_same_attributes(width, names, view._data)
    return view


def input_features(X: GraphLike) -> dict[str, Any]:
    """Describe an input's columns, as scikit-learn expects of a fitted estimator.

    Parameters
    ----------
    X : Graph, Edges, Events or matrix
        The input. A graph's columns are its attributes.

    Returns
    -------
    dict
        ``n_features_in_`` and, if the columns have names, ``feature_names_in_``.

    Examples
    --------
    >>> from sklearn_linked.base import input_features
    >>> input_features([[0, 1, 2]])
    {'n_features_in_': 3}
    """
    if not isinstance(X, RowView):
        recorder = BaseEstimator()
        validate_data(recorder, X, skip_check_array=True)
        return vars(recorder)
    features: dict[str, Any] = {"n_features_in_": attribute_count(X._data.attributes)}
    if X._data.attribute_names is not None:
        features["feature_names_in_"] = X._data.attribute_names
    return features


def visible_graph(view: RowView) -> Graph:
    """Return all that fitting may see of a view, and a model may keep.

    Parameters
    ----------
    view : Graph, Edges or Events
        The checked input of `fit`.

    Returns
    -------
    Graph
        The nodes and links in view, with numeric attributes, and without the rest of
        the graph, its `node_data` and its events.

    Examples
    --------
    >>> from sklearn_linked import Graph
    >>> from sklearn_linked.base import visible_graph
    >>> visible_graph(Graph([[0, 1, 1], [1, 0, 1], [1, 1, 0]]).edges[:1])
    Graph(3 nodes, 1 edges, 0 attributes, 1 isolated)
    """
    return Graph._of(data_to_fit(view).for_model())


def data_to_fit(view: RowView) -> GraphData:
    """Return what fitting may see, with a warning if a split cut most links away."""
    graph_data = view._for_fit()
    if not len(graph_data):
        raise ValueError("The graph has no nodes. Fitting needs at least one.")
    if isinstance(view, Graph) and view._rows is not None:
        had = int(view._data.links.degree()[view._rows].sum())
        if graph_data.adjacency.nnz < _FEW_LINKS_SHARE * had:
            warn(
                f"Fitting sees only the {len(graph_data):,} nodes in view, which keep "
                f"{graph_data.adjacency.nnz / had:.0%} of their links. Fit on the "
                "whole graph, which needs no labels, and select the rows afterward. In "
                "a pipeline, wrap that model in sklearn.frozen.FrozenEstimator."
            )
    return graph_data


def join_links(X: GraphLike, adjacency: MatrixLike | None) -> GraphLike:
    """Return `Graph(adjacency, X)`, or `X` as it is without an adjacency."""
    if adjacency is None:
        return X
    if isinstance(X, RowView):
        raise ValueError("X is a graph and has its own links. Leave out `adjacency`.")
    n_rows = shape_of(X)[0]
    if np.shape(adjacency) != (n_rows, n_rows):
        raise ValueError(
            f"X has {n_rows} rows, so the adjacency must be square with as many; got "
            f"shape {np.shape(adjacency)}. If X was split by rows, as cross-validation "
            "does, pass Graph(adjacency, X) as X so that its links are split with it."
        )
    graph = Graph(adjacency, X)
    if not (is_frame(X) and is_frame(adjacency)):
        return graph
    # The graph has the adjacency's order, but results must follow the rows of X.
    rows = aligned_rows(pd.Series(range(n_rows), X.index), None, adjacency.index)
    order = np.argsort(np.asarray(rows))
    return Graph(graph.adjacency[order][:, order], X)


def check_has_rows(X: Sized) -> None:
    """Refuse a view of no rows."""
    if not len(X):
        raise ValueError("X has no rows in view. Select at least one.")

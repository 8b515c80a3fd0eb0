"""Features and predictions by node name."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._base.output import OutputMixin
from .._base.snapshots import snapshots
from .._graph import GraphData
from .._graph.links import Links
from .._graph.merge import merge
from .._graph.nodes import Nodes
from .._graph.overlay import Appended, Overlay
from .._graph.weights import NO_RULES
from .._scoring.later import arrivals, as_view
from .._scoring.nested import flat_steps, through_steps
from .._scoring.queries import Names, refuse_mask
from .._utils.typing import MatrixLike
from .._views import Graph, GraphLike, RowView
from .nesting import kept_graph, last_with_graph, refuse_partial_graph

_PREDICTING_METHODS = "predict", "predict_proba", "decision_function"


def transform(
    model: BaseEstimator,
    nodes: Names,
    graph: GraphLike | None = None,
    *,
    side: int | None = None,
) -> MatrixLike:
    """Compute the features of nodes by name, through a pipeline or a search too.

    The first call works out the features of all known nodes, and later ones look
    them up.

    Parameters
    ----------
    model : fitted estimator
        An estimator, or any nesting of pipelines, searches and frozen estimators.
    nodes : array-like of shape (n_nodes,)
        Node names, known to the model or new in `graph`.
    graph : Graph, Edges or matrix, default=None
        Only what arrived after `fit`. Known nodes' links and attributes come from the
        model, which does not change.
    side : {0, 1}, default=None
        With two node sets, the set that `nodes` are in. By default it is the first,
        or either if the two share no name.

    Returns
    -------
    {ndarray, sparse matrix, DataFrame} of shape (n_nodes, n_features_out)
        What the last step's `transform` gives, in the order of `nodes`.

    Examples
    --------
    >>> from sklearn_linked import Graph, PairedRBM, transform
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(100, random_state=0)
    >>> model = PairedRBM(8, random_state=0).fit(graph[:99])
    >>> transform(model, [3, 99], graph[99:]).shape
    (2, 8)
    """
    return _answer(model, "transform", nodes, graph, side)


def predict(
    model: BaseEstimator,
    nodes: Names,
    graph: GraphLike | None = None,
    *,
    side: int | None = None,
    method: str = "predict",
) -> np.ndarray:
    """Predict for nodes by name, through a pipeline or a search too.

    Parameters
    ----------
    model : fitted estimator
        An estimator, or any nesting of pipelines, searches and frozen estimators.
    nodes : array-like of shape (n_nodes,)
        Node names, known to the model or new in `graph`.
    graph : Graph, Edges or matrix, default=None
        Only what arrived after `fit`. Known nodes' links and attributes come from the
        model, which does not change.
    side : {0, 1}, default=None
        With two node sets, the set that `nodes` are in. By default it is the first,
        or either if the two share no name.
    method : {"predict", "predict_proba", "decision_function"}, default="predict"
        The method of the last step to call.

    Returns
    -------
    ndarray
        What that method gives, in the order of `nodes`.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linked import PairedRBM, predict
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(100, random_state=0)
    >>> model = make_pipeline(PairedRBM(8), KMeans(3)).fit(graph[:99])
    >>> predict(model, [3, 99], graph[99:]).shape
    (2,)
    """
    if method not in _PREDICTING_METHODS:
        raise ValueError(f"method must be one of {_PREDICTING_METHODS}: {method!r}.")
    return _answer(model, method, nodes, graph, side)


def _answer(
    model: BaseEstimator,
    method: str,
    names: Names,
    graph: GraphLike | None,
    side: int | None,
) -> Any:
    steps = snapshots(flat_steps(model))
    if not hasattr(steps[-1], method):
        raise TypeError(
            f"The last step, {type(steps[-1]).__name__}, has no {method}. For the "
            "features before it, ask pipeline[:-1]; for links, use recommend."
        )
    refuse_mask(names, "nodes")
    methods = ["transform"] * (len(steps) - 1) + [method]
    place = last_with_graph(steps)
    if place is None:
        place, values = -1, _nodes_of_given_graph(steps, names, graph, side)
    else:
        if graph is not None:
            graph = as_view(kept_graph(steps[place]), graph)  # type: ignore[arg-type]
            graph = through_steps(steps[:place], graph)
        values = _answer_by_name(steps[place], methods[place], names, graph, side)
    for step, name in zip(steps[place + 1 :], methods[place + 1 :], strict=True):
        values = getattr(step, name)(values)
    return values


def _nodes_of_given_graph(
    steps: list[BaseEstimator], names: Names, graph: GraphLike | None, side: int | None
) -> Graph:
    """Find the nodes in `graph`, for a model that knows none."""
    check_is_fitted(steps[0])
    if not isinstance(graph, RowView):
        raise ValueError(
            "The model knows no node by name: it is an encoder or a meta-estimator, or "
            "was fitted without links. Pass the nodes as graph=."
        )
    for step in steps:
        refuse_partial_graph(step, graph)
    whole = Graph._of(graph._for_transform()[0])
    return whole[whole.positions(names, side=side)]


def _answer_by_name(
    step: Any, method: str, names: Names, graph: RowView | None, side: int | None
) -> Any:
    """Call a method of a step that keeps a graph, on named nodes."""
    graph_data = known = step._known_graph()
    if graph is not None:
        rules = getattr(step, "_rules", NO_RULES)
        later = arrivals(known, graph, rules)
        overlay = Overlay.of(known, later)
        new = None if overlay is None else step._answer_newcomers(method, overlay)
        if overlay is not None and new is not None:
            rows = overlay.nodes.positions(names, side)
            values = Appended(step._known_answers(method), new)[rows]
            return as_output(step, method, values, overlay.nodes.take(rows))
        graph_data = merge(known, later)
    rows = graph_data.nodes.positions(names, side)
    if graph_data is known or not len(rows):
        values = step._known_answers(method)[rows]
    else:
        values = step._answer_rows(method, graph_data, rows)
    return as_output(step, method, values, graph_data.nodes.take(rows))


def as_output(step: Any, method: str, values: Any, nodes: Nodes) -> Any:
    """Put features into the container that the step is set to give."""
    if method != "transform" or not isinstance(step, OutputMixin):
        return values
    named = Graph._of(GraphData(nodes, Links.empty(len(nodes))))
    return step._wrap_output(values, named)

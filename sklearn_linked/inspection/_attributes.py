"""The attributes that mark hidden units and clusters."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._node_models.segmented import with_linked_nodes
from .._rbm import PairedRBM
from .._rbm.inputs import LinkReader
from .._scoring.nested import flat_steps
from .._scoring.ranking import check_k
from ._inputs import check_labels, node_view
from ._moments import cluster_correlations
from ._naming import attribute_keys, list_keys, node_keys, strongest


def hidden_unit_attributes(model: Any, k: int = 10) -> list[dict[Any, float]]:
    """Name the attributes that most excite each hidden unit of a `PairedRBM`.

    Unit j is ``components_[j]``. It is also feature j if the model has
    ``refine=False``; otherwise each feature mixes the units.

    Parameters
    ----------
    model : fitted estimator
        A :class:`~sklearn_linked.PairedRBM`, or a pipeline or search that holds one.
        Of stacked layers the first is used, since it reads the attributes.
    k : int, default=10
        The most attributes to name for a unit.

    Returns
    -------
    list of dict
        For each unit, the attributes with the largest positive weights, and those
        weights. Unnamed attributes go by position. Without attributes the keys are
        the nodes linked to: ``(side, name)`` if two node sets share a name, and
        ``(node, "+")`` or ``(node, "-")`` on a signed graph. A directed graph puts
        "out" or "in" after the node.

    Examples
    --------
    >>> from sklearn_linked import PairedRBM
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.inspection import hidden_unit_attributes
    >>> graph, _ = make_linked_blobs(200, 40, random_state=0)
    >>> units = hidden_unit_attributes(PairedRBM(8, random_state=0).fit(graph), k=3)
    >>> len(units), len(units[0])
    (8, 3)
    """
    check_k(k)
    steps = flat_steps(model)
    rbm = next((step for step in steps if isinstance(step, PairedRBM)), None)
    if rbm is None:
        raise TypeError(
            f"Found no PairedRBM among {[type(step).__name__ for step in steps]}. For "
            "another model, cluster its features and use cluster_attributes."
        )
    check_is_fitted(rbm)
    keys = _visible_keys(rbm)
    return [strongest(keys, weights, k) for weights in rbm.components_]


def _visible_keys(rbm: PairedRBM) -> np.ndarray:
    if rbm._reads_attributes:
        names = getattr(rbm, "feature_names_in_", None)
        return attribute_keys(names, rbm.n_features_in_)
    keys, reader = node_keys(rbm._known_data().nodes), LinkReader(**rbm._reader)
    return list_keys(keys, reader.is_directed, reader.is_signed)


def cluster_attributes(
    graph: Any, labels: Any, k: int = 10, *, direction: str = "auto"
) -> dict[Any, dict[Any, float]]:
    """Name the attributes that set each cluster apart from the other nodes.

    Parameters
    ----------
    graph : Graph or Edges
        The nodes, with numeric attributes. If a pipeline's first step encodes them,
        pass ``pipe[0].transform(graph)``.
    labels : array-like of shape (n_nodes,)
        Each node's cluster or class.
    k : int, default=10
        The most attributes to name for a cluster.
    direction : {"auto", "high", "low", "both"}, default="auto"
        Name the attributes that are high in a cluster, those that are low, or the
        strongest of both. "auto" names the high ones; for a cluster that has none, it
        names the low measurements (columns set on nine nodes in ten).

    Returns
    -------
    dict of dict
        For each label, the attributes that correlate most with being in that cluster,
        and those correlations: up to 1 if high, down to -1 if low. Unnamed attributes
        go by position. Without attributes the keys are the nodes linked to, as
        ``(side, name)`` if two node sets share a name.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Graph
    >>> from sklearn_linked.inspection import cluster_attributes
    >>> words = pd.DataFrame({"oven": [1, 1, 0, 0], "orbit": [0, 0, 1, 1], "the": 1})
    >>> links = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    >>> cluster_attributes(Graph(links, words), ["food", "food", "space", "space"])
    {'food': {'oven': 1.0}, 'space': {'orbit': 1.0}}
    >>> cluster_attributes(Graph(links, words), [0, 0, 1, 1], direction="low")
    {0: {'orbit': -1.0}, 1: {'oven': -1.0}}
    """
    check_k(k)
    if direction not in ("auto", "high", "low", "both"):
        raise ValueError(
            f'direction must be "auto", "high", "low" or "both"; got {direction!r}.'
        )
    view = node_view(graph)
    graph_data = view._for_fit()
    clusters, places = check_labels(labels, len(view), view)
    if len(clusters) < 2:
        raise ValueError(
            "All nodes have one label, so nothing sets them apart. Give two or more."
        )
    try:
        columns = graph_data.features
    except ValueError as error:
        raise ValueError(
            f"{error} Then pass the encoded graph, as in pipe[0].transform(graph)."
        ) from error
    if columns is None:
        linked = with_linked_nodes(graph) or graph_data
        columns, keys = linked.adjacency[: len(view)], node_keys(linked.nodes)
    else:
        keys = attribute_keys(graph_data.attribute_names, columns.shape[1])

    n_set = np.bincount(columns.indices, minlength=columns.shape[1])
    is_measurement = n_set >= 0.9 * len(graph_data)
    marks = {}
    for cluster, found in zip(
        clusters.tolist(), cluster_correlations(columns, places), strict=True
    ):
        strengths = {"low": -found, "both": np.abs(found)}.get(direction, found)
        if direction == "auto" and found.max() <= 0:
            strengths = -found * is_measurement
        marks[cluster] = strongest(keys, found, k, strengths)
    return marks

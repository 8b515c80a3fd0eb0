"""Scoring clusters by their modularity on held-out links."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._scoring.held_out import check_edges, held_out_links, unseen_nodes
from .._scoring.later import data_after_fit
from .._scoring.nested import flat_steps
from .._serving.answers import predict
from .._serving.nesting import fitted_labels, last_with_graph
from .._views import Edges, Graph


def modularity(model: BaseEstimator, held_out: Edges, y: object = None) -> float:
    """Score clusters found from the training links on the held-out links.

    It needs no labels and, unlike the link metrics, can choose `n_clusters`. Links
    count by weight or, if they have several types, alike. Negative ones count against
    the cluster that holds them. With two node sets or directed links, chance is that of
    links from sources to targets. A node labeled -1, as noise, is a cluster of its own.

    Parameters
    ----------
    model : fitted estimator
        A pipeline or search that ends in a clusterer, fitted on the training links.
    held_out : Edges
        Links kept from `fit`, matched to the model's nodes by name. New nodes bring
        their attributes, never these links. Training links among them are left out
        with a warning; if there are no others, it warns and gives a training score.
    y : None
        Ignored.

    Returns
    -------
    float
        The share of held-out weight inside clusters, less the share expected from
        the nodes' held-out degrees alone: at most 1, and about 0 on a random graph.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linked import PairedRBM
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import modularity
    >>> edges = make_linked_blobs(200, random_state=0)[0].edges
    >>> steps = PairedRBM(16, random_state=0), KMeans(4, random_state=0)
    >>> modularity(make_pipeline(*steps).fit(edges[200:]), edges[:200]) > 0.2
    True
    """
    edges, steps = check_edges(held_out), flat_steps(model)
    if not hasattr(steps[-1], "fit_predict") and not hasattr(steps[-1], "predict"):
        raise TypeError(
            f"modularity needs clusters, which {type(steps[-1]).__name__} does not "
            "give. End the pipeline with a clusterer such as KMeans."
        )
    known = _training_data(steps, edges)
    new_nodes = unseen_nodes(known, edges)
    graph_data = known
    if new_nodes is not None:
        graph_data = data_after_fit(replace(known, attributes=None), new_nodes)
    links = held_out_links(graph_data, edges, is_forecast=False)[0]
    labels = fitted_labels(model, len(known))
    if new_nodes is not None or labels is None:
        labels = _predict_clusters(model, graph_data, edges._data, new_nodes)
    return _signed_modularity(
        links, _numbered(labels), not graph_data.relation().is_symmetric
    )


def _training_data(steps: list[Any], edges: Edges) -> GraphData:
    """Return the links a model remembers, or else all that are not held out."""
    if (place := last_with_graph(steps)) is not None:
        return steps[place]._known_graph()
    whole, table = edges._data, edges._data.links.table
    is_held = np.isin(whole.links.keys(table), whole.links.keys(edges._table))
    rest = table.take(~is_held)
    return GraphData(whole.nodes, whole.links.with_table(rest))


def _predict_clusters(
    model: BaseEstimator, training: GraphData, whole: GraphData, new_nodes: Graph | None
) -> np.ndarray:
    """Cluster the nodes of `training`, with the attributes of `whole` if needed."""
    if not hasattr(model, "predict"):
        raise TypeError(
            "The clusterer has no predict method, so it cannot place nodes it never "
            "saw. Fit every step on graph.edges[train], which holds all the nodes, or "
            "use KMeans."
        )
    if last_with_graph(flat_steps(model)) is None:
        return model.predict(Graph._of(replace(whole, links=training.links)))
    parts = [
        predict(model, training.nodes.names[rows], new_nodes, side=side)
        for side, rows in enumerate(training.nodes.sets)
    ]
    return np.concatenate(parts)[np.concatenate(training.nodes.sets).argsort()]


def _numbered(labels: Any) -> np.ndarray:
    labels = np.asarray(labels)
    numbers = np.unique(labels, return_inverse=True)[1]
    return np.where(labels == -1, len(labels) + np.arange(len(labels)), numbers)


def _signed_modularity(links: LinkTable, labels: np.ndarray, is_one_way: bool) -> float:
    excess, size = 0.0, labels.max() + 1
    for sign in (1, -1):
        part = links.take(np.sign(links.weights) == sign)
        if not len(part.weights):
            continue
        weights = np.abs(part.weights, dtype=np.float64)
        first, second = labels[part.sources], labels[part.targets]
        out, into = (np.bincount(ends, weights, size) for ends in (first, second))
        if not is_one_way:
            out = into = (out + into) / 2
        excess += sign * (weights[first == second].sum() - out @ into / weights.sum())
    return float(excess / (np.abs(links.weights, dtype=np.float64).sum() or 1))

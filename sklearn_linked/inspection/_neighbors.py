"""The nodes whose features are most like a given node's."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize

from .._graph.attributes import is_frame
from .._preprocessing.cells import as_texts
from .._scoring.queries import Names, refuse_mask
from .._scoring.ranking import check_k
from .._utils.sparse import row_counts
from .._views import Graph
from ._inputs import Embedding, node_view
from ._naming import strongest


def similar_nodes(
    model: BaseEstimator,
    graph: Any,
    node: Any,
    k: int = 10,
    *,
    side: int | None = None,
    candidates: Names | None = None,
) -> dict[Any, float]:
    """Name the nodes whose features are most like those of one node.

    Unlike :func:`~sklearn_linked.recommend`, it keeps nodes that are already linked
    and gives popular ones no bonus. Each call transforms the whole graph: to ask about
    many nodes, give the features to scikit-learn's ``NearestNeighbors``.

    Parameters
    ----------
    model : fitted estimator
        A :class:`~sklearn_linked.PairedRBM`, :class:`~sklearn_linked.DropoutMFAE` or
        :class:`~sklearn_linked.LinkedClustering`, or a pipeline or search that holds
        one.
    graph : Graph, Edges or Rows
        The nodes to search, seen in `fit` or not. With two node sets, only the set of
        `node` is searched.
    node : name
        The node to match.
    k : int, default=10
        The most nodes to name.
    side : {0, 1}, default=None
        With two node sets, the set that `node` is in. By default it is the first, or
        either if the two share no name.
    candidates : array-like of names, default=None
        The nodes that may be named, from the set of `node`. By default, all.

    Returns
    -------
    dict
        The most similar other nodes, and the cosine of their centered features with
        those of `node`. Only positive cosines are listed. For a table that was
        clustered without links, the similarity falls from 1 with distance. A node
        with neither links nor attributes is similar to no other.

    Examples
    --------
    >>> from sklearn_linked import PairedRBM
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.inspection import similar_nodes
    >>> graph, y = make_linked_blobs(200, 40, random_state=0)
    >>> model = PairedRBM(16, random_state=0).fit(graph)
    >>> [bool(y[other] == y[7]) for other in similar_nodes(model, graph, 7, k=3)]
    [True, True, True]
    """
    check_k(k)
    given, graph = graph, node_view(graph)
    if isinstance(node, list | np.ndarray):
        raise TypeError("node takes one name. Call similar_nodes once for each node.")
    nodes = graph._nodes
    if side is None and len(nodes.sets[0]) == 0:
        side = 1
    position = nodes.positions([node], side)[0]
    peers = next(members for members in nodes.sets if position in members)
    embedding = Embedding.of(model, given)
    features, row = embedding.features[peers], np.searchsorted(peers, position)
    features -= features.mean(axis=0)
    if embedding.is_plain_table:  # in few dimensions, cosines say little
        distances = np.sum((features - features[row]) ** 2, axis=1)
        similarities = np.exp(-distances / (2 * features.var(axis=0).sum() + 1e-30))
    else:
        directions = normalize(features, copy=False)
        similarities = np.minimum(directions @ directions[row], 1)

    is_allowed = ~_is_blank(graph)
    if not is_allowed[position]:
        return {}
    whole_rows = graph._whole_rows()  # a view may repeat the node
    is_allowed[whole_rows == whole_rows[position]] = False
    if candidates is not None:
        refuse_mask(candidates, "candidates")
        own_side = None if nodes.sides is None else int(nodes.sides[position])
        is_candidate = np.zeros(len(nodes), bool)
        is_candidate[nodes.positions(candidates, own_side)] = True
        is_allowed &= is_candidate
    return strongest(nodes.names[peers], similarities * is_allowed[peers], k)


def _is_blank(graph: Graph) -> np.ndarray:
    """Mark the nodes that have neither links nor attributes."""
    whole, rows = graph._for_transform()
    is_blank = row_counts(whole.adjacency) == 0
    if whole.attributes is not None:
        lacks_attributes = _is_empty_row(whole.attributes)
        if whole.is_unlisted is not None:
            lacks_attributes |= whole.is_unlisted
        is_blank &= lacks_attributes
    return is_blank if rows is None else is_blank[rows]


def _is_empty_row(attributes: Any) -> np.ndarray:
    """Mark rows of nothing but gaps; in a matrix, of nothing but zeros."""
    if sp.issparse(attributes) or (
        not is_frame(attributes) and attributes.dtype.kind in "biuf"
    ):
        return row_counts(sp.csr_array(attributes)) == 0
    is_empty = np.ones(len(attributes), bool)
    for cells in np.asarray(attributes, dtype=object).reshape(len(attributes), -1).T:
        rows = np.flatnonzero(is_empty)
        is_empty[rows] = as_texts(cells[rows]) == ""
    return is_empty

"""Metrics that rank every candidate of each node."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._heuristics.scores import popularity_scores
from .._scoring.held_out import HeldOut
from .._scoring.ranking import check_k
from .._utils.optional import import_optional
from .._views import Edges
from ._parameters import link_metric
from ._ranks import Ranks


def _rank(
    model: BaseEstimator,
    held_out: Edges,
    nodes: str,
    include_known: bool,
    link_type: Hashable,
) -> Ranks:
    matched = HeldOut(
        model, held_out, link_type, include_known=include_known, allow_training=False
    )
    rows = matched.nodes(nodes)
    if not len(rows):
        raise ValueError(
            f"No node with a held-out link is {nodes} (has "
            f"{'a' if nodes == 'warm' else 'no'} training link). Use nodes='all'."
        )
    return Ranks(matched, rows)


@link_metric
def precision_at_k(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    k: int = 10,
    nodes: str = "all",
    include_known: bool = False,
    link_type: Hashable = None,
) -> float:
    """Return the share of a node's k best candidates that are held-out links.

    A node's candidates are all nodes but itself and its training links. Tied
    candidates earn what they would on average in a random order. With two node sets or
    directed links, the sources rank the targets.

    Returns
    -------
    float
        The mean over nodes with a held-out link of hits / k.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import precision_at_k
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> precision_at_k(model, edges[:300]) > 0.02
    True
    """
    check_k(k)
    ranks = _rank(model, held_out, nodes, include_known, link_type)
    return float(ranks.precision(k).mean())


@link_metric
def recall_at_k(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    k: int = 10,
    nodes: str = "all",
    include_known: bool = False,
    link_type: Hashable = None,
) -> float:
    """Return the share of a node's held-out links that are among its k best.

    A node's candidates are all nodes but itself and its training links. Tied
    candidates earn what they would on average in a random order. With two node sets or
    directed links, the sources rank the targets.

    Returns
    -------
    float
        The mean over nodes with a held-out link of hits / held-out links.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import recall_at_k
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> recall_at_k(model, edges[:300]) > 0.07
    True
    """
    check_k(k)
    ranks = _rank(model, held_out, nodes, include_known, link_type)
    return float(ranks.recall(k).mean())


@link_metric
def ndcg_at_k(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    k: int = 10,
    nodes: str = "all",
    include_known: bool = False,
    link_type: Hashable = None,
) -> float:
    """Return the normalized discounted cumulative gain of a node's k best.

    A node's candidates are all nodes but itself and its training links. Tied
    candidates earn what they would on average in a random order. With two node sets or
    directed links, the sources rank the targets.

    Returns
    -------
    float
        The mean over nodes with a held-out link. A hit at rank r gains
        1 / log2(1 + r), and the ideal list starts with all the hits that fit.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import ndcg_at_k
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> ndcg_at_k(model, edges[:300]) > 0.04
    True
    """
    check_k(k)
    ranks = _rank(model, held_out, nodes, include_known, link_type)
    return float(ranks.ndcg(k).mean())


@link_metric
def hit_rate_at_k(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    k: int = 10,
    nodes: str = "all",
    include_known: bool = False,
    link_type: Hashable = None,
) -> float:
    """Return the share of nodes with a held-out link among their k best.

    A node's candidates are all nodes but itself and its training links. Tied
    candidates earn what they would on average in a random order. With two node sets or
    directed links, the sources rank the targets.

    Returns
    -------
    float
        The share among the nodes that have a held-out link.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import hit_rate_at_k
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> hit_rate_at_k(model, edges[:300]) > 0.2
    True
    """
    check_k(k)
    ranks = _rank(model, held_out, nodes, include_known, link_type)
    return float(ranks.hit_rate(k).mean())


@link_metric
def mean_reciprocal_rank(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    nodes: str = "all",
    include_known: bool = False,
    link_type: Hashable = None,
) -> float:
    """Return the mean of one over the rank of each node's best held-out link.

    A node's candidates are all nodes but itself and its training links. Tied
    candidates earn what they would on average in a random order. With two node sets or
    directed links, the sources rank the targets.

    Returns
    -------
    float
        The mean over nodes with a held-out link; 1 if one always comes first.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import mean_reciprocal_rank
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> mean_reciprocal_rank(model, edges[:300]) > 0.08
    True
    """
    ranks = _rank(model, held_out, nodes, include_known, link_type)
    return float(ranks.reciprocal_rank().mean())


@link_metric
def ranking_report(
    model: BaseEstimator,
    held_out: Edges,
    k: int = 10,
    *,
    include_known: bool = False,
    link_type: Hashable = None,
) -> Any:
    """Compute every ranking metric in one pass over the candidates.

    Returns
    -------
    pandas.DataFrame
        A row for each metric under its function's name, for "coverage" (the share of
        the candidates that are on some node's list) and for "n_nodes". The columns
        are "all" nodes with a held-out link, the "warm" and the "cold" ones where
        there are any, and "popularity": all nodes, offered the most linked candidates.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import ranking_report
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> report = ranking_report(HeuristicLinkPredictor().fit(edges[300:]), edges[:300])
    >>> report.columns.tolist()
    ['all', 'warm', 'popularity']
    >>> bool(report.loc["recall_at_k", "all"] > report.loc["recall_at_k", "popularity"])
    True
    """
    check_k(k)
    pandas = import_optional("pandas", "ranking_report")
    matched = HeldOut(
        model, held_out, link_type, include_known=include_known, allow_training=False
    )
    rows = matched.nodes()
    popularity = popularity_scores(matched.graph_data.links, matched.relation)
    everyone, is_warm = np.ones(len(rows), bool), np.isin(rows, matched.nodes("warm"))
    groups = {"all": everyone, "warm": is_warm, "cold": ~is_warm}
    columns = _summaries(Ranks(matched, rows, k), k, groups)
    columns |= _summaries(
        Ranks(matched, rows, k, popularity), k, {"popularity": everyone}
    )
    return pandas.DataFrame(columns)


def _summaries(ranks: Ranks, k: int, groups: dict[str, np.ndarray]) -> dict[str, dict]:
    by_node = {
        "precision_at_k": ranks.precision(k),
        "recall_at_k": ranks.recall(k),
        "ndcg_at_k": ranks.ndcg(k),
        "hit_rate_at_k": ranks.hit_rate(k),
        "mean_reciprocal_rank": ranks.reciprocal_rank(),
    }
    columns = {}
    for group, members in groups.items():
        if members.any():
            column = {name: values[members].mean() for name, values in by_node.items()}
            column.update(coverage=ranks.coverage(members), n_nodes=members.sum())
            columns[group] = column
    return columns

"""All the ranking metrics at once, beside what popularity alone achieves."""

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

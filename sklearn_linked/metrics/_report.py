"""All the ranking metrics at once, beside what popularity alone achieves."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._heuristics.scores import popularity_scores
from .._kernels.threads import kernel_threads
from .._scoring.ranking import check_k
from .._utils.optional import import_optional
from .._views import Edges
from ._held_out import Trial
from ._ranks import Ranks, nodes_to_average


def ranking_report(
    model: BaseEstimator,
    held_out: Edges,
    k: int = 10,
    *,
    include_known: bool = False,
    link_type: Hashable = None,
) -> Any:
    """Compute every ranking metric in one pass over the candidates.

    Parameters
    ----------
    model : fitted estimator
        A link predictor, or a pipeline or search that holds one.
    held_out : Edges or Events
        Links kept from `fit`, as for :func:`precision_at_k`.
    k : int, default=10
        The length of each list.
    include_known : bool, default=False
        Whether training links compete too, and count if they are held out again.
    link_type : str, default=None
        The type of link to rank; by default a link of any type counts.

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
    trial = Trial.for_ranking(model, held_out, include_known, link_type)
    matched = trial.held_out
    rows = nodes_to_average(matched)
    ranks = Ranks.of_trial(trial, rows, include_known, n_listed=k)
    with kernel_threads(trial.predictor.n_jobs):
        popularity = popularity_scores(matched.graph_data.links, matched.relation)
        popular_ranks = Ranks.of(popularity, matched, rows, include_known, n_listed=k)

    everyone = np.ones(len(rows), bool)
    is_warm = np.isin(rows, nodes_to_average(matched, "warm"))
    groups = {"all": everyone, "warm": is_warm, "cold": ~is_warm}
    n_candidates = len(matched.relation.targets)
    columns = _summaries(ranks, k, groups, n_candidates)
    columns |= _summaries(popular_ranks, k, {"popularity": everyone}, n_candidates)
    return pandas.DataFrame(columns)


def _summaries(
    ranks: Ranks, k: int, groups: dict[str, np.ndarray], n_candidates: int
) -> dict[str, dict[str, float]]:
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
            listed = ranks.listed[members]
            column["coverage"] = len(np.unique(listed[listed >= 0])) / n_candidates
            columns[group] = {**column, "n_nodes": members.sum()}
    return columns

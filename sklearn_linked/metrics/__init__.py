"""Scores for clusters and for link predictions."""

from ._clustering import clustering_accuracy
from ._modularity import modularity
from ._pairs import link_auc, link_average_precision, sign_auc
from ._ranking import (
    hit_rate_at_k,
    mean_reciprocal_rank,
    ndcg_at_k,
    precision_at_k,
    ranking_report,
    recall_at_k,
)

__all__ = [
    "clustering_accuracy",
    "hit_rate_at_k",
    "link_auc",
    "link_average_precision",
    "mean_reciprocal_rank",
    "modularity",
    "ndcg_at_k",
    "precision_at_k",
    "ranking_report",
    "recall_at_k",
    "sign_auc",
]

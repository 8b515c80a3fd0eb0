"""Explanations by name, the strongest first."""

from ._attributes import cluster_attributes, hidden_unit_attributes
from ._clusters import describe_clusters
from ._links import explain_link
from ._neighbors import similar_nodes
from ._predictions import explain_prediction, feature_importances

__all__ = [
    "cluster_attributes",
    "describe_clusters",
    "explain_link",
    "explain_prediction",
    "feature_importances",
    "hidden_unit_attributes",
    "similar_nodes",
]

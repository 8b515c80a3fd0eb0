"""Scores for clusters."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_consistent_length, column_or_1d

from .._graph.nodes import is_missing


def clustering_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Score clusters by their best one-to-one matching to the classes.

    Parameters
    ----------
    y_true : array-like of shape (n_nodes,)
        The classes. A missing one is an error.
    y_pred : array-like of shape (n_nodes,)
        The clusters. Their number may differ from that of the classes.

    Returns
    -------
    float
        The share of nodes whose cluster is matched to their class.

    Examples
    --------
    >>> from sklearn_linked.metrics import clustering_accuracy
    >>> clustering_accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    classes, clusters = _codes(y_true, "y_true"), _codes(y_pred, "y_pred")
    check_consistent_length(classes, clusters)
    if not len(classes):
        raise ValueError("clustering_accuracy needs at least one label.")
    counts = contingency_matrix(classes, clusters)
    matched = counts[linear_sum_assignment(counts, maximize=True)]
    return float(matched.sum() / len(classes))


def _codes(labels: ArrayLike, name: str) -> np.ndarray:
    """Number the distinct labels, which need not be of one type."""
    # As objects, or NumPy would turn a NaN among texts into the class "nan".
    values = column_or_1d(np.asarray(labels, dtype=object)).tolist()
    n_missing = sum(map(is_missing, values))
    if n_missing:
        raise ValueError(
            f"{name} has {n_missing:,} missing label(s), such as None or NaN. Leave "
            "those nodes out of both y_true and y_pred, or give them a label."
        )
    codes = {label: code for code, label in enumerate(dict.fromkeys(values))}
    return np.array([codes[label] for label in values], dtype=np.intp)

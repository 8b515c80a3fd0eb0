"""Choosing the number of clusters."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

# Past the true number of clusters the silhouette is often flat, so each doubling of
# the number must gain this much.
COST_OF_DOUBLING = 0.06
STEP_BETWEEN_COUNTS = 1.15
_FEW_VALUES = 16
# Itself, its tail and a flag for its gaps.
_COLUMNS_OF_ONE_NUMBER = 3


def score_counts(features: np.ndarray, max_count: int, seed: int) -> dict[int, float]:
    """Score numbers of clusters in growing steps, and then those next to the best."""
    n_distinct = len(np.unique(features.round(4), axis=0))
    if features.shape[1] <= _COLUMNS_OF_ONE_NUMBER and n_distinct > _FEW_VALUES:
        n_distinct //= 4  # or each value of a count would be a perfect cluster
    max_count = min(max_count, n_distinct, len(features) // 2)
    if max_count < 2:
        return {1: 0.0}
    distances = pairwise_distances(features)

    def score(count: int) -> float:
        labels = fit_kmeans(features, count, 3, seed).labels_
        return score_labels(distances, labels, count)

    counts = [2]
    while counts[-1] < max_count:
        counts.append(min(int(counts[-1] * STEP_BETWEEN_COUNTS) + 1, max_count))
    scores = {count: score(count) for count in counts}
    best = int(np.argmax(list(scores.values())))
    low, high = counts[max(best - 1, 0)], counts[min(best + 1, len(counts) - 1)]
    nearby = set(np.linspace(low, high, 20).round().astype(int).tolist())
    scores |= {count: score(count) for count in nearby - scores.keys()}
    return dict(sorted(scores.items()))


def score_labels(distances: np.ndarray, labels: np.ndarray, count: int) -> float:
    """Return the silhouette, less the cost of so many clusters."""
    silhouette = 0.0
    if 1 < len(np.unique(labels)) < len(labels):
        silhouette = silhouette_score(distances, labels, metric="precomputed")
    return float(silhouette - COST_OF_DOUBLING * np.log2(count))


def fit_kmeans(features: np.ndarray, count: int, n_init: int, seed: int) -> KMeans:
    """Return the best of `n_init` runs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of empty clusters
        return KMeans(count, n_init=n_init, random_state=seed).fit(features)

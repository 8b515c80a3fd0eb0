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
_MIN_INERTIA_SHARE = 0.01
_FEW_CLUSTERS = 5
_FEW_VALUES = 16
# Itself, its tail and a flag for its gaps.
_COLUMNS_OF_ONE_NUMBER = 3


def score_counts(
    features: np.ndarray, max_count: int, seed: int, *, adds_elbows: bool
) -> dict[int, float]:
    """Score numbers of clusters in growing steps, and then those next to the best.

    Where no links have drawn the groups together, all silhouettes are low, and their
    cost alone would decide. Such features need `adds_elbows`.
    """
    n_distinct = len(np.unique(features.round(4), axis=0))
    if features.shape[1] <= _COLUMNS_OF_ONE_NUMBER and n_distinct > _FEW_VALUES:
        n_distinct //= 4  # or each value of a count would be a perfect cluster
    max_count = min(max_count, n_distinct, len(features) // 2)
    if max_count < 2:
        return {1: 0.0}
    distances = pairwise_distances(features)
    silhouettes: dict[int, float] = {}
    inertias = {1: features.var(axis=0).sum() * len(features)}

    def scores_with(counts: list[int]) -> dict[int, float]:
        for count in set(counts) - silhouettes.keys():
            kmeans = fit_kmeans(features, count, 3, seed)
            silhouettes[count] = score_labels(distances, kmeans.labels_, count)
            inertias[count] = kmeans.inertia_
        scores = dict(sorted(silhouettes.items()))
        # The largest count has no elbow to compare with.
        if not adds_elbows or max(scores.values()) == scores[max_count]:
            return scores
        return {count: scores[count] + _elbow(inertias, count) for count in scores}

    counts = [2]
    while counts[-1] < max_count:
        counts.append(min(int(counts[-1] * STEP_BETWEEN_COUNTS) + 1, max_count))
    best = int(np.argmax(list(scores_with(counts).values())))
    low, high = counts[max(best - 1, 0)], counts[min(best + 1, len(counts) - 1)]
    return scores_with(np.linspace(low, high, 20).round().astype(int).tolist())


def _elbow(inertias: dict[int, float], count: int) -> float:
    """Return how much faster the inertia falls up to `count` than after, in logs."""
    counts, values = np.transpose(sorted(inertias.items()))
    step = max(1, (STEP_BETWEEN_COUNTS - 1) * count)
    if count + step > counts[-1]:
        return 0.0
    around = np.log([count - step, count, count + step])
    # The floor keeps points that nearly coincide from making an elbow.
    logs = np.log(values + _MIN_INERTIA_SHARE * values[0])
    before, after = np.diff(np.interp(around, np.log(counts), logs)) / np.diff(around)
    # With more clusters, the luck of k-means makes sharper elbows.
    return float(after - before) * min(_FEW_CLUSTERS / count, 1)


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

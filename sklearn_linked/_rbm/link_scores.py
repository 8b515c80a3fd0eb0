"""Scores for links, and for their signs, from the paired RBM's features."""

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from .._blend import BlendState, Validation, fit_blends, refreshed_blends
from .._scoring import FactorScores
from .._utils.sparse import entry_rows, row_counts
from .features import FeatureMap

# Stored models' answers depend on these, so a change needs a migration.
_LINK_COSINE_WEIGHT = 4.0
_LINK_DEGREE_WEIGHT = 0.5
_SIGN_COSINE_WEIGHT = 2.0


def learn_blends(
    feature_map: FeatureMap, half_life: float | None, seed: int
) -> BlendState:
    """Weigh the terms of the link scores, on links set aside from the fitted graph.

    A cosine knows nothing of direction, time or type. Where links have those, it is
    one term of a blend.
    """
    known, rng = feature_map.known, np.random.default_rng(seed)
    assert known is not None
    validation = Validation.of(known, half_life, rng)
    cosines = cosine_scores(feature_map.link_vectors(validation.rest))
    return refreshed_blends(fit_blends(cosines, validation, True, rng), known, rng)


def cosine_scores(
    vectors: np.ndarray, adjacency: sp.csr_array | None = None
) -> FactorScores:
    """Score a pair by the cosine of its unit `vectors`, and by its ends' degrees."""
    scaled = vectors * np.float32(_LINK_COSINE_WEIGHT**0.5)
    if adjacency is None:
        return FactorScores(scaled, scaled)
    popularity = _LINK_DEGREE_WEIGHT * np.log1p(row_counts(adjacency))
    return FactorScores(scaled, scaled, popularity, popularity)


def sign_scores(vectors: np.ndarray, adjacency: sp.csr_array) -> FactorScores:
    """Score a pair by its cosine, and by how often its ends' links are positive."""
    degrees = row_counts(adjacency).astype(float)
    positive = np.bincount(entry_rows(adjacency), adjacency.data > 0, len(degrees))
    overall = (positive.sum() + 1) / (degrees.sum() + 2)
    prior = _prior_links(positive, degrees, overall)
    sign_log_odds = logit((positive + prior * overall) / (degrees + prior))
    sign_log_odds -= logit(overall) / 2
    scaled = vectors * np.float32(_SIGN_COSINE_WEIGHT**0.5)
    return FactorScores(scaled, scaled, sign_log_odds, sign_log_odds)


def _prior_links(positive: np.ndarray, degrees: np.ndarray, overall: float) -> float:
    """Return how many links the overall share is worth against a node's own.

    It is the beta-binomial's moment estimate: many if nodes differ only by chance.
    """
    has_several_links = degrees > 1
    if not has_several_links.any():
        return 1.0
    positive, degrees = positive[has_several_links], degrees[has_several_links]
    excess = (positive - degrees * overall) ** 2 / (overall * (1 - overall)) - degrees
    correlation = np.sum(excess / degrees) / np.sum(degrees - 1)
    return float(1 / np.clip(correlation, 1e-3, 0.5) - 1)

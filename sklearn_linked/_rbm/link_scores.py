"""Scores for links, and for their signs, from the paired RBM's features."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from .._blend import BlendState, Validation, fit_blends, refreshed_blends
from .._graph import GraphData
from .._graph.times import as_duration
from .._scoring import FactorScores
from .._utils.sparse import entry_rows, row_counts
from .._views import Graph
from .features import FeatureMap

# A model stores these, so that a change here leaves its answers alone.
SCORE_WEIGHTS = {"link_cosine": 4.0, "link_degree": 0.5, "sign_cosine": 2.0}


class LinkFit(NamedTuple):
    """What `fit` keeps for link scores.

    A cosine knows nothing of direction, time or type. Where links have those, it is
    one term of a blend. Learning the blend can take longer than the fit and features
    do not need it, so the model stores only the settings for `learn_blends`.
    """

    graph_data: GraphData
    half_life: float | None
    seed: int

    def state(self) -> dict[str, Any]:
        """Return the estimator's fitted attributes."""
        links = self.graph_data.links
        settings = None
        if links.directed or links.type_names or self.half_life is not None:
            settings = {"half_life": self.half_life, "seed": self.seed}
        return {
            "half_life_": as_duration(self.half_life, links.now),
            "_graph": Graph._of(self.graph_data.for_model()),
            "_blends": None,
            "_blend_settings": settings,
            "_score_weights": dict(SCORE_WEIGHTS),
        }


def learn_blends(
    feature_map: FeatureMap, half_life: float | None, seed: int
) -> BlendState:
    """Weigh the terms of the link scores, on links set aside from the fitted graph."""
    known, rng = feature_map.known, np.random.default_rng(seed)
    assert known is not None
    validation = Validation.of(known, half_life, rng)
    cosines = cosine_scores(feature_map.link_vectors(validation.rest), SCORE_WEIGHTS)
    return refreshed_blends(fit_blends(cosines, validation, True, rng), known, rng)


class LinkUpdate(NamedTuple):
    """What `partial_fit` does for link scores: stored terms keep their weights."""

    graph_data: GraphData
    blends: BlendState | None
    seed: int

    def state(self) -> dict[str, Any]:
        """Return the estimator's fitted attributes."""
        blends, kept = self.blends, self.graph_data.for_model()
        if blends is not None:
            blends = refreshed_blends(blends, kept, np.random.default_rng(self.seed))
        return {"_graph": Graph._of(kept), "_blends": blends}


def cosine_scores(vectors: np.ndarray, weights: dict[str, float]) -> FactorScores:
    """Score a pair by the cosine of its unit `vectors` alone."""
    scaled = vectors * np.float32(weights["link_cosine"] ** 0.5)
    return FactorScores(scaled, scaled)


def build_link_scores(
    vectors: np.ndarray, adjacency: sp.csr_array, weights: dict[str, float]
) -> FactorScores:
    """Score a pair by the cosine of its unit `vectors`, and by its ends' degrees."""
    popularity = weights["link_degree"] * np.log1p(row_counts(adjacency))
    scaled = vectors * np.float32(weights["link_cosine"] ** 0.5)
    return FactorScores(scaled, scaled, popularity, popularity)


def build_sign_scores(
    vectors: np.ndarray, adjacency: sp.csr_array, weights: dict[str, float]
) -> FactorScores:
    """Score a pair by its cosine, and by how often its ends' links are positive."""
    degrees = row_counts(adjacency).astype(float)
    positive = np.bincount(entry_rows(adjacency), adjacency.data > 0, len(degrees))
    overall = (positive.sum() + 1) / (degrees.sum() + 2)
    prior = _prior_links(positive, degrees, overall)
    sign_log_odds = logit((positive + prior * overall) / (degrees + prior))
    sign_log_odds -= logit(overall) / 2
    scaled = vectors * np.float32(weights["sign_cosine"] ** 0.5)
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

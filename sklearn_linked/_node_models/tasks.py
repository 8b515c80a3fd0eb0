"""What differs between learning classes and learning numbers.

A learner's *evidence* is how far it moves a node from the base rate: log odds for
classes, one column each, and a single column of differences for numbers.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import Ridge

from .._utils.sklearn import logistic_regression
from .plain_models import PlainModel, raw_outputs

_TREES = {
    "learning_rate": 0.15,
    "max_iter": 100,
    "max_leaf_nodes": 12,
    "max_features": 0.3,
    "max_bins": 63,
    "l2_regularization": 5,
    "early_stopping": True,
    "n_iter_no_change": 5,
}
MIN_PROBABILITY = 1e-7


class Classes(NamedTuple):
    """Targets are codes below `n_outputs`, and each of them occurs."""

    n_outputs: int

    def linear(self, strength: float) -> BaseEstimator:
        """Return a linear model with this L2 penalty."""
        return logistic_regression(strength)

    def trees(self, seed: int) -> BaseEstimator:
        """Return gradient-boosted trees."""
        return HistGradientBoostingClassifier(random_state=seed, **_TREES)

    def as_columns(self, y: np.ndarray) -> np.ndarray:
        """Return the targets one-hot encoded; two classes get a single column."""
        first = 1 if self.n_outputs == 2 else 0
        return (y[:, None] == np.arange(first, self.n_outputs)).astype(np.float32)

    def base_rate(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the log of each class's share."""
        shares = np.bincount(y, weights, self.n_outputs) / weights.sum()
        return np.log(np.maximum(shares, MIN_PROBABILITY))

    def evidence(self, model: PlainModel, X: np.ndarray) -> np.ndarray:
        """Return a model's evidence, which is neutral for a class it never saw."""
        logits, seen = raw_outputs(model, X), model["classes"]
        logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        evidence = np.zeros((len(logs), self.n_outputs))
        evidence[:, seen] = (
            logs.clip(np.log(MIN_PROBABILITY)) - model["base_rate"][seen]
        )
        return evidence - evidence.mean(axis=1, keepdims=True)

    def loss(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """Return the mean log loss."""
        return self.deviance(scores, y, weights)[0] / weights.sum()

    def deviance(
        self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the negative log-likelihood, and its gradient in the scores."""
        log_probabilities = log_softmax(scores, axis=1)
        is_true = y[:, None] == np.arange(self.n_outputs)
        gradient = weights[:, None] * (np.exp(log_probabilities) - is_true)
        return float(-weights @ log_probabilities[is_true]), gradient


class Numbers(NamedTuple):
    """Targets are standardized numbers. The methods are those of `Classes`."""

    n_outputs: int = 1

    def linear(self, strength: float) -> BaseEstimator:
        return Ridge(strength)

    def trees(self, seed: int) -> BaseEstimator:
        return HistGradientBoostingRegressor(random_state=seed, **_TREES)

    def as_columns(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def base_rate(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weights)])

    def evidence(self, model: PlainModel, X: np.ndarray) -> np.ndarray:
        return raw_outputs(model, X) - model["base_rate"]

    def loss(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average((scores[:, 0] - y) ** 2, weights=weights))

    def deviance(
        self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        # Gaussian errors of unknown variance, so that a precise learner can stand out.
        variance = self.loss(scores, y, weights) + 1e-12
        gradient = weights[:, None] * (scores - y[:, None]) / variance
        return weights.sum() / 2 * np.log(variance), gradient


Task = Classes | Numbers

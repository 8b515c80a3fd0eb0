"""Weights for the learners' out-of-fold evidence, by penalized maximum likelihood."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from .tasks import Task

# The strengths of three L2 penalties. The first shrinks the weights toward their mean,
# since few labels cannot rank the learners.
_SPREAD_PENALTY = 30.0
# Training labels are often balanced by design, and a free intercept would carry that
# balance over to other nodes. The penalty is weaker for rare classes, which need one.
_OFFSET_PENALTY = 200.0
# This keeps the weights finite when cross-validation makes no mistake.
_WEIGHT_PENALTY = 0.05


def fit_blend(
    task: Task, evidence: np.ndarray, y: np.ndarray, sample_weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return non-negative weights and an intercept, for scores as in `blended`.

    `evidence` has the shape (n_learners, n_rows, n_outputs).
    """
    n_learners = len(evidence)
    spreads = _spreads(evidence)
    spreads[spreads < 1e-9] = np.inf
    terms = evidence / spreads[:, None, None]
    base_rate = task.base_rate(y, sample_weight)
    offset_penalties = _OFFSET_PENALTY * (task.n_outputs * softmax(base_rate)) ** 2

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = parameters[:n_learners], parameters[n_learners:]
        scores = blended(terms, weights, base_rate + offsets)
        deviance, slopes = task.deviance(scores, y, sample_weight)
        gradient = np.append(np.tensordot(terms, slopes, 2), slopes.sum(axis=0))
        decay = _SPREAD_PENALTY * (weights - weights.mean()) + _WEIGHT_PENALTY * weights
        decay = np.append(decay, offset_penalties * offsets)
        return deviance + decay @ parameters / 2, gradient + decay

    # From equal weights, the search can stall far from one nearly exact learner.
    alone = np.diag(np.where(np.isfinite(spreads), spreads, 0))
    starts = np.vstack([np.full(n_learners, 1 / n_learners), alone])
    starts = np.pad(starts, ((0, 0), (0, task.n_outputs)))
    start = min(starts, key=lambda parameters: objective(parameters)[0])
    bounds = [(0, None)] * n_learners + [(None, None)] * task.n_outputs
    best = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return best[:n_learners] / spreads, base_rate + best[n_learners:]


def blended(
    evidence: np.ndarray, weights: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    """Return the scores: logits for classes, and predictions for numbers."""
    return intercept + np.tensordot(weights, evidence, 1)


def learner_shares(
    names: Iterable[str], evidence: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """Return each learner's share of the blended evidence, by name."""
    sizes = weights * _spreads(evidence)
    shares = sizes / (sizes.sum() or 1)
    return dict(zip(names, shares.tolist(), strict=True))


def _spreads(evidence: np.ndarray) -> np.ndarray:
    """Return the root mean square of each learner's evidence."""
    return np.sqrt(np.mean(evidence**2, axis=(1, 2)))

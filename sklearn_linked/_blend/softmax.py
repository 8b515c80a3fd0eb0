"""Multinomial logistic regression, in which each node chooses among its candidates."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

# A gradient this small, in standard errors of the weights, ends the search.
_TOLERANCE = 0.1
_MAX_STEPS = 40
# Each weight is pulled toward its prior as hard as by a few links.
_PRIOR_STRENGTH = 8.0


class Choices(NamedTuple):
    """A row of candidates for each node.

    `features` has the shape (n_nodes, n_candidates, n_weights). `offsets` are added to
    the logits, and are -inf for padding. `chosen` holds the held-out links' weights.
    """

    features: np.ndarray
    offsets: np.ndarray
    chosen: np.ndarray

    def logits(self, weights: np.ndarray) -> np.ndarray:
        """Return each candidate's logit."""
        flat = self.features.reshape(-1, len(weights)) @ weights.astype(np.float32)
        return flat.reshape(self.offsets.shape) + self.offsets


def fit_softmax(
    parts: Iterable[Choices], prior: np.ndarray, min_first: float = -np.inf
) -> np.ndarray:
    """Maximize the likelihood, with a Gaussian penalty on the distance to `prior`.

    The first weight stays at or above `min_first`.
    """
    parts = [part for part in parts if len(part.chosen)]
    if not parts:
        return prior
    # The terms are highly correlated, so L-BFGS searches in whitened coordinates. The
    # map is triangular, which keeps the bound on the first weight a plain bound.
    hessian = _PRIOR_STRENGTH * np.eye(len(prior))
    hessian += sum(_hessian(part, prior) for part in parts)
    scaling = np.linalg.cholesky(np.linalg.inv(hessian))

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        shift = scaling @ point
        loss, gradient = _PRIOR_STRENGTH / 2 * shift @ shift, _PRIOR_STRENGTH * shift
        for part in parts:  # joining them would double the memory
            part_loss, part_gradient = _loss_and_gradient(part, prior + shift)
            loss += part_loss
            gradient += part_gradient
        return loss, gradient @ scaling

    lowest = (min_first - prior[0]) / scaling[0, 0]
    result = minimize(
        loss_and_gradient,
        np.zeros(len(prior)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(lowest, None)] + [(None, None)] * (len(prior) - 1),
        options={"gtol": _TOLERANCE, "ftol": 1e-7, "maxiter": _MAX_STEPS},
    )
    return prior + scaling @ result.x


def _loss_and_gradient(
    choices: Choices, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return minus the log likelihood, and its gradient."""
    totals, is_chosen = choices.chosen.sum(axis=1, keepdims=True), choices.chosen > 0
    logits = choices.logits(weights)
    logits -= logits.max(axis=1, keepdims=True)
    odds = np.exp(logits)
    sums = odds.sum(axis=1, keepdims=True)
    loss = np.sum(totals * np.log(sums), dtype=float)
    loss -= np.sum(choices.chosen[is_chosen] * logits[is_chosen], dtype=float)
    errors = odds * (totals / sums) - choices.chosen
    return loss, errors.ravel() @ choices.features.reshape(-1, len(weights))


def _hessian(choices: Choices, weights: np.ndarray) -> np.ndarray:
    """Return the curvature of minus the log likelihood."""
    chances = softmax(choices.logits(weights), axis=1)
    expected = chances * choices.chosen.sum(axis=1, keepdims=True)
    centered = choices.features - chances[:, None] @ choices.features
    centered *= np.sqrt(expected)[..., None]
    flat = centered.reshape(-1, len(weights))
    gram = (flat.T @ flat).astype(float)
    # Rounding must not make it indefinite.
    return gram + 1e-5 * np.diag(gram.diagonal())

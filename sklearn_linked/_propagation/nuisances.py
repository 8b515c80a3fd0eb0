"""Finding and removing strong factors that the links do not follow.

Such a factor, like the language of a text, can lie in the very columns that matter, so
no weights for the columns could remove it.
"""

from dataclasses import dataclass, field

import numpy as np

from .._kernels.products import dense_product
from .directions import SIGNIFICANCE, sampled
from .homophily import Slopes
from .steps import Center, Scope, Step, unfitted

# A nuisance has less than this share of the best component's agreement.
_MAX_AGREEMENT_SHARE = 0.4
# A component that surely has this share is a weaker cause of the links.
_GENUINE_SHARE = 0.05
# A nuisance has at least this many times the best component's variance.
_MIN_VARIANCE_RATIO = 1.2
# Links to a few items understate the errors, so the best slope must also exceed this,
# and what this many nodes could cause.
_MIN_BEST_SLOPE, _CHANCE_NODES = 0.02, 8


def count_nuisances(components: np.ndarray, found: Slopes, n_sets: int) -> int:
    """Count the leading components that agree far less than a later one."""
    # Two node sets have different attributes, so only two steps compare.
    slopes, errors = np.abs(found.slopes[n_sets - 1 :]), found.errors[n_sets - 1 :]

    def at_least(n_errors: int) -> np.ndarray:
        return np.max(slopes - n_errors * errors, axis=0)

    chance = max(_MIN_BEST_SLOPE, _CHANCE_NODES / len(components))
    if not np.any(slopes > np.maximum((SIGNIFICANCE + 1) * errors, chance)):
        return 0
    best, agreement = at_least(2).argmax(), at_least(2).max()
    variances = sampled(components).var(axis=0, dtype=float)
    is_nuisance = at_least(1) < _MAX_AGREEMENT_SHARE * agreement
    is_nuisance &= at_least(SIGNIFICANCE) < _GENUINE_SHARE * agreement
    is_nuisance &= variances > _MIN_VARIANCE_RATIO * variances[best]
    return int(np.argmin(is_nuisance))


@dataclass
class Deflation(Step):
    """Removes the directions along which rows vary with the nuisances.

    `loadings` map the visible units to those, and are dropped once the step is fitted.
    """

    loadings: np.ndarray
    directions: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Find the directions. After training, they need not be the leading ones."""
        scores = scope.units.product(scope.visible, scope.rows, self.loadings)
        center = Center(by_set=True)
        center.fit(scores, scope, rng)
        covariances = values.T @ center.apply(scores, scope)
        self.directions = np.ascontiguousarray(np.linalg.qr(covariances)[0])
        self.loadings = unfitted()

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Remove them in place."""
        values -= dense_product(values, self.directions) @ self.directions.T
        return values

"""The step that joins the links' own vectors to attributes that say too little."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product
from .._utils.sparse import row_counts
from .._utils.unit_rows import center_and_scale
from .directions import principal_directions, sampled
from .link_vectors import ridge_coefficients
from .operator import neighbor_mean
from .steps import Scope, Step, unfitted
from .units import in_units, weight_units, winsorized


@dataclass
class LinkEmbedding(Step):
    """Joins to each unit row the mean of its neighbors' `vectors`, at a `share`.

    `vectors` has a row for each fitted node. The mean is noisy, so what the row
    predicts of it, by ridge `regression`, is added at `prediction_weight`. The joined
    row is brought back to the input's width along its principal `directions`. Unless
    `scores_links`, link scores skip this step. If there are `units`, a link's weight
    is read in that of its neighbor, so that prices do not matter.
    """

    are_amounts = True

    share: float
    vectors: np.ndarray
    scores_links: bool = True
    prediction_weight: float = 0.0
    directions: np.ndarray = field(default_factory=unfitted)
    regression: np.ndarray = field(default_factory=unfitted)
    units: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the regression and the directions, on a sample of the nodes."""
        inputs, means = sampled(values), sampled(self._neighbor_means(scope))
        if self.prediction_weight:
            self.regression = self.prediction_weight * ridge_coefficients(inputs, means)
        joined = self._joined(inputs, means)
        self.directions = principal_directions(joined, values.shape[1])

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows of unit length."""
        joined = self._joined(values, self._neighbor_means(scope))
        return center_and_scale(dense_product(joined, self.directions), 0)

    def _vector_rows(self, scope: Scope) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's row of `vectors`, or else 0, and whether it has one."""
        fitted_rows = scope.fitted_rows()
        is_fitted = (fitted_rows >= 0) & (fitted_rows < len(self.vectors))
        return np.where(is_fitted, fitted_rows, 0), is_fitted

    def _neighbor_means(self, scope: Scope) -> np.ndarray:
        fitted_rows, is_fitted = self._vector_rows(scope)
        vectors = self.vectors[fitted_rows]
        vectors[~is_fitted] = 0
        pairs = scope.pairs
        if self.units.size:
            pairs = in_units(pairs, self.units[fitted_rows] * is_fitted)
        return center_and_scale(neighbor_mean(vectors, pairs), 0)

    def _joined(self, values: np.ndarray, means: np.ndarray) -> np.ndarray:
        if self.prediction_weight:
            means = center_and_scale(means + dense_product(values, self.regression), 0)
        shares = np.float32(self.share) * means.any(axis=1, keepdims=True)
        return np.hstack([np.sqrt(1 - shares) * values, np.sqrt(shares) * means])

    def grown(self, pairs: sp.csr_array, sides: np.ndarray | None) -> Self:
        """Return this step with a vector for each new node: its neighbors' mean."""
        n_fitted, units = len(self.vectors), self.units
        to_fitted = pairs[n_fitted:][:, :n_fitted]
        if units.size:  # a new item's first price may be no guide to its later ones
            units = weight_units(winsorized(pairs), sides, self.are_amounts)
            to_fitted = in_units(to_fitted, units[:n_fitted])
        means = center_and_scale(neighbor_mean(self.vectors, to_fitted), 0)
        return replace(self, vectors=np.vstack([self.vectors, means]), units=units)

    def among(
        self, rows: np.ndarray, pairs: sp.csr_array, sides: np.ndarray | None
    ) -> Self:
        """Return this step with only these nodes, which have these `pairs` left."""
        is_linked, units = row_counts(pairs) > 0, self.units
        if units.size:  # the old ones would give the removed weights away
            had_unit = units[rows] > 0
            units = weight_units(winsorized(pairs), sides, self.are_amounts) * had_unit
        vectors = self.vectors[rows] * is_linked[:, None]
        return replace(self, vectors=vectors, units=units)

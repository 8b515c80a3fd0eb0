"""An embedding of the links alone, for when attributes say too little."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._graph.split import split_links
from .._kernels.products import row_product
from .._utils.unit_rows import center_and_scale
from .directions import principal_directions, whitening
from .operator import neighbor_mean, neighbor_sum, normalized, smooth
from .steps import Scope, Step, unfitted

_WIDTH = 32
_ITERATIONS = 16
_FINAL_ITERATIONS = 6
# Plain power iterations would end in the one strongest direction.
_WHITENING_POWER = 0.1
_HELD_SHARE = 0.1
_MAX_HELD = 20_000
# Agreement must stand this many standard errors above none.
SIGNIFICANCE = 3


class HeldOutEmbedding(NamedTuple):
    """Vectors learned from the links in `rest`, to be judged on the `held` ones."""

    vectors: np.ndarray
    rest: sp.csr_array
    held: LinkTable

    @classmethod
    def of(cls, pairs: sp.csr_array, rng: np.random.Generator) -> "HeldOutEmbedding":
        """Set some pairs aside, and spread noise over the others until it settles."""
        split = next(split_links(Links.of(pairs), _HELD_SHARE, rng, most=_MAX_HELD))
        rest = split.rest.matrix()
        noise = rng.standard_normal((pairs.shape[0], _WIDTH), np.float32)
        return cls(_power_iterations(noise, rest, _ITERATIONS), rest, split.held)

    def is_significant(self) -> bool:
        """Tell whether the ends of held-out links are closer than chance allows."""
        linked, unlinked = self._cosines(self.vectors)
        gains = (linked - unlinked) * np.abs(self.held.weights).astype(float)
        return bool(gains.sum() > SIGNIFICANCE * np.linalg.norm(gains))

    def share_beside(self, values: np.ndarray, hop_weights: list[float]) -> float:
        """Return the weight, from 0 to 1, that the vectors earn beside `values`.

        It is Fisher's discriminant between held-out links and random pairs, on two
        cosines: that of the vectors, and that of the smoothed `values`.
        """
        smoothed = smooth(values, self.rest, hop_weights)
        center_and_scale(smoothed, smoothed.mean(axis=0))
        cosines = [np.hstack(self._cosines(rows)) for rows in (self.vectors, smoothed)]
        design = np.column_stack(cosines).astype(float)
        magnitudes = np.tile(np.abs(self.held.weights).astype(float), 2)
        design -= np.average(design, axis=0, weights=magnitudes)
        is_link = np.repeat([1.0, -1.0], self.held.n_rows)
        roots = np.sqrt(magnitudes / magnitudes.mean())
        weights = nnls(design * roots[:, None], is_link * roots)[0]
        return float(weights[0] / weights.sum()) if weights.any() else 0.0

    def completed(self, pairs: sp.csr_array) -> np.ndarray:
        """Return the vectors after a few more iterations over all the pairs."""
        return _power_iterations(self.vectors, pairs, _FINAL_ITERATIONS)

    def _cosines(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cosines across held-out links, and with their ends shuffled."""
        sources, targets = self.held.sources, self.held.targets
        shuffled = np.random.default_rng(0).permutation(targets)
        signed = rows[sources] * np.sign(self.held.weights)[:, None]
        linked = np.einsum("ij,ij->i", signed, rows[targets])
        return linked, np.einsum("ij,ij->i", signed, rows[shuffled])


def _power_iterations(
    vectors: np.ndarray, pairs: sp.csr_array, count: int
) -> np.ndarray:
    """Average over neighbors repeatedly. Unit rows keep small cliques from winning."""
    hop = normalized(pairs)
    is_linked = np.diff(pairs.indptr) > 0
    shares = (is_linked / max(is_linked.sum(), 1)).astype(np.float32)
    for _ in range(count):
        vectors = row_product(vectors, whitening(vectors, _WHITENING_POWER))
        # Keeping a part of each row stops two node sets from swapping theirs.
        vectors = neighbor_sum(vectors, hop, add_to=vectors / 4)
        center_and_scale(vectors, shares @ vectors)
        vectors[~is_linked] = 0
    return vectors


@dataclass
class LinkEmbedding(Step):
    """Joins to each unit row the mean of its neighbors' `vectors`, at a `share`.

    `vectors` has a row for each fitted node. The joined row is brought back to the
    input's width along its principal `directions`. Unless `scores_links`, link scores
    skip this step.
    """

    share: float
    vectors: np.ndarray
    scores_links: bool = True
    directions: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the directions."""
        joined = self._joined(values, scope)
        self.directions = principal_directions(joined, values.shape[1])

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows of unit length."""
        joined = self._joined(values, scope)
        return center_and_scale(row_product(joined, self.directions), 0)

    def _joined(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        fitted_rows = scope.fitted_rows()
        is_fitted = (fitted_rows >= 0) & (fitted_rows < len(self.vectors))
        vectors = self.vectors[np.where(is_fitted, fitted_rows, 0)]
        vectors[~is_fitted] = 0
        means = center_and_scale(neighbor_mean(vectors, scope.pairs), 0)
        # A node without fitted neighbors has only its attributes to go by.
        shares = np.float32(self.share) * means.any(axis=1, keepdims=True)
        return np.hstack([np.sqrt(1 - shares) * values, np.sqrt(shares) * means])

    def grown(self, pairs: sp.csr_array) -> "LinkEmbedding":
        """Return this step with a vector for each new node: its neighbors' mean."""
        n_fitted = len(self.vectors)
        means = neighbor_mean(self.vectors, pairs[n_fitted:][:, :n_fitted])
        return replace(
            self, vectors=np.vstack([self.vectors, center_and_scale(means, 0)])
        )

"""Effects and factors of the known targets of links, such as ratings of films."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._kernels.jit import Double, DoubleVector, Indices, Matrix, OutMatrix, kernel
from .history import History

RANK = 12
N_SWEEPS = 6
# Ridge penalties, for targets of variance 1.
EFFECT_PENALTY = 4.0
FACTOR_PENALTY = 12.0
TASTE_PENALTY = 6.0
OUTPUTS = (
    "first effect",
    "second effect",
    "effects",
    "factors",
    "first taste",
    "second taste",
)
Pair = tuple[np.ndarray, np.ndarray]


def embed(links: sp.csr_array, n_dimensions: int, seed: int) -> np.ndarray:
    """Return a unit vector a row of a 0/1 matrix; alike where rows share columns."""
    scales = [np.maximum(links.sum(axis=axis), 1) ** -0.5 for axis in (1, 0)]
    scaled = sp.diags_array(scales[0]) @ links @ sp.diags_array(scales[1])
    rank = min(n_dimensions + 1, *links.shape)
    vectors, strengths, _ = randomized_svd(scaled, rank, n_iter=4, random_state=seed)
    # The first direction only tells the degree.
    return normalize(vectors * strengths)[:, 1:].astype(np.float32)


class Factorization(NamedTuple):
    """Each part holds one array an end, whose last row is zero and serves strangers.

    `positions` embeds an end by whom it is linked to, whatever the targets. `tastes`
    regresses its targets on the positions of its partners.
    """

    mean: float
    scale: float
    effects: list[np.ndarray]
    factors: list[np.ndarray]
    positions: list[np.ndarray]
    tastes: list[np.ndarray]

    @staticmethod
    def embed_ends(ends: Pair, sizes: list[int]) -> list[np.ndarray]:
        """Return `positions`."""
        shape = sizes[0] + 1, sizes[1] + 1
        links = sp.csr_array((np.ones(len(ends[0])), ends), shape).sign()
        return [embed(matrix, 2 * RANK, 0) for matrix in (links, links.T)]

    @classmethod
    def fit(
        cls, ends: Pair, y: np.ndarray, positions: list[np.ndarray]
    ) -> "Factorization":
        """Fit by alternating least squares."""
        mean, scale = (y.mean(), y.std() or 1.0) if len(y) else (0.0, 1.0)
        y = (y - mean) / scale
        sizes = list(map(len, positions))
        effects = [np.zeros(size) for size in sizes]
        for side in [0, 1] * N_SWEEPS:
            rest = y - effects[1 - side][ends[1 - side]]
            counts = np.bincount(ends[side], minlength=sizes[side])
            totals = np.bincount(ends[side], rest, sizes[side])
            effects[side] = totals / (counts + EFFECT_PENALTY)
        residuals = y - effects[0][ends[0]] - effects[1][ends[1]]
        indices = [History.of(ends[s], np.zeros(len(y)), sizes[s]) for s in (0, 1)]

        def regress(side: int, inputs: np.ndarray, penalty: float) -> np.ndarray:
            order, indptr, _ = indices[side]
            partners = ends[1 - side][order].astype(np.int32)
            weights = np.zeros((sizes[side], inputs.shape[1]), np.float32)
            inputs = np.ascontiguousarray(inputs)
            _ridge_by_group(
                indptr, partners, residuals[order], inputs, penalty, weights
            )
            return weights

        tastes = [regress(s, positions[1 - s], TASTE_PENALTY) for s in (0, 1)]
        factors = [part[:, :RANK] for part in positions]
        rank = min(part.shape[1] for part in factors)
        factors = [part[:, :rank] for part in factors]
        for side in [0, 1] * N_SWEEPS:
            factors[side] = regress(side, factors[1 - side], FACTOR_PENALTY)
        return cls(mean, scale, effects, factors, positions, tastes)

    def predict(self, ends: Pair) -> np.ndarray:
        """Return the `OUTPUTS` of links, one column each, in the targets' unit."""
        first, second = ends
        effects = self.effects[0][first], self.effects[1][second]
        products = [
            (self.factors[0][first] * self.factors[1][second]).sum(axis=1),
            (self.tastes[0][first] * self.positions[1][second]).sum(axis=1),
            (self.positions[0][first] * self.tastes[1][second]).sum(axis=1),
        ]
        totals = [sum(effects) + product for product in (0, *products)]
        return self.mean + self.scale * np.column_stack([*effects, *totals])


@kernel
def _ridge_by_group(
    indptr: Indices,
    partners: Indices,
    targets: DoubleVector,
    inputs: Matrix,
    penalty: Double,
    out: OutMatrix,
) -> None:
    width = inputs.shape[1]
    for group in range(len(indptr) - 1):
        if indptr[group] == indptr[group + 1] or not width:
            continue
        rows = inputs[partners[indptr[group] : indptr[group + 1]]].astype(np.float64)
        gram = rows.T @ rows
        for column in range(width):
            gram[column, column] += penalty
        moments = rows.T @ targets[indptr[group] : indptr[group + 1]]
        solution = np.linalg.solve(gram, moments)
        for column in range(width):
            out[group, column] = solution[column]

"""Effects and factors of the known targets of links, such as ratings of films."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._utils.arrays import sorted_unique
from .._utils.chunks import chunks

RANK = 12
N_SWEEPS = 6
# Ridge penalties, for targets of variance 1.
EFFECT_PENALTY = 4.0
# The larger one suits noisy targets, but is too strong for a few clean ratings.
FACTOR_PENALTIES = 12.0, 4.0
TASTE_PENALTY = 6.0
HELD_SHARE = 0.15
ROWS_PER_SOLVE = 20_000
# The outputs' names, in which {0} and {1} stand for the two foreign keys.
OUTPUTS = "{0}.effect", "{1}.effect", "effects", "factors", "{0}.taste", "{1}.taste"
Pair = tuple[np.ndarray, np.ndarray]


def embed(links: sp.csr_array, n_dimensions: int, seed: int) -> np.ndarray:
    """Return a spectral embedding of the rows of a 0/1 matrix."""
    scales = [np.maximum(links.sum(axis=axis), 1) ** -0.5 for axis in (1, 0)]
    scaled = sp.diags_array(scales[0]) @ links @ sp.diags_array(scales[1])
    rank = min(n_dimensions + 1, *links.shape)
    vectors, strengths, _ = randomized_svd(scaled, rank, n_iter=4, random_state=seed)
    # The first direction only reflects the degree.
    return normalize(vectors * strengths)[:, 1:].astype(np.float32)


class Factorization(NamedTuple):
    """A biased matrix factorization of the targets of links.

    Each list has an array for each end of the links, whose last row is zero and serves
    unknown ids. `positions` embeds each node by its links, ignoring the targets.
    `tastes` regresses the targets of a node's links on the positions of its neighbors.
    """

    mean: float
    scale: float
    effects: list[np.ndarray]
    factors: list[np.ndarray]
    positions: list[np.ndarray]
    tastes: list[np.ndarray]

    @staticmethod
    def embed_ends(ends: Pair, sizes: list[int]) -> list[np.ndarray]:
        """Return the `positions` of the nodes at both ends of the links."""
        links = sp.csr_array((np.ones(len(ends[0])), ends), tuple(sizes)).sign()
        return [embed(matrix, 2 * RANK, 0) for matrix in (links, links.T)]

    @classmethod
    def fit(
        cls, ends: Pair, y: np.ndarray, positions: list[np.ndarray], penalty: float
    ) -> "Factorization":
        """Fit by alternating least squares, with this `penalty` on the factors."""
        mean, scale = (y.mean(), y.std() or 1.0) if len(y) else (0.0, 1.0)
        y = (y - mean) / scale
        sizes = list(map(len, positions))
        effects = [np.zeros(size) for size in sizes]
        for side in [0, 1] * N_SWEEPS:
            rest = y - effects[1 - side][ends[1 - side]]
            counts = np.bincount(ends[side], minlength=sizes[side])
            sums = np.bincount(ends[side], rest, sizes[side])
            effects[side] = sums / (counts + EFFECT_PENALTY)
        residuals = y - effects[0][ends[0]] - effects[1][ends[1]]
        links = sp.csr_array((np.ones(len(y), np.float32), ends), tuple(sizes))
        totals = sp.csr_array((residuals, ends), tuple(sizes))
        by_end = [(links, totals), (links.T.tocsr(), totals.T.tocsr())]
        tastes = [_ridge(*by_end[s], positions[1 - s], TASTE_PENALTY) for s in (0, 1)]
        rank = min(RANK, *(part.shape[1] for part in positions))
        factors = [part[:, :rank] for part in positions]
        for side in [0, 1] * N_SWEEPS:
            factors[side] = _ridge(*by_end[side], factors[1 - side], penalty)
        return cls(mean, scale, effects, factors, positions, tastes)

    def predict(self, ends: Pair) -> dict[str, np.ndarray]:
        """Return the `OUTPUTS` of links, in the targets' unit."""
        first, second = ends
        effects = self.effects[0][first], self.effects[1][second]
        products = [
            (self.factors[0][first] * self.factors[1][second]).sum(axis=1),
            (self.tastes[0][first] * self.positions[1][second]).sum(axis=1),
            (self.positions[0][first] * self.tastes[1][second]).sum(axis=1),
        ]
        totals = [sum(effects) + product for product in (0, *products)]
        outputs = self.mean + self.scale * np.array([*effects, *totals])
        return dict(zip(OUTPUTS, outputs, strict=True))


def best_penalty(ends: Pair, y: np.ndarray, positions: list[np.ndarray]) -> float:
    """Return the factors' penalty that best predicts a held-out part of the links."""
    is_held = np.random.default_rng(0).random(len(y)) < HELD_SHARE
    seen, held = ((ends[0][rows], ends[1][rows]) for rows in (~is_held, is_held))

    def error(penalty: float) -> float:
        model = Factorization.fit(seen, y[~is_held], positions, penalty)
        return np.sum((model.predict(held)["factors"] - y[is_held]) ** 2)

    return min(FACTOR_PENALTIES, key=error)


def _ridge(
    links: sp.csr_array, totals: sp.csr_array, inputs: np.ndarray, penalty: float
) -> np.ndarray:
    """Regress each row's targets on its partners' inputs."""
    weights = (totals @ inputs).astype(np.float32)
    if not weights.size:
        return weights
    ridge = penalty * np.eye(inputs.shape[1], dtype=np.float32)
    for rows in chunks(len(weights), ROWS_PER_SOLVE):
        block = links[rows]
        # A row's Gram matrix is the sum of its partners' outer products.
        partners = sorted_unique(block.indices)
        block, used = block[:, partners], inputs[partners]
        grams = np.array([block @ (used * column[:, None]) for column in used.T])
        grams = grams.swapaxes(0, 1) + ridge
        weights[rows] = np.linalg.solve(grams, weights[rows, :, None])[:, :, 0]
    return weights

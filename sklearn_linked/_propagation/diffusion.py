"""The step that draws clusters together.

A diffusion map over a few landmarks keeps what dense regions share, and drops what sets
single nodes apart.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances_argmin

from .._kernels.products import row_product
from .._utils.unit_rows import center_and_scale
from .step import Scope, Step, unfitted

_LANDMARKS = 256
_LANDMARK_ROUNDS = 3
_SAMPLE = 10_000
_ROWS_PER_CALL = 4096
# A mean of fewer nodes than this gives each of them away.
_MIN_ANONYMOUS_NODES = 5


@dataclass
class DiffusionMap(Step):
    """Maps rows of unit length to `width` diffusion coordinates, at unit length."""

    scores_links = False

    width: int
    temperature: float = 0.2
    time: float = 0.5
    landmarks: np.ndarray = field(default_factory=unfitted)
    coordinates: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Place the landmarks, and give them coordinates."""
        points = values[rng.permutation(len(values))[:_SAMPLE]]
        self.landmarks = _place_landmarks(points)
        shares = _memberships(points @ self.landmarks, self.temperature)
        self.coordinates = _diffusion_map(shares, self.width, self.time)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows: the mean coordinates of the landmarks near each."""
        mapped = np.empty((len(values), self.width), np.float32)
        for start in range(0, len(values), _ROWS_PER_CALL):
            rows = slice(start, start + _ROWS_PER_CALL)
            cosines = row_product(values[rows], self.landmarks)
            shares = _memberships(cosines, self.temperature)
            mapped[rows] = row_product(shares, self.coordinates)
        return center_and_scale(mapped, 0)

    def keeping(self, values: np.ndarray, kept_rows: np.ndarray) -> "DiffusionMap":
        """Return this map without any landmark that stands for the other rows.

        A landmark that loses one of its few nodes moves to the mean of those left, and
        goes if there are none.
        """
        landmarks = self.landmarks.T.copy()
        nearest = pairwise_distances_argmin(values, landmarks)
        n_before = np.bincount(nearest, minlength=len(landmarks))
        n_left = np.bincount(nearest[kept_rows], minlength=len(landmarks))
        is_exposed = (n_left < n_before) & (n_left < _MIN_ANONYMOUS_NODES)
        if not is_exposed.any():
            return self
        sums = _sums_by_label(values[kept_rows], nearest[kept_rows], len(landmarks))
        landmarks[is_exposed] = center_and_scale(sums[is_exposed], 0)
        # A landmark without nodes may be the copy of one that has just lost its own.
        stays = n_left > 0
        return replace(
            self,
            landmarks=np.ascontiguousarray(landmarks[stays].T),
            coordinates=self.coordinates[stays],
        )


def _sums_by_label(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    parts = np.ones(len(points), np.float32), labels, np.arange(len(points) + 1)
    return sp.csc_array(parts, shape=(count, len(points))) @ points


def _place_landmarks(points: np.ndarray) -> np.ndarray:
    """Run a few rounds of spherical k-means from the first of the shuffled points."""
    count = min(_LANDMARKS, len(points))
    landmarks = points[:count]
    for _ in range(_LANDMARK_ROUNDS):
        nearest = (points @ landmarks.T).argmax(axis=1)
        sums = _sums_by_label(points, nearest, count)
        landmarks = center_and_scale(sums + 1e-3 * landmarks, 0)
    return np.ascontiguousarray(landmarks.T)


def _memberships(cosines: np.ndarray, temperature: float) -> np.ndarray:
    cosines /= temperature
    shares = np.exp(cosines, out=cosines)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _diffusion_map(shares: np.ndarray, width: int, time: float) -> np.ndarray:
    """Return each landmark's coordinates in the walk from landmark to node and back."""
    affinity = (shares.T @ shares).astype(float)
    scale = affinity.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(affinity * scale * scale[:, None])
    # The first eigenvector is constant, and eigenvalues at rounding level are noise.
    values, vectors = values[-2::-1][:width], vectors[:, -2::-1][:, :width]
    weights = np.where(values > 1e-6, values, 0) ** time
    coordinates = np.zeros((len(affinity), width), np.float32)
    coordinates[:, : len(values)] = vectors * scale[:, None] * weights
    return coordinates

"""The steps that keep the directions that matter, and draw clusters together."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances_argmin

from .._kernels.optimizer import DenseOptimizer
from .._kernels.products import dense_product, gram_matrix
from .._utils.chunks import chunks
from .._utils.sparse import row_counts
from .._utils.unit_rows import center_and_scale, row_lengths
from .directions import SAMPLE_ROWS, principal_directions, sampled
from .operator import walk
from .steps import Scope, Step, unfitted

# The linked directions learn from this many batches of walks.
_CONTRAST_STEPS = 150
_CONTRAST_BATCH = 256
# A walk is contrasted with this many. At this temperature, more would only cost time.
_CONTRAST_GROUP = 32
_CONTRAST_RATE = 0.008
_CONTRAST_TEMPERATURE = 0.5
# Fewer linked nodes would be overfitted, so the rate falls with their square.
_NODES_AT_FULL_RATE = 2500

_LANDMARKS = 256
_LANDMARK_ROUNDS = 3
_DIFFUSION_TIME = 0.6
# Between these ratios of the rows' median length to their root mean square, the lift
# fades out.
_MEDIAN_SHARES, _MAX_LIFT = (0.6, 0.88), 2
_ROWS_PER_CALL = 1024
# A mean of fewer nodes than this gives each of them away.
_MIN_ANONYMOUS_NODES = 5


@dataclass
class Projection(Step):
    """Projects centered rows in two ways, and joins the results at unit length.

    One is on their principal directions. The other is on the directions that best tell
    nodes up to `longest_walk` steps apart from random ones, and is left out at 0.
    Their learning rate follows `confidence`, or weak links would be memorized.
    """

    n_directions: int
    longest_walk: int
    confidence: float = 1.0
    principal_weight: float = 0.75
    projections: list[np.ndarray] = field(default_factory=list)
    center: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the directions, and the center."""
        self.projections = [principal_directions(values, self.n_directions)]
        if self.longest_walk:
            self.projections.append(self._linked_directions(values, scope, rng))
        scope.unsmoothed = None
        self.center = self._joined(sampled(values)).mean(axis=0)

    def _linked_directions(
        self, smoothed: np.ndarray, scope: Scope, rng: np.random.Generator
    ) -> np.ndarray:
        """Learn directions in which a node is like the surroundings of one near it."""
        # Two smoothed neighbors would agree in every direction.
        unsmoothed = smoothed if scope.unsmoothed is None else scope.unsmoothed
        linked = np.flatnonzero(row_counts(scope.pairs))
        starts = ends = rng.choice(linked, _CONTRAST_STEPS * _CONTRAST_BATCH)
        signs = np.ones(len(starts), np.float32)
        lengths = rng.integers(self.longest_walk, size=len(starts))
        for step in range(self.longest_walk):
            reached, weights = walk(scope.pairs, ends, rng)
            ends = np.where(step <= lengths, reached, ends)
            signs *= np.where(step <= lengths, np.sign(weights), 1)

        size_factor = min(len(linked) / _NODES_AT_FULL_RATE, 1) ** 2
        rate = _CONTRAST_RATE * size_factor * self.confidence
        optimizer = DenseOptimizer(self.projections[0].copy())
        inputs = np.empty((2, _CONTRAST_BATCH, smoothed.shape[1]), np.float32)
        groups = inputs.reshape(2, -1, _CONTRAST_GROUP, smoothed.shape[1])
        for batch in chunks(len(starts), _CONTRAST_BATCH):
            np.take(unsmoothed, starts[batch], axis=0, out=inputs[0], mode="clip")
            np.take(smoothed, ends[batch], axis=0, out=inputs[1], mode="clip")
            inputs[1, signs[batch] < 0] *= -1
            gradient = contrast_gradient(groups, optimizer.weights)
            optimizer.step(gradient, rate * (1 - batch.start / len(starts)))
        return optimizer.weights

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows, with a column for each direction."""
        return center_and_scale(self._joined(values), self.center)

    def _joined(self, values: np.ndarray) -> np.ndarray:
        joined = dense_product(values, np.hstack(self.projections))
        parts = np.split(joined, len(self.projections), axis=1)
        for part in parts:
            center_and_scale(part, 0)
        parts[0] *= self.principal_weight
        return joined


def contrast_gradient(inputs: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the gradient of the log chance that each row picks its own partner.

    Rows of `inputs[0, group]` pick from `inputs[1, group]`, by the cosine of their
    projections.
    """
    rows = inputs.reshape(-1, inputs.shape[-1])
    projected = dense_product(rows, directions).reshape(*inputs.shape[:-1], -1)
    scales = (np.vecdot(projected, projected)[..., None] + 1e-12) ** -0.5
    projected *= scales
    here, there = projected
    chances = np.exp(here @ there.mT / _CONTRAST_TEMPERATURE)
    chances /= chances @ np.ones_like(scales[0])
    pull = projected[::-1] - (chances @ there, chances.mT @ here)
    pull -= projected * np.vecdot(pull, projected)[..., None]
    pull *= scales / _CONTRAST_TEMPERATURE
    return dense_product(rows.T, pull.reshape(len(rows), -1))


@dataclass
class DiffusionMap(Step):
    """Maps rows of unit length to `width` diffusion coordinates, at unit length.

    A random walk between nodes and a few landmarks keeps what dense regions share, and
    drops what sets single nodes apart. A lower `temperature` keeps finer clusters.
    """

    scores_links = False

    width: int
    temperature: float
    landmarks: np.ndarray = field(default_factory=unfitted)
    coordinates: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Place the landmarks by spherical k-means, and give them coordinates."""
        points = values[rng.permutation(len(values))[:SAMPLE_ROWS]]
        landmarks = points[:_LANDMARKS]
        for _ in range(_LANDMARK_ROUNDS):
            nearest = dense_product(points, landmarks.T).argmax(axis=1)
            sums = _sums_by_label(points, nearest, len(landmarks))
            landmarks = center_and_scale(sums + 1e-3 * landmarks, 0)
        self.landmarks = np.ascontiguousarray(landmarks.T)

        shares = dense_product(points, self.landmarks / self.temperature)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        affinity = gram_matrix(shares)
        scale = affinity.sum(axis=1, keepdims=True) ** -0.5
        eigenvalues, vectors = np.linalg.eigh(affinity * scale * scale.T)
        # Eigenvalues at rounding level are noise. The largest has a constant vector.
        weights = np.where(eigenvalues > 1e-6, eigenvalues, 0) ** _DIFFUSION_TIME
        leading = (vectors * scale * weights)[:, -2::-1][:, : self.width]
        self.coordinates = np.zeros((len(affinity), self.width), np.float32)
        self.coordinates[:, : leading.shape[1]] = leading
        lift = _majority_lift(row_lengths(dense_product(shares, self.coordinates)))
        if lift and self.width > 1:
            self.coordinates[:, -1] = lift

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows: the coordinates of the landmarks, weighted by nearness."""
        mapped = np.empty((len(values), self.width), np.float32)
        for rows in chunks(len(values), _ROWS_PER_CALL):
            logits = dense_product(values[rows], self.landmarks / self.temperature)
            mapped[rows] = dense_product(np.exp(logits, out=logits), self.coordinates)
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


def _majority_lift(lengths: np.ndarray) -> float:
    """Return a constant coordinate that keeps one large group together, or 0.

    Such a group lies near the center. Scaled to length 1, it would scatter.
    """
    typical = np.sqrt(np.mean(lengths**2, dtype=float))
    median_share = np.median(lengths) / (typical + 1e-30)
    return float(typical * np.interp(median_share, _MEDIAN_SHARES, (_MAX_LIFT, 0)))


def _sums_by_label(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    parts = np.ones(len(points), np.float32), labels, np.arange(len(points) + 1)
    return sp.csc_array(parts, shape=(count, len(points))) @ points


@dataclass
class Rotation(Step):
    """Spreads rows over `width` columns if they fill fewer, and keeps their distances.

    A small graph has fewer directions than a wide model has features.
    """

    scores_links = False

    width: int
    matrix: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Draw a random rotation, unless every column is in use."""
        if sampled(values).any(axis=0).sum() < self.width:
            gaussian = rng.standard_normal((self.width, values.shape[1]))
            self.matrix = np.ascontiguousarray(np.linalg.qr(gaussian)[0].T, np.float32)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return the rotated rows."""
        return dense_product(values, self.matrix) if self.matrix.size else values

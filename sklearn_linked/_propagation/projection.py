"""The step that keeps the directions that matter most.

Smoothed features are seen two ways: along their principal directions, and along those
that best tell nearby nodes from random ones.
"""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from .._kernels.optimizer import DenseOptimizer
from .._kernels.products import row_product
from .._utils.sparse import row_counts
from .._utils.unit_rows import center_and_scale
from .step import Scope, Step, unfitted
from .walks import walk

# The linked directions learn from this many batches of walks.
_CONTRAST_STEPS = 150
_CONTRAST_BATCH = 256
_CONTRAST_RATE = 0.008
# Fewer linked nodes would be overfitted, so the rate falls with their square.
_NODES_AT_FULL_RATE = 2500
_CONTRAST_TEMPERATURE = np.float32(0.5)
_SAMPLE = 10_000


def principal_directions(features: np.ndarray, count: int) -> np.ndarray:
    """Return the leading principal directions of centered features, as columns."""
    part = features[:: max(len(features) // _SAMPLE, 1)]
    vectors = np.linalg.eigh((part.T @ part).astype(float))[1]
    return np.ascontiguousarray(vectors[:, ::-1][:, :count], np.float32)


def contrast_gradient(
    inputs: np.ndarray, directions: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Return the gradient of the log chance that each row picks its own partner.

    The first half of `inputs` is matched to the second by cosine, after projection.
    """
    projected = inputs @ directions
    lengths = np.sqrt(np.einsum("ij,ij->i", projected, projected) + 1e-12)[:, None]
    projected /= lengths
    here, there = np.split(projected, 2)
    there = there * signs[:, None]
    errors = np.exp(here @ (there.T / _CONTRAST_TEMPERATURE))
    errors /= -errors.sum(axis=1, keepdims=True)
    errors[np.diag_indices(len(errors))] += 1
    pull = np.vstack([errors @ there, errors.T @ here * signs[:, None]])
    pull -= projected * np.einsum("ij,ij->i", pull, projected)[:, None]
    return inputs.T @ (pull / (lengths * _CONTRAST_TEMPERATURE))


def linked_directions(
    unsmoothed: np.ndarray,
    smoothed: np.ndarray,
    pairs: sp.csr_array,
    start: np.ndarray,
    longest_walk: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Learn directions in which a node is like the surroundings of a node near it.

    One side is unsmoothed, since two smoothed neighbors agree in every direction.
    """
    shape = _CONTRAST_STEPS, _CONTRAST_BATCH
    linked = np.flatnonzero(row_counts(pairs))
    rate = _CONTRAST_RATE * min(len(linked) / _NODES_AT_FULL_RATE, 1) ** 2
    starts = ends = rng.choice(linked, np.prod(shape))
    signs = np.ones(len(starts), np.float32)
    lengths = rng.integers(longest_walk, size=len(starts))
    for step in range(longest_walk):
        reached, weights = walk(pairs, ends, rng)
        ends = np.where(step <= lengths, reached, ends)
        signs *= np.where(step <= lengths, np.sign(weights), 1)
    optimizer = DenseOptimizer(start.copy())
    batches = zip(*(part.reshape(shape) for part in (starts, ends, signs)), strict=True)
    for step, (here, there, sign) in enumerate(batches):
        inputs = np.vstack([unsmoothed[here], smoothed[there]])
        gradient = contrast_gradient(inputs, optimizer.weights, sign)
        optimizer.step(gradient, rate * (1 - step / shape[0]))
    return optimizer.weights


@dataclass
class Projection(Step):
    """Joins the projections of centered rows, and returns them at unit length.

    Unless `uses_links`, it has the principal directions alone. Nodes count as near
    up to `longest_walk` steps apart.
    """

    uses_links: bool
    longest_walk: int = 1
    n_directions: int = 32
    principal_weight: float = 0.75
    projections: list[np.ndarray] = field(default_factory=list)
    center: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the directions, and the center."""
        principal = principal_directions(values, self.n_directions)
        self.projections = [principal]
        if self.uses_links:
            unsmoothed = values if scope.unsmoothed is None else scope.unsmoothed
            links = scope.neighborhood.links
            linked = linked_directions(
                unsmoothed, values, links, principal, self.longest_walk, rng
            )
            self.projections.append(linked)
        scope.unsmoothed = None
        sample = values[rng.permutation(len(values))[:_SAMPLE]]
        self.center = self._joined(sample).mean(axis=0)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows, with a column for each direction."""
        return center_and_scale(self._joined(values), self.center)

    def _joined(self, values: np.ndarray) -> np.ndarray:
        joined = row_product(values, np.hstack(self.projections))
        parts = np.split(joined, len(self.projections), axis=1)
        for part in parts:
            center_and_scale(part, 0)
        parts[0] *= self.principal_weight
        return joined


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
        if values.any(axis=0).sum() < self.width:
            gaussian = rng.standard_normal((self.width, values.shape[1]))
            self.matrix = np.ascontiguousarray(np.linalg.qr(gaussian)[0].T, np.float32)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return the rotated rows."""
        return row_product(values, self.matrix) if self.matrix.size else values

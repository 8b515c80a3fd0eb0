"""The steps that turn hidden units into features by following the links.

A step maps one row a node to another. Its fields hold its settings and all that `fit`
learns, and are what a model stores, so `apply` may read no tuned constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product, gram_matrix, sparse_product, transposed
from .._training.visible import VisibleUnits
from .._utils.sparse import (
    column_strengths,
    entry_rows,
    row_counts,
    row_pieces,
    with_values,
)
from .._utils.unit_rows import center_and_scale, row_lengths
from .directions import sampled, whitening
from .operator import neighbor_sum, normalized, smooth

# The mean length of what pooling adds to a row of length 1.
_POOLED_LENGTH = 3.0
# A context is a sum, which common attributes rule, at 0, and a mean at 1.
_FREQUENCY_POWER = 0.25
_MAX_ROLES = 4
# Between these effective numbers of directions, the lift fades out.
_FEW_DIRECTIONS = 2, 4


@dataclass
class Scope:
    """Some `nodes` of a graph, as the steps see them.

    Node i has row i of `pairs` and of `sides`, and row `rows[i]` of `visible`.
    `outgoing` holds the whole graph's links if they are directed. `fitted_rows()` gives
    each node's position in the fitted graph, or -1.
    """

    nodes: np.ndarray
    pairs: sp.csr_array
    units: VisibleUnits
    visible: sp.csr_array
    rows: np.ndarray
    sides: np.ndarray
    outgoing: sp.csr_array | None
    fitted_rows: Callable[[], np.ndarray]
    # While fitting, the hops leave their input here for the projection to learn from.
    unsmoothed: np.ndarray | None = None

    def is_blank(self) -> np.ndarray:
        """Tell which nodes have no attribute set; a measurement of zero is set."""
        starts = self.visible.indptr
        is_empty = starts[self.rows] == starts[self.rows + 1]
        return is_empty & (len(self.units.centered) == 0)

    def take(self, rows: np.ndarray) -> "Scope":
        """Return the scope of fewer rows, for steps that read no neighbor's row."""
        return replace(
            self, pairs=self.pairs[rows], rows=self.rows[rows], sides=self.sides[rows]
        )


def unfitted() -> np.ndarray:
    """Return what a step's learned field holds before `fit`."""
    return np.empty(0, np.float32)


class Step:
    """The base of the steps, which are dataclasses."""

    # Steps that draw clusters together blur single nodes, so link scores skip them.
    scores_links = True

    @property
    def reach(self) -> int:
        """How many hops away lie the rows that `apply` reads."""
        return 0

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn from the values of all nodes."""

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return the new rows. The input may be overwritten."""
        raise NotImplementedError


@dataclass
class Center(Step):
    """Centers the columns, then scales each row to length 1.

    With `by_set`, each of two node sets has its own center, since the sets differ more
    than any groups. Rows then keep their lengths, so that a set whose attributes are
    noise adds little.
    """

    skips_blank_rows: bool = False
    by_set: bool = False
    center: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the center, or the centers."""
        counts = ~scope.is_blank()
        if not self.skips_blank_rows or not counts.any():
            counts[:] = True
        if self.by_set:
            counts = counts & (scope.sides == [[0], [1]])
        weights = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
        self.center = np.einsum("...i,ij->...j", weights, values).astype(np.float32)
        if len(scope.units.centered) and not self.by_set:
            self.center -= _lift(sampled(values) - self.center)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Center in place."""
        if not self.by_set:
            return center_and_scale(values, self.center)
        values -= self.center[scope.sides]
        return values


def _lift(centered: np.ndarray) -> np.ndarray:
    """Return a shift out of the span of rows that fill only a few directions.

    Scaled to length 1, low, middle and high values along a line would become two
    points. Seen from beside the line, they become an arc, and keep their order.
    """
    variances, directions = np.linalg.eigh(gram_matrix(centered) / len(centered))
    total = max(variances.sum(), 0)
    n_directions = total**2 / (variances @ variances + 1e-60)
    height = np.sqrt(total) * np.interp(n_directions, _FEW_DIRECTIONS, (1, 0))
    return (height * directions[:, 0]).astype(np.float32)


@dataclass
class Hops(Step):
    """Adds to each centered row those one, two and more hops away, by `weights`.

    Nodes of the first set get only `first_set_factor` times that.
    """

    weights: list[float]
    first_set_factor: float = 1.0

    @property
    def reach(self) -> int:
        """One hop for each weight."""
        return len(self.weights)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Keep the input for later steps."""
        scope.unsmoothed = values

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Smooth the rows. A blank node takes all from its neighbors."""
        values[scope.is_blank()] = 0
        return self.damped(smooth(values, scope.pairs, self.weights), values, scope)

    def damped(self, smoothed: np.ndarray, own: np.ndarray, scope: Scope) -> np.ndarray:
        """Apply `first_set_factor` in place."""
        if self.first_set_factor < 1:
            factors = np.where(scope.sides == 0, self.first_set_factor, 1)
            smoothed -= own
            smoothed *= factors.astype(np.float32)[:, None]
            smoothed += own
        return smoothed


@dataclass
class MeanHops(Hops):
    """Takes a weighted mean over the hops, so that probabilities stay probabilities."""

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Smooth the rows."""
        magnitudes = with_values(scope.pairs, np.abs(scope.pairs.data))
        mass = smooth(np.ones((len(values), 1), np.float32), magnitudes, self.weights)
        # Center at 0.5, so that a negative weight maps p to 1 - p.
        return 0.5 + smooth(values - 0.5, scope.pairs, self.weights) / mass


@dataclass
class Pooling(Step):
    """Adds the contexts of each node's attributes to its row of unit length.

    An attribute's context pools the rows, smoothed by `hop_weights`, of all nodes that
    have it. So a few noisy words bring in what links say about them anywhere.
    """

    hop_weights: list[float]
    weights: np.ndarray = field(default_factory=unfitted)
    bias: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the linear map from visible units to their contexts."""
        units, visible = scope.units, scope.visible
        if scope.is_blank().any():  # the hops clear those rows, which `apply` needs
            values = values.copy()
        smoothed = Hops(self.hop_weights).apply(values, scope)
        center_and_scale(smoothed, smoothed.mean(axis=0, dtype=float).astype("f4"))
        n_units = visible.shape[1]
        weights, mass = np.zeros((n_units, values.shape[1]), "f4"), np.zeros(n_units)
        for piece in row_pieces(visible):
            batch, _ = units.encode(visible, scope.rows[piece])
            sparse_product(transposed(batch), smoothed[piece], add_to=weights)
            mass += column_strengths(batch)
        weights /= np.where(mass > 0, mass, 1)[:, None] ** _FREQUENCY_POWER

        rows = sampled(scope.rows)
        if 0 < len(units.centered) < n_units and not units.has_categories:
            _limit_measurements(weights, units.matrix(visible, rows), units.centered)
        contexts = units.product(visible, rows, weights)
        center = contexts.mean(axis=0, dtype=float).astype(np.float32)
        contexts -= center
        # Pooling favors the strongest directions, and without hops does little else.
        mix = whitening(contexts, 0.15 if self.hop_weights else 1 / 3)
        length = row_lengths(dense_product(contexts, mix)).mean()
        mix *= _POOLED_LENGTH / length if np.abs(contexts).max() > 1e-6 else 0
        self.weights, self.bias = dense_product(weights, mix), -center @ mix

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Add the contexts in place, and scale the rows to length 1."""
        scope.units.product(scope.visible, scope.rows, self.weights, add_to=values)
        return center_and_scale(values, -self.bias)


def _limit_measurements(
    weights: np.ndarray, visible: sp.csr_array, measured: np.ndarray
) -> None:
    """Hold the `measured` columns' share of the contexts to their share of the entries.

    Every node has them, so a few that vary smoothly over the graph, as a location does,
    would drown all the words.
    """
    measurements = visible[:, measured]
    theirs = measurements @ weights[measured]
    rest = visible @ weights - theirs
    found = theirs.var(axis=0, dtype=float).sum() * (visible.nnz - measurements.nnz)
    allowed = rest.var(axis=0, dtype=float).sum() * measurements.nnz
    if found > allowed:
        weights[measured] *= (allowed / found) ** 0.5


@dataclass
class Roles(Step):
    """Adds, in the last columns, how a node's targets differ from its sources.

    A node's flow is the mean over its links of [1, the neighbor's row], counted
    negatively for in-links. It is kept along the directions in which different links
    of one node agree, and weighted by the square of that agreement. So random
    directions add nothing, and pure senders and receivers lie far apart.
    """

    scores_links = False

    directions: np.ndarray = field(default_factory=unfitted)
    center: np.ndarray = field(default_factory=unfitted)

    @property
    def reach(self) -> int:
        """One hop."""
        return 1

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the directions from rows of unit length."""
        signed = _signed_shares(scope)
        rows = np.column_stack([np.ones(len(values), np.float32), values])
        flows = neighbor_sum(rows, signed)

        # Leaving out each link's product with itself leaves out what chance would give.
        own_products = np.bincount(signed.indices, signed.data**2, len(values))
        rows *= np.sqrt(own_products, dtype=np.float32)[:, None]
        products = (flows.T @ flows - rows.T @ rows).astype(float)
        n_linked = np.count_nonzero(row_counts(scope.pairs))
        n_products = n_linked - np.sum(normalized(scope.pairs).data ** 2, dtype=float)
        agreements, vectors = np.linalg.eigh(products / max(n_products, 1))

        count = min(_MAX_ROLES, max(values.shape[1] // 4, 1))
        weights = agreements[-count:].clip(0, 1) ** 2
        self.directions = (vectors[:, -count:] * weights).astype(np.float32, order="C")
        self.center = flows.mean(axis=0) @ self.directions

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Add the roles in place, and scale the rows to length 1."""
        projected = dense_product(values, self.directions[1:]) + self.directions[0]
        roles = neighbor_sum(projected, _signed_shares(scope))
        values[:, -roles.shape[1] :] += roles - self.center
        return center_and_scale(values, 0)


def _signed_shares(scope: Scope) -> sp.csr_array:
    """Return each link's share of its node's weight: negative if in, 0 if mutual."""
    shares = normalized(scope.pairs)
    if scope.outgoing is None or not shares.nnz:
        return with_values(shares, np.zeros(shares.nnz))
    own, other = scope.nodes[entry_rows(shares)], scope.nodes[shares.indices]
    is_out, is_in = scope.outgoing[own, other] != 0, scope.outgoing[other, own] != 0
    return with_values(shares, np.abs(shares.data) * (is_out.astype("f4") - is_in))

"""Learning a vector for each node from the links."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .._kernels.products import aligned_empty, dense_product, sparse_product
from .._utils.sparse import row_counts, with_values
from .._utils.unit_rows import center_and_scale, row_lengths
from .directions import whitening
from .operator import normalized

# Plain power iterations would end in the one strongest direction. The tastes between
# users and items fill more directions than the groups in one node set.
_WHITENING_POWER, _WHITENING_POWER_FOR_TWO_SETS = 0.1, 0.15
# A hub has this many times the median degree.
_HUB_FACTOR = 20
# The ridge penalty, as a share of the largest variance.
_RIDGE = 0.02
# A vector's prior, zero or what the attributes predict, counts as this many neighbors.
_PRIOR_NEIGHBORS = 5
# An island has at most this many nodes, and this share of all.
_MAX_ISLAND_SIZE, _MAX_ISLAND_SHARE = 8, 0.02


class AttributePrior(NamedTuple):
    """A ridge regression of vectors on attributes, for the linked `rows` of a node set.

    A product that sold once only echoes its buyer. Drawn toward the products that are
    like it, it joins their buyers too.
    """

    rows: np.ndarray
    inputs: np.ndarray
    inverse: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, components: np.ndarray, degrees: np.ndarray, is_member: np.ndarray
    ) -> "AttributePrior":
        """Prepare the regression on the attributes' principal `components`."""
        rows = np.flatnonzero(is_member & (degrees > 0))
        inputs = components[rows]
        inputs -= inputs.sum(axis=0, dtype=float) / max(len(rows), 1)
        inverse = np.linalg.inv(_penalized(inputs.T @ inputs)).astype(np.float32)
        weights = (_PRIOR_NEIGHBORS / degrees[rows, None]).astype(np.float32)
        return cls(rows, inputs, inverse, weights)

    def add_to(self, means: np.ndarray) -> None:
        """Add the predictions to each node's mean of its neighbors' vectors."""
        coefficients = self.inverse @ (self.inputs.T @ means[self.rows])
        means[self.rows] += self.weights * dense_product(self.inputs, coefficients)


def component_sizes(links: sp.csr_array) -> np.ndarray:
    """Return the size of each node's connected component; `links` is symmetric."""
    labels = connected_components(links, connection="strong")[1]
    return np.bincount(labels)[labels]


def without_small_components(pairs: sp.csr_array) -> sp.csr_array:
    """Leave out islands such as households, whose vectors would be mere noise."""
    limit = min(_MAX_ISLAND_SIZE, _MAX_ISLAND_SHARE * pairs.shape[0])
    is_large = component_sizes(pairs) > limit
    return with_values(pairs, pairs.data * is_large.repeat(row_counts(pairs)))


def set_shares(counts: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
    """Return a row for each node set, which averages over its nodes by `counts`."""
    members = counts[None] if sides is None else counts * (sides == [[0], [1]])
    shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return shares.astype(np.float32)


def power_iterations(
    vectors: np.ndarray,
    pairs: sp.csr_array,
    sides: np.ndarray | None,
    components: np.ndarray | None,
    count: int,
) -> np.ndarray:
    """Average over neighbors repeatedly. Unit rows keep small cliques from winning."""
    hop = normalized(pairs)
    degrees = row_counts(pairs)
    is_linked = degrees > 0
    shares = set_shares(is_linked if sides is None else degrees, sides)
    power = _WHITENING_POWER if sides is None else _WHITENING_POWER_FOR_TWO_SETS
    priors = []
    if sides is not None and components is not None:
        priors = [AttributePrior.of(components, degrees, sides == k) for k in (0, 1)]
    out = aligned_empty(*vectors.shape)
    # A hub's mean is short if it links to everybody. At length 1 it would rule them.
    usual_degree = np.median(degrees[is_linked]) if pairs.nnz else 0
    hubs = np.flatnonzero(degrees > _HUB_FACTOR * usual_degree)
    for _ in range(count):
        mixed = dense_product(vectors, whitening(vectors, power))
        # Keeping a part of each row stops two node sets from swapping theirs.
        vectors = sparse_product(hop, mixed, mixed, scale=0.25, out=out)
        for prior in priors:
            prior.add_to(vectors)
        if sides is None:
            center = shares[0] @ vectors
            unscaled = vectors[hubs] - center
            center_and_scale(vectors, center)
            vectors[hubs] = unscaled
        else:
            _rescale_two_sets(vectors, shares, degrees, sides == 1)
        vectors[~is_linked] = 0
    return vectors


def _rescale_two_sets(
    vectors: np.ndarray, shares: np.ndarray, degrees: np.ndarray, is_item: np.ndarray
) -> None:
    """Center each set in place, and give users length 1, and items that on average.

    An item that everybody has stays short, as it tells nothing. So does a rare one.
    """
    # Two sets are centered apart, or their difference would outgrow weak groups.
    user_center, item_center = shares @ vectors
    items = vectors[is_item] - item_center
    items *= (degrees / (degrees + _PRIOR_NEIGHBORS))[is_item, None]
    center_and_scale(vectors, user_center)
    vectors[is_item] = items / (shares[1, is_item] @ row_lengths(items) + 1e-12)


def ridge_coefficients(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the coefficients of a ridge regression without an intercept."""
    gram = _penalized(inputs.T @ inputs)
    return np.linalg.solve(gram, inputs.T @ targets).astype(np.float32)


def _penalized(gram: np.ndarray) -> np.ndarray:
    gram = gram.astype(float)
    return gram + (_RIDGE * np.linalg.eigvalsh(gram)[-1] + 1e-9) * np.eye(len(gram))

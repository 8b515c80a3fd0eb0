"""Learning a vector for each node from the links, and testing it on held-out ones."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._graph.negatives import draw_negatives
from .._graph.split import split_links
from .._kernels.products import aligned_empty, dense_product, sparse_product
from .._utils.sparse import empty_csr, row_counts, with_values
from .._utils.unit_rows import center_and_scale, row_lengths
from .count_splitting import split_events
from .degree_effects import degrees_by_kind, without_degree_effects
from .directions import SIGNIFICANCE, principal_directions, whitening
from .operator import neighbor_mean, normalized

_WIDTH = 32
_ITERATIONS = 16
_FINAL_ITERATIONS = 6
# Plain power iterations would end in the one strongest direction. The tastes between
# users and items fill more directions than the groups in one node set.
_WHITENING_POWER, _WHITENING_POWER_FOR_TWO_SETS = 0.1, 0.15
_HELD_SHARE = 0.2
_MAX_HELD = 20_000
_N_NEGATIVES = 8
# A hub has this many times the median degree.
_HUB_FACTOR = 20
# A few groups fill a few directions, and the noise in the others would hide them.
_TESTED_WIDTHS = 2, 4, 8, 16
# The degrees alone make the ends of held-out links agree less than this.
_CLEAR_CORRELATION = 1 / 3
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


class HeldOutEmbedding(NamedTuple):
    """Vectors learned from the `rest` of the links, to be judged on the `held` ones.

    `differences @ vectors` gives each held link's target less the mean of its negative
    samples. Random pairs would not do: some of them are links that the vectors have
    fitted, which in a dense graph or among hubs hides even clear groups.
    """

    vectors: np.ndarray
    held: LinkTable
    differences: sp.csr_array
    rest: sp.csr_array
    degrees: np.ndarray
    sides: np.ndarray | None
    components: np.ndarray | None

    @classmethod
    def of(
        cls,
        pairs: sp.csr_array,
        rng: np.random.Generator,
        sides: np.ndarray | None = None,
        counts: sp.csr_array | None = None,
        components: np.ndarray | None = None,
        degrees: np.ndarray | None = None,
    ) -> "HeldOutEmbedding":
        """Set some pairs aside, and spread noise over the others until it settles.

        Of the pairs in `counts`, single events are set aside. In two node sets, the
        attributes' principal `components` give an `AttributePrior`. Pairs of several
        types or directions need their `degrees_by_kind`.
        """
        links = Links.of(pairs)
        if counts is None:
            split = next(split_links(links, _HELD_SHARE, rng, most=_MAX_HELD))
        else:
            split = split_events(links, counts, _HELD_SHARE, _MAX_HELD, rng)
        rest, held = split.rest.matrix(), split.held
        noise = rng.standard_normal((pairs.shape[0], _WIDTH), np.float32)
        vectors = _power_iterations(noise, rest, sides, components, _ITERATIONS)
        # Events are held out whether or not their pair has others.
        known = rest if counts is None else empty_csr(rest.shape)
        differences = _differences(held, known, rng)
        if counts is None and _is_mostly_linked(pairs, sides):
            differences *= 0  # so the test fails, and a `WeightEmbedding` takes over
        degrees = degrees_by_kind(links) if degrees is None else degrees
        return cls(vectors, held, differences, rest, degrees, sides, components)

    def is_significant(self) -> bool:
        """Tell whether the ends of held-out links are closer than chance allows."""
        return self.z_score() > SIGNIFICANCE

    def z_score(self, predictions: np.ndarray | None = None) -> float:
        """Return by how many standard errors they are closer than negative samples.

        `predictions` of each node's neighbors may stand in for its own vector.
        """
        tested = self._tested_vectors()
        directions = principal_directions(tested, max(_TESTED_WIDTHS))
        sources = tested if predictions is None else predictions
        here = sources[self.held.sources] @ directions
        there = self.differences @ tested @ directions
        gains = np.cumsum(here * there, axis=1)[:, np.subtract(_TESTED_WIDTHS, 1)]
        gains = gains * self.held.weights[:, None].astype(float)
        return float(max(gains.sum(axis=0) / (np.linalg.norm(gains, axis=0) + 1e-300)))

    def _tested_vectors(self) -> np.ndarray:
        """Return the vectors of the held links' ends, centered in each node set."""
        nodes = np.union1d(self.held.sources, self.held.targets)
        sides = np.zeros(len(nodes)) if self.sides is None else self.sides[nodes]
        node_sets = [nodes[sides == side] for side in np.unique(sides)]
        tested = np.zeros_like(self.vectors)
        for rows in node_sets:
            tested[rows] = self.vectors[rows] - self.vectors[rows].mean(axis=0)
        # Negative samples match a target's popularity, but only that of all its links.
        if self.degrees.shape[1] > 1 and self._correlation(tested) < _CLEAR_CORRELATION:
            for rows in node_sets:
                tested[rows] = without_degree_effects(tested[rows], self.degrees[rows])
        return tested

    def _correlation(self, vectors: np.ndarray) -> float:
        """Return how far the held links' ends agree in the two leading directions."""
        leading = vectors @ principal_directions(vectors, min(_TESTED_WIDTHS))
        here, there = leading[self.held.sources], leading[self.held.targets]
        here *= np.sign(self.held.weights)[:, None]
        lengths = np.linalg.norm(here) * np.linalg.norm(there)
        return float(np.vdot(here, self.differences @ leading) / (lengths + 1e-30))

    def rival_z_scores(
        self, components: np.ndarray, nodes: np.ndarray
    ) -> tuple[float, float]:
        """Return how surely the `nodes`' other links predict a held-out one.

        Second comes the same for their attributes' principal `components`.
        """
        means = neighbor_mean(self.vectors, self.rest)
        inputs = components - components[nodes].mean(axis=0)
        predicted = inputs @ ridge_coefficients(inputs[nodes], means[nodes])
        return self.z_score(means), self.z_score(predicted)

    def completed(self, pairs: sp.csr_array) -> np.ndarray:
        """Return the vectors after a few more iterations over all the pairs."""
        vectors, *_, sides, components = self
        vectors = _power_iterations(
            vectors, pairs, sides, components, _FINAL_ITERATIONS
        )
        if sides is None:  # their links, if any, were left out
            vectors[row_counts(pairs) == 0] = 0
        return vectors


def _is_mostly_linked(pairs: sp.csr_array, sides: np.ndarray | None) -> bool:
    """Tell whether positive links join over half of the pairs between two node sets."""
    if sides is None or pairs.data.min() < 0:
        return False
    n_links, n_pairs = pairs.nnz / 2, np.bincount(sides[row_counts(pairs) > 0]).prod()
    return bool(n_links > n_pairs / 2)


def _differences(
    held: LinkTable, known: sp.csr_array, rng: np.random.Generator
) -> sp.csr_array:
    """Return `HeldOutEmbedding.differences`; without negative samples, a row is 0."""
    drawn, is_negative = draw_negatives(
        known, held.sources, held.targets, rng, _N_NEGATIVES
    )
    counts = is_negative.sum(axis=1, keepdims=True)
    values = np.hstack([counts > 0, is_negative / -counts.clip(1)]).astype(np.float32)
    columns = np.column_stack([held.targets, drawn])
    indptr = np.arange(held.n_rows + 1) * columns.shape[1]
    shape = held.n_rows, known.shape[1]
    return sp.csr_array((values.ravel(), columns.ravel(), indptr), shape)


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


def _power_iterations(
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

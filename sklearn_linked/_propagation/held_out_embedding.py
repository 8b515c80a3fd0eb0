"""Testing whether the links form groups, by how their vectors predict held-out ones."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._graph.negatives import draw_negatives
from .._graph.split import split_links
from .._utils.sparse import empty_csr, row_counts
from .count_splitting import split_events
from .degree_effects import degrees_by_kind, without_degree_effects
from .directions import SIGNIFICANCE, principal_directions
from .link_vectors import power_iterations, ridge_coefficients
from .operator import neighbor_mean

_WIDTH = 32
_ITERATIONS = 16
_FINAL_ITERATIONS = 6
_HELD_SHARE = 0.2
_MAX_HELD = 20_000
_N_NEGATIVES = 8
# A few groups fill a few directions, and the noise in the others would hide them.
_TESTED_WIDTHS = 2, 4, 8, 16
# The degrees alone make the ends of held-out links agree less than this.
_CLEAR_CORRELATION = 1 / 3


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
        vectors = power_iterations(noise, rest, sides, components, _ITERATIONS)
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
        vectors = power_iterations(vectors, pairs, sides, components, _FINAL_ITERATIONS)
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

"""What a model stores of its terms and weights, and the scores that follow from it."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.relations import Relation
from .._propagation.operator import neighbor_sum
from .._propagation.pairs import paired_links
from .._scoring import FactorScores
from .._scoring.spectrum import singular_vectors
from .._utils.sparse import strengths, to_canonical_csr, with_values
from .linear import solve_linear_autoencoder
from .paths import Step
from .shortlist import ShortlistScores
from .sum_scores import CONSTANT, MODEL, Contexts, SumScores
from .terms import (
    LookupTerm,
    LowPassTerm,
    ModelTerm,
    NodeTerm,
    PathTerm,
    Term,
    TotalsTerm,
)
from .walker import Scales, Walker

# One `Blend` as a dict for each of `GraphData.relations`.
BlendState = list[dict[str, Any]]

DEGREE, NO_LINKS, LOW_PASS, REPEAT = "degree", "no links", "low pass", "repeat"
LINEAR = "linear network"
# These depend on the source alone, so they leave the order of its own list as it is.
ACTIVITY, RECENT_ACTIVITY, NO_ACTIVITY = "activity", "recent activity", "no activity"
# Recency is read on these multiples of the half-life.
TIME_SCALES = {"latest": 0.25, "recent": 1.0, "lasting": 4.0}


class Blend(NamedTuple):
    """One relation's terms and weights, with every constant that its scores depend on.

    `degree_center` is the log degree at which a weight is its constant part.
    """

    scales: dict[str, Any]
    paths: dict[str, list[list]]
    half_lives: dict[str, float]
    degree_center: tuple[float, float]
    weights: dict[str, list[float]]
    repeat_weights: dict[str, list[float]] | None = None
    vectors: np.ndarray | None = None
    low_pass_scale: float = 1.0
    low_pass_exponent: float = 0.4
    # A path or filter counts as the logarithm of this plus its share of the best.
    offset: float = 0.1
    # The same for a pair's share of its source's events.
    repeat_offset: float = 0.002
    widest_context: float = 1.5
    # Whether degrees count an `EdgePairer`'s pairs in place of the links.
    counts_pairs: bool = False
    # Between two sets, whether the source's point of view is a link's only score.
    is_one_way: bool = True

    def terms(
        self,
        model: FactorScores,
        graph_data: GraphData,
        relation: Relation,
    ) -> dict[str, Term]:
        """Return every term, in a graph that starts with the fitted nodes."""
        links, code = graph_data.links, relation.link_type
        walker = Walker(graph_data, Scales(**self.scales))
        if self.counts_pairs:
            links = paired_links(graph_data)
        sent, received = links.degree("out", code), links.degree("in", code)
        nothing = np.zeros(len(graph_data), np.float32)
        terms: dict[str, Term] = {
            MODEL: ModelTerm(model),
            DEGREE: NodeTerm(np.log1p(received), np.log1p(sent)),
            NO_LINKS: NodeTerm(received == 0, sent == 0),
            ACTIVITY: NodeTerm(nothing, np.log1p(sent)),
            NO_ACTIVITY: NodeTerm(nothing, sent == 0),
        }
        for name, steps in self.paths.items():
            path = tuple(Step(*step) for step in steps)
            terms[name] = PathTerm(walker, path, relation.matrix(links), self.offset)
        if self.vectors is not None:
            terms[LOW_PASS] = LowPassTerm(self.low_pass(walker.weights("out", code)))
        for scale, half_life in self.half_lives.items():
            received = walker.weights("in", code, half_life)
            terms[f"{scale} popularity"] = self._totals(received, of_sources=False)
        if self.half_lives:
            recent = walker.weights("out", code, self.half_lives["recent"])
            terms[RECENT_ACTIVITY] = self._totals(recent, of_sources=True)
        if self.repeat_weights is not None:
            terms |= self._repeat_terms(walker, graph_data, relation)
        return terms

    def _totals(self, links: sp.csr_array, *, of_sources: bool) -> TotalsTerm:
        totals = strengths(links)
        usual = max(totals.sum() / max(np.count_nonzero(totals), 1), 1e-6)
        return TotalsTerm(totals, self.offset * usual, of_sources)

    def _repeat_terms(
        self, walker: Walker, graph_data: GraphData, relation: Relation
    ) -> dict[str, Term]:
        terms: dict[str, Term] = {REPEAT: NodeTerm(np.ones(len(graph_data)))}
        directions = (
            {"events": "out", "replies": "in"}
            if relation.directed
            else {"events": "out"}
        )
        for scale, half_life in {"all": None, **self.half_lives}.items():
            for kind, direction in directions.items():
                counts = walker.weights(direction, relation.link_type, half_life)  # type: ignore[arg-type]
                counts = with_values(counts, np.expm1(counts.data * np.log(2)))
                terms[f"{scale} {kind}"] = LookupTerm(counts, self.repeat_offset)
        return terms

    def low_pass(self, links: sp.csr_array) -> FactorScores:
        """Return the projection of each row of `links` on the singular vectors."""
        assert self.vectors is not None
        totals = np.bincount(links.indices, links.data, links.shape[1])
        scales = (np.maximum(totals, 1) ** self.low_pass_exponent).astype(np.float32)
        vectors = np.pad(self.vectors, ((0, len(totals) - len(self.vectors)), (0, 0)))
        inverse = 1 / (scales[links.indices] * self.low_pass_scale * self.offset)
        left = neighbor_sum(vectors, with_values(links, links.data * inverse))
        vectors *= scales[:, None]
        return FactorScores(left, vectors)

    def contexts(self, graph_data: GraphData, relation: Relation) -> Contexts:
        """Return what the weights depend on."""
        links, code = graph_data.links, relation.link_type
        degrees = links.degree("out", code), links.degree("in", code)
        sent, received = (
            ((np.log1p(degree) - center) / 2).astype(np.float32)
            for degree, center in zip(degrees, self.degree_center, strict=True)
        )
        bounds = -self.widest_context, self.widest_context
        is_cold = (degrees[1] == 0).astype(np.float32)
        return Contexts(sent.clip(*bounds), received.clip(*bounds), is_cold)


def blended_scores(
    state: BlendState, model: FactorScores, graph_data: GraphData, relation: Relation
) -> SumScores:
    """Return a relation's scores, in a graph that starts with the fitted nodes."""
    blend = Blend(**state[relation.index])
    return ShortlistScores(
        blend.terms(model, graph_data, relation),
        blend.contexts(graph_data, relation),
        blend.weights,
        relation.matrix(graph_data.links),
        blend.repeat_weights,
        blend.is_one_way,
    )


def refreshed_blends(
    state: BlendState, graph_data: GraphData, rng: np.random.Generator
) -> BlendState:
    """Return the same weights, with the closed-form parts solved on this graph."""
    refreshed = []
    for stored, relation in zip(state, graph_data.relations(), strict=True):
        blend = Blend(**stored)
        if blend.vectors is not None:
            links = low_pass_links(blend, graph_data, relation)
            n_new = len(graph_data) - len(blend.vectors)
            start = np.pad(blend.vectors, ((0, n_new), (0, 0)))
            vectors = singular_vectors(links, start.shape[1], rng, start)
            blend = blend._replace(vectors=vectors)
        if LINEAR in blend.paths:
            blend = with_linear_weights(blend, graph_data, relation)
        refreshed.append(blend._asdict())
    return refreshed


def with_linear_weights(
    blend: Blend, graph_data: GraphData, relation: Relation
) -> Blend:
    """Return the blend with the linear autoencoder of this graph's links."""
    matrix = solve_linear_autoencoder(low_pass_links(blend, graph_data, relation))
    if matrix is None:
        return blend
    return blend._replace(scales=_scales_with(blend.scales, matrix))


def low_pass_links(
    blend: Blend, graph_data: GraphData, relation: Relation
) -> sp.csr_array:
    """Return the matrix whose singular vectors the low pass keeps."""
    walker = Walker(graph_data, Scales(**blend.scales))
    return relation.from_sources(walker.weights("out", relation.link_type))


def term_weights(state: BlendState) -> dict[str, float]:
    """Return each term's weight at typical degrees, for links of any type."""
    blend = Blend(**state[-1])
    weights = {name: weight[CONSTANT] for name, weight in blend.weights.items()}
    for name, weight in (blend.repeat_weights or {}).items():
        weights.setdefault(name, weight[CONSTANT])
    return weights


def blends_among(blends: BlendState | None, rows: np.ndarray) -> BlendState | None:
    """Return the stored blends with only these nodes' vectors and linear weights."""
    if blends is None:
        return None
    kept = []
    for blend in blends:
        vectors = blend["vectors"]
        if vectors is not None:
            # The vectors end before the nodes that an update brought.
            blend = blend | {"vectors": vectors[rows[rows < len(vectors)]]}
        if (arrays := blend["scales"].get("linear_weights")) is not None:
            size = len(arrays[2]) - 1
            inside = rows[rows < size]
            matrix = sp.csr_array(tuple(arrays), (size, size))
            blend = blend | {
                "scales": _scales_with(blend["scales"], matrix[inside][:, inside])
            }
        kept.append(blend)
    return kept


def _scales_with(scales: dict[str, Any], weights: sp.csr_array) -> dict[str, Any]:
    weights = to_canonical_csr(weights)
    return scales | {"linear_weights": (weights.data, weights.indices, weights.indptr)}

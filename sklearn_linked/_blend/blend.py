"""What a model stores of its terms and weights, and the scores that follow from it."""

from typing import Any, NamedTuple

import numpy as np

from .._graph import GraphData
from .._graph.links import Direction
from .._graph.relations import Relation
from .._propagation.operator import neighbor_sum
from .._propagation.pairs import paired_links
from .._scoring import FactorScores, LinkScores
from .._scoring.spectrum import singular_vectors
from .._utils.sparse import column_strengths, strengths, with_values
from .hubness import node_hubness
from .known import KnownLinks
from .landmarks import Landmarks
from .linear import solve_linear_autoencoder
from .paths import LINEAR, SIMILAR, Step, hubness_steps
from .shortlist import ShortlistScores
from .similarity import item_similarities
from .sum_scores import SumScores
from .terms import CONSTANT, DEGREE, HUBNESS, NO_LINKS, Terms
from .walker import Scales, Walker

# One `Blend` as a dict for each of `GraphData.relations`.
BlendState = list[dict[str, Any]]

_DIRECTIONS: tuple[Direction, Direction] = "out", "in"
REPEAT = "repeat"
LONG_TAIL = "long tail"
# These terms depend on the source alone, so they do not reorder its candidates.
ACTIVITY, RECENT_ACTIVITY, NO_ACTIVITY = "activity", "recent activity", "no activity"


class Blend(NamedTuple):
    """One relation's terms and weights, with every constant that its scores depend on.

    `degree_center[0]` is the sources' mean log degree, by which degrees are centered.
    """

    scales: dict[str, Any]
    paths: dict[str, list[list]]
    half_lives: dict[str, float]
    degree_center: tuple[float, ...]
    weights: dict[str, list[float]]
    repeat_weights: dict[str, list[float]] | None = None
    vectors: np.ndarray | None = None
    low_pass_scale: float = 1.0
    low_pass_exponent: float = 0.4
    # A path or the filter counts as log(1 + value / (offset * best value)).
    offset: float = 0.1
    # A pair's events count as log(1 + their share of the source's / repeat_offset).
    repeat_offset: float = 0.002
    # The source's centered log degree is clipped to plus or minus this.
    widest_context: float = 1.5
    # Whether degrees count an `EdgePairer`'s pairs in place of the links.
    counts_pairs: bool = False
    # Between two sets, whether a link scores from source to target, not both ways.
    is_one_way: bool = True
    # Each fitted node's `node_hubness`; later nodes have 0.
    hubness: np.ndarray | None = None
    # 1 for each target that had no link at `fit`, and so may be unpopular, not new.
    is_in_tail: np.ndarray | None = None
    # A target's log degree counts as at least this.
    degree_floor: float = 0.0

    def terms(
        self,
        model: LinkScores,
        graph_data: GraphData,
        relation: Relation,
        units: dict[str, float] | None = None,
        walker: Walker | None = None,
    ) -> Terms:
        """Return every term, in a graph whose first nodes are the fitted ones.

        `units` scale the terms for recent popularity and activity; by default they are
        measured on the graph. Pass a `walker` of this graph to reuse its matrices.
        """
        links, code = graph_data.links, relation.link_type
        walker = walker or Walker(graph_data, Scales(**self.scales))
        degrees = links.degree("out", code)
        source_degree = (
            np.log1p(degrees, dtype=np.float32) - self.degree_center[0]
        ) / 2
        source_degree = source_degree.clip(-self.widest_context, self.widest_context)
        if self.counts_pairs:
            links = paired_links(graph_data)
        sent, received = (
            np.log1p(links.degree(direction, code), dtype=np.float32)
            for direction in _DIRECTIONS
        )
        zeros = np.zeros_like(sent)
        is_silent, is_cold = np.float32(sent == 0), np.float32(received == 0)
        nodes = {
            DEGREE: (sent, np.maximum(received, np.float32(self.degree_floor))),
            NO_LINKS: (is_silent, is_cold),
            ACTIVITY: (sent, zeros),
            NO_ACTIVITY: (is_silent, zeros),
            REPEAT: (zeros, zeros + 1),
        }
        if self.hubness is not None:
            n_new = len(zeros) - len(self.hubness)
            nodes[HUBNESS] = zeros, np.pad(self.hubness, (0, n_new))
        if self.is_in_tail is not None:
            n_new = len(zeros) - len(self.is_in_tail)
            nodes[LONG_TAIL] = zeros, is_cold * np.pad(self.is_in_tail, (0, n_new))
        units = dict(units or {})

        def log_totals(name: str, direction: Direction, half_life: float) -> np.ndarray:
            totals = strengths(walker.weights(direction, code, half_life))
            mean = max(totals.sum() / max(np.count_nonzero(totals), 1), 1e-6)
            unit = units.setdefault(name, self.offset * mean)
            return np.log1p(totals / unit).astype(np.float32)

        for scale, half_life in self.half_lives.items():
            name = f"{scale} popularity"
            nodes[name] = zeros, log_totals(name, "in", half_life)
        if half_life := self.half_lives.get("recent", 0):
            nodes[RECENT_ACTIVITY] = (
                log_totals(RECENT_ACTIVITY, "out", half_life),
                zeros,
            )
        return Terms(
            model=model,
            low_pass=self.low_pass(walker, relation),
            walker=walker,
            paths={n: tuple(Step(*s) for s in path) for n, path in self.paths.items()},
            offset=self.offset,
            nodes=nodes,
            counts=self._event_counts(walker, relation),
            known=relation.matrix(links),
            source_degree=source_degree,
            units=units,
        )

    def _event_counts(self, walker: Walker, relation: Relation) -> dict[str, tuple]:
        """Return each linked pair's events and replies, under each half-life."""
        if self.repeat_weights is None:
            return {}
        counts = {}
        kinds = ("events", "replies") if relation.directed else ("events",)
        for scale, half_life in {"all": None, **self.half_lives}.items():
            for kind, direction in zip(kinds, _DIRECTIONS, strict=False):
                weights = walker.weights(direction, relation.link_type, half_life)
                events = with_values(weights, np.expm1(weights.data * np.log(2)))
                scales = 1 / (self.repeat_offset * np.maximum(events.sum(axis=1), 1e-6))
                counts[f"{scale} {kind}"] = events, scales.astype(np.float32)
        return counts

    def low_pass(self, walker: Walker, relation: Relation) -> FactorScores | None:
        """Return the projection of each node's links on the singular vectors."""
        if self.vectors is None:
            return None
        links = walker.weights("out", relation.link_type)
        totals = column_strengths(links)
        scales = (np.maximum(totals, 1) ** self.low_pass_exponent).astype(np.float32)
        vectors = np.pad(self.vectors, ((0, len(totals) - len(self.vectors)), (0, 0)))
        inverse = 1 / (scales[links.indices] * self.low_pass_scale * self.offset)
        left = neighbor_sum(vectors, with_values(links, links.data * inverse))
        vectors *= scales[:, None]
        return FactorScores(left, vectors)

    def scores(self, terms: Terms, known_links: KnownLinks | None = None) -> SumScores:
        """Return the weighted sum of these terms."""
        return ShortlistScores(
            terms, self.weights, self.repeat_weights, self.is_one_way, known_links
        )


def blended_scores(
    state: BlendState,
    model: LinkScores,
    graph_data: GraphData,
    relation: Relation,
    known_links: KnownLinks | None = None,
) -> SumScores:
    """Return a relation's scores, in a graph whose first nodes are the fitted ones."""
    blend = Blend(**state[relation.index])
    return blend.scores(blend.terms(model, graph_data, relation), known_links)


def refreshed_blends(
    state: BlendState,
    graph_data: GraphData,
    rng: np.random.Generator,
    *,
    keeps_vectors: bool = False,
    keeps_hubness: bool = False,
) -> BlendState:
    """Return the same weights, with the closed-form parts solved on this graph."""
    refreshed = []
    for stored, relation in zip(state, graph_data.relations(), strict=True):
        blend = Blend(**stored)
        walker = Walker(graph_data, Scales(**blend.scales))
        blend = with_closed_forms(
            blend, walker, relation, rng, keeps_hubness=keeps_hubness
        )
        if blend.vectors is not None and not keeps_vectors:
            links = walker.source_links(relation)
            n_new = len(graph_data) - len(blend.vectors)
            start = np.pad(blend.vectors, ((0, n_new), (0, 0)))
            vectors = singular_vectors(links, start.shape[1], rng, start, n_rounds=1)
            blend = blend._replace(vectors=vectors)
        refreshed.append(blend._asdict())
    return refreshed


def with_closed_forms(
    blend: Blend,
    walker: Walker,
    relation: Relation,
    rng: np.random.Generator,
    *,
    is_draft: bool = False,
    keeps_hubness: bool = False,
) -> Blend:
    """Compute the weights between targets and the hubness, if the blend uses them."""
    if SIMILAR in blend.paths:
        walker.store(item_similarities(walker, relation))
    elif LINEAR in blend.paths:
        links = walker.source_links(relation)
        is_one_set = not relation.is_bipartite
        walker.store(
            solve_linear_autoencoder(links, is_one_set, rng, is_draft=is_draft)
        )
    if blend.hubness is not None and not keeps_hubness:
        steps = hubness_steps(relation.link_type)
        blend = blend._replace(hubness=node_hubness(walker, steps, relation.sources))
    return blend._replace(scales=walker.scales._asdict())


def term_weights(state: BlendState) -> dict[str, float]:
    """Return each term's weight at typical degrees, for links of any type."""
    blend = Blend(**state[-1])
    weights = {name: weight[CONSTANT] for name, weight in blend.weights.items()}
    for name, weight in (blend.repeat_weights or {}).items():
        weights.setdefault(name, weight[CONSTANT])
    return weights


def blends_among(blends: BlendState | None, rows: np.ndarray) -> BlendState | None:
    """Return the stored blends without the values of any node outside `rows`.

    The weights between targets are not changed: `refreshed_blends` must solve them.
    """
    if blends is None:
        return None
    kept = []
    for blend in blends:
        for key in "vectors", "hubness", "is_in_tail":
            if (values := blend.get(key)) is not None:
                # Nodes that were added by an update may have no value.
                blend = blend | {key: values[rows[rows < len(values)]]}
        if stored := blend["scales"].get("landmarks"):
            parts = [Landmarks(**part).among(rows)._asdict() for part in stored]
            blend = blend | {"scales": blend["scales"] | {"landmarks": tuple(parts)}}
        kept.append(blend)
    return kept

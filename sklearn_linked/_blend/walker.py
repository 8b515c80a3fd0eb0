"""Following paths from a few nodes at a time, at a bounded cost."""

from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.links import Direction, Links
from .._graph.relations import Relation
from .._propagation.operator import marginals
from .._propagation.pairs import paired_links, recent_pairs
from .._training.statistics import ColumnStatistics, inverse_document_frequency
from .._training.visible import VisibleUnits
from .._utils.chunks import chunks
from .._utils.sparse import (
    ENTRIES_PER_PIECE,
    empty_csr,
    kernel_arrays,
    row_counts,
    to_canonical_csr,
    with_values,
    wrap_csr,
)
from .._utils.unit_rows import unit_sparse_rows
from .landmarks import Landmarks, fit_landmarks
from .order import Sequences
from .paths import MEASUREMENT_LAYERS, WORD_LAYERS, Step
from .walk import MIN_FACTOR, NO_ADDITIONS, Additions, Frontier, advance

# A path follows at most this many of a hub's links, and prefers unpopular targets.
_LINKS_PER_HUB = 2000
# Paths over attributes need two copies of them in memory.
_MAX_ATTRIBUTE_ENTRIES = 20_000_000
_LINK_LAYERS = "links", "recent"


class Scales(NamedTuple):
    """What `fit` learns about the values that paths multiply. Stored as a dict."""

    typical_weights: list[float]
    attribute_weights: np.ndarray | None
    half_life: float | None
    links_per_hub: int = _LINKS_PER_HUB
    stored_weights: tuple[np.ndarray, ...] | None = None
    landmarks: tuple[dict[str, Any], ...] = ()
    # Whether recency is read on an `EdgePairer`'s pairs, and not on all the links.
    decays_pairs: bool = False

    @classmethod
    def fit(
        cls,
        graph_data: GraphData,
        half_life: float | None,
        with_all_types: GraphData | None = None,
    ) -> "Scales":
        """Measure each type's median weight, the words' IDF, and the landmarks."""
        links = paired_links(with_all_types or graph_data)
        typical = [typical_weight(matrix) for matrix in links.matrices]
        weights, landmarks = None, []
        features = graph_data.features
        if features is not None and features.nnz <= _MAX_ATTRIBUTE_ENTRIES:
            stats = ColumnStatistics.of(features)
            is_word = ~VisibleUnits.choose(stats, "auto").is_gaussian
            landmarks = fit_landmarks(graph_data)
            for part in landmarks:
                is_word[part.columns] = False
            sizes = np.where(stats.total > 0, stats.total, 1) / stats.n_set.clip(1)
            if is_word.any():
                idf = inverse_document_frequency(stats.n_set, stats.n_rows)
                weights = (is_word * idf / sizes).astype(np.float32)
        stored = tuple(part._asdict() for part in landmarks)
        return cls(typical, weights, half_life, landmarks=stored, decays_pairs=True)

    @property
    def attribute_layers(self) -> list[str]:
        """The kinds of attributes that paths can follow."""
        has_words = self.attribute_weights is not None
        return ["attributes"] * has_words + ["measurements"] * bool(self.landmarks)


def typical_weight(links: sp.csr_array) -> float:
    """Return the median magnitude, which no single odd weight can move."""
    return float(np.median(np.abs(links.data))) if links.nnz else 1.0


def confidence(weights: np.ndarray, typical: float) -> np.ndarray:
    """Return how much links count: 1 at the typical weight, then a logarithm."""
    if len(weights) and weights.min() == weights.max() == typical:
        return np.ones(len(weights), np.float32)
    values = np.empty(len(weights), np.float32)
    for part in chunks(len(weights), ENTRIES_PER_PIECE):
        ratios = np.abs(weights[part], dtype=float) / typical
        values[part] = np.log1p(ratios) / np.log(2)
    return values


class _Layer(NamedTuple):
    """A matrix with its hubs' rows cut short, and its whole row and column sums."""

    matrix: sp.csr_array
    row_totals: np.ndarray
    column_totals: np.ndarray
    # See `advance`. It is set only for matrices with long rows.
    scan_from: int | None = None


class Walker:
    """A graph's matrices, each prepared when a step first needs it."""

    def __init__(self, graph_data: GraphData, scales: Scales) -> None:
        self._data, self.scales = graph_data, scales
        self._layers: dict[tuple, _Layer] = {}
        self._powers: dict[tuple, np.ndarray] = {}
        self._transitions: dict[tuple, sp.csr_array] = {}
        self._decayed: dict[float, Links] = {}

    def store(self, weights: sp.csr_array) -> None:
        """Set the weights between targets, before any step has followed them."""
        indptr, indices, data = kernel_arrays(weights)
        self.scales = self.scales._replace(stored_weights=(data, indices, indptr))

    def source_links(self, relation: Relation) -> sp.csr_array:
        """Return the confidence in each link from one of a relation's sources."""
        return relation.from_sources(self.weights("out", relation.link_type))

    def weights(
        self,
        direction: Direction,
        link_type: int | None,
        half_life: float | None = None,
    ) -> sp.csr_array:
        """Return the confidence in each link, under a half-life or none."""
        links = self._links(half_life)
        typical = self.scales.typical_weights
        if link_type is not None or links.n_types == 1:
            matrix = links.matrix(direction, link_type)
            values = confidence(matrix.data, typical[link_type or 0])
            return with_values(matrix, np.maximum(values, MIN_FACTOR))
        parts = [
            self.weights(direction, code, half_life) for code in range(len(typical))
        ]
        return to_canonical_csr(reduce(lambda a, b: a.maximum(b), parts))

    def _links(self, half_life: float | None) -> Links:
        if half_life is None:
            return paired_links(self._data)
        if half_life not in self._decayed:
            data = self._data
            if not self.scales.decays_pairs:
                data = replace(data, pairing=None)
            self._decayed[half_life] = recent_pairs(data, half_life)
        return self._decayed[half_life]

    def follow(
        self, steps: tuple[Step, ...], rows: np.ndarray, cache: dict[tuple, Frontier]
    ) -> Frontier:
        """Return where the steps lead from `rows`; `cache` shares earlier steps."""
        if steps not in cache:
            start = Frontier.at(rows)
            if self._is_empty(steps[-1]):  # the earlier steps would lead nowhere
                return start._replace(counts=np.zeros_like(start.counts))
            if len(steps) > 1:
                start = self.follow(steps[:-1], rows, cache)
            cache[steps] = self._push(start, steps[-1], rows)
        return cache[steps]

    def can_follow(self, steps: tuple[Step, ...], relation: Relation) -> bool:
        """Tell whether the node set has the attributes that a path needs, if any."""
        for place, step in enumerate(steps):
            if not step.reaches_nodes:
                nodes = relation.targets if place else relation.sources
                return bool(self.layer(step).row_totals[nodes].any())
        return True

    def _is_empty(self, step: Step) -> bool:
        return not self.layer(step).matrix.nnz and not len(self.additions(step).rows)

    def _push(self, start: Frontier, step: Step, rows: np.ndarray) -> Frontier:
        """Return where the paths from `rows` lead after one more step."""
        if step.n_starts is not None:
            start = start.narrowed(step.n_starts)
        layer = self.layer(step)
        source_scales, target_scales = self.degree_scales(step)
        return advance(
            start,
            layer.matrix,
            step.width,
            source_scales=source_scales,
            target_scales=target_scales,
            power=step.power,
            skipped=rows if step.reaches_nodes else None,
            additions=self.additions(step),
            scan_from=layer.scan_from,
        )

    def layer(self, step: Step) -> _Layer:
        """Return the matrix that a step multiplies by."""
        key = self._layer_key(step)
        if key not in self._layers:
            self._layers[key] = self._layer(step)
        return self._layers[key]

    def _layer_key(self, step: Step) -> tuple:
        """Name a step's matrix; undirected links have one for all directions."""
        has_direction = self._data.links.directed or step.layer not in _LINK_LAYERS
        direction = step.direction if has_direction else "out"
        return step.layer, direction, step.link_type, step.decay

    def degree_scales(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Return a step's factor for each node that it may leave, and may reach."""
        key, layer = self._layer_key(step), self.layer(step)
        return (
            self._power((key, "rows"), layer.row_totals, step.source_exponent),
            self._power((key, "columns"), layer.column_totals, step.target_exponent),
        )

    def additions(self, step: Step) -> Additions:
        """Return what new nodes bring to a step; here there are none."""
        return NO_ADDITIONS

    def _power(self, key: tuple, totals: np.ndarray, exponent: float) -> np.ndarray:
        if (key, exponent) not in self._powers:
            scales = np.maximum(totals, 1) ** -exponent
            self._powers[key, exponent] = scales.astype(np.float32)
        return self._powers[key, exponent]

    def _layer(self, step: Step) -> _Layer:
        if step.layer == "stored":
            matrix, ones = self._stored_weights(), np.ones(len(self._data))
            return _Layer(matrix, ones, ones, matrix.indices.min() if matrix.nnz else 0)
        matrix = self._matrix(step)
        row_totals, column_totals = marginals(matrix)
        matrix = cut_hubs(matrix, column_totals, self.scales.links_per_hub)
        return _Layer(matrix, row_totals, column_totals)

    def _matrix(self, step: Step) -> sp.csr_array:
        if step.layer in _LINK_LAYERS:
            half_life = self.scales.half_life if step.layer == "recent" else None
            return self.weights(step.direction, step.link_type, half_life)
        if step.layer == "history":
            return Sequences.of(self._data, step.link_type).history(step.decay)
        if step.layer in WORD_LAYERS + MEASUREMENT_LAYERS:
            matrix = self._words() if step.layer in WORD_LAYERS else self._closeness
            if step.layer.startswith("unlinked"):
                is_unlinked = self._data.links.degree() == 0
                values = matrix.data * is_unlinked.repeat(row_counts(matrix))
                matrix = with_values(matrix, values)
        else:
            key = step.link_type, step.decay
            if key not in self._transitions:
                sequences = Sequences.of(self._data, step.link_type)
                self._transitions[key] = sequences.transitions(step.decay)
            matrix = self._transitions[key]
        if step.direction == "out":
            return matrix
        return to_canonical_csr(
            matrix.T if step.direction == "in" else matrix + matrix.T
        )

    def _stored_weights(self) -> sp.csr_array:
        """Return the stored weights; nodes that came later have none."""
        n_nodes = len(self._data)
        if self.scales.stored_weights is None:
            return empty_csr((n_nodes, n_nodes))
        data, indices, indptr = self.scales.stored_weights
        indptr = np.pad(indptr, (0, n_nodes + 1 - len(indptr)), mode="edge")
        return wrap_csr(data, indices, indptr, (n_nodes, n_nodes))

    def _words(self) -> sp.csr_array:
        features, weights = self._data.features, self.scales.attribute_weights
        values = np.maximum(features.data * weights[features.indices], 0)  # type: ignore[union-attr,index]
        return _unit_rows(with_values(features, values))

    @cached_property
    def _closeness(self) -> sp.csr_array:
        """Each node's closeness to the landmarks of all node sets."""
        parts = [
            Landmarks(**part).closeness(self._data.features)
            for part in self.scales.landmarks
        ]
        return _unit_rows(to_canonical_csr(sp.hstack(parts)))


def _unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    unit = unit_sparse_rows(matrix)
    return with_values(unit, np.maximum(unit.data, MIN_FACTOR))


def cut_hubs(matrix: sp.csr_array, popularity: np.ndarray, limit: int) -> sp.csr_array:
    """Keep each row's `limit` largest entries, relative to the column's popularity."""
    hubs = np.flatnonzero(row_counts(matrix) > limit)
    if not len(hubs):
        return matrix
    values = matrix.data.copy()
    for start, stop in zip(matrix.indptr[hubs], matrix.indptr[hubs + 1], strict=True):
        row = values[start:stop]
        worth = row / np.sqrt(np.maximum(popularity[matrix.indices[start:stop]], 1))
        row[np.argpartition(-worth, limit)[limit:]] = 0
    return with_values(matrix, values)

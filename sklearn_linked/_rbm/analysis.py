"""What the links teach before training: which columns, types and hops matter.

Everything is judged by one test, whether it agrees across links. The hidden units used
for that come from the attributes' principal directions, as units trained on pairs would
agree even in a random graph.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._graph import GraphData
from .._propagation.column_weights import (
    ColumnSample,
    learn_column_weights,
    neighbor_contexts,
)
from .._propagation.homophily import MAX_HOPS, Homophily, measure_homophily
from .._propagation.hops import decaying
from .._propagation.link_embedding import HeldOutEmbedding, LinkEmbedding
from .._propagation.pairs import TypeWeights, given_type_weights, paired_links
from .._propagation.projection import principal_directions
from .._propagation.type_weights import learn_type_weights, learn_weight_power
from .._training.statistics import ColumnStatistics
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts, with_values
from .encoder import sigmoid
from .fitting import TrainingData
from .inputs import LinkReader
from .start import principal_weights, sample_size
from .training import mean_strength

_MAX_WEIGHT_SCALE = 1e25
_CONTEXT_DIRECTIONS = 16
_COMMON_TERM_SHARE = 0.1
_MAX_ROUNDS = 4
# Column weights have settled when their cosine with the last ones is this high.
_SETTLED_COSINE = 0.9
# Between these reliabilities of the attributes, the link embedding fades out.
_RELIABILITY_RANGE = 0.35, 0.55
# Held-out links favor the link embedding, whose small cliques are no segments.
_SHARE_POWER = 1.5
# The link embedding's share beside neighbor lists, for one node set and for two.
_SHARES_BESIDE_LISTS = 0.5, 1.0


class Analysis(NamedTuple):
    """`weights` start W. Without `embedding`, the links only smooth the features."""

    data: TrainingData
    units: VisibleUnits
    weights: np.ndarray
    homophily: Homophily
    embedding: LinkEmbedding | None = None
    column_weights: np.ndarray | None = None


@dataclass
class GraphAnalyzer:
    """Analyzes one graph for a machine of `width` hidden units.

    With `weighs` it learns how much columns and link weights count, and with `embeds`
    whether the links' own embedding should join the features.
    """

    graph_data: GraphData
    reader: LinkReader
    width: int
    weighs: bool
    embeds: bool
    rng: np.random.Generator

    def __post_init__(self) -> None:
        # With a stream of its own, the embedding does not depend on the attributes.
        self._embedding_rng = self.rng.spawn(1)[0]

    def analyze(self, kind: str) -> Analysis:
        """Return the analysis for this `kind` of visible units."""
        attributes = self.graph_data.features
        if attributes is None:
            return self._analyze_lists(kind)
        units = VisibleUnits.fit(attributes, kind)
        if self.weighs:
            units = units.with_normal_tails(attributes)
        analysis, components = self._start(units)
        if not (self.weighs or self.embeds) or analysis.data.pairs.nnz <= 2:
            return analysis
        return self._follow_links(analysis, components)

    def _analyze_lists(self, kind: str) -> Analysis:
        data = self._weigh_links(None)
        # A list's values weigh its link types, and must not switch IDF off.
        pattern = with_values(data.visible, np.ones(data.visible.nnz, np.float32))
        units = VisibleUnits.choose(ColumnStatistics.of(pattern), kind)
        analysis = self._start(units, data)[0]
        n_sets = len(self.graph_data.nodes.sets)
        if not self.embeds or not data.pairs.nnz:
            return analysis
        # Lists do as well, unless links have weights or the lists of two sets differ.
        if n_sets == 1 and np.ptp(np.abs(data.pairs.data)) == 0:
            return analysis
        held_out = HeldOutEmbedding.of(data.pairs, self._embedding_rng)
        if not held_out.is_significant():
            return analysis
        share, vectors = (
            _SHARES_BESIDE_LISTS[n_sets - 1],
            held_out.completed(data.pairs),
        )
        return analysis._replace(
            embedding=LinkEmbedding(share, vectors, scores_links=False)
        )

    def _start(
        self, units: VisibleUnits, data: TrainingData | None = None
    ) -> tuple[Analysis, np.ndarray]:
        """Return the analysis that these units give, and their principal components."""
        node_sets = self.graph_data.nodes.sets
        visible = self.graph_data.features if data is None else data.visible
        assert visible is not None
        weights = principal_weights(units, visible, self.width, self.rng)
        drive = np.zeros((visible.shape[0], self.width), np.float32)
        units.add_product(visible, np.arange(len(drive)), weights, drive)
        hidden = _centered(sigmoid(_centered(drive, node_sets)), node_sets)
        has_types = self.graph_data.links.n_types > 1
        count = visible.shape[1] if has_types else _CONTEXT_DIRECTIONS
        components = hidden @ principal_directions(hidden, count)
        data = data or self._weigh_links(components)
        homophily = measure_homophily(components, data.pairs, len(node_sets), self.rng)
        return Analysis(data, units, weights, homophily), components

    def _follow_links(self, analysis: Analysis, components: np.ndarray) -> Analysis:
        """Weigh the columns, and embed the links if the attributes are unreliable.

        Better columns give better contexts, so this repeats until the weights settle.
        """
        units, samples = analysis.units, self._samples(analysis)
        variances = np.sum([sample.variances for sample in samples], axis=0)
        weights, held_out = None, None
        used = np.ones(len(variances))
        for _ in range(_MAX_ROUNDS):
            pairs, leading = analysis.data.pairs, components[:, :_CONTEXT_DIRECTIONS]
            parts = neighbor_contexts(leading, pairs)
            reliability = 0.0
            if analysis.homophily.is_significant:
                reliability = max(
                    s.reliability(s.contexts(parts), used) for s in samples
                )
            if held_out is None and reliability < _RELIABILITY_RANGE[1]:
                held_out = HeldOutEmbedding.of(pairs, self._embedding_rng)
            if held_out is not None:
                parts.append(held_out.vectors)
            contexts = [sample.contexts(parts) for sample in samples]
            weights = learn_column_weights(
                samples, contexts, units.is_gaussian, weights
            )
            if weights is None or not self.weighs:
                break
            means = np.sum([sample.means for sample in samples], axis=0)
            weighted = units.weighted(weights, means)
            if _cosine(used, weights, variances) > _SETTLED_COSINE and (
                analysis.homophily.is_significant
            ):
                analysis = analysis._replace(units=weighted, column_weights=weights)
                break
            used = weights
            analysis, components = self._start(weighted)
            analysis = analysis._replace(column_weights=weights)

        share = float(np.interp(reliability, _RELIABILITY_RANGE, (1, 0)))
        # Unreliable attributes need more smoothing. Some agree only once pooled.
        n_hops = min(round(analysis.homophily.n_hops * (1 + share)), MAX_HOPS)
        if weights is not None and not analysis.homophily.is_significant:
            n_hops = MAX_HOPS
        analysis = analysis._replace(
            homophily=analysis.homophily._replace(n_hops=n_hops)
        )
        if not (self.embeds and share and held_out and held_out.is_significant()):
            return analysis
        if weights is not None:
            hop_weights = decaying(max(n_hops, 2))
            share *= held_out.share_beside(leading, hop_weights) ** _SHARE_POWER
        embedding = LinkEmbedding(share, held_out.completed(analysis.data.pairs))
        return analysis._replace(embedding=embedding if share else None)

    def _samples(self, analysis: Analysis) -> list[ColumnSample]:
        """Draw linked nodes from each node set that has several."""
        visible, samples = analysis.data.visible, []
        is_linked = row_counts(analysis.data.pairs) > 0
        for members in self.graph_data.nodes.sets:
            nodes = self.rng.permutation(members[is_linked[members]])
            nodes = nodes[: sample_size(visible)]
            if len(nodes) > 1:
                rows = _independent_columns(analysis.units, visible, nodes)
                samples.append(ColumnSample.of(nodes, rows))
        return samples

    def _weigh_links(self, components: np.ndarray | None) -> TrainingData:
        """Learn how much each link's own weight counts, and then each type."""
        graph_data, reader, rng = self.graph_data, self.reader, self.rng
        links = paired_links(graph_data)
        # Weights that a user has aged on purpose stay as they are.
        if self.weighs and (graph_data.pairing or {}).get("half_life") is None:
            powers = {
                name: learn_weight_power(links.matrix("both", code), components, rng)
                for code, name in enumerate(links.type_names or (None,))
            }
            reader = replace(reader, weight_powers=tuple(powers.items()))
        type_weights = None
        if links.type_names is not None:
            type_weights = given_type_weights(graph_data) or learn_type_weights(
                reader.links(graph_data), components, rng
            )
        return training_data(graph_data, reader, type_weights)


def training_data(
    graph_data: GraphData, reader: LinkReader, type_weights: TypeWeights | None
) -> TrainingData:
    """Return what to train on: attributes or, without any, neighbor lists."""
    reader = reader.weighing(graph_data, type_weights)
    visible = graph_data.features
    if visible is None:
        rows = np.arange(len(graph_data))
        visible = reader.neighbor_lists(graph_data, rows, graph_data)
    pairs = reader.pairs(graph_data)
    strength = mean_strength(pairs)
    if pairs.nnz and not 1 / _MAX_WEIGHT_SCALE < strength < _MAX_WEIGHT_SCALE:
        raise ValueError(
            f"The links' mean weight is {strength:.0e}, too far from 1 for float32. "
            'Rescale them, or use EdgePairer(weighting="binary").'
        )
    return TrainingData(graph_data, reader, type_weights, visible, pairs)


def _independent_columns(
    units: VisibleUnits, visible: sp.csr_array, nodes: np.ndarray
) -> sp.csr_array:
    """Return these nodes' units, with common terms freed of the scaling of rows.

    That scaling depends on the other terms, and would lend their agreement to noise.
    """
    rows = units.matrix(visible, nodes)
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    is_common = ~units.is_gaussian & (counts > _COMMON_TERM_SHARE * len(nodes))
    if not is_common.any():
        return rows
    unscaled = units._replace(is_gaussian=np.ones(len(counts), bool), limits=None)
    totals, new_totals = np.zeros((2, len(counts)))
    # In pieces, so that the sample is not held twice.
    for part in gen_batches(len(nodes), max(len(nodes) // 8, 1)):
        entries = slice(rows.indptr[part.start], rows.indptr[part.stop])
        columns, values = rows.indices[entries], rows.data[entries]
        is_changed = is_common[columns]
        totals += np.bincount(columns, values, len(counts))
        plain = unscaled.matrix(visible, nodes[part]).data[is_changed]
        values[is_changed] = np.sqrt(plain) + 1e-30
        new_totals += np.bincount(columns, values, len(counts))
    ratios = np.divide(totals, new_totals, np.ones(len(counts)), where=is_common)
    rows.data *= ratios.astype(np.float32)[rows.indices]
    return rows


def _cosine(first: np.ndarray, second: np.ndarray, variances: np.ndarray) -> float:
    """Return how alike the data is under two sets of column weights."""
    lengths = np.sqrt((variances @ first**2) * (variances @ second**2))
    return float(variances @ (first * second) / (lengths + 1e-300))


def _centered(values: np.ndarray, node_sets: list[np.ndarray]) -> np.ndarray:
    """Center the columns in place, in each node set apart."""
    for rows in node_sets if len(node_sets) > 1 else [slice(None)]:
        if len(values[rows]):
            values[rows] -= values[rows].mean(axis=0, dtype=float).astype(np.float32)
    return values

"""What the links teach before training: which columns, types and hops matter.

Everything is judged by one test, whether it agrees across links. The hidden units used
for that come from the attributes' principal directions, as units trained on pairs would
agree even in a random graph.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._kernels.products import dense_product
from .._propagation.column_weights import (
    ColumnSample,
    balancing_weights,
    learn_column_weights,
)
from .._propagation.copied_columns import copied_columns
from .._propagation.directions import SIGNIFICANCE, principal_directions
from .._propagation.held_out_embedding import HeldOutEmbedding
from .._propagation.homophily import (
    MAX_HOP_SCALE,
    MAX_HOPS,
    WEAK_AGREEMENT,
    Homophily,
    RandomWalk,
    Slopes,
    hop_scale,
    measure_homophily,
)
from .._propagation.nuisances import count_nuisances
from .._propagation.pairs import paired_links
from .._training.categories import with_limited_categories
from .._training.node_sets import fit_units
from .._training.statistics import ColumnStatistics
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts, with_values
from .embeddings import (
    RELIABILITY_RANGE,
    Embeddings,
    embedding_share,
    embeddings_beside_attributes,
    embeddings_beside_lists,
    factor_of_links,
)
from .inputs import LinkReader
from .principal_units import (
    centered,
    clipped,
    principal_units,
    sample_size,
    smoothed_units,
)
from .training_data import TrainingData, weigh_links

_CONTEXT_DIRECTIONS, _MAX_DIRECTIONS = 16, 48
# Where the leading components agree less, dozens of nuisances may hide better ones.
_FAINT_AGREEMENT = 0.05
_SURE_Z_SCORE = 10
_MAX_ROUNDS = 4
# Column weights have settled when their cosine with the last ones is this high.
_SETTLED_COSINE = 0.9
_RELIABILITY_BESIDE_NUISANCES = 0.2


class Analysis(NamedTuple):
    """`weights` start W, and `components` are their hidden units' principal ones.

    `contexts` are the means of the leading ones, one and two steps away. Components
    that do not follow the links are left out; `nuisances` holds their loadings.
    """

    data: TrainingData
    units: VisibleUnits
    weights: np.ndarray
    components: np.ndarray
    contexts: list[np.ndarray]
    homophily: Homophily
    nuisances: np.ndarray
    embeddings: Embeddings = ()
    column_weights: np.ndarray | None = None
    columns_agree: bool = False

    @property
    def is_in_doubt(self) -> bool:
        """Whether the links may follow directions that a quick search has missed."""
        n_units, width = self.weights.shape
        is_faint = abs(self.homophily.correlation) < _FAINT_AGREEMENT
        return is_faint and self.homophily.z_score < _SURE_Z_SCORE and n_units > width

    @property
    def prefers_lists(self) -> bool:
        """Whether the links of one node set form groups that no attribute follows."""
        if self.data.has_lists or self.data.graph.nodes.sides is not None:
            return False
        # Lists would miss the groups that link to each other, or differ in weights.
        is_plain = [embedding.scores_links for embedding in self.embeddings] == [True]
        return is_plain and not self.columns_agree


def analyze(
    graph_data: GraphData,
    reader: LinkReader,
    kind: str,
    width: int,
    rng: np.random.Generator,
    *,
    weighs: bool,
    embeds: bool,
) -> Analysis:
    """Analyze a graph for this `kind` of visible units, and `width` hidden units.

    With `weighs` it learns how much columns and link weights count, and with `embeds`
    whether the links' own embedding should join the features.
    """
    # With a stream of its own, the embedding does not depend on the attributes.
    embedding_rng = rng.spawn(1)[0]
    search = _Search(graph_data, reader, width, weighs, rng)
    if reader.attributes(graph_data) is not None:
        return _analyze_attributes(search, kind, embeds, embedding_rng)

    data = weigh_links(graph_data, reader, None, weighs, rng)
    # A list's values weigh its link types, and must not switch IDF off.
    pattern = with_values(data.visible, np.ones(data.visible.nnz, np.float32))
    units = VisibleUnits.choose(ColumnStatistics.of(pattern), kind)
    analysis = search.start(units, data)
    if not embeds:
        return analysis
    return analysis._replace(embeddings=embeddings_beside_lists(data, embedding_rng))


class _Search(NamedTuple):
    """Finds the principal components of any visible units, and how far they agree."""

    graph: GraphData
    reader: LinkReader
    width: int
    weighs: bool
    rng: np.random.Generator
    is_thorough: bool = False

    def start(self, units: VisibleUnits, data: TrainingData | None = None) -> Analysis:
        """Analyze these units. Without `data`, the links are weighed first."""
        graph, reader, _, weighs, rng, _ = self
        attributes = reader.attributes(graph)
        visible = attributes if data is None else data.visible
        weights, directions, components = self._decompose(units, visible)
        if data is None:
            evidence, links = components, paired_links(graph)
            if links.n_types > 1:
                is_copied = copied_columns(visible, links, rng.spawn(1)[0])
                if is_copied.any():
                    evidence = self._decompose(units.scaled(~is_copied), visible)[2]
            data = weigh_links(graph, reader, evidence, weighs, rng)
        removes_nuisances = weighs and attributes is not None
        components, contexts, homophily, n_nuisances = _measure_agreement(
            components, data.pairs, len(graph.nodes.sets), removes_nuisances
        )
        loadings = weights @ directions[:, :n_nuisances]
        return Analysis(data, units, weights, components, contexts, homophily, loadings)

    def _decompose(
        self, units: VisibleUnits, visible: sp.csr_array
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return weights, and their hidden units' directions and components."""
        graph, _, width, _, rng, is_thorough = self
        weights, hidden = principal_units(
            units, visible, graph.nodes.sets, width, rng, is_thorough=is_thorough
        )
        count = width if graph.links.n_types > 1 else _MAX_DIRECTIONS
        hidden = centered(clipped(hidden), graph.nodes.sets)
        directions = principal_directions(hidden, count)
        return weights, directions, dense_product(hidden, directions)


def _analyze_attributes(
    search: _Search, kind: str, embeds: bool, embedding_rng: np.random.Generator
) -> Analysis:
    weighs = search.weighs
    units = fit_units(search.graph, kind, warps=weighs)
    if weighs:
        units = with_limited_categories(units, search.graph)
    analysis = search.start(units)
    if not (weighs or embeds) or analysis.data.pairs.nnz <= 2:
        return analysis
    if analysis.is_in_doubt:
        thorough = search._replace(is_thorough=True)
        second = thorough.start(analysis.units, analysis.data)
        if second.homophily.z_score > max(analysis.homophily.z_score, SIGNIFICANCE):
            search, analysis = thorough, second
    analysis, reliability, held_out = _weigh_columns(analysis, search, embedding_rng)
    if search.is_thorough and analysis.homophily.n_hops:
        # The links have passed their test, so they may now sharpen the directions.
        weights = smoothed_units(analysis.units, analysis.data, analysis.weights)
        analysis = analysis._replace(weights=weights)
    link_factor = 1.0
    if embeds and held_out is not None:
        data, components = analysis.data, analysis.components
        if analysis.columns_agree and data.graph.nodes.sides is not None:
            # Only weighted columns may guide the embedding.
            held_out = data.held_out_embedding(embedding_rng, components) or held_out
            link_factor = factor_of_links(
                held_out, components, data.graph.nodes.sets[0]
            )
        embeddings = embeddings_beside_attributes(
            data,
            analysis.units,
            components,
            held_out,
            reliability if analysis.columns_agree else None,
            analysis.homophily.correlation < WEAK_AGREEMENT,
            link_factor,
            embedding_rng,
        )
        analysis = analysis._replace(embeddings=embeddings)
    homophily = _with_added_hops(analysis, reliability, weighs)
    homophily = homophily._replace(first_set_factor=link_factor)
    return analysis._replace(homophily=homophily)


def _measure_agreement(
    components: np.ndarray, pairs: sp.csr_array, n_sets: int, removes_nuisances: bool
) -> tuple[np.ndarray, list[np.ndarray], Homophily, int]:
    """Return the kept components, their contexts and homophily, and how many went."""
    # Two node sets share theirs, and the items may fall into dozens of categories.
    n_kept = _CONTEXT_DIRECTIONS if n_sets == 1 else _MAX_DIRECTIONS
    walk = RandomWalk.of(pairs, n_sets)
    for width in _CONTEXT_DIRECTIONS, _MAX_DIRECTIONS:
        leading = np.ascontiguousarray(components[:, :width])
        contexts = walk.contexts(leading)
        slopes = Slopes.of(leading, contexts)
        first = count_nuisances(leading, slopes, n_sets) if removes_nuisances else 0
        homophily = measure_homophily(
            leading[:, first:], slopes.after(first), walk, n_sets
        )
        is_clear = abs(homophily.correlation) > _FAINT_AGREEMENT
        if is_clear or not (removes_nuisances and pairs.nnz):
            break
    contexts = [part[:, first : first + _CONTEXT_DIRECTIONS] for part in contexts]
    return components[:, first : first + n_kept].copy(), contexts, homophily, first


def _weigh_columns(
    unweighted: Analysis, search: _Search, embedding_rng: np.random.Generator
) -> tuple[Analysis, float, HeldOutEmbedding | None]:
    """Return the analysis under column weights, and the attributes' reliability.

    Better columns give better contexts, so this repeats until the weights settle. The
    contexts of unreliable attributes need an embedding of the links, which comes third.
    """
    units, data, samples = unweighted.units, unweighted.data, []
    weighs, rng = search.weighs, search.rng
    is_linked, size = row_counts(data.pairs) > 0, sample_size(data.visible)
    for members in data.graph.nodes.sets:
        nodes = rng.permutation(members[is_linked[members]])[:size]
        if len(nodes) > 1:
            samples.append(ColumnSample.of(units, data.visible, nodes))
    means = np.sum([sample.means for sample in samples], axis=0)
    variances = np.sum([sample.variances for sample in samples], axis=0)

    analysis, used = unweighted, np.ones(data.visible.shape[1])
    is_provisional = weighs and units.kind == "mixed" and bool(samples)
    if is_provisional:
        used = balancing_weights(variances, units.is_gaussian, len(samples[0].nodes))
        analysis = search.start(units.weighted(used, means))

    weights, held_out = None, None
    for _ in range(_MAX_ROUNDS):
        parts, reliability = list(analysis.contexts), 0.0
        is_significant = analysis.homophily.is_significant
        if is_significant:
            reliability = max(sample.reliability(parts, used) for sample in samples)
        if analysis.nuisances.size:  # the columns confirm each other in those
            reliability = min(reliability, _RELIABILITY_BESIDE_NUISANCES)
        if held_out is None and embedding_share(reliability, data):
            held_out = analysis.data.held_out_embedding(embedding_rng)
        if held_out is not None:
            parts.append(held_out.vectors)
        weights = learn_column_weights(samples, parts, units.is_gaussian, weights)
        if weights is None or not weighs:
            analysis = unweighted if is_provisional else analysis
            break
        weighted = with_limited_categories(units.weighted(weights, means), data.graph)
        is_settled = _cosine(used, weights, variances) > _SETTLED_COSINE
        is_settled = is_settled and is_significant and not is_provisional
        if is_settled and not analysis.nuisances.size:
            analysis = analysis._replace(units=weighted, column_weights=weights)
            break
        # Even a small change may drop the nuisances, so they are counted again.
        analysis = search.start(weighted)._replace(column_weights=weights)
        if is_settled and analysis.nuisances.size:
            break
        used, is_provisional = weights, False
    return analysis._replace(columns_agree=weights is not None), reliability, held_out


def _with_added_hops(analysis: Analysis, reliability: float, weighs: bool) -> Homophily:
    """Lean on the hops as attributes are unreliable."""
    homophily, data = analysis.homophily, analysis.data
    hop_factor = np.interp(reliability, RELIABILITY_RANGE, (2, 1))
    n_hops = min(round(homophily.n_hops * hop_factor), MAX_HOPS)
    has_two_sets = data.graph.nodes.sides is not None
    if weighs and n_hops and not has_two_sets:
        homophily = homophily._replace(hop_scale=hop_scale(data.pairs, reliability))
    elif weighs and has_two_sets and analysis.embeddings:  # the links would count twice
        homophily = homophily._replace(hop_scale=1 / MAX_HOP_SCALE)
    # Some attributes agree only once pooled.
    if analysis.columns_agree and not homophily.is_significant:
        n_hops = MAX_HOPS
    return homophily._replace(n_hops=n_hops)


def _cosine(first: np.ndarray, second: np.ndarray, variances: np.ndarray) -> float:
    """Return how alike the data is under two sets of column weights."""
    lengths = np.sqrt((variances @ first**2) * (variances @ second**2))
    return float(variances @ (first * second) / (lengths + 1e-300))

"""What the links teach before training: which columns, types and hops matter.

Everything is judged by one test, whether it agrees across links. The hidden units used
for that come from the attributes' principal directions, as units trained on pairs would
agree even in a random graph.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._kernels.products import dense_product, sparse_product
from .._propagation.column_weights import (
    ColumnSample,
    balancing_weights,
    learn_column_weights,
)
from .._propagation.directions import (
    SIGNIFICANCE,
    principal_directions,
    sampled,
    whitening,
)
from .._propagation.homophily import (
    MAX_HOPS,
    WEAK_AGREEMENT,
    Homophily,
    hop_scale,
    measure_homophily,
    neighbor_contexts,
)
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.link_vectors import HeldOutEmbedding
from .._propagation.nuisances import count_nuisances
from .._propagation.pairs import paired_links
from .._propagation.weight_embedding import WeightEmbedding
from .._training.node_sets import fit_units
from .._training.schedule import initial_weights
from .._training.statistics import ColumnStatistics
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts, with_values
from .._utils.unit_rows import row_lengths
from .features import sigmoid
from .inputs import LinkReader
from .training_data import TrainingData, weigh_links

_POWER_ITERATIONS = 2
# The pre-activations start with this standard deviation.
_SPREAD = 0.08
_SAMPLE_ENTRIES = 2**20
_ENTRIES_PER_COLUMN = 30
_WANTED_ROWS = 2000
_CONTEXT_DIRECTIONS, _MAX_DIRECTIONS = 16, 48
# Where the leading components agree less, dozens of nuisances may hide better ones.
_FAINT_AGREEMENT = 0.05
_MAX_LENGTH_OVER_MEDIAN = 1.5
_MAX_ROUNDS = 4
# Column weights have settled when their cosine with the last ones is this high.
_SETTLED_COSINE = 0.9
# Between these reliabilities of the attributes, the added hops fade out.
_RELIABILITY_RANGE = 0.35, 0.55
_RELIABILITY_BESIDE_NUISANCES = 0.2
# The link embedding's share beside wholly unreliable attributes.
_MAX_SHARE = 0.85
# The most that plain links to a few common items take from attributes.
_MAX_SHARE_OF_PLAIN_LINKS = 0.75
# Between these numbers of columns, its least share falls from a half to none.
_FEW_COLUMNS = 16, 256
# With two node sets, hops hardly reduce the attributes' noise. So the embedding's odds
# are this many times higher, and it joins attributes up to this reliability.
_ODDS_FOR_TWO_SETS, _RELIABILITY_FOR_TWO_SETS = 3, 0.75
# How much what attributes predict of the embedding counts.
_PREDICTION_WEIGHT = 0.6
# A smaller share adds too little to be worth its time and memory.
_MIN_SHARE = 0.1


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
    embeddings: tuple[LinkEmbedding, ...] = ()
    column_weights: np.ndarray | None = None
    columns_agree: bool = False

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
    attributes, node_sets = reader.attributes(graph_data), graph_data.nodes.sets
    removes = weighs and attributes is not None

    def start(units: VisibleUnits, data: TrainingData | None = None) -> Analysis:
        visible = attributes if data is None else data.visible
        weights, hidden = _principal_units(units, visible, node_sets, width, rng)
        count = width if graph_data.links.n_types > 1 else _MAX_DIRECTIONS
        hidden = _centered(_clipped(hidden), node_sets)
        directions = principal_directions(hidden, count)
        components = dense_product(hidden, directions)
        data = data or weigh_links(graph_data, reader, components, weighs, rng)
        components, contexts, homophily, n_nuisances = _measure_agreement(
            components, data.pairs, len(node_sets), removes
        )
        loadings = weights @ directions[:, :n_nuisances]
        return Analysis(data, units, weights, components, contexts, homophily, loadings)

    if attributes is not None:
        analysis = start(fit_units(graph_data, kind, warps=weighs))
        if not (weighs or embeds) or analysis.data.pairs.nnz <= 2:
            return analysis
        analysis, reliability, held_out = _weigh_columns(
            analysis, start, weighs, rng, embedding_rng
        )
        held_out = held_out if embeds else None
        return _follow_links(analysis, reliability, held_out, weighs, embedding_rng)

    data = weigh_links(graph_data, reader, None, weighs, rng)
    # A list's values weigh its link types, and must not switch IDF off.
    pattern = with_values(data.visible, np.ones(data.visible.nnz, np.float32))
    analysis = start(VisibleUnits.choose(ColumnStatistics.of(pattern), kind), data)
    # Lists do as well as the embedding, unless links have weights or join two sets.
    pairs, has_two_sets = data.pairs, len(node_sets) > 1
    if embeds and pairs.nnz and (has_two_sets or np.ptp(np.abs(pairs.data)) > 0):
        held_out = data.held_out_embedding(embedding_rng)
        if held_out is not None and held_out.is_significant():
            pairs, link_units = data.pairs_to_embed()
            share, vectors = 1.0 if has_two_sets else 0.5, held_out.completed(pairs)
            embedding = LinkEmbedding(
                share, vectors, scores_links=False, units=link_units
            )
            analysis = analysis._replace(embeddings=(embedding,))
        return _with_weight_embedding(analysis, 1.0, embedding_rng)
    return analysis


def _measure_agreement(
    components: np.ndarray, pairs: sp.csr_array, n_sets: int, removes_nuisances: bool
) -> tuple[np.ndarray, list[np.ndarray], Homophily, int]:
    """Return the kept components, their contexts and homophily, and how many went."""
    # Two node sets share theirs, and the items may fall into dozens of categories.
    n_kept = _CONTEXT_DIRECTIONS if n_sets == 1 else _MAX_DIRECTIONS
    for width in _CONTEXT_DIRECTIONS, _MAX_DIRECTIONS:
        leading = np.ascontiguousarray(components[:, :width])
        contexts = neighbor_contexts(leading, pairs, n_sets)
        first = count_nuisances(leading, contexts, n_sets) if removes_nuisances else 0
        contexts = [part[:, first : first + _CONTEXT_DIRECTIONS] for part in contexts]
        homophily = measure_homophily(leading[:, first:], contexts, pairs, n_sets)
        is_clear = abs(homophily.correlation) > _FAINT_AGREEMENT
        if is_clear or not (removes_nuisances and pairs.nnz):
            break
    return components[:, first : first + n_kept].copy(), contexts, homophily, first


def _with_weight_embedding(
    analysis: Analysis, max_share: float, rng: np.random.Generator
) -> Analysis:
    """Add an embedding of the links' weights, if they tell more than the links do.

    It also reads plain links to a few common items, of which none can be held out.
    """
    graph_data, pairs = analysis.data.graph, analysis.data.pairs
    links = paired_links(graph_data)
    # The pairs may differ only by their types' weights.
    has_weights = any(matrix.nnz and np.ptp(matrix.data) for matrix in links.matrices)
    if not has_weights and (analysis.embeddings or graph_data.nodes.sides is None):
        return analysis
    components = None if analysis.data.has_lists else analysis.components
    given = graph_data.nodes.sides, components, bool(analysis.embeddings), rng
    if (embedding := WeightEmbedding.of(pairs, *given)) is None:
        return analysis
    # Types that count the same events go together, whether or not there are groups.
    typed = (links.matrix("both", code) for code in range(links.n_types))
    if links.n_types > 1 and not any(WeightEmbedding.of(x, *given) for x in typed):
        return analysis
    if not has_weights and components is not None:  # a classifier may need the columns
        max_share = min(max_share, _MAX_SHARE_OF_PLAIN_LINKS)
    embedding.share *= max_share
    return analysis._replace(embeddings=(*analysis.embeddings, embedding))


def _sample_size(visible: sp.csr_array) -> int:
    """Return how many rows to draw. Long rows get up to twice the usual entries."""
    n_nodes, n_units = visible.shape
    n_entries = max(_SAMPLE_ENTRIES, _ENTRIES_PER_COLUMN * n_units)
    n_rows = n_nodes * n_entries // max(visible.nnz, 1)
    return max(n_rows, min(2 * n_rows, _WANTED_ROWS))


def _principal_units(
    units: VisibleUnits,
    visible: sp.csr_array,
    node_sets: list[np.ndarray],
    width: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that span the main directions, and their centered hidden units.

    Every hidden unit mixes all the directions. The links play no part.
    """
    n_nodes, n_units = visible.shape
    rows = np.sort(rng.permutation(n_nodes)[: _sample_size(visible)])
    sample = units.matrix(visible, rows)
    columns = sample.T.tocsr()
    weights = initial_weights(n_units, width, 1.0, rng)
    for _ in range(_POWER_ITERATIONS):
        weights = sparse_product(columns, _centered(sparse_product(sample, weights)))
        weights = dense_product(weights, whitening(weights, 0.5))

    drive = _centered(units.product(visible, np.arange(n_nodes), weights), node_sets)
    spread = np.sqrt(np.mean(sampled(drive) ** 2))
    # If the nodes do not differ, the drive is rounding noise.
    factor = _SPREAD / spread if spread > 1e-4 else 0
    weights *= factor
    drive *= factor
    return weights, _centered(sigmoid(drive), node_sets)


def _centered(
    values: np.ndarray, node_sets: list[np.ndarray] | None = None
) -> np.ndarray:
    """Center the columns in place, in each node set apart."""
    for rows in node_sets if node_sets and len(node_sets) > 1 else [slice(None)]:
        if len(values[rows]):
            values[rows] -= values[rows].mean(axis=0, dtype=float).astype(np.float32)
    return values


def _clipped(hidden: np.ndarray) -> np.ndarray:
    """Shorten the longest rows in place, or nodes with few attributes dominate."""
    lengths = row_lengths(hidden)[:, None]
    limit = _MAX_LENGTH_OVER_MEDIAN * np.median(lengths) + 1e-20
    hidden *= limit / np.maximum(lengths, limit)
    return hidden


def _weigh_columns(
    unweighted: Analysis,
    start: Callable[[VisibleUnits], Analysis],
    weighs: bool,
    rng: np.random.Generator,
    embedding_rng: np.random.Generator,
) -> tuple[Analysis, float, HeldOutEmbedding | None]:
    """Return the analysis under column weights, and the attributes' reliability.

    Better columns give better contexts, so this repeats until the weights settle. The
    contexts of unreliable attributes need an embedding of the links, which comes third.
    """
    units, data, samples = unweighted.units, unweighted.data, []
    is_linked, size = row_counts(data.pairs) > 0, _sample_size(data.visible)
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
        analysis = start(units.weighted(used, means))

    weights, held_out = None, None
    for _ in range(_MAX_ROUNDS):
        parts, reliability = list(analysis.contexts), 0.0
        is_significant = analysis.homophily.is_significant
        if is_significant:
            reliability = max(sample.reliability(parts, used) for sample in samples)
        if analysis.nuisances.size:  # the columns confirm each other in those
            reliability = min(reliability, _RELIABILITY_BESIDE_NUISANCES)
        if held_out is None and _embedding_share(reliability, data):
            held_out = analysis.data.held_out_embedding(embedding_rng)
        if held_out is not None:
            parts.append(held_out.vectors)
        weights = learn_column_weights(samples, parts, units.is_gaussian, weights)
        if weights is None or not weighs:
            analysis = unweighted if is_provisional else analysis
            break
        weighted = units.weighted(weights, means)
        is_settled = _cosine(used, weights, variances) > _SETTLED_COSINE
        is_settled = is_settled and is_significant and not is_provisional
        if is_settled and not analysis.nuisances.size:
            analysis = analysis._replace(units=weighted, column_weights=weights)
            break
        # Even a small change may drop the nuisances, so they are counted again.
        analysis = start(weighted)._replace(column_weights=weights)
        if is_settled and analysis.nuisances.size:
            break
        used, is_provisional = weights, False
    return analysis._replace(columns_agree=weights is not None), reliability, held_out


def _embedding_share(reliability: float, data: TrainingData) -> float:
    """Return the link embedding's share beside such attributes, or 0 if too small."""
    has_two_sets = data.graph.nodes.sides is not None
    enough = _RELIABILITY_FOR_TWO_SETS if has_two_sets else _RELIABILITY_RANGE[1]
    share = _MAX_SHARE * max(1 - reliability / enough, 0)
    if has_two_sets:
        share = _ODDS_FOR_TWO_SETS * share / (_ODDS_FOR_TWO_SETS * share + 1 - share)
    else:  # a few columns can confirm each other, and still say little
        widths = np.log2(_FEW_COLUMNS)
        share = max(share, np.interp(np.log2(data.visible.shape[1]), widths, (0.5, 0)))
    return float(share) if share >= _MIN_SHARE else 0.0


def _follow_links(
    analysis: Analysis,
    reliability: float,
    held_out: HeldOutEmbedding | None,
    weighs: bool,
    rng: np.random.Generator,
) -> Analysis:
    """Lean on the hops and on the links' embedding as attributes are unreliable."""
    homophily, pairs = analysis.homophily, analysis.data.pairs
    has_two_sets = analysis.data.graph.nodes.sides is not None
    hop_factor = np.interp(reliability, _RELIABILITY_RANGE, (2, 1))
    n_hops = min(round(homophily.n_hops * hop_factor), MAX_HOPS)
    if weighs and n_hops and not has_two_sets:
        homophily = homophily._replace(hop_scale=hop_scale(pairs, reliability))
    # Some attributes agree only once pooled.
    if analysis.columns_agree and not homophily.is_significant:
        n_hops = MAX_HOPS
    analysis = analysis._replace(homophily=homophily._replace(n_hops=n_hops))

    share, prediction_weight = 1.0, 0.0
    if analysis.columns_agree:
        prediction_weight = _PREDICTION_WEIGHT
        share = _embedding_share(reliability, analysis.data)
    if share and held_out is not None and has_two_sets and analysis.columns_agree:
        # Only weighted columns may guide it.
        held_out = analysis.data.held_out_embedding(rng, analysis.components)
    if not share or held_out is None:
        return analysis
    pairs, units = analysis.data.pairs_to_embed()
    embedding = partial(LinkEmbedding, prediction_weight=prediction_weight, units=units)
    found = []
    if held_out.is_significant():
        found.append(embedding(share, held_out.completed(pairs)))
    if not has_two_sets and homophily.correlation < WEAK_AGREEMENT:
        # Groups that link to each other are those that agree across negated links.
        negated = with_values(pairs, -pairs.data)
        opposed = HeldOutEmbedding.of(negated, rng)
        # Many real graphs have a trace of those, weaker than their communities.
        if opposed.z_score() > max(SIGNIFICANCE, 0.75 * held_out.z_score()):
            vectors = opposed.completed(negated)
            found.append(
                embedding(share / (1 + len(found)), vectors, scores_links=False)
            )
    analysis = analysis._replace(embeddings=tuple(found))
    return _with_weight_embedding(analysis, share, rng)


def _cosine(first: np.ndarray, second: np.ndarray, variances: np.ndarray) -> float:
    """Return how alike the data is under two sets of column weights."""
    lengths = np.sqrt((variances @ first**2) * (variances @ second**2))
    return float(variances @ (first * second) / (lengths + 1e-300))

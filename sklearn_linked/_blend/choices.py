"""The candidates among which held-out links are to be found, and their terms."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .._graph.relations import Relation
from .._scoring.kernels import block_top_k
from .._scoring.scores import Ranking, block_height, empty_ranking
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, row_counts, to_canonical_csr
from .softmax import Choices
from .sum_scores import SumScores
from .terms import Columns, NodeTerm, Pairs, Rows, Term

_N_NEGATIVES = 256
_MAX_LINKS_AGAINST_NEGATIVES = 4000
_MAX_LINKS_AGAINST_PAIRS = 1000
_PAIRS_PER_LINK = 16
_N_BEST = 200
_N_BEST_COLD = 50
_MAX_ROWS = 4000
_MIN_ROWS = 400
# Fewer rows are ranked where they would need more scores than this.
_MAX_SCORES = 200_000_000


class Layout:
    """The free parameters: each scales one part of the weights of one or more terms."""

    def __init__(self) -> None:
        self._parameters: list[tuple[dict[str, float], int]] = []
        self.prior = np.empty(0)

    def add(self, ratios: dict[str, float], part: int, prior: float = 0.0) -> None:
        """Add a parameter, of which each named term gets its ratio."""
        self._parameters.append((ratios, part))
        self.prior = np.append(self.prior, prior)

    def weights(self, values: np.ndarray) -> dict[str, list[float]]:
        """Return the terms' weights at these values of the parameters."""
        weights: dict[str, list[float]] = {}
        for (ratios, part), value in zip(self._parameters, values, strict=True):
            for name, ratio in ratios.items():
                weights.setdefault(name, [0.0] * 3)[part] += float(ratio * value)
        return weights

    def features(self, scores: SumScores, rows: Rows, nodes: np.ndarray) -> np.ndarray:
        """Return what each parameter multiplies, for each row's own candidates."""
        slots = np.repeat(np.arange(len(nodes)), nodes.shape[1])
        pairs = Pairs(rows, slots, nodes.clip(0).ravel())
        contexts = scores.contexts.table(pairs)
        names = self.weights(self.prior)
        values = {name: scores.terms[name].values(pairs) for name in names}
        columns = [
            contexts[part] * sum(ratio * values[name] for name, ratio in ratios.items())
            for ratios, part in self._parameters
        ]
        return np.stack(columns, axis=-1).reshape(*nodes.shape, -1)

    def no_choices(self) -> Choices:
        """Return no rows of candidates."""
        nothing = np.empty((0, 1), np.float32)
        return Choices(np.empty((0, 1, len(self.prior)), np.float32), nothing, nothing)


def random_candidates(
    terms: list[Term],
    held: sp.csr_array,
    known: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> Choices:
    """Set each held-out link, in the first place, against random negative samples."""
    links = np.sort(rng.permutation(held.nnz)[:_MAX_LINKS_AGAINST_NEGATIVES])
    sources = entry_rows(held)[links]
    nodes = np.empty((len(links), 1 + _N_NEGATIVES), np.int32)
    offsets = np.zeros(nodes.shape, np.float32)
    chosen = np.zeros(nodes.shape, np.float32)
    features = np.empty((*nodes.shape, len(terms)), np.float32)
    if not len(links):
        return Choices(features, offsets, chosen)
    negatives = rng.choice(relation.targets, _N_NEGATIVES)
    nodes[:, 0], nodes[:, 1:] = held.indices[links], negatives
    chosen[:, 0] = 1
    is_excluded = known[sources][:, negatives].toarray() != 0
    is_excluded |= (nodes[:, :1] == negatives) | (sources[:, None] == negatives)
    offsets[:, 1:][is_excluded] = -np.inf
    slots = np.repeat(np.arange(len(links)), nodes.shape[1])
    pairs = Pairs(Rows(sources), slots, nodes.ravel())
    for place, term in enumerate(terms):
        features[..., place] = term.values(pairs).reshape(nodes.shape)
    return Choices(features, offsets, chosen)


def random_pairs(
    scores: SumScores,
    terms: list[NodeTerm],
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> Choices:
    """Set each held-out link against a few random pairs, one at a time, as AUC does.

    The features are the pair's score so far, then the `terms` of its source.
    """

    def features(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        views = scores._points_of_view(sources, targets, relation)[0]
        columns = [term.as_source[views].mean(axis=0) for term in terms]
        so_far = scores._score_links(sources, targets, relation)
        return np.column_stack([so_far, *columns])

    links = rng.permutation(held.nnz)[:_MAX_LINKS_AGAINST_PAIRS]
    linked = features(entry_rows(held)[links], held.indices[links])
    # Paths are followed once for each node, so the pairs share a few nodes.
    sources, targets = (
        rng.choice(rng.choice(nodes, _N_NEGATIVES), _PAIRS_PER_LINK * len(links))
        for nodes in (relation.sources, relation.targets)
    )
    sides = linked.repeat(_PAIRS_PER_LINK, axis=0), features(sources, targets)
    offsets, chosen = np.zeros((2, len(sources), 2), np.float32)
    is_excluded = (scores.known[sources, targets] != 0) | (sources == targets)
    offsets[is_excluded, 1] = -np.inf
    chosen[:, 0] = 1 / _PAIRS_PER_LINK
    return Choices(np.stack(sides, axis=1), offsets, chosen)


def new_links(held: sp.csr_array, known: sp.csr_array) -> sp.csr_array:
    """Return the held-out links that repeat no known one."""
    return to_canonical_csr(held.astype(bool) > known.astype(bool))


def best_candidates(
    scores: SumScores,
    layout: Layout,
    held: sp.csr_array,
    relation: Relation,
    cold_nodes: np.ndarray,
    rng: np.random.Generator,
) -> Choices:
    """Return each node's best new candidates, and the best of the `cold_nodes`."""
    targets = relation.targets
    cold_nodes = np.intersect1d(cold_nodes, targets)
    if len(cold_nodes):  # nodes that are really new have no link to hold out
        is_warm = scores.contexts.is_cold[targets] == 0
        targets = np.union1d(targets[is_warm], cold_nodes)
    cold_slots = np.searchsorted(targets, cold_nodes)
    parts = []
    for rows, block in _blocks_of_new_links(scores, held, targets, rng):
        cold = _best(
            np.ascontiguousarray(block[:, cold_slots]), cold_nodes, _N_BEST_COLD
        )
        block[:, cold_slots] = -np.inf
        nodes = np.hstack([_best(block, targets, _N_BEST).nodes, cold.nodes])
        offsets = np.where(nodes < 0, -np.inf, 0).astype(np.float32)
        features = layout.features(scores, rows, nodes)
        parts.append(Choices(features, offsets, _hits(held, rows, nodes)).with_hits())
    return Choices.concat(parts) if parts else layout.no_choices()


def repeat_candidates(
    scores: SumScores,
    layout: Layout,
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> Choices:
    """Return each node's strongest known links, and last its best new ones as one."""
    parts = []
    # Where no link ever repeats, a few rows are enough to learn that.
    max_rows = _MAX_ROWS if held.multiply(scores.known).nnz else _MIN_ROWS
    for rows, block in _blocks_of_new_links(
        scores, held, relation.targets, rng, max_rows
    ):
        best = _best(block, relation.targets, _N_BEST)
        nodes = _strongest_links(scores.known[rows.nodes])
        features = np.pad(
            layout.features(scores, rows, nodes), ((0, 0), (0, 1), (0, 0))
        )
        with np.errstate(divide="ignore"):
            offsets = [np.where(nodes < 0, -np.inf, 0), logsumexp(best.scores, axis=1)]
        chosen = (
            _hits(held, rows, nodes),
            _hits(held, rows, best.nodes).sum(axis=1),
        )
        offsets_and_hits = (
            np.column_stack(p).astype(np.float32) for p in (offsets, chosen)
        )
        parts.append(Choices(features, *offsets_and_hits).with_hits())
    return Choices.concat(parts) if parts else layout.no_choices()


def _blocks_of_new_links(
    scores: SumScores,
    held: sp.csr_array,
    targets: np.ndarray,
    rng: np.random.Generator,
    max_rows: int = _MAX_ROWS,
) -> Iterator[tuple[Rows, np.ndarray]]:
    """Score a sample of the nodes with a held-out link; known links get -inf."""
    count = np.clip(_MAX_SCORES // max(len(targets), 1), _MIN_ROWS, max_rows)
    sample = rng.permutation(np.flatnonzero(row_counts(held)))[:count].astype(np.int32)
    columns = Columns(targets, scores.n_nodes)
    for part in chunks(len(sample), block_height(targets)):
        rows = Rows(sample[part])
        block = np.empty((len(rows.nodes), len(targets)), np.float32)
        scores.fill(rows, columns, block)
        known = scores.known[rows.nodes]
        owners = np.append(entry_rows(known), np.arange(len(block)))
        slots = columns.slots[np.append(known.indices, rows.nodes)]
        block[owners[slots >= 0], slots[slots >= 0]] = -np.inf
        yield rows, block


def _best(block: np.ndarray, columns: np.ndarray, k: int) -> Ranking:
    ranking = empty_ranking(len(block), min(k, len(columns)))
    if len(columns):
        block_top_k(block, columns, *ranking)
    return ranking


def _strongest_links(known: sp.csr_array) -> np.ndarray:
    owners = entry_rows(known)
    order = np.lexsort((-np.abs(known.data), owners))
    ranks = np.arange(known.nnz) - known.indptr[owners]
    is_listed = ranks < _N_BEST
    nodes = np.full((known.shape[0], _N_BEST), -1, np.int32)
    nodes[owners[is_listed], ranks[is_listed]] = known.indices[order[is_listed]]
    return nodes


def _hits(held: sp.csr_array, rows: Rows, nodes: np.ndarray) -> np.ndarray:
    """Mark which of each row's `nodes` are held-out links."""
    sources = np.repeat(rows.nodes, nodes.shape[1])
    is_held = (held[sources, nodes.clip(0).ravel()] != 0).reshape(nodes.shape)
    return (is_held & (nodes >= 0)).astype(np.float32)

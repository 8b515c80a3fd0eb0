"""Training sets for the terms' weights: held-out links among other candidates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .._graph.negatives import draw_negatives
from .._graph.relations import Relation
from .._kernels.pool import map_batches
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows, row_counts
from .paths import LINEAR
from .softmax import Choices
from .sum_scores import ROWS_PER_BATCH, SumScores
from .terms import CONSTANT, IF_COLD, N_PARTS, Query, Terms

_N_NEGATIVES = 256
# Few weights are learned against random candidates, so this many links are enough.
_MAX_LINKS = 1000
_PAIRS_PER_LINK = 16
_N_BEST = 200
# The top of a list matters most, so fewer candidates are better if they still contain
# enough held-out links. They do if many links are held out, or if an undirected graph
# is dense enough for the linear autoencoder.
_N_BEST_IF_MANY_HITS, _MANY_HELD = 70, 10_000
_MAX_ROWS = 4096
_ROWS_PER_PARAMETER = 256


class Parameter(NamedTuple):
    """A coefficient to learn, which several terms may share.

    For each term in `ratios`, one `part` of its weight gains the coefficient times the
    term's ratio. The coefficient is shrunk toward its `prior`.
    """

    ratios: dict[str, float]
    part: int = CONSTANT
    prior: float = 0.0


def weights_of(
    parameters: Sequence[Parameter], values: Iterable[float]
) -> dict[str, list[float]]:
    """Return the terms' weights at these values of the parameters."""
    weights: dict[str, list[float]] = {}
    for (ratios, part, _), value in zip(parameters, values, strict=True):
        for name, ratio in ratios.items():
            weights.setdefault(name, [0.0] * N_PARTS)[part] += float(ratio * value)
    return weights


def is_known(held: sp.csr_array, terms: Terms) -> np.ndarray:
    """Tell which of the held-out links are between nodes that are linked already."""
    if not held.nnz:  # SciPy would look up a sparse array
        return np.zeros(0, bool)
    return terms.known[entry_rows(held), held.indices] != 0


def random_candidates(
    terms: Terms,
    parameters: Sequence[Parameter],
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> list[Choices]:
    """Compare each held-out link with random targets of the same source."""
    if not held.nnz:
        return []
    links = np.sort(rng.permutation(held.nnz)[:_MAX_LINKS])
    sources, targets = entry_rows(held)[links], held.indices[links, None]
    drawn, is_negative = draw_negatives(
        terms.known, sources, relation.targets, rng, _N_NEGATIVES, shared=True
    )
    nodes = np.hstack([targets, np.where(is_negative & (drawn != targets), drawn, -1)])
    chosen = np.zeros(nodes.shape, np.float32)
    chosen[:, 0] = 1
    return [_choices(Query(terms, sources), parameters, nodes, chosen)]


def random_pairs(
    scores: SumScores,
    names: Sequence[str],
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> list[Choices]:
    """Compare each held-out link with a few random pairs, one at a time, as AUC does.

    The features are the pair's score so far, then the named terms of its source.
    """

    def features(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        views = scores._points_of_view(sources, targets, relation)[0]
        columns = [scores.terms.nodes[name][0][views].mean(axis=0) for name in names]
        so_far = scores._score_links(sources, targets, relation)
        return np.column_stack([so_far, *columns])

    links = rng.permutation(held.nnz)[:_MAX_LINKS]
    linked = features(entry_rows(held)[links], held.indices[links])
    # Following paths costs time for each distinct node, so the pairs share few nodes.
    sources = rng.choice(relation.sources, _N_NEGATIVES)
    sources = rng.choice(sources, _PAIRS_PER_LINK * len(links))
    pool = rng.choice(relation.targets, _N_NEGATIVES)
    targets, is_negative = draw_negatives(scores.terms.known, sources, pool, rng)
    sides = linked.repeat(_PAIRS_PER_LINK, axis=0), features(sources, targets[:, 0])
    offsets, chosen = np.zeros((2, len(sources), 2), np.float32)
    offsets[~is_negative[:, 0], 1] = -np.inf
    chosen[:, 0] = 1 / _PAIRS_PER_LINK
    return [Choices(np.stack(sides, axis=1), offsets, chosen)]


def best_candidates(
    scores: SumScores,
    parameters: Sequence[Parameter],
    held: sp.csr_array,
    relation: Relation,
    cold_nodes: np.ndarray,
    rng: np.random.Generator,
) -> list[Choices]:
    """Return each node's best new candidates, and the best of the `cold_nodes`."""
    targets = relation.targets
    cold_nodes = cold_nodes[relation.is_target[cold_nodes]]
    if len(cold_nodes):  # only these cold nodes can have a held-out link
        targets = targets[scores.terms.is_cold[targets] == 0]
    is_dense = relation.is_symmetric and LINEAR in scores.terms.paths
    has_many_hits = is_dense or held.nnz >= _MANY_HELD
    count = _N_BEST_IF_MANY_HITS if has_many_hits else _N_BEST

    def choices_of(rows: np.ndarray) -> Choices:
        query = Query(scores.terms, rows)
        nodes = scores.best_new(query, targets, count).nodes
        if len(cold_nodes):
            cold = scores.best_new(query, cold_nodes, _N_BEST // 4)
            nodes = np.hstack([nodes, cold.nodes])
        return _choices(query, parameters, nodes, _hits(held, query, nodes))

    return map_batches(choices_of, _batches(held, len(parameters), rng))


def repeat_candidates(
    scores: SumScores,
    parameters: Sequence[Parameter],
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> Iterator[Choices]:
    """Yield each node's strongest known links, as candidates for a repeat.

    One last candidate stands for all its best new ones, by their log-sum-exp.
    """
    has_repeats = is_known(held, scores.terms).any()
    for rows in _batches(held, len(parameters), rng):
        query = Query(scores.terms, rows)
        new = scores.best_new(query, relation.targets, _N_BEST)
        nodes = _strongest_links(query.known)
        nodes = np.pad(nodes, ((0, 0), (0, 1)), constant_values=-1)
        hits = _hits(held, query, nodes)
        hits[:, -1] = _hits(held, query, new.nodes).sum(axis=1)
        choices = _choices(query, parameters, nodes, hits)
        choices.features[:, -1] = 0
        with np.errstate(divide="ignore"):
            choices.offsets[:, -1] = logsumexp(new.scores[hits.any(axis=1)], axis=1)
        yield choices
        if not has_repeats:  # one batch shows that links do not repeat
            return


def _batches(
    held: sp.csr_array, n_parameters: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return batches from a sample of the nodes that have a held-out link."""
    size = min(_ROWS_PER_PARAMETER * n_parameters, _MAX_ROWS)
    sample = rng.permutation(np.flatnonzero(row_counts(held)))[:size]
    return [sample[part] for part in chunks(len(sample), ROWS_PER_BATCH)]


def _choices(
    query: Query, parameters: Sequence[Parameter], nodes: np.ndarray, hits: np.ndarray
) -> Choices:
    """Return what each parameter multiplies, for the rows that have a hit.

    `nodes` are each row's candidates, padded with -1.
    """
    rows = np.flatnonzero(hits.any(axis=1))
    nodes, hits = nodes[rows], hits[rows]
    slots, targets = rows.repeat(nodes.shape[1]), nodes.clip(0).ravel()
    names = {name for parameter in parameters for name in parameter.ratios}
    values = {name: query.values(name, slots, targets) for name in names}
    factors = {
        CONSTANT: 1,
        IF_COLD: query.terms.is_cold[targets],
        **query.terms.covariates(query.rows[slots]),
    }
    columns = [
        factors[part] * sum(ratio * values[name] for name, ratio in ratios.items())
        for ratios, part, _ in parameters
    ]
    features = np.stack(columns, axis=-1).reshape(*nodes.shape, len(columns))
    offsets = np.where(nodes < 0, -np.inf, 0).astype(np.float32)
    # The metrics average over nodes, so a node with many hits must not dominate.
    return Choices(features, offsets, hits / np.sqrt(hits.sum(axis=1, keepdims=True)))


def _strongest_links(known: sp.csr_array) -> np.ndarray:
    """Return the targets of each row's heaviest links, padded with -1."""
    owners = entry_rows(known)
    order = np.lexsort((-np.abs(known.data), owners))
    ranks = np.arange(known.nnz) - known.indptr[owners]
    is_listed = ranks < _N_BEST
    nodes = np.full((known.shape[0], _N_BEST), -1, np.int32)
    nodes[owners[is_listed], ranks[is_listed]] = known.indices[order[is_listed]]
    return nodes


def _hits(held: sp.csr_array, query: Query, nodes: np.ndarray) -> np.ndarray:
    """Return how much each of a row's `nodes` counts as a held-out link."""
    hits = np.zeros(nodes.shape, np.float32)
    slots, places = np.nonzero(nodes >= 0)
    if len(slots):
        hits[slots, places] = held[query.rows[slots], nodes[slots, places]]
    return hits

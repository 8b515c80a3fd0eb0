"""The classifier's training sets: links that a base predictor was not shown."""

from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from .._graph import GraphData
from .._graph.attributes import take_rows
from .._graph.link_table import LinkTable
from .._graph.links import table_matrix
from .._graph.negatives import draw_negatives, sample_negatives
from .._graph.relations import Relation
from .._graph.split import split_links, split_sessions
from .._scoring import LinkScores
from .._scoring.nested import Nested
from .._scoring.queries import excluded_candidates
from .._utils.sparse import entry_rows, to_canonical_csr
from .._views import Graph
from .calibration import Examples
from .features import PairFeatures
from .scores import base_scores

# Each fold hides few links, so that the rest still resembles the whole graph.
_N_FOLDS = 6
# More hidden links would cost further fits of the base, and gain no accuracy.
_MAX_HIDDEN_LINKS = 10_000
# Timed folds step back in time, where the graph soon differs from the latest.
_N_TIMED_FOLDS = 3
_NEGATIVES_PER_LINK = 5
# The chance that an end becomes a newcomer. It is above a half, so both ends may.
_SWAP_CHANCE = 0.6
# Calibration reads the best candidates of this many nodes, and a few random ones.
_N_CALIBRATION_NODES = 2000
_N_BEST = 20
_N_RANDOM = 5
_N_SCALING_NODES = 500


class TrainingSets(NamedTuple):
    """Training examples for known nodes and newcomers, and a sample to calibrate on."""

    known: Examples
    newcomers: Examples
    population: Examples


def fit_base(base: Any, graph_data: GraphData) -> tuple[Any, GraphData]:
    """Fit a clone of `base`; also return the graph as its last step receives it."""
    view = Graph._of(graph_data)
    fitted = clone(base).fit(view)
    earlier_steps, predictor = Nested.inside(fitted)
    for step in earlier_steps:
        view = step.transform(view)
    links = predictor._known_data().links
    return fitted, replace(view._for_fit().for_model(), links=links)


def cross_fitted_examples(
    base: Any,
    graph_data: GraphData,
    final: tuple[Any, GraphData],
    weights: np.ndarray | None,
    rng: np.random.RandomState,
) -> list[TrainingSets]:
    """Return each relation's examples, from links hidden one fold at a time.

    `final` is the result of `fit_base` on all the links. A fold's base may choose other
    terms, so its scores are brought to the final one's scale.
    """
    links, relations = graph_data.links, graph_data.relations()
    n_folds = _N_FOLDS if links.events is None else _N_TIMED_FOLDS
    n_rows = links.n_records
    n_folds = min(n_folds, ceil(_MAX_HIDDEN_LINKS * _N_FOLDS / max(n_rows, 1)))
    folds: list[list[TrainingSets]] = [[] for _ in relations]
    splits = split_links(links, 1 / _N_FOLDS, rng, n_folds=n_folds, whole_links=True)
    relation = graph_data.relation()
    if sessions := split_sessions(links, relation, 1 / _N_FOLDS, _MAX_HIDDEN_LINKS):
        splits, n_folds = iter([sessions]), 1
    n_nodes = _N_CALIBRATION_NODES // n_folds
    seed = rng.randint(2**31 - 1)
    final_levels = [
        _score_levels(base_scores(*final, code), final[1], code, seed)
        for code in (relation.link_type for relation in relations)
    ]
    for rest, held in splits if len(links) > 1 else ():
        fitted, shown = fit_base(base, replace(graph_data, links=rest))
        for place, relation in enumerate(relations):
            hidden = _distinct_pairs(held, relation, relation.matrix(rest))
            positives = hidden.take(rng.permutation(hidden.n_rows)[:_MAX_HIDDEN_LINKS])
            count = _NEGATIVES_PER_LINK * positives.n_rows
            negatives = sample_negatives(relation, relation.matrix(links), count, rng)
            code = relation.link_type
            if not negatives.n_rows or _is_fully_linked(shown, code):
                continue
            pairs = LinkTable.concat([positives, negatives])
            labels = np.arange(pairs.n_rows) < positives.n_rows
            scores = base_scores(fitted, shown, code)
            levels = _score_levels(scores, shown, code, seed)
            line = _line_through(levels, final_levels[place])
            describe = partial(PairFeatures, weights=weights, rescaling=line)
            features = describe(scores, shown, shown.relation(code))
            known = Examples.of(features, pairs.sources, pairs.targets, labels)
            population = _population_sample(features, hidden, n_nodes, rng)

            balanced = slice(2 * positives.n_rows)
            grown, ends = _with_newcomers(shown, pairs.take(balanced), rng)
            scores = base_scores(fitted, grown, code)
            features = describe(scores, grown, grown.relation(code))
            newcomers = Examples.of(features, ends[0], ends[1], labels[balanced])
            folds[place].append(TrainingSets(known, newcomers, population))
    return [
        TrainingSets(*(Examples.concat([f[kind] for f in parts]) for kind in range(3)))
        for parts in folds
    ]


def _is_fully_linked(graph_data: GraphData, link_type: int | None) -> bool:
    """Tell whether a type has no candidates, as when one link of it is left."""
    relation = graph_data.relation(link_type)
    n_entries = relation.matrix(graph_data.links).nnz
    return n_entries >= relation.n_pairs * (1 if relation.directed else 2)


def _score_levels(
    scores: LinkScores, graph_data: GraphData, link_type: int | None, seed: int
) -> tuple[float, float]:
    """Return the base's mean score of random candidates, and of the best ones."""
    relation = graph_data.relation(link_type)
    if not len(relation.sources) or not len(relation.targets):
        return 0.0, 0.0
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(relation.sources)[:_N_SCALING_NODES])
    known = excluded_candidates(graph_data, relation, rows)
    best = scores._rank(rows, relation.targets, _N_BEST, known).nodes
    shown = relation.matrix(graph_data.links)
    drawn = draw_negatives(shown, rows, relation.targets, rng, _N_BEST)

    def mean_score(nodes: np.ndarray, is_kept: np.ndarray) -> float:
        sources = rows[is_kept.nonzero()[0]]
        found = scores._score_links(sources, nodes[is_kept], relation)
        return float(found.sum() / max(len(found), 1))

    return mean_score(*drawn), mean_score(best, best >= 0)


def _line_through(
    given: tuple[float, float], wanted: tuple[float, float]
) -> tuple[float, float]:
    """Return the slope and intercept that map two rising levels to two others."""
    spans = given[1] - given[0], wanted[1] - wanted[0]
    slope = spans[1] / spans[0] if min(spans) > 0 else 1.0
    return slope, wanted[0] - slope * given[0]


def _population_sample(
    features: PairFeatures, hidden: LinkTable, n_nodes: int, rng: np.random.RandomState
) -> Examples:
    """Return a stratified sample of a few nodes' candidates.

    Their hidden links and best candidates are all in it. Each random candidate has the
    weight of the many that it stands for.
    """
    relation, size = features.relation, len(features.graph_data)
    rows = np.sort(rng.permutation(relation.sources)[:n_nodes])
    known = excluded_candidates(features.graph_data, relation, rows)
    hidden = hidden._replace(weights=np.ones(hidden.n_rows, np.float32))
    links = table_matrix(hidden, size, directed=not relation.is_symmetric)[rows]

    def as_matrix(nodes: np.ndarray, is_kept: np.ndarray) -> sp.csr_array:
        entries = np.ones(is_kept.sum()), (is_kept.nonzero()[0], nodes[is_kept])
        return sp.csr_array(entries, links.shape)

    best = features.base_scores._rank(rows, relation.targets, _N_BEST, known).nodes
    certain = (links + as_matrix(best, best >= 0)).astype(bool)
    shown = relation.matrix(features.graph_data.links)
    drawn = as_matrix(*draw_negatives(shown, rows, relation.targets, rng, _N_RANDOM))
    drawn -= drawn.multiply(certain)
    sample = to_canonical_csr(certain + drawn * (len(relation.targets) / _N_RANDOM))
    owners = entry_rows(sample)
    labels = links[owners, sample.indices] != 0
    examples = Examples.of(features, rows[owners], sample.indices, labels)
    return examples._replace(weights=sample.data)


def _distinct_pairs(
    held: LinkTable, relation: Relation, shown: sp.csr_array
) -> LinkTable:
    """Return each held-out pair once, unless it has an entry in `shown` too."""
    held = relation.oriented(held.of_type(relation.link_type))
    held = held.take(np.unique(relation.keys(held), return_index=True)[1])
    return held.take(shown[held.sources, held.targets] == 0) if held.n_rows else held


def _with_newcomers(
    graph_data: GraphData, pairs: LinkTable, rng: np.random.RandomState
) -> tuple[GraphData, np.ndarray]:
    """Swap one end of each pair, or both, for a new node with only its attributes."""
    ends = np.array([pairs.sources, pairs.targets], np.int32)
    draws = rng.random_sample(pairs.n_rows)
    is_swapped = np.array([draws < _SWAP_CHANCE, 1 - draws < _SWAP_CHANCE])
    originals, copies = np.unique(ends[is_swapped], return_inverse=True)
    ends[is_swapped] = len(graph_data) + copies
    rows = np.append(np.arange(len(graph_data)), originals)
    is_second = np.isin(originals, graph_data.nodes.sets[0], invert=True)
    grown = replace(
        graph_data,
        nodes=graph_data.nodes.with_unnamed(is_second),
        links=graph_data.links.grown(len(rows)),
        attributes=take_rows(graph_data.features, rows),
    )
    return grown, ends

"""Learning each term's weight on the links that were set aside.

Training links cannot tell, since the model has already fitted them. First the degree is
weighed against the model's score, with random nodes as negative samples; that orders
the long tail. Then all terms are weighed among each node's best candidates. Last
come the source's own terms, which no list of its candidates can weigh.
"""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.links import table_matrix
from .._graph.relations import Relation
from .._scoring import FactorScores
from .._scoring.queries import excluded_candidates
from .._scoring.spectrum import singular_vectors
from .._utils.sparse import row_counts
from .blend import (
    ACTIVITY,
    DEGREE,
    LINEAR,
    LOW_PASS,
    NO_ACTIVITY,
    NO_LINKS,
    RECENT_ACTIVITY,
    REPEAT,
    Blend,
    BlendState,
    low_pass_links,
    with_linear_weights,
)
from .choices import (
    Layout,
    best_candidates,
    new_links,
    random_candidates,
    random_pairs,
    repeat_candidates,
)
from .paths import Path, default_paths, linear_path
from .softmax import fit_softmax
from .sum_scores import (
    BY_SOURCE_DEGREE,
    CONSTANT,
    IF_COLD,
    MODEL,
    SumScores,
)
from .terms import LookupTerm, Term
from .validation import Validation
from .walker import Scales

# Each weight is pulled toward its prior as hard as by a few links.
_PRIOR_STRENGTH = 8.0
_MODEL_PRIOR = 0.4
_LOW_PASS_PRIOR = 0.1
_RECENCY_PRIOR = 0.3
_SOURCE_TERMS = ACTIVITY, RECENT_ACTIVITY, NO_ACTIVITY
# Beyond the paths' reach only the model orders the candidates, so it always counts.
_MIN_MODEL_WEIGHT = 0.05
# Random negatives reward extreme degree weights, which would spoil the top of a list.
_MIN_SLOPE = 0.25
_DEGREE_WEIGHT_RANGE = (-0.2, -1.0), (1.0, 1.0)
_MAX_VECTORS = 256
_MIN_VECTORS = 32
# With one node set, paths of two steps leave the filter less to add.
_MAX_VECTOR_ENTRIES = {True: 25_000_000, False: 5_000_000}
_SAMPLED_ROWS = 128
_FAINTEST_FILTER = 0.02


def fit_blends(
    model: FactorScores,
    validation: Validation,
    use_paths: bool,
    rng: np.random.Generator,
    *,
    use_linear: bool = False,
) -> BlendState:
    """Return every relation's terms and weights. `model` scores `validation.rest`.

    With `use_linear`, the linear autoencoder is a term wherever it can be solved.
    """
    rest = validation.rest
    scales = Scales.fit(rest, validation.half_life)
    if not use_paths:
        scales = scales._replace(attribute_weights=None)
    blends = []
    for relation in rest.relations():
        examples = relation.examples(validation.held)
        examples = examples._replace(weights=np.ones(examples.n_rows, np.float32))
        held = table_matrix(examples, len(rest), directed=True)
        blend = _with_degree_weights(scales, model, rest, relation, held, rng)
        paths = {}
        if use_linear:
            blend = with_linear_weights(blend, rest, relation)
        if blend.scales["linear_weights"] is not None:
            paths[LINEAR] = linear_path(relation.link_type)
        elif use_paths:  # beside the linear autoencoder, the filter adds nothing
            blend = _with_low_pass(blend, rest, relation, rng)
        if use_paths:
            paths |= default_paths(
                rest.links,
                relation,
                has_attributes=scales.attribute_weights is not None,
                is_timed=validation.half_life is not None,
                is_ordered=validation.is_ordered,
            )
            repeat_weights: dict | None = None if rest.links.events is None else {}
            blend = blend._replace(
                half_lives=validation.half_lives, repeat_weights=repeat_weights
            )
        if paths:
            blend = _with_list_weights(
                blend, paths, model, validation, relation, held, rng
            )
        blends.append(blend._asdict())
    return blends


def needs_model(state: BlendState) -> bool:
    """Tell whether the held-out links gave the model more than its least weight."""
    least = 1.01 * _MIN_MODEL_WEIGHT
    return any(blend["weights"][MODEL][CONSTANT] > least for blend in state)


def _constant(weight: float) -> list[float]:
    return [float(weight), 0.0, 0.0]


def _with_degree_weights(
    scales: Scales,
    model: FactorScores,
    rest: GraphData,
    relation: Relation,
    held: sp.csr_array,
    rng: np.random.Generator,
) -> Blend:
    """Return the blend of the model's score with the degree terms alone."""
    centers = []
    for direction in "out", "in":
        degrees = rest.links.degree(direction, relation.link_type)  # type: ignore[arg-type]
        degrees = degrees[relation.sources if direction == "out" else relation.targets]
        centers.append(
            float(
                np.log1p(degrees[degrees > 0]).sum() / max(np.count_nonzero(degrees), 1)
            )
        )
    blend = Blend(scales._asdict(), {}, {}, (centers[0], centers[1]), {})
    terms = blend.terms(model, rest, relation)
    names = MODEL, DEGREE, NO_LINKS
    choices = random_candidates(
        [terms[name] for name in names],
        held,
        relation.matrix(rest.links),
        relation,
        rng,
    )
    slope, *others = fit_softmax(choices, np.eye(3)[0], _PRIOR_STRENGTH, _MIN_SLOPE)
    ratios = 1.0, *np.clip(np.divide(others, slope), *_DEGREE_WEIGHT_RANGE)
    return blend._replace(weights=dict(zip(names, map(_constant, ratios), strict=True)))


def _with_list_weights(
    blend: Blend,
    paths: dict[str, Path],
    model: FactorScores,
    validation: Validation,
    relation: Relation,
    held: sp.csr_array,
    rng: np.random.Generator,
) -> Blend:
    """Return the blend with these paths, and with the weights of all its terms."""
    rest = validation.rest
    steps = {name: [list(step) for step in path.steps] for name, path in paths.items()}
    blend = blend._replace(paths=steps)
    terms = blend.terms(model, rest, relation)
    known = relation.matrix(rest.links)
    scores_under = partial(
        SumScores, terms, blend.contexts(rest, relation), known=known
    )
    new = new_links(held, known)

    layout = _list_layout(blend, paths, relation, len(validation.cold_nodes) > 0)
    first_guess = scores_under(layout.weights(layout.prior))
    choices = best_candidates(
        first_guess, layout, new, relation, validation.cold_nodes, rng
    )
    fitted = fit_softmax(choices, layout.prior, _PRIOR_STRENGTH, _MIN_MODEL_WEIGHT)
    weights = layout.weights(fitted)
    of_sources = _source_weights(scores_under(weights), new, relation, rng)
    blend = blend._replace(weights=weights | of_sources)
    if blend.repeat_weights is None:
        return blend

    layout = _repeat_layout(terms)
    choices = repeat_candidates(scores_under(weights), layout, held, relation, rng)
    fitted = fit_softmax(choices, layout.prior, _PRIOR_STRENGTH)
    return blend._replace(repeat_weights=layout.weights(fitted) | of_sources)


def _list_layout(
    blend: Blend, paths: dict[str, Path], relation: Relation, has_cold_nodes: bool
) -> Layout:
    """Return the weights that order a node's best new candidates."""
    layout = Layout()
    tied = {name: weight[CONSTANT] for name, weight in blend.weights.items()}
    layout.add(tied, CONSTANT, _MODEL_PRIOR)
    priors = {name: path.prior for name, path in paths.items()}
    if blend.vectors is not None:
        priors[LOW_PASS] = _LOW_PASS_PRIOR
    for name, prior in priors.items():
        layout.add({name: 1.0}, CONSTANT, prior)
        layout.add({name: 1.0}, BY_SOURCE_DEGREE)
    for scale in blend.half_lives:
        layout.add({f"{scale} popularity": 1.0}, CONSTANT, _RECENCY_PRIOR)
    if not relation.is_symmetric or blend.half_lives:
        layout.add({DEGREE: 1.0}, CONSTANT)
    if has_cold_nodes:
        for name in NO_LINKS, MODEL, *(paths.keys() & {"attributes of links"}):
            layout.add({name: 1.0}, IF_COLD)
    return layout


def _repeat_layout(terms: dict[str, Term]) -> Layout:
    """Return the weights that order a node's known links."""
    layout = Layout()
    for name, term in terms.items():
        is_count = isinstance(term, LookupTerm)
        if name not in _SOURCE_TERMS:
            layout.add({name: 1.0}, CONSTANT, _RECENCY_PRIOR * is_count)
        if is_count or name == REPEAT:
            layout.add({name: 1.0}, BY_SOURCE_DEGREE)
    return layout


def _source_weights(
    scores: SumScores, held: sp.csr_array, relation: Relation, rng: np.random.Generator
) -> dict[str, list[float]]:
    """Return the weights that make different sources' scores comparable."""
    names = [name for name in _SOURCE_TERMS if name in scores.terms]
    if not held.nnz:
        return {}
    terms: list[Any] = [scores.terms[name] for name in names]
    choices = random_pairs(scores, terms, held, relation, rng)
    prior = np.eye(1 + len(names))[0]
    slope, *others = fit_softmax(choices, prior, _PRIOR_STRENGTH, _MIN_SLOPE)
    return {n: _constant(w / slope) for n, w in zip(names, others, strict=True)}


def _with_low_pass(
    blend: Blend, rest: GraphData, relation: Relation, rng: np.random.Generator
) -> Blend:
    """Add singular vectors, as many as are worth their memory, and their scale."""
    count = min(
        _MAX_VECTORS,
        _MAX_VECTOR_ENTRIES[relation.is_bipartite]
        // (len(rest) * len(rest.relations())),
        min(len(relation.sources), len(relation.targets)) // 4,
    )
    links = low_pass_links(blend, rest, relation)
    if count < _MIN_VECTORS or not links.nnz:
        return blend
    blend = blend._replace(vectors=singular_vectors(links, count, rng))
    rows = rng.permutation(np.flatnonzero(row_counts(links)))[:_SAMPLED_ROWS]
    excluded = excluded_candidates(rest, relation, rows)
    best = blend.low_pass(links)._rank(rows, relation.targets, 1, excluded).scores
    # Where the vectors only restate the known links, what is left is rounding noise.
    scale = max(float(np.median(best)) * blend.offset, _FAINTEST_FILTER)
    return blend._replace(low_pass_scale=scale)

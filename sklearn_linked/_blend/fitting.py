"""Choosing a blend's terms, and learning their weights on held-out links.

Training links cannot serve, since the model has already fitted them. One learner,
`fit_softmax`, runs in up to four stages, each on its own candidates:

1. The degree terms are weighed against the model's score, with random targets as
   negative samples. This orders the candidates that no path reaches.
2. All terms are weighed among each node's best new candidates.
3. The terms of the source alone are weighed against random pairs, which makes the
   scores of different sources comparable.
4. On a timed graph, pairs that are linked already get weights of their own.
"""

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.relations import Relation
from .._scoring import LinkScores
from .._scoring.queries import excluded_candidates
from .._scoring.spectrum import singular_vectors
from .._utils.sparse import row_counts, with_values
from .blend import (
    ACTIVITY,
    LONG_TAIL,
    NO_ACTIVITY,
    RECENT_ACTIVITY,
    REPEAT,
    Blend,
    BlendState,
    with_closed_forms,
)
from .choices import (
    Parameter,
    best_candidates,
    is_known,
    random_candidates,
    random_pairs,
    repeat_candidates,
    weights_of,
)
from .cold import log_rate_of_unlinked
from .linear import is_worth_solving
from .paths import (
    LINEAR,
    SIMILAR,
    Path,
    collaborative_paths,
    context_paths,
    stored_weights_path,
)
from .shortlist import MIN_CANDIDATES, ShortlistScores
from .softmax import fit_softmax
from .terms import (
    BY_SOURCE_DEGREE,
    CONSTANT,
    DEGREE,
    HUBNESS,
    IF_COLD,
    LOW_PASS,
    MODEL,
    NO_LINKS,
    Terms,
)
from .validation import Validation
from .walker import Scales, Walker

# The prior weight of the model, of recent popularity, and of a pair's events.
_PRIOR = 0.3
_HUBNESS_PRIOR = -0.7
# Beyond the paths' reach only the model orders the candidates, so it always counts.
_MIN_MODEL_WEIGHT = 0.05
# Random negatives reward extreme degree weights, which would spoil the top of a list.
# So the score keeps a least weight, and those of `DEGREE` and `NO_LINKS` have bounds.
_MIN_SCORE_WEIGHT = 0.25
_DEGREE_WEIGHT_RANGE = (-0.2, -1.0), (1.0, 1.0)
_DEGREE_FLOOR_QUANTILE = 0.01
# These paths have other weights for targets without links.
_BY_ATTRIBUTES = "attributes of links", "measurements of links"
_MAX_VECTORS = 256
_MIN_VECTORS = 32
# By `is_bipartite`. In one node set, two-step paths do most of the filter's job.
_MAX_VECTOR_ENTRIES = {True: 25_000_000, False: 5_000_000}
_SAMPLED_ROWS = 64
_MIN_LOW_PASS_SCALE = 0.02
# Similarities and hubness walk from every node, twice in a fit and once in an update.
_MAX_LINKS_FOR_HUBNESS = 5_000_000


def fit_blends(
    model: LinkScores,
    validation: Validation,
    use_paths: bool,
    rng: np.random.Generator,
    *,
    use_linear: bool = False,
    use_low_pass: bool = True,
) -> BlendState:
    """Return every relation's terms and weights. `model` scores `validation.rest`.

    With `use_linear`, the linear autoencoder is a term wherever it is worth solving.
    """
    rest = validation.rest
    scales = Scales.fit(rest, validation.half_life, validation.with_all_types)
    if not use_paths:
        scales = scales._replace(attribute_weights=None, landmarks=())
    blends = []
    for relation in rest.relations():
        degrees = rest.links.degree("out", relation.link_type)[relation.sources]
        center = float(np.log1p(degrees).sum() / max(np.count_nonzero(degrees), 1))
        blend, paths = Blend(scales._asdict(), {}, {}, (center,), {}), {}
        walker = Walker(rest, scales)
        links = walker.source_links(relation)
        has_linear = use_linear and is_worth_solving(
            links,
            not relation.is_bipartite,
            use_paths,
            is_timed=validation.half_life is not None,
        )
        if has_linear:
            paths[LINEAR] = stored_weights_path(relation.link_type)
        elif use_paths and use_low_pass:  # it adds nothing to the linear autoencoder
            blend = _with_low_pass(blend, links, walker, rest, relation, rng)
        del links  # the paths below hold their own copy
        if use_paths:
            blend, others = _with_paths(blend, walker, validation, relation, has_linear)
            paths |= others
        steps = {name: list(map(list, path.steps)) for name, path in paths.items()}
        blend = blend._replace(paths=steps)
        blend = with_closed_forms(blend, walker, relation, rng, is_draft=True)
        terms = blend.terms(model, rest, relation, walker=walker)
        blend = _with_weights(blend, terms, paths, validation, relation, rng)
        blend = _with_degree_floor(blend, validation, relation)
        if len(validation.cold_nodes):
            blend = _with_long_tail(blend, validation, relation)
        blends.append(blend._asdict())
    return blends


def _with_paths(
    blend: Blend,
    walker: Walker,
    validation: Validation,
    relation: Relation,
    has_linear: bool,
) -> tuple[Blend, dict[str, Path]]:
    """Choose the paths, and mark in the blend whether it has hubness and repeats."""
    rest = validation.rest
    has_events = rest.links.events is not None
    # Between two sets without events, the linear autoencoder replaces the walks.
    is_covered = has_linear and relation.is_bipartite and not has_events
    # Within one node set, similarities and hubness add nothing.
    has_hubness = relation.is_bipartite and not is_covered
    has_hubness &= len(rest.links) <= _MAX_LINKS_FOR_HUBNESS
    is_timed = validation.half_life is not None
    stored, paths = LINEAR if has_linear else None, {}
    if has_hubness and not has_linear:
        stored = SIMILAR
        paths[SIMILAR] = stored_weights_path(relation.link_type)
    if not is_covered:
        # On a large graph without times, a long walk is slow and adds nothing.
        may_walk_far = is_timed or len(relation.targets) < MIN_CANDIDATES
        paths |= collaborative_paths(relation, stored, may_walk_far)
    paths |= context_paths(
        rest.links,
        relation,
        walker.scales.attribute_layers,
        is_timed=is_timed,
        is_ordered=validation.is_ordered,
    )
    if relation.is_bipartite:
        paths = {n: p for n, p in paths.items() if walker.can_follow(p.steps, relation)}
    if has_hubness:
        blend = blend._replace(hubness=np.zeros(0, np.float32))
    if has_events:
        blend = blend._replace(repeat_weights={})
    return blend._replace(half_lives=validation.half_lives), paths


def needs_model(state: BlendState) -> bool:
    """Tell whether the held-out links gave the model more than its least weight."""
    least = 1.01 * _MIN_MODEL_WEIGHT
    return any(blend["weights"][MODEL][CONSTANT] > least for blend in state)


def _with_weights(
    blend: Blend,
    terms: Terms,
    paths: dict[str, Path],
    validation: Validation,
    relation: Relation,
    rng: np.random.Generator,
) -> Blend:
    """Return the blend with the weights of all its terms."""
    held = validation.held_links(relation)
    ratios = _degree_ratios(terms, held, relation, rng)
    if not paths:
        return blend._replace(weights=weights_of([Parameter(ratios)], np.ones(1)))

    parameters = [Parameter(ratios, prior=_PRIOR)]
    priors = {name: path.prior for name, path in paths.items()}
    if terms.low_pass is not None:
        priors[LOW_PASS] = _PRIOR / 3
    parameters += _with_slopes(priors, terms)
    parameters.append(Parameter({MODEL: 1.0}, BY_SOURCE_DEGREE))
    popularities = [f"{scale} popularity" for scale in blend.half_lives]
    parameters += [Parameter({name: 1.0}, prior=_PRIOR) for name in popularities]
    if not relation.is_symmetric or popularities:
        parameters.append(Parameter({DEGREE: 1.0}))
    if blend.hubness is not None:
        parameters.append(Parameter({HUBNESS: 1.0}, prior=_HUBNESS_PRIOR))
    if len(cold_nodes := validation.cold_nodes):
        lead = np.log(validation.new_item_gain)
        parameters.append(Parameter({NO_LINKS: 1.0}, IF_COLD, lead))
        names = MODEL, *(name for name in _BY_ATTRIBUTES if name in paths)
        parameters += [Parameter({name: 1.0}, IF_COLD) for name in names]
    prior = np.array([parameter.prior for parameter in parameters])
    new = with_values(held, held.data * ~is_known(held, terms))
    guess = ShortlistScores(terms, weights_of(parameters, prior))
    choices = best_candidates(guess, parameters, new, relation, cold_nodes, rng)
    weights = weights_of(parameters, fit_softmax(choices, prior, _MIN_MODEL_WEIGHT))

    weights[MODEL] = _with_bounded_slope(weights[MODEL], blend.widest_context)

    scores = ShortlistScores(terms, weights)
    of_sources = _source_weights(scores, new, relation, rng)
    blend = blend._replace(weights=weights | of_sources)
    if blend.repeat_weights is None:
        return blend

    names = MODEL, DEGREE, NO_LINKS, *priors, *popularities
    parameters = [Parameter({name: 1.0}) for name in names]
    repeat_priors = {REPEAT: 0.0} | dict.fromkeys(terms.counts, _PRIOR)
    parameters += _with_slopes(repeat_priors, terms)
    prior = np.array([parameter.prior for parameter in parameters])
    repeats = repeat_candidates(scores, parameters, held, relation, rng)
    weights = weights_of(parameters, fit_softmax(repeats, prior))
    return blend._replace(repeat_weights=weights | of_sources)


def _with_bounded_slope(weight: list[float], widest_context: float) -> list[float]:
    """Clip the slope, so that no source gets less than half the constant weight."""
    bounded, steepest = list(weight), weight[CONSTANT] / 2 / widest_context
    bounded[BY_SOURCE_DEGREE] = min(max(weight[BY_SOURCE_DEGREE], -steepest), steepest)
    return bounded


def _with_degree_floor(
    blend: Blend, validation: Validation, relation: Relation
) -> Blend:
    """Keep a negative weight on the degree from favoring targets without links.

    Such a weight corrects the other terms' bias toward popular targets. It does not
    hold below the degrees that it was learned on, so degrees get a floor.
    """
    weight = blend.weights[DEGREE][CONSTANT]
    degrees = validation.rest.links.degree("in", relation.link_type)[relation.targets]
    if weight >= 0 or relation.is_symmetric or not degrees.any():
        return blend
    low_degree = np.quantile(degrees[degrees > 0], _DEGREE_FLOOR_QUANTILE)
    floor = float(np.log1p(low_degree))
    no_links = list(blend.weights[NO_LINKS])
    if len(validation.cold_nodes):  # the floor must not shift their learned score
        no_links[IF_COLD] -= weight * floor
    weights = blend.weights | {NO_LINKS: no_links}
    return blend._replace(degree_floor=floor, weights=weights)


def _with_long_tail(blend: Blend, validation: Validation, relation: Relation) -> Blend:
    """Lower the unlinked targets' scores, as far as they are unpopular and not new."""
    degrees = validation.whole.links.degree("in", relation.link_type)
    weight = log_rate_of_unlinked(degrees[relation.targets], validation.new_item_gain)
    return blend._replace(
        is_in_tail=(relation.is_target & (degrees == 0)).astype(np.float32),
        weights=blend.weights | weights_of([Parameter({LONG_TAIL: 1.0})], [weight]),
    )


def _with_slopes(priors: dict[str, float], terms: Terms) -> list[Parameter]:
    """Return a constant weight for each term, and its slopes in the covariates."""
    parameters = [Parameter({name: 1.0}, prior=prior) for name, prior in priors.items()]
    for part in terms.covariates(np.empty(0, np.int32)):
        parameters += [Parameter({name: 1.0}, part) for name in priors]
    return parameters


def _degree_ratios(
    terms: Terms, held: sp.csr_array, relation: Relation, rng: np.random.Generator
) -> dict[str, float]:
    """Return the weights of the degree terms, where the model's is 1."""
    names = MODEL, DEGREE, NO_LINKS
    parameters = [Parameter({name: 1.0}) for name in names]
    choices = random_candidates(terms, parameters, held, relation, rng)
    slope, *others = fit_softmax(choices, np.eye(3)[0], _MIN_SCORE_WEIGHT)
    ratios = np.clip(np.divide(others, slope), *_DEGREE_WEIGHT_RANGE).tolist()
    return dict(zip(names, [1.0, *ratios], strict=True))


def _source_weights(
    scores: ShortlistScores,
    held: sp.csr_array,
    relation: Relation,
    rng: np.random.Generator,
) -> dict[str, list[float]]:
    """Return the weights that make different sources' scores comparable."""
    if not held.nnz:
        return {}
    names = [ACTIVITY, RECENT_ACTIVITY, NO_ACTIVITY]
    names = [name for name in names if name in scores.terms.nodes]
    choices = random_pairs(scores, names, held, relation, rng)
    fitted = fit_softmax(choices, np.eye(1 + len(names))[0], _MIN_SCORE_WEIGHT)
    parameters = [Parameter({name: 1.0}) for name in names]
    return weights_of(parameters, fitted[1:] / fitted[0])


def _with_low_pass(
    blend: Blend,
    links: sp.csr_array,
    walker: Walker,
    rest: GraphData,
    relation: Relation,
    rng: np.random.Generator,
) -> Blend:
    """Add singular vectors, as many as are worth their memory, and their scale."""
    max_entries = _MAX_VECTOR_ENTRIES[relation.is_bipartite] // len(rest.relations())
    smaller_side = min(len(relation.sources), len(relation.targets))
    count = min(_MAX_VECTORS, max_entries // len(rest), smaller_side // 4)
    if count < _MIN_VECTORS or not links.nnz:
        return blend
    blend = blend._replace(vectors=singular_vectors(links, count, rng))
    rows = rng.permutation(np.flatnonzero(row_counts(links)))[:_SAMPLED_ROWS]
    excluded = excluded_candidates(rest, relation, rows)
    low_pass = blend.low_pass(walker, relation)
    assert low_pass is not None
    block = low_pass._score_block(rows, relation.targets)
    block[excluded[:, relation.targets].nonzero()] = 0
    # Where the vectors only restate the known links, what is left is rounding noise.
    scale = float(np.median(block.max(axis=1))) * blend.offset
    return blend._replace(low_pass_scale=max(scale, _MIN_LOW_PASS_SCALE))

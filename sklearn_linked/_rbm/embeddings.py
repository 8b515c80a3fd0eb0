"""Choosing which embeddings of the links join the hidden units, and at what share."""

from functools import partial

import numpy as np

from .._propagation.directions import SIGNIFICANCE
from .._propagation.held_out_embedding import HeldOutEmbedding
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.pairs import paired_links
from .._propagation.weight_embedding import WeightEmbedding
from .._training.categories import is_mostly_measured
from .._training.visible import VisibleUnits
from .._utils.sparse import with_values
from .training_data import TrainingData

# Between these reliabilities of the attributes, the links' extra help fades out.
RELIABILITY_RANGE = 0.35, 0.55
# The link embedding's share beside wholly unreliable attributes.
_MAX_SHARE = 0.85
# The most that plain links to a few common items take from attributes.
_MAX_SHARE_OF_PLAIN_LINKS = 0.75
# Between these numbers of columns, its least share falls from a half to none.
_FEW_COLUMNS = 16, 256
# With two node sets, hops hardly reduce the attributes' noise. So the embedding's odds
# are this many times higher, and it joins attributes up to this reliability.
_ODDS_FOR_TWO_SETS, _RELIABILITY_FOR_TWO_SETS = 3, 0.75
# An embedding that predicts held-out links less surely is partly noise.
_SURE_Z_SCORE = 12
# How much what attributes predict of the embedding counts.
_PREDICTION_WEIGHT = 0.6
# A smaller share adds too little to be worth its time and memory.
_MIN_SHARE = 0.1
# Attributes must predict links this many times as surely before the links count less.
_TOLERATED_LEAD, _MIN_LINK_FACTOR = 1.2, 0.1

Embeddings = tuple[LinkEmbedding, ...]


def embedding_share(reliability: float, data: TrainingData) -> float:
    """Return the link embedding's share beside such attributes, or 0 if too small."""
    has_two_sets = data.graph.nodes.sides is not None
    enough = _RELIABILITY_FOR_TWO_SETS if has_two_sets else RELIABILITY_RANGE[1]
    share = _MAX_SHARE * max(1 - reliability / enough, 0)
    if has_two_sets:
        share = _with_odds_times(share, _ODDS_FOR_TWO_SETS)
    else:  # a few columns can confirm each other, and still say little
        widths = np.log2(_FEW_COLUMNS)
        share = max(share, np.interp(np.log2(data.visible.shape[1]), widths, (0.5, 0)))
    return float(share) if share >= _MIN_SHARE else 0.0


def _with_odds_times(share: float, factor: float) -> float:
    return factor * share / (factor * share + (1 - share))


def factor_of_links(
    held_out: HeldOutEmbedding, components: np.ndarray, nodes: np.ndarray
) -> float:
    """Return a factor for these nodes' hops and the embedding's odds, from 1 down.

    It falls if attributes predict their held-out links better than their other
    links do, as for customers with one or two purchases. That comes on
    quickly, hence the high power.
    """
    by_links, by_attributes = held_out.rival_z_scores(components, nodes)
    if by_attributes < SIGNIFICANCE:
        return 1.0
    ratio = _TOLERATED_LEAD * max(by_links, 0) / by_attributes
    return float(np.clip(ratio**4, _MIN_LINK_FACTOR, 1))


def embeddings_beside_lists(data: TrainingData, rng: np.random.Generator) -> Embeddings:
    """Return the embeddings that add to the neighbor lists of a graph."""
    pairs, has_two_sets = data.pairs, data.graph.nodes.sides is not None
    # Lists do as well as the embedding, unless links have weights or join two sets.
    if not (pairs.nnz and (has_two_sets or np.ptp(np.abs(pairs.data)) > 0)):
        return ()
    found: Embeddings = ()
    held_out = data.held_out_embedding(rng)
    z_score = 0.0 if held_out is None else held_out.z_score()
    if held_out is not None and z_score > SIGNIFICANCE:
        pairs, units = data.pairs_to_embed()
        share, vectors = 1.0 if has_two_sets else 0.5, held_out.completed(pairs)
        found = (LinkEmbedding(share, vectors, scores_links=False, units=units),)
    return found + _weight_embeddings(data, None, z_score, 1.0, rng)


def embeddings_beside_attributes(
    data: TrainingData,
    units: VisibleUnits,
    components: np.ndarray,
    held_out: HeldOutEmbedding,
    reliability: float | None,
    agrees_weakly: bool,
    link_factor: float,
    rng: np.random.Generator,
) -> Embeddings:
    """Return the embeddings that add to attributes with these principal `components`.

    Their `reliability` is None if no column follows the links. `link_factor` is from
    `factor_of_links`.
    """
    has_two_sets = data.graph.nodes.sides is not None
    share, prediction_weight = 1.0, 0.0
    if reliability is not None:
        share, prediction_weight = (
            embedding_share(reliability, data),
            _PREDICTION_WEIGHT,
        )
    if not share:
        return ()
    share = _with_odds_times(share, link_factor)
    # Noise in measurements only blurs the groups; in categories it makes others.
    if has_two_sets and is_mostly_measured(units, data.graph):
        share = _with_odds_times(share, 1 / _ODDS_FOR_TWO_SETS)
    pairs, weight_units = data.pairs_to_embed()
    embedding = partial(
        LinkEmbedding, prediction_weight=prediction_weight, units=weight_units
    )
    found: Embeddings = ()
    z_score = held_out.z_score()
    if reliability is None and SIGNIFICANCE < z_score < 2 * SIGNIFICANCE:
        # Some random graphs get this far, and would lose their attributes.
        z_score = (z_score + (data.held_out_embedding(rng) or held_out).z_score()) / 2
    if z_score > SIGNIFICANCE:
        # With two node sets the share starts higher, and so must fall more quickly.
        certainty = min(z_score / _SURE_Z_SCORE, 1) ** (2 if has_two_sets else 1)
        own_share = _with_odds_times(share, certainty)
        found = (embedding(own_share, held_out.completed(pairs)),)
    if agrees_weakly and not has_two_sets:
        # Groups that link to each other are those that agree across negated links.
        negated = with_values(pairs, -pairs.data)
        opposed = HeldOutEmbedding.of(negated, rng, degrees=held_out.degrees)
        # A second test needs a higher bar. Many real graphs have a trace of those
        # groups, weaker than their communities.
        if (second := opposed.z_score()) > max(SIGNIFICANCE + 1, 0.75 * z_score):
            z_score = max(z_score, second)
            vectors = opposed.completed(negated)
            found += (embedding(share / (1 + len(found)), vectors, scores_links=False),)
    return found + _weight_embeddings(data, components, z_score, share, rng)


def _weight_embeddings(
    data: TrainingData,
    components: np.ndarray | None,
    z_score: float,
    max_share: float,
    rng: np.random.Generator,
) -> Embeddings:
    """Return an embedding of the links' weights, if they tell more than the links do.

    It also reads plain links to a few common items, of which none can be held out.
    `z_score` is that of the links' own embedding.
    """
    links, sides = paired_links(data.graph), data.graph.nodes.sides
    # The pairs may differ only by their types' weights.
    has_weights = any(matrix.nnz and np.ptp(matrix.data) for matrix in links.matrices)
    links_form_groups = z_score > _SURE_Z_SCORE
    if not has_weights and (links_form_groups or sides is None):
        return ()
    given = sides, components, links_form_groups, rng
    if (embedding := WeightEmbedding.of(data.pairs, *given)) is None:
        return ()
    # Types that count the same events go together, whether or not there are groups.
    typed = (links.matrix("both", code) for code in range(links.n_types))
    if links.n_types > 1 and not any(WeightEmbedding.of(x, *given) for x in typed):
        return ()
    if not has_weights and components is not None:  # a classifier may need the columns
        max_share = min(max_share, _MAX_SHARE_OF_PLAIN_LINKS)
    embedding.share *= max_share
    return (embedding,)

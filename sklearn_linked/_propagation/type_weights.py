"""How much each link type, and a link's own weight, tell about the nodes."""

import numpy as np
import scipy.sparse as sp

from .._graph.links import Links, Matrices
from .._utils.sparse import row_counts, signed_power
from .._utils.unit_rows import center_and_scale
from .directions import SIGNIFICANCE, principal_directions
from .held_out_embedding import HeldOutEmbedding
from .link_sample import N_LEADING, link_agreement, peer_agreement, sample_links
from .link_vectors import component_sizes
from .operator import neighbor_mean
from .pairs import TypeWeights
from .weight_embedding import WeightEmbedding, weight_signal

# Directions beyond this many stand for small groups.
_N_GROUPS = 12
# A type whose groups are plain already must leave room for those of the others.
_SATURATION = 0.3
_MIN_GENUINE_SHARE = 0.1
# Smoothing repeats a hop, which magnifies the harm of a poorer type.
_SHARPNESS = 1.5
# To count alone, a type needs this many times the signal of any other, and must link
# this share of the linked nodes.
_MIN_LEAD, _MIN_COVERAGE = 2, 0.9
_WEIGHT_POWERS = 1.0, 0.5, 0.25, 0.0
# Weights are taken as they are if their effective sample size is at least this share.
_MIN_EFFECTIVE_SHARE = 0.7


def learn_type_weights(
    links: Links,
    sides: np.ndarray | None,
    components: np.ndarray | None,
    counts: sp.csr_array | None,
    rng: np.random.Generator,
) -> TypeWeights:
    """Weigh each type by how well it predicts the nodes; the weights sum to 1.

    It must predict their principal `components`, which may not come from the links.
    Where there are none or no type does, it must predict the links' embeddings.
    A link counts as its number of events in `counts`, if it is there.
    """
    names = links.type_names or ()
    if len(names) < 2:
        return dict.fromkeys(names, 1.0)
    codes = range(len(names))
    # The two directions of a pair are not two pieces of evidence.
    matrices = tuple(links.matrix("both", code) for code in codes)
    weights = np.zeros(len(names))
    if components is not None:
        weights = _explained_variances(matrices, components, rng) ** _SHARPNESS
    if sides is not None:
        alone = _type_to_read_alone(matrices, sides, rng.spawn(1)[0])
        if alone is not None and weights[alone] == weights.max():  # attributes agree
            return {name: float(code == alone) for code, name in enumerate(names)}
    if len(links) and not weights.any():
        # In one node set, a type such as purchases may still join two kinds of node.
        kinds = {code: ~mask for code, mask in links.source_masks.items()}
        type_sides = [kinds.get(code) if sides is None else sides for code in codes]
        weights = _signal_to_noise(matrices, type_sides, counts, rng)
    if not weights.any():
        weights = np.ones(len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _type_to_read_alone(
    matrices: Matrices, sides: np.ndarray, rng: np.random.Generator
) -> int | None:
    """Return the type that tells by far the most, if it needs a `WeightEmbedding`.

    Ratings can be such a type. Other links, added to them, would hide their groups.
    """
    signals = [weight_signal(matrix, sides, rng) for matrix in matrices]
    second, best = np.argsort(signals)[-2:]
    if signals[best] <= _MIN_LEAD * signals[second]:
        return None
    matrix, needs_links = matrices[best], sum(map(row_counts, matrices)) > 0
    if not signals[second]:  # noise tells nothing of an item
        needs_links &= sides == 0
    if np.mean(row_counts(matrix)[needs_links] > 0) < _MIN_COVERAGE:
        return None
    has_groups = HeldOutEmbedding.of(matrix, rng, sides).is_significant()
    embedding = WeightEmbedding.of(matrix, sides, None, has_groups, rng)
    # Amounts keep their groups when links are added to them.
    if embedding is None or (embedding.are_amounts and np.ptp(matrix.data)):
        return None
    return int(best)


def _explained_variances(
    matrices: Matrices, components: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the share of the leading directions that each type's neighbors explain.

    A mean over many weak links can tell more than one strong link. Nodes that merely
    share attributes, as co-authors share words, agree on the last directions as well;
    that part of a type's agreement does not count.
    """
    # Without unit rows, a few unusual nodes would set the directions.
    rows = center_and_scale(components.copy(), 0)
    directions = principal_directions(rows, rows.shape[1])
    leading = rows @ directions[:, :N_LEADING]
    trailing = rows @ directions[:, -N_LEADING:]
    has_tail = rows.shape[1] >= 4 * N_LEADING
    explained = np.zeros(len(matrices))
    for code, matrix in enumerate(matrices):
        if link_agreement(leading, sample_links(matrix, rng)):
            means = neighbor_mean(leading, matrix)
            agreement = _slope(leading, means)
            copied = (
                _slope(trailing, neighbor_mean(trailing, matrix)) if has_tail else 0
            )
            genuine_share = np.clip(1 - copied / agreement, _MIN_GENUINE_SHARE, 1)
            explained[code] = agreement * _slope(means, leading) * genuine_share**2
    return explained


def _slope(inputs: np.ndarray, targets: np.ndarray) -> float:
    """Return the one factor by which `inputs` best predict `targets`."""
    return float(np.vdot(inputs, targets) / (np.vdot(inputs, inputs) + 1e-30))


def _signal_to_noise(
    matrices: Matrices,
    type_sides: list[np.ndarray | None],
    counts: sp.csr_array | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return how far each type follows a few large groups, over its noise's variance.

    The groups are the leading directions of any type's embedding. Small cliques, such
    as the co-authors of a paper, agree with themselves whatever they stand for, and do
    so on the later directions too. That agreement is noise, as is a low degree.
    """
    degrees, signals, private = np.zeros((3, len(matrices)))
    embeddings = {}
    for code, matrix in enumerate(matrices):
        if not matrix.nnz:
            continue
        n_events = matrix.nnz
        if counts is not None:
            n_events = max(n_events, counts.multiply(matrix.astype(bool)).sum())
        degrees[code] = n_events / np.count_nonzero(row_counts(matrix))
        held_out = HeldOutEmbedding.of(matrix, rng, type_sides[code])
        vectors, held, differences, *_ = held_out
        vectors = vectors @ principal_directions(vectors, _N_GROUPS + N_LEADING)
        embeddings[code] = vectors[:, :N_LEADING].copy()
        agreement = link_agreement(vectors, held, differences)
        later = link_agreement(vectors[:, _N_GROUPS:], held, differences)
        private[code] = agreement if _is_partition(matrix) else later
        if agreement > private[code]:
            signals[code] = agreement * (1 - private[code] / agreement) ** 2
    for code in embeddings:
        matrix, sample = matrices[code], sample_links(matrices[code], rng)
        for other in embeddings.keys() - {code}:
            if (sides := type_sides[code]) is None:
                shared = link_agreement(embeddings[other], sample)
            else:
                shared = peer_agreement(embeddings[other], matrix, sample, sides)
            signals[code] = max(signals[code], shared)
            # Groups show in an embedding only from a signal of 1 / √degree up.
            signals[other] = max(signals[other], shared / np.sqrt(degrees[other]))
    variances = private**2 + _SATURATION * signals**2
    precisions = degrees / (1 + degrees * variances)
    return signals * precisions if signals.any() else precisions


def _is_partition(matrix: sp.csr_array) -> bool:
    """Tell whether the links are separate cliques, as a shared category gives."""
    n_possible = np.sum(component_sizes(matrix) - 1)
    return bool(matrix.nnz > 0.9 * n_possible)


def learn_weight_power(
    matrix: sp.csr_array,
    sides: np.ndarray | None,
    components: np.ndarray | None,
    rng: np.random.Generator,
) -> float:
    """Return the power of the weights under which linked nodes agree most clearly.

    Heavy-tailed weights leave each node with one neighbor that counts, which pays only
    if heavy links really join nodes that are more alike.
    """
    magnitudes = np.abs(matrix.data, dtype=float)
    n_effective = magnitudes.sum() ** 2 / (magnitudes @ magnitudes + 1e-300)
    if n_effective >= _MIN_EFFECTIVE_SHARE * matrix.nnz:
        return 1.0
    sample = sample_links(matrix, rng)
    leading = None if components is None else components[:, :N_LEADING]
    unweighted = sample._replace(weights=np.sign(sample.weights))
    if leading is None or not link_agreement(leading, unweighted):
        rooted = signed_power(matrix, 0.25)
        leading, sample, *_ = HeldOutEmbedding.of(rooted, rng, sides)
        sample = sample._replace(weights=matrix[sample.sources, sample.targets])
    products = np.einsum("ij,ij->i", leading[sample.sources], leading[sample.targets])
    products = products * np.sign(sample.weights) / (products.std() + 1e-30)
    magnitudes = np.abs(sample.weights).astype(float)
    z_scores = [
        products @ magnitudes**power / np.linalg.norm(magnitudes**power)
        for power in _WEIGHT_POWERS
    ]
    return _WEIGHT_POWERS[np.argmax(z_scores)] if max(z_scores) > SIGNIFICANCE else 1.0

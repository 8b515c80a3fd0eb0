"""How much each link type, and a link's own weight, tell about the nodes."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .._graph.link_table import LinkTable
from .._graph.links import Links, Matrices
from .._utils.sparse import with_values
from .._utils.unit_rows import center_and_scale
from .directions import principal_directions
from .homophily import link_agreement
from .link_embedding import SIGNIFICANCE, HeldOutEmbedding
from .operator import neighbor_mean
from .pairs import TypeWeights

_LEADING_DIRECTIONS = 8
_SAMPLED_LINKS = 20_000
_MIN_GENUINE_SHARE = 0.1
# Separate cliques agree with themselves, whatever they stand for.
_PARTITION_DISCOUNT = 0.25
# Smoothing repeats a hop, which magnifies the harm of a poorer type.
_SHARPNESS = 1.5
_WEIGHT_POWERS = 1.0, 0.5, 0.25, 0.0
# Weights whose logarithms spread less than this are taken as they are.
_HEAVY_LOG_SPREAD = 1.0


def learn_type_weights(
    links: Links, components: np.ndarray | None, rng: np.random.Generator
) -> TypeWeights:
    """Weigh each type by how well it predicts the nodes; the weights sum to 1.

    It must predict their principal `components`, which may not come from the links.
    Where there are none or no type does, it must predict held-out links.
    """
    names = links.type_names or ()
    # The two directions of a pair are not two pieces of evidence.
    matrices = tuple(links.matrix("both", code) for code in range(len(names)))
    weights = np.zeros(len(names))
    if len(names) > 1 and components is not None:
        weights = _explained_variances(matrices, components, rng) ** _SHARPNESS
    if len(names) > 1 and len(links) and not weights.any():
        weights = _held_out_agreements(matrices, rng)
    if not weights.any():
        weights = np.ones(len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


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
    leading = rows @ directions[:, :_LEADING_DIRECTIONS]
    trailing = rows @ directions[:, -_LEADING_DIRECTIONS:]
    has_tail = rows.shape[1] >= 4 * _LEADING_DIRECTIONS
    explained = np.zeros(len(matrices))
    for code, matrix in enumerate(matrices):
        if link_agreement(leading, _sample(matrix, rng)):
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


def _sample(matrix: sp.csr_array, rng: np.random.Generator) -> LinkTable:
    """Return a random sample of a symmetric matrix's links, or all if they are few."""
    if matrix.nnz <= 4 * _SAMPLED_LINKS:
        return Links.of(matrix).unordered_table()
    entries = rng.choice(matrix.nnz, _SAMPLED_LINKS, replace=False)
    rows = np.searchsorted(matrix.indptr, entries, side="right") - 1
    return LinkTable(rows, matrix.indices[entries], matrix.data[entries])


def _held_out_agreements(matrices: Matrices, rng: np.random.Generator) -> np.ndarray:
    """Embed the nodes by most of a type's links, and compare them across the others."""
    agreements = np.zeros(len(matrices))
    for code, matrix in enumerate(matrices):
        if matrix.nnz:
            vectors, held, _ = HeldOutEmbedding.of(matrix, rng)
            leading = vectors @ principal_directions(vectors, _LEADING_DIRECTIONS)
            # A dense type's hop averages away the detail that sparser ones hold.
            degree = max(matrix.nnz / matrix.shape[0], 1)
            agreements[code] = link_agreement(leading, held) / np.cbrt(degree)
            if _is_partition(matrix):
                agreements[code] *= _PARTITION_DISCOUNT
    return agreements


def _is_partition(matrix: sp.csr_array) -> bool:
    """Tell whether the links are separate cliques, as a shared category gives."""
    sizes = np.bincount(connected_components(matrix)[1])
    return bool(matrix.nnz > 0.9 * sizes @ (sizes - 1))


def learn_weight_power(
    matrix: sp.csr_array, components: np.ndarray | None, rng: np.random.Generator
) -> float:
    """Return the power of the weights under which linked nodes agree most clearly.

    Heavy-tailed weights leave each node with one neighbor that counts, which pays only
    if heavy links really join nodes that are more alike.
    """
    if not matrix.nnz or np.log(np.abs(matrix.data)).std() < _HEAVY_LOG_SPREAD:
        return 1.0
    sample = _sample(matrix, rng)
    leading = None if components is None else components[:, :_LEADING_DIRECTIONS]
    if leading is None or not link_agreement(leading, sample):
        leading, sample, _ = HeldOutEmbedding.of(powered(matrix, 0.25), rng)
        sample = sample._replace(weights=matrix[sample.sources, sample.targets])
    products = np.einsum("ij,ij->i", leading[sample.sources], leading[sample.targets])
    products = products * np.sign(sample.weights) / (products.std() + 1e-30)
    magnitudes = np.abs(sample.weights).astype(float)
    z_scores = [
        products @ magnitudes**power / np.linalg.norm(magnitudes**power)
        for power in _WEIGHT_POWERS
    ]
    return _WEIGHT_POWERS[np.argmax(z_scores)] if max(z_scores) > SIGNIFICANCE else 1.0


def powered(matrix: sp.csr_array, power: float) -> sp.csr_array:
    """Return the weights with their magnitudes raised to a power."""
    if power == 1:
        return matrix
    return with_values(matrix, np.sign(matrix.data) * np.abs(matrix.data) ** power)

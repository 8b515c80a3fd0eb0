"""The linear autoencoder with dropout, solved in closed form.

It rebuilds each link of a node from the node's other links. Averaged over all dropout
masks, its squared loss is a ridge regression whose penalty grows with each target's
popularity (Steck, 2020). With G the Gram matrix of the links and C the inverse of G
plus that penalty, the weight from target i to target j is ``-C[i, j] / C[j, j]``.

On a dense graph, one solve covers the most popular targets. A sparse graph is solved in
small overlapping blocks of related targets.

Within one node set, each node also links to itself. Linked nodes then predict each
other, so the weights know paths of two steps as well as of three.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from .._kernels.jit import (
    Indices,
    OutMatrix,
    Part,
    Vector,
    interleaved,
    parallel_kernel,
)
from .._kernels.pool import map_batches
from .._kernels.products import invert_in_place
from .._propagation.operator import normalized
from .._scoring.spectrum import singular_vectors
from .._utils.chunks import chunks
from .._utils.sparse import (
    empty_csr,
    entry_rows,
    row_counts,
    strengths,
    to_canonical_csr,
    with_values,
)
from .walk import MIN_FACTOR

# The odds of dropping a link, and the plain ridge over the mean of G's diagonal.
_DROPOUT_ODDS = 1.0
_RIDGE = 4.0
# Inverting costs the cube of the number of targets. This is the budget for each link.
_FLOPS_PER_LINK = 40_000
_MAX_TARGETS = 5000
# Within one node set, training is slow enough to make this many always affordable.
_MIN_TARGETS_IN_ONE_SET = 3000
_SELF_LOOP_WEIGHT = 2.0
_MIN_LINK_SHARE = 0.8
_DRAFT_LINK_SHARE = 0.95
_MIN_LINKS_PER_TARGET = 20
# With fewer, paths through similar sources predict better than this autoencoder.
_MIN_LINKS_PER_SOURCE = 80
# The fewest and the most weights that a target keeps. Between those counts, it drops
# weights well below its 50th largest, and so keeps the many equal ones of a bundle.
_CORE_INPUTS = 250, 500
_BLOCK_INPUTS = 200, 200
_MIN_WEIGHT_SHARE, _REFERENCE_RANK = 0.6, 50
# By `is_one_set`. Between two sets, blocks replace the paths, and so must be wider.
_BLOCK_SIZE = {True: 700, False: 1000}
_BLOCK_OUTPUTS = 300
_MAX_TARGETS_IN_BLOCKS = 200_000
# With more nodes in one set, the blocks would take longer than the rest of a fit.
_MAX_SPARSE_NODES = 10_000
# With fewer links, the low pass does better, as it reaches farther.
_MIN_LINKS_PER_NODE = 5
_N_SINGULAR_VECTORS = 32
_OUTPUTS_PER_CHUNK = 64


def is_worth_solving(
    links: sp.csr_array, is_one_set: bool, use_paths: bool, is_timed: bool = False
) -> bool:
    """Tell whether the linear autoencoder of these links would be worth its time."""
    popular, core = _popular_targets(links, is_one_set)
    if len(core):
        # Between two sets without times, it replaces the paths if rows are long.
        is_alone = use_paths and not (is_one_set or is_timed)
        n_sources = np.count_nonzero(row_counts(links))
        return not is_alone or links.nnz >= _MIN_LINKS_PER_SOURCE * n_sources
    # Between two sets, blocks add nothing to the paths, but can stand in for them.
    if not is_one_set:
        return not use_paths and len(popular) > _BLOCK_SIZE[is_one_set]
    # Within one set, blocks replace the low pass and the peers, except on timed graphs.
    if is_timed or not use_paths:
        return False
    has_enough_links = links.nnz > _MIN_LINKS_PER_NODE * len(popular)
    return has_enough_links and len(popular) <= _MAX_SPARSE_NODES


def solve_linear_autoencoder(
    links: sp.csr_array,
    is_one_set: bool,
    rng: np.random.Generator,
    *,
    is_draft: bool = False,
) -> sp.csr_array:
    """Return the weights from each target (a row) to the others.

    A draft is a quicker solution, used only to learn the terms' weights. Between two
    sets it leaves out the rarest targets, which are seldom among the best candidates.
    """
    shape = links.shape[1], links.shape[1]
    if not links.nnz:
        return empty_csr(shape)
    popular, core = _popular_targets(links, is_one_set)
    if is_draft and len(core) and not is_one_set:
        covered = np.bincount(links.indices)[core].cumsum()
        core = core[: covered.searchsorted(_DRAFT_LINK_SHARE * covered[-1]) + 1]
    if is_one_set:
        loops = np.zeros(links.shape[0], np.float32)
        loops[popular] = _SELF_LOOP_WEIGHT
        links = to_canonical_csr(links + sp.diags_array(loops))
    # An active source says less about each of its targets.
    scales = np.maximum(strengths(links), 1) ** -0.25
    scaled = with_values(links, links.data * scales[entry_rows(links)])
    columns = to_canonical_csr(scaled.T)
    if len(core):
        blocks, n_inputs = [(np.sort(core), len(core))], _CORE_INPUTS
    else:
        targets, size = popular[:_MAX_TARGETS_IN_BLOCKS], _BLOCK_SIZE[is_one_set]
        blocks, n_inputs = list(_blocks(links, targets, size, rng)), _BLOCK_INPUTS
    solved = map_batches(lambda block: _solve(columns, *block, n_inputs), blocks)
    parts = [part for of_block in solved for part in of_block]
    outputs = np.concatenate([members[:count] for members, count in blocks])
    # Targets that were not solved get the empty last row. Transposing sorts the rows.
    by_output = sp.vstack([*parts, empty_csr((1, shape[1]))], format="csr")
    places = np.full(shape[0], len(outputs))
    places[outputs] = np.arange(len(outputs))
    return to_canonical_csr(by_output[places].T)


def _popular_targets(
    links: sp.csr_array, is_one_set: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the linked targets, most popular first, and their core.

    The core is as many of the most popular as one inversion can afford. It is empty if
    they have too few links.
    """
    degrees = np.bincount(links.indices, minlength=links.shape[1])
    if is_one_set:  # each linked node is to get a self-loop
        degrees += (degrees > 0) | (row_counts(links) > 0)
    popular = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
    n_links = int(degrees.sum())
    size = int((_FLOPS_PER_LINK * n_links) ** (1 / 3))
    if is_one_set:
        size = max(size, _MIN_TARGETS_IN_ONE_SET)
    core = popular[: min(size, _MAX_TARGETS)]
    needed = max(_MIN_LINK_SHARE * n_links, _MIN_LINKS_PER_TARGET * len(core))
    return popular, core if degrees[core].sum() > needed else core[:0]


def _blocks(
    links: sp.csr_array, targets: np.ndarray, size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield blocks of related targets, and how many of the first ones to solve for."""
    if len(targets) <= size:
        yield targets, len(targets)
        return
    positions = normalize(singular_vectors(links, _N_SINGULAR_VECTORS, rng))
    forward = to_canonical_csr(normalized(links, "symmetric"))
    backward = to_canonical_csr(forward.T)
    for outputs in _bisect(targets, positions):
        closeness = forward.T @ backward[outputs].sum(axis=0)
        closeness[outputs] = 0
        n_others = size - len(outputs)
        others = np.argpartition(-closeness, n_others)[:n_others]
        yield np.append(outputs, others[closeness[others] > 0]), len(outputs)


def _bisect(targets: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
    """Split the targets along their principal axis, until each group fits a block."""
    n_groups = -(-len(targets) // _BLOCK_OUTPUTS)
    if n_groups == 1:
        return [targets]
    centered = positions[targets] - positions[targets].mean(axis=0)
    axis = np.linalg.eigh(centered.T @ centered)[1][:, -1]
    cut = len(targets) * (n_groups // 2) // n_groups
    low, high = np.split(targets[np.argsort(centered @ axis)], [cut])
    return _bisect(low, positions) + _bisect(high, positions)


def _solve(
    columns: sp.csr_array,
    targets: np.ndarray,
    n_outputs: int,
    n_inputs: tuple[int, int],
) -> list[sp.csr_array]:
    """Return the largest weights into the first targets, a row for each, in chunks."""
    inverse = _penalized_gram(to_canonical_csr(columns[targets]))
    invert_in_place(inverse)

    def largest_weights(part: slice) -> sp.csr_array:
        weights = inverse[part] / -inverse.diagonal()[part, None]
        np.fill_diagonal(weights[:, part], 0)
        sizes = np.abs(weights)
        kept = np.flatnonzero(sizes >= _least_kept(sizes, *n_inputs)[:, None])
        indptr = np.searchsorted(kept, len(targets) * np.arange(len(weights) + 1))
        entries = weights.ravel()[kept], targets[kept % len(targets)], indptr
        return sp.csr_array(entries, (len(weights), columns.shape[0]))

    return map_batches(largest_weights, chunks(n_outputs, _OUTPUTS_PER_CHUNK))


def _least_kept(sizes: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """Return the smallest magnitude that each row keeps."""
    count = min(most, sizes.shape[1])
    largest = np.sort(np.partition(sizes, -count)[:, -count:])
    floor = _MIN_WEIGHT_SHARE * largest[:, -min(_REFERENCE_RANK, count)]
    floor = floor.clip(largest[:, 0], largest[:, -min(fewest, count)])
    return np.maximum(floor, MIN_FACTOR)


def _penalized_gram(columns: sp.csr_array) -> np.ndarray:
    """Return the lower triangle of G plus its penalty, from each target's links."""
    size, rows = columns.shape[0], to_canonical_csr(columns.T)
    gram = np.zeros((size, size), np.float32)
    _lower_gram(
        *(columns.indptr, columns.indices, columns.data),
        *(rows.indptr, rows.indices, rows.data),
        gram,
    )
    popularity = gram.diagonal()
    penalty = _DROPOUT_ODDS * popularity + _RIDGE * popularity.mean()
    gram[np.diag_indices(size)] += np.maximum(penalty, 1e-12)
    return gram


@parallel_kernel
def _lower_gram(
    part: Part,
    indptr: Indices,
    indices: Indices,
    data: Vector,
    transposed_indptr: Indices,
    transposed_indices: Indices,
    transposed_data: Vector,
    out: OutMatrix,
) -> None:
    """Add the lower triangle of a sparse matrix times its transpose to `out`."""
    for row in interleaved(part, len(out)):  # later rows are longer
        line = out[row]
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = indices[entry], data[entry]
            for other in range(
                transposed_indptr[column], transposed_indptr[column + 1]
            ):
                partner = np.uint32(transposed_indices[np.uint32(other)])
                if partner > row:
                    break
                line[partner] += value * transposed_data[np.uint32(other)]

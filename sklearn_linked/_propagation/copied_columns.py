"""Columns that a link type merely repeats, as housemates repeat their city."""

import numpy as np
import scipy.sparse as sp

from .._graph.links import Links
from .directions import sampled
from .link_sample import sample_links
from .link_vectors import component_sizes

# Across a type's links, a copied column differs by at most this share of the usual.
# Gaps and typos excuse more, if most links still join equal values.
_MAX_DIFFERENCE, _MAX_DIFFERENCE_WITH_GAPS = 0.05, 0.35
# Friends who stay within a few countries have more in common than those.
_MAX_ISLAND_SHARE = 0.1
_MIN_LINKS = 3


def copied_columns(
    attributes: sp.csr_array, links: Links, rng: np.random.Generator
) -> np.ndarray:
    """Tell which columns hardly vary within the small islands that some type forms.

    Such a type predicts them well, whether or not it tells anything else.
    """
    is_copied = np.zeros(attributes.shape[1], bool)
    for code in range(links.n_types):
        matrix = links.matrix("both", code)
        if matrix.nnz < 2 * _MIN_LINKS or not _forms_islands(matrix):
            continue
        sample = sample_links(matrix, rng)
        here = attributes[sampled(sample.sources)].astype(float)
        there = attributes[sampled(sample.targets)].astype(float)
        means = here.mean(axis=0)
        variances = here.power(2).mean(axis=0) - means**2
        squares = (here - there).power(2)
        is_mostly_equal = squares.sign().mean(axis=0) < 0.5
        limits = np.where(is_mostly_equal, _MAX_DIFFERENCE_WITH_GAPS, _MAX_DIFFERENCE)
        is_common = np.bincount(here.indices, minlength=len(means)) >= _MIN_LINKS
        is_copied |= is_common & (squares.mean(axis=0) / 2 < limits * variances)
    return is_copied


def _forms_islands(matrix: sp.csr_array) -> bool:
    sizes = component_sizes(matrix)
    linked = sizes[sizes > 1]
    return bool(len(linked) and np.median(linked) <= _MAX_ISLAND_SHARE * len(linked))

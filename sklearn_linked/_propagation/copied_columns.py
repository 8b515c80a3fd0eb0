"""Columns that a link type merely repeats, as housemates repeat their city."""

import numpy as np
import scipy.sparse as sp

from .._graph.links import Links
from .directions import sampled
from .link_sample import sample_links

# Across a type's links, a copied column differs by at most this share of the usual.
_MAX_DIFFERENCE = 0.05
_MIN_LINKS = 3


def copied_columns(
    attributes: sp.csr_array, links: Links, rng: np.random.Generator
) -> np.ndarray:
    """Tell which columns have one value at both ends of nearly all links of a type.

    Such a type predicts them perfectly, whether or not it tells anything else.
    """
    is_copied = np.zeros(attributes.shape[1], bool)
    for code in range(links.n_types):
        sample = sample_links(links.matrix("both", code), rng)
        if len(sample.sources) < _MIN_LINKS:
            continue
        here = attributes[sampled(sample.sources)].astype(float)
        there = attributes[sampled(sample.targets)].astype(float)
        means = here.mean(axis=0)
        variances = here.power(2).mean(axis=0) - means**2
        differences = (here - there).power(2).mean(axis=0) / 2
        is_common = np.bincount(here.indices, minlength=len(means)) >= _MIN_LINKS
        is_copied |= is_common & (differences < _MAX_DIFFERENCE * variances)
    return is_copied

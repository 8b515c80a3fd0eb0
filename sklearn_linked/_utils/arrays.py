"""Array operations that NumPy lacks, or that are slow there on millions of values."""

import numpy as np


def sorted_unique(values: np.ndarray) -> np.ndarray:
    """Return what `np.unique` does, by sorting.

    Unless asked for counts, NumPy 2.3 and later hash instead, which takes 100 times as
    long on ten million distinct integers. So do `np.setdiff1d` and its like.
    """
    return np.unique(values, return_counts=True)[0]


def centered_by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each value less the mean of its group."""
    return values - np.bincount(groups, values)[groups] / np.bincount(groups)[groups]

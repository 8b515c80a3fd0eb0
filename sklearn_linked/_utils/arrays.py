"""Array operations whose plain NumPy form is slow on millions of values."""

import numpy as np


def sorted_unique(values: np.ndarray) -> np.ndarray:
    """Return what `np.unique` does, by sorting.

    Unless asked for counts, NumPy 2.3 and later hash instead, which takes 100 times as
    long on ten million distinct integers. So do `np.setdiff1d` and its like.
    """
    return np.unique(values, return_counts=True)[0]

"""Quantile bins for the trees, found once for all folds.

With sample weights, the trees' own binning takes many times longer than their fit.
"""

import numpy as np

N_BINS = 63


def bin_edges(table: np.ndarray, n_bins: int = N_BINS) -> list[np.ndarray]:
    """Return each column's edges, which lie midway between values that occur."""
    edges = []
    for column in table.T:
        values, counts = np.unique(column, return_counts=True)
        cuts = np.arange(len(values) - 1)
        if len(values) > n_bins:
            ranks = np.arange(1, n_bins) * len(column) / n_bins
            cuts = np.unique(np.searchsorted(counts.cumsum(), ranks).clip(max=cuts[-1]))
        edges.append((values[cuts] + values[cuts + 1]) / 2)
    return edges


def binned(table: np.ndarray, edges: list[np.ndarray]) -> np.ndarray:
    """Return each value's bin."""
    bins = np.empty(table.shape, np.uint8)
    for index, column_edges in enumerate(edges):
        bins[:, index] = np.searchsorted(column_edges, table[:, index])
    return bins

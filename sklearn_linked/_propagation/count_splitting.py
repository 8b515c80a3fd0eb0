"""Holding out a part of each link, where sources divide their weight among few targets.

A customer's favorite department shows only in how much goes to it. Holding out a whole
link would hide that, and leave links that point elsewhere. So single events are held
out instead, by binomial thinning, whose two parts agree only if tastes differ.
"""

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata
from sklearn.preprocessing import scale

from .._graph.links import Links
from .._graph.split import Split
from .._utils.sparse import row_counts, with_values
from .directions import SIGNIFICANCE, sampled

# Among more targets, groups also show in which of them go together.
MAX_TARGETS = 32
_SAMPLED_SOURCES = 2000
# An amount of money is split as if it were this many events.
_EVENTS_PER_AMOUNT = 20


def event_counts(links: Links, sides: np.ndarray | None) -> sp.csr_array | None:
    """Return each link's number of events, for the types whose links are to be split.

    Independent columns are left out, as their parts would agree however random they
    are. So would the parts of any amount, which must therefore show favorites first.
    """
    found = []
    for code in range(links.n_types):
        is_source = links.source_masks.get(code) if sides is None else sides == 0
        matrix = links.matrix("both", code)
        if is_source is None or (table := _narrow_table(matrix, is_source)) is None:
            continue
        has_favorites = _has_favorites(table)
        if not (matrix.data % 1).any():
            if has_favorites or _has_correlated_columns(table):
                found.append(matrix)
        elif has_favorites:
            n_events = np.full(matrix.nnz, _EVENTS_PER_AMOUNT, np.float32)
            found.append(with_values(matrix, n_events))
    return sum(found[1:], found[0]) if found else None


def _narrow_table(matrix: sp.csr_array, is_source: np.ndarray) -> np.ndarray | None:
    """Return some sources' weights, over each target's mean; None for many targets."""
    if not matrix.nnz or not 0 < matrix.data.min() < matrix.data.max():
        return None
    linked = np.flatnonzero(row_counts(matrix))
    node_sets = linked[is_source[linked]], linked[~is_source[linked]]
    targets, sources = sorted(node_sets, key=len)
    if not 1 < len(targets) <= MAX_TARGETS:
        return None
    rows = sampled(sources, _SAMPLED_SOURCES)
    table = matrix[rows][:, targets].toarray().astype(float)
    return table * np.count_nonzero(table, axis=0) / (table.sum(axis=0) + 1e-300)


def _has_favorites(table: np.ndarray) -> bool:
    """Tell whether rows' largest weights lead by more than with shuffled columns."""
    real = _runner_up_ratios(table)
    shuffled = _runner_up_ratios(np.random.default_rng(0).permuted(table, axis=0))
    if not (len(real) and len(shuffled)):
        return False
    error = np.sqrt(real.var() / len(real) + shuffled.var() / len(shuffled))
    return bool(shuffled.mean() - real.mean() > (SIGNIFICANCE + 1) * error)


def _runner_up_ratios(table: np.ndarray) -> np.ndarray:
    ordered = np.sort(table[np.count_nonzero(table, axis=1) > 1], axis=1)
    return ordered[:, -2] / ordered[:, -1]


def _has_correlated_columns(table: np.ndarray) -> bool:
    """Tell whether any two columns have a significant rank correlation."""
    ranks = scale(rankdata(table, axis=0))
    z_scores = np.triu(ranks.T @ ranks, 1) / np.sqrt(len(ranks))
    return bool(np.abs(z_scores).max() > SIGNIFICANCE + 1)


def split_events(
    links: Links,
    counts: sp.csr_array,
    share: float,
    most: int,
    rng: np.random.Generator,
) -> Split:
    """Hold out each event with a chance of `share`, or so as to get about `most`.

    A link without an entry in `counts` is one event.
    """
    table = links.unordered_table()
    n_events = counts[table.sources, table.targets].clip(1, 2**30).astype(np.int64)
    n_held = rng.binomial(n_events, min(share, most / table.n_rows))
    held_shares = (n_held / n_events).astype(np.float32)
    rest = table._replace(weights=table.weights * (1 - held_shares))
    held = table._replace(weights=table.weights * held_shares)
    return Split(links.with_table(rest.take(n_held < n_events)), held.take(n_held > 0))

"""Which columns to segment a table by, when it has no links to judge them.

The *leading* columns are the multimodal numbers. If there are none, they are the
activity columns that agree between two halves of each row's events. Any other column
is chosen if it shares enough information with a leading one.
"""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy
from scipy.stats import chi2, rankdata, spearmanr

from .._database import Rows
from .._database.activity import activity_columns, is_calendar
from .._preprocessing.cells import as_texts, column_numbers
from .._preprocessing.table import NUMERIC_KINDS, columns_of, fit_column
from .._propagation.directions import SIGNIFICANCE, sampled

if TYPE_CHECKING:
    import pandas as pd

# Among more rows, dependencies too slight to matter would be significant.
_SAMPLED_ROWS = 2000
_P_VALUE = 1e-4
_MIN_RELIABILITY = 0.3
_N_BINS = 16
# A valley between two modes is at most this share of the lower one's height.
_MAX_VALLEY = 0.5
_MAX_TIES = 2
_MAX_LEVELS = 8
# A column is chosen if it shares the first fraction of its entropy with a leading one.
# Two columns that share more than the second count as duplicates.
_MIN_SHARED_ENTROPY, _MAX_SHARED_ENTROPY = 0.1, 0.7
_GAP = -1


def chosen_columns(rows: Rows, table: "pd.DataFrame") -> np.ndarray | None:
    """Mark the columns of these rows' table that count; None if none leads."""
    sample = sampled(np.arange(len(table)), _SAMPLED_ROWS)
    first, second = (activity_columns(rows, half) for half in (0, 1))
    # NaN stands for a column that is measured only once, as the table's own are.
    reliabilities = np.full(table.shape[1], np.nan)
    for name in first:
        reliability = _reliability(first[name][sample], second[name][sample])
        reliabilities[table.columns.get_loc(name)] = reliability
    is_chance, is_activity = reliabilities < _MIN_RELIABILITY, table.columns.isin(first)

    levels = np.full((len(sample), table.shape[1]), _GAP)
    leads = np.zeros(table.shape[1], bool)
    for place, (name, cells, is_category) in enumerate(columns_of(table.iloc[sample])):
        encoding = fit_column(name, cells, is_category)
        if encoding["kind"] == "category":
            levels[:, place] = _category_levels(as_texts(cells))
        elif encoding["kind"] in NUMERIC_KINDS:
            numbers = column_numbers(encoding, cells)
            ranks = rankdata(numbers, nan_policy="omit")
            quantiles = (ranks - 1) * _MAX_LEVELS / np.isfinite(ranks).sum().clip(1)
            levels[:, place] = np.nan_to_num(quantiles, nan=_GAP)
            leads[place] = not is_chance[place] and _is_multimodal(numbers)

    shared = _shared_entropies(levels)
    if not leads.any():
        # Calendar columns, such as the usual hour, lead only if they are multimodal.
        leads = (reliabilities >= _MIN_RELIABILITY) & ~np.array(
            [*map(is_calendar, table)]
        )
        if not leads.any():
            return None
        # The table's own columns may form groups together, though none does alone.
        is_own_pair = np.outer(~is_activity, ~is_activity)
        leads |= (is_own_pair & (shared > 0) & (shared < _MAX_SHARED_ENTROPY)).any(0)
    return leads | (~is_chance & (shared[leads] >= _MIN_SHARED_ENTROPY).any(axis=0))


def _reliability(first: np.ndarray, second: np.ndarray) -> float:
    """Return the rank correlation of two measurements, or 0 if it may be chance."""
    is_set = ~np.isnan(first + second)
    first, second = first[is_set], second[is_set]
    if len(first) < _N_BINS:
        return np.nan
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    correlation, p_value = spearmanr(first, second, alternative="greater")
    return float(correlation) if p_value < _P_VALUE else 0.0


def _is_multimodal(numbers: np.ndarray) -> bool:
    """Tell whether the histogram has a deep valley between two peaks."""
    numbers = numbers[np.isfinite(numbers)]
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < _N_BINS:
        return False
    # A spike on one value is mostly a placeholder, such as an age of 0.
    counts = np.minimum(counts, _MAX_TIES * np.quantile(counts, 0.9))
    # Each value reaches halfway to the next, or whole numbers would leave valleys.
    borders = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
    low, high = np.quantile(numbers, [0.01, 0.99])
    edges = np.linspace(low, high, _N_BINS + 1)
    heights = np.diff(np.interp(edges, borders, np.append(0, counts.cumsum())))
    left, right = np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])
    peaks = np.minimum(left, right[::-1])
    is_clear = peaks - heights > (SIGNIFICANCE + 1) * np.sqrt(peaks + heights)
    return bool(np.any(is_clear & (heights < _MAX_VALLEY * peaks)))


def _category_levels(texts: np.ndarray) -> np.ndarray:
    """Number the categories by frequency. The rarest share the last level."""
    codes = np.unique(texts, return_inverse=True)[1]
    ranks = rankdata(-np.bincount(codes), "ordinal").astype(int)
    return np.where(texts == "", _GAP, np.minimum(ranks[codes], _MAX_LEVELS) - 1)


def _shared_entropies(levels: np.ndarray) -> np.ndarray:
    """Return each two columns' mutual information over the smaller entropy.

    It is 0 unless a G-test finds it significant. Rows with a gap in either column are
    left out, as gaps often come from one failed join.
    """
    n_rows, n_columns = levels.shape
    rows, columns = np.nonzero(levels != _GAP)
    places = rows, _MAX_LEVELS * columns + levels[rows, columns]
    flags = sp.csc_array(
        (np.ones(len(rows)), places), (n_rows, _MAX_LEVELS * n_columns)
    )
    shares = np.zeros((n_columns, n_columns))
    for column in range(n_columns):
        own = flags[:, _MAX_LEVELS * column : _MAX_LEVELS * (column + 1)]
        tables = (flags.T @ own).toarray().reshape(n_columns, _MAX_LEVELS, -1)
        margins = tables.sum(axis=1), tables.sum(axis=2)
        first, second = map(_total_entropy, margins)
        shared = first + second - _total_entropy(tables.reshape(n_columns, -1))
        n_levels = np.count_nonzero(margins, axis=2)
        freedom = np.prod((n_levels - 1).clip(min=1), axis=0)
        found = chi2.sf(2 * shared, freedom) < _P_VALUE / n_columns
        shares[column, found] = shared[found] / np.minimum(first, second)[found]
    return shares


def _total_entropy(counts: np.ndarray) -> np.ndarray:
    """Return each row's entropy times its number of observations."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)

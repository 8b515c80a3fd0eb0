"""Which columns to segment a table by, when it has no links to judge them.

A column counts if something else confirms it: another column that depends on it or,
for the activity of a row, the same figure from another half of its children.
"""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy
from scipy.stats import chi2, rankdata, spearmanr

from .._database import Rows
from .._database.activity import activity_columns
from .._preprocessing.cells import as_texts, column_numbers
from .._preprocessing.table import NUMERIC_KINDS, columns_of, fit_column
from .._propagation.directions import sampled

if TYPE_CHECKING:
    import pandas as pd

# Among more rows, dependencies too slight to matter would be significant.
_SAMPLED_ROWS = 2000
_MAX_LEVELS = 8
_P_VALUE = 1e-4


def confirmed_columns(rows: Rows, table: "pd.DataFrame") -> np.ndarray | None:
    """Mark the confirmed columns of these rows' table; None if no activity is."""
    sample = sampled(np.arange(len(table)), _SAMPLED_ROWS)
    first, second = (activity_columns(rows, half) for half in (0, 1))
    is_activity = table.columns.isin(list(first))
    is_confirmed = np.zeros(table.shape[1], bool)
    is_confirmed[is_activity] = [
        _agree(first[name][sample], second[name][sample])
        for name in table.columns[is_activity]
    ]
    levels = [_levels(*column) for column in columns_of(table.iloc[sample])]
    is_tested = np.array([codes is not None for codes in levels])
    codes = np.column_stack([codes for codes in levels if codes is not None])
    # More orders are also more recent ones, even if all customers are alike.
    are_both_activity = np.outer(is_activity[is_tested], is_activity[is_tested])
    is_confirmed[is_tested] |= (_are_dependent(codes) & ~are_both_activity).any(axis=1)
    return is_confirmed | ~is_tested if is_confirmed[is_activity].any() else None


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two measurements of the same rows are positively correlated."""
    is_set = ~np.isnan(first + second)
    first, second = first[is_set], second[is_set]
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return False
    return bool(spearmanr(first, second, alternative="greater").pvalue < _P_VALUE)


def _levels(name: str, cells: np.ndarray, is_category: bool) -> np.ndarray | None:
    """Return each cell's quantile or its category's rank; None for text or vectors."""
    encoding = fit_column(name, cells, is_category)
    if encoding["kind"] in NUMERIC_KINDS:
        numbers = np.nan_to_num(column_numbers(encoding, cells), nan=-np.inf)
        return ((rankdata(numbers) - 1) * _MAX_LEVELS / len(cells)).astype(int)
    if encoding["kind"] == "category":
        codes = np.unique(as_texts(cells), return_inverse=True)[1]
        ranks = rankdata(-np.bincount(codes), "ordinal").astype(int)
        return np.minimum(ranks[codes], _MAX_LEVELS) - 1
    return np.zeros(len(cells), int) if encoding["kind"] == "ignored" else None


def _are_dependent(levels: np.ndarray) -> np.ndarray:
    """Tell for each two columns whether a G-test rejects their independence."""
    n_rows, n_columns = levels.shape
    places = (levels + _MAX_LEVELS * np.arange(n_columns)).ravel()
    entries = np.ones(levels.size), places, n_columns * np.arange(n_rows + 1)
    flags = sp.csr_array(entries, (n_rows, _MAX_LEVELS * n_columns))
    totals = flags.sum(axis=0)
    freedom = np.count_nonzero(totals.reshape(n_columns, -1), axis=1) - 1
    p_values = np.ones((n_columns, n_columns))
    for column in np.flatnonzero(freedom):
        own = slice(_MAX_LEVELS * column, _MAX_LEVELS * (column + 1))
        observed = (flags[:, own].T @ flags).toarray()
        expected = np.outer(totals[own], totals).clip(min=1) / n_rows
        terms = xlogy(observed, observed / expected).sum(axis=0)
        statistics = 2 * terms.reshape(n_columns, -1).sum(axis=1)
        p_values[column] = chi2.sf(statistics, (freedom[column] * freedom).clip(min=1))
    np.fill_diagonal(p_values, 1)
    return p_values < _P_VALUE / n_columns

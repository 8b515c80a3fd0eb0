"""Columns that are filled in together with a later date, as a cancellation's reason is.

They give away as much as the date does, so they count only once it has passed.
"""

from collections.abc import Collection, Container, Iterator
from itertools import chain

import numpy as np
from scipy.special import bdtr

from .._tables.values import FEW_CATEGORIES
from .._utils.warnings import warn
from .features import Feature
from .planning import N_LATEST
from .rows import Query
from .time_columns import MIN_DATES, earlier_rows, is_outcome, is_planned, time_columns

# A few rows may have a value but no date, such as customers who came back.
_MIN_DEFAULT_SHARE = 0.98
_MAX_P_VALUE = 1e-3
# Paths of columns, each with an integer code for the value in each row.
Coded = Iterator[tuple[str, np.ndarray]]


def find_companions(query: Query, hidden: Collection[str]) -> dict[str, str]:
    """Warn of each companion column or key, and return its date's name by its path.

    A date in `hidden` is already known to be filled in later, so its name is ignored.
    """
    found: dict[str, str] = {}
    for table in query.store.joined_tables(query.table):
        rows = earlier_rows(query, table)
        # Dropping the date does not make its companions harmless.
        for date, times in time_columns(query._replace(drop=()), table, rows):
            name = date.path.removeprefix(f"{table}.")
            if date.kind == "date":
                times = date.known_times[rows]
            if date.path in hidden or (
                not is_planned(name) and _is_read_early(query, table, rows, times)
            ):
                columns = coded_columns(query, table, rows)
                columns = chain(columns, _coded_keys(query, table, rows))
                for path in companions_of(
                    table, name, times, columns, {*hidden, *found}
                ):
                    found[path] = name
    return found


def companions_of(
    table: str, date: str, times: np.ndarray, columns: Coded, hidden: Container[str]
) -> Iterator[str]:
    """Warn of and yield the `columns` that have a value only where a date has one."""
    is_dated, date_path = ~np.isnan(times), f"{table}.{date}"
    # If few rows lack the date, they may be blank in every column, as guests are.
    if is_dated.all() or (is_dated.mean() > 0.5 and not is_outcome(date)):
        return
    for path, codes in columns:
        if path != date_path and path not in hidden and _follows(codes, is_dated):
            warn(
                f"{path} has a value only where {date_path} has one, so it is not "
                "used before that date. If it is known from the start, remove the date "
                "from the table."
            )
            yield path


def _is_read_early(
    query: Query, table: str, rows: np.ndarray, dates: np.ndarray
) -> bool:
    """Tell whether some rows are read after they appeared, and before their `dates`."""
    if table == query.table and not (
        query.has_cutoffs or query.store.tables[table].has_events
    ):
        return False  # each is read at its own time, which `later_columns` has judged
    readings, is_dated = np.sort(query.times), ~np.isnan(dates)
    n_before_row = readings.searchsorted(query.store.times(table)[rows])
    n_before_date = readings.searchsorted(dates)
    return bool(np.sum(is_dated & (n_before_row < n_before_date)) >= MIN_DATES)


def coded_columns(query: Query, table: str, rows: np.ndarray) -> Coded:
    """Yield the columns of numbers and of text."""
    for column in query.columns(table).values():
        if column.kind == "number":
            yield column.path, np.unique(column.numbers[rows], return_inverse=True)[1]
        elif column.kind == "text":
            yield column.path, column.categories[0][rows]


def _coded_keys(query: Query, table: str, rows: np.ndarray) -> Coded:
    """Yield the foreign keys that point to lookup tables."""
    tables = query.store.tables
    for name, (parent, positions) in tables[table].keys.items():
        if parent != query.table and tables[parent].n_rows <= FEW_CATEGORIES:
            yield f"{table}.{name}", positions[rows].clip(min=-1) + 1


def _follows(codes: np.ndarray, is_dated: np.ndarray) -> bool:
    """Tell whether the undated rows keep one default, such as a gap, 0 or "active"."""
    is_filled = codes != np.bincount(codes[~is_dated]).argmax()
    n_exceptions, n_filled = is_filled[~is_dated].sum(), is_filled.sum()
    allowed = (1 - _MIN_DEFAULT_SHARE) * min(np.count_nonzero(~is_dated), n_filled)
    p_value = bdtr(n_exceptions, n_filled, np.mean(~is_dated))
    return bool(n_exceptions <= allowed and p_value < _MAX_P_VALUE)


def once_passed(feature: Feature, date: str) -> list[Feature]:
    """Return versions of a feature that read a companion only after its `date`."""
    match feature:
        case "parent", key, inner:
            return [("parent", key, found) for found in once_passed(inner, date)]
        case "recent", path, 1, ("number" | "equals" | "contains", *_) as value:
            return [("recent", path, n, ("once", date, value)) for n in (1, N_LATEST)]
    return []

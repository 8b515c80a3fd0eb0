"""Columns that are filled in together with a later date, as a cancellation's reason is.

They give away as much as the date does, so they count only once it has passed.
"""

from collections.abc import Container, Iterator

import numpy as np
from scipy.special import bdtr

from .._propagation.directions import sampled
from .._tables.values import FEW_CATEGORIES
from .._utils.warnings import warn
from .features import Feature
from .planning import N_LATEST
from .rows import Query
from .time_columns import MIN_DATES, is_outcome, is_planned, time_columns

# Of the rows without the date, a few may have a value, such as those reactivated.
_MIN_DEFAULT_SHARE = 0.98
_MAX_CHANCE = 1e-3


def find_companions(query: Query, hidden: Container[str]) -> dict[str, str]:
    """Warn of each companion column or key, and return its date's name by its path.

    A `hidden` date was filled in later, whatever its name.
    """
    store, found = query.store, {}
    for table in store.joined_tables(query.table):
        rows = sampled(np.flatnonzero(store.times(table) < query.times.max()))
        # Dropping the date does not make its companions harmless.
        for date, times in time_columns(query._replace(drop=()), table, rows):
            name, is_dated = date.path[len(table) + 1 :], ~np.isnan(times)
            if date.kind == "date":
                times = date.known_times[rows]
            is_later = not is_planned(name) and _is_read_early(
                query, table, rows, times
            )
            if not (is_later or date.path in hidden):
                continue
            # A few rows without a date, such as guests, are often blank throughout.
            if is_dated.all() or (is_dated.mean() > 0.5 and not is_outcome(name)):
                continue
            for path, codes in _coded_columns(query, table, rows):
                is_new = path not in found and path not in hidden and path != date.path
                if is_new and _follows(codes, is_dated):
                    found[path] = name
                    warn(
                        f"{path} has a value only where {date.path} has one, so it is "
                        "not used before that date. If it is known from the start, "
                        "remove the date from the table."
                    )
    return found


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


def _coded_columns(
    query: Query, table: str, rows: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the paths of numbers, texts and keys to lookup tables, with their codes."""
    tables = query.store.tables
    for column in query.columns(table).values():
        if column.kind == "number":
            yield column.path, np.unique(column.numbers[rows], return_inverse=True)[1]
        elif column.kind == "text":
            yield column.path, column.categories[0][rows]
    for name, (parent, positions) in tables[table].keys.items():
        if parent != query.table and tables[parent].n_rows <= FEW_CATEGORIES:
            yield f"{table}.{name}", positions[rows].clip(min=-1) + 1


def _follows(codes: np.ndarray, is_dated: np.ndarray) -> bool:
    """Tell whether the undated rows keep one default, such as a gap, 0 or "active"."""
    is_filled = codes != np.bincount(codes[~is_dated]).argmax()
    n_exceptions, n_filled = is_filled[~is_dated].sum(), is_filled.sum()
    most = (1 - _MIN_DEFAULT_SHARE) * min(np.count_nonzero(~is_dated), n_filled)
    chance = bdtr(n_exceptions, n_filled, np.mean(~is_dated))
    return bool(n_exceptions <= most and chance < _MAX_CHANCE)


def once_passed(feature: Feature, date: str) -> list[Feature]:
    """Return what may stand in for a feature that reads a companion of this date."""
    match feature:
        case "parent", key, inner:
            return [("parent", key, found) for found in once_passed(inner, date)]
        case "recent", path, 1, ("number" | "equals" | "contains", *_) as value:
            return [("recent", path, n, ("once", date, value)) for n in (1, N_LATEST)]
    return []

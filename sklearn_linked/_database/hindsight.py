"""Hiding the columns and tables that may have been filled in after the rows' times.

A date such as a cancellation's or the last order's is written afterwards. Hiding only
the later values would leave gaps that tell as much, so the whole column goes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._propagation.directions import sampled
from .._utils.warnings import warn
from .clock import known_from
from .numbered_times import numbers_as_times
from .rows import Query
from .store import Column, Store

# Fewer later dates are more likely mistakes.
_MIN_LATER_DATES = 5
_MIN_LATER_SHARE = 0.01
_MAX_ANCESTOR_DEPTH = 2
# If this share of the events has children, they are its details, as an order's lines.
_MIN_SHARE_WITH_DETAILS = 0.9


def without_hindsight(query: Query) -> Query:
    """Return the query with such columns dropped, and such tables cut off."""
    if query.at is None:
        return query
    store, dropped = query.store, list(query.drop)
    ancestors = list(_ancestors(query))
    for name, rows, at in ancestors:
        for column in store.tables[name].columns.values():
            if column.path not in dropped and _is_later(query, column, rows, at):
                dropped.append(column.path)
                warn(
                    f"{column.path} holds dates after the rows' times, which may give "
                    "the future away, so it is not used. Name it in `times` if it says "
                    "when a row appeared, and otherwise keep it in a table of events."
                )
    query = query._replace(drop=tuple(dropped))
    tables, own = store.tables.copy(), {query.table, *(name for name, *_ in ancestors)}
    for name in store.joined_tables(query.table):
        if name in own:
            continue
        if (path := _undeclared_time(query, name)) is not None:
            tables[name] = replace(tables[name], keys={})
            warn(
                f"Table {name!r} has no time, but {path} holds later dates, so its "
                "rows may give the future away and are not used. Name that column in "
                "`times`, or in `drop` if the rows were there from the start."
            )
        else:
            dropped += _numbered_times(query, name)
    if any(tables[name] is not table for name, table in store.tables.items()):
        store = Store(tables, store.clock)
    return query._replace(store=store, drop=tuple(dropped))


def _ancestors(query: Query) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the tables whose dates the rows read, with some rows and their times.

    An event's own dates are left out, since a booking knows its day of arrival.
    """
    store, table = query[:2]
    if query.horizon == 0 and query.has_cutoffs:  # the targets are of the present
        return
    if query.has_cutoffs:
        rows = sampled(np.unique(query.rows))
        at = np.full(len(rows), query.times.max())
    else:
        chosen = sampled(np.arange(len(query.rows)))
        rows, at = query.rows[chosen], query.times[chosen]
    level = [(table, rows, at)]
    if query.has_cutoffs or not store.tables[table].has_events:
        yield from level
    for _ in range(_MAX_ANCESTOR_DEPTH):
        children, level = level, []
        for name, rows, at in children:
            for column, key in store.tables[name].keys.items():
                parents = store.parents(name, column, rows, at)
                level.append((key.parent, parents[parents >= 0], at[parents >= 0]))
        # Rows of the same table have the same kinds of date as the rows themselves.
        yield from (entry for entry in level if entry[0] != table)


def _as_times(query: Query, column: Column, rows: np.ndarray) -> np.ndarray | None:
    """Return some cells on the database's clock; None unless they hold times."""
    store = query.store
    if column.kind == "date" and store.clock.has_dates:
        return column.numbers[rows]
    if column.kind != "number":
        return None
    start, until = store.start(query.table), query.times.max()
    # How far the data go on after the last training time must change no model.
    stop = until + 4 * (until - start)
    name = column.path.rpartition(".")[2]
    return numbers_as_times(column.numbers[rows], name, store.clock, start, stop)


def _is_later(query: Query, column: Column, rows: np.ndarray, at: np.ndarray) -> bool:
    """Tell whether these rows hold dates after their times `at`."""
    if (times := _as_times(query, column, rows)) is None:
        return False
    if query.has_cutoffs and not np.ptp(at):
        return bool(np.count_nonzero(times >= at) >= _MIN_LATER_DATES)
    n_later = np.count_nonzero(times > known_from(at, query.store.clock))
    n_given = np.count_nonzero(~np.isnan(times))
    return bool(n_later >= max(_MIN_LATER_DATES, _MIN_LATER_SHARE * n_given))


def _undeclared_time(query: Query, name: str) -> str | None:
    """Return a column which shows that an undated table's rows came later."""
    store, table = query.store, query.store.tables[name]
    for column in table.keys if table.times is None else ():
        if np.isfinite(store.times(name, without=column)).any():
            continue  # its rows take their times from another parent
        rows, at = _with_parents_times(query, name, column)
        for dates in table.columns.values() if len(rows) else ():
            if dates.path not in query.drop and _is_later(query, dates, rows, at):
                return dates.path
    return None


def _with_parents_times(
    query: Query, name: str, column: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return some rows of an undated table, and by when each should have existed."""
    store, until = query.store, query.times.max()
    everything = np.arange(store.tables[name].n_rows)
    parents = store.parents(name, column, everything, until)
    rows = sampled(np.flatnonzero(parents >= 0))
    parent = store.tables[name].keys[column].parent
    if not store.tables[parent].has_events:
        at = until if query.has_cutoffs else np.median(query.times)
        return rows, np.full(len(rows), at)
    times, n_parents = store.times(parent), len(np.unique(parents[parents >= 0]))
    if n_parents >= _MIN_SHARE_WITH_DETAILS * np.count_nonzero(times < until):
        rows = rows[:0]
    return rows, times[parents[rows]]


def _numbered_times(query: Query, name: str) -> list[str]:
    """Return the columns of times that are stored as numbers, and so never masked."""
    rows = sampled(np.flatnonzero(query.store.times(name) < query.times.max()))
    found = []
    for column in query.store.tables[name].columns.values():
        is_number = column.kind == "number" and column.path not in query.drop
        if is_number and _as_times(query, column, rows) is not None:
            found.append(column.path)
            warn(
                f"{column.path} holds times as numbers, which may give the future "
                "away, so it is not used. As dates, they would count once passed."
            )
    return found

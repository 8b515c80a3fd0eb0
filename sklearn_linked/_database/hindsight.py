"""Hiding the columns and tables that may have been filled in after the rows' times.

A date such as a cancellation's or the last order's is written afterward. Hiding only
the later values would leave gaps that reveal them, so the whole column is hidden.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._propagation.directions import sampled
from .._utils.warnings import warn
from .clock import known_from
from .companions import find_companions
from .periods import month_starts
from .rows import Query
from .store import Column, Store
from .time_columns import (
    MIN_DATES,
    MIN_UNIX_TIME,
    earlier_rows,
    is_in_past_tense,
    is_outcome,
    is_planned,
    is_scheduled,
    time_columns,
)

_MIN_LATER_SHARE = 0.01
_MAX_ANCESTOR_DEPTH = 2
# If nearly all parents have rows in a table, having one reveals nothing.
_MIN_SHARE_WITH_DETAILS = 0.99


class Hindsight(NamedTuple):
    """What a model must not read, because it may have been written afterward.

    `columns` are paths to drop, and `tables` lose their foreign keys. `companions`
    pairs some of those paths with the date that they were filled in with.
    `own_dates` names the dates that an event may read in earlier events only.
    """

    columns: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    companions: tuple[tuple[str, str], ...] = ()
    own_dates: tuple[str, ...] = ()

    @classmethod
    def of(cls, query: Query) -> Self:
        """Find them for these training rows, and warn of each."""
        if query.at is None:
            return cls()
        outcomes = dict(_own_outcomes(query))
        own_dates = tuple(name for name, c in outcomes.items() if c.kind == "date")
        # Only a date can be masked until it has passed.
        columns = [c.path for c in outcomes.values() if c.kind != "date"]
        tables, own = [], {query.table}
        for name, rows, at in _ancestors(query):
            own.add(name)
            seen = query._replace(drop=(*query.drop, *columns))
            columns += later_columns(seen, name, rows, at)
        for name in query.store.joined_tables(query.table):
            if name in own:
                continue
            if (path := _undeclared_time(query, name)) is None:
                columns += _unmasked_times(query, name)
                continue
            tables.append(name)
            warn(
                f"Table {name!r} has no time, but {path} holds later dates, so its "
                "rows may give the future away and are not used. Name that column in "
                "`times`, or in `drop` if the rows were there from the start."
            )
        companions = find_companions(cls((), tuple(tables)).hide(query), columns)
        columns += companions
        return cls(tuple(columns), tuple(tables), tuple(companions.items()), own_dates)

    def hide(self, query: Query) -> Query:
        """Return the query without these columns and tables."""
        store, changed = query.store, {}
        for name, table in store.tables.items():
            keys = {
                column: key
                for column, key in table.keys.items()
                if name not in self.tables and f"{name}.{column}" not in self.columns
            }
            if len(keys) < len(table.keys):
                changed[name] = replace(table, keys=keys)
        if changed:
            store = Store(store.tables | changed, store.clock)
        return query._replace(store=store, drop=(*query.drop, *self.columns))


def known_since(query: Query) -> dict[str, float]:
    """Return the time before which a model of these rows must not read each column.

    That is when its last dates have passed or, if earlier, the first training time that
    was checked for later dates.
    """
    store = query.store
    found: dict[str, float] = {}
    for name, judged, at in _ancestors(query):
        rows = earlier_rows(query, name)
        own_times = store.known_times(name)[rows]
        for column, times in time_columns(query, name, rows) if len(at) else ():
            later = np.sort(times[times > own_times])[::-1][MIN_DATES - 1 :]
            if len(later) and not _is_schedule(query, column, judged, at):
                since = min(np.nextafter(later[0], np.inf), at.min())
                found[column.path] = float(max(since, found.get(column.path, since)))
    return found


def unknown_columns(
    since: dict[str, float], read: Container[str], times: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Warn of each path in `read` that some `times` precede; yield it with their mask.

    `since` comes from `known_since`. Callers blank the column in all early rows,
    because gaps in only some would show whose dates came later.
    """
    for path, known in since.items():
        is_early = times < known
        if path in read and is_early.any():
            warn(
                f"{path} was not yet known at some rows' times, so it counts as "
                "missing there. To use its earlier dates, keep it in a table of events."
            )
            yield path, is_early


def without_unknown(query: Query, since: dict[str, float]) -> Query:
    """Blank the rows' own columns that were not yet known at their common time."""
    table = query.store.tables[query.table]
    names = {column.path: name for name, column in table.columns.items()}
    blanks = {}
    for path, _ in unknown_columns(since, names, query.times):
        column = table.columns[names[path]]
        gaps = column.values.mask(np.ones(table.n_rows, bool))
        blanks[names[path]] = replace(column, values=gaps, other_form=None)
    if not blanks:
        return query  # a new store would lose the cache
    table = replace(table, columns=table.columns | blanks)
    store = Store(query.store.tables | {query.table: table}, query.store.clock)
    return query._replace(store=store)


def later_columns(
    query: Query, table: str, rows: np.ndarray, *moments: np.ndarray
) -> dict[str, np.ndarray]:
    """Warn of columns with dates after any `moments`; return their times by path."""
    found = {}
    for column, times in time_columns(query, table, rows):
        # A month that had begun by an event, such as a cohort's, was known then.
        is_result = is_outcome(column.path.removeprefix(f"{table}."))
        begun = month_starts(times) if query.are_events and not is_result else times
        if any(
            _is_later(query, begun, at) and not _is_schedule(query, column, rows, at)
            for at in moments
        ):
            found[column.path] = times
            warn(
                f"{column.path} holds dates after the rows' times, which may give the "
                "future away, so it is not used. Name it in `times` if it says when a "
                "row appeared, and otherwise keep it in a table of events."
            )
    return found


def _own_outcomes(query: Query) -> Iterator[tuple[str, Column]]:
    """Warn of and yield the events' own times that seem to be filled in later.

    Such a column has gaps or a name in the past tense, like a ticket's `closed`. One
    that is known from the start, like a booking's `arrival`, has neither.
    """
    store, table = query[:2]
    if not query.are_events:
        return
    sample = query.take(sampled(np.arange(len(query.rows))))
    for column, times in time_columns(query, table, sample.rows):
        name = column.path.removeprefix(f"{table}.")
        if column.kind == "date":
            day_ends, is_gap = column.known_times[sample.rows], np.isnan(times)
        else:  # 0 stands for "never"
            day_ends, is_gap = known_from(times, store.clock), ~(times > 0)
        if not store.clock.has_dates and np.nanmax(times) < MIN_UNIX_TIME:
            n_earlier = np.count_nonzero((times < sample.times) & ~is_gap)
            if 2 * n_earlier >= np.count_nonzero(~is_gap):
                continue  # a duration or an amount, which is only named like a time
        if is_gap.any():  # then even a date on the row's own day counts as later
            is_filled_in = _are_enough(day_ends > sample.times, times)
        else:
            is_later = _is_later(query, times, sample.times)
            is_filled_in = is_later and is_in_past_tense(name)
        if is_filled_in and not is_planned(name):
            warn(
                f"{column.path} seems to be filled in after its row's time, so a row "
                "does not see its own. If it is known from the start, put a word such "
                'as "planned" or "due" in its name.'
            )
            yield name, column


def _is_schedule(
    query: Query, column: Column, rows: np.ndarray, at: np.ndarray
) -> bool:
    """Tell whether every event comes before its parent's date, as with a flight."""
    name = column.path.rpartition(".")[2]
    if not (query.are_events and column.kind == "date" and is_scheduled(name)):
        return False
    times = column.known_times[rows]
    # A date that most rows share stands for "never".
    is_varied = np.unique(times, return_counts=True)[1].max() < len(times) / 2
    return bool(is_varied and np.mean(times >= at) >= _MIN_SHARE_WITH_DETAILS)


def _ancestors(query: Query) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the tables whose dates the rows read, with some rows and their times.

    The table of events itself is left to `_own_outcomes`.
    """
    store, table = query[:2]
    if query.has_cutoffs:
        rows = sampled(np.unique(query.rows))
        at = np.full(len(rows), query.times.max())
    else:
        chosen = sampled(np.arange(len(query.rows)))
        rows, at = query.rows[chosen], query.times[chosen]
    level = [(table, rows, at)]
    if not query.are_events:
        yield from level
    for _ in range(_MAX_ANCESTOR_DEPTH):
        children, level = level, []
        for name, rows, at in children:
            for column, key in store.tables[name].keys.items():
                parents = store.parents(name, column, rows, at)
                level.append((key.parent, parents[parents >= 0], at[parents >= 0]))
        # An ancestor in the rows' own table has the same columns, so it is skipped.
        yield from (entry for entry in level if entry[0] != table)


def _is_later(query: Query, times: np.ndarray, at: np.ndarray) -> bool:
    """Tell whether enough of some cells' `times` come after their rows' times `at`."""
    if query.has_cutoffs and (at == query.times.max()).all():
        return bool(np.count_nonzero(times >= at) >= MIN_DATES)
    return _are_enough(times > known_from(at, query.store.clock), times)


def _are_enough(is_later: np.ndarray, times: np.ndarray) -> bool:
    n_given = np.count_nonzero(~np.isnan(times))
    return bool(is_later.sum() >= max(MIN_DATES, _MIN_LATER_SHARE * n_given))


def _undeclared_time(query: Query, name: str) -> str | None:
    """Return a column which shows that an undated table's rows came later.

    A table that others point to holds things, such as accounts, and not events.
    """
    store, table = query.store, query.store.tables[name]
    if table.times is not None or store.children(name) or not table.keys:
        return None
    until, everything = query.times.max(), np.arange(table.n_rows)
    at = np.full(table.n_rows, until if query.has_cutoffs else np.median(query.times))
    for column, key in table.keys.items():
        parents = store.parents(name, column, everything, until)
        counts, times = np.bincount(parents[parents >= 0]), store.times(key.parent)
        is_event = store.tables[key.parent].has_events
        is_complete = np.count_nonzero(counts) >= _MIN_SHARE_WITH_DETAILS * np.sum(
            times < until
        )
        if is_complete and (is_event or counts.max(initial=0) <= 1):
            return None  # as an order's lines, or a customer's one card
        if is_event:
            at[parents >= 0] = times[parents[parents >= 0]]
    rows = earlier_rows(query, name)
    for dates, times in time_columns(query, name, rows):
        if _is_later(query, times, at[rows]):
            return dates.path
    return None


def _unmasked_times(query: Query, name: str) -> Iterator[str]:
    """Yield the columns of times as numbers or among words, which cannot be masked."""
    for column, _ in time_columns(query, name, earlier_rows(query, name)):
        if column.kind == "date":
            continue
        warn(
            f"{column.path} holds times as numbers or among words, which may give the "
            "future away, so it is not used. Convert it to dates and gaps."
        )
        yield column.path

"""What each row's events add up to in the horizon after a cutoff."""

import numpy as np

from .._utils.warnings import warn
from .clock import DAY, UNDATED
from .history import History, Path, history
from .rows import Query
from .store import Store
from .stray_times import longest_pause, refuse_stray_events
from .time_columns import MIN_DATES, is_start
from .validation import split_column

_REDUCTIONS = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}
_MIN_SHARE_AFTER_START = 0.99
MIN_CUTOFFS = 4
MAX_CUTOFFS = 24
MAX_DEFAULT_ROWS = 500_000


def future_aggregates(
    store: Store,
    table: str,
    events: str,
    horizon: float,
    cutoffs: np.ndarray | None,
    column: str | None,
    agg: str,
) -> tuple[Query, np.ndarray]:
    """Return the rows that exist at each cutoff, and their targets."""
    path = _path_to(store, table, events)
    _refuse_keys_to_events(store, table, path)
    values = _event_values(store, path[-1][0], column, agg)
    index = history(store, path)
    event_times = store.times(path[-1][0])
    event_times = event_times[np.isfinite(event_times)]
    if not len(event_times):
        raise ValueError(
            f"Table {path[-1][0]!r} has no row with a time, so there is nothing to "
            "count. Check that it has rows, and that `times` names its time column."
        )
    _warn_of_delayed_events(store, path)
    if cutoffs is None:
        refuse_stray_events(store, event_times, horizon, path[-1][0])
        cutoffs = np.unique(_default_cutoffs(store, table, event_times, horizon))
        ends = np.append(cutoffs[1:], event_times.max())
        _warn_of_empty_windows(store, event_times, cutoffs, ends, horizon)
    else:
        cutoffs = np.unique(cutoffs)
        ends = store.clock.after(cutoffs, horizon)
    _check_window(store, event_times, ends.max(initial=UNDATED), path[-1][0])

    since = _first_times(store, table, index, cutoffs.min(initial=np.inf))
    existing = [np.flatnonzero(since < cutoff) for cutoff in cutoffs]
    rows = np.concatenate([np.zeros(0, int), *existing])
    at, ends = np.repeat([cutoffs, ends], [len(part) for part in existing], axis=1)
    query = Query(store, table, rows, at, horizon, events=path[-1][0])
    starts, stops = index.find(rows, at), index.find(rows, ends)
    if values is None:
        return query, (stops - starts).astype(np.int64)

    values = values[index.order]
    is_given = ~np.isnan(values)
    n_before = np.append(0, np.cumsum(is_given))
    starts, stops = n_before[starts], n_before[stops]
    counts = stops - starts
    if agg == "count":
        return query, counts
    # `reduceat` also reduces the gaps between windows. Sorting keeps them short.
    order = np.argsort(starts, kind="stable")
    bounds = np.column_stack([starts, stops])[order].ravel()
    y = np.empty(len(rows))
    y[order] = _REDUCTIONS[agg].reduceat(np.append(values[is_given], 0), bounds)[::2]
    if agg == "sum":
        return query, np.where(counts > 0, y, 0.0)
    y = y / np.maximum(counts, 1) if agg == "mean" else y
    return query.take(counts > 0), y[counts > 0]


def _first_times(
    store: Store, table: str, index: History, first_cutoff: float
) -> np.ndarray:
    """Return from when each row exists; a date such as a signup's may tell.

    Otherwise a customer who has not yet signed up would count as one who has left.
    """
    if store.tables[table].times is not None or not store.clock.has_dates:
        return store.times(table)
    has_events = np.diff(index.indptr) > 0
    firsts = np.append(index.known_times, np.inf)[index.indptr[:-1]]
    for name, column in store.tables[table].columns.items():
        if column.kind != "date":
            continue
        dates = np.nan_to_num(column.numbers, nan=UNDATED)
        is_recent = (first_cutoff <= dates) & (dates <= store.end(table))
        # A date that only the rows with events have, such as a first order's, is itself
        # an outcome.
        of_idle_rows = is_recent[~has_events]
        needs_events = len(of_idle_rows) >= MIN_DATES and not of_idle_rows.any()
        if needs_events and not is_start(name):
            continue
        is_late = has_events & is_recent
        n_in_order = np.count_nonzero(is_late & (firsts >= dates - DAY))
        if n_in_order >= max(MIN_DATES, _MIN_SHARE_AFTER_START * is_late.sum()):
            warn(
                f"No event comes before {column.path}, so a row has targets only from "
                "that date on. Name it in `times` to say so."
            )
            return np.maximum(store.times(table), dates)
    return store.times(table)


def _warn_of_delayed_events(store: Store, path: Path) -> None:
    """Warn if undated rows, such as order lines, count later than their parent."""
    name, column = path[-1]
    parent, positions = store.tables[name].keys[column]
    if store.tables[name].times is not None or not store.tables[parent].has_events:
        return
    times = store.times(name)
    is_delayed = times > np.append(store.times(parent), np.inf)[positions.clip(min=-1)]
    if (is_delayed & np.isfinite(times)).mean() > 1 - _MIN_SHARE_AFTER_START:
        warn(
            f"{is_delayed.sum():,} rows of {name!r} count later than their row of "
            f"{parent!r}, as they point to a row that is dated later still. If that "
            "date is only a migration's, leave its table out of `times`."
        )


def _path_to(store: Store, table: str, events: str) -> Path:
    """Return the one shortest chain of foreign keys from `events` up to `table`."""
    store.table(table)
    wanted: tuple[str, ...] = (events,)
    if events not in store.tables:
        wanted = split_column(events, store.tables)
    paths: list[Path] = [(step,) for step in store.children(table)]
    for _ in store.tables:
        found = [path for path in paths if path[-1][: len(wanted)] == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            options = [" < ".join(".".join(step) for step in path) for path in found]
            raise ValueError(
                f"Table {wanted[0]!r} points to {table!r} in several ways: {options}. "
                'Name the foreign key, as in events="table.column".'
            )
        paths = [(*p, step) for p in paths for step in store.children(p[-1][0])]
    raise ValueError(f"No foreign key leads from {events!r} to table {table!r}.")


def _refuse_keys_to_events(store: Store, table: str, path: Path) -> None:
    """Refuse a key such as a customer's latest order, which reveals the target."""
    for column, key in store.tables[table].keys.items():
        if key.parent == path[-1][0] != table:
            raise ValueError(
                f"{table}.{column} points to the events that are predicted, so it "
                "would give the future away. Leave out that column and its key."
            )


def _event_values(
    store: Store, events: str, column: str | None, agg: str
) -> np.ndarray | None:
    if agg != "count" and agg not in _REDUCTIONS:
        raise ValueError(f"agg must be one of {['count', *_REDUCTIONS]}; got {agg!r}.")
    if column is None and agg == "count":
        return None
    columns = store.tables[events].columns
    if column not in columns:
        raise ValueError(
            f"agg={agg!r} needs `column` to be one of {list(columns)} in table "
            f"{events!r}; got {column!r}."
        )
    if agg == "count":
        return np.where(columns[column].values.isna(), np.nan, 1.0)
    if columns[column].kind != "number":
        raise ValueError(
            f"{events}.{column} does not hold numbers, so it has no {agg}. Convert it "
            "with pandas.to_numeric."
        )
    return columns[column].numbers


def _default_cutoffs(
    store: Store, table: str, times: np.ndarray, horizon: float
) -> np.ndarray:
    n_rows, last = store.tables[table].n_rows, times.max(keepdims=True)
    n_cutoffs = np.clip(MAX_DEFAULT_ROWS // max(n_rows, 1), MIN_CUTOFFS, MAX_CUTOFFS)
    steps = horizon * np.arange(1, n_cutoffs + 1)
    cutoffs = last - steps
    if not horizon % DAY:  # they keep their time of day when the clocks change
        cutoffs = np.concatenate([store.clock.after(last, -step) for step in steps])
    if cutoffs[0] <= times.min():
        raise ValueError(
            "The events span less than one horizon, so no cutoff has both a past and "
            "a whole window after it. Shorten the horizon."
        )
    # All but the latest cutoff need a horizon's worth of history to learn from.
    earliest = store.clock.after(times.min(keepdims=True), horizon)[0]
    return cutoffs[cutoffs >= min(earliest, cutoffs[0])]


def _warn_of_empty_windows(
    store: Store,
    times: np.ndarray,
    cutoffs: np.ndarray,
    ends: np.ndarray,
    horizon: float,
) -> None:
    """Warn of windows without any event, as 30 days between monthly invoices are."""
    starts, stops = np.sort(times).searchsorted([cutoffs, ends])
    if len(empty := cutoffs[starts == stops]):
        warn(
            f"There is no event at all in the {store.clock.label(horizon)} after "
            f"{len(empty)} of {len(cutoffs)} cutoffs, such as "
            f'{store.clock.as_given(empty)[-1]}. Pass a longer horizon, such as "31D" '
            "for monthly events, or name the cutoffs with `at`."
        )


def _check_window(store: Store, times: np.ndarray, stop: float, events: str) -> None:
    if stop > min(store.end(events), times.max() + longest_pause(times)):
        last, asked = store.clock.as_given(np.array([times.max(), stop]))
        raise ValueError(
            f"A window runs until {asked}, past the end of the data: {events!r} ends "
            f"at {last}. Its targets would be too low, so choose an earlier `at` or a "
            "shorter horizon."
        )

"""Rows that come after the data's real end: mistyped years, and scheduled rows."""

import numpy as np

from .._graph.times import MAX_LATE_SHARE
from .._utils.arrays import sorted_unique
from .._utils.warnings import warn
from .clock import DAY
from .rows import Query
from .store import Store, cached

# Rare events may pause for this many mean gaps. A longer silence means the data ended.
_MAX_SILENT_GAPS = 10
# The share of the data's time span that counts as recent.
_RECENT_SHARE = 0.1
# Events are counted in windows that usually hold this many, and outlast a long weekend.
_EVENTS_PER_WINDOW, _MIN_WINDOW, _MAX_WINDOWS = 100, 4 * DAY, 100
# A window is thin if it holds this share of the usual number of events.
_THIN_SHARE = 0.05
# If this share of the parents still has events at the end, the thin windows are real.
_MIN_SHARE_ACTIVE = 0.9


def longest_pause(times: np.ndarray) -> float:
    """Return for how long such events may pause, if they have not ended."""
    return _MAX_SILENT_GAPS * np.ptp(times) / max(len(sorted_unique(times)) - 1, 1)


def main_events(query: Query) -> str | None:
    """Name the table that the targets count, or the child with most recent rows."""
    if query.events is not None:
        return query.events
    store, until = query.store, query.times.max()
    since = until - _RECENT_SHARE * (until - store.start(query.table))
    counts = {
        name: np.count_nonzero((since <= times) & (times < until))
        for name, _ in store.children(query.table)
        if (times := store.tables[name].times) is not None
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def present_times(query: Query, events: str | None) -> np.ndarray | None:
    """Return the rows' times for a forecast, or None to stand after everything.

    If other tables go on after the `events` end, as next month's renewals do, the
    present is the end of the events. At a later time, every row would seem idle.
    """
    store = query.store
    _refuse_stray_present(store, query.table, events)
    if events is None or (end := _earlier_end(store, events)) is None:
        return None
    warn(
        f"Other tables go on after {events!r} has ended, perhaps with scheduled rows, "
        f"so the present is taken to be {store.clock.as_given(np.array([end]))[0]}. "
        f"To choose it, pass db.rows({query.table!r}, at=...)."
    )
    return np.full(len(query.rows), end)


@cached
def _earlier_end(store: Store, events: str) -> float | None:
    times = store.times(events)
    if not len(times := times[np.isfinite(times)]):
        return None
    end = store.just_after(times)
    # Weekends and holidays are pauses that the events have made before.
    gaps = np.diff(sorted_unique(times[times >= np.median(times)]))
    pause = max(longest_pause(times), gaps.max(initial=DAY * store.clock.has_dates))
    return end if end + pause < store.end(events) else None


def refuse_stray_events(
    store: Store, times: np.ndarray, horizon: float, events: str
) -> None:
    """Refuse outliers among the last events, from which default cutoffs step back."""
    silence, ends = _last_silence(times)
    is_silent = silence > max(2 * horizon, (ends[0] - times.min()) / 10)
    if (found := ends if is_silent else _thin_tail(store, events)) is not None:
        before, last = store.clock.as_given(found)
        raise ValueError(
            f"Nearly all of {events!r} ends by {before}, but a few rows are as late as "
            f"{last}. Correct or drop those rows, or name the cutoffs with `at`."
        )


def _refuse_stray_present(store: Store, table: str, events: str | None) -> None:
    """Refuse to forecast from a time so late that every row would seem idle."""
    ends = _stray_ends(store, table)
    if ends is None and events is not None:
        ends = _thin_tail(store, events)
    if ends is not None:
        before, last = store.clock.as_given(ends)
        timed = (name for name, t in store.tables.items() if t.times is not None)
        name = next(name for name in timed if ends[1] in store.times(name))
        raise ValueError(
            f"Nearly all the data ends by {before}, but a few rows of {name!r} are as "
            f"late as {last}. Correct or drop those rows, or say when the present is "
            f"with db.rows({table!r}, at=...)."
        )


@cached
def _stray_ends(store: Store, table: str) -> np.ndarray | None:
    """Return the times of a last silence longer than half a year or half the span."""
    if not len(times := store.joined_times(table)):
        return None
    silence, ends = _last_silence(times)
    half_year = 183 * DAY if store.clock.has_dates else np.inf
    longest = min((ends[0] - times.min()) / 2, half_year)
    return ends if silence > longest > 0 else None


@cached
def _thin_tail(store: Store, events: str) -> np.ndarray | None:
    """Return when the events suddenly dry up, as before pre-orders, and their end."""
    times = store.times(events)
    is_dated = np.isfinite(times)
    if len(times := times[is_dated]) < _EVENTS_PER_WINDOW:
        return None
    if not (span := np.ptp(np.quantile(times, [0.05, 0.95]))):
        return None
    shortest = _MIN_WINDOW if store.clock.has_dates else span / _MAX_WINDOWS
    window = max(span * _EVENTS_PER_WINDOW / len(times), shortest)
    ages = (times.max() - times) // window
    filled, counts = np.unique(ages, return_counts=True)
    usual = np.median(counts)
    busy = filled[counts >= _THIN_SHARE * usual]
    n_thin, longest_lull = busy[0], np.diff(busy).max(initial=1) - 1
    if n_thin <= 2 * longest_lull:  # as between monthly invoices, or seasons
        return None
    # A slow decline is real. The last busy window may be only partly full.
    if counts[np.isin(filled, (n_thin, n_thin + 1))].max() < usual / 2:
        return None
    parents = [key.positions[is_dated] for key in store.tables[events].keys.values()]
    if parents and all(_all_go_on(rows, ages, n_thin) for rows in parents):
        return None
    return np.array([times[ages >= n_thin].max(), times.max()])


def _all_go_on(parents: np.ndarray, ages: np.ndarray, n_thin: int) -> bool:
    """Tell whether the parents only slow down, like meters read less often."""
    before = parents[(ages == n_thin) | (ages == n_thin + 1)]
    is_active = np.isin(sorted_unique(before), parents[ages == 0])
    return is_active.mean() >= _MIN_SHARE_ACTIVE


def _last_silence(times: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the longest gap among the last times, and its start with the last time."""
    start = np.quantile(times, 1 - MAX_LATE_SHARE, method="higher")
    latest = sorted_unique(times[times >= start])
    gaps = np.diff(latest, append=latest[-1])
    return gaps.max(), latest[[int(gaps.argmax()), -1]]

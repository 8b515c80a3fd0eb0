"""Refusing a few rows that come long after all others, as a mistyped year does."""

import numpy as np

from .._utils.arrays import sorted_unique
from .clock import DAY, Clock
from .store import Store

_MAX_STRAY_SHARE = 0.01


def refuse_stray_events(
    store: Store, times: np.ndarray, horizon: float, events: str
) -> None:
    """Refuse outliers among the last events, from which default cutoffs step back."""
    silence, ends = _last_silence(times)
    if silence > max(2 * horizon, (ends[0] - times.min()) / 10):
        before, last = store.clock.as_given(ends)
        raise ValueError(
            f"Nearly all of {events!r} ends by {before}, but a few rows are as late as "
            f"{last}. Correct or drop those rows, or name the cutoffs with `at`."
        )


def refuse_stray_present(store: Store, table: str) -> None:
    """Refuse to forecast from a time so late that every row would seem idle."""
    key = "stray times", table
    if key not in store.cache:
        store.cache[key] = _stray_ends(store.joined_times(table), store.clock)
    if (ends := store.cache[key]) is not None:
        before, last = store.clock.as_given(ends)
        timed = (name for name, t in store.tables.items() if t.times is not None)
        name = next(name for name in timed if ends[1] in store.times(name))
        raise ValueError(
            f"Nearly all the data ends by {before}, but a few rows of {name!r} are as "
            f"late as {last}. Correct or drop those rows, or say when the present is "
            f"with db.rows({table!r}, at=...)."
        )


def _stray_ends(times: np.ndarray, clock: Clock) -> np.ndarray | None:
    """Return `_last_silence`'s times, if it lasts half a year or half of the rest."""
    if not len(times):
        return None
    silence, ends = _last_silence(times)
    longest = min((ends[0] - times.min()) / 2, 183 * DAY if clock.has_dates else np.inf)
    return ends if silence > longest > 0 else None


def _last_silence(times: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the longest gap among the last times, and its start with the last time."""
    start = np.quantile(times, 1 - _MAX_STRAY_SHARE, method="higher")
    latest = sorted_unique(times[times >= start])
    gaps = np.diff(latest, append=latest[-1])
    return gaps.max(), latest[[int(gaps.argmax()), -1]]

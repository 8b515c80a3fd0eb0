"""Refusing a few rows that come long after all others, as a mistyped year does."""

import numpy as np

from .._utils.arrays import sorted_unique
from .store import Store

_MAX_STRAY_SHARE = 0.01


def refuse_stray_events(
    store: Store, times: np.ndarray, horizon: float, events: str
) -> None:
    """Refuse outliers among the last events, from which default cutoffs step back."""
    silence, span, ends = _last_silence(times)
    if silence > max(2 * horizon, span / 10):
        before, last = store.clock.as_given(ends)
        raise ValueError(
            f"Nearly all of {events!r} ends by {before}, but a few rows are as late as "
            f"{last}. Correct or drop those rows, or name the cutoffs with `at`."
        )


def refuse_stray_present(store: Store, table: str) -> None:
    """Refuse to forecast from a time so late that every row would seem idle."""
    key = "last silence", table
    if key not in store.cache:
        store.cache[key] = _last_silence(store.joined_times(table))
    silence, span, ends = store.cache[key]
    if silence > span / 2 > 0:
        before, last = store.clock.as_given(ends)
        timed = (name for name, t in store.tables.items() if t.times is not None)
        name = next(name for name in timed if ends[1] in store.times(name))
        raise ValueError(
            f"Nearly all the data ends by {before}, but a few rows of {name!r} are as "
            f"late as {last}. Correct or drop those rows, or say when the present is "
            f"with db.rows({table!r}, at=...)."
        )


def _last_silence(times: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Return the longest gap among the last times, and the span of the others.

    The array holds the time before that gap, and the last of all.
    """
    if not len(times):
        return 0.0, 0.0, times
    start = np.quantile(times, 1 - _MAX_STRAY_SHARE, method="higher")
    latest = sorted_unique(times[times >= start])
    gaps = np.diff(latest, append=latest[-1])
    return gaps.max(), start - times.min(), latest[[int(gaps.argmax()), -1]]

"""Moments and durations in a graph's own unit of time; for dates, that is seconds."""

import datetime
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from .._utils.optional import pd

# Older events keep this much, so that no link vanishes in float32.
_MAX_HALF_LIVES = 60
# At most this share of the events may be dated after the data's real end.
MAX_LATE_SHARE = 0.01
# The gap before such events lasts at least this share of the other events' span.
_MIN_GAP_SHARE = 0.05

Duration = float | str | datetime.timedelta | np.timedelta64


def are_dates(times: np.ndarray | np.generic) -> bool:
    """Tell whether times are dates or durations, and not plain numbers."""
    return times.dtype.kind in "Mm"


def is_plain_number(value: Any) -> TypeGuard[float]:
    """Tell whether a value is a number and no duration, which NumPy counts as one."""
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)


def ages(times: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return how long before `now` each time lies, in float64."""
    if are_dates(times):
        return (now - times) / np.timedelta64(1, "s")
    return np.asarray(now, np.float64) - times.astype(np.float64)


def without_final_gaps(ages: np.ndarray, half_life: float) -> np.ndarray:
    """Return descending ages, with long gaps before the last few events removed.

    One mistyped year or pre-order would otherwise make all other events ancient.
    """
    n_last = int(MAX_LATE_SHARE * len(ages))
    span = ages[n_last] - ages[-1 - n_last]
    gaps = -np.diff(ages[-1 - n_last :])
    is_long = gaps > max(_MIN_GAP_SHARE * span, half_life)
    if not (span and is_long.any()):
        return ages
    removed = np.zeros(len(ages))
    removed[-1 - n_last : -1] = gaps * is_long
    return ages - removed[::-1].cumsum()[::-1]


def decay(ages: np.ndarray, half_life: float) -> np.ndarray:
    """Return the share of its weight that an event of each age keeps."""
    return np.exp2(-np.minimum(ages / half_life, _MAX_HALF_LIVES))


def check_moment(
    moment: Any, times: np.ndarray, time_zone: str | None = None
) -> np.generic | float:
    """Return a user's point in time in a form that compares with `times`.

    A date without a zone is read in `time_zone`, the one that the data came in.
    """
    is_number = is_plain_number(moment)
    if not are_dates(times):
        if not is_number or moment != moment:
            raise ValueError(
                f"The graph's times are plain numbers, but got {moment!r}. Pass a "
                "number, or build the graph from a column of datetimes."
            )
        return moment
    if is_number:
        raise ValueError(
            f"The graph's times are dates, but got the number {moment!r}. Pass a date "
            'such as "2024-01-31".'
        )
    parse = pd.Timestamp if times.dtype.kind == "M" else pd.Timedelta
    parsed = parse(moment)
    if parsed is pd.NaT:
        raise ValueError(f'Got {moment!r} for a time. Pass one such as "2024-01-31".')
    if time_zone is not None and parsed.tzinfo is None:
        # Where a clock change repeats an hour, the earlier reading leaks nothing.
        parsed = parsed.tz_localize(
            time_zone, ambiguous=True, nonexistent="shift_forward"
        )
    moment, unit = parsed.to_numpy(), np.datetime_data(times.dtype)[0]
    if unit == "ns" and parsed.unit != "ns":  # NumPy's cast would silently wrap around
        limits = np.array([-1, 1]) * (2**63 // 1000)
        return np.clip(moment, *limits.astype(f"{times.dtype.kind}8[us]"))
    return moment


def check_half_life(half_life: Duration, times: np.ndarray) -> float:
    """Return a user's half-life as a number in the unit of `times`."""
    if is_plain_number(half_life):
        if are_dates(times):
            raise ValueError(
                f"The graph's times are dates, so half_life={half_life!r} has no unit. "
                'Pass a duration such as "7D".'
            )
        value = float(half_life)
    elif are_dates(times):
        try:
            value = pd.Timedelta(half_life).total_seconds()
        except ValueError as error:
            raise ValueError(
                f'half_life={half_life!r} is no duration. Pass one such as "7D" or '
                '"12h", or "auto".'
            ) from error
    else:
        raise ValueError(
            f"half_life={half_life!r} is a duration, but the graph's times are plain "
            "numbers. Pass a number in their unit, or build the graph from a column "
            "of datetimes."
        )
    if not 0 < value < np.inf:
        raise ValueError(f"half_life must be positive; got {half_life!r}.")
    return value


def as_duration(half_life: float | None, times: np.ndarray | None) -> Duration | None:
    """Undo `check_half_life`."""
    if half_life is None or times is None or not are_dates(times):
        return half_life
    return datetime.timedelta(seconds=half_life)

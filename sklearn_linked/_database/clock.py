"""Times as floats: microseconds for dates, and the data's own unit for numbers."""

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from .._graph.times import is_plain_number
from .._tables.parsing import is_number
from .._tables.table import Table
from .._tables.values import holds, read_dates, read_numbers, time_zone
from .._utils.optional import import_optional

# The time of an undated row, which every other row can see.
UNDATED = -np.inf
SECOND = 1e6
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_MIN_TIME_BETWEEN_CLOCK_CHANGES = 120 * DAY
# From 1970. Zones end with the year 9999, whose last day often stands for "never".
_MAX_ZONED_TIME = 8000 * 365 * DAY
_UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND}


class Clock(NamedTuple):
    """Whether times are dates, and the zone in which a date without one is read."""

    has_dates: bool = False
    zone: str | None = None
    has_other_zones: bool = False

    def moments(self, at: Any) -> np.ndarray:
        """Return a user's point in time, or several, as a 1-D array."""
        pandas = import_optional("pandas", "Reading a time")
        if hasattr(at, "to_pandas"):  # by way of NumPy, it would lose its zone
            at = at.to_pandas() if find_spec("pyarrow") else list(at)
        values = pandas.Series(at)
        if np.iterable(at) and not len(values):
            return np.zeros(0)
        times, clock = read_times(values, "at", self.zone)
        if not len(times) or np.isnan(times).any():
            raise ValueError("`at` holds a missing time. Give every row one.")
        if clock.has_dates != self.has_dates:
            raise ValueError(
                f"The database's times are {self}, but `at` holds {clock}. Pass times "
                "of the same kind."
            )
        if clock.zone is not None and self.zone is None:
            raise ValueError(
                "`at` has a time zone, and the database's times have none. Remove it "
                "with tz_localize(None), or give the time columns a zone."
            )
        if clock.zone is None and self.has_other_zones:
            raise ValueError(
                "`at` has no time zone, and the database's times are in several zones. "
                "Give it one, as with pandas.Timestamp(..., tz=...)."
            )
        return times

    def duration(self, horizon: Any) -> float:
        """Return a user's horizon, which may be zero."""
        is_plain = is_plain_number(horizon)
        # pandas would read "28" as nanoseconds.
        lacks_unit = isinstance(horizon, str) and is_number(horizon) and horizon != "0"
        if lacks_unit or (
            is_plain == self.has_dates and not (is_plain and horizon == 0)
        ):
            example = 'a duration such as "28D"' if self.has_dates else "a number"
            raise ValueError(
                f"The database's times are {self}, but horizon={horizon!r}. Pass "
                f"{example}."
            )
        if not is_plain:
            pandas = import_optional("pandas", "Reading a duration")
            try:
                horizon = pandas.Timedelta(horizon) / pandas.Timedelta(1, "us")
            except ValueError as error:
                raise ValueError(
                    f'horizon={horizon!r} is no fixed duration. Pass one such as "28D".'
                ) from error
        if not 0 <= horizon < np.inf:
            raise ValueError("The horizon must be finite and not negative.")
        return float(horizon)

    def as_given(self, times: np.ndarray) -> Any:
        """Return times as a user would write them: numbers, or a DatetimeIndex."""
        if not self.has_dates:
            return times.copy()
        pandas = import_optional("pandas", "Showing dates")
        dates = pandas.DatetimeIndex(as_datetimes(times))
        if self.zone is None:
            return dates
        return dates.tz_localize("UTC").tz_convert(self.zone)

    def after(self, times: np.ndarray, duration: float) -> np.ndarray:
        """Add a duration; whole days keep the time of day across a clock change."""
        moved = times + duration
        if self.zone is None or not 0 < abs(duration) < np.inf or duration % DAY:
            return moved
        is_dated = np.maximum(np.abs(times), np.abs(moved)) < _MAX_ZONED_TIME
        distinct, places = np.unique(times[is_dated], return_inverse=True)
        local = self.as_given(distinct).tz_localize(None)
        local += np.timedelta64(int(duration), "us")
        moved[is_dated] = _in_zone(local, self.zone)[places]
        return moved

    def label(self, duration: float) -> str:
        """Return a duration as short text, such as "28D"."""
        if not self.has_dates:
            return f"{duration:.12g}"
        unit = next((u for u, size in _UNITS.items() if duration % size == 0), "s")
        return f"{duration / _UNITS[unit]:.12g}{unit}"

    def __str__(self) -> str:
        if not self.has_dates:
            return "plain numbers"
        return "dates without a zone" if self.zone is None else "dates with a zone"


def known_from(times: np.ndarray, clock: Clock) -> np.ndarray:
    """Return the times, with plain dates moved to the end of their day.

    A plain date has no time of day, so its row may have appeared at any hour. A time of
    midnight counts as a plain date if most times up to it are midnights too. Later rows
    therefore do not change the result.
    """
    if not clock.has_dates:
        return times
    is_dated = np.isfinite(times)
    dated = local = times[is_dated]
    if clock.zone is not None:
        local = as_floats(clock.as_given(dated).tz_localize(None).to_numpy())
    is_plain = local % DAY == 0
    if is_plain.any() and not is_plain.all():
        midnights = dated[is_plain]
        n_midnights = np.sort(midnights).searchsorted(midnights, "right")
        n_times = np.sort(dated).searchsorted(midnights, "right")
        is_plain[is_plain] = 2 * n_midnights > n_times
    ends = dated.copy()
    if len(dated) and (clock.zone == "UTC" or clock.has_other_zones):
        ends += (DAY - 1) * _are_midnights_elsewhere(dated)
    ends[is_plain] = clock.after(dated[is_plain], DAY) - 1
    if np.array_equal(ends, dated):
        return times
    known = times.copy()
    known[is_dated] = ends
    return known


def _are_midnights_elsewhere(times: np.ndarray) -> np.ndarray:
    """Mark the times that look like plain dates converted from another zone.

    Such times all have the same time of day, apart from daylight saving changes. The
    first two are never marked, because they could agree by chance.
    """
    if times.min() % (HOUR / 4):  # no zone has such an offset
        return np.zeros(len(times), bool)
    distinct, places = np.unique(times, return_inverse=True)
    shifts = np.diff(distinct, prepend=distinct[0]) % DAY
    is_steady = np.isin(shifts, (0, HOUR, DAY - HOUR))
    n_clock_changes = 1 + (distinct - distinct[0]) // _MIN_TIME_BETWEEN_CLOCK_CHANGES
    is_steady &= np.cumsum(shifts > 0) <= n_clock_changes
    return is_steady[places] & (places > 1)


def as_datetimes(times: np.ndarray) -> np.ndarray:
    """Return microseconds as datetime64, with NaT for undated rows."""
    is_dated = np.abs(times) < 2.0**63
    ticks = np.where(is_dated, times, 0).astype(np.int64).view("M8[us]")
    return np.where(is_dated, ticks, np.datetime64("NaT", "us"))


def as_floats(times: np.ndarray) -> np.ndarray:
    """Return NumPy's numbers, dates or durations as floats, with NaN for gaps."""
    if times.dtype.kind not in "Mm":
        return times.astype(np.float64)
    ticks = times.astype(f"{times.dtype.kind}8[us]").view(np.int64)
    return np.where(np.isnat(times), np.nan, ticks)


def read_times(values: Any, name: str, zone: str | None) -> tuple[np.ndarray, Clock]:
    """Return a pandas column's times, with NaN for gaps, and their kind.

    Dates without a zone are read in `zone`.
    """
    table = as_table(values, name)
    if values.dtype.kind in "iuf" or holds(values.dropna(), is_number):
        times = read_numbers(table, name).astype(np.float64)
        if np.isinf(times).any():
            raise ValueError(f"{name} holds an infinite time. Leave it missing.")
        return times, Clock()
    dates = read_dates(table, name, ", or convert them with pandas.to_datetime")
    clock = Clock(True, time_zone(table, name))
    if clock.zone is None and zone is not None:
        return _in_zone(dates, zone), clock
    return as_floats(dates), clock


def _in_zone(dates: Any, zone: str) -> np.ndarray:
    """Return the times at which a zone's clocks show these dates."""
    local = import_optional("pandas", "Reading dates").DatetimeIndex(dates)
    # In the hour that a clock change repeats, the earlier time is the safer one.
    is_earlier = np.ones(len(dates), bool)
    local = local.tz_localize(zone, is_earlier, nonexistent="shift_forward")
    return as_floats(local.tz_convert(None).to_numpy())


def as_table(values: Any, name: str) -> Table:
    """Wrap a column for the parsers in `_tables`, which are quickest on Arrow text."""
    if not isinstance(values, np.ndarray) and find_spec("pyarrow"):
        pandas = import_optional("pandas", "Database")
        if pandas.api.types.infer_dtype(values) == "string":
            values = values.astype("string[pyarrow]").array
    return Table({name: values}, "row {}".format)

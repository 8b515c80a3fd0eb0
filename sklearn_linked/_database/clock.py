"""Times as floats: microseconds for dates, and the data's own unit for numbers."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._utils.optional import import_optional

# The time of an undated row, which every other row can see.
UNDATED = -np.inf
SECOND = 1e6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_UNITS = {"D": DAY, "h": HOUR, "min": 60 * SECOND, "s": SECOND}


class Clock(NamedTuple):
    """Whether times are dates, and the zone in which a date without one is read."""

    has_dates: bool = False
    zone: Any = None

    def moments(self, at: Any) -> np.ndarray:
        """Return a user's point in time, or several, as a 1-D array."""
        pandas = import_optional("pandas", "Reading a time")
        is_many = np.iterable(at) and not isinstance(at, str)
        column = pandas.Series(np.asarray(at) if _is_foreign(at) else at)
        if is_many and not len(column):
            return np.zeros(0)
        times, clock = read_times(column, "`at`", self.zone)
        if np.isnan(times).any():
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
        return times

    def duration(self, horizon: Any) -> float:
        """Return a user's horizon, which may be zero."""
        is_number = isinstance(horizon, Real) and not isinstance(
            horizon, np.timedelta64
        )
        if is_number != (not self.has_dates) and not (is_number and horizon == 0):
            example = 'a duration such as "28D"' if is_number else "a number"
            raise ValueError(
                f"The database's times are {self}, but horizon={horizon!r}. Pass "
                f"{example}."
            )
        if not is_number:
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


def _is_foreign(values: Any) -> bool:
    return hasattr(values, "to_numpy") and type(values).__module__[:6] != "pandas"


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


def read_times(column: Any, name: str, zone: Any = None) -> tuple[np.ndarray, Clock]:
    """Return a pandas column's times, with NaN for gaps, and their kind.

    Dates without a zone are read in `zone`.
    """
    column = column.infer_objects()
    if column.dtype.kind in "iuf":
        times = column.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(times).any():
            raise ValueError(f"{name} holds an infinite time. Leave it missing.")
        return times, Clock()
    dates = _parse_dates(column, name)
    clock = Clock(True, dates.tz)
    if dates.tz is None and zone is not None:
        # In the hour that a clock change repeats, the earlier reading sees less.
        is_earlier = np.ones(len(dates), bool)
        dates = dates.tz_localize(zone, is_earlier, nonexistent="shift_forward")
    if dates.tz is not None:
        dates = dates.tz_convert(None)
    return as_floats(dates.to_numpy()), clock


def _parse_dates(column: Any, name: str) -> Any:
    pandas = import_optional("pandas", "Reading dates")
    if column.dtype.kind == "M":
        return pandas.DatetimeIndex(column)
    values = pandas.Index(column.to_numpy(object, na_value=None), dtype=object)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", FutureWarning)  # pandas 2 only warns
            return pandas.DatetimeIndex(pandas.to_datetime(values, format="ISO8601"))
    except (ValueError, TypeError, FutureWarning):
        pass  # The offsets may differ, as they do in summer and winter.
    try:
        dates = pandas.to_datetime(values, format="ISO8601", utc=True)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{name} must hold numbers, datetimes or ISO dates such as 2024-01-31 "
            f"({str(error).splitlines()[0]}). Convert it with pandas.to_datetime."
        ) from error
    if any(pandas.Timestamp(value).tz is None for value in values[dates.notna()]):
        raise ValueError(
            f"{name} mixes times with a zone and without one. Give them all a zone."
        )
    return dates

"""Columns of numbers that hold times, as Unix seconds and 20241231 do."""

import re

import numpy as np

from .._tables.table import words
from .._tables.values import compact_dates
from .clock import SECOND, Clock, as_floats

# A bare "time" or "day" would take in screen_time and spend_per_day.
_TIME_NAME = re.compile(r".*\b(date|timestamp|ts|at)|last\b.* (time|day)")
# No quantity happens to lie among Unix times, but a small one may among day numbers.
_MIN_UNIX_TIME = 1e8


def numbers_as_times(
    numbers: np.ndarray, name: str, clock: Clock, start: float, stop: float
) -> np.ndarray | None:
    """Return a column on the clock, if most of it then lies between two times."""
    # "Never" may be 0 or 99991231, so each distinct value counts once.
    distinct, places = np.unique(numbers, return_inverse=True)
    is_given = distinct > 0
    if not is_given.any():
        return None
    median, readings = np.median(distinct[is_given]), []
    if not clock.has_dates:
        if median > _MIN_UNIX_TIME or _TIME_NAME.fullmatch(" ".join(words(name))):
            readings = [distinct]
    elif median > _MIN_UNIX_TIME:
        readings = [distinct * SECOND / 1000**power for power in range(4)]
    elif 1900_00_00 < median < 2100_00_00:
        readings = [as_floats(compact_dates(distinct, n_digits=8))]
    elif 1900_00 < median < 2100_00:
        readings = [as_floats(compact_dates(distinct, n_digits=6))]
    for times in readings:
        if np.mean((start <= times[is_given]) & (times[is_given] <= stop)) > 1 / 2:
            return times[places]
    return None

"""Periods, and months such as "2024-07", as the times at which they end."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from .._tables.ids import factorize
from .._tables.parsing import is_gap
from .._tables.table import SAMPLE_ROWS, as_column
from .._tables.values import MAX_STRAY_SHARE, column_type, time_zone
from .._utils.optional import pd
from .clock import DAY, MINUTE, as_datetimes, as_floats, as_table

_YEAR = r"(19|20)\d\d"
_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH = re.compile(
    rf"{_YEAR}[-/]\d\d|(0[1-9]|1[0-2])[-/]{_YEAR}|{_NAME}[- ]{_YEAR}", re.IGNORECASE
)
_SEASON = re.compile(rf"{_YEAR}[-/](00|1[3-9]|[2-9]\d)")
# A plan has a year's worth of months that lie this long after the last event.
_MAX_OUTCOME_DELAY = 183 * DAY
_MIN_PLANNED_MONTHS = 12


def period_ends(values: Any) -> Any:
    """Return a pandas column of periods as dates, and any other column itself."""
    if values.dtype.name.startswith("period"):
        return values.dt.end_time
    if values.dtype.kind not in "OU":
        return values
    try:
        # Factorizing is slow where cells rarely repeat, and there the first ones tell.
        cells = factorize(values.iloc[: 5 * SAMPLE_ROWS]).distinct
        if len(cells) >= SAMPLE_ROWS and cell_ends(cells) is cells:
            return values
        codes, cells = factorize(values)
    except (TypeError, NotImplementedError):  # lists
        return values
    if (ends := cell_ends(cells)) is cells:
        return values
    dates = pd.Series(ends).infer_objects().take(codes).set_axis(values.index)
    if column_type(dates, MAX_STRAY_SHARE) != "date":
        return values
    try:
        time_zone(as_table(dates, ""), "")
    except ValueError:  # a month among times with a zone is a stray
        return values
    return dates


def cell_ends(cells: np.ndarray) -> np.ndarray:
    """Replace the periods among some distinct cells; without any, return `cells`."""
    if not any(isinstance(_as_period(x), pd.Period) for x in cells[:SAMPLE_ROWS]):
        return cells
    if any(_SEASON.fullmatch(str(cell)) for cell in cells):  # then 2011-12 is one too
        return cells
    given = [str(cell) for cell in cells if _MONTH.fullmatch(str(cell))]
    if len(given) > 1 and all(map(_may_be_season, given)):
        return cells
    periods = (None if is_gap(cell) else _as_period(cell) for cell in cells)
    return as_column(getattr(period, "end_time", period) for period in periods)


def are_planned(months: np.ndarray, start: float, end: float) -> bool:
    """Tell whether months reach too far beyond the data's span to be outcomes."""
    distinct = np.unique(months[months >= start])  # "never" counts once
    n_beyond = np.count_nonzero(distinct > end + _MAX_OUTCOME_DELAY)
    return bool(n_beyond >= _MIN_PLANNED_MONTHS or 2 * n_beyond > len(distinct))


def month_starts(times: np.ndarray) -> np.ndarray:
    """Move times that are all ends of months to their starts, in any zone."""
    following = as_datetimes(times + DAY).astype("M8[M]")
    offsets = times + 1 - as_floats(following)
    is_end = (np.abs(offsets) < DAY) & (offsets % MINUTE == 0)
    if not (is_end | np.isnan(times)).all():
        return times
    return as_floats(following - np.timedelta64(1, "M")) + offsets


def _may_be_season(text: str) -> bool:
    return text[:4].isdigit() and text[5:] == f"{(int(text[:4]) + 1) % 100:02}"


def _as_period(cell: object) -> object:
    if isinstance(cell, str) and _MONTH.fullmatch(cell.strip()):
        with suppress(ValueError):
            return pd.Period(cell.strip(), "M")
    return cell

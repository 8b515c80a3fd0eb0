"""Periods, and months such as "2024-07", as the times at which they end."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from .._tables.ids import factorize
from .._tables.parsing import is_gap
from .._tables.table import SAMPLE_ROWS, as_column
from .._tables.values import MAX_STRAY_SHARE, column_type
from .._utils.optional import pd

_YEAR = r"(19|20)\d\d"
_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH = re.compile(
    rf"{_YEAR}[-/]\d\d|(0[1-9]|1[0-2])[-/]{_YEAR}|{_NAME}[- ]{_YEAR}", re.IGNORECASE
)
_SEASON = re.compile(rf"{_YEAR}[-/](00|1[3-9]|[2-9]\d)")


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
    return dates if column_type(dates, MAX_STRAY_SHARE) == "date" else values


def cell_ends(cells: np.ndarray) -> np.ndarray:
    """Replace the periods among some distinct cells; without any, return `cells`."""
    if not any(isinstance(_as_period(x), pd.Period) for x in cells[:SAMPLE_ROWS]):
        return cells
    if any(_SEASON.fullmatch(str(cell)) for cell in cells):  # then 2011-12 is one too
        return cells
    periods = (None if is_gap(cell) else _as_period(cell) for cell in cells)
    return as_column(getattr(period, "end_time", period) for period in periods)


def _as_period(cell: object) -> object:
    if isinstance(cell, str) and _MONTH.fullmatch(cell.strip()):
        with suppress(ValueError):
            return pd.Period(cell.strip(), "M")
    return cell

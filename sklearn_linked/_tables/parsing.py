"""The one parser of numbers and dates that were typed as text.

Each function takes a 1-D array of objects. Cells that already are numbers or dates keep
their value. Pass distinct cells where you can, because text is parsed cell by cell.
"""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._graph.nodes import is_missing
from .._utils.optional import pd

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?"}
GAPS = {"", "-", "--", "?", "na", "n/a", "nan", "nat", "null", "none", "<na>", "\\n"}
GAPS |= {error.lower() for error in SPREADSHEET_ERRORS}
GAPS |= {"0000-00-00", "0000-00-00 00:00:00"}  # MySQL's missing date
FLAGS = {"true": 1, "yes": 1, "false": 0, "no": 0}
# Leading zeros and very long runs of digits make a code, not a quantity.
CODE = re.compile(r"0\d+|\d{19,}")
NUMBER_TYPES = Real, Decimal, np.bool_
DATE_TYPES = datetime.date, np.datetime64

_NUMBER = (
    r"[-+]?(((\d+|[1-9]\d?\d?([GROUP ']\d\d\d)+)([POINT]\d*)?|[POINT]\d+)(e[-+]?\d+)?"
    r"|inf(inity)?)"
)
_NUMBER_WITH = {
    point: re.compile(_NUMBER.replace("POINT", point).replace("GROUP", group))
    for point, group in (".,", ",.")
}
_CURRENCY_CODE = "(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL|SEK|NOK|DKK|PLN)"
UNIT = re.compile(rf"[$€£¥₹%]|^\s*{_CURRENCY_CODE}(?=\s)|(?<=\s){_CURRENCY_CODE}\s*$")
# No-break and zero-width spaces come with text that was pasted from the web.
_INVISIBLE = str.maketrans("\xa0\u2007\u202f", "   ", "\u200b\u2060")
# Replaces no-break spaces and typographic or full-width marks.
_PLAIN = str.maketrans("\xa0\u202f\u2212\u2019\uff0d\uff0e\uff0c", "  -'-.,")
_YEARS_AHEAD = np.timedelta64(10, "Y")  # two-digit years lie at most this far ahead
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"[ ,T]+(\d\d?:\d\d.*)"
_MINUTES = r":[0-5]\d(:[0-5]\d(\.\d+)?)?"
# Without a zone, because 10:00-11:00 is more often a range.
_TIME_OF_DAY = re.compile(
    rf"([01]?\d|2[0-3]){_MINUTES}|(0?[1-9]|1[0-2]){_MINUTES}\s?[ap]m", re.IGNORECASE
)
_MIDNIGHT = re.compile(r"[ T]00:00(:00(\.0+)?)?$")
_COMPACT_DAY = re.compile(r"(18|19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|([a-z]{3,9},? )?"
    rf"(\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH}[- ](\d\d?,? )?\d{{4}}))"
    r"([ ,t]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


class Parsed(NamedTuple):
    """Cells as parsed with the `decimal` or `dayfirst` that fits most of them.

    `spelling` is that setting. Missing cells and strays, which are cells that cannot be
    parsed, are NaN or NaT. A cell is ambiguous if another setting fits as many cells
    and gives it another value.
    """

    values: np.ndarray
    spelling: Any
    is_stray: np.ndarray
    is_ambiguous: np.ndarray


def plain_texts(cells: Iterable) -> np.ndarray:
    """Return cells as stripped text, with spaces and accents normalized (NFC)."""
    texts = list(map(str.strip, map(str, cells)))
    is_ascii = np.fromiter(map(str.isascii, texts), dtype=bool, count=len(texts))
    for place in np.flatnonzero(~is_ascii).tolist():
        composed = unicodedata.normalize("NFC", texts[place])
        texts[place] = composed.translate(_INVISIBLE).strip()
    return np.fromiter(texts, dtype=object, count=len(texts))


def is_gap(cell: object) -> bool:
    """Tell whether a cell among numbers or dates stands for a missing value."""
    if isinstance(cell, str):
        return cell.strip().lower() in GAPS
    return not np.iterable(cell) and is_missing(cell)


def is_number(cell: object) -> bool:
    """Tell whether a cell is a number, or spells one with either decimal mark."""
    if not isinstance(cell, str):
        return isinstance(cell, NUMBER_TYPES)
    text = _without_unit(cell)
    return any(pattern.fullmatch(text) for pattern in _NUMBER_WITH.values())


def _without_unit(text: str) -> str:
    return UNIT.sub("", text).translate(_PLAIN).strip().lower()


def is_date(cell: object) -> bool:
    """Tell whether a cell is a date, or has the shape of one."""
    if not isinstance(cell, str):
        return isinstance(cell, DATE_TYPES)
    return bool(_DATE.fullmatch(cell.strip())) and not is_gap(cell)


def is_day(cell: object) -> bool:
    """Tell whether a cell is a date without a time of day or a zone."""
    text = _MIDNIGHT.sub("", str(cell).strip())
    return ":" not in text and bool(is_date(text) or _COMPACT_DAY.fullmatch(text))


def is_time_of_day(cell: object) -> bool:
    """Tell whether a cell is a time on the clock, without a date or a zone."""
    return bool(_TIME_OF_DAY.fullmatch(str(cell).strip()))


def parse_numbers(cells: np.ndarray, decimal: str | None = None) -> Parsed:
    """Read numbers and truth values: as int64 if all are integers, else as float64."""
    cells, readings = cells.astype(object, copy=False), {}
    text = "".join(cell for cell in cells if isinstance(cell, str))
    # 1.234 without any comma, and $4,000, are read with a point if that fits all cells.
    may_be_european = any(sign in text for sign in (",", "€", "EUR"))
    prefers_point = not may_be_european or bool(
        re.search("[$£¥₹]|USD|GBP|INR|JPY", text)
    )
    for mark in decimal or ".,":
        numbers = np.array([_to_number(cell, mark) for cell in cells])
        readings[mark] = numbers if numbers.dtype.kind == "i" else numbers.astype(float)
        if prefers_point and not _best_reading(cells, readings).is_stray.any():
            break
    return _best_reading(cells, readings)


def _to_number(cell: object, decimal: str) -> object:
    if not isinstance(cell, str):
        return cell if isinstance(cell, NUMBER_TYPES) else np.nan
    text = _without_unit(cell)
    if not _NUMBER_WITH[decimal].fullmatch(text):
        return FLAGS.get(text, np.nan)
    text = re.sub("[, ']" if decimal == "." else "[. ']", "", text).replace(",", ".")
    is_integer = text.lstrip("+-").isdecimal() and len(text) <= 19
    return int(text) if is_integer else float(text)


def parse_dates(cells: np.ndarray, dayfirst: bool | None = None) -> Parsed:
    """Read dates as datetime64[us]. Those with a time zone are turned to UTC."""
    dates = np.full(len(cells), np.datetime64("NaT", "us"))
    text_rows = []
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and is_date(cell):
            text_rows.append(row)
        elif isinstance(cell, DATE_TYPES) and not is_missing(cell):
            if getattr(cell, "tzinfo", None):
                cell = cell.astimezone(datetime.UTC).replace(tzinfo=None)  # type: ignore[union-attr]
            dates[row] = cell
    if not text_rows:
        return _best_reading(cells, {bool(dayfirst): dates})

    texts = pd.Series(cells[text_rows], text_rows, dtype="string")
    texts = texts.str.strip().str.upper().str.removesuffix(" UTC")
    # pandas would read GMT+2 as POSIX does, two hours behind.
    texts = texts.str.replace(r"(?:GMT|UTC)([-+]\d)", r"\1", regex=True)
    may_be_iso = texts[texts.str.match(r"\d{4}")]
    dates[may_be_iso.index] = _to_dates(may_be_iso, "ISO8601")
    texts = texts[np.isnat(dates[text_rows])]
    # Days and times of day repeat, so parsing the distinct ones separately is faster.
    day_codes, days = texts.str.replace(_CLOCK, "", regex=True).factorize()
    clock_only = texts.str.replace(f"^.*?(?:{_CLOCK}|$)", r"\1", regex=True)
    clock_codes, clocks = clock_only.factorize()
    clock_times = _to_dates("1970-01-01 " + clocks, "mixed") - np.datetime64(0, "us")
    orders = {False: "%m/%d/%Y", True: "%d/%m/%Y", None: "%y/%m/%d"}
    if dayfirst is not None:
        orders = {dayfirst: orders[dayfirst]}
    elif not days.str.contains("-").any():  # a year comes first only in 24-12-31
        del orders[None]
    readings = {}
    for order, layout in orders.items():
        readings[order] = dates.copy()
        local = _to_days(days, layout)[day_codes] + clock_times[clock_codes]
        readings[order][texts.index] = local
    return _best_reading(cells, readings)


def _to_dates(texts: "pd.Series | pd.Index", layout: str) -> np.ndarray:
    dates = pd.to_datetime(texts.array, format=layout, utc=True, errors="coerce")
    return dates.tz_convert(None).to_numpy("M8[us]", copy=True)


def _to_days(days: "pd.Index", layout: str) -> np.ndarray:
    """Read days such as 1/2/24 in this layout, and those that name a month as such."""
    with_slashes = days.str.replace("[-.]", "/", regex=True)
    dates = _to_dates(with_slashes, layout.replace("Y", "y"))
    for other in (layout, "%Y/%m/%d"):
        dates = np.where(np.isnat(dates), _to_dates(with_slashes, other), dates)
    is_named = np.asarray(days.str.contains("[A-Z]"), dtype=bool)
    dates[is_named] = _to_dates(days[is_named], "mixed")
    # pandas reads 55 as 2055, but a date so far ahead is rarer than a birthday.
    is_far = dates.astype("M8[Y]") > np.datetime64("today", "Y") + _YEARS_AHEAD
    is_far &= ~np.asarray(days.str.contains(r"\d{4}"), dtype=bool)
    dates[is_far] = pd.DatetimeIndex(dates[is_far]) - pd.DateOffset(years=100)
    return dates


def _best_reading(cells: np.ndarray, readings: dict[Any, np.ndarray]) -> Parsed:
    n_failed = {key: np.isnan(values).sum() for key, values in readings.items()}
    spelling = min(readings, key=n_failed.__getitem__)
    values = readings[spelling]
    is_read = ~np.isnan(values)
    is_stray = ~is_read
    is_stray[~is_read] = [not is_gap(cell) for cell in cells[~is_read]]
    is_ambiguous = np.zeros(len(cells), dtype=bool)
    for key, other in readings.items():
        if n_failed[key] == n_failed[spelling]:
            is_ambiguous |= is_read & (other != values)
    return Parsed(values, spelling, is_stray, is_ambiguous)

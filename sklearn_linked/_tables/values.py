"""Inferring a column's type, and reading a column as numbers, dates or times."""

import datetime
import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np

from .._graph.nodes import is_missing
from .._utils.arrays import sorted_unique
from .._utils.optional import pc, pd
from .._utils.time_zones import zone_name
from .ids import distinct_cells, factorize
from .options import Column, Report
from .parsing import (
    CODE,
    UNIT,
    is_date,
    is_day,
    is_gap,
    is_number,
    is_time_of_day,
    parse_dates,
    parse_numbers,
    plain_texts,
)
from .table import SAMPLE_ROWS, Table, Values, as_column, is_exact_in_float, words

MAX_STRAY_SHARE = 0.1
FEW_CATEGORIES = 30
_COMPACT_DATES = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_DATE_WORDS = {"date", "at", "since", "born", "created", "joined", "updated"}
_EXCEL_DAY_0 = np.datetime64("1899-12-30", "us")
_EXCEL_DAYS = 25_569, 73_050  # 1970 to 2099
_OFFSET = re.compile(
    r"(?m):\d\d(?:\.\d+)? ?(?:[AP]M )?(?:UTC|GMT)??(Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)\s*$"
)


def holds(column: Values, fits: Callable[[object], bool]) -> bool:
    """Tell whether at least half of a column's first values pass a test."""
    head = getattr(column, "iloc", column)[:SAMPLE_ROWS]
    values = [value for value in head if not is_gap(value)]
    return 2 * sum(map(fits, values)) >= max(len(values), 1)


def holds_only(column: Values, fits: Callable[[object], bool]) -> bool:
    """Tell whether all of a column's values pass a test, and none is a gap."""
    if not holds(column, fits):
        return False
    return all(fits(cell) and not is_gap(cell) for cell in factorize(column).distinct)


def is_empty(column: Values) -> bool:
    """Tell whether a column holds nothing but gaps."""
    return all(map(is_gap, column))


def column_type(
    column: Values, max_stray_share: float = 0.0
) -> Literal["number", "date", "text", "other"]:
    """Tell what a column holds or spells; lists, blobs and gaps alone are "other".

    Up to `max_stray_share` of the cells among numbers or dates may be something else.
    """
    if column.dtype.kind in "biufmM":
        return "date" if column.dtype.kind == "M" else "number"
    try:
        codes, cells = factorize(column)
    except (TypeError, NotImplementedError):
        return "other"
    is_given = np.array([not is_gap(cell) for cell in cells], dtype=bool)
    cells, counts = cells[is_given], np.bincount(codes)[is_given]
    if not len(cells) or isinstance(cells[0], bytes):
        return "other"

    def is_mostly(fits: Callable[[object], bool]) -> bool:
        is_stray = [not fits(cell) for cell in cells]
        return counts[is_stray].sum() <= max_stray_share * counts.sum()

    sample = np.repeat(cells[:SAMPLE_ROWS], counts[:SAMPLE_ROWS])
    if holds(sample, is_date) and is_mostly(is_date):
        return "date"
    if holds(sample, is_number) and is_mostly(is_number):
        texts = [cell.strip() for cell in cells if isinstance(cell, str)]
        units = {unit for text in texts if (unit := _unit(text)) and is_number(text)}
        return "text" if len(units) > 1 or any(map(CODE.fullmatch, texts)) else "number"
    return "text"


def _unit(cell: object) -> str:
    return "".join(UNIT.findall(str(cell))).strip()


def _cast_text(column: Values, arrow_type: str) -> np.ndarray | None:
    """Cast a column of text with Arrow, which is fast; return None if that fails."""
    if hasattr(column, "__arrow_array__"):
        texts = column.__arrow_array__()
        with suppress(ValueError):
            if pc.min(pc.binary_length(texts)).as_py() == 0:
                texts = pc.if_else(pc.equal(texts, ""), None, texts)
            texts[:SAMPLE_ROWS].cast(arrow_type)  # failing on a whole column is slow
            return texts.cast(arrow_type).to_numpy()
    return None


def _plain_floats(table: Table, name: Column) -> np.ndarray | None:
    """Cast text to floats; return None if that fails or would round long integers."""
    if table.decimal == ",":
        return None
    plain = _cast_text(table.columns[name], "float64")
    is_exact = plain is not None and is_exact_in_float(plain[np.isfinite(plain)])
    return plain if is_exact else None


def read_numbers(table: Table, name: Column, advice: str = "") -> np.ndarray:
    """Return a column as numbers, with NaN for gaps."""
    column = table.columns[name]
    if column.dtype.kind in "Mm":
        raise ValueError(f"Column {name!r} holds times, not numbers. Pass it as time=.")
    if column.dtype.kind in "biuf" and np.asarray(column).dtype != object:
        return np.asarray(column)
    if (plain := _plain_floats(table, name)) is not None:
        return plain
    codes, cells = distinct_cells(table, name)
    numbers, _, is_stray, is_ambiguous = parse_numbers(cells, table.decimal)
    # 50% beside 0.2 is on another scale, and so is €5 beside $5.
    units = np.array([_unit(cell) for cell in cells], str)
    has_unit, has_percent = units != "", units == "%"
    is_stray |= has_percent & (~has_percent & (np.abs(numbers) > 0)).any()
    is_stray |= has_unit & ~np.isin(units, units[has_unit][:1])
    problem = f"is not a number like the others. Correct it{advice}."
    table.refuse(name, is_stray, codes, problem)
    problem = (
        'has a comma or point that may mark decimals or thousands. Pass decimal="," '
        'or decimal="." when you read the file.'
    )
    table.refuse(name, is_ambiguous, codes, problem)
    return numbers[codes]


def read_dates(table: Table, name: Column, advice: str = "") -> np.ndarray:
    """Return a column as datetimes, with NaT for gaps; those with a zone go to UTC."""
    column = table.columns[name]
    if column.dtype.kind == "M" and isinstance(column, np.ndarray):
        return column
    if column.dtype.kind == "M":
        in_utc = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
        return in_utc.tz_convert(None).to_numpy()
    if (plain := _cast_text(column, "timestamp[us]")) is not None:
        return plain
    codes, cells = distinct_cells(table, name)
    dates, _, is_stray, is_ambiguous = parse_dates(cells, table.dayfirst)
    problem = f"is not a date like the others. Write dates as 2024-12-31{advice}."
    table.refuse(name, is_stray, codes, problem)
    problem = (
        "may have the day or the month first. Pass dayfirst=True or dayfirst=False "
        f"when you read the file, or write dates as 2024-12-31{advice}."
    )
    table.refuse(name, is_ambiguous, codes, problem)
    return dates[codes]


def time_zone(table: Table, name: Column) -> str | None:
    """Name the zone of a column of dates: UTC if they have several, None if none."""
    column = table.columns[name]
    if column.dtype.kind in "biufmM":
        zone = getattr(getattr(column, "dt", None), "tz", None)
        return zone and zone_name(zone)
    if _cast_text(column, "timestamp[us]") is not None:
        return None
    cells = factorize(column).distinct
    offsets = _OFFSET.findall("\n".join(x for x in cells if isinstance(x, str)))
    zones = [cell.tzinfo for cell in cells if getattr(cell, "tzinfo", None)]
    n_zoned = len(offsets) + len(zones)
    for offset in set(offsets):
        padded = re.sub(r"(?<=[-+])(?=\d(:?\d\d)?$)", "0", offset)
        midnight = "00:00" + re.sub("UTC|GMT", "Z", padded)
        zones.append(datetime.time.fromisoformat(midnight).tzinfo)
    # Some zones cannot be hashed.
    names = set(map(zone_name, {id(zone): zone for zone in zones}.values()))
    if names - {"UTC"} and n_zoned < sum(not is_gap(cell) for cell in cells):
        raise ValueError(
            f"Column {name!r} mixes times with and without a time zone. Give all of "
            "them a zone, or none."
        )
    return "UTC" if len(names) > 1 else next(iter(names), None)


def read_times(
    table: Table, name: Column, report: Report, advice: str = ""
) -> np.ndarray:
    """Return a column as numbers or datetimes; those with a time zone go to UTC."""
    column = table.columns[name]
    if column.dtype.kind == "m":
        return np.asarray(column)
    if column.dtype.name.startswith("period"):
        return column.dt.start_time.to_numpy()  # type: ignore[union-attr]
    if column.dtype.kind == "M" or holds(column, is_date):
        return read_dates(table, name, advice)
    if (day := date_column(table, name)) is not None:
        days = read_times(table, day, report, advice)
        if days.dtype.kind == "M":
            return days + _since_midnight(column)
    if holds(column, is_time_of_day):
        _refuse_times_of_day(table, name, advice)
    return _numbers_as_dates(read_numbers(table, name, advice), table, name, report)


def date_column(table: Table, name: Column) -> Column:
    """Return the dates that belong to a column of times of day, or else None.

    They are named alike, as order_date and order_time, or without a header come first.
    Every row must have a plain date and a plain time, or the sum could mean anything.
    """
    if table.has_header:
        wanted = tuple("date" if word == "time" else word for word in words(name))
        alike = (x for x in table.columns if words(x) == wanted)
    else:
        before = (x for x, after in itertools.pairwise(table.columns) if after == name)
        alike = (x for x in before if holds(table.columns[x], is_date))
    day = next(alike, name)
    if day == name or not holds_only(table.columns[name], is_time_of_day):
        return None
    return day if holds_only(table.columns[day], is_day) else None


def _since_midnight(column: Values) -> np.ndarray:
    """Return times of day as durations."""
    codes, cells = factorize(column)
    texts = as_column(f"1970-01-01 {cell}" for cell in plain_texts(cells))
    return parse_dates(texts).values[codes] - np.datetime64("1970-01-01")


def _refuse_times_of_day(table: Table, name: Column, advice: str) -> None:
    """Say why a column of times of day could not be combined with dates."""
    codes, cells = distinct_cells(table, name)
    problem = f"is missing. Fill it in or drop the row{advice}."
    table.refuse(name, [*map(is_gap, cells)], codes, problem, "time")
    is_time = np.array([*map(is_time_of_day, cells)])
    problem = f"is not a time of day like the others. Correct it{advice}."
    table.refuse(name, ~is_time, codes, problem)
    problem = f"has no column of plain dates. Join the date to it{advice}."
    table.refuse(name, is_time, codes, problem)


def compact_dates(numbers: np.ndarray, n_digits: int) -> np.ndarray:
    """Return numbers such as 20241231 as datetimes, with NaT for all others."""
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = [f"{number:.15g}" for number in distinct]
    dates = pd.to_datetime(texts, format=_COMPACT_DATES[n_digits], errors="coerce")
    return dates.to_numpy("M8[us]")[codes]


def _numbers_as_dates(
    numbers: np.ndarray, table: Table, name: Column, report: Report
) -> np.ndarray:
    """Read 20241231 and Excel's 45657 as dates; leave other numbers as they are."""
    given = numbers[np.isfinite(numbers)]
    low, high = (given.min(), given.max()) if len(given) else (0, 0)
    is_named_date = "date" in words(name)
    may_be_dates = _EXCEL_DAYS[0] <= low <= high <= _EXCEL_DAYS[1]
    if may_be_dates and is_named_date:
        report._warn(
            f"The numbers in column {name!r} were read as Excel's dates, which count "
            "days from 1900. To keep them as numbers, rename the column."
        )
        return _EXCEL_DAY_0 + np.round(numbers * 86_400.0).astype("m8[s]")
    n_digits = len(str(int(high)))
    may_be_dates |= is_named_date and 6 <= n_digits <= 8
    if _DATE_WORDS.intersection(words(name)):  # birthdays come before 1970 too
        may_be_dates |= n_digits == 5 and high <= _EXCEL_DAYS[1]
    is_compact = n_digits in _COMPACT_DATES and (n_digits > 6 or is_named_date)
    scale = 10 ** (n_digits - 4)
    if is_compact and 1800 * scale <= low <= high < 2100 * scale:
        dates = compact_dates(numbers, n_digits)
        is_stray = np.isnat(dates) & ~np.isnan(numbers)
        if is_stray.mean() <= MAX_STRAY_SHARE:  # or else they only look like dates
            problem = "is not a date like the others. Correct it."
            table.refuse(name, is_stray, slice(None), problem)
            return dates
    if may_be_dates and table.from_text:
        report._warn(
            f"Column {name!r} was read as plain numbers, but may hold dates, as Excel "
            "counts them or without separators. If so, write them as 2024-12-31."
        )
    return numbers


def infer_column(
    table: Table, name: Column, report: Report, is_label: bool = False
) -> Values:
    """Return a file's column as the numbers, dates or truth values that it spells."""
    values = table.columns[name]
    if not table.from_text:
        return values
    if values.dtype.kind not in "biufM":
        values = _parse_column(table, name, report, is_label)
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "if"
    if is_numeric and _DATE_WORDS.intersection(words(name)):
        return _numbers_as_dates(values, table, name, report)
    return values


def _parse_column(table: Table, name: Column, report: Report, is_label: bool) -> Values:
    column = table.columns[name]
    if (plain := _plain_floats(table, name)) is not None:
        is_whole = plain == np.floor(plain)
        whole = column[is_whole].unique() if is_whole.any() else []  # type: ignore[union-attr]
        if not any(map(CODE.fullmatch, whole)) and not np.isnan(plain).all():
            return plain
    kind = column_type(column, max_stray_share=0 if is_label else 1 / 3)
    if kind == "other" and not is_empty(column):
        return column
    codes, cells = factorize(column)
    texts = plain_texts("" if is_missing(cell) else cell for cell in cells)
    try:
        if kind == "date":
            return read_dates(table, name)
        if kind == "number" and not any(isinstance(cell, bool) for cell in cells):
            numbers = read_numbers(table, name)
            is_rounded = numbers.dtype.kind == "f" and (abs(numbers) >= 2**53).any()
            if not is_rounded or not all(is_gap(x) or x.isdecimal() for x in texts):
                return numbers
            integers = [None if is_gap(text) else int(text) for text in texts]
            return pd.array(integers)[codes]
    except ValueError as error:
        if kind == "number" and column_type(column) == kind and not is_label:
            raise  # every cell is a number, so only the decimal mark is in doubt
        report._warn(f"Column {name!r} was read as text: {error}")
    spelled = np.array([text.lower() for text in texts], object)
    if set() < set(spelled) - {""} <= {"true", "false"} and not is_label:
        flags, is_blank = spelled == "true", spelled == ""
        return (np.where(is_blank, np.nan, flags) if is_blank.any() else flags)[codes]
    return texts[codes]


def looks_like_times(table: Table, name: Column) -> bool:
    """Tell whether a column holds dates, Unix times, years or an ascending counter."""
    column = table.columns[name]
    has_date = date_column(table, name) is not None
    if has_date or column.dtype.kind in "Mm" or holds(column, is_date):
        return True
    if not holds(column, is_number):
        return False
    numbers = read_numbers(table, name, ", or pass weight=False and time=False")
    values = numbers[:100_000].astype(np.float64)
    values = values[np.isfinite(values)]
    if not len(values) or np.median(values) >= 1e8:
        return bool(len(values))
    low, high = values.min(), values.max()
    is_year = 1800 <= low <= high <= 2100
    is_compact_date = 1800_01_01 <= low <= high <= 2100_12_31
    is_clock = len(sorted_unique(values)) >= 20 and high >= 1e4
    is_clock &= (np.diff(values) >= 0).all()
    return bool(is_year or is_compact_date or is_clock) and not (values % 1).any()

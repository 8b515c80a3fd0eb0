"""A table's columns as numbers, dates or text, with errors that name the cell."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .._graph.nodes import PLAIN_INTEGER
from .._utils.optional import import_optional
from .._utils.time_zones import zone_name
from .ids import distinct_cells, factorize
from .options import Column, Report
from .parsing import (
    CODE,
    DATE_TYPES,
    Parsed,
    is_date,
    is_gap,
    is_number,
    parse_dates,
    parse_numbers,
)
from .table import Table, Values, as_column, is_exact_in_float, words

_SAMPLE_ROWS = 200
_COMPACT_DATES = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_DATE_WORDS = {"date", "at", "since", "born", "created", "joined", "updated"}
_EXCEL_DAY_0 = np.datetime64("1899-12-30", "us")
_EXCEL_DAYS = 25_569, 73_050  # 1970 to 2099
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)\s*$")


def _first_values(column: Values) -> list:
    head = getattr(column, "iloc", column)[:_SAMPLE_ROWS]
    return [value for value in head if not is_gap(value)]


def is_empty(column: Values) -> bool:
    """Tell whether a column holds nothing but gaps."""
    return not _first_values(column) and all(map(is_gap, factorize(column).distinct))


def holds(column: Values, fits: Callable[[object], bool]) -> bool:
    """Tell whether at least half of a column's first values pass a test."""
    values = _first_values(column)
    return 2 * sum(map(fits, values)) >= max(len(values), 1)


def _cast_text(table: Table, name: Column, arrow_type: str) -> np.ndarray | None:
    """Convert a file's column in one quick step, if every cell is plainly spelled."""
    column = table.columns[name]
    if table.from_text and not isinstance(column, np.ndarray):
        with suppress(ValueError):
            return column.array.__arrow_array__().cast(arrow_type).to_numpy()
    return None


def _plain_fractions(table: Table, name: Column) -> np.ndarray | None:
    """Convert plainly spelled numbers, unless all are whole and might be rounded."""
    plain = None if table.decimal == "," else _cast_text(table, name, "float64")
    return plain if plain is not None and (plain > np.floor(plain)).any() else None


def read_numbers(table: Table, name: Column, way_out: str = "") -> np.ndarray:
    """Return a column as numbers, with NaN for gaps."""
    column = table.columns[name]
    if column.dtype.kind in "Mm":
        raise ValueError(f"Column {name!r} holds times, not numbers. Pass it as time=.")
    if column.dtype.kind in "biuf" and np.asarray(column).dtype != object:
        return np.asarray(column)
    if (plain := _plain_fractions(table, name)) is not None:
        return plain
    problems = (
        f"is not a number like the others. Correct it{way_out}.",
        'has a comma that may be a decimal comma or part thousands. Pass decimal="," '
        'or decimal="." when you read the file.',
    )
    return _parsed(table, name, lambda x: parse_numbers(x, table.decimal), problems)


def read_dates(table: Table, name: Column, way_out: str = "") -> np.ndarray:
    """Return a column as datetimes, with NaT for gaps; those with a zone go to UTC."""
    if (plain := _cast_text(table, name, "timestamp[us]")) is not None:
        return plain
    problems = (
        f"is not a date like the others. Write dates as 2024-12-31{way_out}.",
        "may have the day or the month first. Pass dayfirst=True or dayfirst=False "
        f"when you read the file, or write dates as 2024-12-31{way_out}.",
    )
    return _parsed(table, name, lambda x: parse_dates(x, table.dayfirst), problems)


def _parsed(
    table: Table,
    name: Column,
    parse: Callable[[np.ndarray], Parsed],
    problems: tuple[str, str],
) -> np.ndarray:
    """Parse each distinct cell once, and refuse strays and ambiguous cells."""
    codes, cells = distinct_cells(table, name)
    values, _, *flaws = parse(cells.astype(object))
    if values.dtype.kind != "M":  # 50% beside 0.2 is on another scale
        has_percent = np.array(["%" in str(cell) for cell in cells], dtype=bool)
        flaws[0] |= has_percent & (~has_percent & (np.abs(values) > 0)).any()
    for is_flawed, problem in zip(flaws, problems, strict=True):
        if is_flawed.any():
            row = int(np.argmax(is_flawed[codes]))
            cell = str(cells[codes[row]]).strip()
            raise ValueError(
                f"{cell!r} in column {name!r}, {table.place(row)}, {problem}"
            )
    return values[codes]


def time_zone(table: Table, name: Column) -> str | None:
    """Name the zone of a column of dates: UTC if they have several, None if none."""
    column = table.columns[name]
    if column.dtype.kind in "biufmM":
        zone = getattr(getattr(column, "dt", None), "tz", None)
        return zone and zone_name(zone)
    if _cast_text(table, name, "timestamp[us]") is not None:
        return None
    cells = factorize(column).distinct.tolist()
    matches = {cell: _OFFSET.search(cell) for cell in cells if isinstance(cell, str)}
    zones = [
        getattr(x, "tzinfo", None)
        for x in cells
        if isinstance(x, DATE_TYPES) and x == x
    ]
    if not any(zones) and not any(matches.values()):
        return None
    offsets = {
        match and match[1] for text, match in matches.items() if not is_gap(text)
    }
    zones = list({id(zone): zone for zone in zones}.values())
    for offset in offsets:
        moment = "2000-01-01 00:00" + re.sub("UTC|GMT", "Z", offset or "")
        zones.append(datetime.datetime.fromisoformat(moment).tzinfo)
    names = {zone_name(zone) for zone in zones if zone is not None}
    if None in zones and names - {"UTC"}:
        raise ValueError(
            f"Column {name!r} mixes times with and without a time zone. Give all of "
            "them a zone, or none."
        )
    return "UTC" if len(names) > 1 else next(iter(names), None)


def read_times(
    table: Table, name: Column, report: Report, way_out: str = ""
) -> np.ndarray:
    """Return a column as numbers or datetimes; those with a time zone go to UTC."""
    column = table.columns[name]
    if column.dtype.kind == "M" and not isinstance(column, np.ndarray):
        pandas = import_optional("pandas", "Reading times")
        dates = pandas.DatetimeIndex(pandas.to_datetime(column, utc=True))
        return dates.tz_convert(None).to_numpy()
    if column.dtype.kind in "Mm":
        return np.asarray(column)
    if holds(column, is_date):
        return read_dates(table, name, way_out)
    numbers = read_numbers(table, name, way_out)
    given = numbers[np.isfinite(numbers)]
    if not len(given):
        return numbers
    low, high = given.min(), given.max()
    is_named_date = "date" in words(name)
    may_be_days = _EXCEL_DAYS[0] <= low <= high <= _EXCEL_DAYS[1]
    if may_be_days and is_named_date:
        report._warn(
            f"The numbers in column {name!r} were read as Excel's dates, which count "
            "days from 1900. To keep them as numbers, rename the column."
        )
        return _EXCEL_DAY_0 + np.round(numbers * 86_400.0).astype("m8[s]")
    n_digits = len(str(int(high)))
    scale = 10 ** (n_digits - 4)
    is_compact = n_digits in _COMPACT_DATES and (n_digits > 6 or is_named_date)
    times = numbers
    if is_compact and 1800 * scale <= low <= high < 2100 * scale:
        times = _compact_dates(numbers, _COMPACT_DATES[n_digits], table, name)
    may_be_dates = may_be_days or (is_named_date and 6 <= n_digits <= 8)
    if times is numbers and may_be_dates and table.from_text:
        report._warn(
            f"Column {name!r} was read as plain numbers, but may hold dates, as Excel "
            "counts them or without separators. If so, write them as 2024-12-31."
        )
    return times


def _compact_dates(
    numbers: np.ndarray, layout: str, table: Table, name: Column
) -> np.ndarray:
    """Read 20241231 as a date, unless the numbers only happen to be of that size."""
    pandas = import_optional("pandas", "Reading dates such as 20241231")
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = [f"{number:.15g}" for number in distinct]
    dates = pandas.to_datetime(texts, format=layout, errors="coerce")
    is_stray = (dates.isna() & ~np.isnan(distinct))[codes]
    if is_stray.mean() > 0.1:
        return numbers
    if is_stray.any():
        row = int(np.argmax(is_stray))
        raise ValueError(
            f"{texts[codes[row]]} in column {name!r}, {table.place(row)}, is not a "
            "date like the others. Correct it."
        )
    return dates.to_numpy("M8[us]")[codes]


def infer_column(
    table: Table, name: Column, report: Report, is_label: bool = False
) -> Values:
    """Return a file's column as the numbers, dates or truth values that it spells."""
    column = table.columns[name]
    if table.from_text and column.dtype.kind == "i" and _DATE_WORDS & set(words(name)):
        return read_times(table, name, report)
    if not table.from_text or column.dtype.kind in "biuf":
        return column
    if (plain := _plain_fractions(table, name)) is not None:
        whole = column[plain == np.floor(plain)]
        if not any(map(CODE.fullmatch, set(whole))):
            return plain
    codes, cells = factorize(column)
    texts = as_column(str(cell).strip() for cell in cells)
    given = [text for text in texts if not is_gap(text)]
    strays = {text for text in given if not is_number(text)}
    if given and all(map(PLAIN_INTEGER.fullmatch, given)):
        integers = [None if is_gap(text) else int(text) for text in texts]
        if None in integers and not is_exact_in_float([int(text) for text in given]):
            pandas = import_optional("pandas", "Reading a table")
            return pandas.Series(pandas.array(integers, dtype="Int64")[codes])
    try:
        if given and not strays and not any(map(CODE.fullmatch, given)):
            return read_numbers(table, name)
        if given and holds(as_column(given), is_date):
            return read_dates(table, name)
    except ValueError as error:
        if not strays and not is_label:
            raise
        report._warn(f"Column {name!r} was read as text: {error}")
    if 0 < len(strays) <= max(len(given) / 10, len(given) > 3) and not is_label:
        row = int(np.argmax(np.array([text in strays for text in texts])[codes]))
        report._warn(
            f"Column {name!r} is mostly numbers, but was read as text because of "
            f"{texts[codes[row]]!r} in {table.place(row)}."
        )
    if {text.lower() for text in texts} == {"true", "false"} and not is_label:
        return np.array([text.lower() == "true" for text in texts])[codes]
    return texts[codes]


def looks_like_times(table: Table, name: Column) -> bool:
    """Tell dates, Unix times, years and running clocks from weights."""
    column = table.columns[name]
    if column.dtype.kind in "Mm" or holds(column, is_date):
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
    is_clock = len(np.unique(values)) >= 20 and high >= 1e4
    is_clock &= (np.diff(values) >= 0).all()
    return bool(is_year or is_compact_date or is_clock) and not (values % 1).any()

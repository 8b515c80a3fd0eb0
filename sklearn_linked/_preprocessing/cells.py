"""Telling what a raw column holds, and reading its cells as that."""

import datetime
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .._graph.nodes import is_missing
from .._tables.parsing import (
    CODE,
    FLAGS,
    GAPS,
    Parsed,
    is_date,
    is_number,
    parse_dates,
    parse_numbers,
)

Kind = Literal["number", "flag", "date", "category", "text", "ignored"]

_LISTS = list, tuple, set, np.ndarray
_WORD = re.compile(r"\w+")
_ID_NAME = re.compile(r"(.*[\W_])?id", re.IGNORECASE)
# A column is still of its kind if up to this share of its cells is not.
_STRAY_SHARE = 0.1
_FEW_CATEGORIES = 30


class Reading(NamedTuple):
    """What a column holds, and the spelling that its texts use."""

    kind: Kind
    decimal: str = "."
    day_first: bool | None = False

    @classmethod
    def of(cls, cells: np.ndarray, name: str, is_category: bool = False) -> "Reading":
        """Look at a column's cells; `is_category` if its type says so."""
        if cells.dtype.kind == "M":
            return cls("date")
        if cells.dtype.kind in "biufm" and not is_category:
            return cls(_kind_of_numbers(_as_floats(cells), name))
        counts = Counter(as_texts(cells).tolist())
        del counts[""]
        if not counts:
            return cls("ignored")
        if is_category:
            return cls("category")
        if any(isinstance(cell, _LISTS) for cell in cells):
            return cls("text")
        if counts.keys() <= FLAGS.keys():
            return cls("flag")
        typed = (cell for cell in cells.tolist() if isinstance(cell, str))
        texts = np.array(list(dict.fromkeys(typed)), object)
        if _share(counts, is_date) >= 1 - _STRAY_SHARE:
            way_out = "reads as month first or day first. Use pandas.to_datetime."
            day_first = _spelling(parse_dates(texts), texts, name, way_out)
            return cls("date", day_first=day_first)
        is_numeric = _share(counts, is_number) >= 1 - _STRAY_SHARE
        # A short scale with an open end, such as 1, 2, "3+", is a set of categories.
        has_level = any(n > 1 and not is_number(text) for text, n in counts.items())
        is_numeric &= not (has_level and len(counts) <= _FEW_CATEGORIES)
        if is_numeric and not any(map(CODE.fullmatch, counts)):
            way_out = "may have a decimal mark or thousands. Use pandas.to_numeric."
            decimal = _spelling(parse_numbers(texts), texts, name, way_out)
            numbers = cls("number", decimal).numbers(cells)
            return cls(_kind_of_numbers(numbers, name), decimal)
        return cls(_kind_of_texts(counts))

    def numbers(self, cells: np.ndarray) -> np.ndarray:
        """Return numbers, flags or dates (as days since 1970), with NaN for gaps."""
        if cells.dtype.kind in "biufmM":
            return _as_floats(cells)
        _, firsts, places = np.unique(
            np.array([str(cell) for cell in cells.tolist()], object),
            return_index=True,
            return_inverse=True,
        )
        if self.kind == "date":
            parsed = parse_dates(cells[firsts], self.day_first)
        else:
            parsed = parse_numbers(cells[firsts], self.decimal)
        return _as_floats(parsed.values)[places]


def as_texts(cells: np.ndarray) -> np.ndarray:
    """Return the cells in lower case with single spaces, and "" for gaps."""
    return np.fromiter(map(_as_text, cells.tolist()), object, len(cells))


def _as_text(cell: object) -> str:
    if isinstance(cell, _LISTS):
        return " ".join(sorted(map(_as_text, cell)))
    if is_missing(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # a gap makes floats of a column's integers
    elif isinstance(cell, datetime.date):
        cell = cell.isoformat()
    text = " ".join(str(cell).lower().split())
    # Among numbers "none" is a gap, but it may well be a category.
    return "" if text in GAPS and text != "none" else text


def _as_floats(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "M":
        values = values.astype("datetime64[ms]") - np.datetime64(0, "ms")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    numbers = values.astype(np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _share(counts: Counter[str], is_of_kind: Callable[[str], bool]) -> float:
    matched = sum(n for text, n in counts.items() if is_of_kind(text))
    return matched / counts.total()


def _kind_of_numbers(numbers: np.ndarray, name: str) -> Kind:
    given = numbers[~np.isnan(numbers)]
    if np.isin(given, (0, 1)).all():
        return "flag" if len(given) else "ignored"
    if _ID_NAME.fullmatch(name) and (given % 1 == 0).all():
        return "category"  # of which only the values that repeat are kept
    return "number"


def _kind_of_texts(counts: Counter[str]) -> Kind:
    n_words = sum(n * len(_WORD.findall(text)) for text, n in counts.items())
    words_per_cell = n_words / counts.total()
    is_varied = len(counts) > min(_FEW_CATEGORIES, counts.total() / 2)
    is_text = words_per_cell > 4 or (words_per_cell > 1.5 and is_varied)
    return "text" if is_text else "category"


def _spelling(parsed: Parsed, texts: np.ndarray, name: str, way_out: str) -> Any:
    """Return how a column spells its cells, unless two ways fit equally well."""
    if parsed.is_ambiguous.any():
        example = texts[parsed.is_ambiguous][0]
        raise ValueError(f"Column {name!r} is ambiguous: {example!r} {way_out}")
    return parsed.spelling

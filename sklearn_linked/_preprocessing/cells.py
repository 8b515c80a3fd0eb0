"""Choosing how a raw column is encoded, and reading its cells for that."""

import datetime
import re
from collections import Counter
from numbers import Real
from typing import Any

import numpy as np

from .._graph.nodes import is_missing
from .._tables.parsing import FLAGS, GAPS, is_number, parse_dates, parse_numbers
from .._tables.roles import is_code
from .._tables.table import SAMPLE_ROWS, as_column
from .._tables.values import FEW_CATEGORIES, MAX_STRAY_SHARE, column_type

# A column's "kind", the "decimal" and "day_first" of its texts, and fitted values.
Encoding = dict[str, Any]


def choose_encoding(name: str, cells: np.ndarray, is_category: bool) -> Encoding:
    """Detect a column's kind, as in `AttributeTransformer.column_kinds_`."""
    if cells.dtype == object and (width := _vector_width(cells)):
        return {"kind": "vector", "width": width}
    cells = _typed_durations(cells)
    kind: str = column_type(cells, MAX_STRAY_SHARE)
    if cells.dtype == object or is_category:
        kind = _kind_of_objects(kind, cells, is_category)
    encoding = {"kind": kind, "decimal": ".", "day_first": False}
    if cells.dtype == object and kind in ("number", "date"):
        texts = as_column(dict.fromkeys(x for x in cells if isinstance(x, str)))
        parsed = parse_dates(texts) if kind == "date" else parse_numbers(texts)
        if parsed.is_ambiguous.any():
            doubt = "may have a decimal mark or thousands. Use pandas.to_numeric."
            if kind == "date":
                doubt = "reads as month first or day first. Use pandas.to_datetime."
            example = texts[parsed.is_ambiguous][0]
            raise ValueError(f"Column {name!r} is ambiguous: {example!r} {doubt}")
        encoding["day_first" if kind == "date" else "decimal"] = parsed.spelling
    if kind == "number":
        numbers = column_numbers(encoding, cells)
        given = numbers[~np.isnan(numbers)]
        if np.isin(given, (0, 1)).all():
            encoding["kind"] = "flag" if len(given) else "ignored"
        elif is_code(name) and (given % 1 == 0).all():
            encoding["kind"] = "category"  # only the values that repeat are kept
    return encoding


def _typed_durations(cells: np.ndarray) -> np.ndarray:
    """Return objects that are all durations as timedelta64, and others as they are."""
    is_duration = (isinstance(x, datetime.timedelta) for x in cells if as_text(x))
    if cells.dtype != object or not next(is_duration, False) or not all(is_duration):
        return cells
    return np.array([cell if as_text(cell) else None for cell in cells], "m8[us]")


def is_list(cell: object) -> bool:
    """Tell whether a cell holds several values."""
    return isinstance(cell, list | tuple | set | np.ndarray)


def _vector_width(cells: np.ndarray) -> int:
    """Return the one length of lists of fractions, such as embeddings; otherwise 0."""
    lists = [np.asarray(cell, object) for cell in cells[:SAMPLE_ROWS] if is_list(cell)]
    if len({cell.shape for cell in lists}) != 1 or lists[0].ndim != 1:
        return 0
    values = np.concatenate(lists)
    are_numbers = all(isinstance(value, Real) for value in values)
    return len(lists[0]) if are_numbers and (values.astype(float) % 1 > 0).any() else 0


def column_vectors(encoding: Encoding, name: str, cells: np.ndarray) -> np.ndarray:
    """Return a row of numbers for each cell, with NaN for gaps."""
    vectors = np.full((len(cells), encoding["width"]), np.nan)
    for row, cell in enumerate(cells):
        if np.shape(cell) == vectors.shape[1:]:
            vectors[row] = cell
        elif as_text(cell):
            raise ValueError(
                f"Column {name!r} holds lists of {encoding['width']} numbers, but row "
                f"{row} does not. Correct it, or leave it empty."
            )
    return np.where(np.isfinite(vectors), vectors, np.nan)


def _kind_of_objects(cell_type: str, cells: np.ndarray, is_category: bool) -> str:
    counts = Counter(as_texts(cells).tolist())
    del counts[""]
    if is_category or not counts:
        return "category" if counts else "ignored"
    if any(map(is_list, cells)):
        return "text"
    if counts.keys() <= FLAGS.keys():
        return "flag"
    # A short scale with an open end, such as 1, 2, "3+", is a set of categories.
    has_level = any(n > 1 and not is_number(text) for text, n in counts.items())
    is_scale = has_level and len(counts) <= FEW_CATEGORIES
    if cell_type == "date" or (cell_type == "number" and not is_scale):
        return cell_type
    n_words = sum(n * len(re.findall(r"\w+", text)) for text, n in counts.items())
    is_varied = len(counts) > min(FEW_CATEGORIES, counts.total() / 2)
    return (
        "text" if n_words / counts.total() > (1.5 if is_varied else 4) else "category"
    )


def column_numbers(encoding: Encoding, cells: np.ndarray) -> np.ndarray:
    """Return numbers, flags or dates (as days since 1970), with NaN for gaps."""
    cells = _typed_durations(cells)
    if cells.dtype.kind not in "biufmM":
        texts = as_column(map(str, cells))
        _, firsts, places = np.unique(texts, return_index=True, return_inverse=True)
        if encoding["kind"] == "date":
            cells = parse_dates(cells[firsts], encoding["day_first"]).values[places]
        else:
            cells = parse_numbers(cells[firsts], encoding["decimal"]).values[places]
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[ms]") - np.datetime64(0, "ms")
    if cells.dtype.kind == "m":
        cells = cells / np.timedelta64(1, "D")
    numbers = cells.astype(np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_texts(cells: np.ndarray) -> np.ndarray:
    """Return the cells in lower case with single spaces, and "" for gaps."""
    return np.fromiter(map(as_text, cells.tolist()), object, len(cells))


def as_text(cell: object) -> str:
    """Return a cell as `as_texts` does."""
    if is_list(cell):
        return " ".join(sorted(map(as_text, cell)))  # type: ignore[call-overload]
    if is_missing(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # a gap makes floats of a column's integers
    elif isinstance(cell, datetime.date):
        cell = cell.isoformat()
    text = " ".join(str(cell).lower().split())
    # Among numbers "none" is a gap, but it may well be a category.
    return "" if text in GAPS and text != "none" else text

"""From columns of ids to node positions, without ever using an id as an index."""

import itertools
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._graph.nodes import PLAIN_INTEGER, as_names, is_missing
from .._utils.optional import pd
from .options import Column
from .parsing import SPREADSHEET_ERRORS, plain_texts
from .table import Table, Values, as_column

# How pandas, R, NumPy and Excel write a float.
_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE]\+\d\d)?")
_EXPONENT = re.compile(r"-?([1-9](?:[.,][0-9]+)?)([eE])\+(\d\d)")
# NumPy factorizes int64 faster than pandas, which also widens float16.
_NUMBERS = np.dtype(np.int64), np.dtype(np.float16)


class Ids(NamedTuple):
    """A column as its distinct values and, for each row, an index into them."""

    codes: np.ndarray
    distinct: np.ndarray


def factorize(column: Values) -> Ids:
    """Split a column into codes and distinct values, missing ones included."""
    if not isinstance(column, np.ndarray):
        codes, distinct = column.factorize()
        if (codes < 0).any():  # slower, so asked for only when something is missing
            codes, distinct = column.factorize(use_na_sentinel=False)
        is_used = np.bincount(codes, minlength=len(distinct)) > 0
        if not is_used.all():  # Arrow gives a column's whole dictionary
            codes, distinct = (np.cumsum(is_used) - 1)[codes], distinct[is_used]
        return Ids(codes, np.asarray(distinct))
    if column.dtype == np.int64 and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low < 2 * len(column):  # for a short range, a mask beats sorting
            offsets = column - low
            is_used = np.zeros(high - low + 1, dtype=bool)
            is_used[offsets] = True
            ranks = np.cumsum(is_used, dtype=np.int32) - 1
            return Ids(ranks[offsets], np.flatnonzero(is_used) + low)
        if sys.modules.get("pandas"):  # hashing is faster than sorting too
            return Ids(*pd.factorize(column, sort=True))
    if column.dtype != object:
        distinct, codes = np.unique(column, return_inverse=True)
        return Ids(codes, distinct)
    cells = column.tolist()
    # Each cell gets the row in which its value first occurs.
    seen: dict[object, int] = {}
    first_rows = np.fromiter(map(seen.setdefault, cells, range(len(cells))), np.intp)
    is_first = first_rows == np.arange(len(cells))
    return Ids((np.cumsum(is_first) - 1)[first_rows], column[is_first])


def distinct_cells(table: Table, name: Column) -> Ids:
    """Factorize a table's column, refusing cells such as lists."""
    column = table.columns[name]
    try:
        return factorize(np.asarray(column) if column.dtype in _NUMBERS else column)
    except TypeError as error:
        raise ValueError(
            f"Column {name!r} holds values that cannot name a node or be a number "
            f"({error}). Use numbers, text or tuples."
        ) from error


def read_ids(table: Table, name: Column) -> Ids:
    """Return a column's ids as node names, refusing missing and rounded ones."""
    codes, distinct = distinct_cells(table, name)
    missing = "is missing. Fill it in or drop the row."
    if distinct.dtype.kind in "iu":
        return Ids(codes, as_names(distinct))
    if table.from_text:
        distinct = plain_texts(distinct)
        gaps = [""] if table.errors_are_ids else ["", *SPREADSHEET_ERRORS]
        table.refuse(name, np.isin(distinct, gaps), codes, missing, "id")
        return Ids(codes, distinct)
    table.refuse(name, list(map(is_missing, distinct)), codes, missing, "id")
    if all(isinstance(value, int | float | np.number) for value in distinct):
        problem = (
            "is a fraction, or a float too large to keep its digits. Give ids as "
            "integers or text, and check that this column holds them."
        )
        table.refuse(name, [not _is_exact(x) for x in distinct], codes, problem, "id")
        return Ids(codes, as_names([int(value) for value in distinct]))
    return Ids(codes, as_names(distinct))


def read_ends(table: Table, names: Sequence[Column]) -> list[Ids]:
    """Return the ids in a node set's columns, factorizing Arrow text in one pass."""
    columns = [table.columns[name] for name in names]
    if len(columns) == 2 and all(hasattr(x, "__arrow_array__") for x in columns):
        both = pd.concat(map(pd.Series, columns), ignore_index=True)
        with suppress(ValueError):  # the column of a missing id is named below
            codes, distinct = read_ids(replace(table, columns={0: both}, place=str), 0)
            return [Ids(codes.reshape(2, -1), distinct)]
    return [read_ids(table, name) for name in names]


def _is_exact(value: object) -> bool:
    """Tell whether a number is whole, and its type tells it from the next integer."""
    if not isinstance(value, float | np.floating):
        return True
    n_bits = np.finfo(type(value)).nmant + 1
    return float(value).is_integer() and abs(float(value)) < 2**n_bits


def as_typed(texts: np.ndarray) -> np.ndarray:
    """Return int64 if every text is a plain integer; otherwise the texts."""
    if all(map(PLAIN_INTEGER.fullmatch, texts)):
        return np.fromiter(map(int, texts), dtype=np.int64, count=len(texts))
    return texts.astype(object, copy=False)


def unify(columns: list[Ids], from_text: bool) -> list[Ids]:
    """Give the columns' names one type, so that 7 here and "7" there are one node."""
    names = np.concatenate([column.distinct for column in columns])
    if names.dtype == object and from_text:
        names = plain_texts(names)
        if rounded := next((x for x in names if "+" in x and _is_rounded(x)), None):
            raise ValueError(
                f"The id {rounded!r} was rounded, as Excel does to long numbers, so "
                "distinct ids may have merged. Export the ids again, as text."
            )
        names = as_typed(_without_decimal_zeros(names, columns))
    elif names.dtype == object and set(map(type, names)) == {int, str}:
        spelled = {str(name) for name in names if type(name) is int}
        if not spelled.isdisjoint(names):
            names = as_typed(as_column(map(str, names)))
    bounds = np.cumsum([len(column.distinct) for column in columns])[:-1]
    parts = np.split(names, bounds)
    return [Ids(ids.codes, part) for ids, part in zip(columns, parts, strict=True)]


def _is_rounded(text: str) -> bool:
    """Tell whether a number with an exponent has lost its last digits."""
    if not (match := _EXPONENT.fullmatch(text)):
        return False
    n_digits = sum(map(str.isdigit, match[1]))
    # R's 1e+05 leaves out only zeros. Excel's E and printf's six digits drop any.
    is_excel = match[2] == "E" and (n_digits > 1 or int(match[3]) > 10)
    is_cut = n_digits <= int(match[3]) and (is_excel or n_digits == 6)
    return is_cut or abs(float(text.replace(",", "."))) >= 2**53


def _without_decimal_zeros(names: np.ndarray, columns: list[Ids]) -> np.ndarray:
    """Turn "7.0" into "7". pandas writes integers so in a column with NaN."""
    texts = itertools.filterfalse(PLAIN_INTEGER.fullmatch, names)
    plain = {}
    for text in texts:
        if not (_FLOAT.fullmatch(text) and _is_exact(float(text))):
            return names
        plain[text] = str(int(float(text)))
    # A single "1.0" is a name, unless something shows that it stands for 1.
    is_column = any(plain.keys() >= set(ids.distinct) != set() for ids in columns)
    is_repeat = not set(plain.values()).isdisjoint(names)
    if len(plain) > 1 or is_column or is_repeat or "+" in "".join(plain):
        return as_column(plain.get(name, name) for name in names)
    return names


class Numbering(NamedTuple):
    """One node set: its names, and the positions of each endpoint column's ids."""

    names: np.ndarray
    ends: list[np.ndarray]
    n_listed: int


def number_nodes(listed: Ids | None, ends: list[Ids]) -> Numbering:
    """Order the nodes: listed ones, then sorted integers or names as they appear."""
    columns = ends if listed is None else [*ends, listed]
    merged, names = factorize(np.concatenate([ids.distinct for ids in columns]))
    parts = np.split(merged, np.cumsum([len(ids.distinct) for ids in columns])[:-1])
    pairs = zip(ends, parts, strict=False)
    cells = [(codes, part) for ids, part in pairs for codes in np.atleast_2d(ids.codes)]

    rank = np.arange(len(names))
    if names.dtype == object:
        rank[:] = never = 2 * len(cells[0][0])
        for offset, (codes, part) in enumerate(cells):
            first_met = np.full(len(part), never)
            np.minimum.at(first_met, codes, np.arange(offset, never, 2))
            np.minimum.at(rank, part, first_met)
    n_listed = 0
    if listed is not None:
        n_listed = len(listed.codes)
        rank[parts[-1][listed.codes]] = np.arange(-n_listed, 0)
    order = np.argsort(rank, kind="stable")
    position = np.empty(len(names), dtype=np.int32)
    position[order] = np.arange(len(names))
    located = [position[part][codes] for codes, part in cells]
    return Numbering(names[order], located, n_listed)

"""From a source's raw tables and declared keys to what `Database` takes."""

import re
import uuid
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._tables.ids import Ids, factorize, unify
from .._tables.options import Report
from .._tables.parsing import is_gap
from .._tables.table import Table, Values, as_column, find_column, words
from .._tables.values import infer_column, read_dates, read_times, time_zone
from .._utils.optional import import_optional
from ._catalogs import Reference

if TYPE_CHECKING:
    import pandas as pd

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.]* ?(Z|[-+][\d:]+)?)?")


def typed_column(
    table: Table, name: str, is_time: bool, has_text_dates: bool, report: Report
) -> "pd.Series":
    """Return a column with a proper type in place of text or Python objects."""
    pandas = import_optional("pandas", "read_database")
    column = table.columns[name]
    if is_time and column.dtype.kind != "M":
        values = read_times(table, name, report)
    elif table.from_text:
        values = infer_column(table, name, report)
        if values.dtype == object:
            values = as_column(text or None for text in values)
    elif column.dtype == object:
        values = _from_objects(table, name, has_text_dates, report)
    else:
        return pandas.Series(column).reset_index(drop=True)
    typed = pandas.Series(values).reset_index(drop=True).infer_objects()
    if typed.dtype.kind == "M" and (zone := time_zone(table, name)):
        return typed.dt.tz_localize("UTC").dt.tz_convert(zone)
    return typed


def _from_objects(
    table: Table, name: str, has_text_dates: bool, report: Report
) -> Values:
    pandas = import_optional("pandas", "read_database")
    cells = np.asarray(table.columns[name])
    is_null = pandas.isna(cells)
    given = cells[~is_null]
    kind = pandas.api.types.infer_dtype(given)
    if kind == "decimal" and all(x.is_finite() and x == int(x) for x in given):
        cells, kind = cells.copy(), "integer"
        cells[~is_null] = list(map(int, given))
    if kind in ("integer", "boolean"):
        return (
            pandas.array(cells.tolist()) if is_null.any() else np.array(cells.tolist())
        )
    if kind in ("floating", "mixed-integer-float", "decimal"):
        return np.where(is_null, np.nan, cells).astype(np.float64)
    if kind in ("date", "datetime"):
        return read_dates(table, name)
    if has_text_dates and kind == "string":
        texts = set(given) - {""}
        if texts and all(map(_ISO_DATE.fullmatch, texts)):
            return infer_column(replace(table, from_text=True), name, report)
    if (
        has_text_dates
        and {*map(type, given)} - {int, float} == {str}
        and kind != "string"
    ):
        # SQLite keeps text such as "" in a column of numbers.
        as_text = table.with_columns({name: np.where(is_null, "", cells)})
        return typed_column(
            replace(as_text, from_text=True), name, False, False, report
        )
    if len(given) and isinstance(given[0], uuid.UUID):
        return as_column(cell and str(cell) for cell in cells)
    return cells


def typed_keys(columns: list[Values]) -> "list[pd.Series]":
    """Give a primary key in a text file, and the keys that point to it, one type."""
    pandas = import_optional("pandas", "read_database")
    keys: list[Ids] = []
    gaps = []
    for column in columns:
        codes, cells = factorize(column)
        texts = as_column(str(cell).strip() for cell in cells)
        # NA is a gap, unless it is an id.
        ids = set(keys[0].distinct if keys else texts) - {""}
        gaps.append(np.array([is_gap(x) and x not in ids for x in texts], dtype=bool))
        keys.append(Ids(codes, texts[~gaps[-1]]))
    typed = []
    for key, is_null in zip(unify(keys, from_text=True), gaps, strict=True):
        rows = np.where(is_null, -1, np.cumsum(~is_null) - 1)[key.codes]
        values = pandas.array(key.distinct) if is_null.any() else key.distinct
        taken = pandas.api.extensions.take(values, rows, allow_fill=True)
        typed.append(pandas.Series(taken).infer_objects())
    return typed


def add_reference(
    reference: Reference,
    frames: "dict[str, pd.DataFrame]",
    primary_keys: dict[str, str],
    report: Report,
) -> str:
    """Make one column hold the primary key of the rows referred to, and name it."""
    pandas = import_optional("pandas", "read_database")
    child, parent = frames[reference.table], frames[reference.parent]
    column, key = "+".join(reference.columns), "+".join(reference.parent_columns)
    if reference.parent not in primary_keys:
        primary_keys[reference.parent] = key
        if len(reference.parent_columns) > 1:
            parent[key] = list(parent[reference.parent_columns].itertuples(False, None))
    if reference.parent_columns == [primary_keys[reference.parent]]:
        return column
    ids = parent[primary_keys[reference.parent]]
    known = parent[reference.parent_columns].dropna()
    if known.duplicated().any():
        raise ValueError(
            f"{reference.table}.{column} points to {reference.parent}.{key}, whose "
            f"values repeat. Pass foreign_keys={{'{reference.table}.{column}': None}}."
        )
    values = child[reference.columns]
    index = pandas.MultiIndex.from_frame(known)
    rows = index.get_indexer(pandas.MultiIndex.from_frame(values))
    if n_dangling := ((rows < 0) & values.notna().all(axis=1)).sum():
        report._warn(
            f"{n_dangling:,} dangling value(s) of {reference.table}.{column} are not "
            f"in table {reference.parent!r}. Those rows get no link to it."
        )
    child[column] = ids[known.index].convert_dtypes().array.take(rows, allow_fill=True)
    return column


def column_named(table: Table, name: str, wanted: object, argument: str) -> str:
    """Return the column that a key or time means, in any case."""
    try:
        return str(find_column(list(table.columns), wanted, argument))
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{argument} names {wanted!r}, which is not a column of table {name!r}. "
            f"Use one of {list(table.columns)}."
        ) from error


def likely_arguments(
    frames: "dict[str, pd.DataFrame]", primary_keys: dict[str, str]
) -> dict[str, dict[str, str]]:
    """Suggest keys and times from the columns' names and values."""
    keys, foreign_keys = dict(primary_keys), {}
    times: dict[str, str] = {}
    for name, frame in frames.items():
        for column, values in frame.items():
            if values.dtype.kind == "M":
                times.setdefault(name, column)
            is_id = column == frame.columns[0] or _stem(column) in ("", _stem(name))
            is_plain = values.dtype.kind in "iuO" and not any(map(np.ndim, values[:1]))
            if is_id and is_plain and values.notna().all() and values.is_unique:
                keys.setdefault(name, column)
    for name, frame in frames.items():
        for parent, key in keys.items():
            for column in frame.columns.drop(keys.get(name), errors="ignore"):
                is_named = _stem(column) in {_stem(parent), _stem(key)} - {""}
                if is_named and frame[column].isin(frames[parent][key]).any():
                    foreign_keys[f"{name}.{column}"] = parent
    return {"primary_keys": keys, "foreign_keys": foreign_keys, "times": times}


def _stem(name: str) -> str:
    """Return what `customers` and `customer_id` have in common."""
    stem = "".join(word for word in words(name) if word not in ("id", "key"))
    return re.sub("(ies|es|[esy])$", "", stem)

"""A table's columns as arrays: numbers, dates or categories. Each is converted once."""

from typing import Any

import numpy as np

from .._utils.optional import import_optional
from .clock import SECOND, as_floats, read_times
from .store import Store

_NUMBER_TYPES = "integer", "floating", "mixed-integer-float", "decimal", "boolean"
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?"


def column_kind(store: Store, table: str, column: str) -> str:
    """Return "number", "date", "category", or "other" for lists, blobs and blanks."""
    if ("kind", table, column) not in store.cache:
        store.cache["kind", table, column] = _kind(store.tables[table].columns[column])
    return store.cache["kind", table, column]


def _kind(values: Any) -> str:
    if values.dtype.kind in "biufm":
        return "number"
    if values.dtype.kind == "M":
        return "date"
    pandas = import_optional("pandas", "Database")
    try:
        distinct = pandas.Series(values.dropna().unique().tolist(), dtype=object)
    except (TypeError, NotImplementedError):
        return "other"
    inferred = pandas.api.types.infer_dtype(distinct)
    if inferred in ("empty", "bytes"):
        return "other"
    if values.dtype.name == "category":
        return "category"
    if inferred in _NUMBER_TYPES:
        return "number"
    # SQLite and CSV files keep dates as text.
    is_text_date = inferred == "string" and distinct.str.fullmatch(_ISO_DATE).all()
    return "date" if is_text_date or inferred in ("date", "datetime") else "category"


def numbers(store: Store, table: str, column: str) -> np.ndarray:
    """Return a column of numbers or dates as floats, with NaN for gaps and infinity."""
    if ("numbers", table, column) not in store.cache:
        values = store.tables[table].columns[column]
        if column_kind(store, table, column) == "date":
            found = read_times(values, f"{table}.{column}", store.clock.zone)[0]
        elif isinstance(values, np.ndarray):
            found = values.astype(np.float64)
        elif values.dtype.kind == "m":
            found = as_floats(values.to_numpy("m8[us]")) / SECOND
        else:
            try:
                found = values.to_numpy(np.float64, na_value=np.nan)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"{table}.{column} must hold numbers, as it did in fit: {error}."
                ) from error
        if np.isinf(found).any():
            found = np.where(np.isinf(found), np.nan, found)
        store.cache["numbers", table, column] = found
    return store.cache["numbers", table, column]


def categories(
    store: Store, table: str, column: str
) -> tuple[np.ndarray, dict[str, int], list[str]]:
    """Return each row's code (-1 for a gap), each text's code and each code's text."""
    if ("categories", table, column) not in store.cache:
        codes, distinct = store.tables[table].columns[column].factorize()
        code_of: dict[str, int] = {}
        merged = [code_of.setdefault(str(value), len(code_of)) for value in distinct]
        codes = np.array([*merged, -1], np.int32)[codes]
        store.cache["categories", table, column] = codes, code_of, list(code_of)
    return store.cache["categories", table, column]

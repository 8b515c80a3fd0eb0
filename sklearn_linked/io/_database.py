"""`read_database`: tables and their keys from a file, a server or a folder."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._database import Database
from .._database.periods import period_ends
from .._database.validation import split_column
from .._tables.ids import Ids, factorize, unify
from .._tables.options import Report
from .._tables.parsing import is_date, is_gap, is_number, plain_texts
from .._tables.table import Table, Values, as_column, find_column, words
from .._tables.values import holds, infer_column, read_times, time_zone
from .._utils.optional import pd, sa
from .._utils.sklearn import StrOptions, validate_params
from ._catalogs import Catalog, read_duckdb, read_engine, read_folder
from ._files import File, prefix_errors_with_path
from ._saved import read_saved
from ._write import MANIFEST

Keys = Mapping[str, str | None] | None


@validate_params(
    {
        "primary_keys": [Mapping, None],
        "foreign_keys": [Mapping, None],
        "times": [Mapping, None],
        "tables": [list, tuple, None],
        "schema": [str, None],
        "sep": [str, None],
        "encoding": [str, None],
        "decimal": [StrOptions({".", ","}), None],
        "dayfirst": ["boolean", None],
    }
)
def read_database(
    source: str | os.PathLike | sa.URL | sa.Engine,
    *,
    primary_keys: Keys = None,
    foreign_keys: Keys = None,
    times: Keys = None,
    tables: Sequence[str] | None = None,
    schema: str | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> Database:
    """Read tables and their declared keys. The source is never changed.

    No key or time column is guessed. If tables have no foreign keys, an error suggests
    the likely ones.

    Parameters
    ----------
    source : str, path-like, URL or Engine
        A SQLite or DuckDB file, a SQLAlchemy URL or engine, a folder with a CSV or
        Parquet file for each table, or a database saved by :func:`write_graph`.
    primary_keys, foreign_keys, times : dict, default=None
        As in :class:`~sklearn_linked.Database`. They add to what the source declares,
        or override it. A value of None removes a declared key.
    tables : list of str, default=None
        The tables or views to read. By default all tables.
    schema : str, default=None
        The schema of a server or a DuckDB file, if not the default one.
    sep, encoding, decimal, dayfirst : default=None
        How a folder's CSV files are spelled, as in :func:`read_graph`.

    Returns
    -------
    Database
        A copy of the tables in memory.

    Examples
    --------
    >>> import pathlib, sqlite3, tempfile
    >>> from sklearn_linked.io import read_database
    >>> script = '''
    ...     CREATE TABLE customers (id INTEGER PRIMARY KEY, age INTEGER);
    ...     CREATE TABLE orders (customer INTEGER REFERENCES customers, placed TEXT);
    ...     INSERT INTO customers VALUES (1, 31);
    ...     INSERT INTO orders VALUES (1, '2024-01-31');
    ... '''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "shop.sqlite")
    ...     sqlite3.connect(path).executescript(script).connection.close()
    ...     db = read_database(path, times={"orders": "placed"})
    >>> db.foreign_keys
    {'orders.customer': 'customers'}
    """
    text_options = File(
        Path(), sep, header=True, encoding=encoding, decimal=decimal, dayfirst=dayfirst
    )
    report = Report()
    catalog = _read_source(source, tables, schema, text_options, report)
    if isinstance(catalog, Database):
        return Database(
            catalog.tables,
            primary_keys=_given(catalog.primary_keys, primary_keys),
            foreign_keys=_given(catalog.foreign_keys, foreign_keys),
            times=_given(catalog.times, times),
        )
    if tables is not None:  # a key to a table that was left out is an ordinary column
        read = {name.lower() for name in tables}
        catalog.references = [x for x in catalog.references if x[2].lower() in read]
    for name, columns, *_ in catalog.references:  # DuckDB keeps the case as typed
        columns[:] = [_column(catalog, name, column) for column in columns]
    declared = {k: key[0] for k, key in catalog.primary_keys.items() if len(key) == 1}
    keys = _given(declared, primary_keys)
    keys = {name: _column(catalog, name, key) for name, key in keys.items()}
    times = {k: _column(catalog, k, x) for k, x in _given({}, times).items()}
    parents = {}
    for path, parent in (foreign_keys or {}).items():
        name, column = split_column(path, catalog.tables)
        if parent is not None or "+" not in column:  # a+b names a composite key
            column = _column(catalog, name, column)
        parents[name, column] = parent
    frames = _typed_frames(catalog, keys, parents, times, report)
    found = _declared_parents(catalog, frames, keys, parents, report)
    links = _ordered_links(catalog, parents, found)
    if (foreign_keys is None and not links) or not keys.keys() >= set(links.values()):
        _refuse_missing_keys(frames, keys, links)
    return Database(frames, primary_keys=keys, foreign_keys=links, times=times)


def _given(declared: dict, changes: Keys) -> dict:
    merged = declared | dict(changes or {})
    return {key: value for key, value in merged.items() if value is not None}


def _read_source(
    source: Any, wanted: Any, schema: str | None, text_options: File, report: Report
) -> Catalog | Database:
    if not isinstance(source, str | os.PathLike) or "://" in str(source):
        if isinstance(source, sa.Engine):
            return read_engine(source, wanted, schema)
        if not isinstance(source, str | sa.URL):
            raise TypeError(
                "source must be a path, or a SQLAlchemy URL or engine; got a "
                f"{type(source).__name__}. For DataFrames, use Database(tables)."
            )
        try:
            url = sa.make_url(source)
            if url.get_backend_name() not in ("sqlite", "duckdb"):
                engine = sa.create_engine(url, poolclass=sa.NullPool)
                return read_engine(engine, wanted, schema)
        except sa.exc.ArgumentError as error:
            raise ValueError(
                f"{error}. Pass a URL such as postgresql://user@host/name, or a path."
            ) from None
        source = (url.database or "").removeprefix("file:")
    file = replace(text_options, path=Path(source).expanduser())
    with prefix_errors_with_path(file.path):
        if file.path.is_dir() and source:
            return read_folder(file, wanted, report)
        if file.start.startswith(b"SQLite format 3"):
            address = file.path.resolve().as_uri()
            read_only = {"mode": "ro", "uri": "1"}
            url = sa.URL.create("sqlite", database=address, query=read_only)
            engine = sa.create_engine(url, poolclass=sa.NullPool)
            return read_engine(engine, wanted, None)
        if file.start[8:12] == b"DUCK":
            return read_duckdb(file.path, wanted, schema or "main", report)
        saved = MANIFEST in file.members and read_saved(file.path, mapped=False)
        if not isinstance(saved, Database):
            raise ValueError(
                "This is no SQLite or DuckDB file, and no saved Database. For CSV or "
                "Parquet files, pass their folder; for a graph, use read_graph."
            )
        if wanted is not None:
            raise ValueError("A saved Database is read whole. Leave out tables=.")
        return saved


def _column(catalog: Catalog, name: str, wanted: str) -> str:
    """Return the column that a key or a time means, in any case."""
    if name not in catalog.tables:
        raise ValueError(f"{name!r} is not among the tables {list(catalog.tables)}.")
    try:
        return str(find_column(list(catalog.tables[name].columns), wanted, "column"))
    except ValueError as error:
        raise ValueError(f"Table {name!r}: {error}") from error


def _typed_frames(
    catalog: Catalog, keys: dict, parents: dict, times: dict, report: Report
) -> dict[str, pd.DataFrame]:
    typed: dict[tuple, pd.Series] = {}
    for parent, key in keys.items():
        group = [(parent, key), *(path for path in parents if parents[path] == parent)]
        group = [path for path in group if catalog.tables[path[0]].from_text]
        if group and times.get(parent) != key:
            columns = [catalog.tables[name].columns[column] for name, column in group]
            typed |= dict(zip(group, _typed_keys(columns), strict=True))
    frames = {}
    for name, table in catalog.tables.items():
        for column in [x for x in table.columns if (name, x) not in typed]:
            try:
                is_time = times.get(name) == column
                typed[name, column] = _typed_column(table, column, is_time, report)
            except ValueError as error:
                raise ValueError(f"Table {name!r}: {error}") from error
        frames[name] = pd.DataFrame({x: typed[name, x] for x in table.columns})
    return frames


def _typed_keys(columns: list[Values]) -> list[pd.Series]:
    """Give a primary key in a text file, and the keys that point to it, one type."""
    keys: list[Ids] = []
    for codes, cells in map(factorize, columns):
        texts = plain_texts(cells)
        ids = set(keys[0].distinct if keys else texts) - {""}
        # NA is a gap, unless it is an id.
        is_id = np.array([x in ids or not is_gap(x) for x in texts], bool)
        keys.append(Ids(np.where(is_id, np.cumsum(is_id) - 1, -1)[codes], texts[is_id]))
    typed = []
    for rows, distinct in unify(keys, from_text=True):
        values = pd.array(distinct) if (rows < 0).any() else distinct
        taken = pd.api.extensions.take(values, rows, allow_fill=True)
        typed.append(pd.Series(taken).infer_objects())
    return typed


def _typed_column(table: Table, name: Any, is_time: bool, report: Report) -> pd.Series:
    """Return a column with a proper type in place of text or Python objects."""
    values: Any = table.columns[name]
    given = pd.Series(values).reset_index(drop=True)
    if values.dtype.kind == "M":
        return given
    if period_ends(given) is not given:  # `Database` dates these at their ends
        return given.mask(given.isin([""]))
    kind = pd.api.types.infer_dtype(values) if values.dtype == object else None
    # SQLite keeps dates as text, and text such as "" in a column of numbers.
    has_strays = kind in ("mixed", "mixed-integer") and holds(values, is_number)
    if is_time or kind in ("date", "datetime"):
        values = read_times(table, name, report)
    elif table.from_text or has_strays or (kind == "string" and holds(values, is_date)):
        values = infer_column(replace(table, from_text=True), name, report)
        if values.dtype == object:
            values = as_column(None if x == "" else x for x in values)
    elif kind == "decimal" and all(x is None or float(x) % 1 == 0 for x in values):
        values = pd.array([x if x is None else int(x) for x in values])
    elif kind in ("integer", "boolean") and pd.isna(values).any():
        values = pd.array(values.tolist())
    elif kind in ("floating", "mixed-integer-float", "decimal"):
        values = np.array(values, dtype=np.float64)
    elif kind == "mixed":
        values = as_column(str(x) if isinstance(x, uuid.UUID) else x for x in values)
    typed = pd.Series(values).reset_index(drop=True).infer_objects()
    if typed.dtype.kind == "M" and (zone := time_zone(table, name)):
        return typed.dt.tz_localize("UTC").dt.tz_convert(zone)
    return typed


def _declared_parents(
    catalog: Catalog, frames: dict, keys: dict, given: dict, report: Report
) -> dict[tuple[str, str], str | None]:
    """Make each declared foreign key one column of ids, and return its table."""
    parents: dict[tuple[str, str], str | None] = {}
    names = {name.lower(): name for name in frames} | {name: name for name in frames}
    for name, columns, declared, others in catalog.references:
        parent = names.get(declared, names.get(declared.lower()))
        column = "+".join(columns)
        if (name, column) in given or parents.get((name, column), "") == parent:
            continue
        path = f"{name}.{column}"
        if parent is None:
            report._warn(f"{path} points to the missing table {declared!r}.")
            continue
        others = others or catalog.primary_keys.get(parent, [])
        others = [_column(catalog, parent, other) for other in others]
        is_second = parents.setdefault((name, column), parent) != parent
        if is_second or len(others) != len(columns):
            raise ValueError(
                f"{path} points to two tables, or does not fit the primary key of "
                f"{parent!r}. Declare it anew in primary_keys and foreign_keys."
            )
        key = keys.setdefault(parent, "+".join(others))
        if key not in frames[parent]:
            frames[parent][key] = list(frames[parent][others].itertuples(False, None))
        if others != [key]:
            known = frames[parent].dropna(subset=others)
            rows = _find_rows(frames[name][columns], known[others], path, report)
            ids = known[key].convert_dtypes().array
            frames[name][column] = ids.take(rows, allow_fill=True)
    return parents


def _ordered_links(catalog: Catalog, given: dict, declared: dict) -> dict[str, str]:
    """Merge the foreign keys, of which a table's first is the source of its links."""
    parts = {(name, "+".join(own)): own for name, own, *_ in catalog.references}
    unordered = {name for name, _ in declared}  # catalogs list keys in any order

    def place(key: tuple[str, str]) -> tuple[str, list[int]]:
        name, column = key
        own = parts.get(key, [column]) if name in unordered else []
        columns = list(catalog.tables[name].columns)
        return name, [columns.index(_column(catalog, name, x)) for x in own]

    parents = _given(given, declared)
    return {".".join(key): parents[key] for key in sorted(parents, key=place)}


def _find_rows(
    values: pd.DataFrame, known: pd.DataFrame, path: str, report: Report
) -> Any:
    """Return the row of `known` that equals each row of `values`, or -1."""
    if known.duplicated().any():
        raise ValueError(
            f"{path} points to {list(known)}, whose values repeat. Pass "
            f"foreign_keys={{{path!r}: None}}."
        )
    for own, other in zip(values, known, strict=True):
        # SQLite lets a number point to its text, and the reverse.
        if (values[own].dtype.kind == "O") != (known[other].dtype.kind == "O"):
            values = values.convert_dtypes().astype({own: "string"})
            known = known.convert_dtypes().astype({other: "string"})
    as_index = pd.MultiIndex.from_frame
    rows = as_index(known).get_indexer(as_index(values))
    if n_dangling := ((rows < 0) & values.notna().all(axis=1)).sum():
        report._warn(f"{n_dangling:,} dangling value(s) of {path} get no link.")
    return rows


def _refuse_missing_keys(frames: dict, given_keys: dict, links: dict) -> None:
    """Refuse tables that seem linked, suggesting keys from names and values."""
    is_hashable = pd.api.types.is_hashable
    keys, foreign_keys = dict(given_keys), {}
    times: dict[str, str] = {}
    for name, frame in frames.items():
        for column, values in frame.items():
            if values.dtype.kind == "M":
                times.setdefault(name, column)
            is_id = column == frame.columns[0] or _stem(column) in ("", _stem(name))
            is_plain = values.dtype.kind in "iuO" and all(map(is_hashable, values[:1]))
            if is_id and is_plain and values.notna().all() and values.is_unique:
                keys.setdefault(name, column)
    for name, frame in frames.items():
        for parent, key in keys.items():
            for column in frame.columns.drop(keys.get(name), errors="ignore"):
                is_named = _stem(column) in {_stem(parent), _stem(key)} - {""}
                if is_named and frame[column].isin(frames[parent][key]).any():
                    foreign_keys[f"{name}.{column}"] = parent
    advice = f"Likely ones are primary_keys={keys}, {foreign_keys=}, {times=}."
    for path, parent in links.items():
        if parent not in given_keys:
            raise ValueError(
                f"The foreign key {path} points to {parent!r}, which is not a table "
                f"with a primary key. Name it in primary_keys. {advice}"
            )
    if foreign_keys or (len(frames) > 1 and not given_keys):
        raise ValueError(
            "The source declares no foreign keys, and keys are never guessed. Pass "
            f"primary_keys and foreign_keys, or foreign_keys={{}} for none. {advice}"
        )


def _stem(name: str) -> str:
    """Return what `customers` and `customer_id` have in common."""
    stem = "".join(word for word in words(name) if word not in ("id", "key"))
    return re.sub("(ies|es|[esy])$", "", stem)

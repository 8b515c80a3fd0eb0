"""`read_database`: tables and their keys from a file, a server or a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._database import Database
from .._database.validation import split_column
from .._tables.options import Report
from .._tables.roles import is_row_number
from .._utils.optional import import_optional
from .._utils.sklearn import StrOptions, validate_params
from ._catalogs import Catalog, chosen_tables, read_duckdb, read_engine, read_sqlite
from ._database_tables import (
    add_reference,
    column_named,
    likely_arguments,
    typed_column,
    typed_keys,
)
from ._files import File, prefix_errors_with_path
from ._saved import read_saved
from ._table_files import read_table
from ._write import DATABASE_ARGUMENTS, MANIFEST

if TYPE_CHECKING:
    import pandas as pd
    import sqlalchemy as sa

_TABLE_FILE = re.compile(r"(?i)([^._].*?)\.(csv|tsv|parquet|pq)(\.(gz|bz2|xz|zip))?")
_DATASET_PART = re.compile(r"part[-._]|data_\d|_SUCCESS|_delta_log|\w+=")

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
    spelling = File(Path(), sep, True, encoding, decimal, dayfirst)
    report = Report()
    catalog = _read_source(source, tables, schema, spelling, report)
    if isinstance(catalog, Database):
        return _with_keys(catalog, primary_keys, foreign_keys, times)
    declared = {k: key[0] for k, key in catalog.primary_keys.items() if len(key) == 1}
    keys = _columns_by_table(
        catalog, declared | dict(primary_keys or {}), "primary_keys"
    )
    time_columns = _columns_by_table(catalog, dict(times or {}), "times")
    given = {}
    for path, parent in (foreign_keys or {}).items():
        name, column = split_column(path, catalog.tables)
        if parent is not None or "+" not in column:
            column = column_named(catalog.tables[name], name, column, "foreign_keys")
        given[name, column] = parent

    frames = _typed_frames(catalog, keys, given, time_columns, report)
    parents = _declared_parents(catalog, frames, keys, given, tables is None, report)
    parents |= given
    links = {".".join(column): parent for column, parent in parents.items() if parent}
    is_unlinked = foreign_keys is None and not links
    if is_unlinked or not keys.keys() >= set(links.values()):
        _refuse_missing_keys(frames, keys, links)
    return Database(frames, primary_keys=keys, foreign_keys=links, times=time_columns)


def _read_source(
    source: Any,
    wanted: Sequence[str] | None,
    schema: str | None,
    spelling: File,
    report: Report,
) -> Catalog | Database:
    if not isinstance(source, str | os.PathLike) or "://" in str(source):
        sqlalchemy = import_optional("sqlalchemy", "Reading a database")
        if isinstance(source, sqlalchemy.Engine):
            return read_engine(source, wanted, schema)
        if not isinstance(source, str | sqlalchemy.URL):
            raise TypeError(
                "source must be a path, or a SQLAlchemy URL or engine; got a "
                f"{type(source).__name__}. For DataFrames, use Database(tables)."
            )
        try:
            url = sqlalchemy.make_url(source)
            if url.get_backend_name() not in ("sqlite", "duckdb"):
                engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
                return read_engine(engine, wanted, schema)
        except sqlalchemy.exc.ArgumentError as error:
            raise ValueError(
                f"{error}. Pass a URL such as postgresql://user@host/name, or a path."
            ) from None
        source = (url.database or "").removeprefix("file:")
    path = Path(source).expanduser()
    with prefix_errors_with_path(path):
        if path.is_dir() and source:
            return _read_folder(path, wanted, spelling, report)
        with path.open("rb") as stream:
            start = stream.read(16)
        if start.startswith(b"SQLite format 3"):
            return read_sqlite(path, wanted)
        if start[8:12] == b"DUCK":
            return read_duckdb(path, wanted, schema or "main")
        saved = (
            read_saved(path, mapped=False) if MANIFEST in File(path).members else None
        )
        if not isinstance(saved, Database):
            raise ValueError(
                "This is no SQLite or DuckDB file, and no saved Database. For CSV or "
                "Parquet files, pass their folder; for a graph, use read_graph."
            )
        if wanted is not None:
            raise ValueError("A saved Database is read whole. Leave out tables=.")
        return saved


def _with_keys(saved: Database, *changes: Keys) -> Database:
    arguments = {}
    for name, change in zip(DATABASE_ARGUMENTS[1:], changes, strict=True):
        merged = getattr(saved, name) | dict(change or {})
        arguments[name] = {k: value for k, value in merged.items() if value is not None}
    return Database(saved.tables, **arguments) if any(changes) else saved


def _read_folder(
    folder: Path, wanted: Sequence[str] | None, spelling: File, report: Report
) -> Catalog:
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        match = _TABLE_FILE.fullmatch(path.name)
        parts = os.listdir(path) if path.is_dir() and path.name[0] != "." else []
        if match or any(map(_DATASET_PART.match, parts)):
            name = match[1] if match else path.name
            if paths.setdefault(name, path) != path:
                raise ValueError(
                    f"{paths[name].name} and {path.name} both hold the table {name!r}. "
                    "Remove one."
                )
    catalog = Catalog()
    for name in chosen_tables(list(paths), wanted):
        file = replace(spelling, path=paths[name])
        with prefix_errors_with_path(file.path):
            if file.suffix == ".csv" and not re.search(
                rb"[,;|\t]", file.content[:4096]
            ):
                file = replace(file, sep=file.sep or ",")  # one column, with spaces
            table = read_table(file, lambda first, rest: True, report).table
        columns = table.index | table.columns
        # pandas saves its row numbers under no name.
        kept = {
            k: v for k, v in columns.items() if k == "index" or not is_row_number(k)
        }
        catalog.tables[name] = table.with_columns({str(k): v for k, v in kept.items()})
    return catalog


def _columns_by_table(catalog: Catalog, wanted: dict, argument: str) -> dict[str, str]:
    if unknown := [name for name in wanted if name not in catalog.tables]:
        raise ValueError(
            f"{argument} names the table {unknown[0]!r}, but the tables are "
            f"{list(catalog.tables)}."
        )
    return {
        name: column_named(catalog.tables[name], name, column, argument)
        for name, column in wanted.items()
        if column is not None
    }


def _typed_frames(
    catalog: Catalog,
    primary_keys: dict[str, str],
    parents: dict[tuple[str, str], str | None],
    times: dict[str, str],
    report: Report,
) -> dict[str, pd.DataFrame]:
    pandas = import_optional("pandas", "read_database")
    keys: dict[tuple[str, str], pd.Series] = {}
    for parent, key in primary_keys.items():
        group = [(parent, key), *(path for path in parents if parents[path] == parent)]
        group = [path for path in group if catalog.tables[path[0]].from_text]
        if group and times.get(parent) != key:
            columns = [catalog.tables[name].columns[column] for name, column in group]
            keys |= dict(zip(group, typed_keys(columns), strict=True))
    frames = {}
    for name, table in catalog.tables.items():
        typed = {}
        for column in map(str, table.columns):
            how = times.get(name) == column, catalog.has_text_dates, report
            try:
                typed[column] = keys.get((name, column))
                if typed[column] is None:
                    typed[column] = typed_column(table, column, *how)
            except ValueError as error:
                raise ValueError(f"Table {name!r}: {error}") from error
        frame = pandas.DataFrame(typed)
        frames[name] = frame.dropna(how="all") if table.from_text else frame
    return frames


def _declared_parents(
    catalog: Catalog,
    frames: dict[str, pd.DataFrame],
    primary_keys: dict[str, str],
    overridden: Mapping[tuple[str, str], object],
    has_all_tables: bool,
    report: Report,
) -> dict[tuple[str, str], str | None]:
    """Return the table that each declared foreign key points to."""
    parents: dict[tuple[str, str], str | None] = {}
    names = {name.lower(): name for name in frames} | {name: name for name in frames}
    for reference in catalog.references:
        name, column = reference.table, "+".join(reference.columns)
        parent = names.get(reference.parent, names.get(reference.parent.lower()))
        if (name, column) in overridden or parents.get((name, column), "") == parent:
            continue
        if (name, column) in parents and parent is not None:
            raise ValueError(
                f"{name}.{column} points to both {parents[name, column]!r} and "
                f"{parent!r}. Choose one in foreign_keys."
            )
        if parent is None:
            if has_all_tables:
                report._warn(
                    f"{name}.{column} points to {reference.parent!r}, which is not "
                    "among the tables, so it is an ordinary column."
                )
            continue
        columns = [
            column_named(catalog.tables[parent], parent, wanted, f"{name}.{column}")
            for wanted in reference.parent_columns
            or catalog.primary_keys.get(parent, [])
        ]
        if len(columns) != len(reference.columns):
            raise ValueError(
                f"{name}.{column} does not fit the primary key of {parent!r}. Declare "
                "it anew in primary_keys and foreign_keys."
            )
        reference = reference._replace(parent=parent, parent_columns=columns)
        parents[name, add_reference(reference, frames, primary_keys, report)] = parent
    return parents


def _refuse_missing_keys(
    frames: dict[str, pd.DataFrame], keys: dict[str, str], links: dict[str, str]
) -> None:
    likely = likely_arguments(frames, keys)
    advice = ", ".join(f"{name}={value}" for name, value in likely.items() if value)
    advice = advice and f" Likely ones are {advice}."
    for path, parent in links.items():
        if parent not in keys:
            raise ValueError(
                f"The foreign key {path} points to {parent!r}, which is not a table "
                f"with a primary key. Name it in primary_keys.{advice}"
            )
    if likely["foreign_keys"] or (len(frames) > 1 and not keys):
        raise ValueError(
            "The source declares no foreign keys, and keys are never guessed. Pass "
            f"primary_keys and foreign_keys, or foreign_keys={{}} for none.{advice}"
        )

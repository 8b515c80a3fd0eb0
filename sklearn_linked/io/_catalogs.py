"""The tables and declared keys of SQL databases and folders, which are only read."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._tables.options import Report
from .._tables.parsing import is_number
from .._tables.roles import is_row_number
from .._tables.table import Table, named_columns
from .._tables.values import holds
from .._utils.optional import import_optional, pa, pd, sa
from ._files import File, prefix_errors_with_path
from ._table_files import read_table

_TABLE_FILE = re.compile(r"(?i)(.+?)\.(csv|tsv|parquet|pq)(\.(gz|bz2|xz|zip))?")
_MAYBE_TABLE = re.compile(
    r"(?i)(.+?)\.([ct]sv|parquet|pq|xls[xm]?|feather|arrow|txt|dat|tab|jsonl?|ndjson)"
    r"(\.(gz|bz2|xz|zip))?"
)
_NOTES = re.compile(
    r"(?i)(readme.*|licen[cs]e(\W.*)?|copying|notice|changelog|citation|requirements"
    r"|.*metadata|datapackage)\.(txt|json)"
)
_DATASET_PART = re.compile(r"part[-._]|data_\d|_SUCCESS|_delta_log|\w+=")

Wanted = Sequence[str] | None


@dataclass
class Catalog:
    """A source's tables and keys. A reference is (table, columns, parent, columns)."""

    tables: dict[str, Table] = field(default_factory=dict)
    primary_keys: dict[str, list[str]] = field(default_factory=dict)
    references: list[tuple] = field(default_factory=list)


def _chosen(names: list[str], wanted: Wanted) -> list[str]:
    if not names:
        raise ValueError("Found no tables here.")
    if missing := [name for name in wanted or () if name not in names]:
        raise ValueError(f"tables names {missing}, but the tables are {names}.")
    return list(wanted or names)


def _table_paths(folder: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return a folder's tables by name, and the files and folders that may be."""
    paths: dict[str, Path] = {}
    doubtful = {}
    for path in sorted(folder.glob("[!._~]*")):
        match = _TABLE_FILE.fullmatch(path.name)
        parts = os.listdir(path) if path.is_dir() else []
        name = match[1] if match else path.name
        is_table = match or any(map(_DATASET_PART.match, parts))
        if is_table and paths.setdefault(name, path) != path:
            raise ValueError(f"Two files hold the table {name!r}. Remove {path.name}.")
        files = (x.name for x in (path, *path.rglob("[!._~]*")))
        if any(_MAYBE_TABLE.fullmatch(x) and not _NOTES.fullmatch(x) for x in files):
            named = _MAYBE_TABLE.fullmatch(path.name)
            doubtful[named[1] if named else path.stem] = path
    return paths, {name: doubtful[name] for name in doubtful if name not in paths}


def read_folder(folder: File, wanted: Wanted, report: Report) -> Catalog:
    """Read a table from each CSV file, Parquet file and folder of Parquet files."""
    paths, doubtful = _table_paths(folder.path)
    if doubtful and not wanted:
        report._warn(
            f"Left out {list(doubtful)}. To read them, list all tables in tables=, but "
            "first save JSON, or a folder of anything but Parquet, as one CSV file."
        )
    catalog, paths = Catalog(), doubtful | paths if wanted else paths
    for name in _chosen(list(paths), wanted):
        file = replace(folder, path=paths[name])
        with prefix_errors_with_path(file.path):
            if "json" in file.suffix:
                raise ValueError("JSON is not read. Save it as one CSV file.")
            is_csv = file.suffix == ".csv" and file.path.is_file()
            start = file.content[:4096] if is_csv else b","
            if not re.search(rb"[,;|\t]", start):
                file = replace(file, sep=file.sep or ",")  # one column, with spaces
            table = read_table(file, report)[0]
        # pandas saves its index under no name. Unless that is text, it counts rows.
        kept: dict = {
            str(key): column
            for key, column in (table.index | table.columns).items()
            if re.fullmatch(r"index|level_[1-9]", str(key))
            or not (is_row_number(key) and holds(column, is_number))
        }
        catalog.tables[name] = table.with_columns(kept)
    return catalog


def read_engine(engine: "sa.Engine", wanted: Wanted, schema: str | None) -> Catalog:
    """Read all tables in one transaction, so that they fit each other."""
    catalog, name = Catalog(), None
    try:
        with engine.connect() as connection:
            if engine.dialect.name == "postgresql":
                connection.execution_options(
                    isolation_level="REPEATABLE READ", postgresql_readonly=True
                )
            elif engine.dialect.name == "sqlite":  # its driver starts no transaction
                connection.exec_driver_sql("SAVEPOINT reading")
            inspector = sa.inspect(connection)
            views = inspector.get_view_names(schema) if wanted else []
            for name in _chosen(inspector.get_table_names(schema) + views, wanted):
                quoted = sa.quoted_name(name, quote=True)
                table = sa.table(quoted, schema=schema)
                result = connection.execute(sa.select("*").select_from(table))
                rows, names = map(tuple, result), list(result.keys())
                # As objects, integers stay exact beside NULL.
                frame = pd.DataFrame(rows, columns=names, dtype=object)
                catalog.tables[name] = named_columns(frame, f"table {name!r}")  # type: ignore[assignment]
                primary = inspector.get_pk_constraint(name, schema)
                catalog.primary_keys[name] = primary["constrained_columns"]
                for key in inspector.get_foreign_keys(name, schema):
                    parent = key["referred_table"]
                    if key["referred_schema"] not in (None, schema):
                        parent = f"{key['referred_schema']}.{parent}"
                    own, others = key["constrained_columns"], key["referred_columns"]
                    catalog.references.append((name, own, parent, others))
    except sa.exc.SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        what = "database" if name is None else f"table {name!r}"
        raise ValueError(f"The {what} cannot be read: {cause}") from error
    return catalog


def read_duckdb(path: Path, wanted: Wanted, schema: str, report: Report) -> Catalog:
    """Read a DuckDB file."""
    duckdb = import_optional("duckdb", "Reading a DuckDB file")
    import_optional("pandas", "Reading a DuckDB file")
    catalog = Catalog()
    try:
        with duckdb.connect(str(path), read_only=True) as connection:
            listed = connection.execute(
                "SELECT table_name FROM information_schema.tables WHERE "
                "table_schema = ? AND (? OR table_type != 'VIEW') ORDER BY 1",
                [schema, bool(wanted)],
            )
            for name in _chosen([name for (name,) in listed.fetchall()], wanted):
                rows = connection.sql(f"FROM {_quoted(schema)}.{_quoted(name)}")
                catalog.tables[name] = _duckdb_table(rows, name, report)
            keys = connection.execute(
                "SELECT constraint_type, table_name, constraint_column_names, "
                "referenced_table, referenced_column_names FROM duckdb_constraints() "
                "WHERE schema_name = ? AND list_contains(?, table_name)",
                [schema, list(catalog.tables)],
            ).fetchall()
    except duckdb.Error as error:
        raise ValueError(
            f"The database cannot be read ({error}). If it is open elsewhere, close it."
        ) from error
    catalog.primary_keys = {key[1]: key[2] for key in keys if key[0] == "PRIMARY KEY"}
    catalog.references = [key[1:] for key in keys if key[0] == "FOREIGN KEY"]
    return catalog


def _duckdb_table(rows: Any, name: str, report: Report) -> Table:
    """Fetch rows, without the intervals and infinite dates that pandas lacks."""
    cells, durations = [], []
    for column, kind in zip(rows.columns, rows.types, strict=True):
        cell = _quoted(column)
        if kind.id == "interval":
            cell = f"epoch_us({cell})"
            durations.append(column)
        is_date = kind.id.startswith(("date", "timestamp"))
        if is_date and (n_rows := len(rows.filter(f"isinf({cell})"))):
            report._warn(f"{n_rows:,} infinite date(s) of {name}.{column} became NaT.")
            cell = f"if(isinf({cell}), NULL, {cell})"
        cells.append(f"{cell} AS {_quoted(column)}")
    table = pa.table(rows.select(", ".join(cells)))
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns |= {column: table[column].cast("duration[us]") for column in durations}
    return named_columns(pa.table(columns), "table")  # type: ignore[return-value]


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))

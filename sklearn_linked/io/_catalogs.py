"""The tables and declared keys of SQL databases, which are only ever read."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._tables.table import Table, row_of
from .._utils.optional import import_optional
from ._table_files import from_arrow

if TYPE_CHECKING:
    import sqlalchemy as sa


class Reference(NamedTuple):
    """A declared foreign key, which may have several columns."""

    table: str
    columns: list[str]
    parent: str
    parent_columns: list[str]


@dataclass
class Catalog:
    """What a source holds. SQLite has no type for dates, so it `has_text_dates`."""

    tables: dict[str, Table] = field(default_factory=dict)
    primary_keys: dict[str, list[str]] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    has_text_dates: bool = False


def chosen_tables(names: list[str], wanted: Sequence[str] | None) -> list[str]:
    """Return the tables that the user asked for, by default all."""
    if not names:
        raise ValueError("Found no tables here.")
    if missing := [name for name in wanted or () if name not in names]:
        raise ValueError(f"tables names {missing}, but the tables are {names}.")
    return list(wanted or names)


def read_sqlite(path: Path, wanted: Sequence[str] | None) -> Catalog:
    """Read a SQLite file."""
    sqlalchemy = import_optional("sqlalchemy", "Reading a SQLite file")
    address = f"{path.resolve().as_uri()}?mode=ro"
    engine = sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(address, uri=True),
        poolclass=sqlalchemy.NullPool,
    )
    return read_engine(engine, wanted, None)


def read_engine(
    engine: "sa.Engine", wanted: Sequence[str] | None, schema: str | None
) -> Catalog:
    """Read all tables in one transaction, so that they fit each other."""
    sqlalchemy = import_optional("sqlalchemy", "Reading a database")
    dialect = engine.dialect.name
    try:
        with engine.connect() as connection:
            if dialect == "postgresql":
                connection.execution_options(
                    isolation_level="REPEATABLE READ", postgresql_readonly=True
                )
            elif dialect == "sqlite":  # its driver starts no transaction for a query
                connection.exec_driver_sql("SAVEPOINT reading")
            inspector = sqlalchemy.inspect(connection)
            names = inspector.get_table_names(schema)
            views = inspector.get_view_names(schema) if wanted else []
            catalog = Catalog(has_text_dates=dialect == "sqlite")
            for name in chosen_tables(names + views, wanted):
                catalog.tables[name] = _select_all(connection, name, schema)
                key = inspector.get_pk_constraint(name, schema)
                catalog.primary_keys[name] = key["constrained_columns"]
                for key in inspector.get_foreign_keys(name, schema):
                    parent = key["referred_table"]
                    if key["referred_schema"] not in (None, schema):
                        parent = f"{key['referred_schema']}.{parent}"
                    columns = key["constrained_columns"], key["referred_columns"]
                    reference = Reference(name, columns[0], parent, columns[1])
                    catalog.references.append(reference)
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        raise ValueError(f"The database cannot be read: {cause}") from error
    return catalog


def _select_all(connection: "sa.Connection", name: str, schema: str | None) -> Table:
    sqlalchemy = import_optional("sqlalchemy", "Reading a database")
    table = sqlalchemy.table(sqlalchemy.quoted_name(name, True), schema=schema)
    result = connection.execute(sqlalchemy.select("*").select_from(table))
    names = list(result.keys())
    # Batches keep few of the driver's row objects alive.
    batches = [
        [np.fromiter(cells, object) for cells in zip(*rows, strict=True)]
        for rows in result.partitions(100_000)
    ] or [[np.empty(0, object)] * len(names)]
    columns = map(np.concatenate, zip(*batches, strict=True))
    return Table(dict(zip(names, columns, strict=True)), row_of(f"table {name!r}"))


def read_duckdb(path: Path, wanted: Sequence[str] | None, schema: str) -> Catalog:
    """Read a DuckDB file."""
    duckdb = import_optional("duckdb", "Reading a DuckDB file")
    pyarrow = import_optional("pyarrow", "Reading a DuckDB file")
    try:
        with duckdb.connect(str(path), read_only=True) as connection:
            listed = connection.execute(
                "SELECT table_name, table_type FROM information_schema.tables "
                "WHERE table_schema = ? ORDER BY table_name",
                [schema],
            ).fetchall()
            names = [name for name, kind in listed if wanted or kind != "VIEW"]
            catalog = Catalog()
            for name in chosen_tables(names, wanted):
                parts = ('"{}"'.format(x.replace('"', '""')) for x in (schema, name))
                rows = connection.sql("SELECT * FROM " + ".".join(parts))
                catalog.tables[name] = from_arrow(pyarrow.table(rows))
            constraints = connection.execute(
                "SELECT constraint_type, table_name, constraint_column_names, "
                "referenced_table, referenced_column_names FROM duckdb_constraints() "
                "WHERE schema_name = ? AND list_contains(?, table_name)",
                [schema, list(catalog.tables)],
            ).fetchall()
    except duckdb.Error as error:
        raise ValueError(
            f"The database cannot be read ({error}). If it is open elsewhere, close it."
        ) from error
    for kind, *key in constraints:
        if kind == "PRIMARY KEY":
            catalog.primary_keys[key[0]] = key[1]
        elif kind == "FOREIGN KEY":
            catalog.references.append(Reference(*key))
    return catalog

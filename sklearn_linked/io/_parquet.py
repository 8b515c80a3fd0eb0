"""Tables in Parquet and Feather files, and in folders of Parquet files."""

from pathlib import Path

from .._graph.nodes import PLAIN_INTEGER
from .._tables.table import Table, named_columns
from .._utils.optional import LazyModule, import_optional, pa
from ._files import File, damaged

pq = LazyModule("pyarrow.parquet", "Reading Parquet")
ds = LazyModule("pyarrow.dataset", "Reading Parquet")
# Such folders keep deleted rows in their Parquet files.
_LOGGED_FORMATS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: File) -> Table:
    """Read a Parquet or Feather file, or a folder of Parquet files."""
    import_optional("pandas", "Reading Parquet")
    for marker, name in _LOGGED_FORMATS.items():
        if (file.path / marker).is_dir():
            raise ValueError(
                f"This folder is a {name} table, whose log says which rows count. Load "
                f"it with a library for {name}, and pass on the DataFrame."
            )
    try:
        if file.path.is_dir():
            table = _read_parquet_folder(file.path)
        elif file.content.startswith(b"PAR1"):
            table = pq.read_table(pa.BufferReader(file.content))
        else:
            table = pa.ipc.open_file(file.content).read_all()
    except (pa.ArrowException, OSError) as error:
        if not file.path.is_dir():
            raise damaged(error) from error
        raise ValueError(
            f"A folder must hold Parquet files of one table ({error}). Name one file."
        ) from error
    if not table.num_columns:
        raise ValueError("There is no table here: it is empty.")
    return named_columns(table, "table")  # type: ignore[return-value]


def _read_parquet_folder(path: Path) -> "pa.Table":
    """Read the union of the files' columns, and those in names such as year=2024."""
    schemas = [part.physical_schema for part in ds.dataset(path).get_fragments()]
    # Left to itself, Arrow would read id=007 as 7.
    keys: dict[str, pa.DataType] = {}
    for folder in sorted(path.rglob("*=*/")):
        key, _, value = folder.name.partition("=")
        keys.setdefault(key, pa.int64())
        if not PLAIN_INTEGER.fullmatch(value) and value != _HIVE_NULL:
            keys[key] = pa.string()
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    # polars keeps the keys in the files too.
    in_names = pa.schema({k: v for k, v in keys.items() if k not in stored.names})
    schema = pa.unify_schemas([stored, in_names])
    partitioning = ds.partitioning(in_names, flavor="hive")
    return ds.dataset(path, schema, partitioning=partitioning).to_table()

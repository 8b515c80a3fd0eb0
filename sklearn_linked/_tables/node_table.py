"""A node table, split into ids, attributes and the columns that models never see."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.attributes import Attributes, is_frame, to_pandas
from .._graph.nodes import as_names
from .._utils.optional import pd
from .._utils.sparse import with_empty_rows
from .ids import Ids, factorize, read_ids
from .options import Column, Options, Report, abbreviated
from .parsing import is_number
from .roles import id_column, is_label_or_id, is_row_number, may_be_attribute
from .table import (
    UNNAMED_INDEX,
    Table,
    TableLike,
    Values,
    as_column,
    find_column,
    find_columns,
    is_exact_in_float,
    named_columns,
    row_of,
)
from .values import infer_column


class NodeList(NamedTuple):
    """The nodes that a user listed, and what is known about each."""

    table: Table
    id_name: Column
    ids: Ids
    attributes: Attributes
    node_data: dict[str, np.ndarray]


def node_table(nodes: TableLike, node_id: Column) -> Table:
    """Return the columns of a DataFrame, with its index if that holds the ids."""
    nodes = to_pandas(nodes)
    is_matrix = getattr(nodes, "ndim", 1) == 2 and not is_frame(nodes)
    is_listed = isinstance(nodes, Table) or np.iterable(nodes)
    if is_matrix or isinstance(nodes, str | bytes) or not is_listed:
        raise ValueError(
            "nodes must be a DataFrame or a list of names; got "
            f"{'a matrix' if is_matrix else repr(nodes)}. For files, use io.read_graph;"
            " for attributes by position, Graph or Graph.from_biadjacency."
        )
    if isinstance(nodes, Iterator):
        nodes = list(nodes)
    table = named_columns(nodes, "nodes")
    if table is None:
        names = nodes if is_frame(nodes) else as_column(nodes)  # type: ignore[arg-type]
        return Table({"id": names}, row_of("nodes"))
    index, columns = dict(table.index), dict(table.columns)
    if isinstance(nodes, list | np.ndarray):  # itertuples and to_records add the index
        for name in filter(is_row_number, list(columns)[:1]):
            index[UNNAMED_INDEX] = as_names(columns.pop(name))
    unnamed = index.pop(UNNAMED_INDEX, None)
    is_wanted = node_id is None and id_column(list(columns)) is None
    if unnamed is not None and is_wanted and unnamed.dtype.kind not in "iu":
        index["id"] = unnamed
    return table.with_columns(index | columns)


def list_nodes(tables: list[Table | None], options: Options) -> list[NodeList | None]:
    """Split each node set's table; a named column need be in only one of them."""
    names = [name for table in tables if table is not None for name in table.columns]
    attributes = find_columns(names, options.attributes, "attributes")
    labels = find_columns(names, options.labels, "labels")
    node_id = options.node_id
    id_names = node_id if isinstance(node_id, tuple) else (node_id,) * len(tables)
    listed: list[NodeList | None] = []
    for table, wanted in zip(tables, id_names, strict=True):
        if table is None:
            listed.append(None)
            continue
        id_name = find_ids(table, wanted, options.report)
        others = [name for name in table.columns if name != id_name]
        if others and not table.has_header and attributes is None and labels is None:
            raise ValueError(
                "The node table has no header, so labels cannot be told from attributes"
                ". Give column positions as labels= or attributes= (labels=[] for none)"
                ". If a file's first row is a header, pass node_header=True."
            )
        options.report.columns.setdefault("node_id", id_name)
        split = split_columns(table, others, attributes, labels, options)
        listed.append(NodeList(table, id_name, read_ids(table, id_name), *split))
    kept = [options.report.columns.get(role, []) for role in ("attributes", "labels")]
    for name in (attributes or []) + (labels or []) if node_id is None else ():
        is_kept = any(name in columns for columns in kept)  # type: ignore[operator]
        if not is_kept and name != id_column(names):
            raise ValueError(
                f"Column {name!r} is in attributes= or labels=, but would be taken for "
                "the node ids. Name the id column with node_id=; if the index holds "
                "the ids, call reset_index() first."
            )
    return listed


def find_ids(table: Table, node_id: Column, report: Report) -> Column:
    """Return a node table's column of ids: as given, as named, or the first."""
    names = list(table.columns)
    if not names:
        raise ValueError("The node table has no columns. It needs one for the ids.")
    if node_id is not None:
        return find_column(names, node_id, "node_id")
    if len(names) == 1 or id_column(names):
        return id_column(names) or names[0]
    # An index that was saved without a name holds the ids, unless it counts rows.
    first, second = list(table.columns.values())[:2]
    counts_rows = (
        is_row_number(names[0])
        and all(str(value).strip().isdigit() for value in first)
        and len(factorize(second).distinct) == len(table)
        and not any("." in str(value) and is_number(str(value)) for value in second)
    )
    name = names[int(counts_rows)]
    report._guesses += (
        f" The node ids were taken from column {name!r}; name another with node_id=."
    )
    return name


def split_columns(
    table: Table,
    names: list,
    attributes: list | None,
    labels: list | None,
    options: Options,
) -> "tuple[pd.DataFrame | None, dict[str, np.ndarray]]":
    """Return a DataFrame of the attributes (or None), and the other columns."""
    if both := [name for name in attributes or () if name in (labels or ())]:
        raise ValueError(f"{both} cannot be both attributes and labels.")
    if attributes is None:
        free = [name for name in names if name not in (labels or ())]
        hidden = [name for name in free if is_label_or_id(name, names)]
        attributes = [name for name in free if name not in hidden]
        if doubtful := list(filter(may_be_attribute, hidden)):
            options.report._warn(
                f"The node column(s) {abbreviated(doubtful)} are named like labels, "
                "so models do not see them. List them in attributes= or in labels=."
            )
    columns = {}
    for name in names:
        column = infer_column(table, name, options.report, is_label_or_id(name, names))
        columns[name] = column.reset_index(drop=True) if is_frame(column) else column
    seen = {name: columns[name] for name in attributes if name in columns}
    unseen = [name for name in names if name not in seen]
    for role, chosen in (("attributes", list(seen)), ("labels", unseen)):
        options.report.columns.setdefault(role, []).extend(chosen)  # type: ignore[union-attr]
    node_data = {str(name): _as_node_data(columns[name]) for name in unseen}
    if not seen:
        return None, node_data
    return pd.DataFrame(seen).infer_objects(), node_data


def _as_node_data(column: Values) -> np.ndarray:
    values = np.array(column)
    is_rounded = column.dtype.kind in "iu" and values.dtype.kind == "f"
    if is_rounded and not is_exact_in_float(values[~np.isnan(values)]):
        return column.to_numpy(dtype=object, na_value=None)  # type: ignore[union-attr]
    if values.dtype != object:
        return values
    if all(isinstance(value, float) for value in values):
        return values.astype(np.float64)
    return as_names(values)


def pad_attributes(
    attributes: "pd.DataFrame | sp.csr_array", n_rows: int, number: float = np.nan
) -> "pd.DataFrame | sp.csr_array":
    """Append rows for nodes without attributes: empty if sparse, else `number`."""
    if attributes is None or attributes.shape[0] == n_rows:
        return attributes
    if sp.issparse(attributes):
        return with_empty_rows(attributes, n_rows - attributes.shape[0])
    padded = attributes.reset_index(drop=True).reindex(range(n_rows))
    for name, column in attributes.items():
        if column.dtype.kind in "iu" and not is_exact_in_float(column.dropna()):
            exact = column.convert_dtypes().reset_index(drop=True)
            fill = None if np.isnan(number) else int(number)
            padded[name] = exact.reindex(range(n_rows), fill_value=fill)
        elif column.dtype.kind in "biuf":
            values = column.to_numpy(dtype=np.float64, na_value=np.nan)
            padded[name] = np.append(values, np.full(n_rows - len(values), number))
        elif column.dtype != "category" and any(isinstance(v, str) for v in column):
            # Text encoders take an empty text, but not NaN.
            padded.loc[len(column) :, name] = ""
    return padded

"""Writing a graph with its results for Gephi, Cytoscape and spreadsheets."""

from __future__ import annotations

import csv
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from .._database.index_order import check_index_order
from .._graph.attributes import is_frame
from .._graph.nodes import as_names, is_missing
from .._utils.optional import import_optional, nx, pd
from .._views import Graph
from ._text import NEEDS_APOSTROPHE
from ._write import atomic_write

_WHOLE = (".graphml", ".gexf", ".xlsx")
_TABLES = (".csv", ".tsv", ".parquet")
# Node columns to which the formats give a meaning of their own.
_RESERVED = ("id", "label", "start", "end", "pid", "parents", "spells", "viz")
_FORMULA = re.compile(f"^(?={NEEDS_APOSTROPHE})")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_graph(
    graph: Graph,
    path: str | os.PathLike,
    nodes: str | os.PathLike | None = None,
    *,
    node_data: Mapping[str, ArrayLike] | None = None,
    edge_data: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Write a graph with its clusters and scores, for Gephi, Cytoscape or Excel.

    A link is one row, at its earliest time, and its type is the column "kind". Nodes
    carry their node data and a table's attributes, but not a matrix of them. To keep
    everything, use :func:`write_graph`.

    Parameters
    ----------
    graph : Graph
        The nodes in view, and the links among them.
    path : str or path-like
        A ``.graphml``, ``.gexf`` or ``.xlsx`` file for the whole graph, or a ``.csv``,
        ``.tsv`` or ``.parquet`` file for its links.
    nodes : str or path-like, default=None
        A second table, for the nodes.
    node_data, edge_data : dict of array-like, default=None
        Further columns, with a value for each row of `graph` or of ``graph.edges``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn_linked import Graph
    >>> from sklearn_linked.io import export_graph, read_graph
    >>> graph = Graph.from_edgelist([("ann", "bob")])
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "friends.gexf")
    ...     export_graph(graph, path, node_data={"cluster": [0, 1]})
    ...     read_graph(path).node_data["cluster"].tolist()
    [0, 1]
    """
    if not isinstance(graph, Graph):
        raise TypeError(
            f"export_graph takes a Graph first; got {type(graph).__name__}."
        )
    paths = [Path(name).expanduser() for name in (path, nodes) if name is not None]
    suffixes = [name.suffix.lower() for name in paths]
    is_whole = nodes is None and suffixes[0] in _WHOLE
    are_tables = set(suffixes) <= set(_TABLES) and len(set(paths)) == len(paths)
    if not (is_whole or are_tables):
        raise ValueError(
            f"Name one file that ends in one of {_WHOLE}, or one or two that end in "
            f"one of {_TABLES}; got {[name.name for name in paths]}."
        )
    if node_data is not None and nodes is None and are_tables:
        raise ValueError("A table of links cannot hold node_data. Pass nodes= too.")
    # Either may be a DataFrame.
    columns = ({} if x is None else dict(x.items()) for x in (node_data, edge_data))
    tables = _tables(graph, *columns)
    for table in tables if is_whole else ():
        texts = map(str, table.select_dtypes(exclude="number").to_numpy().flat)
        if bad := next(filter(_NOT_IN_XML.search, texts), None):
            raise ValueError(f"XML cannot hold {bad!r}. Write .csv or .parquet files.")
    with ExitStack() as stack:  # neither file appears unless both are written
        files = [stack.enter_context(atomic_write(name)) for name in paths]
        if suffixes[0] == ".xlsx":
            _write_workbook(tables, files[0])
        elif is_whole:
            _write_markup(tables, files[0], suffixes[0], graph.directed)
        else:
            for table, file, suffix in zip(tables, files, suffixes, strict=False):
                _write_table(table, file, suffix)


def _tables(graph: Graph, node_data: Mapping, edge_data: Mapping) -> list[pd.DataFrame]:
    """Return the links and the nodes, under the column names that Gephi expects."""
    data, ids = graph._visible, graph.names
    if graph.sides is not None and data.nodes.sides_share_names:
        ids = as_names(zip(graph.sides.tolist(), ids.tolist(), strict=True))
    if ids.dtype == object:
        ids = as_names(map(str, ids))
    if len(set(ids)) < len(ids):
        raise ValueError("Two node names are spelled alike. Rename one.")
    rows = data.relation().oriented(data.links.table)
    links = {
        "Source": ids[rows.sources],
        "Target": ids[rows.targets],
        "Type": np.full(rows.n_rows, "Directed" if graph.directed else "Undirected"),
        "weight": rows.weights.astype(str).astype(float),  # 0.1, not 0.10000000149
        "time": rows.times,
        "kind": graph.edges.types,
    }
    if taken := [key for key in edge_data if key in ("Source", "Target", "Type")]:
        raise ValueError(f"The edge_data {taken} need other names.")
    nodes = {"Id": ids, "Label": list(map(str, graph.names)), "bipartite": graph.sides}
    own = {key: values for key, values in graph.node_data.items() if values.ndim == 1}
    attributes = graph.attributes
    if is_frame(attributes) and attributes.ndim == 2:
        own = dict(attributes.items()) | own
    for key, values in node_data.items():
        check_index_order(graph, values, f"node_data[{key!r}]")
    for key, values in {**own, **node_data}.items():
        nodes[f"node_{key}" if str(key).lower() in _RESERVED else key] = values
    return [_frame({**links, **edge_data}, rows.n_rows), _frame(nodes, len(ids))]


def _frame(columns: Mapping, n_rows: int) -> pd.DataFrame:
    arrays = {str(k): np.asarray(v) for k, v in columns.items() if v is not None}
    for key, values in arrays.items():
        if values.shape != (n_rows,):
            raise ValueError(
                f"The column {key!r} needs {n_rows:,} values, one a row; got the shape "
                f"{values.shape}."
            )
    return pd.DataFrame(arrays)


def _write_table(table: pd.DataFrame, file: IO[bytes], suffix: str) -> None:
    def escaped(value: object) -> object:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    if suffix == ".parquet":
        import_optional("pyarrow", "Writing Parquet")
        table.to_parquet(file, index=False)
        return
    texts = {k: c.map(escaped) for k, c in table.items() if c.dtype.kind == "O"}
    table = table.assign(**texts).rename(columns=escaped)
    sep = "," if suffix == ".csv" else "\t"
    table.to_csv(file, sep=sep, index=False, quoting=csv.QUOTE_NONNUMERIC)


def _write_workbook(tables: list[pd.DataFrame], file: IO[bytes]) -> None:
    import_optional("openpyxl", "Writing Excel")
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, table in zip(("edges", "nodes"), tables, strict=True):
            sizes = table.select_dtypes("integer", exclude="timedelta").abs().max()
            too_long = sizes.index[sizes >= 1e15]  # a cell keeps 15 digits
            table = table.astype(dict.fromkeys(too_long, str))
            table.to_excel(book, sheet_name=name, index=False)
            for cell in itertools.chain.from_iterable(book.sheets[name]):
                if cell.data_type in ("f", "e"):  # a formula, or an error
                    cell.data_type = "s"


def _write_markup(
    tables: list[pd.DataFrame], file: IO[bytes], suffix: str, directed: bool
) -> None:
    links, nodes = tables
    graph = nx.MultiDiGraph()  # an undirected one forgets which end is the target
    graph.is_directed = lambda: directed
    for row in _records(nodes.rename(columns={"Label": "label"})):
        graph.add_nodes_from([(row.pop("Id"), row)])
    for number, row in enumerate(_records(links.drop(columns="Type"))):
        graph.add_edges_from([(row.pop("Source"), row.pop("Target"), number, row)])
    write = nx.write_gexf if suffix == ".gexf" else nx.write_graphml_xml
    write(graph, file)


def _records(table: pd.DataFrame) -> Iterator[dict]:
    """Yield rows without their gaps, and with text for all but numbers."""
    for row in table.to_dict("records"):
        given = ((key, value) for key, value in row.items() if not is_missing(value))
        yield {k: v if isinstance(v, int | float) else str(v) for k, v in given}

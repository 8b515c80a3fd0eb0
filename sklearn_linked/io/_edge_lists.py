"""Edge lists and node tables, and the conventions of the tools that write them."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._graph import GraphData
from .._tables.edgelist import data_from_edgelist, edge_table
from .._tables.ids import factorize
from .._tables.options import Options
from .._tables.roles import is_node_table, named_pairs
from .._tables.table import Table, TableLike, as_column, words
from .._tables.values import read_numbers
from ._files import File, prefix_errors_with_path
from ._layout import Layout, is_edge_header, is_node_header
from ._named_matrix import is_matrix, read_matrix
from ._table_files import LONG_SEPARATOR, TableFile, read_table
from ._text import WHITESPACE, Row

CYTOSCAPE_COLUMNS = ("SUID", "selected", "shared name", "shared interaction")
_EDGE_SHEETS = ("edges", "links")
_NODE_SHEETS = ("nodes", "vertices")
_KONECT = re.compile(r"%\s*(a?sym|bip)\b(?:.*\n%\s*(\d+) \d+ \d+\s*$)?", re.MULTILINE)
_SNAP = re.compile(r"^#.*\bEdges:?\s+(\d+)\s*$", re.MULTILINE)


def read_edge_list(
    file: File, nodes: "TableLike | None", options: Options
) -> GraphData:
    """Read an edge list or a matrix, together with its node table(s), if any."""
    report = options.report
    (table, layout, sheets), konect = read_edge_table(file, options)
    has_node_sheet = any(name.strip().lower() in _NODE_SHEETS for name in sheets)
    if nodes is None and has_node_sheet and len(sheets) > 1:
        nodes = file.path
    is_movielens = layout and (layout.sep, layout.names) == (
        LONG_SEPARATOR,
        [0, 1, 2, 3],
    )
    is_movielens = is_movielens and not (file.sep or options.directed)
    if (konect == "bip" or is_movielens) and options.bipartite is None:
        options = replace(options, bipartite=True)
    is_open = options.source is None and options.target is None
    matrix = table.with_columns(table.index | table.columns)
    if report.format == "table":
        looks_so = is_open and not konect and is_matrix(matrix, report)
        report.format = "matrix" if looks_so else "edgelist"
    if report.format == "matrix":
        return read_matrix(matrix, read_nodes(nodes, matrix, file, options), options)
    table, is_cytoscape_nodes = _from_cytoscape(edge_table(table))
    is_nodes = is_cytoscape_nodes or is_node_table(list(table.columns))
    if is_open and nodes is None and is_nodes:
        report._warn(
            f"{file.path} looks like a node table, so the graph has no links. Use "
            "read_graph(edge_file, nodes=this_file), or name source= and target=."
        )
        return data_from_edgelist([], table, options)
    if layout is not None and isinstance(layout.names[0], int) and not konect:
        _warn_of_doubtful_rows(table, layout, file, options)
    is_undirected = konect == "sym" or _gephi_undirected(table, options)
    nodes = read_nodes(nodes, table, file, options)
    return data_from_edgelist(table, nodes, options, is_undirected)


def read_edge_table(file: File, options: Options) -> tuple[TableFile, str | None]:
    """Return the table and, of a KONECT file, its kind of graph."""

    def is_header(first: Row, rest: list[Row]) -> bool:
        return is_edge_header(first, rest) if file.header is None else file.header

    table, layout, sheets = read_table(file, is_header, options.report, _EDGE_SHEETS)
    if layout is None:
        return TableFile(table), None
    if len(layout.names) < 2:
        raise ValueError(
            f"Found only one column in line {layout.first_line}, and a link needs two. "
            "If this is an edge list, name its separator with sep=."
        )
    if not len(table):
        raise ValueError(
            "The file has a header but no links: it is empty or truncated."
        )
    comments = "\n".join(layout.comments)
    konect, snap = _KONECT.match(comments), _SNAP.search(comments)
    if konect and not table.has_header and len(layout.names) <= 4:
        if 2 in table.columns:
            weights = read_numbers(table, 2)
            table.columns[2] = np.where(np.isnan(weights), 1, weights)
        names = "source", "target", "weight", "time"
        table = table.with_columns(
            dict(zip(names, table.columns.values(), strict=False))
        )
    # The count in a header is the only sign of a cut.
    claim = int((snap and snap[1]) or (konect and konect[2]) or 0)
    if claim > len(table):
        raise ValueError(
            f"The header claims {claim:,} links, but the file has {len(table):,} rows, "
            "so it looks truncated. Get a fresh copy, or delete that header line."
        )
    return TableFile(table, layout, sheets), konect[1] if konect else None


def _from_cytoscape(table: Table) -> tuple[Table, bool]:
    """Drop Cytoscape's bookkeeping, and tell whether this is its table of nodes."""
    if len(table.columns.keys() & set(CYTOSCAPE_COLUMNS)) < 2:
        return table, False
    columns = {k: v for k, v in table.columns.items() if k not in CYTOSCAPE_COLUMNS}
    names = columns.pop("name", table.columns.get("shared name"))
    if names is None:
        return table.with_columns(columns), False
    if "interaction" not in columns:
        return table.with_columns({"name": names} | columns), not named_pairs(
            list(columns)
        )
    # A link is named "source (interaction) target".
    rows = zip(names, columns["interaction"], strict=True)
    ends = [str(name).split(f" ({kind}) ") for name, kind in rows]
    if ends and all(len(pair) == 2 for pair in ends):
        columns = {
            k: v
            for k, v in columns.items()
            if words(k) not in (("source",), ("target",))
        }
        columns["source"], columns["target"] = map(as_column, zip(*ends, strict=True))
    elif not named_pairs(list(columns)):
        raise ValueError(
            'The links in this Cytoscape table are not all named like "a (pp) b". '
            "Export the network as GraphML or .cyjs instead."
        )
    return table.with_columns(columns), False


def _gephi_undirected(table: Table, options: Options) -> np.ndarray | bool:
    """Return the rows that Gephi's column "Type" calls undirected."""
    for name in table.columns:
        if words(name) == ("type",) and words(options.link_type) != ("type",):
            codes, distinct = factorize(table.columns[name])
            kinds = np.array([str(kind).strip().lower() for kind in distinct])
            if np.isin(kinds, ("directed", "undirected")).all():
                options.report.columns["direction"] = name
                return (kinds == "undirected")[codes]
    return False


def _warn_of_doubtful_rows(
    table: Table, layout: Layout, file: File, options: Options
) -> None:
    """Point out what may be no link, in a table without a header."""
    report, first = options.report, layout.sample[0].cells
    if len({row.width for row in layout.sample}) > 1:
        report._guesses += (
            ' Rows differ in length; for an adjacency list, pass format="adjlist".'
        )
    ends = [table.columns[0], table.columns[1]]
    are_integers = all(end.dtype.kind == "i" for end in ends)
    is_open = len(first) > 2 and options.source is None and options.time is None
    if are_integers and is_open and _are_unix_times(ends[0]) and ends[1].max() < 1e8:
        report._warn("Column 0 may hold times and not ids. Pass time=0 or source=0.")
    if file.header is not None or len(table) < 2:
        return
    ids = [int(cell) for cell in first[:2]] if are_integers else first[:2]
    recurs = any(np.any(end[1:] == value) for end in ends for value in ids)
    is_spaced = layout.sep == WHITESPACE or layout.comments
    if first == list(map(str, range(len(first)))) and not (is_spaced and recurs):
        doubt = "may be the column numbers that pandas writes"
    elif are_integers:
        highest = max(end[1:].max() for end in ends)
        if not (ends[1][0] == len(table) - 1 > 2 and ends[0][0] - highest in (0, 1)):
            return
        doubt = "may count the nodes and links"
    else:
        # Among names, an unfamiliar header differs from a link only in never recurring.
        if re.search(r"\d", "".join(first)) or recurs:
            return
        doubt = "its ids occur nowhere else"
    report._warn(
        f"Line {layout.first_line}, {first[:5]}, was read as a link, but {doubt}. If "
        "it is a header, pass header=True; if not, header=False."
    )


def _are_unix_times(values: np.ndarray) -> bool:
    return bool(values.min() >= 1e9 and values.max() < 2 * values.min())


def read_nodes(
    nodes: "TableLike | os.PathLike | None", edges: Table, like: File, options: Options
) -> "TableLike | None":
    """Read a node table, or a pair of them, from its path; pass on anything else."""
    if isinstance(nodes, tuple | list) and any(map(_is_path, nodes)):
        if not options.bipartite:
            raise ValueError("Two node tables need bipartite=True.")
        return tuple(read_nodes(part, edges, like, options) for part in nodes)
    if not isinstance(nodes, str | os.PathLike):
        return nodes
    file = replace(like, path=Path(nodes).expanduser(), sep=None, sheet=None)

    def is_header(first: Row, rest: list[Row]) -> bool:
        if file.node_header is not None:
            return file.node_header
        texts = (c for c in edges.columns.values() if c.dtype.kind in "OU")
        is_linked = any((column == first.cells[0]).any() for column in texts)
        return not is_linked and is_node_header(first, rest, options.report)

    with prefix_errors_with_path(file.path):
        table = read_table(file, is_header, options.report, _NODE_SHEETS).table
        if len(table.columns) == 1 and like.sep is not None:
            file = replace(file, sep=like.sep)
            table = read_table(file, is_header, options.report, _NODE_SHEETS).table
        if table.from_text and not len(table):
            raise ValueError("The file has a header but no nodes: it is empty.")
        named = _from_cytoscape(table)[0]
    return replace(named, place=lambda row: f"{table.place(row)} of {file.path}")


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)

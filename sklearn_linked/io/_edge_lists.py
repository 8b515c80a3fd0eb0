"""Edge lists and node tables, with the conventions of the tools that write them."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

import numpy as np

from .._graph import GraphData
from .._tables import roles
from .._tables.edgelist import data_from_edgelist, edge_table
from .._tables.ids import factorize
from .._tables.networkx import SIDE_KEY, marked_sides
from .._tables.options import Options, Report
from .._tables.parsing import is_number
from .._tables.table import Table, TableLike, find_columns, words
from .._tables.values import holds, read_numbers
from ._files import File, prefix_errors_with_path
from ._network import named_nodes
from ._table_files import LONG_SEPARATOR, Layout, read_table
from ._table_matrices import MAX_EDGE_COLUMNS, from_matrix, is_matrix
from ._text import WHITESPACE, Row, colon_heads, id_pattern, is_node_header

CYTOSCAPE_COLUMNS = {"SUID", "selected", "shared name", "shared interaction"}
_LINK_SHEETS = "edges", "links", "relationships", "connections"
_NODE_SHEETS = ("nodes", "vertices")
_KONECT = re.compile(r"%\s*(a?sym|bip)\b(?:.*\n%\s*(\d+) \d+ \d+\s*$)?", re.MULTILINE)
_SNAP = re.compile(r"^#.*\bEdges:?\s+(\d+)\s*$", re.MULTILINE)


def read_edge_list(file: File, options: Options) -> GraphData:
    """Read an edge list or a matrix, together with its node table(s), if any."""
    report = options.report
    table, layout, konect = read_edge_table(file, report)
    if file.nodes is None and len(layout.sheets) > 1:
        has_nodes = any(name.strip().lower() in _NODE_SHEETS for name in layout.sheets)
        file = replace(file, nodes=file.path if has_nodes else None)
    is_movielens = layout.sep == LONG_SEPARATOR and layout.names == [0, 1, 2, 3]
    is_movielens &= not (file.sep or options.directed)
    if (konect == "bip" or is_movielens) and options.bipartite is None:
        options = replace(options, bipartite=True)
    is_open = options.source is None and options.target is None
    matrix = replace(table, columns=table.index | table.columns)
    if report.format == "table":
        rows = [layout.header or [], *(row.cells for row in layout.sample)]
        if is_open and not file.sep and colon_heads(map(layout.sep.join, rows)):
            raise ValueError(
                'Lines such as "1: 2 3" are an adjacency list: pass format="adjlist". '
                'If the colons are part of the ids, pass format="edgelist".'
            )
        looks_so = is_open and not konect and is_matrix(matrix, report)
        report.format = "matrix" if looks_so else "edgelist"
    if report.format == "matrix":
        return from_matrix(matrix, read_nodes(file, matrix, report), options)
    table = edge_table(table)
    if len(CYTOSCAPE_COLUMNS.intersection(table.columns)) > 1 and is_open:
        raise ValueError(
            "This is one of Cytoscape's tables. Export the network as GraphML or .cyjs "
            "instead, or name the columns of its ends with source= and target=."
        )
    if is_open and file.nodes is None and roles.is_node_table(list(table.columns)):
        report._warn(
            f"{file.path} looks like a node table, so the graph has no links. Use "
            "read_graph(edge_file, nodes=this_file), or name source= and target=."
        )
        return data_from_edgelist([], table, options)
    if is_open and not roles.named_pairs(list(table.columns)):
        for name in filter(roles.is_row_number, table.columns):
            if holds(table.columns[name], lambda cell: not is_number(cell)):
                raise ValueError(
                    f"Column {name!r} holds names, as in a matrix, but is not followed "
                    "by numbers alone. Correct that, or pass source= and target=."
                )
    if layout.names[:1] == [0] and not konect:
        _warn_of_doubtful_rows(table, layout, file, options)
    is_undirected = konect == "sym" or _gephi_undirected(table, options)
    nodes = read_nodes(file, table, report)
    if _has_side_marks(nodes, options):
        return _with_marked_sides(table, nodes, options, is_undirected)
    return data_from_edgelist(table, nodes, options, is_undirected)


def _has_side_marks(nodes: "TableLike | None", options: Options) -> TypeGuard[Table]:
    """Tell whether a node table is an export of two sets, and may be read as such."""
    if not isinstance(nodes, Table) or options.directed or options.bipartite is False:
        return False
    names = list(nodes.columns)
    if names[:3] != ["Id", "Label", SIDE_KEY]:
        return False
    given = (
        find_columns(names, getattr(options, x), x) for x in ("attributes", "labels")
    )
    has_other_role = any(SIDE_KEY in (columns or ()) for columns in given)
    return not has_other_role and set(map(str, nodes.columns[SIDE_KEY])) == {"0", "1"}


def _with_marked_sides(
    table: Table, nodes: Table, options: Options, is_undirected: np.ndarray | bool
) -> GraphData:
    labels = find_columns(list(nodes.columns), options.labels, "labels") or []
    as_one = replace(options, labels=[*labels, SIDE_KEY], bipartite=False)
    data = data_from_edgelist(table, nodes, as_one, is_undirected)
    node_data = dict(data.node_data)
    sides = marked_sides(node_data.pop(SIDE_KEY), data.adjacency.nonzero())
    if sides is None and options.bipartite:
        raise ValueError(f"Each link must join a 0 to a 1 in column {SIDE_KEY!r}.")
    if sides is None:
        return data
    two_sets = named_nodes(data.nodes.names.tolist(), sides)
    return replace(data, nodes=two_sets, node_data=node_data)


def read_edge_table(file: File, report: Report) -> tuple[Table, Layout, str | None]:
    """Return the table, its layout and, of a KONECT file, its kind of graph."""
    table, layout = read_table(file, report, _LINK_SHEETS)
    if layout.names and not layout.sample:
        raise ValueError("The file has a header but no links: it is empty or cut off.")
    if len(layout.names) == 1:
        raise ValueError(
            f"Found only one column in {table.place(0)}, and a link needs two. Name "
            "the separator with sep=, or a workbook's sheet with sheet=."
        )
    konect, snap = _KONECT.match(layout.comments), _SNAP.search(layout.comments)
    if konect and not table.has_header and len(layout.names) <= MAX_EDGE_COLUMNS:
        if 2 in table.columns:
            weights = read_numbers(table, 2)
            table.columns[2] = np.where(np.isnan(weights), 1, weights)
        names = "source", "target", "weight", "time"
        named = zip(names, table.columns.values(), strict=False)
        table = table.with_columns(dict(named))
    # Only the header's count of links can reveal a truncated file.
    claim = int((snap and snap[1]) or (konect and konect[2]) or 0)
    if claim > len(table):
        raise ValueError(
            f"The header claims {claim:,} links, but the file has {len(table):,} rows, "
            "so it looks truncated. Get a fresh copy, or delete that header line."
        )
    return table, layout, konect[1] if konect else None


def _gephi_undirected(table: Table, options: Options) -> np.ndarray | bool:
    """Return the rows that Gephi's column "Type" calls undirected."""
    for name in table.columns:
        if words(name) == ("type",) and words(str(options.link_type)) != ("type",):
            codes, distinct = factorize(table.columns[name])
            kinds = np.array([str(kind).strip().lower() for kind in distinct])
            if np.isin(kinds, ("directed", "undirected")).all():
                options.report.columns["direction"] = name
                return (kinds == "undirected")[codes]
    return False


def _warn_of_doubtful_rows(
    table: Table, layout: Layout, file: File, options: Options
) -> None:
    """Warn if a table without a header may have one, or may start with times."""
    report, first = options.report, layout.sample[0].cells
    if len({row.width for row in layout.sample}) > 1:
        report._guesses += ' Rows differ in length: try format="adjlist".'
    sources, targets = ends = table.columns[0], table.columns[1]
    are_integers = sources.dtype.kind == targets.dtype.kind == "i"
    is_open = len(first) > 2 and options.source is None and options.time is None
    if are_integers and is_open and sources.min() >= 1e9 > 10 * targets.max():
        report._warn("Column 0 may hold times and not ids. Pass time=0 or source=0.")
    if file.header is not None or len(table) < 2:
        return
    ids = [int(cell) for cell in first[:2]] if are_integers else first[:2]
    recurs = any((end[1:] == value).any() for end in ends for value in ids)
    is_spaced = layout.sep == WHITESPACE or layout.comments
    if first == list(map(str, range(len(first)))) and not (is_spaced and recurs):
        doubt = "may be the column numbers that pandas writes"
    elif recurs and roles.named_pairs(first) and len(first[0]) > 1:
        doubt = "its ids are usual names of columns"
    elif are_integers and targets[0] == len(table) - 1 > 2:
        is_highest = sources[0] - max(end[1:].max() for end in ends) in (0, 1)
        doubt = "may count the nodes and links" if is_highest else ""
    else:  # among names, an unfamiliar header differs from a link in never recurring
        has_digits = re.search(r"\d", " ".join(first).removesuffix(" 0"))
        # GENE1, GENE2 may be a header, and BRCA1, BRCA2 a link.
        is_pair = roles.numbered_pairs(first)
        is_alike = any(id_pattern(str(end[1])) == id_pattern(first[0]) for end in ends)
        # "Team A" is as likely a column as an id, even if "Team X" follows.
        is_lettered = first[0][-1:].isalpha() and not any(map(is_number, first))
        is_in_series = is_alike and not is_lettered
        is_link = recurs or is_in_series or (has_digits and not is_pair)
        doubt = "" if is_link else "its ids occur nowhere else"
    if doubt:
        report._warn(
            f"Line {layout.sample[0].line}, {first[:5]}, was read as a link, but "
            f"{doubt}. If it is a header, pass header=True; if not, header=False."
        )


def read_nodes(like: File, edges: Table, report: Report) -> "TableLike | None":
    """Read a node table, or a pair of them, from its path; pass on anything else."""
    nodes, paths = like.nodes, (str, os.PathLike)
    if isinstance(nodes, tuple | list) and any(isinstance(x, paths) for x in nodes):
        return tuple(read_nodes(replace(like, nodes=x), edges, report) for x in nodes)
    if not isinstance(nodes, paths):
        return nodes
    path = Path(nodes).expanduser()
    file = replace(like, path=path, sep=None, sheet=None, header=like.node_header)

    def is_header(first: Row, rest: list[Row]) -> bool:
        if first.cells[:2] == ["Id", "Label"]:
            return True  # even if a node is named "Id"
        texts = (x for x in edges.columns.values() if x.dtype.kind in "OU")
        if any((column == first.cells[0]).any() for column in texts):
            return False  # it has links
        if (answer := is_node_header(first, rest)) is None:
            report._warn(
                f"Line {first.line} of the node table, {first.cells[:5]}, was read as "
                "its header. Pass node_header=True or node_header=False."
            )
        return answer is not False

    with prefix_errors_with_path(file.path):
        table = read_table(file, report, _NODE_SHEETS, is_header)[0]
        if len(table.columns) == 1 and like.sep is not None:
            table = read_table(replace(file, sep=like.sep), report, guess=is_header)[0]
        if table.from_text and not len(table):
            raise ValueError("The file has a header but no nodes: it is empty.")
    columns = table.columns
    if len(CYTOSCAPE_COLUMNS.intersection(columns)) > 1:
        columns = {k: v for k, v in columns.items() if k not in CYTOSCAPE_COLUMNS}
    return replace(table.in_file(file.path), columns=columns)

"""Graphs in tables and lists, and the conventions of the tools that write them."""

import ast
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.nodes import as_names
from .._tables import roles
from .._tables.edgelist import data_from_edgelist, data_from_tables, edge_table
from .._tables.ids import as_typed, factorize, read_ids
from .._tables.networkx import record_columns
from .._tables.node_table import NodeList
from .._tables.options import Options, Report
from .._tables.parsing import is_number, parse_numbers
from .._tables.table import SAMPLE_ROWS, Table, TableLike, as_column, words
from .._tables.values import holds, is_empty, read_numbers
from .._utils.sparse import check_matrix
from ._files import File, prefix_errors_with_path
from ._table_files import LONG_SEPARATOR, TOTAL, Layout, read_table
from ._text import WHITESPACE, Row, is_edge_header, is_node_header, split_rows

CYTOSCAPE_COLUMNS = {"SUID", "selected", "shared name", "shared interaction"}
_NODE_SHEETS = ("nodes", "vertices")
_KONECT = re.compile(r"%\s*(a?sym|bip)\b(?:.*\n%\s*(\d+) \d+ \d+\s*$)?", re.MULTILINE)
_SNAP = re.compile(r"^#.*\bEdges:?\s+(\d+)\s*$", re.MULTILINE)
_MAX_EDGE_COLUMNS = 4  # as many as an edge list without names usually has


def read_edge_list(file: File, options: Options) -> GraphData:
    """Read an edge list or a matrix, together with its node table(s), if any."""
    report = options.report
    table, layout, konect = _read_edge_table(file, report)
    if file.nodes is None and len(layout.sheets) > 1:
        has_nodes = any(name.strip().lower() in _NODE_SHEETS for name in layout.sheets)
        file = replace(file, nodes=file.path if has_nodes else None)
    is_movielens = layout.sep == LONG_SEPARATOR and layout.names == [0, 1, 2, 3]
    is_movielens &= not (file.sep or options.directed)
    if (konect == "bip" or is_movielens) and options.bipartite is None:
        options = replace(options, bipartite=True)
    is_open = options.source is None and options.target is None
    matrix = table.with_columns(table.index | table.columns)
    if report.format == "table":
        looks_so = is_open and not konect and _is_matrix(matrix, report)
        report.format = "matrix" if looks_so else "edgelist"
    if report.format == "matrix":
        return _from_matrix(matrix, _read_nodes(file, matrix, report), options)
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
    nodes = _read_nodes(file, table, report)
    return data_from_edgelist(table, nodes, options, is_undirected)


def _read_edge_table(file: File, report: Report) -> tuple[Table, Layout, str | None]:
    """Return the table, its layout and, of a KONECT file, its kind of graph."""

    def is_header(first: Row, rest: list[Row]) -> bool:
        return is_edge_header(first, rest) if file.header is None else file.header

    table, layout = read_table(file, is_header, report, ("edges", "links"))
    if layout.names and not layout.sample:
        raise ValueError("The file has a header but no links: it is empty or cut off.")
    if len(layout.names) == 1:
        raise ValueError(
            f"Found only one column in {table.place(0)}, and a link needs two. Name "
            "the separator with sep=, or a workbook's sheet with sheet=."
        )
    konect, snap = _KONECT.match(layout.comments), _SNAP.search(layout.comments)
    if konect and not table.has_header and len(layout.names) <= _MAX_EDGE_COLUMNS:
        if 2 in table.columns:
            weights = read_numbers(table, 2)
            table.columns[2] = np.where(np.isnan(weights), 1, weights)
        names = "source", "target", "weight", "time"
        named = zip(names, table.columns.values(), strict=False)
        table = table.with_columns(dict(named))
    # The count in a header is the only sign of a cut.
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
    """Point out what may be no link, in a table without a header."""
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
    elif are_integers and targets[0] == len(table) - 1 > 2:
        is_highest = sources[0] - max(end[1:].max() for end in ends) in (0, 1)
        doubt = "may count the nodes and links" if is_highest else ""
    else:  # among names, an unfamiliar header differs from a link in never recurring
        is_link = recurs or re.search(r"\d", "".join(first))
        doubt = "" if is_link else "its ids occur nowhere else"
    if doubt:
        report._warn(
            f"Line {layout.sample[0].line}, {first[:5]}, was read as a link, but "
            f"{doubt}. If it is a header, pass header=True; if not, header=False."
        )


def _read_nodes(like: File, edges: Table, report: Report) -> "TableLike | None":
    """Read a node table, or a pair of them, from its path; pass on anything else."""
    nodes, paths = like.nodes, (str, os.PathLike)
    if isinstance(nodes, tuple | list) and any(isinstance(x, paths) for x in nodes):
        return tuple(_read_nodes(replace(like, nodes=x), edges, report) for x in nodes)
    if not isinstance(nodes, paths):
        return nodes
    file = replace(like, path=Path(nodes).expanduser(), sep=None, sheet=None)

    def is_header(first: Row, rest: list[Row]) -> bool:
        texts = (x for x in edges.columns.values() if x.dtype.kind in "OU")
        is_linked = any((column == first.cells[0]).any() for column in texts)
        if is_linked or file.node_header is not None:
            return bool(file.node_header)
        if (answer := is_node_header(first, rest)) is None:
            report._warn(
                f"Line {first.line} of the node table, {first.cells[:5]}, was read as "
                "its header. Pass node_header=True or node_header=False."
            )
        return answer is not False

    with prefix_errors_with_path(file.path):
        table = read_table(file, is_header, report, _NODE_SHEETS)[0]
        if len(table.columns) == 1 and like.sep is not None:
            table = read_table(replace(file, sep=like.sep), is_header, report)[0]
        if table.from_text and not len(table):
            raise ValueError("The file has a header but no nodes: it is empty.")
    columns = table.columns
    if len(CYTOSCAPE_COLUMNS.intersection(columns)) > 1:
        columns = {k: v for k, v in columns.items() if k not in CYTOSCAPE_COLUMNS}
    return replace(table.in_file(file.path), columns=columns)


def _is_matrix(table: Table, report: Report) -> bool:
    """Tell a matrix from an edge list, and warn where that is a guess."""
    corner, *names = table.columns
    first, *columns = table.columns.values()
    if len(names) < 2 or not all(holds(x, is_number) or is_empty(x) for x in columns):
        return False
    texts = list(map(str, names))
    is_named = roles.named_like(names, roles.WEIGHTS + roles.TIMES) is not None
    is_named |= all(roles.is_header_word(x) and x[-1].isalpha() for x in texts[:2])
    if not _has_row_names(table):
        values = np.column_stack([read_numbers(table, name) for name in table.columns])
        values = values[-len(table.columns) :]
        is_like = np.isin(values, (0, 1)).all() or not values.diagonal().any()
        return bool(is_like or len(names) > 2 * _MAX_EDGE_COLUMNS) and not is_named
    heads = [np.asarray(column[:SAMPLE_ROWS]) for column in columns[:SAMPLE_ROWS]]
    is_blank = ~(abs(np.array([parse_numbers(head).values for head in heads])) > 0)
    # pandas gives the columns 0, 1, ... to a list of pairs too.
    if texts == list(map(str, range(len(names))))[:_MAX_EDGE_COLUMNS]:
        return _labels_agree(table) and bool(is_blank.diagonal().all())
    if not table.has_header or _labels_agree(table):
        return table.has_header
    has_repeats = len(factorize(first).distinct) < len(table)
    header = [corner, *names]
    if has_repeats or roles.named_pairs(header) or roles.is_node_table(header):
        return False
    has_texts = not holds(first, is_number)
    if all(map(is_number, names)) or (has_texts and roles.is_row_number(corner)):
        return not is_named or not roles.is_header_word(texts[0])
    # An edge list's second column holds ids, of which few are 0.
    if is_named or len(names) < 3 or not (has_texts or is_blank[0].mean() > 1 / 4):
        return False
    report._warn(
        f"The table was read as a matrix, with a row for each {corner!r}. Pass "
        'format="matrix" or format="edgelist".'
    )
    return True


def _has_row_names(table: Table) -> bool:
    """Tell that the table is no square of numbers, with or without column numbers."""
    corner, first = next(iter(table.columns.items()))
    if not holds(first, is_number) or roles.is_row_number(corner):
        return True
    if len(table) == len(table.columns) + 1 and not table.has_header:
        return any(str(x[0]) != str(key) for key, x in table.columns.items())
    return len(table) != len(table.columns)


def _labels_agree(table: Table) -> bool:
    corner, *names = table.columns
    rows = table.columns[corner] if len(table) == len(names) else ()
    return {str(row).strip() for row in rows} == set(map(str, names))


def _from_matrix(
    table: Table, nodes: "TableLike | None", options: Options
) -> GraphData:
    """Read the filled cells as links, between two sets if rows and columns differ."""
    names = list(table.columns)
    is_square = not _has_row_names(table)
    if table.has_header and not is_square:
        is_square = _labels_agree(table)
        codes, distinct = read_ids(table, names.pop(0))
        row_names = distinct[codes]
    else:
        row_names = as_names(names if is_square else range(len(table)))
    if not is_square and TOTAL.fullmatch(str(names[-1])):
        raise ValueError(f"The column {names[-1]!r} looks like totals. Delete it.")
    columns = (read_numbers(table, name)[-len(row_names) :] for name in names)
    entries = _as_sparse(np.where(np.isnan(x), 0.0, x) for x in columns).tocoo()
    if options.bipartite is None:
        options = replace(options, bipartite=not is_square)
        labels = [{str(name).lower() for name in axis} for axis in (row_names, names)]
        shared = [label for label in labels[0] & labels[1] if not is_number(label)]
        if not is_square and 2 * len(shared) > len(names):
            options.report._warn(
                "Rows and columns were read as two node sets, as their names are alike "
                "but not the same. Correct them, or pass bipartite=False or =True."
            )
    sets = [row_names, as_names(names)]
    cells = {"row": sets[0][entries.row], "column": sets[1][entries.col]}
    links = table.with_columns(cells | {"weight": entries.data})
    links = replace(links, place=lambda entry: table.place(int(entries.row[entry])))
    if nodes is None and options.bipartite:
        nodes = tuple(table.with_columns({"id": ids}) for ids in sets)
    elif nodes is None:
        known = set(map(str, row_names))
        others = [name for name in names if str(name) not in known]
        nodes = table.with_columns({"id": as_names([*row_names, *others])})
    options = replace(options, source="row", target="column")
    return data_from_edgelist(links, nodes, options)


def _as_sparse(columns: Iterable[np.ndarray]) -> sp.csr_array:
    parts = [(len(x), np.flatnonzero(x), x[x != 0]) for x in columns]
    lengths, rows, values = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    arrays = np.concatenate(values), np.concatenate(rows), starts
    return sp.csc_array(arrays, shape=(lengths[0], len(parts))).tocsr()


def read_linqs(file: File, options: Options) -> GraphData:
    """Read links from `.cites`, and words and classes from `.content`."""
    cites = file
    if file.nodes is None and file.suffix == ".content":
        cites = replace(file, path=file.sibling(".cites"))
    path = Path(file.nodes or file.sibling(".content")).expanduser()
    with prefix_errors_with_path(path):
        content = replace(file, path=path, sep=None)
        table = read_table(content, lambda first, rest: False, options.report)[0]
        *columns, last = list(table.columns)[1:] or [0]
        classes = as_column(str(cell).strip() for cell in table.columns[last])
        if not columns or "" in classes:
            raise ValueError(
                f"Found too few cells in {table.place(int(np.argmax(classes == '')))}. "
                "Each line must hold an id, the attributes and a class."
            )
        matrix = _as_sparse(read_numbers(table, column) for column in columns)
        attributes = check_matrix(matrix, "attributes")
        labels = {"labels": as_typed(classes)}
        ids = read_ids(table, 0)
    listed = NodeList(table.in_file(path), 0, ids, attributes, labels)
    with prefix_errors_with_path(cites.path):
        edges = _read_edge_table(cites, options.report)[0]
        ends = roles.endpoint_columns(edges, options)
        if options.directed and options.source is None and not edges.has_header:
            ends = ends[1], ends[0]  # a line names the cited paper first
        return data_from_tables(edges, ends, [listed], options)


def read_list(file: File, options: Options) -> GraphData:
    """Read lines of a node and its neighbors, which in SIF follow a link type."""
    text, is_sif = file.text(), options.report.format == "sif"
    if is_sif:  # it has no quotes
        sep = file.sep or ("\t" if "\t" in text else WHITESPACE)
        lines = re.sub(r"(?m)^# .*", "", text).split("\n")
        rows = [Row(number, line.split(sep)) for number, line in enumerate(lines, 1)]
    else:  # as in networkx, but a # inside an id starts no comment
        text = re.sub(r"\A#.*(?=\n# GMT)|(?<!\S)#+(?=\s).*", "", text)
        if tag := re.search(r"(?<!\S)#\w+", text):
            options.report._warn(f"{tag[0]!r} was read as a comment, and not as an id.")
        text = re.sub(r"(?<!\S)#.*", "", text)
        sep = file.sep or next((sep for sep in "\t,;" if sep in text), WHITESPACE)
        rows = list(split_rows(text.split("\n"), sep, {}))
    links: dict[object, tuple[int, dict]] = {}
    names: dict[str, None] = {}
    for row in rows:
        cells = [cell.strip() for cell in row.cells if cell.strip()]
        if (is_sif and len(cells) == 2) or any(cell.startswith("{") for cell in cells):
            start = "a node, a link type" if is_sif else "a node"
            raise ValueError(f"Line {row.line} must hold {start} and its neighbors.")
        kind = {"interaction": cells.pop(1)} if is_sif and cells[1:] else {}
        for end in cells[1:]:
            link = {"source": cells[0], "target": end, **kind}
            # Cytoscape ignores a link that is repeated.
            links[tuple(link.values()) if is_sif else len(links)] = row.line, link
        names |= dict.fromkeys(cells)
    if not names:
        raise ValueError("The file is empty, apart from comments and blank lines.")
    if file.nodes is None and not options.bipartite:
        file = replace(file, nodes=Table({"id": as_column(names)}, str))
    return _from_lines(list(links.values()), file, options)


def read_dict_lines(file: File, options: Options) -> GraphData:
    """Read networkx's edge list, in which a line is `a b {'weight': 3}`."""
    links = []
    for number, line in enumerate(file.text().split("\n"), 1):
        parts = re.fullmatch(r"(.+?)([ \t,;|])(\{.*\})", line.strip())
        if parts is None and line.strip()[:1] in ("", "#"):
            continue
        try:
            source, target = parts[1].split(parts[2])  # type: ignore[index]
            data = ast.literal_eval(re.sub(r"\bnp\.\w+\((.*?)\)", r"\1", parts[3]))  # type: ignore[index]
            links.append((number, {**data, "source": source, "target": target}))
        except (ValueError, SyntaxError, TypeError, RecursionError) as error:
            raise ValueError(
                f"Line {number} must hold two ids and a dict of plain values. If ids "
                'hold spaces, write the file with delimiter="\\t".'
            ) from error
    return _from_lines(links, file, options)


def _from_lines(links: list[tuple], file: File, options: Options) -> GraphData:
    """Build from each link's line number and dictionary."""
    columns: dict = dict.fromkeys(("source", "target"), as_column([]))
    columns |= record_columns([link for _, link in links], options)
    table = file.table(columns, lambda row: f"line {links[row][0]}")
    options = replace(options, source="source", target="target")
    return data_from_edgelist(table, _read_nodes(file, table, options.report), options)

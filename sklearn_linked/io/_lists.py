"""Line formats: LINQS, adjacency lists, SIF and networkx's edge lists."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._tables import roles
from .._tables.edgelist import data_from_edgelist, data_from_tables
from .._tables.ids import as_typed, read_ids
from .._tables.networkx import Edge, as_first_given, record_columns
from .._tables.node_table import NodeList
from .._tables.options import Options
from .._tables.parsing import plain_texts
from .._tables.table import Table, as_column
from .._tables.values import read_numbers
from .._utils.sparse import check_matrix
from ._edge_lists import read_edge_table, read_nodes
from ._files import File, prefix_errors_with_path
from ._table_files import read_table
from ._text import WHITESPACE, Row, colon_heads, split_rows, warn_of_joined


def read_linqs(file: File, options: Options) -> GraphData:
    """Read links from `.cites`, and words and classes from `.content`."""
    cites = file
    if file.nodes is None and file.suffix == ".content":
        cites = replace(file, path=file.sibling(".cites"))
    path = Path(file.nodes or file.sibling(".content")).expanduser()
    with prefix_errors_with_path(path):
        content = replace(file, path=path, sep=None, header=False)
        table = read_table(content, options.report)[0]
        *columns, last = list(table.columns)[1:] or [0]
        classes = plain_texts(table.columns[last])
        if not columns or "" in classes:
            raise ValueError(
                f"Found too few cells in {table.place(int(np.argmax(classes == '')))}. "
                "Each line must hold an id, the attributes and a class."
            )
        matrix = sp.hstack(
            [sp.coo_array(read_numbers(table, x)[:, None]) for x in columns]
        )
        attributes = check_matrix(matrix, "attributes")
        labels = {"labels": as_typed(classes)}
        ids = read_ids(table, 0)
    listed = NodeList(table.in_file(path), 0, ids, attributes, labels)
    with prefix_errors_with_path(cites.path):
        edges = read_edge_table(cites, options.report)[0]
        ends = roles.endpoint_columns(edges, options)
        if options.directed and options.source is None and not edges.has_header:
            ends = ends[1], ends[0]  # a line names the cited paper first
        return data_from_tables(edges, ends, [listed], options)


def read_list(file: File, options: Options) -> GraphData:
    """Read lines of a node and its neighbors, which in SIF follow a link type."""
    text, is_sif = file.text(), options.report.format == "sif"
    brackets: tuple[str, ...] = ("{",)  # as in a dict or a list that was printed
    if is_sif:  # it has no quotes
        sep = file.sep or ("\t" if "\t" in text else WHITESPACE)
        lines = re.sub(r"(?m)^# .*", "", text).split("\n")
        rows = [Row(number, line.split(sep)) for number, line in enumerate(lines, 1)]
    else:  # as in networkx, but a # inside an id starts no comment
        text = re.sub(r"\A#.*(?=\n# GMT)|(?<!\S)#+(?=\s).*", "", text)
        if tag := re.search(r"(?<!\S)#\w+", text):
            options.report._warn(f"{tag[0]!r} was read as a comment, and not as an id.")
        text = re.sub(r"(?<!\S)#.*", "", text)
        if heads := colon_heads(text.split("\n")):
            text = re.sub(r"[ \t]*:[ \t]*", ":", text)
        usual = "," if " " in "".join(heads) else WHITESPACE
        sep = file.sep or next((sep for sep in "\t,;" if sep in text), usual)
        if heads:
            text, brackets = text.replace(":", sep), ("{", "[")
        joined: dict[int, int] = {}
        rows = list(split_rows(text.split("\n"), sep, {}, joined))
        warn_of_joined(joined, file.path, options.report)
    links: dict[object, tuple[int, dict]] = {}
    names: dict[str, None] = {}
    for row in rows:
        cells = list(filter(None, plain_texts(row.cells)))
        if (is_sif and len(cells) == 2) or any(x.startswith(brackets) for x in cells):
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
            edge = as_first_given(Edge(source, target, data, True), {}, options)
            source, target, data, _ = edge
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
    return data_from_edgelist(table, read_nodes(file, table, options.report), options)

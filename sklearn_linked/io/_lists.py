"""Formats whose lines are no table's rows: LINQS, SIF, and networkx's lists."""

import ast
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._tables.edgelist import data_from_edgelist, data_from_tables
from .._tables.ids import as_typed, read_ids
from .._tables.node_table import NodeList
from .._tables.options import Options
from .._tables.records import record_columns
from .._tables.roles import endpoint_columns
from .._tables.table import Table, TableLike, as_column
from .._tables.values import read_numbers
from .._utils.sparse import check_matrix
from ._edge_lists import read_edge_table, read_nodes
from ._files import File, prefix_errors_with_path
from ._table_files import read_table
from ._text import WHITESPACE, split_rows


def sibling(file: File, suffix: str) -> Path:
    """Return the other file of a LINQS pair, which may not exist."""
    name, at = file.path.name, file.path.name.lower().rindex(file.suffix)
    return file.path.with_name(name[:at] + suffix + name[at + len(file.suffix) :])


def read_linqs(file: File, nodes: os.PathLike | None, options: Options) -> GraphData:
    """Read links from `.cites`, and words and classes from `.content`."""
    cites = file
    if nodes is None and file.suffix == ".content":
        cites = replace(file, path=sibling(file, ".cites"))
    path = Path(nodes or sibling(file, ".content")).expanduser()
    if options.bipartite:
        raise ValueError(f"{path} describes one node set; leave out bipartite=.")
    with prefix_errors_with_path(path):
        listed = _read_content(replace(file, path=path, sep=None), options)
    with prefix_errors_with_path(cites.path):
        edges = read_edge_table(cites, options)[0].table
        ends = endpoint_columns(edges, options)
        if options.directed and options.source is None and not edges.has_header:
            ends = ends[1], ends[0]  # a line names the cited paper first
        return data_from_tables(edges, ends, [listed], options)


def _read_content(file: File, options: Options) -> NodeList:
    table = read_table(file, lambda first, rest: False, options.report).table
    last = len(table.columns) - 1
    if last < 2:
        raise ValueError("Each line must hold an id, the attributes and a class.")
    columns = [sp.csr_array(read_numbers(table, i)[None]) for i in range(1, last)]
    classes = np.array(table.columns[last], dtype=object)
    if gaps := [row for row, value in enumerate(classes) if value == ""]:
        raise ValueError(
            f"Found too few cells in {table.place(gaps[0])}, where the others have "
            f"{last + 1}. The file may be truncated."
        )
    labels = as_typed(as_column(str(value).strip() for value in classes))
    attributes = check_matrix(sp.vstack(columns).T, "attributes")
    named = replace(table, place=lambda row: f"{table.place(row)} of {file.path}")
    return NodeList(named, 0, read_ids(table, 0), attributes, {"labels": labels})


def read_list(file: File, nodes: "TableLike | None", options: Options) -> GraphData:
    """Read lines of a node and its neighbors, which in SIF follow a link type."""
    text, is_sif = file.text(), options.report.format == "sif"
    if not is_sif:  # as in networkx, but a # inside an id starts no comment
        text = re.sub(r"\A#.*(?=\n# GMT)", "", text)
        if tag := re.search(r"(?<!\S)#\w+", re.sub(r"(?<!\S)#+\s.*", "", text)):
            options.report._warn(f"{tag[0]!r} was read as a comment, and not as an id.")
        text = re.sub(r"(?<!\S)#.*", "", text)
    sep = file.sep or next(
        (s for s in "\t" + ",;" * (not is_sif) if s in text), WHITESPACE
    )
    if is_sif:  # it has no quotes
        lines = [x for x in enumerate(text.split("\n"), 1) if not x[1].startswith("# ")]
        rows = [(number, line.split(sep)) for number, line in lines]
    else:
        rows = [row[:2] for row in split_rows(text.split("\n"), sep)]
    links: list[tuple] = []
    names: dict[str, None] = {}
    for number, row in rows:
        cells = [cell.strip() for cell in row if cell.strip()]
        if (is_sif and len(cells) == 2) or any(cell.startswith("{") for cell in cells):
            start = "a node, a link type" if is_sif else "a node"
            raise ValueError(f"Line {number} must hold {start} and its neighbors.")
        kind = cells.pop(1) if is_sif and cells[1:] else None
        links += [(cells[0], end, kind, number) for end in cells[1:]]
        names |= dict.fromkeys(cells)
    if not names:
        raise ValueError("The file is empty, apart from comments and blank lines.")
    if is_sif:  # Cytoscape ignores a link that is repeated
        links = list({link[:3]: link for link in links}.values())
    keys = ("source", "target", "interaction")[: 2 + is_sif]
    records = [dict(zip(keys, link, strict=False)) for link in links]
    if nodes is None and not options.bipartite:
        nodes = Table({"id": as_column(names)}, str)
    return _from_records(records, [link[3] for link in links], file, nodes, options)


def read_dict_lines(
    file: File, nodes: "TableLike | None", options: Options
) -> GraphData:
    """Read networkx's edge list, in which a line is `a b {'weight': 3}`."""
    records, numbers = [], []
    for number, line in enumerate(file.text().split("\n"), 1):
        parts = re.fullmatch(r"(.+?)([ \t,;|])(\{.*\})", line.strip())
        if parts is None and line.strip()[:1] in ("", "#"):
            continue
        try:
            source, target = parts[1].split(parts[2])  # type: ignore[index]
            data = ast.literal_eval(re.sub(r"\bnp\.\w+\((.*?)\)", r"\1", parts[3]))  # type: ignore[index]
            records.append({**data, "source": source, "target": target})
        except (ValueError, SyntaxError, TypeError, RecursionError) as error:
            raise ValueError(
                f"Line {number} must hold two ids and a dict of plain values. If ids "
                'hold spaces, write the file with delimiter="\\t".'
            ) from error
        numbers.append(number)
    return _from_records(records, numbers, file, nodes, options)


def _from_records(
    records: list[dict],
    lines: list[int],
    file: File,
    nodes: "TableLike | None",
    options: Options,
) -> GraphData:
    no_links: dict = dict.fromkeys(("source", "target"), as_column([]))
    columns = no_links | record_columns(records, options)
    table = Table(
        columns, lambda i: f"line {lines[i]}", True, file.decimal, file.dayfirst
    )
    options = replace(options, source="source", target="target")
    return data_from_edgelist(table, read_nodes(nodes, table, file, options), options)

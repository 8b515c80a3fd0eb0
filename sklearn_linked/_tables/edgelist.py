"""Building a graph from an edge table and, optionally, node tables."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import scipy.sparse as sp

from .._graph.attributes import column_names, is_frame, to_pandas
from .._graph.data import GraphData
from .._graph.nodes import Nodes
from . import roles, two_sets
from .ids import Ids, Numbering, factorize, number_nodes, read_ends, unify
from .link_rows import read_links
from .node_table import NodeList, list_nodes, node_table, pad_attributes
from .options import Column, Options
from .table import (
    UNNAMED_INDEX,
    Table,
    TableLike,
    as_column,
    as_list,
    is_exact_in_float,
    named_columns,
    row_of,
)
from .two_sets import SEVERAL_TABLES

_INTEGERS_AND_GAPS = re.compile(r"(?:(?:\d++|null|na|nan|none|#?n/a)\0)*+")


def data_from_edgelist(
    edges: TableLike,
    nodes: "TableLike | None",
    options: Options,
    is_undirected: np.ndarray | bool = False,
) -> GraphData:
    """Build the graph that `Graph.from_edgelist` describes."""
    table = edge_table(edges)
    ends = roles.endpoint_columns(table, options)
    is_one_table = nodes is not None and not _is_pair(nodes)
    try:
        options = two_sets.settle_node_sets(table, ends, is_one_table, options)
        listed = list_nodes(_node_tables(nodes, ends[1], options), options)
        graph_data = data_from_tables(table, ends, listed, options, is_undirected)
    except ValueError as error:
        raise ValueError(f"{error}{options.report._guesses}") from error
    if options.bipartite and is_one_table:
        _refuse_table_of_both_sets(graph_data)
        if listed[0] is None:  # the table's rows come first, so that its y lines up
            return graph_data.among(np.argsort(-graph_data.nodes.sides, kind="stable"))  # type: ignore[operator]
    return graph_data


def edge_table(edges: TableLike) -> Table:
    """Return the columns of a DataFrame, an array, records, or pairs and triples."""
    edges = to_pandas(edges)
    is_table = isinstance(edges, Table | Mapping | np.ndarray) or is_frame(edges)
    if sp.issparse(edges) or not (is_table or _is_column(edges)):
        raise ValueError(
            f"edges must be pairs, triples or a DataFrame; got a {type(edges).__name__}"
            ". For a file, use io.read_graph; for a matrix, Graph(adjacency)."
        )
    edges = edges if is_table else list(edges)
    if (table := named_columns(edges, "edges")) is not None:
        return _by_position(_with_index(table))
    if isinstance(edges, np.ndarray) and edges.ndim == 2:
        if edges.shape[0] == 2 and edges.shape[1] > 4:
            raise ValueError(
                f"The edges must have one row a link; got shape {edges.shape}. "
                "Pass edges.T."
            )
        array = edges if np.ma.is_masked(edges) else np.asarray(edges)
        return Table(dict(enumerate(map(as_column, array.T))), row_of("edges"))
    rows = list(edges)  # type: ignore[arg-type]
    row_types: tuple = tuple, list, np.ndarray
    widths = [len(row) if isinstance(row, row_types) else 0 for row in rows] or [2]
    for number, width in enumerate(widths):
        if width < 2 or width != widths[0]:
            raise ValueError(
                f"The edges must be all pairs or all triples, but row {number} is "
                f"{rows[number]!r}."
            )
    columns = (as_column(row[i] for row in rows) for i in range(widths[0]))
    return Table(dict(enumerate(columns)), row_of("edges"))


def _with_index(table: Table) -> Table:
    """Add the named levels of a frame's index: in front, if they must be the ends."""
    levels = {k: level for k, level in table.index.items() if k != UNNAMED_INDEX}
    names = list(table.columns)
    not_ends = {roles.named_like(names, roles.WEIGHTS), roles.time_column(names)}
    if len(levels) > 1 or len(set(names) - not_ends) < 2:
        return table.with_columns(levels | table.columns)
    return replace(table, columns=table.columns | levels, index=levels)


def _by_position(table: Table) -> Table:
    """Replace generated column names, such as f0 and f1, by positions."""
    names = [name for name in table.columns if not roles.is_row_number(name)]
    for prefix, start in (("", 0), ("f", 0), ("_", 0), ("_", 1)):
        if names == [f"{prefix}{start + i}" for i in range(len(names))]:
            return table.with_columns(dict(enumerate(map(table.columns.get, names))))
    return table


def data_from_tables(
    table: Table,
    ends: tuple[Column, Column],
    listed: Sequence[NodeList | None],
    options: Options,
    is_undirected: np.ndarray | bool = False,
) -> GraphData:
    """Build from the edges' columns and one node list (or None) for each node set."""
    report = options.report
    report.columns = {"source": ends[0], "target": ends[1], **report.columns}
    sets = _number_sets(table, ends, listed, options)
    sizes = tuple(len(numbering.names) for numbering in sets)
    names = np.concatenate([numbering.names for numbering in sets])
    for numbering in sets:
        if table.from_text and numbering.names.dtype == object:
            _warn_of_odd_names(numbering, options)
    blocks = [
        None if nodes is None else pad_attributes(nodes.attributes, size)
        for nodes, size in zip(listed, sizes, strict=True)
    ]
    if len(sets) == 1:
        positions, sides, attributes = sets[0].ends, None, blocks[0]
    else:
        if options.symmetrize == "mutual":
            raise ValueError(
                'Links between two node sets run one way, so symmetrize="mutual" '
                "would keep none. Leave it out."
            )
        positions = [sets[0].ends[0], sets[1].ends[0] + np.int32(sizes[0])]
        sides = np.repeat([0, 1], sizes)
        attributes = two_sets.block_diagonal(blocks, sizes)
    if options.bipartite is None or (options.bipartite and not any(listed)):
        two_sets.refuse_merged_tables(table, positions, names, options)
    free = [name for name in table.columns if name not in ends]
    is_extra = np.concatenate([np.arange(len(s.names)) >= s.n_listed for s in sets])
    graph_data = GraphData(
        Nodes(names, sides),
        read_links(table, free, positions, len(names), options, is_undirected),
        attributes,
        column_names(attributes),
        _join_node_data(listed, sizes),
        is_unlisted=is_extra if attributes is not None and is_extra.any() else None,
    )
    if len(sets) == 1 or not all(listed) or sets[0].n_listed == sizes[0]:
        return graph_data
    # The rows of both node tables come first, so that a y taken from them lines up.
    return graph_data.among(np.argsort(is_extra, kind="stable"))


def _node_tables(
    nodes: "TableLike | None", target: Column, options: Options
) -> list[Table | None]:
    """Return a table, or None, for each node set."""
    is_pair = _is_pair(nodes)
    node_id = options.node_id
    for option in ("node_id", "attributes", "labels") if nodes is None else ():
        if (given := getattr(options, option)) is not None and np.size(given):
            raise ValueError(f"{option}= names columns of a node table. Pass nodes=.")
    several = list(nodes.values()) if isinstance(nodes, Mapping) else nodes
    if not is_pair and isinstance(several, list | tuple):
        first = to_pandas(next(iter(several), None))
        if is_frame(first) and first.ndim == 2:
            raise ValueError(f"nodes takes one table, or a pair. {SEVERAL_TABLES}")
    if (is_pair or isinstance(node_id, tuple)) and not options.bipartite:
        raise ValueError("Two node tables, or two node_id, need bipartite=True.")
    parts = nodes if _is_pair(nodes) else [nodes]
    tables = [None if part is None else node_table(part, node_id) for part in parts]
    if is_pair or not options.bipartite:
        return tables
    only = tables[0]
    is_second = only is not None and two_sets.describes(only, node_id, target)
    return [None, only] if is_second else [only, None]


def _is_pair(nodes: object) -> TypeGuard[Sequence]:
    """Tell a pair of node tables from a list of two names."""
    if not isinstance(nodes, tuple | list) or len(nodes) != 2:
        return False
    records = [part for part in nodes if isinstance(part, dict)]
    if sum(not all(map(_is_column, part.values())) for part in records) == 2:
        return False
    kinds = Table | dict | list | range | np.ndarray | sp.sparray | sp.spmatrix | None
    return all(isinstance(part, kinds) or is_frame(to_pandas(part)) for part in nodes)


def _is_column(value: object) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def _number_sets(
    table: Table,
    ends: tuple[Column, Column],
    listed: Sequence[NodeList | None],
    options: Options,
) -> list[Numbering]:
    given = [nodes for nodes in listed if nodes is not None]
    by_set = [ends] if len(listed) == 1 else [ends[:1], ends[1:]]
    columns = [ids for names in by_set for ids in read_ends(table, names)]
    from_text = table.from_text or any(nodes.table.from_text for nodes in given)
    unified = unify(columns + [nodes.ids for nodes in given], from_text)
    columns, rest = unified[: len(columns)], unified[len(columns) :]
    ends_by_set = [columns] if len(listed) == 1 else [columns[:1], columns[1:]]
    sets = []
    for nodes, own_ends in zip(listed, ends_by_set, strict=True):
        if nodes is None:
            sets.append(number_nodes(None, own_ends))
            continue
        ids = rest.pop(0)
        _refuse_repeats(nodes, ids)
        sets.append(number_nodes(ids, own_ends))
        names, positions, n_listed = sets[-1]
        has_match = any((end < n_listed).any() for end in positions)
        known, unlisted = names[:n_listed].tolist(), names[n_listed:].tolist()
        where = f"the node column {nodes.id_name!r}"
        report_unlisted(known, unlisted, has_match, where, options)
    return sets


def _warn_of_odd_names(numbering: Numbering, options: Options) -> None:
    """Warn of names that may mark missing ids, or be variants of another name."""
    names = list(map(str, numbering.names))
    # Normalizing one long text is many times faster than normalizing each name.
    typed = "\0".join(names) + "\0"
    joined = unicodedata.normalize("NFKC", typed).lower()
    joined = joined.replace(".\0", "\0").replace("\u2019", "'")
    gaps = ["\\N"] if "\\N" in names else []
    if _INTEGERS_AND_GAPS.fullmatch(joined):  # a repeated NULL joins unrelated nodes
        n_rows = np.bincount(np.concatenate(numbering.ends), minlength=len(names))
        gaps = [x for x in numbering.names[n_rows > 1] if not str(x).isdecimal()]
    if gaps:
        options.report._warn(
            f"'{gaps[0]}' was read as a node, but may mark missing ids. If so, fill "
            "them in or drop the rows."
        )
    if joined == typed:
        return
    first: dict[str, str] = {}
    for key, name in zip(joined.split("\0"), names, strict=False):
        if first.setdefault(key, name) != name and (len(name) > 1 or name.isdigit()):
            options.report._warn(
                f"{first[key]!a} and {name!a} are two nodes, which differ only in "
                "case, punctuation or Unicode form. If they are one, spell them alike."
            )
            return


def _refuse_repeats(nodes: NodeList, ids: Ids) -> None:
    merged, names = factorize(ids.distinct)
    codes = merged[ids.codes]
    if len(names) < len(codes):
        row = int(np.flatnonzero(np.bincount(codes)[codes] > 1)[-1])
        raise ValueError(
            f"Node ids must be unique, but {names.tolist()[codes[row]]!r} in column "
            f"{nodes.id_name!r} is repeated in {nodes.table.place(row)}. Keep one row "
            f"a node, or name the id column with node_id=. {SEVERAL_TABLES}"
        )


def _refuse_table_of_both_sets(graph_data: GraphData) -> None:
    """Refuse one table for both sets, which would repeat a set as isolated nodes."""
    names = graph_data.nodes.names
    if names.dtype != object:  # numbers often stand for a node in each set
        return
    is_linked = graph_data.links.degree() > 0
    linked = set(names[is_linked])
    strays = [name for name in names[~is_linked] if name in linked]
    if strays and len(linked) == is_linked.sum():
        raise ValueError(
            f"The node table lists {strays[:3]}, which belong to the other node set. "
            "Give each set its own table, as nodes=(first, second); either may be None."
        )


def report_unlisted(
    listed: list, unlisted: list, has_match: bool, where: str, options: Options
) -> None:
    """Warn of nodes that only the edges name; refuse if they name no listed one."""
    # With the edges' own id column, a table may list only nodes that have no link yet.
    ends = [options.report.columns.get(end) for end in ("source", "target")]
    has_own_ids = options.node_id is not None and options.node_id in ends
    may_be_new = has_own_ids and len({type(x) for x in listed[:1] + unlisted[:1]}) == 1
    if listed and unlisted and not (has_match or may_be_new):
        raise ValueError(
            f"No id in {where}, such as {listed[:3]}, occurs in the edges, whose ids "
            f"are like {unlisted[:3]}. Give each node the id that the edges use, or "
            "name a table's id column with node_id=."
        )
    if unlisted:
        options.report._warn(
            f"{len(unlisted):,} node(s) in the edges are missing from the node table, "
            f"such as {unlisted[:3]}. They come last, without attributes or labels."
        )


def _join_node_data(
    listed: Sequence[NodeList | None], sizes: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """Give all nodes each column of node data, with NaN, NaT or None for gaps."""
    pieces: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for start, nodes in zip((0, sizes[0]), listed, strict=False):
        for key, values in ({} if nodes is None else nodes.node_data).items():
            pieces.setdefault(key, []).append((values, start + np.arange(len(values))))
    node_data = {}
    for key, parts in pieces.items():
        columns, rows = zip(*parts, strict=True)
        node_data[key] = values = _concatenated(columns)
        if len(values) < sum(sizes):  # as floats, long ids would lose digits
            dtype = values.dtype if values.dtype.kind in "fMm" else object
            node_data[key] = np.full(sum(sizes), None, dtype)
            node_data[key][np.concatenate(rows)] = values
    return node_data


def _concatenated(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Join columns, as objects if no one type holds them all exactly."""
    kinds = {column.dtype.kind for column in columns}
    integers = [column for column in columns if column.dtype.kind in "iu"]
    are_floats = kinds <= set("biuf") and all(map(is_exact_in_float, integers))
    if len(kinds) == 1 or are_floats:
        return np.concatenate(columns)
    return as_column(value for column in columns for value in as_list(column))

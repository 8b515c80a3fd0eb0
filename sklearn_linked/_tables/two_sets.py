"""Graphs with two node sets, such as users and items."""

import itertools
import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._graph.adjacency import aligned_rows, is_boolean, warn_of_unused_labels
from .._graph.attributes import (
    Attributes,
    AttributesLike,
    check_attributes,
    column_names,
    is_frame,
    numeric_attributes,
)
from .._graph.data import GraphData
from .._graph.link_table import MAX_LINK_TYPES
from .._graph.links import Links
from .._graph.nodes import NamesLike, Nodes
from .._utils.arrays import sorted_unique
from .._utils.limits import MAX_NODES, check_limit, check_memory
from .._utils.optional import pd
from .._utils.sparse import check_matrix, to_canonical_csr
from .._utils.typing import MatrixLike
from .ids import factorize, read_ids
from .node_table import find_ids, pad_attributes
from .options import Column, Options, Report
from .roles import are_alike, are_users_and_items, given_columns
from .table import Table

SEVERAL_TABLES = "For tables that each have their own ids, use sklearn_linked.Database."
# Fewer ids than this can form a range by chance.
_MIN_IDS = 10


def _id_space(name: Column) -> str:
    """Return the kind of node in a header of Neo4j such as `:END_ID(Film)`, or ""."""
    return "".join(re.findall(r"[:_]ID\((.*)\)$", str(name)))


def describes(nodes: Table, node_id: Column, end: Column) -> bool:
    """Tell whether a node table's ids are named like a column of the edges."""
    wanted = node_id[0] if isinstance(node_id, tuple) else node_id
    id_name = find_ids(nodes, wanted, Report())
    if wanted is None and str(id_name).lower() == "id":  # that names neither set
        id_name = next(iter(nodes.columns))
    return are_alike(id_name, end) or _id_space(id_name) == _id_space(end) != ""


def settle_node_sets(
    table: Table, ends: tuple[Column, Column], is_one_table: bool, options: Options
) -> Options:
    """Set `bipartite` from the column names, unless the user has set it."""
    if options.bipartite is not None:
        return options
    spaces = [_id_space(end) for end in ends]
    is_recbole = are_users_and_items(*ends) and str(ends[0]).endswith(":token")
    if is_recbole or (all(spaces) and spaces[0] != spaces[1]):
        return replace(options, bipartite=True)
    if not are_users_and_items(*ends):
        return options
    users, items = (set(map(str, read_ids(table, end).distinct)) for end in ends)
    needs_one_set = options.directed or options.link_type or is_one_table
    needs_one_set = needs_one_set or options.symmetrize == "mutual"
    are_two = not needs_one_set and not users.isdisjoint(items)
    options.report._warn(
        f"{ends[0]!r} and {ends[1]!r} were read as "
        f"{'two node sets, as they share ids' if are_two else 'one node set'}. Pass "
        "bipartite=True for two sets, or bipartite=False to make equal ids one node."
    )
    return replace(options, bipartite=True) if are_two else options


def refuse_merged_tables(
    table: Table, ends: list[np.ndarray], names: np.ndarray, options: Options
) -> None:
    """Refuse link types whose ends are the row numbers of different tables."""
    roles = given_columns(list(table.columns), options, ("link_type",))
    column = roles.get("link_type")
    if column is None or names.dtype == object:
        return
    codes, types = factorize(table.columns[column])
    if len(types) > MAX_LINK_TYPES:
        return  # they are refused later
    targets, suspects = {}, {}
    for code, kind in enumerate(types.tolist()):
        first, second = (names[end[codes == code]] for end in ends)
        targets[kind] = sorted_unique(second)
        # In a tree or in citations, ids rise along every link, or fall.
        if not options.bipartite and 0 < np.mean(first < second) < 1:
            pair = sorted_unique(first), targets[kind]
            suspects[f"sources and the targets of {kind!r}"] = pair
    for one, two in itertools.combinations(targets if options.bipartite else (), 2):
        suspects[f"targets of {one!r} and of {two!r}"] = targets[one], targets[two]
    for what, pair in suspects.items():
        short, long = sorted(pair, key=np.max)
        if _are_two_ranges(short, long):
            fix = "list them in nodes=" if options.bipartite else "pass bipartite=False"
            raise ValueError(
                f"The {what} look like the rows of two tables, with ids up to "
                f"{short[-1]} and {long[-1]}, and equal ids would become one node. "
                f"{SEVERAL_TABLES} If equal ids are one node, {fix}."
            )


def _are_two_ranges(short: np.ndarray, long: np.ndarray) -> bool:
    """Tell whether both count up from about 0, and one stops well before the other."""
    end = short[-1]
    n_beyond = np.count_nonzero(long > end)
    is_filled = short[0] >= 0 and len(short) > max(end / 2, 2)
    starts_alike = 2 * np.count_nonzero(long <= end) / (end + 1) > len(long) / long[-1]
    goes_on = n_beyond >= max(_MIN_IDS, len(long) / 10)
    return bool(is_filled and starts_alike and goes_on)


def data_from_biadjacency(
    biadjacency: MatrixLike,
    attributes: tuple[AttributesLike, AttributesLike],
    names: tuple[NamesLike, NamesLike],
) -> GraphData:
    """Build the graph whose nodes are a matrix's rows, then its columns."""
    n_nodes = sum(getattr(biadjacency, "shape", ()))
    check_limit(n_nodes, MAX_NODES, "rows and columns in the biadjacency")
    check_memory(64 * n_nodes, "The biadjacency", "Drop the unused rows and columns.")
    matrix = check_matrix(biadjacency, "biadjacency")
    sizes = matrix.shape
    if is_frame(biadjacency):
        if names[0] is None:
            warn_of_unused_labels(biadjacency.index, "row_names=frame.index")
        if names[1] is None:
            warn_of_unused_labels(biadjacency.columns, "column_names=frame.columns")
    sets = [Nodes.checked(*side).names for side in zip(names, sizes, strict=True)]
    nodes = Nodes(np.concatenate(sets), np.repeat([0, 1], sizes))
    adjacency = to_canonical_csr(sp.block_array([[None, matrix], [matrix.T, None]]))
    labels = biadjacency.axes if is_frame(biadjacency) else [None, None]
    blocks = []
    for side, size in enumerate(sizes):
        own_names = None if names[side] is None else sets[side]
        table = aligned_rows(attributes[side], own_names, labels[side])
        blocks.append(check_attributes(table, size))
    joined = block_diagonal(blocks, sizes)
    links = Links((adjacency,), is_unweighted=is_boolean(biadjacency))
    return GraphData(nodes, links, joined, column_names(joined))


def block_diagonal(blocks: list[Attributes], sizes: tuple[int, ...]) -> Attributes:
    """Give each set its own columns, which are zero or empty for the other set."""
    given = [block for block in blocks if block is not None]
    if not given:
        return None
    if all(is_frame(block) or block.dtype == object for block in given):
        return _join_tables(blocks, sizes)
    try:
        matrices = [numeric_attributes(block) for block in blocks]
    except ValueError as error:
        raise ValueError(
            "One node set has a matrix of attributes, and the other has text or gaps. "
            "Give both as DataFrames, or encode the second kind first."
        ) from error
    matrices = [
        sp.csr_array((size, 0), dtype=np.float32) if matrix is None else matrix
        for matrix, size in zip(matrices, sizes, strict=True)
    ]
    return to_canonical_csr(sp.block_diag(matrices, format="csr"))


def _join_tables(blocks: list[Attributes], sizes: tuple[int, ...]) -> Attributes:
    n_rows = sum(sizes)
    tables = (pd.DataFrame(block).infer_objects() for block in blocks)
    first, second = (pad_attributes(table, n_rows, 0.0) for table in tables)
    first.index, second.index = range(n_rows), np.roll(range(n_rows), -sizes[0])
    by_row = {"left_index": True, "right_index": True}
    return first.merge(second, how="left", suffixes=("_0", "_1"), **by_row)

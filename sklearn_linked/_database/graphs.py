"""The `Graph` of some tables' foreign keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction import FeatureHasher

from .._graph import GraphData
from .._graph.attributes import column_names
from .._graph.link_table import MAX_LINK_TYPES, LinkTable
from .._graph.links import Links
from .._graph.nodes import Nodes, as_names
from .._tables.roles import is_code
from .._utils.optional import import_optional
from .._utils.sparse import to_canonical_csr
from .._utils.warnings import warn
from .._views import Graph
from .clock import DAY, as_datetimes
from .rows import Rows
from .store import Store
from .tokens import distinct_texts, token_matrix
from .validation import split_column

MAX_CATEGORIES = 64
N_HASHES = 4096
# A table's attributes, and their names.
Block = tuple[sp.csr_array, list[str]]


class Join(NamedTuple):
    """Each row of `table` links two ends: a foreign key's parent, or itself (None)."""

    table: str
    ends: tuple[str | None, str | None]

    def end_tables(self, store: Store) -> list[str]:
        """Return the tables of the two ends."""
        keys = store.tables[self.table].keys
        return [self.table if end is None else keys[end].parent for end in self.ends]


def tables_as_graph(
    store: Store, names: Sequence[str], at: float, weight: Any, directed: bool
) -> Graph:
    """Return the graph that `Database.graph` describes."""
    joins = _read_joins(store, names)
    pairs = [join.end_tables(store) for join in joins.values()]
    tables = list(dict.fromkeys(table for pair in pairs for table in pair))
    members = {name: np.flatnonzero(store.times(name) < at) for name in tables}
    weights = _read_weights(store, list(joins), weight)
    links = _links(store, joins, members, at, weights, directed)
    has_sides = len(tables) == 2 and all(first != second for first, second in pairs)
    ids = [store.tables[name].names(rows) for name, rows in members.items()]
    sides = np.repeat([0, 1], list(map(len, ids))) if has_sides else None
    node_names = np.concatenate(ids)
    if not has_sides and len(set(node_names.tolist())) < len(node_names):
        node_names = np.concatenate(list(map(_qualified, tables, ids)))
    blocks = {name: _encoded(store, name, rows) for name, rows in members.items()}
    return _graph(Nodes(node_names, sides), links, blocks)


def rows_as_graph(rows: Rows) -> Graph:
    """Return rows as a view of a graph, for the models that only take graphs.

    The table's rows come first, named by id, with their raw columns as attributes.
    The rows that they point to, or share a child with, follow as (table, id): a second
    node set, unless the table links to itself. It holds what the earliest row can see.
    """
    store, table, positions, *_ = query = rows._query
    at = query.times.min(initial=np.inf)
    joins = {f"{table}.{k}": Join(table, (None, k)) for k in store.tables[table].keys}
    for child, column in store.children(table):
        for other in store.tables[child].keys:
            reverse = Join(child, (other, column))
            if other != column and child != table and reverse not in joins.values():
                joins[f"{child}.{column}.{other}"] = Join(child, (column, other))
    joins = dict(list(joins.items())[:MAX_LINK_TYPES])
    others = [join.end_tables(store)[1] for join in joins.values()]
    members = {
        name: np.flatnonzero(store.times(name) < at) for name in [table, *others]
    }
    members[table] = np.union1d(members[table], positions)
    links = _links(store, joins, members, at, {}, directed=False)
    ids = [store.tables[name].names(found) for name, found in members.items()]
    names = np.concatenate([ids[0], *map(_qualified, list(members)[1:], ids[1:])])
    sides = None
    if others and table not in others:
        sides = np.arange(len(names)) >= len(ids[0])
    own = {
        name: column.values.iloc[members[table]].reset_index(drop=True)
        for name, column in store.tables[table].columns.items()
        if column.path not in query.drop
    }
    pandas = import_optional("pandas", "Database")
    frame = pandas.DataFrame(own).reindex(range(len(names))) if own else None
    data = GraphData(Nodes(names, sides), links, frame, column_names(frame))
    return Graph._of(data)[np.searchsorted(members[table], positions)]


def _qualified(table: str, ids: np.ndarray) -> np.ndarray:
    return as_names([(table, name) for name in ids.tolist()])


def _read_joins(store: Store, names: Sequence[str]) -> dict[str, Join]:
    chosen: dict[str, list[str]] = {}
    for name in names or [n for n, table in store.tables.items() if table.keys]:
        if name in store.tables:
            chosen[name] = list(store.tables[name].keys)
            continue
        table, column = split_column(name, store.tables)
        if column not in store.tables[table].keys:
            raise ValueError(f"{name} is not a foreign key.")
        chosen.setdefault(table, []).append(column)
    if not 0 < len(chosen) <= MAX_LINK_TYPES:
        raise ValueError(f"Name 1 to {MAX_LINK_TYPES} tables that have foreign keys.")
    joins = {}
    for table, keys in chosen.items():
        if not keys:
            raise ValueError(
                f"Table {table!r} has no foreign key, so it links nothing."
            )
        if len(keys) > 2:
            warn(
                f"Table {table!r} has the foreign keys {keys}, and a link has two "
                f"ends, so the first two are used. To choose, pass "
                f'"{table}.{keys[0]}", "{table}.{keys[2]}".'
            )
        ends = (None, keys[0]) if len(keys) == 1 else (keys[0], keys[1])
        joins[table] = Join(table, ends)
    return joins


def _read_weights(store: Store, tables: list[str], weight: Any) -> dict[str, Any]:
    if weight is None:
        return {}
    if not isinstance(weight, dict):
        owners = [name for name in tables if weight in store.tables[name].columns]
        weight = dict.fromkeys(owners or tables, weight)
    found = {}
    for table, name in weight.items():
        column = store.table(table).columns.get(name)
        if column is None or column.kind != "number":
            raise ValueError(f"The weight {table}.{name} is no column of numbers.")
        if np.isnan(column.numbers).any():
            raise ValueError(f"The weight {table}.{name} has gaps. Fill them in.")
        found[table] = column.numbers
    return found


def _links(
    store: Store,
    joins: dict[str, Join],
    members: dict[str, np.ndarray],
    at: float,
    weights: dict[str, np.ndarray],
    directed: bool,
) -> Links:
    """Return the links among `members`, which are numbered table after table."""
    node_of, n_nodes = {}, 0
    for name, rows in members.items():
        # The two spare entries serve null and dangling keys.
        node_of[name] = np.full(store.tables[name].n_rows + 2, -1, np.int32)
        node_of[name][rows] = n_nodes + np.arange(len(rows))
        n_nodes += len(rows)
    parts = []
    for code, join in enumerate(joins.values()):
        table, times = store.tables[join.table], store.times(join.table)
        sources, targets = (
            node_of[name][:-2] if end is None else node_of[name][table.keys[end][1]]
            for name, end in zip(join.end_tables(store), join.ends, strict=True)
        )
        values = weights.get(join.table, np.ones(table.n_rows)).astype(np.float32)
        codes = np.full(table.n_rows, code, np.int8)
        is_link = (sources >= 0) & (targets >= 0) & (sources != targets) & (times < at)
        parts.append(LinkTable(sources, targets, values, times, codes).take(is_link))
    if not parts:
        return Links.empty(n_nodes)
    found = LinkTable.concat(parts)
    found = found._replace(times=_graph_times(store, found.times))
    zone = store.clock.zone
    return Links.from_rows(
        found, n_nodes, directed=directed, type_names=tuple(joins), time_zone=zone
    )


def _graph_times(store: Store, times: Any) -> np.ndarray | None:
    """A graph dates all its links or none, so undated ones get the earliest time."""
    is_dated = np.isfinite(times)
    if not is_dated.any():
        return None
    times = np.where(is_dated, times, times[is_dated].min())
    return as_datetimes(times) if store.clock.has_dates else times


def _encoded(store: Store, table: str, rows: np.ndarray) -> Block:
    """Return columns as numbers, so that every model of graphs can read them."""
    found: dict[str, np.ndarray] = {}
    hashed = {}
    for name, column in store.tables[table].columns.items():
        if column.kind == "text" or (column.kind == "number" and is_code(name)):
            texts, codes = distinct_texts(store, table, name, rows)
            counts = np.bincount(codes, minlength=len(texts))
            if np.count_nonzero(counts) > MAX_CATEGORIES:
                hashed[name] = _hashed_tokens(texts, counts)[codes]
                continue
            for code in np.argsort(texts):
                if texts[code] and counts[code] > 1:
                    found[f"{name}={texts[code]}"] = codes == code
        elif column.kind != "other":
            values = column.numbers[rows] / (DAY if column.kind == "date" else 1)
            if not np.isnan(values).all():
                found[name] = np.where(np.isnan(values), np.nanmedian(values), values)
    dense = np.reshape(list(found.values()), (len(found), len(rows))).T
    names = [*found, *(f"{name}#{i}" for name in hashed for i in range(N_HASHES))]
    return sp.hstack([sp.csr_array(dense), *hashed.values()], dtype=np.float32), names


def _hashed_tokens(texts: list[str], counts: np.ndarray) -> sp.csr_array:
    """Mark the words and categories that rows share, in columns that never change."""
    matrix, tokens = token_matrix(texts)
    is_shared = counts @ matrix.sign() > 1
    hasher = FeatureHasher(N_HASHES, input_type="string", alternate_sign=False)
    columns = hasher.transform([[token] for token in tokens] + [[]])[:-1]
    return (matrix[:, is_shared] @ sp.csr_array(columns)[is_shared]).sign()


def _graph(nodes: Nodes, links: Links, blocks: dict[str, Block]) -> Graph:
    """Give each table its own columns, which are zero for the other tables."""
    names = [name for _, own in blocks.values() for name in own]
    if not names:
        return Graph._of(GraphData(nodes, links))
    if len(set(names)) < len(names):
        names = [
            f"{table}.{name}" for table, (_, own) in blocks.items() for name in own
        ]
    matrix = to_canonical_csr(sp.block_diag([block for block, _ in blocks.values()]))
    if len(names) < N_HASHES:
        pandas = import_optional("pandas", "Database")
        matrix = pandas.DataFrame(matrix.toarray(), columns=names)
    return Graph._of(GraphData(nodes, links, matrix, np.array(names, object)))

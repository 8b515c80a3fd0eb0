"""The `Graph` of some tables' foreign keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction import FeatureHasher

from .._graph import GraphData
from .._graph.link_table import MAX_LINK_TYPES, LinkTable
from .._graph.links import Links, table_matrix
from .._graph.nodes import Nodes, as_names
from .._tables.roles import is_code
from .._utils.optional import import_optional
from .._utils.sparse import to_canonical_csr
from .._utils.warnings import warn
from .._views import Graph
from .clock import DAY, as_datetimes
from .hindsight import hindsight_columns
from .store import Store
from .tokens import distinct_texts, token_matrix
from .validation import split_column

MAX_CATEGORIES = 64
N_HASHES = 4096
# A chain of foreign keys. The empty one leads from a row to itself.
Keys = tuple[str, ...]
# A table's attributes, and their names.
Block = tuple[sp.csr_array, list[str]]


class Join(NamedTuple):
    """Each row of `table` links two ends, each given by the keys that lead to it."""

    table: str
    ends: tuple[Keys, Keys]

    def end_tables(self, store: Store) -> list[str]:
        """Return the tables of the two ends."""
        return [store.table_behind(self.table, keys) for keys in self.ends]

    def pairs(self, store: Store) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's two ends, or -1, and the time from which it links them."""
        found, times = [], store.times(self.table)
        for keys in self.ends:
            table, rows = self.table, np.arange(len(times))
            for key in keys:
                # The spare last entries serve the rows that have no end.
                times = np.maximum(times, np.append(store.times(table), np.inf)[rows])
                table, positions = store.tables[table].keys[key]
                rows = np.append(positions, -1)[rows].clip(min=-1)
            found.append(rows)
        return found[0], found[1], times


def tables_as_graph(
    store: Store, names: Sequence[str], at: float, weight: Any, directed: bool
) -> Graph:
    """Return the graph that `Database.graph` describes."""
    joins = _read_joins(store, names)
    pairs = [join.end_tables(store) for join in joins.values()]
    tables = list(dict.fromkeys(table for pair in pairs for table in pair))
    members = {name: np.flatnonzero(store.times(name) < at) for name in tables}
    weights = _read_weights(store, list(joins), weight)
    links = join_links(store, joins, members, at, weights, directed)
    has_sides = len(tables) == 2 and all(first != second for first, second in pairs)
    ids = [store.tables[name].names(rows) for name, rows in members.items()]
    sides = np.repeat([0, 1], list(map(len, ids))) if has_sides else None
    node_names = np.concatenate(ids)
    if not has_sides and len(set(node_names.tolist())) < len(node_names):
        node_names = np.concatenate(list(map(qualified, tables, ids)))
    blocks = {name: _encoded(store, name, rows, at) for name, rows in members.items()}
    return _graph(Nodes(node_names, sides), links, blocks)


def qualified(table: str, ids: np.ndarray) -> np.ndarray:
    """Return the names (table, id)."""
    return as_names([(table, name) for name in ids.tolist()])


def _read_joins(store: Store, names: Sequence[str]) -> dict[str, Join]:
    chosen: dict[str, list[Keys]] = {}
    for name in names or [n for n, table in store.tables.items() if table.keys]:
        if name in store.tables:
            chosen[name] = [(key,) for key in store.tables[name].keys]
            continue
        table, column = split_column(name, store.tables)
        chosen.setdefault(table, []).append(_read_keys(store, table, column))
    if not 0 < len(chosen) <= MAX_LINK_TYPES:
        raise ValueError(f"Name 1 to {MAX_LINK_TYPES} tables that have foreign keys.")
    joins = {}
    for table, keys in chosen.items():
        if not keys:
            raise ValueError(
                f"Table {table!r} has no foreign key, so it links nothing."
            )
        if len(keys) > 2:
            spelled = list(map(".".join, keys))
            warn(
                f"Table {table!r} has the foreign keys {spelled}, and a link has two "
                f"ends, so the first two are used. To choose, pass "
                f'"{table}.{spelled[0]}", "{table}.{spelled[2]}".'
            )
        ends = ((), keys[0]) if len(keys) == 1 else (keys[0], keys[1])
        joins[table] = Join(table, ends)
    return joins


def _read_keys(store: Store, table: str, path: str) -> Keys:
    """Split a chain of foreign keys such as "order.customer"."""
    keys = store.tables[table].keys
    if path in keys:
        return (path,)
    for column, key in keys.items():
        if path.startswith(f"{column}."):
            return column, *_read_keys(store, key.parent, path[len(column) + 1 :])
    raise ValueError(f"{table}.{path} is not a foreign key.")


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


def join_links(
    store: Store,
    joins: dict[str, Join],
    members: dict[str, np.ndarray],
    at: float,
    weights: dict[str, np.ndarray],
    directed: bool,
    timed: bool = True,
) -> Links:
    """Return the links among `members`, which are numbered table after table."""
    node_of, n_nodes = {}, 0
    for name, rows in members.items():
        # The spare last entry serves the rows that have no end.
        node_of[name] = np.full(store.tables[name].n_rows + 1, -1, np.int32)
        node_of[name][rows] = n_nodes + np.arange(len(rows))
        n_nodes += len(rows)
    parts = []
    for code, join in enumerate(joins.values()):
        *ends, times = join.pairs(store)
        sources, targets = (
            node_of[name][rows]
            for name, rows in zip(join.end_tables(store), ends, strict=True)
        )
        values = weights.get(join.table, np.ones(len(times))).astype(np.float32)
        codes = np.full(len(times), code, np.int8)
        is_link = (sources >= 0) & (targets >= 0) & (sources != targets) & (times < at)
        part = LinkTable(sources, targets, values, times, codes).take(is_link)
        parts.append(part if timed else _summed(part, n_nodes))
    if not parts:
        return Links.empty(n_nodes)
    found = LinkTable.concat(parts)
    if timed:
        found = found._replace(times=_graph_times(store, found.times))
    zone = store.clock.zone if timed else None
    return Links.from_rows(
        found, n_nodes, directed=directed, type_names=tuple(joins), time_zone=zone
    )


def _summed(rows: LinkTable, n_nodes: int) -> LinkTable:
    """Return one row for each pair of one type, as orders repeat categories a lot."""
    totals = table_matrix(rows, n_nodes, directed=True).tocoo()
    types = rows.types[: totals.nnz]  # type: ignore[index]
    return LinkTable(totals.row, totals.col, totals.data, None, types)


def _graph_times(store: Store, times: Any) -> np.ndarray | None:
    """A graph dates all its links or none, so undated ones get the earliest time."""
    is_dated = np.isfinite(times)
    if not is_dated.any():
        return None
    times = np.where(is_dated, times, times[is_dated].min())
    return as_datetimes(times) if store.clock.has_dates else times


def _encoded(store: Store, table: str, rows: np.ndarray, at: float) -> Block:
    """Return columns as numbers, so that every model of graphs can read them."""
    later = hindsight_columns(store, table, rows, at)
    found: dict[str, np.ndarray] = {}
    hashed = {}
    for name, column in store.tables[table].columns.items():
        if column.path in later or column.kind == "other":
            continue
        if column.kind == "text" or (column.kind == "number" and is_code(name)):
            texts, codes = distinct_texts(store, table, name, rows)
            counts = np.bincount(codes, minlength=len(texts))
            if np.count_nonzero(counts) > MAX_CATEGORIES:
                hashed[name] = _hashed_tokens(texts, counts)[codes]
                continue
            for code in np.argsort(texts):
                if texts[code] and counts[code] > 1:
                    found[f"{name}={texts[code]}"] = codes == code
        else:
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

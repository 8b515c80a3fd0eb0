"""The `Graph` of some tables' foreign keys."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction import FeatureHasher

from .._graph import GraphData
from .._graph.data import AttributeSource
from .._graph.link_table import MAX_LINK_TYPES, LinkTable
from .._graph.links import Links, table_matrix
from .._graph.nodes import Nodes, as_names
from .._tables.roles import is_code
from .._utils.optional import import_optional
from .._utils.sparse import to_canonical_csr
from .._utils.warnings import warn
from .._views import Graph
from .clock import DAY, as_datetimes
from .hindsight import later_columns
from .rows import Query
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
    if not has_sides and len(tables) > 1:
        # Later rows count too, so that a node has one name at any time.
        every = np.concatenate([store.tables[name].names() for name in tables])
        if len(set(every.tolist())) < len(every):
            node_names = np.concatenate(list(map(qualified, tables, ids)))
    later: dict[str, np.ndarray] = {}
    for name, rows in members.items():
        later |= _later_dates(store, name, rows, at)
    nodes = Nodes(node_names, sides)
    encode = partial(_attributes, store, members, later, at)
    attributes, columns = encode(None)
    source = AttributeSource(nodes, columns, encode)
    return Graph._of(GraphData(nodes, links, attributes, columns, source=source))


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


def _later_dates(
    store: Store, table: str, rows: np.ndarray, at: float
) -> dict[str, np.ndarray]:
    """Judge the rows at `at`, and when each was first seen: a birth is before both."""
    now = np.full(len(rows), at)
    query = Query(store, table, rows, now if at < np.inf else None)
    first = _first_seen(store, table)[rows].clip(max=at)
    return later_columns(query, table, rows, now, first)


def _first_seen(store: Store, table: str, above: tuple[str, ...] = ()) -> np.ndarray:
    """Return each row's own time, or else that of the first dated row below it."""
    times = store.times(table)
    first = np.full(len(times), np.inf)
    is_done = table in above or np.isfinite(times).all()
    for child, column in () if is_done else store.children(table):
        parents = store.tables[child].keys[column].positions
        seen = _first_seen(store, child, (*above, table))
        np.minimum.at(first, parents[parents >= 0], seen[parents >= 0])
    return np.where(np.isfinite(times), times, first)


def _attributes(
    store: Store,
    members: dict[str, np.ndarray],
    later: dict[str, np.ndarray],
    at: float,
    fitted: list[str] | None,
) -> tuple[Any, np.ndarray | None]:
    """Give each table its own columns: the `fitted`, or those its rows call for."""
    # The schema decides, so that a name means the same at any time.
    columns = [name for table in members for name in store.tables[table].columns]
    is_shared = len(set(columns)) < len(columns)
    blocks, names = [], []
    for table, rows in members.items():
        prefix = f"{table}."
        wanted = None if fitted is None else {n.removeprefix(prefix): n for n in fitted}
        block, own = _encoded(store, table, rows, later, at, wanted)
        blocks.append(block)
        names += [wanted[n] if wanted else prefix * is_shared + n for n in own]
    matrix = sp.csr_array(sp.block_diag(blocks))
    if fitted is not None and sorted(names) == sorted(fitted):
        places = {name: place for place, name in enumerate(fitted)}
        indices = np.array([places[name] for name in names], int)[matrix.indices]
        shape = matrix.shape[0], len(fitted)
        matrix = sp.csr_array((matrix.data, indices, matrix.indptr), shape)
        names = fitted
    if not names:
        return None, None
    matrix = to_canonical_csr(matrix)
    if len(names) < N_HASHES:
        pandas = import_optional("pandas", "Database")
        matrix = pandas.DataFrame(matrix.toarray(), columns=names)
    return matrix, np.array(names, object)


def _encoded(
    store: Store,
    table: str,
    rows: np.ndarray,
    later: dict[str, np.ndarray],
    at: float,
    wanted: Collection[str] | None,
) -> Block:
    """Return columns as numbers, so that every model of graphs can read them."""
    found: dict[str, np.ndarray] = {}
    hashed = {}
    for name, column in store.tables[table].columns.items():
        is_later = column.path in later
        if column.kind == "other" or (is_later and wanted is None):
            continue
        # A model that needs a column of later dates gets one past value for all rows.
        shown = rows[~(later[column.path] >= at)] if is_later else rows
        own = {}
        if column.kind == "text" or (column.kind == "number" and is_code(name)):
            texts, codes = distinct_texts(store, table, name, shown)
            counts = np.bincount(codes, minlength=len(texts))
            code_of = {
                f"{name}={text}": code for code, text in enumerate(texts) if text
            }
            if wanted is None:
                is_hashed = int(np.count_nonzero(counts)) > MAX_CATEGORIES
                flags = sorted(flag for flag in code_of if counts[code_of[flag]] > 1)
            else:
                is_hashed = f"{name}#0" in wanted
                flags = [flag for flag in wanted if flag.startswith(f"{name}=")]
            if not is_hashed:
                own = {flag: codes == code_of.get(flag, -1) for flag in flags}
            elif is_later:
                hashed[name] = sp.csr_array((len(rows), N_HASHES))
            else:
                hashed[name] = _hashed_tokens(texts, counts)[codes]
        elif wanted is None or name in wanted:
            values = column.numbers[shown] / (DAY if column.kind == "date" else 1)
            if not np.isnan(values).all():
                own[name] = np.where(np.isnan(values), np.nanmedian(values), values)
        for key, values in own.items():
            found[key] = np.full(len(rows), np.median(values)) if is_later else values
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

"""The `Graph` of some tables' foreign keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._graph import GraphData
from .._graph.link_table import MAX_LINK_TYPES, LinkTable
from .._graph.links import Links, table_matrix
from .._graph.nodes import Nodes, as_names
from .._utils.warnings import warn
from .._views import Graph
from .attributes import encode_attributes
from .clock import as_datetimes
from .store import Store
from .validation import split_column

# A chain of foreign keys. The empty one leads from a row to itself.
Keys = tuple[str, ...]


class Join(NamedTuple):
    """Each row of `table` links two ends, each given by the keys that lead to it."""

    table: str
    ends: tuple[Keys, Keys]

    def end_tables(self, store: Store) -> list[str]:
        """Return the tables of the two ends."""
        return [store.table_behind(self.table, keys) for keys in self.ends]

    def pairs(
        self, store: Store, at: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's two ends, or -1, and the time from which it links them.

        That time is infinite if the link is not yet visible at `at`.
        """
        found, times = [], store.times(self.table)
        for keys in self.ends:
            table, rows = self.table, np.arange(len(times))
            for key in keys:
                own = np.where(
                    store.known_times(table) < at, store.times(table), np.inf
                )
                # The appended entries are what the position -1, a missing end, reads.
                times = np.maximum(times, np.append(own, np.inf)[rows])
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
    members = {name: store.visible(name, at) for name in tables}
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
    nodes = Nodes(node_names, sides)
    attributes, source = encode_attributes(store, members, nodes, at)
    return Graph._of(GraphData(nodes, links, attributes, source.names, source=source))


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
        # One extra entry, so that a missing end (-1) maps to no node.
        node_of[name] = np.full(store.tables[name].n_rows + 1, -1, np.int32)
        node_of[name][rows] = n_nodes + np.arange(len(rows))
        n_nodes += len(rows)
    parts = []
    for code, join in enumerate(joins.values()):
        *ends, times = join.pairs(store, at)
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
    if n_zero := found.n_zero_totals():
        warn(
            f"{n_zero:,} pair(s) have a total weight of zero, which means no link. "
            "To count every row as a link, leave out `weight`."
        )
    if timed:
        found = found._replace(times=_graph_times(store, found.times))
    zone = store.clock.zone if timed else None
    return Links.from_rows(
        found, n_nodes, directed=directed, type_names=tuple(joins), time_zone=zone
    )


def _summed(rows: LinkTable, n_nodes: int) -> LinkTable:
    """Sum one type's repeated pairs, which are many where orders meet categories."""
    totals = table_matrix(rows, n_nodes, directed=True).tocoo()
    types = rows.types[: totals.nnz]  # type: ignore[index]
    return LinkTable(totals.row, totals.col, totals.data, None, types)


def _graph_times(store: Store, times: Any) -> np.ndarray | None:
    """Give undated links the earliest time, as a graph dates all its links or none."""
    is_dated = np.isfinite(times)
    if not is_dated.any():
        return None
    times = np.where(is_dated, times, times[is_dated].min())
    return as_datetimes(times) if store.clock.has_dates else times

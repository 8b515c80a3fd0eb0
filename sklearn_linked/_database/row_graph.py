"""One table's rows as a graph, for the models that only take graphs."""

from dataclasses import replace

import numpy as np

from .._graph import GraphData
from .._graph.attributes import column_names
from .._graph.link_table import MAX_LINK_TYPES, key_ends, pair_keys
from .._graph.nodes import Nodes
from .._tables.table import Values
from .._utils.arrays import sorted_unique
from .._utils.optional import import_optional
from .._views import Graph
from .graphs import Join, Keys, join_links, qualified
from .planning import MIN_ROWS_PER_VALUE, Planner, category_columns
from .rows import Query, Rows
from .store import NO_PARENT, ForeignKey, Store, Table
from .tokens import distinct_texts


def common_time(query: Query) -> float:
    """Return the time at which rows are compared: that given, or after everything."""
    if query.at is None or query.at_own_times:
        return query.store.end(query.table)
    if len(times := sorted_unique(query.times)) > 1:
        raise ValueError(
            f"The rows stand at {len(times):,} times, but segments compare rows at one "
            f"time. Use db.rows({query.table!r}, at=...) for each time."
        )
    return float(times.min(initial=np.inf))


def rows_as_graph(rows: Rows) -> Graph:
    """Return the rows as a view of a graph of the data before `common_time`.

    The table's rows come first, named by id, with their raw columns as attributes.
    What they link to follows as (table, id): a second node set, unless the table links
    to itself. The categories of their children, and the categories and parents of those
    children's other parents, are nodes too, since single products may be too rare to
    connect the rows.
    """
    store, table, positions, *_ = query = rows._query
    at = common_time(query)
    query = query._replace(at=np.full(len(positions), at))
    joins = _joins_around(query)
    keyed = _with_categories_as_keys(store, joins)
    members = {table: np.union1d(store.visible(table, at), positions)}
    for join in joins.values():
        name = join.end_tables(keyed)[1]
        if name in store.tables:
            members.setdefault(name, store.visible(name, at))
        else:
            common = _common_values(query, keyed, join, at)
            members[name] = np.union1d(members.get(name, common), common)
    links = join_links(keyed, joins, members, at, {}, directed=False, timed=False)
    ids = [keyed.tables[name].names(found) for name, found in members.items()]
    names = np.concatenate([ids[0], *map(qualified, list(members)[1:], ids[1:])])
    sides = None
    if joins and all(join.end_tables(keyed)[1] != table for join in joins.values()):
        sides = np.arange(len(names)) >= len(ids[0])
    own = own_columns(query, members[table])
    pandas = import_optional("pandas", "Database")
    frame = pandas.DataFrame(own).reindex(range(len(names))) if own else None
    data = GraphData(Nodes(names, sides), links, frame, column_names(frame))
    return Graph._of(data)[np.searchsorted(members[table], positions)]


def own_columns(query: Query, rows: np.ndarray) -> dict[str, Values]:
    """Return the raw columns of some rows of the query's table."""
    return {
        name: column.values.iloc[rows].reset_index(drop=True)
        for name, column in query.columns(query.table).items()
    }


def tables_below(query: Query) -> list[tuple[str, Keys]]:
    """Return the child and grandchild tables, each with the keys that lead back."""
    store, table = query[:2]
    below: list[tuple[str, Keys]]
    below = [(child, (key,)) for child, key in store.children(table) if child != table]
    return below + [
        (grandchild, (key, *back))
        for child, back in below
        for grandchild, key in store.children(child)
        if grandchild not in (table, child)
    ]


def _joins_around(query: Query) -> dict[str, Join]:
    """Return the links to parents, and through children and grandchildren."""
    store, table = query[:2]
    joins = [Join(table, ((), (key,))) for key in store.tables[table].keys]
    to_categories = []
    for child, back in tables_below(query):
        ends: list[Keys] = [(column,) for column in category_columns(query, child)]
        for key, (parent, _) in store.tables[child].keys.items():
            if key != back[0] and Join(child, ((key,), back)) not in joins:
                joins.append(Join(child, (back, (key,))))
            if key != back[0] and parent != table:
                ends += [(key, column) for column in category_columns(query, parent)]
                ends += [
                    (key, column)
                    for column, onward in store.tables[parent].keys.items()
                    if onward.parent not in (table, child)
                ]
        to_categories += [Join(child, (back, end)) for end in ends]
    chosen = (joins + to_categories)[:MAX_LINK_TYPES]
    return {".".join([j.table, *j.ends[0], *j.ends[1]]): j for j in chosen}


def _with_categories_as_keys(store: Store, joins: dict[str, Join]) -> Store:
    """Turn each category that a join ends at into a key to a table of its values."""
    tables = store.tables.copy()
    for join in joins.values():
        *keys, column = join.ends[1]
        name = store.table_behind(join.table, keys)
        if column in tables[name].keys:
            continue
        everything = np.arange(tables[name].n_rows)
        texts, codes = distinct_texts(store, name, column, everything)
        # In order, so that later rows do not change the order of the nodes.
        values, places = np.unique(np.array(texts, object), return_inverse=True)
        places[values[places] == ""] = NO_PARENT
        key = ForeignKey(f"{name}.{column}", places[codes])
        tables[key.parent] = Table(len(values), {}, Nodes(values))
        tables[name] = replace(tables[name], keys=tables[name].keys | {column: key})
    return Store(tables, store.clock)


def _common_values(query: Query, keyed: Store, join: Join, at: float) -> np.ndarray:
    """Return the values that enough rows link to before `at`.

    One that few rows hold, or the rows of few parents, may be personal and is left out.
    """
    rows, values, times = join.pairs(keyed, at)
    is_link = (rows >= 0) & (values >= 0) & (times < at)
    *keys, column = join.ends[1]
    table = keyed.table_behind(join.table, keys)
    holders = Join(join.table, (tuple(keys), ())).pairs(keyed, at)[0]
    holders = sorted_unique(holders[is_link])
    held = keyed.tables[table].keys[column].positions[holders]
    common = _shared(rows[is_link], values[is_link])
    for groups in holders, *Planner(query, 0).parent_groups(table, holders):
        common = np.intersect1d(common, _shared(groups, held))
    return common


def _shared(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the values that come with enough distinct groups."""
    pairs = sorted_unique(pair_keys(groups, values, directed=True))
    return np.flatnonzero(np.bincount(key_ends(pairs)[1]) >= MIN_ROWS_PER_VALUE)

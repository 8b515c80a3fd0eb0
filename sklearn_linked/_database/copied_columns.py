"""A row's own categories, which exports often repeat on each of its children.

An example is a customer's country on every order. Read as links from customers to
countries, it would decide the clusters alone, so it becomes a column of the customers.
"""

from dataclasses import replace

import numpy as np

from .planning import MIN_ROWS_PER_VALUE, category_columns
from .row_graph import common_time
from .rows import Query
from .store import Store

# How often a child may differ from its latest sibling, relative to chance.
_MAX_DISAGREEMENT = 0.02
_MIN_PAIRS = 30

# A child table, its foreign key to the rows, and one of its columns.
Copied = tuple[str, str, str]


def copied_columns(query: Query) -> tuple[list[Copied], tuple[str, ...]]:
    """Return the children's categories that hardly vary within one row's children.

    A category with a value that few rows have may be personal. It is left out of the
    first result, and its path is in the second.
    """
    found, personal = [], []
    for child, key in query.store.children(query.table):
        children, owners = _children_in_order(query, child, key)
        latest = np.searchsorted(owners, owners, "right") - 1
        is_earlier = latest > np.arange(len(owners))
        if child == query.table or is_earlier.sum() < _MIN_PAIRS:
            continue
        for name in category_columns(query, child):
            column = query.store.tables[child].columns[name]
            codes = column.categories[0][children]
            by_chance = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
            disagreement = np.mean((codes != codes[latest])[is_earlier])
            if disagreement >= _MAX_DISAGREEMENT * by_chance:
                continue
            n_holders = column.counts(children[~is_earlier]).values()
            if min(n_holders, default=0) < MIN_ROWS_PER_VALUE:
                personal.append(column.path)
            else:
                found.append((child, key, name))
    return found, tuple(personal)


def with_own_copies(query: Query, copied: list[Copied]) -> Query:
    """Move these columns to the rows, which take their latest child's value."""
    tables = query.store.tables.copy()
    for child, key, name in copied:
        columns = query.columns(child) if child in tables else {}
        if name not in columns or key not in tables[child].keys:
            continue  # the encoder names the column, if it needs it
        children, owners = _children_in_order(query, child, key)
        values = columns[name].values.iloc[children].set_axis(owners)
        values = values[~values.index.duplicated(keep="last")]
        table = tables[query.table]
        values = values.reindex(range(table.n_rows))
        own = replace(columns[name], values=values, other_form=None)
        tables[query.table] = replace(table, columns=table.columns | {own.path: own})
        rest = {k: column for k, column in tables[child].columns.items() if k != name}
        tables[child] = replace(tables[child], columns=rest)
    return query._replace(store=Store(tables, query.store.clock)) if copied else query


def _children_in_order(
    query: Query, child: str, key: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the children before `common_time` and their owners, by owner and time."""
    owners = query.store.tables[child].keys[key].positions
    times = query.store.known_times(child)
    rows = np.flatnonzero((owners >= 0) & (times < common_time(query)))
    rows = rows[np.lexsort((times[rows], owners[rows]))]
    return rows, owners[rows]

"""The nodes to segment, when they are one side of a graph or one table."""

from typing import Any

import numpy as np

from .._database import Rows
from .._database.row_graph import common_time, rows_as_graph
from .._graph import GraphData
from .._tables.roles import is_code
from .._views import Graph


def with_linked_nodes(X: Any) -> GraphData | None:
    """Return the nodes in view, followed by those of the other side or other tables.

    One side has no links of its own, so it is seen together with what it links to. For
    input that is neither one side nor a table, the result is None.
    """
    view = rows_as_graph(X) if isinstance(X, Rows) else X
    if not isinstance(view, Graph) or not len(view):
        return None
    whole, rows = view._for_transform()
    if rows is None:
        return whole if isinstance(X, Rows) else None
    if not isinstance(X, Rows) or whole.nodes.sides is not None:
        return whole.with_other_side(rows)
    # The rows of other tables are named (table, id).
    is_other = np.array([isinstance(name, tuple) for name in whole.nodes.names])
    return whole.among(np.append(rows, np.flatnonzero(is_other)))


def child_totals(rows: Rows) -> dict[str, np.ndarray]:
    """Return the number of each row's children, and their numbers' sums and means."""
    query, at = rows._query, common_time(rows._query)
    store, n_rows = query.store, query.store.tables[query.table].n_rows
    children = store.children(query.table)
    totals: dict[str, np.ndarray] = {}
    for child, key in children:
        parents = store.tables[child].keys[key].positions
        is_seen = (parents >= 0) & (store.times(child) < at)
        has_one_key = [name for name, _ in children].count(child) == 1
        prefix = child if has_one_key else f"{child}[{key}]"
        totals[f"{prefix}.count"] = np.bincount(parents[is_seen], minlength=n_rows)
        for name, column in store.tables[child].columns.items():
            if column.kind != "number" or is_code(name) or column.path in query.drop:
                continue
            values = column.numbers
            is_set = is_seen & ~np.isnan(values)
            sums = np.bincount(parents[is_set], values[is_set], n_rows)
            counts = np.bincount(parents[is_set], minlength=n_rows)
            totals[f"{prefix}.{name}.sum"] = sums
            totals[f"{prefix}.{name}.mean"] = sums / np.where(counts, counts, np.nan)
    return {name: values[query.rows].astype(float) for name, values in totals.items()}

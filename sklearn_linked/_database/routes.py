"""Routes from rows to other rows.

Each step of a route is a foreign key, which leads to a parent, or a `Path`, which leads
to the latest children at its end. The empty route leads to the row itself.
"""

import numpy as np

from .history import history
from .rows import Query

Route = tuple


def follow(
    query: Query, route: Route, n_latest: int
) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the index of each origin, the row that a route leads to, and its table."""
    store, table, rows = query[:3]
    owners, times = np.arange(len(rows)), query.times
    for step in route:
        if isinstance(step, str):
            rows = store.parents(table, step, rows, times[owners])
            owners, rows = owners[rows >= 0], rows[rows >= 0]
            table = store.tables[table].keys[step].parent
        else:
            places, rows = history(store, step).latest(rows, times[owners], n_latest)
            owners, table = owners[places], step[-1][0]
    return owners, rows, table

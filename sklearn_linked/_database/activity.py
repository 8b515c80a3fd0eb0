"""Each row's children in a few numbers: how many, how recent and how large."""

import numpy as np

from .._tables.roles import is_code
from .clock import DAY, UNDATED
from .graphs import Join
from .row_graph import common_time, tables_below
from .rows import Rows


def child_totals(rows: Rows, half: int | None = None) -> dict[str, np.ndarray]:
    """Return the count, recency, sums and means of children and grandchildren.

    Recency is in days, or else in the unit of the times. With a `half` of 0 or 1, only
    that random half of the children counts, each with all its own children.
    """
    query, at = rows._query, common_time(rows._query)
    store, below = query.store, tables_below(query)
    totals: dict[str, np.ndarray] = {}
    for name, keys in below:
        table = store.tables[name]
        owners, children, times = Join(name, (keys, keys[:-1])).pairs(store)
        seen = np.flatnonzero((owners >= 0) & (times < at))
        if half is not None:
            distinct, places = np.unique(children[seen], return_inverse=True)
            halves = np.random.default_rng(0).integers(2, size=len(distinct))
            seen = seen[halves[places] == half]
        owners, n_rows = owners[seen], store.tables[query.table].n_rows
        has_one_route = [other for other, _ in below].count(name) == 1
        prefix = name if has_one_route else f"{name}[{'.'.join(keys)}]"
        totals[f"{prefix}.count"] = np.bincount(owners, minlength=n_rows)
        if table.times is not None:
            latest = np.full(n_rows, UNDATED)
            np.maximum.at(latest, owners, times[seen])
            ages = at - np.where(latest > UNDATED, latest, np.nan)
            totals[f"{prefix}.recency"] = ages / (DAY if store.clock.has_dates else 1)
        for label, column in table.columns.items():
            if column.kind != "number" or is_code(label) or column.path in query.drop:
                continue
            values = column.numbers[seen]
            is_set = ~np.isnan(values)
            sums = np.bincount(owners[is_set], values[is_set], n_rows)
            counts = np.bincount(owners[is_set], minlength=n_rows)
            totals[f"{prefix}.{label}.sum"] = sums
            totals[f"{prefix}.{label}.mean"] = sums / np.where(counts, counts, np.nan)
    return {name: values[query.rows].astype(float) for name, values in totals.items()}


def activity_columns(rows: Rows, half: int | None = None) -> dict[str, np.ndarray]:
    """Return the logarithms of `child_totals`, but for sums, which repeat the rest."""
    return {
        name: np.sign(values) * np.log1p(np.abs(values))
        for name, values in child_totals(rows, half).items()
        if not name.endswith(".sum")
    }

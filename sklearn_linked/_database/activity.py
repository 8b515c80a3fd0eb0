"""Each row's children summarized by count, recency, amounts and time of day."""

from collections.abc import Iterator

import numpy as np

from .._tables.roles import is_code
from .clock import DAY, UNDATED, Clock
from .features import mean_by
from .graphs import Join
from .row_graph import common_time, tables_below
from .rows import Query, Rows

# Six-hour blocks of the day. The night (block 0) follows from the other three.
_PARTS_OF_DAY = {"morning": 1, "afternoon": 2, "evening": 3}
Columns = dict[str, np.ndarray]


def child_totals(rows: Rows) -> Columns:
    """Return the count, recency, sums and means of children and grandchildren."""
    query = rows._query
    totals: Columns = {}
    n_rows = query.store.tables[query.table].n_rows
    for counts, owners, numbers in _children(query):
        totals |= counts
        for name, values in numbers.items():
            if not is_calendar(f"{name}.mean"):
                sums = np.bincount(owners, np.nan_to_num(values), n_rows)
                totals[f"{name}.sum"] = sums
            totals[f"{name}.mean"] = mean_by(owners, values, n_rows)
    return {name: values[query.rows].astype(float) for name, values in totals.items()}


def activity_columns(rows: Rows, half: int | None = None) -> Columns:
    """Return the children's count, recency and mean magnitudes, on a log scale.

    With a `half` of 0 or 1, only that random half of the children counts.
    """
    query = rows._query
    columns: Columns = {}
    n_rows = query.store.tables[query.table].n_rows
    for counts, owners, numbers in _children(query, half):
        columns |= {name: np.log1p(values) for name, values in counts.items()}
        for name, values in numbers.items():
            logs = np.log1p(np.abs(values))  # credits and debits must not cancel
            # Without rounding, a constant column's means would differ by float error.
            columns[f"{name}.mean"] = mean_by(owners, logs, n_rows).round(9)
            if not is_calendar(f"{name}.mean"):
                is_negative = np.sign(-values).clip(min=0)  # a gap stays a gap
                shares = mean_by(owners, is_negative, n_rows)
                columns[f"{name}.share_negative"] = shares
    return {name: values[query.rows] for name, values in columns.items()}


def is_calendar(name: str) -> bool:
    """Tell whether a column of activity is a share of the day or of the week."""
    return name.endswith(tuple(f".{part}.mean" for part in (*_PARTS_OF_DAY, "weekend")))


def _children(
    query: Query, half: int | None = None
) -> Iterator[tuple[Columns, np.ndarray, Columns]]:
    """Yield three things for each child or grandchild table.

    They are the count and recency for each row of the query's table, the row that owns
    each child, and the children's numbers. Recency is in days if the times are dates.
    """
    store, at, below = query.store, common_time(query), tables_below(query)
    n_rows = store.tables[query.table].n_rows
    for name, keys in below:
        owners, _, times = Join(name, (keys, ())).pairs(store, at)
        seen = np.flatnonzero((owners >= 0) & (times < at))
        if half is not None:
            seen = seen[np.random.default_rng(0).integers(2, size=len(seen)) == half]
        numbers, owners = _numbers(query, name, seen), owners[seen]
        counts = {"count": np.bincount(owners, minlength=n_rows).astype(float)}
        for column, key in store.tables[name].keys.items():
            if column != keys[0] and key.parent != query.table:  # such as a product
                parents = store.parents(name, column, seen, at)
                of_parents = _numbers(query, key.parent, parents)
                numbers |= {f"{column}.{k}": x for k, x in of_parents.items()}
        if store.tables[name].times is not None:
            times = np.where(times[seen] > UNDATED, times[seen], np.nan)
            ages = (at - times) / (DAY if store.clock.has_dates else 1)
            counts["recency"] = np.full(n_rows, np.nan)
            np.fmin.at(counts["recency"], owners, ages)
            numbers = _calendar(times, store.clock) | numbers
        has_one_route = [other for other, _ in below].count(name) == 1
        prefix = name if has_one_route else f"{name}[{'.'.join(keys)}]"
        numbers = {f"{prefix}.{label}": values for label, values in numbers.items()}
        counts = {f"{prefix}.{label}": values for label, values in counts.items()}
        yield counts, owners, numbers


def _numbers(query: Query, table: str, rows: np.ndarray) -> Columns:
    """Return some rows' quantities; the row -1 has gaps."""
    return {
        name: np.append(column.numbers, np.nan)[rows]
        for name, column in query.columns(table).items()
        if column.kind == "number" and not is_code(name)
    }


def _calendar(times: np.ndarray, clock: Clock) -> Columns:
    """Return flags for the weekend and for the parts of the day."""
    if not clock.has_dates:
        return {}
    local = clock.as_given(times)
    flags = {name: local.hour // 6 == part for name, part in _PARTS_OF_DAY.items()}
    flags["weekend"] = local.day_of_week >= 5
    return {name: np.where(local.isna(), np.nan, flag) for name, flag in flags.items()}

"""Refusing a column of the rows themselves that gives their target away."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import spearmanr

from .._utils.arrays import sorted_unique
from .rows import Query

# With fewer rows than about this, a column could match the target by chance.
MIN_ROWS = 30


def refuse_copies_of_target(query: Query, y: np.ndarray) -> None:
    """Raise if `y` can be read off one column. `y` holds numbers or class codes."""
    for name, values, is_ordered in _own_values(query):
        if _reproduces(values, y, query.rows, is_ordered):
            raise ValueError(
                f"The column {query.table}.{name} reproduces y, so the model would "
                f"only copy it. Leave it out: db.rows({query.table!r}, ..., "
                f"drop=[{name!r}])."
            )


def is_type_the_target(types: np.ndarray | None, y: np.ndarray | None) -> bool:
    """Tell whether `y` varies, but never among the links of one type."""
    if types is None or y is None:
        return False
    _, firsts, places = np.unique(types, return_index=True, return_inverse=True)
    return bool((y != y[0]).any() and (y == y[firsts][places]).all())


def _own_values(query: Query) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Yield each column's name, its values and whether they are ordered.

    A date is yielded a second time, as its distance from the row's time.
    """
    has_times = query.at is not None and query.store.clock.has_dates
    for name, column in query.columns(query.table).items():
        if column.kind == "other":
            continue
        is_ordered = column.kind != "text"
        values = (column.numbers if is_ordered else column.categories[0])[query.rows]
        yield name, values, is_ordered
        if column.kind == "date" and has_times:
            yield name, values - query.times, True


def _reproduces(
    values: np.ndarray, y: np.ndarray, rows: np.ndarray, is_ordered: bool
) -> bool:
    target_counts = np.unique(y, return_counts=True)[1]
    if len(target_counts) < 2:
        return False
    if is_ordered and len(y) > 5 and np.array_equal(values, y):
        return True
    # The targets' total entropy, or roughly the log of their number of orderings.
    entropy = -target_counts @ np.log(target_counts / len(y))
    n_distinct_rows = len(sorted_unique(rows))
    if entropy * n_distinct_rows / len(y) < MIN_ROWS / 2:
        return False
    order = np.argsort(values, kind="stable")
    values, y = values[order], y[order]
    is_tied = (values[1:] == values[:-1]) | np.isnan(values[:-1])
    is_change = y[1:] != y[:-1]
    if (is_change & is_tied).any():
        return False
    # So y is a function of the column. That is no accident if values repeat a lot, or
    # if the column's order sorts the targets.
    if np.count_nonzero(~is_tied) + 1 <= n_distinct_rows / 5:
        return True
    if not is_ordered:
        return False
    if len(target_counts) <= n_distinct_rows / 5:
        return bool(np.count_nonzero(is_change) <= len(target_counts))
    return abs(spearmanr(values, y, nan_policy="omit").statistic) > 0.99999

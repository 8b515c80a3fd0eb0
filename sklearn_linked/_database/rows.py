"""The view of a database whose rows are one table's rows, each at a point in time."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

import numpy as np

from .._utils.arrays import sorted_unique
from .._utils.persistence import read_state, stamp_state
from .store import Column, Store

if TYPE_CHECKING:
    from .database import Database

_MAX_CUTOFFS = 120


class Query(NamedTuple):
    """Rows of a table by position. With `at=None` they stand after everything.

    `at_own_times` says that no time was given, and events took their own. `events` is
    the table whose rows the targets count, if that is known.
    """

    store: Store
    table: str
    rows: np.ndarray
    at: np.ndarray | None = None
    horizon: float | None = None
    drop: tuple[str, ...] = ()
    at_own_times: bool = False
    events: str | None = None

    @property
    def times(self) -> np.ndarray:
        """Each row's time. It is finite, so that undated rows come before it."""
        if self.at is None:
            return np.full(len(self.rows), self.store.end(self.table))
        return np.maximum(self.at, np.finfo(float).min)

    @property
    def has_cutoffs(self) -> bool:
        """Whether the rows stand at a few shared times, and not each at its own."""
        if self.at is None or len(sorted_unique(self.at)) > _MAX_CUTOFFS:
            return False
        return not np.array_equal(self.at, self.store.times(self.table)[self.rows])

    @property
    def are_events(self) -> bool:
        """Whether the rows are events such as orders, and do not stand at cutoffs."""
        return self.store.tables[self.table].has_events and not self.has_cutoffs

    def columns(self, table: str) -> dict[str, Column]:
        """Return the columns of a table that are not dropped."""
        columns = self.store.tables[table].columns
        return {name: c for name, c in columns.items() if c.path not in self.drop}

    def take(self, chosen: np.ndarray | slice) -> Query:
        """Return some of the rows."""
        at = None if self.at is None else self.at[chosen]
        return self._replace(rows=self.rows[chosen], at=at)


class Rows:
    """Rows of one table of a :class:`Database`, each at its own point in time.

    Get one from :meth:`Database.rows` or :meth:`Database.targets`, to pass as ``X``.
    scikit-learn's splitters slice it like an array. A row at time t sees its own
    columns, and of all other rows only those that are dated before t, or undated.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Database
    >>> people = pd.DataFrame({"id": ["ann", "bob", "cy"], "age": [31, 45, 27]})
    >>> db = Database({"people": people}, primary_keys={"people": "id"})
    >>> db.rows("people")[1:].ids.tolist()
    ['bob', 'cy']
    """

    _database: Database
    _query: Query

    def __init__(self) -> None:
        raise TypeError("Rows come from a database: use Database(...).rows(table).")

    @classmethod
    def _of(cls, database: Database, query: Query) -> Self:
        view = cls.__new__(cls)
        view._database, view._query = database, query
        return view

    @property
    def table(self) -> str:
        """The name of the table."""
        return self._query.table

    @property
    def ids(self) -> np.ndarray:
        """Each row's primary key, or its position in a table that has none."""
        return self._query.store.tables[self.table].names(self._query.rows)

    @property
    def times(self) -> Any:
        """Each row's time, or None if the rows stand after everything."""
        at = self._query.at
        return None if at is None else self._query.store.clock.as_given(at)

    @property
    def horizon(self) -> Any:
        """How long after its time a row's target is known, or None if not given."""
        horizon = self._query.horizon
        if horizon is None or not self._query.store.clock.has_dates:
            return horizon
        return np.timedelta64(int(horizon), "us").item()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows in view, and of their columns besides keys and time."""
        return len(self), len(self._query.columns(self.table))

    def __len__(self) -> int:
        return len(self._query.rows)

    def __getitem__(self, key: Any) -> Self:
        if isinstance(key, tuple) and key[1:] in ((...,), (slice(None),)):
            key = key[0]  # scikit-learn asks for X[rows, ...]
        if not isinstance(key, slice):
            is_tuple = isinstance(key, tuple)
            key = np.atleast_1d(np.asarray(key))
            if is_tuple or key.ndim > 1 or (key.size and key.dtype.kind not in "biu"):
                raise IndexError(
                    "Rows are selected by position: a slice, integers or a mask. To "
                    "select by id, use db.rows(table, ids)."
                )
            key = key if key.size else key.astype(int)
        return self._of(self._database, self._query.take(key))

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(
            "The rows of a Database are not an array. Pass them to LinkedClassifier or "
            "LinkedRegressor, or put NeighborFeatures() before this estimator. Models "
            "of graphs take db.graph(...)."
        )

    def __deepcopy__(self, memo: dict) -> Self:
        return copy.copy(self)  # immutable, so copies may share their contents

    def __getstate__(self) -> dict[str, Any]:
        query = self._query._asdict()
        del query["store"]
        return stamp_state({"database": self._database, "query": query})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, _ = read_state(state, self)
        self._database = state["database"]
        self._query = Query(self._database._store, **state["query"])

    def __repr__(self) -> str:
        at = self._query.at
        when = "" if at is None else f" at {len(np.unique(at)):,} times"
        return f"Rows({len(self):,} of {self.table}{when})"

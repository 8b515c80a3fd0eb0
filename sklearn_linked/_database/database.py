"""The `Database` class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._graph.nodes import NamesLike, Nodes, as_names
from .._utils.optional import import_optional
from .._utils.persistence import read_state, stamp_state
from .._views import Graph
from .drawing import schema_svg, schema_text
from .graphs import tables_as_graph
from .rows import Query, Rows
from .targets import future_aggregates
from .validation import build_store, check_frames

if TYPE_CHECKING:
    import pandas as pd


class Database:
    """Tables joined by keys, from which models learn without seeing the future.

    A database checks and copies its input once, and never changes. :meth:`rows` and
    :meth:`targets` give the ``X`` of :class:`LinkedClassifier`,
    :class:`LinkedRegressor` and :class:`NeighborFeatures`, and :meth:`graph` that of
    every other model.

    Parameters
    ----------
    tables : dict
        pandas, polars or Arrow tables by name. A named index counts as a column.
    primary_keys : dict, default=None
        The column of unique ids of each table that has one.
    foreign_keys : dict, default=None
        For each ``"table.column"``, the table whose ids it holds. A null is no link.
        Values that match no id are no link either, and are counted in a warning.
    times : dict, default=None
        For each table that has one, the column that says when a row came to exist:
        numbers, datetimes or dates as text. A table without one takes the time of the
        rows that it points to, as an order's lines do from the order.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Database
    >>> customers = pd.DataFrame({"id": ["ann", "bob"], "age": [31, 45]})
    >>> orders = pd.DataFrame({"customer": ["ann", "bob", "ann"], "day": [1, 2, 9]})
    >>> Database(
    ...     {"customers": customers, "orders": orders},
    ...     primary_keys={"customers": "id"},
    ...     foreign_keys={"orders.customer": "customers"},
    ...     times={"orders": "day"},
    ... )
    Database(
      customers: 2 rows; id (key), age
      orders: 3 rows; customer -> customers, day (time)
    )
    """

    def __init__(
        self,
        tables: Mapping[str, Any],
        *,
        primary_keys: Mapping[str, str] | None = None,
        foreign_keys: Mapping[str, str] | None = None,
        times: Mapping[str, str] | None = None,
    ) -> None:
        given = {
            "primary_keys": primary_keys,
            "foreign_keys": foreign_keys,
            "times": times,
        }
        for argument, value in given.items():
            if value is not None and not isinstance(value, Mapping):
                raise TypeError(f"{argument} must be a dict; got {value!r}.")
        self._frames = check_frames(tables)
        self._schema = {name: dict(value or {}) for name, value in given.items()}
        self._store = build_store(self._frames, **self._schema)  # type: ignore[arg-type]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name. Changing one does not change the database."""
        # From version 3 on, pandas copies a column when it is first written to.
        version = import_optional("pandas", "Database").__version__
        deep = int(version.partition(".")[0]) < 3
        return {name: frame.copy(deep=deep) for name, frame in self._frames.items()}

    @property
    def primary_keys(self) -> dict[str, str]:
        """The id column of each table that has one."""
        return dict(self._schema["primary_keys"])

    @property
    def foreign_keys(self) -> dict[str, str]:
        """For each ``"table.column"``, the table that it points to."""
        return dict(self._schema["foreign_keys"])

    @property
    def times(self) -> dict[str, str]:
        """The time column of each table that has one."""
        return dict(self._schema["times"])

    def rows(
        self,
        table: str,
        ids: NamesLike = None,
        *,
        at: Any = None,
        horizon: Any = None,
        drop: str | Sequence[str] = (),
    ) -> Rows:
        """Select rows of a table, each at a point in time, to serve as ``X``.

        Parameters
        ----------
        table : str
            The table's name.
        ids : array-like, default=None
            Primary keys, which may repeat, or positions in a table that has none. By
            default the whole table, in its order.
        at : time or array-like of times, default=None
            One time for all rows, or one for each. By default a row of a table with a
            time and foreign keys stands at its own time, and any other row after
            everything. Segments, and models that were fitted at cutoffs, read all such
            rows after everything. A date without a zone is read in the data's zone,
            if the data has only one.
        horizon : duration or number, default=None
            How long after its time a row's target is known; 0 if at once. Without it,
            the targets of rows that have times are not used as features.
        drop : str or list of str, default=()
            Columns that no model may see, in any row: the table's own by name, and
            others as ``"table.column"``.

        Returns
        -------
        Rows
            A view, which copies no table.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_linked import Database
        >>> people = pd.DataFrame({"id": ["ann", "bob"], "joined": [1, 2]})
        >>> keys = {"primary_keys": {"people": "id"}, "times": {"people": "joined"}}
        >>> Database({"people": people}, **keys).rows("people", ["bob"] * 2, at=[5, 9])
        Rows(2 of people at 2 times)
        """
        found = self._store.table(table)
        rows = self._positions(table, ids)
        times = found.times[rows] if found.has_events else None  # type: ignore[index]
        if at is not None:
            times = self._moments(at)
            if np.ndim(at) and len(times) != len(rows):
                raise ValueError(
                    f"Got {len(times):,} times for {len(rows):,} rows. Pass one time, "
                    "or one for each row."
                )
            times = np.broadcast_to(times, len(rows)).copy()
        if horizon is not None:
            horizon = self._store.clock.duration(horizon)
        dropped = self._qualified_columns(table, drop)
        at_own_times = at is None and times is not None
        query = Query(self._store, table, rows, times, horizon, dropped, at_own_times)
        return Rows._of(self, query)

    def targets(
        self,
        table: str,
        events: str,
        *,
        horizon: Any,
        at: Any = None,
        column: str | None = None,
        agg: str = "count",
        drop: str | Sequence[str] = (),
    ) -> tuple[Rows, np.ndarray]:
        """Build a training set: rows at past cutoffs, and what happened next.

        Parameters
        ----------
        table : str
            The table to predict for.
        events : str
            A table with times that points to `table`, directly or through others. If
            it does so twice, name the foreign key as ``"table.column"``.
        horizon : duration or number
            The target at cutoff t covers the events in [t, t + horizon). A window that
            runs past the end of the data is refused.
        at : time or array-like of times, default=None
            The cutoffs. By default up to 24, which step back from the last event, one
            horizon apart.
        column : str, default=None
            The column of `events` to aggregate.
        agg : {"count", "sum", "mean", "min", "max"}, default="count"
            The aggregate. The last three leave out rows with no event in the window.
        drop : str or list of str, default=()
            Columns that no model may see, as in :meth:`rows`.

        Returns
        -------
        X : Rows
            For each cutoff, earliest first, the rows that exist by then.
        y : ndarray of shape (len(X),)
            Their targets.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_linked import Database
        >>> orders = pd.DataFrame({"customer": [*"abaa"], "day": [1, 2, 7, 9]})
        >>> db = Database(
        ...     {"customers": pd.DataFrame({"id": ["a", "b"]}), "orders": orders},
        ...     primary_keys={"customers": "id"},
        ...     foreign_keys={"orders.customer": "customers"},
        ...     times={"orders": "day"},
        ... )
        >>> X, y = db.targets("customers", "orders", horizon=3, at=[2, 7])
        >>> X.ids.tolist(), y.tolist()
        (['a', 'b', 'a', 'b'], [0, 1, 2, 0])
        """
        self._check_timed("targets")
        length = self._store.clock.duration(horizon)
        if not length:
            raise ValueError("The horizon must be positive.")
        cutoffs = None if at is None else self._moments(at)
        query, y = future_aggregates(
            self._store, table, events, length, cutoffs, column, agg
        )
        query = query._replace(drop=self._qualified_columns(table, drop))
        return Rows._of(self, query), y

    def graph(
        self,
        *link_tables: str,
        at: Any = None,
        weight: str | dict[str, str] | None = None,
        directed: bool = False,
    ) -> Graph:
        """Build the graph of some tables' foreign keys, with one link type a table.

        Parameters
        ----------
        *link_tables : str
            Tables with foreign keys; by default all. A row with two of them links the
            rows that they point to, and a row with one links itself to that row. Of
            more than two, choose as in ``"sales.customer", "sales.store"``. Keys may be
            chained: ``"lines.order.customer", "lines.sku"``.
        at : time, default=None
            Rows dated from this time on are left out. So is a column with dates from
            then on, or after its rows were first seen, such as a cancellation's,
            and any column that is filled in with it, such as the reason.
        weight : str or dict, default=None
            The column of weights, or one for each table. By default a row counts as 1.
        directed : bool, default=False
            Whether a link runs from the first foreign key to the second only.

        Returns
        -------
        Graph
            Nodes are named by id, and two tables make two node sets. Otherwise tables
            that share an id name their nodes ``(table, id)``. The attributes are the
            tables' numbers and dates, with the median in gaps, and their categories,
            one-hot encoded. A column of more than 64 values, such as a description,
            has its words hashed into 4,096 columns. The attributes are then sparse.
            A model of one such graph reads another in the columns that it knows.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_linked import Database
        >>> staff = pd.DataFrame({"id": [1, 2, 3], "boss": [None, 1, 1]})
        >>> db = Database(
        ...     {"staff": staff},
        ...     primary_keys={"staff": "id"},
        ...     foreign_keys={"staff.boss": "staff"},
        ... )
        >>> sorted(db.graph("staff", directed=True).edges.pairs.tolist())
        [[2, 1], [3, 1]]
        """
        if np.ndim(at):
            raise ValueError("A graph stands at one time. Pass a single `at`.")
        time = np.inf if at is None else self._moments(at)[0]
        return tables_as_graph(self._store, link_tables, time, weight, directed)

    def _check_timed(self, what: str) -> None:
        if self._schema["times"]:
            return
        likely = {
            name: column
            for name, table in self._store.tables.items()
            for column in reversed(table.columns)
            if table.columns[column].kind == "date"
        }
        example = likely or {"orders": "placed"}
        raise ValueError(
            f"{what} needs times, and the database has none. Name the column that says "
            f"when each row came to exist, as in times={example}."
        )

    def _moments(self, at: Any) -> np.ndarray:
        self._check_timed("`at`")
        return self._store.clock.moments(at)

    def _positions(self, name: str, ids: NamesLike) -> np.ndarray:
        table = self._store.tables[name]
        if ids is None:
            return np.arange(table.n_rows)
        names = as_names(ids)
        if len(names) and isinstance(names[0], bool):
            raise ValueError(f"ids must not be a mask. Use db.rows({name!r})[mask].")
        if table.ids is None and names.dtype != object:
            rows = np.where(names < table.n_rows, names, -1)
        else:
            rows = (table.ids or Nodes(np.arange(table.n_rows))).find(names)
        if (rows < 0).any():
            raise ValueError(
                f"Table {name!r} has no row {names[rows < 0][:5].tolist()} "
                f"({(rows < 0).sum():,} unknown ids in all). For rows that arrived "
                "later, build a Database that holds them."
            )
        return rows.astype(np.int64)

    def _qualified_columns(
        self, table: str, columns: str | Sequence[str]
    ) -> tuple[str, ...]:
        tables = self._store.tables
        known = {f"{name}.{c}" for name in tables for c in tables[name].columns}
        found = []
        for column in [columns] if isinstance(columns, str) else columns:
            found.append(f"{table}.{column}" if column not in known else column)
            if found[-1] not in known:
                raise ValueError(
                    f"Cannot drop {column!r}. Besides its keys and time, table "
                    f"{table!r} has the columns {list(tables[table].columns)}."
                )
        return tuple(found)

    def __repr__(self) -> str:
        return schema_text(self._store, self.primary_keys)

    def _repr_html_(self) -> str:
        return schema_svg(self._store, self.primary_keys)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return stamp_state({"tables": self._frames, "schema": self._schema})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, _ = read_state(state, self)
        self._frames, self._schema = state["tables"], state["schema"]
        self._store = build_store(self._frames, **self._schema, quiet=True)

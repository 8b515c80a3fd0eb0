"""The checked contents of a database, by position. Views share it; it never changes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._graph.nodes import Nodes
from .._tables.parsing import is_date, is_gap, is_number
from .._tables.roles import is_code
from .._tables.values import (
    FEW_CATEGORIES,
    MAX_STRAY_SHARE,
    column_type,
    holds,
    read_numbers,
)
from .._utils.warnings import warn
from .clock import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    UNDATED,
    Clock,
    as_floats,
    as_table,
    known_from,
    read_times,
)

NO_PARENT = -1
DANGLING = -2
Function = TypeVar("Function", bound=Callable)


def cached(function: Function) -> Function:
    """Keep the results in the first argument's `cache`, so that they go with it."""

    @wraps(function)
    def wrapper(owner: Any, *args: Any) -> Any:
        key = function.__qualname__, *args
        if key not in owner.cache:
            owner.cache[key] = function(owner, *args)
        return owner.cache[key]

    return cast(Function, wrapper)


class ForeignKey(NamedTuple):
    """The table that a column points to, and each row's position there, or below 0."""

    parent: str
    positions: np.ndarray


@dataclass(frozen=True, eq=False)
class Column:
    """A column as given, which is converted once. `path` is "table.column".

    Months are both text and dates, and `other_form` is the one that `values` is not.
    """

    path: str
    values: Any
    zone: str | None = None
    other_form: Any = None

    @cached_property
    def kind(self) -> str:
        """One of "number", "date", "text", and "other" for lists, blobs and blanks."""
        if self.values.dtype.name == "category":
            return "date" if column_type(self.values) == "date" else "text"
        found = column_type(self.values, MAX_STRAY_SHARE)
        if found in ("text", "other") or column_type(self.values) == found:
            return found
        return self._kind_despite_strays(found)

    @cached_property
    def is_empty(self) -> bool:
        """Whether all cells are gaps."""
        return all(map(is_gap, self.values.dropna()))

    def _kind_despite_strays(self, found: str) -> str:
        """Return `found` if cells such as "TBD" are only gaps, or "text" if not."""
        name = self.path.partition(".")[2]
        is_scale = found == "number" and self.values.nunique() <= FEW_CATEGORIES
        if is_scale or is_code(name):
            return "text"
        try:
            self._read(self.values.mask(self._is_stray(found)), found)
        except ValueError:  # the numbers or dates are ambiguous
            return "text"
        return found

    def _is_stray(self, kind: str) -> Any:
        fits = is_date if kind == "date" else is_number
        strays = [x for x in self.values.unique() if not (is_gap(x) or fits(x))]
        return self.values.isin(strays)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The numbers or dates as floats, with NaN for gaps, strays and infinity."""
        return self._read(self._without_strays(self.kind), self.kind)

    def read_as(self, kind: str) -> "Column":
        """Make gaps of the words among cells that a model knows as `kind`."""
        if self.other_form is not None:
            return Column(self.path, self.other_form, self.zone, self.values)
        if not holds(self.values.unique(), is_date if kind == "date" else is_number):
            return self
        return replace(self, values=self._without_strays(kind))

    def _without_strays(self, kind: str) -> Any:
        values = self.values
        if values.dtype.kind in "OU" and (is_stray := self._is_stray(kind)).any():
            warn(
                f"{self.path} holds {kind}s, so cells such as "
                f"{values[is_stray].iloc[0]!r} count as missing. Correct them, or make "
                "the column categorical."
            )
            values = values.mask(is_stray)
        return values

    @cached_property
    def known_times(self) -> np.ndarray:
        """The time from which each date counts as past; see `known_from`."""
        return known_from(self.numbers, Clock(True, self.zone))

    def _read(self, values: Any, kind: str) -> np.ndarray:
        if kind == "date":
            return read_times(values, self.path, self.zone)[0]
        if values.dtype.kind == "m":
            return as_floats(values.to_numpy("m8[us]")) / SECOND
        found = read_numbers(as_table(values, self.path), self.path)
        found = found.astype(np.float64, copy=False)
        is_infinite = np.isinf(found)
        return np.where(is_infinite, np.nan, found) if is_infinite.any() else found

    @cached_property
    def categories(self) -> tuple[np.ndarray, dict[str, int], list[str]]:
        """Each row's code, each text's code, and each code's text. Gaps have code 0."""
        codes, distinct = self.values.factorize()
        code_of = {"": 0}
        merged = [code_of.setdefault(_text(value), len(code_of)) for value in distinct]
        return np.array([*merged, 0], np.int32)[codes], code_of, list(code_of)

    def is_missing(self, rows: np.ndarray) -> np.ndarray:
        """Tell which of some rows have no number or text."""
        if self.kind == "text":
            return self.categories[0][rows] == 0
        return np.isnan(self.numbers[rows])

    def counts(self, rows: np.ndarray) -> Counter:
        """Count the numbers or texts in some rows."""
        if self.kind == "number":
            numbers = self.numbers[rows]
            values, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
            return Counter(dict(zip(values.tolist(), sizes.tolist(), strict=True)))
        codes, _, texts = self.categories
        counts = Counter(codes[rows].tolist())
        return Counter({texts[code]: size for code, size in counts.items() if code})


def _text(cell: Any) -> str:
    """Spell 1.0 as 1, because a gap makes floats of a column's integers."""
    is_whole = isinstance(cell, float | np.floating) and cell.is_integer()
    return str(int(cell) if is_whole else cell)


@dataclass(frozen=True, eq=False)
class Table:
    """One table. `columns` holds all but the keys and the time.

    The first `n_hidden` rows of a table without times are left out of all aggregates.
    """

    n_rows: int
    columns: dict[str, Column]
    ids: Nodes | None = None
    keys: dict[str, ForeignKey] = field(default_factory=dict)
    time_column: str | None = None
    times: np.ndarray | None = None
    n_hidden: int = 0

    @property
    def has_events(self) -> bool:
        """Whether the rows have times and parents, as orders do."""
        return self.times is not None and bool(self.keys)

    def names(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return some or all rows' ids, or positions if there is no primary key."""
        rows = np.arange(self.n_rows) if rows is None else rows
        return rows.astype(np.int64) if self.ids is None else self.ids.names[rows]


@dataclass(frozen=True, eq=False)
class Store:
    """Tables by name. `cache` is for what follows from the data alone."""

    tables: dict[str, Table]
    clock: Clock
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def table(self, name: str) -> Table:
        """Return the table that a user named."""
        if not isinstance(name, str) or name not in self.tables:
            raise ValueError(f"There is no table {name!r}. Use {list(self.tables)}.")
        return self.tables[name]

    @cached
    def with_kind(self, name: str, column: str, kind: str) -> "Store":
        """Return the store with a column as `Column.read_as` gives it."""
        table = self.tables[name]
        columns = table.columns | {column: table.columns[column].read_as(kind)}
        return Store(self.tables | {name: replace(table, columns=columns)}, self.clock)

    def table_behind(self, name: str, keys: Iterable[str]) -> str:
        """Return the table that a chain of foreign keys leads to."""
        for key in keys:
            name = self.tables[name].keys[key].parent
        return name

    def children(self, name: str) -> list[tuple[str, str]]:
        """Return the table and column of each foreign key that points to a table."""
        return [
            (child, column)
            for child, table in self.tables.items()
            for column, key in table.keys.items()
            if key.parent == name
        ]

    @cached
    def times(self, name: str, without: str | None = None, /) -> np.ndarray:
        """Return the time from which each row of a table exists.

        A table without times takes them from its parents, as an order's lines do from
        the order: else a product would count the lines of future orders. The foreign
        key `without` leads to a row that is known to be visible, so it is ignored.
        """
        times = self._inherited_times(name, without, frozenset(), is_known=False)
        if times is None:
            times = np.full(self.tables[name].n_rows, UNDATED)
            times[: self.tables[name].n_hidden] = np.inf
        return times

    @cached
    def known_times(self, name: str, without: str | None = None, /) -> np.ndarray:
        """Return the time after which each row is visible, which may follow `times`."""
        times = self._inherited_times(name, without, frozenset(), is_known=True)
        return self.times(name, without) if times is None else times

    def visible(self, name: str, at: float) -> np.ndarray:
        """Return the rows of a table that are known before `at`."""
        return np.flatnonzero(self.known_times(name) < at)

    @cached
    def _own_known_times(self, name: str) -> np.ndarray:
        """Move plain dates to their day's end, and rounded times to their event's."""
        times = known_from(self.times(name), self.clock)
        for parent, positions in self.tables[name].keys.values():
            if self.clock.has_dates and self.tables[parent].has_events:
                events = np.append(self.times(parent), UNDATED)[positions.clip(min=-1)]
                for step in MINUTE, HOUR:
                    is_rounded = np.floor(events / step) * step == times
                    times = np.where(is_rounded, events, times)
        return times

    def parents(
        self, name: str, column: str, rows: np.ndarray, at: np.ndarray | float
    ) -> np.ndarray:
        """Return each row's parent, or -1 if it has none before `at`.

        A parent with a plain date counts on that day, as its child shows it to exist.
        """
        key = self.tables[name].keys[column]
        parents, times = key.positions[rows], self.times(key.parent)
        if not len(times):
            return np.full(len(rows), -1)
        is_visible = (parents >= 0) & (times.take(parents, mode="clip") < at)
        return np.where(is_visible, parents, np.intp(-1))

    def _inherited_times(
        self, name: str, without: str | None, visited: frozenset[str], is_known: bool
    ) -> np.ndarray | None:
        table = self.tables[name]
        if table.times is not None:
            return self._own_known_times(name) if is_known else table.times
        visited |= {name}
        found = []
        for column, key in table.keys.items():
            if column == without or key.parent in visited:
                continue
            times = self._inherited_times(key.parent, None, visited, is_known)
            if times is not None:
                # A missing parent may be one that is still to come.
                found.append(np.append(times, [np.inf, UNDATED])[key.positions])
        return np.max(found, axis=0) if found else None

    @cached
    def start(self, name: str) -> float:
        """Return the first time of the dated rows that keys join to a table's."""
        return self.joined_times(name).min(initial=np.inf)

    @cached
    def end(self, name: str) -> float:
        """Return the first time after all rows that keys join to a table's."""
        ends = [self.just_after(times) for times in self._dated_times(name)]
        return max(ends, default=0.0)

    def joined_times(self, name: str) -> np.ndarray:
        """Return the times of all dated rows that keys join to a table's."""
        return np.concatenate([[], *self._dated_times(name)])

    def _dated_times(self, name: str) -> list[np.ndarray]:
        parts = [self.tables[other].times for other in self.joined_tables(name)]
        dated = [times[times > UNDATED] for times in parts if times is not None]
        return [times for times in dated if len(times)]

    def joined_tables(self, name: str) -> list[str]:
        """Return a table, and all that keys join to it."""
        found = [name]
        for table in found:
            parents = [key.parent for key in self.tables[table].keys.values()]
            children = [child for child, _ in self.children(table)]
            found += {*parents, *children}.difference(found)
        return found

    def just_after(self, times: np.ndarray) -> float:
        """Return a day, a second or the least step after the last of these times."""
        steps = (DAY, SECOND, 1.0) if self.clock.has_dates else (1.0,)
        step = next((step for step in steps if not (times % step).any()), 0.0)
        if (known := known_from(times, self.clock).max()) > times.max():
            return float(known + 1)  # the end of a plain date's day
        return float(max(times.max() + step, np.nextafter(times.max(), np.inf)))

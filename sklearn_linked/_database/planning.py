"""Listing a table's candidate features, from the schema and the rows seen in `fit`."""

from collections import Counter
from itertools import combinations, product
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._tables.roles import is_code
from .._utils.arrays import sorted_unique
from .clock import DAY, HOUR, SECOND
from .factorization import embed
from .features import ALL_TIME, CALENDAR, Feature, Reader, grouped, mean_by
from .history import Path, history
from .rows import Query
from .store import Column, cached
from .tokens import words_in

_DATE_WINDOWS = np.array(
    [60 * SECOND, HOUR, 6 * HOUR, *(DAY * np.array([1, 7, 28, 84, 364, 1092]))]
)
_NUMBER_WINDOWS = 4.0 ** np.arange(-10, 31)
MAX_WINDOWS = 4
MAX_SAMPLE = 20_000
MAX_FEATURES = 1500
# A category or word gets a feature if this many rows have it, so none is personal.
MIN_ROWS_PER_VALUE = 5
# A table of fewer parents than this is taken to hold regions or plans, not persons.
MIN_PERSONS = 50
MAX_DATES = 6
MAX_OWN_VALUES = 32
MAX_CHILD_VALUES = 8
N_NEIGHBORS = 16
# Effects and distinct values are read from this many children.
N_LATEST = 32
N_DIMENSIONS = 8


class Planner:
    """Lists features from the training rows, and the rows before the last of them."""

    def __init__(self, query: Query, seed: int) -> None:
        self.query, self.store, self.seed = query, query.store, seed
        self.cutoffs = sorted_unique(query.times)
        self.until = self.cutoffs[-1]
        self.embeddings: dict[str, dict[str, Any]] = {}
        self.cache: dict[tuple, Any] = {}

    def features(self) -> list[Feature]:
        """Return the candidates, the nearest tables' first."""
        table, rows = self.query.table, _sample(sorted_unique(self.query.rows))
        keys, paths = self.store.tables[table].keys, self._paths(table)
        found = self._own(table, rows, depth=2) + self._calendar()
        for path in paths:
            found += self._history(path, detailed=True)
        found += self._repeats(table) + self._comparisons(table, rows)
        for column, key in keys.items():
            for path in self._paths(key.parent):
                inner = self._history(path, detailed=path[0] == (table, column))
                found += [("parent", column, feature) for feature in inner]
        for path in paths:
            found += self._neighbors(path)
        for path in paths:
            for step in self.store.children(path[0][0]):
                found += self._history((*path, step), detailed=path[0][0] != table)
        return list(dict.fromkeys(found))[:MAX_FEATURES]

    def routes(self) -> dict[tuple, list[str | None]]:
        """Return the routes to nearby rows, with their categories; None is the time."""
        table, tables = self.query.table, self.store.tables
        reached: dict[tuple, str] = {(): table}
        for column, key in tables[table].keys.items():
            reached[column,] = key.parent
        for path in self._paths(table):
            reached[path,] = path[0][0]
            for step in self.store.children(path[0][0]):
                reached[(*path, step),] = step[0]
        for route, name in list(reached.items())[1:]:
            for column, key in tables[name].keys.items():
                if route[0][-1] != (name, column):
                    reached[*route, column] = key.parent
        found: dict[tuple, list[str | None]] = {}
        for route, name in reached.items():
            has_dates = self.store.clock.has_dates and tables[name].times is not None
            found[route] = [*category_columns(self.query, name), *[None] * has_dates]
        return found

    def parent_groups(self, table: str, rows: np.ndarray) -> list[np.ndarray]:
        """Number the rows by parent, for each key whose parents may be persons."""
        found = []
        for column in self.store.tables[table].keys:
            parents = self.store.parents(table, column, rows, self.until)
            distinct, groups = np.unique(parents, return_inverse=True)
            if len(distinct) >= MIN_PERSONS:
                found.append(np.where(parents < 0, len(distinct) + rows, groups))
        return found

    def _paths(self, table: str) -> list[Path]:
        return [(step,) for step in self.store.children(table)]

    def _parents(self, table: str, column: str, rows: np.ndarray) -> np.ndarray:
        parents = self.store.parents(table, column, rows, self.until)
        return parents[parents >= 0]

    @cached
    def _children(self, path: Path) -> tuple[np.ndarray, list[float]]:
        """Return a sample of a path's rows that training rows see, and its windows."""
        index = history(self.store, path)
        parent = self.store.tables[path[0][0]].keys[path[0][1]].parent
        exists = self.store.times(parent) < self.until
        has_parent = np.repeat(exists, np.diff(index.indptr))
        slots = _sample(np.flatnonzero(has_parent & (index.known_times < self.until)))
        dated = slots[np.isfinite(index.times[slots])]
        later = dated[~np.isin(dated, index.indptr)]
        gaps = index.times[later] - index.times[later - 1]
        span = self.until - index.times[dated].min(initial=self.until)
        windows = self._windows(gaps[(gaps > 0) & (gaps < np.inf)], span)
        return index.order[slots], windows

    def _windows(self, gaps: np.ndarray, span: float) -> list[float]:
        """Return a few round lengths, from a short gap between events to all time."""
        horizon, steps = self.query.horizon, np.diff(self.cutoffs[1:])
        time_scale = horizon or (np.median(steps) if len(steps) else 0.0)
        short = np.quantile(gaps, 0.1) if len(gaps) else span / 100
        lengths = _DATE_WINDOWS if self.store.clock.has_dates else _NUMBER_WINDOWS
        lengths = lengths[lengths >= max(short, time_scale / 5)]
        lengths = lengths[lengths < span * 0.8]
        picks = np.linspace(0, len(lengths) - 1, min(len(lengths), MAX_WINDOWS))
        lengths = lengths[picks.round().astype(int)]
        if horizon and len(lengths):
            lengths[np.abs(np.log(lengths / horizon)).argmin()] = horizon
        return [*lengths.tolist(), ALL_TIME]

    def _columns(self, table: str, kind: str) -> dict[str, Column]:
        columns = self.query.columns(table)
        return {name: c for name, c in columns.items() if c.kind == kind}

    def _categories(self, table: str, rows: np.ndarray) -> list[str]:
        """Return the categories that these rows have, whatever later rows hold."""
        columns = self.store.tables[table].columns
        names = category_columns(self.query, table)
        return [name for name in names if not columns[name].is_missing(rows).all()]

    def _numbers(self, table: str, rows: np.ndarray) -> list[Feature]:
        """Return the columns of quantities that vary; a gap counts as a value."""
        return [
            ("number", name)
            for name, column in self._columns(table, "number").items()
            if not _is_code(name) or (column.numbers[rows] % 1 > 0).any()
            if len(np.unique(column.numbers[rows])) > 1
        ]

    def _flags(
        self, table: str, rows: np.ndarray, limit: int, words: bool = True
    ) -> list[Feature]:
        """Return features of 0 and 1: gaps, common values, and words of free text."""
        found: list[Feature] = []
        for name, column in self._columns(table, "number").items():
            found += _gaps(name, column, rows)
            counts = column.counts(rows)
            if any(value % 1 for value in counts):
                continue
            if _is_code(name):
                common = _common_values(column, rows, counts, 1 / 200)[:limit]
            elif len(counts) > 2:  # whole numbers may still be codes
                common = _common_values(column, rows, counts, 1 / 10)
            else:
                continue
            found += [("equals", name, value) for value in common]
        for name, column in self._columns(table, "text").items():
            counts = column.counts(rows)
            common = _common_values(column, rows, counts, 1 / 200)[:limit]
            found += [("equals", name, value) for value in common]
            if len(common) < len(counts):  # else the values' flags show the gaps
                found += _gaps(name, column, rows)
            if words and sum(counts[value] for value in common) < counts.total() / 2:
                common = _common_words(column.counts(np.unique(rows)))[: 2 * limit]
                found += [("contains", name, word) for word in common]
        return self._impersonal(table, sorted_unique(rows), found)

    def _impersonal(
        self, table: str, rows: np.ndarray, flags: list[Feature]
    ) -> list[Feature]:
        """Leave out values that occur under few parents, as a home address does."""
        if not (groupings := self.parent_groups(table, rows)):
            return flags
        reader = Reader(self.store, {}, table, rows, np.full(len(rows), self.until))
        personal = {
            flag
            for flag, is_set in reader.columns(flags)
            for groups in groupings
            if np.count_nonzero(np.bincount(groups[is_set])) < MIN_ROWS_PER_VALUE
        }
        return [flag for flag in flags if flag not in personal or flag[0] == "missing"]

    def _own(self, table: str, rows: np.ndarray, depth: int) -> list[Feature]:
        """Return the rows' columns, and those of their ancestors up to a depth."""
        found = self._numbers(table, rows) + self._flags(table, rows, MAX_OWN_VALUES)
        dates = list(self._columns(table, "date"))
        found += [("age", name) for name in dates]
        found += [("between", b, a) for a, b in combinations(dates[:MAX_DATES], 2)]
        if self.store.tables[table].times is not None:
            found.append(("age", None))
            found += self._delays(table)
        for column, key in self.store.tables[table].keys.items() if depth else ():
            inner = self._own(key.parent, self._parents(table, column, rows), depth - 1)
            found += [("parent", column, feature) for feature in inner]
        return found

    def _delays(self, table: str) -> list[Feature]:
        """Return how long after a row's time each of its dates comes."""
        dates = self._columns(table, "date") if self.store.clock.has_dates else {}
        return [("between", name, None) for name in dates]

    def _calendar(self) -> list[Feature]:
        """Return the hour, weekday and week, if the training times span two cycles."""
        if not self.store.clock.has_dates or len(self.cutoffs) < 50:
            return []
        span = self.until - np.quantile(self.query.times, 0.1, method="higher")
        return [("calendar", u) for u, sizes in CALENDAR.items() if span / 2 > sizes[0]]

    def _history(self, path: Path, detailed: bool) -> list[Feature]:
        """Return aggregates of the rows at the end of a path."""
        table, (rows, windows) = path[-1][0], self._children(path)
        if not len(rows):
            return []
        values = self._numbers(table, rows)
        flags = self._flags(table, rows, MAX_CHILD_VALUES)
        is_timed = len(windows) > 1
        few = sorted({windows[(len(windows) - 1) // 2], ALL_TIME})
        many = windows if detailed else few
        # Each entry stands for all combinations of its statistics, windows and values.
        wanted: list[tuple[list, list, list]] = [(["sum"], windows, [("row",)])]
        if is_timed:
            wanted.append((["recency", "tenure"], [ALL_TIME], [("row",)]))
        if is_timed and detailed:
            wanted.append((["sum"], windows, [("new time",)]))
            wanted.append((["mean", "std"], few, [("gap",)]))
            wanted.append((["max"], [ALL_TIME], [("gap",)]))
        wanted += [(["sum", "mean"], many, values), (["mean"], many, flags)]
        if detailed:
            wanted.append((["min", "max", "std"], [ALL_TIME], values))
            wanted.append((["sum"], few, flags))
            wanted.append(
                (["mean"], windows, self._by_kind(table, rows, values, flags))
            )
            wanted.append((["mean"], few, self._other_parents(*path[-1], rows)))
        found: list[Feature] = [
            ("children", path, statistic, window, value)
            for statistics, lengths, inner in wanted
            for value, window, statistic in product(inner, lengths, statistics)
        ]
        if is_timed and detailed:
            found += [("recent", path, 1, value) for value in values + flags]
            for n, delay in product((1, N_LATEST), self._delays(table)):
                found.append(("recent", path, n, delay))
            found += [("pending", path, name) for _, name, _ in self._delays(table)]
        if detailed:
            columns = [*self.store.tables[table].keys, *self._categories(table, rows)]
            columns.remove(path[-1][1])
            found += [("distinct", path, N_LATEST, column) for column in columns]
        return found

    def _by_kind(
        self, table: str, rows: np.ndarray, values: list[Feature], flags: list[Feature]
    ) -> list[Feature]:
        """Split numbers by a category that says what they measure (long format)."""
        columns, found = self.store.tables[table].columns, []
        texts = [f for f in flags if f[0] == "equals" and isinstance(f[2], str)]
        for category, group in grouped(texts, lambda flag: flag[1]).items():
            codes, code_of, _ = columns[category].categories
            is_common = np.isin(codes[rows], [code_of[flag[2]] for flag in group])
            for _, name in values:
                numbers = columns[name].numbers[rows]
                if _explains(codes[rows] * is_common, numbers):
                    found += [("within", name, *flag[1:]) for flag in group]
        return found

    def _other_parents(self, table: str, back: str, rows: np.ndarray) -> list[Feature]:
        """Return the columns and embeddings of the parents behind keys but `back`."""
        found = []
        for column, key in self.store.tables[table].keys.items():
            if column != back:
                parents = self._parents(table, column, rows)
                inner = self._numbers(key.parent, parents)
                inner += self._flags(key.parent, parents, MAX_CHILD_VALUES, words=False)
                inner += self._embedding(table, back, column)
                found += [("parent", column, feature) for feature in inner]
        return found

    def _neighbors(self, path: Path) -> list[Feature]:
        """Return the present state of the other parents of the latest children."""
        (table, back), found = path[0], []
        for column, key in self.store.tables[table].keys.items():
            for other in self._paths(key.parent) if column != back else ():
                rows, windows = self._children(other)
                window = windows[max(len(windows) - 2, 0) // 2]
                inner = [("sum", window, ("row",)), ("recency", ALL_TIME, ("row",))]
                inner += [("mean", window, v) for v in self._numbers(other[0][0], rows)]
                for aggregate in inner:
                    state = "parent", column, ("children", other, *aggregate)
                    found.append(("recent", path, N_NEIGHBORS, state))
        return found

    def _repeats(self, table: str) -> list[Feature]:
        """Return counts of the rows that link the same two parents, in either order."""
        keys, found = self.store.tables[table].keys, []
        for first, other in product(list(keys)[:1], list(keys)[1:]):
            orders = ["same"] * (self.store.tables[table].times is not None)
            orders += ["reverse"] * (keys[first].parent == keys[other].parent)
            for order, window in product(orders, self._children(((table, first),))[1]):
                found.append(("repeats", (first, other), order, window))
        return found

    def _comparisons(self, table: str, rows: np.ndarray) -> list[Feature]:
        """Return how an event's columns compare with its parents' earlier events."""
        found: list[Feature] = []
        is_timed = self.store.tables[table].times is not None
        for key in self.store.tables[table].keys if is_timed else ():
            for column in self._categories(table, rows):
                found.append(("repeats", (key, column), "same", ALL_TIME))
            for number in self._numbers(table, rows):
                mean = "children", ((table, key),), "mean", ALL_TIME, number
                found.append(("relative", number, ("parent", key, mean)))
        return found

    def _embedding(self, table: str, back: str, column: str) -> list[Feature]:
        """Embed the parents behind `column` by their links to those behind `back`."""
        name, key = f"{table}.{back}.{column}", self.store.tables[table].keys[column]
        if name not in self.embeddings:
            rows = self.store.visible(table, self.until)
            ends = [
                self.store.parents(table, c, rows, self.until) for c in (column, back)
            ]
            pairs = np.array(ends)[:, np.minimum(*ends) >= 0]
            if not pairs.size:
                return []
            links = sp.csr_array((np.ones(pairs.shape[1], np.float32), tuple(pairs)))
            members = np.flatnonzero(np.diff(links.indptr) >= MIN_ROWS_PER_VALUE)
            links = links[members].sign()
            links = links[:, np.flatnonzero(links.sum(axis=0))]
            if min(links.shape) <= 2:
                return []
            self.embeddings[name] = {
                "table": key.parent,
                "ids": self.store.tables[key.parent].names(members),
                "vectors": embed(links, N_DIMENSIONS, self.seed),
            }
        n_dimensions = self.embeddings[name]["vectors"].shape[1]
        return [("embedding", name, index) for index in range(n_dimensions)]


def category_columns(query: Query, table: str) -> list[str]:
    """Return a table's columns of text, and those of numbers that are codes."""
    return [
        name
        for name, column in query.columns(table).items()
        if column.kind == "text" or (column.kind == "number" and _is_code(name))
    ]


def _is_code(name: str) -> bool:
    # A graph's flags are named like "type=same_zip".
    return is_code(name) and "=" not in name


def _gaps(name: str, column: Column, rows: np.ndarray) -> list[Feature]:
    """Return the flag for a column's missing cells, if it varies."""
    is_missing = column.is_missing(rows)
    return [("missing", name)] if is_missing.any() and not is_missing.all() else []


def _explains(groups: np.ndarray, numbers: np.ndarray) -> bool:
    """Tell whether the groups' means account for most of the numbers' variance."""
    is_given = ~np.isnan(numbers)
    groups, numbers = groups[is_given], numbers[is_given]
    return bool(2 * mean_by(groups, numbers, 0)[groups].var() > numbers.var())


def _sample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= MAX_SAMPLE:
        return rows
    return rows[np.linspace(0, len(rows) - 1, MAX_SAMPLE).astype(int)]


def _commonest(counts: Counter, low: float, high: float) -> list:
    """Return the values whose count is from `low` to below `high`, commonest first."""
    values = [value for value, count in counts.items() if low <= count < high]
    return sorted(values, key=lambda value: (-counts[value], value))


def _common_values(
    column: Column, rows: np.ndarray, counts: Counter, share: float
) -> list:
    """Return the values that fill at least a share of the rows, commonest first."""
    common = _commonest(counts, share * len(rows), len(rows))
    holders = column.counts(sorted_unique(rows))  # `rows` may repeat a parent
    return [value for value in common if holders[value] >= MIN_ROWS_PER_VALUE]


def _common_words(texts: Counter[str]) -> list[str]:
    words: Counter[str] = Counter()
    for text, count in texts.items():
        words.update(dict.fromkeys(words_in(text) - ENGLISH_STOP_WORDS, count))
    n_rows = texts.total()
    return _commonest(words, max(n_rows / 200, MIN_ROWS_PER_VALUE), n_rows)

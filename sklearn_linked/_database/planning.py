"""Listing a table's candidate features, from the schema and the rows seen in `fit`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from .clock import DAY, HOUR, SECOND
from .columns import categories, column_kind, numbers
from .factorization import embed
from .features import ALL_TIME, CALENDAR, Feature, visible_parents, words_in
from .history import Path, history
from .rows import Query

_DATE_WINDOWS = np.array(
    [60 * SECOND, HOUR, 6 * HOUR, *(DAY * np.array([1, 7, 28, 84, 364, 1092]))]
)
_NUMBER_WINDOWS = 4.0 ** np.arange(-10, 31)
MAX_WINDOWS = 4
MAX_SAMPLE = 20_000
MAX_FEATURES = 1500
# A category or word gets a feature if this many rows have it, so none is personal.
MIN_ROWS_PER_VALUE = 5
MAX_OWN_VALUES = 32
MAX_CHILD_VALUES = 8
N_NEIGHBORS = 16
N_DIMENSIONS = 8


@dataclass
class Planner:
    """Reads only the training rows, and the rows dated before the last of them."""

    query: Query
    seed: int
    embeddings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.store = self.query.store
        self.until = self.query.times.max()
        cutoffs = np.unique(self.query.times)
        self.n_cutoffs = len(cutoffs)
        spacing = np.median(np.diff(cutoffs[1:])) if len(cutoffs) > 2 else 0.0
        self.time_scale = self.query.horizon or spacing
        self._windows: dict[Path, list[float]] = {}

    def features(self) -> list[Feature]:
        """Return the candidates, the nearest tables' first."""
        table, rows = self.query.table, _sample(np.unique(self.query.rows))
        found = self._own(table, rows, MAX_OWN_VALUES) + self._calendar()
        found += self._ancestors(table, rows, MAX_OWN_VALUES, depth=2)
        paths = self._paths(table)
        for path in paths:
            found += self._history(path, detailed=True)
        found += self._repeats(table)
        for column, key in self.store.tables[table].keys.items():
            for path in self._paths(key.parent):
                inner = self._history(path, detailed=path[0] == (table, column))
                found += [("parent", column, feature) for feature in inner]
        for path in paths:
            found += self._neighbors(path)
        for path in paths:
            for step in self.store.children(path[0][0]):
                found += self._history((*path, step), detailed=path[0][0] != table)
        return list(dict.fromkeys(found))[:MAX_FEATURES]

    def _paths(self, table: str) -> list[Path]:
        return [(step,) for step in self.store.children(table)]

    def _visible(self, path: Path) -> np.ndarray:
        """Return the slots of a path's rows that some training row could see."""
        index = history(self.store, path)
        parent = self.store.tables[path[0][0]].keys[path[0][1]].parent
        has_parent = np.repeat(
            self.store.times(parent) < self.until, np.diff(index.indptr)
        )
        return np.flatnonzero(has_parent & (index.times < self.until))

    def _children(self, path: Path) -> np.ndarray:
        return history(self.store, path).order[_sample(self._visible(path))]

    def _columns(self, table: str, kind: str) -> list[str]:
        return [
            column
            for column in self.store.tables[table].columns
            if f"{table}.{column}" not in self.query.drop
            and column_kind(self.store, table, column) == kind
        ]

    def _numbers(self, table: str, rows: np.ndarray) -> list[Feature]:
        found = []
        for column in self._columns(table, "number"):
            values = numbers(self.store, table, column)[rows]
            if (
                len(values)
                and (values != values[0]).any()
                and np.isfinite(values).any()
            ):
                found.append(("number", column))
        return found

    def _flags(self, table: str, rows: np.ndarray, limit: int) -> list[Feature]:
        """Return features of 0 and 1: gaps, common values, and words of free text."""
        found: list[Feature] = []
        for _, column in self._numbers(table, rows):
            values = numbers(self.store, table, column)[rows]
            if np.isnan(values).any():
                found.append(("missing", column))
            distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
            if len(distinct) > 2 and not (distinct % 1).any():  # they may be codes
                is_common = sizes >= max(len(rows) / 10, MIN_ROWS_PER_VALUE)
                found += [("equals", column, v) for v in distinct[is_common].tolist()]
        for column in self._columns(table, "category"):
            codes, _, texts = categories(self.store, table, column)
            counts = Counter(texts[code] for code in codes[rows].tolist() if code >= 0)
            n_holders = Counter(texts[c] for c in codes[np.unique(rows)] if c >= 0)
            common = _common(counts, n_holders, len(rows), limit)
            found += [("equals", column, value) for value in common]
            if sum(counts[value] for value in common) < counts.total() / 2:
                words: Counter = Counter()
                for text, count in n_holders.items():
                    words.update(dict.fromkeys(words_in(text), count))
                common = _common(words, words, n_holders.total(), 2 * limit)
                found += [("contains", column, word) for word in common]
                found += [("length", column)] if common else []
        return found

    def _own(self, table: str, rows: np.ndarray, limit: int) -> list[Feature]:
        found = self._numbers(table, rows) + self._flags(table, rows, limit)
        if limit == MAX_OWN_VALUES:
            found += [("age", column) for column in self._columns(table, "date")]
            if self.store.tables[table].times is not None:
                found.append(("age", None))
        return found

    def _calendar(self) -> list[Feature]:
        """Return the units of which the training times cover several periods."""
        if not self.store.clock.has_dates or self.n_cutoffs < 50:
            return []
        span = self.until - np.quantile(self.query.times, 0.1, method="higher")
        return [("calendar", u) for u, sizes in CALENDAR.items() if span / 2 > sizes[0]]

    def _ancestors(
        self, table: str, rows: np.ndarray, limit: int, depth: int, back: str = ""
    ) -> list[Feature]:
        """Return parents' columns, but not those of the parent behind key `back`."""
        found = []
        for column, key in self.store.tables[table].keys.items():
            if column == back:
                continue
            at = np.full(len(rows), self.until)
            parents = visible_parents(self.store, table, column, rows, at)
            parents = parents[parents >= 0]
            inner = self._own(key.parent, parents, limit)
            if depth > 1:
                inner += self._ancestors(key.parent, parents, limit, depth - 1)
            found += [("parent", column, feature) for feature in inner]
        return found

    def windows(self, path: Path) -> list[float]:
        """Return a few round lengths, from a short gap between events to their span."""
        if path not in self._windows:
            index, slots = history(self.store, path), self._visible(path)
            slots = slots[np.isfinite(index.times[slots])]
            times = index.times[slots]
            is_first = np.isin(slots[1:], index.indptr)
            gaps = np.diff(times)[~is_first]
            gaps = gaps[gaps > 0]
            lengths = _DATE_WINDOWS if self.store.clock.has_dates else _NUMBER_WINDOWS
            span = self.until - times.min(initial=self.until)
            short = np.quantile(gaps, 0.1) if len(gaps) else span / 100
            short = max(short, self.time_scale / 5)
            lengths = lengths[(lengths >= short) & (lengths < span * 0.8)]
            picks = np.linspace(0, len(lengths) - 1, min(len(lengths), MAX_WINDOWS))
            lengths = lengths[picks.round().astype(int)]
            horizon = self.query.horizon
            if horizon and len(lengths):
                lengths[np.abs(np.log(lengths / horizon)).argmin()] = horizon
            self._windows[path] = lengths.tolist()
        return self._windows[path]

    def _history(self, path: Path, detailed: bool) -> list[Feature]:
        """Return aggregates of the rows at the end of a path."""
        (table, back), rows = path[-1], self._children(path)
        if not len(rows):
            return []
        windows = [*self.windows(path), ALL_TIME]
        few = sorted({windows[(len(windows) - 1) // 2], ALL_TIME})
        wanted: list[tuple] = [("sum", window, ("row",)) for window in windows]
        is_timed = len(windows) > 1
        if is_timed:
            wanted += [(end, ALL_TIME, ("row",)) for end in ("recency", "tenure")]
        if is_timed and detailed:
            wanted += [("sum", window, ("new time",)) for window in windows]
            wanted += [(s, w, ("gap",)) for s in ("mean", "std") for w in few]
            wanted.append(("max", ALL_TIME, ("gap",)))
        values = self._numbers(table, rows)
        for value in values:
            for window in windows if detailed else few:
                wanted += [("sum", window, value), ("mean", window, value)]
            if detailed:
                wanted += [(s, ALL_TIME, value) for s in ("min", "max", "std")]
        flags = self._flags(table, rows, MAX_CHILD_VALUES)
        for flag in flags:
            wanted += [("mean", w, flag) for w in (windows if detailed else few)]
            wanted += [("sum", w, flag) for w in few if detailed]
        if detailed:
            above = self._ancestors(table, rows, MAX_CHILD_VALUES, 1, back)
            above += self._embedded(path)
            wanted += [("mean", window, value) for value in above for window in few]
        found = [("children", path, *item) for item in wanted]
        if is_timed and detailed:
            found += [("recent", path, 1, value) for value in values + flags]
        return found

    def _neighbors(self, path: Path) -> list[Feature]:
        """Return the present state of the other parents of the latest children."""
        (table, back), found = path[0], []
        for column, key in self.store.tables[table].keys.items():
            if column == back:
                continue
            inner = []
            for other in self._paths(key.parent):
                windows = self.windows(other) or [ALL_TIME]
                window = windows[(len(windows) - 1) // 2]
                values = self._numbers(other[0][0], self._children(other))
                inner += [("children", other, "sum", window, ("row",))]
                inner += [("children", other, "recency", ALL_TIME, ("row",))]
                inner += [("children", other, "mean", window, v) for v in values]
            found += [
                ("recent", path, N_NEIGHBORS, ("parent", column, f)) for f in inner
            ]
        return found

    def _repeats(self, table: str) -> list[Feature]:
        keys = list(self.store.tables[table].keys)
        if self.store.tables[table].times is None or len(keys) < 2:
            return []
        windows = [*self.windows(((table, keys[0]),)), ALL_TIME]
        return [("repeats", (keys[0], k), w) for k in keys[1:] for w in windows]

    def _embedded(self, path: Path) -> list[Feature]:
        """Embed the children's other parents by whom they are linked to."""
        (table, back), found = path[-1], []
        keys = self.store.tables[table].keys
        for column in keys:
            name = f"{table}.{back}.{column}"
            if column != back and name not in self.embeddings:
                self._fit_embedding(name, table, back, column)
            if name in self.embeddings:
                n_dimensions = self.embeddings[name]["vectors"].shape[1]
                inner = [("embedding", name, i) for i in range(n_dimensions)]
                found += [("parent", column, feature) for feature in inner]
        return found

    def _fit_embedding(self, name: str, table: str, back: str, column: str) -> None:
        rows = np.flatnonzero(self.store.times(table) < self.until)
        at = np.full(len(rows), self.until)
        ends = [visible_parents(self.store, table, c, rows, at) for c in (column, back)]
        is_link = np.minimum(*ends) >= 0
        if not is_link.any():
            return
        ones = np.ones(is_link.sum(), np.float32)
        links = sp.csr_array((ones, (ends[0][is_link], ends[1][is_link])))
        members = np.flatnonzero(np.diff(links.indptr) >= MIN_ROWS_PER_VALUE)
        links = links[members].sign()
        links = links[:, np.flatnonzero(links.sum(axis=0))]
        if min(links.shape) <= 2:
            return
        parent = self.store.tables[table].keys[column].parent
        self.embeddings[name] = {
            "table": parent,
            "ids": self.store.tables[parent].names(members),
            "vectors": embed(links, N_DIMENSIONS, self.seed),
        }


def _sample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= MAX_SAMPLE:
        return rows
    return rows[np.linspace(0, len(rows) - 1, MAX_SAMPLE).astype(int)]


def _common(counts: Counter, n_holders: Counter, n_rows: int, limit: int) -> list[str]:
    """Return the commonest values that several rows hold, and not all."""
    shared = [
        value
        for value, count in counts.items()
        if n_holders[value] >= MIN_ROWS_PER_VALUE and n_rows / 200 <= count < n_rows
    ]
    return sorted(shared, key=lambda value: (-counts[value], value))[:limit]

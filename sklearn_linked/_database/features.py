"""Computing features of rows, each from what its row can see at its time.

A feature is a tuple, which may hold a feature of another table as its last item:

    ("number", column)                    ("missing", column)
    ("equals", column, text or number)    ("contains", column, word)
    ("length", column)                    ("age", column, or None for the row's time)
    ("calendar", unit)                    ("embedding", name, dimension)
    ("parent", foreign key, feature)
    ("recent", path, n, feature)          the mean over the n latest children
    ("children", path, statistic, window, feature)
    ("repeats", foreign keys, window)     earlier rows that join the same two parents

"children" reads each child as of the child's own time, and "recent" as of the asking
row's time. Within "children", ("row",) counts rows, ("new time",) counts distinct
times, and ("gap",) is the time since the previous one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .clock import DAY, HOUR
from .columns import categories, numbers
from .history import STATISTICS, History, Path, Windows, history
from .store import Store

Feature = tuple
Found = Iterator[tuple[Feature, np.ndarray]]
# The period and the step of each unit of the calendar. 1970-01-01 was a Thursday.
CALENDAR = {
    "hour": (DAY, HOUR),
    "weekday": (7 * DAY, DAY),
    "week": (365.2425 * DAY, 7 * DAY),
}
_FIRST_MONDAY = 4 * DAY
ALL_TIME = np.inf
# The kinds of feature that known_targets.py computes.
TARGET_KINDS = "known", "reverse", "factorization"


def words_in(text: str) -> set[str]:
    """Return a text's distinct words, in lower case."""
    return set(re.findall(r"\w\w+", text.lower()))


def n_hops_of(feature: Feature) -> int:
    """Return how many foreign keys lie between a row and the values that it reads."""
    if feature[0] == "parent":
        return 1 + n_hops_of(feature[2])
    if feature[0] == "children":
        return len(feature[1]) + n_hops_of(feature[4])
    if feature[0] == "recent":  # a child that joins two parents counts as one link
        return max(n_hops_of(feature[3]), 1)
    return 2 if feature[0] == "repeats" else 0


class Reader(NamedTuple):
    """Computes features on one store. `embeddings` holds ids and vectors by name."""

    store: Store
    embeddings: dict[str, dict[str, Any]]

    def table(
        self, table: str, rows: np.ndarray, at: np.ndarray, features: list[Feature]
    ) -> np.ndarray:
        """Return one float32 column a feature, with NaN where it has no value."""
        found = np.empty((len(rows), len(features)), np.float32, order="F")
        place = {feature: index for index, feature in enumerate(features)}
        largest = np.finfo(np.float32).max
        for feature, values in self.columns(table, rows, at, features):
            found[:, place[feature]] = np.clip(values, -largest, largest)
        return found

    def columns(
        self, table: str, rows: np.ndarray, at: np.ndarray, features: Iterable[Feature]
    ) -> Found:
        """Yield each feature with its values, one at a time and in any order."""
        if not len(rows):
            yield from ((feature, np.zeros(0)) for feature in features)
            return
        readers = {
            "parent": self._parent,
            "recent": self._recent,
            "children": self._children,
            "repeats": self._repeats,
        }
        for (kind, key), group in _grouped(features, lambda f: f[:2]).items():
            if kind in readers:
                yield from readers[kind](table, key, rows, at, group)  # type: ignore[operator]
            else:
                yield from self._own(table, kind, key, rows, at, group)

    def _own(
        self,
        table: str,
        kind: str,
        key: Any,
        rows: np.ndarray,
        at: np.ndarray,
        features: list[Feature],
    ) -> Found:
        store, first = self.store, features[0]
        if kind == "number":
            yield first, numbers(store, table, key)[rows]
        elif kind == "missing":
            yield first, np.isnan(numbers(store, table, key)[rows])
        elif kind == "age":
            since = store.times(table) if key is None else numbers(store, table, key)
            yield first, self._elapsed(since[rows], at)
        elif kind == "calendar":
            period, step = CALENDAR[key]
            yield first, (at - _FIRST_MONDAY) % period // step
        elif kind == "embedding":
            ids, vectors = self.embeddings[key]["ids"], self.embeddings[key]["vectors"]
            distinct, inverse = _distinct(rows, store.tables[table].n_rows)
            slots = ids.find(store.tables[table].names(distinct))
            for feature in features:
                values = np.full(len(slots), np.nan)
                values[slots >= 0] = vectors[slots[slots >= 0], feature[2]]
                yield feature, values[inverse]
        elif kind == "equals" and not isinstance(first[2], str):
            values = numbers(store, table, key)[rows]
            yield from ((feature, values == feature[2]) for feature in features)
        elif kind == "equals":
            codes, code_of = categories(store, table, key)[:2]
            codes = codes[rows]
            yield from ((f, codes == code_of.get(f[2], -2)) for f in features)
        else:
            codes, _, texts = categories(store, table, key)
            distinct, inverse = _distinct(codes[rows] + 1, len(texts) + 1)
            texts = [texts[code - 1] if code else "" for code in distinct]
            if kind == "length":
                yield first, np.array(list(map(len, texts)))[inverse]
                return
            words = list(map(words_in, texts))
            for feature in features:
                yield feature, np.array([feature[2] in w for w in words])[inverse]

    def _elapsed(self, since: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Return days, or the data's own unit; NaN if either time is unknown."""
        is_known = np.isfinite(since) & (at > np.finfo(float).min)
        elapsed = np.subtract(at, since, out=np.full(len(at), np.nan), where=is_known)
        return elapsed / DAY if self.store.clock.has_dates else elapsed

    def _parent(
        self,
        table: str,
        column: str,
        rows: np.ndarray,
        at: np.ndarray,
        features: list[Feature],
    ) -> Found:
        parents = visible_parents(self.store, table, column, rows, at)
        name = self.store.tables[table].keys[column].parent
        inner = [feature[2] for feature in features]
        is_linked = parents >= 0
        if is_linked.all():
            for feature, values in self.columns(name, parents, at, inner):
                yield ("parent", column, feature), values
            return
        found = self.columns(name, parents[is_linked], at[is_linked], inner)
        for feature, linked_values in found:
            values = np.full(len(rows), np.nan)
            values[is_linked] = linked_values
            yield ("parent", column, feature), values

    def _recent(
        self,
        table: str,
        path: Path,
        rows: np.ndarray,
        at: np.ndarray,
        features: list[Feature],
    ) -> Found:
        for n, group in _grouped(features, lambda feature: feature[2]).items():
            owners, children = latest_children(self.store, path, rows, at, n)
            inner = [feature[3] for feature in group]
            for feature, values in self.columns(
                path[-1][0], children, at[owners], inner
            ):
                yield ("recent", path, n, feature), mean_by(owners, values, len(rows))

    def _children(
        self,
        table: str,
        path: Path,
        rows: np.ndarray,
        at: np.ndarray,
        features: list[Feature],
    ) -> Found:
        index = history(self.store, path)
        by_inner = _grouped(features, lambda feature: feature[4])
        lengths = sorted({feature[3] for feature in features} | {ALL_TIME})
        windows = Windows.of(index, rows, at, lengths)
        counts = windows.counts()
        for feature in by_inner.pop(("row",), []):
            if feature[2] == "sum":
                yield feature, counts[:, lengths.index(feature[3])]
            else:
                since = np.full(len(rows), np.nan)
                has_any = counts[:, -1] > 0
                slots = index.indptr[rows[has_any]]
                if feature[2] == "recency":
                    slots = slots + counts[has_any, -1].astype(int) - 1
                since[has_any] = index.times[slots]
                yield feature, self._elapsed(since, at)
        for inner, values in self._child_values(path, index, windows, list(by_inner)):
            found = windows.statistics(values)
            for feature in by_inner[inner]:
                statistic = STATISTICS.index(feature[2])
                yield feature, found[:, lengths.index(feature[3]), statistic]

    def _child_values(
        self, path: Path, index: History, windows: Windows, features: list[Feature]
    ) -> Found:
        if not features:
            return
        slots = windows.slots()
        times = index.times[slots]
        of_times = [f for f in features if f[0] in ("new time", "gap")]
        if of_times:
            previous = np.append(np.nan, times)
            previous[windows.bounds[:, 0]] = np.nan
            is_new = times != previous[:-1]
            gaps = np.where(is_new, self._elapsed(previous[:-1], times), np.nan)
            yield from ((f, gaps if f[0] == "gap" else is_new) for f in of_times)
        # A child sees the parents that were created with it.
        just_after = np.nextafter(times, np.inf)
        others = [feature for feature in features if feature not in of_times]
        yield from self.columns(path[-1][0], index.order[slots], just_after, others)

    def _repeats(
        self,
        table: str,
        columns: tuple[str, str],
        rows: np.ndarray,
        at: np.ndarray,
        features: list[Feature],
    ) -> Found:
        store = self.store
        if ("repeats", table, columns) not in store.cache:
            first, second = (store.tables[table].keys[c].positions for c in columns)
            keys = (first.astype(np.int64) << 32) + second
            distinct, groups = np.unique(keys, return_inverse=True)
            index = History.of(groups, store.times(table), len(distinct))
            store.cache["repeats", table, columns] = groups, index
        groups, index = store.cache["repeats", table, columns]
        ends = [visible_parents(store, table, column, rows, at) for column in columns]
        lengths = [feature[2] for feature in features]
        counts = Windows.of(index, groups[rows], at, lengths).counts()
        counts[np.minimum(*ends) < 0] = np.nan
        yield from zip(features, counts.T, strict=True)


def visible_parents(
    store: Store, table: str, column: str, rows: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Return each row's parent, or a negative number if it has none before `at`."""
    key = store.tables[table].keys[column]
    parents = key.positions[rows]
    if not store.is_dated(key.parent):
        return parents
    is_linked = parents >= 0
    is_linked[is_linked] = store.times(key.parent)[parents[is_linked]] < at[is_linked]
    return np.where(is_linked, parents, -1)


def latest_children(
    store: Store, path: Path, rows: np.ndarray, at: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to n children a row: the index of each one's row, and the child."""
    index = history(store, path)
    stops = index.find(rows, at)
    sizes = np.minimum(stops - index.indptr[rows], n)
    owners = np.repeat(np.arange(len(rows)), sizes)
    slots = np.arange(len(owners)) + np.repeat(stops - np.cumsum(sizes), sizes)
    return owners, index.order[slots]


def mean_by(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Return each group's mean, skipping gaps; NaN if it has no value."""
    is_given = ~np.isnan(values)
    counts = np.bincount(groups, is_given, n_groups)
    totals = np.bincount(groups, np.where(is_given, values, 0), n_groups)
    return totals / np.where(counts > 0, counts, np.nan)


def _distinct(codes: np.ndarray, n_codes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes to work on, and each given one's place among them."""
    if len(codes) > n_codes:
        return np.arange(n_codes), codes
    return np.unique(codes, return_inverse=True)


def _grouped(features: Iterable[Feature], key: Callable) -> dict[Any, list[Feature]]:
    groups = defaultdict(list)
    for feature in features:
        groups[key(feature)].append(feature)
    return groups

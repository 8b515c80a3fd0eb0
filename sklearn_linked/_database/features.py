"""Computing features of rows, each from what its row can see at its time.

A feature is a tuple, which may hold a feature of another table as its last item:

    ("number", column)                    ("missing", column)
    ("equals", column, text or number)    ("contains", column, word)
    ("age", column, or None for the row's time)
    ("between", column, earlier column, or None for the row's time)
    ("within", column, category, text)    the number, in the rows with that text
    ("pending", path, column)             the children whose date has not yet passed
    ("once", column, feature)             the feature, once the column's date has passed
    ("calendar", unit)                    ("embedding", name, dimension)
    ("id_effect", name, target column)
    ("effect", name, target column, column or None for the row's time)
    ("distinct", path, n, column)         the values among the n latest children
    ("parent", foreign key, feature)
    ("recent", path, n, feature)          the mean over the n latest children
    ("children", path, statistic, window, feature)
    ("repeats", (foreign key, other key or category), order, window)
    ("relative", feature, feature)        their difference over their summed sizes

"children" reads each child as of the child's own time, and "recent" as of the asking
row's time. Within "children", ("row",) counts rows, ("new time",) counts distinct
times, and ("gap",) is the time since the previous one. "repeats" counts the rows that
have the same two values, in the "same" or the "reverse" order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._graph.link_table import key_ends, pair_keys
from .._graph.nodes import Nodes
from .._utils.arrays import sorted_unique
from .clock import DAY, HOUR
from .history import STATISTICS, History, Path, Windows, closings, history
from .store import Store
from .tokens import distinct_codes, distinct_texts, token_matrix, words_in

Feature = tuple
Embeddings = dict[str, dict[str, Any]]
Found = Iterator[tuple[Feature, np.ndarray]]
# The period and the step of each unit of the calendar. 1970-01-01 was a Thursday.
CALENDAR = {
    "hour": (DAY, HOUR),
    "weekday": (7 * DAY, DAY),
    "week": (365.2425 * DAY, 7 * DAY),
}
_FIRST_MONDAY = 4 * DAY
ALL_TIME = np.inf


def n_hops_of(feature: Feature) -> int:
    """Return how many foreign keys lie between a row and the values that it reads."""
    if feature[0] == "relative":
        return n_hops_of(feature[2])
    if feature[0] == "parent":
        return 1 + n_hops_of(feature[2])
    if feature[0] == "children":
        return len(feature[1]) + n_hops_of(feature[4])
    if feature[0] == "recent":  # a child that joins two parents counts as one link
        return max(n_hops_of(feature[3]), 1)
    return {"repeats": 2, "distinct": 1, "pending": 1}.get(feature[0], 0)


class Reader(NamedTuple):
    """Computes features of some rows of a table, each at its time.

    `embeddings` holds, by name, some ids or tokens and their vectors.
    """

    store: Store
    embeddings: Embeddings
    table: str
    rows: np.ndarray
    at: np.ndarray

    def columns(self, features: Iterable[Feature]) -> Found:
        """Yield each feature with its values, one at a time and in any order."""
        for (kind, key), group in grouped(features, lambda f: f[:2]).items():
            if len(self.rows):
                yield from getattr(self, f"_{kind}")(key, group)
            else:
                yield from ((feature, np.zeros(0)) for feature in group)

    def _moved(self, table: str, rows: np.ndarray, at: np.ndarray) -> "Reader":
        return self._replace(table=table, rows=rows.astype(np.intp, copy=False), at=at)

    def _numbers(self, column: str) -> np.ndarray:
        return self.store.tables[self.table].columns[column].numbers[self.rows]

    def _codes(self, column: str) -> np.ndarray:
        """Return each row's category, or its parent if that exists by then; else -1."""
        table = self.store.tables[self.table]
        if column in table.keys:
            return self.store.parents(self.table, column, self.rows, self.at)
        return table.columns[column].categories[0][self.rows] - 1

    def _elapsed(self, since: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Return days, or the data's own unit; NaN if either time is unknown."""
        is_known = np.isfinite(since) & (at > np.finfo(float).min)
        elapsed = np.subtract(at, since, out=np.full(len(at), np.nan), where=is_known)
        return elapsed / DAY if self.store.clock.has_dates else elapsed

    def _number(self, column: str, features: list[Feature]) -> Found:
        yield features[0], self._numbers(column)

    def _missing(self, column: str, features: list[Feature]) -> Found:
        columns = self.store.tables[self.table].columns
        yield features[0], columns[column].is_missing(self.rows)

    def _age(self, column: str | None, features: list[Feature]) -> Found:
        own_times = self.store.times(self.table)[self.rows]
        since = own_times if column is None else self._numbers(column)
        yield features[0], self._elapsed(since, self.at)

    def _between(self, column: str, features: list[Feature]) -> Found:
        ends = self._numbers(column)
        for feature in features:
            if feature[2] is None:
                starts = self.store.times(self.table)[self.rows]
                # A date that is still to come may have been filled in later.
                known = self.store.tables[self.table].columns[column].known_times
                starts = np.where(known[self.rows] < self.at, starts, np.nan)
                yield feature, self._elapsed(starts, ends)
            else:
                yield feature, (ends - self._numbers(feature[2])) / DAY

    def _within(self, column: str, features: list[Feature]) -> Found:
        numbers = self._numbers(column)
        flags = dict(self.columns(("equals", *feature[2:]) for feature in features))
        for feature in features:
            yield feature, np.where(flags["equals", *feature[2:]], numbers, np.nan)

    def _once(self, column: str, features: list[Feature]) -> Found:
        dates = self.store.tables[self.table].columns[column].known_times[self.rows]
        for inner, values in self.columns(feature[2] for feature in features):
            yield ("once", column, inner), np.where(dates < self.at, values, np.nan)

    def _pending(self, path: Path, features: list[Feature]) -> Found:
        stops = history(self.store, path).find(self.rows, self.at)
        for feature in features:
            closed = closings(self.store, path, feature[2])
            yield feature, stops - closed.find(self.rows, self.at)

    def _calendar(self, unit: str, features: list[Feature]) -> Found:
        period, step = CALENDAR[unit]
        yield features[0], (self.at - _FIRST_MONDAY) % period // step

    def _equals(self, column: str, features: list[Feature]) -> Found:
        wanted = [feature[2] for feature in features]
        if isinstance(wanted[0], str):
            codes, code_of, _ = self.store.tables[self.table].columns[column].categories
            values, wanted = codes[self.rows], [code_of.get(w, -1) for w in wanted]
        else:
            values = self._numbers(column)
        yield from zip(features, (values == value for value in wanted), strict=True)

    def _contains(self, column: str, features: list[Feature]) -> Found:
        texts, inverse = distinct_texts(self.store, self.table, column, self.rows)
        wanted = {feature[2] for feature in features}
        found = [words_in(text) & wanted for text in texts]
        for feature in features:
            yield feature, np.array([feature[2] in words for words in found])[inverse]

    def _effect(self, name: str, features: list[Feature]) -> Found:
        column, effects = features[0][3], self.embeddings[name]
        texts, inverse = distinct_texts(self.store, self.table, column, self.rows)
        matrix, tokens = token_matrix(texts)
        slots = effects["ids"].find(tokens)
        found = matrix[:, slots >= 0] @ effects["vectors"][slots[slots >= 0]]
        yield from ((feature, found[inverse, feature[2]]) for feature in features)

    def _embedding(self, name: str, features: list[Feature]) -> Found:
        table, embedding = self.store.tables[self.table], self.embeddings[name]
        distinct, inverse = distinct_codes(self.rows, table.n_rows)
        slots = embedding["ids"].find(table.names(distinct))
        vectors = np.full((embedding["vectors"].shape[1], len(slots)), np.nan)
        vectors[:, slots >= 0] = embedding["vectors"][slots[slots >= 0]].T
        yield from ((feature, vectors[feature[2]][inverse]) for feature in features)

    def _id_effect(self, name: str, features: list[Feature]) -> Found:
        return self._embedding(name, features)

    def _parent(self, column: str, features: list[Feature]) -> Found:
        parents = self.store.parents(self.table, column, self.rows, self.at)
        name = self.store.tables[self.table].keys[column].parent
        is_linked = parents >= 0
        reader = self._moved(name, parents[is_linked], self.at[is_linked])
        for inner, linked_values in reader.columns(f[2] for f in features):
            values = linked_values
            if len(linked_values) < len(parents):
                values = np.full(len(parents), np.nan)
                values[is_linked] = linked_values
            yield ("parent", column, inner), values

    def _recent(self, path: Path, features: list[Feature]) -> Found:
        for n, group in grouped(features, lambda feature: feature[2]).items():
            owners, children = history(self.store, path).latest(self.rows, self.at, n)
            reader = self._moved(path[-1][0], children, self.at[owners])
            for inner, values in reader.columns(feature[3] for feature in group):
                means = mean_by(owners, values, len(self.rows))
                yield ("recent", path, n, inner), means

    def _distinct(self, path: Path, features: list[Feature]) -> Found:
        for n, group in grouped(features, lambda feature: feature[2]).items():
            owners, children = history(self.store, path).latest(self.rows, self.at, n)
            reader = self._moved(path[-1][0], children, self.at[owners])
            for feature in group:
                codes = reader._codes(feature[3])
                pairs = pair_keys(owners, codes, directed=True)[codes >= 0]
                holders = key_ends(sorted_unique(pairs))[0]
                yield feature, np.bincount(holders, minlength=len(self.rows))

    def _relative(self, own: Feature, features: list[Feature]) -> Found:
        found = dict(self.columns([own, *(feature[2] for feature in features)]))
        for feature in features:
            usual = found[feature[2]]
            # Unlike a ratio, this stays bounded where refunds cancel payments.
            sizes = np.abs(found[own]) + np.abs(usual)
            yield feature, (found[own] - usual) / np.where(sizes == 0, 1, sizes)

    def _children(self, path: Path, features: list[Feature]) -> Found:
        index = history(self.store, path)
        by_inner = grouped(features, lambda feature: feature[4])
        lengths = sorted({feature[3] for feature in features})
        windows = Windows.of(index, self.rows, self.at, lengths, self.store.clock)
        for feature in by_inner.pop(("row",), []):
            if feature[2] == "sum":
                yield feature, windows.counts()[:, lengths.index(feature[3])]
                continue
            firsts, stops = index.indptr[self.rows], index.find(self.rows, self.at)
            slots = firsts if feature[2] == "tenure" else stops - 1
            since = np.full(len(slots), np.nan)
            since[firsts < stops] = index.times[slots[firsts < stops]]
            yield feature, self._elapsed(since, self.at)
        for inner, values in self._child_values(path, windows, list(by_inner)):
            found = windows.statistics(values)
            for feature in by_inner[inner]:
                statistic = STATISTICS.index(feature[2])
                yield feature, found[:, lengths.index(feature[3]), statistic]

    def _child_values(
        self, path: Path, windows: Windows, features: list[Feature]
    ) -> Found:
        if not features:
            return
        index, slots = history(self.store, path), windows.slots()
        times = index.times[slots]
        of_times = [f for f in features if f[0] in ("new time", "gap")]
        if of_times:
            previous = np.append(np.nan, times)
            previous[windows.bounds[:, 0]] = np.nan
            is_new = times != previous[:-1]
            gaps = np.where(is_new, self._elapsed(previous[:-1], times), np.nan)
            yield from ((f, gaps if f[0] == "gap" else is_new) for f in of_times)
        # Reading just after a child's time shows the parents created at that same time.
        just_after = np.nextafter(times, np.inf)
        reader = self._moved(path[-1][0], index.order[slots], just_after)
        yield from reader.columns(f for f in features if f not in of_times)

    def _repeats(self, columns: tuple[str, str], features: list[Feature]) -> Found:
        store, table, at = self.store, self.table, self.at
        if ("repeats", table, columns) not in store.cache:
            everything = np.arange(store.tables[table].n_rows)
            reader = self._moved(table, everything, np.full(len(everything), np.inf))
            first, second = map(reader._codes, columns)
            keys = pair_keys(first, second, directed=True)
            distinct, groups = np.unique(keys, return_inverse=True)
            # The spare last group is empty, and serves pairs that no row joins.
            times, known = store.times(table), store.known_times(table)
            index = History.of(groups, times, len(distinct) + 1, known)
            store.cache["repeats", table, columns] = Nodes(distinct), index
        pairs, index = store.cache["repeats", table, columns]
        ends = list(map(self._codes, columns))
        for order, group in grouped(features, lambda feature: feature[2]).items():
            first, second = ends if order == "same" else ends[::-1]
            groups = pairs.find(pair_keys(first, second, directed=True))
            groups[groups < 0] = len(pairs)
            lengths = [feature[3] for feature in group]
            counts = Windows.of(index, groups, at, lengths, store.clock).counts()
            counts[np.minimum(first, second) < 0] = np.nan
            yield from zip(group, counts.T, strict=True)


def mean_by(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Return each group's mean, skipping gaps; NaN if it has no value."""
    is_given = ~np.isnan(values)
    counts = np.bincount(groups, is_given, n_groups)
    totals = np.bincount(groups, np.where(is_given, values, 0), n_groups)
    return totals / np.where(counts > 0, counts, np.nan)


def grouped(features: Iterable[Feature], key: Callable) -> dict[Any, list[Feature]]:
    """Collect the features that have the same key."""
    groups = defaultdict(list)
    for feature in features:
        groups[key(feature)].append(feature)
    return groups

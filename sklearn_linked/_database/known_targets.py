"""Features from the training targets around a row, which never hold its own.

Rows with times see the targets whose horizon has passed. Rows without are dealt into
folds, and a training row's whole fold is hidden from it. Trees could still read a
row's target off the other rows' features, so the validation fold is hidden from all
training rows: its score then shows what a learner is worth.

A *route* leads from a row to other rows: () to itself, (key,) to a parent, and
(path, key) to the other parents of its latest children. The features are

    ("known", route, route of the training rows, "mean" or "count", target column)
    ("reverse", target column)            the target of the opposite link
    ("factorization", output, target column)
"""

from collections import defaultdict
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._graph.link_table import pair_keys
from .._graph.nodes import Nodes
from .factorization import OUTPUTS, Factorization
from .features import ALL_TIME, Feature, latest_children, mean_by, visible_parents
from .history import History, Windows
from .planning import N_NEIGHBORS
from .rows import Query
from .store import Store

N_FOLDS = 8
VALIDATION_FOLD = 0
MIN_VALIDATION_ROWS = 3000
MAX_TARGET_COLUMNS = 10
# A mean of few targets is pulled toward the overall mean, as by this many more rows.
PRIOR_ROWS = 2.0
State = dict[str, Any]
Route = tuple


def remember(query: Query, targets: np.ndarray, seed: int) -> State:
    """Return the training rows' ids, their parents' ids, and their targets."""
    store, table = query.store, query.store.tables[query.table]
    parents = {}
    for column, key in table.keys.items():
        found = visible_parents(store, query.table, column, query.rows, query.times)
        distinct = np.unique(found[found >= 0])
        parents[column] = {
            "table": key.parent,
            "ids": store.tables[key.parent].names(distinct),
            "codes": np.where(found < 0, -1, np.searchsorted(distinct, found)),
        }
    state = {
        "ids": table.names(query.rows),
        "has_ids": table.ids is not None,
        "parents": parents,
        "values": targets[:, :MAX_TARGET_COLUMNS].astype(np.float64),
        "times": query.at,
        "horizon": query.horizon,
        "folds": np.zeros(len(targets), int),
    }
    if query.at is None:
        groups = np.unique(KnownTargets(state).identities(query), return_inverse=True)[
            1
        ]
        order = np.random.RandomState(seed).permutation(groups.max() + 1)
        share = np.clip(MIN_VALIDATION_ROWS / len(order), 0.1, 0.2)
        folds = np.where(
            order < share * len(order), VALIDATION_FOLD, 1 + order % N_FOLDS
        )
        state["folds"] = folds[groups]
    return state


def without_rows(state: State, is_kept: np.ndarray) -> State:
    """Drop some training rows, and the ids of parents that only they had."""
    parents = {}
    for column, parent in state["parents"].items():
        codes = parent["codes"][is_kept]
        used = np.unique(codes[codes >= 0])
        codes = np.where(codes < 0, -1, np.searchsorted(used, codes))
        parents[column] = parent | {"ids": parent["ids"][used], "codes": codes}
    by_row = [
        name for name in ("ids", "values", "times", "folds") if state[name] is not None
    ]
    return (
        state | {name: state[name][is_kept] for name in by_row} | {"parents": parents}
    )


class KnownTargets:
    """Computes the features from what `remember` kept, and caches what it derives."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.values, self.folds = state["values"], state["folds"]
        self.parents = state["parents"]
        self.lookups = {name: Nodes(p["ids"]) for name, p in self.parents.items()}
        self.pair = list(self.parents)[:2] if len(self.parents) > 1 else []
        self._indices: WeakKeyDictionary[Store, dict] = WeakKeyDictionary()
        self._derived: dict[tuple, Any] = {}

    def candidates(self, store: Store, table: str) -> list[Feature]:
        """List the features that this schema allows."""
        is_timed = self.state["times"] is not None
        direct: dict[Route, str] = {(c,): p["table"] for c, p in self.parents.items()}
        indirect: dict[Route, str] = {}
        if self.state["has_ids"]:
            direct[()] = table
            for child, back in store.children(table):
                for column, key in store.tables[child].keys.items():
                    if column != back and child != table:
                        indirect[((child, back),), column] = key.parent
        pairs = [
            (asking, known)
            for asking, reached in (direct | indirect).items()
            for known in direct
            if direct[known] == reached and (is_timed or asking or known)
        ]
        pairs += [(route, route) for route in indirect]
        found: list[Feature] = [("known", *pair, "count", 0) for pair in pairs]
        for target in range(self.values.shape[1]):
            found += [("known", *pair, "mean", target) for pair in pairs]
            if self.pair and not is_timed:
                found += [("factorization", output, target) for output in OUTPUTS]
                if len({self.parents[name]["table"] for name in self.pair}) == 1:
                    found.append(("reverse", target))
        return found

    def table(self, query: Query, features: list[Feature]) -> np.ndarray:
        """Return one column a feature."""
        found = np.empty((len(query.rows), len(features)), np.float32)
        folds = self._folds_of(query)
        groups = defaultdict(list)
        for place, feature in enumerate(features):
            is_mean = feature[0] == "known"
            groups[(*feature[: 3 if is_mean else 1], feature[-1])].append(place)
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            part = query.take(rows)
            for (kind, *key), places in groups.items():
                columns = getattr(self, f"_{kind}")(part, fold, *key)
                for place in places:
                    found[rows, place] = columns[features[place][-2]]
        return found

    def identities(self, query: Query) -> np.ndarray:
        """Return a number by which a training row is recognized; -1 for other rows."""
        if self.pair and not self.state["has_ids"]:
            return pair_keys(*self._ends(query), directed=True)
        names = query.store.tables[query.table].names(query.rows)
        return self._own_ids.find(names)

    @cached_property
    def _own_ids(self) -> Nodes:
        return Nodes(self.state["ids"])

    @cached_property
    def _known_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each training row's two parents. A missing one is the spare last code."""
        first, second = (
            self.parents[name]["codes"] % (len(self.lookups[name]) + 1)
            for name in self.pair
        )
        return first, second

    @cached_property
    def _sorted_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        keys = pair_keys(*self._known_ends, directed=True)
        order = np.argsort(keys, kind="stable")
        return np.append(keys[order], np.iinfo(np.int64).max), np.append(order, -1)

    def _find_pairs(self, ends: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Return a training row that joins each two parents, or -1."""
        known_keys, rows = self._sorted_pairs
        keys = pair_keys(*ends, directed=True)
        slots = np.searchsorted(known_keys, keys)
        return np.where(known_keys[slots] == keys, rows[slots], -1)

    def _ends(self, query: Query, reverse: bool = False) -> tuple[Any, Any]:
        store, ends = query.store, []
        columns = self.pair[::-1] if reverse else self.pair
        for column, name in zip(columns, self.pair, strict=True):
            rows = visible_parents(store, query.table, column, query.rows, query.times)
            lookup, parent = self.lookups[name], self.parents[name]["table"]
            codes = np.full(len(rows), -1)
            codes[rows >= 0] = lookup.find(store.tables[parent].names(rows[rows >= 0]))
            ends.append(codes % (len(lookup) + 1))
        return ends[0], ends[1]

    def _folds_of(self, query: Query) -> np.ndarray:
        if self.state["times"] is not None:
            return np.full(len(query.rows), -1)
        if self.pair and not self.state["has_ids"]:
            rows = self._find_pairs(self._ends(query))
        else:
            rows = self.identities(query)
        return np.append(self.folds, -1)[rows]

    def _shown(self, fold: int) -> np.ndarray:
        """Return which training rows a fold may see; -1 stands for any other row."""
        if ("shown", fold) not in self._derived:
            is_hidden = np.isin(self.folds, [fold, VALIDATION_FOLD]) & (fold >= 0)
            self._derived["shown", fold] = ~is_hidden
        return self._derived["shown", fold]

    def _reverse(self, query: Query, fold: int, column: int) -> dict[str, np.ndarray]:
        ends = self._ends(query, reverse=True)
        rows = self._find_pairs(ends)
        is_shown = np.append(self._shown(fold), False)[rows]
        for end, name in zip(ends, self.pair, strict=True):
            is_shown &= end < len(self.lookups[name])
        values = np.full(len(rows), np.nan)
        values[is_shown] = self.values[rows[is_shown], column]
        return {"reverse": values}

    def _factorization(
        self, query: Query, fold: int, column: int
    ) -> dict[str, np.ndarray]:
        if ("factorization", fold, column) not in self._derived:
            sizes = [len(self.lookups[name]) for name in self.pair]
            first, second = self._known_ends
            is_link = (first < sizes[0]) & (second < sizes[1])
            if ("positions",) not in self._derived:
                ends = first[is_link], second[is_link]
                self._derived["positions",] = Factorization.embed_ends(ends, sizes)
            shown = is_link & self._shown(fold)
            self._derived["factorization", fold, column] = Factorization.fit(
                (first[shown], second[shown]),
                self.values[shown, column],
                self._derived["positions",],
            )
        model = self._derived["factorization", fold, column]
        return dict(zip(OUTPUTS, model.predict(self._ends(query)).T, strict=True))

    def _known(
        self, query: Query, fold: int, route: Route, known_route: Route, column: int
    ) -> dict[str, np.ndarray]:
        owners, reached = _follow(query, route)
        n_rows = len(query.rows)
        if not len(owners):
            return {"mean": np.full(n_rows, np.nan), "count": np.zeros(n_rows)}
        index, sources = self._index(query, known_route)
        windows = Windows.of(index, reached, query.times[owners], [ALL_TIME])
        rows = sources[index.order[windows.slots()]]
        is_shown = self._shown(fold)[rows]
        counts = windows.statistics(is_shown)[:, 0, 0]
        totals = windows.statistics(self.values[rows, column] * is_shown)[:, 0, 0]
        prior = self._overall_mean(fold, column, query.times[owners])
        means = (totals + PRIOR_ROWS * prior) / (counts + PRIOR_ROWS)
        means[counts == 0] = np.nan
        share = self._shown(fold).mean() if counts.any() else 1.0
        return {
            "mean": mean_by(owners, means, n_rows),
            "count": np.bincount(owners, counts, n_rows) / share,
        }

    @cached_property
    def _known_after(self) -> np.ndarray:
        """For each training row, the time after which its target may be used."""
        times, horizon = self.state["times"], self.state["horizon"]
        if times is None:
            return np.full(len(self.values), -np.inf)
        return np.maximum(times, np.nextafter(times + horizon, -np.inf))

    def _overall_mean(self, fold: int, column: int, at: np.ndarray) -> np.ndarray:
        if ("means", fold, column) not in self._derived:
            rows = np.flatnonzero(self._shown(fold))
            rows = rows[np.argsort(self._known_after[rows], kind="stable")]
            means = np.cumsum(self.values[rows, column]) / np.arange(1, len(rows) + 1)
            found = self._known_after[rows], np.append(0, means)
            self._derived["means", fold, column] = found
        times, means = self._derived["means", fold, column]
        return means[np.searchsorted(times, at)]

    def _index(self, query: Query, route: Route) -> tuple[History, np.ndarray]:
        """Index the training rows by the rows of this store that they lead to."""
        store, indices = query.store, self._indices.setdefault(query.store, {})
        if route not in indices:
            if len(route) == 1:
                parent = self.parents[route[0]]
                table = store.tables[parent["table"]]
                found = table.ids.find(parent["ids"])  # type: ignore[union-attr]
                reached = np.append(found, -1)[parent["codes"]]
                sources = np.arange(len(reached))
            else:
                table = store.tables[query.table]
                rows = table.ids.find(self.state["ids"])  # type: ignore[union-attr]
                present = np.flatnonzero(rows >= 0)
                known = query._replace(rows=rows, at=self.state["times"]).take(present)
                owners, reached = _follow(known, route)
                sources = present[owners]
                if route:
                    table = store.tables[
                        store.tables[route[0][0][0]].keys[route[1]].parent
                    ]
            times = self._known_after[sources]
            indices[route] = History.of(reached, times, table.n_rows), sources
        return indices[route]


def _follow(query: Query, route: Route) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that a route leads to, and the index of each one's origin."""
    store, table, rows = query[:3]
    owners = np.arange(len(rows))
    if not route:
        return owners, rows
    if len(route) == 2:
        table = route[0][0][0]
        owners, rows = latest_children(store, route[0], rows, query.times, N_NEIGHBORS)
    parents = visible_parents(store, table, route[-1], rows, query.times[owners])
    return owners[parents >= 0], parents[parents >= 0]

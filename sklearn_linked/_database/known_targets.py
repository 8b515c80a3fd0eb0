"""Features from the training targets around a row, which never hold its own.

This is target encoding. Rows with times see the targets whose horizon has passed. Rows
without times are split into folds, and a training row does not see its own fold. Trees
could still infer a row's target from the other rows' features, so no training row sees
the validation fold. That keeps the validation score unbiased.

The routes are () to the row itself, (key,) to a parent, and (path, key) to the other
parents of its latest children. The features are

    ("known", "nearby", target column, route, route of the training rows, output)
    ("known", "factorization" or "reverse", target column, output)
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._base.estimator import State
from .._graph.link_table import pair_keys
from .._graph.nodes import Nodes
from .clock import Clock
from .factorization import OUTPUTS, Factorization, Pair, best_penalty
from .features import ALL_TIME, Feature, Found, grouped, mean_by
from .history import History, Windows
from .planning import N_NEIGHBORS
from .routes import Route, follow
from .rows import Query
from .store import Store, cached

N_FOLDS = 8
VALIDATION_FOLD, NO_FOLD = 0, -1
MIN_VALIDATION_ROWS = 3000
MAX_TARGET_COLUMNS = 10
# Each mean is smoothed with this many pseudo-rows that have the overall mean.
PRIOR_ROWS = 2.0


def remember(query: Query, targets: np.ndarray, seed: int) -> State:
    """Return the training rows' targets, and the ids that the direct routes lead to.

    "ids" lists those by table, and "codes" gives each row's place there, or -1.
    """
    table = query.store.tables[query.table]
    tables: dict[Route, str] = {(c,): key.parent for c, key in table.keys.items()}
    # A link without an id is recognized by its two ends.
    if table.ids is not None or len(tables) < 2:
        tables[()] = query.table
    state: State = {
        "tables": tables,
        "ids": {name: query.store.tables[name].names() for name in tables.values()},
        "codes": {route: _positions(query, route) for route in tables},
        "values": targets[:, :MAX_TARGET_COLUMNS].astype(np.float64),
        "times": query.at,
        "horizon": query.horizon,
        "folds": np.full(len(targets), NO_FOLD),
    }
    state = among_rows(state, slice(None))
    if query.at is None:
        _, groups = np.unique(_identities(state["codes"]), return_inverse=True)
        order = np.random.RandomState(seed).permutation(groups.max() + 1)
        share = np.clip(MIN_VALIDATION_ROWS / len(order), 0.1, 0.2)
        is_held_out = order < share * len(order)
        folds = np.where(is_held_out, VALIDATION_FOLD, 1 + order % N_FOLDS)
        state["folds"] = folds[groups]
    return state


def among_rows(state: State, rows: np.ndarray | slice) -> State:
    """Keep some training rows, and only the ids that they lead to."""
    ids, codes = {}, {route: found[rows] for route, found in state["codes"].items()}
    for table, names in state["ids"].items():
        routes = [route for route in codes if state["tables"][route] == table]
        used = np.unique([codes[route] for route in routes])
        used = used[used >= 0]
        ids[table] = names[used]
        for route in routes:
            places = np.searchsorted(used, codes[route])
            codes[route] = np.where(codes[route] < 0, -1, places)
    by_row = "values", "times", "folds", "types"
    kept = {name: state[name][rows] for name in by_row if state.get(name) is not None}
    return state | kept | {"ids": ids, "codes": codes}


class KnownTargets:
    """Computes the features from what `remember` kept, and caches what it derives."""

    def __init__(self, state: State) -> None:
        self.tables, self.codes = state["tables"], state["codes"]
        self.values, self.folds = state["values"], state["folds"]
        self.times, self.horizon = state["times"], state["horizon"]
        self.ids = {table: Nodes(names) for table, names in state["ids"].items()}
        self.pair = [route for route in self.tables if route][:2]
        self.is_symmetric = state.get("is_symmetric", False)
        if self.is_symmetric:
            # A node's targets count whichever end it stood at. Mirrors share a fold.
            ends = [self.codes[route] for route in self.pair]
            mirrored = np.hstack([ends, ends[::-1]])
            self.codes = dict(zip(self.pair, mirrored, strict=True))
            self.values = np.tile(self.values, (2, 1))
            self.folds = np.tile(self.folds, 2)
        self._indices: WeakKeyDictionary[Store, dict] = WeakKeyDictionary()
        self.cache: dict[tuple, Any] = {}

    def candidates(self, store: Store, table: str) -> list[Feature]:
        """List the features that this schema allows."""
        is_timed = self.times is not None
        has_ids = store.tables[table].ids is not None
        direct = {route: t for route, t in self.tables.items() if route or has_ids}
        indirect = {
            (((child, back),), column): key.parent
            for child, back in store.children(table)
            for column, key in store.tables[child].keys.items()
            if column != back and child != table
        }
        pairs = [
            (asking, known)
            for asking, reached in [*direct.items(), *indirect.items()]
            for known in direct
            if direct[known] == reached and (is_timed or asking or known)
            if asking == known or not self.is_symmetric
        ]
        pairs += [(route, route) for route in indirect]
        wanted: list[tuple] = [("nearby", *pair, "mean") for pair in pairs]
        if len(self.pair) == 2 and not is_timed:
            wanted += [("factorization", output) for output in OUTPUTS]
            if self.tables[self.pair[0]] == self.tables[self.pair[1]]:
                wanted.append(("reverse", "target"))
        found: list[Feature] = [("known", "nearby", 0, *p, "count") for p in pairs]
        for column in range(self.values.shape[1]):
            found += [("known", method, column, *rest) for method, *rest in wanted]
        return found

    def columns(self, query: Query, features: list[Feature]) -> Found:
        """Yield each feature with its values."""
        folds = np.full(len(query.rows), NO_FOLD)
        if self.times is None:
            codes = {route: self._codes(query, route) for route in self.tables}
            rows = self._training_rows().find(_identities(codes))
            folds[rows >= 0] = self.folds[rows[rows >= 0]]
        members = {fold: folds == fold for fold in np.unique(folds).tolist()}
        for (method, *key), group in grouped(features, lambda f: f[1:-1]).items():
            found = np.empty((len(group), len(folds)))
            for fold, rows in members.items():
                outputs = getattr(self, f"_{method}")(query.take(rows), fold, *key)
                found[:, rows] = [outputs[feature[-1]] for feature in group]
            yield from zip(group, found, strict=True)

    @cached
    def _training_rows(self) -> Nodes:
        return Nodes(_identities(self.codes))

    def _codes(self, query: Query, route: Route) -> np.ndarray:
        """Return where a direct route leads among the stored ids, or -1."""
        table, rows = self.tables[route], _positions(query, route)
        names = query.store.tables[table].names(rows[rows >= 0])
        codes = np.full(len(rows), -1)
        codes[rows >= 0] = self.ids[table].find(names)
        return codes

    def _ends(self, query: Query) -> Pair:
        return self._codes(query, self.pair[0]), self._codes(query, self.pair[1])

    @cached
    def _shown(self, fold: int) -> np.ndarray:
        """Return which training rows a fold may see."""
        hidden = [] if fold == NO_FOLD else [fold, VALIDATION_FOLD]
        return ~np.isin(self.folds, hidden)

    def _links(self, fold: int, column: int) -> tuple[Pair, np.ndarray, list[int]]:
        """Return the ends and targets of the links that a fold sees, and the sizes."""
        first, second = (self.codes[route] for route in self.pair)
        rows = self._shown(fold) & (first >= 0) & (second >= 0)
        # The spare last row of each end is empty, and serves the code -1.
        sizes = [len(self.ids[self.tables[route]]) + 1 for route in self.pair]
        return (first[rows], second[rows]), self.values[rows, column], sizes

    @cached
    def _embedded_ends(self) -> list[np.ndarray]:
        ends, _, sizes = self._links(NO_FOLD, 0)
        return Factorization.embed_ends(ends, sizes)

    @cached
    def _factors(self, fold: int, column: int) -> Factorization:
        ends, y, _ = self._links(fold, column)
        return Factorization.fit(ends, y, self._embedded_ends(), self._penalty(column))

    @cached
    def _penalty(self, column: int) -> float:
        ends, y, _ = self._links(VALIDATION_FOLD, column)
        return best_penalty(ends, y, self._embedded_ends())

    def _factorization(self, query: Query, fold: int, column: int) -> State:
        return self._factors(fold, column).predict(self._ends(query))

    @cached
    def _link_targets(self, fold: int, column: int) -> tuple[Nodes, np.ndarray]:
        ends, y, _ = self._links(fold, column)
        return Nodes(pair_keys(*ends, directed=True)), np.append(y, np.nan)

    def _reverse(self, query: Query, fold: int, column: int) -> State:
        links, values = self._link_targets(fold, column)
        first, second = self._ends(query)
        return {"target": values[links.find(pair_keys(second, first, directed=True))]}

    def _nearby(
        self, query: Query, fold: int, column: int, route: Route, known_route: Route
    ) -> State:
        owners, reached, table = follow(query, route, N_NEIGHBORS)
        n_rows, at = len(query.rows), query.times[owners]
        if not len(owners):
            return {"mean": np.full(n_rows, np.nan), "count": np.zeros(n_rows)}
        indices = self._indices.setdefault(query.store, {})
        if known_route not in indices:
            indices[known_route] = self._index(query, known_route, table)
        index = indices[known_route]
        windows = Windows.of(index, reached, at, [ALL_TIME], query.store.clock)
        rows = index.order[windows.slots()]
        is_shown = self._shown(fold)[rows]
        counts = windows.statistics(is_shown)[:, 0, 0]
        totals = windows.statistics(self.values[rows, column] * is_shown)[:, 0, 0]
        times, priors = self._running_means(fold, column, query.store.clock)
        prior = priors[np.searchsorted(times, at)]
        means = (totals + PRIOR_ROWS * prior) / (counts + PRIOR_ROWS)
        means[counts == 0] = np.nan
        share = max(len(times), 1) / max(len(self.values), 1)
        return {
            "mean": mean_by(owners, means, n_rows),
            "count": np.bincount(owners, counts, n_rows) / share,
        }

    def _known_after(self, clock: Clock) -> np.ndarray:
        """Return, for each training row, the time after which its target is used."""
        if self.times is None:
            return np.full(len(self.values), -np.inf)
        ends = clock.after(self.times, self.horizon)
        return np.maximum(self.times, np.nextafter(ends, -np.inf))

    @cached
    def _running_means(self, fold: int, column: int, clock: Clock) -> Pair:
        """Return when each shown target is known, and the mean of those before it."""
        times, rows = self._known_after(clock), np.flatnonzero(self._shown(fold))
        rows = rows[np.argsort(times[rows], kind="stable")]
        means = np.cumsum(self.values[rows, column]) / np.arange(1, len(rows) + 1)
        return times[rows], np.append(0, means)

    def _index(self, query: Query, route: Route, table: str) -> History:
        """Index the training rows by the rows of `table` that a route leads to."""
        start = route if route in self.tables else ()
        ids: Any = query.store.tables[self.tables[start]].ids
        positions = ids.find(self.ids[self.tables[start]].names)
        reached = np.append(positions, -1)[self.codes[start]]
        sources = np.arange(len(reached))
        if start != route:
            sources = sources[reached >= 0]
            known = query._replace(rows=reached, at=self.times).take(sources)
            owners, reached, _ = follow(known, route, N_NEIGHBORS)
            sources = sources[owners]
        n_groups = query.store.tables[table].n_rows
        times = self._known_after(query.store.clock)[sources]
        index = History.of(reached, times, n_groups)
        return index._replace(order=sources[index.order])


def _identities(codes: dict[Route, np.ndarray]) -> np.ndarray:
    """Return an integer that identifies each row: its id, or its two parents."""
    if () in codes:
        return codes[()]
    first, second, *_ = codes.values()
    return pair_keys(first + 1, second + 1, directed=True)


def _positions(query: Query, route: Route) -> np.ndarray:
    """Return the row that a direct route leads to, or -1."""
    store, table, rows = query[:3]
    return store.parents(table, route[0], rows, query.times) if route else rows

"""From rows of a database, or links of a graph, to a table of named features."""

from collections import defaultdict
from itertools import chain, compress
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from .._base.estimator import State
from .._base.inputs import check_columns, check_has_rows
from .._graph import GraphData
from .._graph.nodes import Nodes
from .._utils.chunks import chunks
from .._views import Edges
from .companions import once_passed
from .effects import Effects
from .features import Feature, Reader, grouped
from .from_graph import (
    describe_history,
    fit_topics,
    link_query,
    link_store,
    refuse_missing_history,
    type_codes,
    type_names,
    types_with_roles,
    with_training_links,
)
from .hindsight import Hindsight, known_since, unknown_columns
from .known_targets import KnownTargets, remember
from .leaks import is_type_the_target, refuse_copies_of_target
from .naming import describe
from .planning import Planner
from .rows import Query, Rows
from .store import Store
from .stray_times import main_events, present_times

ROWS_PER_CHUNK = 100_000
# The kinds of feature that read an entry of the state's "embeddings".
_READ_VECTORS = "embedding", "effect", "id_effect"


class RowEncoder:
    """Wraps the plain `state` that a model stores, and caches what follows from it.

    The state lists the features. The only training data in it are the `embeddings`
    (including effects) and the `known` targets, each kept only if a feature reads it.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self.features: list[Feature] = state["features"]
        self.known = None if state["known"] is None else KnownTargets(state["known"])
        self._embeddings = {
            name: part | {"ids": Nodes(part["ids"])}
            for name, part in state["embeddings"].items()
        }
        self._stores: WeakKeyDictionary[GraphData, Store] = WeakKeyDictionary()

    @classmethod
    def fit(
        cls,
        X: Rows | Edges,
        seed: int,
        y: np.ndarray | None = None,
        targets: np.ndarray | None = None,
        transductive: bool = True,
    ) -> tuple[Self, Query]:
        """List the candidate features, and return the training rows with them.

        A column that reproduces `y` raises an error. `targets` is `y` as columns of
        numbers, for target encoding.
        """
        check_has_rows(X)
        graph_layout, hindsight = None, Hindsight()
        secrets: list[str] = []  # the columns of a link that may be its target
        if isinstance(X, Rows):
            hindsight = Hindsight.of(X._query)
            query = hindsight.hide(X._query)
            if y is not None:
                refuse_copies_of_target(query, y)
        else:
            is_timed = X._data.links.events is not None
            graph_data = X._data if transductive or is_timed else X._for_fit()
            topics = fit_topics(graph_data, seed)
            types, secrets = type_names(graph_data), ["weight"]
            if is_type_the_target(X._table.types, y):
                secrets += [f"type={name}" for name in types]
                # Without times, an end's aggregates would count the link's own type.
                types = types if is_timed else []
            graph_layout = _layout(graph_data, types) | {"topics": topics}
            graph_layout["roles"] = roles = types_with_roles(graph_data, types)
            store = link_store(graph_data, topics, types, roles)
            query = link_query(X, graph_data, store)
            graph_layout["history"] = describe_history(query)
        # Plan with the companion columns, which may be read once their dates pass.
        companions = dict(hindsight.companions)
        drop = tuple(path for path in query.drop if path not in companions)
        planner = Planner(query._replace(drop=drop), seed)
        features = _without_early_reads(query, planner.features(), hindsight)
        own = [*secrets, *(("number", name) for name in secrets)]
        features = [feature for feature in features if feature[1] not in own]
        known = None
        if targets is not None and (query.at is None or query.horizon is not None):
            known = remember(query, targets, seed)
            if isinstance(X, Edges):
                known["is_symmetric"] = X._data.relation().is_symmetric
                known["types"] = type_codes(query.store.tables["links"])[query.rows]
            features += KnownTargets(known).candidates(query.store, query.table)
        if not features:
            raise ValueError(
                f"The rows of {query.table!r} have no column that varies, and no link "
                "before their times, so there is nothing to learn from."
            )
        state = cls.describe(query, features) | {"graph": graph_layout}
        state["has_cutoffs"] = isinstance(X, Rows) and query.has_cutoffs
        state["events"] = main_events(query) if state["has_cutoffs"] else None
        state["known_since"] = known_since(query) if isinstance(X, Rows) else {}
        return cls(state | {"known": known, "embeddings": planner.embeddings}), query

    @staticmethod
    def describe(query: Query, features: list[Feature]) -> State:
        """Return the features with their names, and the schema that they rely on."""
        store = query.store
        found = [describe(store, query.table, feature) for feature in features]
        sources = [(table, column) for _, table, column in found]
        kinds = {
            (table, column): store.tables[table].columns[column].kind
            for table, column in _columns_read(features, sources)
            if column in store.tables[table].columns
        }
        names: dict[str, None] = {}
        for name, _, _ in found:
            while name in names:
                name += "_"
            names[name] = None
        return {
            "table": query.table,
            "features": features,
            "names": list(names),
            "sources": sources,
            "kinds": kinds,
            "schema": _schema(store),
            "has_dates": store.clock.has_dates,
            "graph": None,
            "known": None,
            "embeddings": {},
        }

    def with_effects(self, query: Query, effects: Effects) -> Self:
        """Add the features that score categories and words."""
        described = self.describe(query, self.features + effects.features)
        changes = {k: described[k] for k in ("features", "names", "sources", "kinds")}
        changes["embeddings"] = self.state["embeddings"] | effects.weights
        return type(self)(self.state | changes)

    def training_table(
        self, query: Query, rows: np.ndarray, effects: Effects
    ) -> np.ndarray:
        """Transform some training rows, each with the effects of its fold."""
        query, folds = query.take(rows), effects.folds[rows]
        is_effect = np.array([f in effects.features for f in self.features])
        table = self.transform(query, is_wanted=~is_effect)
        if not is_effect.any():
            return table
        state = self.select(np.flatnonzero(is_effect)).state
        for fold, weights in enumerate(effects.fold_weights):
            encoder = type(self)(state | {"embeddings": weights})
            scores = encoder.transform(query.take(folds == fold))
            table[np.ix_(folds == fold, is_effect)] = scores
        return table

    def select(self, columns: np.ndarray) -> Self:
        """Keep some features, and only the data that those read."""
        state = self.state.copy()
        for name in "features", "names", "sources":
            state[name] = [state[name][column] for column in columns]
        read = _columns_read(state["features"], state["sources"])
        state["kinds"] = {k: v for k, v in state["kinds"].items() if k in read}
        leaves = [_leaf(feature) for feature in state["features"]]
        used = {leaf[1] for leaf in leaves if leaf[0] in _READ_VECTORS}
        state["embeddings"] = {
            name: part for name, part in state["embeddings"].items() if name in used
        }
        if not any(leaf[0] == "known" for leaf in leaves):
            state["known"] = None
        selected = type(self)(state)
        selected.known = selected.known and self.known
        return selected

    def read(self, X: Any) -> Query:
        """Check that `X` is of the kind and the schema seen in `fit`."""
        if self.state["graph"] is None:
            return self._read_rows(X)
        return self._read_links(X)

    def _read_rows(self, X: Any) -> Query:
        table = self.state["table"]
        if not isinstance(X, Rows) or X.table != table:
            raise ValueError(
                f"The model was fitted on rows of table {table!r}, so X must be "
                f"db.rows({table!r}, ...); got {type(X).__name__} instead."
            )
        query = self._in_fitted_schema(X._query)
        # Rows with a time and a parent default to their own times, but a model that was
        # fitted at cutoffs must read them at the present.
        if self.state["has_cutoffs"] and (query.at is None or query.at_own_times):
            at = present_times(query, self.state["events"])
            return query._replace(at=at, at_own_times=False)
        return query

    def _read_links(self, X: Any) -> Query:
        layout = self.state["graph"]
        if not isinstance(X, Edges):
            raise ValueError(
                "The model was fitted on links, so X must be graph.edges or "
                f"graph.events; got {type(X).__name__} instead."
            )
        X = check_columns(X, *layout["attributes"])
        graph_data, types = X._data, layout["links"]["link types"]
        asked = type_names(graph_data)
        if types and not (asked and set(asked) <= set(types)):
            raise ValueError(
                f"The model was fitted on the link types {types}, but this graph has "
                f"{asked or 'none'}. Give each link one of the fitted types."
            )
        if (found := _layout(graph_data, types)["links"]) != layout["links"]:
            raise ValueError(
                f"The model was fitted on a graph with {layout['links']}, but this one "
                f"has {found}. Build both in the same way."
            )
        if graph_data not in self._stores:
            known, roles = self.state["known"], layout.get("roles", [])
            store = link_store(graph_data, layout["topics"], types, roles, known)
            if known is not None:
                store = with_training_links(store, known, graph_data, layout["n_links"])
            self._stores[graph_data] = store
        query = link_query(X, graph_data, self._stores[graph_data])
        query = self._in_fitted_schema(query)
        if layout["history"] is not None and len(X):
            reads_weights = ("links", "weight") in self.state["sources"]
            lacks_weights = reads_weights and graph_data.links.is_unweighted
            refuse_missing_history(query, layout["history"], lacks_weights)
        return query

    def _in_fitted_schema(self, query: Query) -> Query:
        store, advice = query.store, "Give the database the schema that fit saw."
        schema = _schema(store)
        for name, fitted in self.state["schema"].items():
            if name not in schema:
                raise ValueError(f"There is no table {name!r}. {advice}")
            keys = {
                column: schema[name]["keys"].get(column) for column in fitted["keys"]
            }
            if schema[name] | {"keys": keys} != fitted:
                raise ValueError(f"Table {name!r} has other keys or times. {advice}")
        if store.clock.has_dates != self.state["has_dates"] and store.end(query.table):
            raise ValueError(f"The times are now {store.clock}. {advice}")
        for (table, column), kind in self.state["kinds"].items():
            path = f"{table}.{column}"
            if column not in store.tables[table].columns or path in query.drop:
                raise ValueError(f"The model reads {path}, which is missing. {advice}")
            found = store.tables[table].columns[column]
            if found.kind != kind and (
                found.kind == "text" or found.other_form is not None
            ):
                store = store.with_kind(table, column, kind)
            found = store.tables[table].columns[column]
            is_readable = found.kind == kind or (
                kind == "text" and found.kind != "other"
            )
            if not is_readable and not found.is_empty:
                raise ValueError(f"{path} must hold a {kind} in each row. {advice}")
        return query._replace(store=store)

    def transform(
        self, query: Query, is_wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """Return one float32 column a feature, with NaN where it has no value.

        The columns that are not wanted hold zeros.
        """
        found = np.zeros((len(query.rows), len(self.features)), np.float32, order="F")
        place = {feature: index for index, feature in enumerate(self.features)}
        wanted = place if is_wanted is None else compress(place, is_wanted)
        by_kind = grouped(wanted, lambda feature: feature[0] == "known")
        for rows in chunks(len(found), ROWS_PER_CHUNK):
            part = query.take(rows)
            reader = Reader(
                part.store, self._embeddings, part.table, part.rows, part.times
            )
            columns = reader.columns(by_kind[False])
            if self.known is not None:
                columns = chain(columns, self.known.columns(part, by_kind[True]))
            with np.errstate(over="ignore"):
                for feature, values in columns:
                    found[rows, place[feature]] = values
        if query.at is not None:
            self._hide_unknown(found, query.times)
        largest = np.finfo(np.float32).max
        return np.clip(found, -largest, largest, out=found)

    def _hide_unknown(self, table: np.ndarray, times: np.ndarray) -> None:
        """Blank the features of columns that were not yet known at a row's time."""
        readers = defaultdict(list)
        pairs = zip(self.features, self.state["sources"], strict=True)
        for index, (feature, source) in enumerate(pairs):
            for name, column in _columns_read([feature], [source]):
                readers[f"{name}.{column}"].append(index)
        since = self.state.get("known_since", {})
        for path, is_early in unknown_columns(since, readers, times):
            table[np.ix_(is_early, np.array(readers[path]))] = np.nan


def _without_early_reads(
    query: Query, features: list[Feature], hindsight: Hindsight
) -> list[Feature]:
    """Leave out an event's own outcomes, and read companions only after their dates."""
    kept, companions = [], dict(hindsight.companions)
    for feature in features:
        is_own_date = feature[0] in ("age", "between")
        if is_own_date and set(hindsight.own_dates).intersection(feature[1:]):
            continue
        source = describe(query.store, query.table, feature)[1:]
        paths = [f"{t}.{column}" for t, column in _columns_read([feature], [source])]
        date = next(filter(None, map(companions.get, paths)), None)
        if date is None:
            kept.append(feature)
        elif date in (columns := query.columns(source[0])):
            kept += once_passed(feature, date) if columns[date].kind == "date" else []
    return kept


def _leaf(feature: Feature) -> Feature:
    is_nested = feature[0] in ("parent", "recent", "children")
    return _leaf(feature[-1]) if is_nested else feature


def _columns_read(features: list[Feature], sources: list[tuple]) -> list[tuple]:
    """Return the features' sources, and the second column of those that read two."""
    pairs = zip(map(_leaf, features), sources, strict=True)
    places = {"between": 2, "within": 2, "once": 1}
    second = [(s[0], leaf[places[leaf[0]]]) for leaf, s in pairs if leaf[0] in places]
    return sources + second


def _schema(store: Store) -> dict[str, State]:
    return {
        name: {
            "keys": {column: key.parent for column, key in table.keys.items()},
            "has ids": table.ids is not None,
            "has times": table.times is not None,
        }
        for name, table in store.tables.items()
    }


def _layout(graph_data: GraphData, types: list[str]) -> State:
    links, features = graph_data.links, graph_data.features
    width = 0 if features is None else features.shape[1]
    return {
        "attributes": (width, graph_data.attribute_names),
        "n_links": len(links),
        "links": {
            "directed": links.directed,
            "times": links.events is not None,
            "node sets": len(graph_data.nodes.sets),
            "link types": types,
        },
    }

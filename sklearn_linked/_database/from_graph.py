"""A graph as tables, so that its links and timed nodes get a database's features."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._graph import GraphData
from .._graph.link_table import LinkTable, is_among
from .._graph.links import Links
from .._graph.nodes import Nodes, as_names
from .._graph.times import are_dates
from .._views import Edges, Events
from .clock import UNDATED, Clock, as_floats
from .rows import Query
from .store import Column, ForeignKey, Store, Table

MAX_PLAIN_ATTRIBUTES = 64
N_TOPICS = 24
# New links must come with earlier ones: at least this share of the number in `fit`.
_MIN_HISTORY = 0.1
# Each further link of a node has an even chance to show it in the same role.
_MIN_REPEATED_ENDS = 30


def fit_topics(graph_data: GraphData, seed: int) -> np.ndarray | None:
    """Return the axes to which wide attributes are reduced; None for narrow ones."""
    features = graph_data.features
    if features is None or features.shape[1] <= MAX_PLAIN_ATTRIBUTES:
        return None
    rank = min(N_TOPICS, features.shape[0])
    return randomized_svd(normalize(features), rank, random_state=seed)[2].T


def type_names(graph_data: GraphData) -> list[str]:
    """Return the names of the link types as text, in the order of their codes."""
    return list(map(str, graph_data.links.type_names or ()))


def types_with_roles(graph_data: GraphData, types: list[str]) -> list[str]:
    """Return the undirected `types` whose sources are no targets, beyond chance."""
    links, found = graph_data.links, []
    for code, name in enumerate(type_names(graph_data)):
        if name in types and code in links.source_masks:
            ends = np.concatenate(links.table.of_type(code)[:2])
            if len(ends) - len(np.unique(ends)) >= _MIN_REPEATED_ENDS:
                found.append(name)
    return found


def link_store(
    graph_data: GraphData,
    topics: np.ndarray | None,
    types: list[str],
    roles: list[str],
    known: Any = None,
) -> Store:
    """Return the nodes, and the links or events as a table that points to them.

    Without times the weights are left out: they may be the very targets that are held
    out. With times, a row sees the weights of earlier rows only. Each of `types`
    gets a column of flags, and those among `roles` have their source first.
    """
    links, nodes = graph_data.links, graph_data.nodes
    columns = _node_columns(graph_data, topics)
    tables, positions = {}, np.empty(len(nodes), np.int32)
    names = ["nodes"] if nodes.sides is None else ["sources", "targets"]
    for name, members in zip(names, nodes.sets, strict=True):
        positions[members] = np.arange(len(members))
        own = {c: Column(f"{name}.{c}", part[members]) for c, part in columns.items()}
        tables[name] = Table(len(members), own, Nodes(nodes.names[members]))
    rows = links.table if links.events is None else links.events
    relation = graph_data.relation()
    if relation.is_symmetric and rows.times is None:
        # The ends get features of their own, so names or fitted roles order them. The
        # nodes' order, and the roles in this graph, depend on the other links.
        ranks = nodes.name_ranks
        is_flipped = ranks[rows.sources] > ranks[rows.targets]
        for code, name in enumerate(type_names(graph_data)):
            if name in roles:
                signs = _known_roles(nodes, known, types.index(name))
                is_flipped[rows.types == code] = _are_reversed(links, code, signs)
        rows = rows.flipped(is_flipped)
    rows = rows.both_ways() if relation.is_symmetric else relation.oriented(rows)
    values: dict[str, Any] = {} if rows.times is None else {"weight": rows.weights}
    for name in types:
        is_named = np.array([own == name for own in type_names(graph_data)])
        values[f"type={name}"] = is_named[rows.types]
    keys = {
        "source": ForeignKey(names[0], positions[rows.sources]),
        "target": ForeignKey(names[-1], positions[rows.targets]),
    }
    timing = (None, None) if rows.times is None else ("time", as_floats(rows.times))
    tables["links"] = Table(rows.n_rows, _link_columns(values), None, keys, *timing)
    return Store(tables, _clock(rows))


def _known_roles(nodes: Nodes, known: Any, code: int) -> np.ndarray:
    """Return 1 for the sources of a type's training links, -1 for targets, else 0."""
    signs = np.zeros(len(nodes) + 1, int)  # the last is for the absent nodes
    if known is not None:
        positions = nodes.find(known["ids"]["nodes"])
        for sign, codes in zip((1, -1), known["codes"].values(), strict=True):
            signs[positions[codes[known["types"] == code]]] = sign
    return signs[:-1]


def _are_reversed(links: Links, code: int, signs: np.ndarray) -> np.ndarray:
    """Mark a type's links that run against their ends' roles, or else their listing."""
    rows = links.table.of_type(code)
    is_reversed = np.zeros(rows.n_rows, bool)
    if links.one_way is not None:
        listed = links._entries(links.one_way[code], code).keys(directed=True)
        is_reversed = ~is_among(rows.keys(directed=True), np.sort(listed))
    lead = signs[rows.sources] - signs[rows.targets]
    return np.where(lead == 0, is_reversed, lead < 0)


def type_codes(links: Table) -> np.ndarray:
    """Return which flag each link without a time has; 0 if there are no flags."""
    codes = np.zeros(links.n_rows, np.int8)
    for code, column in enumerate(links.columns.values()):
        codes[column.values] = code
    return codes


def with_training_links(
    store: Store, known: Any, graph_data: GraphData, n_fitted_links: int
) -> Store:
    """Append the training links that a graph lacks, so that degrees are as in fit.

    If the graph only lists pairs to predict, its own links are hidden from features,
    so that one prediction does not depend on the other pairs.
    """
    tables, links = store.tables.copy(), store.tables["links"]
    for name, ids in known["ids"].items():
        tables[name] = _with_nodes(tables[name], ids)
    ends = []
    for route, name in known["tables"].items():
        positions = tables[name].ids.find(known["ids"][name])  # type: ignore[union-attr]
        ends.append(positions[known["codes"][route]])
    old = LinkTable(ends[0], ends[1], np.ones(len(ends[0])), types=known.get("types"))
    old = old.both_ways() if graph_data.relation().is_symmetric else old
    sources, targets = (key.positions for key in links.keys.values())
    present = LinkTable(
        sources, targets, np.ones(links.n_rows), types=type_codes(links)
    )
    is_added = ~is_among(old.keys(directed=True), np.sort(present.keys(directed=True)))
    lacks_most = 2 * is_added.sum() > len(is_added)
    n_asked = 0
    if lacks_most and _lists_query_pairs(
        store, known, len(graph_data.links), n_fitted_links
    ):
        n_asked = links.n_rows
    rows = LinkTable.concat([present, old.take(is_added | (n_asked > 0))])
    keys = {
        name: key._replace(positions=positions)
        for (name, key), positions in zip(links.keys.items(), rows[:2], strict=True)
    }
    flags = {name: rows.type_codes == code for code, name in enumerate(links.columns)}
    tables["links"] = Table(
        rows.n_rows, _link_columns(flags), None, keys, n_hidden=n_asked
    )
    return Store(tables, store.clock)


def _lists_query_pairs(
    store: Store, known: Any, n_links: int, n_fitted_links: int
) -> bool:
    """Tell whether a graph lists pairs to predict, and is not another network."""
    if _known_share(store, known) < 0.5:  # it is another network
        return False
    # Only the links that had a target are kept, so most must have had one.
    keeps_most = 2 * len(known["values"]) >= n_fitted_links
    if not keeps_most and 2 * n_links < n_fitted_links:
        raise ValueError(
            "Most links of the fitted graph had no target, so the model did not keep "
            "them, and this graph lacks them. Pass a view of a graph that has them too."
        )
    return keeps_most


def _known_share(store: Store, known: Any) -> float:
    """Return the share of the links' ends that are ends of training links too."""
    shares = []
    for parent, positions in store.tables["links"].keys.values():
        found = Nodes(known["ids"][parent]).find(store.tables[parent].names())
        shares.append(np.sum(found[positions] >= 0) / max(len(positions), 1))
    return float(np.mean(shares))


def _with_nodes(table: Table, ids: np.ndarray) -> Table:
    """Append a row of gaps for each of these ids that a table of nodes lacks."""
    assert table.ids is not None
    lacking = ids[table.ids.find(ids) < 0]
    if not len(lacking):
        return table
    names = as_names([*table.ids.names.tolist(), *lacking.tolist()])
    gaps = np.full(len(lacking), np.nan, np.float32)
    columns = {
        name: replace(column, values=np.append(column.values, gaps))
        for name, column in table.columns.items()
    }
    return Table(len(names), columns, Nodes(names))


def describe_history(query: Query) -> dict[str, float] | None:
    """Return when timed training links end, and how many came before that."""
    if query.at is None:
        return None
    until = query.at.max()
    return {"until": until, "size": np.sum(query.store.times("links") <= until)}


def refuse_missing_history(
    query: Query, fitted: dict[str, float], lacks_weights: bool
) -> None:
    """Refuse later links that come with far less history than the training links."""
    times = query.store.times("links")
    n_earlier = np.sum(times < query.times.min(initial=np.inf))
    is_all_new = times.min(initial=np.inf) >= fitted["until"]
    if lacks_weights or (is_all_new and n_earlier < _MIN_HISTORY * fitted["size"]):
        raise ValueError(
            "A model of timed links reads the earlier links and their weights, which "
            "this graph lacks. Pass a view of the whole log, such as "
            "graph.events[n_old:]. To ask about pairs whose weights are unknown, fit "
            "on a graph without times, or use a Database."
        )


def link_query(view: Edges, graph_data: GraphData, store: Store) -> Query:
    """Return the rows of `link_store` that a view stands for."""
    links = graph_data.links
    if graph_data is view._data and (isinstance(view, Events) or links.events is None):
        rows = view._whole_rows()
    else:
        if "first rows" not in store.cache:
            keys = links.keys(links.table if links.events is None else links.events)
            store.cache["first rows"] = np.unique(keys, return_index=True)
        keys, first_rows = store.cache["first rows"]
        rows = first_rows[np.searchsorted(keys, links.keys(view._table))]
    times = store.tables["links"].times
    return Query(store, "links", rows, None if times is None else times[rows])


def node_query(graph_data: GraphData, names: Iterable[str] = ()) -> Query:
    """Return a query of all nodes, with a table of events per link type and direction.

    Tables among `names` that the graph has no links for are empty.
    """
    links, key = graph_data.links, f"node query {sorted(names)}"
    if key in graph_data.cache:
        return graph_data.cache[key]
    events = links.records()
    parts = dict.fromkeys(names, events.take(np.zeros(0, int)))
    for code, name in enumerate(links.type_names or ["events"]):
        part = events.of_type(code)
        if links.directed:
            parts[f"{name}_out"], parts[f"{name}_in"] = part, part.flipped()
        else:
            parts["nodes_" if name == "nodes" else f"{name}"] = part.both_ways()
    tables = {}
    for name, part in parts.items():
        times = np.full(part.n_rows, UNDATED) if part.times is None else part.times
        keys = {"node": ForeignKey("nodes", part.sources)}
        columns = _link_columns({"weight": part.weights})
        tables[name] = Table(part.n_rows, columns, None, keys, "time", as_floats(times))
    tables["nodes"] = Table(len(graph_data), {})
    store = Store(tables, _clock(events))
    graph_data.cache[key] = Query(store, "nodes", np.arange(len(graph_data)))
    return graph_data.cache[key]


def _link_columns(columns: dict[str, np.ndarray]) -> dict[str, Column]:
    return {name: Column(f"links.{name}", values) for name, values in columns.items()}


def _clock(rows: LinkTable) -> Clock:
    return Clock(rows.times is not None and are_dates(rows.times))


def _node_columns(graph_data: GraphData, topics: np.ndarray | None) -> dict[str, Any]:
    features: Any = graph_data.features
    if features is None:
        return {}
    names: Any = graph_data.attribute_names
    if topics is not None:
        features = normalize(features) @ topics
        names = [f"topic{index}" for index in range(topics.shape[1])]
    elif names is None:
        names = [f"x{index}" for index in range(features.shape[1])]
    values = features.toarray() if sp.issparse(features) else features
    return dict(zip(names, values.T, strict=True))

"""The ids that a model of rows stores, and removing some of them."""

from typing import Any

import numpy as np

from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.link_table import is_among, pair_keys
from .._graph.links import Links
from .._graph.nodes import Nodes, as_names
from .known_targets import without_rows

State = dict[str, Any]


def stored_nodes(state: State) -> GraphData | None:
    """Return the ids in a `RowEncoder`'s state as nodes, or None if it has none."""
    nodes = _as_nodes(state)[0]
    return GraphData(nodes, Links.empty(len(nodes))) if len(nodes) else None


def _as_nodes(state: State) -> tuple[Nodes, dict[str, dict]]:
    """Return the nodes, and for each table the position of each id among them.

    Where tables share ids, those of all but the main table are named (table, id). The
    main table is the rows' own, or their first parent if they are links.
    """
    known, main = state["known"], state["table"]
    parts = list(state["embeddings"].values())
    if known is not None:
        parts += known["parents"].values()
        parts += [{"table": main, "ids": known["ids"]}] * known["has_ids"]
    parents = list(state["schema"][main][0].values())
    main = parents[0] if len(parents) > 1 else main
    places: dict[str, dict] = {main: {}}
    for part in parts:
        places.setdefault(part["table"], {}).update(dict.fromkeys(part["ids"].tolist()))
    n_ids = sum(map(len, places.values()))
    has_sides = state["graph"] is not None and "targets" in state["schema"]
    is_shared = len(set().union(*places.values())) < n_ids
    # A number that the main table uses, but the model does not store, is no other id.
    names: list[Any] = []
    for table, ids in places.items():
        for name in ids:
            ids[name] = len(names)
            is_plain = table == main or has_sides
            is_plain |= not is_shared and isinstance(name, str)
            names.append(name if is_plain else (table, name))
    sides = np.arange(n_ids) >= len(places[main]) if has_sides else None
    return Nodes(as_names(names), sides), places


def erased(state: State, erasure: Erasure) -> State:
    """Return a `RowEncoder`'s state without some ids, and the targets that had them."""
    nodes, places = _as_nodes(state)
    is_kept = np.zeros(len(nodes) + 1, bool)
    is_kept[[*erasure.kept_rows(nodes), -1]] = True

    def positions(part: State) -> np.ndarray:
        found = [places[part["table"]][name] for name in part["ids"].tolist()]
        return np.array(found, int)

    embeddings = {}
    for name, part in state["embeddings"].items():
        rows = is_kept[positions(part)]
        embeddings[name] = part | {key: part[key][rows] for key in ("ids", "vectors")}
    known = state["known"]
    if known is not None:
        ends = [
            np.append(positions(p), -1)[p["codes"]] for p in known["parents"].values()
        ]
        rows = np.ones(len(known["ids"]), bool)
        if len(ends) > 1:
            directed = (
                state["graph"] is not None and state["graph"]["links"]["directed"]
            )
            gone = erasure.link_keys(nodes, directed)
            rows = ~is_among(pair_keys(ends[0], ends[1], directed), gone)
        if known["has_ids"]:
            ends.append(positions({"table": state["table"], "ids": known["ids"]}))
        for end in ends:
            rows &= is_kept[end]
        known = without_rows(known, rows)
    return state | {"embeddings": embeddings, "known": known}

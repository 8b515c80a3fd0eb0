"""The serving hooks of an estimator that may be fitted on rows or links."""

from typing import Any

import numpy as np

from .._base import LinkedEstimator
from .._base.estimator import State
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.link_table import is_among, pair_keys
from .._graph.links import Links
from .._graph.nodes import Nodes, as_names
from .encoder import RowEncoder
from .known_targets import among_rows


class RowsMixin(LinkedEstimator):
    """Keeps a `RowEncoder`'s state in `_rows`, which is None for a model of nodes."""

    _rows: State | None = None

    def _row_encoder(self) -> RowEncoder:
        assert self._rows is not None
        if "row encoder" not in self._cache:
            self._cache["row encoder"] = RowEncoder(self._rows)
        return self._cache["row encoder"]

    def _known_graph(self) -> GraphData | None:
        if self._rows is None:
            return super()._known_graph()
        nodes = _stored_nodes(self._rows)[0]
        return GraphData(nodes, Links.empty(len(nodes))) if len(nodes) else None

    def _prepare(self, X: Any) -> Any:
        if self._rows is not None:
            raise ValueError(
                "A model fitted on rows or links cannot be updated. It predicts from "
                "newer ones as it is; to learn from them, call fit on all the data."
            )
        return X

    def _forget(self, erasure: Erasure) -> State:
        if self._rows is None:
            return super()._forget(erasure)
        return {"_rows": _erased(self._rows, erasure)}

    def _answer_rows(
        self, method: str, graph_data: GraphData, rows: np.ndarray | None
    ) -> Any:
        if self._rows is not None:
            raise ValueError(
                "The model was fitted on rows or links, and keeps no graph to ask or "
                f"update. Call its {method} with db.rows(...) or graph.edges, of data "
                "as new as you like."
            )
        return super()._answer_rows(method, graph_data, rows)


def _stored_nodes(state: State) -> tuple[Nodes, dict[str, dict]]:
    """Return the stored ids as nodes, and for each table the position of each id.

    The main table is the rows' own, or their first parent if they are links. The ids
    of the others are named (table, id), unless they are text that no two tables share.
    """
    embeddings = [part for part in state["embeddings"].values() if part["table"]]
    parts = [(part["table"], part["ids"]) for part in embeddings]
    parts += state["known"]["ids"].items() if state["known"] else []
    parents = list(state["schema"][state["table"]]["keys"].values())
    main = parents[0] if len(parents) > 1 else state["table"]
    places: dict[str, dict] = {main: {}}
    for table, ids in parts:
        if state["schema"][table]["has ids"]:
            places.setdefault(table, {}).update(dict.fromkeys(ids.tolist()))
    n_ids = sum(map(len, places.values()))
    has_sides = state["graph"] is not None and "targets" in state["schema"]
    is_shared = len(set().union(*places.values())) < n_ids
    names: list[Any] = []
    for table, ids in places.items():
        for name in ids:
            ids[name] = len(names)
            is_plain = table == main or has_sides
            is_plain |= not is_shared and isinstance(name, str)
            names.append(name if is_plain else (table, name))
    sides = np.arange(n_ids) >= len(places[main]) if has_sides else None
    return Nodes(as_names(names), sides), places


def _erased(state: State, erasure: Erasure) -> State:
    """Return a `RowEncoder`'s state without some ids, and the targets that had them."""
    nodes, places = _stored_nodes(state)
    is_kept = np.zeros(len(nodes) + 1, bool)
    is_kept[[*erasure.kept_rows(nodes), -1]] = True

    def positions(table: str, ids: np.ndarray) -> np.ndarray:
        found = places.get(table, {})
        return np.array([found.get(name, -1) for name in ids.tolist()], int)

    embeddings = {}
    for name, part in state["embeddings"].items():
        rows = is_kept[positions(part["table"], part["ids"])]
        embeddings[name] = part | {key: part[key][rows] for key in ("ids", "vectors")}
    if (known := state["known"]) is not None:
        ends = [
            np.append(positions(table, known["ids"][table]), -1)[known["codes"][route]]
            for route, table in known["tables"].items()
        ]
        rows = is_kept[ends].all(axis=0)
        if len(state["schema"][state["table"]]["keys"]) > 1:
            directed = bool(state["graph"]) and state["graph"]["links"]["directed"]
            gone = erasure.link_keys(nodes, directed)
            rows &= ~is_among(pair_keys(ends[0], ends[1], directed), gone)
        known = among_rows(known, rows)
    return state | {"embeddings": embeddings, "known": known}

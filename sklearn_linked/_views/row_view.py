"""What the row views of nodes, links and events have in common."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from .._graph.data import GraphData
from .._graph.nodes import Nodes
from .._graph.state import from_state, to_state
from .._migrations.graph import upgrade_graph
from .._utils.persistence import read_state, stamp_state


class RowView:
    """Some rows (None: all) of a whole graph, sliceable by scikit-learn."""

    _data: GraphData
    _rows: np.ndarray | None

    @classmethod
    def _of(cls, graph_data: GraphData, rows: np.ndarray | None = None) -> Self:
        view = cls.__new__(cls)
        view._data, view._rows = graph_data, rows
        return view

    def _n_whole_rows(self) -> int:
        raise NotImplementedError

    @cached_property
    def _visible(self) -> GraphData:
        raise NotImplementedError

    def _for_fit(self) -> GraphData:
        """Return the nodes and links that fitting may see."""
        return self._visible

    def _for_transform(self) -> tuple[GraphData, np.ndarray | None]:
        """Return what transforming may see, and which of its nodes to return."""
        raise NotImplementedError

    @cached_property
    def _nodes(self) -> Nodes:
        """The nodes in view; a view of links has them all."""
        return self._data.nodes

    def _with_columns(self, width: int, names: np.ndarray | None) -> Self:
        """Return the view, with a fitted model's columns if it is of a database."""
        graph_data = self._data.with_columns(width, names)
        return self if graph_data is self._data else self._of(graph_data, self._rows)

    def _whole_rows(self) -> np.ndarray:
        """Return the rows in view, as positions in the whole graph."""
        return np.arange(len(self)) if self._rows is None else self._rows

    def __len__(self) -> int:
        return self._n_whole_rows() if self._rows is None else len(self._rows)

    def __getitem__(self, key: Any) -> Self:
        return self._of(self._data, self._select(key))

    def _select(self, key: Any) -> np.ndarray | None:
        """Turn a key into rows of the whole graph."""
        if isinstance(key, tuple):  # scikit-learn asks for X[rows, ...]
            if len(key) != 2 or not (key[1] is ... or _is_everything(key[1])):
                raise IndexError("Only rows can be selected, as in graph[rows].")
            key = key[0]
        if _is_everything(key):
            return self._rows
        n_rows = len(self)
        if isinstance(key, slice):
            rows = np.arange(*key.indices(n_rows))
        else:
            rows = _check_positions(np.atleast_1d(np.asarray(key)), n_rows)
        if self._rows is not None:
            rows = self._rows[rows]
        n_whole = self._n_whole_rows()
        if len(rows) == n_whole and np.array_equal(rows, np.arange(n_whole)):
            return None
        return rows.astype(np.int32)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(
            f"A {type(self).__name__} is never turned into a dense array. Put a step "
            "such as PairedRBM before this estimator, or take the part you need: "
            "graph.attributes, graph.adjacency or graph.edges.pairs."
        )

    def __deepcopy__(self, memo: dict) -> Self:
        return copy.copy(self)  # immutable, so copies may share their contents

    def __copy__(self) -> Self:
        return self._of(self._data, self._rows)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends a large argument once, but a small one with every
        # task, and this is how it tells them apart.
        return _n_bytes(self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        return stamp_state({**to_state(self._data), "rows": self._rows})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, version = read_state(state, self)
        self._data = from_state(upgrade_graph(state, version))
        self._rows = state["rows"]


def _n_bytes(state: Any) -> int:
    if isinstance(state, dict):
        state = list(state.values())
    if isinstance(state, list):
        return sum(map(_n_bytes, state))
    return state.nbytes if isinstance(state, np.ndarray) else sys.getsizeof(state)


def _is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)


def _check_positions(key: np.ndarray, n_rows: int) -> np.ndarray:
    if key.ndim != 1 or (key.size and key.dtype.kind not in "biu"):
        raise IndexError(
            "Rows are selected by position: a slice, integers or a mask. To select "
            "nodes by name, use graph[graph.positions(names)]."
        )
    if key.dtype == bool:
        if len(key) != n_rows:
            raise IndexError(f"The mask has {len(key)} entries for {n_rows} rows.")
        return np.flatnonzero(key)
    if key.size and not -n_rows <= int(key.min()) <= int(key.max()) < n_rows:
        raise IndexError(f"A position is out of range for {n_rows} rows.")
    key = key.astype(np.int64)
    return np.where(key < 0, key + n_rows, key)

"""The views of a graph whose rows are links, and events."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._graph import GraphData
from .._graph.link_table import LinkTable, pair_keys
from .._graph.links import Links
from .._graph.nodes import as_names
from .._utils.arrays import sorted_unique
from .._utils.sparse import read_only
from .row_view import RowView


class Edges(RowView):
    """A graph's links as rows, so that scikit-learn's splitters split links.

    Get one from :attr:`Graph.edges`. Each undirected link is one row, and so is each
    direction of a directed one and each type. Rows stand in time order where there are
    times, and otherwise in a fixed scrambled order. As ``X``, ``edges[rows]`` means all
    the nodes and attributes with only these links. Of a timed graph it counts only the
    events before the next link starts, so a time split never trains on the future.

    Examples
    --------
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn_linked import Graph
    >>> graph = Graph([[0, 1, 1], [1, 0, 1], [1, 1, 0]], names=["a", "b", "c"])
    >>> train, test = train_test_split(graph.edges, test_size=1, random_state=0)
    >>> train
    Edges(2 of 3 links, 3 nodes)
    """

    _row_noun = "links"

    def __init__(self) -> None:
        name = type(self).__name__
        raise TypeError(f"{name} come from a graph: use Graph(...).{name.lower()}.")

    def _n_whole_rows(self) -> int:
        return len(self._data.links)

    def _whole_table(self) -> LinkTable:
        return self._data.links.table

    def _links_in(self, rows: np.ndarray) -> Links:
        return self._data.links.select(rows)

    @cached_property
    def _table(self) -> LinkTable:
        """The rows in view, by node position."""
        table = self._whole_table()
        return table if self._rows is None else table.take(self._rows)

    @cached_property
    def _visible(self) -> GraphData:
        if self._rows is None:
            return self._data
        return replace(self._data, links=self._links_in(sorted_unique(self._rows)))

    def _for_transform(self) -> tuple[GraphData, None]:
        return self._visible, None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows in view, and 2."""
        return len(self), 2

    @property
    def pairs(self) -> np.ndarray:
        """The names of each row's ends: the source first, or the first set's node."""
        table = self._data.relation().oriented(self._table)
        return self._data.nodes.names[np.column_stack([table.sources, table.targets])]

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight; a timed link's comes from its events in view."""
        return read_only(self._weights())

    def _weights(self) -> np.ndarray:
        if self._rows is None or self._data.links.events is None:
            return self._table.weights
        return self._visible.links.weights_at(self._table)

    @property
    def times(self) -> np.ndarray | None:
        """Each row's time (a link's earliest), or None if the graph has no times."""
        times = self._table.times
        return None if times is None else read_only(times)

    @property
    def types(self) -> np.ndarray | None:
        """Each row's link type, or None if the graph has no types."""
        names = self._data.links.type_names
        return None if names is None else as_names(names)[self._table.types]

    @property
    def pair_ids(self) -> np.ndarray:
        """A number for each row's two nodes, whatever the direction, type or time.

        As ``groups=`` it keeps all that joins a pair in one fold.
        """
        return pair_keys(self._table.sources, self._table.targets)

    def __repr__(self) -> str:
        share = "" if self._rows is None else f"{len(self):,} of "
        return (
            f"{type(self).__name__}({share}{self._n_whole_rows():,} {self._row_noun}, "
            f"{len(self._data):,} nodes)"
        )


class Events(Edges):
    """A timed graph's input rows, in time order, so that splitters split events.

    Get one from :attr:`Graph.events`. A pair has a row for each time that it met. It
    goes wherever :class:`Edges` goes: as ``X``, ``events[rows]`` means all the nodes
    and attributes with the links that these events add up to.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Graph
    >>> calls = pd.DataFrame({"source": list("aab"), "target": list("bbc")})
    >>> graph = Graph.from_edgelist(calls.assign(time=[1, 9, 5]))
    >>> graph.events
    Events(3 events, 3 nodes)
    >>> graph.events.pairs.tolist()
    [['a', 'b'], ['b', 'c'], ['a', 'b']]
    """

    _row_noun = "events"

    def _n_whole_rows(self) -> int:
        return self._whole_table().n_rows

    def _whole_table(self) -> LinkTable:
        return self._data.links.events  # type: ignore[return-value]

    def _links_in(self, rows: np.ndarray) -> Links:
        return self._data.links.with_events(self._whole_table().take(rows))

    def _weights(self) -> np.ndarray:
        return self._table.weights

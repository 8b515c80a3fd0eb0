"""The view of a graph whose rows are nodes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from datetime import date
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from .._graph.adjacency import AdjacencyLike, align_labels, links_from_adjacency
from .._graph.attributes import (
    Attributes,
    AttributesLike,
    attribute_count,
    check_attributes,
    column_names,
    take_rows,
)
from .._graph.data import GraphData
from .._graph.link_table import LinkTable
from .._graph.nodes import NamesLike, Nodes, as_names
from .._graph.times import check_moment
from .._tables.edgelist import data_from_edgelist
from .._tables.networkx import data_from_networkx, data_to_networkx
from .._tables.options import Column, Columns, Options, Report
from .._tables.table import TableLike
from .._tables.two_sets import data_from_biadjacency
from .._utils.optional import nx
from .._utils.sparse import read_only, to_canonical_csr
from .._utils.typing import MatrixLike
from .edges import Edges, Events
from .row_view import RowView


class NoTimesError(ValueError, AttributeError):
    """The graph has no times. Tools that probe attributes expect the second base."""


class Graph(RowView):
    """Nodes with attributes and the links between them; its rows are nodes.

    A graph checks and copies its input once, and never changes. ``graph[rows]`` is a
    cheap view: fitting on it sees only those nodes, and transforming it also sees
    their neighbors. :attr:`edges` is the view whose rows are links.

    Parameters
    ----------
    adjacency : {sparse matrix, array-like} of shape (n_nodes, n_nodes), or dict
        Link weights, which may be negative. Self loops are dropped. A dict maps the
        name of each link type, of up to 32, to its weights. A DataFrame's columns are
        matched to its rows by label.
    attributes : {sparse matrix, array-like, DataFrame}, default=None
        One row a node. Text and categories need an :class:`AttributeTransformer`. An
        index that lists the names is matched to them, unless it is of unnamed integers.
        Without `names`, it is matched to the labels of `adjacency` in the same way.
    names : array-like of shape (n_nodes,), default=None
        A unique name for each node; by default its position. The same name means the
        same node in every graph.
    symmetrize : {"max", "sum", "mutual"}, default="max"
        How the two directions of a link merge: the weight of larger magnitude, their
        sum, or the larger magnitude only where both directions exist.
    directed : bool, default=False
        Whether ``adjacency[i, j]`` is a link from i to j, apart from its reverse.

    Examples
    --------
    >>> import scipy.sparse as sp
    >>> from sklearn_linked import Graph
    >>> adjacency = sp.coo_array(([1, 2], ([0, 1], [1, 2])), shape=(4, 4))
    >>> graph = Graph(adjacency, sp.eye_array(4), names=["a", "b", "c", "d"])
    >>> graph
    Graph(4 nodes, 2 edges, 4 attributes, 1 isolated)
    >>> graph[graph.positions(["b", "c"])].edges.weights
    array([2.], dtype=float32)
    """

    _report: Report | None = None

    def __init__(
        self,
        adjacency: AdjacencyLike,
        attributes: AttributesLike = None,
        *,
        names: NamesLike = None,
        symmetrize: str = "max",
        directed: bool = False,
    ) -> None:
        names = None if names is None else as_names(names)  # it may be an iterator
        adjacency, attributes = align_labels(adjacency, attributes, names)
        links = links_from_adjacency(adjacency, directed, symmetrize)
        attributes = check_attributes(attributes, links.n_nodes)
        nodes = Nodes.checked(names, links.n_nodes)
        self._data = GraphData(nodes, links, attributes, column_names(attributes))
        self._rows = None

    @classmethod
    def from_edgelist(
        cls,
        edges: TableLike,
        nodes: TableLike | None = None,
        *,
        source: Column = None,
        target: Column = None,
        weight: Column = None,
        time: Column = None,
        node_id: Column = None,
        attributes: Columns = None,
        labels: Columns = None,
        bipartite: bool | None = None,
        symmetrize: str = "max",
        directed: bool = False,
        link_type: Column = None,
    ) -> Graph:
        """Build a graph from a table of links and, optionally, one of nodes.

        Rows follow the node table's order. Nodes met only in `edges` come after:
        ascending if the ids are integers, and otherwise as first met. Repeated rows
        add their weights; with times, each stays an event. Self loops are dropped with
        a warning. Columns are given by name or by position.

        Parameters
        ----------
        edges : DataFrame, or array-like of pairs or triples
            One row a link, from pandas, polars or Arrow, or as records. A named index
            counts as a column. The third item of a triple is its weight.
        nodes : DataFrame or array-like of names, default=None
            One row a node. With two node sets, a pair ``(first, second)`` of tables,
            either of which may be None.
        source, target : str or int, default=None
            The columns of a link's ends. By default those with names such as
            "source" and "target", or else the first two.
        weight : str, int or False, default=None
            The column of weights. By default one with a name such as "weight" or
            "rating". With False, or without such a column, every row counts as 1.
        time : str, int or False, default=None
            The column of numbers or datetimes that orders :attr:`edges`. By default
            one with a name such as "time" or "date". False ignores it.
        node_id : str, int or a pair of them, default=None
            The id column of `nodes`. By default one with a name such as "id", else an
            index that is named or holds text, else the first column.
        attributes : list of str or int, default=None
            The node columns that models see. By default all but `labels` and those
            named like a label or an id. The others go to :attr:`node_data`.
        labels : str, int or a list of them, default=None
            Node columns to keep in :attr:`node_data`, away from models.
        bipartite : bool, default=None
            Whether sources and targets are two node sets, so that user 17 and item 17
            differ. None means two sets only if columns named like user and item
            share ids.
        symmetrize : {"max", "sum", "mutual"}, default="max"
            How the two directions of a link merge; see :class:`Graph`.
        directed : bool, default=False
            Whether a row is a link from its source to its target only.
        link_type : str, int or False, default=None
            The column that says of which type each link is. It is never guessed, but
            one named like "type" draws a warning, unless this is False.

        Returns
        -------
        Graph
            A graph whose names are the ids.

        Examples
        --------
        >>> from sklearn_linked import Graph
        >>> graph = Graph.from_edgelist([("ann", "bob", 2), ("bob", "cy", 1)])
        >>> graph.names.tolist()
        ['ann', 'bob', 'cy']
        >>> Graph.from_edgelist([(17, 17), (17, 4)], bipartite=True).sides.tolist()
        [0, 1, 1]
        """
        options = Options(
            source=source,
            target=target,
            weight=weight,
            time=time,
            link_type=link_type,
            node_id=node_id,
            attributes=attributes,
            labels=labels,
            bipartite=bipartite,
            directed=directed,
            symmetrize=symmetrize,
        )
        return cls._reported(data_from_edgelist(edges, nodes, options), options.report)

    @classmethod
    def from_biadjacency(
        cls,
        biadjacency: MatrixLike,
        row_attributes: AttributesLike = None,
        column_attributes: AttributesLike = None,
        *,
        row_names: NamesLike = None,
        column_names: NamesLike = None,
    ) -> Graph:
        """Build a graph of two node sets: a matrix's rows, then its columns.

        Parameters
        ----------
        biadjacency : {sparse matrix, array-like} of shape (n_first, n_second)
            The weights of the links between the sets.
        row_attributes, column_attributes : {sparse matrix, array-like, DataFrame}, \
default=None
            One row a node of that set. Each set keeps its own columns, which are zero
            or empty for the other set. A column name that both tables use gets the
            suffixes ``_0`` and ``_1``. An index is matched as in :class:`Graph`.
        row_names, column_names : array-like, default=None
            Names that are unique within their set; by default the indices.

        Returns
        -------
        Graph
            A graph whose :attr:`sides` are 0 for the rows and 1 for the columns.

        Examples
        --------
        >>> from sklearn_linked import Graph
        >>> graph = Graph.from_biadjacency(
        ...     [[5, 0, 0], [0, 3, 1]], [[0.2], [0.7]], row_names=["ann", "bob"]
        ... )
        >>> graph
        Graph(5 nodes, 3 edges, 1 attributes, 0 isolated)
        >>> graph.names.tolist()
        ['ann', 'bob', 0, 1, 2]
        """
        attributes = row_attributes, column_attributes
        names = row_names, column_names
        return cls._of(data_from_biadjacency(biadjacency, attributes, names))

    @classmethod
    def from_networkx(
        cls,
        graph: nx.Graph,
        *,
        weight: Column = None,
        time: Column = None,
        attributes: Columns = None,
        labels: Columns = None,
        symmetrize: str = "max",
        directed: bool = False,
        link_type: Column = None,
    ) -> Graph:
        """Build a graph from any kind of networkx graph, keeping its order of nodes.

        Parallel edges add their weights. If every node has networkx's ``bipartite``
        mark and every edge joins a 0 to a 1, the graph has two node sets.

        Parameters
        ----------
        graph : networkx.Graph
            The graph to copy.
        weight, time : str or False, default=None
            The edge attributes to use, found as in :meth:`from_edgelist`. An edge
            without a "weight" counts as 1.
        attributes, labels : str or list of str, default=None
            The node attributes that models do and do not see, found as in
            :meth:`from_edgelist`. A single one that holds vectors becomes a matrix.
        symmetrize : {"max", "sum", "mutual"}, default="max"
            How the two directions merge, if `graph` is directed.
        directed : bool, default=False
            Whether to keep the direction. An undirected edge then runs both ways.
        link_type : str, default=None
            The edge attribute that says of which type each link is.

        Returns
        -------
        Graph
            A graph whose names are the networkx nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> from sklearn_linked import Graph
        >>> graph = Graph.from_networkx(nx.karate_club_graph())
        >>> graph, list(graph.node_data)
        (Graph(34 nodes, 78 edges, 0 attributes, 0 isolated), ['club'])
        """
        options = Options(
            weight=weight,
            time=time,
            link_type=link_type,
            attributes=attributes,
            labels=labels,
            directed=directed,
            symmetrize=symmetrize,
        )
        return cls._reported(data_from_networkx(graph, options), options.report)

    def to_networkx(self, *, events: bool | None = None) -> nx.Graph:
        """Copy the nodes in view, and the links among them, to networkx.

        Parameters
        ----------
        events : bool, default=None
            Whether each event of a timed graph is an edge of its own. Otherwise a link
            is one edge, at its earliest time. By default true if the links have a
            direction or types.

        Returns
        -------
        networkx.Graph
            A ``DiGraph`` if links have a direction, and a multigraph if they have types
            or events repeat. Edges carry "weight", "time" and "type", and "source_node"
            where it matters which end of an undirected edge came first. Nodes carry
            :attr:`node_data` and a table's columns, or their row of a matrix as
            "attributes". Two node sets are marked by "bipartite"; if they share a
            name, every node is called ``(side, name)``.

        Examples
        --------
        >>> from sklearn_linked import Graph
        >>> Graph.from_edgelist([("ann", "bob", 2)]).to_networkx()["ann"]["bob"]
        {'weight': 2.0}
        """
        return data_to_networkx(self._visible, events)

    @classmethod
    def _reported(cls, graph_data: GraphData, report: Report) -> Graph:
        graph = cls._of(graph_data)
        graph._report = report
        return graph

    @property
    def report(self) -> Report | None:
        """What was assumed in reading this graph from tables or a file; print it.

        Its ``columns`` map each role, such as "weight", to the column taken for it.
        ``unused`` lists the other columns, ``notes`` say what was skipped or merged,
        and ``format`` names the file's. Views, copies and ``Graph(...)`` have None.
        """
        return self._report

    def _n_whole_rows(self) -> int:
        return len(self._data)

    @cached_property
    def _visible(self) -> GraphData:
        return self._data if self._rows is None else self._data.among(self._rows)

    @cached_property
    def _nodes(self) -> Nodes:
        nodes = self._data.nodes
        return nodes if self._rows is None else nodes.take(self._rows)

    def _for_transform(self) -> tuple[GraphData, np.ndarray | None]:
        return self._data, self._rows

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of nodes in view and of attributes."""
        return len(self), attribute_count(self._data.attributes)

    @property
    def adjacency(self) -> sp.csr_array:
        """The read-only link weights among the nodes in view, from row to column.

        Weights of different types do not add up, so with several types it holds only
        the sign of each linked pair; see :attr:`adjacency_by_type`.
        """
        return self._in_view(self._data.links.matrix())

    @property
    def adjacency_by_type(self) -> dict[Hashable, sp.csr_array] | None:
        """The link weights of each type, or None if the graph has no types."""
        links = self._data.links
        if links.type_names is None:
            return None
        matrices = map(self._in_view, links.matrices)
        return dict(zip(links.type_names, matrices, strict=True))

    def _in_view(self, matrix: sp.csr_array) -> sp.csr_array:
        if self._rows is None:
            return take_rows(matrix, None)
        return to_canonical_csr(matrix[self._rows][:, self._rows])

    @property
    def directed(self) -> bool:
        """Whether links have a direction."""
        return self._data.links.directed

    @property
    def link_types(self) -> list[Hashable] | None:
        """The names of the link types, or None if the graph has none."""
        names = self._data.links.type_names
        return None if names is None else list(names)

    @property
    def attributes(self) -> Attributes:
        """The attributes of the nodes in view, or None."""
        return take_rows(self._data.attributes, self._rows)

    @property
    def attribute_names(self) -> np.ndarray | None:
        """The names of the attribute columns, or None if they have none."""
        names = self._data.attribute_names
        return None if names is None else read_only(names)

    @property
    def names(self) -> np.ndarray:
        """The names of the nodes in view."""
        return read_only(self._nodes.names)

    @property
    def sides(self) -> np.ndarray | None:
        """With two node sets, each node's set (0 or 1); otherwise None."""
        return self._nodes.sides

    @property
    def node_data(self) -> dict[str, np.ndarray]:
        """Columns that models never see, such as class labels and ids, by name."""
        rows = slice(None) if self._rows is None else self._rows
        columns = self._data.node_data
        return {key: read_only(column[rows]) for key, column in columns.items()}

    @property
    def edges(self) -> Edges:
        """The links among the nodes in view, one row a link."""
        return Edges._of(self._visible)

    @property
    def events(self) -> Events:
        """The timed input rows among the nodes in view, in time order."""
        self._check_timed("events")
        return Events._of(self._visible)

    def before(self, time: float | str | date | np.datetime64) -> Graph:
        """Return the graph as it stood before a moment, with all its nodes.

        Parameters
        ----------
        time : number, str or datetime
            The first moment to leave out. A date without a zone is read in the zone
            that the graph's times came in.

        Returns
        -------
        Graph
            The same rows, with only the earlier events.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_linked import Graph
        >>> calls = pd.DataFrame({"source": list("aab"), "target": list("bbc")})
        >>> Graph.from_edgelist(calls.assign(time=[1, 9, 5])).before(5)
        Graph(3 nodes, 1 edges, 0 attributes, 1 isolated)
        """
        events = self._check_timed("before")
        cutoff = check_moment(time, events.times, self._data.links.time_zone)  # type: ignore[arg-type]
        is_earlier = events.times < cutoff  # type: ignore[operator]
        links = self._data.links.with_events(events.take(np.asarray(is_earlier)))
        return self._of(replace(self._data, links=links), self._rows)

    def _check_timed(self, member: str) -> LinkTable:
        if self._data.links.events is None:
            raise NoTimesError(
                f"graph.{member} needs times, and this graph has none. Build it with "
                "from_edgelist(time=...) or read_graph(time=...), or use graph.edges."
            )
        return self._data.links.events

    def positions(self, names: NamesLike, *, side: int | None = None) -> np.ndarray:
        """Find the rows of named nodes.

        Parameters
        ----------
        names : array-like
            Node names.
        side : {0, 1}, default=None
            With two node sets, the set to look in. By default it is the first, or
            either if the two share no name.

        Returns
        -------
        ndarray of shape (n_names,)
            Positions in this view.

        Examples
        --------
        >>> from sklearn_linked import Graph
        >>> Graph([[0, 1], [1, 0]], names=["a", "b"]).positions(["b"]).tolist()
        [1]
        """
        return self._nodes.positions(names, side)

    def subgraph(self, rows: slice | ArrayLike) -> Graph:
        """Cut away every node but these.

        Parameters
        ----------
        rows : slice, array-like of int or mask
            Positions of the nodes to keep. They keep their names.

        Returns
        -------
        Graph
            A graph that, unlike ``graph[rows]``, knows nothing of the rest.

        Examples
        --------
        >>> from sklearn_linked import Graph
        >>> Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).subgraph([0, 2])
        Graph(2 nodes, 0 edges, 0 attributes, 2 isolated)
        """
        return self._of(self[rows]._visible)

    def __repr__(self) -> str:
        links = self._data.links
        if self._rows is not None:
            links = links.among(self._rows)
        n_isolated = np.count_nonzero(links.degree() == 0)
        share = "" if self._rows is None else f" of {len(self._data):,}"
        edges = f"{len(links):,} {'directed edges' if links.directed else 'edges'}"
        if links.type_names is not None:
            edges += f" of {links.n_types} types"
        return (
            f"Graph({len(self):,}{share} nodes, {edges}, "
            f"{self.shape[1]:,} attributes, {n_isolated:,} isolated)"
        )

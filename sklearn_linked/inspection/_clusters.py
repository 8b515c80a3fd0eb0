"""A table that describes clusters in the words and units of the data."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from .._database import Rows
from .._database.activity import child_totals
from .._graph import GraphData
from .._graph.attributes import take_rows
from .._node_models.segmented import with_linked_nodes
from .._preprocessing.cells import column_numbers
from .._preprocessing.table import (
    as_table,
    column_names_out,
    columns_of,
    encode_column,
    fit_column,
)
from .._propagation.operator import scaled
from .._propagation.units import in_units, mean_weights
from .._propagation.weight_embedding import link_profiles
from .._scoring.ranking import check_k
from .._utils.optional import import_optional
from .._utils.sparse import entry_rows, row_counts, with_values
from .._views import RowView
from ._inputs import check_labels, node_view
from ._moments import cluster_correlations
from ._naming import node_keys

if TYPE_CHECKING:
    import pandas as pd

# Cohen's "small" effect: a cluster's mean is this many deviations from the others'.
MIN_EFFECT_SIZE = 0.2


def describe_clusters(
    graph: RowView | Rows, labels: ArrayLike, k: int = 3
) -> pd.DataFrame:
    """Describe each cluster in one row: its size, members, and what sets it apart.

    Parameters
    ----------
    graph : Graph, Edges or Rows
        The nodes with their raw attributes, so that figures are in the original units.
        A table is read as :class:`~sklearn_linked.AttributeTransformer` reads it. One
        side of a graph, or one table of a database, is also described by what its
        nodes link to, and a table by the counts, sums and means of its child tables.
    labels : array-like of shape (n_nodes,)
        Each node's cluster or class.
    k : int, default=3
        The most members, high traits and low traits to name for a cluster, for each
        node set and each kind of trait: attributes, child tables and links.

    Returns
    -------
    DataFrame
        One row a cluster, with the columns

        - ``size``: the number of members, of the first node set if there are two;
        - ``share``: that number over all nodes of the set;
        - ``second_size`` and ``second_share``: the same for a second node set;
        - ``inside_links``: the share of its members' links that lead to a member
          or, for one side, to a node that has most of its links in this cluster;
        - ``typical``: a list of members that are near its mean and well linked in it;
        - ``high`` and ``low``: text that gives the cluster's median, or the share of
          its members that have a category or word, beside that of all nodes. Small
          differences, and those that chance could explain, are left out. Without
          attributes, the traits are the nodes linked to, and those links' weights.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Graph
    >>> from sklearn_linked.inspection import describe_clusters
    >>> links = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    >>> graph = Graph(links, pd.DataFrame({"age": [20, 22, 50, 52]}), names=[*"abcd"])
    >>> table = describe_clusters(graph, ["young", "young", "old", "old"])
    >>> table.loc["young", ["size", "inside_links"]].tolist() == [2, 1]
    True
    >>> table.loc["young", "low"]
    'age: 21 (all: 36)'
    """
    pandas = import_optional("pandas", "describe_clusters")
    check_k(k)
    graph_data = with_linked_nodes(graph)
    is_one_side = graph_data is not None
    view = node_view(graph)
    if graph_data is None:
        graph_data = view._for_fit()
    n_labeled = len(graph) if is_one_side else len(graph_data)
    clusters, places = check_labels(labels, n_labeled, view)
    links = graph_data.adjacency[:n_labeled]
    inside = _inside_degrees(links, places)
    n_ends = np.bincount(places, row_counts(links))
    names = node_keys(graph_data.nodes.take(np.arange(n_labeled)))
    node_sets = [rows[rows < n_labeled] for rows in graph_data.nodes.sets]
    node_sets = list(filter(len, node_sets))

    typical, high, low = ([[] for _ in clusters] for _ in range(3))  # type: ignore[var-annotated]
    # Each node set has its own columns, so its nodes are compared with one another.
    for rows in node_sets:
        groups = []
        if graph_data.attributes is not None:
            groups.append(_Traits.of_attributes(graph_data, rows))
        if isinstance(graph, Rows) and (totals := child_totals(graph)):
            groups.append(_Traits.of_numbers(totals))
        if is_one_side or graph_data.attributes is None:
            groups.append(_Traits.of_links(graph_data, rows))
            if links.nnz and np.ptp(links.data):
                groups.append(_Traits.of_weights(graph_data, rows))
        present, local = np.unique(places[rows], return_inverse=True)
        matrix = sp.hstack([traits.matrix for traits in groups], format="csr")
        for index, place in enumerate(present):
            members = rows[local == index]
            order = _most_typical(matrix[local == index], inside[members])
            typical[place] += names[members[order[:k]]].tolist()
        for traits in groups:
            for index, found in enumerate(cluster_correlations(traits.matrix, local)):
                members = np.flatnonzero(local == index)
                above, below = _notable(found, len(members), len(rows))
                high[present[index]] += traits.phrases(above, members, 1, k)
                low[present[index]] += traits.phrases(below, members, -1, k)

    columns: dict[str, Any] = {}
    for prefix, rows in zip(("", "second_"), node_sets, strict=False):
        sizes = np.bincount(places[rows], minlength=len(clusters))
        columns |= {f"{prefix}size": sizes, f"{prefix}share": sizes / len(rows)}
    columns |= {
        "inside_links": np.bincount(places, inside) / np.maximum(n_ends, 1),
        "typical": typical,
        "high": ["; ".join(phrases) for phrases in high],
        "low": ["; ".join(phrases) for phrases in low],
    }
    return pandas.DataFrame(columns, index=pandas.Index(clusters, name="cluster"))


class _Traits(NamedTuple):
    """Encoded columns by which to rank, and the raw values of those that have units."""

    matrix: sp.csr_array
    names: list[str]
    raw: dict[int, np.ndarray] = {}
    dates: set[int] = set()
    has_amounts: bool = False
    weights: sp.csr_array | None = None

    @classmethod
    def of_attributes(cls, graph_data: GraphData, rows: np.ndarray) -> _Traits:
        attributes: Any = take_rows(graph_data.attributes, rows)
        given = graph_data.attribute_names
        if sp.issparse(attributes):
            numbered = [f"x{index}" for index in range(attributes.shape[1])]
            names = numbered if given is None else given.tolist()
            return cls(attributes, names, has_amounts=True)

        parts, names, raw, dates = [], [], {}, set()
        for index, column in enumerate(columns_of(as_table(attributes))):
            name = column[0] if given is None else given[index]
            encoding = fit_column(name, *column[1:])
            if encoding["kind"] == "vector":  # its numbers mean nothing to a reader
                encoding["kind"] = "ignored"
            if encoding["kind"] in ("number", "date"):
                raw[len(names)] = column_numbers(encoding, column[1])
            if encoding["kind"] == "date":
                dates.add(len(names))
            part = sp.csr_array(encode_column(encoding, name, column[1]))
            parts.append(part.sign() if encoding["kind"] == "text" else part)
            names += column_names_out(encoding, name)
        return cls(sp.hstack(parts, format="csr"), names, raw, dates)

    @classmethod
    def of_links(cls, graph_data: GraphData, rows: np.ndarray) -> _Traits:
        links = graph_data.adjacency[rows]
        names = [f"linked to {key}" for key in node_keys(graph_data.nodes).tolist()]
        return cls(with_values(links, np.ones_like(links.data)), names)

    @classmethod
    def of_weights(cls, graph_data: GraphData, rows: np.ndarray) -> _Traits:
        links = graph_data.adjacency[rows]
        keys = node_keys(graph_data.nodes).tolist()
        names = [f"weight of link to {key}" for key in keys]
        relative = in_units(links, mean_weights(graph_data.adjacency))
        matrix = link_profiles(relative, are_amounts=False)
        matrix = scaled(matrix, row_counts(links).astype(np.float32))
        return cls(matrix, names, weights=links)

    @classmethod
    def of_numbers(cls, columns: dict[str, np.ndarray]) -> _Traits:
        # With ranks, one large amount cannot make its whole cluster seem high.
        ranks = rankdata(list(columns.values()), axis=1, nan_policy="omit")
        ranks /= np.count_nonzero(~np.isnan(ranks), axis=1, keepdims=True) + 1
        matrix = sp.csr_array(np.nan_to_num(ranks - 0.5).T)
        return cls(matrix, list(columns), dict(enumerate(columns.values())))

    def phrases(
        self, columns: np.ndarray, members: np.ndarray, sign: int, k: int
    ) -> list[str]:
        """Describe at most k of these columns; `sign` is 1 for high and -1 for low."""
        phrases = (self._phrase(column, members, sign) for column in columns)
        return list(islice(filter(None, phrases), k))

    def _phrase(self, column: int, members: np.ndarray, sign: int) -> str | None:
        """Compare the members with all nodes; None if the difference opposes `sign`."""
        name, values = self.names[column], self.raw.get(column)
        if self.weights is not None:
            values = self.weights[:, [column]].toarray()[:, 0]
            values[values == 0] = np.nan
        if values is None:
            values = self.matrix[:, [column]].toarray()[:, 0]
            if not self.has_amounts or np.isin(values, (0, 1)).all():
                return (
                    f"{name}: {values[members].mean():.0%} (all: {values.mean():.0%})"
                )
        groups = [group[~np.isnan(group)] for group in (values[members], values)]
        if not len(groups[0]):
            return None
        own, overall = map(np.median, groups)
        if own == overall:  # as with counts that are mostly zero
            own, overall = map(np.mean, groups)
            name += ", on average"
        if sign * (own - overall) <= 0:
            return None
        if column in self.dates:
            return f"{name}: {_spell_date(own)} (all: {_spell_date(overall)})"
        for n_digits in range(3, 18):  # as many as show the difference
            texts = _spell_number(own, n_digits), _spell_number(overall, n_digits)
            if texts[0] != texts[1]:
                break
        return f"{name}: {texts[0]} (all: {texts[1]})"


def _spell_number(value: float, n_digits: int) -> str:
    if abs(value) < 10 ** (n_digits - 1):
        return f"{value:.{n_digits}g}"
    is_year = 1800 <= value <= 2100
    return f"{value:.0f}" if is_year else f"{value:,.0f}"


def _spell_date(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def _inside_degrees(links: sp.csr_array, places: np.ndarray) -> np.ndarray:
    """Count each row's links into its cluster.

    An unlabeled node belongs to the cluster that it has most links to.
    """
    owners = entry_rows(links)
    entries = np.ones(links.nnz), (links.indices, places[owners])
    votes = sp.csr_array(entries, shape=(links.shape[1], places.max() + 1))
    all_places = votes.argmax(axis=1)
    all_places[: len(places)] = places
    is_inside = places[owners] == all_places[links.indices]
    return np.bincount(owners[is_inside], minlength=len(places))


def _most_typical(rows: sp.csr_array, inside_degrees: np.ndarray) -> np.ndarray:
    """Order members by nearness to their mean and, half as much, by inside links."""
    distances = rows.power(2).sum(axis=1) - 2 * (rows @ rows.mean(axis=0))
    ranks = 2 * rankdata(distances) + rankdata(-inside_degrees)
    return np.argsort(ranks, kind="stable")


def _notable(
    correlations: np.ndarray, size: int, n_nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that are significantly high, and low; the strongest first."""
    share, magnitudes = size / n_nodes, np.abs(correlations)
    t_values = magnitudes * np.sqrt(n_nodes / np.maximum(1 - magnitudes**2, 1e-12))
    # The largest of d chance deviations is about sqrt(2 log d).
    is_real = t_values > 1.5 + np.sqrt(2 * np.log(len(correlations) + 1))
    is_large = magnitudes > MIN_EFFECT_SIZE * np.sqrt(share * (1 - share))
    notable = np.flatnonzero(is_real & is_large)
    notable = notable[np.argsort(-magnitudes[notable], kind="stable")]
    return notable[correlations[notable] > 0], notable[correlations[notable] < 0]

"""The known links beside the recommended ones, ordered by cluster."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from .._graph.merge_links import holds_all
from .._scoring.nested import Nested
from .._views import Graph, RowView
from ..inspection._inputs import Embedding, check_labels, gives_labels, node_view
from ._drawing import AS_TYPED, axes_or_new, matplotlib_module

_MAX_BINS = 100
_MAX_LIST_LENGTH = 50
# A cluster with a smaller share of an axis has no room for its name.
_SMALLEST_NAMED_SHARE = 0.03


class AdjacencyDisplay:
    """A graph's adjacency beside the links a model recommends, ordered by cluster.

    Make one with :meth:`from_estimator`. Each side has at most 100 bins of nodes. With
    two node sets, the rows are the first and the columns the second. Directed links
    run from the rows to the columns.

    Parameters
    ----------
    known : array-like of shape (n_row_bins, n_column_bins)
        The share of each cell's pairs that are linked.
    recommended : array-like of shape (n_row_bins, n_column_bins)
        The share of each cell's pairs that are recommended.
    row_clusters, column_clusters : dict, default=None
        The number of nodes in each cluster, in the order drawn.
    directed : bool, default=False
        Whether to label the rows as sources and the columns as targets.
    link_type : hashable, default=None
        The type of the links, for the titles.

    Attributes
    ----------
    images_ : list of two matplotlib AxesImage
        The known links and the recommended ones.
    ax_ : ndarray of two matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn_linked.plots import AdjacencyDisplay
    >>> display = AdjacencyDisplay([[0.5, 0.1], [0.1, 0.4]], [[0.6, 0], [0, 0.5]])
    >>> [ax.get_title() for ax in display.plot().ax_]
    ['Known links', 'Recommended links']
    """

    # Defaults for older pickles, which lack these attributes.
    directed = False
    link_type: Hashable = None

    def __init__(
        self,
        known: ArrayLike,
        recommended: ArrayLike,
        row_clusters: dict[Any, int] | None = None,
        column_clusters: dict[Any, int] | None = None,
        *,
        directed: bool = False,
        link_type: Hashable = None,
    ) -> None:
        self.known = np.asarray(known)
        self.recommended = np.asarray(recommended)
        self.row_clusters = row_clusters
        self.column_clusters = column_clusters
        self.directed = directed
        self.link_type = link_type

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        graph: RowView,
        *,
        labels: ArrayLike | None = None,
        link_type: Hashable = None,
        max_nodes: int = 2000,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw a graph's links, and about as many that a model would add.

        Each node is recommended as many links as the mean node has, up to 50. Within
        a cluster the nodes with most links come first. Weights and signs are not shown.

        Parameters
        ----------
        estimator : fitted estimator
            A link predictor, or a pipeline or search that holds one.
        graph : Graph, Edges or Events
            The nodes and links to draw. A pair's events are one link.
        labels : array-like of shape (n_nodes,), default=None
            What to order by; by default the clusters or classes of the pipeline's
            last step. If it gives none, the nodes keep their order.
        link_type : hashable, default=None
            Draw and recommend only links of this type; by default, of any. If no node
            is both a source and a target of it, those are the rows and the columns.
        max_nodes : int, default=2000
            In a larger graph, recommend for this many evenly spaced nodes; at least
            100. All the known links are counted.
        ax : two matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``imshow``.

        Returns
        -------
        AdjacencyDisplay
            The display, drawn.

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> from sklearn_linked.plots import AdjacencyDisplay
        >>> graph, y = make_linked_blobs(200, n_classes=2, random_state=0)
        >>> model = HeuristicLinkPredictor().fit(graph)
        >>> AdjacencyDisplay.from_estimator(model, graph, labels=y).row_clusters
        {0: 100, 1: 100}
        """
        check_scalar(max_nodes, "max_nodes", Integral, min_val=_MAX_BINS)
        nested, graph = Nested.inside(estimator), node_view(graph)
        if labels is None and gives_labels(estimator):
            labels = Embedding.of(estimator, graph).labels()
        code = graph._data.links.type_code(link_type)
        relation = graph._data.relation(code)
        matrix = graph._in_view(relation.matrix(graph._data.links))
        rows = _Axis.of(graph, relation.sources, matrix, labels)
        columns = _Axis.of(graph, relation.targets, matrix, labels)
        links = matrix[rows.nodes][:, columns.nodes].tocoo()

        # Evenly spaced nodes, so that every bin has one with recommendations.
        n_asked = min(len(rows.nodes), max_nodes)
        steps = (np.arange(n_asked) + 0.5) * len(rows.nodes) / n_asked
        asked = steps.astype(np.intp)
        k = int(np.clip(round(links.nnz / len(rows.nodes)), 1, _MAX_LIST_LENGTH))
        names, scores = nested.predictor.recommend(
            graph.names[rows.nodes[asked]],
            k,
            graph=None if _is_known(graph, nested) else nested.prepare(graph),
            candidates=graph.names[columns.nodes],
            side=0,
            link_type=link_type,
        )
        is_real = scores > -np.inf
        chosen = graph._nodes.take(columns.nodes).positions(names[is_real], side=1)
        return cls(
            _density(links.row, links.col, rows.bins, columns.bins),
            _density(is_real.nonzero()[0], chosen, rows.bins[asked], columns.bins),
            rows.clusters,
            columns.clusters,
            directed=graph.directed,
            link_type=link_type,
        ).plot(ax, **kwargs)

    def plot(self, ax: Any = None, **kwargs: Any) -> Self:
        """Draw the two matrices on one color scale.

        Parameters
        ----------
        ax : two matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``imshow``.

        Returns
        -------
        self : object
            This display.
        """
        if ax is None:
            pyplot = matplotlib_module("pyplot")
            ax = pyplot.subplots(1, 2, figsize=(9, 4), layout="compressed")[1]
        if np.shape(ax) != (2,):
            raise ValueError("ax must be two Axes, as from plt.subplots(1, 2).")
        panels = {"Known links": self.known, "Recommended links": self.recommended}
        options = {"cmap": "Blues", "interpolation": "nearest", "extent": (0, 1, 1, 0)}
        if not {"norm", "vmin", "vmax"} & kwargs.keys():
            options["norm"] = _color_scale(np.append(self.known, self.recommended))
        self.ax_, self.images_ = np.array([axes_or_new(one) for one in ax]), []
        for axes, (title, shares) in zip(self.ax_, panels.items(), strict=True):
            self.images_.append(axes.imshow(shares, **options | kwargs))
            if self.link_type is not None:
                title = f"{title}: {self.link_type}"
            axes.set_title(title, **AS_TYPED)
            if self.directed:
                axes.set(xlabel="Target", ylabel="Source")
            _mark_clusters(axes.yaxis, axes.axhline, self.row_clusters or {})
            _mark_clusters(axes.xaxis, axes.axvline, self.column_clusters or {})
        # A norm that is passed by name or left open would differ between the panels.
        self.images_[1].set_norm(self.images_[0].norm)
        self.figure_ = self.ax_[0].figure
        self.figure_.colorbar(
            self.images_[0], ax=self.ax_, label="Share of pairs", extend="max"
        )
        return self


def _is_known(graph: Graph, nested: Nested) -> bool:
    """Tell whether the model has all nodes and links, which must not count twice."""
    known, drawn = nested.predictor._known_data(), graph._visible
    positions = known.nodes.match(drawn.nodes)
    return bool(
        (positions >= 0).all() and holds_all(known.links, drawn.links, positions)
    )


class _Axis(NamedTuple):
    """The nodes along one side of the picture in order, and the bin of each."""

    nodes: np.ndarray
    bins: np.ndarray
    clusters: dict[Any, int] | None

    @classmethod
    def of(
        cls,
        graph: Graph,
        members: np.ndarray,
        matrix: sp.csr_array,
        labels: ArrayLike | None,
    ) -> _Axis:
        """Lay out the nodes in view that are among `members` of the whole graph."""
        nodes, clusters = np.flatnonzero(np.isin(graph._whole_rows(), members)), None
        if not len(nodes):
            raise ValueError(
                "The nodes in view are all in one of the two node sets, so they have "
                "no links to draw. Select some of each."
            )
        if labels is not None:
            distinct, places = check_labels(labels, len(graph), graph)
            # Add out- and in-degrees, so that rows and columns get the same order.
            degrees = matrix.count_nonzero(axis=1) + matrix.count_nonzero(axis=0)
            nodes = nodes[np.lexsort((-degrees[nodes], places[nodes]))]
            present, sizes = np.unique(places[nodes], return_counts=True)
            names = distinct[present].tolist()
            clusters = dict(zip(names, sizes.tolist(), strict=True))
        bins = np.arange(len(nodes)) * min(len(nodes), _MAX_BINS) // len(nodes)
        return cls(nodes, bins, clusters)


def _density(
    rows: np.ndarray, columns: np.ndarray, row_bins: np.ndarray, column_bins: np.ndarray
) -> np.ndarray:
    """Return the share of each cell's pairs that are among these entries."""
    n_pairs = np.outer(np.bincount(row_bins), np.bincount(column_bins))
    cells = row_bins[rows], column_bins[columns]
    return sp.coo_array((np.ones(len(rows)), cells), n_pairs.shape).toarray() / n_pairs


def _color_scale(shares: np.ndarray) -> Any:
    # A few cells between hubs would otherwise wash out all the rest.
    top = np.quantile(shares[shares > 0], 0.95) if shares.any() else 1
    return matplotlib_module("colors").Normalize(0, top)


def _mark_clusters(axis: Any, draw_line: Any, sizes: dict[Any, int]) -> None:
    shares = np.array(list(sizes.values())) / max(sum(sizes.values()), 1)
    ends = np.cumsum(shares)
    named = np.flatnonzero(shares >= _SMALLEST_NAMED_SHARE)
    for border in np.union1d(ends[named], (ends - shares)[named]):
        draw_line(border, color="0.5", linewidth=0.5)
    texts = [str(name) for name in sizes]
    names = [texts[place] for place in named]
    is_crowded = axis.axis_name == "x" and max(map(len, names), default=0) > 2
    axis.set_ticks(
        (ends - shares / 2)[named], names, rotation=90 * is_crowded, **AS_TYPED
    )
    axis.set_tick_params(length=0)

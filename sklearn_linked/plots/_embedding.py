"""Nodes in the plane, colored by cluster, with their links."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.utils import check_scalar

from .._database import Rows
from .._views import RowView
from ..inspection._inputs import Embedding, check_labels, gives_labels, node_view
from ._drawing import AS_TYPED, axes_or_new, draw_legend, matplotlib_module
from ._links import (
    PLAIN_LINKS,
    color_types,
    draw_arrowheads,
    sample_links,
    sample_nodes,
)

_OTHER_CLUSTERS = "0.6"

# Each entry's name and color.
_Legend = Sequence[tuple[Hashable, str | tuple[float, ...]]]


class EmbeddingDisplay:
    """Node features in two dimensions, colored by cluster, with their links.

    Make one with :meth:`from_estimator`. The 18 largest clusters get a color each,
    and the rest are gray. Directed links get an arrowhead, and six link types a color.

    Parameters
    ----------
    coordinates : array-like of shape (n_nodes, 2)
        Where the nodes lie.
    links : array-like of shape (n_links, 2)
        The ends of each link, as rows of `coordinates`.
    labels : array-like of shape (n_nodes,), default=None
        Each node's cluster.
    annotations : dict, default=None
        The text to write beside some rows of `coordinates`.
    directed : bool, default=False
        Whether each link runs from its first end to its second.
    link_types : list of length n_links, default=None
        Each link's type.

    Attributes
    ----------
    scatter_ : matplotlib PathCollection
        The nodes.
    lines_ : matplotlib LineCollection
        The links.
    arrows_ : matplotlib Quiver or None
        The arrowheads of directed links.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn_linked.plots import EmbeddingDisplay
    >>> display = EmbeddingDisplay([[0, 0], [1, 0], [0, 1]], [[0, 1]], ["a", "a", "b"])
    >>> len(display.plot().lines_.get_segments())
    1
    """

    # Defaults for older pickles, which lack these attributes.
    directed = False
    link_types: list[Hashable] | None = None

    def __init__(
        self,
        coordinates: ArrayLike,
        links: ArrayLike,
        labels: ArrayLike | None = None,
        annotations: dict[int, Hashable] | None = None,
        *,
        directed: bool = False,
        link_types: list[Hashable] | None = None,
    ) -> None:
        self.coordinates = np.asarray(coordinates)
        self.links = np.asarray(links, dtype=np.intp).reshape(-1, 2)
        self.labels = labels
        self.annotations = annotations
        self.directed = directed
        self.link_types = link_types

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        graph: RowView | Rows,
        *,
        labels: ArrayLike | None = None,
        annotate: ArrayLike = (),
        link_type: Hashable = None,
        projection: BaseEstimator | None = None,
        max_nodes: int = 2000,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw a graph's nodes by the features that a model gives them.

        Parameters
        ----------
        estimator : fitted estimator
            A :class:`~sklearn_linked.PairedRBM`, :class:`~sklearn_linked.DropoutMFAE`
            or :class:`~sklearn_linked.LinkedClustering`, or a pipeline or search that
            holds one.
        graph : Graph, Edges, Events or Rows
            The nodes and links to draw. At most 3,000 links are drawn, with an equal
            allowance for each type. A pair's events are one link.
        labels : array-like of shape (n_nodes,), default=None
            What to color by; by default the clusters or classes of the pipeline's
            last step, if it gives any.
        annotate : array-like of names, default=()
            Nodes to draw with their names.
        link_type : hashable, default=None
            Draw only links of this type. The nodes' features still come from all.
        projection : transformer, default=None
            What reduces the features to two dimensions; by default PCA. With more than
            about four clusters, ``TSNE()`` keeps them apart better.
        max_nodes : int, default=2000
            From a larger graph, draw a fixed sample of this many nodes, and those in
            `annotate`. Half the sample is the ends of random links.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``scatter``.

        Returns
        -------
        EmbeddingDisplay
            The display, drawn.

        Examples
        --------
        >>> from sklearn_linked import PairedRBM
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> from sklearn_linked.plots import EmbeddingDisplay
        >>> graph, y = make_linked_blobs(200, random_state=0)
        >>> model = PairedRBM(16, random_state=0).fit(graph)
        >>> EmbeddingDisplay.from_estimator(model, graph, labels=y).coordinates.shape
        (200, 2)
        """
        check_scalar(max_nodes, "max_nodes", Integral, min_val=2)
        given, graph = graph, node_view(graph)
        if labels is not None:
            check_labels(labels, len(graph), graph)
        named = graph.positions(annotate)
        rows = np.union1d(sample_nodes(graph, link_type, max_nodes), named)
        embedding = Embedding.of(estimator, given, rows)
        if labels is not None:
            labels = np.asarray(labels)[rows]
        elif gives_labels(estimator):
            labels = embedding.labels()
        links, link_types = sample_links(graph[rows], link_type)
        places = np.searchsorted(rows, named).tolist()
        return cls(
            _project(embedding.features, projection),
            links,
            labels,
            dict(zip(places, graph.names[named].tolist(), strict=True)),
            directed=graph.directed,
            link_types=link_types,
        ).plot(ax, **kwargs)

    def plot(self, ax: Any = None, **kwargs: Any) -> Self:
        """Draw the nodes and links.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``scatter``.

        Returns
        -------
        self : object
            This display.
        """
        ax, points = axes_or_new(ax), self.coordinates
        type_legend = self._draw_links(ax)
        cluster_legend: _Legend = []
        style = {"s": np.clip(12_000 / len(points), 7, 50), "lw": 0, "zorder": 2}
        if self.labels is not None and not {"c", "color"} & kwargs.keys():
            style["c"], cluster_legend = _color_clusters(self.labels, len(points))
        _draw_joint_legend(ax, cluster_legend, type_legend)
        normalize = matplotlib_module("cbook").normalize_kwargs
        kind = matplotlib_module("collections").PathCollection
        options = normalize(style, kind) | normalize(kwargs, kind)
        self.scatter_ = ax.scatter(*points.T, **options)
        for row, text in (self.annotations or {}).items():
            ax.annotate(
                str(text),
                points[row],
                xytext=(8, 8),
                textcoords="offset points",
                fontsize="small",
                arrowprops={"arrowstyle": "-", "shrinkB": 0},
                bbox={"boxstyle": "round,pad=0.15", "fc": "w", "lw": 0, "alpha": 0.8},
                **AS_TYPED,
            )
        ax.set(xticks=[], yticks=[])
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_links(self, ax: Any) -> _Legend:
        segments = self.coordinates[self.links]
        colors: str | list[str] = PLAIN_LINKS
        legend: _Legend = []
        if self.link_types is not None:
            colors, legend = color_types(self.link_types)
        # The more links there are, the more transparent each one is.
        alpha = min(0.5, 3 / np.sqrt(len(segments) + 1))
        self.lines_ = matplotlib_module("collections").LineCollection(
            segments, colors=colors, linewidths=0.5, alpha=alpha, zorder=1
        )
        ax.add_collection(self.lines_)
        self.arrows_ = None
        if self.directed:
            self.arrows_ = draw_arrowheads(ax, segments, colors, min(2 * alpha, 0.8))
        return legend


def _project(features: np.ndarray, projection: BaseEstimator | None) -> np.ndarray:
    if projection is None:
        if min(features.shape) < 2 or not np.ptp(features, axis=0).any():
            return np.column_stack([features[:, 0], np.zeros(len(features))])
        projection = PCA(2, random_state=0)
    if not hasattr(projection, "fit_transform"):
        raise TypeError(
            f"projection must be a transformer such as TSNE(); got {projection!r}."
        )
    coordinates = np.asarray(clone(projection).fit_transform(features))
    if coordinates.shape[1] != 2:
        raise ValueError(
            f"The projection gave {coordinates.shape[1]} dimensions, and a picture has "
            "two. Set its n_components=2."
        )
    return coordinates


def _color_clusters(labels: ArrayLike, n_nodes: int) -> tuple[np.ndarray, _Legend]:
    """Return each node's color, and the clusters' legend."""
    clusters, places = check_labels(labels, n_nodes)
    paired = matplotlib_module("pyplot").get_cmap("tab20").colors
    palette = [rgb for rgb in paired[::2] + paired[1::2] if len(set(rgb)) > 1]
    by_size = np.argsort(-np.bincount(places), kind="stable")
    largest = np.sort(by_size[: len(palette)])
    colors, names = palette[: len(largest)], clusters[largest].tolist()
    if len(clusters) > len(largest):
        colors.append(matplotlib_module("colors").to_rgb(_OTHER_CLUSTERS))
        names.append(f"{len(clusters) - len(largest):,} more")
    slots = np.full(len(clusters), len(largest))
    slots[largest] = np.arange(len(largest))
    return np.array(colors)[slots[places]], list(zip(names, colors, strict=True))


def _draw_joint_legend(ax: Any, clusters: _Legend, link_types: _Legend) -> None:
    """Draw one legend, with a dot for each cluster and a line for each link type."""
    line = matplotlib_module("lines").Line2D
    handles = [line([], [], color=c, marker="o", linestyle="") for _, c in clusters]
    handles += [line([], [], color=color) for _, color in link_types]
    if handles:
        draw_legend(
            ax,
            handles,
            [name for name, _ in (*clusters, *link_types)],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            handletextpad=0.5 if link_types else 0,
        )

"""A generator of attributed graphs with known classes."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state

from .._utils.limits import MAX_COLUMNS, MAX_NODES, check_memory
from .._utils.sklearn import Interval, validate_params
from .._views import Graph


@validate_params(
    {
        "n_nodes": [Interval(Integral, 1, MAX_NODES, closed="both")],
        "n_features": [Interval(Integral, 0, MAX_COLUMNS, closed="both")],
        "n_classes": [Interval(Integral, 1, None, closed="left")],
        "mean_degree": [Interval(Real, 0, None, closed="left")],
        "homophily": [Interval(Real, 0, 1, closed="both")],
        "words_per_node": [Interval(Integral, 0, None, closed="left")],
        "attribute_signal": [Interval(Real, 0, 1, closed="both")],
        "random_state": ["random_state"],
    }
)
def make_linked_blobs(
    n_nodes: int = 1000,
    n_features: int = 500,
    *,
    n_classes: int = 4,
    mean_degree: float = 10.0,
    homophily: float = 0.8,
    words_per_node: int = 20,
    attribute_signal: float = 0.3,
    random_state: Any = None,
) -> tuple[Graph, np.ndarray]:
    """Generate a sparse attributed graph with known classes.

    Time and memory are linear in the nodes, links and words.

    Parameters
    ----------
    n_nodes : int, default=1000
        The number of nodes.
    n_features : int, default=500
        The size of the vocabulary. With 0 the graph has no attributes.
    n_classes : int, default=4
        The number of classes, all of about one size.
    mean_degree : float, default=10.0
        Links drawn for each node. Repeats and self loops are dropped, so small or
        dense graphs get slightly fewer.
    homophily : float, default=0.8
        The expected share of links inside a class. ``1 / n_classes`` gives a
        uniformly random graph.
    words_per_node : int, default=20
        Words drawn for each node. The attributes count them.
    attribute_signal : float, default=0.3
        The share of words drawn from the class's own part of the vocabulary. The
        rest come from all of it.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same graph every time.

    Returns
    -------
    graph : Graph
        The graph.
    y : ndarray of shape (n_nodes,)
        Each node's class.

    Examples
    --------
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, y = make_linked_blobs(200, 50, n_classes=3, random_state=0)
    >>> graph.shape, int(y.max())
    ((200, 50), 2)
    """
    if n_classes > n_nodes or 0 < n_features < n_classes:
        raise ValueError(
            f"n_classes={n_classes} needs at least as many nodes and features; got "
            f"n_nodes={n_nodes} and n_features={n_features}."
        )
    check_memory(
        n_nodes * (64 + 40 * mean_degree + 32 * words_per_node),
        "This graph",
        "Lower n_nodes, mean_degree or words_per_node.",
    )
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    # The node at place p of the shuffle is in class p % n_classes.
    node_at = rng.permutation(n_nodes).astype(np.int32)
    y = np.empty(n_nodes, dtype=np.int64)
    y[node_at] = np.arange(n_nodes) % n_classes

    n_links = round(n_nodes * mean_degree / 2)
    sources = rng.integers(n_nodes, size=n_links, dtype=np.int32)
    shift = rng.integers(1, max(n_classes, 2), size=n_links)
    target_class = (y[sources] + shift * (rng.random(n_links) >= homophily)) % n_classes
    targets = node_at[_draw_in_class(rng, target_class, n_nodes, n_classes)]
    adjacency = sp.coo_array(
        (np.ones(n_links, dtype=bool), (sources, targets)), shape=(n_nodes, n_nodes)
    )
    if n_features == 0:
        return Graph(adjacency), y

    words = rng.integers(n_features, size=n_nodes * words_per_node, dtype=np.int32)
    topical = np.flatnonzero(rng.random(len(words), np.float32) < attribute_signal)
    owner_class = y[topical // max(words_per_node, 1)]
    words[topical] = _draw_in_class(rng, owner_class, n_features, n_classes)
    counts = sp.csr_array(
        (
            np.ones(len(words), np.float32),
            words,
            np.arange(n_nodes + 1) * words_per_node,
        ),
        shape=(n_nodes, n_features),
    )
    return Graph(adjacency, counts), y


def _draw_in_class(
    rng: np.random.Generator, classes: np.ndarray, size: int, n_classes: int
) -> np.ndarray:
    """Draw, for each class given, a number below `size` with that remainder."""
    n_members = (size - classes + n_classes - 1) // n_classes
    return classes + n_classes * rng.integers(n_members)

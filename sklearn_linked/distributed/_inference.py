"""Features and recommendations for shards of nodes, as Dask arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from .._scoring.kernels import TILE_ROWS
from .._scoring.nested import Nested, flat_steps
from .._scoring.queries import Names
from .._scoring.ranking import Request
from .._views import Graph, GraphLike, RowView
from ._cluster import Cluster, check_is_view, import_dask


def transform(
    model: BaseEstimator, X: Any, *, n_shards: int | None = None, client: Any = None
) -> Any:
    """Compute ``model.transform(X)`` on a Dask cluster, a shard of nodes a task.

    Each worker receives the model and the graph once. A shard reads all the nodes
    within the model's hops, so with many hops shards repeat each other's work.

    Parameters
    ----------
    model : fitted transformer
        A model, or any nesting of pipelines, searches and frozen estimators, that
        turns a graph into dense features.
    X : Graph or Edges
        The nodes, seen in `fit` or not.
    n_shards : int, default=None
        The number of shards; by default one a worker.
    client : dask.distributed.Client, default=None
        The cluster to use; by default the current one.

    Returns
    -------
    dask.array.Array of shape (n_nodes, n_features_out)
        The features, one chunk a shard, not yet computed.

    Examples
    --------
    >>> from dask.distributed import Client
    >>> from sklearn_linked import PairedRBM, distributed
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(200, random_state=0)
    >>> model = PairedRBM(16, random_state=0).fit(graph)
    >>> with Client(processes=False, protocol="tcp", dashboard_address=None):
    ...     features = distributed.transform(model, graph, n_shards=2)
    ...     features.chunksize, features.compute().shape
    ((100, 16), (200, 16))
    """
    check_is_view(X)
    graph = X if isinstance(X, Graph) else Graph._of(X._for_transform()[0])
    if not len(graph):
        raise ValueError("There are no nodes to transform. Select at least one row.")
    steps = flat_steps(model)
    for step in steps:
        if not hasattr(step, "transform"):
            raise TypeError(
                f"{type(step).__name__} has no transform. Pass the steps that make "
                "features, such as pipeline[:-1]."
            )
    cluster = Cluster(client)
    # One node on its own shows the width and type, and raises most errors early.
    sample = _transform_rows(steps, graph.subgraph([0]), slice(None))
    work = partial(_transform_rows, steps, graph)
    return _join(_map_shards(cluster, work, len(graph), n_shards), sample)


def recommend(
    model: BaseEstimator,
    nodes: Names | None = None,
    k: int = 10,
    *,
    graph: GraphLike | None = None,
    candidates: Names | Mapping | None = None,
    exclude: GraphLike | None = None,
    side: int | None = None,
    direction: str = "out",
    link_type: Hashable = None,
    include_known: bool = False,
    unknown: str = "error",
    min_score: float | None = None,
    n_shards: int | None = None,
    client: Any = None,
) -> tuple[Any, Any]:
    """Compute :func:`sklearn_linked.recommend` on a Dask cluster, a shard a task.

    Each worker receives the model once, and ranks all candidates for its nodes.

    Parameters
    ----------
    model : fitted estimator
        A link predictor, or any nesting of pipelines, searches and frozen estimators
        that holds one. Of several, the last is used.
    nodes : array-like of shape (n_nodes,), default=None
        Node names. None means all nodes, or with two node sets all of `side`.
    k : int, default=10
        The length of each list.
    graph : Graph, Edges or matrix, default=None
        Nodes and links that arrived after `fit`. The earlier steps run on it.
    candidates, exclude, side, direction, link_type : optional
        Whom to choose from, as in :func:`sklearn_linked.recommend`.
    include_known, unknown, min_score : optional
        What to list, as there.
    n_shards : int, default=None
        The number of shards; by default one a worker. Few nodes make fewer shards.
    client : dask.distributed.Client, default=None
        The cluster to use; by default the current one.

    Returns
    -------
    names : dask.array.Array of shape (n_nodes, k)
        The best first. A short list is padded with None, or -1 for integer names.
    scores : dask.array.Array of shape (n_nodes, k)
        Their scores, and -inf for the padding. Compute the two in one call, or the
        ranking is done twice.

    Examples
    --------
    >>> import dask
    >>> from dask.distributed import Client
    >>> from sklearn_linked import Graph, HeuristicLinkPredictor, distributed
    >>> graph = Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], names=["a", "b", "c"])
    >>> model = HeuristicLinkPredictor().fit(graph)
    >>> with Client(processes=False, protocol="tcp", dashboard_address=None):
    ...     names, scores = dask.compute(*distributed.recommend(model, k=1))
    >>> names.tolist()
    [['c'], [None], ['a']]
    """
    nested, cluster = Nested.inside(model), Cluster(client)
    graph = nested.prepare(graph)
    if isinstance(candidates, Iterator):
        candidates = list(candidates)
    if isinstance(exclude, Iterator):
        exclude = list(exclude)
    options: dict[str, Any] = {
        "k": k,
        "candidates": candidates,
        "exclude": exclude,
        "side": side,
        "direction": direction,
        "link_type": link_type,
        "include_known": include_known,
        "unknown": unknown,
        "min_score": min_score,
    }
    # Names are resolved here, so that a mistake raises now and not inside a task.
    graph_data = nested.predictor._known_data(graph)
    query = Request(graph_data, nodes, **options).query
    options.update(graph=graph, side=query.side)
    work = partial(_recommend_rows, nested.predictor, query.names, options)
    # Rounding depends on a row's tile, so shards hold whole tiles of a local call.
    shards = _map_shards(cluster, work, len(query.rows), n_shards, TILE_ROWS)
    names = [(size, both[0]) for size, both in shards]
    scores = [(size, both[1]) for size, both in shards]
    return (
        _join(names, np.empty((0, k), graph_data.nodes.names.dtype)),
        _join(scores, np.empty((0, k), np.float32)),
    )


def _transform_rows(steps: list[Any], graph: Graph, rows: slice) -> np.ndarray:
    values = graph[rows]
    for step in steps:
        values = step.transform(values)
    if isinstance(values, RowView) or sp.issparse(values):
        raise TypeError(
            f"The model returns a {type(values).__name__}, not dense features. End it "
            'with a step such as PairedRBM(output="features").'
        )
    return np.asarray(values)


def _recommend_rows(
    predictor: Any, names: np.ndarray, options: dict[str, Any], rows: slice
) -> tuple[np.ndarray, np.ndarray]:
    return predictor.recommend(names[rows], **options)


def _map_shards(
    cluster: Cluster,
    work: Callable[[slice], Any],
    n_rows: int,
    n_shards: int | None,
    tile: int = 1,
) -> list[tuple[int, Any]]:
    """Return the size and the delayed `work` of each shard, cut at whole tiles."""
    dask = import_dask("dask")
    n_tiles = -(-n_rows // tile)
    n_shards = cluster.count_shards(n_shards, n_tiles)
    bounds = [tile * (n_tiles * shard // n_shards) for shard in range(n_shards)]
    # As one object, the graph and a model fitted on it share their arrays in transit.
    stored, shards = cluster.store(work), []
    for shard, (start, stop) in enumerate(pairwise([*bounds, n_rows])):
        with dask.annotate(**cluster.placement(shard)):
            block = dask.delayed(call)(stored, slice(start, stop))
        shards.append((stop - start, block))
    return shards


def _join(shards: list[tuple[int, Any]], like: np.ndarray) -> Any:
    """Stack delayed blocks of rows, of the width and type of `like`."""
    array = import_dask("dask.array")
    return array.concatenate(
        [
            array.from_delayed(block, (size, *like.shape[1:]), like.dtype)
            for size, block in shards
        ]
    )

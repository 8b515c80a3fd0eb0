"""joblib's Dask backend, with arguments that outlive the worker they were sent to."""

from __future__ import annotations

from typing import Any

import joblib

from ._cluster import Cluster


def parallel_config(client: Any = None) -> joblib.parallel_config:
    """Run searches and cross-validation on a Dask cluster whose workers may die.

    This is ``joblib.parallel_config(backend="dask")`` with one change. joblib places
    each large argument, such as the graph or a fold's rows, on one worker, and the
    search fails if that worker dies. Here the scheduler keeps a copy of each.

    Parameters
    ----------
    client : dask.distributed.Client, default=None
        The cluster to use; by default the current one.

    Returns
    -------
    joblib.parallel_config
        A context manager.

    Examples
    --------
    >>> from dask.distributed import Client
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_linked import HeuristicLinkPredictor, distributed
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(200, random_state=0)
    >>> with Client(processes=False, protocol="tcp", dashboard_address=None):
    ...     with distributed.parallel_config():
    ...         scores = cross_val_score(HeuristicLinkPredictor(), graph.edges, cv=3)
    >>> scores.shape
    (3,)
    """
    return joblib.parallel_config(
        backend="dask", client=_StoringClient(Cluster(client))
    )


class _StoringClient:
    """A client on which joblib's calls to `scatter` store the value instead."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cluster.client, name)

    async def scatter(self, value: Any, **options: Any) -> Any:
        return self._cluster.store(value)

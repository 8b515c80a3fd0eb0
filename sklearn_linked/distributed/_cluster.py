"""Finding a Dask cluster, and keeping data on it that outlives any worker."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any
from uuid import uuid4

from sklearn.utils import check_scalar

from .._utils.optional import import_optional
from .._views import RowView


def import_dask(module: str) -> Any:
    """Import a part of Dask, or name the extra that provides it."""
    return import_optional(module, "sklearn_linked.distributed")


def check_is_view(X: object) -> None:
    """Refuse input that is not a graph."""
    if not isinstance(X, RowView):
        raise TypeError(
            f"X must be a Graph or its edges; got a {type(X).__name__}. Pass "
            "Graph(adjacency, attributes)."
        )


class Cluster:
    """A client, and the workers it had when a job began."""

    def __init__(self, client: Any) -> None:
        distributed = import_dask("distributed")
        if client is None:
            try:
                client = distributed.get_client()
            except ValueError:
                raise ValueError(
                    "Found no Dask cluster. Start one with dask.distributed.Client(), "
                    "or pass client=."
                ) from None
        if not isinstance(client, distributed.Client):
            raise TypeError(
                f"client must be a dask.distributed.Client; got a "
                f"{type(client).__name__}. Wrap a cluster or an address in Client(...)."
            )
        self.client = client
        self.workers = sorted(client.nthreads())

    def count_shards(self, n_shards: int | None, n_rows: int) -> int:
        """Return how many shards to cut: by default one a worker, and none empty."""
        if n_shards is None:
            if not self.workers:
                raise ValueError(
                    "The cluster has no workers yet. Call client.wait_for_workers(n), "
                    "or pass n_shards."
                )
            n_shards = len(self.workers)
        check_scalar(n_shards, "n_shards", Integral, min_val=1)
        return max(min(int(n_shards), n_rows), 1)

    def placement(self, shard: int | None) -> dict[str, Any]:
        """Return the options that keep a shard's tasks on one worker while it lives."""
        if shard is None or not self.workers:
            return {}
        home = self.workers[shard % len(self.workers)]
        return {"workers": [home], "allow_other_workers": True}

    def submit(
        self, function: Callable, *arguments: Any, shard: int | None, **values: Any
    ) -> Any:
        """Start a task, if possible on a shard's worker, and return its future.

        Dask looks into `arguments` for futures. The `values` reach `function` whole.
        """
        key = f"{function.__name__}-{uuid4().hex}"
        task = partial(function, **values)
        # Dask's warning about large tasks advises scattering, which `store` avoids.
        threshold = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
        with import_dask("dask").config.set(threshold):
            return self.client.submit(
                task, *arguments, key=key, **self.placement(shard)
            )

    def store(self, value: Any, shard: int | None = None) -> Any:
        """Return a future of `value` that Dask can restore if its worker dies.

        Scattered data dies with its worker. A task does not, as the scheduler keeps it.
        """
        return self.submit(_stored, value=value, shard=shard)


def _stored(value: Any) -> Any:
    return value

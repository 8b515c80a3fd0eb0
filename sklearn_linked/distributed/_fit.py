"""Training either model on a cluster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from .._kernels.threads import kernel_threads
from .._mfae import DropoutMFAE
from .._rbm import PairedRBM
from .._rbm.fitting import plan_fit
from .._training.epochs import TrainingRun, run_epochs
from .._utils.sklearn import fit_context
from .._views import RowView
from ._cluster import Cluster, check_is_view
from ._network import ShardedRun
from ._training import ShardedTrainer

Model = TypeVar("Model", PairedRBM, DropoutMFAE)


def fit(
    model: Model, X: RowView, *, n_shards: int | None = None, client: Any = None
) -> Model:
    """Fit a `PairedRBM` or a `DropoutMFAE` on a Dask cluster.

    For a :class:`~sklearn_linked.PairedRBM`, a worker holds a random shard of the nodes
    and the partners drawn for them, and trains a copy of the weights; the copies are
    averaged at intervals. For a :class:`~sklearn_linked.DropoutMFAE`, a worker holds
    the graph and trains a share of the hidden units, as a narrower network of its own;
    the model is their ensemble. This process holds the graph and the model.

    One `random_state` and `n_shards` give one result, however many workers there are
    and even if some die. It is close to that of ``model.fit(X)``, but not the same.

    Parameters
    ----------
    model : PairedRBM or DropoutMFAE
        The estimator, which is fitted in place. Its callbacks run in this process.
    X : Graph or Edges
        The data, which may be memory-mapped.
    n_shards : int, default=None
        The number of shards. By default one a worker, as long as each shard of a
        `DropoutMFAE` gets 64 hidden units.
    client : dask.distributed.Client, default=None
        The cluster to use; by default the current one.

    Returns
    -------
    PairedRBM or DropoutMFAE
        `model`, fitted. It no longer needs the cluster.

    Examples
    --------
    >>> from dask.distributed import Client
    >>> from sklearn_linked import PairedRBM, distributed
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(200, random_state=0)
    >>> with Client(n_workers=1, dashboard_address=None):
    ...     model = distributed.fit(PairedRBM(16, max_iter=3), graph, n_shards=2)
    >>> model.transform(graph).shape
    (200, 16)
    """
    if not isinstance(model, PairedRBM | DropoutMFAE):
        raise TypeError(
            "Only a PairedRBM or a DropoutMFAE trains on a cluster; got a "
            f"{type(model).__name__}. For a pipeline, run the earlier steps first and "
            "pass the graph they return."
        )
    check_is_view(X)
    return _fit(model, X, Cluster(client), n_shards)


@fit_context(prefer_skip_nested_validation=True)
def _fit(model: Model, X: RowView, cluster: Cluster, n_shards: int | None) -> Model:
    run: TrainingRun
    with kernel_threads(model.n_jobs):
        if isinstance(model, DropoutMFAE):
            run = ShardedRun(model._plan_fit(X), cluster, n_shards, model.n_jobs)
        else:
            local = plan_fit(model, X)
            trainer = ShardedTrainer(model, local, cluster, n_shards)
            run = replace(local, trainer=trainer)  # type: ignore[arg-type]
        run_epochs(model, run, X, None, resumes=False)
    return model

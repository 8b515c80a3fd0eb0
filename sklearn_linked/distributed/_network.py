"""Training a `DropoutMFAE` in rounds, in which every shard takes a few steps."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from .._mfae.model import WEIGHT_NAMES
from .._mfae.run import Run
from .._mfae.training import Step
from .._utils.chunks import chunks
from . import _weights
from ._cluster import Cluster
from ._weights import Common, Job

# A job borrows about this share of a block's rows, which bounds a worker's memory.
_BORROWED_SHARE = 0.25
# Smaller jobs would spend their time waiting for the scheduler.
_MIN_BORROWED = 20_000


class ShardedRun(Run):
    """Takes the steps of a local run on a cluster.

    Each epoch ends with the weights back here, so a lost worker costs at most one.
    """

    def __init__(
        self, local: Run, cluster: Cluster, n_shards: int | None, n_jobs: int | None
    ) -> None:
        vars(self).update(vars(local))
        self._cluster, self._n_jobs = cluster, n_jobs
        self._shards = range(cluster.count_shards(n_shards, len(self.graph_data)))
        features = self.graph_data.features
        self._features = [
            None if features is None else cluster.store(features[self._owned(s)], s)
            for s in self._shards
        ]

    def _owned(self, shard: int) -> slice:
        return slice(shard, None, len(self._shards))

    def _take(self, steps: Iterator[Step]) -> float:
        whole = _weights.rows_of(self.trainer.descent)
        owned = [dict.fromkeys(WEIGHT_NAMES, self._owned(s)) for s in self._shards]
        blocks = [self._cluster.store(whole.take(owned[s]), s) for s in self._shards]
        total = 0.0
        for groups in self._rounds(list(steps)):
            blocks, loss = self._run_round(groups, blocks)
            total += loss
        for shard, block in enumerate(blocks):
            for here, trained in zip(whole, block.result(), strict=True):
                for name in WEIGHT_NAMES:
                    here[name][self._owned(shard)] = trained[name]
        return total

    def _rounds(self, steps: list[Step]) -> list[list[list[Step]]]:
        """Cut an epoch's steps into jobs, and those into rounds of parallel jobs."""
        n_nodes, n_shards = len(self.graph_data), len(self._shards)
        n_touched = len(self.trainer.examples.inputs.data) + sum(
            len(step.rows) + len(step.columns) for step in steps
        )
        per_job = max(_BORROWED_SHARE * n_nodes / n_shards, _MIN_BORROWED)
        n_jobs = min(ceil(n_touched / per_job), len(steps))
        bounds = np.linspace(0, len(steps), n_jobs + 1).round().astype(int)
        jobs = [steps[start:stop] for start, stop in pairwise(bounds)]
        # In a small graph, jobs would all work on the same rows, so they take turns.
        n_at_once = np.clip(n_nodes // per_job, 1, n_shards).astype(int)
        return [jobs[part] for part in chunks(n_jobs, n_at_once)]

    def _run_round(
        self, groups: list[list[Step]], blocks: list[Any]
    ) -> tuple[list[Any], float]:
        """Return futures of the blocks after one job a shard, and the jobs' loss."""
        submit, descent = self._cluster.submit, self.trainer.descent
        outcomes = [
            self._start_job(steps, blocks, shard) for shard, steps in enumerate(groups)
        ]
        following = []
        for owner, block in enumerate(blocks):
            changes = [
                submit(_weights.change_for, outcome, owner, shard=shard)
                for shard, outcome in enumerate(outcomes)
            ]
            following.append(submit(_weights.updated, block, *changes, shard=owner))
        summaries = [
            submit(_weights.summary, outcome, shard=shard)
            for shard, outcome in enumerate(outcomes)
        ]
        optimizers, losses = zip(*self._cluster.client.gather(summaries), strict=True)
        biases = self.trainer.model.biases
        biases[:] = np.mean([optimizer.weights for optimizer in optimizers], axis=0)
        descent.bias_optimizer = optimizers[0]
        descent.bias_optimizer.weights = biases
        return following, sum(losses)

    def _start_job(self, steps: list[Step], blocks: list[Any], shard: int) -> Any:
        cluster, descent = self._cluster, self.trainer.descent
        model, n_shards = self.trainer.model, len(self._shards)
        job = Job.of(steps, self.trainer.examples, len(model.attribute_encoder))
        loans = [
            cluster.submit(
                _weights.lend,
                blocks[owner],
                self._features[owner],
                places=job.places(owner, n_shards),
                shard=owner,
            )
            for owner in self._shards
        ]
        empty: Any = {name: getattr(model, name)[:0] for name in WEIGHT_NAMES}
        # Dask may read a task's values later, when the biases have moved on.
        bias_optimizer = deepcopy(descent.bias_optimizer)
        common = Common(
            replace(model, **empty), bias_optimizer, descent.settings, self._n_jobs
        )
        return cluster.submit(
            _weights.train, *loans, job=job, common=common, shard=shard
        )

"""Local SGD: each shard steps its own copy of the machine, and the copies are averaged.

Tasks change none of their inputs and carry their own random state, so Dask can run any
of them again, anywhere, with the same result.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.threads import kernel_threads
from .._rbm import PairedRBM
from .._rbm.fitting import Run
from .._rbm.training import Machine, Trainer
from .._training.schedule import Schedule
from ._cluster import Cluster
from ._shards import Shard

# Copies drift apart as they step, and every averaging moves all the weights.
_BATCHES_PER_ROUND = 32


class Replica(NamedTuple):
    """A shard's trainer, and its total loss in the current pass."""

    trainer: Trainer
    loss: float


class Round(NamedTuple):
    """A stretch of a pass, after which the copies are averaged."""

    position: int
    n_rounds: int
    epoch: int
    n_epochs: int
    paired_epoch: int | None
    batch_size: int
    rate: float

    def schedule(self, n_nodes: int) -> Schedule:
        """Return this round's part of a shard, counting each round as a pass."""
        start, stop = (
            n_nodes * (self.position + end) // self.n_rounds for end in (0, 1)
        )
        n_rounds = self.n_epochs * self.n_rounds
        return Schedule(np.arange(start, stop), self.batch_size, n_rounds, self.rate)


def train_round(
    shard: Shard, replica: Replica, machine: Machine, part: Round, n_jobs: int | None
) -> Replica:
    """Return the replica after it has started from `machine` and trained one round."""
    trainer = deepcopy(replica.trainer)
    # In place, because the trainer's optimizers hold these arrays.
    for name, values in vars(machine).items():
        getattr(trainer.machine, name)[...] = values
    pairs = None if part.paired_epoch is None else shard.pairs(part.paired_epoch)
    schedule = part.schedule(shard.n_nodes)
    index = part.epoch * part.n_rounds + part.position
    with (
        kernel_threads(n_jobs),
        np.errstate(over="ignore", invalid="ignore"),  # the estimator reports these
    ):
        loss = trainer.run_epoch(shard.features, pairs, schedule, index)
    return Replica(trainer, replica.loss + loss * len(schedule.rows))


def average(*replicas: Replica) -> Machine:
    """Return the mean of the replicas' machines, summed in the order given."""
    machines = [vars(replica.trainer.machine) for replica in replicas]
    with np.errstate(over="ignore", invalid="ignore"):
        means: dict[str, Any] = {
            name: sum(machine[name] for machine in machines) / len(machines)
            for name in machines[0]
        }
    return Machine(**means)


class ShardedTrainer:
    """Stands in for a `Trainer`, and runs its passes on a cluster.

    Each pass ends with the replicas back here, so a lost worker costs at most one pass.
    """

    def __init__(
        self, model: PairedRBM, run: Run, cluster: Cluster, n_shards: int | None
    ) -> None:
        """Split the nodes into random shards, and send each to a worker."""
        start, rows = run.trainer, run.schedule.rows
        self.machine, self.rng = start.machine, start.rng
        self._start, self._cluster = start, cluster
        self._n_plain, self._n_jobs = run.n_plain, model.n_jobs

        visible, pairs = run.data.visible, run.data.pairs
        n_paired = run.n_epochs - run.n_plain if pairs.nnz else 0
        count = cluster.count_shards(n_shards, len(rows))
        parts = np.array_split(self.rng.permutation(rows), count)
        by_weight = not start.units.is_binary
        self._shards = []
        for place, part in enumerate(parts):
            shard = Shard(visible, pairs, part, n_paired, self.rng, by_weight=by_weight)
            self._shards.append(cluster.store(shard, place))
        schedule = model._schedule(parts[0], run.n_epochs, run.schedule.rate)
        self._batch_size = -(-len(parts[0]) // schedule.n_batches)
        self._trainers = [replace(start, rng=rng) for rng in self.rng.spawn(count)]

    def run_epoch(
        self,
        visible: sp.csr_array,
        pairs: sp.csr_array | None,
        schedule: Schedule,
        index: int,
    ) -> float:
        """Visit every node once, and return the mean loss. The shards hold the data."""
        cluster, n_shards = self._cluster, len(self._shards)
        n_nodes = len(schedule.rows)
        n_rounds = -(-(n_nodes // n_shards) // (_BATCHES_PER_ROUND * self._batch_size))
        paired_epoch = None if pairs is None else index - self._n_plain
        # The mean of several copies is less noisy than one, so the rate can be higher.
        rate = schedule.rate * n_shards**0.5
        plan = n_rounds, index, schedule.n_epochs, paired_epoch, self._batch_size, rate

        machine = cluster.store(self.machine, 0)
        replicas = [
            cluster.store(Replica(trainer, 0.0), shard)
            for shard, trainer in enumerate(self._trainers)
        ]
        for position in range(n_rounds):
            settings = machine, Round(position, *plan), self._n_jobs
            replicas = [
                cluster.submit(train_round, *inputs, *settings, shard=shard)
                for shard, inputs in enumerate(zip(self._shards, replicas, strict=True))
            ]
            if position < n_rounds - 1:
                machine = cluster.submit(average, *replicas, shard=position)
        replicas = cluster.client.gather(replicas)
        self.machine = average(*replicas)
        self._trainers = [replica.trainer for replica in replicas]
        return sum(replica.loss for replica in replicas) / n_nodes

    def export(self) -> dict[str, Any]:
        """Return what one trainer would, had it seen every shard's gradients."""
        history = np.sum([t.optimizer.history for t in self._trainers], axis=0)
        rng = np.random.default_rng(0)
        whole = replace(self._start, machine=self.machine, rng=rng, history=history)
        return whole.export()

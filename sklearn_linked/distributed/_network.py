"""Training a `DropoutMFAE` as an ensemble: each shard has some of the hidden units.

A shard's units form a narrower network that trains alone, on all the links. Side by
side they form the whole network, whose logit is the mean of theirs. So no weights
travel between the workers.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from .._kernels.threads import kernel_threads
from .._mfae.model import WEIGHT_NAMES, Model
from .._mfae.objective import Examples
from .._mfae.run import Run
from .._mfae.training import Descent, Minibatch
from .._utils.unit_rows import Rescaled
from ._cluster import Cluster

# Narrower networks lose accuracy, so more shards than this allows must be asked for.
_MIN_UNITS = 64
# A step uses several consecutive seeds, so the shards' seeds lie this far apart.
_SEEDS_PER_STEP = 8


@dataclass
class Member:
    """A shard's network. `next_epoch` is None while an epoch changes it."""

    descent: Descent
    next_epoch: int | None = 0
    loss: float = 0.0


class InterruptedEpochError(Exception):
    """Dask repeated a task that had changed its input, as when a worker retires."""


class ShardedRun(Run):
    """Takes the steps of a local run on a cluster, which keeps the weights.

    It remembers each member's start and every epoch's steps, to repeat them if needed.
    """

    def __init__(
        self, local: Run, cluster: Cluster, n_shards: int | None, n_jobs: int | None
    ) -> None:
        vars(self).update(vars(local))
        self._cluster, self._n_jobs = cluster, n_jobs
        model, settings = self.trainer.model, self.trainer.descent.settings
        most = model.width if n_shards else model.width // _MIN_UNITS
        count = cluster.count_shards(n_shards, most)
        self._starts = [
            Member(Descent(narrowed(model, units), settings, history={}))
            for units in np.array_split(range(model.width), count)
        ]
        self._epochs: list[tuple[Examples, list[Minibatch]]] = []
        self._start_members()

    def _start_members(self) -> None:
        # A worker in this process gets no copy, and would overwrite the start.
        self._members = [
            self._cluster.store(deepcopy(start), shard)
            for shard, start in enumerate(self._starts)
        ]

    def _submit_epoch(self, epoch: int) -> None:
        cluster, (examples, steps) = self._cluster, self._epochs[epoch]
        if epoch == 0 or examples is not self._epochs[epoch - 1][0]:
            self._stored_examples = None  # frees the old ones before the new arrive
            self._stored_examples = cluster.submit(_unbox, box=[examples], shard=None)
        values: dict[str, Any] = {
            "epoch": epoch,
            "steps": steps,
            "n_jobs": self._n_jobs,
        }
        self._members = [
            cluster.submit(
                train_epoch, member, self._stored_examples, shard, shard=shard, **values
            )
            for shard, member in enumerate(self._members)
        ]

    def _take(self, steps: Iterator[Minibatch]) -> float:
        self._epochs.append((self.trainer.examples, list(steps)))
        self._submit_epoch(len(self._epochs) - 1)
        return float(np.mean(self._fetch("loss")))

    def _fetch(self, path: str) -> list:
        """Return an attribute of each member. Dask sends bare arrays without copies."""
        futures = [
            self._cluster.submit(_attribute, member, path=path, shard=shard)
            for shard, member in enumerate(self._members)
        ]
        try:
            return self._cluster.client.gather(futures)
        except InterruptedEpochError:
            self._start_members()
            for epoch in range(len(self._epochs)):
                self._submit_epoch(epoch)
            return self._fetch(path)

    def _current_model(self) -> Model:
        model = self.trainer.model
        model.biases[:] = np.hstack(self._fetch("descent.model.biases"))
        for name in WEIGHT_NAMES:
            with np.errstate(over="ignore", invalid="ignore"):
                join_into(model, name, self._fetch(f"descent.model.{name}"))
        histories = self._fetch("descent.history")
        for name, history in self.trainer.descent.history.items():
            history[:] = sum(part[name] for part in histories)
        return super()._current_model()


def train_epoch(
    member: Member,
    examples: Examples,
    shard: int,
    *,
    epoch: int,
    steps: list[Minibatch],
    n_jobs: int | None,
) -> Member:
    """Take the steps in place, since a copy would double a worker's memory.

    If a worker dies, so do its weights, and Dask repeats that shard's earlier tasks.
    """
    if member.next_epoch != epoch:
        raise InterruptedEpochError
    member.next_epoch = None
    own = (step._replace(seed=step.seed + _SEEDS_PER_STEP * shard) for step in steps)
    with (
        kernel_threads(n_jobs),
        np.errstate(over="ignore", invalid="ignore"),  # the estimator reports these
    ):
        member.loss = member.descent.take(own, examples)
    member.next_epoch = epoch + 1
    return member


def _unbox(box: list[Examples]) -> Examples:
    """Empty the list, or the task's arguments would keep the examples in memory."""
    if not box:  # a worker in the scheduler's process has run this task before
        raise InterruptedEpochError
    return box.pop()


def _attribute(member: Member, path: str) -> Any:
    return attrgetter(path)(member)


def _decoder_gains(model: Model, n_units: int) -> tuple[float, float]:
    """Return how a member scales the whole network's output weights and biases."""
    share = n_units / model.width
    # A dot product over fewer units needs larger weights. A cosine does not, but it
    # divides by a shorter length, so its biases must shrink.
    return (1.0, share**0.5) if model.ranks else (1 / share, 1.0)


def narrowed(model: Model, units: np.ndarray) -> Model:
    """Return the network of only these hidden units, with logits of the same size."""
    gain, bias_gain = _decoder_gains(model, len(units))
    weights: dict[str, Any] = {}
    for name in WEIGHT_NAMES:
        whole = getattr(model, name)
        weights[name] = whole.take(units, axis=1)
        if name.endswith("decoder"):
            biases = bias_gain * whole[:, model.width :]
            weights[name] = np.hstack([gain * weights[name], biases])
    length = model.output_length * bias_gain
    if model.ranks:
        Rescaled.in_place(weights["node_decoder"], length)
    biases = model.biases.take(units, axis=1)
    return replace(model, **weights, biases=biases, output_length=length)


def join_into(model: Model, name: str, parts: list[np.ndarray]) -> None:
    """Set a matrix of `model` to those of its narrower networks, side by side."""
    whole = getattr(model, name)
    if not name.endswith("decoder"):
        np.concatenate(parts, axis=1, out=whole)
        return
    start = 0
    whole[:, model.width :] = 0
    for part in parts:
        width = part.shape[1] - len(model.views)
        gain, bias_gain = _decoder_gains(model, width)
        np.divide(part[:, :width], gain, out=whole[:, start : start + width])
        whole[:, model.width :] += width / model.width / bias_gain * part[:, width:]
        start += width
    if model.ranks and name == "node_decoder":
        Rescaled.in_place(whole, model.output_length)

"""Training a `DropoutMFAE` as an ensemble: each shard has some of the hidden units.

A shard's units form a narrower network that trains alone, on all the links. Side by
side they form the whole network, whose logit is the mean of theirs. So no weights
travel between the workers.
"""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .._blend import BlendState, Validation
from .._kernels.threads import kernel_threads
from .._mfae.model import WEIGHT_NAMES, Model
from .._mfae.objective import Examples
from .._mfae.run import Run
from .._mfae.training import Descent, Step
from .._utils.unit_rows import Rescaled
from ._cluster import Cluster

# Narrower networks lose accuracy, so more shards than this allows must be asked for.
_MIN_UNITS = 64
# A step uses a few seeds in a row.
_SEEDS_PER_STEP = 8


class Member(NamedTuple):
    """A shard's network, and its loss in the last epoch."""

    descent: Descent
    loss: float = 0.0


class ShardedRun(Run):
    """Takes the steps of a local run on a cluster, which keeps the weights."""

    def __init__(
        self, local: Run, cluster: Cluster, n_shards: int | None, n_jobs: int | None
    ) -> None:
        vars(self).update(vars(local))
        self._cluster, self._n_jobs = cluster, n_jobs
        model, settings = self.trainer.model, self.trainer.descent.settings
        most = model.width if n_shards else model.width // _MIN_UNITS
        shares = np.array_split(
            range(model.width), cluster.count_shards(n_shards, most)
        )
        self._members = [
            cluster.store(Member(Descent(narrowed(model, units), settings, {})), shard)
            for shard, units in enumerate(shares)
        ]
        self._examples: Any = None

    def _take(self, steps: Iterator[Step]) -> float:
        cluster, examples = self._cluster, self._examples
        if examples is None:
            self._examples = examples = cluster.store(self.trainer.examples)
        values: dict[str, Any] = {"steps": list(steps), "n_jobs": self._n_jobs}
        self._members = [
            cluster.submit(train_epoch, member, examples, shard, shard=shard, **values)
            for shard, member in enumerate(self._members)
        ]
        return float(np.mean(self._fetch("loss")))

    def _fetch(self, path: str) -> list:
        """Return an attribute of each member. Dask sends bare arrays without copies."""
        futures = [
            self._cluster.submit(_attribute, member, path=path, shard=shard)
            for shard, member in enumerate(self._members)
        ]
        return self._cluster.client.gather(futures)

    def _fit_blends(self, validation: Validation) -> BlendState:
        self._examples = None  # the held-out links may be about to join them
        return super()._fit_blends(validation)

    def _check_weights(self) -> None:
        """Fetch the weights first: nothing reads them without this check."""
        model = self.trainer.model
        model.biases[:] = np.hstack(self._fetch("descent.model.biases"))
        for name in WEIGHT_NAMES:
            with np.errstate(over="ignore", invalid="ignore"):
                join_into(model, name, self._fetch(f"descent.model.{name}"))
        histories = self._fetch("descent.history")
        for name, history in self.trainer.descent.history.items():
            history[:] = sum(part[name] for part in histories)
        super()._check_weights()


def train_epoch(
    member: Member,
    examples: Examples,
    shard: int,
    *,
    steps: list[Step],
    n_jobs: int | None,
) -> Member:
    """Take the steps in place, since a copy would double a worker's memory.

    No other task reads `member` afterward. If the worker dies, so do the changed
    weights, and Dask repeats this shard's epochs from its stored start.
    """
    own = (step._replace(seed=step.seed + _SEEDS_PER_STEP * shard) for step in steps)
    with (
        kernel_threads(n_jobs),
        np.errstate(over="ignore", invalid="ignore"),  # the estimator reports these
    ):
        return member._replace(loss=member.descent.take(own, examples))


def _attribute(member: Member, path: str) -> Any:
    return attrgetter(path)(member)


def _decoder_gains(model: Model, n_units: int) -> tuple[float, float]:
    """Return a narrower network's output weights and biases, over the whole's."""
    share = n_units / model.width
    # A cosine makes up for the missing units by itself, but then enlarges the biases.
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

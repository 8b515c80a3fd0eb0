"""Contrastive divergence for the paired RBM.

Training centers both layers, which makes it far better conditioned. `Trainer.export`
folds the offsets back in, so fitted parameters are those of the paper's energy.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.batches import Batch
from .._kernels.optimizer import BIAS_INPUT, DenseOptimizer, RowOptimizer
from .._kernels.products import (
    BLOCK_ROWS,
    block_products,
    dense_product,
    sparse_product,
)
from .._propagation.operator import walk
from .._training.columns import ColumnSampler
from .._training.schedule import Schedule, draw_seed, initial_weights
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts
from .kernels import NO_SAMPLING, mean_field, reconstruct

# A block of rows reconstructs at most this many drawn terms, and Gaussian units.
DRAWN_TERMS = 512
DRAWN_GAUSSIANS = 2048
_INITIAL_SPREAD = 0.01
_METRIC_RATE = 0.1
# The sigmoid's slope is at most a quarter, so a sweep at least halves the error.
_MAX_METRIC_NORM = 2.0
_OFFSET_RATE = 0.1
_ROWS_PER_MEAN = 256
# A partner costs on average at most this many times the usual row.
_MAX_PARTNER_LENGTH = 16


@dataclass
class Machine:
    """The parameters while they are trained.

    `weights` has a row for each visible unit: its W, then its bias. `bias` is the mean
    hidden field, and `offset` the running mean of the hidden units.
    """

    weights: np.ndarray
    bias: np.ndarray
    metric: np.ndarray
    offset: np.ndarray


class _Phase(NamedTuple):
    """Centered hidden units, their mean, blocks' `drive @ hidden`, and pair weights."""

    hidden: np.ndarray
    mean: np.ndarray
    fits: np.ndarray
    weights: np.ndarray


@dataclass
class Trainer:
    """Steps a `Machine` on batches of nodes, alone or each with one partner.

    `means` are those of `VisibleUnits.means`, and link weights are divided by
    `weight_scale`. With a `partner_share`, a node is rebuilt in that part from its
    partner's hidden units, so that W learns what linked nodes have in common.
    `history` lets the optimizer resume.
    """

    machine: Machine
    units: VisibleUnits
    means: np.ndarray
    weight_scale: float
    alpha: float
    persistent: bool
    partner_share: float
    rng: np.random.Generator
    history: np.ndarray | None = None

    def __post_init__(self) -> None:
        machine, units = self.machine, self.units
        self.optimizer = RowOptimizer(machine.weights, self.history)
        self._bias = DenseOptimizer(machine.bias)
        self._metric = DenseOptimizer(machine.metric)
        self._chains = np.empty((0, len(machine.bias) + 1), np.float32)
        self._mean_drive = self.means[0].astype(np.float32) @ machine.weights

        gaussians = np.flatnonzero(units.is_gaussian)
        terms = np.flatnonzero(~units.is_gaussian)
        frequencies = self.means[1] + 1e-3 * self.means[1].mean() + 1e-12

        def sampler(columns: np.ndarray, size: int) -> ColumnSampler:
            size = len(columns) if units.is_binary else size
            return ColumnSampler(columns, frequencies[columns], size, self.rng)

        self._gaussians = sampler(gaussians, DRAWN_GAUSSIANS)
        self._terms = sampler(terms, DRAWN_TERMS)
        self._fewer_terms = sampler(terms, DRAWN_TERMS // 2)
        self._n_gaussian = min(len(gaussians), DRAWN_GAUSSIANS)

    @classmethod
    def start(
        cls,
        visible: sp.csr_array,
        pairs: sp.csr_array,
        units: VisibleUnits,
        principal_weights: np.ndarray,
        **settings: Any,
    ) -> "Trainer":
        """Start a new machine. Binary units start from noise alone, as in the paper."""
        mean, magnitude = means = units.means(visible)
        n_units, d = principal_weights.shape
        weights = initial_weights(n_units, d + 1, _INITIAL_SPREAD, settings["rng"])
        weights[magnitude == 0] = 0
        if not units.is_binary:
            weights[:, :-1] += principal_weights
        # The visible biases match the data's means.
        share = np.clip(mean, 1e-6, 1 - 1e-6 if units.is_binary else None)
        logits = np.log(share / (1 - share if units.is_binary else share.sum()))
        weights[:, -1] = np.where(units.is_gaussian, mean, logits) / BIAS_INPUT
        zeros = np.zeros(d, np.float32)
        machine = Machine(weights, zeros, np.zeros((d, d), np.float32), zeros + 0.5)
        return cls(machine, units, means, _drawn_strength(pairs, units), **settings)

    @classmethod
    def resume(
        cls,
        visible: sp.csr_array,
        pairs: sp.csr_array,
        state: dict[str, Any],
        **settings: Any,
    ) -> "Trainer":
        """Undo `export`. Neighbor lists may have gained columns, which start blank."""
        progress, weights = state["_progress"], state["components_"].T
        extra = 0, visible.shape[1] - len(weights)
        units = VisibleUnits(**state["_units"]).grown(visible.shape[1])
        means = np.pad(progress["means"], ((0, 0), extra), "minimum")
        visible_bias = state["intercept_visible_"] + weights @ progress["offset"]
        visible_bias = np.pad(visible_bias, extra, "minimum") / BIAS_INPUT
        weights = np.pad(weights, (extra, (0, 0)))
        scale = progress["weight_scale"] or _drawn_strength(pairs, units)
        machine = Machine(
            np.ascontiguousarray(np.column_stack([weights, visible_bias])),
            state["intercept_hidden_"] + means[0].astype(np.float32) @ weights,
            state["metric_"] * np.float32(scale),
            np.array(progress["offset"]),
        )
        history = progress["history"]
        return cls(machine, units, means, scale, history=history, **settings)

    def export(self) -> dict[str, Any]:
        """Return the estimator's attributes that hold the machine, as copies."""
        machine = self.machine
        weights = machine.weights[:, :-1].copy()
        metric = machine.metric / np.float64(self.weight_scale or 1)
        hidden_bias = machine.bias - self.means[0].astype(np.float32) @ weights
        visible_bias = BIAS_INPUT * machine.weights[:, -1] - weights @ machine.offset
        return {
            "components_": weights.T,
            "metric_": metric.astype(np.float32),
            "intercept_hidden_": hidden_bias,
            "intercept_visible_": visible_bias,
            "visible_": self.units.kind,
            "_units": self.units._asdict(),
            "_progress": {
                "offset": machine.offset.copy(),
                "means": self.means,
                "weight_scale": self.weight_scale,
                "history": self.optimizer.history.copy(),
            },
        }

    def run_epoch(
        self,
        visible: sp.csr_array,
        pairs: sp.csr_array | None,
        schedule: Schedule,
        index: int,
    ) -> float:
        """Visit every scheduled node once, and return the mean loss."""
        batches, rates = zip(*schedule.batches(index, self.rng), strict=True)
        rows = np.concatenate(batches)
        weights = np.zeros(len(rows), np.float32)
        if pairs is not None:  # one walk for all costs far less than one a batch
            partners, weights = self._partners(visible, pairs, rows)
            rows = np.column_stack([rows, partners])
            weights /= np.float32(self.weight_scale)

        losses, stop = [], 0
        for batch, rate in zip(batches, rates, strict=True):
            start, stop = stop, stop + len(batch)
            encoded, totals = self.units.encode(visible, rows[start:stop].ravel())
            losses.append(self.step(encoded, totals, weights[start:stop], rate))
        if pairs is not None:
            self._bound_metric()
        return float(np.mean(losses))

    def _partners(
        self, visible: sp.csr_array, pairs: sp.csr_array, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw a partner for each row; one that is left alone has itself, at weight 0.

        A hub's neighbor list is long and it is everyone's partner, which would make an
        epoch quadratic. So a very long row turns most requests down.
        """
        partners, weights = walk(
            pairs, rows, self.rng, by_weight=not self.units.is_binary
        )
        longest = _MAX_PARTNER_LENGTH * max(visible.nnz / visible.shape[0], 1)
        lengths = row_counts(visible)[partners]
        if self.units.is_binary or lengths.max() <= longest:
            return partners, weights
        accepts = self.rng.random(len(rows)) * lengths < longest
        return np.where(accepts, partners, rows), weights * accepts

    def step(
        self, batch: Batch, totals: np.ndarray, weights: np.ndarray, rate: float
    ) -> float:
        """Update on one batch, and return its reconstruction loss before the update.

        Rows 2p and 2p + 1 are a pair of `weights[p]`; all zeros train an ordinary RBM.
        """
        machine, n_rows = self.machine, batch.shape[0]
        drive = sparse_product(batch, machine.weights)
        # A batch's own mean stands in for the data's, as far as its size allows.
        trust = min(1, n_rows / _ROWS_PER_MEAN)
        self._mean_drive *= 1 - trust
        self._mean_drive += np.full(n_rows, trust / n_rows, np.float32) @ drive
        positive = self._infer(drive, weights)
        if self.partner_share and weights.any():
            positive = _mixed_with_partners(positive, drive, self.partner_share)

        draw = self.draw_units(n_rows)
        if self.persistent:
            scored = positive.hidden[:BLOCK_ROWS]
            log_partition = self._reconstruct(scored, draw, totals)[2]
            if len(self._chains) < n_rows:
                self._chains = self._sample(positive)
            chains, seed = self._chains[:n_rows], draw_seed(self.rng)
            visible, model_drive, _ = self._reconstruct(chains, draw, totals, seed)
        else:
            visible, model_drive, log_partition = self._reconstruct(
                positive.hidden, draw, totals
            )
        negative = self._infer(model_drive, _mean_weights(weights))
        if self.persistent:
            self._chains[:n_rows] = self._sample(negative)

        if len(draw[0]) > 1:
            dense = block_products(visible, -negative.hidden)
        else:
            dense = dense_product(visible.T, -negative.hidden)
        self.optimizer.step(
            batch, positive.hidden, rate, self.alpha, draw[0].ravel(), dense
        )
        self._bias.step(positive.mean - negative.mean, rate)
        machine.offset += _OFFSET_RATE * positive.mean
        if weights.any():
            self._step_metric(_coupling_gradient(positive, negative), rate)
        fit = positive.fits[0] if self.persistent else positive.fits.sum()
        return float(log_partition.sum() - fit) / len(log_partition)

    def draw_units(self, n_rows: int) -> list[np.ndarray]:
        """Return the `columns` and `importance` for `reconstruct` on this many rows."""
        # Blocks that draw apart cover more terms between them, so each needs fewer.
        count = -(-n_rows // BLOCK_ROWS)
        terms = self._fewer_terms if count > 4 else self._terms
        if terms.is_exact:
            count = 1
        elif self._n_gaussian > DRAWN_TERMS // 2:  # each block would repeat them all
            count, terms = 1, self._terms
        parts = zip(self._gaussians.draw(count), terms.draw(count), strict=True)
        return [np.hstack(part) for part in parts]

    def _infer(self, drive: np.ndarray, weights: np.ndarray) -> _Phase:
        machine, hidden = self.machine, np.empty_like(drive)
        sums = np.zeros((-(-len(drive) // BLOCK_ROWS), drive.shape[1]), np.float32)
        shift = machine.bias - self._mean_drive[:-1]
        # One sweep serves contrastive divergence, which is an approximation itself.
        n_sweeps = 2 if self.persistent else 1
        coupling = weights, machine.metric, 1.0, 1e-3, n_sweeps
        mean_field(drive, shift, *coupling, machine.offset, hidden, sums)
        mean = sums[:, :-1].sum(axis=0) / len(drive)
        return _Phase(hidden, mean, sums[:, -1], weights)

    def _sample(self, phase: _Phase) -> np.ndarray:
        """Return samples of a phase's hidden units, centered like its means."""
        samples, offset = phase.hidden.copy(), self.machine.offset
        chances = samples[:, :-1] + offset
        samples[:, :-1] = (self.rng.random(chances.shape, "f4") < chances) - offset
        return samples

    def _reconstruct(
        self,
        hidden: np.ndarray,
        draw: list[np.ndarray],
        totals: np.ndarray,
        seed: int = NO_SAMPLING,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns, importance = draw
        visible = np.empty((len(hidden), columns.shape[1]), np.float32)
        drive, log_partition = np.empty_like(hidden), np.empty(len(hidden), np.float32)
        reconstruct(
            hidden, self.machine.weights, columns, importance, self._n_gaussian,
            self.units.is_binary, totals, seed, visible, drive, log_partition,
        )  # fmt: skip
        return visible, drive, log_partition

    def _step_metric(self, gradient: np.ndarray, rate: float) -> None:
        self._metric.step(gradient + gradient.T, rate * _METRIC_RATE)
        # With M @ offset = 0 the centered coupling is the paper's, and a node without
        # links is not shifted away from those with links.
        metric, offset = self.machine.metric, self.machine.offset
        direction = offset / (np.linalg.norm(offset) + 1e-20)
        image = metric @ direction
        update = np.outer(direction, image - (image @ direction / 2) * direction)
        metric -= update + update.T

    def _bound_metric(self) -> None:
        """Keep mean field a contraction, so that it has one fixed point."""
        metric = self.machine.metric
        # Eigenvalues are costly, and the Frobenius norm often settles the matter.
        if np.isfinite(metric).all() and np.linalg.norm(metric) > _MAX_METRIC_NORM:
            metric *= _MAX_METRIC_NORM / max(
                np.abs(np.linalg.eigvalsh(metric)).max(), _MAX_METRIC_NORM
            )


def _drawn_strength(pairs: sp.csr_array, units: VisibleUnits) -> float:
    """Return a drawn pair's mean magnitude; all but binary units draw by weight."""
    if not pairs.nnz:
        return 0.0
    total = float(np.abs(pairs.data).sum(dtype=float))
    if units.is_binary:
        return total / pairs.nnz
    return float(np.einsum("i,i->", pairs.data, pairs.data, dtype=float)) / total


def _mixed_with_partners(phase: _Phase, drive: np.ndarray, share: float) -> _Phase:
    """Move hidden units toward their partner's or, if the link is negative, away."""
    pairs = phase.hidden.reshape(len(phase.weights), 2, -1)
    shares = (np.float32(share) * np.sign(phase.weights))[:, None, None]
    mixing = np.where(np.eye(2, dtype=bool), 1 - np.abs(shares), shares)
    mixed = (mixing @ pairs).reshape(phase.hidden.shape)
    mixed[:, -1] = BIAS_INPUT
    return phase._replace(hidden=mixed, fits=np.array([np.vdot(drive, mixed)]))


def _mean_weights(weights: np.ndarray) -> np.ndarray:
    """Give every pair the mean strength, as the paper does, but keep its sign."""
    strength = np.abs(weights).sum() / max(np.count_nonzero(weights), 1)
    return np.sign(weights) * np.float32(strength)


def _coupling_gradient(positive: _Phase, negative: _Phase) -> np.ndarray:
    """Return the sum over pairs of a h1 h2' in the data, less that in the model."""
    hidden = positive.hidden[:, :-1], negative.hidden[:, :-1]
    first, second = (np.concatenate([h[end::2] for h in hidden]) for end in (0, 1))
    first *= np.concatenate([positive.weights, -negative.weights])[:, None]
    return dense_product(first.T, second)

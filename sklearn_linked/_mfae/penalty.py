"""Dropout as an adaptive penalty: its expected loss to second order (Eqs. 8 to 10).

A logit z with variance v under dropout costs g(z) (1 - g(z)) v / 2 more than its
cross-entropy, where g is the sigmoid. ReLUs are taken to stay on or off.
"""

import numpy as np

from .._kernels import scratch
from .._kernels.elementary import HALF, ONE, ZERO, block_count, exp, sigmoid
from .._kernels.jit import (
    Float,
    Indices,
    Matrix,
    OutMatrix,
    OutVector,
    Part,
    Vector,
    helper,
    parallel_kernel,
    share,
)
from .._kernels.products import BLOCK_ROWS, multiply
from .._kernels.rows import add_scaled, row_dot


@helper
def _penalized_row(  # type: ignore[no-untyped-def]
    part, hidden, noise, outputs, present, absent, hidden_odds, output_errors,
    noise_errors, pre_activation_errors,
) -> float:  # fmt: skip
    """Return one row's loss, and write minus its gradients."""
    width, loss = len(pre_activation_errors), ZERO
    noise_columns = scratch.empty(part, (len(hidden), len(noise)), np.float32)
    for m in range(len(noise)):
        for k in range(len(hidden)):
            noise_columns[k, m] = noise[m, k]
    effects = scratch.empty(part, (len(outputs), len(noise)), np.float32)
    multiply(outputs, noise_columns, effects)
    curvature = scratch.empty(part, len(present), np.float32)
    errors = scratch.empty(part, len(present), np.float32)
    for j in range(len(outputs)):
        logit = variance = ZERO
        for k in range(len(hidden)):
            logit += outputs[j, k] * hidden[k]
        for k in range(width):
            term = outputs[j, k] * hidden[k]
            variance += hidden_odds * term * term
        variance += row_dot(effects, j, effects, j)
        chance, count = sigmoid(logit), present[j] + absent[j]
        curvature[j] = count * chance * (ONE - chance)
        penalty = HALF * curvature[j] * variance
        loss += penalty + count * np.log(ONE + exp(-abs(logit)))
        loss += absent[j] * logit if logit > 0 else -present[j] * logit
        errors[j] = present[j] - count * chance - penalty * (ONE - chance - chance)
        for m in range(len(noise)):
            effects[j, m] *= -curvature[j]
    multiply(effects, noise, output_errors)
    multiply(effects.T, outputs, noise_errors)
    for j in range(len(outputs)):
        error, shrink = errors[j], hidden_odds * curvature[j]
        for k in range(width):
            pull = error - shrink * outputs[j, k] * hidden[k]
            output_errors[j, k] += pull * hidden[k]
            pre_activation_errors[k] += pull * outputs[j, k] if hidden[k] > 0 else ZERO
        for k in range(width, len(hidden)):
            output_errors[j, k] += error * hidden[k]
    return loss  # type: ignore[return-value]


@parallel_kernel
def penalized_decode(
    part: Part,
    hidden: Matrix,
    noise_indptr: Indices,
    noise: Matrix,
    indptr: Indices,
    indices: Indices,
    confidence: Vector,
    outputs: Matrix,
    drawn: Indices,
    slots: Indices,
    view_weights: Vector,
    absent_weight: Float,
    hidden_odds: Float,
    link_errors: OutMatrix,
    drawn_errors: OutMatrix,
    noise_errors: OutMatrix,
    pre_activation_errors: OutMatrix,
    losses: OutVector,
) -> None:
    """Like `decode`, with the penalty; minus the gradients are added to zeroed arrays.

    A row of `noise` is what one input's dropout does to the hidden units, in standard
    deviations. `hidden_odds` is the odds of dropping a hidden unit. The errors of
    outputs are vectors: one for each link, and one for each drawn output in each block.
    """
    for block in share(part, block_count(len(hidden), BLOCK_ROWS)):
        for i in range(block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(hidden))):
            start, n_links = indptr[i], indptr[i + 1] - indptr[i]
            own = scratch.zeros(
                part, (n_links + len(drawn), hidden.shape[1]), np.float32
            )
            present = scratch.zeros(part, len(own), np.float32)
            absent = scratch.zeros(part, len(own), np.float32)
            for j in range(len(drawn)):
                add_scaled(own, n_links + j, ONE, outputs, drawn[j])
                absent[n_links + j] = view_weights[i] * absent_weight
            for j in range(n_links):
                add_scaled(own, j, ONE, outputs, indices[start + j])
                present[j] = view_weights[i] * confidence[start + j]
                if slots[indices[start + j]] >= 0:
                    absent[n_links + slots[indices[start + j]]] = ZERO
            errors = scratch.empty(part, own.shape, np.float32)
            first, last = noise_indptr[i], noise_indptr[i + 1]
            losses[i] = _penalized_row(
                part, hidden[i], noise[first:last], own, present, absent, hidden_odds,
                errors, noise_errors[first:last], pre_activation_errors[i],
            )  # fmt: skip
            for j in range(n_links):
                add_scaled(link_errors, start + j, ONE, errors, j)
            for j in range(len(drawn)):
                add_scaled(
                    drawn_errors, block * len(drawn) + j, ONE, errors, n_links + j
                )
            scratch.release(part)

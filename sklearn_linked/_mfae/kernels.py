"""MF+AE's hidden layer and its loss. Rows hold one view after the other."""

import numpy as np

from .._kernels import scratch
from .._kernels.elementary import (
    HALF,
    ONE,
    ZERO,
    block_count,
    exp,
    log1p,
    logistic_row,
    stream,
    uniform,
)
from .._kernels.jit import (
    Bool,
    Float,
    Indices,
    Int,
    Matrix,
    OutMatrix,
    OutVector,
    Part,
    Vector,
    helper,
    parallel_kernel,
    share,
    subroutine,
)
from .._kernels.optimizer import BIAS_INPUT
from .._kernels.products import BLOCK_ROWS, multiply
from .._kernels.rows import PADDING, row_dots, take_as_columns, take_rows
from .._kernels.tiles import combine

# A logit whose probability and loss round to 0 in float32.
_MASKED = np.float32(-100)


@parallel_kernel
def activate(
    part: Part,
    pre_activations: Matrix,
    biases: Matrix,
    keys: Indices,
    dropout: Float,
    seed: Int,
    hidden: OutMatrix,
) -> None:
    """Write ReLU(pre-activation + bias) under dropout, then each view's bias input.

    `biases` has a row for each view, and `keys` an entry for each node.
    """
    n_views, width = biases.shape
    scale = ONE / (ONE - dropout)
    for i in share(part, len(pre_activations)):
        view = i // len(keys)
        own = stream(stream(seed, view), keys[i - view * len(keys)])
        for k in range(width):
            total = pre_activations[i, k] + biases[view, k]
            is_on = (total > 0) & (uniform(own, k) >= dropout)
            hidden[i, k] = scale * total if is_on else ZERO
        for other in range(n_views):
            hidden[i, width + other] = BIAS_INPUT if other == view else ZERO


@helper
def _present_links(
    logits: np.ndarray, threshold: float, confidence: np.ndarray, weight: float
) -> float:
    """Turn links' logits into minus their loss's gradient, and return that loss."""
    loss = ZERO
    for p in range(len(logits)):
        logit, scale = logits[p] - threshold, weight * confidence[p]
        tail = exp(-abs(logit))
        loss += scale * (HALF * (abs(logit) - logit) + log1p(tail))
        logits[p] = scale * (tail if logit > 0 else ONE) / (ONE + tail)
    return loss  # type: ignore[no-any-return]


@subroutine
def _cross_entropy(
    present: OutVector,
    absent: OutVector,
    confidence: Vector,
    weight: Float,
    absent_weight: Float,
) -> Float:
    """Turn a row's logits into minus their gradients, and return the row's loss."""
    loss = weight * absent_weight * logistic_row(absent)
    for j in range(len(absent)):
        absent[j] *= -weight * absent_weight
    return loss + _present_links(present, ZERO, confidence, weight)  # type: ignore[no-any-return]


@subroutine
def _ranking_loss(
    present: OutVector,
    absent: OutVector,
    confidence: Vector,
    weight: Float,
    absent_weight: Float,
) -> Float:
    """Like `_cross_entropy`, for a softmax of each link against the absent ones."""
    total = pull = ZERO
    for j in range(len(absent)):
        absent[j] = exp(absent[j])
        total += absent[j]
    loss = _present_links(present, np.log(absent_weight * total), confidence, weight)
    for p in range(len(present)):
        pull += present[p]
    for j in range(len(absent)):
        absent[j] *= -pull / total
    return loss


@parallel_kernel
def decode(
    part: Part,
    hidden: Matrix,
    indptr: Indices,
    indices: Indices,
    confidence: Vector,
    outputs: Matrix,
    drawn: Indices,
    slots: Indices,
    view_weights: Vector,
    absent_weight: Float,
    scale: Float,
    ranks: Bool,
    link_errors: OutVector,
    drawn_errors: OutMatrix,
    pre_activation_errors: OutMatrix,
    losses: OutVector,
) -> None:
    """Write each row's loss, and minus its gradient in logits and pre-activations.

    A row's links index `outputs`. The `drawn` outputs count as absent unless the row
    links to them; `slots` gives an output's place among them, or -1. `scale` is the
    slope of a hidden unit that is on. The loss is the cross-entropy, unless it `ranks`.
    """
    blocks = share(part, block_count(len(hidden), BLOCK_ROWS))
    if not len(blocks):
        return
    # The bias inputs are constant, so their columns need no errors.
    errors = scratch.empty(
        part, (BLOCK_ROWS, pre_activation_errors.shape[1]), np.float32
    )
    drawn_rows = scratch.empty(part, (len(drawn), outputs.shape[1]), np.float32)
    drawn_columns = scratch.empty(
        part, (outputs.shape[1], len(drawn) + PADDING), np.float32
    )
    take_rows(outputs, drawn, drawn_rows)
    take_as_columns(outputs, drawn, drawn_columns)
    for block in blocks:
        start = block * BLOCK_ROWS
        stop = min(start + BLOCK_ROWS, len(hidden))
        multiply(hidden[start:stop], drawn_columns, drawn_errors[start:stop])
        for i in range(start, stop):
            first, last = indptr[i], indptr[i + 1]
            for p in range(first, last):
                if slots[indices[p]] >= 0:
                    drawn_errors[i, slots[indices[p]]] = _MASKED
            row_dots(hidden, i, outputs, indices, first, last, link_errors)
            present, absent = link_errors[first:last], drawn_errors[i]
            weights = confidence[first:last], view_weights[i], absent_weight
            if ranks:
                losses[i] = _ranking_loss(present, absent, *weights)
            else:
                losses[i] = _cross_entropy(present, absent, *weights)

        multiply(drawn_errors[start:stop], drawn_rows, errors[: stop - start])
        for i in range(start, stop):
            row, first, last = i - start, indptr[i], indptr[i + 1]
            combine(
                errors, row, ONE, errors, link_errors, outputs, indices, first, last
            )
            for k in range(pre_activation_errors.shape[1]):
                is_on = hidden[i, k] > 0
                pre_activation_errors[i, k] = scale * errors[row, k] if is_on else ZERO

"""The paired RBM's conditionals and mean field. Rows 2p and 2p + 1 form pair p."""

import numpy as np

from .._kernels import scratch
from .._kernels.elementary import (
    HALF,
    ONE,
    ZERO,
    block_count,
    exp,
    logistic_row,
    sigmoid,
    stream,
    uniform,
)
from .._kernels.jit import (
    Bool,
    Float,
    IndexMatrix,
    Int,
    Matrix,
    OutMatrix,
    OutVector,
    Part,
    Vector,
    parallel_kernel,
    share,
    subroutine,
)
from .._kernels.optimizer import BIAS_INPUT
from .._kernels.products import BLOCK_ROWS, multiply
from .._kernels.rows import PADDING, row_dot, take_as_columns, take_rows

NO_SAMPLING = -1


@parallel_kernel
def mean_field(
    part: Part,
    drive: Matrix,
    shift: Vector,
    weights: Vector,
    metric: Matrix,
    norm: Float,
    tolerance: Float,
    max_sweeps: Int,
    offset: Vector,
    hidden: OutMatrix,
    sums: OutMatrix,
) -> None:
    """Solve mu1 = sigmoid(drive1 + shift + a M mu2) and its mirror image.

    `norm` bounds M's eigenvalues, and `tolerance` is the share of the error left. A row
    of `hidden` gets the means less `offset`, and then BIAS_INPUT. Each block of rows
    adds to its row of `sums` the totals of `hidden`, and then of `drive * hidden`.
    """
    width = len(offset)
    means = scratch.empty(part, (BLOCK_ROWS, width), np.float32)
    messages = scratch.empty(part, (BLOCK_ROWS, width), np.float32)
    errors = scratch.empty(part, BLOCK_ROWS, np.float32)
    for block in share(part, len(sums)):
        top = block * BLOCK_ROWS
        drives, strengths = drive[top : top + BLOCK_ROWS], weights[top // 2 :]
        n_rows, n_unsettled = len(drives), 0
        for i in range(n_rows):
            for k in range(width):
                means[i, k] = sigmoid(drives[i, k] + shift[k])
            errors[i] = ONE if strengths[i // 2] else ZERO
            n_unsettled += errors[i] > 0

        # Each pair's sweeps follow from a bound on its error. A test of convergence
        # would depend on rounding, and so on the other pairs of the block.
        for _ in range(max_sweeps):
            if not n_unsettled:
                break
            multiply(means[:n_rows], metric, messages[:n_rows])
            for i in range(n_rows):
                if errors[i] < tolerance:
                    continue
                weight, partner = strengths[i // 2], i ^ 1
                # The sigmoid's slope is at most a quarter.
                contraction = abs(weight) * norm * np.float32(0.25)
                damping = min(max(contraction - HALF, ZERO), HALF)
                for k in range(width):
                    field = drives[i, k] + shift[k] + weight * messages[partner, k]
                    update = sigmoid(field)
                    means[i, k] = damping * means[i, k] + (ONE - damping) * update
                errors[i] *= damping + (ONE - damping) * contraction
                n_unsettled -= errors[i] < tolerance

        out, totals = hidden[top:], sums[block]
        for i in range(n_rows):
            for k in range(width):
                out[i, k] = means[i, k] - offset[k]
                totals[k] += out[i, k]
            out[i, width] = BIAS_INPUT
            totals[width] += row_dot(drives, i, out, i)


@subroutine
def _gaussian_units(row: OutVector, importance: Vector) -> Float:
    log_partition = ZERO
    for j in range(len(row)):
        log_partition += HALF * importance[j] * row[j] * row[j]
        row[j] *= importance[j]
    return log_partition  # type: ignore[return-value]


@subroutine
def _multinomial_units(row: OutVector, importance: Vector, total: Float) -> Float:
    # Logits are shifted by their mean, since a maximum would not vectorize.
    shift = mass = ZERO
    for j in range(len(row)):
        shift += row[j]
    shift /= np.float32(len(row))
    for j in range(len(row)):
        row[j] = importance[j] * exp(row[j] - shift)
        mass += row[j]
    share = total / mass
    for j in range(len(row)):
        row[j] *= share
    return total * (shift + np.log(mass))


@parallel_kernel
def reconstruct(
    part: Part,
    hidden: Matrix,
    weights: Matrix,
    columns: IndexMatrix,
    importance: Matrix,
    n_gaussian: Int,
    is_binary: Bool,
    totals: Vector,
    seed: Int,
    visible: OutMatrix,
    drive: OutMatrix,
    log_partition: OutVector,
) -> None:
    """Write the means of P(v | h), and `visible @ weights`.

    Each block of rows has a row of `columns`, or all share one. Only those units take
    part, the Gaussian first, and each stands for `importance` units. Given a `seed`,
    binary units are sampled. Others never are, as the noise drowns sparse columns.
    """
    n_units, width = columns.shape[1], weights.shape[1]
    drawn = scratch.empty(part, (n_units, width), np.float32)
    drawn_columns = scratch.empty(part, (width, n_units + PADDING), np.float32)
    for block in share(part, block_count(len(hidden), BLOCK_ROWS)):
        start = block * BLOCK_ROWS
        stop = min(start + BLOCK_ROWS, len(hidden))
        units, counts = columns[block % len(columns)], importance[block % len(columns)]
        take_rows(weights, units, drawn)
        take_as_columns(weights, units, drawn_columns)
        multiply(hidden[start:stop], drawn_columns, visible[start:stop])
        for i in range(start, stop):
            log_partition[i] = _gaussian_units(visible[i, :n_gaussian], counts)
            rest = visible[i, n_gaussian:]
            if is_binary:
                log_partition[i] += logistic_row(rest)
                row_seed = stream(seed, i)
                for j in range(0 if seed == NO_SAMPLING else len(rest)):
                    rest[j] = ONE if uniform(row_seed, j) < rest[j] else ZERO
            elif len(rest):
                term_counts = counts[n_gaussian:]
                log_partition[i] += _multinomial_units(rest, term_counts, totals[i])
        multiply(visible[start:stop], drawn, drive[start:stop])

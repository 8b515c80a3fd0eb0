"""Selecting the largest of many positive values, without sorting them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from .jit import Indices, Int, OutIndices, OutVector, Vector, helper, subroutine
from .tiles import repeated

# The leading bits of a positive float32 sort it into 32 bins an octave.
_BIN_SHIFT = 18
_BIN_BITS = 31 - _BIN_SHIFT
BITS_PER_MASK = 64


def _compare(typing_context: Any, values: Any, start: Any, least: Any) -> Any:
    """Do the work of `mask_at_least` in vector registers, for a whole run."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.FloatType(), BITS_PER_MASK)
        run = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        bounds = repeated(builder, arguments[2], vector)
        passes = builder.fcmp_ordered(">=", builder.load(run, align=4), bounds)
        return builder.bitcast(passes, ir.IntType(BITS_PER_MASK))

    return types.uint64(values, types.int64, types.float32), generate


_compare_run: Any = intrinsic(_compare)
lowest_bit: Any = trailing_zeros


@helper
def mask_at_least(values: np.ndarray, start: int, least: float) -> Any:
    """Return a bit for each of the next values, set if it is at least `least`."""
    if start + BITS_PER_MASK <= len(values):
        return _compare_run(values, start, least)
    mask = np.uint64(0)
    for place in range(np.uint64(start), np.uint64(len(values))):
        mask |= np.uint64(values[place] >= least) << np.uint64(place - np.uint64(start))
    return mask


@helper
def _bin_start(index: int) -> float:
    return np.int32(index << _BIN_SHIFT).view(np.float32)  # type: ignore[return-value]


@subroutine
def keep_largest(
    nodes: Indices, values: Vector, out_nodes: OutIndices, out_values: OutVector
) -> Int:
    """Copy as many of the largest positive values as fit, and return their number.

    They keep their order. Of the values in the last bin, the first are taken.
    """
    width, last_bin, n_spare = len(out_nodes), 0, 0
    # Bisect for the bin that does not fit whole. Unlike a histogram, this vectorizes.
    for bit in range(_BIN_BITS if len(values) > width else 0):
        candidate = last_bin | (1 << (_BIN_BITS - 1 - bit))
        least, n_above = _bin_start(candidate), np.int32(0)
        for slot in range(len(values)):
            n_above = np.int32(n_above + (values[slot] >= least))
        if n_above > width:
            last_bin = candidate
        else:
            n_spare = width - n_above  # type: ignore[assignment]

    least, least_sure = _bin_start(max(last_bin, 1)), _bin_start(last_bin + 1)
    count = np.uint32(0)
    for start in range(0, len(values), BITS_PER_MASK):
        # Few values pass, in no pattern, so a branch for each would be mispredicted.
        mask = mask_at_least(values, start, least)
        while mask:
            found = np.uint32(start + lowest_bit(mask))
            mask &= mask - np.uint64(1)
            is_sure = values[found] >= least_sure  # that is NaN after infinity's bin
            n_spare -= not is_sure
            if is_sure or n_spare >= 0:
                out_nodes[count], out_values[count] = nodes[found], values[found]
                count = np.uint32(count + 1)
    return count  # type: ignore[return-value]

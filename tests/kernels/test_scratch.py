"""Scratch arrays, and the selection of a row's largest values."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_linked._blend.walk import Frontier
from sklearn_linked._kernels import scratch
from sklearn_linked._kernels.jit import (
    Bool,
    Int,
    OutMatrix,
    Part,
    parallel_kernel,
    share,
)
from sklearn_linked._kernels.threads import kernel_threads


@parallel_kernel
def count_through(part: Part, n_rows: Int, releases: Bool, out: OutMatrix) -> None:
    for i in share(part, len(out)):
        totals = scratch.zeros(part, (n_rows, out.shape[1]), np.float64)
        steps = scratch.empty(part, out.shape[1], np.int8)
        for k in range(len(steps)):
            steps[k] = k
            for row in range(n_rows):
                totals[row, k] += row + steps[k]
        for k in range(len(steps)):
            out[i, k] = totals[0, k] + totals[n_rows - 1, k]
        if releases:
            scratch.release(part)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("releases", [False, True])
def test_scratch_arrays_are_distinct_and_are_freed(n_jobs, releases):
    out, megabyte = np.empty((20, 5), np.float32), 10**6
    with kernel_threads(n_jobs):
        count_through(1, releases, out)
        tracemalloc.start()
        count_through(25_000, releases, out)  # a megabyte for each row
        left, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert_array_equal(out, [2 * np.arange(5) + 24_999] * 20)
    assert left < megabyte / 2
    assert peak < 3 * megabyte if releases else peak > 9 * megabyte


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 128, 300])
@pytest.mark.parametrize("width", [1, 7, 64, 400])
def test_the_largest_positive_values_are_kept_and_ties_go_to_the_first(size, width):
    rng = np.random.default_rng(size)
    values = rng.choice([-1, 0, np.inf, *1.5 ** np.arange(-20, 20)], (8, size)).astype(
        "f4"
    )
    nodes = np.tile(np.arange(size, dtype=np.int32), (8, 1))
    with kernel_threads(1):
        kept = Frontier(nodes, values, np.full(8, size, np.int32)).narrowed(width)
    for row, found_nodes, found_values, count in zip(values, *kept, strict=True):
        best = np.argsort(-row, kind="stable")[:width]
        expected = np.sort(best[row[best] > 0])
        assert_array_equal(found_nodes[:count], expected)
        assert_array_equal(found_values[:count], row[expected])

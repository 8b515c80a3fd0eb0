"""Batches that run side by side give what they give one after the other."""

import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked._kernels.pool import map_batches
from sklearn_linked._kernels.threads import kernel_threads, thread_count


@pytest.fixture
def two_threads():
    with kernel_threads(2):
        if thread_count() < 2:
            pytest.skip("needs two cores")
        yield


def test_results_keep_their_order_and_later_batches_get_one_thread(two_threads):
    def describe(number):
        time.sleep(0.002 * (number % 3))
        return number, thread_count(), threading.get_ident()

    numbers, counts, threads = zip(*map_batches(describe, range(20)), strict=True)
    assert numbers == tuple(range(20))
    assert counts == (2,) + (1,) * 19
    assert len(set(threads[1:])) == 2
    assert thread_count() == 2


def test_an_error_stops_the_batches_that_have_not_started(two_threads):
    started = []

    def fail_early(number):
        started.append(number)
        if number == 1:
            raise KeyboardInterrupt
        time.sleep(0.005)

    with pytest.raises(KeyboardInterrupt):
        map_batches(fail_early, range(2000))
    assert len(started) < 2000


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller(two_threads, in_caller):
    caller = threading.get_ident()

    def fail(number):
        time.sleep(0.002)
        if number and (threading.get_ident() == caller) == in_caller:
            raise IndexError("a batch failed")

    with pytest.raises(IndexError, match="a batch failed"):
        map_batches(fail, range(500))


def test_many_batches_of_lists_do_not_depend_on_the_threads():
    links = sp.random_array((9000, 9000), density=0.001, rng=0).sign()
    graph = Graph.from_biadjacency(links)
    models = (DropoutMFAE(8, max_iter=2, n_jobs=n, random_state=0) for n in (1, 2))
    alone, together = (model.fit(graph).recommend(np.arange(3000)) for model in models)
    assert_array_equal(alone, together)

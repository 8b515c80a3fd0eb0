"""Run by test_threads.py in a new process: fits in threads, processes and a fork."""

import multiprocessing
import sys
import threading

import numba
import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_info

from sklearn_linked import DropoutMFAE, PairedRBM
from sklearn_linked._kernels.threads import kernel_threads, kernel_turn, thread_count
from sklearn_linked.datasets import make_linked_blobs


def fit(n_jobs=-1):
    graph, _ = make_linked_blobs(300, 50, random_state=0)
    settings = {"max_iter": 3, "batch_size": 150, "n_jobs": n_jobs, "random_state": 0}
    rbm, mfae = (kind(8, **settings).fit(graph) for kind in (PairedRBM, DropoutMFAE))
    return np.hstack([rbm.transform(graph), mfae.recommend()[1]])


def threads_in_use():
    with kernel_threads(-1), kernel_turn(thread_count()):
        blas = [i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"]
        return numba.get_num_threads() * max(blas, default=1)


def threads_beside_another(barrier):
    with kernel_threads(-1):
        barrier.wait()
        used = threads_in_use()
        barrier.wait()
    return used


def check_that_cores_are_shared():
    alone = threads_in_use()
    used = Parallel(2)(delayed(threads_in_use)() for _ in range(2))
    assert sum(used) <= max(cpu_count(), 2), used
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(threads_in_use) == 1
    barrier = threading.Barrier(2)
    with kernel_threads(-1):
        other = threading.Thread(target=threads_beside_another, args=(barrier,))
        other.start()
        beside = threads_beside_another(barrier)
        other.join()
        assert threads_in_use() == alone
    # The work queue is one pool, on which callers take turns.
    takes_turns = numba.threading_layer() == "workqueue"
    assert beside == (alone if takes_turns else max(alone // 2, 1)), beside


def fit_in_child(expected):
    sys.exit(not np.array_equal(fit(), expected))


if __name__ == "__main__":
    expected = fit(n_jobs=1)
    assert np.array_equal(fit(n_jobs=2), expected)
    for backend in ("threading", "loky"):
        results = Parallel(2, backend=backend)(delayed(fit)() for _ in range(2))
        assert all(np.array_equal(result, expected) for result in results), backend
    check_that_cores_are_shared()
    if "fork" in multiprocessing.get_all_start_methods():
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=fit_in_child, args=(expected,))
        child.start()
        child.join()
        assert child.exitcode == 0, child.exitcode
    print(numba.threading_layer())

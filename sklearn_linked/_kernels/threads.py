"""How many threads kernels use, and what keeps each numba threading layer safe."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so it is limited)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController


class _Process:
    """State shared by all threads; a forked child starts it afresh."""

    def __init__(self, openmp_is_lost: bool = False) -> None:
        self.openmp_is_lost = openmp_is_lost
        self.kernel_lock = threading.Lock()
        self.blas_lock = threading.Lock()
        self.blas_users = 0
        self.blas_limiter: Any = None


_process = _Process()
# Asking numba for its thread count takes two locks, and every kernel call needs it.
_caller = threading.local()


def _active_layer() -> str | None:
    try:
        return numba.threading_layer()
    except ValueError:
        return None


def _after_fork() -> None:
    global _process
    _process = _Process(openmp_is_lost=_active_layer() == "omp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def must_run_serially() -> bool:
    """Tell whether this is a fork of a process that used OpenMP, which kills it."""
    return _process.openmp_is_lost


def thread_count() -> int:
    """Return the number of threads that a kernel called now would use."""
    if must_run_serially():
        return 1
    return getattr(_caller, "n_threads", None) or numba.get_num_threads()


def kernel_turn() -> AbstractContextManager[Any]:
    """Make concurrent callers take turns where they would abort or oversubscribe."""
    if thread_count() > 1 or _active_layer() == "workqueue":
        return _process.kernel_lock
    return nullcontext()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _usable_cores() -> int:
    return min(cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _own_cores() -> int:
    """Return what "all cores" means here; Dask workers may share a machine."""
    # A worker has imported this, and no other process should have to.
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    if get_worker is not None:
        with suppress(ValueError):  # not inside a worker's task
            return min(get_worker().state.nthreads, _usable_cores())
    return _usable_cores()


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    # The limit is process-wide, so the first caller sets it and the last restores it.
    process = _process
    with process.blas_lock:
        if process.blas_users == 0:
            process.blas_limiter = _blas().limit(limits=1)
        process.blas_users += 1
    try:
        yield
    finally:
        with process.blas_lock:
            process.blas_users -= 1
            if process.blas_users == 0:
                process.blas_limiter.restore_original_limits()


@contextmanager
def kernel_threads(n_jobs: int | None) -> Iterator[None]:
    """Run kernels on `n_jobs` threads (as joblib counts them) and BLAS on one."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use 1, or -1 for all cores.")
    wanted = 1 if n_jobs is None else n_jobs
    if wanted < 0:
        wanted += _own_cores() + 1
    previous, outer = numba.get_num_threads(), getattr(_caller, "n_threads", None)
    _caller.n_threads = max(1, min(wanted, _usable_cores()))
    numba.set_num_threads(_caller.n_threads)
    try:
        with _single_threaded_blas():
            yield
    finally:
        _caller.n_threads = outer
        numba.set_num_threads(previous)

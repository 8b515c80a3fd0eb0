"""How many threads kernels use, and what keeps each numba threading layer safe."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is limited too)
from joblib import cpu_count
from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

# A thread that is woken on a free core starts well within this many seconds.
_MAX_WAKING_TIME = 1e-3
# On busy cores, kernels run on one thread for between these many seconds.
_MIN_PAUSE, _MAX_PAUSE = 0.02, 2.0


class _Process:
    """State shared by all threads; a forked child starts it afresh."""

    def __init__(self, openmp_is_lost: bool = False) -> None:
        self.openmp_is_lost = openmp_is_lost
        self.kernel_lock = threading.Lock()
        self.callers_lock = threading.Lock()
        self.n_callers = 0
        self.blas_threads: list[int] = []  # before the first of the present callers
        self.pause, self.paused_until = _MIN_PAUSE, 0.0


class _Caller(threading.local):
    """The threads that this one asked for, or 0, and those that numba is set to."""

    wanted = 0
    # Kept here because asking numba takes two locks, and every kernel call needs it.
    granted = 0


_process, _caller = _Process(), _Caller()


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


def thread_count() -> int:
    """Return the number of threads that a kernel called now may use."""
    if _process.openmp_is_lost:  # using it again would kill this forked process
        return 1
    if not _caller.wanted:
        return numba.get_num_threads()
    n_callers = _process.n_callers
    if n_callers <= 1 or _active_layer() == "workqueue":
        return _caller.wanted
    # Taking turns is not enough: each caller has a team, which spins while it waits.
    return max(1, min(_caller.wanted, _usable_cores() // n_callers))


def threads_for_call() -> int:
    """Return `thread_count`, or 1 while other programs keep the cores busy."""
    return 1 if time.monotonic() < _process.paused_until else thread_count()


def report_late_thread(seconds: float) -> None:
    """Pause the threads if a kernel took this long since one had not got a core.

    Every kernel ends by waiting for all its threads, so on shared cores several are
    far slower than one. The pause grows for as long as the cores stay busy.
    """
    if seconds < _MAX_WAKING_TIME:
        return
    process, now = _process, time.monotonic()
    is_still_busy = now - seconds < process.paused_until + process.pause
    process.pause = min(4 * process.pause, _MAX_PAUSE) if is_still_busy else _MIN_PAUSE
    process.paused_until = now + process.pause


def kernel_turn(n_threads: int) -> AbstractContextManager[Any]:
    """Give a kernel its share of the cores, or wait where sharing would abort."""
    if _caller.wanted and n_threads != _caller.granted:
        _grant(n_threads)
    return _process.kernel_lock if _active_layer() == "workqueue" else nullcontext()


def _grant(n_threads: int) -> None:
    numba.set_num_threads(n_threads)
    _caller.granted = n_threads


@cache
def _blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _release_blas() -> None:
    """Let any thread set OpenBLAS's limit next.

    Recent versions of threadpoolctl silently ignore all threads but the first to set
    it, and OpenBLAS rounds differently on several threads.
    """
    if hasattr(OpenBLASController, "clear_controlling_thread"):
        OpenBLASController.clear_controlling_thread(force=True)


def _set_blas_threads(counts: list[int]) -> None:
    _release_blas()
    for library, count in zip(_blas_libraries(), counts, strict=True):
        library.set_num_threads(count)


@cache
def _usable_cores() -> int:
    return min(cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _own_cores() -> int:
    """Return what "all cores" means here, since workers share a machine."""
    # A Dask worker has imported this, and no other process should have to.
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    if get_worker is not None:
        with suppress(ValueError):  # not inside a worker's task
            return min(get_worker().state.nthreads, _usable_cores())
    # A multiprocessing pool, unlike loky, does not tell its workers their share.
    return 1 if multiprocessing.current_process().daemon else _usable_cores()


@contextmanager
def _count_as_caller() -> Iterator[None]:
    # BLAS's limit is mostly process-wide, so only the last caller to leave lifts it.
    # Some builds have one for each thread, so every caller sets it.
    process = _process
    with process.callers_lock:
        found = [library.num_threads for library in _blas_libraries()]
        is_first = process.n_callers == 0
        if is_first:
            process.blas_threads = found
        _set_blas_threads([1] * len(found))
        process.n_callers += 1
    try:
        yield
    finally:
        with process.callers_lock:
            process.n_callers -= 1
            if process.n_callers == 0:
                _set_blas_threads(process.blas_threads)
                _release_blas()
            elif not is_first:
                _set_blas_threads(found)


@cache
def _start_numba_threads() -> None:
    """Start numba's threads, and leave the start method for the user to choose."""
    is_unset = multiprocessing.get_start_method(allow_none=True) is None
    numba.get_num_threads()
    if is_unset:  # numba's start has fixed it
        multiprocessing.set_start_method(None, force=True)


@contextmanager
def kernel_threads(n_jobs: int | None) -> Iterator[None]:
    """Run kernels on `n_jobs` threads (as joblib counts them) and BLAS on one."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning. Use 1, or -1 for all cores.")
    wanted = 1 if n_jobs is None else n_jobs
    if wanted < 0:
        wanted += _own_cores() + 1
    _start_numba_threads()
    previous, outer = numba.get_num_threads(), _caller.wanted
    _caller.wanted = max(1, min(wanted, _usable_cores()))
    _grant(_caller.wanted)
    try:
        with nullcontext() if outer else _count_as_caller():
            yield
    finally:
        _caller.wanted = outer
        _grant(previous)

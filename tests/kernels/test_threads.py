"""Every numba threading layer is safe, and so is an install that cannot be written."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_linked._kernels import jit, scratch, threads
from sklearn_linked._kernels.jit import Int, OutVector, Part, parallel_kernel, share
from sklearn_linked._kernels.threads import kernel_threads, thread_count


@pytest.fixture(autouse=True)
def _threads():
    """Stand in for the folder's fixture: these tests start outside `kernel_threads`."""


def python(layer, *arguments):
    # joblib shares the cores out only if the caller has set no thread count.
    environment = {k: v for k, v in os.environ.items() if "NUM_THREADS" not in k}
    environment["NUMBA_THREADING_LAYER"] = layer
    # The tbb wheel puts its library where the loader does not look.
    folders = [str(Path(sys.prefix, "lib")), os.environ.get("LD_LIBRARY_PATH")]
    environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_fits_agree_in_threads_processes_and_a_fork(layer):
    if python(layer, "-c", "import numba; numba.get_num_threads()").returncode:
        pytest.skip(f"numba cannot load its {layer} layer here")
    done = python(layer, str(Path(__file__).with_name("concurrent_fits.py")))
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [layer]


def blas_threads():
    return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


def in_another_thread(function):
    with ThreadPoolExecutor(1) as other:
        return other.submit(function).result()


def blas_threads_in_a_kernel():
    with kernel_threads(1):
        return blas_threads()


@pytest.fixture
def two_blas_threads():
    """Raise BLAS's limit, which is often 1 in tests, so that limiting it shows."""
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS cannot run on two threads")
        yield


@pytest.mark.usefixtures("two_blas_threads")
def test_thread_counts_are_restored_after_an_error():
    assert blas_threads_in_a_kernel() == {1}
    before = numba.get_num_threads()
    with pytest.raises(ZeroDivisionError), kernel_threads(1):
        _ = 1 / 0
    assert numba.get_num_threads() == before
    assert blas_threads() == {2}


@pytest.mark.usefixtures("two_blas_threads")
def test_any_thread_limits_blas_after_another_has():
    assert blas_threads_in_a_kernel() == {1}
    assert in_another_thread(blas_threads_in_a_kernel) == {1}
    assert blas_threads() == {2}


@pytest.mark.usefixtures("two_blas_threads")
def test_other_threads_can_limit_blas_after_a_fit():
    def limited_by_the_user():
        with threadpool_limits(1, "blas"):
            return blas_threads()

    blas_threads_in_a_kernel()
    assert in_another_thread(limited_by_the_user) == {1}


@pytest.mark.usefixtures("two_blas_threads")
def test_blas_stays_limited_until_the_last_caller_leaves():
    second_entered, first_left = threading.Event(), threading.Event()

    def second_caller():
        with kernel_threads(1):
            second_entered.set()
            assert first_left.wait(60)
            inside = blas_threads()
        return inside, blas_threads()

    with ThreadPoolExecutor(1) as other:
        with kernel_threads(1):
            second = other.submit(second_caller)
            assert second_entered.wait(60)
        first_left.set()
        assert second.result() == ({1}, {2})


def test_the_thread_count_follows_numba_through_nested_limits():
    found = []
    with kernel_threads(-1):
        with kernel_threads(1):
            found.append((thread_count(), numba.get_num_threads()))
        found.append((thread_count(), numba.get_num_threads()))
    with kernel_threads(1), ThreadPoolExecutor(1) as other:
        found.append(
            other.submit(lambda: (thread_count(), numba.get_num_threads())).result()
        )
    found.append((thread_count(), numba.get_num_threads()))
    assert all(ours == numbas for ours, numbas in found)


@parallel_kernel
def visit(part: Part, scratch_size: Int, out: OutVector) -> None:
    for i in share(part, len(out)):
        counts = scratch.zeros(part, scratch_size, np.float32)
        counts[0] += 1
        out[i] += counts[0]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("size", [0, 1, 2, 7])
def test_the_threads_visit_each_item_once(n_jobs, size):
    out = np.zeros(size, np.float32)
    with kernel_threads(n_jobs):
        visit(1, out)
    assert out.tolist() == [1] * size


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failed_allocation_in_any_thread_is_raised(n_jobs):
    with kernel_threads(n_jobs), pytest.raises(MemoryError, match="visit"):
        visit(2**55, np.zeros(2, np.float32))


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [2, 1, 0]])
def test_threads_that_take_turns_on_a_core_are_noticed(monkeypatch, order):
    monkeypatch.setattr(numba, "prange", lambda n_parts: order)
    monkeypatch.setattr(jit, "call", lambda function, arguments: 0)
    states = np.zeros(3, np.int32)
    jit._launch(0, 0, states)
    assert states[0] == jit._LATE


def test_threads_pause_for_longer_while_the_cores_stay_busy(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(threads, "_process", threads._Process())
    monkeypatch.setattr(threads, "thread_count", lambda: 4)

    def pause_after_a_wait_of(seconds):
        started = clock[0]
        threads.report_late_thread(seconds)
        while threads.threads_for_call() == 1:
            clock[0] += 0.001
        return clock[0] - started

    assert pause_after_a_wait_of(0.0001) == 0
    pauses = [pause_after_a_wait_of(0.003) for _ in range(6)]
    assert pauses == pytest.approx([0.02, 0.08, 0.32, 1.28, 2, 2], abs=0.002)
    clock[0] += 60
    assert pause_after_a_wait_of(0.003) == pytest.approx(0.02, abs=0.002)


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise RuntimeError("cannot cache function: no locator available")

    @parallel_kernel
    def count(part: Part, out: OutVector) -> None:
        for i in share(part, len(out)):
            out[i] = i

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    out = np.empty(3, np.float32)
    with kernel_threads(1):
        count(out)
    assert out.tolist() == [0, 1, 2]


def test_the_process_that_compiles_agrees_with_those_that_load(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = """
import joblib
from sklearn_linked import DropoutMFAE, datasets
graph, _ = datasets.make_linked_blobs(200, 0, random_state=0)
model = DropoutMFAE(16, random_state=0).fit(graph)
print(joblib.hash([model.components_, model.recommend()]))
"""
    first, second = (python("workqueue", "-c", code).stdout for _ in range(2))
    assert first == second != ""


COUNTING = """
import numpy as np
from sklearn_linked._kernels.jit import OutVector, kernel

@kernel
def count(out: OutVector) -> None:
    out[0] += 1

values = np.zeros(1, np.float32)
count(values)
assert values[0] == 1
"""


def test_a_damaged_cache_is_rebuilt_and_only_a_terminal_hears_of_compiling(tmp_path):
    pty = pytest.importorskip("pty")
    program = tmp_path / "counting.py"
    program.write_text(COUNTING)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(stderr):
        command = [sys.executable, program]
        return subprocess.run(
            command, env=environment, stderr=stderr, check=True
        ).stderr

    def shown_in_a_terminal():
        screen, terminal = pty.openpty()
        run(terminal)
        os.write(terminal, b".")
        return os.read(screen, 4096)

    assert run(subprocess.PIPE) == b""
    for pattern, kept in ("*.nbi", 0), ("*.nbc", 0.5):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        assert b"compiling count" in shown_in_a_terminal()
    assert shown_in_a_terminal() == b"."

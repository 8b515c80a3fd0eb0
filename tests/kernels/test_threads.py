"""Every numba threading layer is safe, and so is an install that cannot be written."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from sklearn_linked._kernels.jit import OutVector, kernel, prange
from sklearn_linked._kernels.threads import kernel_threads, thread_count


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


def test_thread_counts_are_restored_after_an_error():
    def counts():
        return numba.get_num_threads(), [i["num_threads"] for i in threadpool_info()]

    with kernel_threads(1):  # loads the threading layer
        assert thread_count() == 1
    before = counts()
    with pytest.raises(ZeroDivisionError), kernel_threads(1):
        _ = 1 / 0
    assert counts() == before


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


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise RuntimeError("cannot cache function: no locator available")

    @kernel
    def count(out: OutVector) -> None:
        for i in prange(len(out)):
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
graph, _ = datasets.make_linked_blobs(100, 0, random_state=0)
print(joblib.hash(DropoutMFAE(16, loss="plain", random_state=0).fit(graph).components_))
"""
    first, second = (python("workqueue", "-c", code).stdout for _ in range(2))
    assert first == second != ""

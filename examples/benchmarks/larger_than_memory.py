"""Train on attributes that are larger than the process's memory (Linux only)."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from processes import MB, memory

from sklearn_linked import DropoutMFAE, Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import read_graph, write_graph

ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
)


def small_models():
    """Return both models, set to make one cheap pass."""
    settings = {"n_components": 8, "random_state": 0}
    return [
        PairedRBM(max_iter=1, batch_size=64, **settings),
        # At the default rate, so few negative samples make one pass a matter of luck.
        DropoutMFAE(
            max_iter=1, batch_size=64, n_negatives=16, learning_rate=0.005, **settings
        ),
    ]


def write_wordy_graph(path, n_bytes, words_per_node):
    """Save a graph whose attributes take `n_bytes`, and return its two classes."""
    n_nodes = int(n_bytes // (8 * words_per_node)) + 1
    links, y = make_linked_blobs(
        n_nodes, 0, n_classes=2, mean_degree=1, homophily=0.95, random_state=0
    )
    # Rows are copies of a few hundred, which is far quicker than drawing each.
    draws = np.random.default_rng(0).random((2, 256, 4 * words_per_node))
    draws[0, :, ::2] *= 0.5
    draws[1, :, 1::2] *= 0.5
    is_used = draws.argsort(axis=2).argsort(axis=2) < words_per_node
    texts = sp.csr_array(np.vstack(is_used), dtype=np.float32)
    write_graph(Graph(links.adjacency, texts[256 * y + np.arange(n_nodes) % 256]), path)
    return y


def call_capped(function, *arguments, cap=None):
    """Call a function of this file on one thread, with private memory up to `cap`."""
    code = f"import json, {__name__} as m; print(json.dumps(m.{function}{arguments}))"
    if cap:
        limit = f"import resource as r; r.setrlimit(r.RLIMIT_DATA, ({cap}, {cap}))"
        code = f"{limit}; {code}"
    paths = [str(Path(__file__).parent), *sys.path]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def footprint():
    """Return the private memory of a process that has used both models."""
    for model in small_models():
        model.fit_transform(make_linked_blobs(100, random_state=0)[0])
    return memory("VmData")


def fit_and_transform(path):
    """Save both models' features beside a graph that is too large to load."""
    try:
        read_graph(path)
    except MemoryError:
        pass  # until this block ends, the traceback holds what was loaded
    else:
        raise RuntimeError("The graph fits in memory, so this would show nothing.")
    graph = read_graph(path, mmap_mode="r")
    for model in small_models():
        np.save(Path(path).with_name(type(model).__name__), model.fit_transform(graph))


def memory_cap(headroom):
    """Return a cap that leaves `headroom` free once the libraries are loaded."""
    footprint()  # compiling the kernels takes more memory than loading them
    return int(call_capped("footprint") + headroom)


def memory_mapped():
    cap = memory_cap(150 * MB)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "wordy.graph"))
        y = write_wordy_graph(path, 3 * cap, words_per_node=8000)
        call_capped("fit_and_transform", path, cap=cap)
    yield "Both", {"Nodes": len(y), "Attributes, MB": 3 * cap / MB, "Cap, MB": cap / MB}


TABLES = (memory_mapped,)

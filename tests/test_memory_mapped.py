"""Saved graphs stay on disk while models and parallel searches use them."""

import sys
from pathlib import Path

import larger_than_memory
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

from sklearn_linked import DropoutMFAE, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import read_graph, write_graph

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("mapped") / "blobs.graph"
    write_graph(make_linked_blobs(300, 100, random_state=0)[0], path)
    return path


def test_attributes_three_times_the_free_memory_train_and_transform(tmp_path):
    # The benchmark takes three times the whole cap, libraries included, and minutes.
    headroom, path = 80e6, tmp_path / "wordy.graph"
    try:
        y = larger_than_memory.write_wordy_graph(path, 3 * headroom, 4000)
        assert path.stat().st_size > 3 * headroom
        cap = larger_than_memory.memory_cap(headroom)
        larger_than_memory.call_capped("fit_and_transform", str(path), cap=cap)
    finally:
        path.unlink(missing_ok=True)  # pytest would keep it
    for name in ("PairedRBM", "DropoutMFAE"):
        features = np.load(tmp_path / f"{name}.npy")
        assert LogisticRegression().fit(features, y).score(features, y) > 0.9


@pytest.mark.parametrize("model", [PairedRBM, DropoutMFAE])
def test_mapping_changes_no_result(saved, model):
    mapped, loaded = (
        model(8, max_iter=3, random_state=0).fit(graph[:250]).transform(graph[200:])
        for graph in (read_graph(saved, mmap_mode="r"), read_graph(saved))
    )
    np.testing.assert_array_equal(mapped, loaded)


@pytest.mark.parametrize("rows", ["nodes", "some nodes", "links", "some links"])
def test_parallel_workers_map_the_same_file(saved, rows):
    graph = read_graph(saved, mmap_mode="r")
    X = graph if rows.endswith("nodes") else graph.edges
    X = X[10:] if rows.startswith("some") else X

    def count_mapped_arrays(model, held_out, y=None):
        lines = Path("/proc/self/maps").read_text().splitlines()
        spans = [
            [int(end, 16) for end in line.split()[0].split("-")]
            for line in lines
            if line.endswith(str(saved.resolve()))
        ]
        graph_data = held_out._data
        return sum(
            any(start <= array.ctypes.data < stop for start, stop in spans)
            for matrix in (graph_data.adjacency, graph_data.features)
            for array in (matrix.data, matrix.indices, matrix.indptr)
        )

    model = DropoutMFAE(4, max_iter=1)
    results = cross_validate(model, X, cv=2, n_jobs=2, scoring=count_mapped_arrays)
    assert results["test_score"].tolist() == [6, 6]

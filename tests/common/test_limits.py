"""The guards on memory and on the learning rate, with their limits replaced."""

import numpy as np
import pytest
import scipy.sparse as sp
from links.cases import graph_of

from sklearn_linked import Graph, HeuristicLinkPredictor, NeighborFeatures
from sklearn_linked._utils import limits
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import read_graph

V1_UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    "memberships, files, expected",
    [
        ("0::/", {"memory.max": 2000}, 2000),
        ("0::/", {"memory.max": "max"}, float("inf")),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 3000}, 3000),
        ("0::/a/b", {"a/b/memory.max": 1000, "a/memory.max": 3000}, 1000),
        ("0::/a", {"b/memory.max": 1000}, float("inf")),
        ("5:cpu:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": 4000}, 4000),
        (
            "4:memory:/job:7\n0::/",
            {
                "memory/memory.limit_in_bytes": V1_UNLIMITED,
                "memory/job:7/memory.limit_in_bytes": 5000,
            },
            5000,
        ),
    ],
)
def test_the_tightest_limit_is_found(tmp_path, memberships, files, expected):
    contents = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    contents["proc/self/cgroup"] = memberships
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert limits.container_memory(tmp_path) == expected


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert limits.container_memory(tmp_path) == float("inf")


def test_work_beyond_the_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "container_memory", lambda: 1e8)
    monkeypatch.setattr(limits, "machine_memory", limits.machine_memory.__wrapped__)
    with pytest.raises(ValueError, match="container has 0.1 GB"):
        make_linked_blobs(200_000)


def test_a_block_beyond_memory_is_refused(monkeypatch):
    path = graph_of(["ab", "bc", "cd"], list("abcde"))
    model = HeuristicLinkPredictor("common_neighbors").fit(path)
    monkeypatch.setattr(limits, "machine_memory", lambda: 50)
    with pytest.raises(ValueError, match="use recommend"):
        model.score_candidates(None)


def test_a_hop_beyond_memory_is_refused(monkeypatch):
    graph = Graph(np.ones((40, 40)), sp.eye_array(40))
    monkeypatch.setattr(limits, "machine_memory", lambda: 1000)
    with pytest.raises(ValueError, match="Lower n_hops"):
        NeighborFeatures().fit_transform(graph)


@pytest.mark.filterwarnings("error")
def test_a_matrix_market_file_beyond_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 8e9)
    banner = "%%MatrixMarket matrix coordinate real general\n"
    (tmp_path / "g.mtx").write_text(banner + "400000000 400000000 1\n1 2 1\n")
    with pytest.raises(ValueError, match=r"g\.mtx: .*GB of memory"):
        read_graph(tmp_path / "g.mtx")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [1e5, 1e30])
def test_weights_that_blow_up_are_caught(any_model, graph, rate, monkeypatch):
    monkeypatch.setattr("sklearn_linked._training.estimator._MAX_RATE", np.inf)
    with pytest.raises(ValueError, match="diverged.*Lower the learning_rate"):
        any_model.set_params(learning_rate=rate).fit(graph)

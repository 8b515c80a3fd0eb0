"""The stack's features of a pair, against networkx, NumPy and SciPy."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from links.cases import random_adjacency
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path

from sklearn_linked import Graph
from sklearn_linked._stack.features import (
    MAX_LINKS_PER_STEP,
    PairFeatures,
    attribute_weights,
)
from sklearn_linked._stack.kernels import SEARCH_BUDGET

N = 50
FIRST, SECOND = np.array(np.triu_indices(N, 1), dtype=np.int32)


def describe(adjacency, attributes=None, first=FIRST, second=SECOND, directed=False):
    graph_data = Graph(adjacency, attributes, directed=directed)._data
    weights = attribute_weights(graph_data.features)
    features = PairFeatures(None, graph_data, graph_data.relation(), weights, n_walks=8)
    return features.columns(np.int32(first), np.int32(second))


def test_clustering_matches_networkx():
    adjacency = random_adjacency(N, 0.15)
    expected = nx.clustering(nx.from_scipy_sparse_array(adjacency))
    found = describe(adjacency, directed=True)["clustering_1"]
    assert_allclose(found, [expected[node] for node in SECOND], rtol=1e-6)


def test_shared_neighbors_match_numpy():
    A = random_adjacency(N, 0.25).toarray()
    shared, degrees, found = A[FIRST] * A[SECOND], A.sum(axis=0), describe(A)
    count = shared.sum(axis=1)
    linked = np.sum(shared @ A * shared, axis=1) / np.maximum(count * (count - 1), 1)
    expected = {
        "common_neighbors": np.log1p(count),
        "adamic_adar": np.log1p(shared @ (1 / np.log(degrees))),
        "resource_allocation": np.log(shared @ (1 / degrees) + 0.01),
        "cohesion": linked,
    }
    for name, values in expected.items():
        assert_allclose(found[name], values, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("density", [0.03, 0.08, 0.3])
def test_walks_match_numpy(density):
    A = random_adjacency(N, density).toarray()
    degrees, found = np.maximum(A.sum(axis=0), 1), describe(A)
    flows = np.diag(1 / degrees)
    for length in range(2, 10):
        flows = (flows * (flows >= 1 / MAX_LINKS_PER_STEP)) @ A / degrees
        dropped = 1 - flows @ A.sum(axis=0)
        chances = A.sum() * flows @ A / degrees + dropped[:, None]
        expected = (chances + chances.T)[FIRST, SECOND] / 2 + 0.01
        assert_allclose(np.exp(found[f"walks_{length}"]), expected, 1e-5, 1e-5)


@pytest.mark.parametrize("density", [0.04, 0.2])
def test_distances_match_scipy(density):
    adjacency = random_adjacency(N, density)
    expected = np.maximum(shortest_path(adjacency)[FIRST, SECOND], 2) ** -0.5
    assert_allclose(describe(adjacency)["closeness"], expected, rtol=1e-6)


def test_a_search_cut_short_gives_a_lower_bound():
    n = 3 * SEARCH_BUDGET
    closeness = describe(sp.eye_array(n, k=1), None, [0], [n - 1])["closeness"]
    assert SEARCH_BUDGET / 2 <= closeness[0] ** -2 <= SEARCH_BUDGET


def test_cosines_match_numpy():
    A = random_adjacency(N, 0.05).toarray()
    X = np.random.default_rng(0).integers(-1, 3, (N, 6))
    rows = X * attribute_weights(sp.csr_array(X))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    own, found = rows @ rows.T, describe(A, X, directed=True)
    expected = {
        "cosine_0": own,
        "mean_cosine_0": own @ A / np.maximum(A.sum(axis=0), 1),
        "best_cosine_0": (own[:, :, None] * A).max(axis=1),
    }
    for name, table in expected.items():
        assert_allclose(found[name] ** 3, table[FIRST, SECOND], atol=1e-5, err_msg=name)


def test_hubs_are_estimated_from_a_sample():
    n = 20_000
    ends = np.repeat([0, 1], n), np.tile(np.arange(n), 2)
    columns = describe(
        sp.coo_array((np.ones(2 * n), ends), (n, n)), None, [0, 5], [1, 6]
    )
    assert_allclose(np.expm1(columns["common_neighbors"]), [n, 2], rtol=0.01)
    assert np.isfinite(list(columns.values())).all()


def test_features_ignore_order_batch_and_the_scale_of_an_attribute():
    A, X = random_adjacency(N, 0.06), np.random.default_rng(0).integers(0, 3, (N, 4))
    table = np.array(list(describe(A, X).values()))
    turned = describe(A, X, SECOND[::7], FIRST[::7])
    assert_array_equal(list(turned.values()), table[:, ::7])
    rescaled = describe(A, X * [1, 1e30, 1e-30, 4])
    assert_allclose(list(rescaled.values()), table, atol=1e-6)

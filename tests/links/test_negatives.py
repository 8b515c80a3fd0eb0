import numpy as np
import pytest
import scipy.sparse as sp
from links.cases import random_adjacency, random_biadjacency
from scipy.stats import chisquare

from sklearn_linked import Graph
from sklearn_linked._scoring.negatives import sample_negatives


def sample(graph, count, seed=0, shares=None):
    graph_data, rng = graph._data, np.random.RandomState(seed)
    relation = graph_data.relation()
    both = None if shares is None else (shares, shares)
    return sample_negatives(relation, graph.adjacency, count, rng, both)[:2]


@pytest.mark.parametrize("density", [0.05, 0.8])
@pytest.mark.parametrize("two_sets", [False, True])
def test_draws_are_distinct_non_links_and_uniform(density, two_sets):
    graph = Graph(random_adjacency(20, density))
    is_free = np.triu(graph.adjacency.toarray() == 0, 1)
    if two_sets:
        graph = Graph.from_biadjacency(random_biadjacency(density=density))
        is_free = (graph.adjacency.toarray() == 0) & (
            graph.sides[:, None] < graph.sides
        )
    counts = np.zeros(is_free.shape)
    for seed in range(300):
        first, second = sample(graph, 15, seed)
        assert len(set(zip(first, second, strict=True))) == 15
        counts[first, second] += 1
    assert not counts[~is_free].any()
    assert chisquare(counts[is_free]).pvalue > 0.001


@pytest.mark.parametrize("n_nodes", [30, 3000])
def test_shares_set_how_often_a_node_is_drawn(n_nodes):
    shares = np.arange(n_nodes) % 3.0
    ends = sample(Graph(sp.csr_array((n_nodes, n_nodes))), 3000, shares=shares)
    found = np.bincount(np.ravel(ends) % 3) / 6000
    assert found == pytest.approx([0, 1 / 3, 2 / 3], abs=0.03)


def test_a_dense_graph_gives_what_it_has():
    adjacency = 1 - np.eye(6)
    adjacency[1, 4] = adjacency[4, 1] = 0
    assert np.ravel(sample(Graph(adjacency), 5)).tolist() == [1, 4]


def test_a_huge_graph_is_sampled_sparsely():
    first, second = sample(Graph(sp.eye_array(500_000, k=1)), 1000)
    assert len(first) == 1000
    assert (second - first > 1).all()


@pytest.mark.parametrize("density", [0.05, 0.8])
def test_the_reverse_of_a_directed_link_is_a_fair_negative(density):
    adjacency = np.random.default_rng(0).random((15, 15)) < density
    graph = Graph(adjacency, directed=True)
    counts = np.zeros((15, 15))
    for seed in range(300):
        counts[sample(graph, 15, seed)] += 1
    is_free = ~adjacency & ~np.eye(15, dtype=bool)
    assert not counts[~is_free].any()
    assert chisquare(counts[is_free]).pvalue > 0.001

"""Where the linear autoencoder is a term, and what it keeps."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from sklearn_linked import DropoutMFAE, Graph, forget
from sklearn_linked.inspection import explain_link

LINEAR = "linear network"


def fitted(graph):
    return DropoutMFAE(4, max_iter=3, random_state=0).fit(graph)


def ring(n_nodes, degree):
    return Graph(nx.to_scipy_sparse_array(nx.watts_strogatz_graph(n_nodes, degree, 0)))


def linear_term(model, pairs):
    return np.array([explain_link(model, pair).terms[LINEAR] for pair in pairs])


@pytest.mark.parametrize(("degree", "is_solved"), [(4, False), (10, True)])
def test_it_replaces_two_terms_given_enough_links(degree, is_solved):
    terms = fitted(ring(300, degree)).term_weights_
    assert (LINEAR in terms) == is_solved
    for name in "low pass", "peers":
        assert (name in terms) != is_solved


def test_a_directed_graph_follows_it_twice_in_place_of_the_long_walk():
    links = nx.to_scipy_sparse_array(nx.gnm_random_graph(300, 3000, 0, directed=True))
    terms = fitted(Graph(links, directed=True)).term_weights_
    assert f"{LINEAR}, twice" in terms
    assert "long walk" not in terms


@pytest.mark.parametrize("n_nodes", [600, 1500])
def test_it_finds_held_out_links_in_one_solve_and_in_blocks(n_nodes):
    train, test = train_test_split(ring(n_nodes, 12).edges, random_state=0)
    linked = test.pairs[:40]
    beyond = (linked + np.array([0, 20])) % n_nodes
    values = linear_term(fitted(train), np.vstack([linked, beyond]))
    assert roc_auc_score(np.arange(80) < 40, values) > 0.95


def test_it_keeps_nothing_of_a_forgotten_node():
    network = nx.watts_strogatz_graph(300, 10, 0)
    # Only the forgotten node joins the two ends of the ring.
    network.add_edges_from((300, node) for node in (0, 1, 2, 150, 151, 152))
    model = fitted(Graph(nx.to_scipy_sparse_array(network)))
    across = [(0, 150), (1, 152)]
    assert (np.abs(linear_term(model, across)) > 0.01).all()
    assert_allclose(linear_term(forget(model, [300]), across), 0, atol=1e-3)


@pytest.mark.parametrize(("n_links", "is_solved"), [(25, False), (110, True)])
def test_between_two_sets_it_replaces_the_paths_only_for_long_rows(n_links, is_solved):
    links = np.random.default_rng(0).random((400, 250)) < n_links / 250
    terms = fitted(Graph.from_biadjacency(links)).term_weights_
    assert (LINEAR in terms) == is_solved
    assert ("nearest peers" in terms) != is_solved

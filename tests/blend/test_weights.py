"""What the terms' weights learn."""

import numpy as np
import pytest
from blend.cases import cliques, tagged_shop
from links.cases import random_adjacency
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import train_test_split

from sklearn_linked import DropoutMFAE, Graph, forget
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import explain_link
from sklearn_linked.metrics import ranking_report, recall_at_k

MODEL = DropoutMFAE(8, max_iter=6, random_state=0)


def split(graph):
    return train_test_split(graph.edges, train_size=0.8, random_state=0)


def test_paths_hold_the_local_structure_that_a_small_network_cannot():
    train, test = split(cliques())
    alone = clone(MODEL).set_params(use_paths=False).fit(train)
    assert list(alone.term_weights_) == ["network", "degree", "no links"]
    assert recall_at_k(alone, test, k=3) < 0.6
    assert recall_at_k(clone(MODEL).fit(train), test, k=3) > 0.9


def test_every_metric_is_at_chance_on_a_random_graph():
    train, test = split(Graph(random_adjacency(400, 0.04)))
    report = ranking_report(clone(MODEL).fit(train), test, k=40)
    assert report.loc["recall_at_k", "all"] == pytest.approx(40 / 386, abs=0.03)
    assert_allclose(report["all"][:5], report["popularity"][:5], rtol=0.4)


def test_the_terms_add_up_to_the_score_of_known_and_new_nodes():
    graph = make_linked_blobs(200, 30, random_state=0)[0]
    model = clone(MODEL).fit(graph[:190])
    for pair in (3, 17), (195, 4):
        why = explain_link(model, pair, graph=graph)
        assert why.terms.keys() == model.term_weights_.keys()
        assert sum(why.terms.values()) == pytest.approx(why.score, abs=1e-4)
        block = model.score_candidates(list(pair), graph=graph)
        assert why.score == pytest.approx(
            (block[0, pair[1]] + block[1, pair[0]]) / 2, abs=1e-4
        )


def test_the_result_does_not_depend_on_the_threads():
    found = [
        clone(MODEL).set_params(n_jobs=n).fit(cliques()).recommend() for n in (1, 2)
    ]
    assert_array_equal(*found)


def test_attributes_bring_in_items_without_links():
    bought, tags = tagged_shop(informative=True)
    is_new = np.arange(400) >= 360
    model = clone(MODEL).fit(Graph.from_biadjacency(bought & ~is_new, None, tags))
    items = model.recommend(k=10)[0]
    users = np.nonzero(is_new[items])[0]
    assert is_new[items].mean() > 0.05
    assert (items[is_new[items]] % 10 == users % 10).mean() > 0.9


def test_attributes_of_noise_cost_nothing():
    bought, tags = tagged_shop(informative=False)
    recalls = []
    for attributes in None, tags:
        train, test = split(Graph.from_biadjacency(bought, None, attributes))
        recalls.append(recall_at_k(clone(MODEL).fit(train), test, k=30))
    assert recalls[1] > recalls[0] - 0.01


def test_one_huge_weight_does_not_decide_the_fit():
    graph, y = make_linked_blobs(random_state=0)
    adjacency = graph.adjacency.copy()
    adjacency.data = np.where(np.arange(adjacency.nnz) == 0, 1e6, 1)
    features = DropoutMFAE(32, random_state=0).fit_transform(Graph(adjacency))
    clusters = KMeans(4, n_init=3, random_state=0).fit_predict(features)
    assert normalized_mutual_info_score(y, clusters) > 0.85


def test_the_linear_term_carries_a_network_of_one_unit_and_survives_forgetting():
    tastes = np.arange(400)[:, None] % 8 == np.arange(64) % 8
    links = np.random.default_rng(0).random(tastes.shape) < np.where(tastes, 0.7, 0.02)
    edges = Graph.from_biadjacency(links, column_names=np.arange(1000, 1064)).edges
    train, test = train_test_split(edges, train_size=0.85, random_state=0)
    model = DropoutMFAE(1, use_paths=False, max_iter=2, random_state=0).fit(train)
    assert recall_at_k(model, test, k=5) > 0.7
    forget(model, nodes=[1000, 1001, 1002, 5])
    listed = model.recommend(np.arange(8, 400), 1)[0].ravel()
    assert np.mean(listed % 8 == np.arange(8, 400) % 8) > 0.85


def test_without_paths_the_linear_term_serves_sparse_graphs_and_their_updates():
    rng = np.random.default_rng(0)
    tastes = np.arange(1500)[:, None] % 150 == np.arange(1500) % 150
    links = tastes & (rng.random(tastes.shape) < 0.7)
    edges = Graph.from_biadjacency(links).edges
    train, test = train_test_split(edges, train_size=0.85, random_state=0)
    early = train[train.pairs[:, 1] % 150 < 140]
    late = train[train.pairs[:, 1] % 150 >= 140]
    model = DropoutMFAE(1, use_paths=False, max_iter=2, random_state=0).fit(early)
    model.partial_fit(late)
    assert recall_at_k(model, test[test.pairs[:, 1] % 150 >= 140], k=5) > 0.8

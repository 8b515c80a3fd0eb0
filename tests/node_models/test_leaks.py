"""Neighbors' targets must help, without a node's own ever coming back to it."""

import numpy as np
import pytest
from database_helpers import Spy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from sklearn_linked import Graph, LinkedClassifier, LinkedRegressor
from sklearn_linked.datasets import make_linked_blobs


@pytest.mark.parametrize("kind", [LinkedClassifier, LinkedRegressor])
@pytest.mark.parametrize("directed", [False, True])
def test_a_nodes_own_target_is_in_none_of_its_features(kind, directed):
    blobs, y = make_linked_blobs(80, 6, n_classes=3, random_state=0)
    graph = Graph(blobs.adjacency, blobs.attributes, directed=directed)
    model = kind(Spy(), random_state=0).fit(graph[:60], y[:60])
    before = model.estimator_.table_
    assert_allclose(model.predict(graph[:60]), before, atol=1e-5)
    for node in (0, 31):
        changed = y[:60].copy()
        changed[node] = (changed[node] + 1) % 3
        after = clone(model).fit(graph[:60], changed).estimator_.table_
        assert_array_equal(after[node], before[node])
        assert (after != before).any(axis=1).sum() > 10


def test_an_unlabeled_node_sees_the_mean_targets_one_and_two_hops_away():
    rng = np.random.default_rng(0)
    graph = Graph(np.triu(rng.random((30, 30)) < 0.3) * rng.random((30, 30)))
    y = rng.normal(size=20)
    table = LinkedRegressor(Spy(), random_state=0).fit(graph[:20], y).predict(graph)
    walk = graph.adjacency.toarray()
    walk /= walk.sum(axis=1, keepdims=True)
    for reach in walk[20:, :20], (walk @ walk)[20:, :20]:
        means = reach @ (y - y.mean()) / y.std() / reach.sum(axis=1)
        assert np.abs(table[20:] - means[:, None]).max(axis=0).min() < 1e-5


def test_shuffled_labels_score_at_chance_even_around_hubs():
    rng = np.random.default_rng(0)
    # Two hops from a leaf lead straight back to it.
    graph = Graph.from_edgelist([(leaf, 600 + leaf // 4) for leaf in range(600)])
    y, order = rng.integers(2, size=600), rng.permutation(600)
    train, test = order[:300], order[300:]
    model = LinkedClassifier(random_state=0).fit(graph[train], y[train])
    probabilities = model.predict_proba(graph[test])[:, 1]
    assert abs(roc_auc_score(y[test], probabilities) - 0.5) < 0.1
    assert abs(probabilities - 0.5).mean() < 0.1
    assert model.learner_losses_["blend"] > 0.95 * np.log(2)


def test_shuffled_numbers_are_not_predicted():
    graph, _ = make_linked_blobs(400, 10, random_state=0)
    y = np.random.default_rng(0).normal(size=400)
    model = LinkedRegressor(random_state=0).fit(graph[:250], y[:250])
    assert abs(model.score(graph[250:], y[250:])) < 0.1
    assert model.learner_losses_["blend"] > 0.93


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_other_folds_evidence_does_not_reveal_a_rows_target(seed):
    graph, _ = make_linked_blobs(3000, 30, mean_degree=4, random_state=seed)
    y = np.random.default_rng(seed).normal(size=3000)
    model = LinkedRegressor(random_state=seed).fit(graph[:2000], y[:2000])
    assert model.learner_losses_["blend"] > 0.98
    assert model.score(graph[2000:], y[2000:]) > -0.02


def test_a_label_of_weight_zero_is_not_used():
    graph, y = make_linked_blobs(80, 6, random_state=0)
    model = LinkedClassifier(random_state=0)
    expected = model.fit(graph[:40], y[:40]).predict_proba(graph)
    model.fit(graph, y, sample_weight=np.arange(80) < 40)
    assert_array_equal(model.predict_proba(graph), expected)


def test_only_a_transductive_fit_reads_nodes_out_of_view():
    graph, y = make_linked_blobs(100, 10, random_state=0)
    model = LinkedClassifier(random_state=0)
    alone = model.fit(graph.subgraph(slice(60)), y[:60]).predict_proba(graph)
    assert not np.allclose(model.fit(graph[:60], y[:60]).predict_proba(graph), alone)
    model.set_params(transductive=False).fit(graph[:60], y[:60])
    assert_array_equal(model.predict_proba(graph), alone)


@pytest.mark.parametrize("n_nodes, n_features", [(30, 0), (200, 0), (200, 6)])
def test_nodes_that_merely_share_a_position_share_no_label(n_nodes, n_features):
    def blobs(seed, names=None):
        graph, y = make_linked_blobs(n_nodes, 6, n_classes=2, random_state=seed)
        attributes = graph.attributes if n_features else None
        return Graph(graph.adjacency, attributes, names=names), y

    def table(labels, asked):
        model = LinkedClassifier(Spy(), random_state=0).fit(blobs(0)[0], labels)
        return model.predict(asked)

    y = blobs(0)[1]
    with pytest.warns(UserWarning, match="no known target is used"):
        first, second = [table(labels, blobs(1)[0]) for labels in (y, 1 - y)]
    assert_array_equal(first, second)
    assert not np.array_equal(table(y, blobs(0)[0]), table(1 - y, blobs(0)[0]))

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score, silhouette_score

from sklearn_linked import Graph, LinkedClustering
from sklearn_linked.datasets import make_linked_blobs


@pytest.mark.parametrize("n_classes, n_features", [(2, 60), (5, 0), (11, 100)])
def test_the_number_of_clusters_is_found(n_classes, n_features):
    graph, y = make_linked_blobs(
        250, n_features, n_classes=n_classes, homophily=0.9, random_state=0
    )
    model = LinkedClustering(max_clusters=16, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(graph)) > 0.9
    assert model.n_clusters_ == n_classes == max(model.scores_, key=model.scores_.get)
    assert (min(model.scores_), max(model.scores_)) == (2, 16)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert_array_equal(model.predict(graph), model.labels_)


def test_a_given_number_is_kept_and_scored_and_new_nodes_are_assigned():
    graph, y = make_linked_blobs(150, 40, n_classes=3, random_state=0)
    model = LinkedClustering(3, random_state=0).fit(graph[:120])
    assert adjusted_rand_score(y[120:], model.predict(graph[120:])) > 0.8
    features = model.rbm_.transform(graph.subgraph(slice(120)))
    expected = silhouette_score(features, model.labels_) - 0.06 * np.log2(3)
    assert model.scores_ == {3: pytest.approx(expected, abs=1e-4)}


def test_fitting_sees_only_the_view():
    graph, _ = make_linked_blobs(80, 20, random_state=0)
    model = LinkedClustering(4, random_state=0)
    expected = model.fit_predict(graph.subgraph(slice(60)))
    assert_array_equal(model.fit_predict(graph[:60]), expected)
    assert model.fit_predict(graph.edges[:100]).shape == (80,)


def test_nodes_that_are_all_alike_form_one_cluster():
    graph = Graph(np.ones((8, 8)), np.ones((8, 2)))
    with pytest.warns(UserWarning, match="follow the attributes"):
        assert LinkedClustering(random_state=0).fit(graph).n_clusters_ == 1
    with pytest.warns(UserWarning, match="only 1 cluster"):
        LinkedClustering(3, random_state=0).fit(np.ones((8, 2)))
    with pytest.raises(ValueError, match="more than there are nodes"):
        LinkedClustering(9).fit(np.eye(8))


def test_items_join_the_cluster_of_their_users():
    rng = np.random.default_rng(0)
    users, items = rng.integers(3, size=150), rng.integers(3, size=60)
    buys = rng.random((150, 60)) < np.where(users[:, None] == items, 0.4, 0.02)
    graph = Graph.from_biadjacency(buys)
    model = LinkedClustering(max_clusters=8, random_state=0).fit(graph)
    assert adjusted_rand_score(np.append(users, items), model.labels_) > 0.95
    assert_array_equal(model.predict(graph[140:160]), model.labels_[140:160])


def test_one_column_without_links_is_clustered_by_distance():
    y = np.arange(90) % 3
    X = np.random.default_rng(0).normal(10 * y, 1)[:, None]
    labels = LinkedClustering(max_clusters=8, random_state=0).fit_predict(X)
    assert adjusted_rand_score(y, labels) == 1

"""Plain matrices have no names, which must never mix one node up with another."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.model_selection import KFold, cross_val_score

from sklearn_linked import DropoutMFAE, Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import clustering_accuracy


@pytest.mark.filterwarnings("error")
def test_an_even_split_by_rows_is_scored_as_new_nodes():
    A = make_linked_blobs(200, 0, mean_degree=20, random_state=0)[0].adjacency
    model = DropoutMFAE(8, random_state=0)
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(model, A, cv=folds).min() > 0.62


@pytest.mark.filterwarnings("ignore:The model was fitted on")
def test_a_few_repeated_training_links_do_not_change_the_measure():
    R = make_linked_blobs(400, 0, mean_degree=30, random_state=0)[0].adjacency
    R, draws = R[:250, 250:].toarray(), np.random.default_rng(0).random((250, 150))
    model = DropoutMFAE(8, random_state=0).fit(R * (draws < 0.8))
    expected = model.score(R * (draws >= 0.8))
    for start in 0.79, 0.785, 0.78, 0.77:
        assert model.score(R * (draws >= start)) == pytest.approx(expected, abs=0.02)


def test_batches_of_other_users_draw_a_warning(graph):
    R = (graph.attributes > 0).astype(float)
    model = DropoutMFAE(4, max_iter=1).partial_fit(R[:60])
    with pytest.warns(UserWarning, match="named by position.*row_names"):
        model.partial_fit(R[60:])


@pytest.mark.filterwarnings("error")
def test_a_grown_matrix_brings_new_nodes(graph):
    A, R = graph.adjacency, graph.attributes
    model = DropoutMFAE(4, max_iter=1)
    assert model.fit(A[:100, :100]).partial_fit(A, replace=True).components_.shape == (
        4,
        120,
    )
    model.fit(R[:100]).partial_fit(R, replace=True)
    assert model.partial_fit(R, replace=True).components_.shape == (
        4,
        150,
    )


def test_a_matrix_in_the_order_of_other_names_is_refused(model, graph):
    shuffled = graph.subgraph(np.random.default_rng(0).permutation(len(graph)))
    A, model = shuffled.adjacency, model.fit(shuffled)
    with pytest.raises(ValueError, match="Pass a Graph with names"):
        model.recommend(graph=A)
    is_rbm = isinstance(model, PairedRBM)
    arguments = {"X": shuffled.attributes, "adjacency": A} if is_rbm else {"X": A}
    with pytest.raises(ValueError, match="Pass a Graph with names"):
        model.partial_fit(**arguments)


def test_plain_rows_update_a_graphs_scores_and_keep_its_hops(graph):
    model, pairs = PairedRBM(8, random_state=0).fit(graph[:60]), [(0, 1), (2, 3)]
    before, n_hops = model.score_pairs(pairs), model.n_hops_
    model.partial_fit(graph.attributes)
    assert model.n_hops_ == n_hops > 0
    assert not np.array_equal(model.score_pairs(pairs), before)
    fresh = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.score_pairs(pairs), fresh.score_pairs(pairs))


def test_a_stream_of_small_batches_fills_every_feature():
    graph, y = make_linked_blobs(200, 30, attribute_signal=0.7, random_state=0)
    model, X = PairedRBM(12, random_state=0), graph.attributes
    for start in range(0, 200, 5):
        model.partial_fit(X[start : start + 5])
    features = model.transform(X)
    assert features.std(axis=0).min() > 0
    clusters = KMeans(4, n_init=5, random_state=0).fit_predict(features)
    assert clustering_accuracy(y, clusters) > 0.9


def test_partial_fit_cannot_add_attributes(model, graph):
    with pytest.raises(ValueError, match="cannot add them"):
        model.fit(Graph(graph.adjacency)).partial_fit(graph)


def test_strangers_without_attributes_draw_a_warning(model, graph):
    renamed = Graph(graph.adjacency, names=[f"n{name}" for name in graph.names])
    with pytest.warns(UserWarning, match="Check the names"):
        model.fit(Graph(graph.adjacency)).transform(renamed)

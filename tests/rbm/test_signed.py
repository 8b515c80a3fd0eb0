"""Negative links: `PairedRBM` uses them, and the other estimators say they cannot."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
    StackedLinkPredictor,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import clustering_accuracy, sign_auc


def camps(n_features):
    """Return random links whose signs alone show two camps, and weak attributes."""
    graph, y = make_linked_blobs(
        300,
        n_features,
        n_classes=2,
        homophily=0.5,
        attribute_signal=0.15,
        random_state=0,
    )
    signs = np.where(y[:, None] == y, 1, -1)
    return Graph(graph.adjacency.multiply(signs), graph.attributes), y


@pytest.mark.parametrize("n_features", [0, 100])
def test_negative_links_push_their_ends_apart(n_features):
    graph, y = camps(n_features)
    unsigned = Graph(abs(graph.adjacency), graph.attributes)
    features, blind = (
        PairedRBM(16, random_state=0).fit_transform(X) for X in (graph, unsigned)
    )
    first, second = features[graph.edges.pairs.T]
    cosines, is_positive = (first * second).sum(axis=1), graph.edges.weights > 0
    assert cosines[~is_positive].mean() < -0.3 < 0.3 < cosines[is_positive].mean()
    seen, unseen = (
        clustering_accuracy(y, KMeans(2, random_state=0).fit_predict(Z))
        for Z in (features, blind)
    )
    assert seen > max(0.95, unseen + 0.1)


@pytest.mark.parametrize("n_features", [0, 100])
def test_held_out_signs_are_predicted(n_features):
    pipe = make_pipeline(EdgePairer(), PairedRBM(16, random_state=0))
    edges = camps(n_features)[0].edges
    assert cross_val_score(pipe, edges, cv=3, scoring=sign_auc).mean() > 0.8


def test_random_signs_are_not_predicted():
    graph, _ = camps(100)
    signs = np.triu(np.random.default_rng(0).choice([-1, 1], (300, 300)))
    edges = Graph(graph.adjacency.multiply(signs), graph.attributes).edges
    scores = cross_val_score(
        PairedRBM(16, random_state=0), edges, cv=3, scoring=sign_auc
    )
    assert scores.mean() == pytest.approx(0.5, abs=0.05)


def test_sign_scores_are_symmetric_and_reach_new_nodes():
    graph, y = camps(0)
    model = PairedRBM(16, random_state=0).fit(graph[:270])
    pairs = np.column_stack([np.arange(270, 300).repeat(9), np.arange(270)])
    scores = model.score_signs(pairs, graph=graph)
    assert_array_equal(model.score_signs(pairs[:, ::-1], graph=graph), scores)
    assert np.mean((scores > 0) == np.equal(*y[pairs.T])) > 0.75


def test_a_node_that_everyone_distrusts_is_expected_to_be_distrusted():
    A = make_linked_blobs(200, 0, homophily=0.25, random_state=0)[0].adjacency.toarray()
    A[:10] = A[:, :10] = 0
    A[:5, 100:120], A[5:10, 100:120] = -1, 1
    model = PairedRBM(16, random_state=0).fit(Graph(A))
    scores = model.score_signs([(i, j) for i in range(10) for j in range(20, 60)])
    assert scores[:200].mean() < 0 < scores[200:].mean()


@pytest.mark.parametrize(
    "model", [DropoutMFAE, HeuristicLinkPredictor, StackedLinkPredictor]
)
def test_other_predictors_refuse_negative_links_and_name_the_way_out(model):
    with pytest.raises(ValueError, match="Negative values.*PairedRBM"):
        model().fit(camps(0)[0])


@pytest.mark.parametrize("method", ["transform", "partial_fit", "recommend"])
def test_mfae_refuses_negative_links_that_come_later(method):
    graph, _ = camps(0)
    model = DropoutMFAE(4, max_iter=1).fit(Graph(abs(graph.adjacency) / 2))
    arguments = {"graph" if method == "recommend" else "X": graph}
    with pytest.raises(ValueError, match="Negative values.*PairedRBM"):
        getattr(model, method)(**arguments)

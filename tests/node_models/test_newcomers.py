"""Questions about a few nodes get the whole graph's answers, without a pass over it."""

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

import sklearn_linked as sl
from sklearn_linked.datasets import make_linked_blobs

N = 5000
NEW = np.arange(N, N + 4)


class Features(BaseEstimator):
    """Answers with the table that it is asked on."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X


def forbid_whole_graphs(monkeypatch):
    monkeypatch.setattr(sl.PairedRBM, "transform", None)


def test_known_and_new_nodes_get_the_answers_of_the_whole_graph(monkeypatch):
    graph, y = make_linked_blobs(N + 4, 200, attribute_signal=0.2, random_state=0)
    old = graph.subgraph(slice(N))
    model = sl.LinkedClassifier(random_state=0).fit(old[:40], y[:40])
    known, new = model.predict_proba(old), model.predict_proba(graph[NEW])

    model.predict_proba(old[[7]])
    sl.predict(model, [7], method="predict_proba")
    forbid_whole_graphs(monkeypatch)
    assert_allclose(model.predict_proba(old[[99, 3]]), known[[99, 3]], atol=1e-6)
    found = sl.predict(model, [N + 1, 3], graph[NEW], method="predict_proba")
    assert_allclose(found, [new[1], known[3]], atol=0.01)


def test_newcomers_get_the_features_of_each_direction_and_type(monkeypatch):
    blobs, y = make_linked_blobs(N + 4, 4, random_state=0)
    calls = sp.lil_array(sp.tril(blobs.adjacency, -1) * 2.0)
    calls[N, N + 1] = 3
    mails = sp.random_array(calls.shape, density=3 / N, rng=0)
    graph = sl.Graph({"calls": calls, "mails": mails}, blobs.attributes, directed=True)
    model = sl.LinkedRegressor(Features(), random_state=0)
    expected = model.fit(graph.subgraph(slice(N))[:2500], y[:2500]).predict(graph[NEW])

    sl.predict(model, [7])
    forbid_whole_graphs(monkeypatch)
    errors = np.abs(sl.predict(model, NEW, graph[NEW]) - expected).max(axis=0)
    # Only the embedding and label propagation reach past three hops.
    n_far = model.rbm_.n_components + 1
    assert np.count_nonzero(errors > 1e-4) <= n_far < len(errors) - 50
    assert errors.max() < 0.1

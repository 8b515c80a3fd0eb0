import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    Graph,
    LinkedClassifier,
    LinkedRegressor,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import explain_prediction, feature_importances


def test_a_nodes_own_column_and_its_neighbors_are_told_apart():
    links = make_linked_blobs(120, 0, mean_degree=4, random_state=0)[0].adjacency
    age, spend, noise = np.random.default_rng(0).normal(size=(3, 120))
    table = pd.DataFrame({"noise": noise, "age": age, "spend": spend})
    graph = Graph(links, table, names=[f"n{row}" for row in range(120)])
    y = 2 * age + 2 * links @ spend / np.maximum(links.sum(axis=1), 1)
    model = make_pipeline(AttributeTransformer(), LinkedRegressor(random_state=0))
    model.fit(graph[:80], y[:80])

    shares = explain_prediction(model, graph[80:])
    assert shares.index[0] == "n80"
    assert shares.columns[:2].tolist() == ["age", "neighbors.spend"]
    assert_allclose(shares["age"], 2 * (age[80:] - age.mean()), atol=0.3)
    totals = shares.sum(axis=1) + shares.attrs["baseline"]
    assert_allclose(totals, model.predict(graph[80:]), atol=1e-4)
    importances = feature_importances(model, graph[80:], y[80:])
    assert importances.index[:2].tolist() == ["nodes.age", "neighbors.spend"]


def test_many_words_count_as_one_feature():
    graph, y = make_linked_blobs(80, 200, n_classes=2, random_state=0)
    model = LinkedClassifier(random_state=0).fit(graph[:60], y[:60])
    shares = explain_prediction(model, graph[60:63])
    assert {"words", "neighbors.words", "graph.targets"} < set(shares.columns)
    totals = shares.sum(axis=1) + shares.attrs["baseline"]
    assert_allclose(totals, model.predict_proba(graph[60:63])[:, 1], atol=1e-5)
    with pytest.raises(TypeError, match="must be a Graph"):
        explain_prediction(model, graph.attributes)

"""A model that starts small learns later what its first batch could not show."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklearn_linked import DropoutMFAE, Graph, LinkedRegressor, partial_fit
from sklearn_linked.datasets import make_linked_blobs


def graph_of(table):
    return Graph.from_edgelist(table, bipartite=True)


def test_daily_updates_learn_that_order_matters():
    rng = np.random.default_rng(0)
    successors, days = rng.permutation(100), [rng.integers(100, size=400)]
    for _ in range(7):
        days.append(successors[days[-1]])
    model = DropoutMFAE(16, random_state=0)
    for day, items in enumerate(days[:-1]):
        model.partial_fit(
            graph_of({"source": range(400), "target": items, "time": [day] * 400})
        )
    best = model.recommend(np.arange(400), k=1)[0][:, 0]
    assert np.mean(best == days[-1]) > 0.8


def test_only_more_than_twice_the_links_give_a_new_fit():
    edges = make_linked_blobs(200, 0, random_state=0)[0].edges
    third = len(edges) // 3
    model = DropoutMFAE(8, random_state=0).fit(edges[:third])
    weights = model.term_weights_
    assert model.partial_fit(edges[third : 2 * third]).term_weights_ == weights
    model.partial_fit(edges[2 * third :])
    assert_array_equal(
        model.components_, DropoutMFAE(8, random_state=0).fit(edges).components_
    )


def test_later_steps_are_told_of_the_new_features():
    graph = make_linked_blobs(200, 0, random_state=0)[0]
    pipe = make_pipeline(DropoutMFAE(8), KMeans(2)).fit(graph[:100])
    with pytest.warns(UserWarning, match="DropoutMFAE has learned other features"):
        partial_fit(pipe, graph[100:])


def test_timed_links_cannot_be_asked_about_without_their_history():
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.choice(50 * 40, 1000, replace=False), 40)
    stars = rng.uniform(1, 3, 50)[users] + rng.uniform(0, 2, 40)[films]
    log = pd.DataFrame({"source": users, "target": films, "weight": stars})
    log["time"] = log.index
    known = graph_of(log[:800]).events
    model = LinkedRegressor(random_state=0).fit(known, known.weights)
    assert model.score(graph_of(log).events[800:], stars[800:]) > 0.6
    for table in log[800:], log.drop(columns="weight"):
        with pytest.raises(ValueError, match="view of the whole log"):
            model.predict(graph_of(table).events)

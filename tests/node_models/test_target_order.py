"""A table's column is not in the order of a graph's links or nodes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from sklearn_linked import Graph, LinkedClassifier, LinkedRegressor

RNG = np.random.default_rng(0)
USER, FILM = np.divmod(RNG.choice(50 * 40, 800, replace=False), 40)
STARS = np.round(RNG.uniform(1, 3, 50)[USER] + RNG.uniform(0, 2, 40)[FILM])
TABLE = pd.DataFrame({"user": USER, "film": FILM, "stars": STARS})
TABLE["verdict"] = np.where(STARS > 3, "good", "bad")
EDGES = Graph.from_edgelist(TABLE, weight="stars", bipartite=True).edges
CASES = (LinkedRegressor, "stars"), (LinkedClassifier, "verdict")


@pytest.mark.parametrize("kind, column", CASES)
def test_a_column_in_the_order_of_the_table_is_refused(kind, column):
    train, _, y, _ = train_test_split(EDGES, TABLE[column], random_state=0)
    with pytest.raises(ValueError, match=f"'{column}' seems not to be in the order"):
        kind().fit(train, y)


def test_a_column_in_the_order_of_the_links_is_learned():
    pairs = pd.DataFrame(EDGES.pairs, columns=["user", "film"])
    y = pairs.merge(TABLE, how="left")["stars"]
    model = LinkedRegressor(Ridge()).fit(EDGES[:600], y[:600])
    assert model.score(EDGES[600:], y[600:]) > 0.6


def test_an_array_is_taken_at_its_word():
    model = LinkedRegressor(Ridge()).fit(EDGES[:600], STARS[:600])
    assert model.score(EDGES[600:], STARS[600:]) < 0.1


def test_a_series_by_name_must_follow_the_nodes():
    graph = Graph.from_edgelist([("c", "a"), ("a", "b"), ("b", "d")])
    y = pd.Series([0.0, 1, 2, 3], index=list("abcd"))
    with pytest.raises(ValueError, match=r"another order.*y.loc\[X.names\]"):
        LinkedRegressor().fit(graph, y)
    assert LinkedRegressor().fit(graph, y.loc[graph.names]).predict(graph).shape == (4,)


def test_shuffled_row_numbers_are_no_names():
    graph, y = Graph(1 - np.eye(4)), pd.Series([0.0, 1, 2, 3], index=[2, 0, 3, 1])
    assert LinkedRegressor().fit(graph, y).predict(graph).shape == (4,)


def test_ids_from_one_are_in_order_beside_positions():
    y = pd.Series([0.0, 1, 2, 3], index=pd.RangeIndex(1, 5, name="id"))
    graph = Graph(1 - np.eye(5))
    assert LinkedRegressor().fit(graph[:4], y).predict(graph).shape == (5,)


def test_a_column_that_only_both_ends_together_explain_is_learned():
    users = pd.DataFrame({"id": range(50), "is_odd": np.arange(50) % 2.0})
    pairs = TABLE[["user", "film"]]
    edges = Graph.from_edgelist(pairs, (users, users[:40]), bipartite=True).edges
    y = pd.Series(edges.pairs.sum(axis=1) % 2 == 0, name="liked")
    train, test, y_train, y_test = train_test_split(edges, y, random_state=0)
    assert (
        LinkedClassifier(random_state=0).fit(train, y_train).score(test, y_test) > 0.9
    )

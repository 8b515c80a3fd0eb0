"""Which neighbors a node has, and its total weights, against linear models of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsClassifier

from sklearn_linked import Graph, LinkedClassifier, LinkedRegressor, forget
from sklearn_linked.datasets import make_linked_blobs

RNG = np.random.default_rng(0)
BOUGHT = RNG.random((600, 100)) < 0.08
BOUGHT[:, 0] |= ~BOUGHT.any(axis=1)
MARGINS = BOUGHT @ RNG.normal(size=100) + RNG.normal(0, 0.5, 600)


def shop(customers):
    user, item = BOUGHT[customers].nonzero()
    items = [f"sku-{i}-" for i in item]
    table = pd.DataFrame({"user": customers[user], "item": items})
    return Graph.from_edgelist(table, (customers, None), bipartite=True)


def test_each_product_gets_an_effect():
    graph = shop(np.arange(600))
    model = LinkedRegressor(random_state=0).fit(graph[:400], MARGINS[:400])
    rival = RidgeCV().fit(BOUGHT[:400], MARGINS[:400])
    expected = rival.score(BOUGHT[400:], MARGINS[400:])
    assert model.score(graph[400:600], MARGINS[400:]) > expected - 0.02


def test_effects_go_by_name_and_can_be_forgotten():
    graph = shop(np.arange(400))
    model = LinkedRegressor(random_state=0).fit(graph[:400], MARGINS[:400])
    later = shop(np.arange(600)[::-1])
    assert model.score(later[:200], MARGINS[:399:-1]) > 0.85
    assert b"sku-7-" in pickle.dumps(model)
    forget(model, ["sku-7-"], side=1)
    assert b"sku-7-" not in pickle.dumps(model)
    assert model.score(later[:200], MARGINS[:399:-1]) > 0.8


def test_a_balance_is_learned_from_the_payments():
    paid = sp.random_array((500, 500), density=0.01, rng=0, format="lil")
    paid.setdiag(0)
    paid = sp.csr_array(paid).power(4) * 100
    balance, graph = paid.sum(axis=0) - paid.sum(axis=1), Graph(paid, directed=True)
    model = LinkedRegressor(random_state=0).fit(graph[:300], balance[:300])
    assert_allclose(model.predict(graph[300:]), balance[300:], atol=0.1 * balance.std())


def test_a_forgotten_product_leaves_no_effect():
    graph = shop(np.arange(400))
    model = LinkedRegressor(random_state=0).fit(graph[:400], MARGINS[:400])
    forget(model, ["sku-7-"], side=1)
    for fold in model._ensemble["models"]["links"]:
        assert np.count_nonzero(fold["coefficients"]) == 99


def test_unknown_products_count_by_their_attributes():
    def priced(seed):
        rng = np.random.default_rng(seed)
        bought, prices = rng.random((600, 100)) < 0.06, rng.normal(size=(100, 1))
        graph = Graph.from_biadjacency(bought, None, prices)
        return graph[:600], bought @ prices[:, 0] + rng.normal(0, 0.5, 600)

    model = LinkedRegressor(random_state=0).fit(*priced(0))
    with pytest.warns(UserWarning, match="shares neither"):
        assert model.score(*priced(1)) > 0.75


def test_large_weights_do_not_rule_a_users_distances():
    graph, y = make_linked_blobs(600, random_state=0)
    amounts = sp.triu(graph.adjacency, format="csr")
    amounts.data = RNG.lognormal(4, 1, amounts.nnz)
    graph = Graph(amounts + amounts.T, graph.attributes)
    model = LinkedClassifier(KNeighborsClassifier(), random_state=0)
    assert model.fit(graph[:400], y[:400]).score(graph[400:], y[400:]) > 0.9


def test_every_common_product_can_be_forgotten():
    bought = np.column_stack([BOUGHT, np.arange(600) < 2])
    graph = Graph.from_biadjacency(bought)
    model = LinkedRegressor(random_state=0).fit(graph[:400], MARGINS[:400])
    forget(model, graph.names[600:700], side=1)
    assert np.isfinite(model.predict(graph[:400])).all()

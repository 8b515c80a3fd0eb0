"""Each item's hubness and similarities stay with it as users come and go."""

import numpy as np
import pytest
import scipy.sparse as sp

import sklearn_linked as sl
from sklearn_linked.inspection import explain_link

PAIRS = [(7, item) for item in range(0, 500, 10)]


def shop(seed):
    links = sp.random_array((300, 500), density=0.015, rng=seed, format="csr")
    return sl.Graph.from_biadjacency(links.sign())


@pytest.fixture
def model():
    return sl.DropoutMFAE(8, max_iter=2, random_state=0).fit(shop(0))


@pytest.fixture(params=["hubness", "similar items"])
def term(request):
    return request.param


def values(model, term):
    return np.array([explain_link(model, pair).terms[term] for pair in PAIRS])


def test_forgetting_a_user_hardly_moves_the_items_hubness(model):
    before = values(model, "hubness")
    after = values(sl.forget(model, [3], side=0), "hubness")
    assert np.corrcoef(before, after)[0, 1] > 0.99


def test_hubness_keeps_nothing_of_forgotten_links(model):
    links = shop(0).edges
    assert model._blends[0]["hubness"][5] != 0
    sl.forget(model, links=links.pairs[links.pairs[:, 0] == 5])
    assert model._blends[0]["hubness"][5] == 0


def test_a_bestseller_keeps_few_similar_items():
    pairs = [(user, item) for user in range(2000) for item in (0, user + 1)]
    model = sl.DropoutMFAE(4, max_iter=2, random_state=0)
    model.fit(sl.Graph.from_edgelist(pairs, bipartite=True))
    indptr = model._blends[0]["scales"]["stored_weights"][2]
    assert np.diff(indptr).max() == 300


def test_similarities_keep_nothing_of_a_forgotten_users_basket():
    pairs = [("ann", "tea"), ("ann", "pills"), ("bob", "tea"), ("cy", "pills")]
    model = sl.DropoutMFAE(4, random_state=0)
    model.fit(sl.Graph.from_edgelist(pairs, bipartite=True))
    assert explain_link(model, ("bob", "pills")).terms["similar items"] > 0
    sl.forget(model, ["ann"])
    assert explain_link(model, ("bob", "pills")).terms["similar items"] == 0


def test_an_update_measures_the_term_anew(model, term):
    before = values(model, term)
    # The update gives the user who is asked about no link.
    others = shop(1).edges
    model.partial_fit(others[others.pairs[:, 0] != 7])
    assert not np.allclose(values(model, term), before)

"""The terms' weights and slopes, with stored values, solvers or limits replaced."""

import numpy as np
import pytest
import scipy.sparse as sp
from blend.cases import cliques, tagged_shop
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import explain_link

MODEL = DropoutMFAE(8, max_iter=6, random_state=0)
USERS, ITEM = np.arange(12), 3
LINKS = sp.random_array((300, 500), density=0.02, rng=0, format="csr").sign()


def model_with(name, weight):
    model = DropoutMFAE(8, max_iter=2, random_state=0)
    model.fit(Graph.from_biadjacency(LINKS))
    model._blends[0]["weights"][name] = weight
    return model


def values(model, name):
    return np.array([explain_link(model, (user, ITEM)).terms[name] for user in USERS])


def test_a_slope_in_hubness_multiplies_the_term_by_the_sources_own():
    plain = model_with("peers", [1.0, 0.0, 0.0, 0.0])
    sloped = model_with("peers", [0.0, 0.0, 0.0, 1.0])
    expected = values(plain, "peers") * plain._blends[0]["hubness"][USERS]
    assert np.count_nonzero(expected) > 6
    assert_allclose(values(sloped, "peers"), expected, atol=1e-6)


def test_blocks_and_pairs_agree_on_the_networks_slope():
    model = model_with("network", [1.0, -2.0, 0.0, 0.0])
    pairs = np.column_stack([USERS, np.full(len(USERS), ITEM)])
    block = model.score_candidates(USERS)
    assert_allclose(block[:, ITEM], model.score_pairs(pairs), atol=1e-4)


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_network_keeps_half_its_weight_for_every_source(sign, monkeypatch):
    def steep(parts, prior, min_first=None):
        # Every weight without a prior, and so every slope, comes out huge.
        return np.where(prior == 0, 50.0 * sign, prior)

    monkeypatch.setattr("sklearn_linked._blend.fitting.fit_softmax", steep)
    model = DropoutMFAE(8, max_iter=2, random_state=0).fit(LINKS)
    constant, slope = model._blends[0]["weights"]["network"][:2]
    assert slope == pytest.approx(sign * constant / 2 / 1.5)


def test_training_stops_early_only_if_the_network_gets_no_weight(monkeypatch):
    graph, model = cliques(30), DropoutMFAE(4, random_state=0)
    assert model.fit(graph).n_iter_ == 36
    # So few links cannot outweigh this prior.
    monkeypatch.setattr("sklearn_linked._blend.fitting._PRIOR", -100.0)
    assert model.fit(graph).n_iter_ == 22
    assert model.set_params(max_iter=36).fit(graph).n_iter_ == 36


@pytest.mark.parametrize("two_sets", [False, True])
def test_vectors_computed_on_demand_give_the_same_weights(two_sets, monkeypatch):
    graph = make_linked_blobs(300, 20, random_state=0)[0]
    if two_sets:
        bought, tags = tagged_shop(informative=True)
        graph = Graph.from_biadjacency(bought[:100], None, tags)
    expected = clone(MODEL).fit(graph).term_weights_
    monkeypatch.setattr("sklearn_linked._mfae.run._MAX_STORED_ENTRIES", 0)
    assert clone(MODEL).fit(graph).term_weights_ == pytest.approx(expected, abs=0.01)


def test_shortlists_teach_much_the_same_weights_as_full_rankings(monkeypatch):
    graph = cliques()
    expected = clone(MODEL).fit(graph).term_weights_
    monkeypatch.setattr("sklearn_linked._blend.shortlist.MIN_CANDIDATES", 100)
    found = clone(MODEL).fit(graph).term_weights_
    for name in "walk", "nearest peers", "resource allocation":
        assert found[name] == pytest.approx(expected[name], abs=0.3)

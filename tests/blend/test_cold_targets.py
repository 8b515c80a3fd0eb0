"""Items without links: new ones are offered, and the unsold tail is not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from sklearn_linked import DropoutMFAE, Graph, forget

N_USERS, N_ITEMS, N_TASTES = 400, 600, 6
TASTES, KINDS = np.arange(N_USERS) % N_TASTES, np.arange(N_ITEMS) % N_TASTES


def purchases(spread, n_bought):
    """Return what each user bought, and the chances of each one's next purchase."""
    rng = np.random.default_rng(0)
    logits = rng.normal(0, spread, N_ITEMS) + 2.5 * (TASTES[:, None] == KINDS)
    drawn = logits + rng.gumbel(size=logits.shape)
    bought = drawn >= np.sort(drawn)[:, [-n_bought]]
    return bought, softmax(np.where(bought, -np.inf, logits), axis=1)


def descriptions(kind):
    rng = np.random.default_rng(1)
    if kind == "categories":
        return np.eye(N_TASTES)[KINDS]
    if kind == "prices":
        return 10 + 5 * KINDS[:, None] + rng.random((N_ITEMS, 1))
    return rng.normal(size=(N_ITEMS, 3))


def hit_rate(model, chances):
    listed = model.recommend(k=10)[0]
    return np.take_along_axis(chances, listed, axis=1).sum(axis=1).mean()


@pytest.mark.parametrize("kind", ["categories", "prices", "noise"])
def test_unsold_items_of_a_catalog_do_not_crowd_the_lists(kind):
    bought, chances = purchases(spread=1.5, n_bought=5)
    assert np.mean(~bought.any(axis=0)) > 0.25
    bare, described = (
        DropoutMFAE(32, random_state=0).fit(Graph.from_biadjacency(bought, None, given))
        for given in (None, descriptions(kind))
    )
    assert bought.any(axis=0)[described.recommend(k=10)[0]].mean() > 0.99
    assert hit_rate(described, chances) > 0.9 * hit_rate(bare, chances)


@pytest.mark.parametrize("kind", ["categories", "prices"])
def test_items_that_arrive_later_are_new_whatever_the_tail(kind):
    bought, _ = purchases(spread=1.5, n_bought=5)
    values, n_old = descriptions(kind), N_ITEMS - 30
    bought[:, n_old:] = False
    whole = Graph.from_biadjacency(bought, None, values)
    old = Graph.from_biadjacency(bought[:, :n_old], None, values[:n_old])
    model = DropoutMFAE(32, random_state=0).fit(old)
    unlinked = np.flatnonzero(~bought.any(axis=0))
    users = np.arange(N_USERS)
    before = model.recommend(users, 3, graph=whole, candidates=unlinked)[0]
    after = model.partial_fit(whole).recommend(users, 3, candidates=unlinked)[0]
    for listed in before, after:
        assert np.mean(listed >= n_old) > 0.9
        assert np.mean(KINDS[listed] == TASTES[:, None]) > 0.5


def test_where_every_other_item_sells_well_unlinked_ones_are_new():
    bought, _ = purchases(spread=0.1, n_bought=25)
    bought[:, -48:] = False
    graph = Graph.from_biadjacency(bought, None, descriptions("categories"))
    model = DropoutMFAE(32, random_state=0).fit(graph)
    listed = model.recommend(k=10)[0]
    is_new = listed >= N_ITEMS - 48
    assert model.term_weights_["long tail"] > -0.1
    assert is_new.mean() > 0.3
    assert np.mean((KINDS[listed] == TASTES[:, None])[is_new]) > 0.9


def test_forgetting_an_item_leaves_the_others_in_the_tail():
    bought, _ = purchases(spread=1.5, n_bought=5)
    names = pd.Index(np.arange(N_ITEMS)).map("item {}".format)
    values = descriptions("categories")
    graph = Graph.from_biadjacency(bought, None, values, column_names=names)
    model = forget(DropoutMFAE(32, random_state=0).fit(graph), names[:7])
    sold = names[bought.any(axis=0)]
    assert np.isin(model.recommend(k=10)[0], sold).mean() > 0.99

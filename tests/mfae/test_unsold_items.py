"""Among equally popular items, those that nobody chose must not lead the lists."""

import numpy as np
import pytest
import scipy.sparse as sp

from sklearn_linked import DropoutMFAE, Graph

N_USERS, N_ITEMS = 800, 400


def links(n_columns):
    rng = np.random.default_rng(0)
    offsets = (np.arange(N_ITEMS) - np.arange(N_USERS)[:, None]) % 8
    second = rng.integers(1, 8, (N_USERS, 1))
    odds = np.where(offsets == 0, 25, np.where(offsets == second, 15, 1))
    items = np.argsort(rng.exponential(1 / odds))[:, :24]
    entries = np.ones(items.size), (np.arange(N_USERS).repeat(24), items.ravel())
    return sp.csr_array(entries, (N_USERS, n_columns))


@pytest.mark.parametrize("seed", range(2))
def test_items_without_links_stay_out_of_the_lists(seed):
    model = DropoutMFAE(random_state=seed).fit(links(N_ITEMS + 30))
    assert (model.recommend(k=10)[0] >= N_ITEMS).mean() < 0.01


def test_new_items_of_one_buyer_stay_out_of_the_lists():
    model = DropoutMFAE(random_state=0).fit(links(N_ITEMS))
    new = Graph.from_edgelist([(-1, N_ITEMS + i) for i in range(30)], bipartite=True)
    assert (model.recommend(range(N_USERS), 10, graph=new)[0] >= N_ITEMS).mean() < 0.01

"""A burst of events at the end does not decide the weights of the terms."""

import numpy as np
import pandas as pd
import pytest

from sklearn_linked import DropoutMFAE, Graph


@pytest.mark.parametrize("n_sold", [300, 600, 1500])
def test_a_sale_on_the_last_day_leaves_the_tastes(n_sold):
    rng = np.random.default_rng(0)
    users = rng.integers(600, size=6000)
    items = 10 * rng.integers(1, 30, 6000) + users % 10
    usual = pd.DataFrame(
        {"user": users, "item": items, "time": rng.uniform(0, 365, 6000)}
    )
    buyers, offers = rng.integers([600, 10], size=(n_sold, 2)).T
    sale = pd.DataFrame(
        {"user": buyers, "item": offers, "time": 365 + rng.random(n_sold)}
    )
    graph = Graph.from_edgelist(pd.concat([usual, sale]), bipartite=True)
    listed = DropoutMFAE(random_state=0).fit(graph).recommend(np.arange(600), 5)[0]
    assert np.mean(listed % 10 == np.arange(600)[:, None] % 10) > 0.8


def test_a_lasting_rise_in_traffic_is_the_new_normal():
    rng = np.random.default_rng(0)
    times = np.append(rng.uniform(0, 340, 6000), rng.uniform(340, 365, 2600))
    users = rng.integers(600, size=len(times))
    items = 10 * rng.integers(30, size=len(times)) + users % 10
    is_new = (times > 340) & (rng.random(len(times)) < 0.7)
    items[is_new] = 300 + rng.geometric(0.08, is_new.sum())
    table = pd.DataFrame({"user": users, "item": items, "time": times})
    model = DropoutMFAE(random_state=0).fit(Graph.from_edgelist(table, bipartite=True))
    assert np.mean(model.recommend(np.arange(600), 5)[0] >= 300) > 0.8

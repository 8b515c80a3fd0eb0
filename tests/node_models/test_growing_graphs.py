"""A model that was fitted at one time, and is asked about the same log at another."""

import numpy as np
import pandas as pd
import pytest

from sklearn_linked import Graph, LinkedClassifier

N = 400


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fitted, asked", [(250, 300), (300, 100)])
def test_links_that_say_nothing_do_no_harm_as_they_accumulate(seed, fitted, asked):
    rng, y = np.random.default_rng(seed), np.arange(N) % 2
    users = pd.DataFrame({"user": range(N), "score": 1.5 * y + rng.normal(size=N)})
    orders = pd.DataFrame(
        {
            "user": rng.integers(N, size=3000),
            "item": rng.integers(30, size=3000),
            "time": rng.uniform(0, 300, 3000),
        }
    )
    then, now = (
        Graph.from_edgelist(
            orders[orders.time < day], nodes=(users, None), bipartite=True
        )[:N]
        for day in (fitted, asked)
    )
    model = LinkedClassifier(random_state=0).fit(then, y)
    by_score_alone = np.mean((users.score > 0.75) == y)
    assert model.score(now, y) > by_score_alone - 0.05

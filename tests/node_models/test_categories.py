"""Targets on tables whose categories have many values."""

import numpy as np
import scipy.sparse as sp

from sklearn_linked import Graph, LinkedRegressor

N = 1500


def housemates(rng):
    members = sp.csr_array((np.ones(N), (np.arange(N), rng.permutation(N) // 3)))
    return members @ members.T - sp.eye_array(N)


def one_hot(rng, count):
    return np.eye(count)[rng.integers(count, size=N)]


def score(links, table, y, n_labeled):
    graph = Graph(links, table)
    model = LinkedRegressor(random_state=0).fit(graph[:n_labeled], y[:n_labeled])
    return model.score(graph[n_labeled:], y[n_labeled:])


def test_hundreds_of_cities_do_not_blur_the_housemates_plans():
    rng = np.random.default_rng(0)
    links, plans = housemates(rng), one_hot(rng, 4)
    y = links @ plans[:, 0] + plans[:, 1] + rng.normal(0, 0.1, N)
    table = np.hstack([plans, rng.normal(size=(N, 3)), one_hot(rng, 200)])
    assert score(links, table, y, 100) > 0.9

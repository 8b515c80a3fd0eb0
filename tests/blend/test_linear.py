"""The linear autoencoder's closed form."""

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from sklearn_linked import DropoutMFAE, Graph, forget
from sklearn_linked._blend import linear
from sklearn_linked._utils.sparse import to_canonical_csr
from sklearn_linked.metrics import recall_at_k

TASTES = np.arange(400)[:, None] % 8 == np.arange(64) % 8
LINKS = np.random.default_rng(0).random(TASTES.shape) < np.where(TASTES, 0.7, 0.02)


def test_each_column_is_a_ridge_regression_on_the_others():
    weights = linear.solve_linear_autoencoder(to_canonical_csr(LINKS)).toarray()
    scaled = LINKS / LINKS.sum(axis=1, keepdims=True) ** 0.25
    popularity = (scaled**2).sum(axis=0)
    spreads = np.sqrt(popularity + 2 * popularity.mean())
    for column in 0, 17:
        inputs = scaled / spreads
        inputs[:, column] = 0
        ridge = Ridge(fit_intercept=False).fit(inputs, scaled[:, column])
        assert_allclose(weights[:, column], ridge.coef_ / spreads, atol=1e-5)


def test_only_a_bounded_number_of_targets_is_solved(monkeypatch):
    tail = sp.eye_array(400, 100_000)
    links = to_canonical_csr(sp.hstack([tail, sp.csr_array(LINKS)]))
    monkeypatch.setattr(linear, "_MAX_TARGETS", 64)
    assert linear.solve_linear_autoencoder(links).indices.min() == 100_000
    assert linear.solve_linear_autoencoder(to_canonical_csr(tail)) is None


def test_it_carries_a_network_of_one_unit_and_survives_forgetting():
    edges = Graph.from_biadjacency(LINKS, column_names=np.arange(1000, 1064)).edges
    train, test = train_test_split(edges, train_size=0.85, random_state=0)
    model = DropoutMFAE(1, use_paths=False, max_iter=2, random_state=0).fit(train)
    assert recall_at_k(model, test, k=5) > 0.7
    forget(model, nodes=[1000, 1001, 1002, 5])
    listed = model.recommend(np.arange(8, 400), 1)[0].ravel()
    assert np.mean(listed % 8 == np.arange(8, 400) % 8) > 0.85

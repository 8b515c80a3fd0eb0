"""Weights count as confidence unless they clearly say nothing of a user's taste."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from sklearn_linked import DropoutMFAE, Graph

N_USERS, N_ITEMS = 1000, 300
IS_IN_TASTE = np.arange(N_USERS)[:, None] % 6 == np.arange(N_ITEMS) % 6
IS_LINKED = (
    np.random.default_rng(0).random(IS_IN_TASTE.shape) < 0.02 + 0.3 * IS_IN_TASTE
)


def fitted(weights):
    graph = Graph.from_biadjacency(sp.csr_array(IS_LINKED * weights))
    return DropoutMFAE(8, max_iter=3, random_state=0).fit(graph)


def random_weights(kind):
    rng = np.random.default_rng(1)
    if kind == "counts":
        return rng.geometric(0.2, IS_LINKED.shape)
    return rng.lognormal(4, 1.5, IS_LINKED.shape)


@pytest.mark.parametrize("kind", ["counts", "seconds"])
def test_random_weights_give_the_lists_of_plain_links(kind):
    plain = fitted(1.0).recommend(k=5)[0]
    assert_array_equal(fitted(random_weights(kind)).recommend(k=5)[0], plain)


def test_weights_that_follow_taste_still_count():
    model = fitted(random_weights("seconds") * np.where(IS_IN_TASTE, 20, 1))
    baskets = np.zeros((2, N_ITEMS))
    baskets[:, [0, 6, 1, 7]] = [5000, 5000, 2, 2], [2, 2, 5000, 5000]
    features = model.transform(sp.csr_array(baskets))
    assert not np.allclose(*features, atol=1e-3)


def test_ignored_counts_still_rank_the_repeats():
    counts = random_weights("counts")
    best = fitted(counts).recommend([0], k=1, include_known=True)[0][0, 0]
    assert counts[0, best] == (IS_LINKED * counts)[0].max()

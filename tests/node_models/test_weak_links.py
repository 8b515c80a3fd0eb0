"""Links that barely show the groups must neither mislead the model nor go unused."""

import numpy as np
import planted
import pytest
import random_graphs
from clustering import beside_simple_rivals, nmi

from sklearn_linked import Graph, PairedRBM

pytestmark = pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")

CASES = {
    "a noise category beside weak numbers": (random_graphs.many_columns, 80),
    "noise numbers beside words": (random_graphs.many_columns, 105),
    "good words and weak links": (random_graphs.many_columns, 27),
    "rare words and weak links": (random_graphs.many_columns, 155),
    "a shop whose table tells little": (random_graphs.shop, 2076),
    "a shop with a noise category and weak tastes": (random_graphs.shop, 2015),
}


@pytest.mark.parametrize("case", CASES)
def test_the_default_keeps_up_with_its_simple_rivals(case):
    make, seed = CASES[case]
    scores = beside_simple_rivals(*make(np.random.default_rng(seed)))
    assert scores["PairedRBM"] > max(max(scores.values()) - 0.04, 0.3)


def fitted(links, attributes):
    return PairedRBM(random_state=0).fit(Graph(links, attributes))


def test_equally_good_words_get_equal_weights():
    rng = np.random.default_rng(0)
    model = fitted(planted.links(rng, 10, 0.17), planted.words(rng, 0.3, n_words=1000))
    assert model.n_hops_ > 0
    weights = np.array(list(model.column_weights_.values()))
    assert np.quantile(weights, 0.05) > 0.85 * weights.max()


def test_hops_count_more_where_neighbors_are_many_and_attributes_noisy():
    rng = np.random.default_rng(0)
    dense = fitted(planted.links(rng, 60, 0.2), planted.words(rng, 0.2))
    sparse = fitted(planted.links(rng, 3, 0.5), planted.words(rng, 0.4))
    assert dense.hop_weights_[0] > 2
    assert sparse.hop_weights_[0] < 0.5


def test_weak_tastes_are_found_among_few_products():
    rng = np.random.default_rng(0)
    bought, _ = planted.purchases(rng, 0.25, per_customer=18, n_products=100)
    assert nmi(Graph.from_biadjacency(bought), planted.GROUPS) > 0.45


def test_the_agreement_is_the_correlation_of_a_node_with_a_random_neighbor():
    rng = np.random.default_rng(0)
    links, column = planted.links(rng, 8, 0.5), planted.numbers(rng, 1, 1)
    centered = column[:, 0] - column.mean()
    is_linked = links.sum(axis=1) > 0
    own = centered[is_linked]
    neighbors = (links @ centered)[is_linked] / links.sum(axis=1)[is_linked]
    expected = np.cov(own, neighbors)[0, 1] / own.var()
    assert fitted(links, column).link_agreement_ == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_random_links_with_hubs_cost_little(seed):
    rng = np.random.default_rng(seed)
    links, X = planted.links(rng, 4 + 6 * seed, 0, spread=1.3), planted.numbers(rng, 1)
    assert nmi(Graph(links, X), planted.GROUPS) > nmi(X, planted.GROUPS) - 0.05

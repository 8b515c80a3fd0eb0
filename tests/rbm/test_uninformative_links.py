"""Links that say little or nothing must leave the attributes' clusters alone."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Graph, PairedRBM, transform

N = 800
GROUPS = np.arange(N) % 4


def score(features):
    return nmi(GROUPS, KMeans(4, n_init=3, random_state=0).fit_predict(features[:N]))


def found(graph):
    return score(PairedRBM(random_state=0).fit_transform(graph))


def clear_columns(rng):
    return rng.normal(1.2 * rng.normal(size=(4, 20))[GROUPS])


def links_by_activity(rng):
    """Draw links whose ends depend only on heavy-tailed weights of the nodes."""
    weights = 1 + rng.pareto(1.5, N)
    ends = rng.choice(N, (2, 10 * N), p=weights / weights.sum())
    return sp.csr_array((np.ones(10 * N), ends), (N, N)).sign()


def choices_by_popularity(rng, n_items, count):
    """Draw choices without tastes, in which nearly everybody has the top items."""
    popularity = 1 / np.arange(1, n_items + 1)
    rates = np.outer(rng.lognormal(-0.5, 1, N), count * popularity / popularity.sum())
    return rng.random(rates.shape) < rates


def two_types(rng):
    types = {"calls": links_by_activity(rng), "mails": links_by_activity(rng)}
    return Graph(types, clear_columns(rng))


def follows(rng):
    return Graph(choices_by_popularity(rng, N, 15), clear_columns(rng), directed=True)


def purchases(rng):
    bought = choices_by_popularity(rng, 200, 15)
    return Graph.from_biadjacency(bought, clear_columns(rng))


def ratings(rng):
    stars = choices_by_popularity(rng, 100, 25) * rng.integers(1, 6, (N, 100))
    return Graph.from_biadjacency(stars, clear_columns(rng))


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [two_types, follows, purchases, ratings])
def test_links_that_follow_only_the_degrees_are_no_groups(make, seed):
    assert found(make(np.random.default_rng(seed))) > 0.9


def two_purchases(seed):
    """Return the purchases, the customers' numbers and the products' departments."""
    rng = np.random.default_rng(seed)
    owners = np.arange(N).repeat(1 + rng.poisson(1, N))
    is_loyal = rng.random(len(owners)) < 0.3
    kinds = np.where(is_loyal, GROUPS[owners], rng.integers(4, size=len(owners)))
    items = 4 * rng.integers(50, size=len(owners)) + kinds
    bought = sp.csr_array((np.ones(len(owners)), (owners, items)), (N, 200)).sign()
    return bought, rng.normal(2.6 * np.eye(4)[GROUPS]), np.eye(4)[GROUPS[:200]]


@pytest.mark.parametrize("seed", range(3))
def test_two_purchases_do_not_outweigh_telling_numbers(seed):
    bought, numbers, departments = two_purchases(seed)
    graph = Graph.from_biadjacency(bought, numbers, departments)
    assert found(graph) > score(numbers) - 0.05


def test_new_customers_of_a_large_shop_keep_their_numbers_too():
    bought, numbers, departments = two_purchases(0)
    idle = sp.csr_array((N, 5000))  # newcomers are laid over so large a graph
    departments = np.pad(departments, ((0, 5000), (0, 0)))
    graph = Graph.from_biadjacency(sp.hstack([bought, idle]), numbers, departments)
    model = PairedRBM(random_state=0).fit(graph[8:])
    overlaid = transform(model, graph.names[:8], graph=graph[:8])
    assert_allclose(overlaid, model.transform(graph)[:8], atol=0.02)


def test_votes_on_nearly_every_item_outweigh_noise_columns():
    rng = np.random.default_rng(0)
    stances = rng.choice([-1, 1], (4, 60))[GROUPS]
    votes = stances * rng.choice([1, -1, 0], stances.shape, p=[0.65, 0.15, 0.2])
    assert found(Graph.from_biadjacency(votes, rng.normal(size=(N, 5)))) > 0.9


def light_and_heavy_buyers(rng, is_heavy):
    is_liked = is_heavy[:, None] == np.arange(100) % 2
    chances = np.where(is_liked, 6, 1) / 350 * np.where(is_heavy, 25, 5)[:, None]
    bought = rng.random(chances.shape) < chances
    return Graph.from_biadjacency(bought, rng.normal(size=(N, 10)))


def senders_and_receivers(rng, is_sender):
    chances = np.where(np.outer(is_sender, ~is_sender), 0.04, 0.001)
    links = (rng.random(chances.shape) < chances) & ~np.eye(N, dtype=bool)
    return Graph(links, rng.normal(size=(N, 10)), directed=True)


def casual_and_keen_raters(rng, is_keen):
    is_liked = is_keen[:, None] == np.arange(60) % 2
    stars = rng.normal(np.where(is_liked, 4, 2), 0.7).round().clip(1, 5)
    stars *= rng.random(stars.shape) < np.where(is_keen, 0.5, 0.17)[:, None]
    return Graph.from_biadjacency(stars, rng.normal(size=(N, 10)))


@pytest.mark.parametrize(
    "make", [light_and_heavy_buyers, senders_and_receivers, casual_and_keen_raters]
)
def test_real_groups_may_differ_in_degree(make):
    halves = GROUPS > 1
    features = PairedRBM(random_state=0).fit_transform(
        make(np.random.default_rng(0), halves)
    )
    assert nmi(halves, KMeans(2, random_state=0).fit_predict(features[:N])) > 0.7

"""Segments from ordinary tables, in which categories stand beside measurements."""

import numpy as np
import pytest
import scipy.sparse as sp
from rbm.clusters import accuracy
from sklearn.datasets import make_blobs

from sklearn_linked import Graph, LinkedClustering, PairedRBM

pytestmark = pytest.mark.filterwarnings(
    "ignore:PairedRBM does not smooth", "error::RuntimeWarning"
)
N, K = 1200, 4
GROUPS = np.arange(N) % K


def choices(rng, kinds, count, signal):
    """Let each node choose `count` of the items, at rate `signal` of its own kind."""
    owners = np.repeat(np.arange(N), count)
    chosen = rng.integers(len(kinds), size=len(owners))
    is_own = rng.random(len(owners)) < signal
    chosen[is_own] += (GROUPS[owners] - kinds[chosen])[is_own]
    return sp.csr_array((np.ones(len(owners)), (owners, chosen)), (N, len(kinds)))


def friends(rng, count, signal):
    upper = sp.triu(choices(rng, GROUPS, 2 * count, signal), 1).sign()
    return sp.csr_array(upper + upper.T)


def numbers(rng, separation):
    return separation * np.eye(K)[GROUPS] + rng.normal(size=(N, K))


def weak_category(rng, signal=0.4):
    return np.eye(K)[np.where(rng.random(N) < signal, GROUPS, rng.integers(K, size=N))]


def score(graph, model=None):
    model = model or PairedRBM(random_state=0)
    return accuracy(model.fit_transform(graph)[:N], GROUPS)


@pytest.mark.parametrize("shared", ["city", "income"])
@pytest.mark.parametrize("size", [3, 30])
def test_housemates_do_not_count_for_the_column_that_they_share(shared, size):
    rng = np.random.default_rng(0)
    homes = rng.permutation(N) // size
    members = sp.csr_array((np.ones(N), (np.arange(N), homes)))
    together = members @ members.T - sp.eye_array(N)
    of_homes = rng.normal(size=(N, 1))
    if shared == "city":
        of_homes = np.eye(6)[rng.integers(6, size=N)]
    is_filled = rng.random((N, 1)) > 0.05
    table = np.hstack([numbers(rng, 1.5), of_homes[homes] * is_filled])
    graph = Graph({"friend": friends(rng, 6, 0.6), "home": together}, table)
    model = PairedRBM(random_state=0)
    assert score(graph, model) > 0.9
    assert model.link_type_weights_["friend"] > 0.9


@pytest.mark.parametrize("links", ["friends", "purchases", "none"])
def test_a_weak_category_does_not_outweigh_telling_numbers(links):
    rng = np.random.default_rng(0)
    graph = table = np.hstack([numbers(rng, 4), weak_category(rng)])
    if links == "friends":
        graph = Graph(friends(rng, 3, 0.3), table)
    if links == "purchases":
        kinds = np.arange(200) % K
        graph = Graph.from_biadjacency(choices(rng, kinds, 10, 0.25), table)
    assert score(graph) > 0.9


def test_updates_leave_the_numbers_their_weight():
    rng = np.random.default_rng(0)
    table = np.hstack([numbers(rng, 4), weak_category(rng)])
    graph = Graph(friends(rng, 3, 0.3), table)
    model = PairedRBM(random_state=0).fit(graph)
    for _ in range(10):
        model.partial_fit(graph, replace=True)
    assert accuracy(model.transform(graph), GROUPS) > 0.9


def test_a_telling_category_still_counts_beside_noise_numbers():
    rng = np.random.default_rng(0)
    table = np.hstack([numbers(rng, 0), weak_category(rng, 0.95)])
    assert score(Graph(friends(rng, 3, 0.3), table)) > 0.9


def test_repeat_purchases_do_not_blur_the_tastes():
    rng = np.random.default_rng(0)
    once = choices(rng, np.arange(400) % K, 12, 0.5).sign()
    repeated = once.copy()
    repeated.data = rng.geometric(0.25, once.nnz).astype(float)
    expected = score(Graph.from_biadjacency(once))
    assert score(Graph.from_biadjacency(repeated)) > expected - 0.02


def test_the_number_of_groups_is_found_beside_noise_and_without_links():
    rng = np.random.default_rng(0)
    groups = np.arange(N) % 6
    table = np.hstack([5 * np.eye(6)[groups], np.zeros((N, 20))])
    table += rng.normal(size=table.shape)
    assert LinkedClustering(random_state=0).fit(table).n_clusters_ == 6


def test_friends_who_stay_within_a_few_countries_still_count():
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=N)
    ends = rng.integers(N, size=(2, 8 * N))
    ends = ends[:, (sex[ends[0]] == sex[ends[1]]) | (rng.random(8 * N) < 0.5)]
    messages = sp.csr_array((np.ones(ends.shape[1]), ends), (N, N))
    table = np.hstack([np.eye(K)[GROUPS], np.eye(2)[sex]])
    graph = Graph({"friend": friends(rng, 6, 1), "message": messages}, table)
    assert score(graph) > 0.9


def test_teams_within_the_groups_count_for_the_numbers_that_they_agree_on():
    rng = np.random.default_rng(0)
    teams = np.argsort(np.argsort(GROUPS, kind="stable")) // 6
    members = sp.csr_array((np.ones(N), (np.arange(N), teams)))
    types = {"team": members @ members.T - sp.eye_array(N), "noise": friends(rng, 6, 0)}
    model = PairedRBM(random_state=0).fit(Graph(types, numbers(rng, 3)))
    assert model.link_type_weights_["team"] > 0.9


def test_the_largest_number_of_clusters_can_be_found():
    table, _ = make_blobs(400, 10, centers=8, cluster_std=2, random_state=0)
    assert LinkedClustering(max_clusters=8, random_state=0).fit(table).n_clusters_ == 8

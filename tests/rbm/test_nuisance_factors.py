"""A strong factor that the links ignore may lie in the columns that matter."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Graph, PairedRBM

N = 1500
GROUPS = np.arange(N) % 4


def choices(rng, count, loyalty, n_targets):
    owners = np.arange(N).repeat(count)
    is_loyal = rng.random(len(owners)) < loyalty
    kinds = np.where(is_loyal, GROUPS[owners], rng.integers(4, size=len(owners)))
    targets = 4 * rng.integers(n_targets // 4, size=len(owners)) + kinds
    return sp.csr_array((np.ones(len(owners)), (owners, targets)), (N, n_targets))


def attributes(rng, factor):
    if factor == "language":
        words, is_french = choices(rng, 25, 0.3, 500), rng.random((N, 1)) < 0.5
        return sp.hstack([words * is_french, words * ~is_french], format="csr")
    if factor == "twenty topics":
        owners, topics = np.arange(N).repeat(25), rng.integers(20, size=N)
        others = 25 * topics[owners] + rng.integers(25, size=len(owners))
        entries = np.ones(len(owners)), (owners, others)
        return choices(rng, 25, 0.3, 500) + sp.csr_array(entries, (N, 500))
    numbers = rng.normal(rng.normal(0, 0.6, (4, 30))[GROUPS])
    if factor == "size":
        return numbers + rng.normal(0, 4, (N, 1))
    return numbers + rng.normal(0, 1.5, (5, 30))[rng.integers(5, size=N)]


def graph_of(rng, has_two_sets, loyalty, columns):
    if has_two_sets:
        return Graph.from_biadjacency(choices(rng, 9, 0.9 * loyalty, 400), columns)
    links = choices(rng, 3, loyalty, N)
    return Graph(sp.triu(links + links.T, 1).sign(), columns, directed=False)


def found(graph):
    features = PairedRBM(random_state=0).fit_transform(graph)[:N]
    return nmi(GROUPS, KMeans(4, n_init=5, random_state=0).fit_predict(features))


@pytest.mark.parametrize("has_two_sets", [False, True])
@pytest.mark.parametrize("factor", ["language", "size", "batch", "twenty topics"])
def test_the_columns_still_add_to_the_links(factor, has_two_sets):
    columns = attributes(np.random.default_rng(0), factor)
    graph, bare = (
        graph_of(np.random.default_rng(1), has_two_sets, 0.5, given)
        for given in (columns, None)
    )
    assert found(graph) > found(bare) + 0.1


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
@pytest.mark.parametrize("has_two_sets", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_random_links_remove_no_factor(seed, has_two_sets):
    rng = np.random.default_rng(seed)
    columns = rng.normal(rng.normal(0, 1, (4, 30))[GROUPS])
    assert found(graph_of(rng, has_two_sets, 0, columns)) > 0.9


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
@pytest.mark.parametrize("seed", range(8))
def test_a_random_link_to_one_of_three_stores_removes_no_factor(seed):
    rng = np.random.default_rng(seed)
    stores = sp.csr_array(np.eye(3)[rng.integers(3, size=N)])
    columns = rng.normal(rng.normal(0, 1, (4, 30))[GROUPS])
    assert found(Graph.from_biadjacency(stores, columns)) > 0.9


def test_groups_stay_if_links_follow_them_less_than_a_weak_factor():
    rng = np.random.default_rng(0)
    order = rng.permutation(N)
    links = sp.hstack([choices(rng, 6, 0.3, 200), choices(rng, 6, 0.8, 200)[order]])
    columns = rng.normal(rng.normal(0, 1, (4, 30))[GROUPS])
    columns += rng.normal(0, 0.4, (4, 30))[GROUPS[order]]
    assert found(Graph.from_biadjacency(links, columns)) > 0.9


def test_a_stored_model_removes_the_same_factor_from_some_rows():
    rng = np.random.default_rng(0)
    graph = graph_of(rng, False, 0.5, attributes(rng, "size"))
    model = PairedRBM(random_state=0)
    features = model.fit_transform(graph)
    again = pickle.loads(pickle.dumps(model)).transform(graph[:50])
    np.testing.assert_allclose(again, features[:50], atol=1e-3)


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
def test_a_hundred_customers_of_three_random_stores_keep_their_groups():
    for rng in map(np.random.default_rng, range(20)):
        stores = sp.csr_array(np.eye(3)[rng.integers(3, size=100)])
        columns = rng.normal(rng.normal(0, 1, (4, 30))[GROUPS[:100]])
        graph = Graph.from_biadjacency(stores, columns)
        features = PairedRBM(random_state=0).fit_transform(graph)[:100]
        labels = KMeans(4, n_init=5, random_state=0).fit_predict(features)
        assert nmi(GROUPS[:100], labels) > 0.8


@pytest.mark.parametrize("n_values", [3, 12])
def test_a_loud_category_of_noise_takes_no_real_factor_with_it(n_values):
    rng = np.random.default_rng(0)
    words = choices(rng, 60, 0.2, 2000)
    category = 3 * np.eye(n_values)[rng.integers(n_values, size=N)]
    columns = sp.hstack([words, sp.csr_array(category)], format="csr")
    graph, clean = (
        graph_of(np.random.default_rng(1), False, 0.3, given)
        for given in (columns, words)
    )
    assert found(graph) > found(clean) - 0.12

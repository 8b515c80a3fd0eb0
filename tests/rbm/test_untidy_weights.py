"""Segments survive the weights that real shops and networks have."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Graph, LinkedClustering, PairedRBM

N = 1200
GROUPS = np.arange(N) % 4
CITIES = np.eye(6)[np.random.default_rng(9).integers(6, size=N)]


def found(graph, first=0):
    labels = LinkedClustering(4, random_state=0).fit_predict(graph[first : first + N])
    return nmi(GROUPS, labels)


def choices(rng, count, loyalty, n_items=400):
    """Return links, of which the share `loyalty` go to items of a node's own group."""
    owners = np.arange(N).repeat(count)
    is_loyal = rng.random(len(owners)) < loyalty
    kinds = np.where(is_loyal, GROUPS[owners], rng.integers(4, size=len(owners)))
    items = 4 * rng.integers(n_items // 4, size=len(owners)) + kinds
    return sp.csr_array((np.ones(len(owners)), (owners, items)), (N, n_items)).sign()


def visits(rng, n_rare=16, rare_rate=0.5):
    """Return counts in eight popular departments that tell, and in rare ones."""
    rates = np.tile(np.repeat([30, rare_rate], [8, n_rare]), (N, 1))
    rates[:, :8] *= 1 + 0.5 * np.tile(np.eye(4), 2)[GROUPS]
    return rng.poisson(rates * rng.lognormal(0, 0.4, (N, 1))).astype(float)


def spoiled_visits(rng, flaw):
    table = visits(rng, 1000, 0.02) if flaw == "long tail" else visits(rng)
    if flaw == "refunds":
        table[rng.random(table.shape) < 0.002] *= -1
    elif flaw == "typos":
        table[rng.random(table.shape) < 0.001] = 9999
    elif flaw == "wholesalers":
        table[:12] = rng.gamma(0.5, 3000, (12, 24)).round()
    elif flaw == "percentages":
        table *= 100 / table.sum(axis=1, keepdims=True)
    return sp.csr_array(table)


@pytest.mark.parametrize(
    "flaw", ["refunds", "typos", "wholesalers", "percentages", "long tail"]
)
def test_flaws_in_a_table_of_visits_cost_little(flaw):
    clean, spoiled = (spoiled_visits(np.random.default_rng(0), f) for f in (None, flaw))
    expected = found(Graph.from_biadjacency(clean))
    assert expected > 0.8
    assert found(Graph.from_biadjacency(spoiled, CITIES)) > expected - 0.08


def test_departments_may_be_the_first_node_set():
    table = sp.csr_array(visits(np.random.default_rng(0)))
    assert found(Graph.from_biadjacency(table.T, None, CITIES), first=24) > 0.8


def test_which_common_products_customers_own_outweighs_a_city():
    rng = np.random.default_rng(0)
    owns = rng.random((N, 24)) < rng.beta(2, 1.2, (4, 24))[GROUPS]
    assert found(Graph.from_biadjacency(sp.csr_array(owns), CITIES)) > 0.55


def test_common_products_leave_the_columns_for_a_classifier():
    rng = np.random.default_rng(0)
    owns = rng.random((N, 24)) < rng.beta(4, 3, (4, 24))[rng.permutation(GROUPS)]
    columns = rng.normal(rng.normal(0, 1, (4, 30))[GROUPS])
    graph = Graph.from_biadjacency(sp.csr_array(owns), columns)
    features = PairedRBM(random_state=0).fit_transform(graph)[:N]
    classifier = RidgeClassifier(0.1).fit(features[:600], GROUPS[:600])
    assert classifier.score(features[600:], GROUPS[600:]) > 0.9


def test_heavy_tailed_play_counts_do_as_well_as_plain_links():
    rng = np.random.default_rng(0)
    plain = choices(rng, 25, 0.4)
    plays = plain.copy()
    plays.data = np.ceil(rng.lognormal(2, 2, plain.nnz))
    expected = found(Graph.from_biadjacency(plain))
    assert found(Graph.from_biadjacency(plays)) > expected - 0.03


def test_prices_do_not_matter_beside_another_link_type():
    rng = np.random.default_rng(0)
    bought, viewed = choices(rng, 25, 0.4).tocoo(), choices(rng, 20, 0).tocoo()
    prices = rng.lognormal(2, 2, 400)[bought.col]
    tables = [
        pd.DataFrame({"source": m.row, "target": m.col, "weight": w, "kind": kind})
        for m, w, kind in ((bought, prices, "bought"), (viewed, 1, "viewed"))
    ]
    graph = Graph.from_edgelist(pd.concat(tables), bipartite=True, link_type="kind")
    assert found(graph) > found(Graph.from_biadjacency(bought)) - 0.05


def test_one_strong_tie_to_a_stranger_does_not_hide_a_nodes_friends():
    rng = np.random.default_rng(0)
    friends = choices(rng, 6, 0.6, N)
    couples = sp.csr_array(
        (np.full(N // 2, 25), tuple(rng.permutation(N).reshape(2, -1))), (N, N)
    )
    links = sp.triu(friends + friends.T, 1).sign() + couples
    assert found(Graph(links + links.T, CITIES)) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_hubs_that_link_to_everybody_leave_the_groups_to_be_found(seed):
    friends = choices(np.random.default_rng(seed), 5, 0.45, N).tolil()
    friends[:8] = 1
    links = sp.triu(friends + friends.T, 1).sign()
    assert found(Graph(links + links.T, CITIES)) > 0.4


def test_a_few_bots_that_buy_everything_cost_little():
    rng = np.random.default_rng(0)
    # Some items are rare, so that the bots hold most of their weight.
    is_kept = rng.random((N, 400)) < rng.lognormal(-2, 1, 400)
    clean = choices(rng, 80, 0.5).toarray() * is_kept
    spoiled = Graph.from_biadjacency(np.vstack([clean, rng.poisson(3, (24, 400))]))
    labels = LinkedClustering(4, random_state=0).fit_predict(spoiled)
    expected = found(Graph.from_biadjacency(sp.csr_array(clean)))
    assert nmi(GROUPS, labels[:N]) > expected - 0.08


@pytest.mark.parametrize("seed", range(3))
def test_faint_tastes_among_bestsellers_outweigh_a_city(seed):
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1.5, 200)
    is_liked = GROUPS[:, None] == np.arange(200) % 4
    rates = popularity / popularity.sum() * np.where(is_liked, 34, 16)
    graph = Graph.from_biadjacency(rng.poisson(rates) > 0, CITIES)
    assert found(graph) > 0.1

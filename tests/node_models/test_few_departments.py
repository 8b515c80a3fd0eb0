"""A shop whose tastes show in a few departments, and in no single product."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    Database,
    Graph,
    LinkedClustering,
    PairedRBM,
)

N, N_PRODUCTS = 1000, 20_000
TASTES = np.arange(N) % 4
CUSTOMERS = pd.DataFrame(
    {"id": range(N), "city": np.random.default_rng(0).choice(list("ABCDE"), N)}
)


def shop(n_orders, loyalty, n_departments=4):
    """Return orders and products. A taste covers every fourth department."""
    rng = np.random.default_rng(1)
    buyers = np.arange(N).repeat(1 + rng.poisson(n_orders, N))
    is_loyal = rng.random(len(buyers)) < loyalty
    kinds = np.where(is_loyal, TASTES[buyers], rng.integers(4, size=len(buyers)))
    bought = 4 * rng.integers(N_PRODUCTS // 4, size=len(buyers)) + kinds
    departments = np.array(list("abcdefgh"))[np.arange(N_PRODUCTS) % n_departments]
    products = pd.DataFrame({"id": range(N_PRODUCTS), "department": departments})
    return pd.DataFrame({"customer": buyers, "product": bought}), products


def visits(orders, products):
    departments = products["department"].to_numpy()[orders["product"]]
    return pd.crosstab(orders["customer"], departments).to_numpy()


def by_shares(table):
    shares = table / table.sum(axis=1, keepdims=True)
    return nmi(TASTES, KMeans(4, n_init=5, random_state=0).fit_predict(shares))


def by_tables(orders, products):
    db = Database(
        {"customers": CUSTOMERS, "products": products, "orders": orders},
        primary_keys={"customers": "id", "products": "id"},
        foreign_keys={"orders.customer": "customers", "orders.product": "products"},
    )
    labels = LinkedClustering(4, random_state=0).fit_predict(db.rows("customers"))
    return nmi(TASTES, labels)


def by_default(graph):
    pipeline = make_pipeline(
        AttributeTransformer(), LinkedClustering(4, random_state=0)
    )
    return nmi(TASTES, pipeline.fit_predict(graph)[:N])


@pytest.mark.parametrize("settings", [(20, 0.5), (4, 0.8), (60, 0.3, 8)])
def test_a_database_with_a_large_catalog_matches_the_departments_shares(settings):
    orders, products = shop(*settings)
    assert by_tables(orders, products) > by_shares(visits(orders, products)) - 0.03


def test_a_usual_store_does_not_displace_the_departments():
    orders, products = shop(20, 0.5)
    rng = np.random.default_rng(0)
    usual = rng.choice(list("uvwxyz"), N)[orders["customer"]]
    stores = np.where(rng.random(len(orders)) < 0.9, usual, rng.permutation(usual))
    assert by_tables(orders.assign(store=stores), products) > 0.9


@pytest.mark.parametrize("settings", [(20, 0.5), (8, 0.6, 8)])
def test_so_does_a_graph_whose_products_have_the_department_as_a_column(settings):
    orders, products = shop(*settings)
    graph = Graph.from_edgelist(orders, nodes=(CUSTOMERS, products), bipartite=True)
    assert by_default(graph) > by_shares(visits(orders, products)) - 0.05


def test_a_city_of_noise_gains_no_weight_from_its_own_other_values():
    orders, products = shop(8, 0.6, 8)
    graph = Graph.from_edgelist(orders, nodes=(CUSTOMERS, products), bipartite=True)
    model = make_pipeline(AttributeTransformer(), PairedRBM(random_state=0)).fit(graph)
    weights = pd.Series(model[-1].column_weights_)
    assert weights.filter(like="city").mean() < weights.filter(like="depart").mean() / 2


def test_the_only_category_of_a_node_set_loses_its_say_if_it_is_noise():
    orders, products = shop(20, 0.5)
    graph = Graph.from_edgelist(orders, nodes=(CUSTOMERS, products), bipartite=True)
    model = PairedRBM(refine=["weighting"], random_state=0)
    features = make_pipeline(AttributeTransformer(), model).fit_transform(graph)[:N]
    by_city = pd.DataFrame(features).groupby(CUSTOMERS["city"]).transform("mean")
    assert by_city.var().sum() < 0.02 * features.var(axis=0).sum()


@pytest.mark.parametrize("is_money", [False, True])
def test_a_city_of_noise_does_not_hide_a_favorite_department(is_money):
    table = visits(*shop(20, 0.5))
    expected = by_shares(table)
    if is_money:
        table = np.random.default_rng(0).gamma(20 * table) * [0.5, 1, 2, 9]
    graph = Graph.from_biadjacency(sp.csr_array(table), CUSTOMERS[["city"]])
    assert by_default(graph) > expected - 0.05


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["independent counts", "activity", "money", "many items"]
)
def test_dense_random_links_leave_the_segments_to_the_attributes(kind, seed):
    rng = np.random.default_rng(seed)
    rates = 4 * rng.lognormal(0, 0.7, (N, 12 if kind == "independent counts" else 1))
    table = rng.poisson(rates, (N, 12))
    if kind == "many items":
        table = rng.poisson(4, (N, 150))
    table = rng.gamma(2 * table) if kind == "money" else table
    columns = rng.normal(2 * np.eye(4)[TASTES])
    graph = Graph.from_biadjacency(sp.csr_array(table), columns)
    with pytest.warns(UserWarning, match="does not smooth over the links"):
        model = PairedRBM(random_state=0).fit(graph)
    assert model.n_hops_ == model.link_embedding_weight_ == 0


@pytest.mark.parametrize("seed", range(2))
def test_tastes_that_span_many_departments_are_found_among_rare_products(seed):
    rng = np.random.default_rng(seed)
    tastes, buyers = np.arange(N) % 12, np.arange(N).repeat(11)
    is_loyal = rng.random(len(buyers)) < 0.6
    kinds = np.where(is_loyal, tastes[buyers], rng.integers(12, size=len(buyers)))
    bought = 12 * rng.integers(N_PRODUCTS // 12, size=len(buyers)) + kinds
    links = sp.csr_array((np.ones(len(buyers)), (buyers, bought)), (N, N_PRODUCTS))
    departments = np.eye(36)[np.arange(N_PRODUCTS) % 36]
    cities = np.eye(25)[rng.integers(25, size=N)]
    graph = Graph.from_biadjacency(links, cities, departments)
    found = LinkedClustering(12, random_state=0).fit_predict(graph)[:N]
    by_departments = KMeans(12, n_init=5, random_state=0).fit(links @ departments)
    assert nmi(tastes, found) > nmi(tastes, by_departments.labels_) - 0.02


@pytest.mark.parametrize("is_money", [False, True])
def test_popular_departments_count_by_their_many_visits(is_money):
    rng = np.random.default_rng(0)
    rates = np.tile(np.repeat([30, 0.5], [8, 16]), (N, 1))
    rates[:, :8] *= 1 + 0.35 * np.tile(np.eye(4), 2)[TASTES]
    table = rng.poisson(rates * rng.lognormal(0, 0.4, (N, 1)))
    expected = by_shares(table)
    prices = rng.lognormal(2, 1, 24) if is_money else 1
    graph = Graph.from_biadjacency(sp.csr_array(table * prices))
    found = LinkedClustering(4, random_state=0).fit_predict(graph)[:N]
    assert nmi(TASTES, found) > expected - 0.05

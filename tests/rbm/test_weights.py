"""Groups that link alike, and differ only in their links' weights."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Graph, LinkedClustering, PairedRBM, forget
from sklearn_linked.inspection import describe_clusters

N = 400
TASTES = np.arange(N) % 4


def purchases(n_departments=12):
    """Everybody buys in nearly every department, but twice as much in a few."""
    rng = np.random.default_rng(0)
    is_liked = TASTES[:, None] == np.arange(n_departments) % 4
    return rng.poisson(np.where(is_liked, 24, 10) * rng.lognormal(0, 0.5, (N, 1)))


def spending():
    return purchases() * np.geomspace(1, 300, 12)


def baskets():
    """Customers buy a few of many products, mostly those of their taste."""
    rng = np.random.default_rng(0)
    is_liked = TASTES[:, None] == np.arange(200) % 4
    return rng.poisson(np.where(is_liked, 0.25, 0.02))


def priced_baskets():
    return baskets() * np.random.default_rng(1).lognormal(2, 0.9, 200)


def ratings():
    """Viewers choose films at random, and rate them by taste."""
    rng = np.random.default_rng(0)
    liking = rng.normal(size=(4, 120))[TASTES] + rng.normal(0, 0.7, (N, 120))
    return np.clip(np.round(3.4 + liking), 1, 5) * (rng.random((N, 120)) < 0.3)


def two_sets(weights, attributes=None):
    return Graph.from_biadjacency(sp.csr_array(weights.astype(float)), attributes)


def segments(graph):
    return LinkedClustering(4, random_state=0).fit(graph).labels_[:N]


@pytest.mark.parametrize("has_city", [False, True])
@pytest.mark.parametrize("make", [purchases, spending, ratings])
def test_segments_follow_the_weights(make, has_city):
    city = np.eye(5)[np.random.default_rng(1).integers(5, size=N)]
    assert nmi(TASTES, segments(two_sets(make(), city if has_city else None))) > 0.85


@pytest.mark.parametrize("has_city", [False, True])
def test_prices_hardly_move_the_customers(has_city):
    city = np.eye(5)[np.arange(N) % 5] if has_city else None
    similarities = []
    for weights in baskets(), priced_baskets():
        model = PairedRBM(32, random_state=0)
        features = model.fit_transform(two_sets(weights, city))[:N]
        similarities.append(features @ features.T)
    assert np.abs(np.subtract(*similarities)).mean() < 0.01


def test_a_description_names_the_departments_with_high_spending():
    amounts = spending()
    table = describe_clusters(two_sets(amounts)[:N], TASTES)
    for taste, text in table["high"].items():
        found = re.findall(r"weight of link to \D*(?:1, )?(\d+)\)?: ([\d,.]+)", text)
        assert sorted(int(item) for item, _ in found) == [taste, taste + 4, taste + 8]
        for item, figure in found:
            median = np.median(amounts[taste == TASTES, int(item)])
            assert float(figure.replace(",", "")) == pytest.approx(median, rel=0.01)


def test_as_many_departments_as_tastes():
    assert nmi(TASTES, segments(two_sets(purchases(4)))) > 0.7


def test_departments_are_segmented_too():
    graph = two_sets(purchases(40))
    labels = LinkedClustering(4, random_state=0).fit_predict(graph[graph.sides == 1])
    assert nmi(np.arange(40) % 4, labels) > 0.95


def test_a_complete_graph_of_one_node_set():
    rates = np.where(TASTES[:, None] == TASTES, 13, 10)
    calls = np.triu(np.random.default_rng(0).poisson(rates), 1)
    assert nmi(TASTES, segments(Graph(calls))) > 0.95


@pytest.mark.filterwarnings("ignore:The links form no groups")
@pytest.mark.parametrize("seed", range(3))
def test_random_weights_leave_the_attributes_in_charge(seed):
    rng = np.random.default_rng(seed)
    noise = rng.poisson(rng.lognormal(1, 1, (N, 1)) * rng.lognormal(0, 1, 20))
    numbers = 3 * np.eye(4)[TASTES] + rng.normal(0, 0.5, (N, 4))
    assert nmi(TASTES, segments(two_sets(noise, numbers))) > 0.95


@pytest.mark.parametrize("min_nodes", [5000, 0], ids=["merged", "overlaid"])
@pytest.mark.parametrize("make", [spending, ratings, priced_baskets])
def test_newcomers_updates_and_erasure(make, min_nodes, monkeypatch):
    monkeypatch.setattr("sklearn_linked._graph.overlay.MIN_FITTED_NODES", min_nodes)
    links = sp.coo_array(make())
    table = pd.DataFrame({"user": links.row, "item": links.col, "weight": links.data})
    old, new = (
        Graph.from_edgelist(table[rows], bipartite=True)
        for rows in (table.user < 360, table.user >= 360)
    )
    model = PairedRBM(32, random_state=0).fit(old)
    features = model.transform(old)
    assert_allclose(model.transform(old[5:9]), features[5:9], atol=1e-4)
    centers = features[:360].reshape(90, 4, -1).mean(axis=0)

    def accuracy(model):
        nearest = np.argmax(model.transform(new[:40]) @ centers.T, axis=1)
        return np.mean(nearest == TASTES[360:])

    assert accuracy(pickle.loads(pickle.dumps(model))) > 0.9
    assert accuracy(model.partial_fit(new)) > 0.9
    assert accuracy(forget(model, nodes=range(200, 230))) > 0.9


@pytest.mark.parametrize("make", [spending, priced_baskets])
def test_a_forgotten_customers_amount_is_not_kept(make):
    rare = np.zeros((N, 1))
    rare[77] = 123.456
    model = PairedRBM(16, random_state=0).fit(two_sets(np.hstack([make(), rare])))
    assert np.float32(123.456).tobytes() in pickle.dumps(model)
    assert np.float32(123.456).tobytes() not in pickle.dumps(forget(model, [77]))


def purchase_graph(rows):
    table = pd.DataFrame(rows, columns=["user", "item", "weight"])
    return Graph.from_edgelist(table, bipartite=True)


def priced_rows(scale=1.0):
    links = sp.coo_array(priced_baskets())
    return {"user": links.row, "item": links.col, "weight": links.data * scale}


def test_a_launch_price_does_not_rule_an_items_later_buyers():
    graph = purchase_graph(priced_rows())
    model = PairedRBM(16, random_state=0).fit(graph)
    centers = model.transform(graph)[:N].reshape(-1, 4, 16).mean(axis=0)
    model.partial_fit(purchase_graph([(1, 500, 0.01)]))
    model.partial_fit(purchase_graph([(user, 500, 10.0) for user in range(2, 40)]))
    basket = [(999, item, 10.0) for item in (*range(0, 40, 4), 500)]
    assert np.argmax(model.transform(purchase_graph(basket))[0] @ centers.T) == 0


def test_a_weight_far_above_its_unit_gives_finite_features():
    model = PairedRBM(16, random_state=0).fit(purchase_graph(priced_rows(1e-20)))
    assert np.isfinite(model.transform(purchase_graph([(999, 3, 1e20)]))).all()


def test_items_without_links_or_attributes_get_the_same_features_again():
    weights = priced_baskets()
    weights[:, :5] = 0
    graph = two_sets(weights, np.eye(5)[np.arange(N) % 5])
    model = PairedRBM(16, random_state=0)
    assert_allclose(model.fit_transform(graph), model.transform(graph), atol=1e-4)


def typed_links(**matrices):
    entries = {kind: sp.coo_array(matrix * 1.0) for kind, matrix in matrices.items()}
    links = pd.concat(
        pd.DataFrame({"user": x.row, "item": x.col, "weight": x.data, "kind": kind})
        for kind, x in entries.items()
    )
    links["item"] = links["item"].map("p{}".format)
    return Graph.from_edgelist(links, bipartite=True, link_type="kind")


def ownership():
    """Each taste has its own chances of holding each of a few common products."""
    rng = np.random.default_rng(0)
    return rng.random((N, 24)) < rng.beta(1.5, 0.8, (4, 24))[TASTES]


@pytest.mark.parametrize("lift", [0, 0.03])
@pytest.mark.parametrize("make", [ratings, ownership])
def test_views_that_say_little_do_not_hide_the_telling_type(make, lift):
    is_liked = TASTES[:, None] == np.arange(120) % 4
    views = np.random.default_rng(1).random((N, 120)) < 0.1 + lift * is_liked
    graph = typed_links(telling=make(), view=views)
    model = LinkedClustering(4, random_state=0).fit(graph)
    alone = nmi(TASTES, segments(two_sets(make())))
    assert nmi(TASTES, model.labels_[:N]) > alone - 0.02 > 0.7


def test_ratings_by_a_few_users_do_not_replace_everybodys_views():
    is_liked = TASTES[:, None] == np.arange(120) % 4
    views = np.random.default_rng(1).random((N, 120)) < 0.05 + 0.08 * is_liked
    graph = typed_links(rating=ratings() * (np.arange(N) < 100)[:, None], view=views)
    assert PairedRBM(random_state=0).fit(graph).link_type_weights_["view"] > 0.1

"""Segments follow the links, whatever else the table holds."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.pipeline import make_pipeline

import sklearn_linked as sl
from sklearn_linked import AttributeTransformer, Graph, LinkedClustering, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import describe_clusters, similar_nodes
from sklearn_linked.plots import EmbeddingDisplay

N = 600
TASTES, KINDS = np.arange(N) % 4, np.arange(120) % 4
CITIES = np.random.default_rng(1).choice(["Oslo", "Lima", "Pune", "Kobe", "Bern"], N)


def orders():
    rng = np.random.default_rng(0)
    chances = np.where(TASTES[:, None] == KINDS, 0.3, 0.03)
    customers, products = np.nonzero(rng.random(chances.shape) < chances)
    return pd.DataFrame({"customer": customers, "product": products})


def shop(customers=None, products=None):
    bought = sp.coo_array((np.ones(len(orders())), orders().to_numpy().T))
    return Graph.from_biadjacency(bought, customers, products)


def segmenter(n_clusters="auto"):
    clustering = LinkedClustering(n_clusters, max_clusters=8, random_state=0)
    return make_pipeline(AttributeTransformer(), clustering)


def test_a_city_of_noise_does_not_become_the_segments():
    rng = np.random.default_rng(0)
    categories = np.where(rng.random(120) < 0.5, KINDS, rng.integers(4, size=120))
    products = pd.DataFrame({"category": np.array([*"abcd"])[categories]})
    model = segmenter().fit(shop(pd.DataFrame({"city": CITIES}), products))[-1]
    assert nmi(TASTES, model.labels_[:N]) > 0.9
    assert max(w for name, w in model.column_weights_.items() if "city" in name) < 0.05


def test_a_shop_without_attributes_has_the_planted_number_of_segments():
    model = LinkedClustering(max_clusters=8, random_state=0).fit(shop())
    assert model.n_clusters_ == 4
    assert nmi(TASTES, model.labels_[:N]) > 0.9


def test_a_random_city_changes_no_more_than_a_seed_on_movielens(data_dir):
    with np.load(data_dir / "events" / "movielens_100k.npz") as file:
        ends = file["source"], file["target"]
    rated = sp.csr_array((np.ones(len(ends[0])), ends))
    n_users = rated.shape[0]
    cities = np.random.default_rng(0).choice([*"abcde"], n_users)
    with_city = Graph.from_biadjacency(rated, pd.DataFrame({"city": cities}))
    found = segmenter(4).fit_predict(with_city)[:n_users]
    plain, reseeded = (
        LinkedClustering(4, random_state=seed).fit_predict(
            Graph.from_biadjacency(rated)
        )
        for seed in (0, 1)
    )
    assert nmi(cities, found) < 0.02
    # These tastes have no sharp borders, so another seed also moves some users.
    between_seeds = nmi(plain[:n_users], reseeded[:n_users])
    assert nmi(plain[:n_users], found) > max(between_seeds - 0.05, 0.8)


def blobs(**settings):
    return make_linked_blobs(N, 0, random_state=0, **settings)


def measurements(y, separation):
    rng = np.random.default_rng(0)
    return separation * np.eye(4)[y].repeat(2, axis=1) + rng.normal(size=(N, 8))


def found(graph):
    return LinkedClustering(4, random_state=0).fit_predict(graph)


def test_heavy_tailed_columns_do_as_well_as_tame_ones():
    links, y = blobs(homophily=0.6, mean_degree=6)
    tame = measurements(y, 2.5)
    expected = nmi(y, found(Graph(links.adjacency, tame)))
    assert nmi(y, found(Graph(links.adjacency, np.exp(2 * tame)))) > expected - 0.03
    assert expected > 0.9


@pytest.mark.parametrize("has_attributes", [False, True])
def test_heavy_tailed_weights_do_as_well_as_none(has_attributes):
    links, y = blobs(homophily=0.7, mean_degree=14)
    X = measurements(y, 1) if has_attributes else None
    heavy = sp.triu(links.adjacency, format="csr")
    heavy.data = np.random.default_rng(0).lognormal(0, 3, heavy.nnz)
    assert nmi(y, found(Graph(heavy, X))) > 0.9


def test_heavy_weights_that_tell_the_groups_still_count():
    links, y = blobs(homophily=0.25, mean_degree=60)
    weighted = sp.triu(links.adjacency, format="coo")
    weighted.data = np.where(y[weighted.row] == y[weighted.col], 100.0, 1.0)
    assert nmi(y, found(Graph(weighted))) > 0.95


def test_noise_columns_get_no_weight_and_cost_nothing():
    links, y = blobs(homophily=0.6, mean_degree=6)
    real, rng = measurements(y, 2), np.random.default_rng(1)
    noise = np.hstack([rng.normal(size=(N, 75)), pd.get_dummies(CITIES)])
    model = LinkedClustering(4, random_state=0)
    model.fit(Graph(links.adjacency, np.hstack([real, noise])))
    assert nmi(y, model.labels_) > nmi(y, found(Graph(links.adjacency, real))) - 0.03
    weights = list(model.column_weights_.values())
    assert min(weights[:8]) > 5 * np.mean(weights[8:])


@pytest.mark.parametrize("n_before", [0, 3000, 8000])
def test_a_block_of_noise_words_is_dropped_and_rare_words_are_kept(n_before):
    graph, y = make_linked_blobs(
        N, 1500, n_classes=4, homophily=0.7, mean_degree=12, random_state=0
    )
    noise = sp.random_array((N, 8000), density=0.02, rng=0, format="csr").sign()
    blocks = noise[:, :n_before], graph.attributes, noise[:, n_before:]
    model = LinkedClustering(4, random_state=0)
    model.fit(Graph(graph.adjacency, sp.hstack(blocks)))
    weights = np.array(list(model.column_weights_.values()))
    is_real = np.isin(np.arange(9500), n_before + np.arange(1500))
    assert np.quantile(weights[~is_real], 0.99) < 1e-3
    clean = LinkedClustering(4, random_state=0).fit(graph)
    assert weights[is_real].mean() > 0.7 * weights.max()
    assert nmi(y, model.labels_) > nmi(y, clean.labels_) - 0.02


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
def test_random_links_leave_the_attributes_as_they_are():
    links, y = blobs(homophily=0.25)
    model = PairedRBM(16, random_state=0).fit(
        Graph(links.adjacency, measurements(y, 3))
    )
    assert model.link_embedding_weight_ == 0
    assert set(model.column_weights_.values()) == {1}


@pytest.mark.parametrize("visible", ["auto", "multinomial"])
def test_links_that_replace_noise_serve_newcomers_updates_and_forgetting(visible):
    links, y = blobs(homophily=0.9)
    graph = Graph(links.adjacency, pd.get_dummies(CITIES).astype(float))
    model = PairedRBM(16, visible=visible, random_state=0).fit(graph[:550])
    # Units that the user chose stay, beside an embedding. Otherwise lists replace them.
    assert model.link_embedding_weight_ == (visible != "auto")
    assert set(model.column_weights_.items()) == {(city, 0) for city in CITIES}

    def nearest_group(features):
        means = [features[:500][y[:500] == group].mean(axis=0) for group in range(4)]
        return np.argmax(features[550:] @ np.transpose(means), axis=1)

    features = model.transform(graph)
    assert np.mean(nearest_group(features) == y[550:]) > 0.9
    assert_allclose(model.transform(graph[[590, 3]]), features[[590, 3]], atol=1e-4)
    updated = model.partial_fit(graph[550:]).transform(graph)
    assert np.mean(nearest_group(updated) == y[550:]) > 0.9
    if visible == "auto":
        own_vector = model.components_[:, 590].copy()
    else:
        own_vector = dict(model._steps)["link_embedding"]["vectors"][590]
    assert own_vector.tobytes() in pickle.dumps(model)
    assert own_vector.tobytes() not in pickle.dumps(sl.forget(model, [590]))
    assert (sl.transform(model, [599]) @ updated[599]) > 0.9


@pytest.mark.filterwarnings("ignore:This PairedRBM was fitted with links")
def test_plain_rows_do_not_pass_for_the_nodes_whose_columns_were_noise():
    links, _ = blobs(homophily=0.9)
    noise = np.random.default_rng(0).normal(size=(N, 4))
    model = PairedRBM(16, random_state=0).fit(Graph(links.adjacency, noise))
    features = model.transform(noise[:12])
    assert_allclose(features, features[[0] * 12], atol=1e-6)


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
def test_groups_that_link_to_each_other_are_found_beside_noise():
    rng, groups = np.random.default_rng(0), np.arange(N) % 2
    chances = np.where(groups[:, None] != groups, 11 / N, 0.6 / N)
    links = np.triu(rng.random((N, N)) < chances, 1)
    graph = Graph(links | links.T, rng.normal(size=(N, 10)))
    assert nmi(groups, LinkedClustering(2, random_state=0).fit_predict(graph)) > 0.8


def test_attributes_that_were_noise_get_another_chance_once_the_graph_has_doubled():
    links, y = blobs(homophily=0.9)
    noise = np.random.default_rng(0).normal(size=(N, 4))
    model = PairedRBM(16, random_state=0).fit(Graph(links.adjacency, noise)[:250])
    assert not any(model.column_weights_.values())
    with pytest.raises(ValueError, match="learns from links alone"):
        model.partial_fit(noise)
    telling = Graph(links.adjacency, noise + 3 * np.eye(4)[y])
    model.partial_fit(telling, replace=True)
    assert all(model.column_weights_.values())
    assert model.components_.shape == (16, 4)


@pytest.mark.parametrize("side, groups", [(0, TASTES), (1, KINDS)])
def test_one_side_is_segmented_by_its_links_to_the_other(side, groups):
    graph = shop()
    view = graph[graph.sides == side]
    model = LinkedClustering(4, random_state=0).fit(view)
    assert nmi(groups, model.labels_) > 0.9
    assert_array_equal(model.predict(view), model.labels_)
    assert set(groups[list(similar_nodes(model, view, 5))]) == {groups[5]}

    table = describe_clusters(view, groups, k=1)
    assert table["size"].tolist() == [len(groups) // 4] * 4
    is_inside = TASTES[orders()["customer"]] == KINDS[orders()["product"]]
    assert table["inside_links"].mean() == pytest.approx(is_inside.mean(), abs=0.01)
    assert len(sl.forget(model, [5], side=side).labels_) == len(groups) - 1


@pytest.mark.parametrize("columns", [{"city": CITIES}, {}])
def test_one_table_of_a_database_is_segmented(columns):
    ids = np.array([f"c{number}" for number in range(N)])
    db = sl.Database(
        {
            "customers": pd.DataFrame({"id": ids, "email": ids + "@x.org", **columns}),
            "products": pd.DataFrame({"sku": range(120)}),
            "orders": orders().assign(customer=lambda table: ids[table["customer"]]),
        },
        primary_keys={"customers": "id", "products": "sku"},
        foreign_keys={"orders.customer": "customers", "orders.product": "products"},
    )
    rows = db.rows("customers")
    model = LinkedClustering(max_clusters=8, random_state=0).fit(rows)
    assert nmi(TASTES, model.labels_) > 0.9
    assert_array_equal(model.predict(rows[10:20]), model.labels_[10:20])
    similar = similar_nodes(model, rows, "c5")
    assert {TASTES[int(name[1:])] for name in similar} == {TASTES[5]}
    display = EmbeddingDisplay.from_estimator(model, rows)
    assert_array_equal(display.labels, model.labels_)

    table = describe_clusters(rows, model.labels_, k=1)
    assert table["size"].sum() == N
    assert table["high"].str.startswith("linked to ('products'").all()


def test_a_category_of_noise_borrows_no_agreement_from_its_row():
    links, y = blobs(homophily=0.9)
    # The first group has many more words, which scales its other terms down.
    words = np.hstack([np.eye(4)[y], np.repeat(y[:, None] == 0, 20, axis=1) * 0.5])
    words *= np.random.default_rng(0).random(words.shape) < 0.7
    X = np.hstack([words, np.eye(2)[np.random.default_rng(1).integers(2, size=N)]])
    model = PairedRBM(16, random_state=0).fit(Graph(links.adjacency, X))
    assert max(list(model.column_weights_.values())[-2:]) < 0.2


def test_one_side_is_segmented_by_the_other_sides_columns():
    rng = np.random.default_rng(0)
    bought = 4 * rng.integers(3000, size=(N, 5)) + TASTES[:, None]
    links = sp.coo_array((np.ones(5 * N), (np.arange(N).repeat(5), bought.ravel())))
    shelves = np.array([*"abcd"])[np.arange(links.shape[1]) % 4]
    customers = pd.DataFrame({"city": CITIES})
    graph = Graph.from_biadjacency(links, customers, pd.DataFrame({"shelf": shelves}))
    assert nmi(TASTES, segmenter(4).fit_predict(graph[graph.sides == 0])) > 0.9


@pytest.mark.parametrize("n_cities", [5, 20, 200])
def test_without_links_a_category_does_not_outweigh_clear_groups(n_cities):
    rng = np.random.default_rng(0)
    points = 6 * np.column_stack(np.divmod(TASTES, 2)) + rng.normal(size=(N, 2))
    table = pd.DataFrame(points, columns=["spend", "visits"])
    table["city"] = pd.Categorical(rng.integers(n_cities, size=N))
    assert nmi(TASTES, segmenter(4).fit_predict(table)) > 0.95


def test_similar_rows_of_a_plain_table_are_the_nearest():
    spend = np.random.default_rng(0).normal(500, 100, (N, 1))
    graph = Graph(sp.csr_array((N, N)), spend)
    model = LinkedClustering(3, random_state=0).fit(graph)
    nearest = np.argsort(np.abs(spend[:, 0] - spend[0]))[1:4]
    assert list(similar_nodes(model, graph, 0, k=3)) == nearest.tolist()


def tiers():
    return 5.0 * TASTES[:, None] + np.random.default_rng(0).normal(size=(N, 3))


def test_tiers_along_one_direction_stay_apart_beside_links():
    rng = np.random.default_rng(0)
    chances = np.where(TASTES[:, None] == KINDS, 0.09, 0.04)
    graph = Graph.from_biadjacency(rng.random(chances.shape) < chances, tiers())
    model = LinkedClustering(4, random_state=0).fit(graph)
    assert model.rbm_.n_hops_ > 0
    assert nmi(TASTES, model.labels_[:N]) > 0.8


@pytest.mark.parametrize("has_two_sets", [False, True])
def test_random_links_give_the_segments_of_the_table_alone(has_two_sets):
    links = sp.random_array((N, N), density=0.01, rng=0).sign()
    table = tiers()[:, :1]
    graph = (Graph.from_biadjacency if has_two_sets else Graph)(links, table)
    with pytest.warns(UserWarning, match="follow the attributes"):
        model = LinkedClustering(4, random_state=0).fit(graph)
    assert nmi(found(table), model.labels_[:N]) > 0.99
    assert_array_equal(model.predict(graph), model.labels_)
    assert_array_equal(sl.predict(model, [3, 4]), model.labels_[[3, 4]])

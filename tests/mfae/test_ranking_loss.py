"""What the ranking loss learns between users and items, and when it is used."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked.metrics import recall_at_k

N_USERS, N_ITEMS, N_GROUPS = 600, 900, 30


@pytest.fixture(scope="module")
def links():
    """Too few links for the closed form: each user takes 5 items of its group."""
    rng = np.random.default_rng(0)
    users = np.arange(N_USERS).repeat(5)
    places = rng.integers(N_ITEMS // N_GROUPS, size=len(users))
    items = places * N_GROUPS + users % N_GROUPS
    return np.column_stack([users, items])[rng.permutation(len(users))]


def graph_of(links):
    return Graph.from_edgelist(links, bipartite=True)


def fitted(X, **settings):
    return DropoutMFAE(64, use_paths=False, random_state=0, **settings).fit(X)


def test_a_few_passes_rank_better_than_the_balanced_loss(links):
    edges = graph_of(links).edges
    is_held = np.arange(len(edges)) % 10 == 0
    ranking, balanced = (
        recall_at_k(
            fitted(edges[~is_held], loss=loss, max_iter=3), edges[is_held], k=30
        )
        for loss in ("ranking", "balanced")
    )
    assert ranking > max(0.85, balanced + 0.1)


@pytest.mark.parametrize("side", [0, 1])
def test_both_node_sets_are_embedded_by_their_groups(links, side):
    graph = graph_of(links)
    nodes = graph[graph.sides == side]
    embedding = fitted(graph).transform(nodes)
    assert_allclose(np.linalg.norm(embedding, axis=1), 1, rtol=1e-4)
    found = KMeans(N_GROUPS, n_init=3, random_state=0).fit_predict(embedding)
    groups = nodes.names.astype(int) % N_GROUPS
    assert normalized_mutual_info_score(groups, found) > 0.9


@pytest.mark.parametrize(
    "kind, settings, expected",
    [
        ("two sets", {}, "ranking"),
        ("two sets", {"dropout_mode": "penalty"}, "balanced"),
        ("one set", {}, "balanced"),
        ("timed", {}, "ranking"),
        ("timed", {"half_life": None}, "ranking"),
    ],
)
def test_auto_is_the_loss_that_the_manual_names(links, kind, settings, expected):
    table = {"source": links[:200, 0], "target": links[:200, 1] + N_USERS}
    if kind == "timed":
        table["time"] = np.arange(200)
    graph = Graph.from_edgelist(table, bipartite=kind != "one set")
    auto, named = (
        fitted(graph, loss=loss, max_iter=1, **settings) for loss in ("auto", expected)
    )
    assert_array_equal(auto.components_, named.components_)


def test_the_network_reads_the_attributes_of_a_users_items(links):
    def catalog(ids):
        groups = np.eye(N_GROUPS)[ids % N_GROUPS]
        return {"id": ids} | {f"in {g}": groups[:, g] for g in range(N_GROUPS)}

    graph = Graph.from_edgelist(
        links, (None, catalog(np.arange(N_ITEMS))), bipartite=True
    )
    model = DropoutMFAE(use_paths=False, random_state=0).fit(graph)
    # Each guest has one item, which is new too, so only its attributes tell anything.
    guests, items = N_USERS + np.arange(N_GROUPS), N_ITEMS + np.arange(N_GROUPS)
    visits = Graph.from_edgelist(
        np.column_stack([guests, items]), (None, catalog(items)), bipartite=True
    )
    listed = model.recommend(guests, 5, graph=visits)[0]
    assert np.mean(listed % N_GROUPS == items[:, None] % N_GROUPS) > 0.9


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
def test_every_view_has_a_spread_under_dropout(links, views):
    model = fitted(graph_of(links), views=views, max_iter=1)
    assert (model.score_pairs(links[:20], return_std=True)[1] > 0).all()


@pytest.mark.parametrize("side", [0, 1])
def test_one_node_set_without_the_other_can_be_fitted(links, side):
    graph = graph_of(links[:50])
    nodes = graph[graph.sides == side]
    with pytest.warns(UserWarning, match="has no links"):
        model = DropoutMFAE(4, random_state=0).fit(nodes)
    assert np.isfinite(model.transform(nodes)).all()


def test_the_penalty_is_refused_with_the_ranking_loss(links):
    with pytest.raises(ValueError, match='Fit with loss="balanced"'):
        fitted(graph_of(links), loss="ranking", dropout_mode="penalty")


def test_an_update_teaches_new_users_and_items(links):
    is_new = (links[:, 0] >= 570) | (links[:, 1] >= 870)
    model = fitted(graph_of(links[~is_new])).partial_fit(graph_of(links[is_new]))
    users = np.arange(570, 600)
    items = model.recommend(users, k=10)[0].astype(int)
    assert np.mean(items % N_GROUPS == users[:, None] % N_GROUPS) > 0.9
    new_items = np.unique(links[links[:, 1] >= 870, 1])
    best = model.recommend(new_items - 870, k=1, candidates=new_items)[0].astype(int)
    assert np.mean(best[:, 0] == new_items) > 0.7

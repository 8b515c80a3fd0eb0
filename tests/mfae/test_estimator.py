"""What `DropoutMFAE` learns from each kind of graph."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc, precision_at_k


def mfae(**settings):
    defaults = {"n_components": 16, "max_iter": 20, "batch_size": 64, "random_state": 0}
    return DropoutMFAE(**{**defaults, **settings})


def communities(n_features=0, mean_degree=20):
    return make_linked_blobs(
        240,
        n_features,
        mean_degree=mean_degree,
        homophily=0.95,
        attribute_signal=0.7,
        random_state=0,
    )


def share_in_class(names, classes, wanted):
    return np.mean(classes[names] == wanted[:, None])


@pytest.fixture(scope="module")
def ratings():
    """Users by items, in three groups of each."""
    users, items = np.arange(150) % 3, np.arange(60) % 3
    chances = np.where(users[:, None] == items, 0.45, 0.02)
    R = sp.csr_array(
        np.random.default_rng(0).random(chances.shape) < chances, dtype=float
    )
    return R, users, items


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"views": "mf"},
        {"views": "ae"},
        {"n_negatives": 64},
        {"n_negatives": None, "loss": "plain", "max_iter": 40},
        {"input_dropout": 0, "hidden_dropout": 0},
        {"dropout_mode": "penalty"},
    ],
    ids=str,
)
def test_each_variant_predicts_held_out_links(settings):
    graph, y = communities()
    model = mfae(**settings).fit(graph.edges[300:])
    assert model.score(graph.edges[:300]) > 0.75
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    features = model.transform(graph)
    assert LogisticRegression().fit(features, y).score(features, y) > 0.9


@pytest.mark.parametrize(
    "change",
    [
        {"rho": 3},
        {"input_dropout": 0.1},
        {"hidden_dropout": 0.1},
        {"n_negatives": 5},
        {"learning_rate": 0.001},
        {"batch_size": 7},
        {"random_state": 1},
    ],
    ids=str,
)
def test_every_setting_reaches_the_weights(change):
    graph = communities()[0].subgraph(range(60))
    first, second = (mfae(max_iter=2, **s).fit(graph).components_ for s in ({}, change))
    assert np.abs(first - second).max() > 1e-3


def test_the_mf_view_reads_identity_and_the_autoencoder_links():
    graph, _ = communities()
    unlinked = graph.edges[:0]
    mf, ae = (mfae(views=views, max_iter=3).fit(graph) for views in ("mf", "ae"))
    assert_array_equal(mf.transform(unlinked), mf.transform(graph))
    assert np.ptp(ae.transform(unlinked), axis=0).max() == 0
    assert_allclose(ae.transform(graph.adjacency), ae.transform(graph), atol=1e-6)


def test_the_plain_loss_gives_logits_of_the_chance_of_a_link():
    graph, _ = communities()
    model = mfae(loss="plain", max_iter=40, alpha=0, input_dropout=0, hidden_dropout=0)
    model.set_params(views="mf")  # the mean of two views' logits is not calibrated
    chances = expit(model.fit(graph).score_candidates(None))
    assert chances.mean() == pytest.approx(graph.adjacency.mean(), rel=0.25)


def test_heavy_links_count_more_and_their_unit_does_not_matter():
    heavy, y = communities()
    light, other = make_linked_blobs(
        240, 0, mean_degree=20, homophily=0.95, random_state=1
    )
    links = (20 * heavy.adjacency).maximum(light.adjacency)
    model = mfae().fit(Graph(links))
    assert share_in_class(model.recommend(k=5)[0], y, y) > 0.85
    followed = [
        share_in_class(fitted.recommend(k=10)[0], other, other)
        for fitted in (model, mfae().fit(Graph(links > 0)))
    ]
    assert followed[0] < followed[1] - 0.2
    assert_allclose(
        mfae().fit(Graph(1024 * links)).components_, model.components_, atol=1e-4
    )


def test_attributes_help_where_links_are_few():
    graph, _ = communities(60, mean_degree=3)
    described, bare = (
        mfae().fit(edges[100:]).score(edges[:100])
        for edges in (graph.edges, Graph(graph.adjacency).edges)
    )
    assert described > max(0.75, bare + 0.1)


def test_two_node_sets_recommend_in_both_directions(ratings):
    R, users, items = ratings
    model = mfae().fit(R)
    assert model.components_.shape == (16, 210)
    assert share_in_class(model.recommend(k=3)[0], items, users) > 0.9
    assert share_in_class(model.recommend(k=3, side=1)[0], users, items) > 0.9


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
def test_new_users_are_served_from_their_first_links(ratings, views):
    R, users, items = ratings
    model = mfae(views=views).fit(R[:120])
    names, _ = model.recommend(range(120, 150), k=3, graph=R)
    assert share_in_class(names, items, users[120:]) > 0.85
    assert not R.toarray()[np.arange(120, 150)[:, None], names].any()
    judge = LogisticRegression().fit(model.transform(R[:120]), users[:120])
    assert judge.score(model.transform(R[120:]), users[120:]) > 0.85


@pytest.mark.parametrize("brings", ["links", "attributes"])
def test_new_nodes_get_and_are_recommendations_without_a_refit(brings):
    graph, y = communities(60 if brings == "attributes" else 0)
    model, later = mfae().fit(graph[:200]), graph
    if brings == "attributes":
        later = Graph(np.zeros((40, 40)), graph.attributes[200:], names=range(200, 240))
    new, old = np.arange(200, 240), np.arange(200)
    for nodes, candidates in ((new, old), (old, new)):
        names, _ = model.recommend(nodes, k=3, graph=later, candidates=candidates)
        assert share_in_class(names, y, y[nodes]) > 0.8


def test_cross_validation_on_the_rows_of_a_matrix_scores_new_nodes(ratings):
    assert cross_val_score(mfae(), ratings[0], cv=3).min() > 0.7


def test_a_search_on_links_prefers_a_model_that_learns():
    grid = {"learning_rate": [1e-6, 0.02]}
    search = GridSearchCV(
        mfae(max_iter=10, use_paths=False),
        grid,
        scoring=precision_at_k,
        cv=2,
        refit=False,
    )
    assert search.fit(communities()[0].edges).best_params_ == {"learning_rate": 0.02}


def test_return_std_is_repeatable_symmetric_and_leaves_the_scores_alone():
    graph, _ = communities(60)
    model, pairs = mfae(max_iter=5).fit(graph[:220]), graph.edges.pairs[:50]
    scores, std = model.score_pairs(pairs, graph=graph, return_std=True)
    assert_array_equal(scores, model.score_pairs(pairs, graph=graph))
    assert (std > 0).all()
    mirrored = model.score_pairs(pairs[:5, ::-1], graph=graph, return_std=True)[1]
    assert_allclose(mirrored, std[:5], rtol=1e-5)
    assert model.score_pairs([], return_std=True)[1].shape == (0,)


def test_return_std_grows_with_dropout_as_theory_says():
    graph, _ = communities()
    model, spreads = mfae(max_iter=5).fit(graph), []
    for rate in (0, 0.2, 0.5):
        model.set_params(input_dropout=0, hidden_dropout=rate)
        spreads.append(model.score_pairs(graph.edges[:200], return_std=True)[1].mean())
    # A unit kept with chance 1 - p and scaled up has variance p / (1 - p).
    assert_allclose(np.array(spreads) / spreads[2], [0, 0.5, 1], atol=0.05)


def test_the_exact_loss_is_refused_on_a_large_graph():
    with pytest.raises(ValueError, match="n_negatives=None is limited"):
        mfae(n_negatives=None, n_components=1).fit(Graph(sp.eye_array(50_001, k=1)))


def test_the_penalty_is_refused_around_a_huge_hub():
    star = Graph.from_edgelist([(0, leaf) for leaf in range(1, 5002)])
    with pytest.raises(ValueError, match='"penalty" is limited.*5,001'):
        mfae(dropout_mode="penalty").fit(star)


def test_scores_follow_popularity_where_links_do():
    rng = np.random.default_rng(0)
    fame = 1 / np.arange(1, 301) ** 0.7
    ends = rng.choice(300, (2, 2500), p=fame / fame.sum())
    edges = Graph(sp.coo_array((np.ones(2500, bool), ends), (300, 300))).edges
    rivals = rng.integers(300, size=(2000, 2))
    truth = fame[np.vstack([edges[:300].pairs, rivals])].prod(axis=1)
    best = roc_auc_score(np.arange(2300) < 300, truth)
    assert link_auc(mfae().fit(edges[300:]), edges[:300]) > best - 0.06

"""`PairedRBM` on links with a direction, a time or a type."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from rbm.clusters import accuracy
from sklearn.pipeline import make_pipeline

from sklearn_linked import EdgePairer, Graph, PairedRBM, forget
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc

pytestmark = pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
N = 300


def rbm(**settings):
    return PairedRBM(16, random_state=0, **settings)


def random_links(density, seed=1):
    return np.random.default_rng(seed).random((N, N)) < density


def block_links(groups, flows, density=0.12):
    """Link each group in `flows` to its target group, at random."""
    allowed = np.zeros((groups.max() + 1,) * 2, bool)
    allowed[tuple(np.transpose(flows))] = True
    return random_links(density) & allowed[groups][:, groups]


@pytest.mark.parametrize("attributes", ["none", "noise", "of the third group"])
def test_senders_and_receivers_with_the_same_neighbors_separate(attributes):
    groups, rng = np.arange(N) % 3, np.random.default_rng(0)
    A = block_links(groups, [(0, 2), (2, 1)])
    X = None if attributes == "none" else rng.random((N, 40)) < 0.2
    if attributes == "of the third group":
        X[groups == 2, :20] = False
    is_outer = groups < 2
    directed, merged = (
        accuracy(rbm().fit_transform(graph)[is_outer], groups[is_outer])
        for graph in (Graph(A, X, directed=True), Graph(A, X))
    )
    assert directed > 0.97
    assert merged < 0.65


def test_groups_that_differ_in_whom_they_send_to_separate():
    groups = np.arange(N) % 4
    A = block_links(groups, [(0, 2), (3, 0), (1, 3), (2, 1)], 0.2)
    assert accuracy(rbm().fit_transform(Graph(A, directed=True)), groups) > 0.95


def test_random_directions_cost_nothing():
    graph, _ = make_linked_blobs(N, 60, random_state=0)
    upper = np.triu(graph.adjacency.toarray())
    is_flipped = random_links(0.5)
    directed = Graph(
        upper * is_flipped + (upper * ~is_flipped).T, graph.attributes, directed=True
    )
    features, merged = (rbm().fit_transform(X) for X in (directed, graph))
    assert (features * merged).sum(axis=1).min() > 0.99


@pytest.mark.parametrize("n_features", [0, 100])
def test_a_dense_random_type_does_not_drown_a_sparse_good_one(n_features):
    graph, y = make_linked_blobs(
        N, n_features, homophily=0.9, attribute_signal=0.25, random_state=0
    )
    types = {"noise": 1000 * random_links(0.2), "good": graph.adjacency}
    model = rbm()
    found = accuracy(model.fit_transform(Graph(types, graph.attributes)), y)
    assert found > accuracy(rbm().fit_transform(graph), y) - 0.01
    assert model.link_type_weights_ == {"noise": 0, "good": 1}


@pytest.mark.parametrize("n_memberships", [1, 2])
def test_shared_venues_that_mean_nothing_do_not_drown_a_weak_type(n_memberships):
    y = np.arange(N) % 3
    good = block_links(y, [(k, k) for k in range(3)], 0.1) | random_links(0.03, 2)
    venues = np.random.default_rng(0).integers(60, size=(n_memberships, N))
    visits = np.eye(60)[venues].sum(axis=0)
    shared = np.triu(visits @ visits.T > 0, 1)
    features = rbm().fit_transform(Graph({"venue": shared, "good": good}))
    assert accuracy(features, y) > 0.95


def test_types_that_each_tell_a_half_are_joined_and_can_be_set_by_hand():
    y = np.arange(N) % 4
    same = [(0, 0), (1, 1)]
    graph = Graph(
        {"a": block_links(y % 2, same, 0.05), "b": block_links(y // 2, same, 0.3)}
    )
    assert accuracy(rbm().fit_transform(graph), y) > 0.95
    pipe = make_pipeline(EdgePairer(link_type_weights={"a": 0}), rbm())
    features = pipe.fit_transform(graph)
    assert pipe[1].link_type_weights_ == {"a": 0, "b": 1}
    assert accuracy(features, y // 2) == 1
    assert accuracy(features, y) < 0.7


@pytest.mark.parametrize("n_features", [0, 60])
def test_direction_types_signs_and_weights_combine_also_for_new_nodes(n_features):
    blobs, y = make_linked_blobs(
        N, n_features, n_classes=2, mean_degree=16, homophily=0.9, random_state=0
    )
    follows = sp.triu(blobs.adjacency) * 7
    rates = random_links(0.03) * np.where(y[:, None] == y, 0.5, -2)
    graph = Graph({"follows": follows, "rates": rates}, blobs.attributes, directed=True)
    model = rbm().fit(graph[:260])
    assert min(model.link_type_weights_.values()) > 0.2
    for fitted in model, pickle.loads(pickle.dumps(model)).partial_fit(graph[260:]):
        features = fitted.transform(graph)
        assert accuracy(features[260:], y[260:]) > 0.9
        assert_allclose(
            fitted.transform(graph[[290, 4]]), features[[290, 4]], atol=1e-4
        )
        scores = fitted.recommend([299], k=3, graph=graph, link_type="follows")[1]
        assert np.isfinite(scores).all()


@pytest.mark.parametrize(
    "links, directed, message",
    [
        ({"a": random_links(0.1)}, True, "directed=False"),
        (random_links(0.1), False, "link types"),
        ({"b": random_links(0.1)}, False, "Unknown link type 'b'"),
    ],
)
def test_links_of_another_kind_are_refused(links, directed, message):
    model = rbm(max_iter=1).fit(Graph({"a": random_links(0.003)}))
    with pytest.raises(ValueError, match=message):
        model.transform(Graph(links, directed=directed))


def test_scores_follow_the_direction():
    groups = np.arange(N) % 3
    A = block_links(groups, [(0, 1), (1, 2), (2, 0)])
    edges = Graph(A, directed=True).edges
    model, pairs = rbm().fit(edges[300:]), edges[:300].pairs
    assert np.mean(model.score_pairs(pairs) > model.score_pairs(pairs[:, ::-1])) > 0.9


def test_recent_events_count_more():
    rng, times = np.random.default_rng(0), np.arange(4000)
    sources = rng.integers(100, size=4000)
    targets = 100 + times // 20 + rng.integers(80, size=4000)
    table = {"source": sources, "target": targets, "time": times}
    events = Graph.from_edgelist(table, bipartite=True).events
    timed, timeless = (rbm(half_life=h).fit(events[:3800]) for h in ("auto", None))
    assert timed.half_life_ < 1000
    assert timeless.half_life_ is None
    assert link_auc(timed, events[3800:]) > link_auc(timeless, events[3800:]) + 0.1
    assert np.isfinite(timed.partial_fit(events[3800:]).recommend(k=2)[1]).all()


def test_scoring_changes_nothing_stored_and_the_stored_model_scores_alike(monkeypatch):
    graph = Graph(block_links(np.arange(N) % 3, [(0, 1), (1, 2)]), directed=True)
    model, pairs = rbm().fit(graph), graph.edges.pairs[:50]
    assert not model._cache  # fitting has not trained the scores
    stored = pickle.dumps(model)
    scores = model.score_pairs(pairs)
    assert pickle.dumps(model) == stored
    # A later release may learn in another way, so loading must not depend on it.
    monkeypatch.delattr("sklearn_linked._rbm.serving.learn_blends")
    assert_array_equal(pickle.loads(stored).score_pairs(pairs), scores)


@pytest.mark.parametrize("change", ["update", "forget"])
def test_a_loaded_model_changes_as_the_one_that_was_stored(change):
    graph = Graph(block_links(np.arange(N) % 3, [(0, 1), (1, 2)]), directed=True)
    model = rbm().fit(graph.edges[50:])
    loaded = pickle.loads(pickle.dumps(model))
    for either in model, loaded:
        if change == "update":
            either.partial_fit(graph.edges[:50])
        else:
            forget(either, [0, 1])
    assert_array_equal(loaded.recommend()[1], model.recommend()[1])


def test_noise_attributes_do_not_hide_groups_that_link_to_each_other():
    y = np.arange(N) % 4
    links = block_links(y, [(0, 1), (2, 3)], 0.2) | random_links(0.01, 2)
    noise = np.random.default_rng(0).random((N, 40)) < 0.2
    assert accuracy(rbm().fit_transform(Graph(links, noise)), y) > 0.95

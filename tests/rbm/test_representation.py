"""From hidden units to features: Eq. 45, hops and the refinement, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from rbm.clusters import accuracy
from rbm.exact import Exact, states
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from sklearn_linked import Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs


def weighted_data(signed):
    """Return links, with node 0 isolated, and binary attributes."""
    rng = np.random.default_rng(0)
    weights = rng.choice([-1.5 if signed else 1.5, 0.5, 1, 2], (40, 40))
    A = np.triu(weights * (rng.random((40, 40)) < 0.1), 1)
    A[0] = 0
    return A + A.T, (rng.random((40, 12)) < 0.5).astype(float)


def strong_model(graph, **settings):
    """Return a fitted model with parameters large enough for every term to count."""
    model = PairedRBM(5, visible="bernoulli", max_iter=2, random_state=0, **settings)
    exact = Exact.random(5, 12)
    model.fit(graph)
    model.components_, model.metric_, model.intercept_hidden_, _ = exact
    return model, exact


def hop_matrix(A, model):
    root = np.sqrt(np.abs(A).sum(axis=1)).clip(1e-9)
    step, weights = A / np.outer(root, root), [1, *model.hop_weights_]
    assert len(weights) == model.n_hops + 1
    return sum(w * np.linalg.matrix_power(step, k) for k, w in enumerate(weights))


@pytest.mark.parametrize("signed", [False, True])
def test_paper_mode_gives_equation_45(signed):
    A, X = weighted_data(signed)
    model, exact = strong_model(Graph(A, X), n_hops=0, normalize=False)
    found, alone = model.transform(Graph(A, X)), expit(X @ exact.W.T + exact.b)
    assert_allclose(found, exact.representation(X, A), atol=3e-3)
    assert_allclose(found[0], alone[0], atol=1e-6)
    assert np.abs(found - alone).max() > 0.1


@pytest.mark.parametrize("signed", [False, True])
def test_one_message_a_node_is_equation_45_to_first_order(signed):
    A, X = weighted_data(signed)
    graph = Graph(A, X)
    # "roles" asks for the first-order form, and is no step on an undirected graph.
    model, exact = strong_model(graph, n_hops=0, refine=["roles"])
    model.metric_ = exact.M / 20
    first, second = (step["center"] for _, step in model.__getstate__()["_steps"])

    def features(hidden):
        return normalize(normalize(hidden - first) - second)

    expected = features(Exact.of(model).representation(X, A))
    effect = np.abs(expected - features(expit(X @ exact.W.T + exact.b))).max()
    assert np.abs(model.transform(graph) - expected).max() < effect / 10


@pytest.mark.parametrize(
    "step, width",
    [
        ("pooling", 1),
        ("pooling", 7),
        ("projection", 7),
        ("diffusion", 1),
        ("diffusion", 80),
    ],
)
def test_each_step_can_be_switched_off(step, width):
    graph, _ = make_linked_blobs(120, 40, random_state=0)
    model = PairedRBM(width, n_hops=2, max_iter=1, random_state=0)
    everything = model.fit_transform(graph)
    others = {"pooling", "projection", "diffusion"} - {step}
    found = model.set_params(refine=others).fit_transform(graph)
    assert found.shape == everything.shape
    assert width == 1 or np.abs(found - everything).max() > 0.05
    assert_array_equal(model.transform(graph), found)
    assert_allclose(model.transform(graph[[9, 2]]), found[[9, 2]], atol=1e-5)


def test_an_unknown_step_is_refused():
    with pytest.raises(ValueError, match="unknown step 'hops'.*pooling"):
        PairedRBM(refine=["hops"]).fit(np.eye(3))


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_unit_of_link_weights_changes_the_metric_and_not_the_features(scale):
    A, X = weighted_data(False)
    first, second = (
        PairedRBM(5, n_hops=1, refine=False, random_state=0).fit(Graph(links, X))
        for links in (A, scale * A)
    )
    assert_allclose(scale * second.metric_, first.metric_, atol=1e-4)
    found = second.transform(Graph(scale * A, X))
    assert_allclose(found, first.transform(Graph(A, X)), atol=1e-3)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("n_hops", [1, 3])
def test_hops_without_normalizing_are_a_weighted_mean(n_hops, signed):
    A, X = weighted_data(signed)
    model, exact = strong_model(Graph(A, X), n_hops=n_hops, normalize=False)
    pooled = hop_matrix(A, model) @ (exact.representation(X, A) - 0.5)
    expected = 0.5 + pooled / hop_matrix(np.abs(A), model).sum(axis=1)[:, None]
    assert_allclose(model.transform(Graph(A, X)), expected, atol=3e-3)
    assert_allclose(
        model.transform(Graph(A, X)[[9, 0, 9]]), expected[[9, 0, 9]], atol=3e-3
    )


@pytest.mark.parametrize("n_hops", [0, 2])
def test_normalizing_centers_and_scales_before_and_after_the_hops(n_hops):
    A, X = weighted_data(False)
    model = PairedRBM(5, visible="bernoulli", n_hops=n_hops, refine=False)
    found = model.set_params(random_state=0).fit_transform(Graph(A, X))
    exact, hops = Exact.of(model), hop_matrix(A, model)
    alone = expit(X @ exact.W.T + exact.b)
    center = (hops @ normalize(alone - alone.mean(axis=0))).mean(axis=0)
    pooled = hops @ normalize(exact.representation(X, A) - alone.mean(axis=0))
    assert_allclose(found, normalize(pooled - center), atol=0.01)


def test_a_node_feels_attributes_exactly_one_step_beyond_its_hops():
    path, X = sp.eye_array(40, k=1), weighted_data(False)[1]
    model, _ = strong_model(Graph(path, X), n_hops=2, normalize=False)
    changed = np.vstack([1 - X[:1], X[1:]])
    moved = model.transform(Graph(path, changed)) != model.transform(Graph(path, X))
    assert_array_equal(np.flatnonzero(moved.any(axis=1)), range(4))


def test_refining_draws_classes_together_and_keeps_unit_rows():
    graph, y = make_linked_blobs(300, 100, random_state=0)
    plain, refined = (
        PairedRBM(16, refine=refine, random_state=0).fit_transform(graph)
        for refine in (False, True)
    )
    assert silhouette_score(refined, y) > silhouette_score(plain, y)
    assert_allclose(np.linalg.norm([plain, refined], axis=2), 1, atol=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_a_few_links_are_not_memorized(seed):
    graph, y = make_linked_blobs(
        400, 1000, n_classes=5, mean_degree=1.5, attribute_signal=0.4, random_state=seed
    )
    linked, unlinked = (
        accuracy(PairedRBM(random_state=0).fit_transform(X), y)
        for X in (graph, graph.attributes)
    )
    assert linked > unlinked - 0.06


def test_pooling_helps_with_weak_words_also_on_unseen_nodes():
    graph, y = make_linked_blobs(
        1200, 1500, n_classes=6, attribute_signal=0.17, random_state=0
    )

    def unseen_accuracy(refine):
        model = PairedRBM(32, refine=refine, random_state=0).fit(graph[:1000])
        return accuracy(model.transform(graph[1000:]), y[1000:])

    assert unseen_accuracy(True) > unseen_accuracy(["projection", "diffusion"]) + 0.05


def test_measurements_without_links_keep_their_weaker_directions():
    X, y = load_wine(return_X_y=True)
    assert accuracy(PairedRBM(random_state=0).fit_transform(X), y) > 0.93


@pytest.mark.parametrize("value", [0, 1])
def test_nodes_with_the_same_attributes_get_finite_features(value):
    ring = sp.eye_array(30, k=1)
    graph = Graph(ring, np.full((30, 4), value))
    found = PairedRBM(4, n_hops=2, random_state=0).fit_transform(graph)
    assert np.isfinite(found).all()


@pytest.fixture(scope="module")
def two_camps():
    """Six noisy bits a node that show its camp, and links mostly inside camps."""
    graph, y = make_linked_blobs(300, 0, n_classes=2, homophily=0.95, random_state=0)
    chances = np.where(np.arange(6) % 2 == y[:, None], 0.85, 0.15)
    X = (np.random.default_rng(0).random((300, 6)) < chances).astype(float)
    return Graph(graph.adjacency, X), X[graph.edges.pairs.T]


@pytest.mark.parametrize("sampler", ["pcd", "cd"])
def test_the_exact_likelihood_of_pairs_rises_in_training(two_camps, sampler):
    graph, (v1, v2) = two_camps
    model = PairedRBM(3, visible="bernoulli", n_hops=0, normalize=False)
    model.set_params(sampler=sampler, alpha=0, random_state=0)
    fits = [Exact.of(model.set_params(max_iter=n).fit(graph)) for n in (1, 8, 60)]
    curve = [fit.log_likelihood(v1, v2) for fit in fits]
    assert curve[0] < min(curve[1:])
    if sampler == "pcd":  # contrastive divergence follows the likelihood only roughly
        assert curve[1] < curve[2]
        assert curve[2] > fits[2].log_likelihood(v1, v2, a=0)  # M earns its place
        assert curve[2] > fits[2].log_likelihood(v1, np.roll(v2, 1, axis=0))
    # Independent bits get 12 log(1/2).
    assert curve[2] > 12 * np.log(0.5) + 1
    assert_array_equal(fits[2].M, fits[2].M.T)


def test_an_ordinary_rbm_learns_the_datas_means_and_correlations(two_camps):
    X = two_camps[0].attributes
    model = PairedRBM(3, visible="bernoulli", max_iter=100, alpha=0, random_state=0)
    exact, v = Exact.of(model.fit(X)), states(6)
    chances = exact.single().sum(axis=1)
    assert_allclose(v.T @ (v * chances[:, None]), X.T @ X / len(X), atol=0.05)
    assert not exact.M.any()

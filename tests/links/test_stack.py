import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from common import split_links
from links.cases import AttributeProduct, brute_top_k, random_adjacency
from numpy.testing import assert_allclose, assert_array_equal
from real_data import load
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_linked import (
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
    StackedLinkPredictor,
    partial_fit,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc, precision_at_k

GRAPH = make_linked_blobs(150, 60, attribute_signal=0.7, random_state=0)[0]
TRAIN, TEST = split_links(GRAPH, 0.8, 0)


def quick_stack(**parameters):
    base = HeuristicLinkPredictor("random_walk")
    return StackedLinkPredictor(base, random_state=0).set_params(**parameters)


@pytest.fixture(scope="module")
def model():
    return quick_stack(n_candidates=20).fit(TRAIN)


def top_ten_promised_over_found(stack, test):
    names, chances = stack.recommend()
    links = Graph.from_edgelist(test.pairs, np.arange(len(names))).adjacency
    owners = np.arange(len(names)).repeat(10)
    return chances.mean() / links[owners, names.ravel()].mean()


@pytest.mark.parametrize("classifier", [None, ExtraTreesClassifier(10)])
def test_probabilities_are_calibrated_at_the_real_rate_of_links(classifier):
    graph = make_linked_blobs(800, 60, mean_degree=20, random_state=0)[0]
    train, test = split_links(graph, 0.85, 0)
    stack = quick_stack(estimator=HeuristicLinkPredictor(), classifier=classifier)
    assert 1 / 1.5 < top_ten_promised_over_found(stack.fit(train), test) < 1.5
    pairs = np.random.default_rng(0).integers(800, size=(3000, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    rate = len(test) / (800 * 799 / 2)
    assert stack.score_pairs(pairs).mean() == pytest.approx(rate, rel=0.3)


@pytest.mark.usefixtures("data_dir")
def test_the_top_ten_is_calibrated_on_cora():
    train, test = split_links(load("cora", attributes=False)[0], 0.85, 0)
    stack = quick_stack(estimator=HeuristicLinkPredictor()).fit(train)
    assert 1 / 1.5 < top_ten_promised_over_found(stack, test) < 1.5


def test_recommend_reranks_the_short_list_by_probability(model):
    options = {"candidates": np.arange(0, 150, 2), "exclude": TEST}
    short_lists = model.estimator_.recommend(k=20, **options)[0]
    pairs = np.column_stack([np.repeat(np.arange(150), 20), short_lists.ravel()])
    chances = model.score_pairs(pairs).reshape(150, 20)
    names, scores = model.recommend(k=5, **options)
    assert_allclose(scores, -np.sort(-chances)[:, :5], rtol=1e-6)
    assert_array_equal(names[:, 0], short_lists[np.arange(150), chances.argmax(axis=1)])


def test_score_candidates_ranks_as_recommend_does_and_then_as_the_base(model):
    block = model.score_candidates(None)
    is_allowed = model._graph.adjacency.toarray() + np.eye(150) == 0
    assert_allclose(brute_top_k(block, is_allowed, 20), model.recommend(k=20), 1e-6)
    later = np.take_along_axis(block, model.estimator_.recommend(k=60)[0][:, 20:], 1)
    assert (np.diff(later) <= 0).all()
    assert 0 <= block.min() < block.max() < 1


def test_a_long_list_outgrows_the_short_list_and_is_padded(model):
    names, scores = model.recommend([0], k=200)
    n_candidates = 149 - model._graph.adjacency[[0]].nnz
    assert len(set(names[names >= 0])) == np.isfinite(scores).sum() == n_candidates


def test_one_seed_gives_one_result_from_the_links_in_view_alone(model):
    alone = Graph(model._graph.adjacency, GRAPH.attributes)
    other = clone(model).set_params(n_jobs=1).fit(alone)
    assert_array_equal(other.recommend(), model.recommend())
    assert_array_equal(model.score_pairs(TEST), model.score_pairs(TEST.pairs[:, ::-1]))


def test_inference_leaves_the_pickle_as_it_was():
    stack = quick_stack().fit(TRAIN)
    stored = pickle.dumps(stack)
    expected = stack.recommend(graph=TEST), stack.recommend()
    assert pickle.dumps(stack) == stored
    assert b"sklearn_linked._" not in stored
    restored = pickle.loads(stored)
    assert_array_equal((restored.recommend(graph=TEST), restored.recommend()), expected)


def test_auc_is_chance_on_a_random_graph():
    edges = Graph(random_adjacency(300, 0.05)).edges
    stack = quick_stack(classifier=LogisticRegression(solver="newton-cholesky"))
    scores = cross_val_score(stack, edges, cv=3)
    assert scores.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    "base", [HeuristicLinkPredictor(), DropoutMFAE(16, max_iter=5)]
)
def test_new_nodes_are_served_by_their_attributes_and_first_links(base):
    stack = quick_stack(estimator=base).fit(GRAPH.subgraph(slice(120)))
    late = GRAPH.edges[GRAPH.edges.pairs.max(axis=1) >= 120]
    assert link_auc(stack, late) > 0.65
    names, scores = stack.recommend([140], graph=GRAPH[120:])
    assert np.isfinite(scores).all()
    assert not np.isin(names, GRAPH.adjacency[[140]].indices).any()


def test_an_update_keeps_the_attributes_that_the_base_ignores():
    stack = quick_stack().fit(GRAPH.subgraph(slice(120)))
    expected = stack.recommend([5, 140], graph=GRAPH[120:])
    assert_array_equal(partial_fit(stack, GRAPH[120:]).recommend([5, 140]), expected)


def test_two_node_sets():
    rng = np.random.default_rng(0)
    is_alike = np.arange(90)[:, None] % 3 == np.arange(60) % 3
    graph = Graph.from_biadjacency(rng.random((90, 60)) < 0.01 + 0.3 * is_alike)
    train, test = split_links(graph, 0.8, 0)
    stack = quick_stack().fit(train)
    assert link_auc(stack, test) > 0.75
    assert is_alike[np.arange(90)[:, None], stack.recommend(k=3)[0]].mean() > 0.9
    assert stack.score_candidates([0], side=1).shape == (1, 90)


@pytest.mark.parametrize(
    "base", [HeuristicLinkPredictor(), DropoutMFAE(16, max_iter=5)]
)
@pytest.mark.parametrize("n_nodes", [3, 4, 8])
def test_tiny_graphs_give_probabilities(base, n_nodes):
    stack = quick_stack(estimator=base).fit(Graph(sp.eye_array(n_nodes, k=1)))
    assert 0 < stack.score_pairs([(0, 2)])[0] < 1
    assert np.isfinite(stack.score_candidates(None)).all()


@pytest.mark.parametrize("adjacency", [np.zeros((3, 3)), np.ones((3, 3))])
def test_a_graph_with_nothing_to_learn_from_says_so(adjacency):
    with pytest.warns(UserWarning, match="the same probability"):
        stack = quick_stack().fit(adjacency)
    assert 0 < stack.score_pairs([(0, 1)]) == stack.score_pairs([(0, 2)]) < 1


def test_a_classifier_that_is_certain_still_gives_finite_odds():
    stack = quick_stack(classifier=DecisionTreeClassifier()).fit(TRAIN)
    chances = stack.score_pairs(TEST)
    assert 0 < chances.min() < chances.max() < 1
    assert stack.classifier.random_state is None is not stack.classifier_.random_state


@pytest.mark.parametrize("name", ["estimator", "classifier"])
def test_unsuitable_parts_are_refused(name):
    with pytest.raises(ValueError, match=f"'{name}' parameter"):
        StackedLinkPredictor(**{name: LinearSVC()}).fit(TRAIN)


@pytest.mark.parametrize("enough, n_fits", [(10_000, 7), (100, 3), (20, 2)])
def test_large_graphs_need_fewer_fits_of_the_base(enough, n_fits, monkeypatch):
    fits = []

    class Counted(AttributeProduct):
        def __init__(self, n_jobs=1):
            self.n_jobs = n_jobs

        def fit(self, X, y=None):
            fits.append(len(X.edges))
            return super().fit(X)

    monkeypatch.setattr("sklearn_linked._stack.examples._MAX_HIDDEN_LINKS", enough)
    StackedLinkPredictor(Counted(), DecisionTreeClassifier(max_depth=1)).fit(TRAIN)
    assert len(fits) == n_fits
    assert fits.count(len(TRAIN)) == 1


@pytest.mark.usefixtures("data_dir")
def test_it_improves_on_its_base_on_a_real_graph():
    train, test = split_links(load("celegans")[0], 0.9, 7)
    stack = quick_stack().fit(train)
    for metric in (link_auc, precision_at_k):
        assert metric(stack, test) > metric(stack.estimator_, test)


@pytest.mark.filterwarnings("ignore:Fitting sees only", "ignore:The graph has no links")
@pytest.mark.parametrize("side", [0, 1])
def test_one_node_set_of_two_draws_the_warning_of_too_few_links(side):
    graph = Graph.from_biadjacency(np.eye(6, 4))
    with pytest.warns(UserWarning, match="needs at least two links"):
        StackedLinkPredictor().fit(graph[graph.sides == side])

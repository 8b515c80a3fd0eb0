import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from links.cases import METHODS, brute_top_k, random_adjacency, random_biadjacency
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_linked import Graph, HeuristicLinkPredictor

ADJACENCY = random_adjacency(70, 0.05, weighted=True)
PAIRS = np.column_stack(np.triu_indices(70, 1))


def networkx_common_neighbors(graph, pairs):
    return ((i, j, len(nx.common_neighbors(graph, i, j))) for i, j in pairs)


# The common tests check the default method.
@pytest.mark.filterwarnings("ignore:The (matrix is square|score is|model was|graph is)")
@parametrize_with_checks([HeuristicLinkPredictor("random_walk")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "method, reference",
    [
        ("common_neighbors", networkx_common_neighbors),
        ("adamic_adar", nx.adamic_adar_index),
        ("resource_allocation", nx.resource_allocation_index),
        ("preferential_attachment", nx.preferential_attachment),
    ],
)
def test_neighborhood_scores_match_networkx(method, reference):
    graph = nx.from_scipy_sparse_array(ADJACENCY)
    expected = [score for *_, score in reference(graph, PAIRS.tolist())]
    model = HeuristicLinkPredictor(method).fit(ADJACENCY)
    assert_allclose(model.score_pairs(PAIRS), expected, rtol=1e-6)
    assert_allclose(model.score_candidates(None)[*PAIRS.T], expected, rtol=1e-6)


@pytest.mark.parametrize("restart", [0.15, 0.6])
def test_the_walk_matches_personalized_pagerank(restart):
    graph = nx.from_scipy_sparse_array(ADJACENCY)
    ranks = [
        nx.pagerank(graph, 1 - restart, {node: 1}, max_iter=500, tol=1e-10)
        for node in graph
    ]
    expected = np.array([list(rank.values()) for rank in ranks])
    model = HeuristicLinkPredictor("random_walk", restart=restart).fit(ADJACENCY)
    apart = ~np.eye(70, dtype=bool)
    assert_allclose(model.score_candidates(None)[apart], expected[apart], atol=2e-6)
    both_ways = (expected + expected.T)[*PAIRS.T] / 2
    assert_allclose(model.score_pairs(PAIRS), both_ways, atol=2e-6)


def test_two_node_sets_count_paths_of_three_links():
    R = random_biadjacency()
    model = HeuristicLinkPredictor("resource_allocation").fit(R)
    expected = (R / np.maximum(R.sum(0), 1)) @ (R.T / np.maximum(R.sum(1), 1)) @ R
    assert_allclose(model.score_candidates(None), expected, rtol=1e-6)
    assert_allclose(model.score_candidates(None, side=1), expected.T, rtol=1e-6)
    pairs = list(np.ndindex(R.shape))
    assert_allclose(model.score_pairs(pairs), expected.ravel(), rtol=1e-6)


@pytest.mark.parametrize("method", [*METHODS, "popularity"])
@pytest.mark.parametrize("X", [ADJACENCY.toarray(), random_biadjacency(density=0.15)])
def test_recommend_ranks_score_candidates_for_any_n_jobs(method, X):
    model = HeuristicLinkPredictor(method, n_jobs=1).fit(X)
    is_allowed = X == 0
    if X.shape[0] == X.shape[1]:
        np.fill_diagonal(is_allowed, False)
    is_allowed[:, 1::3] = False
    candidates = np.flatnonzero(np.arange(X.shape[1]) % 3 != 1)
    expected = brute_top_k(model.score_candidates(None), is_allowed, 12)
    for n_jobs in (1, 2):
        model.set_params(n_jobs=n_jobs)
        assert_array_equal(model.recommend(k=12, candidates=candidates), expected)


@pytest.mark.parametrize("method", METHODS)
def test_pair_scores_are_exactly_symmetric(method):
    model = HeuristicLinkPredictor(method).fit(ADJACENCY)
    assert_array_equal(model.score_pairs(PAIRS), model.score_pairs(PAIRS[:, ::-1]))


@pytest.mark.parametrize("method", METHODS)
def test_a_graph_without_links_scores_zero(method):
    model = HeuristicLinkPredictor(method).fit(sp.csr_array((3, 3)))
    assert model.score_pairs([(0, 1)]) == 0
    assert_array_equal(model.recommend([1], k=2), ([[0, 2]], [[0, 0]]))


def test_negative_weights_are_refused_at_fit_and_after_it():
    with pytest.raises(ValueError, match="cannot use negative link weights"):
        HeuristicLinkPredictor().fit(Graph(-ADJACENCY))
    with pytest.raises(ValueError, match="cannot use negative link weights"):
        HeuristicLinkPredictor().fit(ADJACENCY).recommend(graph=Graph(-2 * ADJACENCY))


def test_recommending_for_a_large_sparse_graph_costs_only_neighborhoods():
    n = 200_000
    path = Graph(sp.eye_array(n, k=1))
    names, _ = HeuristicLinkPredictor().fit(path).recommend(k=2)
    assert_array_equal(names[2:-2], np.arange(2, n - 2)[:, None] + [-2, 2])

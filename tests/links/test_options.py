"""The options of `recommend`, against a sort of `score_candidates`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from links.cases import brute_top_k, random_biadjacency
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    StackedLinkPredictor,
    recommend,
)

BOUGHT = random_biadjacency((50, 40), 0.25)
USERS = np.array([f"u{i}" for i in range(50)], object)
ITEMS = np.array([f"i{i}" for i in range(40)], object)
GRAPH = Graph.from_biadjacency(BOUGHT, row_names=USERS, column_names=ITEMS)
MODELS = {
    "mfae": DropoutMFAE(8, max_iter=5, random_state=0),
    "plain": DropoutMFAE(8, max_iter=5, loss="plain", random_state=0),
    "filter": HeuristicLinkPredictor("graph_filter"),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return clone(MODELS[request.param]).fit(GRAPH)


def check(model, is_allowed, **options):
    scores = model.recommend(k=5, **options)[1]
    assert_allclose(
        scores, brute_top_k(model.score_candidates(None), is_allowed, 5)[1], atol=1e-4
    )


def test_with_two_sets_every_score_of_a_pair_is_the_same(model):
    block = model.score_candidates(None)
    pairs = [(user, item) for user in USERS for item in ITEMS]
    assert_allclose(model.score_pairs(pairs), block.ravel(), atol=1e-4)
    assert_allclose(
        model.score_pairs([pair[::-1] for pair in pairs]), block.ravel(), atol=1e-4
    )
    assert_allclose(model.score_candidates(None, side=1), block.T, atol=1e-4)
    expected = brute_top_k(block.T, BOUGHT.T == 0, 5)[1]
    assert_allclose(model.recommend(k=5, side=1)[1], expected, atol=1e-4)


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_each_node_may_have_its_own_candidates(model, container):
    is_stocked = np.random.default_rng(0).random(BOUGHT.shape) < 0.15
    lists = {
        user: list(ITEMS[row]) for user, row in zip(USERS, is_stocked, strict=True)
    }
    check(model, is_stocked & (BOUGHT == 0), candidates=container(lists))
    with pytest.raises(ValueError, match="no list for the node.*u1"):
        model.recommend(["u0", "u1"], candidates={"u0": ["i1"]})


def test_a_sparse_matrix_excludes_pairs(model):
    was_shown = np.random.default_rng(0).random(BOUGHT.shape) < 0.5
    check(model, ~was_shown & (BOUGHT == 0), exclude=sp.csr_array(was_shown))
    check(model, ~was_shown, exclude=sp.coo_matrix(was_shown), include_known=True)
    with pytest.raises(ValueError, match=r"shape \(50, 40\)"):
        model.recommend(exclude=sp.eye_array(3))


def test_an_unseen_product_need_not_fail_a_request(model):
    options = {
        "candidates": [*ITEMS[:20], "new"],
        "exclude": [("u0", "i3"), ("u0", "new")],
    }
    with pytest.raises(ValueError, match="Unknown node.*new"):
        model.recommend(**options)
    is_allowed = (BOUGHT == 0) & (np.arange(40) < 20)
    is_allowed[0, 3] = False
    check(model, is_allowed, unknown="ignore", **options)


def test_an_unseen_node_gets_what_a_node_without_links_would(model):
    names, scores = model.recommend(["guest", "u3"], unknown="ignore")
    guest = Graph.from_biadjacency(
        np.zeros((1, 1)), row_names=["guest"], column_names=["i0"]
    )
    expected = model.recommend(["guest", "u3"], graph=guest)
    assert_array_equal(names, expected[0])
    assert_allclose(scores, expected[1], atol=1e-4)
    assert_allclose(scores[1:], model.recommend(["u3"])[1], atol=1e-4)


def test_a_table_holds_the_lists_without_their_padding(model):
    full_names, full_scores = model.recommend(k=6)
    least = float(np.median(full_scores))
    names, scores = model.recommend(k=6, min_score=least)
    is_kept = full_scores >= least
    assert_array_equal(names, np.where(is_kept, full_names, None))
    assert_array_equal(scores, np.where(is_kept, full_scores, -np.inf))
    table = recommend(make_pipeline(model), k=6, min_score=least, as_frame=True)
    assert table.columns.tolist() == ["node", "rank", "recommended", "score"]
    assert_array_equal(table["node"], USERS[is_kept.nonzero()[0]])
    assert_array_equal(table["rank"], is_kept.nonzero()[1] + 1)
    assert_array_equal(table["recommended"], full_names[is_kept])


def test_an_absurd_k_is_refused_unless_nothing_is_padded(model):
    with pytest.raises(ValueError, match="Lower k"):
        model.recommend(["u0"], k=10**9)
    assert (
        len(model.recommend(["u0"], k=10**9, as_frame=True)) == (BOUGHT[0] == 0).sum()
    )


@pytest.mark.parametrize(
    "option", [{"unknown": "skip"}, {"min_score": np.nan}, {"direction": "up"}]
)
def test_bad_options_are_refused(model, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        model.recommend(**option)


def test_the_stack_takes_a_pipeline_as_its_base():
    base = make_pipeline(EdgePairer(weighting="binary"), HeuristicLinkPredictor())
    stacks = [
        StackedLinkPredictor(b, random_state=0).fit(GRAPH[1:]) for b in (base, base[-1])
    ]
    assert_array_equal(*(stack.recommend(graph=GRAPH)[1] for stack in stacks))
    with pytest.raises(ValueError, match="a Pipeline that ends in one"):
        StackedLinkPredictor(base[:1]).fit(GRAPH)


def test_the_graph_filter_is_a_walk_plus_a_low_pass():
    # With a taste for each of its 256 vectors, the last stands clear of the next.
    tastes = np.arange(1280)[:, None] % 256 == np.arange(1024) % 256
    bought = tastes ^ (np.random.default_rng(0).random(tastes.shape) < 0.001)
    users, items = bought.sum(axis=1), bought.sum(axis=0)
    N = bought / np.sqrt(users[:, None] * items)
    V = np.linalg.svd(N, full_matrices=False)[2][:256].T
    low_pass = bought / np.sqrt(items) @ V @ V.T * np.sqrt(items)
    model = HeuristicLinkPredictor("graph_filter").fit(Graph.from_biadjacency(bought))
    found = model.score_candidates(None)
    assert_allclose(found, bought @ N.T @ N + 0.3 * low_pass, atol=2e-3)


def test_directed_heuristics_follow_the_links():
    A = np.random.default_rng(0).random((25, 25)) < 0.2
    np.fill_diagonal(A, False)
    step = A / np.maximum(A.sum(axis=1, keepdims=True), 1)
    expected = {
        "common_neighbors": A.astype(int) @ A,
        "popularity": np.tile(A.sum(axis=0), (25, 1)),
        "preferential_attachment": np.outer(A.sum(axis=1), A.sum(axis=0)),
        "random_walk": 0.15 * np.linalg.inv(np.eye(25) - 0.85 * step),
    }
    for method, table in expected.items():
        model = HeuristicLinkPredictor(method).fit(Graph(A, directed=True))
        assert_allclose(model.score_candidates(None), table, atol=1e-5)
        assert_allclose(model.score_pairs(np.argwhere(~A)), table[~A], atol=1e-5)

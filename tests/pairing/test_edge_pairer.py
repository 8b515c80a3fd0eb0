"""`EdgePairer`'s pairs, against dense arithmetic."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline

from sklearn_linked import DropoutMFAE, EdgePairer, Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs

N = 30


def random_links(seed=0, density=0.2):
    rng = np.random.default_rng(seed)
    A = np.triu(rng.normal(0, 3, (N, N)) * (rng.random((N, N)) < density), 1)
    return (A + A.T).astype(np.float32)


def pair_weights(pairer, X, attributes=None):
    """Return the pairs as a matrix, telling nodes apart by their attribute rows."""
    rows = np.eye(N) if attributes is None else attributes
    number = {tuple(row): i for i, row in enumerate(rows)}
    found = np.zeros((N, N))
    for v1, v2, a in pairer.pairs(X, batch_size=16):
        assert len(v1) == len(v2) == len(a) <= 16
        np.add.at(found, tuple([number[tuple(row)] for row in v] for v in (v1, v2)), a)
    return found + found.T


@pytest.mark.parametrize(
    "weighting, twin",
    [
        ("linear", lambda A: A),
        ("log", lambda A: np.sign(A) * np.log1p(np.abs(A))),
        ("binary", np.sign),
    ],
)
def test_each_link_is_one_pair_with_its_scaled_weight(weighting, twin):
    A = random_links()
    found = pair_weights(EdgePairer(weighting=weighting), Graph(A, np.eye(N)))
    assert_allclose(found, twin(A), rtol=1e-6)


@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from(["linear", "binary"]))
def test_the_cap_keeps_links_among_the_strongest_of_both_ends(seed, cap, weighting):
    A = random_links(seed)
    is_strong = np.abs(A) >= np.sort(np.abs(A), axis=1)[:, [-cap]]
    found = pair_weights(
        EdgePairer(max_pairs=cap, weighting=weighting), Graph(A, np.eye(N))
    )
    assert_array_equal(np.sign(found), np.sign(A) * (is_strong & is_strong.T))


def test_the_cap_holds_among_equal_weights():
    star = np.outer(np.arange(N) == 0, np.ones(N))
    found = pair_weights(EdgePairer(max_pairs=4), Graph(star, np.eye(N)))
    assert found[0].sum() == found.sum() / 2 == 4


def test_similar_pairs_are_nearest_by_tfidf_cosine_and_never_replace_links():
    A, X = random_links(), np.random.default_rng(0).poisson(0.8, (N, 25))
    cosines = cosine_similarity(TfidfTransformer().fit_transform(X)) - 2 * np.eye(N)
    is_near = cosines >= np.sort(cosines, axis=1)[:, [-3]]
    extra = np.abs(A[A != 0]).mean() * cosines * (is_near | is_near.T)
    found = pair_weights(EdgePairer(n_similar=3), Graph(A, X), X)
    assert_allclose(found, np.where(A != 0, A, extra), rtol=1e-4)


def test_more_similar_pairs_than_nodes_pairs_everyone():
    X = np.random.default_rng(0).poisson(0.8, (N, 60))
    found = pair_weights(EdgePairer(n_similar=1000), Graph(np.zeros((N, N)), X), X)
    assert_array_equal(found > 0, ~np.eye(N, dtype=bool))


def test_pairs_come_only_from_the_rows_in_view():
    A = random_links()
    graph, is_in = Graph(A, np.eye(N)), np.arange(N) % 3 > 0
    assert_array_equal(
        pair_weights(EdgePairer(), graph[is_in]), A * np.outer(is_in, is_in)
    )
    some = graph.edges[:10]
    found = pair_weights(EdgePairer(), some)
    assert np.count_nonzero(found) == 20
    assert_array_equal(found[tuple(some.pairs.T)], some.weights)


def test_without_attributes_a_nodes_links_stand_for_them():
    v1, v2, a = next(EdgePairer().pairs(Graph([[0, 2], [2, 0]])))
    assert (v1.toarray().tolist(), v2.toarray().tolist()) == ([[0, 2]], [[2, 0]])
    assert a.tolist() == [2]


def test_the_view_its_links_and_its_attributes_stay_as_they_were():
    graph, _ = make_linked_blobs(60, 20, random_state=0)
    pairer = EdgePairer(weighting="log", max_pairs=2, n_similar=2).fit(graph)
    whole, nodes, edges = map(
        pairer.transform, (graph, graph[[9, 2]], graph.edges[5:40])
    )
    assert np.shares_memory(whole.attributes.data, graph.attributes.data)
    assert_array_equal(whole.adjacency.toarray(), graph.adjacency.toarray())
    assert nodes.names.tolist() == [9, 2]
    assert_array_equal(edges.pairs, graph.edges[5:40].pairs)
    assert_array_equal(edges.weights, graph.edges[5:40].weights)


@pytest.mark.parametrize(
    "model", [PairedRBM(8, n_hops=1, refine=False), DropoutMFAE(8)], ids=["rbm", "mfae"]
)
def test_a_model_learns_from_the_pairs_but_knows_the_links(model):
    A, X = np.abs(random_links()), np.eye(N)
    pairer, graph = EdgePairer(weighting="binary", max_pairs=3), Graph(A, X)
    pairs = Graph(pair_weights(pairer, graph), X)
    expected = model.set_params(max_iter=3, random_state=0).fit_transform(pairs)
    assert_array_equal(make_pipeline(pairer, model).fit_transform(graph), expected)
    names, scores = model.recommend(k=N)
    assert_array_equal(np.isfinite(scores).sum(axis=1), (A == 0).sum(axis=1) - 1)
    assert not A[np.arange(N)[:, None], names][np.isfinite(scores)].any()


def test_an_adjacency_joins_plain_attributes_unless_they_were_split():
    A, X = random_links(), pd.DataFrame(np.eye(N)).add_prefix("word")
    pairer = EdgePairer(sp.coo_array(A))
    graph = pairer.fit_transform(X)
    assert_array_equal(graph.adjacency.toarray(), A)
    assert_array_equal(graph.attribute_names, X.columns)
    assert_array_equal(pairer.get_feature_names_out(), X.columns)
    with pytest.raises(ValueError, match=r"split by rows.*Graph\(adjacency, X\)"):
        pairer.fit(X[:20])
    with pytest.raises(ValueError, match="has its own links"):
        pairer.fit(graph)


@pytest.mark.parametrize("X", [np.eye(3), sp.eye_array(3), pd.DataFrame(np.eye(3))])
def test_a_matrix_without_links_is_passed_on_with_a_warning(X):
    with pytest.warns(UserWarning, match="no links"):
        assert EdgePairer().fit_transform(X) is X
    with pytest.raises(ValueError, match="no links to pair"):
        EdgePairer().pairs(X)


def test_similar_pairs_say_what_they_need():
    pairer = EdgePairer(n_similar=1)
    for graph in (Graph(random_links()), Graph.from_biadjacency(np.eye(3), np.eye(3))):
        with pytest.raises(ValueError, match="attributes and one node set"):
            pairer.pairs(graph)
    many = sp.eye_array(200_001, k=1)
    with pytest.raises(ValueError, match="n_similar is limited"):
        pairer.pairs(Graph(many, many))


def test_the_cap_does_not_depend_on_the_order_of_the_rows():
    graph, pairer = Graph(random_links() != 0, np.eye(N)), EdgePairer(max_pairs=3)
    shuffled = graph.subgraph(np.random.default_rng(0).permutation(N))
    assert_array_equal(pair_weights(pairer, graph), pair_weights(pairer, shuffled))

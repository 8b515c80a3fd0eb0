"""Plain matrices, awkward graphs, bad input and impossible settings."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_linked import DropoutMFAE, EdgePairer, Graph, PairedRBM


def rbm(**settings):
    return PairedRBM(4, max_iter=2, refine=False, random_state=0, **settings)


def test_an_adjacency_beside_the_attributes_is_the_same_as_a_graph(graph):
    A, X, expected = (
        graph.adjacency,
        graph.attributes,
        rbm(n_hops=1).fit_transform(graph),
    )
    model = rbm(n_hops=1).fit(X, adjacency=A)
    assert_array_equal(model.transform(X, adjacency=A), expected)
    assert_array_equal(clone(model).fit_transform(X.toarray(), adjacency=A), expected)
    assert_array_equal(
        make_pipeline(EdgePairer(A), clone(model)).fit_transform(X), expected
    )
    with pytest.warns(UserWarning, match="fitted with links but got none"):
        alone = model.transform(X)
    assert_array_equal(alone, model.transform(graph.edges[:0]))


@pytest.mark.filterwarnings("error")
def test_attributes_alone_give_an_ordinary_rbm(graph):
    model = rbm().fit(graph.attributes)
    assert_array_equal(
        model.transform(graph.attributes), rbm().fit_transform(graph.edges[:0])
    )
    assert not model.metric_.any()
    with pytest.raises(ValueError, match="fitted without links"):
        model.recommend()


def test_a_matrix_is_one_node_set_if_symmetric_and_otherwise_two(graph):
    model = DropoutMFAE(4, max_iter=2, random_state=0)
    A, R = graph.adjacency, graph.attributes
    for matrix, same in ((A, Graph(A)), (R, Graph.from_biadjacency(R))):
        expected = clone(model).fit(same).score_candidates(None)
        assert_array_equal(model.fit(matrix).score_candidates(None), expected)
        assert expected.shape == matrix.shape
    with pytest.warns(UserWarning, match="two node sets"):
        assert model.fit(sp.triu(A)).components_.shape == (4, 240)


def test_a_matrix_of_the_fitted_shape_is_scored_as_held_out_links(graph):
    train, test = (
        Graph(sp.coo_array((part.weights, part.pairs.T), (120, 120)))
        for part in (graph.edges[100:], graph.edges[:100])
    )
    model = DropoutMFAE(8, max_iter=15, random_state=0).fit(train.adjacency)
    assert model.score(test.adjacency) == model.score(test.edges) > 0.6


def untidy(matrix, index_type):
    """Return read-only CSR rows that are reversed and hold each entry in two halves."""
    flipped = sp.csr_array(matrix[:, ::-1]).sorted_indices()
    result = sp.csr_array(matrix.shape)
    result.data = flipped.data.repeat(2) / 2
    result.indices = (matrix.shape[1] - 1 - flipped.indices.repeat(2)).astype(
        index_type
    )
    result.indptr = 2 * flipped.indptr.astype(index_type)
    result.has_canonical_format = result.has_sorted_indices = False
    for part in (result.data, result.indices, result.indptr):
        part.flags.writeable = False
    return result


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_sparse_format_gives_the_same_result(model, graph):
    A, X = graph.adjacency[:30, :30], graph.attributes[:30]
    converters = [
        getattr(sp, f"{layout}_{kind}")
        for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
        for kind in ("array", "matrix")
    ]
    converters += [lambda M: untidy(M, np.int32), lambda M: untidy(M, np.int64)]
    converters += [lambda M: np.asfortranarray(M.toarray(), int)]
    model.set_params(max_iter=1)
    linked, plain = (
        clone(model).fit_transform(data) for data in (Graph(A, X), X[:, :25])
    )
    for convert in converters:
        assert_array_equal(model.fit_transform(Graph(convert(A), convert(X))), linked)
        assert_array_equal(model.fit_transform(convert(X[:, :25])), plain)


def test_the_callers_data_is_neither_changed_nor_kept(model, graph):
    A, X = (
        untidy(graph.adjacency, np.int32).copy(),
        untidy(graph.attributes, np.int32).copy(),
    )
    parts = [part for M in (A, X) for part in (M.data, M.indices, M.indptr)]
    before = [part.copy() for part in parts]
    model.fit(X).partial_fit(X).transform(X)
    features = model.fit(Graph(A, X)).transform(graph)
    for part, copy in zip(parts, before, strict=True):
        assert_array_equal(part, copy)
        assert part.flags.writeable
    A.data[:] = X.data[:] = 0
    assert_array_equal(model.recommend()[1], clone(model).fit(graph).recommend()[1])
    expected, features[:] = features.copy(), 0
    assert_array_equal(model.transform(graph), expected)


def spoiled(part, value):
    matrix = sp.csr_array(np.ones((3, 3)))
    getattr(matrix, part)[1] = value
    return matrix


@pytest.mark.parametrize(
    "bad, message",
    [
        (spoiled("data", np.nan), "NaN"),
        (spoiled("data", np.inf), "(?i)infinit"),
        (spoiled("data", 1e300), "(?i)too large|float32"),
        (spoiled("indices", 3), "(?i)ind(ex|ices)"),
        (spoiled("indices", -1), "(?i)ind(ex|ices)"),
    ],
)
def test_bad_values_are_named_wherever_they_enter(model, bad, message):
    good = np.ones((3, 3))
    calls = [
        lambda: clone(model).fit(bad),
        lambda: clone(model).fit(good).transform(bad),
        lambda: clone(model).fit(good).partial_fit(bad),
        lambda: rbm().fit(good, adjacency=bad),
        lambda: rbm().fit(bad, adjacency=good),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("shape", [(3, 4), (4, 4)])
def test_an_adjacency_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(ValueError, match="must be square with as many"):
        rbm().fit(np.eye(3), adjacency=sp.csr_array(shape))


def test_an_unknown_node_is_named(predictor, graph):
    predictor.fit(graph[:30])
    for call in (
        lambda: predictor.recommend([77]),
        lambda: predictor.score_pairs([(0, 77)]),
    ):
        with pytest.raises((ValueError, KeyError), match="77"):
            call()


def test_more_components_and_a_longer_list_than_there_are_nodes(predictor):
    widths = {
        name: 32 for name in predictor.get_params() if name.endswith("n_components")
    }
    names, scores = (
        predictor.set_params(**widths).fit(Graph(np.eye(5, k=1))).recommend([0], k=9)
    )
    assert sorted(names[0, :3]) == [2, 3, 4]
    assert np.isfinite(scores[0, :3]).all()
    assert (names[0, 3:] == -1).all()
    assert np.isneginf(scores[0, 3:]).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("attributes", [None, np.eye(4)], ids=["bare", "attributes"])
def test_a_graph_without_links_gives_finite_scores(predictor, attributes):
    predictor.fit(Graph(np.zeros((4, 4)), attributes))
    assert np.isfinite(predictor.recommend(k=3)[1]).all()


def test_a_graph_without_nodes_is_refused(model, graph):
    with pytest.raises(ValueError, match="no nodes"):
        model.fit(graph[:0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [10, 1e30, 1e300])
def test_divergence_is_reported(any_model, graph, rate):
    with pytest.raises(ValueError, match="diverges.*Lower the learning_rate"):
        any_model.set_params(learning_rate=rate).fit(graph)


def test_the_largest_learning_rate_gives_no_nan(any_model, graph):
    any_model.set_params(learning_rate=1).fit(graph)
    assert np.isfinite(any_model.transform(graph)).all()
    assert np.isfinite(any_model.score_candidates(None)).all()


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"n_components": 10**10}, "n_components=10000000000.*GB"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_impossible_settings_are_refused(model, graph, settings, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(graph)


def test_a_strong_penalty_shrinks_the_weights(model, graph):
    free, held = (
        clone(model).set_params(alpha=a).fit(graph).components_ for a in (0, 100)
    )
    assert np.linalg.norm(held) < 0.5 * np.linalg.norm(free)


@st.composite
def tiny_graphs(draw, signed):
    n_nodes, n_columns = draw(st.integers(1, 7)), draw(st.integers(0, 3))
    sizes = [0, 0, 1, 2, 1e-20, 1e20]
    weights = st.sampled_from(sizes + [-1, -1e6] * signed)
    A = np.triu(draw(arrays(float, (n_nodes, n_nodes), elements=weights)), 1)
    X = draw(
        arrays(float, (n_nodes, n_columns), elements=st.sampled_from([*sizes, -3]))
    )
    return Graph(A, X if n_columns else None)


def assert_sound(model, graph):
    features, scores = model.fit_transform(graph), model.score_candidates(None)
    assert np.isfinite(features).all()
    assert np.isfinite(scores).all()
    assert_allclose(model.transform(graph[::-2]), features[::-2], atol=1e-3, rtol=1e-3)
    pairs = np.argwhere(np.ones((len(graph), len(graph))))
    scores = model.score_pairs(pairs).reshape(len(graph), -1)
    assert_array_equal(scores, scores.T)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(tiny_graphs(signed=True), st.sampled_from(["auto", 0, 2]), st.booleans())
def test_the_rbm_is_sound_on_any_tiny_graph(graph, n_hops, normalize):
    model = PairedRBM(3, max_iter=2, n_hops=n_hops, normalize=normalize, random_state=0)
    assert_sound(model, graph)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(tiny_graphs(signed=False), st.sampled_from(["both", "mf", "ae"]))
def test_mfae_is_sound_on_any_tiny_graph(graph, views):
    assert_sound(DropoutMFAE(3, max_iter=2, views=views, random_state=0), graph)

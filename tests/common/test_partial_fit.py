"""`partial_fit` takes new nodes and links by name, and keeps what was learned."""

import copy

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from sklearn_linked import Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc


def offered(model, node):
    names, scores = model.recommend([node], k=500)
    return set(names[np.isfinite(scores)].tolist())


def test_the_first_call_is_a_fit(model, graph):
    expected = clone(model).fit_transform(graph)
    assert model.partial_fit(graph) is model
    assert_array_equal(model.transform(graph), expected)


@pytest.mark.parametrize("n_features", [0, 60])
def test_old_nodes_keep_their_meaning_and_new_ones_match_a_refit(model, n_features):
    graph, y = make_linked_blobs(
        240,
        n_features,
        mean_degree=20,
        homophily=0.9,
        attribute_signal=0.5,
        random_state=0,
    )
    train, test = graph.edges[400:], graph.edges[:400]
    links = sp.coo_array((train.weights, train.pairs.T), (240, 240))
    graph = Graph(links, graph.attributes)
    model.set_params(n_components=16, max_iter=20, batch_size=64)
    refit = clone(model).fit(graph)
    before = model.fit(graph[:210]).transform(graph)
    judge = LogisticRegression().fit(before[:210], y[:210])
    after = model.set_params(max_iter="auto").partial_fit(graph[210:]).transform(graph)
    assert not np.array_equal(after, before)
    assert judge.score(after[:210], y[:210]) > 0.9
    assert judge.score(after[210:], y[210:]) > 0.85
    assert link_auc(model, test) > link_auc(refit, test) - 0.03
    assert 20 < model.n_iter_ == len(model.loss_curve_) < 30


def test_what_is_known_may_be_sent_again_or_left_out(model, graph):
    model.fit(graph[:100])
    whole = copy.deepcopy(model).partial_fit(graph, replace=True)
    new = copy.deepcopy(model).partial_fit(graph[100:])
    assert_array_equal(whole.transform(graph), new.transform(graph))
    assert len(offered(model, 0)) < len(offered(new, 0))


def test_new_links_and_nodes_are_matched_by_name(model):
    model.fit(Graph.from_edgelist([("a", "b"), ("b", "c"), ("c", "d")]))
    model.partial_fit(Graph.from_edgelist([("e", "d"), ("c", "a")]))
    assert offered(model, "a") == {"d", "e"}
    assert offered(model, "e") == {"a", "b", "c"}


def test_new_links_alone_are_learned(model, graph):
    bare = Graph(graph.adjacency)
    old, new = bare.edges[200:], bare.edges[:200]
    non_links = np.argwhere(np.triu(bare.adjacency.toarray() == 0, 1))
    pairs = np.vstack([new.pairs, non_links])
    is_new = np.arange(len(pairs)) < len(new)

    def auc_of_features(model):
        correlations = np.corrcoef(model.transform(bare))
        return roc_auc_score(is_new, correlations[pairs[:, 0], pairs[:, 1]])

    model.set_params(n_components=16, max_iter=15).fit(old)
    # Merging the links raises their scores too, so compare with merging alone.
    merged = copy.deepcopy(model).set_params(learning_rate=1e-9).partial_fit(new)
    model.partial_fit(new)
    assert model.loss_curve_[-1] < 0.99 * merged.loss_curve_[-1]
    assert auc_of_features(model) > auc_of_features(merged) + 0.001
    assert not offered(model, 0) & set(graph.adjacency[[0]].indices)


def test_nothing_new_trains_further(model, graph):
    model.fit(graph)
    for X in (graph, graph[:5], graph.edges[:0]):
        before = model.components_.copy()
        assert not np.array_equal(model.partial_fit(X).components_, before)


@pytest.mark.filterwarnings("ignore:The graph has no links")
def test_a_model_that_began_without_links_takes_them_in(model, graph):
    model.set_params(max_iter=15).fit(graph.edges[:0]).partial_fit(graph.edges[100:])
    assert link_auc(model, graph.edges[:100]) > 0.65
    if hasattr(model, "n_hops_"):
        assert model.n_hops_ > 0


def test_a_graph_may_grow_manyfold_in_small_steps(model, graph):
    for start in range(0, 120, 30):
        model.partial_fit(graph[start : start + 30])
    assert np.isfinite(model.transform(graph)).all()
    assert offered(model, 119) == set(range(119)) - set(graph.adjacency[[119]].indices)


def test_two_node_sets_grow_on_both_sides(model, graph):
    R = graph.attributes
    model.fit(Graph.from_biadjacency(R[:100, :25])).partial_fit(
        Graph.from_biadjacency(R)
    )
    assert model.score_candidates(None).shape == (120, 30)
    assert offered(model, 119) == set(range(30)) - set(R[[119]].indices)


def test_the_width_and_the_attributes_cannot_change(model, graph):
    model.fit(graph)
    with pytest.raises(ValueError, match="9 features"):
        model.partial_fit(Graph(graph.adjacency, graph.attributes[:, :9]))
    with pytest.raises(ValueError, match="cannot change n_components"):
        model.set_params(n_components=7).partial_fit(graph)

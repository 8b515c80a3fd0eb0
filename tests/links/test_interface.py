import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from links.cases import (
    AttributeProduct,
    Doubler,
    graph_of,
    random_adjacency,
    random_biadjacency,
    random_graph,
)
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_linked import Graph, HeuristicLinkPredictor, recommend
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc

NAMES = list("abcde")
PATH = graph_of(["ab", "bc", "cd"], NAMES)


def fitted(X=PATH):
    return HeuristicLinkPredictor("common_neighbors").fit(X)


def test_recommend_leaves_out_self_links_and_exclusions_and_pads():
    names, scores = fitted().recommend(["a", "d"], k=6, exclude=[("e", "a")])
    assert names.tolist() == [["c", "d"] + [None] * 4, ["b", "a", "e"] + [None] * 3]
    assert scores[0].tolist() == [1, 0] + [-np.inf] * 4


def test_an_edges_view_serves_as_pairs():
    later = graph_of(["ca"], ["c", "a"]).edges
    assert fitted().score_pairs(later) == 1
    assert fitted().recommend(["a"], k=1, exclude=later)[0] == "d"


@pytest.mark.parametrize("names, padding", [([5, 6], -1), ([-1, -2], -3)])
def test_integer_padding_is_no_nodes_name(names, padding):
    model = fitted(Graph([[0, 1], [1, 0]], names=names))
    assert model.recommend(k=1)[0].tolist() == [[padding], [padding]]


def test_a_negative_link_is_never_recommended():
    graph = graph_of(["ab"], list("abc"), np.ones((3, 1)), weights=[-1])
    assert AttributeProduct().fit(graph).recommend("a", 2)[0].tolist() == [["c", None]]


@pytest.mark.parametrize(
    "pairs",
    [
        [(1, (2, 3))],
        iter([[1, (2, 3)]]),
        pd.DataFrame({"from": [1], "to": [(2, 3)]}),
    ],
)
def test_pairs_keep_names_of_mixed_types(pairs):
    graph = graph_of([(1, "x"), ("x", (2, 3))], [1, "x", (2, 3)])
    assert fitted(graph).score_pairs(pairs).tolist() == [1]


def test_empty_questions_get_empty_answers():
    model = fitted()
    assert model.score_pairs([]).shape == (0,)
    assert model.score_candidates([]).shape == (0, 5)
    assert model.recommend([], k=3)[0].shape == (0, 3)
    assert model.recommend("a", k=1, candidates=[])[0].tolist() == [[None]]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda model: model.recommend(["z"]), "Unknown node.*graph="),
        (lambda model: model.recommend(candidates=["z"]), "Unknown node"),
        (lambda model: model.recommend(exclude=[("a", "z")]), "Unknown node"),
        (lambda model: model.recommend(np.ones(5, bool)), "not a mask"),
        (lambda model: model.recommend(Graph(np.eye(5, k=1))[:2]), "view.names"),
        (lambda model: model.recommend(k=0), "k must be"),
        (lambda model: model.recommend(k=2.5), "k must be"),
        (lambda model: model.recommend(k=10**15), "GB of memory.*Lower k"),
        (lambda model: model.recommend(side=1), "needs two node sets"),
        (lambda model: model.recommend(graph=np.eye(5)), "Graph with names"),
        (lambda model: model.score_pairs(["ab"]), r"shape \(n_pairs, 2\)"),
        (lambda model: model.score_pairs(np.zeros((2, 3))), r"shape \(n_pairs, 2\)"),
        (lambda model: model.score(PATH), "Split graph.edges"),
        (lambda model: model.score(np.eye(4)), "4 columns"),
    ],
)
def test_bad_questions_get_clear_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted())


def test_models_without_links_say_so():
    with pytest.raises(NotFittedError):
        HeuristicLinkPredictor().recommend()
    model = fitted()
    model._graph = None
    with pytest.raises(ValueError, match="fitted without links"):
        model.recommend()


def test_later_nodes_and_links_count_and_change_nothing():
    model = fitted()
    before = pickle.dumps(model)
    later = graph_of(["zb", "ac"], list("zabc"))
    assert model.score_candidates("z", graph=later).tolist() == [[1, 0, 1, 0, 0, 1]]
    assert "c" not in model.recommend("a", graph=later)[0]
    assert pickle.dumps(model) == before
    assert b"sklearn_linked._" not in before


def test_a_plain_matrix_brings_later_links():
    later = sp.coo_array(([1], ([3], [1])), shape=(4, 4))
    model = fitted(np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]]))
    assert model.score_pairs([(0, 3)], graph=later) == 1


def test_a_node_view_brings_only_its_own_nodes_and_their_links():
    known = graph_of(["ab"], list("abc"), [[1], [2], [3]])
    whole = graph_of(
        ["xy", "xa", "yc", "yz", "ac"], list("abcxyz"), [[7], [7], [7], [4], [5], [6]]
    )
    merged = graph_of(
        ["ab", "xy", "ax", "cy"], list("abcyx"), [[1], [2], [3], [5], [4]]
    )
    model = AttributeProduct().fit(known)
    found = model.recommend(graph=whole[[4, 3, 4]])
    assert_array_equal(found, AttributeProduct().fit(merged).recommend())
    assert_array_equal(model.recommend(graph=known[[0, 2]]), model.recommend())


def test_two_node_sets_answer_with_the_other_set():
    R = np.array([[1, 0, 0], [1, 1, 0]])
    model = fitted(R)
    assert model.n_features_in_ == 3
    assert model.recommend(k=3)[0].tolist() == [[1, 2, -1], [2, -1, -1]]
    assert model.recommend([1], k=2, side=1)[0].tolist() == [[0, -1]]
    assert model.recommend([0], k=1, exclude=[(0, 1)])[0].tolist() == [[2]]
    assert model.recommend([0], k=1, exclude=[(1, 0)])[0].tolist() == [[1]]
    with pytest.raises(ValueError, match="Unknown node"):
        model.score_pairs([(2, 0)])


def test_two_node_sets_with_distinct_names_need_no_side():
    names = {"row_names": ["ann", "bob"], "column_names": list("xyz")}
    model = fitted(Graph.from_biadjacency([[1, 0, 0], [1, 1, 0]], **names))
    assert model.recommend("y", k=1)[0] == "ann"
    assert model.score_pairs([("y", "ann"), ("ann", "y")]).tolist() == [1, 1]
    with pytest.raises(ValueError, match="same set"):
        model.score_pairs([("ann", "bob")])
    with pytest.raises(ValueError, match="one set at a time"):
        model.recommend(["ann", "y"])


def test_a_square_matrix_that_is_not_symmetric_is_two_sets_with_a_warning():
    with pytest.warns(UserWarning, match="two node sets"):
        model = fitted(np.array([[0, 1], [0, 0]]))
    assert model.recommend([0], k=1)[0] == 0


@pytest.mark.parametrize("two_sets", [False, True])
def test_score_reads_a_matrix_of_the_fitted_shape_as_held_out_links(two_sets):
    X = (
        random_biadjacency((30, 40))
        if two_sets
        else random_adjacency(40, 0.2).toarray()
    )
    rows, columns = np.indices(X.shape)
    test = X * ((rows + columns) % 4 == 0)
    model = fitted(X - test)
    held_out = Graph.from_biadjacency(test) if two_sets else Graph(test)
    assert model.score(test) == link_auc(model, held_out.edges) != 0.5


def test_score_reads_other_rows_as_new_nodes():
    adjacency = make_linked_blobs(300, mean_degree=30, random_state=0)[0].adjacency
    assert (cross_val_score(HeuristicLinkPredictor(), adjacency, cv=3) > 0.7).all()
    noise = random_adjacency(300, 0.1)
    scores = cross_val_score(HeuristicLinkPredictor(), noise, cv=3)
    assert scores.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("X", [PATH.edges[:0], np.zeros((5, 5)), np.zeros((2, 5))])
def test_score_without_held_out_links_is_chance_with_a_warning(X):
    with pytest.warns(UserWarning, match="chance"):
        assert fitted().score(X) == 0.5


def test_recommend_reaches_through_nesting_and_runs_the_earlier_steps():
    graph = random_graph()
    inner = make_pipeline(Doubler(), "passthrough", AttributeProduct())
    pipeline = Pipeline([("inner", inner), ("kmeans", KMeans(2, random_state=0))])
    search = GridSearchCV(pipeline, {}, scoring=link_auc, cv=2)
    search.fit(graph.subgraph(slice(30)).edges)
    doubled = Doubler().transform(graph)
    direct = AttributeProduct().fit(doubled.subgraph(slice(30)))
    for model in (search, FrozenEstimator(search), search.best_estimator_):
        assert_array_equal(recommend(model, k=3), direct.recommend(k=3))
        assert_array_equal(
            recommend(model, [35], graph=graph), direct.recommend([35], graph=doubled)
        )


def test_recommend_explains_a_model_it_cannot_use():
    with pytest.raises(TypeError, match="no link predictor.*KMeans"):
        recommend(KMeans())
    search = GridSearchCV(HeuristicLinkPredictor(), {}, refit=False)
    with pytest.raises(NotFittedError):
        recommend(search)
    with pytest.raises(ValueError, match="refit=True"):
        recommend(search.fit(random_graph().edges))

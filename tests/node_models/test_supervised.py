import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from sklearn_linked import (
    AttributeTransformer,
    Graph,
    LinkedClassifier,
    LinkedRegressor,
)
from sklearn_linked.datasets import make_linked_blobs

GRAPH, Y = make_linked_blobs(150, 20, n_classes=3, attribute_signal=0.5, random_state=0)
WORDS = np.array(["ham", "spam", "eggs"])[Y]


def classifier(*args, **settings):
    return LinkedClassifier(*args, random_state=0, **settings)


def random_links(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    return sp.csr_array(rng.random((n_rows, n_columns)) < 4 / n_columns, dtype=float)


@pytest.fixture(scope="module")
def fitted():
    return classifier().fit(GRAPH[:24], WORDS[:24])


def test_few_string_labels_suffice_and_the_choice_is_shown(fitted):
    assert fitted.classes_.tolist() == ["eggs", "ham", "spam"]
    assert fitted.score(GRAPH[24:], WORDS[24:]) > 0.9
    assert list(fitted.learner_weights_) == [
        "embedding",
        "self_training",
        "neighbors",
        "linear",
    ]
    assert sum(fitted.learner_weights_.values()) == pytest.approx(1)
    assert fitted.learner_losses_["blend"] < np.log(3) / 2


def test_answers_follow_names_not_rows(fitted):
    expected = fitted.predict_proba(GRAPH)
    order = np.random.default_rng(0).permutation(150)
    shuffled = fitted.predict_proba(GRAPH.subgraph(order))
    assert_allclose(shuffled, expected[order], atol=1e-4)
    assert_allclose(fitted.predict_proba(GRAPH[[99, 3]]), expected[[99, 3]], atol=1e-6)
    assert_array_equal(fitted.predict_proba(GRAPH.edges), expected)


def test_many_words_and_many_labels_bring_in_every_other_learner():
    graph, y = make_linked_blobs(200, 300, n_classes=2, random_state=0)
    model = classifier().fit(graph[:120], y[:120])
    assert list(model.learner_weights_) == [
        "embedding",
        "words",
        "neighbors",
        "linear",
        "trees",
        "links",
    ]
    stored = pickle.dumps(model)
    assert b"sklearn_linked._" not in stored
    assert b"sklearn." not in stored  # another release might not open its objects
    assert pickle.loads(stored).score(graph[120:], y[120:]) > 0.9


@pytest.mark.parametrize("tells", ["out", "in", "calls", "enemies"])
def test_each_direction_type_and_sign_is_read_apart(tells):
    x = np.random.default_rng(0).normal(size=(300, 1))
    first, second = random_links(300, 300, 1), random_links(300, 300, 2)
    if tells in ("out", "in"):
        graph = Graph(first, x, directed=True)
        links = graph.adjacency if tells == "out" else graph.adjacency.T
    elif tells == "calls":
        graph = Graph({"payments": first, "calls": second}, x)
        links = graph.adjacency_by_type["calls"]
    else:
        graph = Graph(sp.triu(first - second), x)
        links = (graph.adjacency < 0).astype(float)
    y = links @ x[:, 0] / np.maximum(links.sum(axis=1), 1)
    model = LinkedRegressor(random_state=0).fit(graph[:200], y[:200])
    assert model.score(graph[200:], y[200:]) > 0.95


def test_with_two_node_sets_labels_travel_through_the_other_set():
    rng = np.random.default_rng(0)
    y, shelves = rng.integers(2, size=200), np.arange(40) % 2
    buys = rng.random((200, 40)) < np.where(y[:, None] == shelves, 0.25, 0.02)
    graph = Graph.from_biadjacency(buys)
    model = classifier().fit(graph[:30], y[:30])
    assert model.score(graph[30:200], y[30:]) > 0.9


@pytest.mark.filterwarnings("error")
def test_unlike_neighbors_tell_as_much_as_like_ones():
    graph, y = make_linked_blobs(
        200, 10, n_classes=2, homophily=0.05, attribute_signal=0, random_state=0
    )
    assert classifier().fit(graph[:100], y[:100]).score(graph[100:], y[100:]) > 0.9


@pytest.mark.parametrize("has_attributes", [True, False])
def test_nodes_that_arrive_after_fit(has_attributes):
    names = [f"n{index}" for index in range(150)]
    attributes = GRAPH.attributes if has_attributes else None
    graph = Graph(GRAPH.adjacency, attributes, names=names)
    model = classifier().fit(graph.subgraph(slice(40, 150))[:50], Y[40:90])
    assert model.score(graph[:40], Y[:40]) > 0.85


@pytest.mark.parametrize("n_labels", [2, 12, 120])
def test_a_class_with_a_single_member(n_labels):
    labels = np.append(Y[: n_labels - 1], 7).astype(object)
    model = classifier().fit(GRAPH[:n_labels], labels)
    probabilities = model.predict_proba(GRAPH[120:])
    assert probabilities.shape == (30, len(set(labels)))
    assert probabilities.min() > 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert n_labels < 120 or model.score(GRAPH[120:], Y[120:]) > 0.9


def test_a_rare_class_gets_its_true_share_unless_it_is_weighted():
    graph, group = make_linked_blobs(1000, 10, attribute_signal=0.5, random_state=0)
    chance = np.where(group == 0, 0.15, 0.002)
    y = np.random.default_rng(0).random(1000) < chance
    found = classifier().fit(graph[:600], y[:600]).predict_proba(graph[600:])[:, 1]
    assert found.mean() == pytest.approx(y[:600].mean(), rel=0.3)
    assert log_loss(y[600:], found) < 1.15 * log_loss(y[600:], chance[600:])
    balanced = classifier(class_weight="balanced").fit(graph[:600], y[:600])
    assert balanced.predict(graph[600:])[y[600:]].mean() > 0.6


def test_on_a_plain_matrix_trees_learn_what_a_line_cannot():
    X, y = make_moons(400, noise=0.1, random_state=0)
    model = classifier().fit(X[:300], y[:300])
    assert model.rbm_ is None
    assert model.score(X[300:], y[300:]) > 0.95
    assert model.learner_losses_["trees"] < model.learner_losses_["linear"]


def test_one_wild_row_does_not_ruin_a_fit():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = 1e9 + 1e6 * X[:, 0]
    X[0] = -9999
    model = LinkedRegressor(random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_pipelines_searches_and_cross_validation_take_a_raw_table():
    table = pd.DataFrame({"plan": np.where(Y == 0, "gold", None), "age": 20.0 + Y})
    graph, folds = Graph(GRAPH.adjacency, table)[:50], KFold(2)
    pipe = make_pipeline(AttributeTransformer(), classifier())
    assert (
        np.mean(cross_val_predict(pipe, graph, WORDS[:50], cv=folds) == WORDS[:50])
        > 0.9
    )
    grid = {"linkedclassifier__estimator": [DummyClassifier(), LinearSVC()]}
    search = GridSearchCV(pipe, grid, cv=folds).fit(graph, WORDS[:50])
    assert search.best_index_ == 1
    assert search.decision_function(graph).shape == (50, 3)
    assert not hasattr(search, "predict_proba")


@pytest.mark.parametrize("kind", [LinkedClassifier, LinkedRegressor])
@pytest.mark.parametrize(
    "y",
    [
        [1.0, np.nan, 2.0],
        ["a", np.nan, "b"],
        ["a", None, "b"],
        np.array(["a", " ", "b"]),
        pd.array([1, None, 2], dtype="Int64"),
        pd.Series(["a", None, "b"], dtype="category"),
        [1, 2],
    ],
    ids=str,
)
def test_a_missing_target_shows_the_way(kind, y):
    with pytest.raises(ValueError, match=r"\(\).fit\(graph\[known\], y\[known\]\)"):
        kind().fit(GRAPH[:3], y)


@pytest.mark.parametrize(
    "model, X, y, message",
    [
        (classifier(), GRAPH[:2], [1, 1], "one class"),
        (classifier(), GRAPH[[0, 0, 1]], [0, 0, 1], "repeat a node"),
        (classifier(), GRAPH[:2], np.array([1, "a"], object), "mix text and"),
        (classifier(), GRAPH[:0], [], "no nodes"),
        (classifier(), Graph(np.zeros((2, 2))), [0, 1], "neither attributes nor"),
        (classifier(class_weight={0: -1, 1: 1}), GRAPH[:2], [0, 1], "negative"),
        (LinkedRegressor(), GRAPH[:2], ["a", "b"], "use LinkedClassifier"),
        (
            classifier(KNeighborsClassifier(), class_weight={0: 2, 1: 1}),
            np.eye(2),
            [0, 1],
            "takes no sample_weight",
        ),
    ],
)
def test_bad_input_to_fit_is_explained(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_graph_unlike_the_fitted_one_is_pointed_out(fitted):
    with pytest.raises(ValueError, match="directed=False"):
        fitted.predict(Graph(GRAPH.adjacency, GRAPH.attributes, directed=True))
    with pytest.raises(ValueError, match="link types"):
        fitted.predict(Graph({"calls": GRAPH.adjacency}, GRAPH.attributes))
    with pytest.raises(ValueError, match="19 features"):
        fitted.predict(Graph(GRAPH.adjacency, GRAPH.attributes[:, 1:]))
    with pytest.warns(UserWarning, match="fitted with links but got none"):
        assert fitted.score(GRAPH.attributes, WORDS) > 0.6


def test_hundreds_of_measurements_keep_their_magnitudes():
    rng = np.random.default_rng(0)
    X = 50 + rng.normal(size=(400, 140)) * rng.uniform(0.2, 2, (400, 1))
    y = X[:, :3].sum(axis=1)
    model = LinkedRegressor(random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.99


def test_trees_tell_a_rare_value_from_the_common_ones():
    x = np.arange(2000.0)
    X = np.column_stack([np.maximum(x - 1940, 0), x % 7])
    y = 1.0 * (X[:, 0] > 0)
    model = LinkedRegressor(random_state=0).fit(X + [0, 1e-3] * x[:, None], y)
    assert_allclose(model.predict([[0, 3], [5, 3], [50, 3]]), [0, 1, 1], atol=0.15)


def test_repeated_small_queries_give_the_same_answers(fitted):
    expected = fitted.predict_proba(GRAPH)
    for node in 5, 99, 3, 99:
        assert_allclose(fitted.predict_proba(GRAPH[node]), expected[[node]], atol=1e-6)


def test_a_target_of_zero_weight_does_not_allow_negative_predictions():
    X = np.linspace(0, 1, 40)[:, None]
    y, weights = 10 * X[:, 0], np.append(0, np.ones(39))
    y[0] = -1  # a placeholder for an unknown amount
    model = LinkedRegressor(random_state=0).fit(X, y, sample_weight=weights)
    assert model.predict([[-1.0]]).tolist() == [0]


@pytest.mark.parametrize("n_classes", [3, 4])
def test_decisions_have_a_column_for_a_class_without_weight(n_classes):
    y = np.arange(60) % n_classes
    X = np.eye(n_classes)[y] + np.random.default_rng(0).normal(0, 0.1, (60, n_classes))
    model = LinkedClassifier(LinearSVC()).fit(X, y, sample_weight=y > 0)
    decisions = model.decision_function(X)
    assert decisions.shape == (60, n_classes)
    assert_array_equal(model.classes_[decisions.argmax(axis=1)], model.predict(X))


def test_decisions_between_pairs_of_classes_get_no_further_column():
    y = np.arange(60) % 4
    model = LinkedClassifier(SVC(decision_function_shape="ovo"))
    model.fit(np.eye(4)[y], y, sample_weight=y > 0)
    assert model.decision_function(np.eye(4)).shape == (4, 3)

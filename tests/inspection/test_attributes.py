import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sklearn_linked import AttributeTransformer, DropoutMFAE, Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import cluster_attributes, hidden_unit_attributes

TEXTS = ["oven flour", "oven salt", "orbit moon", "orbit star"]
TWO_PAIRS = np.kron(np.eye(2), [[0, 1], [1, 0]])


def test_units_are_named_by_the_encoded_attributes_of_the_first_layer():
    model = make_pipeline(
        AttributeTransformer(CountVectorizer()),
        PairedRBM(3, output="graph", random_state=0),
        PairedRBM(2, random_state=0),
    ).fit(Graph(TWO_PAIRS, TEXTS))
    words = model[0].get_feature_names_out()
    units = hidden_unit_attributes(model, k=2)
    for unit, weights in zip(units, model[1].components_, strict=True):
        best = sorted(zip(weights, words, strict=True), reverse=True)[:2]
        assert list(unit.items()) == [(word, w) for w, word in best if w > 0]
    assert any(units)


@pytest.mark.parametrize("sign", [1, -1])
def test_without_attributes_a_unit_names_the_links_that_excite_it(sign):
    links = [("a", "b", 1), ("b", "c", sign), ("c", "d", 1)]
    model = PairedRBM(1, visible="bernoulli", n_hops=0, normalize=False)
    model.set_params(random_state=0).fit(Graph.from_edgelist(links))
    model.metric_ = np.zeros((1, 1), np.float32)

    def excitement():
        return model.transform(Graph.from_edgelist([("new", "c", sign)])[:1])[0, 0]

    # Try each weight alone: the one named after that link must excite the node most.
    outcomes = {}
    for weights in np.eye(model.components_.shape[1], dtype=np.float32):
        model.components_ = weights[None]
        (key,) = hidden_unit_attributes(model)[0]
        outcomes[key] = excitement()
    best = max(outcomes, key=outcomes.get)
    assert best == ("c" if sign == 1 else ("c", "-"))


def test_two_sets_that_share_names_are_told_apart():
    graph = Graph.from_biadjacency([[1, 0], [1, 1]])
    model = PairedRBM(1, random_state=0).fit(graph)
    model.components_ = np.array([[1.0, 0, 2, 0]])
    assert hidden_unit_attributes(model) == [{(1, 0): 2, (0, 0): 1}]


def test_hidden_units_need_a_fitted_rbm():
    with pytest.raises(NotFittedError):
        hidden_unit_attributes(PairedRBM())
    with pytest.raises(TypeError, match="cluster_attributes"):
        hidden_unit_attributes(DropoutMFAE())
    with pytest.raises(ValueError, match="k must be"):
        hidden_unit_attributes(PairedRBM(), k=0)


@pytest.mark.parametrize("n_features", [0, 12])
def test_a_clusters_marks_are_its_best_correlations(n_features):
    graph, y = make_linked_blobs(80, n_features, n_classes=3, random_state=0)
    view, y = graph[10:], y[10:]
    columns = (view.attributes if n_features else view.adjacency).toarray()
    table = pd.DataFrame(columns, columns=None if n_features else view.names)
    marks = cluster_attributes(view, y, k=3)
    assert list(marks) == [0, 1, 2]
    for label, found in marks.items():
        expected = table.corrwith(pd.Series(y == label, dtype=float))
        assert list(found.values()) == pytest.approx(expected.nlargest(3).tolist())
        assert found == pytest.approx(expected[list(found)].to_dict())


@pytest.mark.filterwarnings("error")
def test_constant_columns_and_scale_mark_nothing():
    table = pd.DataFrame(
        {
            "zero": 0.0,
            "same": 0.1,
            "huge": [3e30, 0, 3e30, 0],
            "tiny": [1e-9] * 2 + [0] * 2,
        }
    )
    marks = cluster_attributes(Graph(TWO_PAIRS, table), [0, 0, 1, 1])
    assert marks == {0: {"tiny": 1}, 1: {}}


@pytest.mark.parametrize(
    "attributes, labels, message",
    [
        (np.eye(4), [0, 1], "each of the 4 nodes"),
        (np.eye(4), [0, 0, 0, 0], "one label"),
        (np.eye(4), ["a", None, "b", "b"], "missing"),
        (np.eye(4), np.array(["a", 1, 1, 1], dtype=object), "mix types"),
        (TEXTS, [0, 0, 1, 1], r"pipe\[0\].transform"),
        (pd.DataFrame(np.eye(4), columns=list("aabc")), [0, 0, 1, 1], "share a name"),
    ],
)
def test_bad_clusters_are_explained(attributes, labels, message):
    with pytest.raises(ValueError, match=message):
        cluster_attributes(Graph(TWO_PAIRS, attributes), labels)


def test_a_cluster_can_be_marked_by_what_is_low():
    table = pd.DataFrame({"age": [20, 21, 50, 51]})
    strength = np.corrcoef(table["age"], [0, 0, 1, 1])[0, 1]
    young, old = {"age": pytest.approx(-strength)}, {"age": pytest.approx(strength)}
    graph, labels = Graph(TWO_PAIRS, table), [0, 0, 1, 1]
    assert cluster_attributes(graph, labels) == {0: young, 1: old}
    assert cluster_attributes(graph, labels, direction="both") == {0: young, 1: old}
    assert cluster_attributes(graph, labels, direction="high") == {0: {}, 1: old}
    assert cluster_attributes(graph, labels, direction="low") == {0: young, 1: {}}
    with pytest.raises(ValueError, match="direction must be"):
        cluster_attributes(graph, labels, direction="down")


@pytest.mark.parametrize("sign", [1, -1])
def test_the_units_of_a_directed_graph_name_a_direction(sign):
    links = [("a", "b", 1), ("b", "c", sign), ("c", "a", 1), ("a", "c", 1)]
    graph = Graph.from_edgelist(links, directed=True)
    model = PairedRBM(2, n_hops=1, random_state=0).fit(graph)
    model.components_[:] = 0
    model.components_[0, -1] = 1
    expected = ("c", "in") if sign == 1 else ("c", "in", "-")
    assert list(hidden_unit_attributes(model)[0]) == [expected]

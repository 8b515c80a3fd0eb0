"""Answers do not depend on the order in which a graph or a table lists its nodes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans, MiniBatchKMeans
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    Graph,
    HeuristicLinkPredictor,
    LinkedClassifier,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
    PairedRBM,
    forget,
    inspection,
    partial_fit,
    predict,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import export_graph, read_graph
from sklearn_linked.metrics import modularity, sign_auc

BLOBS, Y = make_linked_blobs(200, 20, random_state=0)
NAMES = [f"n{number}" for number in range(200)]
WHOLE = Graph(BLOBS.adjacency, BLOBS.attributes, names=NAMES)
TEST = WHOLE.edges[:200]
TRAIN_LINKS = Graph.from_edgelist(WHOLE.edges[200:].pairs, NAMES).adjacency
TRAIN = Graph(TRAIN_LINKS, BLOBS.attributes, names=NAMES)
ORDER = np.random.default_rng(0).permutation(200)
ENDS = ["source", "target"]


def true_modularity(model, graph):
    labels = pd.Series(predict(model, graph.names), graph.names)
    clusters = [set(part.index) for _, part in labels.groupby(labels)]
    return nx.community.modularity(graph.to_networkx(), clusters)


def test_a_model_of_undirected_links_ignores_the_order_of_the_nodes():
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.choice(2000, 900, replace=False), 40)
    stars = np.round(rng.uniform(1, 3, 50)[users] + rng.uniform(0, 2, 40)[films])
    rows = [(f"u{u}", f"f{f}", x) for u, f, x in zip(users, films, stars, strict=True)]
    names = sorted({name for row in rows for name in row[:2]})
    train = Graph.from_edgelist(rows[:700], names[::-1]).edges
    model = LinkedRegressor(random_state=0).fit(train, train.weights)

    tests = [Graph.from_edgelist(rows[700:], x).edges for x in (names, None)]
    scores = [model.score(test, test.weights) for test in tests]
    assert scores[0] > 0.8
    assert scores[1] == pytest.approx(scores[0])


def test_an_integer_means_its_text_although_the_other_set_has_that_integer():
    links = [[1, 0, 0], [1, 1, 0], [0, 1, 1]]
    graph = Graph.from_biadjacency(links, row_names=["1", "2", "9"])
    model = HeuristicLinkPredictor().fit(graph)
    assert model.recommend([1], 1, side=0)[0].tolist() == [[1]]

    partial_fit(model, Graph.from_edgelist([(1, 2), (9, 0)], bipartite=True))
    assert model.score_candidates([0], side=1).shape == (1, 3)
    assert model.recommend(["1"], 2)[0].tolist() == [[1, None]]


@pytest.mark.parametrize("kind", ["neighbor features", "frozen", "updated"])
def test_modularity_of_a_pipeline_that_saw_the_nodes_in_another_order(kind):
    rbm, kmeans = PairedRBM(16, random_state=0), KMeans(4, random_state=0)
    if kind == "updated":
        model = make_pipeline(rbm, MiniBatchKMeans(4, random_state=0)).fit(TRAIN)
        partial_fit(model, TRAIN[ORDER], replace=True)
    else:
        is_frozen = kind == "frozen"
        first = FrozenEstimator(rbm.fit(TRAIN)) if is_frozen else NeighborFeatures()
        model = make_pipeline(first, kmeans).fit(TRAIN[ORDER])
    expected = true_modularity(model, Graph.from_edgelist(TEST.pairs))
    assert modularity(model, TEST) == pytest.approx(expected)


def test_labels_behind_a_frozen_step_are_not_taken_for_its_nodes():
    rbm = FrozenEstimator(PairedRBM(16, random_state=0).fit(TRAIN))
    model = make_pipeline(rbm, AgglomerativeClustering(4)).fit(TRAIN[ORDER])
    with pytest.raises(TypeError, match="no predict method"):
        modularity(model, TEST)


def test_forgetting_removes_the_right_label_after_a_fit_on_a_shuffled_view():
    model = make_pipeline(NeighborFeatures(), KMeans(4, random_state=0))
    labels = model.fit_predict(TRAIN[ORDER])
    forget(model, ["n0"])
    assert model[-1].labels_.tolist() == labels[ORDER != 0].tolist()


def test_a_new_node_leaves_the_other_clusters_as_they_are():
    model = LinkedClustering(4, random_state=0).fit(Graph(TRAIN_LINKS, names=NAMES))
    pairs = [*map(tuple, TEST.pairs[:40]), ("new", "n0")]
    graphs = (Graph.from_edgelist(pairs, x) for x in (None, [*NAMES, "new"]))
    few, every = (modularity(model, graph.edges) for graph in graphs)
    assert few == pytest.approx(every)


def test_modularity_adds_up_the_events_of_a_pair():
    model = LinkedClustering(4, random_state=0).fit(Graph(TRAIN_LINKS, names=NAMES))
    rows = pd.DataFrame(TEST.pairs, columns=ENDS)
    is_across = predict(model, rows.source) != predict(model, rows.target)
    rows = pd.concat([rows] + 9 * [rows[is_across]])
    held_out = Graph.from_edgelist(rows.assign(time=range(len(rows))))
    expected = true_modularity(model, held_out)
    assert modularity(model, held_out.events) == pytest.approx(expected)


def test_a_pair_has_the_sign_of_all_its_events():
    camps = np.repeat([1, -1], 20)
    edges = Graph(np.outer(camps, camps), np.eye(2)[(camps + 1) // 2]).edges
    model = PairedRBM(8, random_state=0).fit(edges[100:])
    rows, signs = pd.DataFrame(edges[:100].pairs, columns=ENDS), edges[:100].weights
    log = [rows.assign(weight=-signs, time=1), rows.assign(weight=5 * signs, time=2)]
    assert sign_auc(model, Graph.from_edgelist(pd.concat(log)).events) > 0.9


@pytest.mark.parametrize(
    "call",
    [
        lambda values, _: inspection.describe_clusters(WHOLE, values),
        lambda values, _: inspection.cluster_attributes(WHOLE, values),
        lambda values, _: LinkedClassifier().fit(WHOLE, Y, sample_weight=values),
        lambda values, _: LinkedRegressor().fit(WHOLE, Y, sample_weight=values),
        lambda values, _: LinkedRegressor().fit(WHOLE, Y).score(WHOLE, values),
        lambda values, _: AttributeTransformer().fit(WHOLE, values),
        lambda values, _: inspection.feature_importances(
            LinkedClassifier().fit(WHOLE, Y), WHOLE, values
        ),
        lambda values, path: export_graph(WHOLE, path, node_data={"cluster": values}),
    ],
)
def test_a_series_in_another_order_is_refused(call, tmp_path):
    values, path = pd.Series(Y, NAMES), tmp_path / "graph.gexf"
    call(values, path)
    with pytest.raises(ValueError, match="in another order"):
        call(values.iloc[ORDER], path)


def test_node_data_may_be_a_data_frame(tmp_path):
    export_graph(WHOLE, tmp_path / "graph.gexf", node_data=pd.DataFrame({"label": Y}))
    found = read_graph(tmp_path / "graph.gexf", labels="node_label").node_data
    assert found["node_label"].tolist() == Y.tolist()


@pytest.mark.parametrize("index", [pd.Index(["a", "b"]), pd.Index([5, 7], name="id")])
def test_a_table_of_attributes_is_matched_by_its_index(index):
    ages = pd.DataFrame({"age": [20, 60]}, index).iloc[::-1]
    square = pd.DataFrame([[0, 1], [1, 0]], index, index)
    graphs = [
        Graph(square, ages, names=index),
        Graph(square.to_numpy(), ages, names=index),
        Graph.from_biadjacency(np.eye(2), ages, row_names=index),
    ]
    for graph in graphs:
        assert graph.attributes["age"].tolist()[:2] == [20, 60]


def test_row_numbers_that_sorting_has_left_do_not_reorder_attributes():
    ages = pd.DataFrame({"age": [60, 20]}).sort_values("age")
    graph = Graph([[0, 1], [1, 0]], ages, names=[0, 1])
    assert graph.attributes["age"].tolist() == [20, 60]


def test_the_clusters_of_one_side_are_named_by_what_they_link_to():
    graph = Graph.from_biadjacency(np.eye(2).repeat(3, axis=0), column_names=[*"xy"])
    marks = inspection.cluster_attributes(graph[graph.sides == 0], [0, 0, 0, 1, 1, 1])
    assert [list(marks[0]), list(marks[1])] == [["x"], ["y"]]


def test_a_node_that_a_view_repeats_is_not_similar_to_itself():
    model = PairedRBM(8, random_state=0).fit(WHOLE)
    assert "n7" not in inspection.similar_nodes(model, WHOLE[np.r_[:200, 7]], "n7")


def test_an_explanation_tells_apart_two_nodes_of_one_name():
    graph = Graph.from_biadjacency(np.eye(20) + np.eye(20, k=1))
    model = LinkedRegressor(random_state=0).fit(graph, np.arange(40) % 3)
    index = inspection.explain_prediction(model, graph[[0, 20]]).index
    assert index.tolist() == [(0, 0), (1, 0)]


def test_links_of_several_types_count_alike_whether_or_not_a_pair_repeats():
    model = LinkedClustering(4, random_state=0).fit(Graph(TRAIN_LINKS, names=NAMES))
    rows = pd.DataFrame(TEST.pairs, columns=ENDS)
    rows = rows.assign(weight=np.arange(1, 201), kind=100 * ["a", "b"])
    repeated = pd.concat([rows, rows[:1].assign(kind="b")])
    graphs = (Graph.from_edgelist(x, link_type="kind") for x in (rows, repeated))
    first, second = (modularity(model, graph.edges) for graph in graphs)
    assert first == pytest.approx(second)

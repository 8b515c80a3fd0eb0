"""What an update leaves behind must not spoil a later fit, answer or `forget`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder

import sklearn_linked as sl
from sklearn_linked import AttributeTransformer, Graph, NeighborFeatures
from sklearn_linked.datasets import make_linked_blobs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GRAPH, Y = make_linked_blobs(200, 20, random_state=0)
PATH = [("a", "b"), ("b", "c"), ("c", "d")]


def described(links, **values):
    nodes = pd.DataFrame({"id": list(values), "x": list(values.values())})
    return Graph.from_edgelist(links, nodes)


@pytest.mark.parametrize("model", [sl.LinkedClassifier(), sl.LinkedClustering(4)])
def test_a_fit_after_an_update_starts_anew(model):
    model.fit(GRAPH.subgraph(slice(190)), Y[:190])
    sl.partial_fit(model, GRAPH[190:])
    other, y = make_linked_blobs(200, 20, random_state=1)
    model.fit(other, y)
    assert (sl.predict(model, other.names) == model.predict(other)).all()


def test_a_meta_estimator_that_lists_its_models_twice_updates_them_once():
    branch = make_pipeline(NeighborFeatures(), LogisticRegression())
    model = VotingClassifier([("branch", branch)]).fit(GRAPH, Y)
    alone = branch.fit(GRAPH, Y)
    for updated in model, alone:
        sl.partial_fit(updated, Graph.from_edgelist([(500, 0, 1.5), (0, 1, 3.0)]))
    found, expected = (sl.transform(x[0], [0]) for x in (model.estimators_[0], alone))
    assert abs(found - expected).max() == 0


def test_a_union_refuses_new_links_without_the_known_ones():
    union = make_union(NeighborFeatures()).fit(GRAPH[:190])
    with pytest.raises(ValueError, match="Pass the whole graph"):
        sl.transform(union, [199], GRAPH.subgraph([0, 1, 199]))
    found = sl.transform(union, [199], GRAPH[190:])
    assert abs(found - union.transform(GRAPH[199:])).max() == 0


def test_a_frozen_layer_does_not_blank_the_nodes_of_an_earlier_update():
    layer = sl.PairedRBM(8, output="graph", random_state=0).fit(GRAPH[:180])
    model = make_pipeline(FrozenEstimator(layer), NeighborFeatures()).fit(GRAPH[:180])
    before = sl.transform(sl.partial_fit(model, GRAPH[180:190]), [185])
    after = sl.transform(sl.partial_fit(model, Graph.from_edgelist([(185, 0)])), [185])
    assert after[0, :8] == pytest.approx(before[0, :8])


@pytest.mark.parametrize(
    ("encoder", "values"), [(OneHotEncoder(), "xyxy"), (PCA(), [1.0, 2.0, 1.0, 2.0])]
)
def test_an_encoder_that_takes_no_gaps_lets_a_newcomer_link_to_a_known_node(
    encoder, values
):
    values = dict(zip("abcd", values, strict=True))
    model = make_pipeline(AttributeTransformer(encoder), NeighborFeatures())
    model.fit(described(PATH, **values))
    found = sl.transform(model, ["e"], described([("e", "b")], e=values["a"]))
    whole = described([*PATH, ("e", "b")], **values, e=values["a"])
    assert abs(found - model.transform(whole[4:])).max() < 1e-6


def test_a_node_that_a_graph_does_not_describe_has_its_latest_attributes():
    values = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"id": GRAPH.names, "x": values})
    links = GRAPH.edges.pairs
    model = sl.LinkedRegressor(Ridge()).fit(Graph.from_edgelist(links, table), values)
    sl.partial_fit(model, Graph.from_edgelist(links[:0], table[:1].assign(x=2.0)))
    without_it = Graph.from_edgelist(links, table[1:])
    found = model.predict(without_it[without_it.positions([0])])
    assert found == pytest.approx(sl.predict(model, [0]), abs=1e-3)


def test_forgetting_erases_the_words_that_no_other_node_has_after_an_update():
    graph = described(PATH, a="secret tea", b="secret jam", c="tea jam", d="oil")
    model = make_pipeline(AttributeTransformer(CountVectorizer()), NeighborFeatures())
    sl.partial_fit(model.fit(graph), described([("e", "b")], b="jam", e="oil"))
    sl.forget(model, ["a", "d"])
    assert b"secret" not in pickle.dumps(model)
    assert "oil" in model[0].get_feature_names_out()


def test_a_category_that_an_update_vacates_goes_only_with_its_last_owner():
    graph = described(PATH, a="gold", b="free", c="free", d="free")
    model = make_pipeline(AttributeTransformer(OneHotEncoder()), NeighborFeatures())
    sl.partial_fit(model.fit(graph), described([("a", "c")], a="free", c="free"))
    assert b"gold" in pickle.dumps(sl.forget(model, ["d"]))
    assert b"gold" not in pickle.dumps(sl.forget(model, ["a"]))


def test_a_union_takes_a_whole_graph_that_has_lost_a_link():
    union = make_union(NeighborFeatures()).fit(GRAPH)
    today = Graph.from_edgelist(GRAPH.edges[1:].pairs, range(200)).adjacency
    today = Graph(today, GRAPH.attributes)
    assert abs(sl.transform(union, [1], today) - union.transform(today[[1]])).max() == 0


def test_an_encoder_that_takes_no_gaps_is_fitted_beside_undescribed_nodes():
    graph = described(PATH, a="x", b="y", c="x")
    encoded = AttributeTransformer(OneHotEncoder()).fit_transform(graph[:3])
    assert encoded.attributes.toarray().tolist() == [[1, 0], [0, 1], [1, 0]]

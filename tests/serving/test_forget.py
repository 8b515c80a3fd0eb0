"""Forgotten nodes and links are in no answer, and in no byte of a pickle."""

import pickle

import numpy as np
import pytest
from all_estimators import CLASSES
from numpy.testing import assert_allclose, assert_array_equal
from serving_helpers import (
    CASES,
    MODELS,
    SECRET,
    SECRET_VALUE,
    ask,
    build,
    fitted,
    graph_of,
    rbm,
    tables,
    with_newcomer,
)
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import sklearn_linked as sl


def test_every_estimator_is_tried():
    tried = {type(make()) for make in MODELS.values()}
    assert set(CLASSES) - tried == {sl.EdgePairer, sl.AttributeTransformer}


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_forgotten_node_leaves_the_pickle(name, kind):
    model = fitted(name, kind)
    traces = [SECRET.encode()]
    if kind in ("rich", "attributes") and name != "filter":
        traces.append(SECRET_VALUE.tobytes())
    row = graph_of(kind).positions([SECRET])[0]
    if name == "mfae":
        traces.append(model.components_[:, row].tobytes())
    if name == "rbm" and kind == "links":
        traces.append(model.components_[:, row].tobytes())
    ask(model, [SECRET])
    assert all(trace in pickle.dumps(model) for trace in traces)

    assert sl.forget(model, [SECRET]) is model
    stored, as_double = pickle.dumps(model), np.float64(SECRET_VALUE).tobytes()
    assert not any(trace in stored for trace in [*traces, as_double])
    with pytest.raises(ValueError, match="Unknown node"):
        ask(model, [SECRET])
    assert_array_equal(ask(pickle.loads(stored), ["n1"]), ask(model, ["n1"]))
    if hasattr(model, "labels_"):
        assert len(model.labels_) == len(graph_of(kind)) - 1
    sl.partial_fit(model, with_newcomer(kind)[0])
    assert np.isfinite(ask(model, ["new", "n1"])).all()


@pytest.mark.parametrize("name", ["rbm", "mfae", "features"])
def test_the_others_keep_their_own_weights(name):
    graph, model = graph_of("links"), fitted(name, "links")
    rest = graph.subgraph(graph.names != SECRET)
    expected = model.transform(rest)
    found = sl.transform(sl.forget(model, SECRET), rest.names)
    if name == "rbm":  # the node's own landmark goes, which moves the others a little
        assert (found * expected).sum(axis=1).min() > 0.99
    else:
        assert_allclose(found, expected, 1e-4)


@pytest.mark.parametrize("as_edges", [False, True])
def test_forgotten_links_go_by_direction_and_type(as_edges):
    graph = graph_of("rich")
    gone, kept = graph.edges[::2], graph.edges[1::2]
    model = sl.HeuristicLinkPredictor("recency", half_life=100).fit(graph)
    sl.forget(model, links=gone if as_edges else gone.pairs)
    left = set(map(tuple, kept.pairs.tolist()))
    left -= set() if as_edges else set(map(tuple, gone.pairs.tolist()))
    links = model._graph._data.links
    assert set(map(tuple, model._graph.edges.pairs.tolist())) == left
    for plain, decayed in zip(links.matrices, links.decayed(100).matrices, strict=True):
        assert_array_equal(plain.indices, decayed.indices)


def test_words_and_categories_of_the_node_alone_are_erased():
    edges, nodes = tables("attributes")
    nodes = nodes[["id"]].assign(bio="plays chess", job="plays golf", town="Bath")
    nodes.loc[7, ["bio", "town"]] = "plays golf zither", "Zennor"
    encoder = make_column_transformer(
        (TfidfVectorizer(), "bio"),
        (TfidfVectorizer(), "job"),
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
    )
    graph = build("attributes", edges, nodes)
    pipe = make_pipeline(sl.AttributeTransformer(encoder), sl.EdgePairer(), rbm())
    assert b"zither" in pickle.dumps(pipe.fit(graph))
    stored = pickle.dumps(sl.forget(pipe, [SECRET]))
    assert b"zither" not in stored
    assert b"Zennor" not in stored
    rest = graph.subgraph(graph.names != SECRET)
    assert_allclose(pipe.transform(rest), sl.transform(pipe, rest.names), atol=1e-5)


def test_an_adjacency_given_as_a_parameter_loses_the_links():
    graph = graph_of("attributes")
    pipe = make_pipeline(sl.EdgePairer(graph.adjacency), rbm())
    sl.forget(pipe.fit(graph.attributes), [7])
    assert pipe[0].adjacency.nnz == graph.adjacency.nnz - 2 * graph.adjacency[[7]].nnz


def test_a_failed_deletion_changes_no_step(monkeypatch):
    model = fitted("pipeline", "links")
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="Unknown node"):
        sl.forget(model, ["nobody"])
    with pytest.raises(ValueError, match="Discard the model"):
        sl.forget(model, graph_of("links").names)
    monkeypatch.setattr(sl.PairedRBM, "_forget", None)
    with pytest.raises(TypeError):
        sl.forget(model, [SECRET])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("kind", [sl.EdgePairer, sl.AttributeTransformer])
def test_a_step_without_nodes_says_so(kind):
    step = kind().fit(graph_of("attributes"))
    with pytest.warns(UserWarning, match="nothing was removed"):
        sl.forget(step, [SECRET])
    assert SECRET.encode() not in pickle.dumps(step)


def test_an_unknown_name_points_to_the_second_set():
    graph = sl.Graph.from_biadjacency(np.eye(4))
    model = sl.HeuristicLinkPredictor().fit(graph)
    with pytest.raises(ValueError, match="nothing to forget.*side=1"):
        sl.forget(model, [("products", 3)])
    with pytest.warns(UserWarning, match="does not know.*side=1"):
        sl.forget(model, [0, ("products", 3)])
    sl.forget(model, [3], side=1)
    assert set(model.recommend([1], k=3)[0][0]) == {0, 2, -1}

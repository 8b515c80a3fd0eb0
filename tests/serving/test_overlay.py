"""New nodes laid over the fitted graph score much as in the whole merged graph."""

from copy import deepcopy

import numpy as np
import pytest
from mfae.cases import rated, rating_table
from numpy.testing import assert_allclose, assert_array_equal
from serving_helpers import KINDS, build, graph_of, mfae, rbm, tables, with_newcomer

import sklearn_linked as sl
from sklearn_linked._graph import overlay
from sklearn_linked._scoring import predictor
from sklearn_linked._scoring.later import replacing

N_NODES = 600


@pytest.fixture
def overlaying(monkeypatch):
    """Return a function after whose call even small graphs must not be merged."""

    def start():
        monkeypatch.setattr(overlay, "MIN_FITTED_NODES", 0)
        monkeypatch.setattr(predictor, "merge", None)
        monkeypatch.setattr("sklearn_linked._serving.answers.merge", None)

    return start


def correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("make", [mfae, rbm])
def test_scores_follow_the_full_merge(make, kind, overlaying):
    graph, later = graph_of(kind, N_NODES), with_newcomer(kind, N_NODES)[0]
    settings = {"half_life": 2000} if kind == "rich" else {}
    model = make(**settings).fit(graph)
    options = {"graph": later, "link_type": "calls" if kind == "rich" else None}
    others = graph.names[graph.sides == 1] if kind == "two sets" else graph.names
    pairs = [("new", name) for name in others]

    def answers():
        found = [
            model.score_candidates(["new"], **options),
            model.score_pairs(pairs, **options),
            model.score_candidates(["n1", "n2"], **options),
            sl.transform(model, ["new", "n1"], later),
        ]
        if kind == "rich":
            found.append(model.score_candidates(["new"], direction="in", **options))
        return found

    expected = answers()
    overlaying()
    for found, wanted in zip(answers(), expected, strict=True):
        assert found.shape == wanted.shape
        assert correlation(found, wanted) > 0.98
        assert np.abs(found - wanted).mean() < 0.15 * wanted.std()

    names, scores = model.recommend(["new"], N_NODES, graph=later)
    listed = names[np.isfinite(scores)].tolist()
    assert not set(listed) & set(later.names)
    if kind in ("rich", "two sets"):
        pairs = [("new", name) for name in listed]
        by_pair = model.score_pairs(pairs, graph=later)
        assert_allclose(by_pair, scores[0, : len(listed)], atol=1e-3)


def test_a_new_item_is_reached_by_paths_and_not_offered_to_its_buyer(overlaying):
    graph, (edges, nodes) = graph_of("two sets", N_NODES), tables("two sets", N_NODES)
    later = build("two sets", edges[:3].assign(target="new item"), nodes)
    model, users = mfae().fit(graph), graph.names[graph.sides == 0]
    pairs = [(user, "new item") for user in users]
    expected = model.score_pairs(pairs, graph=later)
    overlaying()
    assert correlation(model.score_pairs(pairs, graph=later), expected) > 0.98
    block = model.score_candidates(users, graph=later)
    assert_allclose(block[:, -1], model.score_pairs(pairs, graph=later), atol=1e-3)
    assert "new item" not in model.recommend(edges.source[:3], N_NODES, graph=later)[0]


def test_changes_to_known_nodes_take_the_full_merge(monkeypatch):
    monkeypatch.setattr(overlay, "MIN_FITTED_NODES", 0)
    known = graph_of("attributes", N_NODES)._data
    edges, nodes = tables("attributes", N_NODES)
    links = edges[:2].assign(source="new")
    table = nodes[nodes.id.isin(links.target)]
    table.loc[-1] = "new", 0, 0, 0

    def overlaid(links, table):
        return overlay.Overlay.of(known, build("attributes", links, table)._data)

    assert len(overlaid(links, table)) == N_NODES + 1
    assert overlaid(links, table.assign(a=9)) is None
    links.loc[-1] = links.target.tolist()
    assert overlaid(links, table) is None


def test_a_newcomer_joins_the_same_cluster(overlaying):
    model = sl.LinkedClustering(3, random_state=0).fit(graph_of("attributes", N_NODES))
    later = with_newcomer("attributes", N_NODES)[0]
    expected = sl.predict(model, ["new", "n1", "n2"], later)
    overlaying()
    assert_array_equal(sl.predict(model, ["new", "n1", "n2"], later), expected)


def test_new_nodes_with_measurements_score_as_in_the_full_merge(overlaying):
    rng = np.random.default_rng(0)
    places = rng.random((2, 301, 2))
    is_near = np.abs(places[0][:, None] - places[1]).max(axis=2) < 0.1
    bought = is_near & (rng.random(is_near.shape) < 0.5)
    graph = sl.Graph.from_biadjacency(bought[:300, :300], *places[:, :300])
    names = {"row_names": [300], "column_names": [300]}
    later = sl.Graph.from_biadjacency([[0]], *places[:, 300:], **names)
    model = mfae().fit(graph)
    pairs = [(300, item) for item in range(301)] + [(user, 300) for user in range(300)]
    expected = model.score_pairs(pairs, graph=later)
    overlaying()
    assert_allclose(model.score_pairs(pairs, graph=later), expected, atol=1e-2)
    assert is_near[300, expected[:300].argmax()]


@pytest.mark.parametrize("first, second", [(2, 1), (2, 2), (5, 1), (1, 5)])
def test_a_later_event_outdates_the_known_rating(first, second):
    table = rating_table()
    model = sl.DropoutMFAE(8, max_iter=6, random_state=0).fit(rated(table))
    rows = table.query("user == 0 and stars == @first").assign(stars=second, time=2.0)
    later = rated(rows)
    expected = model.score_candidates([0], graph=replacing(later))
    assert_allclose(model.score_candidates([0], graph=later), expected, atol=1e-4)
    if first != second:  # otherwise the two updates would train on other nodes
        twin = deepcopy(model).partial_fit(later, replace=True)
        found = model.partial_fit(later).score_candidates([0])
        assert_allclose(found, twin.score_candidates([0]), atol=1e-4)

"""Lists, scores and explanations where two options or kinds of graph meet."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
    StackedLinkPredictor,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import explain_link

BLOBS = make_linked_blobs(200, 20, random_state=0)[0]
NAMINGS = np.arange(1, 201), [f"n{number}" for number in range(200)]
MAIL = pd.DataFrame(
    [("a", "old", 0, "mail"), ("x", "old", 1, "call"), ("a", "new", 100, "mail")],
    columns=["source", "target", "time", "channel"],
)
BOUGHT = [("ann", "tea"), ("ann", "jam"), ("bob", "tea"), ("cy", "tea"), ("di", "oil")]


@pytest.mark.parametrize("names", NAMINGS, ids=["integers", "text"])
def test_an_unseen_node_leaves_the_lists_of_the_others_as_they_are(names):
    model = PairedRBM(16, random_state=0).fit(Graph(BLOBS.adjacency, names=names))
    asked = list(names[:50])
    with_guest = model.recommend([*asked, "guest"], unknown="ignore")[1]
    assert with_guest[:50] == pytest.approx(model.recommend(asked)[1], abs=1e-4)


def test_what_a_stack_learns_about_newcomers_does_not_depend_on_names():
    scores = []
    for names in np.arange(200), NAMINGS[0]:
        graph = Graph(BLOBS.adjacency, BLOBS.attributes, names=names)
        base = PairedRBM(16, random_state=0)
        model = StackedLinkPredictor(base, random_state=0).fit(graph)
        newcomer = Graph([[0]], BLOBS.attributes[[0]], names=[500])
        scores.append(model.recommend([500], graph=newcomer)[1])
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize("method", ["recency", "popularity", "random_walk"])
def test_a_half_life_counts_across_link_types(method):
    graph = Graph.from_edgelist(MAIL, directed=True, link_type="channel")
    model = HeuristicLinkPredictor(method, half_life=10).fit(graph)
    old, new = model.score_pairs([("a", "old"), ("a", "new")])
    assert 0 < old < new / 100


def test_a_heuristic_takes_the_half_life_of_a_pairer():
    graph = Graph.from_edgelist(MAIL.drop(columns="channel"))
    model = make_pipeline(EdgePairer(half_life=10), HeuristicLinkPredictor())
    assert model.fit(graph)[-1].half_life_ == 10


def test_between_two_sets_a_pair_has_the_popularity_of_its_item():
    graph = Graph.from_edgelist(BOUGHT, bipartite=True)
    model = HeuristicLinkPredictor("popularity").fit(graph)
    assert model.score_pairs([("ann", "oil"), ("di", "tea")]).tolist() == [1, 3]
    assert model.recommend(["oil"], 1)[0].tolist() == [["ann"]]


@pytest.mark.parametrize("exclude", [{"guest": ["tea"]}, [("guest", "tea")]])
def test_an_unseen_node_has_its_own_exclusions(exclude):
    graph = Graph.from_edgelist(BOUGHT, bipartite=True)
    model = HeuristicLinkPredictor("popularity").fit(graph)
    asked = ["guest", "other guest", "di"]
    names = model.recommend(asked, 1, unknown="ignore", exclude=exclude)[0]
    assert names.ravel().tolist() == ["jam", "tea", "tea"]


def test_a_heuristic_is_explained_by_the_type_and_direction_that_it_reads():
    calls = [("a", "x"), ("a", "y"), ("y", "b"), ("a", "z"), ("b", "z")]
    rows = pd.DataFrame([*calls, ("x", "b")], columns=["source", "target"])
    rows["channel"] = 5 * ["call"] + ["mail"]
    graph = Graph.from_edgelist(rows, directed=True, link_type="channel")
    model = HeuristicLinkPredictor("resource_allocation").fit(graph)
    why = explain_link(model, ("a", "b"), link_type="call")
    assert (why.score, why.neighbors) == (0.5, {"y": 0.5})


def test_a_newcomer_of_a_large_graph_is_explained_with_the_score_that_it_gets():
    graph = make_linked_blobs(5200, 20, random_state=0)[0]
    model = DropoutMFAE(8, max_iter=2, random_state=0).fit(graph[:5190])
    pair = 5195, model.recommend([5195], 1, graph=graph[5190:])[0].item()
    why = explain_link(model, pair, graph=graph[5190:])
    expected = model.score_pairs([pair], graph=graph[5190:])[0]
    assert [why.score, sum(why.terms.values())] == pytest.approx(2 * [expected], 1e-4)


@pytest.mark.parametrize(("cutoff", "n_links"), [("9999-12-31", 2), ("1500-01-01", 0)])
def test_a_cutoff_may_lie_beyond_the_range_of_nanoseconds(cutoff, n_links):
    times = pd.date_range("2024-01-01 00:00:00.000000001", periods=2, unit="ns")
    rows = pd.DataFrame({"source": [0, 1], "target": [1, 2], "time": times})
    graph = Graph.from_edgelist(rows)
    assert len(graph.before(cutoff).edges) == n_links


def test_times_keep_their_zone_through_networkx():
    times = pd.date_range("2024-01-01 23:00", periods=2, tz="America/New_York")
    rows = pd.DataFrame({"source": [0, 1], "target": [1, 2], "time": times})
    graph = Graph.from_networkx(Graph.from_edgelist(rows).to_networkx())
    assert len(graph.before("2024-01-02").edges) == 1


def test_a_refund_is_no_recent_purchase():
    rows = [("a", "x", 1, 1, "buy"), ("b", "z", 1, 2, "view")]
    rows += [("a", "z", 5, 3, "buy"), ("a", "z", -5, 4, "buy")]
    table = pd.DataFrame(rows, columns=["user", "item", "weight", "time", "kind"])
    graph = Graph.from_edgelist(table, link_type="kind", bipartite=True)
    model = HeuristicLinkPredictor("recency", half_life=10).fit(graph)
    assert model.score_pairs([("a", "z")]) < 0


def test_an_unseen_integer_finds_its_exclusions_under_its_text():
    graph = Graph.from_biadjacency([[1, 0], [1, 1]])
    model = HeuristicLinkPredictor("popularity").fit(graph)
    assert model.recommend([9], 1, exclude={"9": [0]}, unknown="ignore")[0] == [[1]]

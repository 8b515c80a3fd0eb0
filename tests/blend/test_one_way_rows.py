"""What a model may learn from the direction of an undirected graph's rows."""

import pandas as pd
import pytest
from link_helpers import event_table, shop
from numpy.testing import assert_allclose

from sklearn_linked import DropoutMFAE, Graph, StackedLinkPredictor


def small_model():
    return DropoutMFAE(8, max_iter=3, random_state=0)


def scores_of(train, **query):
    return small_model().fit(train).score_candidates(None, **query)


@pytest.mark.parametrize(
    "model", [small_model(), StackedLinkPredictor(small_model(), random_state=0)]
)
def test_events_without_a_reply_do_not_count_among_mutual_links(model):
    table = event_table(n_events=2000).drop(columns="kind")
    pairs = list(zip(table.source, table.target, strict=True))
    sent = set(pairs)
    scores = []
    for rows in table, table[[(target, source) in sent for source, target in pairs]]:
        graph = Graph.from_edgelist(rows, list(range(60)), symmetrize="mutual")
        scores.append(model.fit(graph).score_candidates(None))
    assert_allclose(*scores)


@pytest.mark.parametrize(
    "view", ["before", "events", "edges", "nodes", "untimed nodes"]
)
def test_a_link_out_of_view_does_not_take_away_the_roles_of_its_type(view):
    table = shop().assign(time=0)
    # Only here does an item stand where the buyers do.
    odd = pd.DataFrame([("i0", "odd", "buys", 1)], columns=table.columns)
    table = pd.concat([table, odd])
    if view == "untimed nodes":
        table = table.drop(columns="time")
    graph = Graph.from_edgelist(table, link_type="kind")
    views = {
        "before": lambda: graph.before(1),
        "events": lambda: graph.events[:-1],
        "edges": lambda: graph.edges[(graph.edges.pairs != "odd").all(axis=1)],
        "nodes": lambda: graph[graph.names != "odd"],
    }
    buys = shop().query("kind == 'buys'")
    expected = buys.source.nunique(), buys.target.nunique()
    assert (
        scores_of(views[view.removeprefix("untimed ")](), link_type="buys").shape
        == expected
    )

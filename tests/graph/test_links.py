"""Direction, events and types, against what pandas makes of the same rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from link_helpers import build, event_table
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold

from sklearn_linked import Graph

kinds = {"directed": st.booleans(), "typed": st.booleans(), "seed": st.integers(0, 99)}


def rows_of(view):
    types = [None] * len(view) if view.types is None else view.types
    ends = view.pairs if view._data.links.directed else np.sort(view.pairs)
    return dict(zip(zip(*ends.T, types, strict=True), view.weights, strict=True))


def expected_rows(table, directed, typed):
    found = {}
    kind = table["kind"] if typed else pd.Series("", table.index)
    totals = table.groupby(["source", "target", kind])["weight"].sum()
    for (source, target, name), weight in totals.items():
        ends = (source, target) if directed else sorted((source, target))
        key = *ends, name or None
        found[key] = max(found.get(key, 0), weight)
    return found


@given(**kinds, timed=st.booleans())
def test_rows_add_up_by_direction_and_type(directed, typed, seed, timed):
    table = event_table(9, 70, seed)
    graph = build(table, directed=directed, typed=typed, timed=timed)
    for copy in graph, pickle.loads(pickle.dumps(graph)):
        assert rows_of(copy.edges) == expected_rows(table, directed, typed)
        assert copy.directed == directed


@given(**kinds, cut=st.integers(1, 69))
def test_every_view_of_the_past_holds_the_earlier_events_alone(
    directed, typed, seed, cut
):
    table = event_table(9, 70, seed)
    graph = build(table, 9, directed=directed, typed=typed, timed=True)
    past = expected_rows(table[table["time"] < cut], directed, typed)
    assert rows_of(graph.before(cut).edges) == past
    assert rows_of(Graph._of(graph.events[:cut]._for_fit()).edges) == past
    edges = graph.edges
    later = edges.times[edges.times >= cut]
    stop = later.min() if len(later) else 70
    until_next_link = expected_rows(table[table["time"] < stop], directed, typed)
    assert rows_of(edges[edges.times < cut]) == until_next_link


def test_later_repeats_do_not_weigh_on_an_early_link():
    rows = [("a", "b", 1), ("b", "c", 2), ("c", "d", 50)]
    rows += [("a", "b", time) for time in range(100, 109)]
    edges = Graph.from_edgelist(
        pd.DataFrame(rows, columns=["source", "target", "time"])
    ).edges
    assert edges[edges.times < 10].weights.tolist() == [1, 1]
    assert edges.weights.tolist() == [10, 1, 1]


def test_events_are_the_input_rows_in_time_order():
    table = event_table(9, 70)
    events = build(table, directed=True, timed=True, typed=True).events
    ordered = table.sort_values("time")
    assert_array_equal(events.pairs, ordered[["source", "target"]])
    for column, values in {
        "weight": events.weights,
        "time": events.times,
        "kind": events.types,
    }.items():
        assert_array_equal(values, ordered[column])


def test_a_node_view_keeps_the_events_among_its_nodes():
    table = event_table(9, 70)
    graph = build(table, 9, directed=True, timed=True)
    inside = table[(table["source"] > 3) & (table["target"] > 3)]
    assert_array_equal(graph[4:].events.times, np.sort(inside["time"]))


def test_pair_ids_keep_a_pairs_rows_in_one_fold():
    edges = build(event_table(9, 70), directed=True, typed=True).edges
    for train, test in GroupKFold(3).split(edges, groups=edges.pair_ids):
        sides = [
            {frozenset(pair) for pair in edges[rows].pairs} for rows in (train, test)
        ]
        assert not sides[0] & sides[1]


def test_weights_of_different_types_are_never_added():
    calls, euros = np.eye(3, k=1) * 2, np.eye(3, k=1) * 500
    graph = Graph({"calls": calls, "euros": euros})
    assert graph.link_types == ["calls", "euros"]
    assert_array_equal(graph.adjacency_by_type["euros"].toarray(), euros + euros.T)
    assert_array_equal(graph.adjacency.toarray(), calls + calls.T > 0)
    assert repr(graph) == "Graph(3 nodes, 4 edges of 2 types, 0 attributes, 0 isolated)"


@pytest.mark.parametrize(
    "moment",
    ["2024-01-03", pd.Timestamp("2024-01-03T01:00+01:00"), np.datetime64("2024-01-03")],
)
def test_before_takes_a_date_in_any_spelling(moment):
    table = pd.DataFrame({"source": [0, 1, 2, 3], "target": [1, 2, 3, 0]})
    graph = Graph.from_edgelist(
        table.assign(time=pd.date_range("2024-01-01", periods=4))
    )
    assert len(graph.before(moment).edges) == 2
    with pytest.raises(ValueError, match="times are dates"):
        graph.before(3)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Graph(np.eye(2, k=1)).events, "from_edgelist.time="),
        (lambda: Graph(np.eye(2, k=1)).before(1), "needs times"),
        (lambda: build(event_table(), timed=True).before("2024"), "plain numbers"),
        (lambda: Graph(np.eye(2), directed=True, symmetrize="sum"), "Leave one"),
        (lambda: Graph({"a": np.eye(2), "b": np.eye(3)}), "one shape"),
        (lambda: Graph({}), "1 to 32 link types"),
        (lambda: Graph(dict.fromkeys(range(33), np.eye(2))), "Merge the rare"),
    ],
)
def test_bad_input_names_the_way_out(call, message):
    with pytest.raises(ValueError, match=message):
        call()

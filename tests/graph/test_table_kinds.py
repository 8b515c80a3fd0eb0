"""Tables that are easily misread give the right graph, or name the cause."""

import datetime
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil import tz
from graph_helpers import assert_same_graph, links_of

from sklearn_linked import Graph

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(missing from the node table|self loop|were not used)"
)
BIG = 2**60
EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [2, 3]})
NODES = pd.DataFrame({"id": ["c", "b", "a"], "age": [1.5, 2.5, 3.5]})


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("bipartite", [False, True])
def test_large_integers_with_gaps_stay_exact(frame, bipartite):
    large = pd.array([BIG + 1, None, BIG + 2], "Int64")
    nodes = pd.DataFrame({"id": [1, 2, 3], "shop": large, "owner_id": large})
    nodes["plain"] = [BIG + 1, BIG + 2, BIG + 3]
    edges = [(1, 2), (3, 4)]
    graph = Graph.from_edgelist(edges, frame(nodes), bipartite=bipartite)
    assert graph.attributes["shop"][:3].tolist() == [BIG + 1, pd.NA, BIG + 2]
    assert graph.attributes["plain"][:3].tolist() == [BIG + 1, BIG + 2, BIG + 3]
    assert graph.node_data["owner_id"][:4].tolist() == [BIG + 1, None, BIG + 2, None]


def test_large_nullable_ids_stay_exact():
    edges = pd.DataFrame({"u": [BIG + 1], "v": [BIG + 2]}, dtype="Int64")
    assert Graph.from_edgelist(edges).names.tolist() == [BIG + 1, BIG + 2]


@pytest.mark.parametrize("column, role", [(1, "id"), (2, "weight")])
@pytest.mark.parametrize("form", [np.ma.array, list, lambda a: dict(enumerate(a.T))])
def test_a_masked_cell_is_missing(form, column, role):
    rows = np.ma.array([[1, 2, 5], [2, 3, 7]])
    rows[1, column] = np.ma.masked
    with pytest.raises(ValueError, match=f"The {role} in column {column}, row 1.*miss"):
        Graph.from_edgelist(form(rows))


def test_a_masked_attribute_is_a_gap():
    nodes = {"id": [1, 2], "age": np.ma.array([30, 99], mask=[0, 1])}
    ages = Graph.from_edgelist([(1, 2)], nodes).attributes["age"]
    np.testing.assert_array_equal(ages, [30, np.nan])


@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame])
@pytest.mark.parametrize("dtype, limit", [("float32", 2**24), ("float16", 2**11)])
def test_ids_that_their_type_may_have_rounded_are_refused(form, dtype, limit):
    with pytest.raises(ValueError, match="too large to keep its digits"):
        Graph.from_edgelist(form(np.array([[1, limit + 1]], dtype)))
    graph = Graph.from_edgelist(form(np.array([[1, limit - 1]], dtype)))
    assert graph.names.tolist() == [1, limit - 1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "names",
    [
        ("user", "item", "source"),
        ("from", "to", "source"),
        ("user_id", "item_id", "target"),
        ("sender", "recipient", "destination"),
        ("src", "dst", "user"),
    ],
)
def test_a_complete_pair_of_names_wins(names, order):
    table = pd.DataFrame([("a", "x", "web"), ("b", "x", "app")], columns=names)
    graph = Graph.from_edgelist(table.iloc[:, ::order], weight=False, bipartite=True)
    assert links_of(graph) == {("a", "x"): 1, ("b", "x"): 1}
    given = Graph.from_edgelist(table, source=names[0], weight=False, bipartite=True)
    assert_same_graph(given, graph)


@pytest.mark.parametrize(
    "names, readings",
    [
        (
            ["user", "item", "source", "target"],
            "'source' to 'target' or 'user' to 'item'",
        ),
        (["user", "page", "target", "x"], "'user' to 'page' or 'user' to 'target'"),
    ],
)
def test_two_readings_are_both_named(names, readings):
    with pytest.raises(ValueError, match=readings):
        Graph.from_edgelist(pd.DataFrame([[*"abcd"]], columns=names))


def test_dates_called_from_and_to_are_no_ends():
    table = EDGES.assign(**{"from": "2024-01-01", "to": "2024-02-01"})
    assert_same_graph(Graph.from_edgelist(table), Graph.from_edgelist(EDGES))


FORMS = {
    "to_records": pd.DataFrame.to_records,
    "list of records": lambda frame: list(frame.to_records()),
    "itertuples": pd.DataFrame.itertuples,
    "without an index": lambda frame: frame.itertuples(index=False),
    "dicts": lambda frame: frame.to_dict("records"),
    "dask": lambda frame: dd.from_pandas(frame, 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_records_are_read_by_name(form):
    convert = FORMS[form]
    graph = Graph.from_edgelist(convert(EDGES.iloc[:, ::-1]), convert(NODES))
    assert_same_graph(graph, Graph.from_edgelist(EDGES, NODES))
    unnamed = Graph.from_edgelist(convert(EDGES.set_axis(range(3), axis=1)))
    assert links_of(unnamed) == {("a", "b"): 2, ("b", "c"): 3}


def test_polars_needs_no_pyarrow(monkeypatch):
    edges, nodes = (pl.DataFrame(table.to_dict("list")) for table in (EDGES, NODES))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    graph = Graph.from_edgelist(edges, nodes)
    assert links_of(graph) == {("b", "a"): 2, ("c", "b"): 3}


def typed_links(first_ids):
    """Customers buy products, which shops stock. Each table starts at its own id."""
    rng = np.random.default_rng(0)
    customers, products, shops = (
        start + rng.integers(size, size=3000)
        for start, size in zip(first_ids, (500, 400, 20), strict=True)
    )
    buys = pd.DataFrame({"source": customers, "target": products, "kind": "buys"})
    stocks = pd.DataFrame({"source": shops, "target": products, "kind": "stocks"})
    return pd.concat([buys, stocks])


@pytest.mark.parametrize("start", [0, 1])
def test_tables_that_each_count_their_rows_point_to_database(start):
    table = typed_links([start] * 3)
    with pytest.raises(ValueError, match="two tables.*Database.*bipartite=False"):
        Graph.from_edgelist(table, link_type="kind")
    assert len(Graph.from_edgelist(table, link_type="kind", bipartite=False)) <= 500
    with pytest.raises(ValueError, match="targets of 'buys' and of 'stocks'.*Database"):
        Graph.from_edgelist(table, None, source=1, link_type="kind", bipartite=True)
    assert len(Graph.from_edgelist(typed_links([0, 500, 900]), link_type="kind")) > 900


@pytest.mark.parametrize("nodes", [[NODES] * 3, {"a": NODES}, pd.concat([NODES] * 3)])
def test_several_node_tables_point_to_database(nodes):
    with pytest.raises(ValueError, match="Database"):
        Graph.from_edgelist(EDGES, nodes)


def test_users_and_items_that_share_ids_stay_apart():
    table = pd.DataFrame({"user_id": [1, 2, 2], "item_id": [2, 1, 3]})
    with pytest.warns(UserWarning, match="read as two node sets"):
        graph = Graph.from_edgelist(table)
    assert_same_graph(graph, Graph.from_edgelist(table, bipartite=True))


def test_the_first_set_comes_first_without_a_table():
    products = pd.DataFrame({"id": ["tea", "jam"], "price": [3.0, 4.0]})
    graph = Graph.from_edgelist([("ann", "jam")], (None, products), bipartite=True)
    assert graph.names.tolist() == ["ann", "tea", "jam"]
    assert graph.attributes["price"].tolist() == [0, 3, 4]


NINE = datetime.timezone(datetime.timedelta(hours=9), "JST")
HOURS = pd.date_range("2025-03-01 10:00", periods=3, freq="h")


@pytest.mark.parametrize(
    "times",
    [
        HOURS.tz_localize("Asia/Tokyo"),
        HOURS.tz_localize(tz.gettz("Asia/Tokyo")),
        HOURS.tz_localize(NINE),
        HOURS.tz_localize(NINE).astype(object),
        HOURS.strftime("%Y-%m-%dT%H:%M+09:00"),
    ],
)
def test_a_cutoff_is_read_in_the_zone_of_the_data(times):
    graph = Graph.from_edgelist({"u": [1, 2, 3], "v": [2, 3, 4], "time": times})
    assert len(graph.before("2025-03-01 10:30").events) == 1
    assert graph.events.times[0] == np.datetime64("2025-03-01T01:00")


def test_times_with_and_without_a_zone_are_refused():
    table = EDGES.assign(time=["2025-03-01 10:00+09:00", "2025-03-01 10:00"])
    with pytest.raises(ValueError, match="with and without a time zone"):
        Graph.from_edgelist(table)

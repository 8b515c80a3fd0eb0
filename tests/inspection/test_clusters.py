import networkx as nx
import numpy as np
import pandas as pd
import pytest

from sklearn_linked import Database, Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import describe_clusters

LINKS, Y = make_linked_blobs(200, 0, n_classes=2, random_state=0)


def test_traits_come_in_the_original_units():
    rng = np.random.default_rng(0)
    spend = np.where(Y, 12_000, 300) + rng.integers(-50, 50, 200)
    spend[0] = 10**9
    table = pd.DataFrame(
        {
            "spend": [f"${amount:,}" for amount in spend],
            "since": np.where(Y, "2019-05-01", "2024-05-01"),
            "plan": np.where(Y, "Gold", "free"),
            "note": np.where(Y, "please send me a refund", "please send me a gift"),
            "noise": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
        }
    )
    row = describe_clusters(Graph(LINKS.adjacency, table), Y, k=9).loc[1]
    assert set(row["high"].split("; ")) == {
        f"spend: {np.median(spend[Y == 1]):,.0f} (all: {np.median(spend):,.0f})",
        "plan = gold: 100% (all: 50%)",
        "note has refund: 100% (all: 50%)",
    }
    assert set(row["low"].split("; ")) == {
        "since: 2019-05-01 (all: 2021-10-30)",
        "plan = free: 0% (all: 50%)",
        "note has gift: 0% (all: 50%)",
    }


def test_sizes_and_inside_links_match_networkx():
    labels = np.array(["a", "b", "c"])[np.minimum(Y + (np.arange(200) < 30), 2)]
    table, peer = describe_clusters(LINKS, labels), LINKS.to_networkx()
    for label, row in table.iterrows():
        members = np.flatnonzero(labels == label).tolist()
        leaving = nx.cut_size(peer, members) / nx.volume(peer, members)
        assert (row["size"], row["share"]) == (len(members), len(members) / 200)
        assert row["inside_links"] == pytest.approx(1 - leaving)
        assert len(row["typical"]) == 3
        assert set(row["typical"]) <= set(members)


def test_the_typical_member_is_the_middle_one_and_one_cluster_has_no_traits():
    graph = Graph(np.zeros((5, 5)), [[1], [2], [9], [5], [8]], names=[*"abcde"])
    (row,) = describe_clusters(graph, [0] * 5, k=1).to_dict("records")
    assert (row["typical"], row["inside_links"], row["high"]) == (["d"], 0, "")


def test_sparse_counts_and_bare_links_are_described_too():
    graph, y = make_linked_blobs(200, 40, n_classes=2, random_state=0)
    trait = describe_clusters(graph, y, k=1).loc[0, "high"]
    column = graph.attributes.toarray()[
        :, int(trait[1:].replace(",", ":").split(":")[0])
    ]
    assert column[y == 0].mean() > 1.2 * column.mean()
    stars = Graph.from_edgelist([(f"n{i}", f"hub{i % 2}") for i in range(40)])
    labels = [int(name[-1]) % 2 for name in stars.names]
    high = describe_clusters(stars, labels).loc[1, "high"]
    assert high == "linked to hub1: 95% (all: 48%)"


def test_random_clusters_have_no_traits():
    graph, _ = make_linked_blobs(300, 500, random_state=0)
    table = describe_clusters(graph, np.random.default_rng(1).integers(3, size=300))
    assert set(table["high"]) == set(table["low"]) == {""}


def test_each_node_set_is_compared_with_itself():
    users = pd.DataFrame({"age": [20, 22, 50, 52]})
    items = pd.DataFrame({"price": [90, 92, 10, 12]})
    graph = Graph.from_biadjacency(np.eye(4), users, items)
    row = describe_clusters(graph, [0, 0, 1, 1] * 2, k=1).loc[0]
    assert (row["high"], row["low"]) == ("price: 91 (all: 51)", "age: 21 (all: 36)")
    assert [side for side, _ in row["typical"]] == [0, 1]


def test_each_node_set_is_counted_apart():
    graph = Graph.from_biadjacency(np.ones((4, 5)))
    table = describe_clusters(graph, [0, 0, 0, 1, 0, 1, 1, 1, 2])
    assert table["size"].tolist() == [3, 1, 0]
    assert table["share"].tolist() == [0.75, 0.25, 0]
    assert table["second_size"].tolist() == [1, 3, 1]


def test_a_tables_segments_are_described_by_the_amounts_in_its_child_tables():
    customers = np.arange(300) % 100
    is_rich = np.arange(100) < 30
    orders = pd.DataFrame(
        {
            "customer": customers,
            "amount": np.where(is_rich[customers], 200.0, 10.0),
            "placed": np.arange(300) // 100,
        }
    )
    db = Database(
        {"customers": pd.DataFrame({"id": range(101)}), "orders": orders},
        primary_keys={"customers": "id"},
        foreign_keys={"orders.customer": "customers"},
        times={"orders": "placed"},
    )
    labels = np.append(is_rich, False)
    high = describe_clusters(db.rows("customers"), labels).loc[True, "high"]
    assert set(high.split("; ")) == {
        "orders.amount.sum: 600 (all: 30)",
        "orders.amount.mean: 200 (all: 10)",
    }
    earlier = db.rows("customers", np.arange(101)[::-1], at=2)
    high = describe_clusters(earlier, labels[::-1]).loc[True, "high"]
    assert "orders.amount.sum: 400 (all: 20)" in high


def test_numbers_have_enough_digits_to_differ():
    labels = np.arange(30) % 3
    table = pd.DataFrame({"lat": 51.48 + 0.02 * labels, "year": 2015 + 4 * labels})
    low = describe_clusters(Graph(np.zeros((30, 30)), table), labels).low[0]
    assert "lat: 51.48 (all: 51.5)" in low
    assert "year: 2015 (all: 2019)" in low

import datetime
import subprocess
import sys
import tracemalloc
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graph_helpers import assert_same_graph, edge_rows, links_of
from hypothesis import given
from hypothesis import strategies as st

from sklearn_linked import Graph

pytestmark = pytest.mark.filterwarnings("error")
EDGES = pd.DataFrame({"source": ["b", "c"], "target": ["a", "b"], "weight": [2, 3]})
NODES = pd.DataFrame(
    {
        "id": ["c", "z", "a", "b"],
        "age": [30, 40, 50, 60],
        "bio": ["cook", "poet", "nurse", "clerk"],
        "Class": [0, 1, 0, 1],
        "customerId": [7, 8, 9, 10],
    }
)


@pytest.mark.parametrize(
    "edges",
    [
        EDGES,
        EDGES[["weight", "target", "source"]],
        EDGES.rename(columns={"source": "FromNodeId", "target": "TO"}),
        EDGES.set_axis(["p", "q", "Rating"], axis=1).set_axis([5, 5]),
        EDGES.astype({"source": "category", "weight": "Int64"}),
        EDGES.astype(str),
        EDGES.to_dict("list"),
        EDGES.to_numpy(),
        [("b", "a", 2), ("c", "b", 3)],
    ],
)
def test_every_kind_of_table_gives_the_same_graph(edges):
    graph = Graph.from_edgelist(edges)
    assert graph.names.tolist() == ["b", "a", "c"]
    assert links_of(graph) == {("b", "a"): 2, ("b", "c"): 3}


@given(edge_rows(), st.sampled_from(["max", "sum", "mutual"]))
def test_construction_agrees_with_plain_python(drawn, rule):
    warnings.simplefilter("ignore", UserWarning)
    ids, rows = drawn
    total, earliest = Counter(), {}
    for source, target, weight, time in rows:
        total[source, target] += weight
        pair = frozenset((source, target))
        earliest[pair] = min(time, earliest.get(pair, time))
    expected = {}
    for i, first in enumerate(ids):
        for second in ids[i + 1 :]:
            both = total[first, second], total[second, first]
            weight = (
                sum(both) if rule == "sum" else max(both, key=lambda w: (abs(w), -w))
            )
            if weight and (rule != "mutual" or all(both)):
                expected[first, second] = weight

    options = {"weight": 2, "time": 3, "symmetrize": rule}
    graph = Graph.from_edgelist(rows, ids, **options)
    assert graph.names.tolist() == ids
    assert links_of(graph) == expected
    times = [earliest[frozenset(pair)] for pair in graph.edges.pairs.tolist()]
    assert graph.edges.times.tolist() == times == sorted(times)
    assert_same_graph(
        graph, Graph.from_edgelist(pd.DataFrame(rows[::-1]), ids, **options)
    )


def test_repeats_add_up_and_the_reverse_does_not():
    graph = Graph.from_edgelist([(1, 2), (1, 2), (3, 2), (2, 3)])
    assert links_of(graph) == {(1, 2): 2, (2, 3): 1}


def test_dropped_rows_are_reported_and_their_nodes_stay():
    with pytest.warns(UserWarning, match="Dropped 2 self loop"):
        assert len(Graph.from_edgelist([(1, 1), (1, 1), (2, 3)])) == 3
    with pytest.warns(UserWarning, match="1 pair.* total weight of zero"):
        assert len(Graph.from_edgelist([(1, 2, 0), (2, 3, 1)])) == 3


def test_unused_columns_are_reported_until_the_weight_is_settled():
    edges = EDGES.rename(columns={"weight": "plays"})
    with pytest.warns(UserWarning, match=r"\['plays'\] were not used"):
        assert Graph.from_edgelist(edges).edges.weights.tolist() == [1, 1]
    assert Graph.from_edgelist(edges, weight="plays").adjacency.sum() == 10
    assert Graph.from_edgelist(EDGES, weight=False).adjacency.sum() == 4


def test_a_huge_id_allocates_nothing():
    # First imports count too, and so does whatever other threads allocate meanwhile.
    peaks = []
    for _ in range(5):
        tracemalloc.start()
        graph = Graph.from_edgelist(np.array([[10**12, 5], [5, 0]]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert graph.names.tolist() == [0, 5, 10**12]
    assert min(peaks) < 200_000


@pytest.mark.parametrize(
    "edges, nodes, names",
    [
        (np.array([[2.0, 1.0, 0.5]]), None, [1, 2]),
        ([("2", "1")], None, ["2", "1"]),
        ([(2, 1)], ["2", "1", "3"], [2, 1, 3]),
        ([(2, 7)], ["2", "7", "007"], ["2", "7", "007"]),
        ([(1, "x")], None, [1, "x"]),
        ([((0, 1), (0, 2))], None, [(0, 1), (0, 2)]),
        (np.array([[2**63 + 1, 1]], dtype=np.uint64), None, [2**63 + 1, 1]),
    ],
)
def test_types_of_names(edges, nodes, names):
    assert repr(Graph.from_edgelist(edges, nodes).names.tolist()) == repr(names)


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime(["2024-03-02", "2024-01-31"]),
        pd.to_datetime(["2024-03-02 01:00+01:00", "2024-01-31 01:00+01:00"]),
        [datetime.date(2024, 3, 2), datetime.date(2024, 1, 31)],
        ["2024-03-02", "2024-01-31T00:00:00Z"],
        ["02/03/2024", "31/01/2024"],
        ["2 Mar 2024", "31 Jan 2024"],
    ],
)
def test_dates(times):
    edges = Graph.from_edgelist(EDGES.assign(created_at=times)).edges
    assert edges.times.astype("M8[m]").astype(str).tolist() == [
        "2024-01-31T00:00",
        "2024-03-02T00:00",
    ]
    assert edges.weights.tolist() == [3, 2]


@pytest.mark.parametrize(
    "edges, options, cause",
    [
        ([("a", "b"), ("a", "b", 1)], {}, "all pairs or all triples, but row 1"),
        (["ab", "cd"], {}, "row 0 is 'ab'"),
        ([(1, 2, 1e-300)], {}, "vanish in float32"),
        ("edges.csv", {}, "read_graph"),
        (np.zeros((2, 9), dtype=int), {}, r"edges\.T"),
        ([("a", "b"), ("a", None)], {}, "row 1 of the edges, is missing"),
        (pd.DataFrame({"u": [1, 2], "v": [3, np.nan]}), {}, "'v', row 1.* missing"),
        ([(1e18, 2.0)], {}, "too large to keep its digits"),
        ([([1], [2])], {}, "cannot name a node"),
        ([(1, 2, 1.0), (2, 3, np.nan)], {}, "weight in column 2, row 1"),
        ([(1, 2, 1), (2, 3, "x")], {}, "'x' in column 2, row 1.* not a number"),
        (EDGES, {"weight": "w"}, "weight='w' is not among the columns"),
        (EDGES, {"source": "weight", "weight": "weight"}, "column of its own"),
        (EDGES, {"symmetrize": "mean"}, "symmetrize must be one of"),
        (EDGES, {"bipartite": True, "symmetrize": "mutual"}, "would keep none"),
        (EDGES, {"labels": "y"}, "labels= .* node table"),
        (EDGES.assign(date=["1/2/2024", "3/4/2024"]), {}, "day or the month first"),
        (EDGES.assign(date=["2024-01-01", "soon"]), {}, "'soon'.*row 1.*not a date"),
        (EDGES.assign(time=[1, None]), {}, "time in column 'time', row 1"),
        (EDGES.set_axis(["id", "p", "q"], axis=1), {}, "source= and target="),
    ],
)
def test_bad_edges_name_the_cause(edges, options, cause):
    with pytest.raises(ValueError, match=cause):
        Graph.from_edgelist(edges, **options)


@pytest.mark.parametrize(
    "nodes",
    [
        NODES,
        NODES.iloc[:, [1, 2, 0, 3, 4]].set_axis([3, 1, 0, 2]),
        NODES.set_index("id"),
        NODES.set_index("id").rename_axis(None),
        NODES.rename(columns={"id": "person"}),
    ],
)
def test_rows_follow_the_node_table_and_labels_stay_apart(nodes):
    before = nodes.copy()
    graph = Graph.from_edgelist(EDGES, nodes)
    assert graph.names.tolist() == ["c", "z", "a", "b"]
    assert links_of(graph) == {("a", "b"): 2, ("c", "b"): 3}
    assert graph.attributes.to_dict("list") == NODES[["age", "bio"]].to_dict("list")
    assert {key: column.tolist() for key, column in graph.node_data.items()} == {
        "Class": [0, 1, 0, 1],
        "customerId": [7, 8, 9, 10],
    }
    pd.testing.assert_frame_equal(nodes, before)


def test_changing_the_tables_later_leaves_the_graph_alone():
    edges, nodes = EDGES.assign(time=[1, 2]), NODES.copy()
    graph = Graph.from_edgelist(edges, nodes)
    edges.loc[:, ["weight", "time"]] = 0
    nodes.loc[:, ["age", "Class"]] = 0
    assert_same_graph(graph, Graph.from_edgelist(EDGES.assign(time=[1, 2]), NODES))


def test_choosing_attributes_and_labels():
    graph = Graph.from_edgelist(EDGES, NODES, attributes=["Class", "age"])
    assert graph.attribute_names.tolist() == ["Class", "age"]
    assert list(graph.node_data) == ["bio", "customerId"]
    graph = Graph.from_edgelist(EDGES, NODES, labels="age")
    assert graph.attribute_names.tolist() == ["bio"]
    assert Graph.from_edgelist(EDGES, NODES, attributes=[]).attributes is None


def test_nodes_missing_from_the_table_come_last_with_gaps():
    with pytest.warns(UserWarning, match=r"1 node.* missing.*\['c'\]"):
        graph = Graph.from_edgelist(EDGES, NODES[1:])
    assert graph.names.tolist() == ["z", "a", "b", "c"]
    assert graph.attributes["age"].isna().tolist() == [False, False, False, True]
    assert graph.attributes["bio"].tolist() == ["poet", "nurse", "clerk", ""]
    assert graph.node_data["Class"].tolist() == [1, 0, 1, None]


@pytest.mark.parametrize(
    "nodes, options, cause",
    [
        (NODES.iloc[[0, 1, 0]], {}, "'c' in column 'id' is repeated in row 2"),
        (NODES, {"node_id": "bio"}, "No id in the node column 'bio'.*node_id="),
        (NODES, {"attributes": "age", "labels": "age"}, "both attributes and labels"),
        (NODES.set_axis(range(5), axis=1), {}, "no header"),
        ((NODES, NODES), {}, "bipartite=True"),
        ("nodes.csv", {}, "read_graph"),
    ],
)
def test_bad_nodes_name_the_cause(nodes, options, cause):
    with pytest.raises(ValueError, match=cause):
        Graph.from_edgelist(EDGES, nodes, **options)


def test_pairs_need_no_pandas():
    script = (
        "import sys, datetime; sys.modules['pandas'] = None\n"
        "from sklearn_linked import Graph\n"
        "rows = [('a', 'b', 2, datetime.date(2024, 1, 1))]\n"
        "print(Graph.from_edgelist(rows, ['b', 'a', 'c']))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.strip() == "Graph(3 nodes, 1 edges, 0 attributes, 1 isolated)"


@pytest.mark.parametrize("matrix", [np.ones((3, 2)), sp.eye_array(3, format="csr")])
def test_a_matrix_in_place_of_a_node_table_is_refused_with_the_way_out(matrix):
    for nodes in matrix, (None, matrix):
        with pytest.raises(ValueError, match="got a matrix.*from_biadjacency"):
            Graph.from_edgelist([(0, 1), (1, 2)], nodes, bipartite=True)

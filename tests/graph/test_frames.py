"""DataFrames of any library keep their labels, and a name is one node everywhere."""

import copy
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graph_helpers import assert_same_graph, links_of

from sklearn_linked import (
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
    partial_fit,
)
from sklearn_linked.base import check_graph

pytestmark = pytest.mark.filterwarnings("error")
STAR = pd.DataFrame([[0, 1, 2], [1, 0, 0], [2, 0, 0]], list("abc"), list("abc"))
EDGES = {"source": ["a", "b"], "target": ["b", "c"], "weight": [2, 3]}
NODES = {"id": ["c", "b", "a"], "age": [1.0, 2.0, 3.0], "height": [4.0, 5.0, 7.0]}


def test_an_adjacency_is_matched_by_label():
    ages = pd.DataFrame({"age": [3, 1, 2]}, index=list("cab"))
    with pytest.warns(UserWarning, match="names=frame.index"):
        assert links_of(Graph(STAR[list("cab")])) == {(0, 1): 1, (0, 2): 2}
    graph = Graph({"x": STAR, "y": STAR.iloc[::-1]}, ages, names=STAR.index)
    assert (graph.adjacency_by_type["y"].toarray() == STAR.to_numpy()).all()
    assert graph.attributes["age"].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="different labels: 'c'.*reindex"):
        Graph(STAR.rename(columns={"c": "d"}))


def test_the_unused_labels_of_a_pivot_draw_a_warning():
    pivot = pd.DataFrame([[5, 0], [0, 3]], index=[1, 2])
    with pytest.warns(UserWarning, match="row_names=frame.index"):
        assert Graph.from_biadjacency(pivot).names.tolist() == [0, 1, 0, 1]
    graph = Graph.from_biadjacency(pivot, row_names=pivot.index)
    assert links_of(graph) == {(1, 0): 5, (2, 1): 3}


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pa.table])
def test_polars_and_arrow(frame):
    expected = Graph.from_edgelist(pd.DataFrame(EDGES), pd.DataFrame(NODES))
    assert_same_graph(Graph.from_edgelist(frame(EDGES), frame(NODES)), expected)


def test_reordered_polars_columns_are_refused():
    table = pl.DataFrame(NODES).drop("id")
    model = PairedRBM(2, n_hops=0, max_iter=1, n_jobs=1).fit(
        Graph(STAR.to_numpy(), table)
    )
    with pytest.raises(ValueError, match="feature names"):
        model.transform(Graph(STAR.to_numpy(), table[["height", "age"]]))


def test_arrow_times_with_a_zone():
    times = pd.array([0, 60], pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo")))
    edges = Graph.from_edgelist(pd.DataFrame(EDGES).assign(time=times)).edges
    assert (edges.times == np.array([0, 60], "M8[s]")).all()


def test_a_number_and_its_text_are_one_node_across_graphs():
    model = HeuristicLinkPredictor().fit(
        Graph.from_edgelist([(1, 2), (2, 3), (3, 4), (4, 1)])
    )
    later = Graph.from_edgelist([("1", "3"), ("2", "guest")])
    for name in (1, "1"):
        names, scores = model.recommend([name], k=4, graph=later)
        assert names[np.isfinite(scores)].tolist() == ["guest"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_partial_fit_adds_no_second_node_for_a_number_as_text():
    first = Graph.from_edgelist([(1, 2), (2, 3), (3, 4), (4, 1)])
    model = DropoutMFAE(2, max_iter=1, n_jobs=1, random_state=0).fit(first)
    model.partial_fit(Graph.from_edgelist([("1", "3"), ("2", "guest")]))
    names, scores = model.recommend([1], k=5)
    assert names[np.isfinite(scores)].tolist() == ["guest"]


@pytest.mark.parametrize(
    "known, later, merged",
    [
        ([1], ["5", "guest"], [1, 5, "guest"]),
        (["a"], [5], ["a", "5"]),
        (["7", "007"], [7, 8], ["7", "007", "8"]),
        ([1], ["1", 1, "01"], [1, "1", "01"]),
    ],
)
def test_merged_names_take_one_type_and_stay_distinct(known, later, merged):
    def unlinked(names):
        return Graph(np.zeros((len(names), len(names))), names=names)

    model = HeuristicLinkPredictor("popularity").fit(unlinked(known))
    others = partial_fit(model, unlinked(later)).recommend(known[:1], k=len(merged))[0]
    assert others[0, :-1].tolist() == merged[1:]
    assert others[0, -1] is None


PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
BY_ID = pd.DataFrame({"x": [22.0, 0.0, 11.0]}, pd.Index([2, 0, 1], name="id"))


def test_a_default_index_does_not_reorder_the_attributes():
    frame, ids = pd.DataFrame(PATH), BY_ID.index
    two_sets = Graph.from_biadjacency(frame, BY_ID, row_names=ids)
    for graph in Graph(frame, BY_ID, names=ids), Graph(frame, BY_ID), two_sets:
        assert graph.attributes["x"].tolist()[:3] == [22, 0, 11]


def test_a_plain_call_never_reorders_its_rows():
    model = PairedRBM(2, n_hops=1, max_iter=1, n_jobs=1, random_state=0)
    expected = model.fit(BY_ID, adjacency=PATH).transform(BY_ID, adjacency=PATH)
    assert (model.transform(BY_ID, adjacency=pd.DataFrame(PATH)) == expected).all()
    X, in_order = BY_ID.set_axis(list("cab")), STAR.loc[list("cab"), list("cab")]
    with pytest.warns(UserWarning, match="named by position"):
        found = model.transform(X, adjacency=STAR)
    assert (found == model.transform(X, adjacency=in_order.to_numpy())).all()


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(list("cab"), dtype=pd.ArrowDtype(pa.string())),
        pd.Index([3.5, 1.5, 2.5]),
        pd.to_datetime(["2020-01-03", "2020-01-01", "2020-01-02"]),
    ],
)
def test_an_index_of_any_type_is_matched_to_the_names(index):
    graph = Graph(PATH, BY_ID.set_axis(index), names=index.sort_values())
    assert graph.attributes["x"].tolist() == [0, 11, 22]


def test_an_index_of_huge_floats_names_no_nodes():
    table = BY_ID.set_axis(pd.Index([3e16, 1e16, 2e16], name="t"))
    assert Graph(PATH, table, names=[1, 2, 3]).attributes["x"].tolist() == [22, 0, 11]


def test_columns_are_matched_to_rows_when_either_is_a_range():
    frame = pd.DataFrame(PATH)
    for mixed in frame.loc[[1, 0, 2]], frame[[1, 0, 2]]:
        links = links_of(Graph(mixed, names=mixed.index))
        assert sorted(map(sorted, links)) == [[0, 1], [1, 2]]
    shifted = frame.set_axis([1, 2, 3])
    assert links_of(Graph(shifted, names=shifted.index)) == {(1, 2): 1, (2, 3): 1}


MOVIES = pd.DataFrame({"movie_id": [3, 1, 2], "minutes": [93, 91, 92]})


@pytest.mark.parametrize(
    "movies, node_id",
    [
        (MOVIES.reset_index(), None),
        (MOVIES, 0),
        (MOVIES.rename(columns={"movie_id": "movie"}), None),
    ],
)
def test_a_lone_table_of_items_describes_the_items(movies, node_id):
    seen = pd.DataFrame({"user_id": [1, 2, 3], "movie_id": [2, 3, 1]})
    graph = Graph.from_edgelist(seen, movies, bipartite=True, node_id=node_id)
    assert graph.attributes["minutes"][graph.sides == 1].tolist() == [93, 91, 92]


@pytest.mark.parametrize(
    "options", [{"weight": "x"}, {"weight": 1}, {"link_type": "x"}]
)
def test_an_end_in_the_index_is_the_source(options):
    paid = pd.DataFrame({"payer": ["a", "b"], "payee": ["b", "c"], "x": [3, 4]})
    graph = Graph.from_edgelist(paid.set_index("payer"), directed=True, **options)
    assert set(links_of(graph)) == {("a", "b"), ("b", "c")}


def test_unused_words_of_an_arrow_dictionary_are_no_nodes_or_types():
    columns = {"source": "abc", "target": "bcd", "kind": "xxy"}
    table = pa.table({k: pa.array(v).dictionary_encode() for k, v in columns.items()})
    edges = table.to_pandas(types_mapper=pd.ArrowDtype)[:2]
    graph = Graph.from_edgelist(edges, link_type="kind")
    assert (graph.names.tolist(), graph.link_types) == (["a", "b", "c"], ["x"])


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("build", [Graph, Graph.from_biadjacency])
def test_truth_values_are_links_without_weights(container, build):
    random = np.random.default_rng(0)
    amounts = random.uniform(20, 90, (20, 20)) * (random.random((20, 20)) < 0.3)
    amounts[0, 2] = amounts[2, 0] = 0
    is_new = np.zeros((20, 20), bool)
    is_new[0, 2] = True
    unweighted = Graph.from_edgelist([(0, 2)], bipartite=build is not Graph)
    model = DropoutMFAE(2, max_iter=2, n_jobs=1, random_state=0).fit(build(amounts))
    pairs = [(0, target) for target in range(1, 20)]
    updated, expected = (
        partial_fit(copy.deepcopy(model), later).score_pairs(pairs)
        for later in (build(container(is_new)), unweighted)
    )
    assert updated == pytest.approx(expected)


DAY = np.array(["2024-01-01"], "M8[ns]")


def test_padded_node_data_keeps_its_dates():
    users = pd.DataFrame({"id": ["a"], "y": DAY})
    graph = Graph.from_edgelist([("a", "x")], (users, None), bipartite=True)
    assert graph.node_data["y"][0] == DAY[0]
    assert np.isnat(graph.node_data["y"][1])


@pytest.mark.parametrize("values", [DAY, [2**60 + 1]])
def test_joined_node_data_keeps_its_values(values):
    users = pd.DataFrame({"id": ["a"], "y": values})
    items = pd.DataFrame({"id": ["x"], "y": [1.5]})
    graph = Graph.from_edgelist([("a", "x")], (users, items), bipartite=True)
    assert graph.node_data["y"].tolist() == [values[0], 1.5]


@pytest.mark.parametrize("option", ["attributes", "labels"])
def test_a_column_with_another_role_is_not_taken_for_the_ids(option):
    nodes = pd.DataFrame({"age": [2, 0, 1], "y": [1, 0, 1]})
    options = {"edges": [(0, 1), (1, 2)], option: ["age"]}
    with pytest.raises(ValueError, match="'age' is in attributes=.*node_id="):
        Graph.from_edgelist(nodes=nodes, **options)
    graph = Graph.from_edgelist(nodes=nodes.reset_index(), node_id="index", **options)
    assert graph.names.tolist() == [0, 1, 2]


@pytest.mark.parametrize("axis", ["index", "columns"])
def test_a_frame_with_one_labeled_axis_keeps_its_links(axis):
    ids = [2, 0, 1]
    graph = Graph(pd.DataFrame(PATH, **{axis: ids}), names=ids)
    assert (graph.adjacency.toarray() == PATH).all()


@pytest.mark.parametrize(
    "index, labels, order",
    [
        (list("bca"), pd.Index(list("abc")), [1, 2, 0]),
        ([1, 2, 0], pd.Index([0, 1, 2], name="source"), [0, 1, 2]),
    ],
)
def test_links_beside_a_table_follow_its_labels_but_not_its_row_numbers(
    index, labels, order
):
    X = pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index)
    with warnings.catch_warnings(action="ignore"):  # of the unused labels
        graph = check_graph(X, adjacency=pd.DataFrame(PATH, labels))
    assert (graph.adjacency.toarray() == np.array(PATH)[order][:, order]).all()


def test_a_lone_table_with_a_plain_id_goes_by_its_first_column():
    ratings = pd.DataFrame({"user": [1, 2, 3, 3], "movie": [1, 2, 3, 1]})
    movies = pd.DataFrame({"movie": ["Up", "Heat", "Jaws"], "id": [1, 2, 3], "n": 9})
    graph = Graph.from_edgelist(ratings, movies, bipartite=True)
    assert graph[graph.sides == 1].attributes["n"].tolist() == [9, 9, 9]

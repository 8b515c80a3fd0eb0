import pickle

import pandas as pd
import pytest
from graph_helpers import links_of
from sklearn.impute import SimpleImputer

from sklearn_linked import AttributeTransformer, Graph, NeighborFeatures, partial_fit
from sklearn_linked.io import read_graph, write_graph

KNOWN = Graph([[0, 1], [1, 0]], [[1, 0], [0, 2]], names=["a", "b"])


def merged(known, later):
    """Return the graph that a model holds after an update."""
    return partial_fit(NeighborFeatures().fit(known), later)._graph


def test_new_nodes_follow_and_weights_add_and_later_attributes_win():
    adjacency = [[0, 3, 0], [3, 0, 5], [0, 5, 0]]
    later = Graph(adjacency, [[4, 4], [0, 0], [9, 0]], names=["c", "b", "a"])
    graph = merged(KNOWN, later)
    assert graph.names.tolist() == ["a", "b", "c"]
    assert links_of(graph) == {("a", "b"): 6, ("b", "c"): 3}
    assert graph.attributes.toarray().tolist() == [[9, 0], [0, 0], [4, 4]]


def test_new_nodes_without_attributes_get_empty_rows():
    graph = merged(KNOWN, Graph.from_edgelist([("b", "z")]))
    assert graph.attributes.toarray().tolist() == [[1, 0], [0, 2], [0, 0]]


def test_names_are_matched_within_their_set():
    known = Graph.from_edgelist([(1, 2)], bipartite=True)
    graph = merged(known, Graph.from_edgelist([(2, 2)], bipartite=True))
    assert (graph.names.tolist(), graph.sides.tolist()) == ([1, 2, 2], [0, 1, 0])
    assert links_of(graph) == {(1, 2): 1, (2, 2): 1}


def test_graphs_that_do_not_fit_together_are_refused():
    with pytest.raises(ValueError, match="two node sets"):
        merged(KNOWN, Graph.from_biadjacency([[1]]))
    with pytest.raises(ValueError, match="1 features.*fitted on 2"):
        merged(KNOWN, Graph([[0]], [[1]], names=["c"]))
    first, second = (Graph([[0]], pd.DataFrame({name: [1]})) for name in "pq")
    with pytest.raises(ValueError, match="feature names"):
        merged(first, second)


@pytest.mark.filterwarnings("ignore:.*not in the node table")
@pytest.mark.parametrize("step", ["none", "imputer", "rows", "pickle", "file"])
def test_a_known_node_met_only_in_later_links_keeps_its_attributes(step, tmp_path):
    people = pd.DataFrame({"id": ["a", "b", "c"], "age": [20.0, 60.0, 35.0]})
    known = Graph.from_edgelist([("a", "b")], people[:2])
    later = Graph.from_edgelist([("c", "a")], people[2:])
    if step == "pickle":
        later = pickle.loads(pickle.dumps(later))
    elif step == "file":
        write_graph(later, tmp_path / "later")
        later = read_graph(tmp_path / "later")
    if step not in ("none", "rows"):
        later = AttributeTransformer(SimpleImputer()).fit(known).transform(later)
    view = later[:1] if step == "rows" else later
    joined = merged(known, view)
    assert joined.attributes.toarray().ravel().tolist() == [20, 60, 35]
    assert joined.adjacency.nnz == 4

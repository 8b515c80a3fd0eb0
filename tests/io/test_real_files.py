"""Files as users have them, read without options."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_linked import AttributeTransformer, HeuristicLinkPredictor, recommend
from sklearn_linked.io import read_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Nodes, links, attributes and the keys of the node data.
FILES = {
    "CA-GrQc.txt": (5242, 14484, 0, []),
    "PPI_subgraph.mat": (3890, 37845, 0, ["labels"]),
    "chesapeake.mtx": (39, 170, 0, []),
    "cora.mat": (2708, 5278, 1433, ["labels"]),
    "cora.npz": (2708, 5278, 1433, ["labels", "label_names"]),
    "cornell.cites": (195, 283, 1703, ["labels"]),
    "cornell.content": (195, 283, 1703, ["labels"]),
    "political-books-network.graphml": (105, 441, 0, ["label"]),
    "quaker-edges.csv": (96, 162, 0, []),
    "quaker-nodes.csv": (96, 0, 4, ["Label", "other_id"]),
    "soc-sign-bitcoinalpha.csv": (3783, 14124, 0, []),
}


@pytest.mark.parametrize("name", FILES)
def test_counts_and_named_recommendations(data_dir, name):
    graph = read_graph(data_dir / "files" / name)
    found = len(graph), len(graph.edges), graph.shape[1], list(graph.node_data)
    assert found == FILES[name]
    if len(graph.edges) and "sign" not in name:  # heuristics refuse signs
        model = HeuristicLinkPredictor().fit(graph)
        names, scores = model.recommend(graph.names[:3], k=2)
        assert np.isin(names, graph.names).all()
        assert np.isfinite(scores).all()


def test_bitcoin_has_ratings_for_weights_and_keeps_its_times(data_dir):
    edges = read_graph(data_dir / "files" / "soc-sign-bitcoinalpha.csv").edges
    assert (edges.weights.min(), edges.weights.max()) == (-10, 10)
    assert edges.times[0] == 1289192400


def test_the_quaker_tables_go_through_a_pipeline(data_dir):
    folder = data_dir / "files"
    graph = read_graph(folder / "quaker-edges.csv", folder / "quaker-nodes.csv")
    columns = (
        (TfidfVectorizer(), "historical significance"),
        (OneHotEncoder(), ["gender"]),
    )
    encoder = AttributeTransformer(make_column_transformer(*columns))
    pipe = make_pipeline(encoder, HeuristicLinkPredictor()).fit(graph)
    names, _ = recommend(pipe, ["George Fox"], k=3)
    assert set(names[0]) <= set(graph.names) - {"George Fox"}

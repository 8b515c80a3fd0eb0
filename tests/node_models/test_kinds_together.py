"""Labels, features and segments where two sets, types, times and signs meet."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    EdgePairer,
    Graph,
    LinkedClassifier,
    LinkedClustering,
    NeighborFeatures,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NODES = np.arange(150)


def links_within(groups, n_links, seed=0, shift=0):
    """Return links from each group to the one `shift` further on."""
    rng = np.random.default_rng(seed)
    sources = rng.choice(NODES, n_links)
    members = [NODES[groups == (group + shift) % 3] for group in range(3)]
    targets = [rng.choice(members[group]) for group in groups[sources]]
    return pd.DataFrame({"source": sources, "target": targets})


def test_one_side_of_a_timed_graph_has_its_recency():
    log = links_within(NODES % 3, 900).assign(time=np.arange(900))
    graph = Graph.from_edgelist(log, bipartite=True)
    names = NeighborFeatures().fit(graph[graph.sides == 0]).get_feature_names_out()
    assert (
        names.tolist() == NeighborFeatures().fit(graph).get_feature_names_out().tolist()
    )


def test_a_timed_link_type_may_be_called_nodes():
    log = links_within(NODES % 3, 900).assign(time=np.arange(900))
    graphs = (
        Graph.from_edgelist(log.assign(k=k), link_type="k") for k in ("nodes", "x")
    )
    first, second = map(NeighborFeatures().fit_transform, graphs)
    assert np.array_equal(first, second)


def test_items_do_not_follow_the_links_of_a_dropped_type():
    bought = links_within(NODES % 3, 1500).assign(kind="buy")
    shown = links_within(NODES % 3, 4500, shift=1).assign(kind="ad")
    graph = Graph.from_edgelist(
        pd.concat([bought, shown]), bipartite=True, link_type="kind"
    )
    pairer = EdgePairer(link_type_weights={"ad": 0})
    labels = make_pipeline(pairer, LinkedClustering(3, random_state=0)).fit_predict(
        graph
    )
    assert adjusted_rand_score(graph.names % 3, labels) > 0.95


def test_a_half_life_fades_a_link_type_that_is_no_longer_used():
    letters = links_within(NODES // 50, 1500).assign(kind="letter", time=0)
    calls = links_within(NODES % 3, 1500, seed=1).assign(kind="call", time=200)
    graph = Graph.from_edgelist(pd.concat([letters, calls]), NODES, link_type="kind")
    model = make_pipeline(EdgePairer(half_life=10), LinkedClustering(3, random_state=0))
    assert adjusted_rand_score(NODES % 3, model.fit_predict(graph)) > 0.95
    assert model[-1].link_type_weights_["letter"] < 0.01


def test_an_absent_link_type_counts_as_an_empty_one():
    weights = np.random.default_rng(0).lognormal(size=900)
    rows = links_within(np.roll(NODES, 20) // 50, 900).assign(weight=weights)
    links = Graph.from_edgelist(rows, NODES).adjacency
    X = np.random.default_rng(0).normal(size=(150, 3))
    graph = Graph({"a": links, "b": links[::-1][:, ::-1]}, X)
    model = LinkedClassifier(random_state=0).fit(graph[::2], NODES[::2] // 50)
    absent, empty = Graph({"a": links}, X), Graph({"a": links, "b": 0 * links}, X)
    assert model.predict_proba(absent) == pytest.approx(
        model.predict_proba(empty), abs=1e-4
    )


def test_a_fold_may_lack_the_only_negative_link():
    rows = links_within(NODES % 3, 900).drop_duplicates().assign(weight=1.0)
    refund = pd.DataFrame({"source": [0], "target": [1], "weight": [-1.0]})
    graph = Graph.from_edgelist(pd.concat([rows, refund]), NODES)
    model = LinkedClassifier(transductive=False, random_state=0)
    assert np.mean(cross_val_predict(model, graph, NODES % 3, cv=3) == NODES % 3) > 0.9


def test_features_stay_dense_for_a_graph_without_a_node_table():
    rows = links_within(NODES % 3, 300)
    graph = Graph.from_edgelist(rows, pd.DataFrame({"id": NODES, "x": NODES / 9}))
    model = make_pipeline(AttributeTransformer(), NeighborFeatures()).fit(graph)
    found = model.transform(Graph.from_edgelist(rows))
    assert isinstance(found, np.ndarray)

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
    LinkedClustering,
    PairedRBM,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import explain_link, similar_nodes


@pytest.fixture(scope="module")
def graph():
    blobs, _ = make_linked_blobs(60, 20, random_state=0)
    return Graph(blobs.adjacency, blobs.attributes, names=np.arange(60)[::-1])


def test_similar_nodes_have_the_best_cosines(graph):
    steps = DropoutMFAE(8, max_iter=5, random_state=0), KMeans(2, random_state=0)
    model = make_pipeline(*steps).fit(graph[:50]).set_output(transform="pandas")
    features = model[0].transform(graph)
    cosines = cosine_similarity(features - features.mean())[graph.positions([3])[0]]
    expected = pd.Series(cosines, graph.names).drop(3).nlargest(4)
    found = similar_nodes(model, graph, 3, k=4)
    assert list(found) == expected.index.tolist()
    assert found == pytest.approx(expected.to_dict(), abs=1e-5)


def test_similar_nodes_come_from_the_nodes_own_set():
    graph = Graph.from_biadjacency(np.kron(np.eye(2), np.ones((2, 5))))
    model = DropoutMFAE(8, random_state=0).fit(graph)
    assert set(similar_nodes(model, graph, 0)) == {1}
    assert set(similar_nodes(model, graph, 0, side=1)) == {1, 2, 3, 4}


def test_similar_nodes_take_a_clustering_pipeline_and_candidates():
    blobs, y = make_linked_blobs(120, 0, n_classes=2, random_state=0)
    graph = Graph(blobs.adjacency, pd.DataFrame({"plan": np.where(y, "gold", "free")}))
    model = make_pipeline(AttributeTransformer(), LinkedClustering(2, random_state=0))
    everyone = similar_nodes(model.fit(graph), graph, 3, k=120)
    assert set(y[list(everyone)]) == {y[3]}
    found = similar_nodes(model, graph, 3, k=120, candidates=range(20))
    assert found == {name: value for name, value in everyone.items() if name < 20}


@pytest.mark.parametrize("n_features", [0, 20])
def test_a_node_without_links_or_attributes_is_like_no_other(n_features):
    blobs, _ = make_linked_blobs(60, n_features, random_state=0)
    links = np.pad(blobs.adjacency.toarray(), (0, 2))
    X = np.pad(blobs.attributes.toarray(), ((0, 2), (0, 0))) if n_features else None
    graph = Graph(links, X)
    model = PairedRBM(8, random_state=0).fit(graph)
    assert similar_nodes(model, graph, 60) == {}
    for node in range(0, 60, 6):
        assert max(similar_nodes(model, graph, node, k=62)) < 60


def test_bad_questions_are_explained(graph):
    model = PairedRBM(4, max_iter=1, random_state=0).fit(graph)
    with pytest.raises(ValueError, match="Unknown node"):
        similar_nodes(model, graph, "nobody")
    with pytest.raises(TypeError, match="one name"):
        similar_nodes(model, graph, [1, 2])
    with pytest.raises(ValueError, match="two node names"):
        explain_link(model, "ab")
    with pytest.raises(ValueError, match="two different nodes"):
        explain_link(model, (1, 1))


def test_shared_neighbors_add_up_to_resource_allocation(graph):
    for data in graph, Graph.from_biadjacency(graph.adjacency[:25]):
        model = HeuristicLinkPredictor("resource_allocation").fit(data)
        names, scores = model.recommend([3], k=5)
        for name, score in zip(names[0], scores[0], strict=True):
            why = explain_link(model, (3, name), k=60)
            assert why.score == pytest.approx(score)
            assert sum(why.neighbors.values()) == pytest.approx(score)
            assert set(why.neighbors) <= set(data.edges.pairs.ravel())
        assert scores.min() > 0


def test_a_known_link_between_two_sets_is_no_evidence_for_itself():
    graph = Graph.from_edgelist([("u", "x"), ("u", "y"), ("v", "x")], bipartite=True)
    model = HeuristicLinkPredictor().fit(graph)
    assert explain_link(model, ("u", "x")).neighbors == {}
    assert explain_link(model, ("v", "y")).neighbors == {"x": 0.25}


def test_a_neighbor_that_two_nodes_disagree_on_is_negative():
    links = [("a", "x", 5), ("b", "x", -1), ("a", "y", -1), ("b", "y", -2)]
    model = PairedRBM(2, random_state=0)
    model.fit(Graph.from_edgelist([*links, ("c", "y", 1), ("d", "y", 1)]))
    found = explain_link(model, ("a", "b")).neighbors
    assert list(found.items()) == [("x", -0.5), ("y", 0.25)]


def test_a_new_nodes_words_are_named_through_the_pipeline_rarest_first():
    texts = ["the oven salt", "the oven", "the moon", "the star", "the oven salt star"]
    graph = Graph(np.eye(5, k=1), texts, names=list("abcde"))
    steps = AttributeTransformer(CountVectorizer()), DropoutMFAE(4, random_state=0)
    model = make_pipeline(*steps).fit(graph[:4])
    why = explain_link(model, ("e", "a"), graph=graph)
    assert list(why.attributes) == ["salt", "oven"]
    assert why.attributes == pytest.approx({"salt": 3 / 2, "oven": 2 / 3})
    assert list(explain_link(model, ("e", "a"), 1, graph=graph).attributes) == ["salt"]
    with pytest.raises(ValueError, match="pass graph="):
        explain_link(model, ("e", "a"))


def test_an_isolated_node_with_only_an_embedding_has_similar_nodes():
    blobs, y = make_linked_blobs(60, n_classes=2, random_state=0)
    vectors = np.random.default_rng(0).normal(3 * y[:, None], size=(60, 3))
    links = blobs.adjacency.toarray()
    links[0] = links[:, 0] = 0
    graph = Graph(links, pd.DataFrame({"embedding": list(vectors)}))
    model = make_pipeline(AttributeTransformer(), PairedRBM(4, random_state=0))
    found = similar_nodes(model.fit(graph), graph, 0, k=3)
    assert y[list(found)].tolist() == [y[0]] * 3

import networkx as nx
import numpy as np
import pytest
from links.cases import AttributeProduct, random_adjacency, random_biadjacency
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    Graph,
    HeuristicLinkPredictor,
    LinkedClustering,
    NeighborFeatures,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import modularity


class Spectrum(AttributeProduct):
    """Features that follow whatever links they are shown."""

    def transform(self, X):
        return np.linalg.eigh(X._for_fit().adjacency.toarray())[1][:, -4:]


class Fixed(ClusterMixin, BaseEstimator):
    def __init__(self, labels):
        self.labels = labels

    def predict(self, X):
        return self.labels


def test_it_matches_networkx_on_the_held_out_links():
    edges = Graph(random_adjacency(50, 0.2, weighted=True)).edges
    model = make_pipeline(Spectrum(), KMeans(3, random_state=0)).fit(edges[80:])
    test = nx.empty_graph(50)
    test.add_weighted_edges_from(
        zip(*edges[:80].pairs.T, edges[:80].weights, strict=True)
    )
    clusters = [np.flatnonzero(model[-1].labels_ == label) for label in range(3)]
    expected = nx.community.modularity(test, clusters)
    assert modularity(model, edges[:80]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "clusterer",
    [
        KMeans(4, random_state=0),
        GaussianMixture(4, random_state=0),
        AgglomerativeClustering(4),
    ],
)
def test_held_out_links_never_shape_the_clusters(clusterer):
    edges = Graph(random_adjacency(150, 0.08)).edges
    model = make_pipeline(Spectrum(), clusterer)
    scores = cross_val_score(model, edges, cv=3, scoring=modularity)
    assert scores.mean() == pytest.approx(0, abs=0.06)


def test_it_chooses_the_number_of_clusters():
    edges = make_linked_blobs(200, mean_degree=25, random_state=0)[0].edges
    model = make_pipeline(Spectrum(), KMeans(n_init=3, random_state=0))
    grid = {"kmeans__n_clusters": [2, 4, 10]}
    search = GridSearchCV(model, grid, scoring=modularity, cv=2).fit(edges)
    assert search.best_params_ == {"kmeans__n_clusters": 4}


def test_new_nodes_are_placed_by_their_attributes():
    camps = np.tile([0, 1], 6)
    graph = Graph(camps[:, None] == camps, np.eye(2)[camps])
    model = make_pipeline(AttributeProduct(), KMeans(2, random_state=0))
    model.fit(graph.subgraph(slice(6)))
    late = graph.edges[graph.edges.pairs.max(axis=1) >= 6]
    assert modularity(model, late) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "model",
    [
        LinkedClustering(4, random_state=0),
        make_pipeline(NeighborFeatures(), KMeans(4, random_state=0)),
    ],
)
def test_any_model_that_knows_its_nodes_is_matched_by_name(model):
    edges = make_linked_blobs(200, 20, mean_degree=20, random_state=0)[0].edges
    train, test = edges[800:], edges[:800]
    reordered = Graph.from_edgelist(test.pairs, {"id": np.arange(200)[::-1]})
    expected = modularity(model.fit(train), test)
    assert modularity(model, reordered.edges) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="training score"):
        modularity(model, train)


def test_negative_links_count_against_their_cluster():
    camps = np.tile([1, -1], 5)
    edges = Graph(np.outer(camps, camps)).edges
    assert modularity(Fixed(camps + 1), edges[1:]) == pytest.approx(0.5, abs=0.01)


def test_two_node_sets_are_compared_with_links_between_the_sets():
    graph = Graph.from_biadjacency(random_biadjacency())
    assert modularity(Fixed(graph.sides), graph.edges[:30]) == 0


def test_noise_is_not_a_cluster():
    edges = Graph(np.ones((6, 6))).edges
    assert modularity(Fixed(np.full(6, -1)), edges[1:]) < -0.1


def test_a_model_without_clusters_is_refused():
    edges = Graph(random_adjacency(20, 0.3)).edges
    with pytest.raises(TypeError, match="needs clusters"):
        modularity(HeuristicLinkPredictor().fit(edges[5:]), edges[:5])

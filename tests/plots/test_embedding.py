import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_linked import (
    EdgePairer,
    HeuristicLinkPredictor,
    LinkedClustering,
    PairedRBM,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.plots import EmbeddingDisplay


def test_it_draws_a_pipelines_features_clusters_and_links(blobs, pipe):
    graph = blobs[0]
    display = EmbeddingDisplay.from_estimator(FrozenEstimator(pipe), graph)
    points = PCA(2).fit_transform(pipe[:-1].transform(graph))
    assert_allclose(display.scatter_.get_offsets(), points, atol=1e-4)
    assert_array_equal(display.labels, pipe.predict(graph))
    assert set(map(frozenset, graph.names[display.links])) == set(
        map(frozenset, graph.edges.pairs)
    )
    assert_allclose(display.lines_.get_segments(), points[display.links], atol=1e-4)
    legend = [dot.get_color() for dot in display.ax_.get_legend().legend_handles]
    assert_allclose(
        display.scatter_.get_facecolors()[:, :3], np.array(legend)[display.labels]
    )


def test_an_edges_view_shows_every_node_and_only_its_links(blobs, pipe):
    display = EmbeddingDisplay.from_estimator(pipe, blobs[0].edges[:25])
    assert (len(display.coordinates), len(display.links)) == (90, 25)


def test_a_clusterer_without_predict_labels_fitted_nodes_by_name(blobs):
    graph = blobs[0]
    steps = PairedRBM(8, random_state=0), AgglomerativeClustering(3)
    model = make_pipeline(*steps).fit(graph[:80])
    display = EmbeddingDisplay.from_estimator(model, graph[:80][::-1])
    assert_array_equal(display.labels, model[-1].labels_[::-1])
    with pytest.raises(ValueError, match="Pass labels="):
        EmbeddingDisplay.from_estimator(model, graph)


def test_a_sample_keeps_links_labels_and_annotated_nodes_together():
    graph, _ = make_linked_blobs(100_000, 0, n_classes=2, random_state=0)
    by_name = FunctionTransformer(lambda part: np.c_[part.names, part.names % 7])
    display = EmbeddingDisplay.from_estimator(
        by_name,
        graph,
        labels=graph.names % 7,
        annotate=[12345],
        projection=FunctionTransformer(),
        max_nodes=400,
    )
    drawn = display.coordinates[:, 0]
    assert len(drawn) in (400, 401)
    assert_array_equal(display.labels, drawn % 7)
    assert len(display.links) >= 100
    assert graph.adjacency[tuple(drawn[display.links].T)].all()
    assert [(t.get_text(), t.xy[0]) for t in display.ax_.texts] == [("12345", 12345)]


def test_small_clusters_share_one_grey():
    labels = np.repeat(np.arange(30), np.arange(30) + 1)
    display = EmbeddingDisplay(np.c_[labels, labels], [], labels).plot()
    names = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert names == [*map(str, range(12, 30)), "12 more"]
    colors = display.scatter_.get_facecolors()
    assert len(np.unique(colors[labels < 12], axis=0)) == 1
    assert len(np.unique(colors, axis=0)) == 19


@pytest.mark.filterwarnings("error")
def test_one_feature_or_one_node_can_be_drawn(blobs, pipe):
    narrow = PairedRBM(1, random_state=0).fit(blobs[0])
    for model, graph in (narrow, blobs[0]), (pipe, blobs[0][:1]):
        points = EmbeddingDisplay.from_estimator(model, graph).coordinates
        assert points.shape == (len(graph), 2)
        assert np.isfinite(points).all()


def test_style_options_overrule_the_defaults():
    display = EmbeddingDisplay(np.eye(2), [], [0, 1]).plot(color="r", s=3, linewidths=2)
    assert display.scatter_.get_facecolors().tolist() == [[1, 0, 0, 1]]
    assert display.scatter_.get_sizes().tolist() == [3]
    assert display.ax_.get_legend() is None


@pytest.mark.parametrize(
    "options, message",
    [
        ({"labels": [0, 1]}, "one value for each of the 90 nodes"),
        ({"labels": [np.nan] * 90}, "missing"),
        ({"annotate": ["nobody"]}, "Unknown node"),
        ({"projection": PCA(3)}, "n_components=2"),
        ({"projection": "tsne"}, "such as TSNE"),
        ({"max_nodes": 0}, "max_nodes"),
        ({"ax": [1, 2]}, "one matplotlib Axes"),
    ],
)
def test_bad_options_are_explained(blobs, pipe, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EmbeddingDisplay.from_estimator(pipe, blobs[0], **options)


def test_models_without_dense_features_are_refused(blobs, pipe):
    graph = blobs[0]
    with pytest.raises(TypeError, match="turns a graph into features"):
        EmbeddingDisplay.from_estimator(HeuristicLinkPredictor().fit(graph), graph)
    with pytest.raises(TypeError, match="sparse features"):
        EmbeddingDisplay.from_estimator(
            FunctionTransformer(lambda part: part.adjacency), graph
        )
    with pytest.raises(TypeError, match="Expected a Graph"):
        EmbeddingDisplay.from_estimator(pipe, sp.eye_array(90))


def test_a_linked_clustering_is_drawn_with_its_clusters():
    graph, _ = make_linked_blobs(80, 20, random_state=0)
    model = make_pipeline(EdgePairer(), LinkedClustering(3, random_state=0)).fit(graph)
    display = EmbeddingDisplay.from_estimator(model, graph)
    assert display.coordinates.shape == (80, 2)
    assert display.labels.tolist() == model[-1].labels_.tolist()

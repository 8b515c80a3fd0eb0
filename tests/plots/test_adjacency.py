import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import Graph, HeuristicLinkPredictor, recommend
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.plots import AdjacencyDisplay


def test_a_small_graph_is_drawn_node_by_node_in_cluster_order(blobs, pipe):
    graph = blobs[0]
    display = AdjacencyDisplay.from_estimator(pipe, graph)
    links, labels = graph.adjacency.toarray(), pipe.predict(graph)
    order = sorted(range(90), key=lambda row: (labels[row], -links[row].sum()))
    assert_array_equal(display.images_[0].get_array(), links[order][:, order])

    offered = np.zeros((90, 90))
    for row, names in enumerate(recommend(pipe, k=round(links.sum() / 90))[0]):
        offered[row, graph.positions(names)] = 1
    assert_array_equal(display.images_[1].get_array(), offered[order][:, order])
    assert display.row_clusters == dict(enumerate(np.bincount(labels)))
    assert display.images_[0].get_clim() == display.images_[1].get_clim()


def test_a_large_graph_is_binned_without_a_square_matrix():
    graph, y = make_linked_blobs(100_000, 0, n_classes=2, random_state=0)
    model = HeuristicLinkPredictor().fit(graph)
    model.recommend([0])
    tracemalloc.start()
    display = AdjacencyDisplay.from_estimator(model, graph, labels=y, max_nodes=150)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert display.known.shape == display.recommended.shape == (100, 100)
    assert_allclose(display.known.mean(), graph.adjacency.nnz / 1e10)
    assert_allclose(display.recommended.mean(axis=1), 10 / 100_000, rtol=0.1)
    assert display.known[:50, :50].mean() > 3 * display.known[:50, 50:].mean()


def test_two_node_sets_give_the_rows_and_the_columns():
    ratings = np.array([[1, 1, 0], [1, 1, 1], [0, 0, 1], [1, 0, 0]])
    graph = Graph.from_biadjacency(ratings)
    model = HeuristicLinkPredictor().fit(graph)
    display = AdjacencyDisplay.from_estimator(model, graph)
    assert_array_equal(display.known, ratings)
    # Lists of two cover every missing link, and their padding is not drawn.
    assert_array_equal(display.recommended, 1 - ratings)
    with pytest.raises(ValueError, match="some of each"):
        AdjacencyDisplay.from_estimator(model, graph[:4])


def test_a_view_may_hold_nodes_that_arrived_after_fit(blobs):
    graph = blobs[0]
    model = HeuristicLinkPredictor().fit(graph[:70])
    display = AdjacencyDisplay.from_estimator(model, graph[50:])
    assert_array_equal(display.known, graph[50:].adjacency.toarray())
    assert display.recommended.any(axis=1).all()
    assert not (display.known * display.recommended).any()


def test_it_draws_on_two_given_axes_with_one_scale():
    display = AdjacencyDisplay([[0.1, 0.5]], [[0.2, 0.3]])
    axes = plt.subplots(2)[1]
    assert list(display.plot(axes, norm="log").ax_) == list(axes)
    assert display.images_[0].get_clim() == display.images_[1].get_clim()
    with pytest.raises(ValueError, match="two Axes"):
        display.plot(axes[0])


def test_drawing_a_period_shows_the_models_own_recommendations():
    rng = np.random.default_rng(0)
    ends = rng.integers(30, size=(2, 200))
    rows = {"source": ends[0], "target": ends[1], "time": np.arange(200)}
    graph = Graph.from_edgelist(rows, range(30))
    model, period = HeuristicLinkPredictor("random_walk").fit(graph), graph.before(100)
    lists = model.recommend(k=round(period.adjacency.nnz / 30))[0]
    expected = [np.isin(graph.names, names) for names in lists]
    display = AdjacencyDisplay.from_estimator(model, period)
    assert (display.recommended == expected).all()

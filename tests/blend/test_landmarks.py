"""Paths over measurements, which lead through each node's nearest landmarks."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale

from sklearn_linked import DropoutMFAE, Graph, forget
from sklearn_linked._blend.landmarks import fit_landmarks
from sklearn_linked._kernels.threads import kernel_threads


def town(n_nodes=600):
    """Return places, and links that each join a node to one of its ten nearest."""
    rng = np.random.default_rng(0)
    places = rng.random((n_nodes, 2))
    nearest = np.argsort(cdist(places, places), axis=1)[:, 1:11]
    nodes = np.arange(n_nodes)
    partners = nearest[nodes, rng.integers(10, size=n_nodes)]
    links = sp.csr_array((np.ones(n_nodes), (nodes, partners)), (n_nodes, n_nodes))
    return places, links


def listed_distance(model, sources, targets):
    listed = model.recommend(k=5)[0]
    return np.take_along_axis(cdist(sources, targets), listed, axis=1).mean()


def test_closeness_is_the_margin_in_squared_distance():
    places, links = town(200)
    graph_data = Graph(links, places)._data
    (landmarks,) = fit_landmarks(graph_data)
    with kernel_threads(1):
        closeness = landmarks.closeness(graph_data.features).toarray()
    squares = cdist(scale(places), scale(places)[landmarks.nodes], "sqeuclidean")
    limits = np.sort(squares)[:, [landmarks.n_nearest]]
    np.testing.assert_allclose(closeness, (limits - squares).clip(0) / 2, atol=1e-4)


def test_nodes_with_few_links_are_offered_those_nearby():
    places, links = town()
    model = DropoutMFAE(16, random_state=0).fit(Graph(links, places))
    # Random nodes are 0.52 apart.
    assert listed_distance(model, places, places) < 0.08


@pytest.mark.parametrize("side", [0, 1])
def test_positive_measurements_of_one_node_set_count_in_any_unit(side):
    places, links = town()
    attributes = [None, None]
    attributes[side] = 1 + places * [1, 1000]
    links = links + sp.eye_array(len(places))
    graph = Graph.from_biadjacency(links, *attributes)
    model = DropoutMFAE(16, random_state=0).fit(graph)
    assert listed_distance(model, places, places) < 0.1
    terms = {"links of nearby nodes", "measurements of links", "attributes of links"}
    used = "measurements of links" if side else "links of nearby nodes"
    assert terms & model.term_weights_.keys() == {used}


@pytest.mark.parametrize("n_values", [1, 2, 5])
def test_a_measurement_of_few_values_gives_finite_scores(n_values):
    _, links = town()
    values = 2.5 + np.arange(links.shape[0])[:, None] % n_values
    model = DropoutMFAE(8, max_iter=2, random_state=0).fit(Graph(links, values))
    assert np.isfinite(model.recommend(k=5)[1]).all()


@pytest.mark.parametrize("n_forgotten", [1, 590])
def test_a_forgotten_node_is_no_landmark(n_forgotten):
    places, links = town()
    graph = Graph(links, places)
    (landmarks,) = fit_landmarks(graph._data)
    values = landmarks.values[landmarks.nodes == 0].tobytes()
    model = DropoutMFAE(8, max_iter=2, random_state=0).fit(graph)
    assert values in pickle.dumps(model)
    model = forget(model, list(range(n_forgotten)))
    assert values not in pickle.dumps(model)
    assert np.isfinite(model.recommend(k=3)[1]).all()

"""Paths over measurements, which lead through each node's nearest landmarks."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from blend.cases import town
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale

from sklearn_linked import DropoutMFAE, Graph, forget


def listed_distance(model, sources, targets):
    listed = model.recommend(k=5)[0]
    return np.take_along_axis(cdist(sources, targets), listed, axis=1).mean()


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


def is_stored(model, pair):
    """Tell whether the model's pickle holds these two numbers side by side."""
    stored = pickle.dumps(model)
    # An array may start at any byte.
    pairs = np.ndarray((len(stored) - 7, 2), np.float32, stored, strides=(1, 4))
    with np.errstate(invalid="ignore"):
        return (np.abs(pairs - pair) < 1e-4).all(axis=1).any()


@pytest.mark.parametrize("n_forgotten", [1, 590])
def test_a_forgotten_node_is_no_landmark(n_forgotten):
    places, links = town()
    places[:, 1] = places[:, 0] + 1e-3 * places[:, 1]  # so that both count alike
    standardized = scale(places)[0] * 0.5**0.5
    model = DropoutMFAE(8, max_iter=2, random_state=0).fit(Graph(links, places))
    assert is_stored(model, standardized)
    model = forget(model, list(range(n_forgotten)))
    assert not is_stored(model, standardized)
    assert np.isfinite(model.recommend(k=3)[1]).all()

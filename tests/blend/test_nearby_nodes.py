"""Links that follow a location, beside measurements that do not matter."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from sklearn_linked import DropoutMFAE, Graph

N, N_NEW = 800, 100


def test_columns_in_which_linked_nodes_are_opposite_count():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(N, 3))
    distances = cdist(values, values * [-1, -1, 1])
    is_linked = distances <= np.sort(distances, axis=1)[:, [8]]
    is_linked[:N_NEW] = is_linked[:, :N_NEW] = False
    np.fill_diagonal(is_linked, False)
    model = DropoutMFAE(random_state=0).fit(Graph(sp.csr_array(is_linked), values))
    offered = model.recommend(np.arange(N_NEW), k=5)[0]
    assert np.median(np.take_along_axis(distances[:N_NEW], offered, axis=1)) < 0.55


@pytest.mark.parametrize("has_two_sets", [False, True])
def test_a_node_without_links_is_offered_nodes_near_it(has_two_sets):
    rng = np.random.default_rng(0)
    users = items = rng.normal(size=(N, 8))
    if has_two_sets:
        items = rng.normal(size=(N, 8))
    distances = cdist(users[:, :2], items[:, :2])
    appeal = rng.gumbel(size=distances.shape) - 8 * distances
    is_linked = appeal >= np.sort(appeal, axis=1)[:, [-8]]
    is_linked[:N_NEW] = False
    if has_two_sets:
        graph = Graph.from_biadjacency(sp.csr_array(is_linked), users, items)
    else:
        is_linked[:, :N_NEW] = False
        np.fill_diagonal(is_linked, False)
        graph = Graph(sp.csr_array(is_linked), users)
    model = DropoutMFAE(random_state=0).fit(graph)
    offered = np.asarray(model.recommend(graph.names[:N_NEW], k=10)[0]) % N
    found = np.take_along_axis(distances[:N_NEW], offered, axis=1)
    nearest = np.sort(distances[:N_NEW], axis=1)[:, 1:11]
    assert np.median(found) < 1.6 * np.median(nearest)

"""Each node set's measurements are read on that set's own scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import scale

from sklearn_linked import Graph, LinkedClustering
from sklearn_linked._training.node_sets import fit_units


def test_units_are_each_sets_standard_scores_and_zero_for_the_other_set():
    rng = np.random.default_rng(0)
    users = rng.normal([40, 1990], [8, 10], (300, 2))
    users[:9, 0] = 0
    items = np.column_stack([rng.normal(-120, 2, 100), rng.integers(2, size=100)])
    graph_data = Graph.from_biadjacency(
        rng.random((300, 100)) < 0.1, users, items
    )._data
    units = fit_units(graph_data, "auto", warps=False)
    values = units.matrix(graph_data.features, np.arange(400)).toarray()
    assert units.is_gaussian.tolist() == [True, True, True, False]
    assert_allclose(values[:300, :2], scale(users), atol=1e-3)
    assert_allclose(values[300:, 2], scale(items[:, 0]), atol=1e-3)
    assert not values[:300, 2:].any()
    assert not values[300:, :2].any()


def test_the_heavy_tails_of_both_sets_become_normal():
    rng = np.random.default_rng(0)
    users, items = rng.lognormal(0, 2, (2, 500, 1))
    graph_data = Graph.from_biadjacency(np.eye(500), users, items)._data
    units = fit_units(graph_data, "auto", warps=True)
    values = units.matrix(graph_data.features, np.arange(1000)).sum(axis=1)
    assert np.corrcoef(values, np.log(np.append(users, items)))[0, 1] > 0.98


@pytest.mark.parametrize("n_items", [40, 1500])
def test_segments_follow_positive_measurements_in_any_unit(n_items):
    rng, groups = np.random.default_rng(0), np.arange(600) % 3
    values = 3 * np.eye(3)[groups] + rng.normal(size=(600, 3))
    values = np.add(values, [20, 2000, 6]) * [1, 1, 1000]
    graph = Graph.from_biadjacency(rng.random((600, n_items)) < 8 / n_items, values)
    found = LinkedClustering(3, random_state=0).fit_predict(graph[graph.sides == 0])
    assert normalized_mutual_info_score(groups, found) > 0.75

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from sklearn_linked import Graph, NeighborFeatures

STATS = "mean", "sum", "min", "max", "std"


def walks(links, node, n_hops):
    """List the end, the product of the weights and the chance of every full walk."""
    if not n_hops:
        return [(node, 1.0, 1.0)]
    onward = {j: walks(links, j, n_hops - 1) for j in np.flatnonzero(links[node])}
    total = sum(links[node, j] for j in onward if onward[j])
    return [
        (end, links[node, j] * weight, links[node, j] / total * chance)
        for j in onward
        for end, weight, chance in onward[j]
    ]


def by_enumeration(links, x, node, n_hops):
    found = walks(links, node, n_hops)
    if not found:
        return dict.fromkeys(STATS, 0)
    ends, weights, chances = map(np.array, zip(*found, strict=True))
    values = x[ends]
    mean = chances @ values
    spread = np.sqrt(chances @ (values - mean) ** 2)
    figures = mean, weights @ values, values.min(), values.max(), spread
    return dict(zip(STATS, figures, strict=True))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_every_statistic_matches_the_walks(seed, container):
    rng = np.random.default_rng(seed)
    links = (rng.random((12, 12)) < 0.17) * rng.uniform(0.5, 2, (12, 12))
    np.fill_diagonal(links, 0)
    X = rng.normal(size=(12, 2)) * (rng.random((12, 2)) < 0.7)
    step = NeighborFeatures(3, STATS)
    found = step.fit_transform(Graph(links, container(X), directed=True))
    assert sp.issparse(found) == (container is sp.csr_array)
    table = pd.DataFrame(sp.csr_array(found).toarray())
    table.columns = step.get_feature_names_out()
    assert_allclose(table[["x0", "x1"]], X, rtol=1e-6)
    for direction, matrix in {"out": links, "in": links.T}.items():
        assert_allclose(table[f"{direction}_degree"], (matrix > 0).sum(axis=1))
        for hop in (1, 2, 3):
            expected = [by_enumeration(matrix, X[:, 1], i, hop) for i in range(12)]
            columns = [f"{direction}_hop{hop}_{stat}_x1" for stat in STATS]
            assert_allclose(table[columns], pd.DataFrame(expected), atol=1e-4)


def test_types_and_signs_get_their_own_columns_in_any_order():
    calls = np.array([[0, 1, -1], [0, 0, 0], [0, 0, 0]])
    gifts = np.array([[0, 0, 0], [0, 0, 2], [0, 0, 0]])
    ages = pd.DataFrame({"age": [10, 20, 40]})
    step = NeighborFeatures(1).set_output(transform="pandas")
    graph = Graph({"calls": calls, "gifts": gifts}, ages, names=[*"abc"])
    table = step.fit_transform(graph)
    assert table.loc["a", "calls_positive_hop1_mean_age"] == 20
    assert table.loc["a", "calls_negative_hop1_mean_age"] == 40
    assert table["gifts_positive_degree"].tolist() == [0, 1, 1]
    swapped = Graph({"gifts": gifts, "calls": calls}, ages, names=[*"abc"])
    assert step.transform(swapped[[2, 0]]).equals(table.iloc[[2, 0]])
    no_gifts = step.transform(Graph({"calls": calls}, ages))
    assert not no_gifts["gifts_positive_degree"].any()
    with pytest.raises(ValueError, match="link types"):
        step.transform(Graph({"mail": calls}, ages))


def test_a_spread_is_exact_beside_a_large_mean():
    graph = Graph([[0, 1, 1, 1]] + [[0] * 4] * 3, [[0], [1e6], [1e6 + 1], [1e6 + 2]])
    spread = NeighborFeatures(1, ["std"]).fit_transform(graph)[0, -1]
    assert spread == pytest.approx(np.std([0, 1, 2]), rel=1e-3)


def test_without_attributes_there_are_only_degrees():
    step = NeighborFeatures()
    degrees = step.fit_transform(Graph.from_biadjacency([[1, 1], [0, 1]]))
    assert degrees.tolist() == [[2], [1], [1], [2]]
    assert step.get_feature_names_out().tolist() == ["degree"]


def test_mistakes_and_limits_are_explained():
    graph = Graph(np.ones((40, 40)), sp.eye_array(40))
    with pytest.raises(ValueError, match="stats must name"):
        NeighborFeatures(stats=["median"]).fit(graph)
    with pytest.raises(ValueError, match="float32"):
        NeighborFeatures(40, ["sum"]).fit_transform(graph)
    with pytest.raises(ValueError, match="negative links"):
        NeighborFeatures().fit(graph).transform(Graph(-graph.adjacency, np.eye(40)))
    with pytest.warns(UserWarning, match="no links"):
        NeighborFeatures().fit_transform(np.eye(3))

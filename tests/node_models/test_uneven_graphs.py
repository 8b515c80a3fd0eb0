"""Segments where groups differ much in size, or links join only a few nodes each."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Graph, LinkedClustering, PairedRBM


@pytest.mark.parametrize("sizes", [(950, 50), (850, 80, 50, 20)])
def test_one_large_group_stays_together(sizes):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    inside = 12 / np.take(sizes, groups)
    chances = np.where(groups[:, None] == groups, inside, 0.001)
    graph = Graph(np.triu(rng.random(chances.shape) < chances, 1))
    features = PairedRBM(random_state=0).fit_transform(graph)
    clusters = KMeans(len(sizes), n_init=10, random_state=0).fit_predict(features)
    assert nmi(groups, clusters) > 0.9


@pytest.mark.parametrize("n_households", [40, 300])
def test_households_do_not_hide_the_groups_in_the_columns(n_households):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=900)
    members = np.arange(3 * n_households)
    others = members // 3 * 3 + (members + 1) % 3
    links = sp.csr_array((np.ones(len(members)), (members, others)), (900, 900))
    graph = Graph(links, rng.normal(5 * np.eye(4)[groups]))
    with pytest.warns(UserWarning, match="The links form no groups"):
        assert nmi(groups, LinkedClustering(random_state=0).fit_predict(graph)) > 0.9

"""After `forget`, no stored row stands for the forgotten node."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_linked import Graph, LinkedClustering, PairedRBM, forget
from sklearn_linked.datasets import make_linked_blobs


def stored_step(model, name):
    return dict(model.__getstate__()["_steps"])[name]


@pytest.mark.parametrize("n_features", [0, 30])
def test_a_nodes_own_landmark_goes(n_features):
    graph, _ = make_linked_blobs(60, n_features, random_state=0)
    model = PairedRBM(32, random_state=0).fit(graph)
    before = stored_step(model, "diffusion")["landmarks"].T
    after = stored_step(forget(model, [7, 8]), "diffusion")["landmarks"].T
    assert len(before) == 60
    assert np.sum(cosine_similarity(before, after).max(axis=1) < 0.9999) == 2


def test_a_word_of_the_node_alone_loses_its_weights():
    blobs, _ = make_linked_blobs(60, 30, random_state=0)
    own_word = sp.csr_array(([3.0], ([7], [0])), shape=(60, 1))
    graph = Graph(blobs.adjacency, sp.hstack([blobs.attributes, own_word]))
    model = PairedRBM(16, random_state=0).fit(graph)
    assert model.components_[:, 30].any()
    forget(model, [7])
    assert model.components_.any(axis=0).tolist() == [True] * 30 + [False]
    assert not stored_step(model, "pooling")["weights"][30].any()


def test_the_center_of_an_emptied_cluster_goes():
    graph, _ = make_linked_blobs(60, 30, n_classes=3, random_state=0)
    model = LinkedClustering(3, random_state=0).fit(graph)
    centers, stays = model.cluster_centers_, model.labels_ != 1
    forget(model, graph.names[~stays])
    assert model.n_clusters_ == 2
    assert model.cluster_centers_.tolist() == centers[[0, 2]].tolist()
    assert model.predict(graph.subgraph(stays)).tolist() == model.labels_.tolist()

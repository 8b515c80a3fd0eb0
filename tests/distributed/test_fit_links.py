"""Training DropoutMFAE on a cluster."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph, distributed
from sklearn_linked.metrics import link_auc


def small_model(**options):
    return DropoutMFAE(
        **{"n_components": 16, "max_iter": 4, "random_state": 0} | options
    )


def split(graph):
    order = np.random.default_rng(0).permutation(len(graph.edges))
    cut = len(order) // 5
    return graph.edges[order[cut:]], graph.edges[order[:cut]]


@pytest.mark.parametrize(
    "prepare, options",
    [
        (lambda g: g, {}),
        (lambda g: Graph(g.adjacency), {"use_paths": False, "max_iter": 10}),
        (lambda g: Graph.from_biadjacency(g.attributes), {"dropout_mode": "penalty"}),
        (lambda g: Graph.from_biadjacency(g.attributes), {}),
        (
            lambda g: Graph(
                {"up": sp.triu(g.adjacency), "down": sp.tril(g.adjacency, -300)},
                directed=True,
            ),
            {"views": "mf", "max_iter": 2},
        ),
    ],
    ids=["attributes", "network alone", "penalty", "ranking", "directed and typed"],
)
def test_it_predicts_as_well_as_a_local_fit(client, blobs, prepare, options):
    train, test = split(prepare(blobs[0]))
    local = small_model(n_components=128, **options).fit(train)
    sharded = distributed.fit(clone(local), train, client=client)
    assert not np.allclose(sharded.components_, local.components_, atol=0.01)
    assert link_auc(sharded, test) > link_auc(local, test) - 0.02
    # The loss is the members' own, and a narrower network fits less.
    assert sharded.loss_curve_[-1] == pytest.approx(local.loss_curve_[-1], rel=0.25)


def test_the_result_is_an_ordinary_estimator(client, blobs):
    graph, model = blobs[0], small_model(max_iter=2)
    assert distributed.fit(model, graph[:550], n_shards=3, client=client) is model
    assert vars(model).keys() == vars(small_model(max_iter=2).fit(graph[:550])).keys()
    stored = pickle.dumps(model)
    assert b"distributed" not in stored
    names, _ = pickle.loads(stored).partial_fit(graph[550:]).recommend([599], k=3)
    assert (names >= 0).all()

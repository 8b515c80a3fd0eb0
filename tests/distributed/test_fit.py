import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from common import cluster_scores
from sklearn.callback import FitCallback

from sklearn_linked import EdgePairer, Graph, PairedRBM, distributed


def small_model(**options):
    # A pass over half of the 600 nodes takes two rounds.
    defaults = {"n_components": 16, "max_iter": 4, "batch_size": 8, "random_state": 0}
    return PairedRBM(**defaults | options)


def up_and_down(links):
    return {"up": sp.triu(links), "down": 3 * sp.tril(links)}


def test_it_learns_as_well_as_a_local_fit(client, blobs):
    graph, y = blobs
    local = small_model(max_iter=8).fit(graph)
    sharded = distributed.fit(small_model(max_iter=8), graph, client=client)
    assert sharded.loss_curve_[-1] == pytest.approx(local.loss_curve_[-1], rel=0.03)
    assert np.vdot(sharded.metric_, sharded.metric_) > 0
    nmi = [cluster_scores(m.transform(graph), y, 0)[1] for m in (local, sharded)]
    assert nmi[1] > nmi[0] - 0.05 > 0.7


def test_the_result_is_an_ordinary_estimator(client, blobs):
    graph, _ = blobs
    model = small_model()
    assert distributed.fit(model, graph[:550], client=client) is model
    assert vars(model).keys() == vars(small_model().fit(graph[:550])).keys()
    stored = pickle.dumps(model)
    assert b"distributed" not in stored
    names, _ = pickle.loads(stored).partial_fit(graph[550:]).recommend([599], k=3)
    assert (names >= 0).all()


def test_seed_and_shards_decide_the_result(client, blobs):
    def weights(seed, n_shards):
        model = small_model(max_iter=2, random_state=seed)
        distributed.fit(model, blobs[0], n_shards=n_shards, client=client)
        return model.components_

    first = weights(0, 3)
    np.testing.assert_array_equal(first, weights(0, 3))
    assert not np.allclose(first, weights(1, 3))
    assert not np.allclose(first, weights(0, 2))


@pytest.mark.parametrize(
    "prepare, options",
    [
        (lambda g: g.edges[:1000], {"visible": "bernoulli"}),
        (
            lambda g: EdgePairer(max_pairs=2).fit_transform(g),
            {"visible": "gaussian", "refine": False},
        ),
        (lambda g: Graph(-g.adjacency), {}),
        (lambda g: Graph(0 * g.adjacency, g.attributes), {}),
        (lambda g: g.subgraph([0]), {}),
        (lambda g: Graph(up_and_down(g.adjacency), directed=True), {}),
    ],
    ids=[
        "links",
        "paired",
        "signed without attributes",
        "unlinked",
        "one node",
        "directed and typed",
    ],
)
def test_other_graphs_and_units(client, blobs, prepare, options):
    X = prepare(blobs[0])
    local = small_model(**options).fit(X)
    sharded = distributed.fit(small_model(**options), X, client=client)
    assert sharded.components_.shape == local.components_.shape
    assert min(sharded.loss_curve_) == pytest.approx(min(local.loss_curve_), rel=0.1)
    assert np.isfinite(sharded.transform(X)).all()


def test_a_callback_can_stop_the_fit(client, blobs):
    class StopAtOnce(FitCallback):
        def on_fit_task_end(self, estimator, context):
            return True

    model = small_model().set_callbacks(StopAtOnce())
    assert distributed.fit(model, blobs[0], client=client).n_iter_ == 1


def test_mistakes_are_named(client, blobs):
    graph, _ = blobs
    with pytest.raises(TypeError, match="Only a PairedRBM"):
        distributed.fit(EdgePairer(), graph, client=client)
    with pytest.raises(TypeError, match="must be a Graph"):
        distributed.fit(small_model(), graph.attributes, client=client)
    with pytest.raises(ValueError, match="n_shards"):
        distributed.fit(small_model(), graph, n_shards=0, client=client)
    with pytest.raises(ValueError, match="n_components"):
        distributed.fit(small_model(n_components=0), graph, client=client)
    with pytest.raises(ValueError, match="diverges"):
        distributed.fit(small_model(learning_rate=1e30, alpha=0), graph, client=client)
    with pytest.raises(TypeError, match="client must be"):
        distributed.fit(small_model(), graph, client=client.cluster)
    with pytest.raises(ValueError, match="no Dask cluster"):
        distributed.fit(small_model(), graph)

"""Training DropoutMFAE on a cluster."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import DropoutMFAE, Graph, distributed
from sklearn_linked._mfae.model import WEIGHT_NAMES
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.distributed import _network, _weights
from sklearn_linked.metrics import link_auc


def small_model(**options):
    return DropoutMFAE(
        **{"n_components": 16, "max_iter": 4, "random_state": 0} | options
    )


def split(graph):
    order = np.random.default_rng(0).permutation(len(graph.edges))
    cut = len(order) // 5
    return graph.edges[order[cut:]], graph.edges[order[:cut]]


def test_one_shard_takes_the_same_steps_as_a_local_fit(client, blobs, monkeypatch):
    # Without dropout, whose masks follow the nodes' numbers, only rounding differs.
    options = {"input_dropout": 0, "hidden_dropout": 0, "max_iter": 2}
    monkeypatch.setattr(_network, "_MIN_BORROWED", 3000)
    local = small_model(**options).fit(blobs[0])
    sharded = distributed.fit(
        small_model(**options), blobs[0], n_shards=1, client=client
    )
    assert_allclose(sharded.loss_curve_, local.loss_curve_, rtol=1e-4)
    for name in (*WEIGHT_NAMES, "biases"):
        assert_allclose(sharded._model[name], local._model[name], atol=2e-3)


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
    local = small_model(**options).fit(train)
    sharded = distributed.fit(small_model(**options), train, client=client)
    assert link_auc(sharded, test) > link_auc(local, test) - 0.02
    assert sharded.loss_curve_[-1] == pytest.approx(local.loss_curve_[-1], rel=0.05)


def test_jobs_that_run_side_by_side_learn_nearly_as_much(client, monkeypatch):
    monkeypatch.setattr(_network, "_MIN_BORROWED", 2500)
    train, test = split(make_linked_blobs(5000, 100, random_state=0)[0])
    options = {"use_paths": False, "n_negatives": 64, "max_iter": 6}
    local = small_model(**options).fit(train)
    sharded = distributed.fit(small_model(**options), train, client=client)
    assert not np.allclose(sharded.components_, local.components_, atol=0.01)
    assert link_auc(sharded, test) > link_auc(local, test) - 0.02 > 0.6


def test_the_result_is_an_ordinary_estimator(client, blobs):
    graph, model = blobs[0], small_model(max_iter=2)
    assert distributed.fit(model, graph[:550], n_shards=3, client=client) is model
    assert vars(model).keys() == vars(small_model(max_iter=2).fit(graph[:550])).keys()
    stored = pickle.dumps(model)
    assert b"distributed" not in stored
    names, _ = pickle.loads(stored).partial_fit(graph[550:]).recommend([599], k=3)
    assert (names >= 0).all()


def test_changes_to_one_row_are_damped_and_others_add():
    def rows(values):
        arrays = dict.fromkeys(WEIGHT_NAMES, np.float32(values)[:, None])
        return _weights.Rows(arrays, {name: a.copy() for name, a in arrays.items()})

    def change(places, values):
        return _weights.Change(dict.fromkeys(WEIGHT_NAMES, places), rows(values))

    block = _weights.Rows(
        *({n: np.ones((3, 1), "f") for n in WEIGHT_NAMES} for _ in "wh")
    )
    after = _weights.updated(block, change([0, 1], [1, 2]), *[change([1], [4])] * 7)
    assert_allclose(after.weights["node_decoder"].ravel(), [2, 1 + 30 / 2, 1])
    assert_allclose(after.history["node_decoder"].ravel(), [2, 31, 1])
    assert (block.weights["node_decoder"] == 1).all()


def test_killing_a_worker_changes_nothing(client, blobs, monkeypatch, fuse):
    monkeypatch.setattr(_network, "_MIN_BORROWED", 3000)
    expected = distributed.fit(small_model(), blobs[0], client=client)

    def dying_train(*loans, job, common):
        if 0.011 < job.steps[0].rate < 0.013:  # in the middle of the third epoch
            fuse.kill_this_process_once()
        # Imported in the worker, where it is not patched.
        from sklearn_linked.distributed._weights import train

        return train(*loans, job=job, common=common)

    monkeypatch.setattr(_weights, "train", dying_train)
    model = distributed.fit(small_model(), blobs[0], client=client)
    assert fuse.is_blown()
    assert_array_equal(model.components_, expected.components_)
    assert model.term_weights_ == expected.term_weights_

"""Training DropoutMFAE on a cluster."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph, distributed
from sklearn_linked._mfae.inference import Network
from sklearn_linked._mfae.model import WEIGHT_NAMES, Model
from sklearn_linked.distributed import _network
from sklearn_linked.metrics import link_auc


def small_model(**options):
    return DropoutMFAE(
        **{"n_components": 16, "max_iter": 4, "random_state": 0} | options
    )


def split(graph):
    order = np.random.default_rng(0).permutation(len(graph.edges))
    cut = len(order) // 5
    return graph.edges[order[cut:]], graph.edges[order[:cut]]


def test_one_shard_takes_the_same_steps_as_a_local_fit(client, blobs):
    local = small_model().fit(blobs[0])
    # So few units are not shared out unless the user asks.
    sharded = distributed.fit(small_model(), blobs[0], client=client)
    assert_allclose(sharded.loss_curve_, local.loss_curve_, rtol=1e-4)
    for name in (*WEIGHT_NAMES, "biases"):
        assert_allclose(sharded._model[name], local._model[name], atol=1e-5)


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


@pytest.mark.parametrize("loss", ["balanced", "ranking"])
def test_the_joined_network_gives_the_mean_of_its_members_logits(blobs, loss):
    graph = Graph.from_biadjacency(blobs[0].attributes)
    whole = Model(**small_model(n_components=96, loss=loss).fit(graph)._model)
    members = [_network.narrowed(whole, units) for units in np.split(np.arange(96), 3)]
    for member in members:
        member.node_decoder[:] = np.roll(member.node_decoder, 1, axis=0)

    def logits(model):
        return Network(model, graph._data)._score_block(*graph._data.nodes.sets)

    expected = np.mean([logits(member) for member in members], axis=0)
    for name in WEIGHT_NAMES:
        _network.join_into(whole, name, [getattr(member, name) for member in members])
    # A cosine's two lengths are the whole's, which are only about the members' own.
    tolerance = 0.1 if loss == "ranking" else 1e-5
    assert np.abs(logits(whole) - expected).mean() < tolerance * expected.std()


def test_the_result_is_an_ordinary_estimator(client, blobs):
    graph, model = blobs[0], small_model(max_iter=2)
    assert distributed.fit(model, graph[:550], n_shards=3, client=client) is model
    assert vars(model).keys() == vars(small_model(max_iter=2).fit(graph[:550])).keys()
    stored = pickle.dumps(model)
    assert b"distributed" not in stored
    names, _ = pickle.loads(stored).partial_fit(graph[550:]).recommend([599], k=3)
    assert (names >= 0).all()


def test_killing_a_worker_changes_nothing(client, blobs, monkeypatch, fuse):
    expected = distributed.fit(small_model(), blobs[0], n_shards=2, client=client)

    def dying_epoch(*arguments, steps, **options):
        if 0.009 < steps[0].rate < 0.016:  # in the second or third epoch
            fuse.kill_this_process_once()
        # Imported in the worker, where it is not patched.
        from sklearn_linked.distributed._network import train_epoch

        return train_epoch(*arguments, steps=steps, **options)

    monkeypatch.setattr(_network, "train_epoch", dying_epoch)
    model = distributed.fit(small_model(), blobs[0], n_shards=2, client=client)
    assert fuse.is_blown()
    assert_array_equal(model.components_, expected.components_)
    assert model.term_weights_ == expected.term_weights_


def test_a_member_moved_in_mid_epoch_changes_nothing(
    client, blobs, monkeypatch, tmp_path
):
    expected = distributed.fit(small_model(), blobs[0], n_shards=2, client=client)
    mark = tmp_path / "moved"

    def interrupted_epoch(member, examples, shard, *, epoch, steps, n_jobs):
        from sklearn_linked.distributed._network import train_epoch

        options = {"epoch": epoch, "n_jobs": n_jobs}
        if (epoch, shard) == (2, 1) and not mark.exists():
            mark.touch()
            train_epoch(member, examples, shard, steps=steps[:3], **options)
        return train_epoch(member, examples, shard, steps=steps, **options)

    monkeypatch.setattr(_network, "train_epoch", interrupted_epoch)
    model = distributed.fit(small_model(), blobs[0], n_shards=2, client=client)
    assert mark.exists()
    assert_array_equal(model.components_, expected.components_)

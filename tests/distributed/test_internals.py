"""Shards, rounds and members, and workers that fail between given steps."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import DropoutMFAE, Graph, PairedRBM, distributed
from sklearn_linked._mfae.inference import Network
from sklearn_linked._mfae.model import WEIGHT_NAMES, Model
from sklearn_linked._rbm.training import Machine
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.distributed import _network, _training
from sklearn_linked.distributed._shards import Shard


def small_rbm(**options):
    # A pass over half of the 600 nodes takes two rounds.
    return PairedRBM(16, max_iter=4, batch_size=8, random_state=0, **options)


def small_mfae(n_components=16, **options):
    return DropoutMFAE(n_components, max_iter=4, random_state=0, **options)


def test_the_average_counts_every_replica_alike():
    def replica(value):
        machine = Machine(*np.full((4, 2), value, np.float32))
        return _training.Replica(SimpleNamespace(machine=machine), 0.0)

    for values in vars(_training.average(*map(replica, (1, 2, 6)))).values():
        np.testing.assert_array_equal(values, np.float32([3, 3]), strict=True)


def test_a_shard_holds_its_nodes_and_their_partners_only():
    links = make_linked_blobs(500, 0, mean_degree=40, random_state=0)[0].adjacency
    links = Graph(links.multiply(np.arange(1, 501))).adjacency
    own_word = Graph(links, sp.eye_array(500)).attributes
    rows = np.arange(490, 0, -10, dtype=np.int32)
    shard = Shard(own_word, links, rows, 3, np.random.default_rng(0))
    members = shard.features.indices
    np.testing.assert_array_equal(members[: len(rows)], rows)
    partners = [members[shard.pairs(index).indices] for index in range(3)]
    assert sorted(members) == np.union1d(rows, partners).tolist()
    assert not np.array_equal(partners[0], partners[1])
    for index, ends in enumerate(partners):
        np.testing.assert_array_equal(shard.pairs(index).data, links[rows, ends])


def test_rounds_visit_each_node_once():
    rounds = (_training.Round(i, 3, 0, 1, None, 8, 0.1) for i in range(3))
    rows = np.concatenate([part.schedule(100).rows for part in rounds])
    np.testing.assert_array_equal(rows, np.arange(100))


def test_killing_a_worker_in_a_round_changes_nothing(client, blobs, monkeypatch, fuse):
    expected = distributed.fit(small_rbm(sampler="pcd"), blobs[0], client=client)

    def dying_round(shard, replica, machine, part, n_jobs):
        if (part.epoch, part.position) == (2, 1):
            fuse.kill_this_process_once()
        # Imported in the worker, where it is not patched.
        from sklearn_linked.distributed._training import train_round

        return train_round(shard, replica, machine, part, n_jobs)

    monkeypatch.setattr(_training, "train_round", dying_round)
    model = distributed.fit(small_rbm(sampler="pcd"), blobs[0], client=client)
    assert fuse.is_blown()
    np.testing.assert_array_equal(model.components_, expected.components_)
    np.testing.assert_array_equal(model.metric_, expected.metric_)
    assert model.loss_curve_ == expected.loss_curve_


def test_one_shard_takes_the_same_steps_as_a_local_fit(client, blobs):
    local = small_mfae().fit(blobs[0])
    # So few units are not shared out unless the user asks.
    sharded = distributed.fit(small_mfae(), blobs[0], client=client)
    assert_allclose(sharded.loss_curve_, local.loss_curve_, rtol=1e-4)
    for name in (*WEIGHT_NAMES, "biases"):
        assert_allclose(sharded._model[name], local._model[name], atol=1e-5)


@pytest.mark.parametrize("loss", ["balanced", "ranking"])
def test_the_joined_network_gives_the_mean_of_its_members_logits(blobs, loss):
    graph = Graph.from_biadjacency(blobs[0].attributes)
    whole = Model(**small_mfae(n_components=96, loss=loss).fit(graph)._model)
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


def test_killing_a_worker_in_an_epoch_changes_nothing(client, blobs, monkeypatch, fuse):
    expected = distributed.fit(small_mfae(), blobs[0], n_shards=2, client=client)

    def dying_epoch(*arguments, steps, **options):
        if 0.009 < steps[0].rate < 0.016:  # in the second or third epoch
            fuse.kill_this_process_once()
        # Imported in the worker, where it is not patched.
        from sklearn_linked.distributed._network import train_epoch

        return train_epoch(*arguments, steps=steps, **options)

    monkeypatch.setattr(_network, "train_epoch", dying_epoch)
    model = distributed.fit(small_mfae(), blobs[0], n_shards=2, client=client)
    assert fuse.is_blown()
    assert_array_equal(model.components_, expected.components_)
    assert model.term_weights_ == expected.term_weights_


def test_a_member_moved_in_mid_epoch_changes_nothing(
    client, blobs, monkeypatch, tmp_path
):
    expected = distributed.fit(small_mfae(), blobs[0], n_shards=2, client=client)
    mark = tmp_path / "moved"

    def interrupted_epoch(member, examples, shard, *, epoch, steps, n_jobs):
        from sklearn_linked.distributed._network import train_epoch

        options = {"epoch": epoch, "n_jobs": n_jobs}
        if (epoch, shard) == (2, 1) and not mark.exists():
            mark.touch()
            train_epoch(member, examples, shard, steps=steps[:3], **options)
        return train_epoch(member, examples, shard, steps=steps, **options)

    monkeypatch.setattr(_network, "train_epoch", interrupted_epoch)
    model = distributed.fit(small_mfae(), blobs[0], n_shards=2, client=client)
    assert mark.exists()
    assert_array_equal(model.components_, expected.components_)

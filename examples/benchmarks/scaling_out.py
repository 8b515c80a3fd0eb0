"""Measure a Dask cluster of single-threaded workers on this machine (Linux only)."""

import socket
import struct
from functools import partial
from pathlib import Path

import numpy as np
from common import SEEDS, cluster_scores
from processes import MB, in_new_process, memory, reset_peak_memory, timed
from real_data import load, load_users_and_items
from results import figures

from sklearn_linked import DropoutMFAE, PairedRBM, distributed
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import recall_at_k


def start_cluster():
    """Start two single-threaded worker processes on loopback, without a dashboard."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any free port
    )


def bytes_moved():
    """Return the bytes that this process's open TCP connections have carried."""
    total = 0
    for entry in Path("/proc/self/fd").iterdir():
        try:
            with socket.fromfd(
                int(entry.name), socket.AF_INET, socket.SOCK_STREAM
            ) as s:
                info = s.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
        except OSError:  # not a TCP socket
            continue
        total += sum(struct.unpack_from("QQ", info, 120))  # acknowledged, received
    return total


CASES = {
    PairedRBM: partial(make_linked_blobs, 100_000, 10_000, n_classes=10),
    DropoutMFAE: partial(make_linked_blobs, 200_000, 0, n_classes=2000),
}
SETTINGS = {"max_iter": 4, "n_jobs": 1, "random_state": 0}


def local_costs(kind):
    """Return the seconds and the growth in memory of a fit on one thread."""
    kind(**SETTINGS).fit(make_linked_blobs(2000, random_state=0)[0])
    graph = CASES[kind](random_state=0)[0]
    resident = reset_peak_memory()
    seconds = timed(kind(**SETTINGS).fit, graph)[1]
    return seconds, memory() - resident


def costs(client, kind):
    """Return what a fit takes of the client and of the busiest worker."""
    local_seconds, local_growth = in_new_process(local_costs, kind)
    # Load every kernel first, here and in the workers.
    distributed.fit(kind(**SETTINGS), make_linked_blobs(2000, random_state=0)[0])
    graph = CASES[kind](random_state=0)[0]
    resident = reset_peak_memory()
    before = client.run(reset_peak_memory), client.run(bytes_moved)
    model, seconds = timed(distributed.fit, kind(**SETTINGS), graph)
    after = client.run(memory), client.run(bytes_moved)
    growth, traffic = (
        max(end[worker] - start[worker] for worker in start)
        for start, end in zip(before, after, strict=True)
    )
    return {
        "Time, as a ratio": seconds / local_seconds,
        "A worker's memory, as a ratio": growth / local_growth,
        "The client's": (memory() - resident) / local_growth,
        "A worker's traffic, MB an epoch": traffic / MB / model.n_iter_,
    }


def cluster_costs():
    from distributed import Client

    for kind in CASES:
        with start_cluster() as cluster, Client(cluster) as client:
            cells = costs(client, kind)
        yield kind.__name__, cells


def cluster_accuracy():
    from distributed import Client

    def nmi(fit, graph, y):
        models = (fit(PairedRBM(random_state=seed), graph) for seed in SEEDS)
        return np.mean([cluster_scores(m.transform(graph), y, 0)[1] for m in models])

    def recall(fit, train, test):
        return recall_at_k(fit(DropoutMFAE(random_state=0), train), test, k=20)

    cases = {
        "PairedRBM on blogcatalog, NMI": (nmi, load("blogcatalog")),
        "DropoutMFAE on gowalla, Recall@20": (recall, load_users_and_items("gowalla")),
    }
    fits = {
        "One process": lambda model, X: model.fit(X),
        "Two workers": distributed.fit,
    }
    with start_cluster() as cluster, Client(cluster):
        for title, (score, data) in cases.items():
            yield title, {t: figures(score(fit, *data)) for t, fit in fits.items()}


TABLES = cluster_costs, cluster_accuracy

"""Time the models beside their peers, in one run and on the same threads.

Compilation is left out. A time is the best of a few runs, which take turns with the
peer's, since a machine's speed drifts.
"""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp
from common import linear_recipe
from joblib.externals.loky import get_reusable_executor
from processes import GB, in_new_process, memory, shortest_time, timed
from real_data import available, load, load_users_and_items
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from sklearn_linked import DropoutMFAE, Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc


def embedding_times():
    for name in available("graphs", ("blogcatalog", "flickr", "pubmed")):
        graph = load(name)[0]
        jobs = (
            (PairedRBM(random_state=0).fit_transform, graph),
            (linear_recipe, graph, 0),
        )
        runs = [[shortest_time(3, *job) for job in jobs] for _ in range(3)]
        ours, recipe = np.min(runs, axis=0)
        cells = {"PairedRBM, s": ours, "Linear recipe, s": recipe}
        yield name, cells | {"Ratio": ours / recipe}


def training_matrix(name):
    train = load_users_and_items(name)[0]
    return sp.csr_matrix((train.weights, train.pairs.T))


def our_costs(name):
    DropoutMFAE(max_iter=2).fit(make_linked_blobs(1000, 0)[0]).recommend()
    graph = Graph.from_biadjacency(training_matrix(name))
    model, fitting = timed(DropoutMFAE(random_state=0).fit, graph)
    return fitting, timed(model.recommend)[1], memory() / GB


def als_costs(name):
    from implicit.als import AlternatingLeastSquares

    links = training_matrix(name)
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(64, random_state=0)
        fitting = timed(model.fit, links, show_progress=False)[1]
        return fitting, timed(model.recommend, np.arange(links.shape[0]), links)[1]


def recommending_times():
    for name in available("users_items", ("gowalla", "movielens_1m")):
        runs = [
            (*in_new_process(our_costs, name), *in_new_process(als_costs, name))
            for _ in range(3)
        ]
        fitting, listing, peak, als_fitting, als_listing = np.min(runs, axis=0)
        cells = {
            "Fit, s": fitting,
            "its ratio to ALS": fitting / als_fitting,
            "Lists for all, s": listing,
            "their ratio to ALS": listing / als_listing,
            "Peak GB": peak,
        }
        yield name, cells


@contextmanager
def busy_processes(count):
    command = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def ratio_to_one_thread(job):
    """Return the median time of `job(-1)` over that of `job(1)`, taking turns."""
    job(-1)
    seconds = [[timed(job, n_jobs)[1] for n_jobs in (-1, 1)] for _ in range(21)]
    return np.divide(*np.median(seconds, axis=0))


def busy_cores():
    """A fit on all cores, as a ratio to one on a single thread in the same setting."""
    graph = make_linked_blobs(3000, random_state=0)[0]
    for kind in PairedRBM, DropoutMFAE:
        model = kind(max_iter=8, random_state=0)

        def fit(n_jobs, model=model):
            model.set_params(n_jobs=n_jobs).fit(graph)

        def search(n_jobs, model=model):
            grid = {"n_jobs": [n_jobs]}
            options = {"cv": 2, "scoring": link_auc, "n_jobs": 2, "refit": False}
            GridSearchCV(model, grid, **options).fit(graph.edges)

        cells = {}
        for title, count in {"Idle": 0, "One busy core": 1, "Two": 2}.items():
            with busy_processes(count):
                cells[title] = ratio_to_one_thread(fit)
        cells["``GridSearchCV(n_jobs=2)``"] = ratio_to_one_thread(search)
        yield kind.__name__, cells
    get_reusable_executor().shutdown()  # or its idle workers hold this process open


TABLES = embedding_times, recommending_times, busy_cores

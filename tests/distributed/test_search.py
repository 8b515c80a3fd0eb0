import os
from uuid import uuid4

import joblib
import numba
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_linked import DropoutMFAE, PairedRBM, distributed
from sklearn_linked.metrics import link_auc

SMALL = {"n_components": 8, "max_iter": 2, "random_state": 0}


@pytest.fixture(params=["joblib", "sklearn_linked"])
def on_cluster(request, client):
    if request.param == "joblib":
        return lambda: joblib.parallel_config(backend="dask", client=client)
    return lambda: distributed.parallel_config(client)


@pytest.fixture
def copies_kept(client):
    """Stop the manager that drops an idle worker's data every two seconds."""
    client.amm.stop()
    yield
    client.amm.start()


def link_search(scoring):
    grid = {"learning_rate": [0.01, 0.03, 0.1]}
    return GridSearchCV(DropoutMFAE(**SMALL), grid, scoring=scoring, refit=False, cv=4)


def test_cross_validation_over_nodes_equals_the_local_result(on_cluster, blobs):
    pipeline = make_pipeline(PairedRBM(**SMALL), KMeans(4, random_state=0))
    options = {"scoring": "normalized_mutual_info_score", "cv": 3}
    with on_cluster():
        scores = cross_val_score(pipeline, *blobs, **options)
    np.testing.assert_allclose(scores, cross_val_score(pipeline, *blobs, **options))


@pytest.mark.usefixtures("copies_kept")
@pytest.mark.parametrize("rows", ["nodes", "links"])
def test_the_graph_is_sent_to_each_worker_once(on_cluster, blobs, rows):
    def identify(model, held_out, y=None):
        # Every copy that arrives has a cache of its own.
        copy = held_out._data.cache.setdefault("copy", uuid4().int % 2**40)
        return {"copy": copy, "process": os.getpid()}

    with on_cluster():
        search = link_search(identify).fit(
            blobs[0] if rows == "nodes" else blobs[0].edges
        )
    copies, processes = (
        set(np.ravel([search.cv_results_[f"split{i}_test_{key}"] for i in range(4)]))
        for key in ("copy", "process")
    )
    assert os.getpid() not in processes
    assert len(copies) == len(processes)


def test_all_cores_means_the_threads_of_a_worker(on_cluster, blobs):
    def threads(model, held_out, y=None):
        counts = []

        class CountThreads(FitCallback):
            def on_fit_task_end(self, estimator, context):
                counts.append(numba.get_num_threads())

        clone(model).set_callbacks(CountThreads()).fit(held_out)
        return counts[0]  # after the first epoch

    if threads(DropoutMFAE(**SMALL, n_jobs=-1), blobs[0].edges) == 1:
        pytest.skip("needs two cores")
    grid = {"n_jobs": [-1, -2, 2]}
    search = GridSearchCV(
        DropoutMFAE(**SMALL), grid, scoring=threads, refit=False, cv=2
    )
    with on_cluster():
        search.fit(blobs[0].edges)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1, 2]


def test_killing_a_worker_does_not_change_a_search(client, blobs, fuse):
    def dying_auc(model, held_out, y=None):
        fuse.kill_this_process_once()
        return link_auc(model, held_out)

    edges = blobs[0].edges
    with distributed.parallel_config(client):
        found = link_search(dying_auc).fit(edges).cv_results_["mean_test_score"]
    assert fuse.is_blown()
    expected = link_search(link_auc).fit(edges).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(found, expected)

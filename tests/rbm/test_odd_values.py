"""No single row, weight, hub or repeated column decides a fit."""

import numpy as np
import pytest
import scipy.sparse as sp
from rbm.clusters import kmeans
from sklearn.metrics import normalized_mutual_info_score

from sklearn_linked import Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs

GRAPH, Y = make_linked_blobs(random_state=0)
N = len(Y)


def nmi(graph):
    features = PairedRBM(32, random_state=0).fit_transform(graph)
    return normalized_mutual_info_score(Y, kmeans().fit_predict(features))


@pytest.mark.parametrize("kind", ["exact", "units", "noisy", "flag", "rare flag"])
def test_copies_of_a_column_count_once(kind):
    rng = np.random.default_rng(0)
    age = rng.uniform(18, 80, (N, 1))
    copies = {
        "exact": np.tile(age, 20),
        "units": age * rng.normal(0, 50, 20) + 7,
        "noisy": age + rng.normal(0, 4, (N, 20)),
        "flag": np.tile(age > 50, 20),
        "rare flag": np.tile(age > 72, 20),
    }[kind]
    assert nmi(Graph(GRAPH.adjacency, sp.hstack([GRAPH.attributes, copies]))) > 0.85


@pytest.mark.parametrize(
    "sentinel, where",
    [
        (-9999, np.s_[7]),
        (1e12, np.s_[:5]),
        (1e12, np.s_[7, 3]),
        (-9999, np.s_[::7, :3]),
    ],
    ids=str,
)
def test_sentinels_do_not_flatten_measurements(sentinel, where):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 20))[Y] + rng.normal(size=(N, 20))
    X[where] = sentinel
    assert nmi(Graph(GRAPH.adjacency, X)) > 0.85


def test_a_row_of_sentinels_among_words():
    X = GRAPH.attributes.toarray()
    X[7] = -9999
    assert nmi(Graph(GRAPH.adjacency, X)) > 0.85


@pytest.mark.parametrize("attributes", [None, GRAPH.attributes])
def test_one_huge_weight(attributes):
    A = GRAPH.adjacency.toarray()
    A[0, 1] = A[1, 0] = 1e6
    assert nmi(Graph(A, attributes)) > 0.85


def test_leaving_the_links_out_is_announced():
    unrelated, _ = make_linked_blobs(300, 100, homophily=0.25, random_state=0)
    with pytest.warns(UserWarning, match="does not smooth over the links.*Set n_hops"):
        PairedRBM(16, random_state=0).fit(unrelated)

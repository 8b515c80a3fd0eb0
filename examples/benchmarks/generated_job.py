"""Fit one model on a generated graph, and print what it took as JSON.

It uses only what the last release had, so that it can measure that too.
"""

import json
import sys

import numpy as np
import scipy.sparse as sp
from processes import GB, memory, reset_peak_memory, timed
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

import sklearn_linked
from sklearn_linked.datasets import make_linked_blobs

N_CLASSES = 10
N_CLUSTERED = 20_000


def generate(n_nodes, n_features, has_hub=False):
    graph, y = make_linked_blobs(
        n_nodes,
        n_features,
        n_classes=N_CLASSES,
        mean_degree=20,
        words_per_node=30,
        random_state=0,
    )
    if has_hub:
        spokes = np.zeros(n_nodes - 1, int), np.arange(1, n_nodes)
        star = sp.coo_array((np.ones(n_nodes - 1), spokes), graph.adjacency.shape)
        attributes = graph.attributes if n_features else None
        graph = sklearn_linked.Graph(graph.adjacency.maximum(star), attributes)
    return graph, y


def measure(name, n_nodes, n_features, has_hub):
    kind = getattr(sklearn_linked, name)
    kind().fit_transform(generate(500, min(n_features, 500))[0])  # loads the kernels
    graph, y = generate(n_nodes, n_features, has_hub)
    reset_peak_memory()
    features, seconds = timed(kind(random_state=0).fit_transform, graph)
    peak = memory() / GB
    kmeans = KMeans(N_CLASSES, n_init=10, random_state=0)
    clusters = kmeans.fit_predict(features[:N_CLUSTERED])
    nmi = normalized_mutual_info_score(y[:N_CLUSTERED], clusters, average_method="max")
    return {"Seconds": seconds, "Peak GB": peak, "NMI": [nmi]}


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))

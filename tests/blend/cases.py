"""Graphs that several tests of the blend share."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from sklearn_linked import Graph


def cliques(n_cliques=90, size=7):
    return Graph(sp.kron(sp.eye_array(n_cliques), np.ones((size, size))))


def tagged_shop(informative):
    rng = np.random.default_rng(0)
    tastes, kinds = np.arange(300) % 10, np.arange(400) % 10
    bought = rng.random((300, 400)) < np.where(tastes[:, None] == kinds, 0.4, 0.005)
    tags = np.eye(10)[kinds if informative else rng.permutation(kinds)]
    return bought, np.hstack([tags, rng.random((400, 30)) < 0.1])


def town(n_nodes=600):
    """Return places, and links that each join a node to one of its ten nearest."""
    rng = np.random.default_rng(0)
    places = rng.random((n_nodes, 2))
    nearest = np.argsort(cdist(places, places), axis=1)[:, 1:11]
    nodes = np.arange(n_nodes)
    partners = nearest[nodes, rng.integers(10, size=n_nodes)]
    links = sp.csr_array((np.ones(n_nodes), (nodes, partners)), (n_nodes, n_nodes))
    return places, links

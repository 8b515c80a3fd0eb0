"""Many rare words hide their groups from a quick search for principal components."""

import numpy as np
import pytest
from rbm.clusters import accuracy

from sklearn_linked import Graph, PairedRBM
from sklearn_linked.datasets import make_linked_blobs


def short_texts():
    settings = {"mean_degree": 3, "words_per_node": 30, "attribute_signal": 0.2}
    return make_linked_blobs(
        10_000, 10_000, n_classes=5, homophily=0.7, random_state=0, **settings
    )


def test_words_and_links_that_are_each_too_weak_find_the_groups_together():
    graph, y = short_texts()
    model = PairedRBM(random_state=0)
    assert accuracy(model.fit_transform(graph), y) > 0.7
    assert model.n_hops_ > 0


def test_the_longer_search_finds_no_agreement_in_shuffled_links():
    graph, _ = short_texts()
    order = np.random.default_rng(0).permutation(len(graph))
    shuffled = Graph(graph.adjacency, graph.attributes[order])
    with pytest.warns(UserWarning, match="does not smooth"):
        assert PairedRBM(random_state=0).fit(shuffled).n_hops_ == 0

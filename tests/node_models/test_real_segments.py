"""Real graphs in the other forms that users may give them."""

import numpy as np
import planted
import pytest
import scipy.sparse as sp
from clustering import linear_without_links, nmi, noise_words
from common import cluster_scores
from real_data import load

from sklearn_linked import Graph

pytestmark = pytest.mark.usefixtures("data_dir")


@pytest.mark.parametrize("name", ["pubmed", "blogcatalog"])
def test_noise_columns_cost_nothing_where_they_are_the_only_ones(name):
    graph, y = load(name)
    noise = planted.category(np.random.default_rng(0), 6, len(y))
    alone = nmi(Graph(graph.adjacency), y)
    assert nmi(Graph(graph.adjacency, noise), y) > alone - 0.02


@pytest.mark.parametrize("name", ["cora", "blogcatalog"])
def test_words_as_a_second_node_set_do_as_well_as_tf_idf_and_svd(name):
    graph, y = load(name)
    rival = cluster_scores(linear_without_links(graph, 0), y, 0)[1]
    assert nmi(Graph.from_biadjacency(graph.attributes), y) > rival


def test_a_few_columns_that_confirm_each_other_do_not_displace_the_links():
    graph, y = load("amazon_photo")
    common = np.argsort(-graph.attributes.sum(axis=0))[:200:10]
    assert nmi(Graph(graph.adjacency, graph.attributes[:, common]), y) > 0.5


@pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
def test_many_items_without_attributes_or_meaning_leave_the_attributes_their_say():
    graph, y = load("flickr")
    shape = graph.attributes.shape
    random_links = sp.random_array(shape, density=10 / shape[1], rng=0).tocsr().sign()
    found = nmi(Graph.from_biadjacency(random_links, graph.attributes), y)
    assert found > nmi(graph.attributes, y) - 0.08


def test_a_few_numbers_that_vary_smoothly_over_the_graph_do_not_drown_the_words():
    graph, y = load("cora")
    links, numbers = graph.adjacency, np.random.default_rng(0).normal(size=(len(y), 4))
    for _ in range(3):
        numbers += links @ numbers / links.sum(axis=1)[:, None]
    assert nmi(Graph(links, planted.joined(graph.attributes, numbers)), y) > 0.45


def test_noise_words_that_are_shuffled_among_the_real_ones_cost_little():
    graph, y = load("flickr")
    rng = np.random.default_rng(0)
    words = planted.joined(graph.attributes, noise_words(rng, graph.attributes))
    shuffled = words[:, rng.permutation(words.shape[1])]
    assert nmi(Graph(graph.adjacency, shuffled), y) > 0.68

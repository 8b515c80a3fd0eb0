"""The main jobs on real graphs. The benchmarks measure them; these guard them."""

import numpy as np
import pytest
import scipy.sparse as sp
from common import cluster_scores, split_links
from real_data import load
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import normalize

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
)
from sklearn_linked.io import read_graph
from sklearn_linked.metrics import link_auc, precision_at_k, sign_auc

pytestmark = pytest.mark.usefixtures("data_dir")


@pytest.mark.parametrize(
    "name, floor",
    [("blogcatalog", 0.78), ("flickr", 0.70), ("cora", 0.51), ("citeseer", 0.40)],
)
def test_links_improve_clusters(name, floor):
    graph, y = load(name)
    linked, alone = (
        cluster_scores(PairedRBM(random_state=0).fit_transform(X), y, 0)[1]
        for X in (graph, graph.attributes)
    )
    assert linked > max(floor, alone)


def test_a_few_measurements_do_not_drown_the_words():
    graph, y = load("cora")
    walk = normalize(graph.adjacency + sp.eye_array(len(y)), "l1")
    # Linked nodes come to agree on these columns, which say little of the classes.
    drift = np.random.default_rng(0).normal(size=(len(y), 3))
    for _ in range(6):
        drift = walk @ drift
    graph = Graph(graph.adjacency, sp.hstack([graph.attributes, drift]))
    assert (
        cluster_scores(PairedRBM(random_state=0).fit_transform(graph), y, 0)[1] > 0.47
    )


def test_noise_categories_that_lose_their_weight_take_no_real_factor_along():
    graph, y = load("flickr")
    rng = np.random.default_rng(0)
    noise = [sp.csr_array(np.eye(k)[rng.integers(k, size=len(y))]) for k in (2, 6, 20)]
    graph = Graph(graph.adjacency, sp.hstack([graph.attributes, *noise]))
    features = PairedRBM(random_state=0).fit_transform(graph)
    assert cluster_scores(features, y, 0)[1] > 0.72


def test_a_few_noise_categories_do_not_drown_the_words():
    graph, y = load("wiki")
    rng = np.random.default_rng(0)
    noise = [np.eye(size)[rng.integers(size, size=len(y))] for size in (2, 6, 20)]
    noisy = Graph(graph.adjacency, sp.hstack([graph.attributes, *noise]))
    clean_nmi, noisy_nmi = (
        cluster_scores(PairedRBM(random_state=0).fit_transform(X), y, 0)[1]
        for X in (graph, noisy)
    )
    assert noisy_nmi > clean_nmi - 0.02


def test_links_between_unlike_nodes_set_nodes_against_their_neighbors():
    graph, y = load("wisconsin")
    model = PairedRBM(random_state=0)
    chosen = cluster_scores(model.fit_transform(graph), y, 0)[1]
    assert model.hop_weights_[0] < 0 < model.hop_weights_[1]
    smoothed = cluster_scores(model.set_params(n_hops=2).fit_transform(graph), y, 0)[1]
    assert chosen > smoothed + 0.1


def test_a_parallel_search_and_a_classifier():
    graph, y = load("blogcatalog")
    steps = [("pairs", EdgePairer()), ("rbm", PairedRBM(random_state=0))]
    pipe = Pipeline([*steps, ("kmeans", KMeans(6, n_init=3, random_state=0))])
    grid, scoring = {"rbm__n_components": [2, 32]}, "normalized_mutual_info_score"
    search = GridSearchCV(pipe, grid, scoring=scoring, cv=2, n_jobs=2).fit(graph, y)
    assert search.best_params_ == {"rbm__n_components": 32}
    classifier = Pipeline([*steps, ("classify", LogisticRegression())])
    assert cross_val_score(classifier, graph, y, cv=2).mean() > 0.9


def test_mfae_beats_the_random_walk_on_few_links():
    train, test = split_links(load("pb")[0], 0.1, 0)
    models = DropoutMFAE(random_state=0), HeuristicLinkPredictor("random_walk")
    ours, walk = (model.fit(train) for model in models)
    for metric in (precision_at_k, link_auc):
        assert metric(ours, test) > metric(walk, test)


def test_scores_of_different_nodes_are_comparable():
    train, test = split_links(load("facebook", attributes=False)[0], 0.1, 1)
    assert link_auc(DropoutMFAE(random_state=1).fit(train), test) > 0.953


def test_signs_and_future_links_of_the_bitcoin_ratings(data_dir):
    with pytest.warns(UserWarning, match="sign"):
        edges = read_graph(data_dir / "files" / "soc-sign-bitcoinalpha.csv").edges
    signs = make_pipeline(EdgePairer(), PairedRBM(random_state=0))
    splits = ShuffleSplit(3, test_size=0.2, random_state=0)
    assert cross_val_score(signs, edges, cv=splits, scoring=sign_auc).mean() > 0.89
    ends = dict(zip(("source", "target"), edges.pairs.T, strict=True))
    met = Graph.from_edgelist({**ends, "time": edges.times}).edges
    ours, classical = (
        cross_val_score(model, met, cv=TimeSeriesSplit(2), scoring=link_auc)
        for model in (DropoutMFAE(32, random_state=0), HeuristicLinkPredictor())
    )
    assert (ours > classical).all()

"""What `PairedRBM` learns from each kind of graph."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from rbm.clusters import accuracy, kmeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import scale

from sklearn_linked import EdgePairer, Graph, PairedRBM, recommend
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import clustering_accuracy, link_auc, modularity


def rbm(**settings):
    return PairedRBM(**{"n_components": 16, "random_state": 0, **settings})


@pytest.fixture(scope="module")
def blobs():
    return make_linked_blobs(300, 100, random_state=0)


def test_links_improve_clusters_where_attributes_are_weak():
    graph, y = make_linked_blobs(400, 100, attribute_signal=0.2, random_state=0)
    linked, alone = (
        accuracy(rbm().fit_transform(X), y) for X in (graph, graph.attributes)
    )
    assert linked > max(0.9, alone + 0.05)


@pytest.mark.parametrize("sampler", ["cd", "pcd"])
@pytest.mark.parametrize("visible", ["bernoulli", "multinomial", "gaussian"])
def test_each_kind_of_unit_learns_under_each_sampler(blobs, visible, sampler):
    graph, y = blobs
    model = rbm(visible=visible, sampler=sampler, n_hops=0, refine=False).fit(graph)
    assert model.visible_ == visible
    assert accuracy(model.transform(graph), y) > 0.75
    if sampler == "cd":  # persistent chains don't aim at reconstruction
        assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert_array_equal(model.metric_, model.metric_.T)
    assert model.metric_.any()
    assert model.components_.shape == (16, 100)
    assert model.intercept_hidden_.shape == (16,)
    assert model.intercept_visible_.shape == (100,)


def test_a_vocabulary_larger_than_the_drawn_columns_is_learned():
    graph, y = make_linked_blobs(
        300, 3000, words_per_node=80, attribute_signal=0.6, random_state=0
    )
    assert accuracy(rbm().fit_transform(graph.attributes), y) > 0.9


def test_auto_reads_the_kind_of_unit_from_the_data(blobs):
    words = blobs[0].attributes.toarray()
    numbers = np.random.default_rng(0).normal(size=(300, 3))
    cases = [
        (words, "multinomial"),
        (words > 0, "multinomial"),
        (numbers, "gaussian"),
        (numbers + 100, "gaussian"),
        (np.hstack([words, numbers]), "mixed"),
    ]
    for X, kind in cases:
        assert rbm(max_iter=1, refine=False).fit(X).visible_ == kind


@pytest.mark.parametrize("unit, origin", [(1, 0), (1e4, 1e6)])
def test_auto_uses_both_text_and_numbers(unit, origin):
    graph, topic = make_linked_blobs(
        400, 100, n_classes=2, attribute_signal=0.6, random_state=0
    )
    rng = np.random.default_rng(0)
    size = rng.integers(2, size=400)
    numbers = origin + unit * scale(rng.normal(3 * size[:, None], size=(400, 3)))
    X = sp.hstack([graph.attributes, numbers])
    assert accuracy(rbm().fit_transform(X), 2 * topic + size) > 0.9


@pytest.mark.parametrize("visible", ["bernoulli", "multinomial"])
def test_counting_units_refuse_negative_values(visible):
    with pytest.raises(ValueError, match='Negative values.*visible="gaussian"'):
        rbm(visible=visible).fit([[1, -1], [0, 2]])


def test_isolated_blank_and_unseen_nodes_join_their_class():
    graph, y = make_linked_blobs(
        400, 100, attribute_signal=0.6, homophily=0.9, random_state=0
    )
    A, X = graph.adjacency.toarray(), graph.attributes.toarray()
    isolated, blank, unseen = slice(30), slice(30, 60), slice(370, None)
    A[isolated] = A[:, isolated] = X[blank] = 0
    A[60] = A[:, 60] = X[60] = 0
    features = rbm().fit(Graph(A, X)[:370]).transform(Graph(A, X))
    assert np.isfinite(features).all()
    judge = LogisticRegression().fit(features[61:370], y[61:370])
    for rows in (isolated, blank, unseen):
        assert judge.score(features[rows], y[rows]) > 0.85


def test_neighbor_lists_stand_in_for_attributes_and_match_by_name():
    graph, y = make_linked_blobs(300, 0, mean_degree=16, homophily=0.85, random_state=0)
    names = np.array([f"node {i}" for i in range(300)])
    graph = Graph(graph.adjacency, names=names)
    model = rbm().fit(graph[:260])
    features = model.transform(graph)
    assert accuracy(features, y) > 0.9
    judge = LogisticRegression().fit(features[:260], y[:260])
    assert judge.score(features[260:], y[260:]) > 0.85
    order = np.random.default_rng(0).permutation(300)
    shuffled = Graph(graph.adjacency[order][:, order], names=names[order])
    assert_allclose(model.transform(shuffled), features[order], atol=1e-4)


@pytest.mark.parametrize("homophily, seed", [(0.85, 0), (0.25, 1), (0.0, 2)])
def test_auto_hops_smooth_only_where_linked_nodes_agree(homophily, seed):
    graph, y = make_linked_blobs(
        400, 100, homophily=homophily, attribute_signal=0.5, random_state=seed
    )
    model = rbm(random_state=seed).fit(graph)
    assert (model.n_hops_ > 0) == (homophily > 0.25)
    assert accuracy(model.transform(graph), y) > 0.9
    if homophily == 0.25:
        assert abs(model.link_agreement_) < 0.1
    else:
        assert (model.link_agreement_ > 0) == (homophily > 0.25)


def test_links_between_unlike_nodes_set_a_node_against_its_neighbors():
    graph, y = make_linked_blobs(600, 100, homophily=0, random_state=0)
    model = rbm(refine=False).fit(graph)
    assert model.n_hops_ == 0
    assert model.hop_weights_[0] < 0 < model.hop_weights_[1]
    features = model.transform(graph)
    alone = rbm(refine=False).fit_transform(graph.attributes)
    assert accuracy(features, y) > accuracy(alone, y) + 0.02
    assert np.abs(model.transform(graph[:5]) - features[:5]).max() < 1e-5


def test_features_leave_out_links_that_do_not_agree():
    graph, _ = make_linked_blobs(300, 100, homophily=0.25, random_state=0)
    model = rbm().fit(graph)
    unlinked = Graph(sp.csr_array((300, 300)), graph.attributes)
    assert_array_equal(model.transform(graph), model.transform(unlinked))
    assert rbm(n_hops=2).fit(graph).n_hops_ == 2


def test_layers_stack_in_a_pipeline(blobs):
    graph, y = blobs
    pipe = make_pipeline(rbm(output="graph"), rbm(n_components=8), kmeans())
    assert clustering_accuracy(y, pipe.fit_predict(graph)) > 0.9
    assert pipe[1].n_features_in_ == 16
    assert_array_equal(pipe[1].feature_names_in_, pipe[0].get_feature_names_out())
    layers = pipe[:2].set_output(transform="pandas")
    pd.testing.assert_frame_equal(
        layers.transform(graph[5:20]),
        layers.transform(graph)[5:20],
        atol=1e-5,
        check_index_type=False,
    )


def test_graph_output_keeps_the_view_and_hides_held_out_links(blobs):
    graph, model = blobs[0], rbm(output="graph").fit(blobs[0])
    features = rbm().fit(graph).transform(graph)
    nodes = model.transform(graph[[7, 3]])
    assert nodes.names.tolist() == [7, 3]
    assert_allclose(nodes.attributes, features[[7, 3]], atol=1e-5)
    train = graph.edges[200:]
    assert_array_equal(model.transform(train).pairs, train.pairs)
    links = sp.coo_array((train.weights, train.pairs.T), (300, 300))
    alone = Graph(links, graph.attributes)
    first, second = (
        make_pipeline(rbm(output="graph"), rbm()).fit_transform(X)
        for X in (train, alone)
    )
    assert_array_equal(first, second)


def test_a_search_chooses_the_width(blobs):
    graph, y = blobs
    pipe = Pipeline([("pairs", EdgePairer()), ("rbm", rbm()), ("kmeans", kmeans())])
    grid, scoring = {"rbm__n_components": [2, 16]}, "normalized_mutual_info_score"
    search = GridSearchCV(pipe, grid, scoring=scoring, cv=2).fit(graph, y)
    assert search.best_params_ == {"rbm__n_components": 16}
    assert clustering_accuracy(y, search.predict(graph)) > 0.9


def test_cross_validation_splits_nodes_for_a_classifier_and_links_without_labels(blobs):
    graph, y = blobs
    pipe = make_pipeline(EdgePairer(), rbm(), LogisticRegression())
    assert cross_val_score(pipe, graph, y, cv=3).min() > 0.85
    pipe = make_pipeline(EdgePairer(), rbm(), kmeans())
    assert cross_val_score(pipe, graph.edges, cv=3, scoring=link_auc).min() > 0.65


@pytest.mark.parametrize("homophily", [0.8, 0.25])
def test_modularity_finds_the_planted_clusters_and_none_in_a_random_graph(homophily):
    graph, _ = make_linked_blobs(300, 100, homophily=homophily, random_state=0)
    pipe, grid = make_pipeline(EdgePairer(), rbm(), kmeans()), [3, 4, 6]
    search = GridSearchCV(
        pipe, {"kmeans__n_clusters": grid}, scoring=modularity, cv=2, refit=False
    ).fit(graph.edges)
    if homophily == 0.25:
        assert np.abs(search.cv_results_["mean_test_score"]).max() < 0.05
    else:
        assert search.best_params_ == {"kmeans__n_clusters": 4}


def test_a_large_number_with_zeros_does_not_drown_the_words(blobs):
    (graph, y), rng = blobs, np.random.default_rng(0)
    age = rng.uniform(0, 80, (300, 1)) * (rng.random((300, 1)) < 0.8)
    mixed = Graph(graph.adjacency, np.hstack([graph.attributes.toarray() / 5, age]))
    model = rbm().fit(mixed)
    assert model.visible_ == "mixed"
    assert accuracy(model.transform(mixed), y) > 0.9


def test_known_links_change_nothing_in_a_stack_of_layers(blobs):
    links = Graph(blobs[0].adjacency)
    pipe = make_pipeline(rbm(output="graph"), rbm()).fit(links)
    assert_array_equal(recommend(pipe, graph=links.edges)[0], recommend(pipe)[0])


@pytest.mark.parametrize("scale", [1e-40, 1e38])
def test_link_weights_at_the_ends_of_float32_are_refused(blobs, scale):
    with pytest.raises(ValueError, match="Rescale them"):
        rbm().fit(Graph(blobs[0].adjacency * scale))


def test_auto_makes_few_passes_where_more_bring_nothing():
    graph, y = make_linked_blobs(2500, 200, attribute_signal=0.25, random_state=0)
    short, long = rbm().fit(graph), rbm(max_iter=15).fit(graph)
    assert 2 <= short.n_iter_ <= 5
    assert long.n_iter_ == 15
    assert (
        accuracy(short.transform(graph), y) > accuracy(long.transform(graph), y) - 0.02
    )


def test_auto_trains_on_a_sample_of_many_nodes_with_few_columns():
    graph, y = make_linked_blobs(12_000, 40, mean_degree=4, random_state=0)
    model = rbm(refine=False).fit(graph)
    assert model.n_iter_ == 3  # as for 5,000 nodes; all 12,000 would get 2
    assert accuracy(model.transform(graph[::10]), y[::10]) > 0.85


def test_the_starting_weights_already_know_the_classes():
    graph, y = make_linked_blobs(600, 1000, attribute_signal=0.5, random_state=0)
    X = graph.attributes
    untrained = rbm(max_iter=1, learning_rate=1e-9, refine=False).fit_transform(X)
    projected = X @ np.random.default_rng(0).normal(size=(1000, 16))
    assert accuracy(untrained, y) > accuracy(projected, y) + 0.2


def test_links_teach_the_weights_what_linked_nodes_share():
    graph, _ = make_linked_blobs(1000, 100, attribute_signal=0.4, random_state=0)
    # Linked nodes share the first topic and not the second.
    other, _ = make_linked_blobs(1000, 100, attribute_signal=0.4, random_state=1)
    X = sp.hstack([graph.attributes, other.attributes])
    edges = Graph(graph.adjacency, X).edges

    def held_out_agreement(n_hops):
        model = rbm(n_hops=n_hops, normalize=False).fit(edges[1000:])
        hidden = scale(model.transform(edges[:0]))
        first, second = hidden[edges[:1000].pairs.T]
        return np.mean(first * second)

    assert held_out_agreement(1) > 1.04 * held_out_agreement(0)


@pytest.mark.parametrize("refine", [True, ["projection"]])
def test_a_wide_model_of_a_small_graph_uses_every_column(refine):
    graph, _ = make_linked_blobs(40, 20, random_state=0)
    features = PairedRBM(512, refine=refine, random_state=0).fit_transform(graph)
    assert features.std(axis=0).min() > 1e-3
    assert_allclose(np.linalg.norm(features, axis=1), 1, atol=1e-4)

"""What holds for every link metric: matching by name, no leaks, stock splitters."""

import numpy as np
import pytest
from links.cases import AttributeProduct, Doubler, random_graph
from sklearn.model_selection import (
    GridSearchCV,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
    learning_curve,
    train_test_split,
)
from sklearn.pipeline import make_pipeline

from sklearn_linked import Graph, HeuristicLinkPredictor, metrics
from sklearn_linked.datasets import make_linked_blobs

GRAPH = random_graph(60)
TRAIN, TEST = train_test_split(GRAPH.edges, random_state=0)


@pytest.fixture(
    params=[
        "link_auc",
        "link_average_precision",
        "precision_at_k",
        "recall_at_k",
        "mean_reciprocal_rank",
    ]
)
def metric(request):
    return getattr(metrics, request.param)


def rebuilt(edges):
    adjacency = np.zeros((60, 60))
    adjacency[*edges.pairs.T] = 1
    return Graph(adjacency, GRAPH.attributes)


@pytest.mark.parametrize("kind", [HeuristicLinkPredictor, AttributeProduct])
def test_fitting_on_a_view_equals_fitting_on_its_links_alone(metric, kind):
    assert metric(kind().fit(TRAIN), TEST) == metric(kind().fit(rebuilt(TRAIN)), TEST)


def test_links_of_another_graph_are_matched_by_name(metric):
    model = AttributeProduct().fit(TRAIN)
    other = rebuilt(TEST).subgraph(np.random.default_rng(0).permutation(60))
    assert metric(model, other.edges) == metric(model, TEST)


def test_new_nodes_bring_attributes_through_the_pipeline_but_no_links(metric):
    is_late = GRAPH.edges.pairs.max(axis=1) >= 45
    early, late = GRAPH.edges[~is_late], GRAPH.edges[is_late]
    never_saw = make_pipeline(Doubler(), AttributeProduct()).fit(
        GRAPH.subgraph(range(45))
    )
    saw_alone = make_pipeline(Doubler(), AttributeProduct()).fit(early)
    assert metric(never_saw, late) == metric(saw_alone, late)


def test_training_links_are_left_out_with_a_warning(metric):
    edges = GRAPH.edges
    model = HeuristicLinkPredictor().fit(edges[50:])
    with pytest.warns(UserWarning, match="fitted on 30 of the 80"):
        assert metric(model, edges[:80]) == metric(model, edges[:50])


def test_a_training_score_is_announced():
    with pytest.warns(UserWarning, match="training score"):
        metrics.link_auc(HeuristicLinkPredictor().fit(GRAPH), TEST)


def test_names_that_match_nothing_are_announced():
    other = Graph(GRAPH.adjacency, names=[f"other {i}" for i in range(60)])
    with pytest.warns(UserWarning, match="knows none"):
        metrics.link_auc(HeuristicLinkPredictor().fit(GRAPH), other.edges)


@pytest.mark.parametrize(
    "held_out, message",
    [
        (GRAPH[:5], "rows are nodes.*graph.edges"),
        (GRAPH.adjacency, r"Graph\(matrix\).edges"),
        (TEST[:0], "no held-out links"),
    ],
)
def test_anything_but_held_out_links_is_refused(metric, held_out, message):
    with pytest.raises(ValueError, match=message):
        metric(HeuristicLinkPredictor().fit(TRAIN), held_out)


@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, random_state=0)])
def test_a_search_finds_the_better_method(metric, cv):
    edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    grid = {"method": ["preferential_attachment", "adamic_adar"]}
    search = GridSearchCV(HeuristicLinkPredictor(), grid, scoring=metric, cv=cv)
    assert search.fit(edges[300:]).best_params_ == {"method": "adamic_adar"}
    assert metric(search, edges[:300]) == metric(search.best_estimator_, edges[:300])


@pytest.mark.filterwarnings("ignore:.*training score")
def test_more_links_give_a_better_learning_curve():
    edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    *_, scores = learning_curve(
        HeuristicLinkPredictor(), edges, None, train_sizes=[0.2, 1.0]
    )
    assert scores[0].max() < scores[1].min()


def test_time_series_split_on_the_bitcoin_ratings(data_dir):
    rows = np.loadtxt(data_dir / "files/soc-sign-bitcoinalpha.csv", int, delimiter=",")
    rows = rows[rows[:, 2] > 0]
    edges = Graph.from_edgelist(rows, weight=2, time=3).edges
    model, cv = HeuristicLinkPredictor(), TimeSeriesSplit(3)
    precision = cross_val_score(model, edges, cv=cv, scoring=metrics.precision_at_k)
    assert (precision > 0.005).all()

    train, test = (edges[part] for part in list(cv.split(edges))[-1])
    assert train.times.max() <= test.times.min()
    past = Graph.from_edgelist(train.pairs)
    assert not np.isin(test.pairs, past.names).all()
    assert metrics.precision_at_k(model.fit(past), test) == pytest.approx(precision[-1])

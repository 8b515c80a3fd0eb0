"""Every link predictor on directed, timed and typed links."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from link_helpers import build, event_table, fashions, follows, shop
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score, train_test_split

from sklearn_linked import (
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
    StackedLinkPredictor,
)
from sklearn_linked.metrics import link_auc, ndcg_at_k, recall_at_k

pytestmark = pytest.mark.filterwarnings("ignore:PairedRBM does not smooth")
MFAE = DropoutMFAE(8, max_iter=5, random_state=0)
RBM = PairedRBM(8, max_iter=2, refine=False, random_state=0)
CLASSIFIER = LogisticRegression(solver="newton-cholesky")
PREDICTORS = {
    "mfae": MFAE,
    "rbm": RBM,
    "stack": StackedLinkPredictor(
        HeuristicLinkPredictor("recency"), CLASSIFIER, random_state=0
    ),
    **{
        method: HeuristicLinkPredictor(method)
        for method in (
            "adamic_adar",
            "random_walk",
            "popularity",
            "graph_filter",
            "recency",
        )
    },
}
every_predictor = pytest.mark.parametrize("name", PREDICTORS)
both_models = pytest.mark.parametrize("model", [MFAE, RBM], ids=["mfae", "rbm"])
ALL_THREE = {"directed": True, "timed": True, "typed": True}


def split(graph, share=0.8):
    return train_test_split(graph.edges, train_size=share, random_state=0)


@every_predictor
@pytest.mark.parametrize("seed", range(4))
def test_the_future_changes_nothing_that_is_fitted_before_it(name, seed):
    table, cut = event_table(40, 700, seed), 500 + 20 * seed
    other = event_table(40, 700, seed + 10).assign(time=table["time"])
    kind = {"directed": seed % 2 == 1, "typed": seed == 3, "timed": True}
    graph = build(table, 40, **kind)
    view = ["events", "edges", "before", "events"][seed]
    if view == "edges":  # that view ends where the next link starts
        cut = graph.edges.times[graph.edges.times >= cut].min() + 1
    changed = build(table.mask(table["time"] >= cut, other), 40, **kind)
    answers = []
    for whole in graph, changed:
        past = whole.before(cut) if view == "before" else getattr(whole, view)
        if view != "before":
            past = past[past.times < cut - 1]
        answers.append(clone(PREDICTORS[name]).fit(past).score_candidates(None))
    assert_array_equal(*answers)


@every_predictor
def test_all_questions_agree_and_survive_storing(name):
    graph = build(event_table(30, 700), 30, **ALL_THREE)
    model = pickle.loads(pickle.dumps(clone(PREDICTORS[name]).fit(graph.events[:450])))
    for options in {}, {"link_type": "mail"}, {"graph": graph.events[450:]}:
        for direction in "out", "in":
            table = model.recommend(k=3, direction=direction, as_frame=True, **options)
            pairs = table[["node", "recommended"][:: 1 if direction == "out" else -1]]
            assert (table["node"] != table["recommended"]).all()
            assert_allclose(
                table["score"], model.score_pairs(pairs, **options), atol=2e-4
            )
    known = graph.before(450).adjacency_by_type["mail"].toarray() != 0
    listed = model.recommend(k=30, link_type="mail", as_frame=True)
    assert len(listed) == 30 * 29 - known.sum()
    assert not known[listed["node"], listed["recommended"]].any()
    assert len(model.recommend(k=30, include_known=True, as_frame=True)) == 30 * 29


@pytest.mark.parametrize("name", ["mfae", "rbm", "stack", "graph_filter", "recency"])
def test_random_links_score_at_chance(name):
    events = build(event_table(150, 2500), **ALL_THREE).events
    model = clone(PREDICTORS[name]).fit(events[:1700])
    assert link_auc(model, events[1700:]) == pytest.approx(0.5, abs=0.05)
    recall = recall_at_k(model, events[1700:], k=15, link_type="call")
    assert recall == pytest.approx(15 / 143, abs=0.05)
    assert model.half_life_ is None


@both_models
def test_reciprocity_is_learned_only_where_it_holds(model):
    train, test = split(follows())
    assert recall_at_k(clone(model).fit(train), test) > 0.6
    weights = [
        clone(MFAE).fit(follows(reciprocity=r)).term_weights_["reciprocity"]
        for r in (0, 0.8)
    ]
    assert weights[0] < weights[1] - 1


def test_a_link_and_its_reverse_score_differently():
    ranks = np.arange(120)
    is_link = np.random.default_rng(0).random((120, 120)) < 0.2
    train, test = split(Graph(is_link & (ranks[:, None] < ranks - 30), directed=True))
    model = clone(MFAE).fit(train)
    assert (
        model.score_pairs(test) > model.score_pairs(test.pairs[:, ::-1])
    ).mean() > 0.9


@pytest.mark.parametrize(
    "model",
    [MFAE, RBM, HeuristicLinkPredictor("popularity")],
    ids=["mfae", "rbm", "popularity"],
)
def test_recent_popularity_follows_a_fashion(model):
    events = fashions().events
    past, future = events[:2700], events[2700:]
    timed, timeless = (
        clone(model).set_params(half_life=h).fit(past) for h in ("auto", None)
    )
    assert 0 < timed.half_life_ < 600
    assert timeless.half_life_ is None
    assert ndcg_at_k(timed, future) > 0.12  # twice what chance gives
    assert ndcg_at_k(timed, future) > ndcg_at_k(timeless, future)


def test_recent_contacts_come_first_and_partial_fit_moves_them_on():
    rng, times = np.random.default_rng(0), np.arange(4000)
    sources = rng.integers(50, size=4000)
    targets = (
        sources + 1 + (times + 37 * sources) // 500 + rng.integers(2, size=4000)
    ) % 50
    table = pd.DataFrame({"source": sources, "target": targets, "time": times})
    events = Graph.from_edgelist(table, directed=True).events
    model, options = clone(MFAE).fit(events[:3000]), {"k": 3, "include_known": True}
    assert recall_at_k(model, events[3000:3080], **options) > 0.8
    stale = recall_at_k(model, events[3900:], **options)
    assert (
        recall_at_k(model.partial_fit(events[3000:3900]), events[3900:], **options)
        > stale + 0.3
    )


def test_time_series_split_works_on_events():
    scores = cross_val_score(
        HeuristicLinkPredictor("recency"),
        fashions().events,
        cv=TimeSeriesSplit(3),
        scoring=link_auc,
    )
    assert scores.shape == (3,)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("directed", [False, True])
def test_purchases_are_predicted_from_friendships(directed):
    graph = Graph.from_edgelist(shop(), link_type="kind", directed=directed)
    train, test = split(graph, 0.7)
    model = clone(MFAE).set_params(max_iter=10).fit(train)
    table = model.recommend(k=5, link_type="buys", as_frame=True)
    assert set(table["node"].str[0]) == {"u"}
    assert set(table["recommended"].str[0]) == {"i"}
    alone = HeuristicLinkPredictor("graph_filter").fit(train)
    options = {"k": 20, "link_type": "buys"}
    assert (
        recall_at_k(model, test, **options) > recall_at_k(alone, test, **options) + 0.15
    )


def test_a_dense_type_of_random_links_is_left_out():
    table, rng = shop(), np.random.default_rng(0)
    ends = rng.choice(np.unique(table[["source", "target"]]), size=(2, 6000))
    noise = pd.DataFrame({"source": ends[0], "target": ends[1], "kind": "noise"})
    noisy = pd.concat([table, noise.query("source != target")])
    weights = (
        clone(MFAE).fit(Graph.from_edgelist(noisy, link_type="kind")).link_type_weights_
    )
    assert weights["noise"] == 0 < weights["friend"]


@pytest.mark.parametrize(
    "half_life", ["36h", timedelta(hours=36), np.timedelta64(36, "h")]
)
def test_a_duration_halves_an_events_weight(half_life):
    times = pd.to_datetime(["2024-01-01 00:00", "2024-01-02 12:00", "2024-01-04 00:00"])
    table = pd.DataFrame({"source": list("aaa"), "target": list("bbc"), "time": times})
    model = HeuristicLinkPredictor("recency", half_life=half_life)
    model.fit(Graph.from_edgelist(table, directed=True))
    assert model.half_life_ == timedelta(hours=36)
    assert_allclose(model.score_pairs([("a", "b"), ("a", "c")]), [0.75, 1])


def test_the_rise_of_one_new_item_is_enough_for_a_half_life():
    rng, times = np.random.default_rng(0), np.arange(4000)
    users, items = rng.integers(1000, size=4000), rng.integers(50, size=4000)
    rising = np.where((times > 3450) & (rng.random(4000) < 0.3), 50, items)
    half_lives = []
    for targets in items, rising:
        table = {"source": users, "target": targets, "time": times}
        graph = Graph.from_edgelist(table, bipartite=True)
        half_lives.append(HeuristicLinkPredictor("popularity").fit(graph).half_life_)
    assert half_lives[0] is None
    assert half_lives[1] < 500


@every_predictor
def test_bad_options_name_the_way_out(name):
    table = event_table(20, 100)
    dated = table.assign(time=pd.to_datetime(table["time"], unit="D"))
    for half_life, graph, message in [
        ("7D", build(table, timed=True), "times are plain numbers"),
        (7, build(dated, timed=True), 'such as "7D"'),
        ("soon", build(dated, timed=True), "no duration"),
        (7, build(table), "needs times"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(PREDICTORS[name]).set_params(half_life=half_life).fit(graph)
    model = clone(PREDICTORS[name]).fit(build(table, timed=True, typed=True))
    with pytest.raises(ValueError, match="Unknown link type 'fax'.*'mail'"):
        model.recommend(link_type="fax")
    with pytest.raises(ValueError, match="directed=True"):
        model.recommend(direction="in")
    with pytest.raises(ValueError, match="Build both with directed=False"):
        model.recommend(graph=build(table, **ALL_THREE))


@both_models
def test_partial_fit_takes_a_new_type_for_a_known_pair(model):
    table = pd.DataFrame(
        {"source": [0, 1, 0], "target": [1, 2, 1], "kind": list("aab")}
    )
    edges = Graph.from_edgelist(table, link_type="kind").edges
    model = (
        clone(model)
        .fit(edges[edges.types == "a"])
        .partial_fit(edges[edges.types == "b"])
    )
    assert model.recommend([0], 2, link_type="b", candidates=[1, 2])[0].tolist() == [
        [2, -1]
    ]

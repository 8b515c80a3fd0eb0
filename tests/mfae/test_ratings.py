"""Low ratings are dislikes; low counts are not, and prices say nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from real_data import arrays_of
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph, forget
from sklearn_linked.io import read_graph, write_graph

MODEL = DropoutMFAE(8, max_iter=6, random_state=0)
GENRES = np.arange(120) % 6


def weights(kind, n_users=300):
    """Each user often meets two genres: a favorite, and the one after it."""
    rng = np.random.default_rng(0)
    offsets = (GENRES - np.arange(n_users)[:, None]) % 6
    is_met = rng.random(offsets.shape) < np.where(offsets < 2, 0.4, 0.01)
    values = {
        "ratings": np.where(offsets == 0, 4, 1) + rng.integers(2, size=offsets.shape),
        "counts": rng.geometric(np.where(offsets == 0, 0.3, 0.7)),
        "noise": rng.integers(1, 6, size=offsets.shape),
    }
    return is_met * values[kind]


def guest_scores(model, rated):
    rows = [(-1, item, weight) for item, weight in rated.items()]
    guest = Graph.from_edgelist(rows, bipartite=True)
    return model.score_candidates([-1], graph=guest)[0]


@pytest.mark.parametrize("min_nodes", [5000, 0], ids=["merged", "overlaid"])
def test_one_star_pulls_nothing_up(min_nodes, monkeypatch):
    monkeypatch.setattr("sklearn_linked._graph.overlay.MIN_FITTED_NODES", min_nodes)
    ratings = weights("ratings")
    model = clone(MODEL).fit(Graph.from_biadjacency(ratings))
    liked = guest_scores(model, {0: 5})
    assert_allclose(guest_scores(model, {0: 5, 3: 1}), liked, atol=1e-4)
    assert guest_scores(model, {0: 5, 3: 5})[GENRES == 3].mean() > (
        liked[GENRES == 3].mean() + 0.5
    )
    users = np.arange(300)
    listed = model.recommend(users, 3)[0]
    assert (GENRES[listed] == users[:, None] % 6).mean() > 0.95
    everything = model.recommend([0], 120)[0]
    assert not np.isin(everything, np.flatnonzero(ratings[0])).any()


@pytest.mark.parametrize("kind", ["counts", "noise"])
def test_a_weight_of_one_that_is_no_dislike_still_counts(kind):
    model = clone(MODEL).fit(Graph.from_biadjacency(weights(kind)))
    gain = guest_scores(model, {0: 1, 3: 1}) - guest_scores(model, {0: 1})
    assert gain[GENRES == 3].mean() > 0.5


def test_an_update_keeps_dislikes_known_and_unread():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    model.partial_fit(Graph.from_edgelist([(-1, 0, 5), (-1, 3, 1)], bipartite=True))
    listed = model.recommend([-1], 120)[0][0]
    assert (GENRES[listed[:10]] == 0).all()
    assert 3 not in listed


@pytest.mark.usefixtures("data_dir")
def test_one_star_pulls_nothing_up_on_movielens():
    arrays = arrays_of("events/movielens_100k")
    ratings = sp.csr_array((arrays["rating"], (arrays["source"], arrays["target"])))
    model = clone(MODEL).fit(Graph.from_biadjacency(ratings[:300]))
    with_dislike = guest_scores(model, {0: 5, 49: 1})
    assert_allclose(with_dislike, guest_scores(model, {0: 5}), atol=1e-4)


def test_prices_are_no_ratings():
    prices = np.random.default_rng(0).choice([4.99, 9.99, 14.99, 19.99], 120)
    paid = (weights("ratings") > 0) * prices
    model = clone(MODEL).fit(Graph.from_biadjacency(paid))
    cheap = np.flatnonzero((GENRES == 3) & (prices < 5))[0]
    basket = {0: prices[0]}
    gain = guest_scores(model, basket | {cheap: 4.99}) - guest_scores(model, basket)
    assert gain[GENRES == 3].mean() > 0.5


def test_a_few_repeated_ratings_leave_the_scale_as_it_is():
    ratings = weights("ratings")
    ratings[np.random.default_rng(1).random(ratings.shape) < 0.03] *= 2
    model = clone(MODEL).fit(Graph.from_biadjacency(ratings))
    liked = guest_scores(model, {0: 5})
    assert_allclose(guest_scores(model, {0: 5, 3: 1}), liked, atol=1e-4)


@pytest.mark.parametrize("min_nodes", [5000, 0], ids=["merged", "overlaid"])
@pytest.mark.parametrize("stored", ["no", "pickle", "file"])
def test_a_click_is_no_dislike(min_nodes, stored, monkeypatch, tmp_path):
    monkeypatch.setattr("sklearn_linked._graph.overlay.MIN_FITTED_NODES", min_nodes)
    ratings = weights("ratings")
    model = clone(MODEL).fit(Graph.from_biadjacency(ratings))
    like = np.median(ratings[ratings > 3])
    rated = Graph.from_edgelist([(-1, 3, like)], bipartite=True)
    clicks = Graph.from_edgelist([(-1, 3)], bipartite=True)
    if stored == "pickle":
        clicks = pickle.loads(pickle.dumps(clicks))
    elif stored == "file":
        write_graph(clicks, tmp_path / "clicks.graph")
        clicks = read_graph(tmp_path / "clicks.graph")
    scores = model.score_candidates([-1], graph=clicks)
    assert_allclose(scores, model.score_candidates([-1], graph=rated))
    assert_allclose(model.transform(clicks), model.transform(rated))
    listed = model.partial_fit(clicks).recommend([-1], 5)[0]
    assert (GENRES[listed] == 3).all()


def test_a_boolean_matrix_holds_clicks():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    clicks = Graph.from_biadjacency(np.arange(120)[None] == 3, row_names=[-1])
    assert (GENRES[model.recommend([-1], 5, graph=clicks)[0]] == 3).all()


def test_a_click_adds_one_to_counts():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("counts")))
    clicks = Graph.from_edgelist([(-1, 3)], bipartite=True)
    scores = model.score_candidates([-1], graph=clicks)[0]
    assert_allclose(scores, guest_scores(model, {3: 1}))


def purchases(is_timed):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(weights("ratings"))
    prices = rng.lognormal(2, 1, 120)
    table = pd.DataFrame({"user": users, "item": items, "amount": prices[items]})
    table["amount"] *= rng.geometric(0.7, len(table))
    if is_timed:
        table = table.sample(frac=1.5, replace=True, random_state=0)
        table["time"] = rng.random(len(table))
    return table


@pytest.mark.parametrize("min_nodes", [5000, 0], ids=["merged", "overlaid"])
@pytest.mark.parametrize("is_timed", [False, True])
def test_amounts_of_money_count_as_purchases(is_timed, min_nodes, monkeypatch):
    monkeypatch.setattr("sklearn_linked._graph.overlay.MIN_FITTED_NODES", min_nodes)
    table = purchases(is_timed)
    guest = table.query("user == 0").assign(user=-1)
    answers = []
    for weight in "amount", False:
        graph, later = (
            Graph.from_edgelist(rows, weight=weight, bipartite=True)
            for rows in (table, guest)
        )
        model = clone(MODEL).fit(graph)
        answers.append(
            [
                model.score_candidates([0, 1]),
                model.score_candidates([-1], graph=later),
                model.transform(later),
                model.partial_fit(later).score_candidates([-1]),
                forget(model, [5], side=0).score_candidates([0]),
            ]
        )
    for paid, counted in zip(*answers, strict=True):
        assert_allclose(paid, counted, atol=1e-5)


def test_a_row_of_amounts_counts_as_purchases():
    table = purchases(is_timed=False)
    paid = sp.csr_array((table["amount"], (table["user"], table["item"])))
    model = clone(MODEL).fit(paid)
    assert_allclose(model.transform(paid[:3]), model.transform(paid[:3].sign()))


@pytest.mark.parametrize("kind", ["hours", "counts of popular items"])
def test_weights_that_tell_a_taste_still_count(kind):
    counts = weights("counts")
    popular = np.where(np.arange(120) < 60, 30, 1)
    given = counts * (0.37 if kind == "hours" else popular)
    model = clone(MODEL).fit(Graph.from_biadjacency(given))
    much, little = given.max(), given[given > 0].min()
    gain = guest_scores(model, {0: little, 3: much})
    gain -= guest_scores(model, {0: much, 3: little})
    assert gain[GENRES == 3].mean() > gain[GENRES == 0].mean() + 0.5


@pytest.mark.parametrize("levels", [(1, 2, 3, 4), (4.99, 9.99, 14.99, 19.99)])
def test_a_small_households_quantities_are_no_dislikes(levels):
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.1, 0.6, (300, 1))
    bought = np.take(levels, rng.binomial(3, chances, (300, 120)))
    model = clone(MODEL).fit(Graph.from_biadjacency((weights("ratings") > 0) * bought))
    basket = {0: levels[0]}
    gain = guest_scores(model, basket | {3: levels[0]}) - guest_scores(model, basket)
    assert gain[GENRES == 3].mean() > 0.5


def test_a_click_leaves_a_rating_as_it_is():
    ratings = weights("ratings")
    model = clone(MODEL).fit(Graph.from_biadjacency(ratings))
    disliked = np.flatnonzero(ratings[0] == 2)
    clicks = Graph.from_edgelist([(0, item) for item in disliked], bipartite=True)
    scores = model.score_candidates([0], graph=clicks)
    assert_allclose(scores, model.score_candidates([0]))


def test_transform_reads_clicks_on_rated_items():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    liked = weights("ratings") > 3
    like = np.median(weights("ratings")[liked])
    clicks, rated = map(Graph.from_biadjacency, (liked, liked * like))
    assert_allclose(model.transform(clicks), model.transform(rated))


def test_a_click_among_seconds_counts_as_their_median():
    seconds = weights("counts") * np.random.default_rng(0).uniform(50, 150, (300, 120))
    model = clone(MODEL).fit(Graph.from_biadjacency(seconds))
    clicks = Graph.from_edgelist([(-1, 3)], bipartite=True)
    expected = guest_scores(model, {3: np.median(seconds[seconds > 0])})
    assert_allclose(model.score_candidates([-1], graph=clicks)[0], expected, atol=1e-4)


def test_one_price_of_one_does_not_make_counts():
    table = purchases(is_timed=False)
    table["amount"] = (100 * table["amount"]).round().mask(table.index == 0, 1)
    paid, counted = (
        clone(MODEL).fit(Graph.from_edgelist(table, weight=weight, bipartite=True))
        for weight in ("amount", False)
    )
    assert_allclose(paid.score_candidates([0]), counted.score_candidates([0]))


def test_a_full_refund_leaves_no_link():
    bought = [("ann", "tea", 4.99), ("ann", "tea", 9.98), ("bo", "tea", 4.99)]
    refund = [("ann", "tea", -14.97)]
    whole = Graph.from_edgelist(bought + refund, bipartite=True)
    assert whole.edges.pairs.tolist() == [["bo", "tea"]]
    model = clone(MODEL).fit(Graph.from_edgelist(bought, bipartite=True))
    model.partial_fit(Graph.from_edgelist(refund, bipartite=True))
    assert model.recommend(["ann"], 1)[0].tolist() == [["tea"]]

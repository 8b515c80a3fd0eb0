"""Low ratings are dislikes; low counts are not, and prices say nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from link_helpers import merged_and_overlaid, with_idle_users
from mfae.cases import GENRES, rated, rating_table, weights
from numpy.testing import assert_allclose
from real_data import arrays_of
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph, StackedLinkPredictor, forget, partial_fit
from sklearn_linked.io import read_graph, write_graph

MODEL = DropoutMFAE(8, max_iter=6, random_state=0)


def guest_scores(model, rated):
    rows = [(-1, item, weight) for item, weight in rated.items()]
    guest = Graph.from_edgelist(rows, bipartite=True)
    return model.score_candidates([-1], graph=guest)[0]


@merged_and_overlaid
def test_one_star_pulls_nothing_up(n_users):
    ratings = weights("ratings")
    model = clone(MODEL).fit(with_idle_users(ratings, n_users))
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


def surveyed(n_factors, top, n_each):
    """Return everyone's true stars, and a table of some that were drawn at random."""
    rng = np.random.default_rng(0)
    tastes = rng.normal(size=(600, n_factors)) @ rng.normal(size=(n_factors, 200))
    tastes *= (2 / n_factors) ** 0.5 * (top - 1) / 4
    stars = np.clip(np.round((1 + top) / 2 + tastes), 1, top)
    users, items = np.divmod(rng.choice(stars.size, 600 * n_each, replace=False), 200)
    table = pd.DataFrame({"user": users, "item": items, "stars": stars[users, items]})
    return stars, table


def stars_of_lists(stars, table):
    model = DropoutMFAE(random_state=0).fit(rated(table))
    users = np.unique(table["user"])
    return stars[users[:, None], model.recommend(users)[0]].mean()


@pytest.mark.parametrize(
    "n_factors, top, n_each, least", [(2, 5, 15, 4), (5, 5, 20, 3.9), (10, 10, 30, 7)]
)
def test_sparse_stars_alone_show_a_taste(n_factors, top, n_each, least):
    assert stars_of_lists(*surveyed(n_factors, top, n_each)) > least


@pytest.mark.parametrize("unit, typo", [(1e-12, 5), (1e10, 5), (1, 1e12)])
def test_neither_the_unit_of_stars_nor_a_typo_spoils_the_lists(unit, typo):
    stars, table = surveyed(2, 5, 15)
    table.loc[0, "stars"] = typo
    assert stars_of_lists(stars, table.eval("stars = stars * @unit")) > 4


@pytest.mark.parametrize("time", ["time", False])
def test_five_stars_say_far_more_than_three(time):
    model = clone(MODEL).fit(rated(rating_table(), time=time))
    rows = pd.DataFrame({"user": -1, "item": [0, 6, 3], "stars": [3, 3, 5], "time": 1})
    listed = model.recommend([-1], 10, graph=rated(rows, time=time))[0]
    assert (GENRES[listed] == 3).sum() >= 9


def test_a_plain_row_of_ratings_reads_as_a_new_user():
    ratings = weights("ratings", n_users=301)
    model = clone(MODEL).fit(ratings[:300])
    guest = Graph.from_biadjacency(ratings[300:], row_names=[-1])
    assert_allclose(
        model.transform(ratings[300:]), model.transform(guest)[:1], atol=1e-6
    )


@pytest.mark.parametrize("discount", [0.8, 0.9])
def test_prices_with_a_discount_for_members_are_no_ratings(discount):
    rng = np.random.default_rng(0)
    prices = rng.permutation(np.repeat([5, 10, 16.5, 20], [10, 10, 50, 50]))
    paid = (weights("ratings") > 0) * prices
    paid[::3] *= discount
    paid = sp.csr_array(paid)
    # A dislike would get the lowest of all scores.
    listed = clone(MODEL).fit(paid).recommend([0, 1], 120, include_known=True)
    assert listed[1].min() > -1e3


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


@merged_and_overlaid
@pytest.mark.parametrize("stored", ["no", "pickle", "file"])
def test_a_click_is_no_dislike(n_users, stored, tmp_path):
    ratings = weights("ratings")
    model = clone(MODEL).fit(with_idle_users(ratings, n_users))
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


@merged_and_overlaid
@pytest.mark.parametrize("is_timed", [False, True])
def test_amounts_of_money_count_as_purchases(is_timed, n_users):
    table = purchases(is_timed)
    guest = table.query("user == 0").assign(user=-1)
    answers = []
    for weight in "amount", False:
        nodes = np.arange(n_users), None
        graph = Graph.from_edgelist(table, nodes, weight=weight, bipartite=True)
        later = Graph.from_edgelist(guest, weight=weight, bipartite=True)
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


@merged_and_overlaid
@pytest.mark.parametrize("share", [0.05, 0.5, 1.0])
def test_only_the_latest_rating_counts(share, n_users):
    latest = rating_table()
    earlier = latest.sample(frac=share, random_state=0)
    earlier["stars"] = np.random.default_rng(0).integers(1, 6, len(earlier))
    earlier["time"] -= 1
    answers = []
    for table in latest, pd.concat([latest, earlier]):
        model = clone(MODEL).fit(rated(table, nodes=(np.arange(n_users), None)))
        guest = rated(table.query("user == 0").assign(user=-1))
        of_guest = model.score_candidates([-1], graph=guest)
        answers.append(np.vstack([model.score_candidates([0, 1]), of_guest]))
    assert_allclose(*answers, atol=1e-4)


def test_quantities_with_packs_are_no_ratings():
    rng = np.random.default_rng(0)
    offsets = (GENRES - np.arange(3000)[:, None]) % 6
    is_met = rng.random(offsets.shape) < np.where(offsets < 2, 0.4, 0.01)
    is_pack = rng.random(offsets.shape) < np.where(offsets == 0, 0.5, 0.1)
    packs = rng.choice([6, 6, 6, 6, 12, 24], offsets.shape)
    bought = is_met * np.where(is_pack, packs, rng.geometric(0.7, offsets.shape))
    model = clone(MODEL).fit(Graph.from_biadjacency(bought))
    gain = guest_scores(model, {0: 1, 3: 1}) - guest_scores(model, {0: 1})
    assert gain[GENRES == 3].mean() > 0.5


@pytest.mark.parametrize("time", ["time", False])
@pytest.mark.parametrize("kind", ["plain", "stack"])
def test_updates_leave_the_ratings_of_one_fit(kind, time):
    table = rating_table()
    rows = table.query("user < 5").assign(stars=1, time=2.0)
    model = StackedLinkPredictor(MODEL, random_state=0) if kind == "stack" else MODEL
    model = clone(model).fit(rated(table, time=time))
    later = rated(rows, time=time)
    expected = rated(pd.concat([table, rows]), time=time).adjacency.toarray()
    assert_allclose(model._known_data(later).adjacency.toarray(), expected)
    model = partial_fit(model, later)
    assert_allclose(model._known_data().adjacency.toarray(), expected)


def test_repeated_purchases_of_a_few_units_are_no_ratings():
    table = rating_table()
    log = pd.concat([table.assign(time=table["time"] + week) for week in range(3)])
    model = clone(MODEL).fit(rated(log))
    gain = guest_scores(model, {0: 5, 3: 1}) - guest_scores(model, {0: 5})
    assert np.abs(gain).max() > 0.1


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_rows_of_zeros_and_ones_hold_clicks(dtype):
    ratings = weights("ratings", n_users=310)
    model = clone(MODEL).fit(ratings[:300])
    clicks = (ratings[300:] > 3).astype(dtype)
    likes = clicks * np.median(ratings[:300][ratings[:300] > 3])
    assert_allclose(model.transform(clicks), model.transform(likes))
    assert model.score(clicks) == model.score(likes)
    beside_ratings = model.transform(np.vstack([clicks, ratings[:2]]))
    apart = np.vstack([model.transform(likes), model.transform(ratings[:2])])
    assert_allclose(beside_ratings, apart, atol=1e-6)


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("replace, expected", [(True, 1), (False, 6)])
def test_an_update_stores_the_ones_of_a_matrix(dtype, replace, expected):
    ratings = weights("ratings")
    model = clone(MODEL).fit(ratings)
    user, item = np.argwhere(ratings == 5)[0]
    one_star = np.zeros(ratings.shape, dtype)
    one_star[user, item] = 1
    model.partial_fit(one_star, replace=replace)
    assert model._known_data().adjacency[user, 300 + item] == expected


@pytest.mark.parametrize("dtype", [int, float])
def test_a_guests_one_star_does_not_depend_on_other_guests(dtype):
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    rows = np.zeros((2, 120), dtype)
    rows[:, 3] = 1, 5
    alone = Graph.from_biadjacency(rows[:1], row_names=[-1])
    both = Graph.from_biadjacency(rows, row_names=[-1, -2])
    assert_allclose(model.transform(alone)[0], model.transform(both)[0], atol=1e-6)
    scores = model.score_candidates([-1], graph=alone)[0]
    assert_allclose(scores, guest_scores(model, {3: 1}), atol=1e-4)


def test_a_lone_rating_of_one_star_stays_a_dislike():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    assert_allclose(guest_scores(model, {3: 1}), guest_scores(model, {3: 2}))


def test_a_click_follows_the_fitted_scale_whatever_came_later():
    model = clone(MODEL).fit(Graph.from_biadjacency(weights("ratings")))
    names = np.arange(300, 600)
    model.partial_fit(Graph.from_biadjacency(5 * weights("counts"), row_names=names))
    clicks = Graph.from_edgelist([(-1, 3)], bipartite=True)
    scores = model.score_candidates([-1], graph=clicks)[0]
    assert_allclose(scores, guest_scores(model, {3: 5}))


def test_prices_within_one_directed_node_set():
    table = purchases(is_timed=False).eval("item = item + 300")
    paid, counted = (
        clone(MODEL).fit(
            Graph.from_edgelist(table, weight=weight, bipartite=False, directed=True)
        )
        for weight in ("amount", False)
    )
    assert_allclose(paid.score_candidates([0]), counted.score_candidates([0]))


def test_ratings_within_one_directed_node_set():
    table = rating_table().eval("item = item + 300")
    options = {"time": False, "bipartite": False, "directed": True}
    model = clone(MODEL).fit(rated(table, **options))
    guest = pd.DataFrame({"user": -1, "item": [300, 303], "stars": [5, 1]})
    with_dislike, without = (
        model.score_candidates([-1], graph=rated(rows, **options))
        for rows in (guest, guest[:1])
    )
    assert_allclose(with_dislike, without, atol=1e-4)


def test_transform_finds_the_rated_type_by_name():
    ratings = rating_table().assign(kind="rating")
    views = ratings.sample(frac=0.5, random_state=0).assign(kind="view", stars=1)
    options = {"time": False, "link_type": "kind"}
    model = clone(MODEL).fit(rated(pd.concat([ratings, views]), **options))
    viewed = views.query("user == 0").assign(user=-1)
    disliked = viewed[:1].assign(kind="rating")
    alone, beside_dislike = (
        model.transform(rated(rows, **options))[0]
        for rows in (viewed, pd.concat([disliked, viewed]))
    )
    assert_allclose(alone, beside_dislike, atol=1e-5)

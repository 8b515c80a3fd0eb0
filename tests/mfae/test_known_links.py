"""Where known links compete, repeats rank by their count and dislikes come last."""

import numpy as np
import pandas as pd
import pytest
from link_helpers import merged_and_overlaid, with_idle_users
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import ndcg_score

from sklearn_linked import DropoutMFAE, Graph, StackedLinkPredictor
from sklearn_linked.metrics import ndcg_at_k

MODEL = DropoutMFAE(8, max_iter=6, random_state=0)
OFFSETS = (np.arange(120) - np.arange(300)[:, None]) % 6


def baskets():
    """Return two periods' counts, drawn at each user's own rates."""
    rng = np.random.default_rng(0)
    rates = np.where(OFFSETS == 0, 12, 1) * rng.lognormal(0, 0.7, 120)
    rates *= rng.gamma(0.1, 1, OFFSETS.shape)
    return rng.poisson(rates), rng.poisson(rates / 4)


def ratings():
    """Users like a genre but for a few of its items, and dislike the next one."""
    rng = np.random.default_rng(0)
    is_liked = (OFFSETS == 0) & (rng.random(OFFSETS.shape) < 0.9)
    stars = np.where(is_liked, 4, 1) + rng.integers(2, size=OFFSETS.shape)
    return stars * (rng.random(OFFSETS.shape) < np.where(OFFSETS < 2, 0.4, 0.01))


def all_scores(model, nodes, k=120, **options):
    names, scores = model.recommend(nodes, k, include_known=True, **options)
    return np.take_along_axis(scores, names.argsort(axis=1), axis=1)


@pytest.mark.parametrize("kind", ["counts", "seconds", "amounts", "stack"])
def test_repeats_rank_as_well_as_by_a_users_own_counts(kind):
    past, future = baskets()
    prices = np.random.default_rng(0).lognormal(2, 1, 120)
    weights = past * {"seconds": 37.5, "amounts": prices}.get(kind, 1)
    model = StackedLinkPredictor(MODEL, random_state=0) if kind == "stack" else MODEL
    model = clone(model).fit(Graph.from_biadjacency(weights))
    asked = future.any(axis=1)
    own = ndcg_score(future[asked] > 0, past[asked], k=10)
    listed = ndcg_score(future[asked] > 0, all_scores(model, None)[asked], k=10)
    assert listed >= own
    held_out = Graph.from_biadjacency(future).edges
    measured = ndcg_at_k(model, held_out, k=10, include_known=True)
    assert measured == pytest.approx(listed, abs=1e-3)


@merged_and_overlaid
def test_a_guests_items_follow_their_counts(n_users):
    model = clone(MODEL).fit(with_idle_users(baskets()[0], n_users))
    bought = [(-1, 7, 5), (-1, 8, 9), (-1, 9, 3)]
    guest = Graph.from_edgelist(bought, bipartite=True)
    listed = model.recommend([-1], 3, graph=guest, include_known=True)[0]
    assert listed.tolist() == [[8, 7, 9]]


def test_a_pair_has_one_score_however_it_is_asked_for():
    past = baskets()[0]
    model = clone(MODEL).fit(Graph.from_biadjacency(past))
    scores = all_scores(model, None)
    assert_array_equal(scores[past == 0], model.score_candidates(None)[past == 0])
    few = np.arange(10)
    assert_allclose(
        all_scores(model, None, 10, candidates=few), scores[:, few], atol=1e-4
    )
    own = all_scores(model, [3], 10, candidates={3: few})
    assert_allclose(own, scores[[3], :10], atol=1e-4)
    assert_allclose(all_scores(model, few, 300, side=1), scores[:, few].T, atol=1e-4)


def test_rare_repeats_leave_room_for_new_items():
    rng = np.random.default_rng(1)
    counts = (ratings() > 3) * rng.geometric(0.99, OFFSETS.shape)
    model = clone(MODEL).fit(Graph.from_biadjacency(counts))
    listed = model.recommend(None, 3, include_known=True)[0]
    assert (np.take_along_axis(counts, listed, axis=1) == 0).mean() > 0.9


@merged_and_overlaid
@pytest.mark.parametrize("time", ["time", False])
def test_dislikes_come_last(time, n_users):
    stars = ratings()
    users, items = np.nonzero(stars)
    table = pd.DataFrame(
        {"source": users, "target": items, "weight": stars[users, items]}
    )
    table["time"] = np.random.default_rng(0).random(len(table))
    nodes = np.arange(n_users), None
    graph = Graph.from_edgelist(table, nodes, time=time, bipartite=True)
    rows = table.query("source == 0").assign(source=-1)
    guest = Graph.from_edgelist(rows, time=time, bipartite=True)
    model = clone(MODEL).fit(graph)
    is_disliked = np.zeros((n_users, 120), bool)
    is_disliked[users, items] = stars[users, items] < 3
    for scores, mask in [
        (all_scores(model, None), is_disliked),
        (all_scores(model, None, n_users, side=1), is_disliked.T),
        (all_scores(model, [-1], graph=guest), is_disliked[:1]),
    ]:
        assert np.isfinite(scores).all()
        assert scores[mask].max() < scores[~mask].min()


def test_a_user_who_has_every_item_gets_them_by_count():
    past = baskets()[0]
    past[0] = 1 + np.arange(120)
    model = clone(MODEL).fit(Graph.from_biadjacency(past))
    assert model.recommend([0], 3, include_known=True)[0].tolist() == [[119, 118, 117]]


@pytest.mark.parametrize("link_type", ["bought", None])
def test_counts_and_ratings_of_two_link_types(link_type):
    past, stars = baskets()[0], ratings()
    rows = [
        (user, item, matrix[user, item], name)
        for name, matrix in {"rated": stars, "bought": past}.items()
        for user, item in zip(*matrix.nonzero(), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "weight", "kind"])
    graph = Graph.from_edgelist(table, link_type="kind", bipartite=True)
    scores = all_scores(clone(MODEL).fit(graph), np.arange(300), link_type=link_type)
    if link_type is None:
        is_disliked = (stars > 0) & (stars < 3)
        assert scores[is_disliked].max() < scores[~is_disliked].min()
        past = past * ~is_disliked
    first = past[np.arange(300), scores.argmax(axis=1)]
    assert (first == past.max(axis=1)).mean() > 0.9


@pytest.mark.parametrize("n_users, n_strays", [(300, 1), (300, 4), (40, 2)])
def test_stray_duplicates_change_lists_little(n_users, n_strays):
    pairs = np.argwhere(ratings()[:n_users])
    n_known = []
    for rows in pairs, np.vstack([pairs, pairs[-n_strays:]]):
        model = clone(MODEL).fit(Graph.from_edgelist(rows, bipartite=True))
        listed = model.recommend(np.arange(n_users), 10, include_known=True)[0]
        n_known.append(np.take_along_axis(ratings()[:n_users] > 0, listed, 1).sum())
    assert n_known[0] > n_users
    assert n_known[1] == pytest.approx(n_known[0], rel=0.15)


def test_stray_duplicates_of_one_type_are_judged_apart_from_counts():
    past = baskets()[0]
    bought = [
        (*pair, "bought") for pair in np.argwhere(past) for _ in range(past[*pair])
    ]
    viewed = [(*pair, "viewed") for pair in np.argwhere(ratings())]
    is_only_viewed = (ratings() > 0) & (past == 0)
    means = []
    for rows in bought + viewed, bought + viewed + viewed[-1:]:
        table = pd.DataFrame(rows, columns=["source", "target", "kind"])
        graph = Graph.from_edgelist(table, link_type="kind", bipartite=True)
        scores = all_scores(clone(MODEL).fit(graph), np.arange(300))
        means.append(scores[is_only_viewed].mean())
    assert means[1] == pytest.approx(means[0], abs=0.2)

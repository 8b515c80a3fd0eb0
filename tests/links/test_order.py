"""The next item, the next basket and sessions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from link_helpers import merged_and_overlaid
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_linked import DropoutMFAE, Graph, StackedLinkPredictor, forget
from sklearn_linked.metrics import hit_rate_at_k

N_ITEMS = 60
MODEL = DropoutMFAE(8, max_iter=5, random_state=0)


def as_graph(rows, users=None):
    table = pd.DataFrame(rows, columns=["user", "item", "time"])
    return Graph.from_edgelist(
        table, (users, None), source="user", target="item", bipartite=True
    )


def walks_around_a_ring(n_users=300, basket_size=1):
    """Each user steps forward, and at times jumps, so the last event tells the next."""
    rng = np.random.default_rng(0)
    jumps = rng.integers(N_ITEMS, size=(n_users, 6))
    strides = np.where(rng.random((n_users, 6)) < [1, 0.2, 0.2, 0.2, 0.2, 0], jumps, 1)
    return [
        (f"u{user}", (place * basket_size + member) % N_ITEMS, step)
        for user, places in enumerate(strides.cumsum(axis=1))
        for step, place in enumerate(places)
        for member in range(basket_size)
    ]


@pytest.fixture(scope="module")
def model():
    return clone(MODEL).fit(as_graph(walks_around_a_ring()))


@pytest.mark.parametrize("basket_size", [1, 3])
def test_order_tells_what_comes_next(basket_size):
    events = as_graph(walks_around_a_ring(basket_size=basket_size)).events
    train, test = events[events.times < 5], events[events.times == 5]
    assert hit_rate_at_k(clone(MODEL).fit(train), test, k=1) > 0.95
    blind = clone(MODEL).set_params(half_life=None).fit(train)
    assert hit_rate_at_k(blind, test, k=1) < 0.7


@merged_and_overlaid
def test_a_session_is_read_in_order(n_users):
    users = [f"u{user}" for user in range(n_users)]
    model = clone(MODEL).fit(as_graph(walks_around_a_ring(), users))
    for items in (10, 40), (40, 10):
        session = as_graph([("guest", items[0], 7), ("guest", items[1], 8)])
        assert model.recommend(["guest"], 1, graph=session)[0][0, 0] == items[1] + 1


def test_a_basket_has_no_order(model):
    basket = [("guest", 10, 7), ("guest", 40, 7)]
    forward, backward = (
        model.score_candidates(["guest"], graph=as_graph(rows))
        for rows in (basket, basket[::-1])
    )
    assert_allclose(forward, backward, atol=1e-5)


def test_updates_move_a_user_on(model):
    model = pickle.loads(pickle.dumps(model))
    model.partial_fit(as_graph([("u0", 20, 6), ("u1", 45, 6)]))
    assert model.recommend(["u0", "u1"], 1)[0].ravel().tolist() == [21, 46]
    forget(model, nodes=["u0"])
    assert model.recommend(["u1"], 1)[0][0, 0] == 46


def test_short_visits_teach_the_model_too():
    """The latest events are whole visits, none of which has an earlier history."""
    rng = np.random.default_rng(0)
    rows = []
    for visit in range(500):
        first, second, third = rng.choice(10 * N_ITEMS, 3, replace=False)
        items = first, second, third, first
        rows += [(visit, item, 10 * visit + step) for step, item in enumerate(items)]
    model = clone(MODEL).fit(as_graph(rows))
    session = as_graph([("guest", rows[0][1], 9000), ("guest", rows[4][1], 9001)])
    listed = model.recommend(["guest"], 2, graph=session, include_known=True)[0]
    assert set(listed[0]) == {rows[0][1], rows[4][1]}


@merged_and_overlaid
def test_the_item_just_viewed_is_bought_next(n_users):
    rng, rows = np.random.default_rng(0), []
    for visit in range(300):
        items = rng.choice(N_ITEMS, 5, replace=False)
        rows += [(visit, x, 10 * visit + step, "view") for step, x in enumerate(items)]
        rows.append((visit, items[-1], 10 * visit + 5, "buy"))
        rows.append((visit, rng.integers(N_ITEMS), 10 * visit + 6, "view"))

    def as_log(rows, users=None):
        table = pd.DataFrame(rows, columns=["source", "target", "time", "type"])
        return Graph.from_edgelist(
            table, (users, None), link_type="type", bipartite=True
        )

    model = clone(MODEL).fit(as_log(rows, np.arange(n_users)))
    for items in [3, 30, 50], [50, 3, 30], [30, 50, 3]:
        views = as_log([(-1, x, 9000 + step, "view") for step, x in enumerate(items)])
        listed = model.recommend([-1], 1, graph=views, link_type="buy")[0]
        assert listed[0, 0] == items[-1]


def markov_chains(n_users, length, n_items, gap=0):
    """Four steps in five go to one of an item's three successors."""
    rng = np.random.default_rng(0)
    successors, rows = rng.integers(n_items, size=(n_items, 3)), []
    for user in range(n_users):
        item = rng.integers(n_items)
        for step in range(length):
            rows.append((user, item, user * gap + step))
            item = successors[item, rng.integers(3)]
            if rng.random() > 0.8:
                item = rng.integers(n_items)
    return as_graph(rows).events


def test_long_histories_do_not_hide_what_follows_what():
    events = markov_chains(200, 300, 200)
    train, test = events[events.times < 299], events[events.times == 299]
    fitted = clone(MODEL).fit(train)
    assert hit_rate_at_k(fitted, test, k=3, include_known=True) > 0.7


def test_the_stack_ranks_and_calibrates_on_a_log_of_sessions():
    events = markov_chains(1500, 5, 200, gap=5)
    is_held = (events.times % 5 == 4) & (events.times > 5000)
    train, test = events[~is_held], events[is_held]
    stack = StackedLinkPredictor(MODEL, random_state=0).fit(train)
    assert hit_rate_at_k(stack, test, k=10) > 0.75
    promised = stack.recommend(test.pairs[:, 0], 1, side=0)[1].mean()
    assert promised == pytest.approx(hit_rate_at_k(stack, test, k=1), rel=0.4)


def test_the_stack_leaves_repeats_to_its_base():
    rng = np.random.default_rng(0)
    habits = rng.integers(N_ITEMS, size=(200, 3))
    rows = [(u, rng.choice(habits[u]), day) for u in range(200) for day in range(9)]
    events = as_graph(rows).events
    train, test = events[events.times < 8], events[events.times == 8]
    stack = StackedLinkPredictor(MODEL, random_state=0).fit(train)
    assert hit_rate_at_k(stack, test, k=3, include_known=True) > 0.9
    listed = stack.recommend([0], 3, side=0, include_known=True)[0]
    assert set(listed[0]) == set(habits[0])

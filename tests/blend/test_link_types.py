"""Link types that begin late, end early, are dropped, or have two roles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    StackedLinkPredictor,
    partial_fit,
)

N_USERS, N_ITEMS = 120, 80


def log(n_events=3000):
    """Return views and purchases, which follow four tastes and drift with time."""
    rng = np.random.default_rng(0)
    times = np.arange(n_events)
    users = rng.integers(N_USERS, size=n_events)
    places = (rng.geometric(0.25, n_events) + 16 * times // n_events) % (N_ITEMS // 4)
    columns = {
        "source": users,
        "target": N_USERS + 4 * places + users % 4,
        "time": times,
        "weight": rng.geometric(0.4, n_events).astype(float),
        "kind": np.append(["buy", "view"], rng.choice(["buy", "view"], n_events - 2)),
    }
    return pd.DataFrame(columns)


def graph_of(table):
    nodes = list(range(N_USERS)), list(range(N_USERS, N_USERS + N_ITEMS))
    return Graph.from_edgelist(table, nodes, bipartite=True, link_type="kind")


def small_model():
    return DropoutMFAE(8, max_iter=3, random_state=0)


def test_a_stack_ranks_a_type_without_recent_events():
    table = log().query("kind == 'view' or time < 1000")
    stack = StackedLinkPredictor(small_model(), random_state=0).fit(graph_of(table))
    items = stack.recommend(k=3, link_type="buy")[0]
    assert np.mean(items % 4 == np.arange(N_USERS)[:, None] % 4) > 0.9


def test_a_stack_fits_beside_a_type_of_two_links():
    table = log().drop(columns="time").assign(kind="view")
    table.loc[:1, "kind"] = "buy"
    graph = Graph.from_edgelist(table, link_type="kind")
    stack = StackedLinkPredictor(small_model(), random_state=0).fit(graph)
    users = np.arange(N_USERS)
    items = stack.recommend(users, k=1, link_type="view")[0]
    assert np.mean(items[:, 0] % 4 == users % 4) > 0.9


def paired_model(table, **rule):
    return make_pipeline(EdgePairer(**rule), small_model()).fit(graph_of(table))[-1]


def purchase_scores(table, **rule):
    return paired_model(table, **rule).score_candidates(None, link_type="buy")


def test_the_unit_of_a_late_type_does_not_matter():
    table = log().query("kind == 'view' or time > 2900")
    in_cents = table.assign(weight=table.weight * np.where(table.kind == "buy", 64, 1))
    assert_allclose(purchase_scores(in_cents), purchase_scores(table), atol=1e-4)


def test_the_given_weight_of_a_late_type_reaches_the_network():
    table = log().query("kind == 'view' or time > 2900")
    low, high = (paired_model(table, link_type_weights={"buy": w}) for w in (0.1, 10))
    assert np.abs(low.components_ - high.components_).max() > 0.01


@pytest.mark.parametrize("first_time", [2900, 2820], ids=["all held", "most held"])
def test_a_late_type_gets_its_given_share(first_time):
    table = log().query(f"kind == 'view' or time > {first_time}")
    model = paired_model(table, link_type_weights={"buy": 3})
    totals = table.groupby("kind").weight.sum()
    scales = model._model["type_scales"]
    ratio = scales["buy"] * totals["buy"] / (scales["view"] * totals["view"])
    assert ratio == pytest.approx(3, rel=0.1)


def test_a_dropped_type_reaches_neither_recency_nor_order():
    table = log()
    others = np.random.default_rng(0).permutation(table.target)
    changed = table.assign(target=np.where(table.kind == "view", others, table.target))
    rule = {"link_type_weights": {"view": 0}}
    assert_allclose(purchase_scores(changed, **rule), purchase_scores(table, **rule))


def test_binary_pairs_hide_the_weights_of_events():
    table, rule = log(), {"weighting": "binary"}
    expected = purchase_scores(table.assign(weight=1.0), **rule)
    assert_allclose(purchase_scores(table, **rule), expected, atol=1e-4)


def test_an_undirected_link_of_a_newcomer_may_stand_either_way():
    table = log().assign(target=lambda rows: rows.target - N_USERS)
    table = table.query("source != target")
    # So many nodes make the model lay the newcomer over its graph.
    graph = Graph.from_edgelist(
        table, list(range(5000)), link_type="kind", bipartite=False
    )
    model = small_model().fit(graph)
    scores = []
    for ends in ("source", "target"), ("target", "source"):
        new = dict(zip(ends, [9000, [3, 50, 77]], strict=True))
        new = pd.DataFrame(new | {"kind": "buy", "time": [3000, 3001, 3002]})
        new = Graph.from_edgelist(new, link_type="kind")
        scores.append(model.recommend([9000], k=5, link_type="buy", graph=new)[1])
    assert_allclose(*scores)


def test_an_unsold_item_is_scored_from_the_user_wherever_it_stands():
    # Two items without links differ only in their place among the nodes.
    nodes = [-1, *range(N_USERS + N_ITEMS), -2]
    graph = Graph.from_edgelist(log().drop(columns="time"), nodes, link_type="kind")
    base = HeuristicLinkPredictor("popularity")
    for model in base, StackedLinkPredictor(base, random_state=0):
        first, last = model.fit(graph).score_pairs([(7, -1), (7, -2)], link_type="buy")
        assert first == last


def test_given_type_weights_are_shown_as_shares():
    model = paired_model(log(), link_type_weights={"buy": 3})
    assert model.link_type_weights_ == {"buy": 0.75, "view": 0.25}


def test_a_stack_shows_the_half_life_of_its_refitted_base():
    events = graph_of(log()).events
    stack = StackedLinkPredictor(small_model(), random_state=0).fit(events[:150])
    stack = partial_fit(stack, events[150:])
    assert stack.half_life_ == stack.estimator_.half_life_ > 0

"""A model of one time answers at another, from what was known then."""

import pickle

import numpy as np
import pandas as pd
import pytest
from database_helpers import START, Spy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linked import (
    AttributeTransformer,
    Database,
    DropoutMFAE,
    Graph,
    LinkedClassifier,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
    PairedRBM,
    partial_fit,
    predict,
)

pytestmark = pytest.mark.filterwarnings("ignore:.* holds dates after the rows' times")

N = 240
RNG = np.random.default_rng(0)
IDS = np.arange(N)


def dates(days):
    return START + pd.to_timedelta(days, "D")


JANUARY, MARCH = dates(30), dates(90)
JOINED = IDS // 3
IS_NEW = JOINED >= 30
PLANS = np.where(IDS % 2, "basic", "gold")
BUYERS = RNG.integers(N, size=2000)
ORDERS = pd.DataFrame({"customer": BUYERS, "sku": RNG.integers(20, size=2000)})
ORDERS["placed"] = dates(JOINED[BUYERS] + RNG.integers(1, 60, 2000))


def shop(products=(), is_timed=True, **columns):
    customers = {"id": IDS, "age": IDS % 50, "plan": PLANS} | columns
    if is_timed:
        customers["joined"] = dates(JOINED)
    return Database(
        {
            "customers": pd.DataFrame(customers),
            "products": pd.DataFrame({"sku": range(20), **dict(products)}),
            "orders": ORDERS,
        },
        primary_keys={"customers": "id", "products": "sku"},
        foreign_keys={"orders.customer": "customers", "orders.sku": "products"},
        times={"orders": "placed"} | ({"customers": "joined"} if is_timed else {}),
    )


def as_read(db, later=None):
    """Return the customers' attributes in March, as a model of January reads them."""
    step = NeighborFeatures(1).set_output(transform="pandas")
    step.fit(db.graph("orders", at=JANUARY))
    found = step.transform((later or db).graph("orders", at=MARCH)[:N])
    return found[list(getattr(step, "feature_names_in_", []))]


@pytest.mark.parametrize("new", ["trial", (IDS // 2).astype(str)], ids=["one", "many"])
def test_a_new_category_counts_as_none_of_the_known_ones(new):
    plans = np.where(IS_NEW & (IDS > 100), new, PLANS)
    found = as_read(shop(plan=plans, score=np.where(IS_NEW, IDS, np.nan)))
    assert list(found) == ["age", "plan=basic", "plan=gold"]
    assert_array_equal(found, np.c_[IDS % 50, plans == "basic", plans == "gold"])


def test_a_category_may_vanish_and_two_tables_keep_theirs_apart():
    later = shop({"plan": ["gold"] * 20}, plan="bulk")
    found = as_read(shop({"plan": ["bulk"] * 20}), later)
    assert not found.filter(like="plan").any(axis=None)


@pytest.mark.parametrize("form", ["date", "number", "words"])
def test_the_first_later_dates_tell_a_model_of_a_graph_nothing(form):
    def read(days):
        left = pd.Series(dates(np.where(IDS < 3, 0, np.where(IS_NEW, days, np.nan))))
        if form == "number":
            left = left.dt.strftime("%Y%m%d").astype(float)
        elif form == "words":
            left = left.dt.strftime("%Y-%m-%d").fillna("active")
        return as_read(shop(left=left))

    found = read(np.where(IDS % 2, 100 + IDS, np.nan))
    assert found.filter(like="left").nunique().max() == 1
    pd.testing.assert_frame_equal(found, read(np.where(IDS % 2, np.nan, 200 + IDS)))


def test_every_kind_of_model_takes_the_later_graph():
    db = shop(plan=np.where(IS_NEW, "trial", PLANS))
    early, late = db.graph("orders", at=JANUARY), db.graph("orders", at=MARCH)
    same = shop(plan=np.where(IS_NEW, None, PLANS)).graph("orders", at=MARCH)
    y, links = IDS[~IS_NEW] % 2, early.events
    classifier = LinkedClassifier(random_state=0).fit(early[: len(y)], y)
    classifier = pickle.loads(pickle.dumps(classifier))
    rbm = PairedRBM(4, random_state=0).fit(early)
    mfae = DropoutMFAE(4, random_state=0).fit(early)
    scaled = make_pipeline(AttributeTransformer(StandardScaler()), NeighborFeatures())
    of_links = LinkedRegressor(Spy(), random_state=0).fit(links, np.arange(len(links)))
    questions = [
        classifier.predict_proba,
        lambda g: predict(classifier, [0, N - 1], g[N - 5 : N], method="predict_proba"),
        LinkedClustering(2, random_state=0).fit(early).predict,
        rbm.transform,
        mfae.transform,
        lambda g: mfae.recommend([N - 1], 3, graph=g)[1],
        scaled.fit(early).transform,
        lambda g: of_links.predict(g.events),
        lambda g: partial_fit(
            pickle.loads(pickle.dumps(classifier)), g, replace=True
        ).predict_proba(g),
    ]
    for ask in questions:
        assert_allclose(ask(late), ask(same), atol=1e-6)


def test_a_model_without_attributes_or_links_takes_the_later_graph():
    db = shop(age=None, plan=np.where(IS_NEW, "trial", None))
    assert as_read(db).shape == (N, 0)
    db = shop(plan=np.where(IS_NEW, "trial", PLANS))
    model = LinkedRegressor(Spy()).fit(db.graph("orders", at=dates(1)), np.arange(23))
    assert len(model.predict(db.graph("orders"))) == N + 20


def test_a_missing_column_and_a_graph_built_by_hand_are_still_refused():
    with pytest.raises(ValueError, match="features"):
        as_read(shop(height=IDS), shop())
    graph = shop().graph("orders")
    model = NeighborFeatures().fit(graph)
    with pytest.raises(ValueError, match="features"):
        model.transform(Graph(graph.adjacency, graph.attributes.assign(more=1.0)))


def test_a_date_before_each_rows_first_event_stays_in_a_graph_once_it_has_passed():
    db = shop(is_timed=False, born=dates(JOINED))
    assert "born" in db.graph("orders").attributes
    assert "born" in db.graph("orders", at=MARCH).attributes
    assert "born" not in db.graph("orders", at=JANUARY).attributes


def left_on(days, form):
    left = pd.Series(dates(days))
    if form == "number":
        return (left - pd.Timestamp(0)).dt.total_seconds().fillna(0)
    return left if form == "date" else left.dt.strftime("%Y-%m-%d").fillna("active")


@pytest.mark.parametrize("form", ["date", "number", "words"])
@pytest.mark.parametrize("table", ["customers", "orders"])
def test_a_model_of_rows_reads_no_date_that_was_unknown_at_an_earlier_time(table, form):
    days = np.where(IDS % 2, 40 + IDS % 40, np.nan)
    db, other = (
        shop(is_timed=False, left=left_on(d, form), born=dates(-99 * IDS - 1))
        for d in (days, days[::-1])
    )

    def rows(db, is_early):
        if table == "customers":
            return db.rows(table, at=JANUARY if is_early else MARCH)
        is_asked = ORDERS.placed < JANUARY if is_early else ORDERS.placed > MARCH
        return db.rows(table)[is_asked.to_numpy()]

    step = NeighborFeatures().set_output(transform="pandas")
    assert step.fit_transform(rows(db, False)).filter(like="left").nunique().max() > 1
    with pytest.warns(UserWarning, match="customers.left was not yet known"):
        found, expected = (step.transform(rows(d, True)) for d in (db, other))
    pd.testing.assert_frame_equal(found, expected)
    assert found.filter(like="born.age").nunique().item() > 1


def test_nor_does_it_train_on_one_at_an_earlier_cutoff():
    ids, at = np.tile(IDS, 2), np.repeat([JANUARY, MARCH], N)
    db = shop(is_timed=False, left=dates(np.where(IDS % 2, 40 + IDS % 40, np.nan)))
    step = NeighborFeatures().set_output(transform="pandas")
    with pytest.warns(UserWarning, match="customers.left was not yet known"):
        ages = step.fit_transform(db.rows("customers", ids, at=at))["left.age"]
    assert ages[:N].nunique() == 1
    assert ages[N:].nunique() > 1


def test_a_backtest_of_a_model_that_stood_after_everything_scores_no_future():
    has_left = IDS % 2 == 1
    db = shop(
        is_timed=False, age=None, plan=None, left=dates(np.where(has_left, 50, np.nan))
    )
    model = LinkedClassifier(random_state=0)
    model.fit(db.rows("customers"), has_left | (IDS % 7 == 0))
    with pytest.warns(UserWarning, match="customers.left was not yet known"):
        scores = model.predict_proba(db.rows("customers", at=JANUARY))[:, 1]
    assert roc_auc_score(has_left, scores) < 0.65


@pytest.mark.parametrize("form", ["date", "number", "words"])
@pytest.mark.parametrize("fitted_at", [MARCH, None])
def test_segments_read_no_date_that_was_unknown_at_an_earlier_time(form, fitted_at):
    days = np.where(IDS % 2, 40 + IDS % 5, np.where(IDS % 4, 80 + IDS % 5, np.nan))
    # The dates alone tell the customers apart.
    visits = pd.DataFrame({"customer": np.repeat(IDS, 2), "on": dates([-99, 89] * N)})
    db, other = (
        Database(
            {
                "customers": pd.DataFrame({"id": IDS, "left": left_on(d, form)}),
                "visits": visits,
            },
            primary_keys={"customers": "id"},
            foreign_keys={"visits.customer": "customers"},
            times={"visits": "on"},
        )
        for d in (days, days[::-1])
    )
    model = LinkedClustering(4, random_state=0).fit(db.rows("customers", at=fitted_at))
    assert_array_equal(model.predict(db.rows("customers", at=fitted_at)), model.labels_)
    with pytest.warns(UserWarning, match="customers.left was not yet known"):
        found = [model.predict(d.rows("customers", at=JANUARY)) for d in (db, other)]
    assert_array_equal(*found)


def test_a_column_that_another_table_gains_is_not_read_as_the_fitted_one():
    with pytest.raises(ValueError, match="features"):
        as_read(shop(), shop({"age": [777] * 20}))


def test_a_model_without_attributes_goes_on_training_on_the_later_graph():
    db = shop(age=None, plan=np.where(IS_NEW, "trial", None))
    model = DropoutMFAE(4, max_iter=2).fit(db.graph("orders", at=JANUARY))
    model.partial_fit(db.graph("orders", at=MARCH), replace=True)
    assert model.recommend([N - 1], 3)[0].shape == (1, 3)


def test_a_cancellation_leaves_a_graph_whose_events_are_two_keys_away():
    customers = {"id": IDS, "born": dates(-IDS), "left": dates(200 + IDS)}
    db = Database(
        {
            "customers": pd.DataFrame(customers),
            "cards": pd.DataFrame({"id": IDS, "owner": IDS}),
            "products": pd.DataFrame({"sku": range(20)}),
            "orders": ORDERS.rename(columns={"customer": "card"}),
        },
        primary_keys={"customers": "id", "cards": "id", "products": "sku"},
        foreign_keys={
            "cards.owner": "customers",
            "orders.card": "cards",
            "orders.sku": "products",
        },
        times={"orders": "placed"},
    )
    assert list(db.graph("orders.card.owner", "orders.sku").attributes) == ["born"]


def test_nodes_keep_their_names_when_later_ids_collide():
    db = Database(
        {
            "customers": pd.DataFrame({"id": IDS, "joined": dates(JOINED)}),
            "makers": pd.DataFrame({"id": [-1]}),
            "products": pd.DataFrame({"sku": range(N - 10, N + 10), "maker": -1}),
            "orders": ORDERS.assign(sku=ORDERS.sku + N - 10),
        },
        primary_keys={"customers": "id", "makers": "id", "products": "sku"},
        foreign_keys={
            "products.maker": "makers",
            "orders.customer": "customers",
            "orders.sku": "products",
        },
        times={"orders": "placed", "customers": "joined"},
    )
    assert set(db.graph(at=JANUARY).names) < set(db.graph(at=MARCH).names)

"""Columns of many categories or words, dates beside a row's time, and comparisons."""

import pickle

import numpy as np
import pandas as pd
import pytest
from database_helpers import START, Spy, shop, shop_tables
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from sklearn_linked import Database, Graph, LinkedRegressor, NeighborFeatures, forget
from sklearn_linked.inspection import feature_importances

DAY = pd.Timedelta("1D")


def features_of(X):
    return NeighborFeatures().set_output(transform="pandas").fit_transform(X)


def people(n=1500, **columns):
    table = pd.DataFrame({"id": range(n), "age": np.arange(n) % 7} | columns)
    return Database({"people": table}, primary_keys={"people": "id"})


def effect_column(model, table):
    return table[:, model._rows["names"].index("city.effect")]


@pytest.fixture
def cities():
    rng = np.random.default_rng(0)
    codes = rng.integers(120, size=1500)
    return codes, rng.normal(size=120)[codes] + rng.normal(0, 0.3, 1500)


@pytest.mark.parametrize(
    "column, spell",
    [
        ("city", "town{}".format),
        ("zip_code", int),
        ("note", "We met in town{}, last year".format),
    ],
)
def test_a_column_of_many_values_tells_the_target(cities, column, spell):
    codes, y = cities
    X = people(**{column: list(map(spell, codes))}).rows("people")
    model = LinkedRegressor(random_state=0).fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.8
    assert feature_importances(model, X, y).index[0] == f"people.{column}"


@pytest.mark.parametrize("place", ["orders", "products", "hour"])
def test_the_childrens_many_values_tell_the_target(place):
    rng, tables = np.random.default_rng(0), shop_tables(500)
    orders, favorites = tables["orders"], rng.integers(24, size=500)
    buyers = pd.Index(tables["customers"].id).get_indexer(orders.customer)
    codes = favorites[buyers]
    if place == "orders":
        orders["store"] = [f"store{code}" for code in codes]
    elif place == "hour":
        orders["placed"] = orders.placed.dt.floor("D") + pd.to_timedelta(codes, "h")
    else:
        # Each product is bought once, so its id tells nothing.
        orders["sku"] = orders.index
        shelves = [f"shelf{code}" for code in codes]
        tables["products"] = pd.DataFrame({"sku": orders.index, "shelf": shelves})
    X, y = shop(tables).rows("customers"), rng.normal(size=24)[favorites]
    model = LinkedRegressor(random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9


def test_effects_are_a_ridge_regressions_weights(cities):
    codes, y = cities
    X = people(city=[f"town{code}" for code in codes]).rows("people")
    model = LinkedRegressor(Spy(), random_state=0).fit(X, y)
    found, one_hot = effect_column(model, model.predict(X)), np.eye(120)[codes]
    # The best penalty is the variance of the noise over that of the effects.
    expected = Ridge(0.3**2).fit(one_hot, y).predict(one_hot)
    assert np.corrcoef(found, expected)[0, 1] > 0.995


def test_a_training_rows_effect_does_not_hold_its_own_target(cities):
    codes, y = cities
    X = people(city=[f"town{code}" for code in codes]).rows("people")
    noise = np.random.default_rng(1).normal(0, 2, len(y))
    model = LinkedRegressor(Spy(), random_state=0).fit(X, y + noise)
    assert np.corrcoef(effect_column(model, model.predict(X)), noise)[0, 1] > 0.15
    in_training = effect_column(model, model.estimator_.table_)
    assert abs(np.corrcoef(in_training, noise)[0, 1]) < 0.06


def test_a_timed_rows_effect_comes_from_earlier_rows_only():
    rng, days = np.random.default_rng(0), np.arange(1500) // 15
    joined = START + days * DAY
    table = pd.DataFrame({"joined": joined, "city": [f"fad{day}" for day in days]})
    db = Database({"people": table}, times={"people": "joined"})
    X, y = db.rows("people", at=joined + DAY), rng.normal(size=100)[days]
    y += rng.normal(0, 0.3, len(y))
    model = LinkedRegressor(Spy(), random_state=0).fit(X, y)
    assert r2_score(y, effect_column(model, model.predict(X))) > 0.5
    assert not effect_column(model, model.estimator_.table_).any()


def test_a_newer_database_may_have_gaps_and_new_codes(cities):
    codes, y = cities
    model = LinkedRegressor(random_state=0).fit(
        people(zip_code=codes).rows("people"), y
    )
    later = people(3, zip_code=[codes[0], np.nan, 999]).rows("people")
    found = model.predict(later)
    assert found[0] == pytest.approx(
        model.predict(people(zip_code=codes).rows("people"))[0]
    )
    assert_allclose(found[1:], y.mean(), atol=0.3)


def test_a_word_of_one_customer_is_not_stored():
    rng, tables = np.random.default_rng(0), shop_tables(300)
    orders, teams = tables["orders"], rng.integers(20, size=300)
    buyers = pd.Index(tables["customers"].id).get_indexer(orders.customer)
    orders["note"] = [f"team{teams[buyer]} secret{buyer}" for buyer in buyers]
    y = rng.normal(size=20)[teams]
    model = LinkedRegressor(random_state=0).fit(shop(tables).rows("customers"), y)
    stored = pickle.dumps(model._rows["embeddings"])
    assert b"team19" in stored
    assert b"secret" not in stored


@pytest.fixture
def returns():
    """Return orders, and a target that follows their products and stores."""
    rng, tables = np.random.default_rng(0), shop_tables()
    orders = tables["orders"] = tables["orders"].sort_values("placed")
    stores = rng.integers(50, size=len(orders))
    orders["store"] = [f"store{code}" for code in stores]
    return tables, rng.normal(size=30)[orders.sku] + rng.normal(size=50)[stores]


def test_a_parents_effect_is_learned_without_a_horizon_and_forgotten(returns):
    tables, y = returns
    tables["products"]["price"] = 1.0
    X = shop(tables).rows("orders")
    model = LinkedRegressor(random_state=0).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.95
    skus = tables["orders"].sku.to_numpy()
    means = pd.Series(y).groupby(skus).mean()
    is_gone = skus == means.idxmax()
    before = model.predict(X)
    after = forget(model, [("products", int(means.idxmax()))]).predict(X)
    assert_allclose(after[~is_gone], before[~is_gone], atol=0.2)
    assert np.mean(before[is_gone] - after[is_gone]) > 0.5


def test_later_rows_change_no_effect(returns):
    tables, y = returns
    orders = tables["orders"]
    X = shop(tables).rows("orders")[:3000]
    is_kept = orders.placed <= X.times[-1]
    early = shop(tables | {"orders": orders[is_kept]}).rows("orders")[:3000]
    first, second = (
        LinkedRegressor(Spy(), random_state=0).fit(rows, y[:3000])
        for rows in (X, early)
    )
    assert {"sku.effect", "store.effect"} <= set(first._rows["names"])
    assert_array_equal(first.estimator_.table_, second.estimator_.table_)
    assert_array_equal(first.predict(X), second.predict(early))


@pytest.mark.parametrize("dtype", ["M8[us]", "category"])
def test_a_childs_date_counts_only_once_it_has_passed(dtype):
    tables = shop_tables()
    orders = tables["orders"]
    waits = np.random.default_rng(0).integers(1, 40, len(orders))
    orders["returned"] = orders.placed + waits * DAY
    cutoff, name = START + 100 * DAY, "orders.mean_of_last(32).returned.since(placed)"
    tables["orders"] = orders.astype({"returned": str}).astype({"returned": dtype})
    found = features_of(shop(tables).rows("customers", at=cutoff))[name]
    past = orders.assign(wait=waits)[orders.placed < cutoff]
    latest = past.sort_values("placed", kind="stable").groupby("customer").tail(32)
    expected = latest[latest.returned < cutoff].groupby("customer").wait.mean()
    assert_allclose(found, expected[tables["customers"].id], rtol=1e-5)


def test_a_rows_two_dates_give_their_difference():
    starts, nights = START + np.arange(50) * DAY, np.arange(50) % 9
    X = people(50, arrives=starts, leaves=starts + nights * DAY).rows("people")
    assert_array_equal(features_of(X)["leaves.since(arrives)"], nights)


def test_a_model_names_the_missing_one_of_two_dates():
    rng = np.random.default_rng(0)
    starts, nights = (
        START + rng.integers(999, size=200) * DAY,
        rng.integers(9, size=200),
    )
    noise = {f"x{index}": rng.random(200) for index in range(200)}
    db = people(200, arrives=starts, leaves=starts + nights * DAY, **noise)
    model = LinkedRegressor(random_state=0).fit(db.rows("people"), nights)
    with pytest.raises(ValueError, match=r"reads people\.arrives, which is missing"):
        model.predict(db.rows("people", drop="arrives"))


def test_distinct_values_and_comparisons_equal_pandas():
    tables = shop_tables(30)
    orders = tables["orders"].sort_values("placed").drop_duplicates("placed")
    orders["store"] = np.random.default_rng(0).choice([*"abcdefgh", None], len(orders))
    db, by_customer = shop(tables | {"orders": orders}), orders.groupby("customer")

    found = features_of(db.rows("customers"))
    latest = by_customer.tail(32).groupby("customer")
    for column in "sku", "store":
        expected = latest[column].nunique()[tables["customers"].id]
        assert_array_equal(found[f"orders.{column}.distinct_in_last(32)"], expected)

    found = features_of(db.rows("orders"))
    expected = orders.groupby(["customer", "store"]).cumcount()
    is_given = expected.notna().to_numpy()
    repeats = found["same(customer, store).count(all)"]
    assert_array_equal(repeats[is_given], expected[is_given])
    usual = (by_customer.amount.cumsum() - orders.amount) / by_customer.cumcount()
    is_given = (by_customer.cumcount() > 0).to_numpy()
    relative = found["amount.relative_to(customer.orders.amount.mean(all))"]
    expected = (orders.amount - usual) / (orders.amount + usual)
    assert_allclose(relative[is_given], expected[is_given], atol=1e-5)


def test_a_refund_that_cancels_the_payments_gives_no_huge_feature():
    tables = shop_tables()
    orders = tables["orders"] = tables["orders"].sort_values("placed")
    first = orders.index[orders.customer == "customer-0"][:3]
    orders.loc[first, "amount"] = 19.99, 5.10, -25.09
    found = features_of(shop(tables).rows("orders")).filter(like="relative_to")
    assert found.abs().max(axis=None) == 1


@pytest.mark.parametrize("model", [LinkedRegressor(Ridge()), NeighborFeatures()])
def test_an_address_that_one_customers_orders_repeat_is_not_stored(model):
    tables = shop_tables()
    orders = tables["orders"]
    buyers = orders.customer.factorize()[0]
    orders["ship_to"] = [f"person{buyer}@example.com" for buyer in buyers]
    rng = np.random.default_rng(0)
    y = rng.normal(size=120)[buyers] + rng.normal(size=len(buyers))
    assert b"person" not in pickle.dumps(model.fit(shop(tables).rows("orders"), y))


def test_a_link_type_may_be_named_like_a_code():
    rng = np.random.default_rng(0)
    links = pd.DataFrame(rng.integers(80, size=(300, 2)), columns=["source", "target"])
    links["kind"] = rng.choice(["friend", "same_zip"], 300)
    edges = Graph.from_edgelist(
        links[links.source != links.target], link_type="kind"
    ).edges
    assert features_of(edges).filter(like="same_zip").size


@pytest.mark.parametrize("table", ["customers", "orders"])
def test_one_row_is_too_few(table):
    with pytest.raises(ValueError, match="too few"):
        LinkedRegressor().fit(shop().rows(table)[100:101], [1.0])


def test_a_column_that_now_holds_lists_is_named(cities):
    codes, y = cities
    X = people(city=[f"town{code}" for code in codes]).rows("people")
    model = LinkedRegressor(Ridge()).fit(X, y)
    with pytest.raises(ValueError, match=r"people\.city must hold"):
        model.predict(people(2, city=[["a"], ["b"]]).rows("people"))
    assert np.isfinite(model.predict(people(2, city=[None] * 2).rows("people"))).all()


def test_whether_a_text_is_given_is_a_feature():
    phones = [None if i % 3 else f"+47 {i:08}" for i in range(90)]
    people = pd.DataFrame({"id": range(90), "phone": phones})
    db = Database({"people": people}, primary_keys={"people": "id"})
    features = NeighborFeatures().set_output(transform="pandas").fit(db.rows("people"))
    for table in people, people.assign(phone=None), people.assign(phone=""):
        rows = Database({"people": table}, primary_keys={"people": "id"}).rows("people")
        assert_array_equal(
            features.transform(rows)["phone.missing"], table.phone.fillna("") == ""
        )


def history_of_machines(**columns):
    """Return the features of 20 machines at day 50, and their log until then."""
    rng = np.random.default_rng(1)
    log = pd.DataFrame({"machine": rng.integers(20, size=600)})
    log["at"] = START + pd.to_timedelta(rng.uniform(0, 100, 600), "D")
    log, at = log.assign(**columns), START + pd.Timedelta("50D")
    db = Database(
        {"machines": pd.DataFrame({"id": range(20)}), "log": log},
        primary_keys={"machines": "id"},
        foreign_keys={"log.machine": "machines"},
        times={"log": "at"},
    )
    features = NeighborFeatures().set_output(transform="pandas")
    return features.fit_transform(db.rows("machines", at=at)), log[log["at"] < at]


def test_the_children_that_are_still_open_are_counted():
    delays = pd.to_timedelta(
        np.where(np.arange(600) % 7, np.arange(600) % 40, np.nan), "D"
    )
    found, log = history_of_machines(closed=lambda log: log["at"] + delays)
    is_open = ~(log.closed < START + pd.Timedelta("50D"))
    assert_array_equal(
        found["log.closed.count_pending"], is_open.groupby(log.machine).sum()
    )


def test_measurements_in_long_format_are_averaged_by_kind():
    values = np.tile([2, 70], 300) + np.random.default_rng(0).normal(size=600)
    shifts = np.repeat(["day", "night"], 300)
    found, log = history_of_machines(
        kind=["shake", "heat"] * 300, shift=shifts, value=values
    )
    expected = log[log.kind == "shake"].groupby("machine").value.mean()
    assert_allclose(found["log.value[kind=shake].mean(all)"], expected, rtol=1e-5)
    assert not found.columns.str.contains("[shift=", regex=False).any()

"""What is filled in with a later date, or stamped coarsely, gives nothing away."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import Database, NeighborFeatures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N, START, RNG = 300, pd.Timestamp("2024-01-01"), np.random.default_rng(0)


def dates(days):
    return pd.Series(START + pd.to_timedelta(days, "D").round("s"))


CUSTOMERS = pd.DataFrame({"id": range(N), "age": RNG.integers(18, 80, N)})
ORDERS = pd.DataFrame({"id": range(2000), "customer": RNG.integers(N, size=2000)})
ORDERS["placed"] = dates(np.sort(RNG.uniform(0, 300, 2000)))
IS_HIT = RNG.random(2000) < 0.3
RETURNED = (ORDERS.placed + pd.Timedelta("9D")).where(IS_HIT)
CUTOFF = START + pd.Timedelta("150D")


def shop(keys=(), times=(), **tables):
    tables = {"customers": CUSTOMERS, "orders": ORDERS} | tables
    return Database(
        tables,
        primary_keys={name: "id" for name in tables if "id" in tables[name]},
        foreign_keys={"orders.customer": "customers", **dict(keys)},
        times={"orders": "placed", **dict(times)},
    )


def features(X):
    return NeighborFeatures().set_output(transform="pandas").fit_transform(X)


def assert_reveals_nothing(X, secret):
    table = features(X)
    correlations = table.loc[:, table.std() > 0].corrwith(
        pd.Series(secret, table.index)
    )
    assert correlations.abs().max() < 0.25


@pytest.mark.parametrize("share", [0.3, 0.7])
@pytest.mark.parametrize("form", ["reason", "fee", "status", "one stray", "key"])
@pytest.mark.parametrize("place", ["own", "child", "date dropped"])
def test_a_cancellation_still_to_come_is_not_shown(place, form, share):
    leaves = np.random.default_rng(1).random(N) < share
    default, value = {"fee": (0, 20), "status": ("active", "gone")}.get(
        form, (None, "x")
    )
    late = {
        "cancelled_at": dates(np.linspace(160, 290, N)).where(leaves),
        "why": np.where(leaves, value, default),
    }
    if form == "one stray":
        late["why"][leaves.argmin()] = value
    table = "plans" if place == "child" else "customers"
    tables, keys, times = {"customers": CUSTOMERS.assign(**late)}, {}, {}
    if place == "child":
        tables = {"plans": pd.DataFrame({"customer": range(N), "began": START, **late})}
        keys, times = {"plans.customer": "customers"}, {"plans": "began"}
    if form == "key":
        tables["reasons"] = pd.DataFrame({"id": ["x", "y"], "cost": [1, 2]})
        keys[f"{table}.why"] = "reasons"
    drop = ["cancelled_at"] if place == "date dropped" else ()
    X = shop(keys, times, **tables).rows("customers", at=CUTOFF, drop=drop)
    assert_reveals_nothing(X, leaves)


def test_an_order_sees_neither_its_own_refund_nor_that_of_its_lines():
    late = {"returned_at": RETURNED, "refund": np.where(IS_HIT, 5.0, np.nan)}
    assert_reveals_nothing(shop(orders=ORDERS.assign(**late)).rows("orders"), IS_HIT)
    lines = pd.DataFrame({"order": ORDERS.id, **late})
    assert_reveals_nothing(
        shop({"lines.order": "orders"}, lines=lines).rows("orders"), IS_HIT
    )


def test_a_refund_counts_once_its_date_has_passed():
    refunds = pd.Series(RNG.uniform(1, 9, 2000)).where(IS_HIT)
    db = shop(orders=ORDERS.assign(returned_at=RETURNED, refund=refunds))
    found = features(db.rows("customers", at=CUTOFF))["orders.mean_of_last(32).refund"]
    expected = refunds[RETURNED < CUTOFF].groupby(ORDERS.customer).mean()
    assert_allclose(found.iloc[expected.index], expected, rtol=1e-5)


def test_a_column_that_all_rows_have_is_no_companion():
    orders = ORDERS.assign(
        returned_at=RETURNED, amount=RNG.uniform(1, 9, 2000) + IS_HIT
    )
    assert "amount" in features(shop(orders=orders).rows("orders"))


def test_an_outcome_on_the_same_day_is_hidden():
    orders = ORDERS.assign(cancelled_on=ORDERS.placed.dt.normalize().where(IS_HIT))
    assert not features(shop(orders=orders).rows("orders")).filter(regex="^canc").size


@pytest.mark.parametrize("unit", ["min", "h"])
def test_an_alert_with_a_rounded_time_does_not_precede_its_order(unit):
    alerts = pd.DataFrame({"order": ORDERS.id, "at": ORDERS.placed.dt.floor(unit)})
    db = shop({"alerts.order": "orders"}, {"alerts": "at"}, alerts=alerts[IS_HIT])
    assert_reveals_nothing(db.rows("orders"), IS_HIT)


def test_customers_have_no_targets_before_their_signup():
    signups = dates(np.linspace(0, 280, N))
    orders = ORDERS[ORDERS.placed > signups[ORDERS.customer].to_numpy()]
    tables = {"customers": CUSTOMERS.assign(signup=signups), "orders": orders}
    with pytest.warns(UserWarning, match="No event comes before customers.signup"):
        X, y = shop(**tables).targets("customers", "orders", horizon="28D")
    declared = shop(times={"customers": "signup"}, **tables)
    expected_X, expected_y = declared.targets("customers", "orders", horizon="28D")
    assert_array_equal(X.ids, expected_X.ids)
    assert_array_equal(y, expected_y)


def test_lines_that_precede_their_product_are_pointed_out():
    products = pd.DataFrame({"id": [0], "created": CUTOFF})
    lines = pd.DataFrame({"order": ORDERS.id, "product": 0})
    keys = {"lines.order": "orders", "lines.product": "products"}
    db = shop(keys, {"products": "created"}, products=products, lines=lines)
    with pytest.warns(UserWarning, match="rows of 'lines' count later"):
        db.targets("customers", "lines", horizon="28D")


def test_a_window_keeps_its_days_across_a_clock_change():
    days = pd.date_range("2024-01-01", "2024-12-31", tz="Europe/Berlin")
    db = shop(orders=pd.DataFrame({"customer": 0, "placed": days}))
    X, y = db.targets(
        "customers", "orders", horizon="28D", at=["2024-03-20", "2024-10-20"]
    )
    assert y[X.ids == 0].tolist() == [28, 28]


def test_the_zero_date_of_mysql_is_a_gap():
    texts = RETURNED.astype(str).where(IS_HIT, "0000-00-00 00:00:00")
    found, expected = (
        features(shop(orders=ORDERS.assign(returned=x)).rows("customers", at=CUTOFF))
        for x in (texts, RETURNED)
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("never", [pd.NaT, pd.Timestamp("2200-01-01"), START])
def test_the_date_of_a_first_order_is_no_signup(never):
    first = ORDERS[ORDERS.customer < 150].groupby("customer").placed.min()
    dated = CUSTOMERS.assign(first_order=first.reindex(range(N)).fillna(never))
    orders = ORDERS[ORDERS.customer < 150]
    found, expected = (
        shop(customers=table, orders=orders).targets(
            "customers", "orders", horizon="9D"
        )
        for table in (dated, CUSTOMERS)
    )
    assert_array_equal(found[1], expected[1])


def test_the_channel_of_the_many_shipped_orders_is_known():
    shipped = (ORDERS.placed + pd.Timedelta("2D")).mask(IS_HIT)
    orders = ORDERS.assign(shipped_at=shipped, channel=np.where(IS_HIT, "store", "web"))
    assert features(shop(orders=orders).rows("orders")).filter(regex="^channel").size


@pytest.mark.parametrize("has_cutoffs", [False, True])
def test_a_date_that_passes_before_any_reading_hides_nothing(has_cutoffs):
    joined = dates(np.linspace(0, 280, N))
    verified = (joined + pd.Timedelta("5min")).where(IS_HIT[:N])
    late = {"verified_at": verified, "age": CUSTOMERS.age.where(IS_HIT[:N])}
    db = shop(
        (), {"customers": "joined"}, customers=CUSTOMERS.assign(joined=joined, **late)
    )
    at = joined + pd.Timedelta("7D")
    if has_cutoffs:
        at = dates(np.where(joined < CUTOFF, 150, 290))
    assert "age" in features(db.rows("customers", CUSTOMERS.id, at=at))


@pytest.mark.parametrize("name", ["unsubscribed_at", "converted_at", "end_date"])
def test_the_reason_for_an_outcome_that_most_rows_have_is_hidden(name):
    is_hit = np.arange(N) % 10 < 7
    late = {name: dates(np.linspace(160, 290, N)).where(is_hit)}
    late["reason"] = np.where(is_hit, "price", None)
    db = shop(customers=CUSTOMERS.assign(**late))
    table = features(db.rows("customers", at=CUTOFF))
    varying = table.loc[:, table.std() > 0]
    assert varying.corrwith(pd.Series(is_hit, table.index)).abs().max() < 0.3


def test_old_accounts_without_orders_leave_the_signup_in_force():
    first = ORDERS[ORDERS.placed > CUTOFF].groupby("customer").placed.min()
    orders = ORDERS[(ORDERS.placed > CUTOFF) | (ORDERS.customer < 50)]
    orders = orders[orders.customer < N - 30]
    signup = first.reindex(range(N)).where(CUSTOMERS.id.between(50, N - 31))
    customers = CUSTOMERS.assign(signup_date=signup.fillna(START - pd.Timedelta("9D")))
    with pytest.warns(UserWarning, match="No event comes before customers.signup_date"):
        shop(customers=customers, orders=orders).targets(
            "customers", "orders", horizon="30D"
        )

"""Targets of pure chance stay unpredictable, in whatever form the future is stored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from sklearn_linked import (
    Database,
    LinkedClassifier,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
)

N = 300
START = pd.Timestamp("2024-01-01")
RNG = np.random.default_rng(0)
LIVES = RNG.exponential(300, N).round() + 1


def dates(days):
    return pd.Series(START + pd.to_timedelta(days, "D").round("s"))


CUSTOMERS = pd.DataFrame({"id": range(N), "age": RNG.integers(18, 80, N)})
ORDERS = pd.DataFrame({"id": range(3000), "customer": RNG.integers(N, size=3000)})
ORDERS["placed"] = dates(np.sort(RNG.uniform(0, 300, 3000)))
ENDS = dates(LIVES).where(LIVES < 300)
COMPACT = ENDS.dt.strftime("%Y%m%d").astype(float)
UNIX = (ENDS - pd.Timestamp(0)).dt.total_seconds()
NUMBERS = [COMPACT, COMPACT.fillna(9999_12_31), UNIX, UNIX.fillna(2**31 - 1)]
NUMBERS += [COMPACT // 100, 1e9 * UNIX, ENDS.dt.strftime("%Y-%m-%d").fillna("active")]
PERIODS = [ENDS.dt.strftime("%Y-%m"), ENDS.dt.to_period("W")]
CUTOFFS = dates([120, 150, 180])


def shop(keys=(), times=(), **tables):
    return Database(
        {"customers": CUSTOMERS, "orders": ORDERS} | tables,
        primary_keys={"customers": "id", "orders": "id"},
        foreign_keys={"orders.customer": "customers", **dict(keys)},
        times={"orders": "placed", **dict(times)},
    )


def forecast(db):
    return db.targets("customers", "orders", horizon="30D", at=CUTOFFS)[0]


def features(rows):
    return NeighborFeatures().set_output(transform="pandas").fit_transform(rows)


def reads(rows, word):
    return features(rows).columns.str.contains(word).any()


def with_subscriptions(ends):
    table = pd.DataFrame({"customer": range(N), "start": START, "end": ends})
    return shop({"plans.customer": "customers"}, {"plans": "start"}, plans=table)


@pytest.mark.parametrize("ends", NUMBERS + PERIODS)
def test_a_rows_later_dates_are_not_read_in_any_form(ends):
    db = shop(customers=CUSTOMERS.assign(left=ends))
    with pytest.warns(UserWarning, match="customers.left holds dates after"):
        assert not reads(forecast(db), "left")


@pytest.mark.parametrize("horizon", [None, 0])
@pytest.mark.parametrize("at", [CUTOFFS[0], dates(np.linspace(50, 250, N))])
def test_nor_without_a_horizon(at, horizon):
    db = shop(customers=CUSTOMERS.assign(left=ENDS, born=dates(-40 * LIVES)))
    with pytest.warns(UserWarning, match="customers.left holds dates after"):
        names = features(db.rows("customers", at=at, horizon=horizon)).columns
    assert "born.age" in names
    assert not names.str.contains("left").any()


def test_an_event_reads_its_own_later_dates_but_not_its_parents():
    joined = ORDERS.groupby("customer").placed.min().reindex(range(N))
    db = shop(
        customers=CUSTOMERS.assign(banned=ENDS, joined=joined),
        orders=ORDERS.assign(due=ORDERS.placed + pd.to_timedelta(ORDERS.id % 9, "D")),
    )
    with pytest.warns(UserWarning, match="customers.banned holds dates after"):
        names = features(db.rows("orders")).columns
    assert {"due.age", "customer.joined.age"} <= set(names)
    assert not names.str.contains("banned").any()


CLOSED = (ORDERS.placed + pd.Timedelta("3D")).where(ORDERS.id % 3 == 0)
CLOSED_UNIX = (CLOSED - pd.Timestamp(0)).dt.total_seconds()


@pytest.mark.parametrize(
    "closed",
    [
        CLOSED_UNIX,
        CLOSED_UNIX.fillna(0),
        CLOSED.dt.strftime("%Y%m%d").astype(float),
        CLOSED.dt.strftime("%Y-%m-%d").fillna("open"),
    ],
)
def test_an_events_own_outcome_is_not_read_as_numbers_or_words(closed):
    db = shop(orders=ORDERS.assign(end=closed))
    with pytest.warns(UserWarning, match="orders.end seems to be filled in"):
        assert not reads(db.rows("orders"), "end")


def test_an_event_reads_its_own_planned_time_as_a_number():
    assert reads(shop(orders=ORDERS.assign(due=CLOSED_UNIX)).rows("orders"), "due")


@pytest.mark.parametrize("ends", NUMBERS)
def test_a_childs_times_are_not_read_as_numbers(ends):
    with pytest.warns(UserWarning, match="plans.end holds times as numbers"):
        assert not reads(forecast(with_subscriptions(ends)), "end")


@pytest.mark.parametrize("ends", PERIODS)
def test_a_childs_periods_count_once_they_are_over(ends):
    is_past = CUTOFFS[0] > ENDS
    rows = [
        with_subscriptions(shown).rows("customers", at=CUTOFFS[0])
        for shown in (ends, ends.where(is_past))
    ]
    assert reads(rows[0], "end")
    pd.testing.assert_frame_equal(*map(features, rows))


def test_an_undated_table_of_later_events_is_not_read():
    table = pd.DataFrame({"customer": range(N), "on": ENDS}).dropna()
    db = shop({"cancels.customer": "customers"}, cancels=table)
    with pytest.warns(UserWarning, match="'cancels' has no time, but cancels.on"):
        assert not reads(forecast(db), "cancels")
    assert reads(db.rows("customers", at=CUTOFFS[0], drop="cancels.on"), "cancels")


def test_lines_with_later_dates_are_read_but_not_returns():
    later = ORDERS.placed + pd.Timedelta("2D")
    lines = pd.DataFrame({"order": ORDERS.id, "on": later, "price": ORDERS.id % 7})
    keys = {"lines.order": "orders", "returns.order": "orders"}
    with pytest.warns(UserWarning, match="'returns' has no time"):
        names = features(forecast(shop(keys, lines=lines, returns=lines[::5]))).columns
    assert names.str.contains("lines.price").any()
    assert not names.str.contains("returns").any()


def test_a_plain_date_counts_from_the_end_of_its_day():
    calls = ORDERS[::3].assign(day=ORDERS.placed.dt.normalize())[["customer", "day"]]
    db = shop({"calls.customer": "customers"}, {"calls": "day"}, calls=calls)
    pairs = ORDERS.merge(calls, on="customer", how="left")
    is_earlier_day = pairs.day < pairs.placed.dt.normalize()
    found = features(db.rows("orders"))["customer.calls.count(all)"]
    assert_allclose(found, is_earlier_day.groupby(pairs.id).sum())


def test_a_duration_that_is_the_target_is_refused():
    hours = RNG.lognormal(2.5, 1, len(ORDERS))
    db = shop(orders=ORDERS.assign(sent=ORDERS.placed + pd.to_timedelta(hours, "h")))
    with pytest.raises(ValueError, match=r"orders\.sent reproduces y"):
        LinkedClassifier().fit(db.rows("orders"), hours > 24)


@pytest.mark.parametrize("has_own_targets", [False, True])
def test_scheduled_rows_do_not_move_the_present(has_own_targets):
    due = pd.DataFrame({"customer": range(N), "due": dates(np.linspace(0, 400, N))})
    db = shop({"renewals.customer": "customers"}, {"renewals": "due"}, renewals=due)
    X, y = db.targets("customers", "orders", horizon="30D")
    if has_own_targets:
        X = db.rows("customers", X.ids, at=X.times)
    model = LinkedRegressor(Ridge()).fit(X, y)
    with pytest.warns(UserWarning, match="go on after 'orders' has ended"):
        found = model.predict(db.rows("customers"))
    present = ORDERS.placed.max() + pd.Timedelta("1s")
    assert_allclose(found, model.predict(db.rows("customers", at=present)))


def test_a_window_that_misses_all_monthly_events_is_pointed_out():
    months = pd.date_range(START, periods=20, freq="MS")
    orders = pd.DataFrame({"id": range(20), "customer": 0, "placed": months})
    with pytest.warns(UserWarning, match="no event at all in the 28D after"):
        shop(orders=orders).targets("customers", "orders", horizon="28D")


def test_graphs_and_segments_at_a_time_read_no_later_dates():
    db, at = shop(customers=CUSTOMERS.assign(left=ENDS)), CUTOFFS[0]
    with pytest.warns(UserWarning, match="customers.left holds dates after"):
        attributes = db.graph("orders", at=at).attributes
    assert list(attributes) == ["age"]
    with pytest.warns(UserWarning, match="customers.left holds dates after"):
        model = LinkedClustering(2, random_state=0).fit(db.rows("customers", at=at))
    assert "left" not in model.column_weights_
    assert len(model.predict(db.rows("customers"))) == N


def test_a_graph_at_a_time_lacks_the_reason_for_a_later_cancellation():
    reasons = np.where(ENDS.isna(), None, "price")
    db = shop(customers=CUSTOMERS.assign(cancelled=ENDS, reason=reasons))
    with pytest.warns(UserWarning, match="holds dates after|has a value only where"):
        assert list(db.graph("orders", at=CUTOFFS[0]).attributes) == ["age"]
    with pytest.warns(UserWarning, match="holds dates after"):
        assert list(db.graph("orders").attributes) == ["age", "reason=price"]


def test_a_parents_schedule_is_read_but_not_its_latest_event():
    last = ORDERS.groupby("customer").placed.max().reindex(range(N))
    db = shop(customers=CUSTOMERS.assign(departs=dates(300 + LIVES), closed=last))
    with pytest.warns(UserWarning, match="customers.closed holds dates after"):
        names = features(db.rows("orders")).columns
    assert "customer.departs.age" in names
    assert not names.str.contains("closed").any()


def test_one_card_for_each_customer_is_read_despite_its_expiry():
    cards = pd.DataFrame({"customer": range(N), "expires": dates(400 + LIVES)})
    db = shop({"cards.customer": "customers"}, cards=cards.assign(limit=LIVES))
    assert reads(forecast(db), "cards.limit")


def test_times_from_two_parents_do_not_excuse_later_events():
    returns = ORDERS[::5].assign(order=ORDERS.id, on=ORDERS.placed + pd.Timedelta("9D"))
    keys = {"returns.order": "orders", "returns.customer": "customers"}
    db = shop(keys, returns=returns[["order", "customer", "on"]])
    with pytest.warns(UserWarning, match="'returns' has no time"):
        assert not reads(forecast(db), "returns")
    rows = db.targets("customers", "orders", horizon="30D", drop="returns.on")[0]
    assert reads(rows, "returns")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_plain_dates_stay_so_in_a_zone_and_before_timestamps_begin(zone):
    days = dates([0, 1, 2, 3.25, 3.5, 4.25, 4.5]).dt.tz_localize(zone)
    db = shop(orders=pd.DataFrame({"id": range(7), "customer": 0, "placed": days}))
    rows = db.rows("customers", [0] * 3, at=dates([1.5, 2.5, 3.3]))
    assert features(rows)["orders.count(all)"].tolist() == [1, 2, 4]


def test_a_weekend_without_orders_is_not_their_end():
    visits = pd.DataFrame({"customer": 0, "on": dates(np.arange(294))})  # to a Sunday
    is_kept = (ORDERS.placed.dt.day_of_week < 5) & (ORDERS.placed < visits.on.max())
    keys, times = {"visits.customer": "customers"}, {"visits": "on"}
    db = shop(keys, times, orders=ORDERS[is_kept], visits=visits)
    model = NeighborFeatures().set_output(transform="pandas").fit(forecast(db))
    assert model.transform(db.rows("customers", [0]))["visits.count(all)"].item() >= 293


@pytest.mark.parametrize("ends", [ENDS, *NUMBERS, *PERIODS])
@pytest.mark.parametrize("at", ["2023-01-01", "2024-01-03", "2024-05-01", "2025", None])
def test_a_graph_lacks_later_dates_at_any_time(ends, at):
    db = shop(customers=CUSTOMERS.assign(left=ends))
    at = at and pd.Timestamp(at)
    with pytest.warns(UserWarning, match="customers.left holds dates after"):
        assert list(db.graph("orders", at=at).attribute_names) == ["age"]


@pytest.mark.filterwarnings("ignore:customers.left holds dates after")
@pytest.mark.parametrize("fitted", range(3))
def test_a_model_of_a_graphs_attributes_answers_alike_at_any_time(fitted):
    db = shop(customers=CUSTOMERS.assign(left=dates(LIVES % 200)))
    graphs = [db.graph("orders", at=at) for at in (*dates([100, 250]), None)]
    tables = [graph.attributes.query("age > 0") for graph in graphs]
    model = Ridge().fit(tables[fitted], LIVES % 200)
    for table in tables:
        assert_allclose(model.predict(table), model.predict(tables[fitted]))


def test_later_rows_change_nothing_in_a_graph():
    days, at = np.arange(N), CUTOFFS[0]
    is_late = dates(days) >= at
    customers = CUSTOMERS.assign(
        joined=dates(days),
        trial=dates(np.where(is_late, days + 30, days)),
        plan=np.where(is_late | (days == 0), "new", "old"),
        city_id=np.where(is_late, days // 2, 0),
    )
    whole, earlier = (
        shop(times={"customers": "joined"}, customers=table).graph("orders", at=at)
        for table in (customers, customers[~is_late])
    )
    assert "trial" in whole.attributes
    pd.testing.assert_frame_equal(whole.attributes, earlier.attributes)


def test_later_events_do_not_turn_large_numbers_into_times():
    amounts = np.linspace(1.9e9, 2e9, N)  # as Unix times, from 2030 on
    customers, at = CUSTOMERS.assign(revenue=amounts), dates([100])[0]
    whole = ORDERS.assign(placed=dates(np.arange(len(ORDERS))))
    for orders in whole, whole[whole.placed < at]:
        graph = shop(customers=customers, orders=orders).graph("orders", at=at)
        assert "revenue" in graph.attributes


def test_an_unrelated_table_does_not_hide_dates_of_birth():
    holidays = pd.DataFrame({"day": dates([-30_000, 0])})
    customers = CUSTOMERS.assign(born=dates(-40 * LIVES))
    db = shop(times={"holidays": "day"}, customers=customers, holidays=holidays)
    assert "born" in db.graph("orders").attributes


def test_a_key_without_any_parent_is_harmless():
    db = Database(
        {
            "customers": CUSTOMERS.assign(after=np.nan),
            "orders": ORDERS.assign(due=START),
        },
        primary_keys={"customers": "id", "orders": "id"},
        foreign_keys={"customers.after": "orders"},
        times={"orders": "placed"},
    )
    assert reads(db.rows("customers", at=CUTOFFS[0]), "age")


@pytest.mark.parametrize(
    "expires",
    [dates(300 + LIVES).where(LIVES < 100, pd.Timestamp("2199-12-31")), dates(LIVES)],
    ids=["mostly never", "often passed"],
)
def test_a_name_alone_does_not_make_a_schedule(expires):
    db = shop(customers=CUSTOMERS.assign(expires=expires))
    with pytest.warns(UserWarning, match="customers.expires holds dates after"):
        assert not reads(db.rows("orders"), "expires")


def test_a_grandparents_later_dates_are_not_read():
    db = Database(
        {
            "firms": pd.DataFrame({"id": range(N), "size": LIVES, "closed": ENDS}),
            "customers": CUSTOMERS.assign(firm=range(N)),
            "orders": ORDERS,
        },
        primary_keys={"firms": "id", "customers": "id", "orders": "id"},
        foreign_keys={"orders.customer": "customers", "customers.firm": "firms"},
        times={"orders": "placed"},
    )
    with pytest.warns(UserWarning, match="firms.closed holds dates after"):
        names = features(db.rows("orders")).columns
    assert names.str.contains("firm.size").any()
    assert not names.str.contains("closed").any()


def test_a_table_that_others_point_to_is_read_despite_later_dates():
    accounts = pd.DataFrame({"id": range(N), "customer": np.arange(N) // 2})
    payments = pd.DataFrame({"account": ORDERS.customer, "paid": ORDERS.placed})
    db = Database(
        {
            "customers": CUSTOMERS,
            "orders": ORDERS,
            "accounts": accounts.assign(limit=LIVES, expires=dates(400 + LIVES)),
            "payments": payments,
        },
        primary_keys={"customers": "id", "orders": "id", "accounts": "id"},
        foreign_keys={
            "orders.customer": "customers",
            "accounts.customer": "customers",
            "payments.account": "accounts",
        },
        times={"orders": "placed", "payments": "paid"},
    )
    assert reads(forecast(db), "accounts.limit")


def test_later_events_are_told_by_their_own_parents_time():
    # All these returns come before the last cutoff, but each after its order.
    early = ORDERS[:1000:5]
    returns = pd.DataFrame({"order": early.id, "on": early.placed + pd.Timedelta("9D")})
    assert returns.on.max() < CUTOFFS.max()
    db = shop({"returns.order": "orders"}, returns=returns)
    with pytest.warns(UserWarning, match="'returns' has no time"):
        assert not reads(forecast(db), "returns")


@pytest.mark.parametrize(
    "codes",
    [
        ["1.2.10", "1.3.11", "2.0.1"],
        ["10-10-10", "20-20-20", "5-10-5", "12-12-17"],
        ["organic", "referral", "Mar 2023", "May 2023"],
        ["2009/10", "2010/11", "2011/12"],
        ["2001/01", "2002/05", "2050/03", "1999/12"],
    ],
)
def test_codes_that_look_like_dates_keep_their_flags(codes):
    db = shop(orders=ORDERS.assign(kind=np.resize(codes, len(ORDERS))))
    assert reads(forecast(db), f"kind={codes[0]}")


EXPIRIES = dates(400 + 40 * (ORDERS.id % 30))


@pytest.mark.parametrize("layout, dtype", [("%m/%Y", object), ("%Y%m", float)])
def test_months_far_beyond_the_last_event_hide_nothing(layout, dtype):
    months = EXPIRIES.dt.strftime(layout).astype(dtype)
    cards = pd.DataFrame({"customer": ORDERS.customer, "limit": ORDERS.id % 7})
    is_card = ORDERS.id % 3 == 0
    db = shop(
        {"cards.customer": "customers"},
        cards=cards.assign(expiry=months)[:200],
        orders=ORDERS.assign(exp=months.where(is_card), is_card=is_card),
    )
    assert reads(forecast(db), "cards.limit")
    assert {"is_card"} <= set(features(db.rows("orders")))


def test_an_outcome_stays_hidden_however_late_its_months_are():
    db = shop(customers=CUSTOMERS.assign(cancelled=EXPIRIES.dt.strftime("%Y-%m")))
    with pytest.warns(UserWarning, match="customers.cancelled holds dates after"):
        assert not reads(forecast(db), "cancelled")


def test_an_event_reads_a_parents_month_once_it_has_begun():
    times = ORDERS.groupby("customer").placed
    first, last = (t.dt.strftime("%m/%Y") for t in (times.min(), times.max()))
    db = shop(customers=CUSTOMERS.assign(cohort=first, latest=last))
    with pytest.warns(UserWarning, match="customers.latest holds dates after"):
        names = features(db.rows("orders")).columns
    assert "customer.cohort.age" in names
    assert not names.str.contains("latest").any()


def test_a_model_reads_months_as_it_did_in_fit_when_the_data_grows():
    customers = CUSTOMERS.assign(expiry=np.resize(["07/2026", "08/2026"], N))
    later = ORDERS.assign(placed=ORDERS.placed.mask(ORDERS.id == 0, dates([999])[0]))
    old, new = (shop(customers=customers, orders=t) for t in (ORDERS, later))
    step = NeighborFeatures().set_output(transform="pandas").fit(forecast(old))
    found = step.transform(new.rows("customers", at=CUTOFFS[2]))["expiry=07/2026"]
    assert found.tolist() == [1, 0] * (N // 2)


def test_a_duration_is_no_outcome_where_times_are_numbers():
    days, is_given = ORDERS.id // 10, ORDERS.id % 5 > 0
    orders = ORDERS.assign(
        placed=days,
        last_call_time=is_given * (ORDERS.id % 97),
        closed_at=is_given * (days + 3),
    )
    with pytest.warns(UserWarning, match="orders.closed_at seems to be filled in"):
        names = features(shop(orders=orders).rows("orders")).columns
    assert "last_call_time" in names
    assert "closed_at" not in names

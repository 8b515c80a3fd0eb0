"""Schemas in which "now", or a row's own cells, could mislead a forecast."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_linked import Database, NeighborFeatures

N = 60
START = pd.Timestamp("2024-01-01")
RNG = np.random.default_rng(0)
CUSTOMERS = pd.DataFrame({"id": range(N), "age": RNG.integers(18, 80, N)})
ORDERS = pd.DataFrame({"id": range(900), "customer": RNG.integers(N, size=900)})
ORDERS["placed"] = START + pd.to_timedelta(RNG.integers(200, size=900), "D")


def shop(tables, foreign_keys=(), times=()):
    tables = {"customers": CUSTOMERS, "orders": ORDERS} | tables
    return Database(
        tables,
        primary_keys={name: "id" for name in tables if "id" in tables[name]},
        foreign_keys={"orders.customer": "customers", **dict(foreign_keys)},
        times={"orders": "placed", **dict(times)},
    )


def present_features(db):
    X, _ = db.targets("customers", "orders", horizon="28D")
    features = NeighborFeatures().set_output(transform="pandas").fit(X)
    return features.transform(db.rows("customers"))


def days_since_last_order():
    last = ORDERS.groupby("customer").placed.max()
    return (last.max() - last).dt.days + 1


def test_a_model_of_cutoffs_answers_for_now_although_rows_look_like_events():
    joined = START - pd.to_timedelta(np.arange(N), "D")
    tables = {
        "customers": CUSTOMERS.assign(joined=joined, region=0),
        "regions": pd.DataFrame({"id": [0]}),
    }
    db = shop(tables, {"customers.region": "regions"}, {"customers": "joined"})
    assert_array_equal(present_features(db)["orders.recency"], days_since_last_order())


def test_a_model_of_events_answers_at_each_events_time():
    db = shop({})
    features = NeighborFeatures().set_output(transform="pandas")
    features.fit(db.rows("orders", at=ORDERS.placed, horizon="7D"))
    found = features.transform(db.rows("orders"))["customer.orders.count(all)"]
    n_earlier = ORDERS.groupby("customer").placed.rank(method="min") - 1
    assert_array_equal(found, n_earlier)


def test_an_unrelated_table_does_not_move_the_present():
    campaigns = pd.DataFrame({"starts": [START + pd.Timedelta("700D")]})
    db = shop({"campaigns": campaigns}, times={"campaigns": "starts"})
    assert_array_equal(present_features(db)["orders.recency"], days_since_last_order())


def test_a_date_that_was_filled_in_later_is_no_feature():
    last = ORDERS.groupby("customer").placed.max().to_numpy()
    born = START - pd.to_timedelta(365 * CUSTOMERS.age, "D")
    db = shop({"customers": CUSTOMERS.assign(last_order=last, born=born)})
    with pytest.warns(UserWarning, match="customers.last_order holds dates after"):
        names = present_features(db).columns
    assert "born.age" in names
    assert not names.str.contains("last_order").any()


def unix(dates):
    return (dates - pd.Timestamp(0)).dt.total_seconds()


@pytest.mark.parametrize("spelling", ["unix", "all unix", "compact", "never"])
def test_a_later_date_is_no_feature_however_it_is_stored(spelling):
    last = ORDERS.groupby("customer").placed.max()
    stored = {
        "compact": last.dt.strftime("%Y%m%d").astype(int),
        "never": last.dt.strftime("%Y-%m-%d").mask(last.index == 0, "never"),
    }.get(spelling, unix(last))
    tables, horizon = {"customers": CUSTOMERS.assign(last_order=stored)}, "28D"
    if spelling == "all unix":
        tables["orders"], horizon = (
            ORDERS.assign(placed=unix(ORDERS.placed)),
            28 * 86400,
        )
    X, _ = shop(tables).targets("customers", "orders", horizon=horizon)
    with pytest.warns(UserWarning, match="customers.last_order holds dates after"):
        names = NeighborFeatures().fit(X).get_feature_names_out()
    assert "age" in names
    assert not any("last_order" in name for name in names)


def test_one_stray_cell_leaves_a_column_of_numbers():
    incomes = pd.Series(np.arange(N) * 10, dtype=object).mask(CUSTOMERS.id == 5, "TBD")
    db = shop({"customers": CUSTOMERS.assign(income=incomes)})
    with pytest.warns(UserWarning, match="'TBD' count as missing"):
        found = present_features(db)["income"]
    assert_array_equal(found.drop(found.index[5]), np.delete(np.arange(N) * 10, 5))


@pytest.mark.parametrize(
    "name, step", [("spend_in_category", 7), ("mean_category", 0.7)]
)
def test_a_quantity_may_be_named_after_a_category(name, step):
    db = shop({"customers": CUSTOMERS.assign(**{name: np.arange(N) * step})})
    assert np.allclose(present_features(db)[name], np.arange(N) * step)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name, cells",
    [
        ("rooms", ["1", "2"] * 27 + ["4+"] * 6),
        ("zip_code", [str(10_000 + i) for i in range(54)] + ["SW1A"] * 6),
        ("salary", [f"{30 + i},000" for i in range(54)] + ["TBD"] * 6),
    ],
)
def test_categories_that_are_mostly_numbers_stay_categories(name, cells):
    db = shop({"customers": CUSTOMERS.assign(**{name: cells})})
    assert name not in present_features(db)


def test_a_pause_after_a_sale_is_no_mistyped_year():
    sale = ORDERS.assign(placed=ORDERS.placed.max() - pd.Timedelta("1D"))
    late = ORDERS[:1].assign(placed=ORDERS.placed.max() + pd.Timedelta("3D"))
    orders = pd.concat([ORDERS, sale, sale, late]).assign(id=range(2701))
    assert present_features(shop({"orders": orders}))["orders.recency"].min() == 1


@pytest.mark.parametrize("name", ["screen_time", "last_order_day"])
def test_only_its_name_tells_a_day_number_from_a_quantity(name):
    orders = ORDERS.assign(placed=(ORDERS.placed - START).dt.days)
    customers = CUSTOMERS.assign(**{name: 140 + np.arange(N)})
    db = shop({"orders": orders, "customers": customers})
    X, _ = db.targets("customers", "orders", horizon=28)
    names = NeighborFeatures().fit(X).get_feature_names_out()
    assert (name in names) == (name == "screen_time")


def test_a_key_to_the_predicted_events_is_refused():
    last = ORDERS.sort_values("placed").groupby("customer").id.last().to_numpy()
    tables = {"customers": CUSTOMERS.assign(last=last)}
    db = shop(tables, {"customers.last": "orders"})
    with pytest.raises(ValueError, match="customers.last points to the events"):
        db.targets("customers", "orders", horizon="28D")


def test_a_mistyped_year_does_not_set_the_cutoffs():
    orders = ORDERS.copy()
    orders.loc[5, "placed"] = pd.Timestamp("2034-01-05")
    db = shop({"orders": orders})
    with pytest.raises(ValueError, match="as late as 2034-01-05"):
        db.targets("customers", "orders", horizon="28D")
    assert db.targets("customers", "orders", horizon="28D", at="2024-05-01")[1].any()


@pytest.mark.parametrize("year", [2025, 2099])
def test_a_mistyped_year_in_another_table_does_not_set_the_present(year):
    written = pd.to_datetime(["2010-01-01", f"{year}-07-01"])
    reviews = pd.DataFrame({"customer": [0, 1], "written": written})
    keys, times = {"reviews.customer": "customers"}, {"reviews": "written"}
    db = shop({"reviews": reviews}, keys, times)
    with pytest.raises(ValueError, match=f"'reviews' are as late as {year}"):
        present_features(db)
    X, _ = db.targets("customers", "orders", horizon="28D")
    features = NeighborFeatures().set_output(transform="pandas").fit(X)
    present = db.rows("customers", at=ORDERS.placed.max() + pd.Timedelta("1D"))
    found = features.transform(present)["orders.recency"]
    assert_array_equal(found, days_since_last_order())


def with_later_orders(days):
    placed = ORDERS.placed.max() + pd.to_timedelta(days, "D")
    later = pd.DataFrame({"customer": 0, "placed": placed})
    return shop({"orders": pd.concat([*[ORDERS] * 3, later]).drop(columns="id")})


@pytest.mark.parametrize("days", [[13], [50], range(4, 124, 4)])
def test_a_few_orders_ahead_set_neither_the_cutoffs_nor_the_present(days):
    X, _ = with_later_orders([]).targets("customers", "orders", horizon="28D")
    features, db = NeighborFeatures().fit(X), with_later_orders(days)
    with pytest.raises(ValueError, match="Nearly all of 'orders' ends by 2024-07"):
        db.targets("customers", "orders", horizon="28D")
    with pytest.raises(ValueError, match="a few rows of 'orders' are as late as"):
        features.transform(db.rows("customers"))


@pytest.mark.parametrize("kind", ["slow decline", "monthly invoices"])
def test_a_quiet_end_may_be_real(kind):
    if kind == "slow decline":
        days = np.arange(300).repeat((50 * 0.975 ** np.arange(300)).round().astype(int))
        days = np.append(days, 200)
    else:
        days = np.append(np.arange(0, 300, 30).repeat(100), np.arange(0, 295, 49))
    placed = START + pd.to_timedelta(days, "D")
    orders = pd.DataFrame({"customer": np.arange(len(days)) % N, "placed": placed})
    X, _ = shop({"orders": orders}).targets("customers", "orders", horizon="31D")
    assert X.times.max() == placed.max() - pd.Timedelta("31D")


def test_meters_may_go_from_hourly_to_daily_readings():
    hours = np.append(np.arange(60 * 24), np.arange(60, 100) * 24)
    placed = START + pd.to_timedelta(hours.repeat(N), "h")
    readings = pd.DataFrame({"customer": np.arange(len(placed)) % N, "placed": placed})
    X, _ = shop({"orders": readings}).targets("customers", "orders", horizon="7D")
    assert X.times.max() >= placed.max() - pd.Timedelta("7D")


@pytest.mark.parametrize("zones", [("UTC", "UTC"), ("Asia/Tokyo", "Europe/Oslo")])
def test_a_daily_table_in_another_zone_counts_from_the_end_of_its_days(zones):
    days = pd.date_range("2024-03-10", periods=40, tz="Europe/Oslo")  # clocks change
    daily = pd.DataFrame({"customer": 0, "day": days.tz_convert(zones[1])})
    orders = ORDERS.assign(placed=ORDERS.placed.dt.tz_localize(zones[0]))
    keys, times = {"daily.customer": "customers"}, {"daily": "day"}
    db = shop({"orders": orders, "daily": daily}, keys, times)
    X = db.rows("customers", [0] * 38, at=days[2:] + pd.Timedelta("9h"))
    found = NeighborFeatures().set_output(transform="pandas").fit_transform(X)
    assert_array_equal(found["daily.count(all)"], np.arange(2, 40))


@pytest.mark.parametrize("zone", ["Europe/Oslo", "UTC"])
def test_the_present_sees_the_last_date_in_any_zone(zone):
    placed = ORDERS.placed.dt.tz_localize("Europe/Oslo").dt.tz_convert(zone)
    found = present_features(shop({"orders": ORDERS.assign(placed=placed)}))
    assert found["orders.count(all)"].sum() == len(ORDERS)


def test_several_hours_a_day_in_utc_are_no_dates():
    hours = pd.to_timedelta(np.append(9, RNG.integers(8, 12, size=899)), "h")
    placed = (START + pd.to_timedelta(np.arange(900) // 9, "D") + hours).tz_localize(
        "UTC"
    )
    db = shop({"orders": ORDERS.assign(placed=placed)})
    at = pd.Timestamp("2024-02-20 12:00Z")
    features = NeighborFeatures().set_output(transform="pandas")
    found = features.fit_transform(db.rows("customers", at=at))
    assert found["orders.count(all)"].sum() == (placed < at).sum()


@pytest.mark.parametrize("values", [np.arange(N), np.arange(N).astype(str) + "x"])
def test_a_column_that_is_filled_in_with_a_later_date_is_no_feature(values):
    left = pd.Series(START + pd.to_timedelta(140 + np.arange(N), "D"))
    has_left = np.arange(N) % 3 == 0
    customers = CUSTOMERS.assign(left=left.where(has_left))
    customers["fee"] = pd.Series(values).where(has_left)
    customers["height"] = pd.Series(np.arange(N)).where(np.arange(N) % 2 == 0)
    with pytest.warns(UserWarning, match="customers.fee has a value only where"):
        names = present_features(shop({"customers": customers})).columns
    assert "height.missing" in names
    assert not names.str.startswith("fee").any()


def test_a_few_blank_profiles_hide_no_column():
    seen = START + pd.to_timedelta(140 + np.arange(N), "D")
    customers = CUSTOMERS.assign(last_login=seen)
    customers.loc[:11, ["age", "last_login"]] = None
    with pytest.warns(UserWarning, match="last_login holds dates after"):
        assert "age" in present_features(shop({"customers": customers}))


def test_events_without_a_time_are_reported():
    orders = ORDERS.assign(placed=ORDERS.placed.mask(ORDERS.id < 7))
    with pytest.warns(UserWarning, match="orders.placed is missing in 7 row"):
        shop({"orders": orders})


def test_rows_that_a_dangling_key_hides_are_reported():
    lines = pd.DataFrame({"order": [0, 1, 5000]})
    with pytest.warns(UserWarning, match="no feature or target counts them"):
        shop({"lines": lines}, {"lines.order": "orders"})


@pytest.mark.parametrize(
    "name, has_gaps, is_seen",
    [
        ("closed_at", False, False),
        ("arrived", False, False),
        ("end", True, False),
        ("arrival", False, True),
        ("planned_end", True, True),
    ],
)
def test_an_event_does_not_see_its_own_date_that_is_filled_in_later(
    name, has_gaps, is_seen
):
    orders = ORDERS.assign(placed=ORDERS.placed + pd.to_timedelta(ORDERS.id, "s"))
    later = orders.placed + pd.to_timedelta(1 + orders.id % 9, "D")
    orders[name] = later.mask(has_gaps & (orders.id % 10 == 0))
    with nullcontext() if is_seen else pytest.warns(UserWarning, match="filled in"):
        features = NeighborFeatures().fit(shop({"orders": orders}).rows("orders"))
    names = features.get_feature_names_out()
    assert (f"{name}.age" in names) == is_seen
    assert f"customer.orders.{name}.count_pending" in names

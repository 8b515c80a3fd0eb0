"""Zones, clock changes, months and column types, however the tables spell them."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from database_helpers import Spy
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import (
    AttributeTransformer,
    Database,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
)
from sklearn_linked.io import read_database, write_graph
from sklearn_linked.model_selection import HorizonSplit

pa = pytest.importorskip("pyarrow")
ARROW_TEXT = pd.ArrowDtype(pa.string())
KEYS = {
    "primary_keys": {"users": "id"},
    "foreign_keys": {"orders.user": "users"},
    "times": {"orders": "placed"},
}
USERS = pd.DataFrame({"id": [0, 1]})
HOURS = pd.date_range("2024-01-01 00:30", periods=2400, freq="h", tz="America/New_York")


def shop(placed, users=USERS, **columns):
    orders = pd.DataFrame({"user": 0, "placed": placed, **columns})
    return Database({"users": users, "orders": orders}, **KEYS)


def fitted(X):
    return NeighborFeatures().set_output(transform="pandas").fit(X)


def feature(db, at, name="orders.count(all)"):
    return fitted(db.rows("users")).transform(db.rows("users", [0], at=at))[name].item()


@pytest.mark.parametrize("kind", ["polars", "array", "chunks"])
def test_times_from_polars_and_arrow_keep_their_zone(kind):
    at = pa.array(HOURS[[50]])
    if kind == "polars":
        at = pytest.importorskip("polars").from_arrow(at)
    assert (
        feature(shop(HOURS), pa.chunked_array([at]) if kind == "chunks" else at) == 50
    )


MONTHS = pd.period_range("2024-01", periods=12, freq="M")
LAYOUTS = ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B-%Y"]


@pytest.mark.parametrize("dtype", [object, ARROW_TEXT, "category"])
@pytest.mark.parametrize("gap", ["", "NA", "active"])
@pytest.mark.parametrize("layout", ["%Y-%m", "%b %Y"])
def test_a_later_month_is_no_feature(dtype, gap, layout):
    cells = [gap] * 300 + [*MONTHS[6:9].strftime(layout)] * 40
    users = pd.DataFrame({"id": range(420), "cancelled": pd.array(cells, dtype)})
    X = shop(MONTHS.start_time, users).rows("users", at="2024-07-15")
    with pytest.warns(UserWarning, match="users.cancelled holds dates after"):
        assert not any("cancelled" in n for n in fitted(X).get_feature_names_out())


@pytest.mark.parametrize("dtype", [object, ARROW_TEXT])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_month_counts_from_its_end(dtype, layout):
    with pytest.warns(UserWarning, match="is missing in 2 row"):
        db = shop(pd.array(["", "NA", *MONTHS.strftime(layout)], dtype))
    assert [feature(db, at) for at in ("2024-07-31 23:00", "2024-08-01")] == [8, 9]


@pytest.mark.parametrize("layout", [None, "%Y-%m", "%b %Y"])
@pytest.mark.parametrize("source", ["csv", "sqlite", "parquet", "saved"])
def test_a_month_in_a_file_counts_from_its_end(source, layout, tmp_path):
    months = MONTHS.strftime(layout) if layout else MONTHS
    db, path = shop(months, paid=months), tmp_path
    for name, table in db.tables.items():
        if source == "sqlite":
            pytest.importorskip("sqlalchemy")
            with closing(sqlite3.connect(path := tmp_path / "db")) as connection:
                table.astype(str).to_sql(name, connection, index=False)
        elif source != "saved":
            getattr(table, f"to_{source}")(path / f"{name}.{source}", index=False)
    if source == "saved":
        write_graph(db, path := tmp_path / "db")
    found = read_database(path, **KEYS)
    assert feature(found, "2024-07-15") == 6
    assert feature(found, "2024-07-15", "orders.paid.count_pending") == 0
    assert found.tables["orders"].paid.astype(str).tolist() == [*months.astype(str)]


def test_seasons_are_no_months():
    seasons = [f"{2000 + year}-{year + 1:02}" for year in range(13)] * 10
    users = pd.DataFrame({"id": range(130), "season": seasons})
    X = shop(MONTHS.start_time, users).rows("users", at="2005-01-01")
    assert "season=2010-11" in fitted(X).get_feature_names_out()


DAYS = pd.date_range("2024-03-01", "2024-11-30", tz="Europe/Oslo")


def test_clock_changes_move_no_date_into_another_window():
    at = ["2024-04-01", "2024-04-03", "2024-10-27 23:30", "2024-10-29", "2024-11-02"]
    db = shop(DAYS)
    assert [feature(db, t) for t in at] == [31, 33, 240, 242, 246]
    assert [feature(db, t, "orders.count(7D)") for t in at] == [7] * 5
    assert feature(shop(DAYS[DAYS <= "2024-10-27"]), None) == 241
    X, y = db.targets("users", "orders", horizon="14D")
    assert (X.times == X.times.normalize()).all()
    assert set(y[::2]) == {14}


def test_a_horizon_of_days_ends_at_the_same_time_of_day():
    def last_split(*at):
        X = shop(DAYS).rows("users", [0] * len(at), at=list(at), horizon="1D")
        return [rows.tolist() for rows in next(HorizonSplit(1).split(X))]

    assert last_split("2024-03-31", "2024-04-01") == [[0], [1]]
    at = "2024-10-26 00:00", "2024-10-27 00:00", "2024-10-27 23:00"
    assert last_split(*at) == [[0], [2]]


def test_a_target_is_not_known_an_hour_early_when_clocks_go_back():
    users = pd.DataFrame({"id": range(30), "age": np.arange(30) % 7})
    days = ["2024-10-25 00:00", "2024-10-26 00:00", "2024-10-27 00:00"]
    at = np.repeat([*days, "2024-10-27 23:00"], 30)
    X = shop(DAYS, users).rows("users", np.tile(users.id, 4), at=at, horizon="1D")
    y = np.random.default_rng(0).normal(size=120)
    first, second = (
        LinkedRegressor(Spy(), random_state=0).fit(X, targets).estimator_.table_[90:]
        for targets in (y, y + (at == days[2]))
    )
    assert_array_equal(first, second)


def test_a_graph_holds_a_plain_date_from_the_end_of_its_day():
    days, at = pd.date_range("2024-01-01", periods=10), "2024-01-05 09:00"
    assert len(shop(days).graph(at=at).events) == 4
    tables = shop(days, pd.DataFrame({"id": range(10), "joined": days})).tables
    db = Database(tables, **KEYS | {"times": {"users": "joined"}})
    assert len(db.graph(at=at)) == 4 + 10


def test_a_time_that_is_cut_to_the_hour_counts_as_its_orders_everywhere():
    placed = pd.to_datetime(["2024-01-01 09:10", "2024-01-02 09:40"])
    tables = shop(placed, id=[0, 1]).tables | {"items": USERS}
    lines = {"user": 0, "item": 0, "order": [0, 1], "added": placed.floor("h")}
    db = Database(
        tables | {"lines": pd.DataFrame(lines)},
        primary_keys=dict.fromkeys(tables, "id"),
        foreign_keys=KEYS["foreign_keys"]
        | {f"lines.{name}": f"{name}s" for name in ("user", "item", "order")},
        times={"orders": "placed", "lines": "added"},
    )
    at = "2024-01-02 09:30"
    assert len(db.graph("lines.user", "lines.item", at=at).events) == 1
    found = fitted(db.rows("lines")).transform(db.rows("lines", [1], at=at))
    assert found["same(user, item).count(all)"].item() == 1


@pytest.mark.filterwarnings("ignore:The links form no groups")
def test_segments_do_not_see_the_plain_dates_of_their_own_day():
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"id": range(60)})
    days = np.append(rng.integers(30, size=400), [30] * 400)
    placed = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    buyers = np.append(rng.integers(60, size=400), rng.integers(20, size=400))
    first, second = (
        LinkedClustering(2, random_state=0).fit_predict(
            shop(placed[:n], users, user=buyers[:n]).rows(
                "users", at="2024-01-31 09:00"
            )
        )
        for n in (400, 800)
    )
    assert_array_equal(first, second)


@pytest.mark.parametrize("n_calls", [0, 1])
def test_a_time_without_a_zone_is_refused_where_zones_differ(n_calls):
    calls = pd.DataFrame({"made": HOURS[:n_calls].tz_convert("Asia/Tokyo")})
    times = {"calls": "made", "orders": "placed"}
    db = Database(shop(HOURS).tables | {"calls": calls}, **KEYS | {"times": times})
    assert feature(db, HOURS[50]) == 50
    with pytest.raises(ValueError, match="several zones"):
        db.rows("users", at="2024-01-10")


@pytest.mark.parametrize("cells", [HOURS.to_pydatetime(), list(HOURS)])
def test_saved_objects_keep_their_zone(cells, tmp_path):
    write_graph(shop(pd.Series(cells, dtype=object)), tmp_path / "db")
    assert feature(read_database(tmp_path / "db"), "2024-01-10") == 216


@pytest.mark.parametrize("fitted_type, new_type", [(int, float), (float, int)])
def test_categories_match_as_integers_and_as_floats(fitted_type, new_type):
    def users(dtype):
        tiers = pd.Categorical(np.array([1, 2] * 20, dtype))
        return Database({"users": pd.DataFrame({"tier": tiers})}).rows("users")

    found = fitted(users(fitted_type)).transform(users(new_type))
    assert found["tier=1"].tolist() == [1, 0] * 20


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_model_reads_a_graph_whose_columns_are_all_gaps(gap):
    users = pd.DataFrame({"id": range(20), "age": range(20), "city": [*"ab"] * 10})
    step = NeighborFeatures(n_hops=0).fit(shop([1], users.assign(score=3.0)).graph())
    graph = shop([1], users.assign(city=gap, score=gap)).graph()
    with pytest.warns(UserWarning, match="users.score has no value"):
        found = step.transform(graph)
    assert_array_equal(found[1:, :4], np.outer(range(20), [1, 0, 0, 0]))


def test_a_model_reads_a_graph_from_before_a_columns_first_value():
    users = pd.DataFrame({"id": range(9), "joined": range(9), "age": range(9)})
    tables = shop([1], users.assign(score=users.age.where(users.age > 5))).tables
    db = Database(tables, **KEYS | {"times": {"users": "joined", "orders": "placed"}})
    step = NeighborFeatures(n_hops=0).fit(db.graph())
    with pytest.warns(UserWarning, match="users.score has no value"):
        found = step.transform(db.graph(at=3))
    assert_array_equal(found[1:, :2], [[0, 0], [1, 0], [2, 0]])


def test_later_words_among_numbers_are_gaps_to_a_fitted_model():
    sizes = [str(i % 40) for i in range(100)] + ["n/k"] * 200
    old, new = (shop(range(n), size=sizes[:n]) for n in (100, 300))
    step = fitted(old.rows("users", at=90))
    with pytest.warns(UserWarning, match="cells such as 'n/k' count as missing"):
        found = step.transform(new.rows("users", at=90))
    assert_array_equal(found, step.transform(old.rows("users", at=90)))
    with pytest.raises(ValueError, match="orders.size must hold a number"):
        step.transform(shop(range(3), size=["S", "M", "1"]).rows("users"))


def test_a_stray_word_among_numbers_in_arrow_text_is_a_gap():
    cells = pd.array([*map(str, range(99)), "TBD"], ARROW_TEXT)
    X = Database({"users": pd.DataFrame({"x": cells})}).rows("users")
    with pytest.warns(UserWarning, match="cells such as 'TBD' count as missing"):
        assert fitted(X).transform(X)["x"].tolist() == [*range(99), 49]


def test_a_horizon_without_a_unit_is_refused():
    with pytest.raises(ValueError, match='such as "28D"'):
        shop(HOURS).rows("users", horizon="28")


def test_targets_say_that_a_table_of_events_is_empty():
    with pytest.raises(ValueError, match="'orders' has no row with a time"):
        shop(HOURS[:0]).targets("users", "orders", horizon="1D")


@pytest.mark.parametrize("dtype", [object, "category"])
def test_durations_are_encoded_alike_in_any_type(dtype):
    table = pd.DataFrame({"wait": pd.to_timedelta([*range(0, 90, 3), None], "h")})
    step = AttributeTransformer().fit(table)
    expected = step.transform(table)
    assert_allclose(step.transform(table.astype(dtype)), expected)
    assert_allclose(
        AttributeTransformer().fit_transform(table.astype(object)), expected
    )


def test_a_text_that_only_later_rows_have_adds_no_feature():
    notes = [None] * 50 + ["late"] * 10
    first, second = (
        fitted(shop(range(n), note=notes[:n]).rows("users", at=50)) for n in (50, 60)
    )
    assert_array_equal(first.get_feature_names_out(), second.get_feature_names_out())


def test_the_last_day_of_9999_may_stand_for_never_in_a_zone():
    db = shop(HOURS[:40], ends=["9999-12-31", "2024-01-05"] * 20)
    assert feature(db, "2024-02-01", "orders.ends.count_pending") == 20


@pytest.mark.parametrize("zone", ["Etc/UTC", "GMT"])
def test_two_names_of_a_zone_are_one_zone(zone):
    calls = pd.DataFrame({"made": HOURS[:5].tz_convert(zone)})
    tables = shop(HOURS.tz_convert("UTC")).tables | {"calls": calls}
    db = Database(tables, **KEYS | {"times": {"calls": "made", "orders": "placed"}})
    assert feature(db, "2024-01-02") == 19


def test_an_empty_table_in_utc_may_stand_beside_times_without_a_zone():
    calls = pd.DataFrame({"made": HOURS[:0].tz_convert("UTC")})
    tables = shop(HOURS.tz_localize(None)).tables | {"calls": calls}
    db = Database(tables, **KEYS | {"times": {"calls": "made", "orders": "placed"}})
    assert feature(db, "2024-01-02") == 24


def test_a_stray_month_among_times_with_a_zone_is_a_gap():
    born = [f"2023-07-{day:02}T10:00:00+02:00" for day in range(1, 31)] + ["2023-07"]
    X = shop(HOURS, pd.DataFrame({"id": range(31), "born": born})).rows("users")
    with pytest.warns(UserWarning, match="cells such as '2023-07' count as missing"):
        assert "born.age" in fitted(X).get_feature_names_out()


def test_a_horizon_of_zero_needs_no_unit():
    assert len(shop(HOURS).rows("users", at="2024-02-01", horizon="0")) == 2

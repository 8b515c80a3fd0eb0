import pickle

import numpy as np
import pandas as pd
import pytest
from database_helpers import SHOP_KEYS, START, shop, shop_tables

from sklearn_linked import Database, DropoutMFAE, HeuristicLinkPredictor
from sklearn_linked.model_selection import HorizonSplit

WEEKS = pd.Timedelta("28D")


def changed(table, **columns):
    tables = shop_tables()
    return tables | {table: tables[table].assign(**columns)}


def counts(db, at="2024-06-01"):
    return db.targets("customers", "orders", horizon="28D", at=at)[1].tolist()


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"primary_keys": {"customers": "name"}}, "'name'.*'customers'"),
        ({"primary_keys": {"customers": "city"}}, "customers.city repeats"),
        ({"primary_keys": {"clients": "id"}}, "'clients'"),
        ({"foreign_keys": {"customer": "customers"}}, "table.column"),
        ({"foreign_keys": {"orders.sku": "customers"}}, "orders.sku.*'customers'"),
        ({"foreign_keys": {"orders.sku": "goods"}}, "orders.sku points to 'goods'"),
        ({"times": {"customers": "city"}}, "customers.city.*not a date"),
        ({"times": {"customers": "age", "orders": "placed"}}, "age.*orders.placed"),
    ],
)
def test_a_wrong_schema_is_refused_by_name(keys, message):
    with pytest.raises(ValueError, match=message):
        shop(**keys)


@pytest.mark.parametrize(
    "table, columns, message",
    [
        ("products", {"sku": lambda t: t.sku.where(t.sku > 0)}, "sku is missing"),
        ("orders", {"sku": lambda t: t.sku + 2.0**60}, "orders.sku holds floats"),
        (
            "orders",
            {"placed": lambda t: np.where(t.sku, "2024-01-01", "2024-01-01T00:00+02")},
            "orders.placed. mixes",
        ),
    ],
)
def test_a_wrong_column_is_refused_by_name(table, columns, message):
    with pytest.raises(ValueError, match=message):
        shop(changed(table, **columns))


def in_two_zones(orders):
    times = orders.placed.dt.tz_localize("UTC")
    zones = np.where(orders.sku % 2, "Asia/Tokyo", "UTC")
    zones[0] = "UTC"
    return [t.tz_convert(str(z)).isoformat() for t, z in zip(times, zones, strict=True)]


@pytest.mark.parametrize(
    "columns",
    [
        {"placed": lambda t: t.placed.astype(str)},
        {"placed": lambda t: t.placed.dt.strftime("%d.%m.%Y %H:%M")},
        {"placed": lambda t: t.placed.astype("M8[ns]")},
        {"placed": lambda t: t.placed.dt.date},
        {"placed": lambda t: t.placed.dt.tz_localize("Asia/Tokyo")},
        {"placed": in_two_zones},
        {"customer": lambda t: t.customer.astype("category")},
    ],
)
def test_other_spellings_give_the_same_targets(columns):
    assert counts(shop(changed("orders", **columns))) == counts(shop())


@pytest.mark.parametrize("dtype", [str, float, "Int32"])
def test_ids_of_two_types_match(dtype):
    db = shop(changed("orders", sku=lambda t: t.sku.astype(dtype)))
    found, wanted = (
        d.targets("products", "orders", horizon="7D") for d in (db, shop())
    )
    np.testing.assert_array_equal(found[1], wanted[1])


def test_polars_and_arrow_tables_and_a_named_index():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    tables = shop_tables()
    tables["orders"] = polars.from_pandas(tables["orders"])
    tables["products"] = arrow.table(tables["products"])
    tables["customers"] = tables["customers"].set_index("id")
    assert counts(shop(tables)) == counts(shop())


def test_dangling_keys_are_counted_and_nulls_are_not():
    tables = shop_tables()
    tables["orders"].loc[:2, "customer"] = "nobody"
    tables["orders"].loc[3:9, "customer"] = None
    with pytest.warns(UserWarning, match="3 dangling value.* orders.customer"):
        db = shop(tables)
    assert len(db.graph("orders").events) == len(tables["orders"]) - 10


def test_a_database_never_changes_and_survives_pickling():
    tables = shop_tables()
    db = shop(tables)
    tables["customers"].loc[0, "age"] = -1
    shown = db.tables["customers"]
    shown.loc[0, "age"] = -2
    X = db.rows("orders", drop="amount")[5:9]
    stored = pickle.dumps((db, X))
    loaded, loaded_rows = pickle.loads(stored)
    assert b"sklearn_linked._" not in stored
    pd.testing.assert_frame_equal(
        loaded.tables["customers"], shop_tables()["customers"]
    )
    assert loaded.foreign_keys == SHOP_KEYS["foreign_keys"]
    assert loaded_rows.times.tolist() == tables["orders"].placed[5:9].tolist()
    assert loaded_rows.shape == (4, 0)


def test_the_picture_keeps_names_as_text():
    db = Database({"<b>": pd.DataFrame({"<script>": [1]})})
    assert "&lt;script&gt;" in db._repr_html_()
    assert "<b>" not in db._repr_html_()


def test_rows_take_ids_and_times():
    db = shop()
    ids = ["customer-3", "customer-1", "customer-3"]
    X = db.rows("customers", ids, at=["2024-02-01", "2024-03-01", "2024-04-01"])
    assert X.ids.tolist() == ids
    assert X[[2, 0], ...].times.month.tolist() == [4, 2]
    assert db.rows("customers").times is None
    for options, message in [
        ({"ids": ["nobody"]}, "no row"),
        ({"at": ["2024-02-01"] * 2}, "2 times for 120 rows"),
        ({"at": 5}, "plain numbers"),
        ({"at": "2024-02-01T00:00Z"}, "time zone"),
        ({"horizon": 5}, "28D"),
        ({"drop": ["name"]}, "Cannot drop"),
    ]:
        with pytest.raises(ValueError, match=message):
            db.rows("customers", **options)


@pytest.mark.parametrize("agg", ["count", "sum", "mean", "min", "max"])
def test_targets_equal_pandas(agg):
    tables = changed("orders", amount=lambda t: t.amount.where(t.sku > 3))
    tables["customers"]["joined"] = START + pd.to_timedelta(np.arange(120), "D")
    db = shop(tables, times={"orders": "placed", "customers": "joined"})
    X, y = db.targets("customers", "orders", horizon="28D", column="amount", agg=agg)
    orders, customers = tables["orders"], tables["customers"]
    cutoffs = X.times.unique()
    assert cutoffs[-1] == orders.placed.max() - WEEKS
    assert (cutoffs[1:] - cutoffs[:-1] == WEEKS).all()
    for cutoff in cutoffs:
        ahead = orders[orders.placed.between(cutoff, cutoff + WEEKS, "left")]
        wanted = ahead.groupby("customer").amount.agg(agg)
        wanted = wanted.reindex(customers.id[customers.joined < cutoff])
        wanted = wanted.fillna(0) if agg in ("count", "sum") else wanted.dropna()
        assert X.ids[X.times == cutoff].tolist() == wanted.index.tolist()
        np.testing.assert_allclose(y[X.times == cutoff], wanted)


def test_targets_reach_through_an_undated_table():
    tables = shop_tables()
    tables["lines"] = pd.DataFrame({"order": np.repeat(tables["orders"].number, 2)})
    db = shop(
        tables, foreign_keys=SHOP_KEYS["foreign_keys"] | {"lines.order": "orders"}
    )
    y = db.targets("customers", "lines", horizon="28D", at="2024-06-01")[1]
    assert y.tolist() == [2 * count for count in counts(db)]


def test_a_window_past_the_end_is_refused():
    with pytest.raises(ValueError, match="past the end"):
        counts(shop(), at=shop_tables()["orders"].placed.max() - WEEKS / 2)


@pytest.mark.parametrize("step", ["7D", "28D", "1D"])
def test_horizon_split_trains_on_all_that_had_ended(step):
    at = pd.date_range("2024-02-01", "2024-08-01", freq=step)
    X, _ = shop().targets("customers", "orders", horizon="28D", at=at)
    splits = list(HorizonSplit().split(X))
    assert len(splits) == 3
    assert X.times[splits[-1][1]].max() == at[-1]
    for train, test in splits:
        has_ended = X.times + WEEKS <= X.times[test].min()
        np.testing.assert_array_equal(train, np.flatnonzero(has_ended))
    with pytest.raises(ValueError, match="needs rows with times"):
        next(HorizonSplit().split(shop().rows("customers")))


def test_the_graph_holds_the_earlier_rows():
    tables = shop_tables()
    graph = shop().graph("orders", at="2024-03-01", weight="amount")
    orders = tables["orders"].query("placed < '2024-03-01'")
    orders = orders.sort_values("placed", kind="stable")
    assert (
        graph.events.pairs.tolist() == orders[["customer", "sku"]].to_numpy().tolist()
    )
    np.testing.assert_allclose(graph.events.weights, orders.amount, rtol=1e-6)
    assert graph.link_types == ["orders"]
    assert graph.attributes["age"][:120].tolist() == tables["customers"].age.tolist()
    found = HeuristicLinkPredictor().fit(graph).recommend(["customer-0"], k=3)[0]
    assert set(found[0]) <= set(range(30))


def test_descriptions_reach_the_graph_in_columns_that_later_rows_do_not_change():
    rng, tables = np.random.default_rng(0), shop_tables()
    kinds = np.array(["tea", "ink", "oak"])
    texts = [f"{kinds[sku % 3]} number{sku}" for sku in range(93)]
    products = pd.DataFrame({"sku": range(93), "about": texts})
    orders = tables["orders"].groupby("customer").head(6)
    tastes = orders.customer.factorize()[0] % 3
    orders = orders.assign(sku=3 * rng.integers(30, size=len(orders)) + tastes)
    graphs = [
        shop(tables | {"orders": orders, "products": part}).graph("orders")
        for part in (products[:90], products)
    ]
    model = DropoutMFAE(8, random_state=0).fit(graphs[0])
    users, new = ["customer-0", "customer-1", "customer-2"], [90, 91, 92]
    found = model.recommend(users, 1, candidates=new, graph=graphs[1])[0]
    assert found.ravel().tolist() == new


def test_three_tables_that_count_from_zero_stay_apart():
    ids = pd.DataFrame({"id": range(4), "up": range(4)})
    db = Database(
        dict.fromkeys("abc", ids),
        primary_keys=dict.fromkeys("abc", "id"),
        foreign_keys={"a.up": "b", "b.up": "c", "c.up": "a"},
    )
    graph = db.graph()
    assert (len(graph), len(graph.edges)) == (12, 12)
    assert ("b", 2) in graph.names.tolist()

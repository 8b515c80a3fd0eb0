"""Segments of customers who differ in how often, how lately and how much they buy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Database, LinkedClustering
from sklearn_linked.inspection import describe_clusters

N = 600
# Lapsed customers, frequent small buyers, and frequent large ones.
KINDS = np.arange(N) % 3


ALIKE = {"rates": (20, 20, 20), "sizes": (3, 3, 3), "ends": (365, 365, 365)}


def shop_tables(
    rates=(4, 25, 25), sizes=(2.5, 2.5, 4.5), ends=(100, 365, 365), spread=0
):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"id": range(N), "age": rng.integers(18, 80, N)})
    customers["city"] = rng.choice([*"abcde"], N)
    counts = rng.poisson(np.take(rates, KINDS) * rng.lognormal(0, spread, N))
    buyers = np.repeat(np.arange(N), counts)
    orders = pd.DataFrame({"id": range(len(buyers)), "customer": buyers})
    orders["amount"] = rng.lognormal(np.take(sizes, KINDS[buyers]), 0.6)
    orders["day"] = rng.integers(np.take(ends, KINDS[buyers]))
    return {"customers": customers, "orders": orders}


def customers_of(tables, keys=(), **options):
    db = Database(
        tables,
        primary_keys={name: "id" for name in tables if "id" in tables[name]},
        foreign_keys={"orders.customer": "customers", **dict(keys)},
        times={"orders": "day"},
    )
    return db.rows("customers", **options)


def segments(rows):
    return LinkedClustering(3, random_state=0).fit(rows)


def test_segments_follow_activity_and_not_the_noise_beside_it():
    rows = customers_of(shop_tables())
    model = segments(rows)
    assert nmi(KINDS, model.labels_) > 0.9
    weights = model.column_weights_
    assert weights["age"] == weights["city"] == 0
    assert weights["orders.recency"] == weights["orders.amount.mean"] == 1
    assert describe_clusters(rows, model.labels_)["high"].str.contains("recency").any()


def test_rows_keep_their_segments_in_any_order_and_after_pickling():
    tables, order = shop_tables(), np.arange(N)[::-1]
    model = pickle.loads(pickle.dumps(segments(customers_of(tables, ids=order))))
    assert nmi(KINDS[order], model.labels_) > 0.9
    asked = customers_of(tables, ids=[5, 0, 5, 1])
    assert_array_equal(model.predict(asked), model.labels_[order[[5, 0, 5, 1]]])


@pytest.mark.parametrize("columns", [["id"], ["id", "city"]])
def test_random_products_do_not_hide_the_activity(columns):
    tables = shop_tables()
    orders = tables["orders"]
    orders["product"] = np.random.default_rng(1).integers(80, size=len(orders))
    tables["customers"] = tables["customers"][columns]
    tables["products"] = pd.DataFrame({"id": range(80)})
    model = segments(customers_of(tables, {"orders.product": "products"}))
    assert nmi(KINDS, model.labels_) > 0.9


def test_amounts_may_be_on_the_lines_of_the_orders():
    tables = shop_tables(**ALIKE | {"sizes": (1, 3, 5)})
    orders = tables["orders"]
    tables["lines"] = pd.DataFrame({"order": orders.id, "price": orders.pop("amount")})
    model = segments(customers_of(tables, {"lines.order": "orders"}))
    assert nmi(KINDS, model.labels_) > 0.9
    assert model.column_weights_["lines.count"] == 0


def test_activity_that_is_chance_leaves_the_segments_to_the_own_columns():
    tables = shop_tables(**ALIKE)
    tables["customers"] = pd.DataFrame(
        {"id": range(N), "plan": np.take([*"abc"], KINDS)}
    )
    model = segments(customers_of(tables))
    assert nmi(KINDS, model.labels_) == 1
    assert "orders.count" not in model.column_weights_


def test_an_own_column_counts_if_it_goes_with_the_activity():
    tables = shop_tables()
    tables["customers"]["premium"] = KINDS == 2
    assert segments(customers_of(tables)).column_weights_["premium"] == 1


def test_later_orders_change_no_segment():
    tables = shop_tables()
    earlier = tables | {"orders": tables["orders"].query("day < 200")}
    first, second = (segments(customers_of(part, at=200)) for part in (tables, earlier))
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_a_table_of_ids_alone_is_refused():
    db = Database(
        {"people": pd.DataFrame({"id": range(9)})}, primary_keys={"people": "id"}
    )
    with pytest.raises(ValueError, match="no links and no usable attributes"):
        segments(db.rows("people"))


def found_kinds(tables, keys=()):
    rows = customers_of(tables, keys)
    return nmi(KINDS, LinkedClustering(random_state=0).fit_predict(rows))


@pytest.mark.parametrize(
    "choices",
    [{"currency": ["EUR"]}, {"status": [*"aaaaaaaabc"], "payment": [*"xyz"]}],
)
def test_categories_of_the_orders_that_say_nothing_hide_nothing(choices):
    tables, rng = shop_tables(), np.random.default_rng(1)
    for name, values in choices.items():
        tables["orders"][name] = rng.choice(values, len(tables["orders"]))
    assert found_kinds(tables) > 0.9


def test_copies_and_texts_do_not_count():
    tables = shop_tables()
    customers = tables["customers"]
    customers["born"] = 2025 - customers.age
    customers["region"] = customers.city < "c"
    customers["address"] = [f"{age} Long Road {age % 7}" for age in customers.age]
    assert found_kinds(tables) > 0.9


def test_an_own_number_with_groups_beats_activity_without():
    tables = shop_tables(**ALIKE, spread=0.7)
    tables["customers"]["balance"] = np.random.default_rng(1).normal(8 * KINDS)
    assert found_kinds(tables) > 0.9


def test_activity_without_groups_gives_a_few_segments_of_it():
    tables = shop_tables(**ALIKE, spread=0.6)
    tables["orders"]["day"] = 0
    model = LinkedClustering(random_state=0).fit(customers_of(tables))
    assert model.n_clusters_ < 6
    assert model.column_weights_["orders.count"] == 1


def test_credits_and_debits_do_not_cancel():
    tables = shop_tables(**ALIKE | {"sizes": (1, 3, 5)})
    tables["orders"].loc[::2, "amount"] *= -1
    assert found_kinds(tables) > 0.9


def test_segments_follow_the_time_of_day():
    tables = shop_tables(**ALIKE)
    orders = tables["orders"]
    hours = np.random.default_rng(1).normal(9 + 6 * KINDS[orders.customer], 1.5)
    orders["day"] = pd.Timestamp("2025") + pd.to_timedelta(24 * orders.day + hours, "h")
    assert found_kinds(tables) > 0.9


def test_one_account_for_each_customer_hides_nothing():
    tables = shop_tables()
    tables["accounts"] = pd.DataFrame({"id": range(N), "owner": range(N)})
    keys = {"orders.customer": "accounts", "accounts.owner": "customers"}
    assert found_kinds(tables, keys) > 0.9


def test_the_sign_of_the_amounts_counts():
    tables = shop_tables(**ALIKE | {"sizes": (3, 3, 5)})
    orders = tables["orders"]
    orders.loc[KINDS[orders.customer] == 0, "amount"] *= -1
    assert found_kinds(tables) > 0.9


def test_constants_and_placeholders_form_no_groups():
    tables = shop_tables()
    tables["orders"]["shipping"] = 4.99
    tables["customers"].loc[::7, "age"] = 0
    assert found_kinds(tables) > 0.9

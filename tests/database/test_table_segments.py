"""Segments of customers whose tastes lie behind order lines, or in categories."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as nmi

from sklearn_linked import Database, LinkedClustering
from sklearn_linked.inspection import describe_clusters

N = 300
TASTES = np.arange(N) % 3


def shop_tables(n_products):
    """Each taste prefers two of six shelves. A product's shelf is its id modulo 6."""
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"id": range(N), "city": rng.choice([*"abcd"], N)})
    orders = pd.DataFrame({"id": range(4 * N), "customer": np.arange(4 * N) % N})
    orders["day"] = rng.integers(100, size=len(orders))
    orders["city"] = customers.city[orders.customer].to_numpy()
    orders["receipt_id"] = 1000 * TASTES[orders.customer] + orders.id / 1000
    lines = pd.DataFrame({"order": np.repeat(orders.id, 4)}).reset_index(drop=True)
    preferred = 2 * TASTES[lines.order % N] + rng.integers(2, size=len(lines))
    is_loyal = rng.random(len(lines)) < 0.7
    shelves = np.where(is_loyal, preferred, rng.integers(6, size=len(lines)))
    lines["sku"] = 6 * rng.integers(n_products // 6, size=len(lines)) + shelves
    products = pd.DataFrame({"id": range(n_products)})
    products["shelf"] = [f"shelf{sku % 6}" for sku in products.id]
    return {
        "customers": customers,
        "orders": orders,
        "lines": lines,
        "products": products,
    }


def shop(tables):
    return Database(
        tables,
        primary_keys=dict.fromkeys(["customers", "orders", "products"], "id"),
        foreign_keys={
            "orders.customer": "customers",
            "lines.order": "orders",
            "lines.sku": "products",
        },
        times={"orders": "day"},
    )


def segments(rows):
    return LinkedClustering(3, random_state=0).fit(rows)


def test_segments_follow_the_products_behind_order_lines():
    rows = shop(shop_tables(60)).rows("customers", drop=["products.shelf"])
    model = segments(rows)
    assert nmi(TASTES, model.labels_) > 0.85
    assert model.link_type_weights_["lines.order.customer.sku"] > 0.9


def test_segments_follow_categories_where_each_product_is_rare():
    db = shop(shop_tables(12_000))
    rows = db.rows("customers")
    model = segments(rows)
    assert nmi(TASTES, model.labels_) > 0.85
    assert_array_equal(model.predict(rows[:20]), model.labels_[:20])
    described = describe_clusters(rows, model.labels_)["high"]
    assert described.str.contains("'products.shelf', 'shelf").all()
    assert not described.str.contains("receipt_id").any()
    assert "orders.customer.city" not in model.link_type_weights_  # it is a copy
    assert model.column_weights_["orders.city = a"] < 0.01
    hidden = segments(db.rows("customers", drop=["products.shelf"]))
    assert nmi(TASTES, hidden.labels_) < 0.1


def test_segments_follow_a_childs_own_category():
    tables = shop_tables(12_000)
    tables["lines"]["shelf"] = (
        tables["products"].pop("shelf")[tables["lines"].sku].array
    )
    assert nmi(TASTES, segments(shop(tables).rows("customers")).labels_) > 0.85


def test_later_orders_change_no_segment():
    tables = shop_tables(60)
    orders, lines = tables["orders"], tables["lines"]
    orders.loc[orders.day >= 70, "city"] = "a later city"
    kept = orders[orders.day < 70]
    earlier = tables | {"orders": kept, "lines": lines[lines.order.isin(kept.id)]}
    first, second = (
        segments(shop(part).rows("customers", at=70)) for part in (tables, earlier)
    )
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_a_graph_follows_a_chain_of_keys():
    tables = shop_tables(60)
    db = shop(tables)
    events = db.graph("lines.order.customer", "lines.sku", at=70).events
    joined = tables["lines"].merge(tables["orders"], left_on="order", right_on="id")
    expected = joined.loc[joined.day < 70, ["customer", "sku", "day"]].to_numpy()
    found = np.column_stack([events.pairs, events.times])
    assert sorted(found.tolist()) == sorted(expected.tolist())
    with pytest.raises(ValueError, match=r"orders\.city is not a foreign key"):
        db.graph("lines.order.city", "lines.sku")


def test_a_customers_email_is_no_category_of_the_products():
    tables = shop_tables(60)
    sales = tables["lines"].merge(tables["orders"], left_on="order", right_on="id")
    emails = [f"person{index}@example.org" for index in range(N)]
    db = Database(
        {
            "customers": tables["customers"].assign(email=emails),
            "products": tables["products"],
            "sales": sales[["customer", "sku"]].assign(
                billed=np.take(emails, sales.customer)
            ),
        },
        primary_keys={"customers": "id", "products": "id"},
        foreign_keys={"sales.customer": "customers", "sales.sku": "products"},
    )
    assert b"@example.org" not in pickle.dumps(segments(db.rows("products")))


def test_a_category_may_first_appear_after_the_fit():
    tables = shop_tables(60)
    tables["orders"]["coupon"] = np.where(tables["orders"].day > 80, "summer", None)
    db = shop(tables)
    model = segments(db.rows("customers", at=80))
    assert nmi(TASTES, model.predict(db.rows("customers", at=100))) > 0.85


def test_customers_with_a_time_and_a_key_still_have_their_orders():
    tables = shop_tables(60)
    tables["customers"] = tables["customers"].assign(joined=-np.arange(N), store=0)
    db = Database(
        tables | {"stores": pd.DataFrame({"id": [0]})},
        primary_keys=dict.fromkeys(["customers", "orders", "products", "stores"], "id"),
        foreign_keys=shop(tables).foreign_keys | {"customers.store": "stores"},
        times={"orders": "day", "customers": "joined"},
    )
    model = segments(db.rows("customers"))
    assert nmi(TASTES, model.labels_) > 0.85
    with pytest.raises(ValueError, match="stand at 2 times"):
        model.predict(db.rows("customers", [0, 1], at=[10, 90]))

"""A shop's segments follow its customers' tastes, however its schema is laid out."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

from sklearn_linked import Database, LinkedClustering

N_CUSTOMERS, N_PRODUCTS = 1000, 5000
RNG = np.random.default_rng(0)
TASTES = RNG.integers(4, size=N_CUSTOMERS)
CUSTOMERS = pd.DataFrame(
    {"id": range(N_CUSTOMERS), "city": RNG.choice(list("ABCDE"), N_CUSTOMERS)}
)
PRODUCTS = pd.DataFrame({"id": range(N_PRODUCTS), "aisle": list("wxyz") * 1250})
BUYERS = np.arange(N_CUSTOMERS).repeat(9)
AISLES = np.where(RNG.random(9000) < 0.75, TASTES[BUYERS], RNG.integers(4, size=9000))
ORDERS = pd.DataFrame(
    {"customer": BUYERS, "product": 4 * RNG.integers(1250, size=9000) + AISLES}
)


def segments(tables, keys=()):
    tables = {"customers": CUSTOMERS, "products": PRODUCTS, "orders": ORDERS} | tables
    keys = {"orders.customer": "customers", "orders.product": "products", **dict(keys)}
    ids = {name: "id" for name in tables if "id" in tables[name]}
    db = Database(tables, primary_keys=ids, foreign_keys=keys)
    return LinkedClustering(random_state=0).fit_predict(db.rows("customers"))


def test_a_key_to_the_same_table_hides_no_taste():
    customers = CUSTOMERS.assign(referrer=np.roll(CUSTOMERS["id"], 1))
    labels = segments({"customers": customers}, {"customers.referrer": "customers"})
    assert normalized_mutual_info_score(TASTES, labels) > 0.9


def test_categories_may_have_a_table_of_their_own():
    aisles = pd.DataFrame({"id": list("wxyz")})
    labels = segments({"aisles": aisles}, {"products.aisle": "aisles"})
    assert normalized_mutual_info_score(TASTES, labels) > 0.9


def test_noise_does_not_split_the_customers_without_orders():
    customers = CUSTOMERS.assign(age=np.random.default_rng(1).integers(18, 80, 1000))
    orders = ORDERS.query("customer < 700").assign(product=ORDERS["product"] % 200)
    tables = {"customers": customers, "orders": orders, "products": PRODUCTS[:200]}
    labels = segments(tables)
    assert len(set(labels[700:])) == 1
    assert normalized_mutual_info_score(TASTES[:700], labels[:700]) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_category_does_not_hide_which_common_products_customers_own(seed):
    rng = np.random.default_rng(seed)
    owns = rng.random((N_CUSTOMERS, 24)) < rng.beta(1.2, 0.8, (4, 24))[TASTES]
    orders = pd.DataFrame(np.argwhere(owns), columns=["customer", "product"])
    products = pd.DataFrame({"id": range(24), "kind": rng.choice(list("abcd"), 24)})
    labels = segments({"orders": orders, "products": products})
    assert normalized_mutual_info_score(TASTES, labels) > 0.6


def test_a_customers_country_on_each_order_is_no_taste():
    countries = np.random.default_rng(1).choice(["NO", "SE", "DK"], N_CUSTOMERS)[BUYERS]
    orders = ORDERS.assign(country=countries, currency=np.char.add(countries, "K"))
    assert normalized_mutual_info_score(TASTES, segments({"orders": orders})) > 0.9


def test_a_category_that_orders_repeat_is_the_customers_own():
    orders = pd.DataFrame(
        {"customer": BUYERS, "plan": np.array(list("abcd"))[TASTES][BUYERS]}
    )
    model = LinkedClustering(4, random_state=0).fit(plain_customers(orders))
    assert normalized_mutual_info_score(TASTES, model.labels_) == pytest.approx(1)
    assert "orders.plan = a" in model.column_weights_
    # One order each would not show that the column is a copy.
    assert (model.predict(plain_customers(orders[::9])) == model.labels_).all()


def test_a_purchase_of_weight_zero_is_reported():
    orders = pd.DataFrame(
        {"customer": [0, 0, 1], "product": [0, 1, 1], "paid": [5, 0, 5]}
    )
    db = Database(
        {"customers": CUSTOMERS[:2], "products": PRODUCTS[:2], "orders": orders},
        primary_keys={"customers": "id", "products": "id"},
        foreign_keys={"orders.customer": "customers", "orders.product": "products"},
    )
    with pytest.warns(UserWarning, match=r"1 pair\(s\) have a total weight of zero"):
        assert len(db.graph("orders", weight="paid").edges) == 2


def plain_customers(orders):
    tables = {"customers": CUSTOMERS[["id"]], "orders": orders}
    keys = {"orders.customer": "customers"}
    db = Database(tables, primary_keys={"customers": "id"}, foreign_keys=keys)
    return db.rows("customers")


def test_an_address_that_a_couples_orders_repeat_is_not_stored():
    streets = [f"family{buyer // 2}x road" for buyer in BUYERS]
    orders = pd.DataFrame({"customer": BUYERS, "aisle": AISLES.astype(str) + "a"})
    model = LinkedClustering(4).fit(plain_customers(orders.assign(street=streets)))
    assert b"family" not in pickle.dumps(model)


def test_a_category_that_changes_slowly_is_no_copy():
    owners, step = np.divmod(np.arange(200 * 300), 300)
    recipes = 3 * TASTES[owners] + (step // 100 + owners) % 3
    orders = pd.DataFrame({"customer": owners, "recipe": recipes.astype(str) + "r"})
    labels = LinkedClustering(4, random_state=0).fit_predict(
        plain_customers(orders)[:200]
    )
    assert normalized_mutual_info_score(TASTES[:200], labels) > 0.9


def test_rare_places_on_the_orders_split_no_segment():
    ids = np.arange(N_CUSTOMERS)
    places = np.where(ids % 3, np.where(ids % 2, "Oslo", "Lima"), ids.astype(str) + "x")
    orders = pd.DataFrame({"customer": BUYERS, "aisle": AISLES.astype(str) + "a"})
    rows = plain_customers(orders.assign(place=places[BUYERS]))
    model = LinkedClustering(4, random_state=0).fit(rows)
    without = LinkedClustering(4, random_state=0).fit(plain_customers(orders))
    assert (model.labels_ == without.labels_).all()
    assert (model.predict(rows) == model.labels_).all()

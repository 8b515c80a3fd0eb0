"""Small databases for tests."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from sklearn_linked import Database

START = pd.Timestamp("2024-01-01")
SHOP_KEYS = {
    "primary_keys": {"customers": "id", "products": "sku", "orders": "number"},
    "foreign_keys": {"orders.customer": "customers", "orders.sku": "products"},
    "times": {"orders": "placed"},
}


class Spy(BaseEstimator):
    """Keeps the table that it is fitted on, and answers with the one it is asked on."""

    def fit(self, X, y):
        self.table_ = X
        return self

    def predict(self, X):
        return X


def shop_tables(n_customers=120, seed=0):
    """Customers order at their own rates, until some day on which they leave."""
    rng = np.random.default_rng(seed)
    ids = np.array([f"customer-{i}" for i in range(n_customers)])
    last_days = np.minimum(rng.uniform(60, 600, n_customers), 300)
    buyers = np.repeat(
        np.arange(n_customers), rng.poisson(rng.uniform(0.1, 0.3, len(ids)) * last_days)
    )
    hours = (rng.random(len(buyers)) * last_days[buyers] * 24).round()
    customers = {
        "id": ids,
        "age": rng.integers(18, 80, n_customers),
        "city": rng.choice(["Oslo", "Lima", "Pune"], n_customers),
    }
    orders = {
        "number": np.arange(len(buyers)),
        "customer": ids[buyers],
        "sku": rng.integers(30, size=len(buyers)),
        "amount": rng.lognormal(3, 1, len(buyers)).round(2),
        "placed": START + pd.to_timedelta(hours, "h"),
    }
    products = {"sku": np.arange(30), "price": rng.uniform(5, 50, 30)}
    tables = {"customers": customers, "products": products, "orders": orders}
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def shop(tables=None, **keys):
    return Database(tables or shop_tables(), **(SHOP_KEYS | keys))


def with_tables(db, tables):
    keys = {name: getattr(db, name) for name in SHOP_KEYS}
    return Database(tables, **keys)

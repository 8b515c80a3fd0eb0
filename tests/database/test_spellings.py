"""Zones, clock changes, months and column types, however the tables spell them."""

import pandas as pd
import pytest

from sklearn_linked import (
    Database,
    NeighborFeatures,
)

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

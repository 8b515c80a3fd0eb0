"""
Churn from a SQLite file
========================

A shop keeps customers, products and orders in three tables. We predict who will place
no order in the next four weeks, with no feature written by hand, and ask why.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from sklearn_linked import LinkedClassifier
from sklearn_linked.inspection import explain_prediction, feature_importances
from sklearn_linked.io import read_database
from sklearn_linked.model_selection import HorizonSplit

# %%
# Write the file
# --------------
# With a database of your own, skip this step. In this simulated shop, customers order
# at their own rates, and a late delivery may drive them away.
SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, age INTEGER);
CREATE TABLE products (sku INTEGER PRIMARY KEY, price REAL);
CREATE TABLE orders (customer INTEGER REFERENCES customers, placed TIMESTAMP,
                     sku INTEGER REFERENCES products, days_late INTEGER);
"""
rng = np.random.default_rng(0)
orders = []
for customer in range(400):
    day, gap = rng.uniform(0, 200), rng.uniform(4, 20)
    while day < 365:
        days_late = int(rng.integers(1, 10) * (rng.random() < 0.1))
        placed = pd.Timestamp("2025-01-01") + pd.Timedelta(days=int(day))
        orders.append((customer, str(placed), int(rng.integers(40)), days_late))
        leaves = rng.random() < 0.005 + 0.06 * days_late
        day += np.inf if leaves else rng.gamma(3, gap / 3)

folder = tempfile.TemporaryDirectory()
path = Path(folder.name) / "shop.sqlite"
with closing(sqlite3.connect(path)) as connection, connection:
    connection.executescript(SCHEMA)
    ages, prices = rng.integers(18, 80, 400).tolist(), rng.uniform(5, 90, 40).tolist()
    connection.executemany("INSERT INTO customers VALUES (?, ?)", enumerate(ages))
    connection.executemany("INSERT INTO products VALUES (?, ?)", enumerate(prices))
    connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", orders)

# %%
# Predict
# -------
# The file declares the keys, and we name the time column. Each training row is a
# customer at a past cutoff, and sees only the orders before it.
db = read_database(path, times={"orders": "placed"})
X, orders_ahead = db.targets("customers", "orders", horizon="28D")
churned = orders_ahead == 0

model = LinkedClassifier(random_state=0)
scores = cross_val_score(model, X, churned, cv=HorizonSplit(), scoring="roc_auc")
print("AUC at the last three cutoffs:", scores.round(3))

today = db.rows("customers")
risk = model.fit(X, churned).predict_proba(today)[:, 1]
folder.cleanup()

# %%
# Explain
# -------
# On the left, what the model relies on overall. On the right, why one customer who
# ordered in the last two weeks is at risk all the same.
recent = db.tables["orders"].query("placed >= '2025-12-18'").customer.unique()
customer = recent[risk[recent].argmax()]
shares = explain_prediction(model, db.rows("customers", [customer])).iloc[0]
importances = feature_importances(model, X[-800:], churned[-800:])

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
importances[:5][::-1].plot.barh(ax=left, xlabel="Fall in R² when shuffled")
shares[:8][::-1].plot.barh(ax=right, xlabel="Share of the probability")
left.set_title("All customers")
right.set_title(f"Customer {customer}, at a risk of {risk[customer]:.0%}")
plt.show()

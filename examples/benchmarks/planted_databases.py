"""A generated shop, with one task for each place where a target's cause may lie.

The rival is what a careful engineer would write without knowing the cause: windowed
aggregates, shares and counts of categories, target encoding, and a ridge regression on
each text. LightGBM and a linear model both read these, and the better one counts.
"""

import numpy as np
import pandas as pd
from databases import LIGHTGBM
from results import figures
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import TargetEncoder, scale

from sklearn_linked import Database, LinkedClassifier

SEEDS = 100, 101, 102
N_CUSTOMERS, N_TRAINING, N_PRODUCTS = 4000, 2800, 400
END, DAY = pd.Timestamp("2025-01-01"), pd.Timedelta("1D")


def zipf(rng, n_values, size, power=0.5):
    weights = np.arange(1, n_values + 1) ** -power
    return rng.choice(n_values, size, p=weights / weights.sum())


def categories(rng, codes, name):
    """Return the codes as text, and a random effect of each."""
    return [f"{name}{code}" for code in codes], rng.normal(size=codes.max() + 1)[codes]


def texts(rng, size):
    """Return texts of 15 words, and the effects of the few words that matter."""
    words = zipf(rng, 1500, (size, 15), 0.9)
    effects = rng.normal(size=1500) * (rng.random(1500) < 0.15)
    effects[:30] = 0
    return [" ".join(f"w{word}" for word in row) for row in words], effects[words].sum(
        1
    )


def make_customers(rng, causes):
    table = pd.DataFrame({"income": rng.lognormal(10, 1, N_CUSTOMERS)})
    causes["A number"] = np.log(table.income)
    causes["A ratio of two numbers"] = rng.normal(0, 0.3, N_CUSTOMERS)
    table["debt"] = table.income * np.exp(causes["A ratio of two numbers"])
    cities = zipf(rng, 300, N_CUSTOMERS)
    table["city"], causes["One of 300 cities"] = categories(rng, cities, "city")
    table["about"], causes["Words of a text"] = texts(rng, N_CUSTOMERS)
    waits = causes["Days between two dates"] = rng.integers(30, size=N_CUSTOMERS)
    table["joined"] = END - rng.integers(400, 3000, N_CUSTOMERS) * DAY
    table["verified"] = table.joined + waits * DAY
    return table.rename_axis("id")


def make_orders(rng, causes):
    counts = 1 + rng.poisson(rng.lognormal(2, 0.7, N_CUSTOMERS))
    buyers = np.repeat(np.arange(N_CUSTOMERS), counts)

    def habits(n_values):
        is_loyal = rng.random(len(buyers)) < rng.beta(1, 1, N_CUSTOMERS)[buyers]
        favorites = zipf(rng, n_values, N_CUSTOMERS)[buyers]
        return np.where(is_loyal, favorites, zipf(rng, n_values, len(buyers)))

    def around(mean, spread):
        return rng.lognormal(rng.normal(mean, spread, N_CUSTOMERS)[buyers], spread)

    table = pd.DataFrame({"customer": buyers, "product": habits(N_PRODUCTS)})
    days, hours = np.ceil(365 * rng.random(len(buyers)) ** around(0, 0.6)), habits(24)
    table["placed"] = END - (days + 30) * DAY + hours * DAY / 24
    waits = around(0, 0.7).clip(max=29)
    table["shipped"], table["amount"] = table.placed + waits * DAY, around(3, 0.6)
    table["store"], of_stores = categories(rng, habits(60), "store")
    shelves, of_shelves = categories(rng, zipf(rng, 40, N_PRODUCTS), "shelf")
    of_orders = {
        "Orders' amounts": np.log(table.amount),
        "Share of recent orders": days < 84,
        "Hours of orders": rng.normal(size=24)[hours],
        "Orders' shipping times": np.log(waits),
        "Orders' stores": of_stores,
        "Shelves of ordered products": of_shelves[table["product"]],
        "Ordered products": rng.normal(size=N_PRODUCTS)[table["product"]],
        "Variety of products": ~table.duplicated(["customer", "product"]),
    }
    causes |= {name: np.bincount(buyers, x) / counts for name, x in of_orders.items()}
    return table, pd.DataFrame({"shelf": shelves}).rename_axis("id")


def hand_made_features(customers, orders):
    ages = [(END - customers[name]).dt.days for name in ("joined", "verified")]
    columns = [customers[["income", "debt"]], *ages, ages[0] - ages[1]]
    waits = (orders.shipped - orders.placed) / DAY
    orders = orders.assign(hour=orders.placed.dt.hour, wait=waits)
    for days in 58, 114, 999:
        groups = orders[orders.placed >= END - days * DAY].groupby("customer")
        totals = groups[["amount", "wait"]].agg(["size", "sum", "mean"])
        columns.append(totals.reindex(customers.index))
    columns += [
        groups[["product", "store"]].nunique(),
        (END - groups.placed.max()) / DAY,
    ]
    for name in "store", "shelf", "hour":
        columns.append(pd.crosstab(orders.customer, orders[name], normalize="index"))
    return np.column_stack(columns).astype(float)


def rival_scores(customers, features, y):
    from lightgbm import LGBMClassifier

    def parts(table):
        return table[:N_TRAINING], table[N_TRAINING:]

    encoder, ridge = TargetEncoder(), Ridge(3)
    cities = parts(customers[["city"]])
    words = parts(TfidfVectorizer(min_df=3).fit_transform(customers.about))
    of_cities = encoder.fit_transform(cities[0], y), encoder.transform(cities[1])
    of_words = (
        cross_val_predict(ridge, words[0], y),
        ridge.fit(words[0], y).predict(words[1]),
    )
    table = np.column_stack([features, np.vstack(of_cities), np.hstack(of_words)])
    train, test = parts(pd.DataFrame(table))
    yield LGBMClassifier(**LIGHTGBM).fit(train, y).predict_proba(test)[:, 1]
    train, test = parts(np.nan_to_num(scale(table)).clip(-4, 4))
    yield RidgeCV(np.logspace(0, 4, 9)).fit(train, y).predict(test)


def aucs(seed):
    """Return, by cause, the AUC of the default, of the rival and of the truth."""
    rng, causes, found = np.random.default_rng(seed), {}, {}
    customers, (orders, products) = (
        make_customers(rng, causes),
        make_orders(rng, causes),
    )
    causes["All of these"] = sum(map(scale, causes.values()))
    X = Database(
        {"customers": customers, "products": products, "orders": orders},
        primary_keys={"customers": "id", "products": "id"},
        foreign_keys={"orders.customer": "customers", "orders.product": "products"},
        times={"orders": "placed"},
    ).rows("customers", at=END)
    features = hand_made_features(customers, orders.join(products, on="product"))
    for name, cause in causes.items():
        logits = 1.5 * scale(cause)
        y, y_test = np.split(logits + rng.logistic(size=len(X)) > 0.7, [N_TRAINING])
        model = LinkedClassifier(random_state=0).fit(X[:N_TRAINING], y)
        ours = model.predict_proba(X[N_TRAINING:])[:, 1]
        scores = ours, logits[N_TRAINING:], *rival_scores(customers, features, y)
        ours, truth, *rivals = (roc_auc_score(y_test, part) for part in scores)
        found[name] = ours, max(rivals), truth
    return found


def database_causes():
    runs = list(map(aucs, SEEDS))
    for name in runs[0]:
        means = np.mean([run[name] for run in runs], axis=0)
        titles = "Default", "Hand-made features", "The true chances"
        yield name, dict(zip(titles, map(figures, means), strict=True))


TABLES = (database_causes,)

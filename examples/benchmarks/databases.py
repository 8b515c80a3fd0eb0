"""Databases, ratings and signs: the default beside hand-made features and LightGBM.

The rival takes, for each child table, the time since the last child, and the count and
every number's sum and mean in a few windows and overall. It adds the row's own numbers
and ages. Each figure is from one seed.
"""

import json
import time
from functools import cache
from importlib import import_module
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from processes import GB, in_new_process, memory, shortest_time
from real_data import DATA, MissingDataError
from results import figures
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error

from sklearn_linked import Database, Graph, LinkedClassifier, LinkedRegressor
from sklearn_linked._node_models import row_model

F1_TASKS = "driver-dnf", "driver-top3", "driver-position"
RIVAL_WINDOWS = {"drivers": (30, 120, 365, 1095), "households": (7, 28, 84)}
LIGHTGBM = {"n_estimators": 300, "learning_rate": 0.02, "num_leaves": 15, "verbose": -1}


class Task(NamedTuple):
    db: Database | None
    X: object
    y: np.ndarray
    is_test: np.ndarray

    @property
    def has_classes(self):
        return self.y.dtype.kind != "f"

    def answer(self, model, X):
        model.fit(X[~self.is_test], self.y[~self.is_test])
        if self.has_classes:
            return model.predict_proba(X[self.is_test])[:, 1]
        return model.predict(X[self.is_test])

    def score(self, found):
        """Return AUC for classes, RMSE for ratings, and MAE for other numbers."""
        error = root_mean_squared_error if self.db is None else mean_absolute_error
        metric = roc_auc_score if self.has_classes else error
        return figures(metric(self.y[self.is_test], found))

    def default(self):
        return (LinkedClassifier if self.has_classes else LinkedRegressor)(
            random_state=0
        )


def data_path(name):
    if not (DATA / name).exists():
        raise MissingDataError(f"{name} is missing. Set SKLEARN_LINKED_TEST_DATA.")
    return DATA / name


@cache
def load_database(name):
    folder = data_path(f"databases/{name}")
    schema = json.loads((folder / "schema.json").read_text())["tables"]

    def declared(field):
        return {table: about[field] for table, about in schema.items() if about[field]}

    return Database(
        {table: pd.read_parquet(folder / f"{table}.parquet") for table in schema},
        primary_keys=declared("primary_key"),
        foreign_keys={
            f"{table}.{column}": parent
            for table, keys in declared("foreign_keys").items()
            for column, parent in keys.items()
        },
        times=declared("time_column"),
    )


def f1_task(name):
    db = load_database("rel_f1")
    rows = pd.read_parquet(data_path(f"databases/rel_f1/tasks/{name}.parquet"))
    X = db.rows("drivers", rows.driverId, at=rows.date)
    return Task(db, X, rows.target.to_numpy(), (rows.split == "test").to_numpy())


def journey_task(name, db=None):
    """Nine cutoffs, and the households that bought in the 84 days before each."""
    db = db or load_database("complete_journey")
    at = pd.date_range("2017-04-23", periods=9, freq="28D")
    tables = "households", "transactions"
    X, y = db.targets(*tables, horizon="28D", at=at, column="sales_value", agg="sum")
    is_active = db.targets(*tables, horizon="84D", at=at - pd.Timedelta("84D"))[1] > 0
    X, y = X[is_active], y[is_active]
    return Task(db, X, y == 0 if name == "churn" else y, X.times == at[-1])


def database_tasks():
    for name in F1_TASKS:
        yield f"rel_f1 {name}", f1_task(name)
    for name in "churn", "spending":
        yield f"complete_journey {name}", journey_task(name)


def child_features(children, key, time_column, rows, windows):
    """Return the rival's features of one child table, from running totals."""
    children = children.sort_values(time_column, kind="stable")
    totals = children.drop(columns=[key, time_column]).astype(float)
    totals = totals.fillna(0).join(totals.notna(), rsuffix="_n").assign(n=1)
    totals = totals.groupby(children[key]).cumsum()
    times = children[time_column].astype("M8[us]")
    totals = totals.assign(id=children[key], t=times, last=times)

    def before(days):
        asked = rows.assign(t=rows.t - pd.Timedelta(days=days)).sort_values("t")
        found = pd.merge_asof(asked, totals, on="t", by="id", allow_exact_matches=False)
        return found.set_axis(asked.index).sort_index().drop(columns=["id", "t"])

    now = before(0)
    columns = [(rows.t - now.pop("last")).dt.total_seconds()]
    for start in [0, *(before(w).drop(columns="last").fillna(0) for w in windows)]:
        sums = now.fillna(0) - start
        columns.append(sums.n)
        for name in children.columns.drop([key, time_column]):
            columns += [sums[name], sums[name] / sums[f"{name}_n"].replace(0, np.nan)]
    return columns


def rival_features(task):
    db, name, tables = task.db, task.X.table, task.db.tables
    rows = pd.DataFrame({"id": task.X.ids, "t": task.X.times})
    own = tables[name].set_index(db.primary_keys[name]).loc[rows.id]
    own = own.reset_index(drop=True)
    columns = [own[c] for c in own.select_dtypes("number")]
    columns += [(rows.t - own[c]).dt.days for c in own.select_dtypes("datetime")]
    for path, parent in db.foreign_keys.items():
        child, key = path.split(".")
        if parent == name:
            numbers = [
                column
                for column in tables[child].select_dtypes("number")
                if f"{child}.{column}" not in db.foreign_keys
                and column != db.primary_keys.get(child)
            ]
            children = tables[child][[key, db.times[child], *numbers]]
            windows = RIVAL_WINDOWS[name]
            columns += child_features(children, key, db.times[child], rows, windows)
    return np.column_stack(columns).astype(float)


def lightgbm(task, table, **settings):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if task.has_classes else LGBMRegressor
    return task.answer(kind(**LIGHTGBM, **settings), pd.DataFrame(table))


def database_accuracy():
    """AUC for dnf, top3 and churn; MAE for position and spending."""
    for name, task in database_tasks():
        table = rival_features(task)
        cells = {
            "Default": task.score(task.answer(task.default(), task.X)),
            "Aggregates + LightGBM": task.score(lightgbm(task, table)),
        }
        if not task.has_classes:
            found = lightgbm(task, table, objective="l1")
            cells["The same, with absolute loss"] = task.score(found)
        yield name, cells


def without(is_left_out):
    """Hide the features whose description passes a test from the model."""
    fit = row_model.RowEncoder.fit

    def fit_fewer(*arguments):
        encoder, query = fit(*arguments)
        kept = [not is_left_out(feature) for feature in encoder.features]
        return encoder.select(np.flatnonzero(kept)), query

    return patch.object(row_model.RowEncoder, "fit", fit_fewer)


def is_other_parents(feature):
    return feature[0] in ("children", "recent") and feature[-1][0] == "parent"


def is_embedding(feature):
    return "'embedding'" in repr(feature)


def is_known_target(feature):
    return feature[0] == "known"


def ablations(tasks, groups):
    for name, task in tasks:
        cells = {}
        for title, test in groups.items():
            with without(test):
                cells[title] = task.score(task.answer(task.default(), task.X))
        yield name, cells


def database_ablations():
    groups = {
        "No flags": lambda f: (
            f[-1][0] in ("equals", "missing")
            if f[0] in ("children", "recent")
            else False
        ),
        "No other parents": is_other_parents,
        "No embeddings": is_embedding,
    }
    tasks = [(name, f1_task(name)) for name in F1_TASKS[:2]]
    tasks.append(("churn", journey_task("churn")))
    return ablations(tasks, groups)


def link_task(table, target, **options):
    edges = Graph.from_edgelist(table, **options).edges
    is_test = np.random.default_rng(0).random(len(edges)) < 0.2
    return Task(None, edges, target(edges.weights), is_test)


def link_tasks():
    arrays = np.load(data_path("events/movielens_100k.npz"))
    table = pd.DataFrame(
        {name: arrays[name] for name in ("source", "target", "rating")}
    )
    yield "movielens_100k", link_task(table, np.float64, bipartite=True)
    names = ["source", "target", "rating"]
    path = data_path("files/soc-sign-bitcoinalpha.csv")
    table = pd.read_csv(path, names=names, usecols=range(3))
    yield "bitcoin_alpha", link_task(table, lambda weights: weights < 0, directed=True)


def known_means_and_trees(task):
    """LightGBM on out-of-fold counts and means of the targets at both ends."""
    links = pd.DataFrame(task.X.pairs).assign(y=task.y.astype(float))
    folds = np.where(task.is_test, -1, np.arange(len(links)) % 10)
    table = np.zeros((len(links), 8))
    for fold in np.unique(folds):
        shown, asked = links[~task.is_test & (folds != fold)], links[folds == fold]
        by_end = [shown.groupby(end).y.agg(["mean", "size"]) for end in (0, 1)]
        parts = [found.reindex(asked[end]) for found in by_end for end in (0, 1)]
        table[folds == fold] = np.hstack(parts)
    return lightgbm(task, table)


def tuned_svd(task):
    """Surprise's SVD, tuned on a tenth of the training ratings."""
    from surprise import SVD, Dataset, Reader

    links = pd.DataFrame(task.X.pairs).assign(y=task.y)

    def answer(train, test, settings):
        data = Dataset.load_from_df(train, Reader(rating_scale=(1, 5)))
        model = SVD(random_state=0, **settings).fit(data.build_full_trainset())
        return [model.predict(*pair).est for pair in test[[0, 1]].to_numpy().tolist()]

    train = links[~task.is_test]
    inner, validation = train[len(train) // 10 :], train[: len(train) // 10]
    grid = [
        {
            "n_factors": n_factors,
            "n_epochs": n_epochs,
            "reg_all": penalty,
            "lr_all": 0.01,
        }
        for n_factors, n_epochs in [(30, 30), (100, 50)]
        for penalty in (0.05, 0.1)
    ]
    errors = [
        root_mean_squared_error(validation.y, answer(inner, validation, settings))
        for settings in grid
    ]
    return answer(train, links[task.is_test], grid[np.argmin(errors)])


def link_targets():
    """RMSE for ratings; AUC for negative links."""
    for name, task in link_tasks():
        cells = {
            "Default": task.score(task.answer(task.default(), task.X)),
            "Known means + LightGBM": task.score(known_means_and_trees(task)),
        }
        if not task.has_classes:
            cells["Tuned SVD"] = task.score(tuned_svd(task))
        yield name, cells


def link_target_ablations():
    groups = {
        "No factorization": lambda feature: feature[1] == "factorization",
        "No opposite link": lambda feature: "reverse" in feature,
        "No embeddings": is_embedding,
        "No known targets": is_known_target,
    }
    return ablations(link_tasks(), groups)


def published_databases():
    """The first two of each row hide all history after 2010, which we see."""
    columns = "Relational GNN", "Data scientist", "Best published"
    rows = {
        "rel_f1 driver-dnf": (".726", ".698", ".846 KumoRFM-2"),
        "rel_f1 driver-top3": (".755", ".824", ".922 KumoRFM-2"),
        "rel_f1 driver-position": ("4.02", "3.96", "about 2.64"),
    }
    return (
        (row, dict(zip(columns, cells, strict=True))) for row, cells in rows.items()
    )


def published_link_targets():
    yield "movielens_100k", {"Published": ".919 SVD++; .889 GLocal-K, another split"}
    yield "bitcoin_alpha", {"Published": ".905 SNEA, another protocol"}


def repeated_journey(n_copies):
    """Return complete_journey with every household, and all it did, repeated."""
    db = load_database("complete_journey")
    tables = db.tables
    for name, table in tables.items():
        if "household_id" in table:
            ids = table.household_id
            copies = [
                table.assign(household_id=ids + 10**4 * i) for i in range(n_copies)
            ]
            tables[name] = pd.concat(copies, ignore_index=True)
    keys = {"primary_keys": db.primary_keys, "foreign_keys": db.foreign_keys}
    return Database(tables, times=db.times, **keys)


def churn_cost(method, n_copies):
    task = journey_task("churn", repeated_journey(n_copies) if n_copies > 1 else None)
    import_module("lightgbm")  # so that its import is not timed
    model, start, cpu_start = task.default(), time.perf_counter(), time.process_time()
    if method == "Default":
        task.answer(model, task.X)
    else:
        lightgbm(task, rival_features(task))
    cells = {
        "Fit and predict, s": time.perf_counter() - start,
        "CPU, s": time.process_time() - cpu_start,
        "Peak GB": memory() / GB,
    }
    if method == "Default":
        cells["One row, ms"] = 1000 * shortest_time(10, model.predict, task.X[-1])
    return cells


def database_costs():
    in_new_process(churn_cost, "Default", 1)  # compiles the kernels
    for method in "Aggregates + LightGBM", "Default":
        yield method, in_new_process(churn_cost, method, 1)
    yield "Default, ten times the rows", in_new_process(churn_cost, "Default", 10)


TABLES = (
    *(database_accuracy, database_ablations, link_targets, link_target_ablations),
    *(published_databases, published_link_targets, database_costs),
)

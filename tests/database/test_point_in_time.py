"""On random schemas: nothing from t on matters at t, and aggregates equal pandas'."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from database_helpers import START, Spy, with_tables
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from sklearn_linked import Database, LinkedClassifier, LinkedRegressor, NeighborFeatures


def day(days):
    return START + pd.to_timedelta(days, "D")


def random_database(seed):
    """Table t1 has times and points to t0. All else is drawn, cycles included."""
    rng = np.random.default_rng(seed)
    sizes = [40, 900, *rng.integers(20, 300, rng.integers(1, 4))]
    tables, foreign_keys, times = {}, {}, {}
    for index, n in enumerate(sizes):
        name = f"t{index}"
        table = {
            "id": rng.permutation(n),
            "x": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "kind": rng.choice(["a", "b", "c", None], n),
        }
        parents = [*[0] * (index == 1), *rng.integers(len(sizes), size=rng.integers(3))]
        for slot, parent in enumerate(parents):
            keys = pd.array(rng.integers(sizes[parent], size=n), "Int64")
            keys[rng.random(n) < 0.05] = None
            table[f"to{slot}"], foreign_keys[f"{name}.to{slot}"] = keys, f"t{parent}"
        if index == 1 or (index and rng.random() < 0.6):
            table["when"], times[name] = day(rng.integers(200, size=n)), "when"
        tables[name] = pd.DataFrame(table)
    primary_keys = dict.fromkeys(tables, "id")
    return Database(
        tables, primary_keys=primary_keys, foreign_keys=foreign_keys, times=times
    )


def rewritten(db, t, how, seed):
    """Delete or scramble all rows dated from t on."""
    rng, tables = np.random.default_rng(seed), db.tables
    for name in db.times:
        table = tables[name]
        is_late = table.when >= t
        if how == "delete":
            tables[name] = table[~is_late]
            continue
        table.loc[is_late, "x"] = 1e30
        table.loc[is_late, "kind"] = "z"
        table.loc[is_late, "when"] = t + (
            day(rng.integers(99, size=is_late.sum())) - START
        )
        for column in table.filter(like="to"):
            table.loc[is_late, column] = rng.permutation(table[column][is_late].array)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* dangling")
        return with_tables(db, tables)


def asked(db, days):
    ids = np.tile(np.arange(40), len(days))
    return db.rows("t0", ids, at=day(np.repeat(days, 40)), horizon="20D")


@pytest.mark.parametrize(
    "model, seed",
    [
        *((NeighborFeatures(), seed) for seed in range(8)),
        *((LinkedRegressor(Spy(), random_state=0), seed) for seed in range(3)),
    ],
)
def test_nothing_from_t_on_changes_a_fit_or_an_answer_at_t(model, seed):
    db, days = random_database(seed), [80, 100, 120]
    y = np.random.default_rng(seed).normal(size=40)[asked(db, days).ids]
    method = "predict" if hasattr(model, "predict") else "transform"
    answer = getattr(clone(model).fit(asked(db, days), y), method)
    expected = answer(asked(db, [150]))
    if expected.ndim == 2:
        assert not np.array_equal(answer(asked(db, [160])), expected)
    for how in "delete", "scramble":
        later = asked(rewritten(db, day(150), how, seed), [150])
        assert_array_equal(answer(later), expected)
        earlier = asked(rewritten(db, day(120), how, seed), days)
        refitted = getattr(clone(model).fit(earlier, y), method)
        assert_array_equal(refitted(asked(db, [150])), expected)


def test_the_default_learner_ignores_all_from_the_last_training_time_on():
    db, days = random_database(0), [80, 100, 120]
    y = np.random.default_rng(0).normal(size=40)[asked(db, days).ids]
    expected, found = (
        LinkedRegressor(random_state=0).fit(asked(d, days), y).predict(asked(db, [150]))
        for d in (db, rewritten(db, day(120), "scramble", 0))
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(4))
def test_an_event_does_not_see_later_or_simultaneous_events(seed):
    db = random_database(seed)
    events = db.tables["t1"].sort_values("when")
    step = NeighborFeatures().fit(db.rows("t1", events.id[:500]))
    row = events.iloc[700]
    tables = rewritten(db, row.when, "delete", seed).tables
    tables["t1"] = pd.concat([tables["t1"], events.iloc[[700]]])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* dangling")
        alone = with_tables(db, tables).rows("t1", [row.id])
    assert_array_equal(
        step.transform(alone)[0], step.transform(db.rows("t1", events.id))[700]
    )


def twin(name, rows, t):
    """Compute one named aggregate of some children in pandas; None if it is another."""
    if name in ("recency", "tenure"):
        since = rows.when.max() if name == "recency" else rows.when.min()
        return (t - since) / pd.Timedelta("1D") if len(rows) else np.nan
    if name == "last.x":
        return rows.x.iloc[-1] if len(rows) else np.nan
    parts = re.fullmatch(
        r"(?:(x|gap|kind=\w|x\.missing|to\d\.x)\.)?(\w+)\((\d+D|all)\)", name
    )
    if parts is None:
        return None
    column, statistic, window = parts.groups()
    if window != "all":
        rows = rows[rows.when >= t - pd.Timedelta(window)]
    if column is None:
        return len(rows) if statistic == "count" else rows.when.nunique()
    if column.startswith("kind="):
        values = (rows.kind == column[-1]).astype(float)
    else:
        values = rows.x.isna().astype(float) if column == "x.missing" else rows[column]
    if statistic == "std":
        return values.std(ddof=0) if values.count() > 1 else np.nan
    return values.agg(statistic)


@pytest.mark.parametrize("seed", range(4))
def test_aggregates_equal_pandas(seed):
    db = random_database(seed)
    rng, tables = np.random.default_rng(seed), db.tables
    events = tables["t1"]
    for path, parent in db.foreign_keys.items():
        if path.startswith("t1."):
            key, parents = path[3:], tables[parent].set_index("id")
            joined = parents.reindex(events[key]).set_axis(events.index)
            exists = joined.when <= events.when if "when" in joined else True
            events[f"{key}.x"] = joined.x.where(exists & joined.x.notna())
    X = db.rows("t0", rng.integers(40, size=4), at=day(rng.integers(60, 220, 4)))
    step = NeighborFeatures().set_output(transform="pandas").fit(asked(db, [150, 170]))
    found, checked = step.transform(X), set()
    names = [name for name in found if name.startswith(("t1.", "t1[to0]."))]
    for row, (parent, t) in enumerate(zip(X.ids, X.times, strict=True)):
        is_child = (events.to0 == parent).fillna(False) & (events.when < t)
        children = events[is_child].sort_values("when", kind="stable")
        children["gap"] = children.when.diff().dt.days.replace(0, np.nan)
        for name in names:
            rest = re.sub(r"^t1(\[to0\])?\.", "", name)
            expected = twin(rest, children, t)
            if expected is not None and not pd.isna(expected):
                assert_allclose(found[name][row], expected, 1e-5, 1e-6, err_msg=name)
                checked.add(rest)
    assert checked >= {
        "count(20D)",
        "x.sum(20D)",
        "x.max(all)",
        "gap.std(all)",
        "recency",
    }
    assert len(checked) > 40


def test_two_hop_aggregates_equal_pandas_and_lines_take_their_orders_time():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"id": range(300), "buyer": rng.integers(9, size=300)})
    orders["when"] = day(rng.integers(200, size=300))
    lines = pd.DataFrame({"order": rng.integers(300, size=900), "n": rng.random(900)})
    lines["item"] = rng.integers(9, size=900)
    nine = pd.DataFrame({"id": range(9)})
    db = Database(
        {"buyers": nine, "items": nine, "orders": orders, "lines": lines},
        primary_keys=dict.fromkeys(["buyers", "items", "orders"], "id"),
        foreign_keys={
            "orders.buyer": "buyers",
            "lines.order": "orders",
            "lines.item": "items",
        },
        times={"orders": "when"},
    )
    step = NeighborFeatures().set_output(transform="pandas")
    joined = lines.merge(orders, left_on="order", right_on="id")
    past = joined[joined.when < day(120)]
    recent = past[past.when >= day(92)]
    for table, column, rows, key in [
        ("buyers", "orders.lines.n.sum(28D)", recent, "buyer"),
        ("items", "lines.n.sum(all)", past, "item"),
    ]:
        found = step.fit_transform(db.rows(table, at=day(120), horizon="28D"))
        assert_allclose(found[column], rows.groupby(key).n.sum(), rtol=1e-5)
    found = step.fit_transform(db.rows("orders"))
    own = lines.groupby("order").n.sum().reindex(orders.id, fill_value=0)
    assert_allclose(found["lines.n.sum(all)"], own, rtol=1e-5)
    earlier = [
        ((orders.buyer == o.buyer) & (orders.when < o.when)).sum()
        for o in orders.itertuples()
    ]
    assert_array_equal(found["buyer.orders.count(all)"], earlier)


@pytest.mark.parametrize("times", [{}, {"calls": "when"}])
def test_counts_of_the_same_and_the_opposite_link_equal_pandas(times):
    rng = np.random.default_rng(0)
    calls = pd.DataFrame(rng.integers(12, size=(200, 2)), columns=["a", "b"])
    calls["when"] = rng.integers(50, size=200)
    db = Database(
        {"people": pd.DataFrame({"id": range(12)}), "calls": calls},
        primary_keys={"people": "id"},
        foreign_keys={"calls.a": "people", "calls.b": "people"},
        times=times,
    )
    step = NeighborFeatures().set_output(transform="pandas")
    found = step.fit_transform(db.rows("calls"))
    a, b, when = calls.to_numpy().T[:, :, None]
    is_seen = (when if times else np.inf) > when.T
    opposite = (a == b.T) & (b == a.T) & is_seen
    assert_array_equal(found["reverse(a, b).count(all)"], opposite.sum(axis=1))
    if times:
        same = (a == a.T) & (b == b.T) & is_seen
        assert_array_equal(found["same(a, b).count(all)"], same.sum(axis=1))


@pytest.mark.parametrize("horizon", [None, "20D", "30D"])
def test_a_target_is_known_only_once_its_horizon_has_passed(horizon):
    people = pd.DataFrame({"id": range(30), "age": np.arange(30) % 7, "born": START})
    db = Database(
        {"people": people}, primary_keys={"people": "id"}, times={"people": "born"}
    )
    days = np.repeat([20, 40, 60, 80], 30)
    X = db.rows("people", np.tile(people.id, 4), at=day(days), horizon=horizon)
    y = np.random.default_rng(0).normal(size=120)
    first, second = (
        LinkedRegressor(Spy(), random_state=0).fit(X, targets).estimator_.table_
        for targets in (y, y + (days == 40))
    )
    # Rows at day 20 have gaps, which are filled from all the training rows.
    is_changed = (first != second).any(axis=1)[days > 40]
    wanted = {None: [], "20D": [60, 80], "30D": [80]}[horizon]
    assert np.unique(days[days > 40][is_changed]).tolist() == wanted


@pytest.mark.parametrize("seed, table", [(0, "t0"), (1, "t1"), (2, "t1"), (3, "t1")])
def test_shuffled_targets_score_at_chance(seed, table):
    db = random_database(seed)
    if table == "t0":
        X = asked(db, range(10, 200, 10))
    elif seed == 1:
        X = db.rows(table, horizon=0)
    else:
        untimed = {"primary_keys": db.primary_keys, "foreign_keys": db.foreign_keys}
        X = Database(db.tables, **untimed).rows(table)
    y = np.random.default_rng(seed).integers(2, size=len(X))
    model = LinkedClassifier(random_state=0).fit(X[:450], y[:450])
    found = model.predict_proba(X[450:])[:, 1]
    assert abs(roc_auc_score(y[450:], found) - 0.5) < 0.09
    assert model.learner_losses_["blend"] > 0.93 * np.log(2)

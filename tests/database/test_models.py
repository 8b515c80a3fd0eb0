"""Supervised models on a database's rows, on links, and on a timed graph's nodes."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from database_helpers import Spy, shop, shop_tables
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linked import (
    Database,
    Graph,
    LinkedClassifier,
    LinkedRegressor,
    NeighborFeatures,
    forget,
    predict,
)
from sklearn_linked.inspection import explain_prediction, feature_importances
from sklearn_linked.model_selection import HorizonSplit

DB = shop()
X, AHEAD = DB.targets("customers", "orders", horizon="28D")
IS_TEST = X.times.max() == X.times


@pytest.fixture(scope="module")
def churn():
    return LinkedClassifier(random_state=0).fit(X[~IS_TEST], AHEAD[~IS_TEST] == 0)


def ratings(n=4000, seed=0):
    """Stars come from each end's effect, and from whether their tastes match."""
    rng = np.random.default_rng(seed)
    users, films = np.divmod(rng.choice(100 * 80, n, replace=False), 80)
    effects, tastes = rng.normal(0, 0.5, 180), rng.choice([-1, 1], 180)
    stars = effects[users] + effects[100 + films] + tastes[users] * tastes[100 + films]
    names = {
        "user": [f"user-{u}-" for u in users],
        "film": [f"film-{f}-" for f in films],
    }
    return pd.DataFrame(names | {"stars": 3 + stars + rng.normal(0, 0.3, n)})


def ratings_database(table):
    ends = {f"{end}s": table[[end]].drop_duplicates() for end in ("user", "film")}
    return Database(
        ends | {"ratings": table},
        primary_keys={"users": "user", "films": "film"},
        foreign_keys={"ratings.user": "users", "ratings.film": "films"},
    )


def rating_rows(table, kind):
    """Return the ratings as X, and the row of `table` that each one is."""
    if kind == "database":
        return ratings_database(table).rows("ratings", drop="stars"), np.arange(
            len(table)
        )
    roles = {"source": "user", "target": "film", "weight": "stars"}
    edges = Graph.from_edgelist(table, bipartite=True, **roles).edges
    pairs = pd.MultiIndex.from_frame(table[["user", "film"]])
    return edges, pairs.get_indexer(list(map(tuple, edges.pairs)))


def test_churn_is_found_and_one_row_gets_the_same_answer(churn):
    found = churn.predict_proba(X[IS_TEST])
    assert roc_auc_score(AHEAD[IS_TEST] == 0, found[:, 1]) > 0.9
    assert_allclose(churn.predict_proba(X[IS_TEST][7]), found[[7]], atol=1e-9)
    loaded = pickle.loads(pickle.dumps(churn))
    assert_array_equal(loaded.predict_proba(X[IS_TEST]), found)
    # Private modules move, and scikit-learn's objects may not outlast a release.
    assert not re.search(rb"sklearn_linked\._|sklearn\.", pickle.dumps(churn))


def test_a_newer_database_may_have_other_rows_in_another_order(churn):
    tables = shop_tables()
    newcomer = pd.DataFrame({"id": ["new"], "age": [30], "city": ["Rome"]})
    tables["customers"] = pd.concat([newcomer, tables["customers"][::-1]])
    tables["products"] = tables["products"][::-1]
    found = churn.predict_proba(shop(tables).rows("customers"))
    assert_allclose(found[:0:-1], churn.predict_proba(DB.rows("customers")), atol=1e-6)
    assert np.isfinite(found[0]).all()


def test_another_schema_is_refused_by_name(churn):
    tables = shop_tables()
    orders = tables["orders"]
    for db, message in [
        (shop(tables | {"orders": orders.drop(columns="amount")}), "orders.amount"),
        (shop(tables | {"orders": orders.assign(amount="a lot")}), "orders.amount"),
        (shop(times={}), "'orders' has other keys or times"),
    ]:
        with pytest.raises(ValueError, match=message):
            churn.predict(db.rows("customers"))
    with pytest.raises(ValueError, match="rows of table 'customers'"):
        churn.predict(DB.rows("orders"))
    with pytest.raises(ValueError, match=r"db\.rows"):
        predict(churn, ["customer-3"])


def test_an_empty_table_is_no_obstacle(churn):
    tables = shop_tables()
    empty = shop(tables | {"orders": tables["orders"][:0]}).rows("customers")
    assert np.isfinite(churn.predict_proba(empty)).all()
    noise = np.random.default_rng(0).normal(size=120)
    y = tables["customers"].age + noise
    assert LinkedRegressor(random_state=0).fit(empty, y).score(empty, y) > 0.95


def test_pipelines_and_searches_take_rows():
    pipe = make_pipeline(NeighborFeatures(), StandardScaler(), LogisticRegression())
    grid = {"neighborfeatures__n_hops": [0, 1]}
    search = GridSearchCV(pipe, grid, cv=HorizonSplit(2), scoring="roc_auc")
    search.fit(X, AHEAD == 0)
    assert search.cv_results_["mean_test_score"][0] < 0.7 < 0.9 < search.best_score_
    assert "orders.amount.sum(28D)" in search.best_estimator_[0].get_feature_names_out()
    model = make_pipeline(LinkedRegressor(Ridge(), random_state=0))
    assert cross_val_score(model, X, AHEAD, cv=HorizonSplit(1))[0] > 0.4


def test_three_classes_and_sample_weights():
    labels = np.array(["none", "few", "many"])[np.digitize(AHEAD, [1, 6])]
    is_train = ~IS_TEST & (X.times >= X.times.unique()[-4])
    model = LinkedClassifier(random_state=0)
    expected = model.fit(X[is_train], labels[is_train]).predict(X[IS_TEST])
    assert np.mean(expected == labels[IS_TEST]) > 0.6
    weights = is_train * np.where(labels == "many", 20, 1)
    found = model.fit(X, labels, sample_weight=weights).predict(X[IS_TEST])
    assert np.mean(found == "many") > np.mean(expected == "many")


@pytest.mark.parametrize(
    "target", [lambda a: a, np.log, lambda a: a > 30, lambda a: (a > 10) & (a < 30)]
)
def test_a_column_that_reproduces_the_target_is_refused(target):
    y = target(DB.tables["orders"].amount)
    with pytest.raises(
        ValueError, match=r"orders.amount reproduces y.*drop=\['amount'\]"
    ):
        LinkedRegressor(Spy()).fit(DB.rows("orders"), y)
    step = NeighborFeatures().fit(DB.rows("orders", drop=["amount"]), y)
    assert not any("amount" in name for name in step.get_feature_names_out())


def test_text_gives_words_but_no_stop_words_and_may_spell_numbers():
    notes = [f"The parcel {i} was {'late' if i % 3 else 'fine'}" for i in range(60)]
    table = pd.DataFrame({"note": notes, "price": [f"${i}.50" for i in range(60)]})
    table.loc[:9, "note"] = "Thanks"
    step = NeighborFeatures().set_output(transform="pandas")
    found = step.fit_transform(Database({"t": table}).rows("t"))
    words = re.findall(r"contains\((\w+)", " ".join(found))
    assert sorted(words) == ["fine", "late", "parcel", "thanks"]
    assert_array_equal(found["note.contains(late)"], table.note.str.contains("late"))
    assert_array_equal(found["price"], np.arange(60) + 0.5)


@pytest.mark.parametrize("name", ["shop_id", "shopId", "ID shop", "zip_code", "upc"])
def test_a_numeric_id_that_is_no_key_is_a_category(name):
    tables = shop_tables()
    orders = tables["orders"]
    orders[name] = np.where(orders.index % 7, orders.index % 3 * 50, np.nan)
    orders["basket_id"] = orders.index // 2
    step = NeighborFeatures().set_output(transform="pandas")
    table = step.fit_transform(shop(tables).rows("customers"))
    assert not table.filter(
        regex=rf"basket_id(?!\.distinct)|{name}\.(sum|mean|m..\(|std)"
    ).size
    expected = (orders[name] == 50).groupby(orders.customer).sum()
    found = table[f"orders.{name}=50.sum(all)"]
    assert_array_equal(found, expected[tables["customers"].id])


def test_a_numeric_id_is_a_category_of_a_graphs_nodes():
    tables = shop_tables()
    tables["products"]["maker_id"] = np.arange(30) % 2 + 700
    names = list(shop(tables).graph("orders").attribute_names)
    assert [name for name in names if "maker" in name] == [
        "maker_id=700",
        "maker_id=701",
    ]


def test_the_thread_count_changes_no_answer(churn):
    model = LinkedClassifier(random_state=0, n_jobs=1)
    model.fit(X[~IS_TEST], AHEAD[~IS_TEST] == 0)
    assert_array_equal(model.predict_proba(X), churn.predict_proba(X))


def test_a_skewed_own_column_is_followed_into_its_tail():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(4, 1.5, 900), "z": rng.random(900)})
    rows, y = Database({"t": table}).rows("t"), 1.1 * table.x + rng.normal(size=900)
    model = LinkedRegressor(random_state=0).fit(rows[:600], y[:600])
    assert model.score(rows[600:], y[600:]) > 0.995


def test_a_column_whose_scale_grew_later_does_not_carry_predictions_away():
    rng = np.random.default_rng(0)
    common, y = rng.normal(10, 2, 900), rng.normal(size=900)
    table = pd.DataFrame({"gross": common + y, "costs": common})
    table.loc[600:, "costs"] *= 10
    rows = Database({"t": table}).rows("t")
    model = LinkedRegressor(random_state=0).fit(rows[:600], y[:600])
    widest_difference = np.ptp(table[:600].to_numpy())
    assert np.abs(model.predict(rows[600:])).max() < widest_difference


def test_labels_travel_through_a_table_of_friendships():
    rng = np.random.default_rng(0)
    pairs = rng.integers(400, size=(6000, 2))
    y = rng.integers(2, size=400)
    pairs = pairs[(y[pairs[:, 0]] == y[pairs[:, 1]]) | (rng.random(6000) < 0.2)]
    rows = Database(
        {"people": pd.DataFrame({"id": range(400)}), "friends": pd.DataFrame(pairs)},
        primary_keys={"people": "id"},
        foreign_keys={"friends.0": "people", "friends.1": "people"},
    ).rows("people")
    model = LinkedClassifier(random_state=0).fit(rows[:250], y[:250])
    assert model.score(rows[250:], y[250:]) > 0.9


@pytest.mark.parametrize("kind", ["database", "graph"])
def test_ratings_need_the_factors(kind):
    table = ratings()
    rows, order = rating_rows(table, kind)
    y = table.stars.to_numpy()[order]
    model = LinkedRegressor(random_state=0).fit(rows[:3200], y[:3200])
    assert r2_score(y[3200:], model.predict(rows[3200:])) > 0.85


@pytest.mark.parametrize("kind", ["database", "graph"])
def test_a_links_own_rating_is_in_none_of_its_features(kind):
    table, model = ratings(1500), LinkedRegressor(Spy(), random_state=0)
    rows, order = rating_rows(table, kind)
    before = model.fit(rows[:1200], table.stars[order][:1200]).predict(rows)
    assert_array_equal(before[:1200], model.estimator_.table_)
    table.loc[order[[5, 1300]], "stars"] += 3
    rows, _ = rating_rows(table, kind)
    after = clone(model).fit(rows[:1200], table.stars[order][:1200]).predict(rows)
    assert_array_equal(after[5], before[5])
    assert (after != before).any(axis=1).sum() > 100


@pytest.mark.parametrize("kind", ["database", "graph"])
def test_forget_removes_a_user_and_the_ratings(kind):
    table = ratings(1500)
    rows, order = rating_rows(table, kind)
    model = LinkedRegressor(Ridge(), random_state=0).fit(rows, table.stars[order])
    own = table.stars[table.user == "user-7-"].to_numpy()
    assert own[0].tobytes() in pickle.dumps(model)
    stored = pickle.dumps(forget(model, ["user-7-"]))
    assert b"user-7-" not in stored
    assert b"user-8-" in stored
    assert not any(stars.tobytes() in stored for stars in own)
    assert np.isfinite(model.predict(rows)).all()
    link = table[table.user == "user-8-"].iloc[0]
    forget(model, links=[(link.user, link.film)])
    assert link.stars.tobytes() not in pickle.dumps(model)


def test_forget_removes_a_customer(churn):
    model = forget(pickle.loads(pickle.dumps(churn)), ["customer-119"])
    assert b"customer-119" in pickle.dumps(churn)
    assert b"customer-119" not in pickle.dumps(model)
    assert model.score(X[IS_TEST], AHEAD[IS_TEST] == 0) > 0.8


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("view", ["events", "edges"])
def test_a_timed_link_sees_only_earlier_weights(view, directed):
    rng = np.random.default_rng(0)
    ends = rng.integers(15, size=600)
    table = pd.DataFrame(
        {"source": ends, "target": (ends + rng.integers(1, 9, 600)) % 15}
    )
    table = table.assign(weight=rng.uniform(1, 3, 600), time=np.arange(600))
    rows = getattr(Graph.from_edgelist(table, directed=directed), view)
    model = LinkedRegressor(Spy(), random_state=0).fit(rows[:60], rows.weights[:60])
    table.loc[table.time >= rows.times[80], "weight"] += 5
    changed = getattr(Graph.from_edgelist(table, directed=directed), view)
    assert_array_equal(model.predict(changed[:81]), model.predict(rows[:81]))
    assert not np.array_equal(model.predict(changed[81:]), model.predict(rows[81:]))


def test_a_timed_graphs_nodes_get_recency_and_windows():
    db, cutoff = shop(shop_tables(400)), pd.Timestamp("2024-09-01")
    y = db.targets("customers", "orders", horizon="28D", at=cutoff)[1] == 0
    customers = db.graph("orders", at=cutoff)[:400]
    model = LinkedClassifier(random_state=0).fit(customers[:250], y[:250])
    assert roc_auc_score(y[250:], model.predict_proba(customers[250:])[:, 1]) > 0.9

    step = (
        NeighborFeatures(1)
        .set_output(transform="pandas")
        .fit(db.graph("orders", at=cutoff))
    )
    orders = db.tables["orders"].query("placed < @cutoff")
    recent = orders[orders.placed > orders.placed.max() - pd.Timedelta("28D")]
    expected = recent.customer.value_counts().reindex(customers.names, fill_value=0)
    assert_array_equal(step.transform(customers)["orders.count(28D)"], expected)


def test_shares_add_up_to_the_prediction(churn):
    rows = X[IS_TEST][:5]
    shares = explain_prediction(churn, rows)
    totals = shares.sum(axis=1) + shares.attrs["baseline"]
    assert_allclose(totals, churn.predict_proba(rows)[:, 1], atol=1e-6)
    assert shares.index.tolist() == rows.ids.tolist()
    importances = feature_importances(
        churn, X[IS_TEST], AHEAD[IS_TEST] == 0, by="table"
    )
    assert importances["orders"] > 0.3 > 0.05 > importances.get("products", 0)
    with pytest.raises(ValueError, match="classes seen in fit"):
        feature_importances(churn, rows, [*"abcde"])


def test_a_linear_models_shares_are_its_terms():
    rows = DB.rows("customers")
    y = DB.tables["customers"].age + np.random.default_rng(0).normal(size=120)
    pipe = make_pipeline(NeighborFeatures(0), Ridge()).fit(rows, y)
    table = pipe[0].transform(rows)
    terms = (table - np.median(table, axis=0)) * pipe[1].coef_
    shares = explain_prediction(pipe, rows)
    assert_allclose(shares[pipe[0].get_feature_names_out()], terms, atol=1e-4)
    importances = feature_importances(pipe, rows, y)
    assert importances.index.tolist() == ["customers.age", "customers.city"]
    assert importances["customers.age"] == pytest.approx(2, abs=0.4)


def test_a_skewed_targets_predictions_keep_their_total_and_sign():
    X, y = shop(shop_tables(250)).targets(
        "customers", "orders", horizon="28D", column="amount", agg="sum"
    )
    found = LinkedRegressor(random_state=0).fit(X, y).predict(X)
    assert found.min() >= 0
    assert found.sum() == pytest.approx(y.sum(), rel=0.08)


def test_links_may_be_asked_about_in_a_graph_of_their_own():
    table = ratings(2500)
    train, order = rating_rows(table[:2000], "graph")
    model = LinkedRegressor(Spy(), random_state=0).fit(train, table.stars[order])
    alone, alone_order = rating_rows(table[2000:], "graph")
    found = model.predict(alone)
    # The first feature is the user's degree, to which questions add nothing.
    degrees = table.user[:2000].value_counts()
    assert_array_equal(found[:, 0], degrees[alone.pairs[:, 0]])
    # The last ones come from the training targets, as they do in the whole graph.
    whole, whole_order = rating_rows(table, "graph")
    expected = model.predict(whole[np.argsort(whole_order)[2000 + alone_order]])
    assert_allclose(found[:, -8:], expected[:, -8:], rtol=1e-5)


def test_rows_of_one_cutoff_do_not_validate_each_other():
    # Each row comes many times, with a target that is noise.
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3))).assign(time=0)
    ids = np.repeat(np.arange(80), 10)
    rows = Database({"t": table}, times={"t": "time"}).rows("t", ids, at=1 + ids // 40)
    y = rng.normal(size=80)[ids]
    assert LinkedRegressor(random_state=0).fit(rows, y).learner_losses_["trees"] > 0.7


def test_a_rare_class_that_the_latest_rows_lack_is_still_ranked():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1000), "time": np.arange(1000)})
    y = (table.x + rng.normal(0, 0.3, 1000) > 2) & (table.time < 750)
    rows = Database({"t": table}, times={"t": "time"}).rows("t", at=table.time)
    found = LinkedClassifier(random_state=0).fit(rows, y).predict_proba(rows)[:, 1]
    assert roc_auc_score(y, found) > 0.95
    assert found.mean() == pytest.approx(y.mean(), rel=0.5)


def test_a_gap_that_training_never_saw_is_no_low_value():
    x = np.random.default_rng(0).normal(size=600)

    def rows(values):
        return Database({"things": pd.DataFrame({"x": values})}).rows("things")

    model = LinkedRegressor(random_state=0).fit(rows(x), np.abs(x))
    lowest, middle, gap = model.predict(rows([x.min(), np.median(x), np.nan]))
    assert abs(gap - middle) < 0.1 * (lowest - middle)


def test_clear_tastes_show_among_few_ratings():
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.choice(300 * 200, 9000, replace=False), 200)
    tastes = rng.normal(size=(300, 2))[users] * rng.normal(size=(200, 2))[films]
    effects = rng.normal(0, 0.4, 300)[users] + rng.normal(0, 0.5, 200)[films]
    y = effects + 0.5 * tastes.sum(axis=1) + rng.normal(0, 0.5, 9000)
    tables = {
        "users": pd.DataFrame({"id": range(300)}),
        "films": pd.DataFrame({"id": range(200)}),
    }
    X = Database(
        tables | {"ratings": pd.DataFrame({"user": users, "film": films})},
        primary_keys={"users": "id", "films": "id"},
        foreign_keys={"ratings.user": "users", "ratings.film": "films"},
    ).rows("ratings")
    predicted = (
        LinkedRegressor(random_state=0).fit(X[:7200], y[:7200]).predict(X[7200:])
    )
    # The noise alone leaves 0.5, and the effects alone 0.87.
    assert np.std(predicted - y[7200:]) < 0.66


@pytest.mark.parametrize("bipartite", [True, False])
def test_a_pairs_rating_does_not_depend_on_the_other_pairs_asked(bipartite):
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.choice(60 * 40, 900, replace=False), 40)
    counts = np.bincount(films)
    table = pd.DataFrame({"source": users, "target": 100 + films})
    table["weight"] = counts[films] / 5 + rng.normal(0, 0.2, 900)
    edges = Graph.from_edgelist(table[:800], bipartite=bipartite).edges
    model = LinkedRegressor(random_state=0).fit(edges, edges.weights)

    def ask(pairs):
        return Graph.from_edgelist(pairs, bipartite=bipartite).edges

    together = ask(table[800:][["source", "target"]])
    alone = [model.predict(ask([tuple(pair)]))[0] for pair in together.pairs[:10]]
    assert_allclose(alone, model.predict(together)[:10], rtol=1e-5)


def degree_network(seed, prefix):
    """Return links whose target is the log degree of their item."""
    rng = np.random.default_rng(seed)
    pairs = {"user": rng.integers(200, size=2000), "item": rng.geometric(0.04, 2000)}
    table = pd.DataFrame(pairs).drop_duplicates().map(f"{prefix}{{}}".format)
    table["weight"] = 1 + np.log(table.groupby("item").item.transform("size"))
    return Graph.from_edgelist(table, bipartite=True).edges


def test_another_network_keeps_its_own_links():
    first, second = degree_network(0, "a"), degree_network(1, "b")
    model = LinkedRegressor(random_state=0).fit(first, first.weights)
    assert np.corrcoef(model.predict(second), second.weights)[0, 1] > 0.8


def test_questions_are_refused_if_the_model_kept_few_of_the_links():
    edges = degree_network(0, "a")
    model = LinkedRegressor(random_state=0).fit(edges[:400], edges.weights[:400])
    questions = Graph.from_edgelist(edges.pairs[400:420], bipartite=True).edges
    with pytest.raises(ValueError, match="Pass a view of a graph that has them"):
        model.predict(questions)

"""`AttributeTransformer()` without a transformer."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_linked import AttributeTransformer, Graph, LinkedClustering


def encoded(cells):
    step = AttributeTransformer().set_output(transform="pandas")
    return step.fit_transform(pd.DataFrame({"x": cells}))


def z_scores(values):
    return (np.array(values) - np.mean(values)) / np.std(values)


@estimator_checks.parametrize_with_checks([AttributeTransformer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "cells",
    [
        [1200.5, None, -3, 800],
        [1200.5, np.inf, -3, 800],
        pd.array([1200.5, None, -3, 800], dtype="Float64"),
        ["$1,200.50", "n/a", "-$3", " 800 "],
        ["1.200,50 €", "", "-3", "800"],
        ["1.2005e3", "NULL", -3, 800.0],
    ],
    ids=str,
)
def test_numbers_in_any_spelling(cells):
    table = encoded(cells)
    assert table["x is missing"].tolist() == [0, 1, 0, 0]
    assert_allclose(table["x"], np.insert(z_scores([1200.5, -3, 800]), 1, 0), atol=1e-6)


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime(["2024-01-02", None, "2024-01-31", "2024-03-01"]),
        pd.to_datetime(["2024-01-02", None, "2024-01-31", "2024-03-01"], utc=True),
        pd.to_timedelta([2, None, 31, 61], unit="D"),
        [datetime.date(2024, 1, 2), None, "2024-01-31T00:00:00Z", "2024/3/1"],
        ["1/2/2024", "", "1/31/24", "3/1/2024 12:00 AM"],
        ["02.01.2024", "?", "31.01.2024", "2024-03-01"],
        ["Jan 2, 2024", "-", "31 January 2024", "1-Mar-24"],
    ],
    ids=lambda cells: repr(cells[0]),
)
def test_dates_in_any_spelling(cells):
    expected = np.insert(z_scores([2, 31, 61]), 1, 0)
    assert_allclose(encoded(cells)["x"], expected, atol=1e-6)


def test_doubtful_cells_are_pointed_out():
    with pytest.raises(ValueError, match="'x' is ambiguous.*month first or day first"):
        encoded(["1/2/2024", "3/4/2024"])
    with pytest.raises(ValueError, match="'1,234' may have a decimal mark"):
        encoded(["1,234", "5,678"])
    with pytest.warns(UserWarning, match="1 other cell.*'ask Bo'"):
        table = encoded([*map(str, range(19)), "ask Bo"])
    assert table["x is missing"].sum() == 1


@pytest.mark.parametrize("n_zeros", [0, 900])
def test_outliers_keep_their_order_and_leave_the_rest_their_spread(n_zeros):
    values = np.r_[-9999, np.zeros(n_zeros), np.linspace(20, 60, 97), 1e4, 1e9]
    scores = encoded(values)["x"].to_numpy()
    assert (np.diff(scores) >= 0).all()
    assert np.abs(scores).max() <= 4.5
    assert scores[-3] - scores[n_zeros + 1] > 1.5


@pytest.fixture
def customers():
    return pd.DataFrame(
        {
            "email": [f"c{index}x" for index in range(24)],
            "order_id": range(24),
            "zip": ["01234", "99501"] * 12,
            "plan": ["Gold", " gold", "FREE", None] * 6,
            "tier": pd.Categorical([1, 2, 3] * 8),
            "member": ["yes", "No"] * 12,
            "note": ["the parcel came far too late", "very happy with the parcel"] * 12,
            "tags": [["tea", f"t{index // 2}"] for index in range(24)],
            "empty": None,
        }
    )


def test_each_column_is_taken_for_what_it_is(customers):
    step = AttributeTransformer()
    graph = step.fit_transform(Graph(sp.eye_array(24, k=1), customers))
    assert list(step.column_kinds_.values()) == [
        *("ignored", "ignored", "category", "category", "category"),
        *("flag", "text", "text", "ignored"),
    ]
    table = pd.DataFrame(graph.attributes.toarray(), columns=graph.attribute_names)
    assert table["plan = gold"].tolist() == [1, 1, 0, 0] * 6
    assert table["plan is missing"].tolist() == [0, 0, 0, 1] * 6
    assert table["member"].tolist() == [1, 0] * 12
    expected = TfidfVectorizer().fit_transform(customers["note"]).toarray()
    assert_allclose(table.filter(like="note has"), expected, rtol=1e-6)


def test_later_rows_are_encoded_as_the_fitted_ones(customers):
    stored = pickle.dumps(AttributeTransformer().fit(customers))
    assert b"sklearn_linked._" not in stored
    step = pickle.loads(stored)
    expected = step.transform(customers).toarray()[:1]
    assert_allclose(step.transform(customers[:1].assign(tier=1.0)).toarray(), expected)
    expected[0, step.get_feature_names_out() == "plan = gold"] = 0
    assert_allclose(step.transform(customers[:1].assign(plan="?!")).toarray(), expected)
    with pytest.raises(ValueError, match="feature names"):
        step.transform(customers.iloc[:, ::-1])


def test_fitting_sees_only_the_view():
    graph = Graph(sp.eye_array(3, k=1), pd.DataFrame({"x": [0, 2, 3]}))
    step = AttributeTransformer().fit(graph[:2])
    assert step.transform(graph).attributes.ravel().tolist() == [-1, 1, 2]


def test_texts_and_sparse_matrices_need_no_table():
    links, texts = sp.eye_array(2, k=1), ["red fox", "red hen"]
    words = AttributeTransformer().fit_transform(Graph(links, texts))
    assert words.attribute_names.tolist() == ["x0 has fox", "x0 has hen", "x0 has red"]
    again = AttributeTransformer().fit_transform(words)
    assert (again.attributes != words.attributes).nnz == 0
    assert again.attribute_names.tolist() == words.attribute_names.tolist()


def test_a_table_with_nothing_in_it_is_refused(customers):
    with pytest.raises(ValueError, match="nothing to encode"):
        AttributeTransformer().fit(customers[["email", "empty"]])


def test_a_scale_with_an_open_end_keeps_its_top_level():
    assert encoded(["1", "2"] * 20 + ["3+"] * 2)["x = 3+"].sum() == 2


def test_an_embedding_in_one_column_becomes_numbers():
    vectors = np.random.default_rng(0).normal(size=(30, 3))
    found = encoded([*vectors, None])
    assert list(found) == ["x[0]", "x[1]", "x[2]"]
    assert_allclose(found["x[1]"], [*z_scores(vectors[:, 1]), 0], atol=1e-5)
    step = AttributeTransformer().fit(pd.DataFrame({"x": list(vectors)}))
    with pytest.raises(ValueError, match="lists of 3 numbers, but row 0"):
        step.transform(pd.DataFrame({"x": [[0.5, 1.5]]}))


def test_short_tags_are_kept():
    table = pd.DataFrame({"x": [["C", "C++"], ["R", 7], ["C"]]})
    names = AttributeTransformer().fit(table).get_feature_names_out()
    assert list(names) == ["x has 7", "x has c", "x has c++", "x has r"]


@pytest.mark.parametrize("name", ["storeId", "StoreID", "zip_code", "category"])
def test_numbers_named_like_codes_are_categories(name):
    step = AttributeTransformer().fit(pd.DataFrame({name: [3, 5, 9] * 10}))
    assert step.column_kinds_ == {name: "category"}


@pytest.mark.parametrize(
    ("constant", "later"),
    [
        (2024, [2019, 2031]),
        (pd.Timestamp("2024-05-01"), pd.to_datetime(["2019-01-01", "2031-01-01"])),
        ([0.5, 2.5], [[-3.5, 9.5], [7.5, 0.25]]),
    ],
)
def test_what_was_constant_in_fit_stays_zero(constant, later):
    step = AttributeTransformer().fit(pd.DataFrame({"x": [constant] * 30}))
    found = step.transform(pd.DataFrame({"x": later}))
    assert found.size
    assert_allclose(found, 0)


def test_a_pipeline_answers_when_a_constant_starts_to_vary():
    links = sp.block_diag([1 - np.eye(50)] * 2)
    table = pd.DataFrame({"spend": np.arange(100.0), "fee": 20.5})
    pipe = make_pipeline(AttributeTransformer(), LinkedClustering(2, random_state=0))
    expected = pipe.fit(Graph(links, table)).predict(Graph(links, table))
    later = Graph(links, table.assign(fee=np.linspace(5, 40, 100)))
    assert_allclose(pipe.predict(later), expected)

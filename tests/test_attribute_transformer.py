import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graph_helpers import links_of
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    StandardScaler,
)

from sklearn_linked import AttributeTransformer, Edges, Graph

ADJACENCY = sp.eye_array(4, k=1)
TEXTS = ["red fox", "red hen", "blue jay", "blue fox"]
TABLE = pd.DataFrame({"bio": TEXTS, "kind": list("abab"), "age": [1.0, 2.0, 3.0, 10.0]})
GRAPH = Graph(ADJACENCY, TABLE, names=list("wxyz"))


def encoder():
    return AttributeTransformer(
        make_column_transformer(
            (CountVectorizer(), "bio"),
            (OneHotEncoder(handle_unknown="ignore"), ["kind"]),
            sparse_threshold=1,
            verbose_feature_names_out=False,
        )
    )


def test_fitting_sees_the_view_and_transforming_its_neighbors():
    view = encoder().fit_transform(GRAPH[[1, 0]])
    assert view.names.tolist() == ["x", "w"]
    assert view.attribute_names.tolist() == ["fox", "hen", "red", "kind_a", "kind_b"]
    assert view.attributes.toarray().tolist() == [[0, 1, 1, 0, 1], [1, 0, 1, 1, 0]]
    whole = encoder().fit(GRAPH[[1, 0]]).transform(GRAPH)
    assert (Graph._of(view._data).attributes != whole.attributes).nnz == 0
    assert whole.attributes.toarray()[3].tolist() == [1, 0, 0, 0, 1]
    assert links_of(whole) == links_of(GRAPH)


def test_views_of_one_graph_are_encoded_once_for_each_fit():
    calls = []
    inner = FunctionTransformer(lambda X: calls.append(len(X)) or X[["age"]])
    step = AttributeTransformer(inner).fit(GRAPH)
    calls.clear()
    ages = [step.transform(GRAPH[[row]]).attributes["age"].item() for row in (3, 0)]
    assert (ages, calls) == ([10, 1], [4])
    step.set_params(transformer=encoder().transformer).fit(GRAPH)
    assert step.transform(GRAPH[[3]]).shape == (1, 7)


def test_a_link_view_stays_one_and_is_fitted_on_every_node():
    edges = encoder().fit_transform(GRAPH.edges[[2]], y=[0])
    assert isinstance(edges, Edges)
    assert links_of(edges) == links_of(GRAPH.edges[[2]])
    assert edges._for_fit().features.shape == (4, 7)


@pytest.mark.parametrize(
    "texts", [TEXTS, TABLE[["bio"]], TABLE["bio"], np.array(TEXTS)[:, None]], ids=type
)
@pytest.mark.parametrize(
    "inner",
    [TfidfVectorizer(), make_pipeline(CountVectorizer(), TfidfTransformer())],
    ids=type,
)
def test_a_single_column_of_text(texts, inner):
    expected = TfidfVectorizer().fit_transform(TEXTS).toarray()
    graph = AttributeTransformer(inner).fit_transform(Graph(ADJACENCY, texts))
    assert_allclose(graph.attributes.toarray(), expected, rtol=1e-6)
    assert graph.attribute_names.tolist() == ["blue", "fox", "hen", "jay", "red"]
    assert_allclose(
        AttributeTransformer(inner).fit_transform(texts).toarray(), expected
    )


def test_labels_reach_a_supervised_transformer_and_names_carry_through():
    pipeline = make_pipeline(encoder(), AttributeTransformer(SelectKBest(chi2, k=2)))
    graph = pipeline.fit_transform(GRAPH, [0, 0, 1, 1])
    assert graph.attribute_names.tolist() == ["blue", "red"]
    assert pipeline.get_feature_names_out().tolist() == ["blue", "red"]
    assert pickle.loads(pickle.dumps(pipeline)).transform(GRAPH).shape == (4, 2)


def test_gaps_may_be_filled_by_a_later_step():
    graph = Graph(ADJACENCY, pd.DataFrame({"age": [1, np.nan, 3, 2]}))
    steps = (AttributeTransformer(step) for step in (MaxAbsScaler(), SimpleImputer()))
    filled = make_pipeline(*steps).fit_transform(graph)
    assert_allclose(filled.attributes.ravel(), [1 / 3, 2 / 3, 1, 2 / 3], rtol=1e-6)


def test_a_transformer_without_names_leaves_the_columns_unnamed():
    double = AttributeTransformer(FunctionTransformer(lambda X: 2 * X.to_numpy()))
    graph = double.fit_transform(Graph(ADJACENCY, TABLE[["age"]]))
    assert graph.attributes.ravel().tolist() == [2, 4, 6, 20]
    assert graph.attribute_names is None


@pytest.mark.parametrize("is_global", [False, True])
def test_pandas_output(is_global):
    steps = encoder(), AttributeTransformer(StandardScaler())
    if not is_global:
        for step in steps:
            step.set_output(transform="pandas")
    with config_context(transform_output="pandas" if is_global else "default"):
        graph = steps[0].fit_transform(GRAPH)
        matrix = steps[0].fit_transform(TABLE)
        frame = steps[1].fit_transform(TABLE[["age"]].set_axis(list("wxyz")))
    assert sp.issparse(graph.attributes)
    assert sp.issparse(matrix)
    assert (list(frame.index), list(frame.columns)) == (list("wxyz"), ["age"])


def test_mistakes_name_the_cause():
    with pytest.raises(ValueError, match="one column of text, but there are 3"):
        AttributeTransformer(TfidfVectorizer()).fit(GRAPH)
    with pytest.raises(ValueError, match="no attributes"):
        encoder().fit(Graph(ADJACENCY))
    fitted = AttributeTransformer(TfidfVectorizer()).fit(
        Graph(ADJACENCY, TABLE[["bio"]])
    )
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(Graph(ADJACENCY, TABLE[["kind"]]))

"""`AttributeTransformer` leaks no target, and fits each node set on its own rows."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder, scale

import sklearn_linked as sl
from sklearn_linked import AttributeTransformer, Graph

RNG = np.random.default_rng(0)
AGES, PRICES = RNG.uniform(20, 60, 200), RNG.uniform(10, 100, 20)
PURCHASES = RNG.random((200, 20)) < 0.2


def shop(product_column="price"):
    tables = pd.DataFrame({"age": AGES}), pd.DataFrame({product_column: PRICES})
    return Graph.from_biadjacency(PURCHASES, *tables)


@pytest.mark.parametrize("rows", [slice(None), np.arange(99, 10, -1)])
def test_a_target_encoder_gives_what_it_gives_in_scikit_learn(rows):
    table = pd.DataFrame({"city": RNG.integers(40, size=100).astype(str)})
    y = RNG.normal(size=100)[rows]
    graph, encoder = Graph(np.zeros((100, 100)), table), TargetEncoder(cv=KFold(3))
    encoded = AttributeTransformer(encoder).fit_transform(graph[rows], y)
    assert_allclose(
        encoded.attributes, encoder.fit_transform(table.iloc[rows], y), 1e-5
    )
    assert_allclose(
        AttributeTransformer(encoder).fit_transform(table.iloc[rows], y),
        encoded.attributes,
        1e-5,
    )


@pytest.mark.parametrize("routing", [False, True])
def test_sample_weight_reaches_the_transformer(routing):
    graph, weights = Graph(np.zeros((200, 200)), AGES[:, None]), RNG.random(200)
    with sklearn.config_context(enable_metadata_routing=routing):
        scaler, key = StandardScaler(), "attributetransformer__sample_weight"
        if routing:
            scaler, key = scaler.set_fit_request(sample_weight=True), "sample_weight"
        pipe = make_pipeline(AttributeTransformer(scaler), sl.NeighborFeatures())
        pipe.fit(graph, **{key: weights})
    assert_allclose(pipe[0].transformer_.mean_, np.average(AGES, weights=weights), 1e-5)


@pytest.mark.parametrize(
    "transformer",
    [
        None,
        StandardScaler(),
        make_column_transformer((StandardScaler(), ["age", "price"])),
        make_column_transformer(
            (StandardScaler(), ["price"]), remainder=StandardScaler()
        ),
        make_pipeline(make_column_transformer((StandardScaler(), [0, 1]))),
    ],
)
def test_each_set_is_scaled_on_its_own_rows(transformer):
    encoder = AttributeTransformer(transformer)
    expected = np.zeros((220, 2))
    expected[:200, 0], expected[200:, 1] = scale(AGES), scale(PRICES)
    for encoded in encoder.fit_transform(shop()), encoder.transform(shop()):
        assert_allclose(encoded.attributes, expected, atol=1e-5)
        assert [name[-3:] for name in encoded.attribute_names] == ["age", "ice"]


@pytest.mark.parametrize("column", ["price", "age"])
@pytest.mark.parametrize("transformer", [None, StandardScaler()])
def test_links_alone_and_a_new_product_pass_through(transformer, column):
    model = sl.DropoutMFAE(4, max_iter=2, random_state=0)
    pipe = make_pipeline(AttributeTransformer(transformer), model).fit(shop(column))
    basket = Graph.from_edgelist([(900, 3), (0, 4)], bipartite=True)
    assert sl.recommend(pipe, [900], k=2, graph=basket)[0].shape == (1, 2)
    sl.partial_fit(pipe, basket)
    product = pd.DataFrame({column: [PRICES[5]]})
    sl.partial_fit(
        pipe, Graph.from_biadjacency([[1]], None, product, column_names=[77])
    )
    held = model._known_graph()
    rows = held.features.toarray()
    assert_allclose(rows[0], [scale(AGES)[0], 0], atol=1e-5)
    assert_array_equal(*rows[held.nodes.positions([77, 5], side=1)])


def test_a_skewed_column_keeps_what_a_linear_model_needs():
    table = pd.DataFrame({"x": RNG.lognormal(4, 1.5, 1000)})
    pipe = make_pipeline(AttributeTransformer(), LinearRegression())
    pipe.fit(table[:700], table["x"][:700])
    assert pipe.score(table[700:], table["x"][700:]) > 0.999
    assert pipe[0].get_feature_names_out().tolist() == ["x", "x tail"]


def test_long_ids_with_a_gap_stay_apart():
    ids = pd.array([2**60 + 1, 2**60 + 2, None] * 3, dtype="Int64")
    encoded = AttributeTransformer().fit_transform(pd.DataFrame({"shop_id": ids}))
    assert_array_equal(encoded, np.tile(np.eye(3)[[1, 2, 0]], (3, 1)))


def test_masked_cells_are_gaps():
    values = np.ma.masked_equal([[1.0], [-999], [3]], -999)
    graph = Graph(np.zeros((3, 3)), values)
    encoded = AttributeTransformer().fit_transform(graph).attributes
    assert_allclose(encoded, [[-1, 0], [0, 1], [1, 0]])
    for attempt in (
        lambda: sl.NeighborFeatures().fit(graph),
        lambda: sl.NeighborFeatures().fit(values),
        lambda: Graph(np.ma.masked_equal([[0, 9], [9, 0]], 9)),
    ):
        with pytest.raises(ValueError, match="NaN"):
            attempt()
    with pytest.raises(ValueError, match="float32, which cannot tell ids"):
        Graph(np.zeros((1, 1)), names=np.float32([2**24 + 1]))


def test_a_set_that_comes_without_its_table_is_not_encoded():
    tables = (
        pd.DataFrame({"city": ["Bath", "York"] * 100}),
        pd.DataFrame({"price": PRICES}),
    )
    columns = (OneHotEncoder(), ["city"]), (StandardScaler(), ["price"])
    encoder = AttributeTransformer(make_column_transformer(*columns))
    pipe = make_pipeline(encoder, sl.NeighborFeatures(1))
    pipe.fit(Graph.from_biadjacency(PURCHASES, *tables))
    product = Graph.from_biadjacency([[1]], None, tables[1][:1], column_names=[77])
    basket = Graph.from_edgelist([(0, 0)], bipartite=True)
    expected = [[1, 0, 0], [0, 0, scale(PRICES)[0]]]
    for later in product, basket:
        own = sp.csr_array(pipe.transform(later))[:, :3]
        assert_allclose(own.toarray(), expected, atol=1e-5)

"""`forget` reaches a model inside any meta-estimator, and an encoder's words."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from serving_helpers import SECRET, SECRET_VALUE, build, fitted, mfae, rbm, tables
from sklearn import ensemble, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

import sklearn_linked as sl
from sklearn_linked.datasets import make_linked_blobs

pytestmark = pytest.mark.filterwarnings("ignore:Fitting sees only")
Y = np.arange(90) % 2


def described():
    edges, nodes = tables("attributes")
    nodes = nodes.assign(bio="she plays chess and golf daily", town="Bath")
    nodes.loc[::2, "bio"] = "he reads books and writes daily"
    nodes.loc[[7, 8], ["bio", "town"]] = "she plays the zither daily", "Zennor"
    return build("attributes", edges, nodes)


def features():
    return make_pipeline(sl.AttributeTransformer(), sl.NeighborFeatures(1))


def raw_features():
    numbers = FunctionTransformer(only_numbers)
    return make_pipeline(sl.AttributeTransformer(numbers), sl.NeighborFeatures(1))


def only_numbers(table):
    return table[["a", "b", "c"]]


def classifier():
    return make_pipeline(make_union(features(), raw_features()), LogisticRegression())


def regressor():
    return make_pipeline(make_union(features(), raw_features()), Ridge())


NESTED = {
    "union": classifier,
    "calibrated": lambda: CalibratedClassifierCV(classifier(), cv=2),
    "voting": lambda: ensemble.VotingClassifier([("a", classifier())]),
    "voting numbers": lambda: ensemble.VotingRegressor([("a", regressor())]),
    "stacking": lambda: ensemble.StackingClassifier([("a", classifier())], cv=2),
    "target": lambda: TransformedTargetRegressor(regressor()),
    "one against the rest": lambda: multiclass.OneVsRestClassifier(classifier()),
    "threshold": lambda: TunedThresholdClassifierCV(classifier(), cv=2),
    "search": lambda: GridSearchCV(regressor(), {"ridge__alpha": [1, 2]}, cv=2),
    "frozen": lambda: FrozenEstimator(classifier().fit(described(), Y)),
    "behind a graph": lambda: make_pipeline(
        sl.AttributeTransformer(),
        rbm(output="graph"),
        make_union(sl.NeighborFeatures(1)),
        Ridge(),
    ),
}


def assert_gone(model):
    stored = pickle.dumps(model).lower()
    values = SECRET_VALUE.tobytes().lower(), np.float64(SECRET_VALUE).tobytes().lower()
    for trace in SECRET.encode(), b"zither", b"zennor", *values:
        assert trace not in stored


@pytest.mark.parametrize("name", NESTED)
def test_nothing_stays_at_any_depth(name):
    graph = described()
    model = NESTED[name]().fit(graph, Y)
    assert SECRET.encode() in pickle.dumps(model)
    assert_gone(sl.forget(model, [SECRET, "n8"]))
    assert len(model.predict(graph.subgraph(np.arange(10, 90)))) == 80


def reduced_words():
    words = make_pipeline(TfidfVectorizer(), TruncatedSVD(2, random_state=0))
    return sl.AttributeTransformer(make_column_transformer((words, "bio")))


def stack(base):
    return sl.StackedLinkPredictor(base, random_state=0)


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [sl.AttributeTransformer(), sl.HeuristicLinkPredictor()],
        lambda: [sl.AttributeTransformer(), stack(mfae())],
        lambda: [stack(make_pipeline(sl.AttributeTransformer(), mfae()))],
        lambda: [reduced_words(), rbm()],
        lambda: [sl.AttributeTransformer(), sl.LinkedClustering(2, random_state=0)],
        lambda: [sl.AttributeTransformer(), sl.LinkedClassifier(random_state=0)],
    ],
)
def test_a_word_goes_with_the_last_node_that_had_it(steps):
    model = make_pipeline(*steps()).fit(described(), Y)
    sl.forget(model, ["n8"])
    assert b"zither" in pickle.dumps(model)
    assert_gone(sl.forget(model, [SECRET]))
    sl.partial_fit(model, described().subgraph([10, 13]))


def test_an_encoder_stored_without_its_words_owners_erases_them_too():
    model = make_pipeline(sl.AttributeTransformer(), rbm()).fit(described())
    model[0]._term_owners = None  # as in format 2
    assert_gone(sl.forget(model, [SECRET, "n8"]))


def test_known_names_are_forgotten_and_the_others_reported():
    model = fitted("filter", "links")
    with pytest.warns(UserWarning, match=r"not know \['nobody', \('n1', 'no one'\)\]"):
        sl.forget(model, ["nobody", SECRET], links=[("n1", "no one")])
    assert SECRET.encode() not in pickle.dumps(model)


@pytest.mark.parametrize("last", [KNeighborsClassifier(), SVC()])
def test_a_step_that_stores_its_rows_is_refused(last):
    graph = described()
    model = make_pipeline(raw_features(), last).fit(graph, Y)
    before = model.predict(graph)
    with pytest.raises(ValueError, match=f"{type(last).__name__} stores copies"):
        sl.forget(model, [SECRET])
    assert_allclose(sl.predict(model, graph.names), before)


@pytest.mark.parametrize("name", ["union", "calibrated", "voting", "target"])
def test_an_update_reaches_every_depth(name):
    graph = described()
    model = NESTED[name]().fit(graph[:80], Y[:80])
    before = pickle.dumps(model)
    after = pickle.dumps(sl.partial_fit(model, graph[80:]))
    assert b"n85" not in before
    assert after.count(b"n85") == after.count(b"n75") > 0


def test_a_numeric_category_of_the_node_alone_is_erased():
    zips = pd.DataFrame({"zip": [1001, 987654, 1002, 1001]})
    encoder = sl.AttributeTransformer(OneHotEncoder(handle_unknown="ignore"))
    graph = sl.Graph(np.ones((4, 4)), zips)
    model = make_pipeline(encoder, sl.NeighborFeatures()).fit(graph)
    stored = pickle.dumps(sl.forget(model, [1]))
    assert b"987654" not in stored
    assert np.int64(987654).tobytes() not in stored
    assert model.transform(graph).shape[0] == 4


def test_a_searched_clusterer_in_a_pipeline_forgets_its_labels():
    graph, _ = make_linked_blobs(60, 20, random_state=0)
    search = GridSearchCV(KMeans(random_state=0), {"n_clusters": [2, 3]}, cv=2)
    model = make_pipeline(sl.PairedRBM(8, random_state=0), search).fit(graph)
    labels = search.best_estimator_.labels_
    sl.forget(model, [0])
    np.testing.assert_array_equal(search.best_estimator_.labels_, labels[1:])

"""Private parts against independent truth."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from sklearn import ensemble, linear_model

from sklearn_linked import Graph, NeighborFeatures
from sklearn_linked._node_models.blend import fit_blend
from sklearn_linked._node_models.plain_models import as_arrays, raw_outputs
from sklearn_linked._node_models.tasks import Classes, Numbers
from sklearn_linked._preprocessing import neighbor_statistics
from sklearn_linked._utils.sklearn import logistic_regression


@pytest.mark.parametrize(
    "task, y", [(Classes(3), [0, 2, 1, 1]), (Numbers(), [1, 0, 3, 2])]
)
def test_the_blends_gradient_matches_finite_differences(task, y):
    rng, y = np.random.default_rng(0), np.array(y)
    scores, weights = rng.normal(size=(4, task.n_outputs)), rng.random(4)
    expected = approx_fprime(
        scores.ravel(), lambda flat: task.deviance(flat.reshape(4, -1), y, weights)[0]
    )
    assert_allclose(task.deviance(scores, y, weights)[1].ravel(), expected, atol=1e-5)


def test_the_blend_recovers_the_weights_that_made_the_targets():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(3, 2000, 1))
    y = 0.8 * evidence[0, :, 0] + 0.2 * evidence[1, :, 0] + rng.normal(0, 0.1, 2000)
    weights, _ = fit_blend(Numbers(), evidence, y, np.ones(2000))
    assert_allclose(weights, [0.8, 0.2, 0], atol=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [0.1, 10])
def test_the_logistic_penalty_means_the_same_in_every_version(alpha):
    X, y = np.array([[-1.0], [-1], [1], [1]]), [0, 0, 1, 1]
    weight = logistic_regression(alpha).fit(X, y).coef_.item()
    # At the optimum the penalty's gradient cancels that of the summed loss.
    assert alpha * weight == pytest.approx(4 * expit(-weight), rel=0.01)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(),
        linear_model.LogisticRegression(),
        ensemble.HistGradientBoostingRegressor(max_iter=3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
    ],
)
def test_arrays_answer_as_the_model_does(model, n_classes):
    X = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    y = X[:, :n_classes].argmax(axis=1)
    found = raw_outputs(as_arrays(model.fit(X[:200], y[:200])), X)
    if hasattr(model, "classes_"):
        assert_allclose(softmax(found, axis=1), model.predict_proba(X), atol=1e-5)
    else:
        assert_allclose(found.squeeze(), model.predict(X), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_chunks_do_not_change_the_neighbors_statistics(seed, container, monkeypatch):
    rng = np.random.default_rng(seed)
    links = (rng.random((12, 12)) < 0.17) * rng.uniform(0.5, 2, (12, 12))
    np.fill_diagonal(links, 0)
    X = rng.normal(size=(12, 2)) * (rng.random((12, 2)) < 0.7)
    graph = Graph(links, container(X), directed=True)
    step = NeighborFeatures(3, neighbor_statistics.STATISTICS)
    whole = step.fit_transform(graph)
    monkeypatch.setattr(neighbor_statistics, "_VALUES_PER_CHUNK", 7)
    chunked = step.fit_transform(graph)
    assert type(chunked) is type(whole)
    assert_array_equal(sp.csr_array(chunked).toarray(), sp.csr_array(whole).toarray())

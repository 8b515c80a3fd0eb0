"""Learners stored as arrays answer as scikit-learn's own objects do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import ensemble, linear_model

from sklearn_linked._node_models.plain_models import as_arrays, raw_outputs


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(),
        linear_model.LogisticRegression(),
        ensemble.ExtraTreesRegressor(3),
        ensemble.HistGradientBoostingRegressor(max_iter=3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
    ],
)
def test_arrays_answer_as_the_model_does(model, n_classes):
    X = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    y = X[:, :n_classes].argmax(axis=1)
    if isinstance(model, ensemble.ExtraTreesRegressor):
        y = X[:, 1:n_classes].squeeze()
    found = raw_outputs(as_arrays(model.fit(X[:200], y[:200])), X)
    if hasattr(model, "classes_"):
        assert_allclose(softmax(found, axis=1), model.predict_proba(X), atol=1e-5)
    else:
        assert_allclose(found.squeeze(), model.predict(X), atol=1e-5)

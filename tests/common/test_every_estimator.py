"""What every public estimator promises on a graph."""

import pickle

import joblib
import numpy as np
import pytest
from all_estimators import CLASSES, answers, cheap, name_of, target_for
from numpy.testing import assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from sklearn_linked import Graph
from sklearn_linked.base import LinkedEstimator

FITTING_METHODS = [
    pytest.param(kind, method, id=f"{kind.__name__}.{method}")
    for kind in CLASSES
    for method in ("fit", "partial_fit")
    if hasattr(kind, method)
]


def train(estimator, X, method="fit"):
    return getattr(estimator, method)(X, target_for(estimator, X))


def fail_at_the_last_step(estimator, X, method):
    """Press Ctrl-C when all the work is done, so that any earlier change shows."""
    adopt = LinkedEstimator._adopt

    def interrupted(self, state):
        if self is estimator:
            raise KeyboardInterrupt
        adopt(self, state)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LinkedEstimator, "_adopt", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(estimator, X, method)


def test_the_search_finds_estimators_and_nothing_else():
    names = {kind.__name__ for kind in CLASSES}
    assert names >= {"EdgePairer", "PairedRBM", "StackedLinkPredictor"}
    assert "Graph" not in names


def test_fitting_adds_only_fitted_attributes(estimator, graph):
    with pytest.raises(NotFittedError):
        answers(estimator, graph)
    settings, unfitted = joblib.hash(estimator.get_params()), set(vars(estimator))
    assert train(estimator, graph) is estimator
    assert joblib.hash(estimator.get_params()) == settings
    added = set(vars(estimator)) - unfitted
    assert all(name.startswith("_") or name.endswith("_") for name in added)
    assert estimator.n_features_in_ == 30


def test_a_refit_a_clone_and_a_pickle_agree(estimator, graph):
    expected = answers(train(clone(estimator), graph), graph)
    train(estimator, Graph(graph.adjacency[:40, :40], graph.attributes[:40, :9]))
    stored = pickle.dumps(train(estimator, graph))
    assert b"sklearn_linked._" not in stored
    assert_equal(answers(pickle.loads(stored), graph), expected)

    before = joblib.hash(estimator)
    assert_equal(answers(estimator, graph), expected)
    assert joblib.hash(estimator) == before, f"Asking changed {name_of(estimator)}."


@pytest.mark.parametrize("kind, method", FITTING_METHODS)
def test_a_failed_first_fit_leaves_it_unfitted(kind, method, graph):
    estimator = cheap(kind, n_components=6)
    unfitted = set(vars(estimator))
    fail_at_the_last_step(estimator, graph[:60], method)
    assert set(vars(estimator)) == unfitted
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)


@pytest.mark.parametrize("kind, method", FITTING_METHODS)
def test_a_failed_fit_leaves_the_earlier_one(kind, method, graph):
    estimator = train(cheap(kind, n_components=6), graph[:100])
    state, expected = joblib.hash(estimator), answers(estimator, graph)
    narrower = Graph(graph.adjacency, graph.attributes[:, :9])
    fail_at_the_last_step(estimator, narrower if method == "fit" else graph, method)
    with pytest.raises((ValueError, TypeError)):
        train(estimator, np.ones((3, 2, 2)), method)
    assert joblib.hash(estimator) == state
    assert_equal(answers(estimator, graph), expected)

"""The node models are never much worse than a plain model of the own columns."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linked import (
    AttributeTransformer,
    Graph,
    LinkedClassifier,
    LinkedRegressor,
)

N, N_TRAIN = 900, 600
COLUMNS = {
    "normal": lambda rng: rng.normal(size=(N, 4)),
    "log-normal": lambda rng: rng.lognormal(4, 1.5, (N, 4)),
    "mostly zero": lambda rng: rng.pareto(2, (N, 4)) * (rng.random((N, 4)) < 0.3),
}
TARGETS = {
    "line": lambda z: z[:, 0] - z[:, 1],
    "steps": lambda z: 2.0 * ((z[:, 0] > np.median(z[:, 0])) ^ (z[:, 1] > 0)),
}


def with_random_links(X, seed):
    links = sp.random_array((N, N), density=4 / N, rng=seed)
    return Graph(links, pd.DataFrame(X).add_prefix("x"))


@pytest.mark.parametrize("encoded", [False, True])
@pytest.mark.parametrize("estimator", [None, Ridge(1e-3)])
def test_a_line_through_a_log_normal_column_is_found(encoded, estimator):
    x = np.random.default_rng(0).lognormal(4, 1.5, (N, 1))
    graph, y = with_random_links(x, 0), 1.1 * x[:, 0]
    steps = [AttributeTransformer()] * encoded
    model = make_pipeline(*steps, LinkedRegressor(estimator, random_state=0))
    found = model.fit(graph[:N_TRAIN], y[:N_TRAIN]).predict(graph[N_TRAIN:])
    assert r2_score(y[N_TRAIN:], found) > 0.999
    assert np.mean(found < 0) < 0.01


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed, columns", list(enumerate(COLUMNS)))
def test_never_much_worse_than_a_line_or_trees(seed, columns, target):
    rng = np.random.default_rng(seed)
    X = COLUMNS[columns](rng)
    y = TARGETS[target](StandardScaler().fit_transform(X)) + rng.normal(0, 0.2, N)
    graph, labels = with_random_links(X, seed), y > np.median(y)

    def r2(model, X):
        return model.fit(X[:N_TRAIN], y[:N_TRAIN]).score(X[N_TRAIN:], y[N_TRAIN:])

    def auc(model, X):
        found = model.fit(X[:N_TRAIN], labels[:N_TRAIN]).predict_proba(X[N_TRAIN:])
        return roc_auc_score(labels[N_TRAIN:], found[:, 1])

    best = max(r2(Ridge(), X), r2(HistGradientBoostingRegressor(), X))
    assert r2(LinkedRegressor(random_state=0), graph) > best - 0.03
    line = make_pipeline(StandardScaler(), LogisticRegression())
    best = max(auc(line, X), auc(HistGradientBoostingClassifier(), X))
    assert auc(LinkedClassifier(random_state=0), graph) > best - 0.03

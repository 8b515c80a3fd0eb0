"""Which features made a prediction."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._base.inputs import check_has_rows
from .._base.output import node_index
from .._database import Rows
from .._database.gaps import without_gaps
from .._database.index_order import check_index_order
from .._node_models.supervised import SupervisedNodeModel
from .._node_models.threads import learner_threads
from .._scoring.nested import flat_steps
from .._utils.optional import import_optional
from .._utils.typing import Seed
from .._views import Edges, Graph
from ._node_features import group_node_features

if TYPE_CHECKING:
    import pandas as pd

N_ORDERS = 3
N_SHUFFLES = 3
_ROWS_PER_CHUNK = 100


def _features_and_predictor(
    model: BaseEstimator, X: Any
) -> tuple[dict[str, Any], np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return the features' description, their table, and a function that predicts."""
    steps = flat_steps(model)
    check_is_fitted(steps[-1])
    places = [at for at, s in enumerate(steps) if getattr(s, "_rows", None) is not None]
    if not places and isinstance(steps[-1], SupervisedNodeModel):
        places = [len(steps) - 1]
    if not places or not hasattr(steps[-1], "predict"):
        raise TypeError(
            "The model must be a LinkedClassifier or LinkedRegressor, or a pipeline of "
            "NeighborFeatures and a predictor that was fitted on rows or on links."
        )
    source, *later = steps[places[0] :]
    for step in steps[: places[0]]:
        X = step.transform(X)
    method = "predict_proba" if is_classifier(steps[-1]) else "predict"
    if not hasattr(steps[-1], method):
        raise TypeError("The classifier gives no probabilities. Choose one that does.")
    if source._rows is None:
        return group_node_features(source, X, method)

    def answer(table: np.ndarray) -> np.ndarray:
        if later:
            table = without_gaps(table, source._rows["gap_values"])
            table = source._wrap_output(table, None)
            for step in later[:-1]:
                table = step.transform(table)
            found = getattr(later[-1], method)(table)
        else:
            with learner_threads(source.n_jobs):
                found = source._answer_features(table, method)
        return np.reshape(found, (len(found), -1))

    encoder = source._row_encoder()
    with learner_threads(getattr(source, "n_jobs", 1)):
        table = encoder.transform(encoder.read(X))
    check_has_rows(table)
    return source._rows, table, answer


def explain_prediction(model: BaseEstimator, X: Graph | Rows | Edges) -> pd.DataFrame:
    """Split each prediction into the shares of its features.

    The shares are Shapley values, estimated from a few fixed orders of the features.
    They add up to the prediction less that of a typical training row, which is in the
    result's ``attrs["baseline"]`` and is not the mean prediction. A classifier's
    prediction is the probability of the second of two classes, and otherwise that of
    the row's most likely class.

    For nodes, the baseline is the graph's average node. Each measurement has one share
    for the node and one for its neighbors. Words, degrees, the embedding and the known
    targets each count as one feature.

    Parameters
    ----------
    model : fitted estimator
        A :class:`~sklearn_linked.LinkedClassifier` or
        :class:`~sklearn_linked.LinkedRegressor`, or a pipeline of
        :class:`~sklearn_linked.NeighborFeatures` and any predictor of rows or links. It
        may be inside a pipeline or a search.
    X : Graph, Rows or Edges
        The rows to explain. Each costs some hundred predictions.

    Returns
    -------
    DataFrame of shape (n_rows, n_features)
        The shares by feature name, the largest on average first. Rows are indexed by
        id, and nodes by name.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn_linked import Database, LinkedRegressor
    >>> from sklearn_linked.inspection import explain_prediction
    >>> size, floor, noise = np.random.default_rng(0).normal(size=(3, 100))
    >>> flats = pd.DataFrame({"floor": floor, "size": size})
    >>> X = Database({"flats": flats}).rows("flats")
    >>> model = LinkedRegressor(random_state=0).fit(X, 5 * size + noise)
    >>> explain_prediction(model, X[:3]).columns.tolist()
    ['size', 'floor']
    """
    pandas = import_optional("pandas", "explain_prediction")
    state, table, answer = _features_and_predictor(model, X)
    n_rows, n_features = table.shape
    predicted = answer(table)
    outputs = predicted.argmax(axis=1)
    if predicted.shape[1] == 2:
        outputs[:] = 1

    # Turn the typical row into each row, one feature at a time, forward and backward.
    rng = np.random.RandomState(0)
    turns = [rng.permutation(n_features) for _ in range(N_ORDERS)]
    turns += [n_features - 1 - turn for turn in turns]
    shares = np.zeros(table.shape)
    for turn in turns:
        is_own = turn < np.arange(n_features + 1)[:, None]
        for rows in gen_batches(n_rows, _ROWS_PER_CHUNK):
            stages = np.where(is_own, table[rows, None], state["typical"])
            found = answer(stages.reshape(-1, n_features))
            found = found.reshape(*stages.shape[:2], -1)
            found = found[np.arange(len(found)), :, outputs[rows]]
            shares[rows] += np.diff(found)[:, turn] / len(turns)

    index = X.ids if isinstance(X, Rows) else None
    if isinstance(X, Graph):
        index = node_index(X._nodes)
    frame = pandas.DataFrame(shares, index, state["names"])
    frame = frame.iloc[:, np.argsort(-np.abs(shares).mean(axis=0), kind="stable")]
    baseline = answer(state["typical"][None])[0, outputs].tolist()
    frame.attrs["baseline"] = baseline[0] if predicted.shape[1] <= 2 else baseline
    return frame


def feature_importances(
    model: BaseEstimator,
    X: Graph | Rows | Edges,
    y: ArrayLike,
    *,
    by: str = "column",
    random_state: Seed = 0,
) -> pd.Series:
    """Measure how much a model relies on each column, table or feature.

    All the features that come from one source are shuffled together, and its importance
    is the fall in R². For a classifier, that is the R² of its probabilities.

    Parameters
    ----------
    model : fitted estimator
        As for :func:`explain_prediction`.
    X : Graph, Rows or Edges
        Rows to score on, at best ones that `fit` did not see.
    y : array-like of shape (n_rows,)
        Their targets.
    by : {"column", "table", "feature"}, default="column"
        The kind of source. With "column", a table's bare name stands for the number
        and the times of its rows.
    random_state : int, RandomState instance or None, default=0
        The seed of the shuffles.

    Returns
    -------
    Series
        The importances by name, the largest first.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklearn_linked import Database, LinkedRegressor
    >>> from sklearn_linked.inspection import feature_importances
    >>> size, floor, noise = np.random.default_rng(0).normal(size=(3, 100))
    >>> flats = pd.DataFrame({"floor": floor, "size": size})
    >>> X = Database({"flats": flats}).rows("flats")
    >>> y = 5 * size + noise
    >>> model = LinkedRegressor(random_state=0).fit(X[:70], y[:70])
    >>> feature_importances(model, X[70:], y[70:]).index.tolist()
    ['flats.size', 'flats.floor']
    """
    pandas = import_optional("pandas", "feature_importances")
    state, table, answer = _features_and_predictor(model, X)
    sources = {
        "column": [t if c is None else f"{t}.{c}" for t, c in state["sources"]],
        "table": [name for name, _ in state["sources"]],
        "feature": state["names"],
    }
    if by not in sources:
        raise ValueError(f"by must be one of {list(sources)}; got {by!r}.")
    check_index_order(X, y, "y")
    targets = column_or_1d(y)[:, None]
    if len(targets) != len(table):
        raise ValueError(f"Got {len(targets):,} targets for {len(table):,} rows.")
    if is_classifier(last := flat_steps(model)[-1]):
        targets = targets == last.classes_
    targets = targets.astype(float)
    variance = np.sum((targets - targets.mean(axis=0)) ** 2)
    if not variance > 0:
        raise ValueError("y must vary, have no gaps, and hold the classes seen in fit.")

    def loss(features: np.ndarray) -> float:
        return np.sum((answer(features) - targets) ** 2) / variance

    rng = check_random_state(random_state)
    orders = [rng.permutation(len(table)) for _ in range(N_SHUFFLES)]
    found = {}
    for source in dict.fromkeys(sources[by]):
        is_shuffled = np.array(sources[by]) == source
        losses = [loss(np.where(is_shuffled, table[o], table)) for o in orders]
        found[source] = np.mean(losses)
    importances = pandas.Series(found, name="importance") - loss(table)
    return importances.sort_values(ascending=False, kind="stable")

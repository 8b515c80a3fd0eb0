"""The `LinkedRegressor` estimator."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from .._database import Rows
from .._database.index_order import check_index_order
from .._utils.callbacks import single_task
from .._utils.sklearn import check_sample_weight, fit_context
from .._utils.typing import Seed
from .._views import GraphLike
from .inputs import read_samples, read_targets
from .score import OrderedScoreMixin
from .supervised import SupervisedNodeModel
from .target_order import check_target_order
from .tasks import Numbers


class LinkedRegressor(OrderedScoreMixin, RegressorMixin, SupervisedNodeModel):
    """Predict a number for nodes, for links, or for the rows of a database.

    For nodes, it learns from a node's own columns and degrees, its neighbors' means for
    each direction and link type, :class:`PairedRBM`'s features, and the known values
    around it. Those values are cross-fitted, so a node's own never comes back to it.
    Linear models and gradient-boosted trees are blended by cross-validation on the
    values given. On a plain matrix it is an ordinary regressor.

    For :class:`Rows` and :class:`Edges`, it learns from a row's own columns, its
    parents' columns and histories, windowed aggregates of its children, embeddings and
    known targets, each as of the row's time. See :doc:`/databases` and :doc:`/ratings`.

    Parameters
    ----------
    estimator : regressor, default=None
        A regressor to fit on the table of those features, in place of the blend.
    transductive : bool, default=True
        Whether `fit` reads the links and attributes of the whole graph behind a view.
        If False it reads only the nodes in view, as other estimators do, so that
        cross-validation measures how well it does on nodes that arrive later. A timed
        link always sees all earlier ones.
    n_jobs : int or None, default=-1
        Threads; -1 means all cores.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same result every time.

    Attributes
    ----------
    learner_weights_ : dict
        Each learner's share of the blend, by name.
    learner_losses_ : dict
        The cross-validated squared error of each learner alone, and of the "blend", as
        a share of the targets' variance: 1 - R².
    estimator_ : regressor or None
        The fitted clone of `estimator`.
    rbm_ : PairedRBM or None
        The model of the graph, if that has links.
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn_linked import LinkedRegressor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, group = make_linked_blobs(200, 50, random_state=0)
    >>> spending = 100.0 * group
    >>> model = LinkedRegressor(random_state=0).fit(graph[:50], spending[:50])
    >>> model.score(graph[50:], spending[50:]) > 0.8
    True
    """

    _center: float
    _scale: float
    _lowest: float

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        transductive: bool = True,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.transductive = transductive
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def fit(
        self, X: GraphLike | Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from the nodes whose value is known.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            Those nodes, as in ``graph[known]``, or links, or a database's rows.
        y : array-like of shape (n_nodes,)
            Their values, none of them missing.
        sample_weight : array-like of shape (n_nodes,), default=None
            How much each node counts. At 0 its value is not used at all.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        view = read_samples(X)
        values = _as_numbers(read_targets(y, len(view), type(self).__name__))
        check_target_order(view, y, values)
        check_index_order(view, sample_weight, "sample_weight")
        weights = check_sample_weight(
            sample_weight, values, dtype=np.float64, ensure_non_negative=True
        )
        center = float(np.average(values, weights=weights))
        scale = float(np.average((values - center) ** 2, weights=weights)) ** 0.5 or 1
        standardized = (values - center) / scale
        state = self._fit_state(X, view, Numbers(), standardized, weights, values)
        lowest = 0.0 if values[weights > 0].min() >= 0 else -np.inf
        self._adopt({**state, "_center": center, "_scale": scale, "_lowest": lowest})
        return self

    def predict(self, X: GraphLike | Rows) -> np.ndarray:
        """Predict each node's value.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            Rows or links, of the same or newer data, if `fit` had those. Otherwise
            nodes, seen in `fit` or not, as a view of a graph that holds their
            neighbors. Nodes with a known value are recognized by name.

        Returns
        -------
        ndarray of shape (n_nodes,)
            The values.

        Examples
        --------
        >>> from sklearn_linked import LinkedRegressor
        >>> model = LinkedRegressor().fit([[x] for x in range(20)], range(0, 40, 2))
        >>> model.predict([[7]]).round().tolist()
        [14.0]
        """
        return self._answer(X, "predict")

    def _from_scores(self, scores: np.ndarray, method: str) -> np.ndarray:
        return np.maximum(self._center + self._scale * scores[:, 0], self._lowest)

    def _task(self) -> Numbers:
        return Numbers()


def _as_numbers(targets: np.ndarray) -> np.ndarray:
    try:
        values = targets.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The targets must be numbers ({error}). For labels, use LinkedClassifier."
        ) from error
    if not np.isfinite(values).all():
        raise ValueError("Input y contains NaN or infinity. Leave those nodes out.")
    return values

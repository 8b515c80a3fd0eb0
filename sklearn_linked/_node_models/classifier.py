"""The `LinkedClassifier` estimator."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from .._database import Rows
from .._database.index_order import check_index_order
from .._utils.callbacks import single_task
from .._utils.sklearn import StrOptions, check_sample_weight, fit_context
from .._utils.typing import Seed
from .._views import GraphLike
from .inputs import read_samples, read_targets
from .score import OrderedScoreMixin
from .supervised import SupervisedNodeModel
from .target_order import check_target_order
from .tasks import Classes


class LinkedClassifier(OrderedScoreMixin, ClassifierMixin, SupervisedNodeModel):
    """Predict the classes of nodes, of links, or of the rows of a database.

    For nodes, it learns from a node's own columns and degrees, its neighbors' means for
    each direction and link type, :class:`PairedRBM`'s features, and the known labels
    around it. Those labels are cross-fitted, so a node's own never comes back to it.
    Linear models and gradient-boosted trees are blended, and the probabilities
    calibrated, by cross-validation on the labels given. On a plain matrix it is an
    ordinary classifier.

    For :class:`Rows` and :class:`Edges`, it learns from a row's own columns, its
    parents' columns and histories, windowed aggregates of its children, embeddings and
    known labels, each as of the row's time. See :doc:`/databases` and :doc:`/ratings`.

    Parameters
    ----------
    estimator : classifier, default=None
        A classifier to fit on the table of those features, in place of the blend.
    transductive : bool, default=True
        Whether `fit` reads the links and attributes of the whole graph behind a view.
        If False it reads only the nodes in view, as other estimators do, so that
        cross-validation measures how well it does on nodes that arrive later. A timed
        link always sees all earlier ones.
    class_weight : dict or "balanced", default=None
        A weight for each class. It moves `predict` toward the heavy classes, and the
        probabilities then no longer match the classes' true shares.
    n_jobs : int or None, default=-1
        Threads; -1 means all cores.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same result every time.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of `predict_proba`'s columns.
    learner_weights_ : dict
        Each learner's share of the blend, by name.
    learner_losses_ : dict
        The cross-validated log loss of each learner alone, and of the "blend".
    estimator_ : classifier or None
        The fitted clone of `estimator`.
    rbm_ : PairedRBM or None
        The model of the graph, if that has links.
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn_linked import LinkedClassifier
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, y = make_linked_blobs(200, 50, random_state=0)
    >>> model = LinkedClassifier(random_state=0).fit(graph[:40], y[:40])
    >>> model.score(graph[40:], y[40:]) > 0.9
    True
    """

    _parameter_constraints = {
        **SupervisedNodeModel._parameter_constraints,
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    classes_: np.ndarray
    _learned_classes: np.ndarray

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        transductive: bool = True,
        class_weight: dict | str | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.transductive = transductive
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def fit(
        self, X: GraphLike | Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from the labeled nodes.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            The labeled nodes, as in ``graph[known]``, or links, or a database's rows.
        y : array-like of shape (n_nodes,)
            Their labels, none of them missing.
        sample_weight : array-like of shape (n_nodes,), default=None
            How much each node counts. At 0 its label is not used at all.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        view = read_samples(X)
        labels = read_targets(y, len(view), type(self).__name__)
        check_classification_targets(labels)
        check_target_order(view, y, labels)
        check_index_order(view, sample_weight, "sample_weight")
        classes, codes = np.unique(labels, return_inverse=True)
        weights = check_sample_weight(
            sample_weight, codes, dtype=np.float64, ensure_non_negative=True
        )
        rows = np.flatnonzero(weights)
        weighted, places = np.unique(labels[rows], return_inverse=True)
        class_weights = compute_class_weight(
            self.class_weight,
            classes=weighted,
            y=labels[rows],
            sample_weight=weights[rows],
        )
        weights = weights.copy()
        weights[rows] *= class_weights[places]
        if not (weights >= 0).all():
            raise ValueError(f"class_weight must not be negative: {self.class_weight}.")

        learned = np.unique(codes[weights > 0])
        if len(learned) < 2:
            raise ValueError(
                "The labels that have any weight are all of one class. Label some "
                "nodes of another class too, such as those known to be ordinary."
            )
        task, codes = Classes(len(learned)), np.searchsorted(learned, codes)
        state = self._fit_state(X, view, task, codes, weights, labels)
        self._adopt({**state, "classes_": classes, "_learned_classes": learned})
        return self

    def predict(self, X: GraphLike | Rows) -> np.ndarray:
        """Predict each node's most likely class.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            Rows or links, of the same or newer data, if `fit` had those. Otherwise
            nodes, seen in `fit` or not, as a view of a graph that holds their
            neighbors. Labeled nodes are recognized by name.

        Returns
        -------
        ndarray of shape (n_nodes,)
            The labels.

        Examples
        --------
        >>> from sklearn_linked import LinkedClassifier
        >>> model = LinkedClassifier().fit([[0], [1], [2], [7], [8], [9]], [*"aaabbb"])
        >>> model.predict([[1], [8]]).tolist()
        ['a', 'b']
        """
        return self._answer(X, "predict")

    def _gives_probabilities(self) -> bool:
        return self.estimator is None or hasattr(self.estimator, "predict_proba")

    @available_if(_gives_probabilities)
    def predict_proba(self, X: GraphLike | Rows) -> np.ndarray:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_nodes, n_classes)
            The probabilities, in the order of `classes_`.

        Examples
        --------
        >>> from sklearn_linked import LinkedClassifier
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, y = make_linked_blobs(100, 30, random_state=0)
        >>> LinkedClassifier().fit(graph[:40], y[:40]).predict_proba(graph[40:]).shape
        (60, 4)
        """
        return self._answer(X, "predict_proba")

    def _gives_decisions(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    @available_if(_gives_decisions)
    def decision_function(self, X: GraphLike | Rows) -> np.ndarray:
        """Return the decision function of `estimator`, if it has one.

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_nodes,) or (n_nodes, n_classes)
            The estimator's scores; -inf for a class that had no weight in `fit`.
        """
        return self._answer(X, "decision_function")

    def _task(self) -> Classes:
        return Classes(len(self._learned_classes))

    def _from_scores(self, scores: np.ndarray, method: str) -> np.ndarray:
        if method == "predict":
            return self.classes_[self._learned_classes[scores.argmax(axis=1)]]
        return self._for_all_classes(softmax(scores, axis=1), 0)

    def _ask_estimator(self, table: np.ndarray, method: str) -> np.ndarray:
        answer = super()._ask_estimator(table, method)
        n_learned = len(self._learned_classes)
        if method == "predict_proba":
            return self._for_all_classes(answer, 0)
        if method == "predict" or n_learned == len(self.classes_):
            return answer
        if answer.ndim == 1:
            answer = np.column_stack([-answer, answer])
        elif "ovo" in map(str, self.estimator_.get_params().values()):  # type: ignore[union-attr]
            return answer  # one-versus-one scores are by pair, and not by class
        return self._for_all_classes(answer, -np.inf)

    def _for_all_classes(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Add a column of `fill` for each class that had no weight."""
        padded = np.full((len(values), len(self.classes_)), fill, float)
        padded[:, self._learned_classes] = values
        return padded

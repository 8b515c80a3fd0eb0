"""The `score` of the classifier and the regressor."""

from __future__ import annotations

from numpy.typing import ArrayLike

from .._database import Rows
from .._database.index_order import check_index_order
from .._views import GraphLike


class OrderedScoreMixin:
    """Checks the targets' order, as `fit` does, before scikit-learn's own `score`."""

    def score(
        self, X: GraphLike | Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return a classifier's accuracy, or a regressor's R².

        Parameters
        ----------
        X : Graph, Edges, Rows or matrix of shape (n_nodes, n_features)
            As for `predict`.
        y : array-like of shape (n_nodes,)
            The true targets, in the order of `X`.
        sample_weight : array-like of shape (n_nodes,), default=None
            How much each row counts.

        Returns
        -------
        float
            The score; higher is better.

        Examples
        --------
        >>> from sklearn_linked import LinkedClassifier
        >>> model = LinkedClassifier().fit([[0], [1], [2], [7], [8], [9]], [*"aaabbb"])
        >>> model.score([[1], [8]], ["a", "b"])
        1.0
        """
        check_index_order(X, y, "y")
        check_index_order(X, sample_weight, "sample_weight")
        return super().score(X, y, sample_weight)  # type: ignore[misc]

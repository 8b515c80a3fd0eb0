"""The base class of every estimator."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.overlay import Overlay
from .._migrations import upgrade_estimator
from .._utils.persistence import read_state, stamp_state
from .._views import Graph
from .snapshots import snapshot, with_update_lock

State = dict[str, Any]
Update = Callable[[Any], Any]


class LinkedEstimator(BaseEstimator):
    """An estimator that takes graphs and sparse input, and stores a format version.

    A subclass computes everything in `fit` first and hands it to ``_adopt(state)``
    last, so a fit that fails or is interrupted changes nothing. That state may hold
    only builtins, arrays, estimators and public classes. What can be derived from it
    goes into the dict ``_cache``, which is emptied by ``_adopt`` and never stored.

    If the state has a :class:`~sklearn_linked.Graph` under ``_graph``, the functions
    `partial_fit`, `forget`, `transform` and `predict` work on the estimator by node
    name. To keep other state in step, override ``_update`` and ``_forget``; see
    :doc:`/architecture`.

    Examples
    --------
    >>> from sklearn_linked.base import LinkedEstimator, check_graph, input_features
    >>> class LinkCounter(LinkedEstimator):
    ...     def fit(self, X, y=None):
    ...         graph = check_graph(X, plain="links")
    ...         self._adopt({"n_links_": len(graph.edges), **input_features(X)})
    ...         return self
    >>> LinkCounter().fit([[0, 1], [1, 0]]).n_links_
    1
    """

    _cache: dict[Any, Any]

    def __init_subclass__(cls, **options: Any) -> None:
        if inspect.isfunction(vars(cls).get("partial_fit")):
            cls.partial_fit = with_update_lock(cls.partial_fit)  # type: ignore[attr-defined]
        super().__init_subclass__(**options)

    def _adopt(self, state: State) -> None:
        """Take on fitted state in one step."""
        adopted = {**self.__dict__, **state, "_cache": {}}
        if "n_features_in_" in state and "feature_names_in_" not in state:
            adopted.pop("feature_names_in_", None)
        # Another thread sees either the old dict or the new one.
        self.__dict__ = adopted

    def _known_graph(self) -> GraphData | None:
        """Return the nodes that the estimator knows by name, or None."""
        graph = getattr(self, "_graph", None)
        return None if graph is None else graph._data

    def _prepare(self, X: Any) -> Any:
        """Return what arrived after `fit`, in the form of the known graph."""
        return X

    def _update(self, merged: GraphData, update: Update) -> State:
        """Return the state that changes when the known graph grows to `merged`.

        This serves an estimator without a `partial_fit`. `update(inner)` returns an
        updated copy of an estimator that this one holds.
        """
        # Answering for one row raises now if the merged graph is invalid input.
        for method in "transform", "predict":
            if hasattr(self, method):
                self._answer_rows(method, merged, merged.nodes.sets[0][:1])
                break
        return {"_graph": Graph._of(merged)}

    def _record_update(self, X: Any) -> None:
        """Note an update that passes through this step of a pipeline."""

    def _forget(self, erasure: Erasure) -> State:
        """Return the state that changes when some nodes and links are removed.

        Estimators that this one holds are visited apart from it.
        """
        graph = getattr(self, "_graph", None)
        if graph is None:
            return {}
        return {"_graph": Graph._of(erasure.apply(graph._data))}

    def _answer_rows(
        self, method: str, graph_data: GraphData, rows: np.ndarray | None
    ) -> Any:
        """Call a method on some rows of a graph that extends the known one."""
        values = getattr(self._plain_copy(), method)(Graph._of(graph_data, rows))
        return values.tocsr() if sp.issparse(values) else values

    def _known_answers(self, method: str) -> Any:
        """Call a method on all known nodes, once for each fitted state."""
        key, known = ("answers", method), self._known_graph()
        assert known is not None
        if key not in self._cache:
            self._cache[key] = self._answer_rows(method, known, None)
        return self._cache[key]

    def _answer_newcomers(self, method: str, overlay: Overlay) -> np.ndarray | None:
        """Answer for a few new nodes from their neighborhood; None if it cannot."""
        return None

    def _has_other_features(self, earlier: Self) -> bool:
        """Tell whether an update has changed what the output columns mean."""
        return False

    def _plain_copy(self) -> Self:
        """Return a shallow copy whose methods give arrays, whatever was configured."""
        plain = snapshot(self)
        plain._sklearn_output_config = {"transform": "default"}
        return plain

    def __getstate__(self) -> State:
        state = dict(super().__getstate__())
        state.pop("_cache", None)
        return stamp_state(state)

    def __setstate__(self, state: State) -> None:
        state, version = read_state(state, self)
        super().__setstate__(upgrade_estimator(type(self), state, version))
        self._cache = {}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

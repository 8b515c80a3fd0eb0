"""Taking in new nodes and links, through all the steps of a model."""

from __future__ import annotations

import dataclasses
from copy import deepcopy
from typing import Any, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._base import LinkedEstimator
from .._base.snapshots import commit, snapshot, snapshots, update_lock
from .._graph import GraphData
from .._graph.attributes import take_rows
from .._scoring.later import as_view, data_after_fit, data_after_update, replacing
from .._scoring.nested import flat_steps, unwrap
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .answers import as_output
from .nesting import (
    held_graphs,
    kept_graph,
    last_with_graph,
    map_held,
    refuse_partial_graph,
)

Model = TypeVar("Model", bound=BaseEstimator)


def partial_fit(
    model: Model, X: GraphLike, y: ArrayLike | None = None, *, replace: bool = False
) -> Model:
    """Update the steps that can be updated, in place, and run the others.

    A step with a `partial_fit` learns from `X`. Any other step that knows nodes by name
    takes in the new nodes and links, and keeps its weights. Frozen steps only run. If
    anything fails, every step stays as it was.

    Parameters
    ----------
    model : estimator
        An estimator, or any nesting of pipelines, fitted searches and frozen
        estimators. Steps that are not fitted yet are fitted on `X`.
    X : Graph, Edges or matrix
        What arrived. Known nodes' links and attributes come from the model.
    y : array-like of shape (n_nodes,), default=None
        The targets of the nodes of `X`, for a step such as `SGDClassifier`. Without
        them, such a step is left as it is.
    replace : bool, default=False
        By default the weights and events of `X` add to those that the model has, so
        it ends with the same links as after one `fit` on all the rows. If true, each
        link of `X` replaces the model's: use it to send the whole graph again.

    Returns
    -------
    estimator
        The same `model`.

    Examples
    --------
    >>> from sklearn.cluster import MiniBatchKMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linked import PairedRBM, partial_fit, predict
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, _ = make_linked_blobs(100, random_state=0)
    >>> model = make_pipeline(PairedRBM(8), MiniBatchKMeans(3)).fit(graph[:90])
    >>> predict(partial_fit(model, graph[90:]), [95, 99]).shape
    (2,)
    """
    steps = flat_steps(model)
    with update_lock(steps):
        # Copies are updated, and the steps take their state only if all succeed.
        copies = snapshots(steps)
        free = {id(step) for step in unwrap(model, opens_frozen=False)}
        learns = [id(step) in free and _can_learn(step, y) for step in steps]
        if not any(learns):
            raise TypeError(
                f"None of the steps {[type(step).__name__ for step in copies]} can be "
                "updated. Call fit on all the data instead."
            )
        if y is not None and not (learns[-1] and _takes_targets(copies[-1])):
            raise ValueError(
                f"{type(copies[-1]).__name__} cannot learn from further targets. Leave "
                "out y to add the nodes alone, or call fit on all the data."
            )
        if (place := last_with_graph(copies)) is not None:
            X = _as_graph(copies[place], X, replace)
        if replace and isinstance(X, RowView):
            X = replacing(X)
        for place in range(len(copies)):
            if learns[place]:
                before, copies[place] = copies[place], _updated(copies[place], X, y)
                _warn_of_new_features(before, copies[place], copies[place + 1 :])
            if any(learns[place + 1 :]):
                if isinstance(copies[place], LinkedEstimator):
                    copies[place]._record_update(X)
                X = _passed_on(copies[place], X, learns[place])
        commit(steps, copies)
    return model


def _is_fitted(step: BaseEstimator) -> bool:
    try:
        check_is_fitted(step)
    except NotFittedError:
        return False
    return True


def _update_parts(holder: Any, X: Any, seen: set[int]) -> Any:
    """Update the models inside a meta-estimator, which may list one in two places."""
    if id(holder) in seen or isinstance(holder, FrozenEstimator):
        return holder
    seen.add(id(holder))
    if not held_graphs(holder):
        return holder
    if isinstance(holder, Pipeline | LinkedEstimator):
        return partial_fit(holder, X)
    map_held(vars(holder), lambda part: _update_parts(part, X, seen))
    return holder


def _takes_targets(step: BaseEstimator) -> bool:
    return hasattr(step, "partial_fit") or not _is_fitted(step)


def _can_learn(step: BaseEstimator, y: ArrayLike | None) -> bool:
    if not _is_fitted(step) or held_graphs(step):
        return True
    lacks_targets = y is None and get_tags(step).target_tags.required
    return hasattr(step, "partial_fit") and not lacks_targets


def _as_graph(step: Any, X: GraphLike, replaces: bool) -> GraphLike:
    """Read a plain matrix as links, for a step that has no `partial_fit` to read it."""
    if isinstance(X, RowView) or (hasattr(step, "partial_fit") and not replaces):
        return X
    if not hasattr(step, "recommend"):
        step._prepare(X)  # a step that takes no update at all says so itself
        raise ValueError("The model knows its nodes by name. Pass X as a Graph.")
    return as_view(step._known_graph(), X)


def _updated(step: Any, X: Any, y: ArrayLike | None) -> Any:
    """Return a step that has learned from X, and leave `step` as it is."""
    updated = _private_copy(step)
    if not _is_fitted(step):
        return updated.fit(X, y)
    if hasattr(step, "partial_fit"):
        return updated.partial_fit(X, y)
    if not isinstance(step, LinkedEstimator):
        return _update_parts(updated, X, set())
    merged = data_after_update(step._known_graph(), step._prepare(X))  # type: ignore[arg-type]
    state = step._update(merged, lambda inner: partial_fit(_private_copy(inner), X))
    updated._adopt(state)
    return updated


def _private_copy(step: Any) -> Any:
    # Other libraries' estimators update their arrays in place.
    return snapshot(step) if isinstance(step, LinkedEstimator) else deepcopy(step)


def _passed_on(step: Any, X: Any, has_learned: bool) -> Any:
    """Transform X for the next step, using the stored links of its known nodes."""
    known = kept_graph(step)
    if known is None or not isinstance(X, RowView):
        refuse_partial_graph(step, X)
        return step.transform(X)
    # A frozen step has not taken X in.
    merged = known if has_learned else data_after_fit(known, X)
    rows = merged.nodes.match(X._nodes)
    if getattr(step, "output", None) == "graph":
        encoded = step.transform(Graph._of(merged, rows))._data
        return _with_attributes_of(encoded, X, known)
    values = step._answer_rows("transform", merged, rows)
    return as_output(step, "transform", values, X._nodes)


def _with_attributes_of(encoded: GraphData, X: RowView, known: GraphData) -> RowView:
    """Return X with the `encoded` attributes, and with only its own links."""
    given = X._data
    positions = encoded.nodes.match(given.nodes)
    # A frozen step misses earlier updates, so it cannot describe the nodes of those.
    is_blank = (known.nodes.match(given.nodes) < 0) & (known.attributes is not None)
    if given.attributes is not None:
        is_blank &= False if given.is_unlisted is None else given.is_unlisted
    graph_data = dataclasses.replace(
        X._data,
        attributes=take_rows(encoded.attributes, positions.clip(min=0)),
        attribute_names=encoded.attribute_names,
        is_unlisted=(positions < 0) | is_blank,
    )
    return type(X)._of(graph_data, X._rows)


def _warn_of_new_features(before: Any, after: Any, later_steps: list[Any]) -> None:
    if not (later_steps and isinstance(before, LinkedEstimator) and _is_fitted(before)):
        return
    if after._has_other_features(before):
        warn(
            f"The graph has doubled since fit, so {type(after).__name__} has learned "
            "other features, which the later steps were not fitted on. Fit the whole "
            "pipeline again."
        )

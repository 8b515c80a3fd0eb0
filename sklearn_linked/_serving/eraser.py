"""The walk that removes nodes from every object inside a model."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._base import LinkedEstimator
from .._base.estimator import State
from .._base.snapshots import snapshot
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._preprocessing.attribute_transformer import AttributeTransformer
from .._scoring.nested import unwrap
from .._views import RowView
from .nesting import held_graphs, map_held


class Eraser:
    """Visits every object in a model, and collects changed copies for one commit.

    An object that the user may hold, such as a pipeline's step, is changed in place at
    the commit. An object inside a `LinkedEstimator` is replaced by its copy instead,
    so that running queries keep a consistent state.
    """

    def __init__(self, erasure: Erasure) -> None:
        self.erasure = erasure
        self.originals: list[Any] = []
        self.copies: list[Any] = []
        # Keyed by id. The object is kept alive too, so that its id is not reused.
        self._visited: dict[int, tuple[Any, Any]] = {}
        # The new name of each column whose word an encoder has erased. Later steps
        # store these names too.
        self._new_names: dict[str, str] = {}

    def visit(self, step: Any, in_place: bool, graph: GraphData | None = None) -> Any:
        """Return the object that replaces `step`, which may be `step` itself.

        For a step of a pipeline, `graph` holds the nodes that pass through it.
        """
        if isinstance(step, RowView):
            return _without_nodes(step, self.erasure)
        if id(step) not in self._visited:
            self._visited[id(step)] = step, step  # in case it holds itself
            changed = self._changed(step, in_place, graph)
            if changed is not step and in_place:
                self.originals.append(step)
                self.copies.append(changed)
            else:
                self._visited[id(step)] = step, changed
        return self._visited[id(step)][1]

    def _changed(self, step: Any, in_place: bool, graph: GraphData | None) -> Any:
        if isinstance(step, Pipeline):
            self._visit_in_order(unwrap(step), in_place)
        is_ours = isinstance(step, LinkedEstimator)
        is_encoder = isinstance(step, AttributeTransformer) and _is_fitted(step)
        state = vars(step) | self._own_changes(step, graph)
        for key, value in state.items():
            if key != "_cache":
                state[key] = map_held(
                    value, lambda held: self.visit(held, in_place and not is_ours)
                )
        if not isinstance(step, AttributeTransformer):  # its input is raw
            state = {key: self._renamed(key, value) for key, value in state.items()}
        changed = step
        if any(value is not vars(step).get(key) for key, value in state.items()):
            changed = snapshot(step)
            changed.__dict__ = state | {"_cache": {}} if is_ours else state
        if is_encoder:
            self._record_new_names(step, changed)
        return changed

    def _visit_in_order(self, steps: list[Any], in_place: bool) -> None:
        """Visit a pipeline's steps, and tell each which nodes pass through it.

        An encoder gets the graph of the next step that keeps one. Any other step gets
        its own graph, or else that of the nearest step before it.
        """
        graphs = [held_graphs(step) for step in steps]
        for place, step in enumerate(steps):
            is_encoder = isinstance(step, AttributeTransformer)
            nearest = graphs[place:] if is_encoder else graphs[place::-1]
            self.visit(step, in_place, next(chain(*nearest), None))

    def _own_changes(self, step: Any, graph: GraphData | None) -> State:
        """Ask our estimators what changes; of any other, shorten only `labels_`."""
        if isinstance(step, LinkedEstimator):
            if not _is_fitted(step):
                return {}
            if isinstance(step, AttributeTransformer) and graph is not None:
                step = step._with_term_owners(graph)
            return step._forget(self.erasure)
        labels = vars(step).get("labels_")
        if labels is None or graph is None or len(labels) > len(graph):
            return {}
        if len(labels) < len(graph) and hasattr(step, "partial_fit"):
            return {}  # these are the labels of the last batch
        rows = self.erasure.kept_rows(graph.nodes)
        return {"labels_": labels[rows[rows < len(labels)]]}

    def _record_new_names(self, before: Any, after: Any) -> None:
        try:
            names = before.get_feature_names_out(), after.get_feature_names_out()
        except AttributeError:  # some step cannot name its output
            return
        for old, new in zip(*names, strict=True):
            # Another fold's encoder may have erased a word that this one keeps.
            self._new_names.pop(old, None)
            if old != new:
                self._new_names[old] = new

    def _renamed(self, key: str, value: Any) -> Any:
        """Return an object's attribute with the erased columns' names replaced."""
        if not self._new_names:
            return value
        if isinstance(value, RowView):
            names = self._renamed("feature_names", value._data.attribute_names)
            graph_data = replace(value._data, attribute_names=names)
            return type(value)._of(graph_data, value._rows)
        if isinstance(value, dict) and key.endswith("weights_"):
            return {self._new_name(name): weight for name, weight in value.items()}
        if isinstance(value, np.ndarray) and "feature_names" in key:
            return np.array([self._new_name(name) for name in value], object)
        return value

    def _new_name(self, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        # A later step may add a prefix to a name, as in "hop1_mean_age".
        starts = [0] + [at + 1 for at, letter in enumerate(name) if letter == "_"]
        for start in starts:
            if name[start:] in self._new_names:
                return name[:start] + self._new_names[name[start:]]
        return name


def _is_fitted(step: LinkedEstimator) -> bool:
    has_state = any(key.endswith("_") or key == "_graph" for key in vars(step))
    return has_state or vars(step).get("adjacency") is not None


def _without_nodes(view: RowView, erasure: Erasure) -> RowView:
    """Remove the nodes from any graph that still has them, such as a parameter."""
    graph_data = view._data
    if (graph_data.nodes.sides is None) != (erasure.nodes.sides is None):
        return view
    if (graph_data.nodes.match(erasure.nodes) < 0).all():
        return view
    if view._rows is not None:
        raise ValueError(
            f"The model holds a part of a graph, {view!r}, as a parameter or in a "
            "step's state. Nothing was forgotten. Remove it, or fit the model again."
        )
    return type(view)._of(erasure.apply(graph_data))

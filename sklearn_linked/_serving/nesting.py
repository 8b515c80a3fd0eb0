"""Finding the estimators and graphs that any object holds, at any depth.

Meta-estimators keep their parts in lists, dicts and helper objects of their own, so
this follows whatever a pickle would.
"""

from collections.abc import Callable, Iterator
from copy import copy
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._base import LinkedEstimator
from .._graph import GraphData
from .._scoring.nested import flat_steps, unwrap
from .._views import RowView

# Objects of these packages hold data, and no estimator.
_DATA_PACKAGES = "numpy", "scipy", "pandas", "polars", "pyarrow", "logging", "threading"


def kept_graph(step: object) -> GraphData | None:
    """Return the nodes that a step knows, as the steps before it encoded them."""
    return step._known_graph() if isinstance(step, LinkedEstimator) else None


def last_with_graph(steps: list[Any]) -> int | None:
    """Return the place of the last step that keeps a graph."""
    places = [at for at, step in enumerate(steps) if kept_graph(step) is not None]
    return places[-1] if places else None


def fitted_labels(model: Any, n_nodes: int) -> np.ndarray | None:
    """Return the last step's `labels_`, if they follow the order of the kept graph.

    A frozen step was fitted on other input, and `partial_fit` labels only its batch.
    """
    steps = flat_steps(model)
    place, labels = last_with_graph(steps), getattr(steps[-1], "labels_", None)
    if labels is None or len(labels) != n_nodes or hasattr(steps[-1], "partial_fit"):
        return None
    is_free = [step in unwrap(model, opens_frozen=False) for step in steps]
    return np.asarray(labels) if is_free[place or 0] == is_free[-1] else None


def held_graphs(value: Any) -> list[GraphData]:
    """Return the graphs of all the estimators in `value`, the outermost first."""
    graphs = map(kept_graph, held_objects(value))
    return [graph for graph in graphs if graph is not None]


def refuse_partial_graph(holder: Any, graph: Any) -> None:
    """Refuse a graph that lacks most of the links that the models in `holder` know.

    A meta-estimator hands a graph to its models as it is, without what they know.
    """
    if not isinstance(graph, RowView):
        return
    whole = graph._for_transform()[0]
    for known in held_graphs(holder):
        links = whole.links.unordered_table()
        is_known = known.nodes.match(whole.nodes) >= 0
        n_links = np.sum(is_known[links.sources] & is_known[links.targets])
        if is_known.any() and 2 * n_links < len(known.links):
            raise ValueError(
                f"{type(holder).__name__} cannot join new links to those that its "
                "models know. Pass the whole graph, or some of its nodes as graph[new]."
            )


def map_held(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to the objects in any containers; copy only those that change."""
    if isinstance(value, dict):
        items = {key: map_held(item, change) for key, item in value.items()}
        if all(items[key] is item for key, item in value.items()):
            return value
        changed = copy(value)
        changed.update(items)
        return changed
    if isinstance(value, list | tuple) or _is_array_of_objects(value):
        parts = [map_held(item, change) for item in value]
        if all(new is old for new, old in zip(parts, value, strict=True)):
            return value
        if isinstance(value, np.ndarray):
            return np.fromiter(parts, object, len(parts))
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    if isinstance(value, MethodType):
        owner = map_held(value.__self__, change)
        return value if owner is value.__self__ else MethodType(value.__func__, owner)
    return change(value) if _has_state(value) else value


def held_objects(value: Any) -> Iterator[Any]:
    """Yield `value` and every object inside it, each once and before its parts."""
    seen: set[int] = set()
    waiting: list[Any] = []

    def collect(held: Any) -> Any:
        if id(held) not in seen:
            seen.add(id(held))
            waiting.append(held)
        return held

    map_held(value, collect)
    for held in waiting:
        yield held
        if not isinstance(held, RowView):
            map_held({k: v for k, v in vars(held).items() if k != "_cache"}, collect)


def _is_array_of_objects(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype != object or value.ndim != 1:
        return False
    return bool(value.size) and _has_state(value[0])


def _has_state(value: Any) -> bool:
    if not hasattr(value, "__dict__"):
        return False
    if isinstance(value, type | FunctionType | ModuleType):
        return False
    return type(value).__module__.partition(".")[0] not in _DATA_PACKAGES

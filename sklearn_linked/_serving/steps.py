"""The steps of a model: which of them keep a graph, and changing them all at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator

from .._base import LinkedEstimator
from .._base.snapshots import commit, snapshots
from .._graph import GraphData
from .._scoring.nested import flat_steps

# Updates take turns, or the later one would undo the earlier.
_update_lock = threading.RLock()


def kept_graph(step: BaseEstimator) -> GraphData | None:
    """Return the nodes that a step knows, as the steps before it encoded them."""
    return step._known_graph() if isinstance(step, LinkedEstimator) else None


def last_keeper(steps: list[BaseEstimator]) -> int | None:
    """Return the place of the last step that keeps a graph."""
    places = [at for at, step in enumerate(steps) if kept_graph(step) is not None]
    return places[-1] if places else None


@contextmanager
def transaction(model: BaseEstimator) -> Iterator[list[Any]]:
    """Yield a list of twins of the steps, whose state the model takes on success.

    The caller may replace a twin or its attributes, but not change what they hold.
    """
    with _update_lock:
        steps = flat_steps(model)
        twins = snapshots(steps)
        yield twins
        commit(steps, twins)

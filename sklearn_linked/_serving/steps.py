"""The steps of a model: which of them keep a graph, and changing them all at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator

from .._base import LinkedEstimator
from .._base.snapshots import commit, snapshots, update_lock
from .._graph import GraphData
from .._scoring.nested import flat_steps


def kept_graph(step: BaseEstimator) -> GraphData | None:
    """Return the nodes that a step knows, as the steps before it encoded them."""
    return step._known_graph() if isinstance(step, LinkedEstimator) else None


def last_with_graph(steps: list[BaseEstimator]) -> int | None:
    """Return the place of the last step that keeps a graph."""
    places = [at for at, step in enumerate(steps) if kept_graph(step) is not None]
    return places[-1] if places else None


@contextmanager
def transaction(model: BaseEstimator) -> Iterator[list[Any]]:
    """Yield copies of the steps, whose state the model takes on success.

    The caller may replace a copy or its attributes, but not change what they hold.
    """
    steps = flat_steps(model)
    with update_lock(steps):
        copies = snapshots(steps)
        yield copies
        commit(steps, copies)

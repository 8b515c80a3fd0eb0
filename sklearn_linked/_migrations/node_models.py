"""Older formats of `LinkedClassifier`, `LinkedRegressor` and `NeighborFeatures`."""

from typing import Any

State = dict[str, Any]


def upgrade_supervised(state: State, version: int) -> State:
    """Return a classifier's or a regressor's state in the present format."""
    return state


def upgrade_neighbor_features(state: State, version: int) -> State:
    """Return a `NeighborFeatures`' state in the present format."""
    return state

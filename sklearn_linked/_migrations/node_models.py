"""Older formats of `LinkedClassifier`, `LinkedRegressor` and `NeighborFeatures`."""

from typing import Any

State = dict[str, Any]


def upgrade_supervised(state: State, version: int) -> State:
    """Return a classifier's or a regressor's state in the present format."""
    if version < 3 and "_columns" in state:
        state = state | {"_history": None}
    if version < 3 and state.get("_known"):
        known = {k: v for k, v in state["_known"].items() if k != "link_ends"}
        state = state | {"_known": known}
    if version < 3 and (ensemble := state.get("_ensemble")):
        edges = {"trees": ensemble["edges"]}
        state = state | {"_ensemble": ensemble | {"edges": edges}}
    return state


def upgrade_neighbor_features(state: State, version: int) -> State:
    """Return a `NeighborFeatures`' state in the present format."""
    if version < 3 and "_link_kinds" in state:
        state = state | {"_history": None}
    return state

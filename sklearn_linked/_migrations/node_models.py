"""Older formats of `LinkedClassifier`, `LinkedRegressor` and `NeighborFeatures`."""

from typing import Any

import numpy as np

State = dict[str, Any]


def upgrade_supervised(state: State, version: int) -> State:
    """Return a classifier's or a regressor's state in the present format."""
    if version >= 3 or "_columns" not in state:
        return state
    state = state | {"_history": None, "_link_columns": None}
    if "_center" in state:
        state["_lowest"] = -np.inf
    if state["_known"] is not None:
        state["_known"] = {k: v for k, v in state["_known"].items() if k != "link_ends"}
    if state["_ensemble"] is not None:
        state["_ensemble"] = _ensemble_as_arrays(dict(state["_ensemble"]))
    return state


def _ensemble_as_arrays(ensemble: State) -> State:
    """Format 2 holds scikit-learn's estimators, and its trees read binned columns."""
    # Imported late, because the estimators import this package.
    from .._node_models.cross_fitting import unbinned
    from .._node_models.plain_models import as_arrays

    edges = ensemble.pop("edges")
    models = {
        learner: [
            as_arrays(model) | {"base_rate": base_rate}
            for model, base_rate in folds
            if model is not None
        ]
        for learner, folds in ensemble["models"].items()
    }
    if "trees" in models:
        models["trees"] = [unbinned(trees, edges) for trees in models["trees"]]
    return ensemble | {"models": models}


def upgrade_neighbor_features(state: State, version: int) -> State:
    """Return a `NeighborFeatures`' state in the present format."""
    if version < 3 and "_link_kinds" in state:
        state = state | {"_history": None}
    return state

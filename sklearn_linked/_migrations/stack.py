"""Older formats of the stack and the heuristics."""

from typing import Any

import numpy as np

State = dict[str, Any]


def upgrade_heuristic(state: State, version: int) -> State:
    """Return a `HeuristicLinkPredictor`'s state in the present format."""
    if version < 2:
        state["half_life"] = "auto"
        if "_graph" in state:
            state.update(half_life_=None, _half_life=None, _vectors=[])
    if version < 3 and "_graph" in state:
        state.update(_pools_types=False, _is_one_way=False)
    return state


def upgrade_stack(state: State, version: int) -> State:
    """Return a `StackedLinkPredictor`'s state in the present format."""
    if version < 2:
        state["half_life"] = "auto"
    if version < 2 and "classifier_" in state:
        classifiers = state["classifier_"], state.pop("_newcomer_classifier")
        both = zip(classifiers, state.pop("_log_odds"), strict=True)
        stored = [{"classifier": c, "log_odds": odds} for c, odds in both]
        state.update(_classifiers=[stored], half_life_=None)
    if version < 3 and "classifier_" in state:
        state["_n_walks"] = 8
        state["_classifiers"] = [
            [_with_even_prior(**parts) for parts in pair]
            for pair in state["_classifiers"]
        ]
    return state


def _with_even_prior(classifier: Any, log_odds: float) -> State:
    """Express the shift to an even prior, which older stacks made, as a curve."""
    knots = np.array([-100.0, 100.0])
    return {"classifier": classifier, "raw": knots + log_odds, "calibrated": knots}

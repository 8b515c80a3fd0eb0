"""Older formats of `DropoutMFAE`, the heuristics and the stack."""

from typing import Any

import numpy as np

from .._utils.persistence import renamed

State = dict[str, Any]


def upgrade_mfae(state: State, version: int) -> State:
    """Return a `DropoutMFAE`'s state in the present format."""
    return _mfae_from_format_1(state) if version < 2 else state


def upgrade_heuristic(state: State, version: int) -> State:
    """Return a `HeuristicLinkPredictor`'s state in the present format."""
    if version < 2:
        state["half_life"] = "auto"
        if "_graph" in state:
            state.update(half_life_=None, _half_life=None, _vectors=[])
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
        state["_classifiers"] = [
            [_with_even_prior(**parts) for parts in pair]
            for pair in state["_classifiers"]
        ]
    return state


def _with_even_prior(classifier: Any, log_odds: float) -> State:
    """Express the shift to an even prior, which older stacks made, as a curve."""
    knots = np.array([-100.0, 100.0])
    return {"classifier": classifier, "raw": knots + log_odds, "calibrated": knots}


def _mfae_from_format_1(state: State) -> State:
    """Add the parameters and constants that keep a model's answers as they were."""
    state.update(use_paths=False, half_life=None)
    if "_model" in state:
        model = renamed(state["_model"], mean_weight="typical_weight") or {}
        model["units"] = renamed(model["units"], centred="centered", centre="center")
        model.update(type_scales=None, attribute_weight=0.6, neighbors_share=0.5)
        state.update(
            _model=model, _blends=None, half_life_=None, link_type_weights_=None
        )
    return state

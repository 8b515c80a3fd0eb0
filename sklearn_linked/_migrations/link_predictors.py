"""Older formats of `DropoutMFAE`, the heuristics and the stack."""

from typing import Any

import numpy as np

from .._utils.persistence import renamed

State = dict[str, Any]


def upgrade_mfae(state: State, version: int) -> State:
    """Return a `DropoutMFAE`'s state in the present format."""
    if version < 2:
        state = _mfae_from_format_1(state)
    if version < 3 and "_model" in state:
        state["_dislike_limits"] = []
        if state["_blends"] is None:
            state["_blends"] = [_degree_blend(*state.pop("_popularity"))]
    return state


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


def _degree_blend(degree: float, no_links: float) -> State:
    """Express format 1's score, the network's plus degree terms, as a blend."""
    weights = {"network": 1.0, "degree": degree, "no links": no_links}
    return {
        "scales": {"typical_weights": [], "attribute_weights": None, "half_life": None},
        "paths": {},
        "half_lives": {},
        "degree_center": (0.0, 0.0),
        "weights": {
            name: [float(weight), 0.0, 0.0] for name, weight in weights.items()
        },
        "vectors": None,
        "counts_pairs": True,
        "is_one_way": False,
    }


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

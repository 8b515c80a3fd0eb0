"""Older formats of `DropoutMFAE`."""

from typing import Any

from .._utils.persistence import renamed

State = dict[str, Any]


def upgrade_mfae(state: State, version: int) -> State:
    """Return a `DropoutMFAE`'s state in the present format."""
    if version < 2:
        state = _mfae_from_format_1(state)
    if version < 3 and "_model" in state:
        state["_weight_rules"] = {"dislike_limits": [], "powers": []}
        state["_n_fitted_records"] = state["_graph"]._data.links.n_records
        if state["_blends"] is None:
            state["_blends"] = [_degree_blend(*state.pop("_popularity"))]
        state["_blends"] = upgrade_blends(state["_blends"])
    return state


def upgrade_blends(blends: list[State]) -> list[State]:
    """Give each term's weight its slope in the source's hubness, which is 0."""
    upgraded = []
    for blend in blends:
        for key in "weights", "repeat_weights":
            if (weights := blend.get(key)) is not None:
                longer = {name: [*parts, 0.0] for name, parts in weights.items()}
                blend = blend | {key: longer}
        upgraded.append(blend)
    return upgraded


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

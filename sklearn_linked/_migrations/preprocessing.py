"""Older formats of `AttributeTransformer` and `EdgePairer`."""

from typing import Any

State = dict[str, Any]


def upgrade_attribute_transformer(state: State, version: int) -> State:
    """Return an `AttributeTransformer`'s state in the present format."""
    if version < 2 and "transformer_" in state:
        state |= {"column_kinds_": None, "_encodings": None}
    return state


def upgrade_edge_pairer(state: State, version: int) -> State:
    """Return an `EdgePairer`'s state in the present format."""
    if version < 2:
        state.update(half_life=None, link_type_weights=None)
        if "n_features_in_" in state:
            state.update(half_life_=None, _half_life=None)
    return state

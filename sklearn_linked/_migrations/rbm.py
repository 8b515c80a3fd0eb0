"""Older formats of `PairedRBM` and `LinkedClustering`.

The numbers are the constants that format 1 read as it predicted, and never change.
"""

from typing import Any

import numpy as np

from .link_predictors import upgrade_blends

State = dict[str, Any]
StepState = tuple[str, State]


def upgrade_rbm(state: State, version: int) -> State:
    """Return a `PairedRBM`'s state in the present format."""
    if version < 2:
        state = _from_format_1(state)
    if version < 3 and "_readout" in state:
        state = _from_format_2(state)
    return state


def upgrade_clustering(state: State, version: int) -> State:
    """Return a `LinkedClustering`'s state in the present format."""
    if version >= 3 or "rbm_" not in state:
        return state
    state = state | {"_hindsight": {}, "_known_since": {}, "_copied_columns": []}
    return state | {"encoder_": None, "_reads_activity": False}


# The fields that a step of format 2 still has.
_STEP_FIELDS = {
    "unit_rows": ("skips_blank_rows", "center"),
    "pooling": ("hop_weights", "weights", "bias"),
    "projection": ("principal_weight", "projections", "center"),
    "diffusion": ("width", "temperature", "landmarks", "coordinates"),
}


def _from_format_2(state: State) -> State:
    """Return the state of a fitted model as format 3 holds it."""
    readout, width = state.pop("_readout"), len(state["components_"])
    steps, n_columns = [], width
    for name, fields in readout["steps"]:
        kept = _STEP_FIELDS.get(name, fields)
        fields = {key: value for key, value in fields.items() if key in kept}
        if name == "projection":
            n_columns = sum(part.shape[1] for part in fields["projections"])
            fields |= {"n_directions": n_columns, "longest_walk": 1}
        elif name == "diffusion":
            n_columns = fields["width"]
        steps.append(("center" if name == "unit_rows" else name, fields))
    if n_columns < width:  # the features ended in columns of zeros
        padding = np.eye(n_columns, width, dtype=np.float32)
        steps.append(("rotation", {"width": width, "matrix": padding}))

    inference = "exact" if readout["is_exact"] else "first order"
    # These held constants, which have the same values still.
    state.pop("_mean_field", None)
    state.pop("_score_weights", None)
    if state["_blends"] is not None:
        state["_blends"] = upgrade_blends(state["_blends"])
    return state | {
        "link_embedding_weight_": 0.0,
        "_inference": inference if readout["uses_links"] else "alone",
        "_steps": steps,
        "_fitted_size": (readout["n_nodes"], readout["n_pairs"]),
        "_blend_settings": None,
        "_column_weights": None,
    }


def _from_format_1(state: State) -> State:
    """Return the state of a model, fitted or not, as format 2 holds it."""
    state["half_life"] = None
    if "_readout" not in state:
        return state
    units = dict(state["_units"])
    units["centered"], units["center"] = units.pop("centred"), units.pop("centre")
    old = state["_readout"]
    state["_units"] = {**units, "limits": None, "term_total": 10 / 36**0.25}
    state["_readout"] = {
        "n_nodes": old["n_nodes"],
        "n_pairs": old["n_pairs"],
        "uses_links": old["uses_links"],
        "is_exact": True,
        "steps": _steps(old),
    }
    state["_reader"] = {"is_signed": state.pop("_is_signed")}
    state.update(link_type_weights_=None, half_life_=None, _blends=None)
    return state


def _steps(readout: State) -> list[StepState]:
    weights = readout["hop_weights"]
    if readout["centres"] is None:
        return [("mean_hops", {"weights": weights})] if weights else []
    first_center, second_center = readout["centres"]
    steps: list[StepState] = [("unit_rows", {"center": first_center})]
    if readout.get("contexts") is not None:
        steps.append(("pooling", {"hop_weights": weights, **readout["contexts"]}))
    if weights:
        steps.append(("hops", {"weights": weights}))
    steps.append(("unit_rows", {"center": second_center}))
    refinement = readout["refinement"]
    if refinement is not None:
        projection = {
            "principal_weight": 0.5,
            "projections": refinement["views"],
            "center": refinement["centre"],
        }
        diffusion = {
            "width": refinement["coordinates"].shape[1],
            "temperature": 0.2,
            "landmarks": refinement["landmarks"],
            "coordinates": refinement["coordinates"],
        }
        steps += [("projection", projection), ("diffusion", diffusion)]
    return steps

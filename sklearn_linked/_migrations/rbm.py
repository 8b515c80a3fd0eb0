"""Older formats of `PairedRBM` and `LinkedClustering`.

The numbers are the constants that format 1 read as it predicted, and never change.
"""

from typing import Any

State = dict[str, Any]
StepState = tuple[str, State]


def upgrade_rbm(state: State, version: int) -> State:
    """Return a `PairedRBM`'s state in the present format."""
    if version < 2:
        state = _from_format_1(state)
    if version < 3 and "_readout" in state:
        state["_blend_settings"] = None
        state["_column_weights"] = None
        state["link_embedding_weight_"] = 0.0
    return state


def upgrade_clustering(state: State, version: int) -> State:
    """Return a `LinkedClustering`'s state in the present format."""
    return state | {"encoder_": None} if version < 3 and "rbm_" in state else state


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
        "homophily": old["agreement"],
        "n_hops": old["n_hops"],
        "hop_weights": old["hop_weights"],
        "uses_links": old["uses_links"],
        "is_exact": True,
        "steps": _steps(old),
    }
    state["_reader"] = {"is_signed": state.pop("_is_signed")}
    state["_mean_field"] = {"tolerance": 1e-2, "max_sweeps": 40}
    state["_score_weights"] = {
        "link_cosine": 4.0,
        "link_degree": 0.5,
        "sign_cosine": 2.0,
    }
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
            "uses_links": len(refinement["views"]) > 1,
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

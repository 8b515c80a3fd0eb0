"""Removing from a fitted machine every stored row that stands for forgotten nodes."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._propagation.diffusion import DiffusionMap
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.pooling import AttributePooling
from .features import FeatureMap
from .readout import Readout

State = dict[str, Any]


def state_without_nodes(
    feature_map: FeatureMap, state: State, kept_rows: np.ndarray
) -> State:
    """Return the fitted weights that change when only `kept_rows` remain."""
    known = feature_map.known
    assert known is not None
    readout = _without_own_landmarks(feature_map, kept_rows)
    n_units = len(feature_map.encoder.weights)
    if known.features is None:
        stride = feature_map.reader.stride
        kept_units = (stride * kept_rows[:, None] + np.arange(stride)).ravel()
        is_orphan = np.zeros(n_units, bool)
    else:
        kept_units = np.arange(n_units)
        is_orphan = _orphan_columns(known.features, kept_rows)
        is_orphan[feature_map.encoder.units.centered] = False

    def unit_rows(weights: np.ndarray) -> np.ndarray:
        # An attribute that only forgotten nodes had was learned from them alone.
        rows = weights[kept_units]
        rows[is_orphan[kept_units]] = 0
        return rows

    steps = list(readout.steps)
    for position, step in enumerate(steps):
        if isinstance(step, AttributePooling):
            steps[position] = replace(step, weights=unit_rows(step.weights))
        elif isinstance(step, LinkEmbedding):
            steps[position] = replace(step, vectors=step.vectors[kept_rows])
    progress = state["_progress"] | {
        "means": np.ascontiguousarray(unit_rows(state["_progress"]["means"].T).T),
        "history": state["_progress"]["history"][kept_units],
    }
    return {
        "components_": unit_rows(state["components_"].T).T,
        "intercept_visible_": state["intercept_visible_"][kept_units],
        "_units": feature_map.encoder.units.take(kept_units)._asdict(),
        "_readout": replace(readout, steps=steps).to_state(),
        "_progress": progress,
    }


def _orphan_columns(attributes: sp.csr_array, kept_rows: np.ndarray) -> np.ndarray:
    """Mark the columns that are set on forgotten nodes and on no others."""
    is_orphan = np.zeros(attributes.shape[1], bool)
    is_orphan[attributes.indices] = True
    is_orphan[attributes[kept_rows].indices] = False
    return is_orphan


def _without_own_landmarks(feature_map: FeatureMap, kept_rows: np.ndarray) -> Readout:
    known, steps = feature_map.known, list(feature_map.readout.steps)
    assert known is not None
    for position, step in enumerate(steps):
        if isinstance(step, DiffusionMap) and len(kept_rows) < len(known):
            values = feature_map.apply(steps[:position], known, None)
            steps[position] = step.keeping(values, kept_rows)
    return replace(feature_map.readout, steps=steps)

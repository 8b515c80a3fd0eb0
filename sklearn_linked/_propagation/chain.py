"""Fitting, applying and storing a list of steps."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from .diffusion import DiffusionMap
from .hops import CenterSets, Hops, MeanHops, UnitRows
from .link_embedding import LinkEmbedding
from .pooling import AttributePooling
from .projection import Projection, Rotation
from .roles import Roles
from .step import Scope, Step

StepState = tuple[str, dict[str, Any]]

# These names are stored, so they never change.
_STEPS: dict[str, Any] = {
    "unit_rows": UnitRows,
    "center_sets": CenterSets,
    "link_embedding": LinkEmbedding,
    "hops": Hops,
    "mean_hops": MeanHops,
    "pooling": AttributePooling,
    "projection": Projection,
    "diffusion": DiffusionMap,
    "roles": Roles,
    "rotation": Rotation,
}
_NAMES = {kind: name for name, kind in _STEPS.items()}


def total_reach(steps: Sequence[Step]) -> int:
    """Return how many hops away lie the rows that these steps read between them."""
    return sum(step.reach for step in steps)


def fit_steps(
    steps: Sequence[Step], values: np.ndarray, scope: Scope, rng: np.random.Generator
) -> np.ndarray:
    """Fit each step on the output of the one before, and return the last output."""
    for step in steps:
        step.fit(values, scope, rng)
        values = step.apply(values, scope)
    return values


def apply_steps(steps: Sequence[Step], values: np.ndarray, scope: Scope) -> np.ndarray:
    """Return the wanted nodes' output, from the `values` of all within reach."""
    for position, step in enumerate(steps):
        values = step.apply(values, scope.keeping(total_reach(steps[position + 1 :])))
    return values


def steps_to_state(steps: Sequence[Any]) -> list[StepState]:
    """Return the steps as builtins and arrays."""
    return [
        (_NAMES[type(step)], {f.name: getattr(step, f.name) for f in fields(step)})
        for step in steps
    ]


def steps_from_state(state: Sequence[StepState]) -> list[Step]:
    """Undo `steps_to_state`."""
    return [_STEPS[name](**settings) for name, settings in state]

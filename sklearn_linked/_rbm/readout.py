"""Which steps lead from hidden units to features, and how a model stores them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._propagation.homophily import Homophily
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.nuisances import Deflation
from .._propagation.projection import DiffusionMap, Projection, Rotation
from .._propagation.steps import Center, Hops, MeanHops, Pooling, Roles, Step
from .._propagation.weight_embedding import WeightEmbedding
from .training_data import TrainingData

REFINEMENTS = "weighting", "pooling", "projection", "embedding", "diffusion", "roles"
_DIRECTIONS = 32
# A context is a mean over many nodes, so further hops would add nothing to it.
_POOLED_HOPS = 2
# A neighbor list names its neighbors, so telling them from strangers is too easy.
_WALK_FOR_LISTS = 3
# A lower temperature keeps finer clusters. With few nodes for each landmark, or with
# neighbor lists, it would cut off small islands. These are for 1,000 and 20,000 nodes.
_TEMPERATURES = 0.19, 0.11

# These names are stored, so they never change.
_STEPS: dict[str, Any] = {
    "center": Center,
    "deflation": Deflation,
    "pooling": Pooling,
    "hops": Hops,
    "mean_hops": MeanHops,
    "projection": Projection,
    "link_embedding": LinkEmbedding,
    "weight_embedding": WeightEmbedding,
    "diffusion": DiffusionMap,
    "roles": Roles,
    "rotation": Rotation,
}
_NAMES = {kind: name for name, kind in _STEPS.items()}
StepState = tuple[str, dict[str, Any]]


def steps_to_state(steps: Sequence[Step]) -> list[StepState]:
    """Return the steps as builtins and arrays."""
    return [(_NAMES[type(step)], dict(vars(step))) for step in steps]


def steps_from_state(state: Sequence[StepState]) -> list[Step]:
    """Undo `steps_to_state`."""
    return [_STEPS[name](**settings) for name, settings in state]


def check_refinements(refine: bool | Collection[str]) -> set[str]:
    """Return the names of the steps that the parameter `refine` asks for."""
    if isinstance(refine, bool | np.bool_):
        return set(REFINEMENTS if refine else ())
    unknown = [name for name in refine if name not in REFINEMENTS]
    if unknown:
        raise ValueError(
            f"refine has the unknown step {unknown[0]!r}. Use True, False or some of "
            f"{list(REFINEMENTS)}."
        )
    return set(refine)


def normalizing_steps(
    data: TrainingData,
    width: int,
    hop_weights: list[float],
    refinements: Collection[str],
    homophily: Homophily,
    embeddings: Sequence[LinkEmbedding],
    nuisances: np.ndarray,
) -> list[Step]:
    """Choose the steps of a model with `normalize=True`. They are not yet fitted."""
    graph_data, has_lists = data.graph, data.has_lists
    by_set = bool(hop_weights) and graph_data.nodes.sides is not None
    steps: list[Step] = [Deflation(nuisances)] if nuisances.size else []
    steps.append(Center(skips_blank_rows=True, by_set=by_set))
    if "pooling" in refinements and not by_set:
        steps.append(Pooling(hop_weights[:_POOLED_HOPS]))
    if hop_weights:
        steps.append(Hops(hop_weights, homophily.first_set_factor))
    steps.append(Center())
    if "projection" in refinements:
        count = _DIRECTIONS
        if "diffusion" not in refinements:  # its columns are then the features
            count = min(count, max(width // 2, 1))
        longest_walk = _WALK_FOR_LISTS if has_lists else 1
        follows_links = homophily.n_hops > 0 and width > 1 and data.has_comparable_ends
        # Neighbor lists agree across links by their nature, which is no evidence.
        confidence = 1.0 if has_lists else homophily.confidence
        steps.append(
            Projection(count, longest_walk if follows_links else 0, confidence)
        )
    steps += embeddings
    if "diffusion" in refinements:
        size = 0 if has_lists else np.log10(len(graph_data))
        temperature = float(np.interp(size, (3, 4.3), _TEMPERATURES))
        steps.append(DiffusionMap(width, temperature))
    if "roles" in refinements and graph_data.links.directed:
        steps.append(Roles())
    if "projection" in refinements or "diffusion" in refinements:
        steps.append(Rotation(width))
    return steps

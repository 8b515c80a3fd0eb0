"""Which steps lead from hidden units to features, and how a model stores them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.chain import steps_from_state, steps_to_state
from .._propagation.diffusion import DiffusionMap
from .._propagation.homophily import Homophily
from .._propagation.hops import (
    HETEROPHILOUS_HOP_WEIGHTS,
    CenterSets,
    Hops,
    MeanHops,
    UnitRows,
    decaying,
)
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.pairs import pair_weights
from .._propagation.pooling import AttributePooling
from .._propagation.projection import Projection, Rotation
from .._propagation.roles import Roles
from .._propagation.step import Step

REFINEMENTS = "weighting", "pooling", "projection", "embedding", "diffusion", "roles"
# Without hops, pooling does little but favor the strongest directions.
_WHITENING_POWER_WITHOUT_HOPS = 1 / 3
# A neighbor list names its neighbors, so telling them from strangers is too easy.
_MAX_WALK_FOR_LISTS = 3
# A lower temperature keeps finer clusters. With few nodes for each landmark, or with
# neighbor lists, it would cut off small islands. These are for 1,000 and 20,000 nodes.
_TEMPERATURES = 0.19, 0.11
_DIFFUSION_TIME = 0.6


class ReadoutSettings(NamedTuple):
    """The estimator's parameters that decide the steps."""

    width: int
    n_hops: int | str
    normalize: bool
    refinements: Collection[str]


@dataclass(frozen=True)
class Readout:
    """The steps, and what they were chosen from: a graph of this size and homophily.

    The first step takes Eq. 45 if `is_exact`, and else its first-order form. Unless
    `uses_links`, it takes each node's own hidden units.
    """

    n_nodes: int
    n_pairs: int
    homophily: float
    n_hops: int
    hop_weights: list[float]
    uses_links: bool
    is_exact: bool
    steps: list[Step]

    @classmethod
    def plan(
        cls,
        settings: ReadoutSettings,
        homophily: Homophily,
        embedding: LinkEmbedding | None,
        graph_data: GraphData,
        *,
        has_measurements: bool,
    ) -> "Readout":
        """Choose the steps, which are not yet fitted."""
        is_auto = isinstance(settings.n_hops, str)
        n_hops = homophily.n_hops if is_auto else int(settings.n_hops)
        # Neighbor lists agree across links by construction, however noisy they are.
        is_telling = is_auto and graph_data.features is not None
        weights = decaying(n_hops, homophily.correlation if is_telling else 0.0)
        if is_auto and homophily.is_heterophilous and settings.normalize:
            weights = list(HETEROPHILOUS_HOP_WEIGHTS)

        refinements = set(settings.refinements if settings.normalize else ())
        if not graph_data.links.directed:
            refinements.discard("roles")
        is_exact = not (settings.normalize and settings.refinements)
        # Without hops, measurements would only gain on their strongest directions.
        if has_measurements and not weights:
            refinements.discard("pooling")
        if settings.normalize:
            steps = _normalizing_steps(
                settings.width, weights, refinements, homophily, embedding, graph_data
            )
        else:
            steps = [MeanHops(weights)] if weights else []
        return cls(
            n_nodes=len(graph_data),
            n_pairs=pair_weights(graph_data).nnz,
            homophily=homophily.correlation,
            n_hops=n_hops,
            hop_weights=weights,
            uses_links=bool(weights) or not is_auto,
            is_exact=is_exact,
            steps=steps,
        )

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Readout":
        """Undo `to_state`."""
        return cls(**{**state, "steps": steps_from_state(state["steps"])})

    def to_state(self) -> dict[str, Any]:
        """Return this readout as builtins and arrays."""
        return {**vars(self), "steps": steps_to_state(self.steps)}

    @property
    def link_steps(self) -> list[Step]:
        """The steps that lead to the vectors for link scores."""
        return [step for step in self.steps if step.scores_links]

    @property
    def link_share(self) -> float:
        """The share of the features that comes from the links' own embedding."""
        return sum(s.share for s in self.steps if isinstance(s, LinkEmbedding))

    def grown(self, n_units: int, pairs: sp.csr_array) -> "Readout":
        """Return this readout for a graph that may have gained nodes."""
        steps = list(self.steps)
        for position, step in enumerate(steps):
            if isinstance(step, AttributePooling):
                steps[position] = step.grown(n_units)
            elif isinstance(step, LinkEmbedding):
                steps[position] = step.grown(pairs)
        return replace(self, steps=steps)

    def is_outgrown(self, graph_data: GraphData) -> bool:
        """Tell whether a graph has doubled since this was learned."""
        n_pairs = pair_weights(graph_data).nnz
        return len(graph_data) >= 2 * self.n_nodes or n_pairs > 2 * self.n_pairs


def _normalizing_steps(
    width: int,
    weights: list[float],
    refinements: set[str],
    homophily: Homophily,
    embedding: LinkEmbedding | None,
    graph_data: GraphData,
) -> list[Step]:
    is_listed = graph_data.features is None
    steps: list[Step] = [UnitRows(skips_blank_rows=True)]
    if weights and graph_data.nodes.sides is not None:
        steps = [CenterSets()]
    elif "pooling" in refinements:
        pooling = AttributePooling(weights)
        if not weights:
            pooling.whitening_power = _WHITENING_POWER_WITHOUT_HOPS
        steps.append(pooling)
    if weights:
        steps.append(Hops(weights))
    steps.append(UnitRows())
    if "projection" in refinements:
        projection = Projection(uses_links=homophily.n_hops > 0 and width > 1)
        if is_listed:
            projection.longest_walk = _MAX_WALK_FOR_LISTS
        if "diffusion" not in refinements:  # its columns are then the features
            projection.n_directions = min(projection.n_directions, max(width // 2, 1))
        steps.append(projection)
    if embedding is not None:
        steps.append(embedding)
    if "diffusion" in refinements:
        diffusion = DiffusionMap(width)
        if not is_listed:
            size = np.log10(len(graph_data))
            diffusion.temperature = float(np.interp(size, (3, 4.3), _TEMPERATURES))
            diffusion.time = _DIFFUSION_TIME
        steps.append(diffusion)
    if "roles" in refinements:
        steps.append(Roles())
    if refinements & {"projection", "diffusion"}:
        steps.append(Rotation(width))
    return steps

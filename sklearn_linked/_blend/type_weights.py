"""How much a network should learn from each link type.

`_propagation.type_weights` favors the types that follow a few large groups, which suits
clustering. Link prediction also needs the types that form many small groups.
"""

import numpy as np

from .._graph.negatives import draw_negatives
from .._graph.relations import Relation
from .._propagation.pairs import TypeWeights, given_type_weights
from .paths import collaborative_paths, context_paths
from .terms import values_at
from .validation import Validation
from .walker import Scales, Walker

_MAX_LINKS = 1000
# A path must beat chance by this many standard errors.
_SIGNIFICANCE = 3


def weigh_link_types(
    validation: Validation, rng: np.random.Generator
) -> TypeWeights | None:
    """Weigh each type by how well some path predicts its held-out links.

    Unless given by hand, the weights sum to 1, and a type of random links gets 0.
    """
    rest = validation.rest
    names = rest.links.type_names
    if names is None:
        return None
    if (given := given_type_weights(rest)) is not None:
        return given
    walker = Walker(rest, Scales.fit(rest, None))
    types = rest.relations()[:-1]
    skills = np.array([_predictability(validation, t, walker, rng) for t in types])
    weights = skills if skills.any() else np.ones(len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def as_shares(weights: TypeWeights) -> TypeWeights:
    """Scale weights that were given by hand to a sum of 1."""
    total = sum(weights.values()) or 1
    return {name: weight / total for name, weight in weights.items()}


def _predictability(
    validation: Validation, relation: Relation, walker: Walker, rng: np.random.Generator
) -> float:
    """Return how much more often the best path prefers a true target than a false one.

    As in a sign test, what chance could explain is subtracted.
    """
    links = validation.rest.links
    held = relation.examples(validation.held)
    held = held.take(rng.permutation(held.n_rows)[:_MAX_LINKS])
    if not held.n_rows:
        return 0.0
    # Negatives are as popular as the true targets, so degree alone earns nothing.
    drawn, is_negative = draw_negatives(
        relation.matrix(links), held.sources, held.targets, rng
    )
    sources = held.sources[is_negative[:, 0]].astype(np.int32)
    targets = np.column_stack([held.targets, drawn])[is_negative[:, 0]].ravel()
    slots = np.arange(len(sources)).repeat(2)
    paths = collaborative_paths(relation)
    paths |= context_paths(links, relation, walker.scales.attribute_layers)
    frontiers: dict = {}
    values = np.zeros((len(paths), len(targets)))
    for place, path in enumerate(paths.values()):
        frontier = walker.follow(path.steps, sources, frontiers)
        values[place] = values_at(frontier, slots, targets, links.n_nodes)
    wins = np.sign(values[:, ::2] - values[:, 1::2])
    leads = wins.sum(axis=1) - _SIGNIFICANCE * np.sqrt(np.abs(wins).sum(axis=1))
    return max(float(leads.max()), 0.0) / max(wins.shape[1], 1)

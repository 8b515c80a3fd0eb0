"""How much each link type tells, judged without labels."""

import numpy as np

from .._graph.relations import Relation
from .._propagation.pairs import TypeWeights, given_type_weights
from .._scoring.scores import by_source
from .paths import default_paths
from .sum_scores import ROWS_PER_BATCH
from .terms import Pairs, PathTerm, Rows
from .validation import Validation
from .walker import Scales, Walker

_MAX_LINKS = 1000
# A path must beat chance by this many standard errors.
_SIGNIFICANCE = 3


def learn_type_weights(
    validation: Validation, rng: np.random.Generator
) -> TypeWeights | None:
    """Weigh each type by how well some path foretells its held-out links.

    The weights sum to 1, and a type of random links gets 0.
    """
    rest = validation.rest
    names = rest.links.type_names
    if names is None:
        return None
    if (given := given_type_weights(rest)) is not None:
        return given
    scales = Scales.fit(rest, None)
    walker, has_attributes = Walker(rest, scales), scales.attribute_weights is not None
    skills = np.array(
        [
            _predictability(validation, relation, walker, has_attributes, rng)
            for relation in rest.relations()[:-1]
        ]
    )
    weights = skills if skills.any() else np.ones(len(names))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _predictability(
    validation: Validation,
    relation: Relation,
    walker: Walker,
    has_attributes: bool,
    rng: np.random.Generator,
) -> float:
    """Return the best path's lead for true targets over shuffled ones, beyond noise."""
    links = validation.rest.links
    known = relation.matrix(links)
    held = relation.examples(validation.held)
    held = held.take(rng.permutation(held.n_rows)[:_MAX_LINKS])
    if not held.n_rows:
        return 0.0
    held = held.take(np.argsort(held.sources))
    # Shuffled targets are as popular as the true ones, so degree alone earns nothing.
    shuffled = rng.permutation(held.targets)
    is_fair = known[held.sources, shuffled] == 0
    targets = np.column_stack([held.targets, shuffled])[is_fair].ravel()
    sources = held.sources[is_fair].repeat(2)

    paths = default_paths(links, relation, has_attributes=has_attributes)
    terms = [PathTerm(walker, path.steps, known, 1.0) for path in paths.values()]
    values = np.zeros((len(terms), len(sources)))
    for rows, members, slots in by_source(sources, ROWS_PER_BATCH):
        pairs = Pairs(Rows(rows), slots, targets[members])
        values[:, members] = [term.values(pairs) for term in terms]
    wins = np.sign(values[:, ::2] - values[:, 1::2])
    leads = wins.sum(axis=1) - _SIGNIFICANCE * np.sqrt(np.abs(wins).sum(axis=1))
    return max(float(leads.max()), 0.0) / max(wins.shape[1], 1)

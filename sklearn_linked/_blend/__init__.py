"""Link scores as a weighted sum of terms, with weights learned on held-out links.

A model supplies one term, its own `LinkScores`. In `fit` it makes a `Validation` split,
scores the graph `validation.rest`, and stores the dicts that `fit_blends` returns.
Later, `blended_scores` turns those into the scores of the fitted graph, or of a larger
one whose first nodes are the fitted ones.

A link runs from a *source* to a *target*, such as from a user to an item. A *cold*
target is one without links.
"""

from .blend import (
    BlendState,
    blended_scores,
    blends_among,
    refreshed_blends,
    term_weights,
)
from .fitting import fit_blends
from .known import KnownLinks
from .overlaid import overlaid_blend
from .type_weights import weigh_link_types
from .validation import Validation

__all__ = [
    "BlendState",
    "KnownLinks",
    "Validation",
    "blended_scores",
    "blends_among",
    "fit_blends",
    "overlaid_blend",
    "refreshed_blends",
    "term_weights",
    "weigh_link_types",
]

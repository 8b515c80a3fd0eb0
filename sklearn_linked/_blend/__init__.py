"""Link scores as a sum of terms, whose weights are learned on links set aside.

A model supplies one term, its own `LinkScores`. In `fit` it makes a `Validation`,
scores `validation.rest`, and stores the builtins that `fit_blends` returns. Later,
`blended_scores` turns them into the scores of any graph that starts with its nodes.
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

"""Pictures of fitted models. They need the ``matplotlib`` extra."""

from ._adjacency import AdjacencyDisplay
from ._curves import PrecisionAtKDisplay, TrainingCurveDisplay
from ._embedding import EmbeddingDisplay

__all__ = [
    "AdjacencyDisplay",
    "EmbeddingDisplay",
    "PrecisionAtKDisplay",
    "TrainingCurveDisplay",
]

# Pickles name a class by its module, so give them the public one.
for _name in __all__:
    globals()[_name].__module__ = __name__

"""Clusters, features and link recommendations from linked data, in scikit-learn."""

from ._database import Database, Rows
from ._heuristics import HeuristicLinkPredictor
from ._mfae import DropoutMFAE
from ._node_models import LinkedClassifier, LinkedClustering, LinkedRegressor
from ._preprocessing.attribute_transformer import AttributeTransformer
from ._preprocessing.edge_pairer import EdgePairer
from ._preprocessing.neighbor_features import NeighborFeatures
from ._rbm import PairedRBM
from ._scoring import recommend
from ._serving import forget, partial_fit, predict, transform
from ._stack import StackedLinkPredictor
from ._views import Edges, Events, Graph

__version__ = "0.1.0"

__all__ = [
    "AttributeTransformer",
    "Database",
    "DropoutMFAE",
    "EdgePairer",
    "Edges",
    "Events",
    "Graph",
    "HeuristicLinkPredictor",
    "LinkedClassifier",
    "LinkedClustering",
    "LinkedRegressor",
    "NeighborFeatures",
    "PairedRBM",
    "Rows",
    "StackedLinkPredictor",
    "forget",
    "partial_fit",
    "predict",
    "recommend",
    "transform",
]

# Pickles name a class by its module, so give them the public one.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

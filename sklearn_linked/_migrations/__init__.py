"""Bringing what earlier releases stored into the present format, once, at load.

No other package knows an older format. A migration takes the stored state, fitted or
not, and its format version. A parameter that is new since then gets the value that
keeps the old behavior.
"""

from typing import Any

from . import link_predictors, node_models, preprocessing, rbm, stack

_MIGRATIONS = {
    "AttributeTransformer": preprocessing.upgrade_attribute_transformer,
    "DropoutMFAE": link_predictors.upgrade_mfae,
    "EdgePairer": preprocessing.upgrade_edge_pairer,
    "HeuristicLinkPredictor": stack.upgrade_heuristic,
    "LinkedClassifier": node_models.upgrade_supervised,
    "LinkedClustering": rbm.upgrade_clustering,
    "LinkedRegressor": node_models.upgrade_supervised,
    "NeighborFeatures": node_models.upgrade_neighbor_features,
    "PairedRBM": rbm.upgrade_rbm,
    "StackedLinkPredictor": stack.upgrade_stack,
}


def upgrade_estimator(
    estimator_class: type, state: dict[str, Any], version: int
) -> dict[str, Any]:
    """Return the state of one of our estimators, or of a subclass, as it is now."""
    state.pop("_merges_new_nodes", None)  # format 2's mark on a model of format 1
    for parent in estimator_class.__mro__:
        if parent.__module__ == "sklearn_linked" and parent.__name__ in _MIGRATIONS:
            return _MIGRATIONS[parent.__name__](state, version)
    return state

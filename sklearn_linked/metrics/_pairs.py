"""Metrics that compare the scores of pairs."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import average_precision_score, roc_auc_score

from .._scoring.held_out import HeldOut
from .._utils.typing import Seed
from .._views import Edges
from ._parameters import link_metric


@link_metric
def link_auc(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    negatives: str = "uniform",
    random_state: Seed = 0,
    link_type: Hashable = None,
) -> float:
    """Score held-out links against as many non-links, by area under the ROC curve.

    Returns
    -------
    float
        The chance that a link outscores a non-link; a tie counts half.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import link_auc
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> link_auc(model, edges[:300]) > 0.6
    True
    """
    matched = HeldOut(model, held_out, link_type)
    compared = matched.against_negatives(negatives, random_state)
    return float(roc_auc_score(*compared))


@link_metric
def link_average_precision(
    model: BaseEstimator,
    held_out: Edges,
    y: object = None,
    *,
    negatives: str = "uniform",
    random_state: Seed = 0,
    link_type: Hashable = None,
) -> float:
    """Score held-out links against as many non-links, by average precision.

    Returns
    -------
    float
        The mean precision at each link's score; about 0.5 by chance.

    Examples
    --------
    >>> from sklearn_linked import HeuristicLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import link_average_precision
    >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
    >>> model = HeuristicLinkPredictor().fit(edges[300:])
    >>> link_average_precision(model, edges[:300]) > 0.6
    True
    """
    matched = HeldOut(model, held_out, link_type)
    compared = matched.against_negatives(negatives, random_state)
    return float(average_precision_score(*compared))


def sign_auc(model: BaseEstimator, held_out: Edges, y: object = None) -> float:
    """Score how well a model tells positive held-out links from negative ones.

    Parameters
    ----------
    model : fitted estimator
        A model with `score_signs`, such as :class:`~sklearn_linked.PairedRBM`, or a
        pipeline or search that holds one.
    held_out : Edges
        Links kept from `fit`, matched to the model's nodes by name. New nodes bring
        their attributes, never these links. Training links among them are left out
        with a warning; if there are no others, it warns and gives a training score.
    y : None
        Ignored.

    Returns
    -------
    float
        The chance that a positive link outscores a negative one; a tie counts half.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_linked import Graph, PairedRBM
    >>> from sklearn_linked.metrics import sign_auc
    >>> camps = np.repeat([1, -1], 20)
    >>> edges = Graph(np.outer(camps, camps), np.eye(2)[(camps + 1) // 2]).edges
    >>> model = PairedRBM(8, random_state=0).fit(edges[100:])
    >>> sign_auc(model, edges[:100]) > 0.9
    True
    """
    # The links are given and only their signs are asked for, in any order of time.
    matched = HeldOut(model, held_out, is_forecast=False)
    predictor, links = matched.predictor, matched.links
    links = links.take(links.weights != 0)  # events that cancel have no sign
    if not hasattr(predictor, "score_signs"):
        raise TypeError(
            f"{type(predictor).__name__} cannot predict the sign of a link: it has no "
            "score_signs method. Use PairedRBM."
        )
    is_positive = links.weights > 0
    if is_positive.all() or not is_positive.any():
        raise ValueError(
            "sign_auc needs both positive and negative held-out links, but these have "
            "one sign. Hold out more links, or stratify the split by sign."
        )
    pairs = matched.graph_data.nodes.names[np.column_stack(links[:2])]
    scores = predictor.score_signs(pairs, graph=matched.new_nodes)
    return float(roc_auc_score(is_positive, scores))

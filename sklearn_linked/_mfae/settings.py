"""What "auto" stands for in `DropoutMFAE`'s parameters."""

import numpy as np

from .._graph import GraphData
from .model import Dropout, Model

_HIDDEN_DROPOUT = 0.4
_N_NEGATIVES = 256
# A softmax gains from many negative samples. Their number is this multiple of the mean
# degree, so that their cost stays proportional to the number of links.
_NEGATIVES_PER_LINK = 40
MAX_AUTO_NEGATIVES = 2048
# The ranking loss starts near a good solution, and more epochs overfit a small graph.
_MAX_RANKING_EPOCHS = 12
# The budget of links times epochs. The balanced loss makes 5 epochs on a million links.
_LINKS_PER_FIT = {"balanced": 4_800_000, "ranking": 3_400_000}
_MAX_LINKS_FOR_MIN_EPOCHS = 4_800_000
_MIN_EPOCHS = 4


def resolve_loss(loss: str, dropout_mode: str, graph_data: GraphData) -> str:
    """Return the ranking loss for "auto" where it beats the balanced one."""
    if loss != "auto":
        return loss
    ranks = graph_data.relation().is_bipartite and dropout_mode == "sampled"
    return "ranking" if ranks else "balanced"


def max_epochs(graph_data: GraphData, loss: str, use_paths: bool) -> int:
    """Return the most epochs that are worth their time."""
    limit = _MAX_RANKING_EPOCHS if loss == "ranking" else np.iinfo(int).max
    n_links = max(len(graph_data.links), 1)
    if not use_paths:
        return limit
    if n_links > _MAX_LINKS_FOR_MIN_EPOCHS:
        return 2  # one before the terms are weighed, and one after
    return min(max(round(_LINKS_PER_FIT[loss] / n_links), _MIN_EPOCHS), limit)


def resolve_dropout(inputs: float, hidden: float | str, model: Model) -> Dropout:
    """Return the rates of dropout."""
    if isinstance(hidden, str):
        # Dropping hidden units distorts a cosine, but MF alone has no input to drop.
        hidden = 0.0 if model.ranks and "ae" in model.views else _HIDDEN_DROPOUT
    return Dropout(inputs, hidden)


def resolve_negatives(
    n_negatives: int | str | None, model: Model, graph_data: GraphData
) -> int | None:
    """Return the number of negative samples for a batch, or None for all columns."""
    if not isinstance(n_negatives, str):
        return n_negatives
    if not model.ranks:
        return _N_NEGATIVES
    mean_degree = len(graph_data.links) / max(len(graph_data.relation().sources), 1)
    wanted = _NEGATIVES_PER_LINK * mean_degree
    return int(np.clip(wanted, _N_NEGATIVES, MAX_AUTO_NEGATIVES))

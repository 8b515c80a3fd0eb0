"""Removing nodes and links from every step of a fitted model."""

from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._base import LinkedEstimator
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._scoring.nested import flat_steps
from .._scoring.queries import Names, pair_positions, refuse_mask
from .._utils.warnings import warn
from .._views import Edges, GraphLike
from .steps import kept_graph, last_keeper, transaction
from .vocabularies import erase_own_words

Model = TypeVar("Model", bound=BaseEstimator)


def forget(
    model: Model,
    nodes: Names | None = None,
    links: GraphLike | None = None,
    *,
    side: int | None = None,
) -> Model:
    """Remove nodes and links from a fitted model, in place.

    A node's name, attributes, links, known target and own weights are then in no answer
    and no stored copy. What it taught the shared weights stays until a refit. If
    anything fails, every step stays as it was.

    Parameters
    ----------
    model : fitted estimator
        An estimator, or any nesting of pipelines, searches and frozen estimators.
        Frozen steps forget too.
    nodes : array-like of shape (n_nodes,), default=None
        The names of the nodes to remove, with all their links.
    links : array-like of shape (n_links, 2) or Edges, default=None
        Further links to remove, as pairs of names; directed ones as (source, target).
        A pair loses its links of every type, and a row of an edges view its own type.
    side : {0, 1}, default=None
        With two node sets, the set that `nodes` are in. By default it is the first,
        or either if the two share no name.

    Returns
    -------
    estimator
        The same `model`.

    Examples
    --------
    >>> from sklearn_linked import Graph, HeuristicLinkPredictor, forget
    >>> graph = Graph.from_edgelist([("a", "b"), ("b", "c"), ("b", "d")])
    >>> model = forget(HeuristicLinkPredictor().fit(graph), ["c"])
    >>> model.recommend(["a"], k=2)[0].tolist()
    [['d', None]]
    """
    with transaction(model) as twins:
        keeper = last_keeper(twins)
        if keeper is None:
            check_is_fitted(twins[0])
            warn(
                "The model knows no node by name, so nothing was removed. To be rid of "
                "what it learned from a node, fit it again without that node."
            )
        else:
            known = kept_graph(twins[keeper])
            assert known is not None
            _erase_from_steps(twins, _erasure(known, nodes, links, side))
    return model


def _erase_from_steps(twins: list[Any], erasure: Erasure) -> None:
    graphs = [graph for graph in map(kept_graph, twins) if graph is not None]
    for twin in twins:
        if isinstance(twin, LinkedEstimator):
            state = twin._forget(erasure)
            for name in "rbm_", "estimator_":
                if getattr(twin, name, None) is not None:
                    state[name] = deepcopy(getattr(twin, name))
                    _erase_from_steps(flat_steps(state[name]), erasure)
            twin._adopt(state)
        elif graphs and len(getattr(twin, "labels_", ())) == len(graphs[-1]):
            twin.labels_ = twin.labels_[erasure.kept_rows(graphs[-1].nodes)]
    if graphs:
        erase_own_words(twins, graphs[0], erasure)


def _erasure(
    known: GraphData,
    nodes: Names | None,
    links: GraphLike | None,
    side: int | None,
) -> Erasure:
    """Resolve a user's names, and refuse those that the graph does not have."""
    refuse_mask(nodes, "nodes")
    rows = known.nodes.positions([] if nodes is None else nodes, side)
    if any(np.isin(members, rows).all() for members in known.nodes.sets):
        raise ValueError(
            "That would leave a node set empty. Discard the model instead."
        )
    ends = pair_positions(known.nodes, [] if links is None else links)
    types = None
    if isinstance(links, Edges) and known.links.type_names is not None:
        types = links.types
    for name in set(() if types is None else types.tolist()):
        known.links.type_code(name)
    sources, targets = map(known.nodes.take, ends)
    return Erasure(known.nodes.take(np.unique(rows)), sources, targets, types)

"""Removing nodes and links from every estimator inside a fitted model."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._base.snapshots import commit, update_lock
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.nodes import Nodes, as_names
from .._scoring.queries import (
    Names,
    find_nodes,
    pair_positions,
    refuse_mask,
    refuse_reversed_columns,
)
from .._utils.warnings import warn
from .._views import Edges, GraphLike
from .eraser import Eraser
from .nesting import held_graphs, held_objects

Model = TypeVar("Model", bound=BaseEstimator)

# Where scikit-learn's estimators store copies of their training rows.
_TRAINING_ROWS = "_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "tree_"


def forget(
    model: Model,
    nodes: Names | None = None,
    links: GraphLike | None = None,
    *,
    side: int | None = None,
) -> Model:
    """Remove nodes and links from a fitted model, in place.

    Afterward, no answer and no pickle of the model contains a node's name, attributes,
    links, known target or own weights. Its effect on the shared weights stays until a
    refit. Unknown names are listed in a warning, and the others are removed.
    If anything fails, every step stays as it was.

    Parameters
    ----------
    model : fitted estimator
        An estimator, or any meta-estimator around it, at any depth. Frozen steps
        forget too. A step that stores its training rows, such as ``SVC``, cannot, and
        is refused.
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
    with update_lock(held_objects(model)):
        graphs = held_graphs(model)
        if not graphs:
            check_is_fitted(model)
        erasure, unknown = _erasure(graphs, nodes, links, side)
        if graphs and len(erasure.nodes):
            _refuse_stored_rows(model)
        eraser = Eraser(erasure)
        eraser.visit(model, in_place=True)
        commit(eraser.originals, eraser.copies)
    if not graphs:
        warn(
            "The model knows no node by name, so nothing was removed but an encoder's "
            "words. To be rid of what it learned from a node, fit it again without it."
        )
    elif unknown:
        warn(
            f"The model does not know {unknown[:20]} ({len(unknown):,} in all). "
            f"Everything else was removed.{_side_hint(graphs[0].nodes, side)}"
        )
    return model


def _erasure(
    graphs: list[GraphData],
    names: Names | None,
    links: Any,
    side: int | None,
) -> tuple[Erasure, list[Any]]:
    """Resolve a user's names among the nodes of all graphs, and list the unknown."""
    refuse_mask(names, "nodes")
    if side not in (None, 0, 1):
        raise ValueError(f"side must be 0, 1 or None; got {side!r}.")
    names = as_names([] if names is None else names)
    if not graphs:
        given = Nodes(names, None if side is None else np.full(len(names), side))
        nobody = given.take(np.empty(0, int))
        return Erasure(given, nobody, nobody, None), []

    known = graphs[0].nodes
    for graph in graphs[1:]:  # the folds of a meta-estimator know different nodes
        known = known.extended(graph.nodes.take(known.match(graph.nodes) < 0))
    rows = find_nodes(known, names, side, ignore_unknown=True)
    unknown = names[rows < 0].tolist()
    rows = np.unique(rows[rows >= 0])
    if any(np.isin(members, rows).all() for members in known.sets):
        raise ValueError(
            "That would leave a node set empty. Discard the model instead."
        )

    links = [] if links is None else links
    refuse_reversed_columns(links, graphs[0])
    pairs: Any = links.pairs if isinstance(links, Edges) else links
    pairs = list(map(tuple, pairs.to_numpy() if hasattr(pairs, "iloc") else pairs))
    is_known = np.ones(len(pairs), bool)
    ends = pair_positions(known, pairs, ignore_unknown=True)
    if len(ends[0]) < len(pairs):
        is_known[:] = [len(pair_positions(known, [p], True)[0]) for p in pairs]
        unknown += [pairs[row] for row in np.flatnonzero(~is_known)]
    if unknown and not len(rows) and not is_known.any():
        raise ValueError(
            f"Unknown node(s) {unknown[:5]} ({len(unknown):,} in all), so there is "
            f"nothing to forget. Nodes go by name, such as {known.names[:3].tolist()}."
            + _side_hint(known, side)
        )
    types = None
    if isinstance(links, Edges) and graphs[0].links.type_names is not None:
        types = None if links.types is None else links.types[is_known]
    for name in set(() if types is None else types.tolist()):
        graphs[0].links.type_code(name)
    sources, targets = map(known.take, ends)
    return Erasure(known.take(rows), sources, targets, types), unknown


def _side_hint(known: Nodes, side: int | None) -> str:
    is_needed = side is None and known.sides is not None
    return " For the second node set, pass plain names and side=1." if is_needed else ""


def _refuse_stored_rows(model: BaseEstimator) -> None:
    for step in held_objects(model):
        state = vars(step)
        stores_rows = any(_holds_rows(state.get(name)) for name in _TRAINING_ROWS)
        if isinstance(step, BaseEstimator) and (
            stores_rows or "core_sample_indices_" in state
        ):
            raise ValueError(
                f"{type(step).__name__} stores copies of its training rows, from which "
                "a node cannot be removed. Nothing was forgotten. Fit the model again "
                "without the node, or use a step that keeps only weights."
            )


def _holds_rows(value: Any) -> bool:
    # A KDTree has its rows in `data`, and a decision tree has none.
    rows = value if hasattr(value, "shape") else getattr(value, "data", None)
    return len(getattr(rows, "shape", ())) == 2

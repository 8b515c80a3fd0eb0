"""Reaching the link predictor inside pipelines, searches and frozen estimators."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._base.snapshots import snapshots
from .._views import Graph, GraphLike, RowView
from .later import as_view, replacing
from .predictor import LinkPredictorMixin
from .queries import Names


def unwrap(model: Any, opens_frozen: bool = True) -> list[Any]:
    """Open pipelines, fitted searches and frozen estimators, and list their steps."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator) if opens_frozen else [model]
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in unwrap(step, opens_frozen)]
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, opens_frozen)
    return [model]


def flat_steps(model: Any) -> list[Any]:
    """Return the estimators that data passes through, in order."""
    steps = unwrap(model)
    for step in steps:
        if hasattr(step, "refit") and hasattr(step, "estimator"):
            check_is_fitted(step)
            raise ValueError("The search kept no model. Fit it with refit=True.")
    return steps


class Nested(NamedTuple):
    """A model's last link predictor, and the steps before it."""

    earlier_steps: list[Any]
    predictor: LinkPredictorMixin

    @classmethod
    def inside(cls, model: Any) -> Nested:
        """Find the link predictor, or say that there is none."""
        steps = flat_steps(model)
        for index in reversed(range(len(steps))):
            if isinstance(steps[index], LinkPredictorMixin):
                return cls(steps[:index], steps[index])
        raise TypeError(
            f"Found no link predictor among {[type(s).__name__ for s in steps]}. Use "
            "one such as DropoutMFAE, alone or inside a Pipeline or a search."
        )

    def prepare(self, graph: Any) -> RowView | None:
        """Return `graph` as the predictor would receive it from the earlier steps."""
        if graph is None:
            return None
        graph = as_view(self.predictor._known_data(), graph)
        return through_steps(self.earlier_steps, graph)


def through_steps(steps: list[Any], graph: RowView) -> RowView:
    """Return what arrived after `fit` as these steps pass it on."""
    for step in steps:
        if isinstance(step, LinkPredictorMixin) and step._graph is not None:
            # A stacked layer's features depend on the links known before.
            graph = replacing(Graph._of(step._known_data(graph)))
        graph = step.transform(graph)
        if not isinstance(graph, RowView):
            raise TypeError(
                f"The step {type(step).__name__} does not return a graph, so new "
                "nodes cannot reach the link predictor. To transform attributes, "
                "wrap it in AttributeTransformer."
            )
    return graph


def recommend(
    model: Any,
    nodes: Names | None = None,
    k: int = 10,
    *,
    graph: GraphLike | None = None,
    candidates: Names | Mapping | None = None,
    exclude: GraphLike | None = None,
    side: int | None = None,
    direction: str = "out",
    link_type: Hashable = None,
    include_known: bool = False,
    unknown: str = "error",
    min_score: float | None = None,
    as_frame: bool = False,
) -> Any:
    """Recommend links with the link predictor inside a pipeline or a search.

    Parameters
    ----------
    model : fitted estimator
        A link predictor, or any nesting of pipelines, searches and frozen estimators
        that holds one. Of several, the last is used.
    nodes : array-like of shape (n_nodes,), default=None
        Node names. None means all nodes, or with two node sets all of `side`.
    k : int, default=10
        The length of each list.
    graph : Graph, Edges or matrix, default=None
        Nodes and links that arrived after `fit`. The earlier steps run on it.
    candidates : array-like or mapping, default=None
        The names to choose from, or a list of them for each node, whose keys are
        then the default `nodes`. By default all that a node may link to.
    exclude : array-like, dict, Edges or sparse matrix, default=None
        Names to leave out of every list, a dict of such names for each node, or pairs
        of names. A matrix has the shape and order of the adjacency or biadjacency.
    side : {0, 1}, default=None
        With two node sets, the set that `nodes` are in. By default it is the
        first, or either if the two share no name.
    direction : {"out", "in"}, default="out"
        With directed links, whether `nodes` are the sources or the targets.
    link_type : str, default=None
        The type of link to predict; by default a link of any type.
    include_known : bool, default=False
        Whether a node's known links compete too.
    unknown : {"error", "ignore"}, default="error"
        "ignore" skips unseen names in `candidates` and `exclude`, and gives an
        unseen node what a new node without links would get.
    min_score : float, default=None
        Leave out whatever scores less.
    as_frame : bool, default=False
        Whether to return a table in place of two arrays.

    Returns
    -------
    names : ndarray of shape (n_nodes, k)
        The best first, and of equals the earlier node. A short list is padded
        with None, or for integer names with -1 (lower if that is a name).
    scores : ndarray of shape (n_nodes, k)
        Their scores, and -inf for the padding.
    table : pandas.DataFrame
        With `as_frame`, this alone: the columns "node", "rank" (from 1),
        "recommended" and "score", without padding.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linked import Graph, HeuristicLinkPredictor, recommend
    >>> graph = Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], names=["a", "b", "c"])
    >>> model = make_pipeline(HeuristicLinkPredictor()).fit(graph)
    >>> recommend(model, ["a"], k=1)[0].tolist()
    [['c']]
    """
    nested = Nested.inside(model)
    *earlier_steps, predictor = snapshots([*nested.earlier_steps, nested.predictor])
    return predictor.recommend(
        nodes,
        k,
        graph=Nested(earlier_steps, predictor).prepare(graph),
        candidates=candidates,
        exclude=exclude,
        side=side,
        direction=direction,
        link_type=link_type,
        include_known=include_known,
        unknown=unknown,
        min_score=min_score,
        as_frame=as_frame,
    )

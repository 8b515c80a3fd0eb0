"""Reaching the link predictor inside pipelines, searches and frozen estimators."""

from __future__ import annotations

import inspect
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
        that holds one. Of several, the last is used. The steps before it run on
        `graph`.
    {shared}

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


def _fill_docstring() -> None:
    """Document the other parameters and the results as the method does."""
    method = inspect.getdoc(LinkPredictorMixin.recommend) or ""
    shared = method.partition("----------\n")[2].partition("\n\nExamples")[0]
    recommend.__doc__ = (inspect.getdoc(recommend) or "").replace("{shared}", shared)


_fill_docstring()

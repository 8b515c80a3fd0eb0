"""The stack's base: a link predictor, alone or at the end of a pipeline."""

from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._graph import GraphData
from .._graph.relations import Relation
from .._scoring import LinkPredictorMixin, LinkScores
from .._scoring.nested import Nested
from .._views import Graph


def last_step(base: Any) -> Any:
    """Return the estimator in which a pipeline ends, or any other as it is."""
    while isinstance(base, Pipeline):
        base = base.steps[-1][1]
    return base


def check_base(base: Any) -> None:
    """Refuse a base that predicts no links."""
    if not isinstance(last_step(base), LinkPredictorMixin):
        raise ValueError(
            "The 'estimator' parameter of StackedLinkPredictor must be a link "
            "predictor such as DropoutMFAE, or a Pipeline that ends in one; got "
            f"{base!r}."
        )


class FittedBase(NamedTuple):
    """A fitted base, and its graph as the last step saw it, with the attributes."""

    estimator: Any
    graph_data: GraphData

    @classmethod
    def fit(cls, base: Any, graph_data: GraphData) -> "FittedBase":
        """Fit a clone of `base`."""
        view = Graph._of(graph_data)
        fitted = clone(base).fit(view)
        nested = Nested.inside(fitted)
        for step in nested.earlier_steps:
            view = step.transform(view)
        links = nested.predictor._known_data().links
        return cls(fitted, replace(view._for_fit().for_model(), links=links))


def base_link_scores(
    base: Any, graph_data: GraphData, relation: Relation
) -> LinkScores:
    """Return a fitted base's scores, in a graph that starts with its nodes."""
    predictor = Nested.inside(base).predictor
    known = predictor._known_data()
    features = None if known.features is None else graph_data.features
    if (
        graph_data.links is not known.links
        or len(graph_data) != len(known)
        or (
            features is not None and features.data is not known.features.data  # type: ignore[union-attr]
        )
    ):
        known = replace(
            known, nodes=graph_data.nodes, links=graph_data.links, attributes=features
        )
    return predictor._link_scores(known, known.relation(relation.link_type))

"""What a fitted `PairedRBM` does besides `transform`: links, newcomers, forgetting."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._base import check_graph
from .._base.estimator import State
from .._base.snapshots import snapshot
from .._blend import BlendState, blended_scores, blends_among, overlaid_blend
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.merge import check_same_attributes
from .._graph.merge_links import check_same_kind
from .._graph.overlay import Overlay
from .._graph.relations import Relation
from .._kernels.threads import kernel_threads
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.projection import DiffusionMap
from .._propagation.steps import Pooling
from .._scoring import LinkPredictorMixin, LinkScores
from .._scoring.factors import OverlaidFactors
from .._views import Graph, GraphLike, RowView
from .features import FeatureMap
from .link_scores import cosine_scores, learn_blends
from .readout import steps_to_state


class ServingMixin(LinkPredictorMixin):
    """The hooks of `LinkPredictorMixin` and `LinkedEstimator`, for a `PairedRBM`."""

    n_features_in_: int
    _fitted_size: tuple[int, int]
    _blends: BlendState | None
    _blend_settings: dict[str, Any] | None

    def _checked_data(self, X: GraphLike) -> GraphData:
        """Return the graph that transforming sees, if it is of the fitted kind."""
        graph_data = check_graph(X, fitted=self)._for_transform()[0]
        if not isinstance(X, RowView):
            return graph_data
        names = getattr(self, "feature_names_in_", None)
        check_same_attributes(self.n_features_in_, names, graph_data)
        if self._graph is not None and len(graph_data.links):
            known = self._graph._data.links
            check_same_kind(known, graph_data.links)
            for name in graph_data.links.type_names or ():
                known.type_code(name)
        return graph_data

    def _feature_map(self) -> FeatureMap:
        return FeatureMap(self.__dict__)

    def _link_vectors(self, graph_data: GraphData) -> np.ndarray:
        return self._cached(
            "link vectors",
            graph_data,
            lambda: self._feature_map().link_vectors(graph_data),
        )

    def _link_blends(self) -> BlendState | None:
        """Return the terms of the link scores, which are learned at first use."""
        settings = self._blend_settings
        if settings is None or self._blends is not None:
            return self._blends
        return self._cached(
            "blends",
            self._known_data(),
            lambda: learn_blends(self._feature_map(), **settings),
        )

    def __getstate__(self) -> State:
        fitted = snapshot(self)
        state: Any = super(ServingMixin, fitted).__getstate__()
        if state.get("_blend_settings") is not None:
            # A later release might learn other terms, and so give other answers.
            with kernel_threads(self.n_jobs):
                state["_blends"] = fitted._link_blends()
        return state

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        vectors, blends = self._link_vectors(graph_data), self._link_blends()
        if blends is None:
            return cosine_scores(vectors, graph_data.adjacency)
        return blended_scores(blends, cosine_scores(vectors), graph_data, relation)

    def _can_overlay(self) -> bool:
        return hasattr(self, "components_") and self._feature_map().is_normalized

    def _newcomer_rows(self, overlay: Overlay, *, for_links: bool) -> np.ndarray:
        """Return the new nodes' link vectors, or their features."""
        self._checked_data(Graph._of(overlay.local))
        feature_map = self._cached("features", overlay.known, self._feature_map)
        messages = self._cached("messages", overlay.known, feature_map.messages)
        steps = feature_map.link_steps if for_links else feature_map.steps
        return feature_map.newcomers(overlay, steps, *messages)

    def _overlaid_scores(self, overlay: Overlay, relation: Relation) -> LinkScores:
        known = overlay.known
        fitted: Any = self._link_scores(known, known.relation(relation.link_type))
        vectors = self._newcomer_rows(overlay, for_links=True)
        blends = self._link_blends()
        if blends is None:
            links = overlay.local.adjacency[overlay.new_rows]
            return OverlaidFactors(fitted, cosine_scores(vectors, links))
        return overlaid_blend(blends, fitted, cosine_scores(vectors), overlay, relation)

    def _answer_newcomers(self, method: str, overlay: Overlay) -> np.ndarray | None:
        if not self._can_overlay():
            return None
        with kernel_threads(self.n_jobs):
            return self._newcomer_rows(overlay, for_links=False)

    def _has_other_features(self, earlier: Self) -> bool:
        return self._fitted_size != earlier._fitted_size

    def _forget(self, erasure: Erasure) -> State:
        if self._graph is None:
            return {}
        rows = erasure.kept_rows(self._known_data().nodes)
        state = super()._forget(erasure)  # type: ignore[misc]
        is_relearned = self._blend_settings is not None
        state["_blends"] = None if is_relearned else blends_among(self._blends, rows)
        with kernel_threads(self.n_jobs):
            return state | _weights_among(self.__dict__, rows, state["_graph"]._data)


def _weights_among(state: State, kept_rows: np.ndarray, kept: GraphData) -> State:
    """Return the fitted weights without any row that stands for the other nodes."""
    feature_map, known = FeatureMap(state), state["_graph"]._data
    kept_units = np.arange(len(feature_map.weights))
    # An attribute that only forgotten nodes had was learned from them alone.
    is_orphan = np.zeros(len(kept_units), bool)
    if feature_map.reader.attributes(known) is None:
        kept_units = kept_units.reshape(len(known), -1)[kept_rows].ravel()
    else:
        is_orphan[known.features.indices] = True
        is_orphan[known.features[kept_rows].indices] = False
        is_orphan[feature_map.units.centered] = False

    def unit_rows(weights: np.ndarray) -> np.ndarray:
        rows = weights[kept_units]
        rows[is_orphan[kept_units]] = 0
        return rows

    steps = list(feature_map.steps)
    for place, step in enumerate(feature_map.steps):
        if isinstance(step, Pooling):
            steps[place] = replace(step, weights=unit_rows(step.weights))
        elif isinstance(step, LinkEmbedding):
            pairs = feature_map.reader.pairs(kept)
            steps[place] = step.among(kept_rows, pairs, kept.nodes.sides)
        elif isinstance(step, DiffusionMap) and len(kept_rows) < len(known):
            values = feature_map.transform(known, steps=feature_map.steps[:place])
            steps[place] = step.keeping(values, kept_rows)
    progress = state["_progress"] | {
        "means": np.ascontiguousarray(unit_rows(state["_progress"]["means"].T).T),
        "history": state["_progress"]["history"][kept_units],
    }
    return {
        "components_": unit_rows(state["components_"].T).T,
        "intercept_visible_": state["intercept_visible_"][kept_units],
        "_units": feature_map.units.take(kept_units)._asdict(),
        "_steps": steps_to_state(steps),
        "_progress": progress,
    }

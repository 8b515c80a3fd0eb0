"""Probabilities for pairs, and the reranking of a base predictor's short lists."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.relations import Relation
from .._scoring import LinkScores
from .._scoring.kernels import rank_listed
from .._scoring.nested import Nested
from .._scoring.queries import excluded_candidates
from .._utils.chunks import chunks
from .calibration import CalibratedClassifier
from .features import PairFeatures

_PAIRS_PER_PREDICTION = 2**13
_PAIRS_PER_RERANKING = 2**18


def base_scores(base: Any, graph_data: GraphData, link_type: int | None) -> LinkScores:
    """Return a fitted base's scores, in a graph that starts with the base's nodes."""
    predictor = Nested.inside(base).predictor
    known = predictor._known_data()
    features = None if known.features is None else graph_data.features
    # Only the base's own graph object finds the scores that it has cached.
    if graph_data.links is not known.links or (
        features is not None and features.data is not known.features.data  # type: ignore[union-attr]
    ):
        known = replace(
            known, nodes=graph_data.nodes, links=graph_data.links, attributes=features
        )
    return predictor._link_scores(known, known.relation(link_type))


class StackScores(LinkScores):
    """Probabilities from the first classifier, or with a newcomer from the second.

    A newcomer arrived after `fit` and has no link yet. Rows are ranked by reranking
    the base's `n_candidates` best.
    """

    def __init__(
        self,
        features: PairFeatures,
        classifiers: list[CalibratedClassifier],
        n_fitted: int,
        n_candidates: int,
    ) -> None:
        super().__init__(len(features.graph_data))
        self._features = features
        self._classifiers = classifiers
        self._n_candidates = n_candidates
        self._is_newcomer = features.graph_data.links.degree() == 0
        self._is_newcomer[:n_fitted] = False
        self._relation, self._base = features.relation, features.base_scores
        self._is_symmetric = not self._relation.directed

    def _seen_from(self, relation: Relation) -> LinkScores:
        if not relation.is_reversed:
            return self
        turned = copy(self)
        turned._relation, turned._base = relation, self._base._seen_from(relation)
        return turned

    def _with_known_links(self) -> LinkScores:
        # The classifiers learned from unlinked pairs alone.
        return self._base._with_known_links()

    def _pairs(self, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
        if self._relation.is_reversed:
            first, second = second, first
        table = self._features.table(first, second)
        has_newcomer = self._is_newcomer[first] | self._is_newcomer[second]
        for classifier, mask in zip(
            self._classifiers, [~has_newcomer, has_newcomer], strict=True
        ):
            rows = np.flatnonzero(mask)
            for part in chunks(len(rows), _PAIRS_PER_PREDICTION):
                out[rows[part]] = classifier(table[rows[part]])

    def _short_lists(
        self, rows: np.ndarray, columns: np.ndarray, k: int, excluded: sp.csr_array
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the base's best candidates, at least k, and their probabilities."""
        length = max(k, min(self._n_candidates, len(columns)))
        nodes, scores = self._base._rank(rows, columns, length, excluded)
        is_filled = nodes >= 0
        scores[is_filled] = self._score_pairs(
            rows[is_filled.nonzero()[0]], nodes[is_filled]
        )
        return nodes, scores

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        k = nodes.shape[1]
        height = max(1, _PAIRS_PER_RERANKING // max(k, self._n_candidates))
        for part in chunks(len(rows), height):
            listed, chances = self._short_lists(rows[part], columns, k, excluded[part])
            rank_listed(listed, chances, nodes[part], scores[part])

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        if not len(columns):
            return
        excluded = excluded_candidates(self._features.graph_data, self._relation, rows)
        listed, chances = self._short_lists(rows, columns, 1, excluded)
        is_filled = listed >= 0

        # The rest keep the base's order, squeezed in below the short list.
        base = self._base._score_block(rows, columns)
        base -= base.min(axis=1, keepdims=True)
        spans = base.max(axis=1, keepdims=True)
        floors = chances.min(axis=1, keepdims=True, where=is_filled, initial=1)
        out[:] = base / np.where(spans > 0, spans, 1) * (floors / 2)

        slots = np.empty(self.n_nodes, np.int32)
        slots[columns] = np.arange(len(columns))
        out[is_filled.nonzero()[0], slots[listed[is_filled]]] = chances[is_filled]

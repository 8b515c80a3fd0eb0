"""Probabilities for pairs, and the reranking of a base predictor's short lists."""

from copy import copy
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.relations import Relation
from .._scoring import LinkScores
from .._scoring.queries import excluded_candidates
from .._utils.chunks import chunks
from .base import base_link_scores
from .calibration import CalibratedClassifier
from .features import PairFeatures

_PAIRS_PER_PREDICTION = 2**13
_PAIRS_PER_RERANKING = 2**18
_LARGE_LOG_ODDS = 10.0


class StackFeatures:
    """The classifier's input: a base predictor's score and the features of a pair."""

    def __init__(
        self,
        base: Any,
        graph_data: GraphData,
        relation: Relation,
        weights: np.ndarray | None,
    ) -> None:
        self.graph_data, self.relation = graph_data, relation
        self.base_scores = base_link_scores(base, graph_data, relation)
        self._features = PairFeatures(graph_data, weights, relation)

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return one row a pair."""
        # Log odds stay almost as they are, and counts lose their long tail.
        base = self.base_scores._score_links(first, second, self.relation)
        base = _LARGE_LOG_ODDS * np.arcsinh(base / _LARGE_LOG_ODDS)
        columns = self._features(first, second)
        return np.stack([base, *columns.values()], axis=1, dtype=np.float64)


class StackScores(LinkScores):
    """Probabilities from the first classifier, or with a newcomer from the second.

    A newcomer arrived after `fit` and has no link yet. Rows are ranked by reranking
    the base's `n_candidates` best.
    """

    def __init__(
        self,
        features: StackFeatures,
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

    def _pairs(self, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
        if self._relation.is_reversed:
            first, second = second, first
        table = self._features(first, second)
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
            order = np.lexsort((listed, -chances))[:, :k]
            nodes[part] = np.take_along_axis(listed, order, axis=1)
            scores[part] = np.take_along_axis(chances, order, axis=1)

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

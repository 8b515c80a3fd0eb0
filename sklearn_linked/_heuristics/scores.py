"""Scores that need nothing but the links: path counts, walks, filters and recency."""

import numpy as np
import scipy.sparse as sp

from .._graph.links import Links
from .._graph.relations import Relation
from .._kernels.threads import thread_count
from .._propagation.operator import neighbor_sum, normalized
from .._scoring import FactorScores, LinkScores
from .._scoring.kernels import row_products
from .._scoring.scores import by_source
from .._utils.chunks import chunks
from .._utils.sparse import (
    column_strengths,
    entry_rows,
    row_counts,
    strengths,
    to_canonical_csr,
    with_values,
)
from .kernels import path_block, path_top_k

_ROWS_PER_THREAD = 1024
_SOURCES_PER_BATCH = 256
_ROWS_PER_PRODUCT = 64
# A walk is followed until no more than this share of it is left.
_WALK_TOLERANCE = 1e-6
_LOW_PASS_WEIGHT = 0.3


def popularity_scores(
    links: Links, relation: Relation, by_weight: bool = False
) -> FactorScores:
    """Score each candidate by the links that it has received, or by their weight."""
    incoming = links.matrix("in", relation.link_type)
    received = strengths(incoming) if by_weight else row_counts(incoming)
    return PopularityScores(np.ones(links.n_nodes), received)


class DegreeScores(FactorScores):
    """A source's number times a target's, of which none is negative."""

    def __init__(self, sent: np.ndarray, received: np.ndarray) -> None:
        super().__init__(sent[:, None], received[:, None])
        self._ranks = np.argsort(np.argsort(-self.right[:, 0], kind="stable"))

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        # A list holds only the most popular columns or, if all scores are 0, the first.
        count = nodes.shape[1] + row_counts(excluded).max()
        popular = np.argpartition(self._ranks[columns], min(count, len(columns) - 1))
        columns = np.union1d(columns[popular[:count]], columns[:count])
        super()._top_k(rows, columns, excluded, nodes, scores)


class PopularityScores(DegreeScores):
    """The target's number. Without direction, either set can be the target."""

    def _seen_from(self, relation: Relation) -> LinkScores:
        return super()._seen_from(relation) if relation.directed else self


class PathScores(LinkScores):
    """Paths of `length` 2 or 3, each worth the product of its inner nodes' values."""

    def __init__(
        self,
        outgoing: sp.csr_array,
        incoming: sp.csr_array,
        through: np.ndarray,
        length: int,
    ) -> None:
        super().__init__(outgoing.shape[0])
        self._is_symmetric = outgoing is incoming
        through = through.astype(np.float32)
        self._inner = with_values(outgoing, through[outgoing.indices])
        self._incoming = with_values(incoming, np.ones(incoming.nnz, np.float32))
        self._length = length
        self._paths = outgoing.indptr, outgoing.indices, through, length

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        for rows, members, slots in by_source(sources, _SOURCES_PER_BATCH):
            reached = self._inner[rows]
            if self._length == 3:
                reached = reached @ self._inner
            out[members] = row_products(
                reached, self._incoming, slots, targets[members]
            )

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        path_block(*self._paths, rows, columns, out)

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        is_column = np.zeros(self.n_nodes, dtype=bool)
        is_column[columns] = True
        indptr = excluded.indptr.astype(np.int32, copy=False)
        indices = excluded.indices.astype(np.int32, copy=False)
        for part in chunks(len(rows), _ROWS_PER_THREAD * thread_count()):
            path_top_k(
                *self._paths,
                rows[part],
                columns,
                is_column,
                indptr[part.start : part.stop + 1],
                indices,
                nodes[part],
                scores[part],
            )


class WalkScores(LinkScores):
    """The share of its time that a restarting walk from one node spends at another."""

    def __init__(
        self, outgoing: sp.csr_array, incoming: sp.csr_array, restart: float
    ) -> None:
        super().__init__(outgoing.shape[0])
        totals = strengths(outgoing)
        self._strengths = np.where(totals > 0, totals, 1)
        self._is_reversible = outgoing is incoming
        self._step = to_canonical_csr(normalized(outgoing).T * np.float32(1 - restart))
        self._restart = restart

    def _walks(self, sources: np.ndarray) -> np.ndarray:
        """Return where the walks spend their time, one row a source."""
        starts = sources, np.arange(len(sources))
        shares = np.zeros((self.n_nodes, len(sources)), np.float32)
        for _ in range(1 + int(np.log(_WALK_TOLERANCE) / np.log1p(-self._restart))):
            shares = neighbor_sum(shares, self._step)
            shares[starts] += self._restart
        return shares.T

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        for rows, members, slots in by_source(sources, _ROWS_PER_PRODUCT):
            out[members] = self._walks(rows)[slots, targets[members]]

    def _score_links(
        self, first: np.ndarray, second: np.ndarray, relation: Relation
    ) -> np.ndarray:
        if not self._is_reversible:
            return super()._score_links(first, second, relation)
        # One direction gives the other. Starting from the weaker end keeps the ratio
        # of strengths at or below 1.
        low, high = np.minimum(first, second), np.maximum(first, second)
        is_turned = self._strengths[low] > self._strengths[high]
        start, end = np.where(is_turned, (high, low), (low, high))
        scores = self._score_pairs(start, end)
        scores *= (1 + self._strengths[start] / self._strengths[end]) / 2
        return scores

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        for part in chunks(len(rows), _ROWS_PER_PRODUCT):
            out[part] = self._walks(rows[part])[:, columns]


class FilterScores(LinkScores):
    """A node's links after a three-step walk, plus their low pass (GF-CF).

    `vectors` are the right singular vectors of the fitted links; later nodes have none.
    """

    _is_one_way = True

    def __init__(self, links: sp.csr_array, vectors: np.ndarray) -> None:
        super().__init__(links.shape[0])
        self._links = links
        self._forward = normalized(links, "symmetric")
        self._backward = to_canonical_csr(self._forward.T)
        totals = column_strengths(links)
        roots = np.sqrt(np.where(totals > 0, totals, 1), dtype=np.float32)[:, None]
        vectors = np.pad(vectors, ((0, self.n_nodes - len(vectors)), (0, 0)))
        left = neighbor_sum(vectors / roots, links)
        self._low_pass = FactorScores(_LOW_PASS_WEIGHT * left, vectors * roots)

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        self._low_pass._block(rows, columns, out)
        for part in chunks(len(rows), _ROWS_PER_PRODUCT):
            own = self._links[rows[part]].T.toarray(order="C")
            walk = neighbor_sum(neighbor_sum(own, self._forward), self._backward)
            out[part] += walk[columns].T


class RecencyScores(LinkScores):
    """A linked pair's decayed weight. Other pairs score below 0, by popularity."""

    _is_one_way = True

    def __init__(self, decayed: Links, relation: Relation) -> None:
        super().__init__(decayed.n_nodes)
        self._links = relation.matrix(decayed)
        received = strengths(decayed.matrix("in", relation.link_type))
        self._fallback = (-1 / (1 + received)).astype(np.float32)

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        weights = self._links[sources, targets]
        out[:] = np.where(weights > 0, weights, self._fallback[targets])

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        out[:] = self._fallback[columns]
        known = self._links[rows][:, columns]
        out[entry_rows(known), known.indices] = known.data

"""Scores that need nothing but the links: path counts, walks, filters and recency."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .._blend.walk import Frontier, advance
from .._graph.links import Links
from .._graph.relations import Relation
from .._propagation.operator import neighbor_sum, normalized
from .._scoring import FactorScores, LinkScores
from .._scoring.kernels import rank_listed, row_products
from .._scoring.scores import by_source, empty_ranking
from .._utils.chunks import chunks
from .._utils.sparse import (
    entry_rows,
    row_counts,
    strengths,
    to_canonical_csr,
    with_values,
)

# A batch has at least this many places, and more if the graph's scratch arrays do.
_MIN_BATCH_ENTRIES = 2**20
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
    return DegreeScores(np.ones(links.n_nodes), received)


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
        # Only the most popular can be listed, or the first if a row is all zeros.
        count = nodes.shape[1] + row_counts(excluded).max()
        popular = np.argpartition(self._ranks[columns], min(count, len(columns) - 1))
        columns = np.union1d(columns[popular[:count]], columns[:count])
        super()._top_k(rows, columns, excluded, nodes, scores)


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
        inner = with_values(outgoing, through[outgoing.indices])
        last = with_values(outgoing, np.ones(outgoing.nnz, np.float32))
        self._steps = [inner] * (length - 1) + [last]
        self._incoming = with_values(incoming, last.data)
        # A node's number of paths limits how many nodes they reach.
        n_paths = np.ones(self.n_nodes)
        for _ in range(length):
            n_paths = np.maximum(last @ n_paths, 1)
        widths = 2 ** np.ceil(np.log2(n_paths))
        self._widths = widths.clip(max=self.n_nodes).astype(int)

    def _count_paths(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Frontier]]:
        """Yield places in `rows` and their paths' ends, in batches of similar reach."""
        n_entries = max(_MIN_BATCH_ENTRIES, 16 * self.n_nodes)
        widths = np.maximum(self._widths[rows], n_entries // len(rows))
        widths = np.minimum(widths, self._widths[rows].max())
        is_column = np.zeros(self.n_nodes, np.float32)
        is_column[columns] = 1
        for width in np.unique(widths):
            members = np.flatnonzero(widths == width)
            for part in chunks(len(members), n_entries // width):
                frontier = Frontier.at(rows[members[part]])
                for step in self._steps[:-1]:
                    frontier = advance(frontier, step, width)
                ends = advance(
                    frontier, self._steps[-1], width, target_scales=is_column
                )
                yield members[part], ends

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        for rows, members, slots in by_source(sources, _SOURCES_PER_BATCH):
            reached = self._steps[0][rows]
            for step in self._steps[1:-1]:
                reached = reached @ step
            out[members] = row_products(
                reached, self._incoming, slots, targets[members]
            )

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        slots = np.empty(self.n_nodes, np.int32)
        slots[columns] = np.arange(len(columns))
        out[:] = 0
        for members, ends in self._count_paths(rows, columns):
            found = ends.to_csr(self.n_nodes)
            starts = np.repeat(members * len(columns), ends.counts)
            out.put(starts + slots[found.indices], found.data)

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        """Rank the nodes that paths reach, so a row costs only its neighborhood."""
        k = nodes.shape[1]
        for members, ends in self._count_paths(rows, columns):
            best = empty_ranking(len(members), k)
            barred = excluded if len(members) == len(rows) else excluded[members]
            rank_listed(ends.nodes, ends.values, *best, barred, ends.counts)
            if (best.nodes < 0).any():
                _fill_with_unreached(*best, columns, barred)
            nodes[members], scores[members] = best


def _fill_with_unreached(
    nodes: np.ndarray, scores: np.ndarray, columns: np.ndarray, excluded: sp.csr_array
) -> None:
    """Complete short rankings with the first columns that are free, at a score of 0."""
    owners, places = np.nonzero(nodes >= 0)
    entries = np.ones(len(owners)), (owners, nodes[owners, places])
    taken = excluded + sp.csr_array(entries, excluded.shape)
    counts = np.minimum(nodes.shape[1] + row_counts(excluded), len(columns))
    zeros = np.zeros((1, counts.max()), np.float32)
    rank_listed(columns[None], zeros, nodes, scores, taken, counts.astype(np.int32))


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
        totals = np.bincount(links.indices, links.data, self.n_nodes)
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
    """A pair's decayed weight; below all such pairs, the recently popular nodes."""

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

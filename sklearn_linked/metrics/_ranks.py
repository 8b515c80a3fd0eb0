"""The rank of each held-out link among its node's candidates, with ties."""

from collections.abc import Iterator

import numpy as np

from .._kernels.threads import kernel_threads
from .._scoring.held_out import HeldOut
from .._scoring.kernels import count_above_and_tied, rank_listed
from .._scoring.queries import excluded_candidates
from .._scoring.scores import LinkScores, empty_ranking
from .._utils.arrays import sorted_unique
from .._utils.sparse import entry_rows, row_counts

# The rank given to a link whose target is not a candidate.
_OUT_OF_REACH = 2**31 - 2


class Ranks:
    """For each held-out link of `rows`, how many candidates outscore it, and tie it.

    The links are grouped by node, and `starts` holds each group's offset. Each method
    returns a value for each node: its expectation if ties were broken at random.
    `listed` holds each node's `n_listed` best candidates. If `link_scores` are given,
    they are used instead of the model's.
    """

    def __init__(
        self,
        held_out: HeldOut,
        rows: np.ndarray,
        n_listed: int = 0,
        link_scores: LinkScores | None = None,
    ) -> None:
        relation = held_out.relation
        targets, columns = held_out.targets()[rows], relation.targets
        owners = entry_rows(targets)
        slots = np.searchsorted(columns, targets.indices).clip(max=len(columns) - 1)
        excluded = excluded_candidates(
            held_out.graph_data, relation, rows, held_out.include_known
        )[:, columns]
        n_above, n_tied = np.empty((2, targets.nnz), np.int32)
        best = empty_ranking(len(rows), min(n_listed, len(columns)))
        with kernel_threads(held_out.predictor.n_jobs):
            link_scores = link_scores or held_out.link_scores()
            for part, block in link_scores._blocks(rows, columns):
                block[excluded[part].nonzero()] = -np.inf
                links = slice(targets.indptr[part.start], targets.indptr[part.stop])
                owner = owners[links] - np.int32(part.start)
                scores = block[owner, slots[links]]
                count_above_and_tied(
                    block, owner, scores, n_above[links], n_tied[links]
                )
                if n_listed:
                    rank_listed(
                        columns[None], block, best.nodes[part], best.scores[part]
                    )
        is_candidate = columns[slots] == targets.indices
        self.n_above = np.where(is_candidate, n_above, _OUT_OF_REACH).astype(np.int64)
        self.n_tied = np.where(is_candidate, n_tied, 1)
        self.starts, self.n_links = targets.indptr[:-1], row_counts(targets)
        self.listed, self.n_candidates = best.nodes, len(columns)

    def coverage(self, members: np.ndarray) -> float:
        """Return the share of the candidates that are listed for any of these nodes."""
        listed = self.listed[members]
        return len(sorted_unique(listed[listed >= 0])) / self.n_candidates

    def hits(self, k: int) -> np.ndarray:
        """Return how many links are among the k best."""
        shares = ((float(k) - self.n_above) / self.n_tied).clip(0, 1)
        return np.add.reduceat(shares, self.starts)

    def precision(self, k: int) -> np.ndarray:
        """Return the share of the k best that are links."""
        return self.hits(k) / k

    def recall(self, k: int) -> np.ndarray:
        """Return the share of the links that are among the k best."""
        return self.hits(k) / self.n_links

    def ndcg(self, k: int) -> np.ndarray:
        """Return the discounted gain of the k best, over that of the ideal list."""
        ends = self.n_above + self.n_tied
        deepest = ends.max(initial=0, where=self.n_above < _OUT_OF_REACH)
        k = min(k, max(deepest, self.n_links.max()))
        gain_up_to = np.append(0, np.cumsum(1 / np.log2(np.arange(k) + 2)))
        gains = gain_up_to[ends.clip(max=k)] - gain_up_to[self.n_above.clip(max=k)]
        ideal = gain_up_to[self.n_links.clip(max=k)]
        return np.add.reduceat(gains / self.n_tied, self.starts) / ideal

    def hit_rate(self, k: int) -> np.ndarray:
        """Return the chance that a link is among the k best."""
        firsts = self._first_links()
        return np.array([chances[ranks <= k].sum() for ranks, chances in firsts])

    def reciprocal_rank(self) -> np.ndarray:
        """Return one over the rank of the best link."""
        return np.array(
            [chances @ (1 / ranks) for ranks, chances in self._first_links()]
        )

    def _first_links(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the ranks that each node's best link may have, and their chances."""
        n_above = np.minimum.reduceat(self.n_above, self.starts)
        is_best = self.n_above == np.repeat(n_above, self.n_links)
        n_tied = np.maximum.reduceat(self.n_tied * is_best, self.starts)
        n_best = np.minimum(np.add.reduceat(is_best, self.starts), n_tied)
        for above, tied, links in zip(n_above, n_tied, n_best, strict=True):
            misses = np.arange(tied - links + 1)
            hit = links / (tied - misses)
            none_before = np.cumprod(np.append(1, 1 - hit[:-1]))
            yield above + misses + 1, none_before * hit * (above < _OUT_OF_REACH)

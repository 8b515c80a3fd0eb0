"""Link scores that add up weighted terms."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .._kernels.pool import map_batches
from .._scoring import LinkScores
from .._scoring.kernels import rank_listed
from .._scoring.scores import Ranking, block_height, by_source, empty_ranking
from .._utils.chunks import chunks
from .._utils.sparse import entry_rows
from .kernels import add_terms
from .known import KnownLinks, KnownLinkScores
from .terms import (
    CONSTANT,
    DEGREE,
    IF_COLD,
    LOW_PASS,
    MODEL,
    N_PARTS,
    Query,
    Terms,
    Weights,
)

ROWS_PER_BATCH = 256


class SumScores(LinkScores):
    """The sum of each term times its weight.

    The weights of node terms must not vary with the source.
    With `repeat_weights`, pairs that are linked already take those instead. The
    `known_links` matter only with ``include_known=True``.
    """

    def __init__(
        self,
        terms: Terms,
        weights: Weights,
        repeat_weights: Weights | None = None,
        is_one_way: bool = True,
        known_links: KnownLinks | None = None,
    ) -> None:
        super().__init__(terms.known.shape[0])
        self.terms, self.weights, self.repeat_weights = terms, weights, repeat_weights
        self._is_one_way, self.known_links = is_one_way, known_links

    def _with_known_links(self) -> LinkScores:
        if (known := self.known_links) is None:
            return self
        # Weights that were learned on events know more about repeats than counts do.
        counted = known.types(rated=False) if self.repeat_weights is None else []
        if not counted and not known.types(rated=True):
            return self
        return KnownLinkScores(self, known, counted, self.terms.nodes[DEGREE][1])

    @cached_property
    def _by_node(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's extra model weight, and its bias as a source and as a target."""
        is_cold = np.asarray(self.terms.is_cold)
        model_weights = self.weights[MODEL][IF_COLD] * is_cold
        row_bias, column_bias = np.zeros((2, self.n_nodes), np.float32)
        for name, weight in self.weights.items():
            if name in self.terms.nodes:
                as_source, as_target = map(np.asarray, self.terms.nodes[name])
                row_bias += weight[CONSTANT] * as_source
                column_bias += (
                    weight[CONSTANT] + weight[IF_COLD] * is_cold
                ) * as_target
        return model_weights, row_bias, column_bias

    def shares(
        self, rows: np.ndarray, slots: np.ndarray, targets: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return what each term adds to the score from `rows[slots]` to `targets`."""
        query = Query(self.terms, rows)
        shares = query.shares(self.weights, slots, targets)
        if self.repeat_weights is None:
            return shares
        is_repeat = query.known[slots, targets] != 0
        repeats = query.shares(self.repeat_weights, slots, targets)
        return {
            name: np.where(is_repeat, repeats.get(name, 0), shares.get(name, 0))
            for name in shares | repeats
        }

    def best_new(self, query: Query, columns: np.ndarray, k: int) -> Ranking:
        """Return the k best `columns` that each row has no link to."""
        block = np.empty((len(query.rows), len(columns)), np.float32)
        slots = self._sum_terms(query, columns, block)
        ranking = empty_ranking(len(block), min(k, len(columns)))
        if len(columns):
            _rank_block(block, columns, slots, query.known_and_self, ranking)
        return ranking

    def _slots(self, columns: np.ndarray) -> np.ndarray:
        """Return each node's place among the columns, or -1."""
        slots = np.full(self.n_nodes, -1, np.int32)
        slots[columns] = np.arange(len(columns), dtype=np.int32)
        return slots

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        def score(batch: tuple[np.ndarray, slice, np.ndarray]) -> None:
            rows, members, slots = batch
            out[members] = sum(self.shares(rows, slots, targets[members]).values())

        map_batches(score, by_source(sources, ROWS_PER_BATCH))

    def _top_k(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        excluded: sp.csr_array,
        nodes: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        slots = self._slots(columns)

        def rank(part: slice) -> None:
            block = self._score_block(rows[part], columns)
            ranking = Ranking(nodes[part], scores[part])
            _rank_block(block, columns, slots, excluded[part], ranking)

        map_batches(rank, chunks(len(rows), block_height(columns)))

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        if (columns[1:] > columns[:-1]).all():
            self._fill(Query(self.terms, rows), columns, out)
        else:
            distinct, places = np.unique(columns, return_inverse=True)
            out[:] = self._score_block(rows, distinct)[:, places]

    def _fill(self, query: Query, columns: np.ndarray, out: np.ndarray) -> None:
        """Write the scores of a block whose columns ascend."""
        slots = self._sum_terms(query, columns, out)
        if self.repeat_weights is not None:
            is_column = slots[query.known.indices] >= 0
            owners = entry_rows(query.known)[is_column]
            targets = query.known.indices[is_column]
            shares = query.shares(self.repeat_weights, owners, targets)
            out[owners, slots[targets]] = sum(shares.values())

    def _sum_terms(
        self, query: Query, columns: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        """Score a block as new links, and return each node's column in it, or -1."""
        terms, rows, slots = self.terms, query.rows, self._slots(columns)
        terms.model._block(rows, columns, out)
        low_pass = np.empty((len(rows), 0), np.float32)
        if terms.low_pass is not None:
            low_pass = terms.low_pass._score_block(rows, columns)
        model_weights, row_bias, column_bias = self._by_node
        add_terms(
            terms.source_weights(self.weights[MODEL], rows),
            model_weights[columns],
            row_bias[rows],
            column_bias[columns],
            low_pass,
            terms.source_weights(self.weights.get(LOW_PASS, [0] * N_PARTS), rows),
            *query.paths(self.weights),
            slots,
            out,
        )
        return slots


def _rank_block(
    block: np.ndarray,
    columns: np.ndarray,
    slots: np.ndarray,
    excluded: sp.csr_array,
    ranking: Ranking,
) -> None:
    # Known links score high, so masking them is quicker than looking each one up.
    barred = slots[excluded.indices]
    places = entry_rows(excluded) * np.intp(len(columns)) + barred
    np.put(block, places[barred >= 0], -np.inf)
    rank_listed(columns[None], block, *ranking)

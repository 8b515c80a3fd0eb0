"""Scores for lists that include known links: repeats by their count, dislikes last.

Without times, no repeat can be held out to learn weights from. Absolute discounting
needs no learning: a pair that was counted n times is expected n - d more times. The
discounted events go to the source's new candidates, in proportion to their softmax.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .._graph import GraphData
from .._graph.overlay import Overlay, known_links
from .._graph.relations import Relation
from .._graph.weights import WeightRules
from .._scoring import LinkScores
from .._scoring.queries import excluded_candidates
from .._utils.sparse import entry_rows, row_counts, with_values

# Below any other score, and yet finite when two are added.
_DISLIKE_SCORE = -1e30
# Among equal counts, the more popular target wins by this times its log degree.
_TIE_BREAK = 1e-4
# A few repeated pairs may be accidental duplicates. Counts are fully trusted once the
# repeated pairs reach both this number and this share.
_MIN_REPEATS = 20
_MIN_REPEAT_SHARE = 0.01
# In a small table, this share is enough.
_SURE_REPEAT_SHARE = 0.25


class _Counting(NamedTuple):
    """How to read a link type's weights as counts.

    `units` are the weight of one event at each target, and `discount` is d. `trust` is
    the share of a known link's score that its count decides.
    """

    units: np.ndarray
    discount: float
    trust: float


class KnownLinks(NamedTuple):
    """A relation's links: all in `whole`, and in `evidence` all but the dislikes."""

    whole: GraphData | Overlay
    evidence: GraphData | Overlay
    rules: WeightRules
    relation: Relation

    def types(self, *, rated: bool) -> list[int]:
        """Return the relation's link types that hold ratings, or those with repeats."""
        return [
            code
            for code, limit in enumerate(self.rules.dislike_limits)
            if self.relation.link_type in (None, code)
            and (limit if rated else not limit and self.trust(code))
        ]

    def trust(self, code: int) -> float:
        """Return the share of a known link's score that its count decides."""
        return self._counting(code).trust

    def dislikes(self, code: int, rows: np.ndarray) -> sp.csr_array:
        """Mark the targets that each row dislikes."""
        rated = self._rows(self.whole, code, rows).astype(bool)
        return rated > self._rows(self.evidence, code, rows).astype(bool)

    def repeat_odds(self, code: int, rows: np.ndarray) -> sp.csr_array:
        """Return each link's expected repeats, over its source's expected new links."""
        units, discount, _ = self._counting(code)
        links = self._rows(self.whole, code, rows)
        counts = np.maximum(links.data / units.take(links.indices, mode="clip"), 1)
        n_new = discount * row_counts(links)[entry_rows(links)]
        return with_values(links, (counts - discount) / n_new)

    def log_totals(self, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
        """Return the log-sum-exp over each row's new targets; overwrites `block`."""
        known = excluded_candidates(self.whole, self.relation, rows)  # type: ignore[arg-type]
        block[known[:, self.relation.targets].nonzero()] = -np.inf
        return np.nan_to_num(logsumexp(block, axis=1), neginf=0)

    def _rows(
        self, graph: GraphData | Overlay, code: int, rows: np.ndarray
    ) -> sp.csr_array:
        return known_links(graph, replace(self.relation, link_type=code))[rows]

    def _counting(self, code: int) -> _Counting:
        graph = self.whole.known if isinstance(self.whole, Overlay) else self.whole
        key = "counting", code, self.rules.powers[code] == 0
        if key not in graph.cache:
            graph.cache[key] = _find_counting(graph, *key[1:])
        return graph.cache[key]


def _find_counting(graph_data: GraphData, code: int, are_prices: bool) -> _Counting:
    """Read a type's weights as counts.

    One event is the smallest weight of all or, for prices, the smallest at each target.
    The last unit is for nodes that come later. The discount is the leave-one-out
    estimate.
    """
    links = graph_data.relation(code).from_sources(graph_data.links.matrices[code])
    if are_prices:
        units = np.full(len(graph_data) + 1, np.inf)
        np.minimum.at(units, links.indices, links.data.astype(float))
    else:
        units = np.array([links.data.min(initial=np.inf)], float)
    counts = np.rint(links.data / units.take(links.indices, mode="clip"))
    n_once, n_twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    discount = n_once / (n_once + 2 * (n_twice or 1))
    n_pairs = max(len(counts), 1)
    n_needed = max(_MIN_REPEATS, _MIN_REPEAT_SHARE * n_pairs)
    n_needed = min(n_needed, _SURE_REPEAT_SHARE * n_pairs)
    # Squared, because the fewer the repeats, the lower they would score known links.
    trust = min((len(counts) - n_once) / n_needed, 1) ** 2
    return _Counting(units, discount, trust)


class KnownLinkScores(LinkScores):
    """The `inner` scores, replaced for dislikes and for links of `counted` types."""

    def __init__(
        self,
        inner: LinkScores,
        known: KnownLinks,
        counted: list[int],
        log_degrees: np.ndarray,
    ) -> None:
        super().__init__(inner.n_nodes)
        self._inner, self._is_one_way = inner, inner._is_one_way
        self._known, self._counted, self._log_degrees = known, counted, log_degrees

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        self._inner._block(rows, columns, out)
        # Where a pair has links of several types, the most trusted count goes last.
        for trust in sorted(set(map(self._known.trust, self._counted))):
            self._score_repeats(rows, columns, out, trust)
        for code in self._known.types(rated=True):
            out[self._known.dislikes(code, rows)[:, columns].nonzero()] = _DISLIKE_SCORE

    def _score_repeats(
        self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray, trust: float
    ) -> None:
        codes = [code for code in self._counted if self._known.trust(code) == trust]
        by_type = [self._known.repeat_odds(code, rows) for code in codes]
        odds = reduce(lambda a, b: a.maximum(b), by_type)[:, columns].tocoo()
        owners, slots = np.unique(odds.row, return_inverse=True)
        # The softmax is over all new targets, whichever are asked about.
        targets = self._known.relation.targets
        if np.array_equal(columns, targets):
            totals = self._known.log_totals(rows[owners], out[owners])
        else:
            totals = np.empty(len(owners), np.float32)
            for part, block in self._inner._blocks(rows[owners], targets):
                totals[part] = self._known.log_totals(rows[owners[part]], block)
        leads = _TIE_BREAK * self._log_degrees[columns[odds.col]]
        by_count = totals[slots] + np.log(odds.data) + leads
        as_new = out[odds.row, odds.col]
        out[odds.row, odds.col] = trust * by_count + (1 - trust) * as_new

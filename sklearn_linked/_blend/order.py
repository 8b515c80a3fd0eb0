"""The order of each source's events: its recent history, and what follows what.

A source's events at one time are a basket, and have no order among themselves.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable, hash_keys, key_ends, pair_keys
from .._propagation.pairs import paired_events
from .._utils.sparse import to_canonical_csr

# A history forgets the events that weigh less than this.
_MIN_WEIGHT = 1e-3
# Transitions reach this many baskets ahead.
_MAX_LAG = 6
# This many members of the next basket are sampled, and one of each later basket.
_MAX_NEXT_MEMBERS = 8


def _basket_keys(events: LinkTable) -> np.ndarray:
    """Return a key for each event's basket, which sorts by source and then by time."""
    moments = np.zeros(events.n_rows, np.int64)
    if events.times is not None:
        moments = np.unique(events.times, return_inverse=True)[1]
    return pair_keys(events.sources, moments, directed=True)


def basket_ranks(events: LinkTable) -> np.ndarray:
    """Return how many earlier baskets each event's source has."""
    baskets, places = np.unique(_basket_keys(events), return_inverse=True)
    sources = key_ends(baskets)[0]
    return places - np.searchsorted(sources, events.sources)


class Sequences(NamedTuple):
    """Events sorted by source and time, with the number of each one's basket.

    `ages` counts the source's later baskets, so it is 0 in the latest.
    """

    n_nodes: int
    sources: np.ndarray
    targets: np.ndarray
    baskets: np.ndarray
    ages: np.ndarray

    @classmethod
    def of(cls, graph_data: GraphData, link_type: int | None) -> "Sequences":
        """Read a graph's events. Without times, a source's links are one basket."""
        key = "sequences", link_type
        if key not in graph_data.cache:
            graph_data.cache[key] = cls._sorted(graph_data, link_type)
        return graph_data.cache[key]

    @classmethod
    def _sorted(cls, graph_data: GraphData, link_type: int | None) -> "Sequences":
        records = paired_events(graph_data).records()
        table = graph_data.relation(link_type).examples(records)
        keys = _basket_keys(table)
        order = np.lexsort((table.targets, keys))
        sources = table.sources[order]
        baskets = np.cumsum(np.diff(keys[order], prepend=-1) != 0) - 1
        latest = np.searchsorted(sources, sources, side="right") - 1
        ages = baskets[latest] - baskets
        return cls(len(graph_data), sources, table.targets[order], baskets, ages)

    def history(self, decay: float) -> sp.csr_array:
        """Return each source's events, times `decay` for every later basket."""
        weights = decay**self.ages
        is_kept = weights >= _MIN_WEIGHT
        return self._summed(
            weights[is_kept], self.sources[is_kept], self.targets[is_kept]
        )

    def transitions(self, decay: float) -> sp.csr_array:
        """Return how often one target (a row) is followed by another.

        Each basket in between multiplies the count by `decay`. Later baskets are
        sampled, by a hash, so that the cost is linear in the number of events.
        """
        sizes = np.bincount(self.baskets)
        starts = np.cumsum(sizes) - sizes
        keys = hash_keys(pair_keys(self.ages, self.targets, directed=True))
        draws = (keys >> np.uint64(33)).astype(np.int64)
        counts = sp.csr_array((self.n_nodes, self.n_nodes), dtype=np.float32)
        for lag in range(1, _MAX_LAG + 1):
            n_drawn = np.minimum(sizes, _MAX_NEXT_MEMBERS if lag == 1 else 1)
            events = np.flatnonzero(self.ages >= lag)
            for index in range(n_drawn.max(initial=0)):
                events = events[n_drawn[self.baskets[events] + lag] > index]
                later = self.baskets[events] + lag
                partners = starts[later] + (draws[events] + lag + index) % sizes[later]
                first, second = self.targets[events], self.targets[partners]
                weights = (first != second) * decay ** (lag - 1) / n_drawn[later]
                counts += self._summed(weights, first, second)
        return to_canonical_csr(counts)

    def _summed(
        self, weights: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> sp.csr_array:
        entries = weights.astype(np.float32), (rows, columns)
        return to_canonical_csr(sp.csr_array(entries, (self.n_nodes, self.n_nodes)))

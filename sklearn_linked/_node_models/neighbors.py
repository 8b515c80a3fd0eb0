"""Means over neighbors: for a whole graph, or for a few new nodes laid over one."""

import numpy as np
import scipy.sparse as sp

from .._graph.overlay import Overlay
from .._propagation.operator import neighbor_sum, normalized
from .._utils.arrays import sorted_unique
from .._utils.sparse import entry_rows

# The index of the matrix that holds the links of all kinds.
ANY_LINK = -1


class Neighbors:
    """The links of a whole graph: a matrix for each kind, and a last for all kinds.

    If it `records`, it keeps every array that it averages, for `NewNeighbors`.
    """

    def __init__(self, links: list[sp.csr_array], records: bool = False) -> None:
        self.links, self.records = links, records
        self.kinds = range(len(links) - 1)
        self.hops = [normalized(matrix) for matrix in links]
        self.recorded: list[np.ndarray] = []

    def mean(self, values: np.ndarray, kind: int = ANY_LINK) -> np.ndarray:
        """Return each node's weighted mean of its neighbors' rows, or 0 if none."""
        if self.records:
            self.recorded.append(values)
        return neighbor_sum(values, self.hops[kind])


class NewNeighbors(Neighbors):
    """The same for the rows of an overlay: new nodes, and known ones linked to them.

    `mean` must get the calls that `fitted` recorded, in their order. All other nodes
    keep their recorded values, so the cost depends on the neighborhood alone. Means
    over up to three hops are those of the merged graph, and farther ones are close.
    """

    def __init__(
        self, fitted: Neighbors, new_links: list[sp.csr_array], overlay: Overlay
    ) -> None:
        old_links = [matrix[overlay.touched] for matrix in fitted.links]
        ends = [overlay.members, *(matrix.indices for matrix in old_links)]
        reached = sorted_unique(np.concatenate(ends))
        self._members = np.searchsorted(reached, overlay.members)
        links = []
        for old, new in zip(old_links, new_links, strict=True):
            weights = np.append(old.data, new.data)
            rows = np.append(entry_rows(old), entry_rows(new))
            columns = np.searchsorted(reached, old.indices), self._members[new.indices]
            entries = weights, (rows, np.concatenate(columns))
            links.append(sp.csr_array(entries, (len(self._members), len(reached))))
        super().__init__(links)
        # New nodes have no recorded row, so they borrow one that is then overwritten.
        self._reached = reached.clip(max=len(overlay.known) - 1)
        self._recorded = iter(fitted.recorded)

    def mean(self, values: np.ndarray, kind: int = ANY_LINK) -> np.ndarray:
        """Return the means for the overlay's rows, given those rows' own values."""
        reached = next(self._recorded)[self._reached]
        reached[self._members] = values
        return self.hops[kind] @ reached

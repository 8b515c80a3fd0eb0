"""The part of a graph that one worker trains on."""

import numpy as np
import scipy.sparse as sp

from .._propagation.operator import walk
from .._utils.sparse import to_canonical_csr, wrap_csr


class Shard:
    """Some nodes' visible data, followed by that of the partners they will meet.

    In each pass, a node is paired with one random neighbor. These partners are drawn
    beforehand, since a shard with all its nodes' neighbors would be most of the graph.
    """

    def __init__(
        self,
        features: sp.csr_array,
        pairs: sp.csr_array,
        rows: np.ndarray,
        n_paired_epochs: int,
        rng: np.random.Generator,
        *,
        by_weight: bool = True,
    ) -> None:
        self.n_nodes = len(rows)
        partners = np.empty((n_paired_epochs, len(rows)), np.int32)
        self._weights = np.empty(partners.shape, np.float32)
        for index in range(n_paired_epochs):
            partners[index], self._weights[index] = walk(
                pairs, rows, rng, by_weight=by_weight
            )
        members = np.concatenate([rows, np.setdiff1d(partners, rows)])
        order = np.argsort(members).astype(np.int32)
        self._partners = order[np.searchsorted(members[order], partners)]
        self.features = to_canonical_csr(features[members])

    def pairs(self, paired_epoch: int) -> sp.csr_array:
        """Return each node's partner in a pass. An isolated node's has weight 0."""
        return wrap_csr(
            self._weights[paired_epoch],
            self._partners[paired_epoch],
            np.arange(self.n_nodes + 1, dtype=np.int32),
            (self.n_nodes, self.features.shape[0]),
        )

    def __sizeof__(self) -> int:
        # Dask weighs this when it decides whether to move a task or its data.
        matrix = self.features
        parts = matrix.data, matrix.indices, matrix.indptr
        return sum(part.nbytes for part in (*parts, self._partners, self._weights))

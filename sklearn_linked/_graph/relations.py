"""Which nodes can be the source of a link, and which its target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import place_rows, wrap_csr
from .link_table import LinkTable, pair_keys
from .links import Links
from .nodes import Nodes


@dataclass(frozen=True, eq=False)
class Relation:
    """The nodes that may start a link, and their candidates, as ascending positions.

    One node set, two sets, directed links and each link type are all relations. If
    `is_bipartite`, no source is a target. A `link_type` of None means any type.
    """

    n_nodes: int
    sources: np.ndarray
    targets: np.ndarray
    is_bipartite: bool = False
    directed: bool = False
    link_type: int | None = None
    is_reversed: bool = False

    @classmethod
    def of(cls, nodes: Nodes, links: Links, link_type: int | None) -> "Relation":
        """Work out the relation of one link type, or of all."""
        sources, targets = nodes.sets[0], nodes.sets[-1]
        if len(nodes.sets) == 1 and link_type is not None:
            sends = links.degree("out", link_type) > 0
            receives = links.degree("in", link_type) > 0
            if link_type in links.source_masks:
                sends &= links.source_masks[link_type]
                receives &= ~links.source_masks[link_type]
            if sends.any() and not (sends & receives).any():
                sources = np.flatnonzero(sends).astype(np.int32)
                targets = np.flatnonzero(receives).astype(np.int32)
        is_bipartite = sources is not targets
        return cls(
            len(nodes), sources, targets, is_bipartite, links.directed, link_type
        )

    @property
    def is_symmetric(self) -> bool:
        """Whether the two ends of a link play the same part."""
        return not (self.is_bipartite or self.directed)

    @property
    def index(self) -> int:
        """The place of this relation in `GraphData.relations`."""
        return -1 if self.link_type is None else self.link_type

    @property
    def n_pairs(self) -> int:
        """The number of pairs that could be linked."""
        if self.is_bipartite:
            return len(self.sources) * len(self.targets)
        ordered = len(self.sources) * (len(self.sources) - 1)
        return ordered if self.directed else ordered // 2

    @cached_property
    def is_target(self) -> np.ndarray:
        """A mask of the targets."""
        mask = np.zeros(self.n_nodes, bool)
        mask[self.targets] = True
        return mask

    def reversed(self) -> "Relation":
        """Return the relation as its targets see it."""
        return replace(
            self,
            sources=self.targets,
            targets=self.sources,
            is_reversed=not self.is_reversed,
        )

    def matrix(self, links: Links) -> sp.csr_array:
        """Return the known links, with a row for each node as a source."""
        return links.matrix("in" if self.is_reversed else "out", self.link_type)

    def from_sources(self, matrix: sp.csr_array) -> sp.csr_array:
        """Return links without those that run back from a target to a source."""
        if not self.is_bipartite:
            return matrix
        kept = place_rows(matrix[self.sources], self.sources, matrix.shape[0])
        return wrap_csr(kept.data, kept.indices, kept.indptr, kept.shape)

    def keys(self, table: LinkTable) -> np.ndarray:
        """Return a key for each row's pair, whatever its type."""
        return pair_keys(table.sources, table.targets, self.directed)

    def oriented(self, table: LinkTable) -> LinkTable:
        """Return undirected links between two sets with their source first."""
        if self.directed or not self.is_bipartite:
            return table
        return table.flipped(self.is_target[table.sources])

    def examples(self, table: LinkTable) -> LinkTable:
        """Return this type's rows, once for each end that ranks the other."""
        table = self.oriented(table.of_type(self.link_type))
        return table.both_ways() if self.is_symmetric else table

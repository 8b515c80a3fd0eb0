"""A view of a fitted graph plus a few new nodes, without copying the graph."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import empty_csr, take_entries, to_canonical_csr, wrap_csr
from .data import GraphData
from .links import Links
from .merge import merge
from .nodes import Nodes
from .relations import Relation

# A smaller graph is merged about as quickly as it is overlaid.
MIN_FITTED_NODES = 5000
# More new nodes than this share would noticeably change the known nodes' features.
MAX_NEW_SHARE = 0.01


class Appended:
    """An array with a row for each fitted node, and then for each new one."""

    def __init__(self, fitted: np.ndarray, new: np.ndarray) -> None:
        self.fitted, self.new = fitted, new.astype(fitted.dtype, copy=False)

    def __len__(self) -> int:
        return len(self.fitted) + len(self.new)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        is_new = rows >= len(self.fitted)
        taken = self.fitted[np.where(is_new, 0, rows)]
        taken[is_new] = self.new[rows[is_new] - len(self.fitted)]
        return taken

    def __array__(self, dtype: object = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate([self.fitted, self.new])


class OverlaidMatrix:
    """A fitted matrix plus new nodes' links, indexed by rows or pairs as in SciPy."""

    def __init__(
        self, fitted: sp.csr_array, local: sp.csr_array, members: np.ndarray
    ) -> None:
        self._fitted, self._local, self._members = fitted, local, members
        self.shape = (int(members[-1]) + 1,) * 2

    def __getitem__(self, key: np.ndarray | tuple) -> sp.csr_array:
        if isinstance(key, tuple):
            rows, places = np.unique(key[0], return_inverse=True)
            return self[rows][places, key[1]]
        known = np.flatnonzero(key < self._fitted.shape[0])
        old_owners, old_columns, old = take_entries(self._fitted, key[known])
        slots = np.searchsorted(self._members, key)
        touched = np.flatnonzero(self._members[slots] == key)
        new_owners, new_columns, new = take_entries(self._local, slots[touched])
        owners = np.append(known[old_owners], touched[new_owners])
        columns = np.append(old_columns, self._members[new_columns])
        # Each new entry has a new node at one end, so it follows a row's fitted ones.
        order = np.argsort(owners, kind="stable")
        indptr = np.searchsorted(owners[order], np.arange(len(key) + 1))
        values, shape = np.append(old, new), (len(key), self.shape[1])
        return wrap_csr(values[order], columns[order], indptr, shape)


class OverlaidNodes(Nodes):
    """Fitted nodes and then new ones, found through the look-ups of each."""

    _fitted: Nodes
    _new: Nodes

    def __init__(self, fitted: Nodes, new: Nodes) -> None:
        sides = None
        if fitted.sides is not None and new.sides is not None:
            sides = np.append(fitted.sides, new.sides)
        self.__dict__.update(_fitted=fitted, _new=new, sides=sides)

    def __len__(self) -> int:
        return len(self._fitted) + len(self._new)

    @cached_property
    def names(self) -> np.ndarray:  # type: ignore[override]
        """All the names, which only a list of recommendations needs."""
        return np.concatenate([self._fitted.names, self._new.names])

    @cached_property
    def sides_share_names(self) -> bool:
        """Whether some name stands for a node in each of two sets."""
        if self.sides is None:
            return False
        if self._fitted.sides_share_names or self._new.sides_share_names:
            return True
        names = self._new.names
        return any((self._fitted.find(names, k, True) >= 0).any() for k in (0, 1))

    def take(self, rows: np.ndarray) -> Nodes:
        """Return the nodes at these positions."""
        names = self._fitted.names
        if self._new.names.dtype != names.dtype:
            names = names.astype(object)
        sides = None if self.sides is None else self.sides[rows]
        return Nodes(Appended(names, self._new.names)[rows], sides)

    def find(self, names: np.ndarray, side: int = 0, exact: bool = False) -> np.ndarray:
        """Return the positions of `names` on one side, with -1 for the unknown."""
        found = self._fitted.find(names, side, exact)
        new = self._new.find(names, side, exact)
        is_new = (found < 0) & (new >= 0)
        found[is_new] = len(self._fitted) + new[is_new]
        return found


class Overlay:
    """New nodes, which follow the `known` ones, and their links.

    The small graph `local` holds those links alone. Its nodes are the `touched` known
    ones, and then the new; `members` are their ascending positions in the whole.
    """

    def __init__(self, known: GraphData, local: GraphData, touched: np.ndarray) -> None:
        self.known, self.local, self.touched = known, local, touched
        self.new_rows = np.arange(len(touched), len(local), dtype=np.int32)
        self.nodes = OverlaidNodes(known.nodes, local.nodes.take(self.new_rows))
        new = np.arange(len(known), len(self.nodes))
        self.members = np.append(touched, new).astype(np.int32)

    @classmethod
    def of(cls, known: GraphData, later: GraphData) -> "Overlay | None":
        """Return None unless `later` holds only a few new nodes and their own links."""
        pairing = known.pairing or {}
        # These two rules choose a node's pairs by comparing it with others.
        if pairing.get("max_pairs") or pairing.get("n_similar"):
            return None
        if len(known) < MIN_FITTED_NODES or len(later) > len(known) / 2:
            return None
        positions = known.nodes.match(later.nodes)
        is_known = positions >= 0
        if not 0 < np.count_nonzero(~is_known) <= MAX_NEW_SHARE * len(known):
            return None
        table = later.links.unordered_table()
        if (is_known[table.sources] & is_known[table.targets]).any():
            return None
        touched = np.sort(positions[is_known])
        unlinked = _without_links(known, touched)
        overlay = cls(known, _with_roles_of(known, merge(unlinked, later)), touched)
        features = overlay.local.features
        has_attributes = features is not None and later.attributes is not None
        if has_attributes and (features[: len(touched)] != unlinked.features).nnz:  # type: ignore[index]
            return None
        return overlay if overlay._keeps_roles() else None

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def links(self) -> Links:
        """The new links, which are of the fitted kind."""
        return self.local.links

    def _keeps_roles(self) -> bool:
        """Tell whether each type whose sources were never targets stays so."""
        for fitted, local in zip(
            self.known.relations(), self.local.relations(), strict=True
        ):
            if not fitted.is_bipartite or not local.matrix(self.links).nnz:
                continue
            sources = self.touched[local.sources[local.sources < len(self.touched)]]
            targets = self.touched[local.targets[local.targets < len(self.touched)]]
            if not local.is_bipartite or fitted.is_target[sources].any():
                return False
            if np.isin(targets, fitted.sources).any():
                return False
        return True

    def relation(self, link_type: int | None = None) -> Relation:
        """Return who may link to whom by links of one type, or of any."""
        fitted, local = self.known.relation(link_type), self.local.relation(link_type)
        if not fitted.is_bipartite:
            nodes = np.arange(len(self), dtype=np.int32)
            return replace(fitted, n_nodes=len(self), sources=nodes, targets=nodes)
        sources, targets = (
            np.append(old, self.members[new[new >= len(self.touched)]])
            if local.is_bipartite
            else old
            for old, new in (
                (fitted.sources, local.sources),
                (fitted.targets, local.targets),
            )
        )
        return replace(fitted, n_nodes=len(self), sources=sources, targets=targets)

    def appended(self, fitted: np.ndarray, local: np.ndarray) -> Appended:
        """Return the fitted nodes' values, then the new nodes' from the local graph."""
        return Appended(fitted, local[len(self.touched) :])

    def matrix(self, fitted: sp.csr_array, local: sp.csr_array) -> OverlaidMatrix:
        """Return the sum of a matrix of the fitted graph and one of the local graph."""
        return OverlaidMatrix(fitted, local, self.members)

    def links_to_known(self, local: sp.csr_array) -> sp.csr_array:
        """Return the new nodes' rows of a local matrix, over the fitted columns."""
        rows = to_canonical_csr(local[len(self.touched) :, : len(self.touched)])
        shape = rows.shape[0], len(self.known)
        return wrap_csr(rows.data, self.touched[rows.indices], rows.indptr, shape)


def known_links(
    graph: GraphData | Overlay, relation: Relation
) -> sp.csr_array | OverlaidMatrix:
    """Return a relation's links, with a row for each node as a source."""
    if not isinstance(graph, Overlay):
        return relation.matrix(graph.links)
    return graph.matrix(
        relation.matrix(graph.known.links), relation.matrix(graph.links)
    )


def _with_roles_of(known: GraphData, local: GraphData) -> GraphData:
    """Drop the two roles that a type seems to have among the new links alone."""
    masks = local.links.source_masks
    masks = {code: masks[code] for code in masks if code in known.links.source_masks}
    return replace(local, links=replace(local.links, source_masks=masks))


def _without_links(known: GraphData, rows: np.ndarray) -> GraphData:
    nothing = empty_csr((len(rows), len(rows)))
    links = replace(
        known.links._mapped(lambda *_: nothing),
        source_masks={c: mask[rows] for c, mask in known.links.source_masks.items()},
        events=known.links.events and known.links.events.take(slice(0)),
        known_until=known.links.now,
    )
    features = known.features
    return replace(
        known,
        nodes=known.nodes.take(rows),
        links=links,
        attributes=None if features is None else to_canonical_csr(features[rows]),
    )

"""Turning the names in a user's question into positions."""

from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.nodes import Nodes, as_names, respelled
from .._graph.overlay import known_links
from .._graph.relations import Relation
from .._utils.sparse import check_matrix, entry_rows, to_canonical_csr
from .._views import Edges

UNSEEN = -1
# One name, or several.
Names: TypeAlias = Hashable | Iterable[Hashable]


class Query(NamedTuple):
    """The nodes asked about, and the relation as they see it.

    `rows` are `UNSEEN` for names that are no node's. `side` is the set they are in.
    """

    relation: Relation
    names: np.ndarray
    rows: np.ndarray
    side: int

    @classmethod
    def of(
        cls,
        graph_data: GraphData,
        names: Any,
        *,
        side: int | None = None,
        direction: str = "out",
        link_type: Any = None,
        ignore_unknown: bool = False,
    ) -> "Query":
        """Resolve the nodes; None means all that may start a link."""
        nodes = graph_data.nodes
        relation = graph_data.relation(graph_data.links.type_code(link_type))
        _check_point_of_view(nodes, relation, side, direction)
        is_reversed = side == 1 or direction == "in"
        if names is None:
            rows = relation.targets if is_reversed else relation.sources
            names = nodes.names[rows]
        else:
            refuse_mask(names, "nodes")
            names = as_names(names)
            rows = find_nodes(nodes, names, side, ignore_unknown)
            seen = rows[rows != UNSEEN]
            if relation.is_bipartite and not relation.directed and len(seen):
                is_reversed = _are_targets(relation, seen)
        side = int(is_reversed and len(nodes.sets) == 2)
        return cls(relation.reversed() if is_reversed else relation, names, rows, side)

    def columns(self, nodes: Nodes, names: Any, ignore_unknown: bool) -> np.ndarray:
        """Return the positions of these candidates, or with None of all."""
        if names is None:
            return self.relation.targets
        refuse_mask(names, "candidates")
        found = find_nodes(nodes, as_names(names), 1 - self.side, ignore_unknown)
        return found[found != UNSEEN]

    def own_columns(
        self, nodes: Nodes, lists: Mapping, ignore_unknown: bool
    ) -> sp.csr_array:
        """Return an entry for each candidate of each node, from its own list."""
        # Keys that came through JSON are text, whatever the names are.
        keys = [n if n in lists else respelled(n) for n in self.names.tolist()]
        pairs = zip(self.names.tolist(), keys, strict=True)
        if missing := [name for name, key in pairs if key not in lists]:
            raise ValueError(
                f"candidates has no list for the node(s) {missing[:5]}. Give every "
                "node one, which may be empty."
            )
        parts = [self.columns(nodes, lists[key], ignore_unknown) for key in keys]
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        columns = np.concatenate([np.empty(0, np.int32), *parts])
        return _marks(owners, columns, (len(parts), len(nodes)))


def _check_point_of_view(
    nodes: Nodes, relation: Relation, side: int | None, direction: str
) -> None:
    if side not in (None, 0, 1):
        raise ValueError(f"side must be 0, 1 or None; got {side!r}.")
    if side == 1 and len(nodes.sets) == 1:
        raise ValueError("side=1 needs two node sets, and this graph has one.")
    if direction not in ("out", "in"):
        raise ValueError(f'direction must be "out" or "in"; got {direction!r}.')
    if direction == "in" and not relation.directed:
        raise ValueError(
            'direction="in" needs a graph built with directed=True. With two node '
            "sets, use side=1."
        )


def _are_targets(relation: Relation, rows: np.ndarray) -> bool:
    is_target = relation.is_target[rows]
    if is_target.any() and not is_target.all():
        raise ValueError(
            "The nodes come from both node sets, which have different candidates. "
            "Ask about one set at a time."
        )
    return bool(is_target[0])


def refuse_mask(names: Any, what: str) -> None:
    """Refuse a boolean mask where names are expected."""
    if getattr(getattr(names, "dtype", None), "kind", None) == "b":
        raise ValueError(f"{what} takes names, not a mask. Use graph.names[mask].")


def find_nodes(
    nodes: Nodes, names: Any, side: int | None, ignore_unknown: bool
) -> np.ndarray:
    """Return the positions of names; unknown ones are an error, or `UNSEEN`."""
    if not ignore_unknown:
        return nodes.positions(names, side)
    names = as_names(names)
    found = nodes.find(names, side or 0)
    if side is None and not nodes.sides_share_names:
        found = np.maximum(found, nodes.find(names, 1))
    return found


def pair_positions(
    nodes: Nodes, pairs: Any, ignore_unknown: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the ends of named pairs, or of an edges view's links."""
    ends = _pair_columns(pairs.pairs if isinstance(pairs, Edges) else pairs)
    sides = (0, 1) if nodes.sides_share_names else (None, None)
    first, second = (
        find_nodes(nodes, names, side, ignore_unknown)
        for names, side in zip(ends, sides, strict=True)
    )
    is_known = (first != UNSEEN) & (second != UNSEEN)
    first, second = first[is_known], second[is_known]
    if nodes.sides is not None and (nodes.sides[first] == nodes.sides[second]).any():
        raise ValueError(
            "A pair joins two nodes of the same set, but links run only between the "
            "two sets. Give pairs as (first set, second set)."
        )
    return first, second


def _pair_columns(pairs: Any) -> tuple[Any, Any]:
    shape = getattr(pairs, "shape", None)
    if shape is None and np.iterable(pairs):
        # NumPy would turn mixed names into text, and tuples into another axis.
        pairs = list(pairs)
        if all(_is_pair(pair) for pair in pairs):
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    elif shape == (0,):
        return [], []
    elif shape is not None and shape[1:] == (2,):
        if hasattr(pairs, "iloc"):
            return pairs.iloc[:, 0], pairs.iloc[:, 1]
        if not sp.issparse(pairs):
            return np.asarray(pairs)[:, 0], np.asarray(pairs)[:, 1]
    raise ValueError(
        "Pairs must be node names of shape (n_pairs, 2), such as [(0, 1)], or an "
        f"edges view; got a {type(pairs).__name__}"
        + ("." if shape is None else f" of shape {shape}.")
    )


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2


def is_list_of_nodes(exclude: Any, nodes: Nodes) -> bool:
    """Tell a list of names from a list of pairs, where names may be tuples too."""
    if sp.issparse(exclude) or isinstance(exclude, Edges):
        return False
    if hasattr(exclude, "shape") and len(exclude.shape) != 1:
        return False
    names = as_names(exclude)
    if not len(names) or not any(map(_is_pair, names)):
        return bool(len(names))
    if not all(isinstance(name, tuple) for name in names):
        return False
    return bool((find_nodes(nodes, names, None, ignore_unknown=True) != UNSEEN).all())


def excluded_pairs(nodes: Nodes, exclude: Any, ignore_unknown: bool) -> LinkTable:
    """Read `exclude`: named pairs, or a sparse matrix in the nodes' order."""
    if not sp.issparse(exclude):
        first, second = pair_positions(nodes, exclude, ignore_unknown)
        return LinkTable(first, second, np.ones(len(first), np.float32))
    matrix = check_matrix(exclude, "exclude")
    rows, columns = nodes.sets[0], nodes.sets[-1]
    if matrix.shape == (len(nodes), len(nodes)):
        rows = columns = np.arange(len(nodes), dtype=np.int32)
    if matrix.shape != (len(rows), len(columns)):
        raise ValueError(
            f"A matrix for exclude must have the shape {(len(rows), len(columns))}, "
            f"with the nodes in the graph's order; got {matrix.shape}. Or pass pairs "
            "of names."
        )
    return LinkTable(rows[entry_rows(matrix)], columns[matrix.indices], matrix.data)


def excluded_candidates(
    graph_data: GraphData,
    relation: Relation,
    rows: np.ndarray,
    extra: LinkTable | None = None,
    include_known: bool = False,
) -> sp.csr_array:
    """Return an entry for each row's own node, its known links and its `extra` ones."""
    owners, columns = [np.arange(len(rows))], [rows]
    matrices = [] if include_known else [known_links(graph_data, relation)]
    if extra is None and len(rows) == 1 and matrices and sp.issparse(matrices[0]):
        return _row_with_itself(matrices[0], rows[0])
    if extra is not None:
        marks = _marks(extra.sources, extra.targets, (len(graph_data),) * 2)
        if not relation.directed or not relation.is_reversed:
            matrices.append(marks)
        if not relation.directed or relation.is_reversed:
            matrices.append(marks.T.tocsr())
    for matrix in matrices:
        taken: sp.csr_array = matrix[rows]
        owners.append(entry_rows(taken))
        columns.append(taken.indices)
    shape = len(rows), len(graph_data)
    return _marks(np.concatenate(owners), np.concatenate(columns), shape)


def _row_with_itself(matrix: sp.csr_array, row: int) -> sp.csr_array:
    """Serve the commonest request without SciPy's indexing, which would dominate it."""
    linked = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    marks = copy(_empty_row(matrix.shape[1]))
    marks.indices = np.sort(np.append(linked, np.int32(row)))
    marks.indptr = np.array([0, len(marks.indices)], np.int32)
    marks.data = np.ones(len(marks.indices), np.float32)
    return marks


@lru_cache(maxsize=8)
def _empty_row(n_columns: int) -> sp.csr_array:
    """Return a matrix to copy, which is much quicker than building one."""
    return sp.csr_array((1, n_columns), dtype=np.float32)


def _marks(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]
) -> sp.csr_array:
    marks = np.ones(len(rows), dtype=bool)
    return to_canonical_csr(sp.csr_array((marks, (rows, columns)), shape=shape))

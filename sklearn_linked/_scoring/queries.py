"""Turning the node names in a query into positions."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.attributes import is_frame
from .._graph.nodes import Nodes, as_names
from .._graph.overlay import OverlaidMatrix, known_links
from .._graph.relations import Relation
from .._kernels.batches import take_batch
from .._tables.roles import named_pairs
from .._utils.sparse import empty_csr, to_canonical_csr, wrap_csr
from .._views import Edges, Graph

UNSEEN = -1
# One name, or several.
Names: TypeAlias = Hashable | Iterable[Hashable]


class Query(NamedTuple):
    """The nodes asked about, and the relation in which they are the sources.

    `rows` are their positions, or `UNSEEN` for unknown names. `side` is their node set.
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
        if isinstance(names, Graph):
            raise ValueError(
                "nodes takes names, not a graph. For a view's nodes, pass view.names. "
                "For nodes that arrived after fit, also pass graph=."
            )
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
    return nodes.find_given(as_names(names), side)


def pair_positions(
    nodes: Nodes, pairs: Any, ignore_unknown: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the ends of named pairs, or of an edges view's links."""
    ends = pair_columns(pairs)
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


def refuse_reversed_columns(pairs: Any, graph_data: GraphData) -> None:
    """Refuse a table of ordered pairs whose columns are named like (target, source).

    A graph does not store the column names that it was built from, so there is no way
    to tell whether the names or the order is right.
    """
    columns = list(pairs.columns) if is_frame(pairs) and pairs.ndim == 2 else []
    is_ordered = graph_data.links.directed or graph_data.nodes.sides_share_names
    if is_ordered and tuple(columns[::-1]) in named_pairs(columns):
        raise ValueError(
            f"The columns {columns} seem to hold each link's target before its source. "
            "Swap them or, if their order is right, pass the table's to_numpy()."
        )


def pair_columns(pairs: Any) -> tuple[Any, Any]:
    """Return the names of the pairs' first ends, and of their second."""
    pairs = pairs.pairs if isinstance(pairs, Edges) else pairs
    shape = getattr(pairs, "shape", None)
    if shape is None and np.iterable(pairs):
        # NumPy would turn mixed names into text, and tuples into another axis.
        pairs = list(pairs)
        if all(is_pair(pair) for pair in pairs):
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


def is_pair(pair: Any) -> bool:
    """Tell whether a value could be a pair of names."""
    return isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2


def excluded_candidates(
    graph_data: GraphData,
    relation: Relation,
    rows: np.ndarray,
    include_known: bool = False,
) -> sp.csr_array:
    """Return a matrix with an entry for each row's own node and its known links."""
    if include_known:
        return with_own_nodes(empty_csr((len(rows), len(graph_data))), rows)
    return with_own_nodes(known_rows(known_links(graph_data, relation), rows), rows)


def known_rows(known: sp.csr_array | OverlaidMatrix, rows: np.ndarray) -> sp.csr_array:
    """Return some rows of a matrix of known links."""
    if isinstance(known, OverlaidMatrix):
        return known[rows]
    # SciPy's indexing would take most of the time of a small query.
    indptr, indices, data, shape = take_batch(known, rows.astype(np.int32))
    return wrap_csr(data, indices, indptr, shape)


def with_own_nodes(known: sp.csr_array, rows: np.ndarray) -> sp.csr_array:
    """Return 1 for each of the rows' `known` links, and for each row's own node."""
    places = np.arange(len(rows) + 1)
    own = wrap_csr(np.ones(len(rows)), rows, places, known.shape)
    pattern = wrap_csr(
        np.ones(known.nnz, "f4"), known.indices, known.indptr, known.shape
    )
    return to_canonical_csr(pattern + own)

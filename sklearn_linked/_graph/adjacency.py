"""Reading a user's adjacency, or one for each link type, as links."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from .._utils.optional import pd
from .._utils.sparse import (
    SYMMETRIZE_RULES,
    check_matrix,
    entry_rows,
    is_symmetric,
    undirected,
    without_loops,
)
from .._utils.typing import MatrixLike
from .._utils.warnings import warn
from .attributes import AttributesLike, is_default_index, is_frame
from .link_table import MAX_LINK_TYPES
from .links import Links, source_masks
from .nodes import NamesLike, Nodes, as_names

AdjacencyLike: TypeAlias = MatrixLike | Mapping[Hashable, MatrixLike]


def align_labels(
    adjacency: AdjacencyLike, attributes: AttributesLike, names: NamesLike
) -> tuple[AdjacencyLike, AttributesLike]:
    """Put labeled rows and columns in the order of the first DataFrame's rows."""
    is_typed = isinstance(adjacency, Mapping) and not sp.issparse(adjacency)
    parts: dict = dict(adjacency) if is_typed else {None: adjacency}  # type: ignore[arg-type]
    frames = {
        key: part for key, part in parts.items() if is_frame(part) and part.ndim == 2
    }
    if not frames:
        return adjacency, aligned_rows(attributes, names)
    labels = next(iter(frames.values())).index
    for key, frame in frames.items():
        if frame.shape == (len(labels), len(labels)):
            order = _order(frame.index, labels)
            parts[key] = _with_matched_columns(frame).iloc[order, order]
    aligned = aligned_rows(attributes, names, labels)
    if names is None:
        warn_of_unused_labels(labels, "names=frame.index")
    return parts if is_typed else parts[None], aligned


def aligned_rows(
    attributes: AttributesLike, names: NamesLike, labels: "pd.Index | None" = None
) -> AttributesLike:
    """Order a table's rows by the names that its index lists, or else the labels."""
    if not is_frame(attributes):
        return attributes
    index = attributes.index
    # Unnamed integers may only be what sorting a table has left of its row numbers.
    if not index.is_unique or (index.name is None and index.dtype.kind in "iu"):
        return attributes
    if labels is not None and is_default_index(labels) and labels.start == 0:
        labels = None
    for order in (given for given in (names, labels) if given is not None):
        with suppress(ValueError):  # floats that have lost digits name no node
            rows = Nodes(as_names(index)).find(as_names(order))
            if np.array_equal(np.sort(rows), np.arange(len(index))):
                return attributes.iloc[rows]
    return attributes


def _with_matched_columns(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Put a square frame's columns in the order of its rows."""
    order = _order(frame.columns, frame.index)
    matched = frame.iloc[:, order]
    if isinstance(order, slice) or (np.diff(order) == 1).all():
        return matched
    if not any(map(is_default_index, frame.axes)):
        return matched

    def plausibility(reading: "pd.DataFrame") -> tuple[bool, int]:
        matrix = check_matrix(reading, "adjacency")
        return is_symmetric(matrix), -int(np.count_nonzero(matrix.diagonal()))

    # An axis of 0, 1, 2, ... may be labels, or only positions.
    return max(frame, matched, key=plausibility)


def _order(given: "pd.Index", wanted: "pd.Index") -> np.ndarray | slice:
    """Return where each wanted label stands, or everything if they do not compare."""
    if not (given.is_unique and wanted.is_unique):
        return slice(None)
    order = given.map(str).get_indexer(wanted.map(str))  # a CSV's columns are text
    is_unlabeled = is_default_index(given) or is_default_index(wanted)
    if (order < 0).all() or (is_unlabeled and (order < 0).any()):
        return slice(None)
    if (order < 0).any():
        raise ValueError(
            "The adjacency's rows and columns have different labels: "
            f"{wanted[order < 0][0]!r} is missing from one. Use reindex(index=names, "
            "columns=names, fill_value=0), or Graph.from_biadjacency for two node sets."
        )
    return order


def warn_of_unused_labels(labels: "pd.Index", option: str) -> None:
    """Say that nodes go by position, if a DataFrame calls them something else."""
    if labels.tolist() != list(range(len(labels))):
        warn(
            f"The nodes are named by position, from 0, and not by the DataFrame's "
            f"labels, such as {labels[:3].tolist()}. To use those, pass {option}."
        )


def links_from_adjacency(
    adjacency: AdjacencyLike, directed: bool, symmetrize: str
) -> Links:
    """Check and copy a square matrix, or a mapping from type names to them."""
    check_direction(directed, symmetrize)
    type_names = None
    if isinstance(adjacency, Mapping) and not sp.issparse(adjacency):
        type_names = tuple(adjacency)
        check_type_names(type_names)
        parts = {f"adjacency {name!r}": part for name, part in adjacency.items()}
    else:
        parts = {"adjacency": adjacency}
    given = [check_matrix(part, what) for what, part in parts.items()]
    is_unweighted = all(map(is_boolean, parts.values()))
    if len({matrix.shape for matrix in given}) > 1:
        raise ValueError(
            "Each link type needs a row and a column for every node, but the shapes "
            f"are {[matrix.shape for matrix in given]}. Give them all one shape."
        )
    given = [without_loops(matrix) for matrix in given]
    if directed:
        return Links(tuple(given), True, type_names, is_unweighted=is_unweighted)

    ends = ((entry_rows(matrix), matrix.indices) for matrix in given)
    masks = source_masks(ends, given[0].shape[0]) if type_names else {}
    matrices = tuple(undirected(matrix, symmetrize) for matrix in given)
    return Links(matrices, False, type_names, masks, is_unweighted=is_unweighted)


def is_boolean(matrix: MatrixLike) -> bool:
    """Tell whether a matrix says only which links there are, and has no weights."""
    if is_frame(matrix) and matrix.ndim == 2:
        return all(dtype.kind == "b" for dtype in matrix.dtypes)
    return (matrix if sp.issparse(matrix) else np.asarray(matrix)).dtype == bool  # type: ignore[union-attr]


def check_direction(
    directed: bool, symmetrize: str, bipartite: bool | None = False
) -> None:
    """Refuse options that contradict `directed=True`."""
    if directed not in (True, False):
        raise ValueError(f"directed must be True or False; got {directed!r}.")
    if symmetrize not in SYMMETRIZE_RULES:
        raise ValueError(
            f"symmetrize must be one of {SYMMETRIZE_RULES}; got {symmetrize!r}."
        )
    if directed and symmetrize != "max":
        raise ValueError(
            f"directed=True keeps the two directions apart, and symmetrize="
            f"{symmetrize!r} merges them. Leave one of the two out."
        )
    if directed and bipartite:
        raise ValueError(
            "directed=True and two node sets exclude each other. Use bipartite=True "
            "for two kinds of node, such as users and items, and directed=True where "
            "one node both sends and receives."
        )


def check_type_names(names: tuple[Hashable, ...]) -> None:
    """Refuse no link types, too many, and None as a name."""
    if not 1 <= len(names) <= MAX_LINK_TYPES:
        raise ValueError(
            f"A graph takes 1 to {MAX_LINK_TYPES} link types; got {len(names):,}. "
            'Merge the rare ones into a type such as "other".'
        )
    if any(name is None for name in names):
        raise ValueError("A link type is named None. Give every type a name.")

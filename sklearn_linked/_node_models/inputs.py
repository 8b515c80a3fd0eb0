"""Reading the nodes and targets that a node model is given."""

import hashlib

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .._base import check_graph
from .._base.inputs import check_has_rows
from .._database import Rows
from .._graph.nodes import is_missing
from .._views import Edges, Graph, GraphLike, RowView


def as_nodes(view: RowView) -> Graph:
    """Return any view as one of nodes; those of an edges view have only its links."""
    nodes = view if isinstance(view, Graph) else Graph._of(view._for_fit())
    if not len(nodes):
        raise ValueError("The graph has no nodes in view. Select at least one.")
    return nodes


def read_samples(X: GraphLike | Rows) -> Graph | Edges | Rows:
    """Return the view that has one target a row: of nodes, links or a table's rows."""
    if not isinstance(X, Edges | Rows):
        return as_nodes(check_graph(X))
    check_has_rows(X)
    return X


def read_targets(y: ArrayLike | None, n_nodes: int, owner: str) -> np.ndarray:
    """Return one target a node, refusing gaps."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    recipe = (
        "Fit on the nodes whose target is known, as in "
        f"{owner}().fit(graph[known], y[known]); the other nodes' links and "
        "attributes are still used."
    )
    # NumPy would turn a NaN among texts into the text "nan".
    cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if n_gaps := _count_gaps(cells):
        raise ValueError(
            f"Input y contains NaN, None or blanks: {n_gaps:,} targets are missing. "
            + recipe
        )
    targets = column_or_1d(y, warn=True)
    if len(targets) != n_nodes:
        raise ValueError(
            f"Got {len(targets):,} targets for {n_nodes:,} rows of X. A graph has a "
            f"row for each node, and its edges one for each link. {recipe}"
        )
    if targets.dtype == object:
        n_texts = sum(isinstance(target, str) for target in targets)
        if 0 < n_texts < len(targets):
            raise ValueError("The targets mix text and numbers. Use one or the other.")
        if not n_texts:  # a column of numbers that once had gaps
            targets = column_or_1d(targets.tolist())
    if targets.dtype.kind == "f" and np.isinf(targets).any():
        raise ValueError("Input y contains infinity. Leave those nodes out.")
    return targets


def _count_gaps(cells: np.ndarray) -> int:
    if cells.dtype.kind == "f":
        return int(np.isnan(cells).sum())
    if cells.dtype.kind not in "OUT":
        return 0
    return sum(
        not cell.strip() if isinstance(cell, str) else is_missing(cell)
        for cell in cells.ravel().tolist()
    )


def merge_repeats(
    X: sp.csr_array, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each set of equal rows, in a fixed order, and their total weights.

    Otherwise a row and its copy would validate each other from different folds.
    """
    digests = np.empty(len(y), "S16")
    for row, (start, stop) in enumerate(zip(X.indptr, X.indptr[1:], strict=False)):
        parts = X.indices[start:stop], X.data[start:stop], y[row]
        content = b"".join(part.tobytes() for part in parts)
        digests[row] = hashlib.blake2b(content, digest_size=16).digest()
    _, firsts, groups = np.unique(digests, return_index=True, return_inverse=True)
    return firsts, np.bincount(groups, weights)

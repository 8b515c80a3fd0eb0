"""A node model's features in named groups, each explained as a single feature."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._node_models.columns import WIDTH
from .._node_models.inputs import as_nodes
from .._node_models.supervised import SupervisedNodeModel
from .._node_models.threads import learner_threads
from .._views import Graph

MAX_AVERAGED_NODES = 1000
# The group of each block whose group has another name than the block.
BLOCK_GROUPS = {
    **dict.fromkeys(["topics", "smoothed topics", "length"], "words"),
    "unclipped": "measurements",
    "products": "targets",
    "totals": "degrees",
}


def group_node_features(
    model: SupervisedNodeModel, X: Any, method: str
) -> tuple[dict[str, Any], np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return the groups' description, a table of them, and a function that predicts.

    A cell of the table is not a value, but the row of `X` from which that group takes
    its values. The row number `len(X)` stands for the average node.
    """
    if not isinstance(X, Graph):
        raise TypeError("The model was fitted on nodes, so X must be a Graph's nodes.")
    n_rows, n_nodes = len(as_nodes(X)), len(X._data)
    averaged = np.arange(0, n_nodes, -(-n_nodes // MAX_AVERAGED_NODES))
    with learner_threads(model.n_jobs):
        nodes = Graph._of(X._data, np.append(X._whole_rows(), averaged))
        blocks = model._node_blocks(nodes)
    sources: dict[tuple[str, str], int] = {}
    groups = {}
    for name, values in blocks.items():
        if sp.issparse(values):  # the average node gets no word of its own
            average = sp.csr_array((1, values.shape[1]), dtype=np.float32)
            blocks[name] = sp.vstack([values[:n_rows], average], format="csr")
        else:
            blocks[name] = np.vstack([values[:n_rows], values[n_rows:].mean(axis=0)])
        found = _sources(model, name) if values.shape[1] else []
        groups[name] = [sources.setdefault(source, len(sources)) for source in found]

    def answer(table: np.ndarray) -> np.ndarray:
        mixed = {}
        for name, values in blocks.items():
            rows = table[:, groups[name]]
            if rows.shape[1] == 1:
                mixed[name] = values[rows[:, 0]]
            elif not rows.shape[1]:  # "links", if no neighbor is common
                mixed[name] = sp.csr_array((len(table), 0))
            else:
                mixed[name] = np.take_along_axis(values, rows, axis=0)
        with learner_threads(model.n_jobs):
            return np.reshape(model._answer_features(mixed, method), (len(table), -1))

    state = {
        "names": [name if of == "nodes" else f"{of}.{name}" for of, name in sources],
        "sources": list(sources),
        "typical": np.full(len(sources), n_rows),
    }
    return state, np.tile(np.arange(n_rows)[:, None], len(sources)), answer


def _sources(model: Any, block: str) -> list[tuple[str, str]]:
    """Return the (owner, feature) of a whole block, or of each of its columns."""
    stem = block.partition(",")[0]
    name = BLOCK_GROUPS.get(stem, stem)
    if name in ("embedding", "targets"):
        return [("graph", name)]
    owner = "neighbors" if "," in block or stem == "smoothed topics" else "nodes"
    if name != "measurements":
        return [(owner, name)]
    measured = model._columns["measured"]
    if len(measured) > WIDTH:
        return [(owner, "words")]
    names = getattr(model, "feature_names_in_", None)
    return [(owner, f"x{at}" if names is None else str(names[at])) for at in measured]

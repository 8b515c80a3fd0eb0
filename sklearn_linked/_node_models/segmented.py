"""The nodes to segment, when they are one side of a graph or one table."""

from typing import Any

import numpy as np

from .._database import Rows
from .._database.graphs import rows_as_graph
from .._graph import GraphData
from .._views import Graph


def with_linked_nodes(X: Any) -> GraphData | None:
    """Return the nodes in view, followed by those of the other side or other tables.

    One side has no links of its own, so it is seen together with what it links to. For
    input that is neither one side nor a table, the result is None.
    """
    view = rows_as_graph(X) if isinstance(X, Rows) else X
    if not isinstance(view, Graph) or not len(view):
        return None
    whole, rows = view._for_transform()
    if rows is None:
        return whole if isinstance(X, Rows) else None
    sides = whole.nodes.sides
    if sides is not None and np.ptp(sides[rows]) == 0:
        is_other = sides != sides[rows[0]]
    elif isinstance(X, Rows):  # the rows of other tables are named (table, id)
        is_other = np.array([isinstance(name, tuple) for name in whole.nodes.names])
    else:
        return None
    return whole.among(np.append(rows, np.flatnonzero(is_other)))

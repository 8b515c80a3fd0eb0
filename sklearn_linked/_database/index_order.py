"""Refusing a pandas Series whose index lists the rows of a view in another order."""

from typing import Any

import numpy as np

from .._views import Graph
from .rows import Rows


def check_index_order(view: object, values: object, what: str) -> None:
    """Refuse `values` whose index names other rows than the view has in those places.

    Arrays pass, and so does an index of unnamed integers, which may be row numbers.
    """
    index: Any = getattr(values, "index", None)
    if not hasattr(index, "nlevels") or not isinstance(view, Graph | Rows):
        return
    if len(index) != len(view) or (index.name is None and index.dtype.kind in "iu"):
        return
    if index.nlevels > 1:
        if index.names != ["side", "name"] or not isinstance(view, Graph):
            return
        index = index.get_level_values("name")
    if isinstance(view, Graph):
        own, every, member = view.names, view._data.nodes.names, "names"
    else:
        table = view._query.store.tables[view.table]
        own, every, member = view.ids, table.names(), "ids"
    holds_names = index.isin(every).all() and index.nunique() == len(set(own))
    given = index.to_numpy()
    # Ids that differ from the names by a constant, as 1-based ones do, are in order.
    is_shifted = given.dtype.kind == own.dtype.kind == "i" and not np.ptp(given - own)
    if holds_names and not is_shifted and (given != own).any():
        raise ValueError(
            f"The index of {what} holds X's {member} in another order, but values are "
            f"read by position. Pass {what}.loc[X.{member}] or, if the order is right, "
            f"{what}.to_numpy()."
        )

"""Noticing targets that follow the rows of a table, and not those of a view."""

import numpy as np
from numpy.typing import ArrayLike

from .._database import Rows
from .._views import Edges, Graph

# With fewer pairs of links that share a node, even true targets would seem shuffled.
_MIN_PAIRS = 1000
_MIN_Z_SCORE = 3


def check_link_order(
    view: Graph | Edges | Rows, y: ArrayLike | None, targets: np.ndarray
) -> None:
    """Refuse a table's column as `y` if its `targets` fit the links as badly as chance.

    An array, or a column that was looked up by pairs, is taken at its word.
    """
    name = getattr(y, "name", None)
    is_looked_up = getattr(getattr(y, "index", None), "nlevels", 1) > 1
    if not isinstance(view, Edges) or not name or is_looked_up:
        return
    _, codes = np.unique(targets, return_inverse=True)
    if not codes.any():
        return
    values = (codes - codes.mean()) / codes.std()
    table = view._data.relation().oriented(view._table)
    by_end = [_agreement(values, ends) for ends in (table.sources, table.targets)]
    if sum(n_pairs for _, n_pairs in by_end) < _MIN_PAIRS:
        return
    scores = [*by_end, _agreement(values, table.weights)]
    if all(total <= _MIN_Z_SCORE * n_pairs**0.5 for total, n_pairs in scores):
        raise ValueError(
            f"The column {name!r} seems not to be in the order of X's links, which is "
            "not that of the table they came from. Pass X.weights, look the column up "
            "by X.pairs, or use a Database, whose rows keep their order. If it is in "
            "order, pass y.to_numpy()."
        )


def _agreement(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the sum of products over the pairs within groups, and their number."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.bincount(codes, values)
    return (sums @ sums - values @ values) / 2, float(sizes @ (sizes - 1)) / 2

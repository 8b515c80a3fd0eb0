"""Detecting targets that are in the order of a table, and not in that of `X`."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesRegressor

from .._database import Rows
from .._database.index_order import check_index_order
from .._propagation.directions import sampled
from .._views import Edges, Graph
from .row_model import fit_row_features

# With fewer pairs of links that share a node, even true targets would seem shuffled.
_MIN_PAIRS = 1000
_MIN_Z_SCORE = 3


def check_target_order(
    view: Graph | Edges | Rows, y: ArrayLike | None, targets: np.ndarray
) -> None:
    """Refuse a Series `y` that is in another order. An array is not checked."""
    check_index_order(view, y, "y")
    index, name = getattr(y, "index", None), getattr(y, "name", None)
    if isinstance(view, Edges) and name and getattr(index, "nlevels", None) == 1:
        _check_link_order(view, name, targets)


def _check_link_order(view: Edges, name: object, targets: np.ndarray) -> None:
    """Refuse `targets` that are unrelated to the links, as shuffled ones would be."""
    _, codes = np.unique(targets, return_inverse=True)
    if not codes.any():
        return
    values = (codes - codes.mean()) / codes.std()
    table = view._data.relation().oriented(view._table)
    by_end = [_agreement(values, ends) for ends in (table.sources, table.targets)]
    if sum(n_pairs for _, n_pairs in by_end) < _MIN_PAIRS:
        return
    scores = [*by_end, _agreement(values, table.weights)]
    agrees = any(total > _MIN_Z_SCORE * n_pairs**0.5 for total, n_pairs in scores)
    if not (agrees or _is_learnable(view, values)):
        raise ValueError(
            f"The column {name!r} seems not to be in the order of X's links, which is "
            "not that of the table they came from. Pass X.weights, look the column up "
            "by X.pairs, or use a Database, whose rows keep their order. If it is in "
            "order, pass y.to_numpy()."
        )


def _is_learnable(view: Edges, values: np.ndarray) -> bool:
    """Tell whether a forest predicts held-out values, as from times or attributes."""
    _, table, is_held_out = fit_row_features(view, values, values[:, None], 0, True)
    table = np.nan_to_num(table)
    forest = ExtraTreesRegressor(25, min_samples_leaf=10, random_state=0)
    trained = sampled(np.flatnonzero(~is_held_out))
    predicted = forest.fit(table[trained], values[trained]).predict(table[is_held_out])
    products = (predicted - predicted.mean()) * values[is_held_out]
    return bool(products.sum() > _MIN_Z_SCORE * np.linalg.norm(products))


def _agreement(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the sum of products over the pairs within groups, and their number."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.bincount(codes, values)
    return (sums @ sums - values @ values) / 2, float(sizes @ (sizes - 1)) / 2

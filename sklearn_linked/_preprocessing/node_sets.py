"""Fitting and applying a transformer on each node set's own rows and columns.

With two node sets, each set's columns hold filler for the other set's nodes. That
filler must neither be learned from nor encoded.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from .._utils.sklearn import column_indices

Rows = np.ndarray | slice


def rows_of_side(sides: np.ndarray | None, side: int | None) -> Rows:
    """Return the rows of one node set, or all rows where there are no two."""
    if sides is None or side is None:
        return slice(None)
    return np.flatnonzero(sides == side)


def spread_rows(values: Any, rows: Rows, n_rows: int) -> Any:
    """Place the values in these ascending rows, among rows of zeros."""
    if isinstance(rows, slice):
        return values
    if sp.issparse(values):
        values = sp.csr_array(values)
        indptr = values.indptr[np.searchsorted(rows, np.arange(n_rows + 1))]
        shape = n_rows, values.shape[1]
        return sp.csr_array((values.data, values.indices, indptr), shape=shape)
    values = np.asarray(values)
    dtype = object if values.dtype.kind in "UST" else values.dtype
    spread = np.zeros((n_rows, *values.shape[1:]), dtype)
    spread[rows] = values
    return spread


def with_rows_replaced(values: Any, rows: np.ndarray, new: Any) -> Any:
    """Return a copy of `values` that has `new` in these rows."""
    order = np.arange(values.shape[0])
    order[rows] = values.shape[0] + np.arange(len(rows))
    if sp.issparse(values) or sp.issparse(new):
        return sp.vstack([sp.csr_array(values), sp.csr_array(new)], format="csr")[order]
    return np.concatenate([values, new])[order]


def side_by_side(parts: list[Any]) -> Any:
    """Join blocks of columns, as a sparse matrix if any block is one."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sp.issparse, parts)):
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
    return np.column_stack(parts)


def for_own_columns(
    transformer: BaseEstimator, table: Any, is_own: np.ndarray
) -> BaseEstimator | None:
    """Return a clone that picks only these columns; None if it picks none itself."""
    if isinstance(transformer, Pipeline):
        (name, first), *others = clone(transformer).steps
        first = for_own_columns(first, table, is_own)
        return first and clone(transformer).set_params(steps=[(name, first), *others])
    if not isinstance(transformer, ColumnTransformer):
        return None
    transformer = clone(transformer)
    entries = [("other_node_set", "drop", np.flatnonzero(~is_own).tolist())]
    for name, step, selection in transformer.transformers:
        selection = selection(table) if callable(selection) else selection
        own = [index for index in column_indices(table, selection) if is_own[index]]
        if own:
            entries.append((name, step, own[0] if np.isscalar(selection) else own))
    return transformer.set_params(transformers=entries)

"""Fitting and applying a transformer on each node set's own rows and columns.

With two node sets, each set's columns hold filler for the other set's nodes. That
filler must neither be learned from nor encoded.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from .._graph.attributes import is_frame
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


def rows_by_column(
    table: Any, sides: np.ndarray | None, column_sides: np.ndarray | None
) -> list[Rows]:
    """Return the rows that each column of a table describes."""
    if column_sides is None:
        return [slice(None)] * table.shape[1]
    rows = [rows_of_side(sides, side) for side in (0, 1)]
    return [rows[side] for side in column_sides]


def described_sides(column_sides: np.ndarray | None) -> list[int | None]:
    """Return the node sets that have columns; None stands for the only set."""
    return [None] if column_sides is None else np.unique(column_sides).tolist()


def reads_all_columns(transformer: Any, column_sides: np.ndarray | None) -> bool:
    """Tell whether a transformer is given all the columns, or its node set's alone."""
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    picks_columns = isinstance(transformer, ColumnTransformer)
    return picks_columns or len(described_sides(column_sides)) == 1


def own_input(
    transformer: Any,
    table: Any,
    rows: Rows,
    column_sides: np.ndarray | None,
    side: int | None,
) -> Any:
    """Return one node set's part of the table, in the shape the transformer takes."""
    if not isinstance(rows, slice):
        table = _safe_indexing(table, rows)
    if not reads_all_columns(transformer, column_sides):
        table = _safe_indexing(table, np.flatnonzero(column_sides == side), axis=1)
    shape: Any = getattr(table, "shape", ())
    if not _takes_texts(transformer) or len(shape) != 2 or sp.issparse(table):
        return table
    if shape[1] != 1:
        # Iterating over a table would silently encode the names of its columns.
        raise ValueError(
            f"This transformer takes one column of text, but there are {shape[1]} "
            "attributes. Choose one with make_column_transformer((transformer, "
            '"column")).'
        )
    return table.iloc[:, 0] if is_frame(table) else table[:, 0]


def empty_outputs(
    fitted: list[Any], table: Any, sides: np.ndarray, column_sides: np.ndarray | None
) -> list[Any]:
    """Return what each node set's fitted transformer would give for no rows."""
    outputs = []
    for side, transformer in zip(described_sides(column_sides), fitted, strict=True):
        first_row = np.flatnonzero(sides == side)[:1]
        own = own_input(transformer, table, first_row, column_sides, side)
        with config_context(transform_output="default"):
            encoded = transformer.transform(own)
        block = sp.csr_array if sp.issparse(encoded) else np.zeros
        outputs.append(block((0, *encoded.shape[1:]), dtype=np.float32))
    return outputs


def _takes_texts(transformer: Any) -> bool:
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    if parts := getattr(transformer, "transformer_list", None):
        return any(_takes_texts(part) for _, part in parts)
    if not hasattr(transformer, "__sklearn_tags__"):
        return False
    tags = get_tags(transformer).input_tags
    return (tags.string or tags.dict) and not tags.two_d_array

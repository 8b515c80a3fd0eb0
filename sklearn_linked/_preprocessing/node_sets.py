"""Fitting and applying a transformer on each node set's own rows and columns.

With two node sets, each set's columns hold filler for the other set's nodes. That
filler must neither be learned from nor encoded.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from .._utils.sklearn import column_indices
from .._utils.sparse import place_rows


class Block(NamedTuple):
    """The rows and columns of one node set in a table; None stands for all."""

    rows: np.ndarray | None = None
    columns: np.ndarray | None = None

    def input_for(self, transformer: Any, table: Any) -> Any:
        """Return this part of the table, in the shape that the transformer takes."""
        for axis, positions in enumerate(self):
            if positions is not None:
                table = _safe_indexing(table, positions, axis=axis)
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
        return _safe_indexing(table, 0, axis=1)

    def clone(self, transformer: Any, table: Any) -> Any:
        """Return a clone that, if it picks columns, picks among this set's alone."""
        transformer = clone(transformer)
        if self.columns is not None and isinstance(transformer, Pipeline):
            name, first = transformer.steps[0]
            if isinstance(first, Pipeline | ColumnTransformer):
                transformer.set_params(**{name: self.clone(first, table)})
        elif self.columns is not None and isinstance(transformer, ColumnTransformer):
            places = {column: place for place, column in enumerate(self.columns)}
            entries = []
            for name, step, selection in transformer.transformers:
                selection = selection(table) if callable(selection) else selection
                indices = column_indices(table, selection)
                if own := [places[index] for index in indices if index in places]:
                    picked = own[0] if np.isscalar(selection) else own
                    entries.append((name, step, picked))
            transformer.set_params(transformers=entries)
        return transformer


def blocks_of(sides: np.ndarray | None, column_sides: np.ndarray | None) -> list[Block]:
    """Return a block for each node set that has columns."""
    if column_sides is None:
        return [Block()]
    described = np.unique(column_sides)
    return [
        Block(
            None if sides is None else np.flatnonzero(sides == side),
            None if len(described) == 1 else np.flatnonzero(column_sides == side),
        )
        for side in described
    ]


def spread_rows(values: Any, rows: np.ndarray | None, n_rows: int) -> Any:
    """Place the values in these ascending rows, among rows of zeros."""
    if rows is None:
        return values
    if sp.issparse(values):
        return place_rows(sp.csr_array(values), rows, n_rows)
    values = np.asarray(values)
    dtype = object if values.dtype.kind in "UST" else values.dtype
    spread = np.zeros((n_rows, *values.shape[1:]), dtype)
    spread[rows] = values
    return spread


def stack(parts: list[Any], axis: int) -> Any:
    """Join blocks of rows or of columns, as a sparse matrix if any block is one."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sp.issparse, parts)):
        join = sp.hstack if axis else sp.vstack
        return join([sp.csr_array(part) for part in parts], format="csr")
    return np.column_stack(parts) if axis else np.concatenate(parts)


def _takes_texts(transformer: Any) -> bool:
    if isinstance(transformer, Pipeline):
        return _takes_texts(transformer.steps[0][1])
    if parts := getattr(transformer, "transformer_list", None):
        return any(_takes_texts(part) for _, part in parts)
    if not hasattr(transformer, "__sklearn_tags__"):
        return False
    tags = get_tags(transformer).input_tags
    return (tags.string or tags.dict) and not tags.two_d_array

"""Node attributes as users give them, and as the numbers that models read."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeGuard, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from .._utils.optional import pd
from .._utils.sparse import (
    check_matrix,
    read_only,
    to_canonical_csr,
    to_float32,
    wrap_csr,
)
from .._utils.typing import MatrixLike

# What a graph holds, and what a user may give.
Attributes: TypeAlias = "sp.csr_array | pd.DataFrame | pd.Series | np.ndarray | None"
AttributesLike: TypeAlias = "MatrixLike | pd.DataFrame | Sequence[str] | None"
_Other = TypeVar("_Other")

_ENCODING_STEP = (
    "Put an encoding step before the model, such as "
    'AttributeTransformer(make_column_transformer((TfidfVectorizer(), "text"), '
    '(OneHotEncoder(handle_unknown="ignore"), ["category"]))).'
)


def is_frame(attributes: object) -> "TypeGuard[pd.DataFrame]":
    """Tell whether `attributes` is a pandas table or column."""
    return hasattr(attributes, "iloc")


def is_default_index(index: "pd.Index") -> bool:
    """Tell whether an axis was never given labels."""
    return index.name is None and getattr(index, "step", None) == 1


def to_pandas(value: _Other) -> "pd.DataFrame | _Other":
    """Return another library's DataFrame, such as polars' or Arrow's, as pandas'."""
    if is_frame(value) and not hasattr(value, "compute"):  # Dask's is lazy
        return value
    frame: object = nw.from_native(value, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame) or not find_spec("pandas"):
        return value
    # A plain conversion would turn integers with gaps into floats, and lose digits.
    exact = {
        column.name: pd.array(column.to_list())
        for column in frame.iter_columns()
        if column.dtype.is_integer() and column.null_count()
    }
    if find_spec("pyarrow"):
        table = frame.to_pandas()
    else:
        table = pd.DataFrame(frame.to_dict(as_series=False))
    for name, values in exact.items():
        table[name] = values
    return table


def check_attributes(attributes: AttributesLike, n_nodes: int) -> Attributes:
    """Return our own copy. Tables and text wait, unchecked, for their encoder."""
    if attributes is None:
        return None
    attributes = to_pandas(attributes)
    if is_frame(attributes):
        checked = attributes.copy()
    elif np.ma.is_masked(attributes):  # masked cells are gaps, for an encoder to fill
        checked = read_only(np.ma.filled(np.ma.asarray(attributes, object), np.nan))
    elif sp.issparse(attributes):
        checked = check_matrix(attributes, "attributes")
    else:
        # As objects, texts are not padded to the length of the longest.
        is_text = isinstance(attributes, list | tuple) and any(
            isinstance(value, str) for value in attributes[:1]
        )
        array = np.asarray(attributes, dtype=object if is_text else None)
        if array.dtype.kind in "OUST" and array.ndim in (1, 2):
            checked = read_only(array.astype(object))
        elif array.ndim == 2:
            checked = read_only(to_float32(array, "attributes"))
        else:
            raise ValueError(
                f"The attributes must be 2-D, one row a node; got shape {array.shape}. "
                "For a single attribute, use attributes.reshape(-1, 1)."
            )
    if checked.shape[0] != n_nodes:
        raise ValueError(
            f"The attributes have {checked.shape[0]} rows but the adjacency has "
            f"{n_nodes} nodes. Give one row a node, in the adjacency's order."
        )
    return None if checked.shape[1:] == (0,) else checked


def attribute_count(attributes: Attributes) -> int:
    """Return the number of columns; a list of texts counts as one."""
    if attributes is None:
        return 0
    return attributes.shape[1] if attributes.ndim == 2 else 1


def column_names(attributes: Attributes) -> np.ndarray | None:
    """Return a table's column names if they are all text, as scikit-learn does."""
    columns = list(getattr(attributes, "columns", ())) if is_frame(attributes) else []
    if columns and all(isinstance(column, str) for column in columns):
        return np.array(columns, dtype=object)
    return None


def column_sides(attributes: Attributes, sets: list[np.ndarray]) -> np.ndarray:
    """Return 0 or 1 for a column that only that node set fills, and -1 if both do.

    An empty column counts with the filled one before it, or else after it.
    """
    first, second = (filled_columns(take_rows(attributes, rows)) for rows in sets)
    sides = np.where(first & second, -1, second.astype(np.int8))
    filled = np.flatnonzero(first | second)
    if not len(filled):
        return sides
    nearest = np.searchsorted(filled, np.arange(len(sides)), side="right") - 1
    return sides[filled[nearest.clip(min=0)]]


def filled_columns(attributes: Any) -> np.ndarray:
    """Tell which columns hold more than zeros, gaps and empty texts."""
    if sp.issparse(attributes):
        return np.bincount(attributes.indices, minlength=attributes.shape[1]) > 0
    if is_frame(attributes):
        table = attributes.to_frame() if attributes.ndim == 1 else attributes
        columns = [column.dropna().to_numpy() for _, column in table.items()]
    else:
        columns = list(np.atleast_2d(attributes.T))
    return np.array([_is_filled(cells) for cells in columns], bool)


def _is_filled(cells: np.ndarray) -> bool:
    if cells.dtype.kind in "biuf":
        return bool(cells.any())
    return any(
        not np.isscalar(cell) or (cell == cell and cell not in (0, ""))
        for cell in cells
        if cell is not None
    )


def take_rows(attributes: Attributes, rows: np.ndarray | None) -> Attributes:
    """Return these rows (None: all) in a form that cannot change the graph."""
    if attributes is None:
        return None
    if is_frame(attributes):
        return attributes.copy() if rows is None else attributes.iloc[rows]
    if rows is not None:
        taken = attributes[rows]
        return to_canonical_csr(taken) if sp.issparse(taken) else read_only(taken)
    if not isinstance(attributes, np.ndarray):
        parts = attributes.data, attributes.indices, attributes.indptr
        return wrap_csr(*parts, attributes.shape)
    return read_only(attributes)


def numeric_attributes(attributes: Attributes) -> sp.csr_array | None:
    """Return the attributes as canonical float32 CSR, refusing text and gaps."""
    if attributes is None or sp.issparse(attributes):
        return attributes
    if is_frame(attributes):
        return _numeric_table(attributes)
    if attributes.dtype == object:
        if attributes.ndim == 1 or any(
            isinstance(value, str | bytes) for value in attributes.flat
        ):
            raise ValueError(f"The attributes hold text. {_ENCODING_STEP}")
        attributes = attributes.astype(np.float64)
    return check_matrix(attributes, "attributes")


def _numeric_table(table: "pd.DataFrame") -> sp.csr_array:
    if table.ndim == 1:
        table = table.to_frame()
    table = table.infer_objects()
    if text := [
        name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"
    ]:
        raise ValueError(
            f"The attribute column(s) {text[:5]} hold text, categories or dates. "
            + _ENCODING_STEP
        )
    if gaps := list(table.columns[table.isna().any().to_numpy(dtype=bool)]):
        raise ValueError(
            f"Found NaN in the attribute column(s) {gaps[:5]}. Fill the gaps with a "
            "step such as AttributeTransformer(SimpleImputer())."
        )
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in table.dtypes):
        return check_matrix(table.sparse.to_coo(), "attributes")
    return check_matrix(table.to_numpy(dtype=np.float64), "attributes")

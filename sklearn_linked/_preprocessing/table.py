"""Encoding a raw table, one column at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import check_array

from .._base.inputs import check_plain
from .._graph.attributes import is_frame, to_pandas
from .._utils.optional import import_optional
from .._utils.warnings import warn
from .cells import (
    Encoding,
    as_text,
    as_texts,
    choose_encoding,
    column_numbers,
    column_vectors,
    is_list,
)
from .node_sets import spread_rows, stack
from .scaling import robust_moments, standardize

# A DataFrame, an array or a sparse matrix.
Table = Any

NUMERIC_KINDS = "number", "flag", "date"
_LINEAR_RANGE = 3
_MAX_FLOAT = float(np.finfo(np.float32).max)
_MAX_WORDS = 20_000
_MAX_DENSE_COLUMNS = 256
# From this many rows on, a word or category must occur twice to get a column.
_MANY_ROWS = 20


def as_table(X: Table) -> Table:
    """Check the shape of any input; a list of texts becomes one column."""
    if sp.issparse(X):
        return check_plain(X)
    if hasattr(X, "columns"):
        import_optional("pandas", "Encoding a table")
        X = to_pandas(X)
    if np.ma.is_masked(X):
        X = np.ma.filled(np.ma.asarray(X, object), np.nan)
    if is_frame(X):
        table = X.to_frame() if X.ndim == 1 else X
        if not table.size:
            raise ValueError(f"The table is empty; its shape is {table.shape}.")
        return table
    cells = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if cells.dtype.kind in "UST":
        cells = cells.astype(str).astype(object)
    if cells.ndim == 1 and any(isinstance(cell, str) for cell in cells):
        cells = cells[:, None]
    return check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")


def columns_of(table: Table) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Yield each column's name and cells, and whether its type is categorical."""
    for index in range(table.shape[1]):
        if sp.issparse(table):
            yield f"x{index}", table[:, [index]].toarray()[:, 0], False
        elif not is_frame(table):
            yield f"x{index}", table[:, index], False
        else:
            column = table.iloc[:, index]
            if getattr(column.dtype, "tz", None) is not None:
                column = column.dt.tz_convert(None)
            is_category = column.dtype == "category"
            # NumPy would turn integers with gaps into floats, and lose digits.
            is_exact = column.hasnans and (is_category or column.dtype.kind in "iu")
            cells = np.asarray(column.astype(object) if is_exact else column)
            yield str(column.name), cells, is_category


def fit_table(table: Table, own_rows: list) -> list[Encoding]:
    """Choose and fit an encoding for each column, on the rows that it describes."""
    encodings = []
    columns = zip(columns_of(table), own_rows, strict=True)
    for (name, cells, is_category), rows in columns:
        own = cells if rows is None else cells[rows]
        encoding = fit_column(name, own, is_category)
        if encoding["kind"] == "number":  # outliers get an extra "tail" column
            largest = np.abs(_tails(encoding, column_numbers(encoding, own))).max()
            if largest > 1:
                encoding["tail_scale"] = float(largest / _LINEAR_RANGE)
        encodings.append(encoding)
    if all(encoding["kind"] == "ignored" for encoding in encodings):
        raise ValueError(
            "Every column is empty, or holds identifiers that never repeat, so there "
            "is nothing to encode. Leave out the attributes and this step."
        )
    return encodings


def _tails(encoding: Encoding, numbers: np.ndarray) -> np.ndarray:
    """Return the part of each outlier's z-score that `standardize` cuts off."""
    center, scale = encoding["center"], encoding["scale"]
    scores = (numbers - center) / scale
    tails = scores - standardize(numbers, center, scale, _LINEAR_RANGE)
    return np.where(np.abs(scores) > _LINEAR_RANGE, tails, 0)


def _moments(numbers: np.ndarray) -> tuple[float, float]:
    """Return the center and scale of the numbers that are not missing."""
    given = numbers[~np.isnan(numbers)]
    center, scale = robust_moments(given)
    # No model can learn from a constant column, so all its later values become 0 too.
    is_constant = np.all(given == given[:1])
    return center, np.inf if is_constant else scale


def fit_column(name: str, cells: np.ndarray, is_category: bool) -> Encoding:
    """Choose and fit one column's encoding."""
    encoding = choose_encoding(name, cells, is_category) | {"tail_scale": None}
    min_count = 2 if len(cells) >= _MANY_ROWS else 1
    if encoding["kind"] in NUMERIC_KINDS:
        numbers = column_numbers(encoding, cells)
        center, scale = _moments(numbers)
        has_gaps = bool(np.isnan(numbers).any())
        encoding |= {"center": center, "scale": scale, "has_gaps": has_gaps}
    elif encoding["kind"] == "vector":
        vectors = column_vectors(encoding, name, cells)
        moments = [_moments(part) for part in vectors.T]
        encoding["center"], encoding["scale"] = np.transpose(moments)
    elif encoding["kind"] == "category":
        counts = Counter(as_texts(cells).tolist())
        common = [text for text, n in counts.most_common(_MAX_WORDS) if n >= min_count]
        encoding["categories"] = sorted(common)
        if not any(common):
            encoding["kind"] = "ignored"
    elif encoding["kind"] == "text":
        vectorizer = TfidfVectorizer(
            min_df=min_count,
            max_features=_MAX_WORDS,
            sublinear_tf=True,
            dtype=np.float32,
        )
        if any(map(is_list, cells)):  # tags may be as short as "C", or hold signs
            vectorizer.set_params(token_pattern=r"\S+")
        try:
            encoding["vectorizer"] = vectorizer.fit(as_texts(cells))
        except ValueError:  # no word occurs often enough
            encoding["kind"] = "ignored"
    return encoding


def encode_table(encodings: list[Encoding], table: Table, own_rows: list) -> Any:
    """Return float32 columns: sparse if there is text, or very many categories."""
    parts = []
    columns = zip(encodings, columns_of(table), own_rows, strict=True)
    for encoding, (name, cells, _), rows in columns:
        own = encode_column(encoding, name, cells if rows is None else cells[rows])
        parts.append(spread_rows(own, rows, len(cells)))
    has_text = any(encoding["kind"] == "text" for encoding in encodings)
    n_sparse = sum(part.shape[1] for part in parts if sp.issparse(part))
    if not has_text and n_sparse <= _MAX_DENSE_COLUMNS:
        parts = [part.toarray() if sp.issparse(part) else part for part in parts]
    return stack(parts, axis=1)


def encode_column(encoding: Encoding, name: str, cells: np.ndarray) -> Any:
    """Return the columns that one raw column becomes."""
    kind = encoding["kind"]
    if kind == "ignored":
        return np.zeros((len(cells), 0), np.float32)
    if kind == "text" and not len(cells):  # the vectorizer refuses no rows
        width = len(encoding["vectorizer"].vocabulary_)
        return sp.csr_array((0, width), dtype=np.float32)
    if kind == "text":
        return sp.csr_array(encoding["vectorizer"].transform(as_texts(cells)))
    if kind == "category":
        return _one_hot(as_texts(cells), encoding["categories"])
    if kind == "vector":
        vectors = column_vectors(encoding, name, cells)
        moments = encoding["center"], encoding["scale"]
        return np.nan_to_num(standardize(vectors, *moments, _LINEAR_RANGE))

    numbers = column_numbers(encoding, cells)
    is_gap = np.isnan(numbers)
    if strays := cells.dtype == object and list(filter(as_text, cells[is_gap])):
        warn(
            f"Column {name!r} holds {kind}s, so {len(strays):,} other cell(s), such as "
            f"{strays[0]!r}, count as missing."
        )
    center = 0 if kind == "flag" else encoding["center"]
    values = filled = np.where(is_gap, center, numbers)
    if kind != "flag":
        values = standardize(filled, center, encoding["scale"], _LINEAR_RANGE)
    columns = [values]
    if encoding["tail_scale"] is not None:
        tails = _tails(encoding, filled) / encoding["tail_scale"]
        columns.append(tails.clip(-_MAX_FLOAT, _MAX_FLOAT))
    if encoding["has_gaps"]:
        columns.append(is_gap)
    return np.column_stack(columns).astype(np.float32)


def column_names_out(encoding: Encoding, name: str) -> list[str]:
    """Return the names of the columns that one raw column becomes."""
    gap = f"{name} is missing"
    if encoding["kind"] in NUMERIC_KINDS:
        tail = [] if encoding["tail_scale"] is None else [f"{name} tail"]
        return [name, *tail, gap] if encoding["has_gaps"] else [name, *tail]
    if encoding["kind"] == "category":
        return [f"{name} = {text}" if text else gap for text in encoding["categories"]]
    if encoding["kind"] == "vector":
        return [f"{name}[{index}]" for index in range(encoding["width"])]
    if encoding["kind"] == "text":
        words = encoding["vectorizer"].get_feature_names_out()
        return [f"{name} has {word}" for word in words]
    return []


def _one_hot(texts: np.ndarray, categories: list[str]) -> sp.csr_array:
    """A category that `fit` did not keep gets a row of zeros."""
    places = {text: place for place, text in enumerate(categories)}
    columns = np.fromiter((places.get(text, -1) for text in texts), np.int32)
    rows = np.flatnonzero(columns >= 0).astype(np.int32)
    entries = np.ones(len(rows), np.float32), (rows, columns[rows])
    return sp.csr_array(entries, shape=(len(texts), len(categories)))

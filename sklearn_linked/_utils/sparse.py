"""Checks that turn users' matrices into the one sparse layout kernels read."""

import copy
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .chunks import chunks
from .limits import MAX_COLUMNS, MAX_NODES, MAX_NONZEROS, check_limit, check_memory
from .typing import MatrixLike
from .warnings import warn

SYMMETRIZE_RULES = ("max", "sum", "mutual")
# Large matrices are read in pieces, so that temporary copies stay small.
ENTRIES_PER_PIECE = 2**19
_EMPTY = sp.csr_array((0, 0), dtype=np.float32)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view of `array` that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def wrap_csr(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]
) -> sp.csr_array:
    """Wrap arrays known to be canonical, read-only and without copying them."""
    # SciPy's constructor checks its input, which would dominate a small query's time.
    matrix = copy.copy(_EMPTY)
    matrix._shape = int(shape[0]), int(shape[1])
    matrix.data = read_only(data.astype(np.float32, copy=False))
    matrix.indices = read_only(indices.astype(np.int32, copy=False))
    matrix.indptr = read_only(indptr.astype(np.int32, copy=False))
    matrix.has_canonical_format = True
    return matrix


def kernel_arrays(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `indptr`, `indices` and `data` in the types that kernels take."""
    return (
        np.ascontiguousarray(matrix.indptr, np.int32),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, np.float32),
    )


def empty_csr(shape: tuple[int, int]) -> sp.csr_array:
    """Return a matrix without entries."""
    return wrap_csr(
        _EMPTY.data, _EMPTY.indices, np.zeros(shape[0] + 1, np.int32), shape
    )


def with_empty_rows(matrix: sp.csr_array, count: int) -> sp.csr_array:
    """Return a canonical matrix followed by this many rows without entries."""
    if not count:
        return matrix
    indptr = np.append(matrix.indptr, np.full(count, matrix.nnz, np.int32))
    shape = len(indptr) - 1, matrix.shape[1]
    return wrap_csr(matrix.data, matrix.indices, indptr, shape)


def place_rows(rows: sp.csr_array, places: np.ndarray, n_rows: int) -> sp.csr_array:
    """Return a matrix that has these rows at ascending `places`, and no other entry."""
    counts = np.zeros(n_rows + 1, np.int32)
    counts[places + 1] = row_counts(rows)
    arrays = rows.data, rows.indices, counts.cumsum(dtype=np.int32)
    return sp.csr_array(arrays, (n_rows, rows.shape[1]))


def take_entries(matrix: sp.csr_array, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the entries of some rows: each one's place in `rows`, column and value."""
    counts = matrix.indptr[rows + 1] - matrix.indptr[rows]
    owners = np.repeat(np.arange(len(rows)), counts)
    offsets = matrix.indptr[rows] - (np.cumsum(counts) - counts)
    places = np.arange(len(owners)) + offsets[owners]
    return owners, matrix.indices[places], matrix.data[places]


def to_canonical_csr(matrix: sp.sparray) -> sp.csr_array:
    """Bring a sparse matrix that we own into the kernels' layout."""
    matrix = sp.csr_array(matrix)
    check_limit(matrix.nnz, MAX_NONZEROS, "non-zero entries")
    matrix.sum_duplicates()
    return wrap_csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape)


def signed_power(matrix: sp.csr_array, power: float) -> sp.csr_array:
    """Return the weights with their magnitudes raised to a power."""
    if power == 1:
        return matrix
    return with_values(matrix, np.sign(matrix.data) * np.abs(matrix.data) ** power)


def row_counts(matrix: sp.sparray) -> np.ndarray:
    """Return the number of entries in each row: of links, the degrees."""
    return np.diff(matrix.indptr)


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """Return the row of every stored entry."""
    rows = np.arange(matrix.shape[0], dtype=np.int32)
    return np.repeat(rows, row_counts(matrix))


def row_pieces(matrix: sp.csr_array) -> Iterator[slice]:
    """Cut the rows into runs that hold about equally many entries."""
    step, n_rows = ENTRIES_PER_PIECE, matrix.shape[0]
    cuts = np.searchsorted(matrix.indptr, np.arange(step, matrix.indptr[-1], step))
    bounds = list(dict.fromkeys([0, *cuts.tolist(), n_rows]))
    return map(slice, bounds[:-1], bounds[1:])


def strengths(matrix: sp.sparray) -> np.ndarray:
    """Return the total magnitude of each row's weights."""
    totals = np.zeros(matrix.shape[0])
    for rows in row_pieces(matrix):
        bounds = matrix.indptr[rows.start : rows.stop + 1]
        magnitudes = np.abs(matrix.data[bounds[0] : bounds[-1]], dtype=float)
        is_linked = bounds[:-1] < bounds[1:]
        starts = bounds[:-1][is_linked] - bounds[0]
        totals[rows][is_linked] = np.add.reduceat(magnitudes, starts)
    return totals


def column_strengths(matrix: sp.sparray) -> np.ndarray:
    """Return the total magnitude of each column's weights."""
    totals = np.zeros(matrix.shape[1])
    for part in chunks(len(matrix.data), max(ENTRIES_PER_PIECE, len(totals))):
        magnitudes = np.abs(matrix.data[part], dtype=float)
        totals += np.bincount(matrix.indices[part], magnitudes, len(totals))
    return totals


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return `matrix` with other values in its entries; zeros drop their entries."""
    kept = values != 0
    if kept.all():
        return wrap_csr(values, matrix.indices, matrix.indptr, matrix.shape)
    indptr = matrix.indptr - np.flatnonzero(~kept).searchsorted(matrix.indptr)
    return wrap_csr(values[kept], matrix.indices[kept], indptr, matrix.shape)


def shape_of(matrix: MatrixLike) -> tuple[int, ...]:
    """Return the shape of any array-like, even one that refuses NumPy's functions."""
    return tuple(matrix.shape if hasattr(matrix, "shape") else np.asarray(matrix).shape)


def to_float32(values: np.ndarray, what: str) -> np.ndarray:
    """Return a float32 copy of real, finite numbers."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"The {what} must hold real numbers, not {values.dtype}.")
    with np.errstate(over="ignore"):
        converted = values.astype(np.float32, order="C")
    if not np.isfinite(converted).all():
        if np.isnan(converted).any():
            raise ValueError(f"Found NaN in the {what}. Fill or drop missing values.")
        raise ValueError(
            f"Found infinity, or a value too large for float32, in the {what}. "
            "Rescale or drop those values."
        )
    return converted


def check_sparse_indices(matrix: sp.sparray, what: str) -> None:
    """Refuse indices outside the shape, which SciPy and numba would both follow."""
    # SciPy's checks rebind arrays, so they get a shallow copy.
    matrix = matrix.tocsr() if matrix.format == "lil" else copy.copy(matrix)
    try:
        if matrix.format == "coo":
            sp.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            if (np.diff(matrix.indptr) < 0).any():  # unchecked without entries
                raise ValueError("indptr must never fall")
            matrix.check_format(full_check=True)
    except ValueError as error:
        indices = np.ravel(matrix.coords if matrix.format == "coo" else matrix.indices)
        lowest, highest = indices.min(initial=0), indices.max(initial=0)
        is_pointer = "indptr" in str(error) or "pointer" in str(error)
        culprit = "A pointer (indptr)" if is_pointer else f"Index {lowest or highest}"
        raise ValueError(
            f"{culprit} in the {what} is out of range for its shape {matrix.shape}: "
            f"{error}. Rebuild the matrix with a shape that fits."
        ) from error


def refuse_masked(given: object, what: str) -> None:
    """Refuse masked cells, whose hidden values NumPy would hand on as real ones."""
    if np.ma.is_masked(given):
        raise ValueError(
            f"Found masked cells, which are missing values (NaN), in the {what}. Fill "
            "them, for example with array.filled(0)."
        )


def check_matrix(given: MatrixLike, what: str) -> sp.csr_array:
    """Return a checked, canonical float32 CSR copy of a dense or sparse matrix."""
    refuse_masked(given, what)
    matrix: sp.sparray = given if sp.issparse(given) else np.asarray(given)
    if matrix.ndim != 2:
        raise ValueError(
            f"The {what} must be a 2-D matrix; got a {type(given).__name__} of shape "
            f"{matrix.shape}."
        )
    check_limit(matrix.shape[0], MAX_NODES, f"rows in the {what}")
    check_limit(matrix.shape[1], MAX_COLUMNS, f"columns in the {what}")
    check_memory(64 * matrix.shape[0], f"The {what}", "Drop the unused rows.")
    if not sp.issparse(matrix):
        return to_canonical_csr(to_float32(matrix, what))
    check_sparse_indices(matrix, what)
    if matrix.dtype.kind in "iu":  # duplicates must not wrap around as they add up
        matrix = matrix.astype(np.float64)
    matrix = sp.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data = to_float32(matrix.data, what)
    if not matrix.data.all():
        raise ValueError(f"Some values in the {what} vanish in float32. Rescale them.")
    return to_canonical_csr(matrix)


def is_symmetric(matrix: sp.csr_array) -> bool:
    """Tell whether a matrix is square and equal to its transpose."""
    return matrix.shape[0] == matrix.shape[1] and (matrix != matrix.T).nnz == 0


def without_loops(matrix: sp.csr_array) -> sp.csr_array:
    """Drop the self loops of an adjacency, which must be square."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"The adjacency must be square; got shape {matrix.shape}. For two node "
            "sets, such as users and items, use Graph.from_biadjacency."
        )
    if not matrix.diagonal().any():
        return matrix
    off_diagonal = entry_rows(matrix) != matrix.indices
    return with_values(matrix, matrix.data * off_diagonal)


def _aligned(first: sp.csr_array, second: sp.csr_array) -> sp.csr_array:
    """Return two matrices as the real and imaginary parts of one."""
    both = sp.csr_array(first + np.complex64(1j) * second)
    both.sum_duplicates()
    return both


def _larger_magnitude(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    low, high = np.minimum(first, second), np.maximum(first, second)
    return np.where(-low >= high, low, high)


def larger_magnitude(first: sp.csr_array, second: sp.csr_array) -> sp.csr_array:
    """Keep the entry of larger magnitude, and the negative one in a tie."""
    both = _aligned(first, second)
    return with_values(both, _larger_magnitude(both.data.real, both.data.imag))


def undirected(
    matrix: sp.csr_array, symmetrize: str, *, quiet: bool = False
) -> sp.csr_array:
    """Merge the two directions of every link in a matrix without self loops."""
    reverse = sp.csr_array(matrix.T)
    if symmetrize != "sum" and all(
        np.array_equal(getattr(matrix, part), getattr(reverse, part))
        for part in ("indptr", "indices", "data")
    ):
        return matrix
    if symmetrize == "max" and matrix.data.min() > 0:
        return to_canonical_csr(matrix.maximum(reverse))

    both = _aligned(matrix, reverse)
    there, back = both.data.real, both.data.imag
    n_opposed = np.count_nonzero(np.sign(there) * np.sign(back) < 0) // 2
    if n_opposed and not quiet:
        outcome = (
            "They were added; a sum of zero leaves no link."
            if symmetrize == "sum"
            else "The larger magnitude was kept, and the negative one in a tie."
        )
        warn(f"The two directions of {n_opposed} pair(s) differ in sign. {outcome}")
    if symmetrize == "sum":
        return with_values(both, to_float32(there.astype(float) + back, "adjacency"))
    weights = _larger_magnitude(there, back)
    if symmetrize == "mutual":
        weights *= (there != 0) & (back != 0)
    return with_values(both, weights)

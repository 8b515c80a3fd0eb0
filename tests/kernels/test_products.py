"""Batches and matrix products, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from kernels.twins import dense, normals, random_rows, stream, uniform
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked._kernels import products
from sklearn_linked._kernels.batches import drop_entries, stack_batches, take_batch
from sklearn_linked._kernels.jit import Indices, Matrix, OutMatrix, kernel
from sklearn_linked._kernels.rows import take_as_columns
from sklearn_linked._utils.sparse import to_canonical_csr

# Single entries, whole blocks, blocks with a remainder, and tiles of every width.
SHAPES = [(1, 1, 1), (64, 128, 16), (131, 70, 9), (7, 3, 383)]


@pytest.fixture(autouse=True)
def _several_calls(monkeypatch):
    monkeypatch.setattr(products, "ROWS_PER_CALL", 50)


@pytest.mark.parametrize("n, m, width", SHAPES)
def test_sparse_product(rng, n, m, width):
    matrix, right = random_rows(rng, n, m), normals(rng, m, width)
    expected = matrix.toarray().astype(float) @ right
    assert_allclose(products.sparse_product(matrix, right), expected, atol=1e-4)
    start = np.ones((n, width), np.float32)
    assert products.sparse_product(matrix, right, add_to=start) is start
    assert_allclose(start, expected + 1, atol=1e-4)


def test_a_sparse_product_reads_and_writes_only_the_columns_it_is_given(rng):
    matrix, right = random_rows(rng, 70, 30), normals(rng, 30, 21)
    base, out = normals(rng, 70, 40), np.full((70, 50), np.nan, np.float32)
    products.sparse_product(matrix, right, base[:, 3:24], scale=-2, out=out[:, 5:26])
    assert_allclose(out[:, 5:26], matrix @ right - 2 * base[:, 3:24], atol=1e-4)
    assert np.isnan(out).sum() == 70 * 29
    with pytest.raises(ValueError, match="contiguous rows"):
        products.sparse_product(matrix, right, base[:, 20::-1])


def test_a_product_with_a_matrix_too_large_for_the_cache(rng):
    matrix = sp.random_array((20_000, 80_000), density=1e-4, rng=0, dtype="f4")
    right = normals(rng, 80_000, 32)
    found = products.sparse_product(to_canonical_csr(matrix), right)
    assert found.ctypes.data % 64 == 0
    assert_allclose(found, matrix @ right, atol=1e-4)


@pytest.mark.parametrize("n_threads", [2, 3, 64])
def test_sparse_products_are_the_same_however_the_rows_are_shared_out(
    rng, n_threads, in_parts
):
    # A hub, ordinary rows, and empty ones at the end.
    values = normals(rng, 40, 300) * (rng.random((40, 300)) < 0.02)
    values[0], values[30:] = 1, 0
    matrix, results = to_canonical_csr(values), []
    columns = products.transposed(take_batch(matrix, np.arange(40, dtype=np.int32)))
    right, left = normals(rng, 300, 5), normals(rng, 40, 5)
    for count in (1, n_threads):
        in_parts(count)
        pooled = np.ones((300, 5), np.float32)
        products.sparse_product(columns, left, add_to=pooled)
        results.append(np.vstack([products.sparse_product(matrix, right), pooled]))
    assert_array_equal(*results)
    expected = np.vstack([values @ right, 1 + values.T @ left])
    assert_allclose(results[0], expected, atol=1e-4)


def test_sparse_product_refuses_shapes_that_would_read_out_of_bounds(rng):
    with pytest.raises(ValueError, match="Cannot multiply"):
        products.sparse_product(random_rows(rng, 4, 9), normals(rng, 8, 2))
    with pytest.raises(ValueError, match="Cannot multiply"):
        products.dense_product(normals(rng, 4, 9), normals(rng, 8, 2))


@pytest.mark.parametrize("n, m, width", SHAPES)
def test_dense_products(rng, n, m, width):
    left, right = normals(rng, n, m), normals(rng, m, width)
    expected = left.astype(float) @ right
    assert_allclose(products.dense_product(left, right), expected, atol=1e-4)
    found = products.dense_product(left.T.copy().T, right.T.copy().T)
    assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("n, m, width", SHAPES)
def test_transposed_products_by_block(rng, n, m, width):
    left, right, size = normals(rng, n, m), normals(rng, n, width), products.BLOCK_ROWS
    blocks = [slice(start, start + size) for start in range(0, n, size)]
    expected = np.vstack([left[block].T @ right[block] for block in blocks])
    found = products.block_products(left, right)
    assert_allclose(found, expected, atol=1e-4)


def test_a_dense_product_rounds_each_row_alone(rng):
    left, right = normals(rng, 70, 40), normals(rng, 40, 33)
    whole = products.dense_product(left, right)
    assert_array_equal(products.dense_product(left[5:6], right), whole[5:6])


def test_batches_take_and_stack_rows(rng):
    matrix, rows = random_rows(rng, 20, 30), np.array([7, 0, 7, 19, 0], np.int32)
    parts = [take_batch(matrix, part) for part in (rows[:2], rows[:0], rows[2:])]
    assert_array_equal(dense(stack_batches(*parts)), matrix.toarray()[rows])


def test_dropout_masks_follow_the_key_and_keep_the_mean(rng):
    matrix, keys = random_rows(rng, 200, 100), rng.permutation(200).astype(np.int32)
    found = dense(drop_entries(take_batch(matrix, keys), keys, 0.25, 5))
    is_kept = uniform(stream(5, keys)[:, None], np.arange(100)) >= 0.25
    assert_allclose(found, matrix.toarray()[keys] * is_kept / 0.75, rtol=1e-6)
    assert found.sum() == pytest.approx(matrix.sum(), rel=0.03)


@pytest.mark.parametrize("size", [1, 64, 65, 301, 900])
def test_the_inverse_from_a_lower_triangle(rng, size):
    rows = normals(rng, size, 40)
    matrix = rows @ rows.T + 40 * np.eye(size, dtype=np.float32)
    found = np.tril(matrix)
    products.invert_in_place(found)
    assert_allclose(found, np.linalg.inv(matrix.astype(float)), atol=1e-6)


@pytest.mark.parametrize("size", [2, 301])
def test_a_matrix_that_is_not_positive_definite_is_refused(size):
    matrix = np.eye(size, dtype=np.float32)
    matrix[-1, -1] = -1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        products.invert_in_place(matrix)


@pytest.mark.parametrize("n, _, width", SHAPES)
def test_the_gram_matrix_in_pieces(rng, monkeypatch, n, _, width):
    monkeypatch.setattr(products, "_ENTRIES_PER_GRAM_PIECE", 200)
    rows = normals(rng, n, width)
    assert_allclose(products.gram_matrix(rows), rows.T.astype(float) @ rows, atol=1e-4)


@kernel
def as_columns(matrix: Matrix, rows: Indices, out: OutMatrix) -> None:
    take_as_columns(matrix, rows, out)


@pytest.mark.parametrize("width", [1, 16, 35])
@pytest.mark.parametrize("n_rows", [0, 15, 32, 50])
def test_rows_become_columns_and_nothing_else_is_written(rng, n_rows, width):
    matrix, rows = normals(rng, 40, width), rng.integers(40, size=n_rows, dtype="i4")
    out = np.full((width + 1, 70), np.nan, np.float32)
    as_columns(matrix, rows, out)
    assert_array_equal(out[:width, :n_rows], matrix[rows].T)
    assert np.count_nonzero(~np.isnan(out)) == width * n_rows

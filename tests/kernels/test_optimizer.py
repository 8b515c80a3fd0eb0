"""Gradient steps, against the same rule on dense arrays."""

import numpy as np
import pytest
from kernels.twins import dense, normals, random_rows
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked._kernels.batches import take_batch
from sklearn_linked._kernels.optimizer import DenseOptimizer, RowOptimizer


def random_steps(rng, count):
    for _ in range(count):
        batch = take_batch(random_rows(rng, 12, 300, 0.03), np.arange(12, dtype="i4"))
        rows = rng.choice(300, 15).astype(np.int32)
        rows = np.concatenate([rows, rows[[0, 0, 1, 2, 3]]])
        yield batch, normals(rng, 12, 5), 0.1, 0.5, rows, normals(rng, 20, 5)


def test_row_steps_match_the_dense_rule_and_leave_other_rows_alone(rng):
    start = normals(rng, 300, 5)
    stepper, expected = RowOptimizer(start.copy()), start.astype(float)
    squares, counts = np.zeros(300), np.zeros(300)
    for step in random_steps(rng, 4):
        stepper.step(*step)
        batch, factors, rate, alpha, rows, extra = step
        gradient = dense(batch).T.astype(float) @ factors
        np.add.at(gradient, rows, extra)
        used = np.union1d(batch.indices, rows)
        squares[used] += (gradient[used] ** 2).mean(axis=1)
        counts[used] += 1
        expected[used] /= 1 + rate * alpha
        expected[used] += (
            rate * gradient[used] / np.sqrt(squares / counts.clip(1))[used, None]
        )
    assert_allclose(stepper.weights, expected, atol=1e-5)
    assert (counts == 0).any()
    assert_array_equal(stepper.weights[counts == 0], start[counts == 0])


def test_rows_of_a_fixed_length_follow_the_gradient_across_them(rng):
    start = normals(rng, 300, 5)
    start *= 2 / np.linalg.norm(start, axis=1, keepdims=True)
    stepper = RowOptimizer(start.copy(), length=2)
    ((batch, factors, rate, _, rows, extra),) = random_steps(rng, 1)
    stepper.step(batch, factors, rate, 0, rows, extra)
    gradient = dense(batch).T.astype(float) @ factors
    np.add.at(gradient, rows, extra)
    gradient -= start * (gradient * start).sum(axis=1, keepdims=True) / 4
    sizes = np.sqrt((gradient**2).mean(axis=1, keepdims=True))
    expected = start + rate * gradient / sizes.clip(1e-30)
    expected *= 2 / np.linalg.norm(expected, axis=1, keepdims=True)
    assert_allclose(stepper.weights, expected, atol=1e-5)


@pytest.mark.parametrize("n_threads", [2, 3, 64])
def test_row_steps_are_the_same_however_the_rows_are_shared_out(
    rng, n_threads, in_parts
):
    start, steps, results = normals(rng, 300, 5), list(random_steps(rng, 3)), []
    for count in (1, n_threads):
        in_parts(count)
        stepper = RowOptimizer(start.copy())
        for step in steps:
            stepper.step(*step)
        results.append(stepper.weights)
    assert_array_equal(*results)


def test_a_stored_history_resumes_the_same_steps(rng):
    first, second = random_steps(rng, 2)
    stepper = RowOptimizer(normals(rng, 300, 5))
    stepper.step(*first)
    resumed = RowOptimizer(stepper.weights.copy(), stepper.history)
    stepper.step(*second)
    resumed.step(*second)
    assert_array_equal(resumed.weights, stepper.weights)


def test_dense_steps_divide_by_the_running_root_mean_square(rng):
    stepper, gradients = DenseOptimizer(np.zeros((3, 4))), normals(rng, 2, 3, 4)
    stepper.step(np.zeros((3, 4)), 0.1)
    for gradient in gradients:
        stepper.step(gradient, 0.1)
    scales = np.sqrt(np.cumsum((gradients**2).mean(axis=(1, 2))) / [2, 3])
    assert_allclose(stepper.weights, np.tensordot(0.1 / scales, gradients, 1), 1e-4)

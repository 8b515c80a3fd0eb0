"""Random numbers, float32 functions and the heap, against NumPy and SciPy."""

import numba
import numpy as np
from kernels import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

from sklearn_linked._kernels.elementary import (
    exp,
    log1p,
    logistic_row,
    sigmoid,
    uniform,
)
from sklearn_linked._kernels.heap import is_worse, replace_worst, sort_best_first


@numba.njit
def draws(seed, out):
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = uniform(seed, i), uniform(seed + 1, i)


@numba.njit
def functions(x, out):
    for i in range(len(x)):
        out[0, i], out[1, i], out[2, i] = exp(x[i]), sigmoid(x[i]), x[i]
    return logistic_row(out[2])


@numba.njit
def keep_best(values, scores, nodes):
    for node in range(len(values)):
        if is_worse(scores[0], nodes[0], values[node], node):
            replace_worst(scores, nodes, len(scores), values[node], node)
    sort_best_first(scores, nodes)


def test_the_twin_gives_the_published_splitmix64_outputs():
    assert twins.stream(0, [0, 1]).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_draws_match_the_twin_and_their_distributions():
    out = np.empty((2, 20_000), np.float32)
    draws(7, out)
    assert_array_equal(out[0], twins.uniform(7, np.arange(20_000)))
    assert stats.kstest(out[0], "uniform").pvalue > 0.01
    assert np.abs(np.corrcoef(out[:, 1:], out[:, :-1]) - np.eye(4)).max() < 0.03


def test_exp_sigmoid_and_softplus_match_numpy():
    x = np.linspace(-39, 39, 1001, dtype=np.float32)
    out = np.empty((3, len(x)), np.float32)
    softplus = functions(x, out)
    assert_allclose(out, [np.exp(x), expit(x), expit(x)], rtol=1e-5)
    assert_allclose(softplus, np.logaddexp(0, x.astype(float)).sum(), rtol=1e-6)


def test_log1p_matches_numpy():
    x = np.float32([0, *np.geomspace(1e-20, 1, 500)])
    found = numba.njit(lambda x: np.array([log1p(value) for value in x]))(x)
    assert_allclose(found, np.log1p(x.astype(float)), rtol=1e-6)


def test_extreme_logits_saturate_and_nan_stays_visible():
    out = np.empty((3, 5), np.float32)
    functions(np.array([-np.inf, -1e30, 1e30, np.inf, np.nan], np.float32), out)
    assert_allclose(out[1:], [[0, 0, 1, 1, np.nan]] * 2, atol=1e-15)
    assert np.isfinite(out[0, :4]).all()


def test_the_heap_ranks_as_a_stable_sort(rng):
    values = rng.integers(10, size=60).astype(np.float32)
    for k in (1, 2, 7, 60):
        scores, nodes = np.full(k, -np.inf, np.float32), np.full(k, -1)
        keep_best(values, scores, nodes)
        assert_array_equal(nodes, np.argsort(-values, kind="stable")[:k])
        assert_array_equal(scores, values[nodes])

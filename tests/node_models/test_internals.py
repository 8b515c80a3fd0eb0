"""Private parts against independent truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from sklearn_linked._node_models.blend import fit_blend
from sklearn_linked._node_models.tasks import Classes, Numbers


@pytest.mark.parametrize(
    "task, y", [(Classes(3), [0, 2, 1, 1]), (Numbers(), [1, 0, 3, 2])]
)
def test_the_blends_gradient_matches_finite_differences(task, y):
    rng, y = np.random.default_rng(0), np.array(y)
    scores, weights = rng.normal(size=(4, task.n_outputs)), rng.random(4)
    expected = approx_fprime(
        scores.ravel(), lambda flat: task.deviance(flat.reshape(4, -1), y, weights)[0]
    )
    assert_allclose(task.deviance(scores, y, weights)[1].ravel(), expected, atol=1e-5)


def test_the_blend_recovers_the_weights_that_made_the_targets():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(3, 2000, 1))
    y = 0.8 * evidence[0, :, 0] + 0.2 * evidence[1, :, 0] + rng.normal(0, 0.1, 2000)
    weights, _ = fit_blend(Numbers(), evidence, y, np.ones(2000))
    assert_allclose(weights, [0.8, 0.2, 0], atol=0.01)

"""Each item's exposure stays with that item as users come and go."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import sklearn_linked as sl
from sklearn_linked.inspection import explain_link

PAIRS = [(7, item) for item in range(0, 500, 25)]


def shop(seed):
    links = sp.random_array((300, 500), density=0.015, rng=seed, format="csr")
    return sl.Graph.from_biadjacency(links.sign())


@pytest.fixture
def model():
    return sl.DropoutMFAE(8, max_iter=2, random_state=0).fit(shop(0))


def exposures(model):
    return np.array([explain_link(model, pair).terms["exposure"] for pair in PAIRS])


def test_forgetting_a_user_moves_no_exposure(model):
    before = exposures(model)
    assert np.ptp(before) > 0
    assert_allclose(exposures(sl.forget(model, [3], side=0)), before)


def test_an_update_measures_exposure_anew(model):
    before = exposures(model)
    assert not np.allclose(exposures(model.partial_fit(shop(1))), before)

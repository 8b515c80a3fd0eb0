import pytest
from all_estimators import CLASSES, cheap
from sklearn.base import clone

from sklearn_linked import PairedRBM
from sklearn_linked.datasets import make_linked_blobs

QUICK = {"n_components": 6, "max_iter": 3}
ESTIMATORS = {kind.__name__: cheap(kind, **QUICK) for kind in CLASSES}
VARIANTS = {n: e for n, e in ESTIMATORS.items() if hasattr(e, "partial_fit")}
# Refining costs more than the rest of a tiny fit, so these two kinds leave it out.
UNREFINED = {kind.__name__: cheap(kind, refine=False, **QUICK) for kind in CLASSES}
MODELS = {name: UNREFINED[name] for name in VARIANTS}
PREDICTORS = {n: e for n, e in UNREFINED.items() if hasattr(e, "recommend")}
VARIANTS["paper"] = cheap(
    PairedRBM, visible="bernoulli", n_hops=0, normalize=False, **QUICK
)


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return clone(ESTIMATORS[request.param])


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


@pytest.fixture(params=VARIANTS)
def any_model(request):
    return clone(VARIANTS[request.param])


@pytest.fixture(params=PREDICTORS)
def predictor(request):
    return clone(PREDICTORS[request.param])


@pytest.fixture(scope="session")
def graph():
    """A graph with enough links for MF+AE to calibrate, and for the RBM to hop."""
    return make_linked_blobs(
        120, 30, homophily=0.9, attribute_signal=0.7, random_state=0
    )[0]

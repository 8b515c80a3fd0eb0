"""What each release stored still opens, answers as it did, clones and learns."""

import lzma
import pickle
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline
from stored.cases import answers, contents

from sklearn_linked.io import read_graph

FOLDERS = sorted(Path(__file__).parent.glob("format_*"))


def load(folder):
    with lzma.open(folder / "cases.pickle.xz") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return pickle.load(file)


stored = cache(load)


def each(kind):
    return [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder in FOLDERS
        for name in stored(folder)[kind]
    ]


@pytest.mark.parametrize("folder, name", each("models"))
def test_a_stored_model_gives_its_old_answers(folder, name):
    model, graph, expected = stored(folder)["models"][name]
    stored_again = pickle.loads(pickle.dumps(model))
    for candidate in model, stored_again:
        found = answers(name, candidate, graph)
        for question, answer in expected.items():
            assert_allclose(found[question], answer, atol=1e-3, err_msg=question)


@pytest.mark.parametrize("folder, name", each("models"))
def test_a_stored_model_clones_and_updates(folder, name):
    model, graph, _ = stored(folder)["models"][name]
    model = pickle.loads(pickle.dumps(model))
    last = model[-1] if isinstance(model, Pipeline) else model
    if hasattr(last, "classifier") and not sklearn.__version__.startswith("1.9"):
        last.classifier = None  # scikit-learn cannot clone its own older pickles
    assert repr(clone(model)) == repr(model)
    if isinstance(model, Pipeline):
        graph, model = model[0].transform(graph), model[-1]
    if hasattr(model, "partial_fit"):
        n_epochs = model.n_iter_
        model.partial_fit(graph)
        assert model.n_iter_ > n_epochs
        assert np.isfinite(model.recommend(k=2)[1]).all()


@pytest.mark.parametrize("folder, name", each("timed"))
def test_a_timed_graph_opens_whole(folder, name):
    pickled, expected = stored(folder)["timed"][name]
    for graph in pickled, read_graph(folder / f"timed_{name}.graph"):
        for column, values in contents(graph).items():
            assert_array_equal(values, expected[column])

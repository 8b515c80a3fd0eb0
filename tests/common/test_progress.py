"""Callbacks, `verbose` and Ctrl-C."""

import inspect
import io
import itertools

import joblib
import numpy as np
import pytest
from all_estimators import target_for
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from sklearn_linked import EdgePairer, Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import link_auc

needs_validation_scores = pytest.mark.skipif(
    "scoring_val" not in inspect.signature(ScoringMonitor).parameters,
    reason="ScoringMonitor scores validation data from scikit-learn 1.10 on",
)


class AfterEachPass(FitCallback):
    """A callback that hands the model so far to `action`, which may ask to stop."""

    def __init__(self, action):
        self.action = action

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        return context.task_name == "pass" and self.action(fitted_estimator)


def press_ctrl_c(snapshot):
    if snapshot.n_iter_ % 3 == 2:
        raise KeyboardInterrupt


def test_snapshots_work_stay_as_they_were_and_change_nothing(model, graph):
    expected, seen = clone(model).fit_transform(graph), []
    model.set_callbacks(AfterEachPass(lambda s: seen.append((s, s.transform(graph)))))
    assert_array_equal(model.fit_transform(graph), expected)
    assert [snapshot.n_iter_ for snapshot, _ in seen] == [1, 2, 3]
    for snapshot, features in seen:
        assert_array_equal(snapshot.transform(graph), features)
        assert np.isfinite(snapshot.recommend([0])[1]).all()
    assert not np.array_equal(seen[0][1], expected)
    assert_array_equal(seen[-1][1], expected)


def test_a_callback_can_stop_training(model, graph):
    model.set_params(max_iter=50).set_callbacks(AfterEachPass(lambda s: s.n_iter_ == 2))
    assert np.isfinite(model.fit_transform(graph)).all()
    assert model.n_iter_ == len(model.loss_curve_) == 2


@pytest.mark.filterwarnings("error:.*support callbacks")
def test_the_progress_bar_reaches_every_estimator(estimator, graph, capsys):
    pipe = make_pipeline(estimator).set_callbacks(ProgressBar())
    pipe.fit(graph, target_for(estimator, graph))
    assert type(estimator).__name__[:8] in capsys.readouterr().out


def test_the_progress_bar_warns_of_none_of_our_steps(model, graph, recwarn):
    pipe = make_pipeline(EdgePairer(), model, KMeans(4))
    pipe.set_callbacks(ProgressBar()).fit_predict(graph)
    # KMeans does not report to callbacks, and scikit-learn says so.
    assert [str(w.message) for w in recwarn if "KMeans" not in str(w.message)] == []


class Targets(FitCallback):
    """A callback that keeps the `y` of each task."""

    def __init__(self):
        self.seen = []

    def on_fit_task_end(self, estimator, context, *, y=None):
        self.seen.append(y)


def test_callbacks_get_the_target(estimator, graph):
    y, targets = np.arange(len(graph)) % 3, Targets()
    estimator.set_callbacks(targets)
    for method in ("fit", "fit_transform", "partial_fit"):
        if hasattr(estimator, method):
            targets.seen.clear()
            getattr(estimator, method)(graph, y)
            assert targets.seen, method
            assert all(np.array_equal(seen, y) for seen in targets.seen), method


@needs_validation_scores
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_the_monitor_scores_held_out_links_each_epoch(model, graph, in_pipeline):
    train, test = graph.edges[100:], graph.edges[:100]
    with config_context(enable_metadata_routing=True):
        monitor = ScoringMonitor(scoring_val=link_auc)
        model.set_callbacks(monitor)
        outer = make_pipeline(EdgePairer(), model) if in_pipeline else model
        outer.fit(train, X_val=test)
    scores = [row["score"] for row in monitor.get_logs().val_scores]
    assert len(scores) == 1 + 3  # the whole fit, then each epoch
    assert scores[0] == link_auc(model, test)
    assert len(set(scores[1:])) > 1


def test_a_keyword_that_no_callback_can_take_is_refused(model, graph):
    with pytest.raises(TypeError, match="X_val.*enable_metadata_routing"):
        model.fit(graph, X_val=graph)


def test_verbose_prints_each_passs_loss(model, graph, capsys):
    model.fit(graph)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(graph)
    lines = capsys.readouterr().out.splitlines()
    printed = [float(line.split()[-1]) for line in lines]
    assert printed == pytest.approx(model.loss_curve_, abs=1e-4)
    assert "3/3" in lines[-1]


def test_ctrl_c_in_a_first_fit_leaves_the_model_unfitted(model, graph):
    with pytest.raises(KeyboardInterrupt):
        model.set_callbacks(AfterEachPass(press_ctrl_c)).fit(graph)
    with pytest.raises(NotFittedError):
        model.transform(graph)


@pytest.mark.parametrize("method", ["fit", "partial_fit", "fit on other attributes"])
def test_ctrl_c_keeps_the_earlier_fit(model, graph, method):
    def fitted_state():
        return {
            k: joblib.hash(v) for k, v in vars(model).items() if "callback" not in k
        }

    features, before = model.fit(graph[:100]).transform(graph), fitted_state()
    later = Graph(graph.adjacency, graph.attributes[:, :9]) if " " in method else graph
    model.set_callbacks(AfterEachPass(press_ctrl_c))
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method.split()[0])(later)
    assert fitted_state() == before
    assert_array_equal(model.transform(graph), features)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_fit_shows_progress_only_in_a_terminal(model, is_terminal, monkeypatch):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr("time.monotonic", itertools.count(step=10).__next__)
    model.fit(make_linked_blobs(60, random_state=0)[0])
    assert ("pass 2/3" in stderr.getvalue()) == is_terminal

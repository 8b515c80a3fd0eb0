"""Defaults neither leak the future nor leave the process or the model changed."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from serving_helpers import MODELS, ask, fitted, graph_of, mfae, with_newcomer
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

from sklearn_linked import Graph, HeuristicLinkPredictor, metrics


@pytest.mark.parametrize("view", ["edges", "events"])
@pytest.mark.parametrize("scoring", [None, metrics.link_auc, metrics.ndcg_at_k])
def test_a_model_that_saw_the_future_is_not_scored(view, scoring):
    rows, model = getattr(graph_of("rich"), view), HeuristicLinkPredictor()
    with pytest.raises(ValueError, match="no forecast.*TimeSeriesSplit"):
        cross_val_score(model, rows, cv=5, scoring=scoring, error_score="raise")
    scores = cross_val_score(model, rows, cv=TimeSeriesSplit(2), scoring=scoring)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Lima", "UTC"])
def test_a_cutoff_without_a_zone_is_read_in_the_datas(zone):
    times = pd.date_range("2025-03-01 10:00", periods=3, freq="h", tz=zone)
    table = pd.DataFrame({"source": list("abc"), "target": "d", "time": times})
    graph = pickle.loads(pickle.dumps(Graph.from_edgelist(table)))
    assert len(graph.before("2025-03-01 10:30").events) == 1
    assert len(graph.before(times[2].tz_convert("Europe/Oslo")).events) == 2


@pytest.mark.parametrize("name", MODELS)
def test_pickling_changes_nothing(name):
    graph = graph_of("rich")
    model = MODELS[name]().fit(graph, np.arange(len(graph)) % 3)
    steps = [step for _, step in getattr(model, "steps", [("", model)])]
    states = [dict(vars(step)) for step in steps]
    caches = [dict(state.get("_cache", {})) for state in states]
    loaded = pickle.loads(pickle.dumps(model))
    for step, state, cache in zip(steps, states, caches, strict=True):
        assert vars(step).keys() == state.keys()
        assert all(vars(step)[key] is value for key, value in state.items())
        changed = state.get("_cache", {}).keys() ^ cache.keys()
        # PairedRBM keeps the link scores that it learned to be stored.
        assert [key for key, _ in changed] in ([], ["blends"])
    assert_array_equal(ask(loaded, ["n1", "n2"]), ask(model, ["n1", "n2"]))


def test_threads_that_call_the_method_lose_no_update():
    model = mfae(use_paths=False).fit(graph_of("links"))
    batches = [Graph.from_edgelist([(f"new{i}", "n1")]) for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.partial_fit, batches))
    assert model.components_.shape[1] == len(graph_of("links")) + 8


def test_the_method_can_replace_links_too():
    model, whole = fitted("mfae", "links"), with_newcomer("links")[1]
    model.partial_fit(whole, replace=True)
    assert model._known_graph().adjacency.sum() == whole.adjacency.sum()


def test_the_start_method_can_be_chosen_after_a_fit():
    program = (
        "import multiprocessing, sklearn_linked\n"
        "model = sklearn_linked.HeuristicLinkPredictor().fit([[0, 1], [1, 0]])\n"
        "model.recommend()\n"
        "multiprocessing.set_start_method('spawn')\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_lists_take_text_keys_and_names_to_leave_out():
    pairs = [(1, 7), (2, 7), (2, 8), (2, 9), (2, 10)]
    model = HeuristicLinkPredictor().fit(Graph.from_edgelist(pairs, bipartite=True))

    def listed(**options):
        return model.recommend([1], k=3, as_frame=True, **options)[
            "recommended"
        ].tolist()

    assert listed(candidates={"1": [8]}) == [8]
    assert listed(exclude=[8, 9]) == listed(exclude=np.array([8, 9])) == [10]
    assert listed(exclude=[8], candidates={1: [8, 9]}) == [9]
    assert listed(exclude=[(1, 8)]) == [9, 10]


def test_each_users_last_event_may_be_held_out():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(30, size=(200, 2)), columns=["user", "item"])
    events = Graph.from_edgelist(table.assign(time=range(200)), bipartite=True).events
    model = HeuristicLinkPredictor("popularity")
    is_earlier = table["user"].duplicated(keep="last").to_numpy()
    assert metrics.ndcg_at_k(model.fit(events[is_earlier]), events[~is_earlier]) > 0
    is_later = table["user"].duplicated(keep="first").to_numpy()
    with pytest.raises(ValueError, match="no forecast"):
        metrics.ndcg_at_k(model.fit(events[is_later]), events[~is_later])

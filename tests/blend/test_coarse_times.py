"""Logs whose latest moment holds most of the events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_linked import (
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
    PairedRBM,
    StackedLinkPredictor,
)
from sklearn_linked.datasets import make_linked_blobs


def graph_of(rows):
    table = pd.DataFrame(rows, columns=["source", "target", "time"])
    return Graph.from_edgelist(table, bipartite=True)


def small_model():
    return DropoutMFAE(8, max_iter=3, random_state=0)


def sessions():
    """Return visits with positions counted back, most of them of one click."""
    rng = np.random.default_rng(0)
    lengths = rng.choice([1, 4], 1500, p=[0.8, 0.2])
    starts = rng.integers(40, size=1500)
    return graph_of(
        [
            (f"v{visit}", f"e{starts[visit] + step}", step - length + 1)
            for visit, length in enumerate(lengths)
            for step in range(length)
        ]
    )


def test_order_is_learned_among_many_visits_of_one_click():
    model = small_model().fit(sessions())
    starts = range(3, 38)
    guests = graph_of([(f"g{i}", f"e{i + t}", t) for i in starts for t in (0, 1)])
    found = model.recommend([f"g{i}" for i in starts], k=1, graph=guests)[0]
    assert_array_equal(found[:, 0], [f"e{i + 2}" for i in starts])


def test_recency_is_learned_from_two_snapshots():
    rng = np.random.default_rng(0)
    old = [(rng.integers(300), rng.integers(30), 2023) for _ in range(1000)]
    new = [(rng.integers(300), rng.integers(30, 60), 2024) for _ in range(2000)]
    model = small_model().fit(graph_of(old + new))
    assert model.half_life_ == 1
    assert (model.recommend(k=5)[0] >= 30).all()


@pytest.mark.parametrize("n_moments", [1, 4])
def test_a_stack_takes_a_half_life(n_moments):
    events = sessions().events
    stack = StackedLinkPredictor(small_model(), half_life=2, random_state=0)
    assert stack.fit(events[events.times > -n_moments]).half_life_ == 2


def test_a_stack_learns_from_snapshots_that_repeat_their_links():
    edges = make_linked_blobs(300, mean_degree=30, random_state=0)[0].edges
    links = pd.DataFrame(edges[400:].pairs, columns=["source", "target"])
    years = pd.concat(
        [links.assign(time=2023), links.assign(time=2024), links[:50].assign(time=2024)]
    )
    base = HeuristicLinkPredictor()
    stack = StackedLinkPredictor(base, random_state=0)
    graph = Graph.from_edgelist(years, range(300))
    assert (
        stack.fit(graph).score(edges[:400]) > base.fit(graph).score(edges[:400]) - 0.02
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_graph_of_one_moment_without_a_mutual_link_gets_scores():
    rows = pd.DataFrame({"source": range(500), "target": range(1, 501), "time": 0})
    nodes = pd.DataFrame({"id": range(501), "x": np.arange(501.0)})
    graph = Graph.from_edgelist(rows, nodes, symmetrize="mutual")
    model = PairedRBM(4, half_life=1, random_state=0).fit(graph)
    assert np.isfinite(model.score_pairs([(0, 1)])).all()

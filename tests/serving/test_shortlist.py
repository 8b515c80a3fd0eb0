"""A list served from a shortlist is the list that the metrics score."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from serving_helpers import graph_of, mfae

from sklearn_linked import forget
from sklearn_linked._blend import shortlist
from sklearn_linked._scoring import LinkScores
from sklearn_linked.metrics import precision_at_k


@pytest.fixture
def shortening(monkeypatch):
    def start():
        # So short a list misses many good candidates.
        for name, value in ("MIN_CANDIDATES", 100), ("LENGTH", 6), ("HEAD_LENGTH", 6):
            monkeypatch.setattr(shortlist, name, value)

    return start


@pytest.mark.parametrize("kind", ["links", "rich", "two sets"])
@pytest.mark.parametrize("include_known", [False, True])
def test_a_short_list_is_the_start_of_the_full_ranking(kind, include_known, shortening):
    graph = graph_of(kind, 600)
    model = mfae().fit(graph)
    nodes = graph.names[:200]
    shortening()
    options = {"include_known": include_known}
    options["exclude"] = np.column_stack([nodes, model.recommend(nodes, 1)[0]])[::2]
    scores = model.recommend(nodes, 5, **options)[1]
    assert_allclose(scores, model.recommend(nodes, 50, **options)[1][:, :5], atol=2e-4)


def test_the_metrics_score_the_served_lists(shortening, monkeypatch):
    edges = graph_of("links", 600).edges
    test, model = edges[:500], mfae().fit(edges[500:])
    nodes = np.unique(test.pairs)
    links = {frozenset(pair) for pair in test.pairs}
    without_shortlist = model.recommend(nodes, 5)[0]
    shortening()
    names = model.recommend(nodes, 5)[0]
    assert (names != without_shortlist).any()
    pairs = zip(nodes.repeat(5), names.ravel(), strict=True)
    served = np.mean([frozenset(pair) in links for pair in pairs])
    assert precision_at_k(model, test, k=5) == pytest.approx(served)

    monkeypatch.setattr(LinkScores, "_top_k", None)  # no full ranking is needed
    assert_array_equal(model.recommend(nodes[8:9], 5)[0], names[8:9])


def test_a_node_without_paths_ranks_all_candidates(shortening):
    graph = graph_of("links", 600)
    model = mfae().fit(graph)
    forget(model, links=[("n1", name) for name in graph.names if name != "n1"])
    lonely = model.recommend(["n1"], 5)[0]
    shortening()
    assert_array_equal(model.recommend(["n2", "n1"], 5)[0][1:], lonely)

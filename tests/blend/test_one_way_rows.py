"""What a model may learn from the direction of an undirected graph's rows."""

import pytest
from link_helpers import event_table
from numpy.testing import assert_allclose

from sklearn_linked import DropoutMFAE, Graph, StackedLinkPredictor


def small_model():
    return DropoutMFAE(8, max_iter=3, random_state=0)


def scores_of(train, **query):
    return small_model().fit(train).score_candidates(None, **query)


@pytest.mark.parametrize(
    "model", [small_model(), StackedLinkPredictor(small_model(), random_state=0)]
)
def test_events_without_a_reply_do_not_count_among_mutual_links(model):
    table = event_table(n_events=2000).drop(columns="kind")
    pairs = list(zip(table.source, table.target, strict=True))
    sent = set(pairs)
    scores = []
    for rows in table, table[[(target, source) in sent for source, target in pairs]]:
        graph = Graph.from_edgelist(rows, list(range(60)), symmetrize="mutual")
        scores.append(model.fit(graph).score_candidates(None))
    assert_allclose(*scores)
